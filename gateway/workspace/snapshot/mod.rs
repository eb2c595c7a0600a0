//! One live snapshot for each project: its entries in order, and an index that rules files out of a search.
//!
//! A call first catches up with the watcher. Whenever the snapshot cannot vouch for the tree, it says so,
//! and the call scans the disk for the same answer.

mod content;
mod filter;
mod grams;
mod inputs;
mod keeper;
mod ordered;
mod query;
mod table;
#[cfg_attr(not(target_os = "linux"), path = "no_watcher.rs")]
mod watcher;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub use content::{Parts, Verdict};
pub use filter::Sieve;
use parking_lot::Mutex;
pub use query::Query;

use self::table::{Lapse, Purpose, Table};
use super::walk::{Key, key_of, path_of};
use super::{Kind, Project};

/// What the watcher has seen since it was last asked.
#[derive(Default)]
struct News {
    /// Each path, and whether its name was made, removed or moved.
    touched: BTreeMap<Key, bool>,
    is_incomplete: bool,
}

enum Phase {
    /// With the table that could not go on, if there was one.
    Building(Option<Box<Table>>),
    Live {
        table: Box<Table>,
        build: u64,
    },
    /// For this reason, which the keeper has yet to report.
    Lapsed(String),
    /// It has no keeper. A call starts one once `pause` has passed.
    Scanning {
        since: Instant,
        pause: Duration,
    },
}

type Shared = Mutex<Phase>;

impl Phase {
    fn live(table: Table) -> Self {
        static BUILDS: AtomicU64 = AtomicU64::new(0);
        Self::Live { table: table.into(), build: BUILDS.fetch_add(1, Ordering::Relaxed) }
    }

    fn after(lapse: Lapse, table: Option<Box<Table>>) -> Self {
        match lapse {
            Lapse::Rebuild => Self::Building(table),
            Lapse::Unwatchable(reason) => Self::Lapsed(reason),
        }
    }

    fn table(&mut self) -> Option<&mut Table> {
        if let Self::Live { table, .. } = self { Some(table) } else { None }
    }

    /// Whether the table is live and current.
    fn catch_up(&mut self, purpose: Purpose) -> bool {
        let Some(outcome) = self.table().map(|table| table.catch_up(purpose)) else { return false };
        if let Err(lapse) = outcome
            && let Self::Live { table, .. } = std::mem::replace(self, Self::Building(None))
        {
            *self = Self::after(lapse, Some(table));
            return false;
        }
        true
    }

    fn mark(&self) -> Option<Mark> {
        if let Self::Live { table, build } = self {
            Some(Mark { build: *build, changes: table.changes })
        } else {
            None
        }
    }
}

#[derive(Default)]
pub struct Snapshot(OnceLock<Arc<Shared>>);

pub enum Visit {
    /// Go on from this key.
    More(Key),
    Finished,
    Unavailable,
}

impl Snapshot {
    /// Whether the snapshot now shows every completed change.
    pub fn catch_up(&self) -> bool {
        self.0.get().is_some_and(|shared| shared.lock().catch_up(Purpose::Answer))
    }

    /// The last time that it caught up, if it watches `folder`.
    pub fn mark_for(&self, folder: &Path) -> Option<Mark> {
        let mut phase = self.0.get()?.lock();
        phase.table()?.is_watched(&key_of(folder, Kind::Folder)).then(|| phase.mark())?
    }

