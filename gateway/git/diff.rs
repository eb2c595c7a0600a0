//! A comparison of two sides, and what of it an agent may see.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;

use bstr::{BString, ByteSlice};
use git2::Oid;

use super::changes::{Change, Sides};
use super::patch::{self, LARGEST_TEXT};
use super::program::{Paths, fields};
use super::recheck::{FOLDERS_WHOLE, MOST_PATHSPECS};
use super::repo::{Repo, as_path, is_selected, is_within};
use crate::secrets::{self, Secret};
use crate::workspace::text::Form;
use crate::{Code, Result};

/// Untracked files are read whole, so this many bytes of them end a comparison.
const MOST_UNTRACKED_BYTES: usize = 256 << 20;

/// What a call asks to compare.
#[derive(Clone, Copy, Default)]
pub struct Compared<'a> {
    pub files: &'a [String],
    pub staged: bool,
    /// Compares with where HEAD forked from this revision.
    pub base: Option<&'a str>,
    /// Shows untracked files as added.
    pub with_untracked: bool,
}

pub struct Diff<'a> {
    pub(crate) repo: &'a Repo<'a>,
    pub changes: Vec<Change>,
    /// Untracked files and folders that are not among the changes.
    pub untracked: usize,
    /// Untracked ones, such as `node_modules`, whose files are not among the changes even when others are.
    pub dependency_folders: BTreeSet<BString>,
    sides: Sides,
    selection: Vec<BString>,
}

impl<'a> Repo<'a> {
    pub fn diff(&'a self, compared: Compared<'_>) -> Result<Diff<'a>> {
        let selection = self.select(compared.files)?;
        let sides = match (compared.base, compared.staged) {
            (None, false) => Sides::IndexToWorkTree,
            (base, true) => Sides::TreeToIndex(self.fork_point(base.unwrap_or("HEAD"))?),
            (Some(base), false) => Sides::TreeToWorkTree(self.fork_point(base)?),
        };
        if compared.staged {
            return self.diff_of(sides, selection);
        }
        let leads_in =
            |path: &BString| path.ends_with(b"/") && selection.iter().any(|inner| inner.starts_with(path));
        let recalled = self.recall(|known| {
            let changes = match sides {
                Sides::TreeToWorkTree(base) => self.changes_from(base, known, &selection)?,
                _ => self.unstaged_changes(known, &selection)?,
            };
            let entries = &known.entries;
            // Inside an untracked folder, only git knows whether anything is there.
            let is_known = !entries.untracked.iter().any(leads_in)
                && !selection.iter().any(|path| entries.hides_from(path));
            Ok((changes, is_known.then(|| entries.untracked.iter().cloned().collect::<Vec<_>>())))
        })?;
        let (changes, mut untracked) = match recalled {
            Some((changes, Some(untracked))) => (changes, untracked),
            Some((changes, None)) => (changes, self.untracked_at(&selection)?),
            None => (self.changes(sides, &selection)?, self.untracked_at(&selection)?),
        };
        untracked.retain(|path| is_selected(path, &selection) || leads_in(path));
        let mut diff = Diff {
            repo: self,
            changes,
            untracked: untracked.len(),
            dependency_folders: BTreeSet::new(),
            sides,
            selection,
        };
        if compared.with_untracked {
            diff.add_untracked(untracked)?;
        }
        Ok(diff)
    }

    pub(super) fn diff_of(&'a self, sides: Sides, selection: Vec<BString>) -> Result<Diff<'a>> {
        Ok(Diff {
            repo: self,
            changes: self.changes(sides, &selection)?,
            untracked: 0,
            dependency_folders: BTreeSet::new(),
            sides,
            selection,
        })
    }

    fn fork_point(&self, base: &str) -> Result<Oid> {
        let Some(head) = self.head()? else {
            return if base == "HEAD" { self.empty_tree() } else { self.commit_named(base) };
        };
        self.git.merge_base(self.commit_named(base)?, head).map_err(|_| {
            Code::NotFound
                .error(format!("`{base}` and HEAD share no commit. In a shallow clone, fetch more history."))
        })
    }

    fn untracked_at(&self, selection: &[BString]) -> Result<Vec<BString>> {
        let launch = self.reader().args(["ls-files", "-oz", "--exclude-standard"]).args(FOLDERS_WHOLE);
        let output = self.run("ls-files", launch.paths(selection))?;
        Ok(fields(&output).map(BString::from).collect())
    }

    /// `None` for what is no regular file, or too large.
    pub(super) fn work_tree_content(&self, path: &[u8]) -> Option<Vec<u8>> {
        let (mut file, metadata) = self.entry(path).ok()?.open_even_if_denied().ok()?;
        let mut content = Vec::new();
        (metadata.len() <= LARGEST_TEXT && file.read_to_end(&mut content).is_ok()).then_some(content)
    }

    /// `None` for a submodule, or a blob that is too large.
    pub(super) fn blob_content(&self, id: Oid) -> Option<Vec<u8>> {
        self.blob_size(id).filter(|size| *size <= LARGEST_TEXT)?;
        Some(self.git.find_blob(id).ok()?.content().into())
    }

    fn blob_size(&self, id: Oid) -> Option<u64> {
        Some(self.git.odb().ok()?.read_header(id).ok()?.0 as u64)
    }
}

