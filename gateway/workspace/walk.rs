//! Reads folders in path order, and judges each entry by the ignore files and the noise rules.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use ignore::{IncrementalIgnore, WalkBuilder};
use rustix::fs::{AtFlags, Dir, FileType, OFlags};

use super::FileRules;
use super::confined::open_exact;
use super::snapshot::Parts;
use super::tracked::{Tracked, work_tree};

/// A project-relative path that ends in `/` for a folder, and is empty for the root.
/// In byte order, keys are in path order, and what a folder holds follows it directly.
pub(super) type Key = Box<[u8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    /// A pipe, socket or device.
    Special,
}

/// Why a walk passes over an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    Noise,
    Ignored,
    Unreadable,
    /// By a search, which has to read the file to know.
    Binary,
    /// By a search: a denied file.
    Withheld,
    /// The gateway's state, which is not even mentioned.
    State,
}

/// How much a walk leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reach {
    #[default]
    Usual,
    /// As usual, and all of `.git`.
    WithGit,
    /// All but version control and dependency folders.
    WithIgnored,
    Everything,
}

#[derive(Clone)]
pub struct Entry {
    pub(super) key: Key,
    pub kind: Kind,
    pub(super) skip: Option<Skip>,
    /// Where the index says that a match could be, in a large file.
    pub(super) parts: Option<Box<Parts>>,
}

impl Entry {
    pub(super) fn new(key: Key, kind: Kind, skip: Option<Skip>) -> Self {
        Self { key, kind, skip, parts: None }
    }

    /// Whether it is a folder that a walk may enter.
    pub(super) fn leads_on(&self) -> bool {
        self.kind == Kind::Folder && self.skip.is_none()
    }

    /// Project-relative.
    pub fn path(&self) -> &Path {
        path_of(&self.key)
    }

    /// Project-relative, with a `/` after a folder.
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        super::text::path_text(&self.key)
    }
}

pub(super) fn path_of(key: &[u8]) -> &Path {
    OsStr::from_bytes(key.strip_suffix(b"/").unwrap_or(key)).as_ref()
}

pub(super) fn key_of(path: &Path, kind: Kind) -> Key {
    let path = path.as_os_str().as_bytes();
    [path, if kind == Kind::Folder && !path.is_empty() { b"/" } else { b"" }].concat().into()
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        match kind {
            FileType::RegularFile => Self::File,
            FileType::Directory => Self::Folder,
            FileType::Symlink => Self::Link,
            _ => Self::Special,
        }
    }
}

impl From<&std::fs::Metadata> for Kind {
    fn from(entry: &std::fs::Metadata) -> Self {
        FileType::from_raw_mode(std::os::unix::fs::MetadataExt::mode(entry) as _).into()
    }
}

/// Judges entries below one folder. It reads each ignore file once.
pub(super) struct Scout {
    root: PathBuf,
    rules: Arc<FileRules>,
    start_length: usize,
    /// Of the key of the folder where `ignores` starts.
    base_length: usize,
    reach: Reach,
    ignores: Option<IncrementalIgnore>,
    pub tracked: Tracked,
}

impl Scout {
    pub fn new(root: &Path, rules: Arc<FileRules>, start: &[u8], reach: Reach) -> Self {
        let mut base_length = start.len();
        let ignores = matches!(reach, Reach::Usual | Reach::WithGit).then(|| {
            // Outside a repository a `.gitignore` still holds, but not one above the project.
            let is_in_repository = work_tree(root).is_some();
            let starting_at = |folder| {
                let mut builder = WalkBuilder::new(root.join(path_of(folder)));
                builder.hidden(false).require_git(is_in_repository).parents(is_in_repository);
                let above = path_of(folder).ancestors().skip(1).filter(|_| !is_in_repository);
                for outer in above.map(|outer| root.join(outer)).collect::<Vec<_>>().iter().rev() {
                    let files = [".gitignore", ".ignore"].map(|name| outer.join(name));
                    files
                        .iter()
                        .filter(|file| file.is_file())
                        .for_each(|file| _ = builder.current_dir(outer).add_ignore(file));
                }
                builder.current_dir(root).build_matchers().remove(0)
            };
            // Added files rank otherwise than found ones, so they serve only where the snapshot has no say.
            if !is_in_repository && !start.is_empty() {
                let mut from_root = starting_at(b"");
                // A folder that is named is searched, even if it is ignored.
                if !from_root.matched(path_of(start), true).is_ignore() {
                    base_length = 0;
                    return from_root;
                }
            }
            starting_at(start)
        });
        Self {
            root: root.to_owned(),
            rules,
            start_length: start.len(),
            base_length,
            reach,
            ignores,
            tracked: Tracked::default(),
        }
    }

