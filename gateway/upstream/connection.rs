//! One connection to a server. Requests get ids of the gateway's own, so those of clients never meet.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::task::AbortHandle;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Surroundings;
use super::pipe::Outgoing;
use super::questions::Askers;
use super::remote::{Envelope, Remote};
use crate::protocol::Client;
use crate::protocol::client::LogLevel;
use crate::protocol::members::Object;
use crate::protocol::message::{self, RpcError};
use crate::protocol::revision::{CAPABILITIES_KEY, CLIENT_KEY, IDENTITY, LOG_LEVEL_KEY, MODERN, VERSION_KEY};

pub(super) enum Link {
    Pipe(Arc<Outgoing>),
    Remote(Box<Remote>),
}

pub(super) struct Connection {
    pub name: Arc<str>,
    pub surroundings: Arc<Surroundings>,
    pub link: Link,
    pub calls: Mutex<Calls>,
    pub is_modern: AtomicBool,
    /// As agreed by `initialize`.
    pub legacy_version: OnceLock<String>,
    /// The level that a legacy server was last given.
    pub log_level: Mutex<Option<LogLevel>>,
    /// Cancelled once it takes no new requests.
    pub closed: CancellationToken,
    pub problem: OnceLock<String>,
    pub lists_changed: Notify,
    pub is_suspect: Notify,
    pub has_served: AtomicBool,
    pub askers: Askers,
}

#[derive(Default)]
pub(super) struct Calls {
    pub open: BTreeMap<u64, Call>,
    last_id: u64,
    is_over: bool,
}

pub(super) struct Call {
    reply: oneshot::Sender<Reply>,
    pub client: Option<Arc<Client>>,
    /// A hash of the tool's or prompt's name, or of the resource's URI.
    pub subject: u64,
    /// When the server last showed that it works on this call.
    pub last_sign: Instant,
    pub open_questions: u32,
    /// Dropped with the call.
    pub watchers: Vec<DropGuard>,
}

pub(super) type Reply = Result<String, Failure>;

#[derive(Clone, Debug)]
pub(super) enum Failure {
    Rpc(RpcError),
    /// The server has not acted on the request, so it can be sent again.
    NotSent(String),
    /// The server may have acted on the request.
    Lost(String),
    Status(u16, String),
    Timeout(Duration),
    TooLarge(usize),
    Cancelled,
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rpc(error) => write!(out, "it answered with error {}: {:.300}", error.code, error.message),
            Self::NotSent(problem) | Self::Lost(problem) | Self::Status(_, problem) => out.write_str(problem),
            Self::Timeout(time) => write!(out, "it did not answer within {time:?}"),
            Self::TooLarge(limit) => {
                write!(out, "its reply is larger than {limit} bytes (`limits.upstream_reply_bytes`)")
            }
            Self::Cancelled => out.write_str("the call was cancelled"),
        }
    }
}

#[derive(Default)]
pub(super) struct Request<'a> {
    pub method: &'a str,
    /// Without `_meta`.
    pub params: Object,
    /// The name or URI among the parameters.
    pub subject: Option<&'a str>,
    /// Arguments that the tool wants mirrored in HTTP headers.
    pub mirrored: &'a [(String, String)],
    pub client: Option<&'a Arc<Client>>,
}

impl<'a> Request<'a> {
    pub fn new(method: &'a str, params: Object) -> Self {
        Self { method, params, ..Self::default() }
    }
}

/// A request on its way. Dropping it forgets the request.
pub(super) struct Sent {
    connection: Arc<Connection>,
    id: u64,
    reply: oneshot::Receiver<Reply>,
    cancel: Option<CancellationToken>,
    /// Whether to cancel the request if it is dropped unanswered.
    pub cancels_on_drop: bool,
    post: Option<AbortHandle>,
}

impl Connection {
    pub fn new(name: Arc<str>, surroundings: Arc<Surroundings>, link: Link) -> Arc<Self> {
        let (calls, is_modern, legacy_version, log_level, closed, problem) = Default::default();
        let (lists_changed, is_suspect, has_served, askers) = Default::default();
        Arc::new(Self {
            name,
            surroundings,
            link,
            calls,
            is_modern,
            legacy_version,
            log_level,
            closed,
            problem,
            lists_changed,
            is_suspect,
            has_served,
            askers,
        })
    }

    pub fn is_modern(&self) -> bool {
        self.is_modern.load(Ordering::Relaxed)
    }

    pub async fn request(self: &Arc<Self>, request: Request<'_>, patience: Duration) -> Reply {
        self.send(request).reply(patience).await
    }

