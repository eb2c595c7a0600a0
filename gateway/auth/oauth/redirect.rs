//! Where a code may be sent.

use url::Url;

use crate::net::address::is_loopback_http;

/// Schemes that a browser handles itself, and so never lead to an app.
const BROWSER_SCHEMES: [&str; 11] = [
    "about",
    "blob",
    "data",
    "file",
    "filesystem",
    "ftp",
    "javascript",
    "vbscript",
    "view-source",
    "ws",
    "wss",
];
const LONGEST: usize = 2000;

/// https, http on the user's own machine, or an app's own scheme.
pub(super) fn parse(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok().filter(|_| text.len() <= LONGEST)?;
    let is_fit = match url.scheme() {
        "http" => is_loopback_http(&url),
        scheme => !BROWSER_SCHEMES.contains(&scheme),
    };
    (is_fit && url.fragment().is_none() && url.username().is_empty() && url.password().is_none())
        .then_some(url)
}

/// Exactly, but for the port on loopback: a native client takes whichever is free (RFC 8252, 7.3).
pub(super) fn matches(registered: &str, given: &str) -> bool {
    let portless = |text: &str| {
        let mut url = parse(text).filter(is_loopback_http)?;
        url.set_port(None).ok().map(|()| url)
    };
    registered == given || portless(registered).is_some_and(|url| Some(url) == portless(given))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_fit_urls_can_be_registered() {
        for url in [
            "https://app.example/cb?x=1",
            "http://localhost/cb",
            "http://[::1]:7/",
            "cursor://a.b/cb",
            "com.example.app:/cb",
        ] {
            assert!(parse(url).is_some(), "{url}");
        }
        for url in [
            "http://app.example/",
            "http://localhost.example/",
            " JavaScript:x",
            "data:,x",
            "/cb",
            "https://a.example/#x",
            "https://a.example@b.example/",
        ] {
            assert!(parse(url).is_none(), "{url}");
        }
    }

    #[test]
    fn only_a_loopback_port_may_differ() {
        assert!(matches("http://127.0.0.1/cb", "http://127.0.0.1:4000/cb"));
        for given in
            ["http://127.0.0.1/cb/x", "http://127.0.0.1/cb?x", "http://localhost/cb", "https://127.0.0.1/cb"]
        {
            assert!(!matches("http://127.0.0.1/cb", given), "{given}");
        }
        assert!(!matches("https://app.example/cb", "https://app.example:444/cb"));
    }
}
