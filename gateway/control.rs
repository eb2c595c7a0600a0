//! A running call's line to its client: cancellation comes in, and progress goes out.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio_util::sync::CancellationToken;

use crate::{Code, Result};

pub struct Progress<'a> {
    /// Grows with every report.
    pub done: u64,
    pub total: Option<u64>,
    pub message: &'a str,
}

pub type Reporter = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Control {
    pub cancel: CancellationToken,
    /// Set when the client asked for progress.
    pub reporter: Option<Reporter>,
}

impl Control {
    /// Long work calls this between steps.
    pub fn check(&self) -> Result<()> {
        match self.cancel.is_cancelled() {
            true => Err(Code::Cancelled.error("The call was cancelled, or the gateway is stopping.")),
            false => Ok(()),
        }
    }

    pub fn report(&self, done: u64, total: Option<u64>, message: &str) {
        if let Some(reporter) = &self.reporter {
            reporter(Progress { done, total, message });
        }
    }
}

/// Counts a call as running until it drops.
pub struct Running<'a>(&'a AtomicUsize);

impl<'a> Running<'a> {
    /// `None` at the limit.
    pub fn admit(count: &'a AtomicUsize, limit: usize) -> Option<Self> {
        let running = Self(count);
        (count.fetch_add(1, Ordering::AcqRel) < limit).then_some(running)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::AcqRel);
    }
}
