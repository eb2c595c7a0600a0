//! The JSON endpoints: metadata, registration, tokens and revocation.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use hyper::header::{
    ALLOW, CACHE_CONTROL, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE,
};
use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use super::clients::{Client, Metadata};
use super::form::LONGEST_BODY;
use super::issuer::is_own_resource;
use super::{AUTHORIZE_PATH, Authority, Form, STORAGE_FAULT, redirect};
use crate::auth::grants::{ACCESS_LIFETIME, Tokens};
use crate::auth::{challenge_of, credentials, hash, new_secret};
use crate::net::body::{self, Request, Response};
use crate::store::{now, random_hex};

const CLIENT_METHODS: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];
const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];

#[derive(Clone, Copy, PartialEq)]
pub enum Endpoint {
    ResourceMetadata,
    ServerMetadata,
    Register,
    Token,
    Revoke,
}

impl Endpoint {
    /// Clients differ on where the endpoint's path goes in a well-known one, so every order is served.
    pub fn at(path: &str, prefix: &str) -> Option<Self> {
        let path = path.trim_end_matches('/');
        let Some(document) = path.strip_prefix("/mcp").unwrap_or(path).strip_prefix("/.well-known/") else {
            let posts = [("/register", Self::Register), ("/token", Self::Token), ("/revoke", Self::Revoke)];
            return posts.into_iter().find_map(|(own, endpoint)| (own == path).then_some(endpoint));
        };
        let document = document.strip_suffix("/mcp").unwrap_or(document);
        match document.strip_suffix(prefix).unwrap_or(document) {
            "oauth-protected-resource" => Some(Self::ResourceMetadata),
            "oauth-authorization-server" => Some(Self::ServerMetadata),
            _ => None,
        }
    }
}

/// An OAuth error.
struct Fault {
    status: StatusCode,
    error: &'static str,
    description: String,
    header: Option<(HeaderName, HeaderValue)>,
}

fn fault(error: &'static str, description: impl Into<String>) -> Fault {
    Fault { status: StatusCode::BAD_REQUEST, error, description: description.into(), header: None }
}

impl From<crate::Error> for Fault {
    fn from(error: crate::Error) -> Self {
        crate::warn(error);
        Self { status: StatusCode::INTERNAL_SERVER_ERROR, ..fault("server_error", STORAGE_FAULT) }
    }
}

