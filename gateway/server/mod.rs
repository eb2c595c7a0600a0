//! Keeps track of the requests of either protocol generation, whatever the transport.

mod methods;
mod rounds;
mod sessions;
mod subscriptions;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use self::rounds::Parked;
use self::sessions::Sessions;
use crate::caller::Caller;
use crate::catalog::Gateway;
use crate::protocol::client::{Outbox, Outcome, Questions};
use crate::protocol::message::Request;
use crate::protocol::revision::{Capabilities, Params};

/// A hash of the caller, its session and the request's id.
type RequestKey = u128;

pub struct Server {
    pub gateway: Arc<Gateway>,
    /// Cancelled when the gateway shuts down.
    pub closing: CancellationToken,
    /// Cancelled a little later, and every call with it.
    closed: CancellationToken,
    cancellable: Mutex<HashMap<RequestKey, (u64, CancellationToken)>>,
    serial: AtomicU64,
    /// To the clients that began with `initialize`.
    questions: Arc<Questions>,
    sessions: Sessions,
    parked: Arc<Parked>,
}

/// What a transport knows about one request.
#[derive(Clone)]
pub struct Exchange {
    pub caller: Arc<Caller>,
    /// Where request ids are unique. Without one, `notifications/cancelled` cannot name the request.
    pub session: Option<Arc<str>>,
    pub is_modern: bool,
    /// As declared in `initialize`.
    pub capabilities: Capabilities,
    pub outbox: Outbox,
}

/// A request that can be cancelled from now on.
pub struct Pending {
    server: Arc<Server>,
    registration: Option<(RequestKey, u64)>,
    pub id: Box<RawValue>,
    method: String,
    params: Params,
    exchange: Exchange,
    pub cancel: CancellationToken,
}

impl Server {
    pub fn new(gateway: Arc<Gateway>) -> Arc<Self> {
        Arc::new(Self {
            gateway,
            closing: CancellationToken::new(),
            closed: CancellationToken::new(),
            cancellable: Mutex::default(),
            serial: 0.into(),
            questions: Arc::default(),
            sessions: Sessions::default(),
            parked: Arc::default(),
        })
    }

    /// Acts on a notification, or makes ready to answer a request. Transports call it in order of arrival.
    pub fn accept(self: &Arc<Self>, request: Request, params: Params, exchange: Exchange) -> Option<Pending> {
        let key = |id: &RawValue| {
            let parts = [&exchange.caller.id, exchange.session.as_deref()?, id.get()];
            Some(xxhash_rust::xxh3::xxh3_128(parts.join("\0").as_bytes()))
        };
        let Some(id) = request.id else {
            let cancelled = params.request_id.filter(|_| request.method == "notifications/cancelled");
            self.cancellable.lock().get(&key(&cancelled?)?)?.1.cancel();
            return None;
        };
        let cancel = self.closed.child_token();
        let registration = key(&id).map(|key| (key, self.serial.fetch_add(1, Ordering::Relaxed)));
        if let Some((key, serial)) = registration {
            self.cancellable.lock().insert(key, (serial, cancel.clone()));
        }
        let (server, method) = (self.clone(), request.method);
        Some(Pending { server, registration, id, method, params, exchange, cancel })
    }

    /// Takes a client's response to a request of the gateway's.
    pub fn accept_response(&self, exchange: &Exchange, id: &RawValue, outcome: Outcome) {
        if let Ok(id) = serde_json::from_str::<String>(id.get()) {
            self.questions.answer(&exchange.caller, exchange.session.as_deref(), &id, outcome);
        }
    }

    /// Ends the streams, and whatever waits for a client. Other calls go on.
    pub fn stop_listening(&self) {
        self.closing.cancel();
        self.questions.abandon();
        self.parked.clear();
    }

    /// Also lets the edits in flight finish, and then cancels the other calls.
    pub async fn close(&self) {
        self.stop_listening();
        let services = self.gateway.services.clone();
        let _ = tokio::task::spawn_blocking(move || services.journal.close()).await;
        self.closed.cancel();
    }
}

impl Pending {
    /// Whether its client has cancelled it, and so wants no response.
    pub fn is_withdrawn(&self) -> bool {
        self.cancel.is_cancelled() && !self.server.closed.is_cancelled()
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let Some((key, serial)) = &self.registration else { return };
        let mut cancellable = self.server.cancellable.lock();
        // A careless client may have reused the id since.
        if cancellable.get(key).is_some_and(|(latest, _)| latest == serial) {
            cancellable.remove(key);
        }
    }
}
