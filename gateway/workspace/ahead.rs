//! Reads folders on other threads, before a walk reaches them.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Entry;
use super::parallel::CORES;
use super::walk::{Key, Scout};

/// A small tree, or a page that fills at once, is not worth a thread.
const FOLDERS_READ_ALONE: usize = 32;
/// Helpers pause while this many entries wait.
const MOST_HELD: usize = 20_000;

/// Whether the walk will enter a folder that is not skipped.
type Enters = dyn Fn(&[u8]) -> bool + Send + Sync;

pub(super) struct ReadAhead {
    scout: Scout,
    shared: Arc<Shared>,
    folders_read: usize,
}

struct Shared {
    enters: Box<Enters>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The first is the one that is needed soonest.
    unread: BTreeSet<Key>,
    ready: HashMap<Key, io::Result<Vec<Entry>>>,
    held: usize,
    is_over: bool,
}

impl ReadAhead {
    pub fn new(scout: Scout, start: &[u8], enters: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Self {
        let state = Mutex::new(State { unread: [start.into()].into(), ..State::default() });
        Self {
            scout,
            shared: Arc::new(Shared { enters: Box::new(enters), state, changed: Condvar::new() }),
            folders_read: 0,
        }
    }

    pub fn enters(&self, folder: &[u8]) -> bool {
        (self.shared.enters)(folder)
    }

    /// Of the start, and then of each folder that is entered, in order.
    pub fn read(&mut self, folder: &[u8]) -> io::Result<Vec<Entry>> {
        self.folders_read += 1;
        for _ in (1..*CORES).filter(|_| self.folders_read == FOLDERS_READ_ALONE) {
            let (shared, scout) = (self.shared.clone(), self.scout.twin());
            std::thread::spawn(move || shared.help(scout));
        }
        let mut state = self.shared.state.lock();
        loop {
            if let Some(entries) = state.ready.remove(folder) {
                state.held -= entries.as_ref().map_or(0, Vec::len);
                // Not at once, or helpers would wake for each folder.
                if state.held < MOST_HELD / 2 && !state.unread.is_empty() {
                    self.shared.changed.notify_all();
                }
                return entries;
            }
            let is_free =
                state.unread.first().is_some_and(|first| **first == *folder || state.held < MOST_HELD);
            if !(is_free && self.shared.read_first(&mut state, &mut self.scout)) {
                self.shared.changed.wait(&mut state);
            }
        }
    }
}

impl Drop for ReadAhead {
    fn drop(&mut self) {
        self.shared.state.lock().is_over = true;
        self.shared.changed.notify_all();
    }
}

impl Shared {
    fn help(&self, mut scout: Scout) {
        let mut state = self.state.lock();
        while !state.is_over {
            if !(state.held < MOST_HELD && self.read_first(&mut state, &mut scout)) {
                self.changed.wait(&mut state);
            }
        }
    }

    /// `false` if no folder is unread.
    fn read_first(&self, state: &mut MutexGuard<'_, State>, scout: &mut Scout) -> bool {
        let Some(folder) = state.unread.pop_first() else { return false };
        let (entries, inner) = MutexGuard::unlocked(state, || {
            // After a panic, the walk must not wait for this folder.
            let read = catch_unwind(AssertUnwindSafe(|| scout.read(&folder)));
            let entries = read.unwrap_or_else(|_| Err(io::Error::other("the gateway hit a bug")));
            let inner =
                entries.iter().flatten().filter(|entry| entry.leads_on() && (self.enters)(&entry.key));
            let inner: Vec<Key> = inner.map(|entry| entry.key.clone()).collect();
            (entries, inner)
        });
        state.unread.extend(inner);
        state.held += entries.as_ref().map_or(0, Vec::len);
        state.ready.insert(folder, entries);
        self.changed.notify_all();
        true
    }
}
