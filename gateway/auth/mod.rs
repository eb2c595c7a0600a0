//! Who is calling over HTTP, and who the gateway is to its upstreams.

mod authenticator;
pub mod grants;
pub mod limits;
pub mod login;
pub mod oauth;
pub mod password;
mod revocations;
mod web;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

pub use authenticator::{Authenticator, Pass, credentials};
pub use login::upstream_token;

use crate::store::random_hex;
use crate::{Code, Result};

pub const TOKEN_VARIABLE: &str = "MCP_BEARER_TOKEN";
const SHORTEST_TOKEN: usize = 16;

/// Secrets are kept and compared only as hashes, so neither a leak nor the time taken gives one away.
pub(crate) type Hash = [u8; 32];

pub(crate) fn hash(secret: impl AsRef<[u8]>) -> Hash {
    Sha256::digest(secret).into()
}

/// The prefix lets secret scanners recognise it.
fn new_secret() -> String {
    format!("tg1_{}", random_hex(32))
}

/// PKCE's `S256`.
pub fn challenge_of(verifier: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(hash(verifier))
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The variables that hold a secret short enough to guess, each with the length that it should have.
pub fn weak_variables() -> impl Iterator<Item = (&'static str, usize)> {
    [(TOKEN_VARIABLE, SHORTEST_TOKEN), (password::VARIABLE, password::SHORTEST)]
        .into_iter()
        .filter(|(name, least)| variable(name).is_some_and(|secret| secret.chars().count() < *least))
}

/// Runs `work` off the async thread.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Code::Internal.error(error.to_string()))?
}
