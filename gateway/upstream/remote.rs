//! A server on Streamable HTTP, or on the HTTP+SSE transport that came before it.

use std::error::Error as _;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Response, StatusCode};
use sse_stream::{Sse, SseByteStream};
use url::Url;

use super::connection::{Connection, Failure, Link};
use super::{Upstream, inbound};
use crate::auth::upstream_token;
use crate::config::servers::{self, expand, required_variable, variable};
use crate::net::http_client;
use crate::protocol::members::Members;
use crate::protocol::revision::{MODERN, encode_header};

const SESSION: &str = "mcp-session-id";
const EVENTS: &str = "text/event-stream";
const NOTICE_TIME: Duration = Duration::from_secs(10);
const FAREWELL: Duration = Duration::from_millis(500);
const RETRY_TIME: Duration = Duration::from_secs(1);
const LONGEST_RETRY_TIME: Duration = Duration::from_secs(30);

pub(super) struct Remote {
    http: reqwest::Client,
    url: Url,
    /// The token from `toolgate login`. `None` where the configuration has credentials of its own.
    login: Option<Mutex<Option<String>>>,
    session: OnceLock<HeaderValue>,
    /// Where to post, under HTTP+SSE.
    pub endpoint: OnceLock<Url>,
}

/// The headers in which a stateless request mirrors its body.
#[derive(Default)]
pub(super) struct Envelope(Vec<(String, String)>);

impl Envelope {
    pub fn of(
        connection: &Connection,
        method: &str,
        subject: Option<&str>,
        mirrored: &[(String, String)],
    ) -> Self {
        let standard =
            [("mcp-protocol-version", Some(MODERN)), ("mcp-method", Some(method)), ("mcp-name", subject)];
        let standard = standard.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let custom = mirrored.iter().map(|(name, value)| (format!("mcp-param-{name}"), value.as_str()));
        let headers = standard.chain(custom).filter(|_| connection.is_modern());
        Self(headers.map(|(name, value)| (name, encode_header(value))).collect())
    }
}

/// Where an event stream can be taken up again.
#[derive(Default)]
struct Bookmark {
    id: Option<String>,
    retry: Option<Duration>,
}

pub(super) async fn open(upstream: &Upstream, config: &servers::Remote) -> Result<Arc<Connection>, String> {
    let (url, headers) = (config.address()?, configured_headers(config)?);
    let login = match headers.contains_key(AUTHORIZATION) || !url.username().is_empty() {
        true => None,
        false => {
            let token =
                upstream_token(&upstream.surroundings.services.store, &upstream.name, url.as_str(), false);
            Some(token.await.map_err(|error| error.message)?.into())
        }
    };
    let builder = http_client(&url).default_headers(headers);
    let http = tokio::task::spawn_blocking(|| builder.build()).await.map_err(|error| error.to_string())?;
    let remote = Remote {
        http: http.map_err(explain)?,
        url,
        login,
        session: OnceLock::new(),
        endpoint: OnceLock::new(),
    };
    Ok(Connection::new(upstream.name.clone(), upstream.surroundings.clone(), Link::Remote(remote.into())))
}

fn configured_headers(config: &servers::Remote) -> Result<HeaderMap, String> {
    let mut pairs = Vec::new();
    for (name, value) in &config.http_headers {
        pairs.push((name.as_str(), expand(value)?));
    }
    for (name, source) in &config.env_http_headers {
        pairs.extend(variable(source)?.map(|value| (name.as_str(), value)));
    }
    if let Some(source) = &config.bearer_token_env_var {
        pairs.push(("authorization", format!("Bearer {}", required_variable(source)?.trim())));
    }
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim()))
        else {
            return Err(format!("the header `{name}` has a character that HTTP does not allow"));
        };
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

impl Connection {
    fn remote(&self) -> &Remote {
        let Link::Remote(remote) = &self.link else { unreachable!("only a remote link makes HTTP requests") };
        remote
    }

    /// Sends a request, and takes in whatever comes back.
    pub(super) async fn post_call(self: Arc<Self>, id: u64, envelope: Envelope, message: String) {
        if let Err(failure) = self.exchange(id, envelope, message).await {
            if let Failure::NotSent(problem) = &failure {
                self.retire(problem);
            }
            self.settle(id, Err(failure));
        }
    }

    pub(super) async fn post_notice(&self, message: String) {
        let _ = self.submit(self.post(Envelope::default(), message).timeout(NOTICE_TIME)).await;
    }

