//! A project's entries in path order, brought up to date from the watcher's news.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use super::content::Content;
use super::inputs::{Inputs, identity};
use super::ordered::Ordered;
use super::watcher::Watcher;
use crate::workspace::stamp::Stamp;
use crate::workspace::walk::{Key, Scout, Walk, key_of, path_of};
use crate::workspace::{Entry, FileRules, Kind, Reach, Skip};

const LONGEST_HISTORY: usize = 20_000;
/// Roughly what an entry costs besides its key and its filter.
const ENTRY_BYTES: usize = 100;

pub(super) struct Node {
    pub kind: Kind,
    pub skip: Option<Skip>,
    /// Whether some process has it open, so that its content cannot be relied on.
    pub is_open: bool,
    pub content: Content,
    inode: u64,
    /// `None` if it was too fresh to prove that the file is unchanged.
    stamp: Option<Stamp>,
}

/// Why the table cannot go on.
pub(super) enum Lapse {
    Rebuild,
    /// For this reason, the project has to be scanned.
    Unwatchable(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Answer,
    /// Only to empty the watcher's queue.
    Upkeep,
}

pub(super) struct Table {
    root: PathBuf,
    rules: Arc<FileRules>,
    identity: Option<(u64, u64, Option<usize>)>,
    pub nodes: Ordered<Node>,
    pub watcher: Watcher,
    scout: Scout,
    ignore_inputs: Inputs,
    git_inputs: Inputs,
    /// Folders that are noise unless git tracks files in them.
    build_folders: BTreeSet<Key>,
    pub unwatched: BTreeSet<Key>,
    /// Files with several names, which can change under another one.
    linked: BTreeSet<Key>,
    pub open: Vec<Key>,
    /// Files to index, each once it has been left alone until its time.
    pub unindexed: BTreeMap<Key, Instant>,
    /// The latest changed paths; `changes` counts all that there were.
    pub history: VecDeque<Key>,
    pub changes: u64,
    pub bytes: usize,
}

impl Table {
    /// Keeps what `earlier` knew of the files that have not changed since.
    pub fn build(root: &Path, rules: &Arc<FileRules>, earlier: Ordered<Node>) -> Result<Self, Lapse> {
        let mut table = Self {
            root: root.to_owned(),
            rules: rules.clone(),
            identity: identity(root),
            nodes: Ordered::default(),
            watcher: Watcher::new(root).map_err(Lapse::Unwatchable)?,
            ignore_inputs: Inputs::of_ignore_rules(root),
            scout: Scout::new(root, rules.clone(), b"", Reach::Usual),
            git_inputs: Inputs::default(),
            build_folders: BTreeSet::new(),
            unwatched: BTreeSet::new(),
            linked: BTreeSet::new(),
            open: Vec::new(),
            unindexed: BTreeMap::new(),
            history: VecDeque::new(),
            changes: 0,
            bytes: 0,
        };
        table.add_below(b"")?;
        table.watcher.take_census();
        earlier.for_each_owned(|key, old| {
            let is_known = old.stamp.is_some() && !old.is_open && !matches!(old.content, Content::Unknown);
            if is_known && table.nodes.get(key).is_some_and(|new| new.stamp == old.stamp) {
                table.set_content(key, old.content);
            }
        });
        table.judge_build_folders()?;
        Ok(table)
    }

