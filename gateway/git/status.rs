//! What `git status --porcelain` says.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BString, ByteSlice};
use git2::RepositoryState;

use super::program::{Paths, fields};
use super::repo::{Repo, is_within, short};
use crate::Result;

#[derive(Clone)]
pub(super) struct Tracked {
    pub staged: u8,
    pub unstaged: u8,
    /// The old name, after a rename or a copy.
    pub from: Option<BString>,
}

#[derive(Clone, Default)]
pub(super) struct Entries {
    pub tracked: BTreeMap<BString, Tracked>,
    /// A folder with no tracked file in it is one entry, with a final slash.
    pub untracked: BTreeSet<BString>,
    ignored: Vec<BString>,
}

impl Entries {
    /// Whether a tracked file on the way to `path` has become a folder, whose files git lists only when they are named.
    pub fn hides_from(&self, path: &[u8]) -> bool {
        path.find_iter("/").any(|end| self.tracked.contains_key(path[..end].as_bstr()))
    }

    /// The part below `folder`, unless that would cut through a rename or an untracked folder.
    fn below(&self, folder: &[u8]) -> Option<Self> {
        let holds = |path: &BString| is_within(path, folder);
        let is_cut = self.untracked.iter().any(|path| path.ends_with(b"/") && folder.starts_with(path))
            || self.hides_from(folder)
            || self
                .tracked
                .iter()
                .any(|(path, entry)| entry.from.as_ref().is_some_and(|from| holds(from) != holds(path)));
        let tracked = self.tracked.iter().filter(|(path, _)| holds(path));
        (!is_cut).then(|| Self {
            tracked: tracked.map(|(path, entry)| (path.clone(), entry.clone())).collect(),
            untracked: self.untracked.iter().filter(|path| holds(path)).cloned().collect(),
            ignored: Vec::new(),
        })
    }
}

pub struct Status {
    pub lines: Vec<String>,
    pub is_clean: bool,
}

#[derive(Default)]
pub struct Branch {
    /// `None` on a detached HEAD.
    pub name: Option<String>,
    pub detached_at: Option<String>,
    pub upstream: Option<String>,
    pub ahead: usize,
    pub behind: usize,
    /// A merge, rebase or the like that is under way.
    pub operation: Option<&'static str>,
}

impl Repo<'_> {
    pub fn status(&self, with_ignored: bool) -> Result<Status> {
        let remembered =
            if with_ignored { None } else { self.recall(|known| Ok(known.entries.below(&self.scope)))? };
        let entries = match remembered.flatten() {
            Some(entries) => entries,
            None => self.scan([&self.scope], if with_ignored { &["--ignored"] } else { &[] })?,
        };
        let tracked = entries.tracked.iter().map(|(path, entry)| {
            let from = entry.from.as_ref().map_or(String::new(), |from| self.shown(from) + " -> ");
            format!("{}{} {from}{}", entry.staged as char, entry.unstaged as char, self.shown(path))
        });
        let untracked = entries.untracked.iter().map(|path| format!("?? {}", self.shown(path)));
        let ignored = entries.ignored.iter().map(|path| format!("!! {}", self.shown(path)));
        let is_clean = entries.tracked.is_empty() && entries.untracked.is_empty();
        Ok(Status { lines: tracked.chain(untracked).chain(ignored).collect(), is_clean })
    }

    /// Asks git.
    pub(super) fn scan<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p BString>,
        options: &[&str],
    ) -> Result<Entries> {
        let mut paths = paths.into_iter().peekable();
        // Any pathspec, even one for everything, turns off git's own cache of untracked files.
        paths.next_if(|path| path.is_empty());
        let output = self.inspect("status", |launch| {
            launch.args(["--porcelain", "-z", "-unormal"]).args(options).paths(paths)
        })?;
        let (mut entries, mut fields) = (Entries::default(), fields(&output));
        while let Some([staged, unstaged, b' ', path @ ..]) = fields.next() {
            match staged {
                b'?' => drop(entries.untracked.insert(path.into())),
                b'!' => entries.ignored.push(path.into()),
                _ => {
                    let has_source = [staged, unstaged].iter().any(|letter| b"RC".contains(letter));
                    let from = has_source.then(|| fields.next().unwrap_or_default().into());
                    entries
                        .tracked
                        .insert(path.into(), Tracked { staged: *staged, unstaged: *unstaged, from });
                }
            }
        }
        Ok(entries)
    }

    pub fn branch(&self) -> Result<Branch> {
        let (name, head) = (self.branch_name()?, self.head()?);
        let mut branch = Branch { operation: self.operation(), ..Branch::default() };
        let Some(name) = name else { return Ok(Branch { detached_at: head.map(short), ..branch }) };
        let upstream = self.git.branch_upstream_name(&format!("refs/heads/{name}")).ok();
        let upstream =
            upstream.and_then(|name| self.git.find_reference(&String::from_utf8_lossy(&name)).ok());
        if let (Some(head), Some(upstream)) = (head, upstream) {
            (branch.ahead, branch.behind) =
                self.git.graph_ahead_behind(head, upstream.peel_to_commit()?.id())?;
            branch.upstream = Some(String::from_utf8_lossy(upstream.shorthand_bytes()).into());
        }
        Ok(Branch { name: Some(name), ..branch })
    }

    fn operation(&self) -> Option<&'static str> {
        use RepositoryState::*;
        match self.git.state() {
            Clean => None,
            Merge => Some("merge"),
            Revert | RevertSequence => Some("revert"),
            CherryPick | CherryPickSequence => Some("cherry-pick"),
            Bisect => Some("bisect"),
            ApplyMailbox => Some("am"),
            Rebase | RebaseInteractive | RebaseMerge | ApplyMailboxOrRebase => Some("rebase"),
        }
    }
}
