//! Configuration as text ([`files`]), and parsed into plain data ([`flow`], [`servers`]).

pub mod files;
pub mod flow;
mod locations;
pub mod servers;

pub use files::{Files, read_source};
pub use flow::Flow;
pub use locations::{Locations, expand_home};
