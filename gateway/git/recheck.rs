//! Updates a status from the paths that changed. Plain files are settled here, and git is asked about the rest.

use std::collections::BTreeSet;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use bstr::{BString, ByteSlice};
use git2::{AttrCheckFlags, AttrValue, ObjectType, Oid};

use super::index::{Index, Indexed};
use super::memory::{Known, Touched, is_rule_file};
use super::program::{Paths, fields};
use super::repo::{Repo, as_path, is_selected, is_within};
use super::status::{Entries, Tracked};
use crate::{Code, Result};

/// Git tries every pathspec on every file, so past this many a whole scan is quicker.
pub(super) const MOST_PATHSPECS: usize = 64;
/// A larger file is left to git.
pub(super) const LARGEST_PLAIN_FILE: u64 = 8 << 20;

pub(super) const FOLDERS_WHOLE: [&str; 2] = ["--directory", "--no-empty-directory"];

#[derive(Default)]
struct Plan {
    /// Tracked files, with the second letter of their status.
    settled: Vec<(BString, u8)>,
    /// Tracked paths that git has to judge.
    doubtful: BTreeSet<BString>,
    /// Paths with nothing tracked at or below them.
    untracked: BTreeSet<BString>,
}

impl Repo<'_> {
    /// False if only a whole scan will do.
    pub(super) fn recheck(&self, known: &mut Known, touched: Touched, config: &git2::Config) -> Result<bool> {
        if touched.paths.iter().any(|path| is_rule_file(path)) || known.index.is_none() {
            return Ok(false);
        }
        self.learn_ignored(known, &touched.unwatched)?;
        let index = known.index.as_ref().expect("the index is loaded");
        let trusts_mode = config.get_bool("core.fileMode").unwrap_or(true);
        // A submodule's own index and HEAD change unseen.
        let mut plan = Plan { doubtful: index.submodules.iter().cloned().collect(), ..Plan::default() };
        let (ignored, listed): (Vec<_>, Vec<_>) =
            touched.unwatched.iter().partition(|folder| known.is_ignored[*folder]);
        let unseen = ignored.iter().flat_map(|folder| index.below(folder)).map(|entry| &*entry.path);
        for path in touched.paths.iter().chain(listed).map(|path| path.as_slice()).chain(unseen) {
            self.mandate.control.check()?;
            self.sort_into(&mut plan, path, index, &known.entries, trusts_mode);
        }
        let doubtful: Vec<BString> = plan.doubtful.into_iter().collect();
        if doubtful.len() > MOST_PATHSPECS
            || plan.untracked.len() > 16 * MOST_PATHSPECS
            || doubtful.contains(&self.area)
        {
            return Ok(false);
        }
        for (path, letter) in plan.settled {
            known.compared.remove(&path);
            set_unstaged(&mut known.entries, path, letter);
        }
        self.relist(&mut known.entries, &plan.untracked)?;
        self.rescan(known, &doubtful)?;
        Ok(true)
    }

    fn sort_into(&self, plan: &mut Plan, path: &[u8], index: &Index, entries: &Entries, trusts_mode: bool) {
        if let Some(entry) = index.get(path) {
            match self.unstaged_letter(entry, trusts_mode) {
                Some(letter) => plan.settled.push((path.into(), letter)),
                None => drop(plan.doubtful.insert(path.into())),
            }
            return;
        }
        // The first step from the project's root that leads to no tracked file.
        let outermost = self.steps_to(path).find(|part| index.below(part).is_empty());
        match outermost {
            Some(b".git") => {}
            Some(part)
                if !part.is_empty() && index.get(part).is_none() && !self.is_in_inner_repository(part) =>
            {
                let listed = [part, if part == path { b"" } else { b"/" }].concat();
                let is_file =
                    || self.entry(path).and_then(|entry| entry.metadata()).is_ok_and(|file| file.is_file());
                // Writing a file cannot take it, or the folder that holds it, off the list.
                if !(entries.untracked.contains(listed.as_bstr()) && is_file()) {
                    plan.untracked.insert(part.into());
                }
            }
            Some(part) if index.get(part).is_some() => drop(plan.doubtful.insert(part.into())),
            Some(_) => drop(plan.doubtful.insert(self.area.clone())),
            None => drop(plan.doubtful.insert(path.into())),
        }
    }

    /// The folders from the project's root to `path`, and `path` itself.
    pub(super) fn steps_to<'p>(&self, path: &'p [u8]) -> impl Iterator<Item = &'p [u8]> {
        let ends = path.find_iter("/").chain([path.len()]).filter(|end| *end >= self.area.len());
        ends.map(|end| &path[..end])
    }

    pub(super) fn is_in_inner_repository(&self, path: &[u8]) -> bool {
        let mut folders = as_path(path).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        folders.any(|folder| self.top.join(folder).join(".git").exists())
    }

    /// `None` if git has to say.
    fn unstaged_letter(&self, entry: &Indexed, trusts_mode: bool) -> Option<u8> {
        let place = self.entry(&entry.path).ok().filter(|_| entry.is_ordinary())?;
        let file = match place.metadata() {
            Err(error) if error.code == Code::NotFound => return Some(b'D'),
            found => found.ok().filter(|file| file.is_file())?,
        };
        let is_resized = entry.size != 0 && entry.size != file.len() as u32;
        if is_resized || (trusts_mode && (file.mode() ^ entry.mode) & 0o100 != 0) {
            return Some(b'M');
        }
        if entry.is_untouched(&file) {
            return Some(b' ');
        }
        let id = Oid::hash_object_ext(
            ObjectType::Blob,
            &self.plain_content(&entry.path)?,
            self.git.object_format(),
        );
        Some(if id.ok()? == entry.id { b' ' } else { b'M' })
    }

    /// A file's bytes, if git would store them as they are.
    pub(super) fn plain_content(&self, path: &[u8]) -> Option<Vec<u8>> {
        let (mut file, metadata) = self.entry(path).ok()?.open_even_if_denied().ok()?;
        let is_unset = |name: &&str| {
            matches!(self.attribute(path, name), Some(AttrValue::Unspecified | AttrValue::False))
        };
        if metadata.len() > LARGEST_PLAIN_FILE
            || !["filter", "ident", "working-tree-encoding"].iter().all(is_unset)
        {
            return None;
        }
        let mut content = Vec::new();
        file.read_to_end(&mut content).ok()?;
        memchr::memchr(b'\r', &content).is_none().then_some(content)
    }

    pub(super) fn attribute(&self, path: &[u8], name: &str) -> Option<AttrValue<'_>> {
        self.git
            .get_attr_bytes(as_path(path), name, AttrCheckFlags::FILE_THEN_INDEX)
            .ok()
            .map(AttrValue::from_bytes)
    }

    fn learn_ignored(&self, known: &mut Known, folders: &[BString]) -> Result<()> {
        let new: Vec<_> = folders.iter().filter(|folder| !known.is_ignored.contains_key(*folder)).collect();
        if new.is_empty() {
            return Ok(());
        }
        let input: Vec<u8> = new.iter().flat_map(|folder| [b"./", &folder[..], b"\0"].concat()).collect();
        let launch = self.reader().args(["check-ignore", "--no-index", "-z", "--stdin"]).input(input);
        let output = self.attempt("check-ignore", launch)?.stdout;
        let ignored: BTreeSet<_> = fields(&output).filter_map(|path| path.strip_prefix(b"./")).collect();
        known
            .is_ignored
            .extend(new.into_iter().map(|folder| (folder.clone(), ignored.contains(&folder[..]))));
        Ok(())
    }

    /// The files that git does not ignore at `paths`, where nothing is tracked. That spares git its index.
    pub(super) fn files_at<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p BString>,
        options: &[&str],
    ) -> Result<Vec<BString>> {
        let launch = self.reader().env("GIT_INDEX_FILE", self.git.path().join("no-index"));
        let output = self.run(
            "ls-files",
            launch.args(["ls-files", "-oz", "--exclude-standard"]).args(options).paths(paths),
        )?;
        Ok(fields(&output).map(BString::from).collect())
    }

    fn relist(&self, entries: &mut Entries, paths: &BTreeSet<BString>) -> Result<()> {
        for path in paths {
            entries.untracked.remove(path);
            entries.untracked.remove([path, &b"/"[..]].concat().as_bstr());
        }
        let existing: Vec<_> =
            paths.iter().filter(|path| self.top.join(as_path(path)).symlink_metadata().is_ok()).collect();
        if existing.is_empty() {
            return Ok(());
        }
        // This way git leaves a folder at its first file.
        entries.untracked.extend(self.files_at(existing, &FOLDERS_WHOLE)?);
        Ok(())
    }

    fn rescan(&self, known: &mut Known, paths: &[BString]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let outermost =
            paths.iter().filter(|path| !paths.iter().any(|other| other != *path && is_within(path, other)));
        let fresh = self.scan(outermost, &["--no-renames"])?;
        let entries = &mut known.entries;
        known.compared.retain(|path, _| !is_selected(path, paths));
        entries.untracked.retain(|path| !is_selected(path, paths));
        entries.untracked.extend(fresh.untracked);
        let stale: Vec<_> = entries.tracked.keys().filter(|path| is_selected(path, paths)).cloned().collect();
        stale.into_iter().for_each(|path| set_unstaged(entries, path, b' '));
        fresh.tracked.into_iter().for_each(|(path, entry)| set_unstaged(entries, path, entry.unstaged));
        Ok(())
    }
}

/// The staged side stays, since neither the index nor HEAD has changed.
fn set_unstaged(entries: &mut Entries, path: BString, letter: u8) {
    let entry =
        entries.tracked.entry(path.clone()).or_insert(Tracked { staged: b' ', unstaged: b' ', from: None });
    entry.unstaged = letter;
    if [entry.staged, letter] == *b"  " {
        entries.tracked.remove(&path);
    }
}
