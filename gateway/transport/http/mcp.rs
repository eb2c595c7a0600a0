//! Streamable HTTP, for both protocol generations.
//!
//! A session's id scopes request ids, and ends in the capabilities that the client declared. So any id
//! is good, and a client carries on across a restart.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::task::AtomicWaker;
use futures_util::{FutureExt, StreamExt, stream};
use hyper::header::{ACCEPT, ALLOW, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, StatusCode};
use parking_lot::Mutex;
use serde_json::value::RawValue;

use crate::caller::Caller;
use crate::net::body::{self, Request, Response};
use crate::protocol::Outbox;
use crate::protocol::message::{
    self, HEADER_MISMATCH, INVALID_REQUEST, METHOD_NOT_FOUND, MISSING_CAPABILITY, Message, Packet, RpcError,
};
use crate::protocol::revision::{self, Capabilities, LEGACY, MODERN, Params};
use crate::server::{Exchange, Server};
use crate::store::random_hex;
use crate::transport::{accept, batch_response};

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");
/// Messages for a client that has stopped reading are dropped past this many.
const BACKLOG: usize = 4096;

pub async fn serve(server: &Arc<Server>, caller: Arc<Caller>, request: Request) -> Response {
    let headers = request.headers();
    let is_modern = header(headers, VERSION) == Some(MODERN);
    let takes_events =
        header(headers, ACCEPT).is_none_or(|kinds| kinds.contains("text/") || kinds.contains("*/*"));
    let session = header(headers, SESSION).filter(|_| !is_modern);
    let declared = session.and_then(|id| id.rsplit_once('-')?.1.parse().ok()).filter(|_| takes_events);
    let mailbox = Arc::new(Mailbox::default());
    let exchange = Exchange {
        caller,
        session: session.map(Into::into),
        is_modern: false,
        capabilities: declared.map(Capabilities).unwrap_or_default(),
        outbox: mailbox.outbox(),
    };
    match *request.method() {
        Method::POST => post(server, exchange, request, takes_events.then_some(mailbox)).await,
        Method::GET if !is_modern => events(mailbox, server.report_to_session(exchange).map(|()| None)),
        Method::DELETE if !is_modern => {
            server.end_session(&exchange);
            body::empty(StatusCode::OK)
        }
        _ => {
            let mut response = body::empty(StatusCode::METHOD_NOT_ALLOWED);
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
            response
        }
    }
}

/// There is no mailbox for a client that takes no event stream.
async fn post(
    server: &Arc<Server>,
    exchange: Exchange,
    request: Request,
    mailbox: Option<Arc<Mailbox>>,
) -> Response {
    let (parts, incoming) = request.into_parts();
    let limit = server.gateway.limits().message_bytes;
    let packet = match body::read(incoming, limit).await {
        Ok(bytes) => Packet::parse(&bytes),
        Err(status @ StatusCode::PAYLOAD_TOO_LARGE) => {
            return refuse(status, None, &RpcError::too_large(limit));
        }
        Err(status) => {
            let problem = format!("The body did not arrive whole within {} s.", body::BODY_TIME.as_secs());
            return refuse(status, None, &RpcError::new(INVALID_REQUEST, problem));
        }
    };
    let batch = match packet {
        Packet::Single(Message::Request(request)) => {
            return single(server, request, exchange, &parts.headers, mailbox).await;
        }
        Packet::Single(Message::Invalid { id, error }) => {
            return refuse(StatusCode::BAD_REQUEST, id.as_deref(), &error);
        }
        Packet::Single(response) => vec![response],
        Packet::Batch(_) if header(&parts.headers, VERSION) == Some(MODERN) => {
            let error = RpcError::new(INVALID_REQUEST, "This revision has no batches.");
            return refuse(StatusCode::BAD_REQUEST, None, &error);
        }
        Packet::Batch(batch) => batch,
    };
    let batch = batch.into_iter().map(|message| accept(server, message, |_, _| exchange.clone())).collect();
    let response = batch_response(batch).map(|response| match response {
        Some(response) => (StatusCode::OK, Some(response)),
        None => (StatusCode::ACCEPTED, None),
    });
    respond(mailbox, response).await
}

async fn single(
    server: &Arc<Server>,
    request: message::Request,
    mut exchange: Exchange,
    headers: &HeaderMap,
    mailbox: Option<Arc<Mailbox>>,
) -> Response {
    let checked =
        Params::of(&request).and_then(|params| Ok((check_headers(&request, &params, headers)?, params)));
    let (is_modern, params) = match checked {
        Ok(checked) => checked,
        Err(error) => return refuse(StatusCode::BAD_REQUEST, request.id.as_deref(), &error),
    };
    exchange.is_modern = is_modern;
    let new_session = (!is_modern && request.method == "initialize")
        .then(|| format!("{}-{}", random_hex(16), params.initial_capabilities().0));
    let Some(mut pending) = server.accept(request, params, exchange) else {
        return body::empty(StatusCode::ACCEPTED);
    };
    let answer = async move {
        // Only the stateless revision takes a closed connection to mean cancellation.
        let on_disconnect = is_modern.then(|| pending.cancel.clone().drop_guard());
        let outcome = pending.answer().await;
        on_disconnect.map(|guard| guard.disarm());
        let status = match outcome.as_ref().err().filter(|_| is_modern).map(|error| error.code) {
            Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
            Some(MISSING_CAPABILITY) => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        };
        (status, Some(message::response(pending.id.get(), outcome.as_ref())))
    };
    let mut response = respond(mailbox, answer).await;
    if let Some(session) = new_session {
        response.headers_mut().insert(SESSION, session.try_into().expect("digits are a header value"));
    }
    response
}

