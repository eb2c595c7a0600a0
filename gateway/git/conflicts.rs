//! Files that a merge has left in conflict.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use git2::Oid;

use super::program::{Paths, fields};
use super::repo::Repo;
use crate::Result;

/// Each with the blobs of its base, our side and theirs, as far as it has them.
pub(super) type Conflicts = BTreeMap<BString, Vec<Oid>>;

/// The least length of a marker. An attribute can raise it.
const MARKER_LENGTH: usize = 7;

impl Repo<'_> {
    pub(super) fn conflicts<'p>(&self, paths: impl IntoIterator<Item = &'p BString>) -> Result<Conflicts> {
        Ok(self.conflicts_in(&self.run("ls-files", self.reader().args(["ls-files", "-tuz"]).paths(paths))?))
    }

    /// From the output of `ls-files -tuz`, which may list untracked files too.
    pub(super) fn conflicts_in(&self, listed: &[u8]) -> Conflicts {
        let side = |line: &[u8]| {
            let (entry, path) = line.strip_prefix(b"M ")?.split_once_str("\t")?;
            let id = Oid::from_str_ext(entry.fields().nth(1)?.to_str().ok()?, self.git.object_format());
            Some((BString::from(path), id.ok()?))
        };
        let mut conflicts = Conflicts::new();
        fields(listed).filter_map(side).for_each(|(path, id)| conflicts.entry(path).or_default().push(id));
        conflicts
    }

    /// Whether the file has a marker that none of its `sides` had.
    pub(super) fn has_markers(&self, path: &[u8], sides: &[Oid]) -> bool {
        let is_marker = |line: &&[u8]| {
            let word = line.split_once_str(" ").map_or(&[][..], |(word, _)| word);
            word.len() >= MARKER_LENGTH && b"<>".iter().any(|mark| word.iter().all(|byte| byte == mark))
        };
        let sides: Vec<Vec<u8>> = sides.iter().filter_map(|id| self.blob_content(*id)).collect();
        let known: Vec<&[u8]> = sides.iter().flat_map(|side| side.lines().filter(is_marker)).collect();
        let content = self.work_tree_content(path).unwrap_or_default();
        content.lines().filter(is_marker).any(|marker| !known.contains(&marker))
    }
}
