//! The model of a tool manifest, and every check on one.
//!
//! The proc-macro, `build.rs`, `toolgate check` and run-time loading all call this crate, so they give
//! the same verdict in the same words. It is pure: rules and manifests arrive as text.

mod arguments;
mod check;
mod diagnostic;
mod effect;
mod field;
mod library;
mod listing;
mod model;
mod offer;
mod reference;
mod route;
mod rules;
mod run;
pub mod yaml;

pub use arguments::{Arguments, PROJECT_ID, nearest};
pub use check::{Checked, check_catalog, check_library, check_sources};
pub use diagnostic::{Diagnostic, Source};
pub use effect::{Effect, Effects, Hints, Profile};
pub use field::{Field, Fields, Kind};
pub use library::{Instructions, Library, Part, Prompt, Resource, Step, UriTemplate, fill, tools_named};
pub use listing::Presentation;
pub use model::{Action, Compact, Example, Manifest, Operation, TOOL_PREFIX, Visibility, short_name};
pub use offer::Offer;
pub use route::Route;
pub use rules::Rules;
pub use run::Slot;
