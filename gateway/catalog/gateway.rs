//! The long-lived whole: the services, and the catalog of the configuration in force.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{broadcast, watch};

use super::Toolbox;
use super::blocking::may_block;
use super::merge::Merged;
use crate::config::flow::Limits;
use crate::services::Services;
use crate::settings::{LiveConfig, Options, Settings};
use crate::store::Store;
use crate::upstream::{Event, Health, List, Mount, Upstreams};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long after an upstream's start a list waits for it, when there is no cached one.
const LIST_PATIENCE: Duration = Duration::from_secs(5);

pub struct Gateway {
    pub config: LiveConfig,
    pub services: Arc<Services>,
    catalog: RwLock<Arc<Catalog>>,
    upstreams: Upstreams,
    changes: watch::Sender<u64>,
    pub(super) running_calls: AtomicUsize,
    /// Looks at the configuration's files: how many have begun, and the number of the last that has ended.
    looks_begun: AtomicU64,
    last_look: AtomicU64,
}

/// What one configuration offers. A call keeps the catalog that it began with.
pub struct Catalog {
    pub settings: Arc<Settings>,
    pub toolbox: Toolbox,
    pub(super) mounts: Vec<Mount>,
    changes: watch::Receiver<u64>,
    /// With the count of changes that it reflects.
    merged: Mutex<Option<(u64, Arc<Merged>)>>,
}

impl Gateway {
    pub fn new(options: Options) -> anyhow::Result<Arc<Self>> {
        let store = Arc::new(Store::new(options.locations.state_dir.clone()));
        let config = LiveConfig::load(options, store.clone())?;
        let services = Arc::new(Services::new(store));
        services.recover();
        let (settings, changes) = (config.current(), watch::Sender::new(0));
        let upstreams = Upstreams::new(services.clone(), settings.clone(), changes.clone());
        let catalog = RwLock::new(Arc::new(Catalog::new(settings, &services, &upstreams, &changes)));
        let (running_calls, looks_begun, last_look) = Default::default();
        Ok(Arc::new(Self {
            config,
            services,
            catalog,
            upstreams,
            changes,
            running_calls,
            looks_begun,
            last_look,
        }))
    }

    /// Shows every edit to the configuration that was saved before.
    pub fn catalog(&self) -> Arc<Catalog> {
        let look = self.looks_begun.fetch_add(1, Ordering::SeqCst) + 1;
        let catalog = self.follow_configuration();
        self.last_look.fetch_max(look, Ordering::SeqCst);
        catalog
    }

    /// The same, but calls that arrive together share one look, which begins after all have arrived.
    pub(super) async fn catalog_for_call(&self) -> Arc<Catalog> {
        let earlier_looks = self.looks_begun.load(Ordering::SeqCst);
        if !may_block() {
            tokio::task::yield_now().await;
        }
        if self.last_look.load(Ordering::SeqCst) > earlier_looks {
            self.catalog.read().clone()
        } else {
            self.catalog()
        }
    }

    fn follow_configuration(&self) -> Arc<Catalog> {
        let catalog = self.catalog.read().clone();
        if Arc::ptr_eq(&catalog.settings, &self.config.current()) {
            return catalog;
        }
        let mut catalog = self.catalog.write();
        let settings = self.config.current();
        if !Arc::ptr_eq(&catalog.settings, &settings) {
            *catalog = Arc::new(Catalog::new(settings, &self.services, &self.upstreams, &self.changes));
            self.changes.send_modify(|count| *count += 1);
        }
        catalog.clone()
    }

    /// As of the latest call, which spares a look at the files.
    pub fn limits(&self) -> Limits {
        self.catalog.read().settings.flow.limits.clone()
    }

    /// Marked whenever the lists may have changed.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.changes.subscribe()
    }

    pub fn upstream_events(&self) -> broadcast::Receiver<Event> {
        self.upstreams.events()
    }

    /// Starts the upstreams, and notices edits to the configuration while no call is made.
    pub fn watch_configuration(self: Arc<Self>) -> impl Future<Output = ()> {
        self.upstreams.keep_running();
        async move {
            loop {
                tokio::time::sleep(POLL_INTERVAL).await;
                let gateway = self.clone();
                let _ = tokio::task::spawn_blocking(move || gateway.catalog()).await;
            }
        }
    }

    /// In the configuration's order, disabled servers included. Starts nothing.
    pub fn upstream_health(&self) -> Vec<Health> {
        let catalog = self.catalog();
        let merged = catalog.merged();
        let servers = catalog.settings.servers.iter();
        let health = servers.map(|server| {
            let mount = catalog.mounts.iter().find(|mount| mount.server.name == server.name);
            let set_aside = merged.set_aside.iter().filter(|(upstream, ..)| *upstream == server.name);
            Health {
                tools: merged.tools.values().filter(|tool| tool.mount.server.name == server.name).count(),
                set_aside: set_aside.map(|(_, tool, reason)| (tool.clone(), reason.clone())).collect(),
                ..Health::of(server, mount.map(|mount| &*mount.upstream))
            }
        });
        health.collect()
    }

    /// Starts every upstream, and waits until each has listed what it offers or has failed.
    pub async fn probe_upstreams(&self) -> Vec<Health> {
        join_all(self.catalog().mounts.iter().map(|mount| mount.upstream.probe())).await;
        self.upstream_health()
    }

    /// Closes each server's stdin or ends its session, and waits for it to leave.
    pub async fn close_upstreams(&self) {
        self.upstreams.close().await;
    }

    /// Lets the edits in flight finish, and stops the children.
    pub fn shut_down(&self) {
        self.services.shut_down();
        if !self.catalog.read().settings.is_one_call {
            self.services.store.consolidate();
        }
    }
}

impl Catalog {
    fn new(
        settings: Arc<Settings>,
        services: &Services,
        upstreams: &Upstreams,
        changes: &watch::Sender<u64>,
    ) -> Self {
        let toolbox = Toolbox::new(&settings);
        toolbox.faults.iter().for_each(crate::warn);
        services.log.keep_at_most(settings.flow.limits.log_entries);
        let mounts = upstreams.reconcile(&settings);
        Self { settings, toolbox, mounts, changes: changes.subscribe(), merged: Mutex::default() }
    }

    /// What the upstreams offer now, under the names that clients see.
    pub(super) fn merged(&self) -> Arc<Merged> {
        let (count, mut merged) = (*self.changes.borrow(), self.merged.lock());
        merged.take_if(|(known, _)| *known != count);
        merged.get_or_insert_with(|| (count, Arc::new(Merged::new(self)))).1.clone()
    }

    /// Waits a few seconds at most for the upstreams that have no cached list.
    pub(super) async fn learn(&self, list: List) {
        join_all(self.mounts.iter().map(|mount| mount.upstream.learn(list, LIST_PATIENCE))).await;
    }
}
