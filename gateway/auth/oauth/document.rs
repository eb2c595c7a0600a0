//! Client ID metadata documents: a client whose id is an https URL describes itself there.
//!
//! Anyone can name such a URL, so the request goes only to public addresses.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use reqwest::ClientBuilder;
use reqwest::header::{ACCEPT, CACHE_CONTROL};
use url::Url;

use super::clients::{Client, Metadata};
use crate::auth::limits::Rate;
use crate::auth::web;
use crate::net::address::{Reach, classify};
use crate::net::http_client;
use crate::store::after;
use crate::store::now;

const MOST_CACHED: NonZeroUsize = NonZeroUsize::new(64).unwrap();
const USUAL_LIFETIME: Duration = Duration::from_secs(300);
const LONGEST_LIFETIME: Duration = Duration::from_secs(3600);

pub(super) struct Documents {
    cache: Mutex<LruCache<String, (Client, i64)>>,
    fetches: Rate,
}

impl Documents {
    pub fn new(fetches: Rate) -> Self {
        Self { cache: Mutex::new(LruCache::new(MOST_CACHED)), fetches }
    }

    pub async fn client(&self, id: &str) -> Result<Client, String> {
        self.client_within(id, Reach::Public, http_client).await
    }

    async fn client_within(
        &self,
        id: &str,
        reach: Reach,
        builder: impl FnOnce(&Url) -> ClientBuilder,
    ) -> Result<Client, String> {
        if let Some((client, _)) = self.cache.lock().get(id).filter(|(_, expires)| now() < *expires) {
            return Ok(client.clone());
        }
        let url = document_url(id)
            .ok_or("its URL has to be https, with a path and with no user, fragment or dot segment")?;
        self.fetches
            .take()
            .map_err(|wait| format!("too many have been fetched; try again in {wait} seconds"))?;
        let (host, addresses) = (url.host_str().unwrap_or_default(), resolve(&url, reach).await?);
        // The connection goes to the addresses just checked: a second look-up, or a proxy's, might differ.
        let builder = builder(&url).no_proxy().resolve_to_addrs(host, &addresses);
        let response =
            web::send_with(builder, url, |http, url| http.get(url).header(ACCEPT, "application/json"))
                .await?;
        if response.status() != reqwest::StatusCode::OK {
            return Err(format!("its server answers HTTP {}", response.status()));
        }
        let expires =
            after(lifetime(response.headers().get(CACHE_CONTROL).and_then(|value| value.to_str().ok())));
        let metadata: Metadata = web::json(response).await?;
        if metadata.client_id.as_deref() != Some(id) {
            return Err("its `client_id` is not its own URL".to_owned());
        }
        let client = metadata.client(id.to_owned())?;
        self.cache.lock().put(id.to_owned(), (client.clone(), expires));
        Ok(client)
    }
}

fn document_url(id: &str) -> Option<Url> {
    let url = Url::parse(id).ok()?;
    let has_extras = url.fragment().or(url.password()).is_some() || !url.username().is_empty();
    let has_plain_path = url.path() != "/" && !id.split('/').any(|segment| matches!(segment, "." | ".."));
    (url.scheme() == "https" && has_plain_path && !has_extras).then_some(url)
}

async fn resolve(url: &Url, reach: Reach) -> Result<Vec<SocketAddr>, &'static str> {
    let url = url.clone();
    let addresses =
        tokio::task::spawn_blocking(move || url.socket_addrs(|| None)).await.ok().and_then(Result::ok);
    // One message for both, or strangers could learn which names exist on this network.
    addresses
        .filter(|addresses| {
            !addresses.is_empty() && addresses.iter().all(|address| classify(address.ip()) == reach)
        })
        .ok_or("its host has no public address")
}