    /// One for another thread, which judges alike.
    pub fn twin(&self) -> Self {
        let (root, rules, ignores) = (self.root.clone(), self.rules.clone(), self.ignores.clone());
        Self { root, rules, ignores, tracked: Tracked::default(), ..*self }
    }

    pub fn judge(&mut self, key: &[u8], kind: Kind) -> Option<Skip> {
        let (below, is_folder) = (&key[self.start_length..], kind == Kind::Folder);
        let name = || path_of(key).file_name().unwrap_or_default();
        if is_folder && self.rules.is_state(&self.root.join(path_of(key))) {
            return Some(Skip::State);
        }
        if self.reach == Reach::Everything
            || (self.reach == Reach::WithGit && below.split_str("/").any(|part| part == b".git"))
        {
            return None;
        }
        if (is_folder || key.ends_with(b".git")) && self.rules.is_always_noise(name()) {
            return Some(Skip::Noise);
        }
        if self.ignores.as_mut()?.matched(path_of(&key[self.base_length..]), is_folder).is_ignore() {
            return Some(Skip::Ignored);
        }
        let is_output = is_folder && self.rules.is_noise_unless_tracked(name());
        (is_output && !self.tracked.has_files_in(&self.root.join(path_of(key)))).then_some(Skip::Noise)
    }

    /// The entries of one folder, in order, each with its verdict.
    pub fn read(&mut self, folder: &[u8]) -> io::Result<Vec<Entry>> {
        let mut entries = self.children(folder)?;
        entries.iter_mut().for_each(|entry| entry.skip = self.judge(&entry.key, entry.kind));
        Ok(entries)
    }

    /// The same, not yet judged.
    pub fn children(&self, folder: &[u8]) -> io::Result<Vec<Entry>> {
        let mut reader = Dir::new(open_exact(&self.root.join(path_of(folder)), OFlags::DIRECTORY)?)?;
        // Without the right to search it, its names lead nowhere.
        rustix::fs::statat(reader.fd()?, c".", AtFlags::empty())?;
        let mut entries = Vec::new();
        while let Some(entry) = reader.read().transpose()? {
            let name = entry.file_name();
            let kind = match entry.file_type() {
                _ if name == c"." || name == c".." => continue,
                FileType::Unknown => {
                    match rustix::fs::statat(reader.fd()?, name, AtFlags::SYMLINK_NOFOLLOW) {
                        Ok(status) => FileType::from_raw_mode(status.st_mode),
                        Err(_) => continue,
                    }
                }
                known => known,
            };
            let slash: &[u8] = if kind.is_dir() { b"/" } else { b"" };
            entries.push(Entry::new([folder, name.to_bytes(), slash].concat().into(), kind.into(), None));
        }
        entries.sort_unstable_by(|left, right| left.key[folder.len()..].cmp(&right.key[folder.len()..]));
        Ok(entries)
    }
}

/// Everything below a folder, skipped entries included. A folder is read only after it has been yielded.
pub(super) struct Walk {
    ahead: Vec<Entry>,
    to_read: Option<Key>,
}

impl Walk {
    pub fn new(start: &[u8]) -> Self {
        Self { ahead: Vec::new(), to_read: Some(start.into()) }
    }

    /// A folder that cannot be read is yielded a second time, as skipped.
    pub fn next(&mut self, read: impl FnOnce(&[u8]) -> io::Result<Vec<Entry>>) -> Option<Entry> {
        if let Some(folder) = self.to_read.take() {
            match read(&folder) {
                Ok(children) => self.ahead.extend(children.into_iter().rev()),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(_) => return Some(Entry::new(folder, Kind::Folder, Some(Skip::Unreadable))),
            }
        }
        let entry = self.ahead.pop()?;
        self.to_read = entry.leads_on().then(|| entry.key.clone());
        Some(entry)
    }

    /// Leaves the folder that was just yielded unread.
    pub fn prune(&mut self) {
        self.to_read = None;
    }
}