impl Diff<'_> {
    fn add_untracked(&mut self, listed: Vec<BString>) -> Result<()> {
        let (folders, mut files): (Vec<_>, Vec<_>) =
            listed.into_iter().partition(|path| path.ends_with(b"/"));
        for some in folders.chunks(16 * MOST_PATHSPECS) {
            files.extend(self.repo.files_at(some, &[])?);
        }
        // What still ends in a slash is a repository of its own.
        files.retain(|path| !path.ends_with(b"/") && is_selected(path, &self.selection));
        let mut size = 0;
        for path in files {
            self.repo.mandate.control.check()?;
            if let Some(folder) = self.dependency_folder(&path) {
                self.dependency_folders.insert(folder.into());
                continue;
            }
            // It may be gone by now, or be the gateway's own state.
            let Ok(change) = self.repo.addition(path) else { continue };
            size += change.patch.as_ref().map_or(0, |patch| patch.len());
            if size > MOST_UNTRACKED_BYTES {
                return Err(Code::TooLarge.error(
                    "The untracked files hold over 256 MiB of text. Narrow the call, or ignore them.",
                ));
            }
            self.changes.push(change);
        }
        self.changes.sort_by(|a, b| a.path.cmp(&b.path));
        self.untracked = self.dependency_folders.len();
        Ok(())
    }

    /// The outermost one that holds a file, unless the call names it or something in it.
    fn dependency_folder<'p>(&self, file: &'p [u8]) -> Option<&'p [u8]> {
        let named =
            self.selection.iter().filter(|named| is_within(file, named)).map(|named| named.len()).max()?;
        let is_noise = |name| self.repo.project().rules.is_always_noise(name);
        let mut folders = file.find_iter("/").filter(|end| *end > named).map(|end| &file[..end]);
        folders.find(|folder| as_path(folder).file_name().is_some_and(is_noise))
    }

    /// Added and deleted.
    pub fn totals(&self) -> (usize, usize) {
        let counts = self.changes.iter().filter_map(|change| change.lines);
        counts.fold((0, 0), |sum, (added, deleted)| (sum.0 + added, sum.1 + deleted))
    }

    /// One line for each file: its letter, its counts and its name.
    pub fn summary(&self) -> Vec<String> {
        let line = |change: &Change| {
            let lines =
                change.lines.map_or("binary".into(), |(added, deleted)| format!("+{added} -{deleted}"));
            let names: Vec<_> = change.names().map(|name| self.repo.shown(name)).collect();
            format!("{} {lines} {}", change.letter as char, names.join(" -> "))
        };
        self.changes.iter().map(line).collect()
    }

    /// Each change's patch, or `None` if the file is withheld.
    pub fn patches(&self) -> Result<Vec<Option<Vec<u8>>>> {
        let once_denied = self.renamed_from_denied()?;
        let is_shown = |change: &Change| !once_denied.contains(&change.path) && !self.is_withheld(change);
        let shown: Vec<bool> = self.changes.iter().map(is_shown).collect();
        let missing =
            self.changes.iter().zip(&shown).filter(|(change, shown)| **shown && change.patch.is_none());
        let missing: Vec<&Change> = missing.map(|(change, _)| change).collect();
        let mut asked = Vec::new().into_iter();
        if !missing.is_empty() {
            let names: Vec<BString> = missing.iter().flat_map(|change| change.names()).cloned().collect();
            let paths = if names.len() > MOST_PATHSPECS { &self.selection } else { &names };
            let conflicts = (self.sides == Sides::IndexToWorkTree).then_some("--cc");
            let options: Vec<_> = ["-p", "--abbrev=7"].into_iter().chain(conflicts).collect();
            asked = patch::split(&self.repo.compare(self.sides, &options, paths)?, &missing).into_iter();
        }
        let patch = |(change, shown): (&Change, bool)| match &change.patch {
            _ if !shown => None,
            Some(patch) => Some(self.repo.renamed(change, patch)),
            None => Some(self.repo.renamed(change, &asked.next()?)),
        };
        Ok(self.changes.iter().zip(shown).map(patch).collect())
    }

    /// The whole patch, and how many files it withholds.
    pub fn text(&self) -> Result<(String, usize)> {
        let (mut text, mut withheld) = (Vec::new(), 0);
        for (change, patch) in self.changes.iter().zip(self.patches()?) {
            text.extend(patch.unwrap_or_else(|| {
                withheld += 1;
                let title = patch::title(change.from.as_ref().unwrap_or(&change.path), &change.path);
                [&self.repo.renamed(change, &title)[..], b"Withheld: this file may hold secrets.\n"].concat()
            }));
        }
        Ok((String::from_utf8_lossy(&text).into_owned(), withheld))
    }

    /// By either name, or because either side is a private key.
    fn is_withheld(&self, change: &Change) -> bool {
        let (repo, relative) = (self.repo, self.repo.relative(&change.path));
        if change.letter == b'M' && change.patch.is_some() {
            // `plain_change` has looked at both sides.
            return repo.is_denied(&change.path);
        }
        let is_key = |id: Oid| {
            let content = repo.blob_content(id).unwrap_or_default();
            repo.project().rules.denies_content(as_path(&relative), &content)
        };
        let is_key_now = || repo.entry(&change.path).map_or(true, |entry| entry.is_withheld());
        change.names().any(|name| repo.is_denied(name))
            || (change.lines.is_some() && change.old.into_iter().chain(change.new).any(is_key))
            || (self.reaches_work_tree() && is_key_now())
            || (change.letter == b'U'
                && self.conflict_sides(change).is_none_or(|sides| sides.into_iter().any(is_key)))
    }

    /// A conflict's patch also shows lines of their side, which the list of changes does not name.
    fn conflict_sides(&self, change: &Change) -> Option<Vec<Oid>> {
        self.repo.conflicts([&change.path]).ok()?.remove(&change.path)
    }

    fn reaches_work_tree(&self) -> bool {
        matches!(self.sides, Sides::IndexToWorkTree | Sides::TreeToWorkTree(_))
    }

    /// A selection that leaves out a rename's old name turns the rename into an addition.
    fn renamed_from_denied(&self) -> Result<HashSet<BString>> {
        let whole = std::slice::from_ref(&self.repo.area);
        let may_be_renamed = |change: &Change| change.letter == b'A' && change.patch.is_none();
        if self.selection == whole || !self.changes.iter().any(may_be_renamed) {
            return Ok(HashSet::new());
        }
        let output = self.repo.compare(self.sides, &["--name-status", "-z", "--diff-filter=R"], whole)?;
        let fields: Vec<_> = fields(&output).collect();
        let renames = fields.as_chunks().0.iter();
        Ok(renames.filter(|[_, old, _]| self.repo.is_denied(old)).map(|[_, _, new]| (*new).into()).collect())
    }

    pub fn is_denied(&self, change: &Change) -> bool {
        self.repo.is_denied(&change.path)
    }

    /// Whether the comparison covers a file, named from the project's root, that git follows and that is the same.
    pub fn leaves_unchanged(&self, file: &str) -> bool {
        let Ok(selected) = self.repo.select(&[file.into()]) else { return false };
        is_selected(&selected[0], &self.selection)
            && self.changes.iter().all(|change| change.path != selected[0])
            && !self.repo.git.is_path_ignored(as_path(&selected[0])).unwrap_or(false)
    }

    /// The size that the new side takes in the history. `None` where a filter such as LFS decides that.
    pub fn stored_size(&self, change: &Change) -> Option<u64> {
        match change.new {
            None if matches!(
                self.repo.attribute(&change.path, "filter"),
                Some(git2::AttrValue::String(_))
            ) =>
            {
                None
            }
            Some(id) => self.repo.blob_size(id),
            None => Some(self.repo.entry(&change.path).ok()?.metadata().ok()?.len()),
        }
    }

    /// Whether the new side may be text, and is too large to look into.
    pub fn is_too_large(&self, change: &Change) -> bool {
        // Git has not seen an untracked file, so only its size kept it from having lines.
        let may_be_text = change.lines.is_some() || change.patch.is_some();
        may_be_text && self.stored_size(change).is_some_and(|size| size > LARGEST_TEXT)
    }

    /// The file on both sides, withheld or not. A side that is missing or too large is empty.
    pub fn contents(&self, change: &Change) -> (Vec<u8>, Vec<u8>) {
        let new = match change.new {
            Some(id) => self.repo.blob_content(id),
            None if change.letter == b'D' || !self.reaches_work_tree() => None,
            None => self.repo.work_tree_content(&change.path),
        };
        (change.old.and_then(|id| self.repo.blob_content(id)).unwrap_or_default(), new.unwrap_or_default())
    }

    /// The secrets that a change brings into its file.
    pub fn new_secrets(&self, change: &Change) -> Vec<Secret> {
        let (old, new) = self.contents(change);
        new_secrets(&old, &new)
    }
}

/// The secrets in the file `new` that `old` does not have.
pub(super) fn new_secrets(old: &[u8], new: &[u8]) -> Vec<Secret> {
    let text = |bytes| Form::of(bytes).decode(bytes).unwrap_or(bytes.into());
    let (old, new) = (text(old), text(new));
    let mut secrets = secrets::find(&new);
    secrets.retain(|secret| !old.contains_str(&new[secret.span.clone()]));
    secrets
}