/// Answers with JSON, unless another message comes before the response.
async fn respond(
    mailbox: Option<Arc<Mailbox>>,
    answer: impl Future<Output = (StatusCode, Option<String>)> + Send + 'static,
) -> Response {
    let mut answer = Box::pin(answer);
    let has_mail = |context: &mut Context<'_>| {
        mailbox.as_ref().is_some_and(|mailbox| mailbox.poll_mail(context).is_ready())
    };
    let ready = poll_fn(|context| match answer.poll_unpin(context) {
        Poll::Pending if has_mail(context) => Poll::Ready(None),
        polled => polled.map(Some),
    });
    match (ready.await, mailbox.filter(|mailbox| !mailbox.is_empty())) {
        (Some((status, response)), None) => {
            response.map_or_else(|| body::empty(status), |json| body::json(status, json))
        }
        (Some((_, response)), Some(mailbox)) => events(mailbox, std::future::ready(response)),
        (None, mailbox) => events(mailbox.unwrap_or_default(), answer.map(|(_, response)| response)),
    }
}

/// Whether the request is a stateless one, whose headers must then mirror its body.
fn check_headers(request: &message::Request, params: &Params, headers: &HeaderMap) -> Result<bool, RpcError> {
    let version = header(headers, VERSION);
    let is_legacy = |version: Option<&str>| version.is_none_or(|version| LEGACY.contains(&version));
    if params.version().is_none() && request.method != "server/discover" {
        match version {
            _ if is_legacy(version) || (request.method == "initialize" && version != Some(MODERN)) => {
                return Ok(false);
            }
            Some(other) if other != MODERN => return Err(revision::unsupported(other)),
            _ => {}
        }
    }
    if request.id.is_none() {
        return Ok(true);
    }
    let mirrors = |name: &str, sent: Option<&str>, expected: Option<&str>| match expected {
        Some(expected) if sent != Some(expected) => Err(RpcError::new(
            HEADER_MISMATCH,
            format!("The header `{name}` is missing, or differs from the body."),
        )),
        _ => Ok(()),
    };
    mirrors("MCP-Protocol-Version", version, params.version())?;
    params.check_modern()?;
    mirrors("Mcp-Method", header(headers, METHOD), Some(&request.method))?;
    let name = match request.method.as_str() {
        "tools/call" | "prompts/get" => params.name.as_deref(),
        "resources/read" => params.uri.as_deref(),
        _ => None,
    };
    mirrors("Mcp-Name", header(headers, NAME).and_then(revision::decode_header).as_deref(), name)?;
    Ok(true)
}

/// The messages that `work` sends, then its response.
fn events(mailbox: Arc<Mailbox>, work: impl Future<Output = Option<String>> + Send + 'static) -> Response {
    let batches = stream::unfold(Some((mailbox, Box::pin(work))), |state| async {
        let (mailbox, mut work) = state?;
        tokio::select! {
            biased;
            () = poll_fn(|context| mailbox.poll_mail(context)) => Some((mailbox.take(), Some((mailbox, work)))),
            response = &mut work => Some((mailbox.take().into_iter().chain(response).collect(), None)),
        }
    });
    body::events(batches.flat_map(stream::iter))
}

/// The messages that go out ahead of a response. Most requests have none, so it starts without a buffer.
#[derive(Default)]
struct Mailbox {
    messages: Mutex<Vec<String>>,
    reader: AtomicWaker,
}

impl Mailbox {
    fn outbox(self: &Arc<Self>) -> Outbox {
        let mailbox = self.clone();
        Arc::new(move |message| {
            let mut messages = mailbox.messages.lock();
            if messages.len() < BACKLOG {
                messages.push(message);
                mailbox.reader.wake();
            }
        })
    }

    fn poll_mail(&self, context: &Context<'_>) -> Poll<()> {
        self.reader.register(context.waker());
        if self.is_empty() { Poll::Pending } else { Poll::Ready(()) }
    }

    fn is_empty(&self) -> bool {
        self.messages.lock().is_empty()
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.messages.lock())
    }
}

fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

fn refuse(status: StatusCode, id: Option<&RawValue>, error: &RpcError) -> Response {
    body::json(status, message::failure(id, error))
}
