//! Bounds on what someone who has not signed in can make the gateway do or keep.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Hash, hash, new_secret};
use crate::store::after;
use crate::store::now;

/// Allows a burst, then one attempt for each interval. It is not kept per address: behind a tunnel,
/// every request comes from the same one.
pub struct Rate {
    burst: u32,
    interval: Duration,
    /// When all attempts so far will have been paid off.
    free_at: Mutex<Instant>,
}

impl Rate {
    pub fn new(burst: u32, interval: Duration) -> Self {
        Self { burst, interval, free_at: Mutex::new(Instant::now()) }
    }

    /// Counts an attempt, or says how many seconds to wait.
    pub fn take(&self) -> Result<(), u64> {
        self.take_at(Instant::now())
    }

    fn take_at(&self, now: Instant) -> Result<(), u64> {
        let mut free_at = self.free_at.lock();
        let next = now.max(*free_at) + self.interval;
        match next.saturating_duration_since(now + self.interval * self.burst) {
            Duration::ZERO => {
                *free_at = next;
                Ok(())
            }
            wait => Err(wait.as_secs() + 1),
        }
    }

    /// Uncounts an attempt that turned out to be the owner's.
    pub fn give_back(&self) {
        *self.free_at.lock() -= self.interval;
    }
}

/// Values that a secret stands for, in memory and for a while. Only the owner's password makes one.
pub struct Tickets<T> {
    lifetime: Duration,
    issued: Mutex<HashMap<Hash, (T, i64)>>,
}

impl<T: Clone> Tickets<T> {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, issued: Mutex::default() }
    }

    pub fn issue(&self, value: T) -> String {
        let (secret, mut issued) = (new_secret(), self.issued.lock());
        issued.retain(|_, (_, expires)| now() < *expires);
        issued.insert(hash(&secret), (value, after(self.lifetime)));
        secret
    }

    pub fn get(&self, secret: &str) -> Option<T> {
        self.issued
            .lock()
            .get(&hash(secret))
            .filter(|(_, expires)| now() < *expires)
            .map(|(value, _)| value.clone())
    }

    pub fn withdraw(&self, secret: &str) {
        self.issued.lock().remove(&hash(secret));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_allows_its_burst_then_one_attempt_an_interval() {
        let rate = Rate::new(3, Duration::from_secs(10));
        let start = Instant::now();
        let allowed_at =
            |second| (0..10).filter(|_| rate.take_at(start + Duration::from_secs(second)).is_ok()).count();
        assert_eq!([0, 9, 10, 30, 1000].map(allowed_at), [3, 0, 1, 2, 3]);
        rate.give_back();
        assert_eq!(allowed_at(1000), 1);
    }

    #[test]
    fn a_ticket_holds_only_for_its_lifetime() {
        for (lifetime, expected) in [(Duration::from_secs(3600), Some(7)), (Duration::ZERO, None)] {
            let tickets = Tickets::new(lifetime);
            assert_eq!(tickets.get(&tickets.issue(7)), expected);
        }
    }
}
