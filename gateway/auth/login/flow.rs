//! One run of the authorization code flow, with the browser coming back to a loopback port.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use hyper::StatusCode;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::Url;

use super::discovery::{Discovered, Server, discover, lists};
use super::stored::{self, Login};
use super::tokens::{Client, answer, describe};
use crate::auth::{challenge_of, web};
use crate::net::body::{self, Request};
use crate::store::{Store, random_hex};

/// What the owner may choose; the rest is discovered.
pub struct Wishes {
    pub scopes: Vec<String>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// 0 picks a free one.
    pub callback_port: u16,
}

/// The parameters with which the browser comes back.
pub struct Callback(HashMap<String, String>);

pub struct Attempt {
    /// The page that the owner has to open.
    pub page: Url,
    upstream: Url,
    server: Server,
    client: Client,
    listener: TcpListener,
    redirect: String,
    state: String,
    verifier: String,
}

impl Attempt {
    pub async fn begin(upstream: Url, wishes: Wishes) -> anyhow::Result<Self> {
        let Discovered { resource, scopes, server } = discover(&upstream).await?;
        let mut scopes = if wishes.scopes.is_empty() { scopes } else { wishes.scopes };
        // Alone, it would replace the server's default scopes.
        let offline = "offline_access".to_owned();
        if !scopes.is_empty() && !scopes.contains(&offline) && lists(&server.scopes_supported, &offline) {
            scopes.push(offline);
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, wishes.callback_port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {}", wishes.callback_port))?;
        let redirect = format!("http://{}/callback", listener.local_addr()?);
        let methods = &server.token_endpoint_auth_methods_supported;
        let mut client = Client {
            id: wishes.client_id.unwrap_or_default(),
            secret: wishes.client_secret,
            posts_secret: lists(methods, "client_secret_post") && !lists(methods, "client_secret_basic"),
            resource,
            token_endpoint: server.token_endpoint.clone(),
            revocation_endpoint: server.revocation_endpoint.clone(),
        };
        if client.id.is_empty() {
            register(&server, &redirect, &scopes, &mut client).await?;
        }
        let (state, verifier) = (random_hex(16), random_hex(32));
        let mut page = Url::parse(&server.authorization_endpoint)?;
        page.query_pairs_mut()
            .extend_pairs([
                ("response_type", "code"),
                ("client_id", &client.id),
                ("redirect_uri", &redirect),
                ("state", &state),
                ("code_challenge", &challenge_of(&verifier)),
                ("code_challenge_method", "S256"),
                ("resource", &client.resource),
            ])
            .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))));
        Ok(Self { page, upstream, server, client, listener, redirect, state, verifier })
    }

    /// Waits for the browser. Requests that are not this attempt's are turned away.
    pub async fn callback(&self) -> anyhow::Result<Callback> {
        let mut visits = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => drop(visits.spawn(visit(accepted?.0, self.state.clone()))),
                Some(visit) = visits.join_next() => if let Ok(Some(callback)) = visit {
                    return Ok(callback);
                }
            }
        }
    }

    /// The callback in an address that the owner copied from a browser on another machine.
    pub fn pasted(&self, address: &str) -> Option<Callback> {
        Callback::parse(Url::parse(address.trim()).ok()?.query()?, &self.state)
    }

    pub async fn finish(self, callback: Callback, store: &Arc<Store>, name: &str) -> anyhow::Result<()> {
        let field = |name: &str| callback.0.get(name).map(String::as_str);
        let is_optional = self.server.authorization_response_iss_parameter_supported != Some(true);
        ensure!(
            field("iss").map_or(is_optional, |issuer| issuer == self.server.issuer),
            "the answer does not come from {:?}, so it was not used",
            self.server.issuer
        );
        let Some(code) = field("code") else {
            bail!("the sign-in was refused ({})", describe(field("error"), field("error_description")));
        };
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.redirect),
            ("code_verifier", &self.verifier),
        ];
        let issued = self.client.request(&form).await.context("the server gave no token")?;
        let _lock = stored::lock(store, name).await?;
        Ok(Login::new(&self.upstream, self.client, issued).save(store, name).await?)
    }
}

impl Callback {
    fn parse(query: &str, state: &str) -> Option<Self> {
        let fields: HashMap<String, String> = serde_urlencoded::from_str(query).ok()?;
        (fields.get("state")? == state).then_some(Self(fields))
    }
}

async fn visit(stream: TcpStream, state: String) -> Option<Callback> {
    let found = parking_lot::Mutex::new(None);
    let service = service_fn(|request: Request| {
        let callback = request.uri().query().and_then(|query| Callback::parse(query, &state));
        let (status, text) = match callback {
            Some(_) => (
                StatusCode::OK,
                "toolgate has the answer. You can close this tab and return to the terminal.",
            ),
            None => (StatusCode::BAD_REQUEST, "This is not the sign-in that toolgate is waiting for."),
        };
        *found.lock() = callback;
        std::future::ready(Ok::<_, Infallible>(body::full(status, "text/plain; charset=utf-8", text)))
    });
    let _ = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service).await;
    found.into_inner()
}

async fn register(
    server: &Server,
    redirect: &str,
    scopes: &[String],
    client: &mut Client,
) -> anyhow::Result<()> {
    const BY_HAND: &str = "create an OAuth app there, then pass --client-id and --callback-port";
    let endpoint = server
        .registration_endpoint
        .as_ref()
        .with_context(|| format!("the server does not register clients; {BY_HAND}"))?;
    let mut methods = ["none", "client_secret_basic", "client_secret_post"].into_iter();
    let method = methods.find(|method| lists(&server.token_endpoint_auth_methods_supported, method));
    let mut metadata = json!({
        "client_name": "toolgate",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method.unwrap_or("client_secret_basic"),
    });
    if !scopes.is_empty() {
        metadata["scope"] = scopes.join(" ").into();
    }
    let response =
        web::send(endpoint, |http, url| http.post(url).json(&metadata)).await.map_err(anyhow::Error::msg)?;
    let registered = answer(response)
        .await
        .map_err(|reason| anyhow!("the server did not register toolgate ({reason}); {BY_HAND}"))?;
    let text = |field: &str| registered[field].as_str().filter(|text| !text.is_empty());
    let method = text("token_endpoint_auth_method").or(method);
    client.id = text("client_id").context("the server's registration has no `client_id`")?.to_owned();
    client.secret = text("client_secret").filter(|_| method != Some("none")).map(str::to_owned);
    client.posts_secret = method == Some("client_secret_post");
    Ok(())
}
