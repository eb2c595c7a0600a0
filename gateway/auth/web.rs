//! The requests that signing in makes: small, short, and never redirected.

use std::error::Error;
use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use tokio::task::spawn_blocking;
use url::Url;

use crate::net::http_client;

const REQUEST_TIME: Duration = Duration::from_secs(15);
const LONGEST_ANSWER: usize = 64 << 10;

/// Makes one request to `url`. The error says why it has no answer.
pub(super) async fn send(
    url: &str,
    request: impl FnOnce(&Client, Url) -> RequestBuilder,
) -> Result<Response, String> {
    let url = Url::parse(url).map_err(|error| error.to_string())?;
    send_with(http_client(&url), url, request).await
}

pub(super) async fn send_with(
    builder: ClientBuilder,
    url: Url,
    request: impl FnOnce(&Client, Url) -> RequestBuilder,
) -> Result<Response, String> {
    let origin = url.origin().ascii_serialization();
    let unreachable = |error: &dyn Error| format!("cannot reach {origin}: {}", cause(error));
    // Building a client reads the system's certificates from disk.
    let client = spawn_blocking(|| builder.redirect(Policy::none()).timeout(REQUEST_TIME).build()).await;
    let client = client.map_err(|error| unreachable(&error))?.map_err(|error| unreachable(&error))?;
    request(&client, url).send().await.map_err(|error| unreachable(&error))
}

pub(super) async fn json<T: DeserializeOwned>(response: Response) -> Result<T, String> {
    let body = Limited::new(reqwest::Body::from(response), LONGEST_ANSWER).collect().await;
    let bytes = body.map_err(|error| cause(&*error))?.to_bytes();
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .map_err(|error| format!("the answer is not the JSON expected: {error}"))
}

/// The innermost error, which is the one that says what happened.
fn cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