    /// Goes through some hundred entries below `folder`, from the key `first` on. `visitor` first gets a
    /// text that holds all their keys.
    pub fn visit<V: FnMut(&[u8], Kind, Verdict)>(
        &self,
        folder: &[u8],
        first: &[u8],
        sieve: Option<&Sieve<'_>>,
        visitor: impl FnOnce(&[u8]) -> V,
    ) -> Visit {
        let Some(mut phase) = self.0.get().map(|shared| shared.lock()) else { return Visit::Unavailable };
        let Some(table) = phase.table().filter(|table| table.is_watched(folder)) else {
            return Visit::Unavailable;
        };
        let Some(stretch) = table.nodes.stretch(first.max(folder)) else { return Visit::Finished };
        // Comparing with an empty slice can cost `memcmp` a slow page check, for each entry.
        let is_inside = |key: &[u8]| folder.is_empty() || key.starts_with(folder);
        let mut visit = visitor(stretch.keys);
        let nodes =
            stretch.entries.skip_while(|(key, _)| *key == folder).take_while(|(key, _)| is_inside(key));
        nodes.for_each(|(key, node)| {
            let verdict = match (node.skip, sieve) {
                (Some(skip), _) => Verdict::Skipped(skip),
                (None, Some(_)) if node.kind != Kind::File => Verdict::NoMatch,
                (None, Some(sieve)) if !node.is_open => node.content.verdict(sieve),
                _ => Verdict::Possible(None),
            };
            visit(key, node.kind, verdict);
        });
        stretch.next.filter(|key| is_inside(key)).map_or(Visit::Finished, |key| Visit::More(key.into()))
    }
}

/// A point in a project's history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    build: u64,
    changes: u64,
}

pub struct Changes {
    /// Now.
    pub mark: Mark,
    /// Project-relative paths that may have changed, ignored files too. A folder stands for all that it
    /// holds or held. `None` when anything may have, as after a change to an ignore file.
    pub paths: Option<Vec<PathBuf>>,
    /// Folders, such as `.git` and ignored ones, whose insides are not watched.
    pub unwatched: Vec<PathBuf>,
}

/// How a project's searches are answered.
pub enum Mode {
    Indexed {
        entries: usize,
        bytes: usize,
    },
    /// For this reason.
    Scanned(String),
}

impl Project {
    /// Starts to build the snapshot in the background, unless that has begun. A call does this last, so
    /// as not to compete with it.
    pub fn warm_up(&self) {
        if self.rules.index_bytes == 0 {
            return;
        }
        let unstarted = || Phase::Scanning { since: Instant::now(), pause: Duration::ZERO };
        let shared = self.snapshot.0.get_or_init(|| Arc::new(Mutex::new(unstarted())));
        let mut phase = shared.lock();
        if let Phase::Scanning { since, pause } = *phase
            && since.elapsed() >= pause
        {
            *phase = Phase::Building(None);
            let (weak, root, rules) = (Arc::downgrade(shared), self.root.clone(), self.rules.clone());
            std::thread::spawn(move || keeper::keep(&weak, &root, &rules, pause));
        }
    }

    /// `None` while the project is not watched.
    pub fn changes_since(&self, earlier: Option<Mark>) -> Option<Changes> {
        let mut phase = self.snapshot.0.get()?.lock();
        phase.catch_up(Purpose::Answer);
        let (mark, table) = (phase.mark()?, phase.table()?);
        let since = earlier
            .filter(|earlier| earlier.build == mark.build)
            .map(|earlier| (mark.changes - earlier.changes) as usize);
        let paths = since.and_then(|count| table.history.len().checked_sub(count)).map(|first| {
            let mut keys: Vec<&Key> = table.history.range(first..).chain(&table.open).collect();
            keys.sort();
            keys.dedup();
            keys.into_iter().map(|key| path_of(key).to_owned()).collect()
        });
        Some(Changes {
            mark,
            paths,
            unwatched: table.unwatched.iter().map(|key| path_of(key).to_owned()).collect(),
        })
    }

    /// Builds a snapshot and drops it, to see which mode the project would be in.
    pub fn probe_mode(&self) -> Mode {
        if self.rules.index_bytes == 0 {
            return Mode::Scanned("`index.max_bytes` is 0".to_owned());
        }
        let build = || {
            let mut table = Table::build(&self.root, &self.rules, Default::default())?;
            let files = std::mem::take(&mut table.unindexed).into_iter().collect();
            keeper::read_all(files, &self.root, &self.rules, |(content, ..)| {
                table.bytes += content.bytes();
                table.check_size().is_ok()
            });
            table.check_size().map(|()| table)
        };
        match build() {
            Ok(table) => Mode::Indexed { entries: table.nodes.from(b"").count(), bytes: table.bytes },
            Err(Lapse::Unwatchable(reason)) => Mode::Scanned(reason),
            Err(Lapse::Rebuild) => Mode::Scanned("it changed while it was being read".to_owned()),
        }
    }
}
