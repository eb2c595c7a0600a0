//! The entries of a scope in path order, from the snapshot where there is one, or else from the disk.

use std::collections::VecDeque;
use std::fs::File;
use std::io;

use rustix::fs::OFlags;

use super::ahead::ReadAhead;
use super::confined::{open_exact, open_exact_in};
use super::snapshot::{Query, Sieve, Verdict, Visit};
use super::text::path_text;
use super::walk::{Key, Scout, Walk, key_of};
use super::{Confined, Entry, Globs, Kind, Reach, Skip};
use crate::Result;
use crate::error::About;

const NAMED_SKIPS: usize = 8;

/// A folder or a file, and what to leave out of it.
pub struct Listing {
    pub start: Confined,
    pub reach: Reach,
    pub depth: usize,
    pub include: Globs,
    pub exclude: Globs,
    kind: Kind,
    key: Key,
    root: File,
}

impl Listing {
    pub fn new(start: Confined) -> Result<Self> {
        let kind = Kind::from(&start.metadata()?);
        let root =
            open_exact(&start.project().root, OFlags::DIRECTORY).about(start.project().root.display())?;
        let (key, (include, exclude)) = (key_of(start.relative(), kind), Default::default());
        Ok(Self { start, reach: Reach::Usual, depth: usize::MAX, include, exclude, kind, key, root })
    }

    /// A glob in `include` that starts with `!` excludes.
    pub fn with_globs(self, include: &[String], exclude: &[String]) -> Result<Self> {
        let negated = include.iter().filter_map(|glob| glob.strip_prefix('!'));
        let exclude: Vec<&str> = exclude.iter().map(String::as_str).chain(negated).collect();
        let include: Vec<&str> =
            include.iter().map(String::as_str).filter(|glob| !glob.starts_with('!')).collect();
        Ok(Self { include: Globs::trees(&include)?, exclude: Globs::trees(&exclude)?, ..self })
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    /// What the folder holds, or else the file itself. Denied files are among them.
    pub fn entries(&self) -> Entries<'_> {
        self.entries_from(None, Key::default())
    }

    /// From the key `first` on, and without the files that the index rules out for `query`.
    pub(super) fn entries_from<'a>(&'a self, query: Option<&'a Query>, first: Key) -> Entries<'a> {
        let uses_snapshot =
            self.is_folder() && self.reach == Reach::Usual && self.start.project().snapshot.catch_up();
        let source = if uses_snapshot { Source::Snapshot } else { self.disk(&first) };
        let ready =
            (!self.is_folder()).then(|| Entry::new(self.key.clone(), self.kind, None)).into_iter().collect();
        Entries {
            listing: self,
            sieve: query.filter(|_| uses_snapshot).map(Sieve::new),
            source,
            first,
            ready,
            tally: Tally::default(),
        }
    }

    fn disk(&self, first: &[u8]) -> Source {
        if !self.is_folder() {
            return Source::Finished;
        }
        let (project, start, depth) = (self.start.project(), self.key.len(), self.depth);
        let (exclude, first) = (self.exclude.clone(), first.to_vec());
        let enters = move |folder: &[u8]| {
            let is_past = *folder < *first && !first.starts_with(folder);
            !is_past && depth_of(&folder[start..]) < depth && !exclude.matches(folder, start)
        };
        let scout = Scout::new(&project.root, project.rules.clone(), &self.key, self.reach);
        Source::Disk(Walk::new(&self.key), ReadAhead::new(scout, &self.key, enters).into())
    }

    /// Opens an entry without following links. The caller applies the rule on denied files.
    pub fn open(&self, entry: &Entry) -> io::Result<File> {
        open_exact_in(&self.root, entry.path(), OFlags::RDONLY)
    }

    /// An entry's path from the start, as `join` takes it.
    pub fn below<'a>(&self, entry: &'a Entry) -> &'a std::path::Path {
        super::walk::path_of(&entry.key[self.key.len()..])
    }

    /// Of a project-relative path below the start.
    pub fn excludes(&self, key: &[u8]) -> bool {
        (self.depth != usize::MAX && depth_of(&key[self.key.len()..]) > self.depth)
            || self.exclude.matches(key, self.key.len())
    }

    pub fn includes(&self, key: &[u8]) -> bool {
        self.include.is_empty() || self.include.matches(key, self.key.len())
    }
}

fn depth_of(below_start: &[u8]) -> usize {
    memchr::memchr_iter(b'/', &below_start[..below_start.len() - 1]).count() + 1
}

