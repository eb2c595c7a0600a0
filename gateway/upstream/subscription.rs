//! Has a server report changes to its lists and resources, anew after each restart.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::Upstream;
use super::connection::{Connection, Failure, Link, Request};
use crate::protocol::members::{Object, quote};

const FOREVER: Duration = Duration::from_secs(24 * 60 * 60);
const RETRY_TIME: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// One resource that clients have subscribed to.
#[derive(Default)]
pub(super) struct Subscribed {
    clients: usize,
    /// For a stateless server, the task that holds the stream open.
    stream: Option<AbortOnDropHandle<()>>,
}

/// The server reports on the resource until the last of these is dropped.
pub struct Subscription {
    pub upstream: Arc<Upstream>,
    pub uri: String,
}

impl Upstream {
    pub async fn subscribe(self: &Arc<Self>, uri: &str) -> Subscription {
        let subscription = Subscription { upstream: self.clone(), uri: uri.to_owned() };
        let is_first = {
            let mut subscriptions = self.subscriptions.lock();
            let clients = &mut subscriptions.entry(uri.to_owned()).or_default().clients;
            *clients += 1;
            *clients == 1
        };
        if let Some(connection) = self.ready_connection().filter(|_| is_first) {
            self.register(&connection, uri).await;
        }
        subscription
    }

    fn subscribed_uris(&self) -> Vec<String> {
        self.subscriptions.lock().keys().cloned().collect()
    }

    pub(super) async fn renew_subscriptions(&self, connection: &Arc<Connection>) {
        for uri in self.subscribed_uris() {
            self.register(connection, &uri).await;
        }
    }

    async fn register(&self, connection: &Arc<Connection>, uri: &str) {
        if !self.offer().can("resources/subscribe") {
            return;
        }
        if !connection.is_modern() {
            let request = Request::new("resources/subscribe", Object::default().with("uri", &quote(uri)));
            let _ = connection.request(request, self.startup_time()).await;
        } else if let Some(subscribed) = self.subscriptions.lock().get_mut(uri) {
            let stream = connection.clone().hold_stream(json!({ "resourceSubscriptions": [uri] }));
            subscribed.stream = Some(AbortOnDropHandle::new(tokio::spawn(stream)));
        }
    }

    /// Opens the stream on which the server says that a list has changed, where it takes one.
    pub(super) async fn listen(&self, connection: &Arc<Connection>) {
        let offer = self.offer();
        let changing = ["tools", "prompts", "resources"]
            .into_iter()
            .filter(|list| offer.can(&format!("{list}/listChanged")));
        let filter: serde_json::Map<_, _> =
            changing.map(|list| (format!("{list}ListChanged"), true.into())).collect();
        match &connection.link {
            _ if connection.is_modern() && filter.is_empty() => {}
            _ if connection.is_modern() => connection.clone().hold_stream(filter.into()).await,
            Link::Remote(remote) if remote.endpoint.get().is_none() => connection.listen_on_get().await,
            _ => {}
        }
    }
}

impl Connection {
    async fn hold_stream(self: Arc<Self>, filter: Value) {
        let mut pause = RETRY_TIME;
        while !self.closed.is_cancelled() {
            let params = Object::default().with("notifications", &filter.to_string());
            let (mut stream, opened) =
                (self.send(Request::new("subscriptions/listen", params)), Instant::now());
            stream.cancels_on_drop = true;
            match stream.reply(FOREVER).await {
                Err(Failure::Status(408 | 429, _)) => {}
                Err(Failure::Rpc(_) | Failure::Status(400..500, _)) => return,
                _ => {}
            }
            if opened.elapsed() > LONGEST_PAUSE {
                pause = RETRY_TIME;
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            // Something may have changed while nobody listened.
            self.lists_changed.notify_one();
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut subscriptions = self.upstream.subscriptions.lock();
        let Some(subscribed) = subscriptions.get_mut(&self.uri) else { return };
        subscribed.clients -= 1;
        if subscribed.clients > 0 {
            return;
        }
        subscriptions.remove(&self.uri);
        let legacy = self.upstream.ready_connection().filter(|connection| !connection.is_modern());
        if let (Some(connection), Ok(runtime)) = (legacy, tokio::runtime::Handle::try_current())
            && self.upstream.offer().can("resources/subscribe")
        {
            let params = Object::default().with("uri", &quote(&self.uri));
            let mut sent = connection.send(Request::new("resources/unsubscribe", params));
            runtime.spawn(async move { sent.reply(RETRY_TIME).await });
        }
    }
}
