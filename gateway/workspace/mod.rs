//! The projects' files: confined paths, reading, search and journalled changes. Nothing here knows of MCP.

mod ahead;
pub mod archive;
mod confined;
mod diff;
pub mod edit;
mod globs;
pub mod journal;
pub mod list;
mod listing;
pub mod media;
pub mod parallel;
pub mod patch;
mod project;
pub mod read;
mod rules;
pub mod search;
mod seen;
mod snapshot;
mod stamp;
pub mod text;
mod tracked;
pub mod transfer;
mod walk;

pub use confined::{Confined, real_path, real_path_from};
pub use globs::Globs;
pub use listing::{Entries, Listing, Tally};
pub use project::{Project, Projects};
pub use rules::FileRules;
pub use seen::{Seen, Sight};
pub use snapshot::{Changes, Mark, Mode};
pub use walk::{Entry, Kind, Reach, Skip};
