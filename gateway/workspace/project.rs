//! A served folder, and the choice among a caller's several.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::confined::{Confined, Links, resolve};
use super::real_path;
use super::rules::FileRules;
use super::search::Bookmarks;
use super::snapshot::Snapshot;
use crate::caller::Caller;
use crate::config::expand_home;
use crate::{Code, Error, Result};

const LONGEST_PATH: usize = 4096;

pub struct Project {
    pub id: String,
    pub name: String,
    /// Absolute, with no symbolic link in it.
    pub root: PathBuf,
    pub test_command: Option<Vec<String>>,
    pub rules: Arc<FileRules>,
    pub(super) snapshot: Snapshot,
    pub(super) bookmarks: Bookmarks,
}

impl Project {
    pub fn new(
        id: String,
        name: String,
        root: PathBuf,
        test_command: Option<Vec<String>>,
        rules: Arc<FileRules>,
    ) -> Self {
        let (snapshot, bookmarks) = Default::default();
        Self { id, name, root, test_command, rules, snapshot, bookmarks }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.id, &self.name, &self.root, &self.test_command)
            == (&other.id, &other.name, &other.root, &other.test_command)
            && self.rules.is_same_as(&other.rules)
    }
}

/// The projects that one call can reach.
#[derive(Clone, Copy)]
pub struct Projects<'a> {
    all: &'a [Arc<Project>],
    caller: &'a Caller,
    chosen: Option<&'a Arc<Project>>,
}

impl<'a> Projects<'a> {
    pub fn new(all: &'a [Arc<Project>], caller: &'a Caller) -> Self {
        Self { all, caller, chosen: None }
    }

    /// Applies a call's `projectId`.
    pub fn choose(self, id: Option<&str>) -> Result<Self> {
        let Some(id) = id else { return Ok(self) };
        let chosen = self.iter().find(|project| project.id == id).ok_or_else(|| {
            let known: Vec<&str> = self.iter().map(|project| project.id.as_str()).collect();
            Code::NotFound
                .error(format!("There is no project `{id}`. The projects are: {}.", known.join(", ")))
        })?;
        Ok(Self { chosen: Some(chosen), ..self })
    }

    /// The default first.
    pub fn iter(self) -> impl Iterator<Item = &'a Arc<Project>> {
        self.all.iter().filter(|project| self.caller.may_use_project(&project.id))
    }

    /// Where relative paths start.
    pub fn current(self) -> Result<&'a Arc<Project>> {
        let project = self.chosen.or_else(|| self.iter().next());
        project.ok_or_else(|| {
            Code::Denied.error("None of this caller's projects is being served. Ask the owner.")
        })
    }

    /// Whether the caller has several, and the call named none.
    pub fn is_assumed(self) -> bool {
        self.chosen.is_none() && self.iter().nth(1).is_some()
    }

    /// Adds what only the project can tell of why something was not found. `absolute` is the call's path, if it is so.
    pub fn explain(self, mut error: Error, absolute: Option<&Path>) -> Error {
        let project = match absolute {
            Some(path) => self.iter().find(|project| path.starts_with(&project.root)),
            None => self.current().ok(),
        };
        let (Some(project), Code::NotFound | Code::Io | Code::OutsideProject) = (project, error.code) else {
            return error;
        };
        let (id, root) = (&project.id, &project.root);
        let about_root = |fate| {
            Code::NotFound.error(format!("The root of the project `{id}`, {}, {fate}.", root.display()))
        };
        if !root.is_dir() {
            return about_root("is gone. Ask the owner");
        }
        // An agent may have made the link, so it is not followed unasked.
        if real_path(root) != *root {
            return about_root(
                "now leads through a symbolic link. The owner can restart the gateway to follow it",
            );
        }
        if error.code == Code::NotFound && error.message.contains('\u{fffd}') {
            error.message +=
                " U+FFFD stands for bytes that are not UTF-8. Only a command can reach such a name.";
        } else if error.code == Code::NotFound && absolute.is_none() && self.is_assumed() {
            error.message += &format!(" Without `projectId`, relative paths start in `{id}`.");
        }
        error
    }

    /// What `path` leads to, whether or not it exists. An empty path is the root.
    pub fn locate(self, path: &str) -> Result<Confined> {
        self.confine(path, Links::Follow)
    }

    /// Like [`Self::locate`], but a symbolic link at the end is itself meant.
    pub fn locate_entry(self, path: &str) -> Result<Confined> {
        self.confine(path, Links::KeepLast)
    }

    fn confine(self, given: &str, links: Links) -> Result<Confined> {
        if given.contains('\0') || given.len() > LONGEST_PATH {
            return Err(
                Code::InvalidArgument.error(format!("A path has at most {LONGEST_PATH} bytes, and no NUL."))
            );
        }
        if given.starts_with("file://") {
            return Err(Code::InvalidArgument.error(format!("`{given}` is a URL. Give a plain path.")));
        }
        let (path, current) = (expand_home(Path::new(given)), self.current()?);
        let real = resolve(&current.root, &path, links).ok_or_else(|| {
            Code::InvalidArgument
                .error(format!("`{given}` leads into a loop of symbolic links, or through more than 40."))
        })?;
        let selects_project = path.is_absolute() && self.chosen.is_none();
        let candidates = self.iter().filter(|project| selects_project || Arc::ptr_eq(project, current));
        let holder = candidates.filter(|project| real.starts_with(&project.root));
        match holder.max_by_key(|project| project.root.as_os_str().len()) {
            Some(project) => Confined::new(project.clone(), real, &path),
            None => Err(Code::OutsideProject.error(format!(
                "`{given}` leads outside the project `{}`. Use a path inside {}.",
                current.id,
                current.root.display()
            ))),
        }
    }
}
