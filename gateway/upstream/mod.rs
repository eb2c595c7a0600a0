//! The user's other MCP servers: one connection to each, shared by every client.
//!
//! An [`Upstream`] outlives its connections, and knows what the server offers even while it is down.
//! Names and policy are the catalog's business.

mod connection;
mod forward;
mod handshake;
mod health;
mod inbound;
mod mend;
mod offer;
mod pipe;
mod questions;
mod remote;
mod subscription;
mod supervisor;

use std::sync::{Arc, OnceLock};

pub use forward::{Forward, Refusal};
pub use health::{Health, Status};
pub use offer::{List, MOST_ITEMS, Offer};
use parking_lot::{Mutex, RwLock};
pub use subscription::Subscription;
pub use supervisor::Upstream;
use tokio::runtime::Handle;
use tokio::sync::{broadcast, watch};

use crate::config::servers::Server;
use crate::services::Services;
use crate::settings::Settings;

const EVENT_BACKLOG: usize = 256;

/// News from an upstream that belongs to no call.
#[derive(Clone)]
pub enum Event {
    Updated { upstream: Arc<str>, uri: Arc<str> },
    Logged { upstream: Arc<str>, params: Arc<str> },
}

/// What every upstream needs of the gateway.
struct Surroundings {
    services: Arc<Services>,
    settings: RwLock<Arc<Settings>>,
    /// Counts the changes to what is on offer.
    changes: watch::Sender<u64>,
    events: broadcast::Sender<Event>,
    /// Set once the gateway serves clients, and upstreams start without waiting for a call.
    eager: OnceLock<Handle>,
}

pub struct Upstreams {
    surroundings: Arc<Surroundings>,
    current: Mutex<Vec<Arc<Upstream>>>,
}

/// A running server, under the configuration of one catalog.
#[derive(Clone)]
pub struct Mount {
    pub server: Arc<Server>,
    pub upstream: Arc<Upstream>,
}

impl Upstreams {
    pub fn new(services: Arc<Services>, settings: Arc<Settings>, changes: watch::Sender<u64>) -> Self {
        let events = broadcast::Sender::new(EVENT_BACKLOG);
        let surroundings = Arc::new(Surroundings {
            services,
            settings: settings.into(),
            changes,
            events,
            eager: OnceLock::new(),
        });
        Self { surroundings, current: Mutex::default() }
    }

    /// Keeps the upstreams whose launch is unchanged, and stops the others.
    pub fn reconcile(&self, settings: &Arc<Settings>) -> Vec<Mount> {
        *self.surroundings.settings.write() = settings.clone();
        let mut current = self.current.lock();
        let mount = |server: &Arc<Server>| {
            let namesake = current.iter().find(|upstream| *upstream.name == *server.name);
            let unchanged = namesake.filter(|upstream| upstream.launch == server.launch).cloned();
            let new = || Upstream::new(server, self.surroundings.clone(), namesake.map(Arc::as_ref));
            Mount { server: server.clone(), upstream: unchanged.unwrap_or_else(new) }
        };
        let mounts: Vec<Mount> = settings.servers.iter().filter(|server| server.enabled).map(mount).collect();
        let is_kept = |old: &Arc<Upstream>| mounts.iter().any(|mount| Arc::ptr_eq(&mount.upstream, old));
        current.iter().filter(|old| !is_kept(old)).for_each(|old| old.stop());
        *current = mounts.iter().map(|mount| mount.upstream.clone()).collect();
        if let Some(runtime) = self.surroundings.eager.get() {
            let _runtime = runtime.enter();
            current.iter().for_each(Upstream::start);
        }
        mounts
    }

    /// Starts every upstream, and from now on each that is added.
    pub fn keep_running(&self) {
        let _ = self.surroundings.eager.set(Handle::current());
        self.current.lock().iter().for_each(Upstream::start);
    }

    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.surroundings.events.subscribe()
    }

    /// Lets the servers leave in good order. Without this, their processes still end with the gateway.
    pub async fn close(&self) {
        let upstreams = std::mem::take(&mut *self.current.lock());
        upstreams.iter().for_each(|upstream| upstream.stop());
        for upstream in upstreams {
            upstream.stopped.cancelled().await;
        }
    }
}

impl Surroundings {
    fn settings(&self) -> Arc<Settings> {
        self.settings.read().clone()
    }

    fn reply_limit(&self) -> usize {
        self.settings.read().flow.limits.upstream_reply_bytes
    }
}
