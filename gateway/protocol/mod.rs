//! JSON-RPC and MCP messages, for serving and for calling. Payloads stay raw JSON wherever the gateway
//! need not look inside.

pub mod client;
pub mod members;
pub mod message;
pub mod revision;

pub use client::{Client, Outbox};