enum Source {
    Snapshot,
    Disk(Walk, Box<ReadAhead>),
    Finished,
}

pub struct Entries<'a> {
    listing: &'a Listing,
    sieve: Option<Sieve<'a>>,
    source: Source,
    /// The least key that is still to come.
    first: Key,
    ready: VecDeque<Entry>,
    pub tally: Tally,
}

impl Iterator for Entries<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let listing = self.listing;
        while self.ready.is_empty() {
            match &mut self.source {
                Source::Finished => return None,
                Source::Snapshot => self.take_from_snapshot(),
                Source::Disk(walk, folders) => {
                    let entry = walk.next(|folder| folders.read(folder))?;
                    if entry.leads_on() && !folders.enters(&entry.key) {
                        walk.prune();
                    }
                    let is_early = !self.first.is_empty() && entry.key < self.first;
                    match entry.skip {
                        _ if is_early || (entry.key != listing.key && listing.excludes(&entry.key)) => {}
                        Some(skip) => self.tally.leave_out(&entry.key, skip),
                        None if listing.includes(&entry.key) => return Some(entry),
                        None => {}
                    }
                }
            }
        }
        self.ready.pop_front()
    }
}

impl Entries<'_> {
    fn take_from_snapshot(&mut self) {
        let (listing, tally, ready) = (self.listing, &mut self.tally, &mut self.ready);
        let visitor = |keys: &[u8]| {
            let may_exclude = listing.depth != usize::MAX || listing.exclude.may_match_in(keys);
            let may_include = listing.include.is_empty() || listing.include.may_match_in(keys);
            move |key: &[u8], kind: Kind, verdict: Verdict| match verdict {
                _ if may_exclude && listing.excludes(key) => {}
                Verdict::Skipped(skip) => {
                    tally.leave_out(key, skip);
                    // A walk has yielded such a folder by the time that it fails to read it.
                    if skip == Skip::Unreadable && listing.includes(key) {
                        ready.push_back(Entry::new(key.into(), kind, None));
                    }
                }
                _ if !may_include || !listing.includes(key) => {}
                Verdict::NoMatch => tally.files += usize::from(kind == Kind::File),
                Verdict::Unsearchable(reason) => tally.leave_out(key, reason),
                Verdict::Possible(parts) => {
                    ready.push_back(Entry { key: key.into(), kind, skip: None, parts })
                }
            }
        };
        match listing.start.project().snapshot.visit(&listing.key, &self.first, self.sieve.as_ref(), visitor)
        {
            Visit::More(next) => self.first = next,
            Visit::Finished => self.source = Source::Finished,
            Visit::Unavailable => self.source = listing.disk(&self.first),
        }
    }
}

/// What was gone through, and what was left out.
#[derive(Default)]
pub struct Tally {
    pub files: usize,
    pub binary: usize,
    pub withheld: usize,
    pub ignored: usize,
    pub noise: Vec<String>,
    pub unreadable: Vec<String>,
}

impl Tally {
    pub(super) fn leave_out(&mut self, key: &[u8], skip: Skip) {
        let names = match skip {
            Skip::Noise => &mut self.noise,
            Skip::Unreadable => &mut self.unreadable,
            Skip::Ignored => return self.ignored += 1,
            Skip::Binary => return self.binary += 1,
            Skip::Withheld => return self.withheld += 1,
            Skip::State => return,
        };
        match names.len() {
            ..NAMED_SKIPS => names.push(path_text(&key[..key.len().min(80)]).into_owned()),
            NAMED_SKIPS => names.push("more".to_owned()),
            _ => {}
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.files += other.files;
        self.binary += other.binary;
        self.withheld += other.withheld;
        self.unreadable.extend(other.unreadable);
    }

    /// In words; `None` if nothing was left out.
    pub fn skipped(&self) -> Option<String> {
        let counts = [(self.ignored, "in ignore files"), (self.binary, "binary"), (self.withheld, "denied")];
        let counts =
            counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}"));
        let noise = (!self.noise.is_empty()).then(|| self.noise.join(", "));
        let parts: Vec<String> = noise.into_iter().chain(counts).chain(self.unreadable()).collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    /// What could not be read, which even a full result has to mention.
    pub fn unreadable(&self) -> Option<String> {
        (!self.unreadable.is_empty()).then(|| format!("unreadable: {}", self.unreadable.join(", ")))
    }
}
