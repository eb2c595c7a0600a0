//! The last status of each repository, and when it can be built upon.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::num::NonZeroUsize;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bstr::BString;
use git2::Oid;
use lru::LruCache;
use parking_lot::Mutex;
use xxhash_rust::xxh3::Xxh3;

use super::changes::Change;
use super::index::Index;
use super::repo::{Repo, as_path, bytes};
use super::setup::small_file;
use super::status::Entries;
use crate::Result;
use crate::config::files::identity;
use crate::workspace::{Changes, Mark};

const MOST_REPOSITORIES: NonZeroUsize = NonZeroUsize::new(64).expect("not zero");
/// How soon a call that waits for another's status notices that it was cancelled.
const TICK: Duration = Duration::from_millis(50);

type Slot = Arc<Mutex<Option<Known>>>;

/// What is remembered between calls, by the project's root and the repository's top.
pub struct Memory(Mutex<LruCache<[PathBuf; 2], Slot>>);

impl Default for Memory {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MOST_REPOSITORIES)))
    }
}

pub(super) struct Known {
    mark: Mark,
    /// A digest of the config, and of the rule files that the snapshot does not follow.
    rules: u64,
    pub revision: Revision,
    pub entries: Entries,
    /// `None` for one that only git can use.
    pub index: Option<Index>,
    /// The unstaged change of each file that has been compared and not touched since.
    pub compared: BTreeMap<BString, Option<Change>>,
    /// Whether git ignores a folder that the snapshot does not watch.
    pub is_ignored: HashMap<BString, bool>,
}

/// What `add`, `commit` and `checkout` change.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Revision {
    pub head: Option<Oid>,
    /// A digest of the index's file.
    pub index: u64,
}

impl Repo<'_> {
    /// Brings the remembered status up to date for `work`. `None` if changes are not being followed.
    pub(super) fn recall<T>(&self, work: impl FnOnce(&mut Known) -> Result<T>) -> Result<Option<T>> {
        let config = self.config()?;
        let is_set = |key: &&str| config.get_bool(key).unwrap_or(false);
        if ["core.sparseCheckout", "core.splitIndex", "core.ignoreCase", "core.ignoreStat"].iter().any(is_set)
            || self.hides_settings(&config)?
        {
            return Ok(None);
        }
        let key = [self.project().root.clone(), self.top.clone()];
        let slot = self.memory.0.lock().get_or_insert(key, Slot::default).clone();
        let mut memory = loop {
            match slot.try_lock_for(TICK) {
                Some(memory) => break memory,
                None => self.control().check()?,
            }
        };
        // Taken out, so that a failure below leaves nothing half updated.
        let before = memory.take();
        // The mark and the digests come before any look at files: what changes meanwhile shows next time.
        let Some((mark, touched)) = self.touched_since(before.as_ref().map(|known| known.mark)) else {
            return Ok(None);
        };
        let (rules, revision) = (self.rules_digest(&config)?, self.revision()?);
        let mut before = before.filter(|known| known.rules == rules);
        let is_current = match (&mut before, touched) {
            (Some(known), Some(touched)) => {
                self.restage(known, revision)? && self.recheck(known, touched, &config)?
            }
            _ => false,
        };
        let mut known = match before {
            Some(known) if is_current => Known { mark, ..known },
            before => {
                let kept = before
                    .filter(|known| known.revision.index == revision.index)
                    .and_then(|known| known.index);
                let (entries, index) = std::thread::scope(|scope| {
                    let load = self.index_loader();
                    let loading = scope.spawn(|| kept.or_else(load));
                    (self.scan([&self.area], &[]), loading.join().unwrap_or_default())
                });
                let (entries, (compared, is_ignored)) = (entries?, Default::default());
                // Git then takes the attributes from the index, which libgit2 is not given.
                let lacks_attributes = entries
                    .tracked
                    .iter()
                    .any(|(path, entry)| entry.unstaged == b'D' && as_path(path).ends_with(".gitattributes"));
                let index = index.filter(|_| !lacks_attributes);
                Known { mark, rules, revision, entries, index, compared, is_ignored }
            }
        };
        let result = work(&mut known);
        // Otherwise the status and the index may be of different moments.
        *memory = (self.revision()? == revision).then_some(known);
        result.map(Some)
    }

    pub(super) fn index_loader(&self) -> impl FnOnce() -> Option<Index> + Send {
        let (git_dir, format, area) = (self.git.path(), self.git.object_format(), &self.area);
        move || Index::load(git_dir, format, area)
    }

    /// A new mark, and what changed since `mark` if that is known.
    fn touched_since(&self, mark: Option<Mark>) -> Option<(Mark, Option<Touched>)> {
        let Changes { mark, paths, unwatched } = self.project().changes_since(mark)?;
        // `None` if one of them holds the whole repository.
        let own = |paths: Vec<PathBuf>| {
            let mut own = Vec::new();
            for path in paths.iter().map(|path| self.project().root.join(path)) {
                if self.top.starts_with(&path) {
                    return None;
                }
                own.extend(path.strip_prefix(&self.top).map(|path| bytes(path).to_owned()));
            }
            Some(own)
        };
        let unwatched = own(unwatched)?;
        Some((mark, paths.and_then(own).map(|paths| Touched { paths, unwatched })))
    }

    fn revision(&self) -> Result<Revision> {
        let mut digest = Xxh3::new();
        if let Ok(index) = File::open(self.git.path().join("index"))
            && let Ok(file) = index.metadata()
        {
            // An index ends in its own checksum, which tells two apart that were written in one tick.
            let mut checksum = [0; 32];
            let _ = index.read_at(&mut checksum, file.len().saturating_sub(32));
            (file.ino(), file.len(), file.ctime(), file.ctime_nsec(), checksum).hash(&mut digest);
        }
        Ok(Revision { head: self.head()?, index: digest.finish() })
    }

    fn rules_digest(&self, config: &git2::Config) -> Result<u64> {
        let mut digest = Xxh3::new();
        config.entries(None)?.for_each(|entry| {
            (entry.name_bytes(), entry.has_value().then(|| entry.value_bytes())).hash(&mut digest);
        })?;
        // A replacement gives a commit another tree.
        identity(&self.git.commondir().join("refs/replace")).hash(&mut digest);
        let users =
            std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let users = users.or_else(|| Some(dirs::home_dir()?.join(".config"))).unwrap_or_default().join("git");
        let named =
            |key, default| self.top.join(config.get_path(key).unwrap_or_else(|_| users.join(default)));
        let info = self.git.commondir().join("info");
        let above =
            self.project().root.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top));
        let rules = [named("core.excludesFile", "ignore"), named("core.attributesFile", "attributes")]
            .into_iter()
            .chain([info.join("exclude"), info.join("attributes")])
            .chain(above.flat_map(|folder| RULE_FILES.map(|name| folder.join(name))));
        rules.for_each(|file| small_file(&file).hash(&mut digest));
        Ok(digest.finish())
    }
}

/// Files in the work tree that bear on other files' status.
const RULE_FILES: [&str; 3] = [".gitignore", ".gitattributes", ".gitmodules"];

pub(super) fn is_rule_file(path: &[u8]) -> bool {
    RULE_FILES.iter().any(|name| as_path(path).ends_with(name))
}

pub(super) struct Touched {
    /// Files and folders. For a folder, anything below it may have changed.
    pub paths: Vec<BString>,
    /// Folders in which changes go unnoticed.
    pub unwatched: Vec<BString>,
}
