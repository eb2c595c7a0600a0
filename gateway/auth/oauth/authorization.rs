//! A client's request for access, from its check to the code that answers it.

use std::sync::Arc;

use parking_lot::Mutex;
use url::Url;

use super::clients::Client;
use super::issuer::is_own_resource;
use super::{Authority, Form, redirect};
use crate::auth::blocking;
use crate::auth::grants::Consent;
use crate::caller::Scope;
use crate::net::address::is_loopback_http;

/// The length of a SHA-256 hash in base64.
const CHALLENGE_LENGTH: usize = 43;

/// A request whose client and redirect belong together.
#[derive(Clone)]
pub struct Authorization {
    pub client: Client,
    pub redirect: Url,
    state: Option<String>,
    challenge: String,
    issuer: String,
}

pub struct Rejection {
    pub reason: String,
    /// The address that tells the client, once its redirect is known to be its own.
    pub report: Option<Url>,
}

pub(super) struct Code {
    pub consent: Consent,
    pub challenge: String,
    /// The caller that its first use made.
    pub redeemed: Mutex<Option<String>>,
}

impl Authority {
    pub async fn authorization(&self, query: &Form, issuer: String) -> Result<Authorization, Rejection> {
        let unreported = |reason: &str| Rejection { reason: reason.to_owned(), report: None };
        if query.has_repeats() {
            return Err(unreported("The request repeats a parameter."));
        }
        let id = query
            .get("client_id")
            .ok_or_else(|| unreported("The request has no `client_id`. Start from the client."))?;
        let client = self.client(id).await.map_err(|reason| unreported(&reason))?;
        let redirect = match (query.get("redirect_uri"), &client.redirects[..]) {
            (None, [only]) => Some(only.as_str()),
            (given, registered) => {
                given.filter(|given| registered.iter().any(|uri| redirect::matches(uri, given)))
            }
        };
        let redirect = redirect
            .and_then(redirect::parse)
            .ok_or_else(|| unreported("The `redirect_uri` is not one that this client registered."))?;
        let (state, challenge) =
            (query.get("state").map(str::to_owned), query.get("code_challenge").unwrap_or_default());
        let authorization =
            Authorization { client, redirect, state, challenge: challenge.to_owned(), issuer };
        let (error, reason) = if query.get("response_type") != Some("code") {
            ("unsupported_response_type", "The `response_type` has to be `code`.".to_owned())
        } else if query.get("code_challenge_method") != Some("S256") || challenge.len() != CHALLENGE_LENGTH {
            ("invalid_request", "The request needs a PKCE `code_challenge`, with the method S256.".to_owned())
        } else if !query.all("resource").all(|resource| is_own_resource(resource, &authorization.issuer)) {
            ("invalid_target", format!("The `resource` has to be {}/mcp.", authorization.issuer))
        } else {
            return Ok(authorization);
        };
        Err(Rejection {
            report: Some(authorization.answer(&[("error", error), ("error_description", &reason)])),
            reason,
        })
    }

    async fn client(&self, id: &str) -> Result<Client, String> {
        if Client::is_document(id) {
            return self
                .documents
                .client(id)
                .await
                .map_err(|cause| format!("The client's metadata document cannot be used: {cause}."));
        }
        let (store, id) = (self.store.clone(), id.to_owned());
        match blocking(move || Client::load(&store, &id)).await {
            Ok(client) => client.ok_or_else(|| {
                "This client is not registered. Remove the gateway from the client, and add it again."
                    .to_owned()
            }),
            Err(error) => {
                crate::warn(error);
                Err(super::STORAGE_FAULT.to_owned())
            }
        }
    }

    /// The address that hands the client its code.
    pub fn allow(&self, authorization: &Authorization, scope: Scope) -> Url {
        let consent = Consent {
            client_id: authorization.client.id.clone(),
            client_name: authorization.client.name.clone(),
            redirect: authorization.redirect.to_string(),
            audience: self.issuer.audience(),
            scope,
        };
        let code = Code { consent, challenge: authorization.challenge.clone(), redeemed: Mutex::default() };
        authorization.answer(&[("code", &self.codes.issue(Arc::new(code)))])
    }
}

impl Authorization {
    /// The address that tells the client no.
    pub fn deny(&self) -> Url {
        self.answer(&[("error", "access_denied"), ("error_description", "The owner did not allow it.")])
    }

    /// The site that vouches for the client's name, if one does.
    pub fn publisher(&self) -> Option<String> {
        Url::parse(&self.client.id).ok()?.host_str().map(str::to_owned)
    }

    /// Whether the code goes to a program on the browser's machine, which could be any.
    pub fn is_native(&self) -> bool {
        self.redirect.scheme() != "https"
    }

    /// The part of the redirect that says who receives the code.
    pub fn receiver(&self) -> String {
        match self.redirect.host_str() {
            Some(host) if !self.is_native() || is_loopback_http(&self.redirect) => host.to_owned(),
            _ => format!("{}:", self.redirect.scheme()),
        }
    }

    fn answer(&self, fields: &[(&str, &str)]) -> Url {
        let (mut url, state) = (self.redirect.clone(), self.state.as_ref().map(|state| ("state", state)));
        url.query_pairs_mut().extend_pairs(fields).extend_pairs(state).append_pair("iss", &self.issuer);
        url
    }
}
