//! Work on all cores, with the results in the order of the input.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use parking_lot::{Condvar, Mutex};
use tokio_util::sync::CancellationToken;

use crate::Result;
use crate::control::Control;

const LARGEST_BATCH: usize = 64;
pub(super) static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, |cores| cores.get().min(16)));

struct Source<I> {
    items: I,
    batches: usize,
}

struct Sink<T, C> {
    consume: C,
    next: usize,
    early: BTreeMap<usize, Vec<T>>,
    held: usize,
}

/// Gives each item to a worker, and each result to `consume`, until that breaks.
///
/// `worker` makes one worker a thread; the token that it gets tells a long piece of work to give up.
/// Workers pause while more than `window` results wait for an earlier one.
pub fn in_order<I: Iterator + Send, T: Send, W: FnMut(I::Item) -> Option<T>>(
    items: I,
    window: usize,
    control: &Control,
    worker: impl Fn(CancellationToken) -> W + Sync,
    consume: impl FnMut(T) -> ControlFlow<()> + Send,
) -> Result<()> {
    let stop = control.cancel.child_token();
    let source = Mutex::new(Source { items: items.fuse(), batches: 0 });
    let sink = Mutex::new(Sink { consume, next: 0, early: BTreeMap::new(), held: 0 });
    let moved_on = Condvar::new();
    let take_batch = |work: &mut W| {
        let mut source = source.lock();
        let (number, size) = (source.batches, (2 + source.batches / 2).min(LARGEST_BATCH).min(window));
        source.batches += 1;
        let batch: Vec<_> = source.items.by_ref().take(size).collect();
        drop(source);
        if batch.is_empty() {
            return false;
        }
        let results: Vec<T> =
            batch.into_iter().take_while(|_| !stop.is_cancelled()).filter_map(work).collect();
        let mut sink = sink.lock();
        if !stop.is_cancelled() && sink.deliver(number, results).is_break() {
            stop.cancel();
        }
        moved_on.notify_all();
        moved_on.wait_while(&mut sink, |sink| sink.held > window && !stop.is_cancelled());
        !stop.is_cancelled()
    };
    let keep_working = |mut work: W| {
        // After a panic, the others must not wait for this thread's batch.
        let on_panic = OnPanic(|| {
            stop.cancel();
            drop(sink.lock());
            moved_on.notify_all();
        });
        while take_batch(&mut work) {}
        drop(on_panic);
    };
    std::thread::scope(|scope| {
        let mut work = worker(stop.clone());
        // One file, or a page that fills at once, is not worth a thread.
        if take_batch(&mut work) {
            for _ in 1..*CORES {
                scope.spawn(|| keep_working(worker(stop.clone())));
            }
            keep_working(work);
        }
    });
    control.check()
}

impl<T, C: FnMut(T) -> ControlFlow<()>> Sink<T, C> {
    fn deliver(&mut self, number: usize, results: Vec<T>) -> ControlFlow<()> {
        self.held += results.len();
        self.early.insert(number, results);
        while let Some(results) = self.early.remove(&self.next) {
            self.next += 1;
            self.held -= results.len();
            results.into_iter().try_for_each(&mut self.consume)?;
        }
        ControlFlow::Continue(())
    }
}

struct OnPanic<F: Fn()>(F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0();
        }
    }
}
