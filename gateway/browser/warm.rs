//! Keeps one browser running between calls, with the next call's tab already open.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use super::chrome::Chrome;
use super::tab::Tab;
use crate::Result;
use crate::store::Store;

/// Longer than any call takes.
const LONGEST_CALL: Duration = Duration::from_secs(300);
/// About the time that a tab takes to open.
const HASTE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Warm {
    running: Mutex<Option<Running>>,
    changed: Condvar,
}

struct Running {
    chrome: Arc<Chrome>,
    spare: Option<Opening>,
    closes_at: Instant,
    rested_at: Option<Instant>,
}

pub type Opening = oneshot::Receiver<Result<Tab>>;

pub struct Lease {
    pub chrome: Arc<Chrome>,
    pub tab: Opening,
    /// Whether the browser was started for this call.
    pub is_new: bool,
}

impl Warm {
    pub fn lease(self: &Arc<Self>, program: PathBuf, store: &Store) -> Result<Lease> {
        let mut slot = self.running.lock();
        slot.take_if(|running| running.chrome.program != program || !running.chrome.devtools.is_open());
        let (is_new, closes_at) = (slot.is_none(), Instant::now() + LONGEST_CALL);
        let running = match &mut *slot {
            Some(running) => running,
            None => {
                let chrome = Arc::new(Chrome::start(program, store)?);
                let warm = self.clone();
                std::thread::spawn(move || warm.close_when_idle());
                slot.insert(Running { chrome, spare: None, closes_at, rested_at: None })
            }
        };
        running.closes_at = closes_at;
        let tab = running.spare.take().unwrap_or_else(|| open_tab(&running.chrome));
        // Opening a tab slows the page beside it, which pays only when calls come back to back.
        if running.rested_at.is_some_and(|time| time.elapsed() < HASTE) {
            running.spare = Some(open_tab(&running.chrome));
        }
        Ok(Lease { chrome: running.chrome.clone(), tab, is_new })
    }

    /// After a call: keeps the browser for `idle` more. A call that still runs keeps it by itself.
    pub fn rest(&self, idle: Duration) {
        if let Some(running) = &mut *self.running.lock() {
            running.closes_at = Instant::now() + idle.min(Duration::from_secs(u32::MAX.into()));
            running.rested_at = Some(Instant::now());
            if running.spare.is_none() && !idle.is_zero() {
                running.spare = Some(open_tab(&running.chrome));
            }
        }
        self.changed.notify_all();
    }

    /// Ends `chrome`, or with `None` whichever browser runs.
    pub fn close(&self, chrome: Option<&Arc<Chrome>>) {
        let is_meant =
            |running: &mut Running| chrome.is_none_or(|chrome| Arc::ptr_eq(chrome, &running.chrome));
        if let Some(running) = self.running.lock().take_if(is_meant) {
            running.chrome.stop();
        }
        self.changed.notify_all();
    }

    fn close_when_idle(&self) {
        let mut slot = self.running.lock();
        while let Some(closes_at) = slot.as_ref().map(|running| running.closes_at) {
            self.changed.wait_until(&mut slot, closes_at);
            slot.take_if(|running| running.closes_at <= Instant::now());
        }
    }
}

fn open_tab(chrome: &Arc<Chrome>) -> Opening {
    let ((mut sender, opening), chrome) = (oneshot::channel(), chrome.clone());
    // Giving up once nobody waits, or else a browser that hangs would be kept for good.
    let open = async move {
        tokio::select! {
            tab = Tab::open(chrome) => drop(sender.send(tab)),
            () = sender.closed() => {}
        }
    };
    std::thread::spawn(move || pollster::block_on(open));
    opening
}