fn lifetime(cache_control: Option<&str>) -> Duration {
    let rules = cache_control.unwrap_or_default().to_ascii_lowercase();
    let seconds = rules.split(',').filter_map(|rule| match rule.trim() {
        "no-store" | "no-cache" => Some(0),
        rule => rule.strip_prefix("max-age=")?.parse().ok(),
    });
    seconds.min().map_or(USUAL_LIFETIME, Duration::from_secs).min(LONGEST_LIFETIME)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use serde_json::json;
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio_rustls::TlsAcceptor;

    use super::*;

    /// An https server on loopback, which counts its connections.
    struct Publisher {
        base: String,
        certificate: reqwest::Certificate,
        connections: Arc<AtomicUsize>,
        documents: Documents,
    }

    impl Publisher {
        async fn start() -> Self {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let base = format!("https://{}", listener.local_addr().unwrap());
            drop(http_client(&base.parse().unwrap()));
            let keys = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
            let key = keys.signing_key.serialize_der().try_into().unwrap();
            let provider = rustls::crypto::CryptoProvider::get_default().unwrap().clone();
            let tls = rustls::ServerConfig::builder_with_provider(provider)
                .with_safe_default_protocol_versions()
                .unwrap();
            let tls = tls.with_no_client_auth().with_single_cert(vec![keys.cert.der().clone()], key);
            let (tls, connections) =
                (TlsAcceptor::from(Arc::new(tls.unwrap())), Arc::new(AtomicUsize::new(0)));
            let (site, count) = (base.clone(), connections.clone());
            tokio::spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    count.fetch_add(1, Ordering::SeqCst);
                    let Ok(mut stream) = tls.accept(stream).await.map(BufReader::new) else { continue };
                    let mut head = String::new();
                    while stream.read_line(&mut head).await.unwrap() > 2 {}
                    let _ = stream.write_all(answer(&site, head.split(' ').nth(1).unwrap()).as_bytes()).await;
                    let _ = stream.shutdown().await;
                }
            });
            let certificate = reqwest::Certificate::from_der(keys.cert.der()).unwrap();
            Self {
                base,
                certificate,
                connections,
                documents: Documents::new(Rate::new(10, LONGEST_LIFETIME)),
            }
        }

        async fn fetch(&self, path: &str) -> Result<Client, String> {
            let trusting = |url: &Url| http_client(url).tls_certs_only([self.certificate.clone()]);
            self.documents.client_within(&format!("{}{path}", self.base), Reach::Loopback, trusting).await
        }

        fn connections(&self) -> usize {
            self.connections.load(Ordering::SeqCst)
        }
    }

    fn answer(site: &str, path: &str) -> String {
        let mut document = json!({
            "client_id": format!("{site}{path}"),
            "client_name": "Hosted",
            "redirect_uris": ["https://app.example/callback"],
            "token_endpoint_auth_method": "private_key_jwt",
        });
        let mut head = "200 OK";
        match path {
            "/uncached" => head = "200 OK\r\ncache-control: max-age=60, no-store",
            "/moved" => head = "302 Found\r\nlocation: /good",
            "/other" => document["client_id"] = format!("{site}/good").into(),
            "/large" => document["padding"] = "x".repeat(100_000).into(),
            "/nowhere" => document["redirect_uris"] = json!([]),
            _ => {}
        }
        format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n{document}", document.to_string().len())
    }

    #[tokio::test]
    async fn a_document_is_read_and_cached_as_its_server_says() {
        let publisher = Publisher::start().await;
        for path in ["/good", "/good", "/uncached", "/uncached"] {
            let client = publisher.fetch(path).await.unwrap();
            assert_eq!(
                (client.name.as_str(), client.redirects[0].as_str()),
                ("Hosted", "https://app.example/callback")
            );
        }
        assert_eq!(publisher.connections(), 3);
    }

    #[tokio::test]
    async fn a_bad_document_is_refused_and_fetches_are_limited() {
        let publisher = Publisher::start().await;
        for (path, reason) in
            [("/moved", "302"), ("/other", "own URL"), ("/large", "limit"), ("/nowhere", "redirect_uris")]
                .repeat(2)
        {
            let refusal = publisher.fetch(path).await.unwrap_err();
            assert!(refusal.contains(reason), "{path}: {refusal}");
        }
        for _ in 0..2 {
            publisher.fetch("/uncached").await.unwrap();
        }
        assert!(publisher.fetch("/uncached").await.unwrap_err().contains("too many"));
        assert_eq!(publisher.connections(), 10);
    }

    #[test]
    fn an_id_is_a_plain_https_url_with_a_path() {
        assert!(document_url("https://app.example:8443/a/client.json?v=1").is_some());
        for id in [
            "http://app.example/c",
            "https://app.example",
            "https://app.example/",
            "https://u@app.example/c",
            "https://app.example/c#x",
            "https://app.example/a/../c",
        ] {
            assert!(document_url(id).is_none(), "{id}");
        }
    }
}
