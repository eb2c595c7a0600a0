//! Runs blocking work where it holds up nothing else.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Code, Result};

thread_local!(static MAY_BLOCK: Cell<bool> = const { Cell::new(false) });

/// For a thread that serves one request at a time. Its calls then need no hand-over to another thread.
pub fn allow_blocking_on_this_thread() {
    MAY_BLOCK.set(true);
}

pub(super) fn may_block() -> bool {
    MAY_BLOCK.get()
}

/// A panic fails this work alone.
pub(super) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let outcome = match may_block() {
        true => catch_unwind(AssertUnwindSafe(work)).ok(),
        false => tokio::task::spawn_blocking(work).await.ok(),
    };
    outcome
        .ok_or_else(|| Code::Internal.error("The call hit a bug in the gateway. Its stderr has the details."))
}