    pub fn send(self: &Arc<Self>, request: Request<'_>) -> Sent {
        let Request { method, mut params, subject, mirrored, client } = request;
        let (sender, reply) = oneshot::channel();
        let cancel = client.map(|client| client.cancel.clone());
        let mut sent =
            Sent { connection: self.clone(), id: 0, reply, cancel, cancels_on_drop: false, post: None };
        let mut calls = self.calls.lock();
        if calls.is_over {
            let _ = sender.send(Err(Failure::NotSent(self.problem.get().cloned().unwrap_or_default())));
            return sent;
        }
        calls.last_id += 1;
        sent.id = calls.last_id;
        let call = Call {
            reply: sender,
            client: client.cloned(),
            subject: Askers::key(subject),
            last_sign: Instant::now(),
            open_questions: 0,
            watchers: Vec::new(),
        };
        calls.open.insert(sent.id, call);
        drop(calls);
        let mut digits = itoa::Buffer::new();
        let id = digits.format(sent.id);
        let meta = self.meta(id, client.map(Arc::as_ref));
        if !meta.is_empty() {
            params.add("_meta", &meta.finish());
        }
        let message = message::request(id, method, &params.finish());
        match &self.link {
            Link::Pipe(outgoing) => outgoing.push(message),
            Link::Remote(_) => {
                let envelope = Envelope::of(self, method, subject, mirrored);
                sent.post =
                    Some(tokio::spawn(self.clone().post_call(sent.id, envelope, message)).abort_handle());
            }
        }
        sent
    }

    fn meta(&self, id: &str, client: Option<&Client>) -> Object {
        let mut meta = client.map(|client| client.meta.clone()).unwrap_or_default();
        if client.is_some_and(Client::wants_progress) {
            meta.add("progressToken", id);
        }
        if self.is_modern() {
            let capabilities = client.map(|client| client.capabilities).filter(|declared| declared.0 != 0);
            meta.add(VERSION_KEY, &["\"", MODERN, "\""].concat());
            meta.add(CLIENT_KEY, IDENTITY);
            meta.add(
                CAPABILITIES_KEY,
                &capabilities.map_or("{}".to_owned(), |all| all.declaration().to_string()),
            );
            // A legacy client hears log messages without asking.
            let level = client
                .and_then(|client| client.log_level().or((!client.is_modern).then_some(LogLevel::Info)));
            if let Some(level) = level {
                meta.add(LOG_LEVEL_KEY, &level.json());
            }
        }
        meta
    }

    /// Sends a notification or a response.
    pub async fn tell(self: &Arc<Self>, message: String) {
        match &self.link {
            Link::Pipe(outgoing) => outgoing.push(message),
            Link::Remote(_) => self.post_notice(message).await,
        }
    }

    pub fn settle(&self, id: u64, reply: Reply) {
        let call = self.calls.lock().open.remove(&id);
        if let Some(call) = call {
            let _ = call.reply.send(reply);
        }
    }

    /// Takes no new requests. Those with an HTTP stream of their own can still be answered.
    pub fn retire(&self, problem: impl Into<String>) {
        let _ = self.problem.set(problem.into());
        self.calls.lock().is_over = true;
        self.closed.cancel();
    }

    /// Closes it for a fault of the server's, which may still hold a session for it.
    pub fn abandon(self: &Arc<Self>, problem: impl Into<String>) {
        self.close(problem);
        let connection = self.clone();
        tokio::spawn(async move { connection.end_session().await });
    }

    pub fn close(&self, problem: impl Into<String>) {
        let problem = problem.into();
        self.retire(problem.clone());
        let calls = std::mem::take(&mut self.calls.lock().open);
        for call in calls.into_values() {
            let _ = call.reply.send(Err(Failure::Lost(problem.clone())));
        }
    }
}

impl Sent {
    /// `patience` starts anew with each progress report, and rests while the client is being asked.
    pub async fn reply(&mut self, patience: Duration) -> Reply {
        let mut deadline = Instant::now() + patience;
        let cancelled = async {
            match &self.cancel {
                Some(cancel) => cancel.cancelled().await,
                None => std::future::pending().await,
            }
        };
        tokio::pin!(cancelled);
        loop {
            tokio::select! {
                biased;
                reply = &mut self.reply => return reply.unwrap_or(Err(Failure::Cancelled)),
                () = &mut cancelled => return Err(Failure::Cancelled),
                () = tokio::time::sleep_until(deadline) => {}
            }
            let now = Instant::now();
            let calls = self.connection.calls.lock();
            let call = calls.open.get(&self.id).filter(|call| call.open_questions == 0);
            deadline = call.map_or(now, |call| call.last_sign) + patience;
            if deadline <= now {
                self.cancels_on_drop = true;
                return Err(Failure::Timeout(patience));
            }
        }
    }
}

impl Drop for Sent {
    fn drop(&mut self) {
        let unanswered = self.connection.calls.lock().open.remove(&self.id);
        let Some(call) = unanswered else { return };
        call.client.iter().for_each(|client| self.connection.askers.note_abandoned(client));
        self.post.iter().for_each(AbortHandle::abort);
        if !self.cancels_on_drop && !self.cancel.as_ref().is_some_and(CancellationToken::is_cancelled) {
            return;
        }
        let notice =
            message::notification("notifications/cancelled", &format!(r#"{{"requestId":{}}}"#, self.id));
        let connection = self.connection.clone();
        match (&connection.link, tokio::runtime::Handle::try_current()) {
            (Link::Pipe(outgoing), _) => outgoing.push(notice),
            // For a stateless server, the closed stream is the notice.
            (Link::Remote(_), Ok(runtime)) if !connection.is_modern() => {
                runtime.spawn(async move { connection.post_notice(notice).await });
            }
            _ => {}
        }
    }
}
