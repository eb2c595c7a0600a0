//! Addresses, HTTP bodies and the HTTP client, which serving, signing in and upstreams share.

pub mod address;
pub mod body;
mod client;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

pub use client::http_client;

pub const DEFAULT_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8101);
