//! Which path leads where, and who may pass.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Either, StreamBody};
use hyper::header::{HeaderMap, HeaderValue, ORIGIN, WWW_AUTHENTICATE};
use hyper::{Method, StatusCode};

use super::{guard, mcp};
use crate::auth::oauth::{Authority, Endpoint, Issuer};
use crate::auth::{Authenticator, Pass};
use crate::caller::Caller;
use crate::dashboard::{Dashboard, Page};
use crate::net::body::{self, Body, Request, Response};
use crate::process::Jobs;
use crate::protocol::message::{self, INVALID_REQUEST, RpcError};
use crate::server::Server;

pub struct Site {
    pub server: Arc<Server>,
    pub authenticator: Arc<Authenticator>,
    pub authority: Arc<Authority>,
    pub dashboard: Arc<Dashboard>,
}

impl Site {
    pub fn new(server: Arc<Server>, issuer: Issuer) -> Arc<Self> {
        let store = &server.gateway.services.store;
        let authenticator = Authenticator::new(store, issuer.audiences());
        let services = server.gateway.services.clone();
        authenticator.when_revoked(move |caller| end_jobs(&services.jobs, caller));
        let authority = Arc::new(Authority::new(store.clone(), issuer));
        let dashboard = Dashboard::new(server.gateway.clone(), authority.clone(), authenticator.clone());
        Arc::new(Self { server, authenticator, authority, dashboard })
    }

    pub(super) async fn route(&self, request: Request) -> Response {
        if !guard::is_own_host(request.headers(), &self.authority.issuer) {
            return refuse(StatusCode::FORBIDDEN, guard::FOREIGN_HOST);
        }
        if is_endpoint(request.uri().path()) && !request.headers().contains_key(ORIGIN) {
            return self.call(request).await;
        }
        // Boxed, so that the future of an ordinary call stays small.
        Box::pin(self.route_other(request)).await
    }

    async fn route_other(&self, request: Request) -> Response {
        let (issuer, uri) = (&self.authority.issuer, request.uri().clone());
        // A proxy that offers the gateway under a path may or may not strip it.
        let path = uri
            .path()
            .strip_prefix(issuer.prefix())
            .filter(|rest| rest.starts_with('/'))
            .unwrap_or(uri.path());
        if is_endpoint(path) {
            let Some(origin) = request.headers().get(ORIGIN).cloned() else {
                return self.call(request).await;
            };
            if !guard::may_call(
                &origin,
                issuer,
                &self.server.gateway.catalog().settings.flow.http.allowed_origins,
            ) {
                return refuse(StatusCode::FORBIDDEN, guard::FOREIGN_ORIGIN);
            }
            return guard::shared(origin, request, |request| self.call(request)).await;
        }
        if let Some(endpoint) = Endpoint::at(path, issuer.prefix()) {
            let serve = |request| self.authority.serve(endpoint, request);
            return guard::shared(HeaderValue::from_static("*"), request, serve).await;
        }
        match Page::at(path, request.method()) {
            Some(_)
                if request.method() == Method::POST && !guard::is_same_origin(request.headers(), issuer) =>
            {
                refuse(StatusCode::FORBIDDEN, "Only the gateway's own pages can post here.")
            }
            Some(page) => self.dashboard.serve(page, request).await,
            None => refuse(StatusCode::NOT_FOUND, "The endpoint is /mcp."),
        }
    }

    async fn call(&self, request: Request) -> Response {
        let pass = match self.authenticator.pass(request.headers()).await {
            Ok(Some(pass)) => pass,
            Ok(None) => return self.unauthorized(request.headers()),
            Err(error) => {
                crate::warn(error);
                return refuse(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "Tokens cannot be checked. The gateway's terminal says why.",
                );
            }
        };
        tokio::select! {
            biased;
            response = mcp::serve(&self.server, pass.caller.clone(), request) => response.map(|body| self.until_revoked(body, &pass)),
            () = pass.revoked.cancelled() => challenge(r#"Bearer error="invalid_token""#.to_owned(), "The token was revoked during the call."),
        }
    }

    /// An event stream sends nothing more once its caller is revoked, and ends.
    fn until_revoked(&self, body: Body, pass: &Pass) -> Body {
        let Either::Right(events) = body else { return body };
        let state = (events, self.authenticator.clone(), pass.revoked.clone());
        let frames = stream::unfold(state, |(mut events, authenticator, revoked)| async {
            let frame = revoked.run_until_cancelled(events.frame()).await??;
            authenticator.catch_up().await;
            (!revoked.is_cancelled()).then_some((frame, (events, authenticator, revoked)))
        });
        Either::Right(StreamBody::new(frames.fuse()).boxed_unsync())
    }

    fn unauthorized(&self, headers: &HeaderMap) -> Response {
        let advice = "Sign in with OAuth, or send a valid token as `Authorization: Bearer TOKEN`. `toolgate token create NAME` makes one.";
        challenge(self.authority.challenge(headers), advice)
    }
}

/// They would go on acting for a caller that has no access, and pass to the next token of its name.
fn end_jobs(jobs: &Jobs, caller: &Caller) {
    for job in jobs.list(Some(&caller.id)).iter().flat_map(|job| jobs.find(None, &job.id)) {
        job.stop();
        jobs.forget(&job);
    }
}

fn is_endpoint(path: &str) -> bool {
    matches!(path, "/mcp" | "/mcp/")
}

fn challenge(header: String, reason: &str) -> Response {
    let mut response = refuse(StatusCode::UNAUTHORIZED, reason);
    response.headers_mut().extend(header.try_into().ok().map(|value: HeaderValue| (WWW_AUTHENTICATE, value)));
    response
}

fn refuse(status: StatusCode, reason: &str) -> Response {
    body::json(status, message::failure(None, &RpcError::new(INVALID_REQUEST, reason)))
}
