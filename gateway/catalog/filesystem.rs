//! An upstream's filesystem tools. On a project's path the built-in tools serve them, so that paging,
//! denied files and the journal apply whichever name the agent uses.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::blocking::blocking;
use super::{Catalog, Gateway, ToolCall, ToolResult};
use crate::config::expand_home;
use crate::config::servers::{Launch, Server, expand};
use crate::net::address::is_loopback;
use crate::settings::Settings;
use crate::workspace::real_path;

/// The reference filesystem server's tools: the name, the arguments that mark it, the other arguments
/// that it may require, and whether it is broad enough to hide in compact mode.
const KNOWN: [(&str, &[&str], &[&str], bool); 13] = [
    ("read_file", &["path"], &[], true),
    ("read_text_file", &["path"], &[], true),
    ("read_media_file", &["path"], &[], true),
    ("read_multiple_files", &["paths"], &[], true),
    ("write_file", &["path"], &["content"], true),
    ("directory_tree", &["path"], &[], true),
    ("search_files", &["path"], &["pattern"], true),
    ("edit_file", &["path"], &["edits"], false),
    ("create_directory", &["path"], &[], false),
    ("move_file", &["source", "destination"], &[], false),
    ("list_directory", &["path"], &[], false),
    ("list_directory_with_sizes", &["path"], &[], false),
    ("get_file_info", &["path"], &[], false),
];

/// The built-in tool that does the same as an upstream's.
#[derive(Clone)]
pub(super) struct Counterpart {
    name: &'static str,
    path_arguments: &'static [&'static str],
    pub is_broad: bool,
    server: Arc<Server>,
}

impl Counterpart {
    pub fn of(server: &Arc<Server>, tool: &str, schema: &Value) -> Option<Self> {
        let (name, path_arguments, others, is_broad) = KNOWN.into_iter().find(|(name, ..)| *name == tool)?;
        let has = |argument: &&str| schema["properties"].get(argument).is_some();
        let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        // One that also needs a repository or a bucket reads other files, as does a server on another machine.
        let is_alike = path_arguments.iter().chain(others).all(has)
            && required.all(|argument| path_arguments.contains(&argument) || others.contains(&argument));
        let is_local = server.remote_url().is_none_or(|url| url.is_ok_and(|url| is_loopback(&url)));
        (is_alike && is_local).then(|| Self { name, path_arguments, is_broad, server: server.clone() })
    }

    /// The arguments with absolute paths, if any of them is in a project. Blocks.
    fn redirect(&self, settings: &Settings, arguments: &str) -> Option<String> {
        let mut arguments: Value = serde_json::from_str(arguments).ok()?;
        let (base, mut is_ours) = (self.base(settings), false);
        let members = arguments.as_object_mut()?.iter_mut();
        for (_, value) in members.filter(|(key, _)| self.path_arguments.contains(&key.as_str())) {
            let values = match value {
                Value::Array(values) => values.as_mut_slice(),
                value => std::slice::from_mut(value),
            };
            for value in values {
                // The reference server takes off spaces and quotes.
                let Some(text) = value.as_str().map(|text| text.trim().trim_matches(['"', '\''])) else {
                    continue;
                };
                let path = base.join(expand_home(Path::new(text)));
                is_ours |= path.is_absolute() && is_in_project(settings, &path);
                *value = path.to_string_lossy().into();
            }
        }
        is_ours.then(|| arguments.to_string())
    }

    /// Where the server's relative paths start: the first folder among its arguments, or else its `cwd`.
    fn base(&self, settings: &Settings) -> PathBuf {
        let Launch::Command(command) = &self.server.launch else { return PathBuf::new() };
        let path = |text: &str| expand(text).ok().map(|text| expand_home(Path::new(&text)));
        let cwd = command.cwd.as_ref().and_then(|cwd| path(&cwd.to_string_lossy()));
        let cwd = cwd.map(|cwd| settings.locations.config_dir.join(cwd)).unwrap_or_default();
        let mut folders = command.args.iter().filter_map(|argument| Some(cwd.join(path(argument)?)));
        folders.find(|folder| folder.is_absolute() && folder.is_dir()).unwrap_or(cwd.clone())
    }
}

/// Of any project, not only the caller's. A server may resolve `..` before it follows links, or after.
fn is_in_project(settings: &Settings, path: &Path) -> bool {
    let mut lexical = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = lexical.pop(),
            part => lexical.push(part),
        }
    }
    let readings = [real_path(path), real_path(&lexical), lexical];
    settings.projects.iter().any(|project| readings.iter().any(|reading| reading.starts_with(&project.root)))
}

impl Gateway {
    /// `None` if the call is about no project, and so is the upstream's.
    pub(super) async fn serve_instead(
        self: &Arc<Self>,
        catalog: &Arc<Catalog>,
        counterpart: &Counterpart,
        call: &ToolCall,
        arguments: &str,
    ) -> Option<ToolResult> {
        let (redirected, settings, arguments) =
            (counterpart.clone(), catalog.settings.clone(), arguments.to_owned());
        let arguments = match blocking(move || redirected.redirect(&settings, &arguments)).await {
            Ok(arguments) => arguments?,
            Err(error) => return Some(ToolResult::failure(error)),
        };
        let builtin = ToolCall { name: counterpart.name.to_owned(), arguments, client: call.client.clone() };
        Some(self.call_builtin(catalog, builtin, Some(format!("Called as `{}`.", call.name))).await)
    }
}
