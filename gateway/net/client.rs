//! The one way in which the gateway makes HTTP requests.

use std::time::Duration;

use reqwest::ClientBuilder;
use reqwest::redirect::Policy;
use url::Url;

use super::address::is_loopback;

const CONNECT_TIME: Duration = Duration::from_secs(10);
const MOST_REDIRECTS: usize = 5;

/// A client for the origin of `url`. Redirects stay within an origin, so that headers go nowhere else.
///
/// For `https`, `build` reads the system's certificates (or `SSL_CERT_FILE`), and so blocks.
pub fn http_client(url: &Url) -> ClientBuilder {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let redirects = Policy::custom(|attempt| {
        let is_home = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if is_home && attempt.previous().len() <= MOST_REDIRECTS { attempt.follow() } else { attempt.stop() }
    });
    let builder = reqwest::Client::builder()
        .user_agent(concat!("toolgate/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIME)
        .redirect(redirects);
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    if is_loopback(url) { builder.no_proxy() } else { builder }
}
