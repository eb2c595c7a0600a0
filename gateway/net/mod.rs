//! Addresses, HTTP bodies and the HTTP client, which serving, signing in and upstreams share.

pub mod address;
pub mod body;
mod client;

pub use client::http_client;

pub const DEFAULT_PORT: u16 = 8101;