    /// Before an answer, this makes the table show every change that was complete before.
    pub fn catch_up(&mut self, purpose: Purpose) -> Result<(), Lapse> {
        let mut news = self.watcher.news();
        if news.is_incomplete || self.ignore_inputs.have_changed() || identity(&self.root) != self.identity {
            return Err(Lapse::Rebuild);
        }
        for key in self.linked.iter().take_while(|_| purpose == Purpose::Answer) {
            let known = self.nodes.get(key).and_then(|node| node.stamp);
            if known.is_none() || known != Stamp::at(&self.root.join(path_of(key))) {
                news.touched.entry(key.clone()).or_default();
            }
        }
        let mut new_links = HashSet::new();
        for (path, was_replaced) in news.touched {
            self.refresh(&path, was_replaced, &mut new_links)?;
        }
        if !new_links.is_empty() {
            let siblings = self
                .nodes
                .from(b"")
                .filter(|(key, node)| new_links.contains(&node.inode) && !self.linked.contains(*key));
            for key in siblings.map(|(key, _)| Key::from(key)).collect::<Vec<_>>() {
                self.refresh(&key, false, &mut HashSet::new())?;
            }
        }
        if self.git_inputs.have_changed() || self.scout.tracked.inputs().next().is_some() {
            self.judge_build_folders()?;
        }
        let open: Vec<Key> = self.watcher.open_files().cloned().collect();
        for (keys, is_open) in [(&self.open, false), (&open, true)] {
            keys.iter().for_each(|key| _ = self.nodes.get_mut(key).map(|node| node.is_open = is_open));
        }
        self.open = open;
        self.check_size()
    }

