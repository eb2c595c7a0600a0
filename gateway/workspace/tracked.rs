//! Whether git tracks files in a folder.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::Repository;

/// Keeps each repository open for the next question.
#[derive(Default)]
pub(super) struct Tracked {
    repositories: HashMap<PathBuf, Option<Repository>>,
    /// The folders that had no such files.
    refused: Vec<PathBuf>,
}

impl Tracked {
    /// Whether the last commit or the index has a file below `folder`.
    pub fn has_files_in(&mut self, folder: &Path) -> bool {
        let has_files = self.ask(folder);
        self.refused.extend((!has_files).then(|| folder.to_owned()));
        has_files
    }

    fn ask(&mut self, folder: &Path) -> bool {
        let Some(top) = work_tree(folder) else { return false };
        let inside = folder.strip_prefix(top).unwrap_or(folder);
        let repository =
            self.repositories.entry(top.to_owned()).or_insert_with(|| Repository::open(top).ok());
        // Where git cannot be asked, searching too much is the smaller fault.
        let Some(repository) = repository.as_ref().filter(|_| top != folder) else { return true };
        let in_commit = || repository.head()?.peel_to_tree()?.get_path(inside).map(drop);
        let prefix = [inside.as_os_str().as_bytes(), b"/"].concat();
        in_commit().is_ok() || repository.index().map_or(true, |index| index.find_prefix(prefix).is_ok())
    }

    /// The files whose change can change an answer given so far.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let of_repository = |repository: &Repository| {
            let head = repository.find_reference("HEAD").ok();
            let branch = head.as_ref().and_then(|head| head.symbolic_target_bytes()).map(OsStr::from_bytes);
            let shared = ["packed-refs", "reftable/tables.list"].map(OsStr::new).into_iter().chain(branch);
            let own = ["index", "HEAD"].map(|name| repository.path().join(name));
            shared.map(|name| repository.commondir().join(name)).chain(own).collect::<Vec<_>>()
        };
        let of_repositories = self.repositories.values().flatten().flat_map(of_repository);
        of_repositories.chain(self.refused.iter().map(|folder| folder.join(".git")))
    }
}

/// The top of the repository that holds `path`.
pub(super) fn work_tree(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}
