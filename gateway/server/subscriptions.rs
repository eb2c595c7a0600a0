//! Tells a client of changes to lists and resources.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{Exchange, Pending, Server};
use crate::caller::Caller;
use crate::catalog::{Gateway, Watch};
use crate::protocol::client::{LogLevel, Outcome};
use crate::protocol::members::{Object, quote};
use crate::protocol::message::{INVALID_PARAMS, RpcError, notification};
use crate::protocol::revision::SUBSCRIPTION_KEY;
use crate::upstream::{Event, List};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const MOST_RESOURCES: usize = 256;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Lists {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    tools_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    prompts_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resources_list_changed: bool,
}

impl Lists {
    pub const ALL: Self =
        Self { tools_list_changed: true, prompts_list_changed: true, resources_list_changed: true };

    fn wanted(self) -> impl Iterator<Item = List> {
        let lists = [
            (self.tools_list_changed, List::Tools),
            (self.prompts_list_changed, List::Prompts),
            (self.resources_list_changed, List::Resources),
        ];
        lists.into_iter().filter_map(|(is_wanted, list)| is_wanted.then_some(list))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Filter {
    #[serde(flatten)]
    lists: Lists,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    resource_subscriptions: Vec<String>,
}

/// What a session, or one `subscriptions/listen`, wants to hear of.
pub(super) struct Interests {
    lists: Lists,
    resources: Mutex<HashMap<String, Arc<Watch>>>,
    new_resource: Notify,
    pub log_level: Mutex<Option<LogLevel>>,
    stream: Mutex<CancellationToken>,
}

/// `subscriptions/listen`. The result comes only when the server ends the stream.
pub(super) async fn listen(pending: &Pending, filter: &str) -> Outcome {
    let Pending { server, exchange, .. } = pending;
    let mut filter: Filter = serde_json::from_str(filter).map_err(|error| {
        RpcError::new(INVALID_PARAMS, format!("`notifications` cannot be read: {error}."))
    })?;
    let interests = Arc::new(Interests::new(filter.lists));
    let meta = Object::default().with(SUBSCRIPTION_KEY, pending.id.get()).finish();
    let reports = interests.clone().report(server.clone(), exchange.clone(), Some(meta.clone()));
    for uri in std::mem::take(&mut filter.resource_subscriptions) {
        if interests.subscribe(&server.gateway, &exchange.caller, uri.clone()).await.is_ok() {
            filter.resource_subscriptions.push(uri);
        }
    }
    let tagged = Object::default().with("_meta", &meta);
    let acknowledgement = tagged.clone().with("notifications", &json!(filter).to_string());
    (exchange.outbox)(notification("notifications/subscriptions/acknowledged", &acknowledgement.finish()));
    pending.cancel.run_until_cancelled(reports).await;
    Ok(tagged.finish())
}

impl Interests {
    pub fn new(lists: Lists) -> Self {
        let (resources, new_resource, log_level, stream) = Default::default();
        Self { lists, resources, new_resource, log_level, stream }
    }

    pub async fn subscribe(
        &self,
        gateway: &Arc<Gateway>,
        caller: &Arc<Caller>,
        uri: String,
    ) -> Result<(), RpcError> {
        if self.resources.lock().keys().filter(|known| **known != uri).count() >= MOST_RESOURCES {
            let problem = format!("A client can subscribe to at most {MOST_RESOURCES} resources.");
            return Err(RpcError::new(INVALID_PARAMS, problem));
        }
        let watch = gateway.watch_resource(caller, &uri).await?;
        self.resources.lock().insert(uri, Arc::new(watch));
        self.new_resource.notify_one();
        Ok(())
    }

    pub fn unsubscribe(&self, uri: &str) {
        self.resources.lock().remove(uri);
    }

    /// Ends the present stream, since a message may go out on only one. The token ends the next.
    pub fn take_stream(&self) -> CancellationToken {
        let next = CancellationToken::new();
        std::mem::replace(&mut *self.stream.lock(), next.clone()).cancel();
        next
    }

    /// Reports what changes after this call, until the gateway shuts down.
    pub fn report(
        self: Arc<Self>,
        server: Arc<Server>,
        exchange: Exchange,
        meta: Option<String>,
    ) -> impl Future<Output = ()> {
        let (gateway, Exchange { caller, outbox, .. }) = (server.gateway.clone(), exchange);
        let (mut changes, mut events) = (gateway.changes(), gateway.upstream_events());
        let catalog = gateway.catalog();
        let mut known: Vec<_> =
            self.lists.wanted().map(|list| (list, catalog.fingerprint(list, &caller))).collect();
        let tagged = meta.iter().fold(Object::default(), |params, meta| params.with("_meta", meta));
        async move {
            let updated = |uri: &str| {
                let params = tagged.clone().with("uri", &quote(uri)).finish();
                outbox(notification("notifications/resources/updated", &params));
            };
            let mut next_poll = tokio::time::Instant::now();
            loop {
                let has_polled = self.resources.lock().values().any(|watch| watch.is_polled());
                tokio::select! {
                    () = server.closing.cancelled() => return,
                    () = self.new_resource.notified() => {}
                    _ = changes.changed() => {
                        let catalog = gateway.catalog();
                        for (uri, _) in self.watches().into_iter().filter(|(_, watch)| watch.is_orphaned()) {
                            let _ = self.subscribe(&gateway, &caller, uri).await;
                        }
                        for (list, before) in &mut known {
                            let now = catalog.fingerprint(*list, &caller);
                            if std::mem::replace(before, now) != now {
                                let method = format!("notifications/{}/list_changed", list.key());
                                outbox(notification(&method, &tagged.clone().finish()));
                            }
                        }
                    }
                    event = events.recv() => match event {
                        Ok(Event::Updated { upstream, uri }) => {
                            let watches = self.watches();
                            let names = watches.iter().filter_map(|(name, watch)| watch.name_of(name, &upstream, &uri));
                            names.for_each(|name| updated(&name));
                        }
                        Ok(Event::Logged { upstream, params }) => {
                            let is_wanted = self.log_level.lock().is_some_and(|least| LogLevel::of(&params) >= least);
                            if is_wanted && caller.may_use_upstream(&upstream) {
                                outbox(notification("notifications/message", &params));
                            }
                        }
                        _ => {}
                    },
                    () = tokio::time::sleep_until(next_poll), if has_polled => {
                        for (uri, watch) in self.watches() {
                            if watch.has_changed(&gateway, &caller, &uri).await {
                                updated(&uri);
                            }
                        }
                        next_poll = tokio::time::Instant::now() + POLL_INTERVAL;
                    }
                }
            }
        }
    }

    fn watches(&self) -> Vec<(String, Arc<Watch>)> {
        self.resources.lock().iter().map(|(uri, watch)| (uri.clone(), watch.clone())).collect()
    }
}
