//! The project's part of git's index, in a form that is cheap to keep.

use std::cmp::Ordering;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::{BString, ByteSlice};
use git2::{IndexEntry, IndexEntryExtendedFlag, IndexEntryFlag, ObjectFormat, Oid};

use super::repo::is_within;

pub(super) const SUBMODULE: u32 = 0o160_000;

pub(super) struct Indexed {
    pub path: Box<[u8]>,
    pub id: Oid,
    pub mode: u32,
    /// 0 if git does not know it.
    pub size: u32,
    /// Whether git is told not to look at the file.
    is_flagged: bool,
    /// What the file's times were when git last read it, if they can be trusted.
    stamp: Option<[u32; 5]>,
}

impl Indexed {
    fn new(entry: IndexEntry, written: i64) -> Self {
        let is_flagged = entry.flags & IndexEntryFlag::VALID.bits() != 0
            || entry.flags_extended & IndexEntryExtendedFlag::SKIP_WORKTREE.bits() != 0;
        let (modified, changed) = (entry.mtime, entry.ctime);
        let stamp = [
            modified.seconds() as u32,
            modified.nanoseconds(),
            changed.seconds() as u32,
            changed.nanoseconds(),
            entry.ino,
        ];
        Self {
            path: entry.path.into(),
            id: entry.id,
            mode: entry.mode,
            size: entry.file_size,
            is_flagged,
            // A file written in the index's own second may have changed again within the clock's tick.
            stamp: (i64::from(changed.seconds().max(modified.seconds())) < written).then_some(stamp),
        }
    }

    /// A regular file with no flag.
    pub fn is_ordinary(&self) -> bool {
        self.mode >> 12 == 0o10 && !self.is_flagged
    }

    /// All that bears on its status, in the order of the index.
    fn essence(&self) -> impl Ord {
        (&self.path, self.id, self.mode, self.size, self.is_flagged)
    }

    pub fn is_untouched(&self, file: &Metadata) -> bool {
        let stamp = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec(), file.ino() as i64];
        self.stamp == Some(stamp.map(|part| part as u32)) && self.size == file.len() as u32
    }
}

pub(super) struct Index {
    /// Sorted by path.
    entries: Vec<Indexed>,
    pub submodules: Vec<BString>,
}

impl Index {
    /// `None` where only git can follow the work tree: libgit2 cannot read a split or sparse index, and
    /// git pairs a file that is only announced (`add -N`), or in conflict, with deleted files anywhere.
    pub fn load(git_dir: &Path, format: ObjectFormat, area: &[u8]) -> Option<Self> {
        let file = git_dir.join("index");
        let written = file.metadata().map_or(0, |file| file.mtime());
        let index = git2::Index::open_ext(&file, format).ok()?;
        let is_usable = |entry: &IndexEntry| {
            entry.flags_extended & IndexEntryExtendedFlag::INTENT_TO_ADD.bits() == 0
                && entry.flags >> 12 & 3 == 0
        };
        let ours = index.iter().filter(|entry| is_within(&entry.path, area));
        let mut entries: Vec<_> = ours
            .map(|entry| is_usable(&entry).then(|| Indexed::new(entry, written)))
            .collect::<Option<_>>()?;
        entries.shrink_to_fit();
        let submodules = entries.iter().filter(|entry| entry.mode == SUBMODULE);
        Some(Self { submodules: submodules.map(|entry| entry.path.as_bstr().into()).collect(), entries })
    }

    pub fn get(&self, path: &[u8]) -> Option<&Indexed> {
        self.entries.binary_search_by(|entry| (*entry.path).cmp(path)).ok().map(|at| &self.entries[at])
    }

    /// The paths that only one of the two has, or that differ.
    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a [u8]> {
        let (mut left, mut right, mut paths) = (&self.entries[..], &other.entries[..], Vec::new());
        while let ([first, ..], [second, ..]) = (left, right) {
            match first.essence().cmp(&second.essence()) {
                Ordering::Equal => (left, right) = (&left[1..], &right[1..]),
                Ordering::Less => paths.extend(left.split_off_first()),
                Ordering::Greater => paths.extend(right.split_off_first()),
            }
        }
        paths.into_iter().chain(left).chain(right).map(|entry| &*entry.path).collect()
    }

    pub fn below(&self, folder: &[u8]) -> &[Indexed] {
        let start = [folder, if folder.is_empty() { b"" } else { b"/" }].concat();
        let rest = &self.entries[self.entries.partition_point(|entry| *entry.path < *start)..];
        &rest[..rest.partition_point(|entry| entry.path.starts_with(&start))]
    }
}
