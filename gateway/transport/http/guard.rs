//! The Host and Origin checks, which keep web pages away from a local server, and CORS for those let in.

use hyper::header::{self, HeaderMap, HeaderValue, ORIGIN};
use hyper::{Method, StatusCode};
use url::Url;

use crate::auth::oauth::{Issuer, host};
use crate::net::address::{is_loopback_host, literal};
use crate::net::body::{self, Request, Response};

pub const FOREIGN_HOST: &str =
    "This Host is not allowed. Behind a tunnel, start the gateway with --public-url.";
pub const FOREIGN_ORIGIN: &str =
    "This Origin is not allowed. The owner can add it to `http.allowed_origins`.";

/// DNS rebinding needs a name, so any literal address may be the Host.
pub fn is_own_host(headers: &HeaderMap, issuer: &Issuer) -> bool {
    let is_ours =
        |name: &str| literal(name).is_some() || is_loopback_host(name) || issuer.is_public_host(name);
    host(headers).is_some_and(|host| is_ours(host.host()))
}

/// Whether a page from `origin` may call the endpoint. It still needs a token.
pub fn may_call(origin: &HeaderValue, issuer: &Issuer, allowed: &[String]) -> bool {
    // The origins of extensions and desktop apps have schemes of their own, which `Url::origin` hides.
    fn site(url: &Url) -> (&str, Option<&str>, Option<u16>) {
        (url.scheme(), url.host_str(), url.port())
    }
    parse(origin).is_some_and(|origin| {
        origin.host_str().is_some_and(is_loopback_host)
            || is_public(&origin, issuer)
            || allowed.iter().any(|listed| Url::parse(listed).is_ok_and(|url| site(&url) == site(&origin)))
    })
}

/// Whether the request comes from one of the gateway's own pages, or from no page at all. Another port
/// on this machine is foreign: an agent's dev server runs there.
pub fn is_same_origin(headers: &HeaderMap, issuer: &Issuer) -> bool {
    let own = host(headers).and_then(|host| Url::parse(&format!("http://{host}")).ok());
    let is_own =
        |origin: Url| is_public(&origin, issuer) || own.is_some_and(|own| own.origin() == origin.origin());
    headers.get(ORIGIN).is_none_or(|origin| parse(origin).is_some_and(is_own))
}

fn parse(origin: &HeaderValue) -> Option<Url> {
    Url::parse(origin.to_str().ok()?).ok()
}

fn is_public(origin: &Url, issuer: &Issuer) -> bool {
    issuer.public.as_ref().is_some_and(|public| public.url.origin() == origin.origin())
}

/// Lets pages from `origin` send the request and read its answer. No cookie is ever involved.
pub async fn shared(
    origin: HeaderValue,
    request: Request,
    serve: impl AsyncFnOnce(Request) -> Response,
) -> Response {
    let mut response =
        if request.method() == Method::OPTIONS { preflight(&request) } else { serve(request).await };
    let exposed = "mcp-session-id, mcp-protocol-version, www-authenticate, retry-after";
    response.headers_mut().extend([
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(exposed)),
        (header::VARY, HeaderValue::from_static("origin")),
    ]);
    response
}

fn preflight(request: &Request) -> Response {
    let mut response = body::empty(StatusCode::NO_CONTENT);
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, 600.into());
    // A tool's arguments can be mirrored in headers of any name.
    if let Some(asked) = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    response
}
