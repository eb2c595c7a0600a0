//! Git repositories. `docs/git.md` says which work is libgit2's and which is the `git` program's.

mod changes;
mod commit;
mod config;
mod conflicts;
mod diff;
mod fetch;
mod index;
mod log;
mod memory;
mod outgoing;
mod outside;
pub mod page;
mod patch;
mod program;
mod push;
mod reader;
mod recheck;
mod repo;
mod restage;
mod setup;
mod stage;
mod status;

pub use changes::{Change, Sides};
pub use commit::{Committed, NewCommit};
pub use diff::{Compared, Diff};
pub use fetch::Fetched;
pub use log::History;
pub use memory::Memory;
pub use patch::{LARGEST_TEXT, added_lines};
pub use push::{PushRequest, Pushed};
pub use reader::Reader;
pub use repo::{Repo, branch_names};
pub use setup::Setup;
pub use stage::Staged;
pub use status::{Branch, Status};

use crate::{Code, Error};

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        let advice = match error.code() {
            git2::ErrorCode::Owner => {
                " The owner can take it over, or add it to `safe.directory` in their git config."
            }
            _ => "",
        };
        Code::Git.error(format!("Git failed: {}.{advice}", error.message().trim_end_matches('.')))
    }
}