    async fn exchange(self: &Arc<Self>, id: u64, envelope: Envelope, message: String) -> Result<(), Failure> {
        let mut response = self.submit(self.post(envelope, message)).await?;
        if self.remote().endpoint.get().is_some() || response.status() == StatusCode::ACCEPTED {
            return Ok(());
        }
        let mut bookmark = Bookmark::default();
        while is_event_stream(&response) {
            let ending = self.take_events(response, Some(id), &mut bookmark).await;
            if !self.is_open(id) {
                return Ok(());
            }
            if bookmark.id.is_none() || self.is_modern() || matches!(ending, Err(Failure::TooLarge(_))) {
                return ending.and(Err(Failure::Lost("it ended the stream without an answer".to_owned())));
            }
            tokio::time::sleep(bookmark.retry.unwrap_or(RETRY_TIME)).await;
            // This takes up the stream, and does not send the request again.
            response = self.get(&bookmark).await.map_err(|failure| Failure::Lost(failure.to_string()))?;
        }
        self.receive(&self.read_body(response).await?, Some(id));
        Err(Failure::Lost("its answer is not an MCP message; check the `url`".to_owned()))
    }

    fn is_open(&self, id: u64) -> bool {
        self.calls.lock().open.contains_key(&id)
    }

    fn post(&self, envelope: Envelope, message: String) -> RequestBuilder {
        let remote = self.remote();
        let request = remote.http.post(remote.endpoint.get().unwrap_or(&remote.url).clone());
        let request =
            envelope.0.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        request
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, text/event-stream")
            .body(message)
    }

    async fn get(&self, bookmark: &Bookmark) -> Result<Response, Failure> {
        let request = self.remote().http.get(self.remote().url.clone()).header(ACCEPT, EVENTS);
        self.submit(bookmark.id.iter().fold(request, |request, id| request.header("last-event-id", id))).await
    }

    /// A response with a status of success.
    async fn submit(&self, mut request: RequestBuilder) -> Result<Response, Failure> {
        let remote = self.remote();
        if let Some(session) = remote.session.get() {
            request = request.header(SESSION, session);
        }
        if let Some(version) = self.legacy_version.get() {
            request = request.header("mcp-protocol-version", version);
        }
        let send = async |request: RequestBuilder, token: Option<&String>| {
            let sent = token.into_iter().fold(request, RequestBuilder::bearer_auth).send().await;
            sent.map_err(|error| match error.is_connect() {
                true => Failure::NotSent(explain(error)),
                false => Failure::Lost(explain(error)),
            })
        };
        let token = remote.login.as_ref().and_then(|login| login.lock().clone());
        let spare = remote.login.as_ref().zip(request.try_clone());
        let mut response = send(request, token.as_ref()).await?;
        if let Some((login, again)) = spare.filter(|_| response.status() == StatusCode::UNAUTHORIZED)
            && let Some(fresh) = self.fresh_token(token).await?
        {
            *login.lock() = Some(fresh.clone());
            response = send(again, Some(&fresh)).await?;
        }
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        if let Some(session) = response.headers().get(SESSION).filter(|_| !self.is_modern()) {
            let _ = remote.session.set(session.clone());
        }
        Ok(response)
    }

    /// A token other than the one that the server has just refused.
    async fn fresh_token(&self, refused: Option<String>) -> Result<Option<String>, Failure> {
        let fetch = async |force| {
            let token = upstream_token(
                &self.surroundings.services.store,
                &self.name,
                self.remote().url.as_str(),
                force,
            );
            token.await.map_err(|error| Failure::Status(401, error.message))
        };
        match fetch(false).await? {
            Some(stored) if Some(&stored) == refused.as_ref() => fetch(true).await,
            stored => Ok(stored),
        }
    }

    async fn refusal(&self, response: Response) -> Failure {
        let (status, remote) = (response.status(), self.remote());
        let body = self.read_body(response).await.unwrap_or_default();
        let has_session = remote.session.get().is_some() || remote.endpoint.get().is_some();
        // The specification asks for 404, but many servers say 400.
        let is_forgotten = status == 404 || (status == 400 && body.to_lowercase().contains("session"));
        if has_session && is_forgotten {
            return Failure::NotSent("it has ended the session".to_owned());
        }
        let advice = match (status.as_u16(), &remote.login) {
            (401, Some(_)) => format!("; the owner can run `toolgate login {}`", self.name),
            (401 | 403, _) => "; the owner can check its credentials".to_owned(),
            (300..=399, _) => "; the owner can put the address that it redirects to in `url`".to_owned(),
            _ => match Members::of(&body).and_then(|message| inbound::reply(&message)) {
                Some(Err(error @ Failure::Rpc(_))) => return error,
                _ => String::new(),
            },
        };
        Failure::Status(status.as_u16(), format!("it answered with HTTP status {status}{advice}"))
    }