impl Authority {
    /// The `WWW-Authenticate` header of a 401.
    pub fn challenge(&self, headers: &HeaderMap) -> String {
        let error = if credentials(headers, "bearer").is_some() { r#"error="invalid_token", "# } else { "" };
        format!(
            r#"Bearer {error}resource_metadata="{}/.well-known/oauth-protected-resource/mcp""#,
            self.issuer.url(headers)
        )
    }

    pub async fn serve(self: &Arc<Self>, endpoint: Endpoint, request: Request) -> Response {
        let mut response = match self.answer(endpoint, request).await {
            Ok(answer) if endpoint == Endpoint::Register => {
                body::json(StatusCode::CREATED, answer.to_string())
            }
            Ok(answer) => body::json(StatusCode::OK, answer.to_string()),
            Err(Fault { status, error, description, header }) => {
                let mut response = body::json(
                    status,
                    json!({ "error": error, "error_description": description }).to_string(),
                );
                response.headers_mut().extend(header);
                response
            }
        };
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
    }

    async fn answer(self: &Arc<Self>, endpoint: Endpoint, request: Request) -> Result<Value, Fault> {
        let (parts, incoming) = request.into_parts();
        let issuer = self.issuer.url(&parts.headers);
        match endpoint {
            Endpoint::ResourceMetadata => return Ok(resource_metadata(&issuer)),
            Endpoint::ServerMetadata => return Ok(server_metadata(&issuer)),
            _ if parts.method == Method::POST => {}
            _ => {
                let header = Some((ALLOW, HeaderValue::from_static("POST")));
                return Err(Fault {
                    status: StatusCode::METHOD_NOT_ALLOWED,
                    header,
                    ..fault("invalid_request", "Use POST.")
                });
            }
        }
        let bytes = body::read(incoming, LONGEST_BODY).await.map_err(|status| Fault {
            status,
            ..fault("invalid_request", format!("Send the whole body, of at most {LONGEST_BODY} bytes."))
        })?;
        let this = self.clone();
        let work = tokio::task::spawn_blocking(move || match endpoint {
            Endpoint::Register => this.register(&bytes),
            Endpoint::Revoke => this.revoke(&Form::parse(&bytes), &parts.headers),
            _ => this.token(&Form::parse(&bytes), &parts.headers, &issuer),
        });
        work.await.map_err(|error| crate::Code::Internal.error(error.to_string()))?
    }

    fn register(&self, bytes: &[u8]) -> Result<Value, Fault> {
        let metadata: Metadata = serde_json::from_slice(bytes).map_err(|error| {
            fault("invalid_client_metadata", format!("The body is not a client's metadata in JSON: {error}."))
        })?;
        // A client that names no method, or another, is told that it has none.
        let asked = metadata.token_endpoint_auth_method.as_deref();
        let method = CLIENT_METHODS.into_iter().find(|method| Some(*method) == asked).unwrap_or("none");
        let mut client = metadata
            .client(random_hex(16))
            .map_err(|reason| fault("invalid_redirect_uri", format!("{reason}.")))?;
        self.registrations.take().map_err(|wait| Fault {
            status: StatusCode::TOO_MANY_REQUESTS,
            header: Some((RETRY_AFTER, wait.into())),
            ..fault(
                "temporarily_unavailable",
                format!("Too many registrations. Try again in {wait} seconds."),
            )
        })?;
        let mut answer = json!({
            "client_id": client.id,
            "client_id_issued_at": now() / 1000,
            "client_name": client.name,
            "redirect_uris": client.redirects,
            "grant_types": GRANT_TYPES,
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        if method != "none" {
            let secret = new_secret();
            client.secret_hash = Some(hash(&secret));
            answer["client_secret"] = secret.into();
            answer["client_secret_expires_at"] = 0.into();
        }
        client.save(&self.store)?;
        Ok(answer)
    }

    fn token(&self, form: &Form, headers: &HeaderMap, issuer: &str) -> Result<Value, Fault> {
        let grant_type = required(form, "grant_type")?;
        if !GRANT_TYPES.contains(&grant_type) {
            return Err(fault("unsupported_grant_type", "Use `authorization_code` or `refresh_token`."));
        }
        let client_id = self.authenticate(form, headers)?;
        if !form.all("resource").all(|resource| is_own_resource(resource, issuer)) {
            return Err(fault("invalid_target", format!("The `resource` has to be {issuer}/mcp.")));
        }
        let tokens = if grant_type == "refresh_token" {
            let is_ours = |audience: &str| self.issuer.audiences().iter().any(|own| own == audience);
            let tokens =
                self.store.grants().refresh(required(form, "refresh_token")?, &client_id, is_ours)?;
            tokens.ok_or_else(|| {
                fault("invalid_grant", "The refresh token is unknown, expired or revoked. Sign in again.")
            })?
        } else {
            self.redeem(form, &client_id)?
        };
        Ok(json!({
            "access_token": tokens.access,
            "token_type": "Bearer",
            "expires_in": ACCESS_LIFETIME.as_secs(),
            "refresh_token": tokens.refresh,
        }))
    }

    fn redeem(&self, form: &Form, client_id: &str) -> Result<Tokens, Fault> {
        let invalid = |description| Err(fault("invalid_grant", description));
        let Some(code) =
            self.codes.get(required(form, "code")?).filter(|code| code.consent.client_id == client_id)
        else {
            return invalid("The code is unknown or expired, or another client's.");
        };
        if challenge_of(required(form, "code_verifier")?) != code.challenge {
            return invalid("The `code_verifier` does not match the challenge.");
        }
        // OAuth 2.1 lets a client leave it out, since PKCE does its job.
        if form
            .get("redirect_uri")
            .is_some_and(|uri| redirect::parse(uri).is_none_or(|uri| uri.as_str() != code.consent.redirect))
        {
            return invalid("The `redirect_uri` is not the one that the code was sent to.");
        }
        let mut redeemed = code.redeemed.lock();
        if let Some(caller) = &*redeemed {
            self.store.grants().revoke_copied(caller, "code")?;
            return invalid("The code was used before. Sign in again.");
        }
        let (caller, tokens) = self.store.grants().grant(&code.consent)?;
        *redeemed = Some(caller);
        Ok(tokens)
    }

    /// RFC 7009: an unknown token is no error.
    fn revoke(&self, form: &Form, headers: &HeaderMap) -> Result<Value, Fault> {
        self.store.grants().give_up(required(form, "token")?, &self.authenticate(form, headers)?)?;
        Ok(json!({}))
    }

    /// The client's id. One with a metadata document is a public client, whatever it declares.
    fn authenticate(&self, form: &Form, headers: &HeaderMap) -> Result<String, Fault> {
        if form.has_repeats() {
            return Err(fault("invalid_request", "The request repeats a parameter."));
        }
        let posted = || {
            let id = form
                .get("client_id")
                .map(str::to_owned)
                .or_else(|| asserted_id(form.get("client_assertion")?))?;
            Some((id, form.get("client_secret").unwrap_or_default().to_owned()))
        };
        let (id, secret) = basic_credentials(headers).or_else(posted).unwrap_or_default();
        let has_secret =
            |client: Client| client.secret_hash.is_none_or(|known| known.ct_eq(&hash(&secret)).into());
        if Client::is_document(&id) || Client::load(&self.store, &id)?.is_some_and(has_secret) {
            return Ok(id);
        }
        Err(Fault {
            status: StatusCode::UNAUTHORIZED,
            header: credentials(headers, "basic")
                .map(|_| (WWW_AUTHENTICATE, HeaderValue::from_static(r#"Basic realm="toolgate""#))),
            ..fault(
                "invalid_client",
                "The `client_id` is missing or unknown, or its secret is wrong. Register again.",
            )
        })
    }
}

fn required<'a>(form: &'a Form, name: &str) -> Result<&'a str, Fault> {
    form.get(name).ok_or_else(|| fault("invalid_request", format!("The form has no `{name}`.")))
}

fn basic_credentials(headers: &HeaderMap) -> Option<(String, String)> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(credentials(headers, "basic")?).ok()?).ok()?;
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    pair.split_once(':').map(|(id, secret)| (decoded(id), decoded(secret)))
}

/// A client that signs an assertion may name itself only there. It proves no more than `client_id` does.
fn asserted_id(assertion: &str) -> Option<String> {
    let claims: Value =
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(assertion.split('.').nth(1)?).ok()?).ok()?;
    claims["sub"].as_str().map(str::to_owned)
}

/// RFC 9728.
fn resource_metadata(issuer: &str) -> Value {
    json!({
        "resource": format!("{issuer}/mcp"),
        "resource_name": "toolgate",
        "authorization_servers": [issuer],
        "bearer_methods_supported": ["header"],
    })
}

/// RFC 8414.
fn server_metadata(issuer: &str) -> Value {
    json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}{AUTHORIZE_PATH}"),
        "token_endpoint": format!("{issuer}/token"),
        "registration_endpoint": format!("{issuer}/register"),
        "revocation_endpoint": format!("{issuer}/revoke"),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": CLIENT_METHODS,
        "revocation_endpoint_auth_methods_supported": CLIENT_METHODS,
        "client_id_metadata_document_supported": true,
        "authorization_response_iss_parameter_supported": true,
    })
}
