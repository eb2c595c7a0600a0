//! `git add`, and taking it back.

use bstr::BString;

use super::changes::Sides;
use super::program::{Paths, fields, literal};
use super::repo::Repo;
use crate::Result;
use crate::process::Sandbox;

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
            true => {
                let launch = self.writer(&confinement).args(["reset", "-q"]).args(FROM_INPUT);
                self.run("reset", launch.input(pathspecs(&selection, &[]))).map(|_| None)?
            }
            false => self.add(&selection, &confinement)?,
        };
        Ok(Staged {
            summary: self.diff_of(self.staged_sides()?, vec![self.area.clone()])?.summary(),
            skipped,
        })
    }

    pub(super) fn staged_sides(&self) -> Result<Sides> {
        Ok(Sides::TreeToIndex(self.head()?.map_or_else(|| self.empty_tree(), Ok)?))
    }

    /// Returns the files that it left out.
    pub(super) fn add(&self, selection: &[BString], confinement: &Option<Sandbox>) -> Result<Option<String>> {
        let untracked = self.run(
            "ls-files",
            self.reader().args(["ls-files", "-oz", "--exclude-standard"]).paths(selection),
        )?;
        let is_withheld = |path: &&[u8]| self.entry(path).map_or(true, |entry| entry.is_withheld());
        let withheld: Vec<BString> = fields(&untracked).filter(is_withheld).map(BString::from).collect();
        if let Some(named) = withheld.iter().find(|path| selection.contains(path)) {
            return Err(self.entry(named)?.denial());
        }
        let launch = self.writer(confinement).args(["add", "--all"]).args(FROM_INPUT);
        self.run("add", launch.input(pathspecs(selection, &withheld)))?;
        let names: Vec<_> = withheld.iter().map(|path| self.shown(path)).collect();
        Ok(crate::page::few(&names).map(|names| format!("{names}: untracked, and may hold secrets")))
    }
}

const FROM_INPUT: [&str; 2] = ["--pathspec-from-file=-", "--pathspec-file-nul"];

fn pathspecs(included: &[BString], excluded: &[BString]) -> Vec<u8> {
    let excluded = excluded.iter().map(|path| [b":(exclude,literal)", &path[..]].concat());
    bstr::join("\0", included.iter().map(|path| literal(path)).chain(excluded))
}