    /// Looks again at one path, which has no `/` at its end.
    fn refresh(
        &mut self,
        path: &[u8],
        was_replaced: bool,
        new_links: &mut HashSet<u64>,
    ) -> Result<(), Lapse> {
        let (parent, name) = path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1));
        if !self.is_watched(parent) {
            return Ok(());
        }
        if holds_rules(path) && (was_replaced || !matches!(name, b".git" | b".jj")) {
            return Err(Lapse::Rebuild);
        }
        let folder_key = [path, b"/"].concat();
        let metadata = self.root.join(path_of(path)).symlink_metadata().ok();
        let is_same_folder = |node: &Node| {
            let is_readable = self.scout.children(&folder_key).is_ok();
            metadata.as_ref().is_some_and(|now| now.ino() == node.inode)
                && is_readable == (node.skip != Some(Skip::Unreadable))
        };
        if !was_replaced && self.nodes.get(&folder_key).is_some_and(is_same_folder) {
            return Ok(());
        }
        self.record(path);
        self.remove(path)?;
        self.remove(&folder_key)?;
        let Some(metadata) = metadata else { return Ok(()) };
        let kind = Kind::from(&metadata);
        let key = key_of(path_of(path), kind);
        let skip = self.scout.judge(&key, kind);
        let known_links = self.linked.len();
        self.insert(Entry::new(key.clone(), kind, skip), &metadata);
        if kind == Kind::Folder && skip.is_none() {
            self.add_below(&key)?;
            // The scout may remember that an earlier folder of this name had no rules.
            let below = self.nodes.from(&key).take_while(|(other, _)| other.starts_with(&key));
            if below.into_iter().any(|(other, _)| holds_rules(other)) {
                return Err(Lapse::Rebuild);
            }
        }
        if was_replaced && self.linked.len() > known_links {
            let added = self.linked.range(key.clone()..).take_while(|linked| linked.starts_with(&key));
            new_links.extend(added.filter_map(|linked| Some(self.nodes.get(linked)?.inode)));
        }
        Ok(())
    }

    pub fn is_watched(&self, folder: &[u8]) -> bool {
        folder.is_empty() || self.nodes.get(folder).is_some_and(|node| node.skip.is_none())
    }

    /// Each folder is watched before it is read, so that nothing falls between the two.
    fn add_below(&mut self, folder: &[u8]) -> Result<(), Lapse> {
        self.watcher.watch(folder).map_err(Lapse::Unwatchable)?;
        let mut walk = Walk::new(folder);
        while let Some(entry) = walk.next(|folder| self.scout.read(folder)) {
            if entry.key.is_empty() {
                return Err(Lapse::Unwatchable("the root cannot be read".to_owned()));
            }
            if entry.leads_on() {
                self.watcher.watch(&entry.key).map_err(Lapse::Unwatchable)?;
            }
            if let Ok(metadata) = self.root.join(entry.path()).symlink_metadata() {
                self.insert(entry, &metadata);
            }
            self.check_size()?;
        }
        Ok(())
    }

    fn insert(&mut self, entry: Entry, metadata: &Metadata) {
        let Entry { key, kind, skip, .. } = entry;
        let path = path_of(&key);
        let name = path.file_name().unwrap_or_default();
        if name == ".git" {
            self.ignore_inputs.add_repository(&self.root.join(path.parent().unwrap_or(path)));
        } else if kind == Kind::Link && (name == ".gitignore" || name == ".ignore") {
            self.ignore_inputs.extend([self.root.join(path)]);
        }
        match kind {
            Kind::Folder => {
                if skip.is_some() {
                    self.unwatched.insert(key.clone());
                }
                if matches!(skip, None | Some(Skip::Noise)) && self.rules.is_noise_unless_tracked(name) {
                    self.build_folders.insert(key.clone());
                }
            }
            Kind::File => {
                if metadata.nlink() > 1 {
                    self.linked.insert(key.clone());
                }
                if skip.is_none() {
                    self.unindexed.insert(key.clone(), Instant::now() + rest_time(metadata));
                }
            }
            Kind::Link | Kind::Special => {}
        }
        let (inode, stamp) = (metadata.ino(), Stamp::settled(metadata));
        if self
            .nodes
            .insert(&key, Node { kind, skip, is_open: false, content: Content::Unknown, inode, stamp })
            .is_none()
        {
            self.bytes += key.len() + ENTRY_BYTES;
        }
    }

    /// Removes a file, or a folder with all that it holds.
    fn remove(&mut self, key: &[u8]) -> Result<(), Lapse> {
        let is_inside = |other: &&[u8]| *other == key || (key.ends_with(b"/") && other.starts_with(key));
        let gone: Vec<Key> =
            self.nodes.from(key).map(|(other, _)| other).take_while(is_inside).map(Key::from).collect();
        for key in gone {
            // The scout remembers a folder's rules by its path, and would apply them to the next one there.
            if holds_rules(&key) {
                return Err(Lapse::Rebuild);
            }
            let content = self.nodes.remove(&key).map_or(0, |node| node.content.bytes());
            self.bytes -= key.len() + ENTRY_BYTES + content;
            self.watcher.unwatch(&key);
            self.unindexed.remove(&key);
            for set in [&mut self.build_folders, &mut self.unwatched, &mut self.linked] {
                set.remove(&key);
            }
        }
        Ok(())
    }

    /// Asks git again, with the stamps of its files taken first.
    fn judge_build_folders(&mut self) -> Result<(), Lapse> {
        let inputs: Vec<PathBuf> = self.git_inputs.paths().chain(self.scout.tracked.inputs()).collect();
        self.git_inputs = Inputs::default();
        self.git_inputs.extend(inputs);
        self.scout.tracked = Default::default();
        for key in self.build_folders.clone() {
            if self.nodes.get(&key).is_some_and(|node| node.skip != self.scout.judge(&key, Kind::Folder)) {
                self.refresh(&key[..key.len() - 1], true, &mut HashSet::new())?;
            }
        }
        self.git_inputs.extend(std::mem::take(&mut self.scout.tracked).inputs());
        Ok(())
    }

    fn record(&mut self, path: &[u8]) {
        if self.history.len() == LONGEST_HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(path.into());
        self.changes += 1;
    }

    pub fn set_content(&mut self, key: &[u8], content: Content) {
        self.unindexed.remove(key);
        if let Some(node) = self.nodes.get_mut(key) {
            self.bytes = self.bytes + content.bytes() - node.content.bytes();
            node.content = content;
        }
    }

    pub fn check_size(&self) -> Result<(), Lapse> {
        match self.bytes > self.rules.index_bytes {
            true => Err(Lapse::Unwatchable("its index would be larger than `index.max_bytes`".to_owned())),
            false => Ok(()),
        }
    }
}

/// Whether the entry decides what is ignored beside it.
fn holds_rules(key: &[u8]) -> bool {
    path_of(key)
        .file_name()
        .is_some_and(|name| [".gitignore", ".ignore", ".git", ".jj"].iter().any(|own| name == *own))
}

/// How long to wait before indexing. A large file that keeps changing is not worth the work.
fn rest_time(file: &Metadata) -> Duration {
    let rest = Duration::from_millis(20 + file.len() / 20_000);
    let age = file.modified().ok().and_then(|time| time.elapsed().ok());
    age.map_or(rest, |age| rest.saturating_sub(age))
}
