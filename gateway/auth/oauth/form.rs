//! The fields of a query or a posted form.

use hyper::body::Incoming;

use crate::net::body;

/// Of any request that needs no token.
pub(super) const LONGEST_BODY: usize = 16 << 10;

pub struct Form(Vec<(String, String)>);

impl Form {
    /// In OAuth, a field with no value counts as absent.
    pub fn parse(text: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(text).into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    /// `None` if the body is too large, or does not arrive.
    pub async fn read(body: Incoming) -> Option<Self> {
        body::read(body, LONGEST_BODY).await.ok().map(|bytes| Self::parse(&bytes))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// Of OAuth's fields, only `resource` may come twice.
    pub(super) fn has_repeats(&self) -> bool {
        let mut seen = std::collections::HashSet::new();
        self.0.iter().any(|(name, _)| name != "resource" && !seen.insert(name))
    }
}