    async fn read_body(&self, mut response: Response) -> Result<String, Failure> {
        let (limit, mut body) = (self.surroundings.reply_limit(), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(|error| Failure::Lost(explain(error)))? {
            if body.len() + chunk.len() > limit {
                return Err(Failure::TooLarge(limit));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(String::from_utf8(body)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    fn events(&self, response: Response) -> impl Stream<Item = Result<Sse, Failure>> + use<> {
        let (limit, pending) = (self.surroundings.reply_limit(), Arc::new(AtomicUsize::new(0)));
        let counted = pending.clone();
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| std::io::Error::other(explain(error)))?;
            // Comments keep an idle stream open, and belong to no event.
            let size = if chunk.starts_with(b":") && chunk.len() < 100 { 0 } else { chunk.len() };
            let fits = counted.fetch_add(size, Ordering::Relaxed) + size <= limit;
            if fits { Ok(chunk) } else { Err(std::io::Error::other("too large")) }
        });
        SseByteStream::new(chunks).map(move |event| {
            let size = pending.swap(0, Ordering::Relaxed);
            event.map_err(|error| match size > limit {
                true => Failure::TooLarge(limit),
                false => Failure::Lost(format!("its stream broke off ({error})")),
            })
        })
    }

    async fn take_events(
        self: &Arc<Self>,
        response: Response,
        call: Option<u64>,
        bookmark: &mut Bookmark,
    ) -> Result<(), Failure> {
        let mut events = pin!(self.events(response));
        while let Some(event) = events.next().await {
            let Sse { data, id, retry, .. } = event?;
            bookmark.id = id.or(bookmark.id.take());
            bookmark.retry =
                retry.map(|time| Duration::from_millis(time).min(LONGEST_RETRY_TIME)).or(bookmark.retry);
            data.iter().for_each(|data| _ = self.receive(data, call));
            if call.is_some_and(|id| !self.is_open(id)) {
                // A stream that is read to its end leaves its connection fit for the next request.
                let _ = tokio::time::timeout(FAREWELL, events.count()).await;
                break;
            }
        }
        Ok(())
    }

    /// Hears what a legacy Streamable HTTP server says outside of calls, if it offers that.
    pub(super) async fn listen_on_get(self: &Arc<Self>) {
        let (mut bookmark, mut pause, mut has_listened) = (Bookmark::default(), RETRY_TIME, false);
        loop {
            match self.get(&bookmark).await {
                Ok(response) if is_event_stream(&response) => {
                    has_listened = true;
                    pause = RETRY_TIME;
                    let _ = self.take_events(response, None, &mut bookmark).await;
                }
                Err(Failure::NotSent(problem)) if has_listened => return self.retire(problem),
                _ if has_listened => pause = (pause * 2).min(LONGEST_RETRY_TIME),
                _ => return,
            }
            tokio::time::sleep(pause).await;
        }
    }

    /// Changes to HTTP+SSE: one stream carries every answer, and names the address to post to.
    pub(super) async fn open_event_stream(self: &Arc<Self>) -> Option<()> {
        let response = self.get(&Bookmark::default()).await.ok().filter(is_event_stream)?;
        let (remote, mut events) = (self.remote(), Box::pin(self.events(response)));
        let endpoint = loop {
            let event = events.next().await?.ok()?;
            if event.event.as_deref() == Some("endpoint") {
                break remote.url.join(event.data?.trim()).ok()?;
            }
        };
        // The credentials are for this origin alone.
        remote
            .endpoint
            .set(Some(endpoint).filter(|endpoint| endpoint.origin() == remote.url.origin())?)
            .ok()?;
        let connection = self.clone();
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(async move {
            let problem = loop {
                match events.next().await {
                    Some(Ok(event)) => event.data.iter().for_each(|data| _ = connection.receive(data, None)),
                    Some(Err(failure)) => break failure.to_string(),
                    None => break "it closed the event stream".to_owned(),
                }
            };
            connection.close(problem);
        }));
        Some(())
    }

    pub(super) async fn end_session(&self) {
        if let Link::Remote(remote) = &self.link
            && remote.session.get().is_some()
        {
            let _ = self.submit(remote.http.delete(remote.url.clone()).timeout(FAREWELL)).await;
        }
    }
}

fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENTS))
}

/// The root cause, without the URL, which may hold a key.
fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    format!("the request failed: {}", cause.map_or_else(|| error.to_string(), ToString::to_string))
}
