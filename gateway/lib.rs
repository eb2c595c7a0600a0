//! A local MCP gateway for coding agents. `docs/architecture.md` maps the modules.

// Generated code names this crate, so that it also expands in the compile-fail tests.
extern crate self as toolgate;

pub mod auth;
pub mod browser;
pub mod caller;
pub mod capability;
pub mod catalog;
pub mod cli;
pub mod clients;
pub mod config;
pub mod control;
pub mod dashboard;
pub mod error;
pub mod git;
pub mod handler;
mod lanes;
pub mod mandate;
pub mod net;
mod notice;
pub mod page;
pub mod process;
pub mod protocol;
pub mod registry;
pub mod review;
pub mod secrets;
pub mod server;
pub mod services;
pub mod settings;
pub mod store;
mod tools;
pub mod transport;
pub mod upstream;
pub mod workspace;

pub use error::{Code, Error, Result};
pub use notice::{printable, warn};
