//! Request and response bodies.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Either, Full, Limited, StreamBody};
use hyper::StatusCode;
use hyper::body::{Body as _, Frame, Incoming};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue};

pub type Body = Either<Full<Bytes>, UnsyncBoxBody<Bytes, Infallible>>;
pub type Request = hyper::Request<Incoming>;
pub type Response = hyper::Response<Body>;

pub const BODY_TIME: Duration = Duration::from_secs(60);
const DISCARD_TIME: Duration = Duration::from_secs(5);
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// The whole body, or the status that refuses it.
pub async fn read(mut body: Incoming, limit: usize) -> Result<Bytes, StatusCode> {
    if body.size_hint().lower() <= limit as u64 {
        match tokio::time::timeout(BODY_TIME, Limited::new(&mut body, limit).collect()).await {
            Ok(Ok(collected)) => return Ok(collected.to_bytes()),
            Ok(Err(error)) if error.is::<http_body_util::LengthLimitError>() => {}
            Ok(Err(_)) => return Err(StatusCode::BAD_REQUEST),
            Err(_) => return Err(StatusCode::REQUEST_TIMEOUT),
        }
    }
    // Most clients read no response until they have sent everything.
    tokio::spawn(tokio::time::timeout(
        DISCARD_TIME,
        async move { while let Some(Ok(_)) = body.frame().await {} },
    ));
    Err(StatusCode::PAYLOAD_TOO_LARGE)
}

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Either::Left(Full::default()));
    *response.status_mut() = status;
    response
}

pub fn full(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = empty(status).map(|_| Either::Left(Full::new(body.into())));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn json(status: StatusCode, body: String) -> Response {
    full(status, "application/json", body)
}

/// Server-sent events, one for each message, with comments in between that keep tunnels from closing.
pub fn events(messages: impl Stream<Item = String> + Send + 'static) -> Response {
    let opening = futures_util::stream::iter([":\n\n".to_owned()]);
    let events = futures_util::stream::unfold(Box::pin(messages), |mut messages| async {
        let event = match tokio::time::timeout(KEEP_ALIVE, messages.next()).await {
            // A line break would end the event, and in JSON it is only spacing.
            Ok(message) => format!("event: message\ndata: {}\n\n", message?.replace(['\r', '\n'], " ")),
            Err(_) => ":\n\n".to_owned(),
        };
        Some((event, messages))
    });
    let frames = opening.chain(events).map(|event| Ok(Frame::data(event.into())));
    let mut response = Response::new(Either::Right(StreamBody::new(frames).boxed_unsync()));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache, no-transform"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}
