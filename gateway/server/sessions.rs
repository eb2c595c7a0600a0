//! What the clients that began with `initialize` have asked to hear of.

use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use super::subscriptions::{Interests, Lists};
use super::{Exchange, Server};
use crate::protocol::client::LogLevel;

/// Clients seldom end a session, so the one used longest ago makes room.
const MOST_SESSIONS: usize = 4096;

/// The caller and its session.
type Key = (String, Option<Arc<str>>);

#[derive(Default)]
pub(super) struct Sessions(Mutex<Option<LruCache<Key, Arc<Interests>>>>);

fn key(exchange: &Exchange) -> Key {
    (exchange.caller.id.clone(), exchange.session.clone())
}

impl Sessions {
    pub fn open(&self, exchange: &Exchange) -> Arc<Interests> {
        let mut sessions = self.0.lock();
        let sessions = sessions.get_or_insert_with(LruCache::unbounded);
        if sessions.len() > MOST_SESSIONS {
            sessions.pop_lru().iter().for_each(|(_, oldest)| drop(oldest.take_stream()));
        }
        sessions.get_or_insert(key(exchange), || Arc::new(Interests::new(Lists::ALL))).clone()
    }

    pub fn log_level(&self, exchange: &Exchange) -> Option<LogLevel> {
        *self.0.lock().as_mut()?.get(&key(exchange))?.log_level.lock()
    }
}

impl Server {
    /// Reports changes from this call on, until the session ends or opens another stream.
    pub fn report_to_session(self: &Arc<Self>, exchange: Exchange) -> impl Future<Output = ()> + use<> {
        let interests = self.sessions.open(&exchange);
        let replaced = interests.take_stream();
        let reports = interests.report(self.clone(), exchange, None);
        async move { replaced.run_until_cancelled(reports).await.unwrap_or_default() }
    }

    pub fn end_session(&self, exchange: &Exchange) {
        let ended = self.sessions.0.lock().as_mut().and_then(|sessions| sessions.pop(&key(exchange)));
        ended.iter().for_each(|interests| drop(interests.take_stream()));
    }
}
