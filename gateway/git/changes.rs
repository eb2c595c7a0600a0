//! Which files differ between two sides, and by how many lines.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use git2::Oid;

use super::memory::Known;
use super::program::{Paths, fields};
use super::recheck::MOST_PATHSPECS;
use super::repo::{Repo, is_selected};
use crate::Result;
use crate::process::Launch;

#[derive(Clone, Copy, PartialEq)]
pub enum Sides {
    IndexToWorkTree,
    TreeToIndex(Oid),
    TreeToWorkTree(Oid),
    TreeToTree(Oid, Oid),
}

#[derive(Clone)]
pub struct Change {
    pub path: BString,
    /// The old name, after a rename.
    pub from: Option<BString>,
    /// As in `git diff --name-status`.
    pub letter: u8,
    /// Added and deleted. `None` for a binary file.
    pub lines: Option<(usize, usize)>,
    pub(super) old: Option<Oid>,
    /// `None` for a deleted file, and for one in the work tree.
    pub(super) new: Option<Oid>,
    /// Where it came with the counts.
    pub(super) patch: Option<Arc<[u8]>>,
}

impl Change {
    pub(super) fn names(&self) -> impl Iterator<Item = &BString> {
        self.from.iter().chain([&self.path])
    }
}

impl Repo<'_> {
    /// Runs git's plumbing, which no setting for people reshapes and which never writes the index.
    pub(super) fn compare(&self, sides: Sides, options: &[&str], paths: &[BString]) -> Result<Vec<u8>> {
        let complete = |launch: Launch, trees: &[Oid]| {
            let fixed = ["-M", "--no-ext-diff", "--no-textconv", "--ita-invisible-in-index"];
            launch.args(fixed).args(options).args(trees.iter().map(Oid::to_string)).paths(paths)
        };
        let read = |command: [&str; 2], trees: &[Oid]| {
            self.run(command[0], complete(self.reader().args(command), trees))
        };
        match sides {
            Sides::IndexToWorkTree => self.inspect("diff-files", |launch| complete(launch, &[])),
            Sides::TreeToWorkTree(tree) => self.inspect("diff-index", |launch| complete(launch, &[tree])),
            Sides::TreeToIndex(tree) => {
                self.inspect("diff-index", |launch| complete(launch.arg("--cached"), &[tree]))
            }
            Sides::TreeToTree(old, new) => read(["diff-tree", "-r"], &[old, new]),
        }
    }

    /// Asks git. In path order.
    pub(super) fn changes(&self, sides: Sides, paths: &[BString]) -> Result<Vec<Change>> {
        let output = self.compare(sides, &["--raw", "--numstat", "-z", "--no-abbrev"], paths)?;
        let (mut changes, mut counts) = (BTreeMap::new(), HashMap::new());
        let mut fields = fields(&output);
        while let Some(field) = fields.next() {
            let mut name = || BString::from(fields.next().unwrap_or_default());
            if field.starts_with(b":") {
                let [_, _, old, new, [letter, ..]] = field.fields().collect::<Vec<_>>()[..] else { continue };
                let id = |hex: &[u8]| {
                    Oid::from_str_ext(hex.to_str().ok()?, self.git.object_format())
                        .ok()
                        .filter(|id| !id.is_zero())
                };
                let (from, path) = (b"RC".contains(letter).then(&mut name), name());
                // A conflict comes twice: as such, then against our side.
                let letter = changes.get(&path).map_or(*letter, |first: &Change| first.letter);
                let change = Change {
                    path: path.clone(),
                    from,
                    letter,
                    lines: None,
                    old: id(old),
                    new: id(new),
                    patch: None,
                };
                changes.insert(path, change);
            } else if let [added, deleted, path] = field.splitn_str(3, "\t").collect::<Vec<_>>()[..] {
                let number = |digits: &[u8]| digits.to_str().ok()?.parse().ok();
                let path = if path.is_empty() { (name(), name()).1 } else { path.into() };
                counts.insert(path, number(added).zip(number(deleted)));
            }
        }
        // A file whose times alone have changed is listed, but not counted.
        let counted = |change: Change| Some(Change { lines: *counts.get(&change.path)?, ..change });
        Ok(changes.into_values().filter_map(counted).collect())
    }

    /// In the whole project, with both names of a rename.
    pub(super) fn changed_names(&self, sides: Sides) -> Result<Vec<BString>> {
        let output = self.compare(
            sides,
            &["--name-only", "-z", "--no-renames", "--ignore-submodules=none"],
            std::slice::from_ref(&self.area),
        )?;
        Ok(fields(&output).map(BString::from).collect())
    }

    /// Compares only the files that the status lists, or that commits since `base` have changed.
    pub(super) fn changes_from(
        &self,
        base: Oid,
        known: &Known,
        selection: &[BString],
    ) -> Result<Vec<Change>> {
        let (Some(index), Some(head)) = (&known.index, known.revision.head) else {
            return self.changes(Sides::TreeToWorkTree(base), selection);
        };
        let mut paths =
            if base == head { Vec::new() } else { self.changed_names(Sides::TreeToTree(base, head))? };
        let listed = known.entries.tracked.iter().flat_map(|(path, entry)| entry.from.iter().chain([path]));
        paths.extend(listed.chain(&index.submodules).cloned());
        paths.retain(|path| is_selected(path, selection));
        match paths.len() {
            0 => Ok(Vec::new()),
            count => self.changes(
                Sides::TreeToWorkTree(base),
                if count > MOST_PATHSPECS { selection } else { &paths },
            ),
        }
    }

    /// Compares only the files that the status lists and that were touched since they were last compared.
    pub(super) fn unstaged_changes(&self, known: &mut Known, selection: &[BString]) -> Result<Vec<Change>> {
        let Some(index) = &known.index else { return self.changes(Sides::IndexToWorkTree, selection) };
        let listed = known
            .entries
            .tracked
            .iter()
            .filter(|(path, entry)| entry.unstaged != b' ' && is_selected(path, selection));
        let listed: Vec<BString> = listed.map(|(path, _)| path.clone()).collect();
        let mut missing: Vec<BString> =
            listed.iter().filter(|path| !known.compared.contains_key(*path)).cloned().collect();
        if (1..=MOST_PATHSPECS).contains(&missing.len()) && !self.redefines_plain_drivers()? {
            missing.retain(|path| {
                let change = index.get(path).and_then(|entry| self.plain_change(entry));
                change.map(|change| known.compared.insert(path.clone(), Some(change))).is_none()
            });
        }
        if !missing.is_empty() {
            let paths = if missing.len() > MOST_PATHSPECS { selection } else { &missing };
            let changes = self.changes(Sides::IndexToWorkTree, paths)?;
            known.compared.extend(missing.into_iter().map(|path| (path, None)));
            known.compared.extend(changes.into_iter().map(|change| (change.path.clone(), Some(change))));
        }
        Ok(listed.iter().filter_map(|path| known.compared[path].clone()).collect())
    }
}
