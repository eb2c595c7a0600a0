//! Child processes: spawning, the sandbox and jobs.
//!
//! The gateway never forks. It starts one small helper, the [`keeper`], which forks a copy of itself
//! for each child. That copy sets up the sandbox, and ends the child's whole tree when the gateway
//! asks or dies.

mod child;
mod clean;
mod collect;
mod environment;
pub mod jobs;
mod keeper;
mod launch;
pub mod sandbox;
pub mod testing;
mod tree;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use child::{Child, Exit, Stopper, spawn};
pub use clean::plain_text;
pub use collect::Output;
pub use environment::Inherit;
pub use jobs::{JobSummary, Jobs};
pub use launch::{Io, Launch};
pub use sandbox::Sandbox;

/// The shell for agents' commands. They write bash, whatever the owner's own shell is.
pub fn shell() -> &'static Path {
    static SHELL: LazyLock<PathBuf> =
        LazyLock::new(|| which::which("bash").unwrap_or_else(|_| "/bin/sh".into()));
    &SHELL
}

/// Whether a gateway started this process, or one of its ancestors.
pub fn is_under_gateway() -> bool {
    std::env::var_os(environment::CHILD_MARK).is_some() || tree::has_keeper()
}
