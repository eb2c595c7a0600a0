//! `git add`, and taking it back.

use bstr::BString;

use super::changes::Sides;
use super::program::{Paths, fields, literal};
use super::repo::{Repo, as_path, is_within};
use crate::process::Sandbox;
use crate::{Code, Result};

pub struct Staged {
    /// Everything that is staged now, one line for each file.
    pub summary: Vec<String>,
    /// Untracked files that were left out because they are withheld.
    pub skipped: Option<String>,
}

impl Repo<'_> {
    /// Without `files`, everything in the scope.
    pub fn stage(&self, files: &[String], is_undone: bool) -> Result<Staged> {
        let selection = self.select(files)?;
        let verb = if is_undone { "reset" } else { "add" };
        let confinement = self.confinement(&format!("git {verb} {selection:?}"))?;
        let skipped = match is_undone {
            true => self.unstage(&selection, &confinement).map(|()| None)?,
            false => self.add(&selection, &confinement)?,
        };
        Ok(Staged {
            summary: self.diff_of(self.staged_sides()?, vec![self.area.clone()])?.summary(),
            skipped,
        })
    }

    /// Conflicts stay: git would forget their sides, and take the markers for an edit.
    fn unstage(&self, selection: &[BString], confinement: &Option<Sandbox>) -> Result<()> {
        let conflicts: Vec<BString> = self.conflicts(selection)?.into_keys().collect();
        if let Some(named) = conflicts.iter().find(|path| selection.contains(path)) {
            return Err(
                Code::Conflict.error(format!("`{}` has a conflict, and is not staged.", self.shown(named)))
            );
        }
        let launch = self.writer(confinement).args(["reset", "-q"]).args(FROM_INPUT);
        self.run("reset", launch.input(pathspecs(selection, &conflicts))).map(drop)
    }

    pub(super) fn staged_sides(&self) -> Result<Sides> {
        Ok(Sides::TreeToIndex(self.head()?.map_or_else(|| self.empty_tree(), Ok)?))
    }

    /// Returns the files that it left out.
    pub(super) fn add(&self, selection: &[BString], confinement: &Option<Sandbox>) -> Result<Option<String>> {
        let launch = self.reader().args(["ls-files", "-tz", "--others", "--unmerged", "--exclude-standard"]);
        let listed = self.run("ls-files", launch.paths(selection))?;
        let conflicts = self.conflicts_in(&listed);
        if let Some((path, _)) = conflicts.iter().find(|(path, sides)| self.has_markers(path, sides)) {
            return Err(Code::Conflict.error(format!(
                "`{}` still has conflict markers, so nothing was staged.",
                self.shown(path)
            )));
        }
        let untracked = fields(&listed).filter_map(|line| line.strip_prefix(b"? "));
        let is_withheld = |path: &&[u8]| self.entry(path).map_or(true, |entry| entry.is_withheld());
        let withheld: Vec<BString> = untracked.filter(is_withheld).map(BString::from).collect();
        if let Some(named) = withheld.iter().find(|path| selection.contains(path)) {
            return Err(self.entry(named)?.denial());
        }
        let addable = self.without_staged_removals(selection)?;
        if addable.is_empty() {
            return Ok(None);
        }
        let launch = self.writer(confinement).args(["add", "--all"]).args(FROM_INPUT);
        self.run("add", launch.input(pathspecs(&addable, &withheld))).map_err(|mut error| {
            if addable.len() > 1 && error.body.contains("paths are ignored") {
                error.message += " The other files are staged.";
            }
            error
        })?;
        let names: Vec<_> = withheld.iter().map(|path| self.shown(path)).collect();
        Ok(crate::page::few(&names).map(|names| format!("{names}: untracked, and may hold secrets")))
    }

    /// `git add` refuses a name whose removal is already staged, such as the old name after `git mv`.
    fn without_staged_removals(&self, selection: &[BString]) -> Result<Vec<BString>> {
        let committed = self.git.head().and_then(|head| head.peel_to_tree()).ok();
        let is_gone = |path: &&BString| {
            self.top.join(as_path(path)).symlink_metadata().is_err()
                && committed.as_ref().is_some_and(|tree| tree.get_path(as_path(path)).is_ok())
        };
        let mut removed: Vec<&BString> = selection.iter().filter(is_gone).collect();
        if !removed.is_empty() {
            let indexed =
                self.run("ls-files", self.reader().args(["ls-files", "-z"]).paths(removed.clone()))?;
            removed.retain(|path| !fields(&indexed).any(|file| is_within(file, path)));
        }
        Ok(selection.iter().filter(|path| !removed.contains(path)).cloned().collect())
    }
}

const FROM_INPUT: [&str; 2] = ["--pathspec-from-file=-", "--pathspec-file-nul"];

fn pathspecs(included: &[BString], excluded: &[BString]) -> Vec<u8> {
    let excluded = excluded.iter().map(|path| [b":(exclude,literal)", &path[..]].concat());
    bstr::join("\0", included.iter().map(|path| literal(path)).chain(excluded))
}
