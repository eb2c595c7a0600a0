//! From an upstream's URL to its authorization server.

use anyhow::{Context, Error, bail, ensure};
use reqwest::Response;
use reqwest::header::{ACCEPT, WWW_AUTHENTICATE};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use url::Url;

use crate::auth::web;
use crate::net::address::{is_confidential, is_loopback_host};

pub(super) struct Discovered {
    pub resource: String,
    pub scopes: Vec<String>,
    pub server: Server,
}

#[derive(Deserialize)]
struct Resource {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Server {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
    code_challenge_methods_supported: Option<Vec<String>>,
}

pub(super) fn lists(list: &Option<Vec<String>>, wanted: &str) -> bool {
    list.iter().flatten().any(|listed| listed == wanted)
}

pub(super) async fn discover(upstream: &Url) -> anyhow::Result<Discovered> {
    checked(upstream.as_str(), upstream)?;
    let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" });
    let probe = web::send(upstream.as_str(), |http, url| {
        http.post(url).header(ACCEPT, "application/json, text/event-stream").json(&ping)
    });
    let refusal = probe.await.map_err(Error::msg)?;
    let places = match challenge_parameter(&refusal, "resource_metadata") {
        Some(place) => vec![checked(&place, upstream)?],
        None => [path_of(upstream), ""]
            .map(|path| at(upstream, &format!("/.well-known/oauth-protected-resource{path}")))
            .into(),
    };
    // Under revision 2025-03-26 there is no such document, and the server is its own issuer.
    let resource = first_document(&places).await?.unwrap_or_else(|| Resource {
        resource: at(upstream, upstream.path()).into(),
        authorization_servers: vec![upstream.origin().ascii_serialization()],
        scopes_supported: None,
    });
    ensure!(
        Url::parse(&resource.resource).is_ok_and(|named| covers(&named, upstream)),
        "the upstream's metadata is for another resource, {:?}; use that as its `url` if you trust it",
        resource.resource
    );
    let issuer =
        resource.authorization_servers.first().context("the upstream names no authorization server")?;
    let scopes = challenge_parameter(&refusal, "scope")
        .map(|scope| scope.split_whitespace().map(str::to_owned).collect());
    Ok(Discovered {
        server: server(issuer, upstream).await?,
        scopes: scopes.or(resource.scopes_supported).unwrap_or_default(),
        resource: resource.resource,
    })
}

async fn server(issuer: &str, upstream: &Url) -> anyhow::Result<Server> {
    let url = checked(issuer, upstream)?;
    let path = path_of(&url);
    let places = [
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ];
    let Some(server) = first_document::<Server>(&places.map(|path| at(&url, &path))).await? else {
        bail!("{url} offers no OAuth sign-in; if the upstream takes a token, set its `bearer_token_env_var`");
    };
    // With or without the last slash, the issuer has its metadata in the same place.
    ensure!(
        server.issuer.trim_end_matches('/') == issuer.trim_end_matches('/'),
        "the metadata of {url} names another issuer, {:?}",
        server.issuer
    );
    ensure!(
        lists(&server.code_challenge_methods_supported, "S256"),
        "{url} does not offer PKCE with S256, which MCP requires"
    );
    let required = [&server.authorization_endpoint, &server.token_endpoint];
    for endpoint in
        required.into_iter().chain(&server.registration_endpoint).chain(&server.revocation_endpoint)
    {
        checked(endpoint, upstream)?;
    }
    Ok(server)
}

/// A URL that the upstream has named. A remote one may not send the gateway to this machine.
fn checked(text: &str, upstream: &Url) -> anyhow::Result<Url> {
    let url = Url::parse(text)
        .ok()
        .filter(is_confidential)
        .with_context(|| format!("signing in needs an https URL, and {text:?} is not one"))?;
    let is_local = |url: &Url| url.host_str().is_some_and(is_loopback_host);
    ensure!(is_local(upstream) || !is_local(&url), "the upstream is remote, but sends its sign-in to {url}");
    Ok(url)
}

async fn first_document<T: DeserializeOwned>(places: &[Url]) -> anyhow::Result<Option<T>> {
    for place in places {
        let response =
            web::send(place.as_str(), |http, url| http.get(url).header(ACCEPT, "application/json"));
        let response = response.await.map_err(Error::msg)?;
        // A site may answer any path with its home page.
        if response.status().is_success()
            && let Ok(document) = web::json(response).await
        {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

fn challenge_parameter(response: &Response, name: &str) -> Option<String> {
    let mut headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
    headers.find_map(|header| parameter(header.to_str().ok()?, name))
}

fn parameter(challenge: &str, name: &str) -> Option<String> {
    let pairs = regex::Regex::new(r#"([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]+))"#)
        .expect("the pattern is valid");
    let pair = pairs.captures_iter(challenge).find(|pair| pair[1].eq_ignore_ascii_case(name))?;
    Some(pair.get(2).or(pair.get(3))?.as_str().replace('\\', ""))
}

fn covers(resource: &Url, upstream: &Url) -> bool {
    let rest = path_of(upstream).strip_prefix(path_of(resource));
    resource.origin() == upstream.origin()
        && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn path_of(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

fn at(site: &Url, path: &str) -> Url {
    let mut url = site.clone();
    url.set_path(path);
    url.set_query(None);
    url.set_fragment(None);
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_is_read_by_its_grammar() {
        let challenge =
            r#"Basic realm=x, Bearer error_description="no scope=\"a\", sorry", Scope = "b c",x=y"#;
        assert_eq!(parameter(challenge, "scope").as_deref(), Some("b c"));
        assert_eq!(parameter(challenge, "realm").as_deref(), Some("x"));
        assert_eq!(parameter(challenge, "resource_metadata"), None);
    }

    #[test]
    fn a_remote_upstream_names_only_remote_https_urls() {
        let upstream = Url::parse("https://tracker.example/a/mcp").unwrap();
        assert!(checked("https://id.example/token", &upstream).is_ok());
        for url in ["http://id.example/token", "http://127.0.0.1/token", "https://localhost/", "file:///x"] {
            assert!(checked(url, &upstream).is_err(), "{url}");
        }
        let is_covered = |path: &str| covers(&upstream.join(path).unwrap(), &upstream);
        assert!(["/", "/a", "/a/mcp/"].into_iter().all(is_covered));
        assert!(!["/a/m", "/b", "//other.example/a/mcp"].into_iter().any(is_covered));
    }
}
