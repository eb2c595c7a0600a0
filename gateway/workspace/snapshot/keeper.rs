//! The background thread that builds a project's table, empties the watcher's queue, and indexes files.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::content::{Content, Indexer};
use super::filter::share;
use super::table::{Purpose, Table};
use super::{Phase, Shared};
use crate::control::Control;
use crate::workspace::FileRules;
use crate::workspace::parallel::in_order;
use crate::workspace::walk::{Key, path_of};

/// Lets events gather, so that a busy tree wakes this thread less often. Calls do not wait for it.
const PAUSE: Duration = Duration::from_millis(3);
const IDLE: Duration = Duration::from_secs(2);
/// The files that are indexed together. The more there are, the more filters share a slab.
const ROUND: usize = 12_000;
/// Reading files causes events too, so the queue is emptied after this many.
const BETWEEN_CATCH_UPS: usize = 1000;
/// Between attempts to watch a project. A failed one costs memory and the user's watches, so they thin out.
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LAST_RETRY: Duration = Duration::from_secs(60 * 60);

/// Runs until the project is dropped or cannot be watched. `waited` is the pause since the last attempt.
pub(super) fn keep(shared: &Weak<Shared>, root: &Path, rules: &Arc<FileRules>, mut waited: Duration) {
    while let Some(shared) = shared.upgrade() {
        let mut phase = shared.lock();
        if let Phase::Building(earlier) = &mut *phase {
            let earlier = earlier.take();
            drop(phase);
            let built = Table::build(root, rules, earlier.map(|table| table.nodes).unwrap_or_default());
            *shared.lock() = built.map_or_else(|lapse| Phase::after(lapse, None), Phase::live);
            continue;
        }
        phase.catch_up(Purpose::Upkeep);
        if let Phase::Lapsed(reason) = &*phase {
            if waited.is_zero() {
                crate::warn(format_args!("searches will scan {} while {reason}", root.display()));
            }
            *phase =
                Phase::Scanning { since: Instant::now(), pause: (waited * 8).clamp(FIRST_RETRY, LAST_RETRY) };
            return;
        }
        let Some(table) = phase.table() else { continue };
        table.watcher.recount();
        let now = Instant::now();
        let is_due = |(key, time): &(&Key, &Instant)| {
            **time <= now && table.nodes.get(key).is_some_and(|node| !node.is_open)
        };
        let due: Vec<_> = table
            .unindexed
            .iter()
            .filter(is_due)
            .take(ROUND)
            .map(|(key, time)| (key.clone(), *time))
            .collect();
        if due.is_empty() {
            waited = Duration::ZERO;
            let (bell, is_waiting) = (table.watcher.bell(), table.unindexed.values().any(|time| *time > now));
            drop(phase);
            drop(shared);
            bell.wait(if is_waiting { PAUSE * 20 } else { IDLE });
            std::thread::sleep(PAUSE);
            continue;
        }
        table.watcher.take_census();
        drop(phase);
        index(&shared, due, root, rules);
    }
}

/// Hands `take` what the index would hold of each file, for as long as it returns `true`.
pub(super) fn read_all(
    files: Vec<(Key, Instant)>,
    root: &Path,
    rules: &FileRules,
    mut take: impl FnMut((Content, Key, Instant)) -> bool + Send,
) {
    let worker = |_| {
        let mut indexer = Indexer::new();
        move |(key, time): (Key, Instant)| {
            Some((indexer.index(root, path_of(&key), rules).unwrap_or_default(), key, time))
        }
    };
    let consume = |file| if take(file) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let _ = in_order(files.into_iter(), ROUND, &Control::default(), worker, consume);
}

/// A file that changes meanwhile gets a new time, and what was read of it is dropped.
fn index(shared: &Shared, files: Vec<(Key, Instant)>, root: &Path, rules: &FileRules) {
    let mut indexed = Vec::with_capacity(files.len());
    read_all(files, root, rules, |file| {
        indexed.push(file);
        !indexed.len().is_multiple_of(BETWEEN_CATCH_UPS) || shared.lock().catch_up(Purpose::Upkeep)
    });
    share(indexed.iter_mut().flat_map(|(content, ..)| content.filters()));
    let mut phase = shared.lock();
    let Some(table) = phase.table() else { return };
    for (content, key, time) in indexed {
        if table.unindexed.get(&key) == Some(&time) {
            table.set_content(&key, content);
        }
    }
}
