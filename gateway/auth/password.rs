//! The owner's password, which opens the consent page and the dashboard.

use std::sync::Arc;
use std::time::Duration;

use argon2::password_hash::phc::PasswordHash;
use argon2::{Argon2, Params, PasswordHasher, PasswordVerifier};
use subtle::ConstantTimeEq;

use super::limits::Rate;
use super::{Hash, blocking, hash, variable};
use crate::store::{Store, random_hex};
use crate::{Code, Result};

pub const VARIABLE: &str = "MCP_AUTH_PASSWORD";
/// A PHC string, which names its own algorithm and version.
const FILE: &str = "password";
pub(super) const SHORTEST: usize = 8;
const WRONG_ATTEMPTS: u32 = 10;
const ATTEMPT_INTERVAL: Duration = Duration::from_secs(30);

pub struct Password {
    store: Arc<Store>,
    environment: Option<Hash>,
    /// Counted apart, so that guesses through a tunnel do not lock the owner out at the machine.
    local_attempts: Rate,
    public_attempts: Rate,
    /// A check takes 19 MiB, so they run one at a time.
    checking: tokio::sync::Mutex<()>,
}

/// Tells one password from the next, so that a reset ends what the old one opened.
#[derive(Clone, PartialEq)]
pub struct Edition(Option<String>);

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("That is not the owner's password.")]
    Wrong,
    #[error("Too many wrong passwords. Try again in {0} seconds.")]
    Wait(u64),
    #[error("The password cannot be checked. The gateway's terminal says why.")]
    Failed,
}

impl Password {
    pub fn new(store: Arc<Store>) -> Self {
        let rate = || Rate::new(WRONG_ATTEMPTS, ATTEMPT_INTERVAL);
        let environment = variable(VARIABLE).map(hash);
        Self {
            store,
            environment,
            local_attempts: rate(),
            public_attempts: rate(),
            checking: Default::default(),
        }
    }

    pub fn is_from_environment(&self) -> bool {
        self.environment.is_some()
    }

    /// Makes a password if there is none, and returns it this once.
    pub fn ensure(&self) -> Result<Option<String>> {
        if is_set(&self.store)? {
            return Ok(None);
        }
        let (password, hashed) = generate();
        Ok((self.store.read_or_create_private(FILE, || hashed.clone())? == hashed).then_some(password))
    }

    pub fn edition(&self) -> Result<Edition> {
        Ok(Edition(if self.is_from_environment() { None } else { self.store.read_private(FILE)? }))
    }

    pub async fn check(self: &Arc<Self>, attempt: &str, is_public: bool) -> Result<Edition, Refusal> {
        let attempts = if is_public { &self.public_attempts } else { &self.local_attempts };
        attempts.take().map_err(Refusal::Wait)?;
        let _turn = self.checking.lock().await;
        let (this, attempt) = (self.clone(), attempt.trim().to_owned());
        match blocking(move || this.verify(&attempt)).await {
            Ok(edition) => edition.inspect(|_| attempts.give_back()).ok_or(Refusal::Wrong),
            Err(error) => {
                crate::warn(error);
                Err(Refusal::Failed)
            }
        }
    }

    fn verify(&self, attempt: &str) -> Result<Option<Edition>> {
        let edition = self.edition()?;
        let is_right = match self.environment {
            Some(known) => known.ct_eq(&hash(attempt)).into(),
            None => {
                let stored = stored_hash(edition.0.as_deref().unwrap_or_default())?;
                Argon2::default().verify_password(attempt.as_bytes(), &stored).is_ok()
            }
        };
        Ok(is_right.then_some(edition))
    }
}

pub fn is_set(store: &Store) -> Result<bool> {
    Ok(variable(VARIABLE).is_some()
        || store.read_private(FILE)?.map(|text| stored_hash(&text)).transpose()?.is_some())
}

fn stored_hash(text: &str) -> Result<PasswordHash> {
    PasswordHash::new(text.trim()).map_err(|_| {
        Code::Storage.error("the stored password is missing or damaged; run `toolgate password`")
    })
}

/// Replaces the password with a generated one, and returns that.
pub fn reset(store: &Store) -> Result<String> {
    let (password, hashed) = generate();
    store.write_private(FILE, hashed.as_bytes()).map(|()| password)
}

/// Replaces the password with one that the owner chose.
pub fn set(store: &Store, password: &str) -> Result<()> {
    let password = password.trim();
    if password.chars().count() < SHORTEST {
        return Err(Code::InvalidArgument.error(format!("A password has at least {SHORTEST} characters.")));
    }
    store.write_private(FILE, stretch(password, Params::DEFAULT).as_bytes())
}

/// 96 random bits are beyond guessing, so the cheapest hash will do, and the first start stays quick.
fn generate() -> (String, String) {
    let password = [(); 4].map(|()| random_hex(3)).join("-");
    let hashed =
        stretch(&password, Params::new(Params::MIN_M_COST, 1, 1, None).expect("the least costs are valid"));
    (password, hashed)
}

fn stretch(password: &str, costs: Params) -> String {
    Argon2::from(costs).hash_password(password.as_bytes()).expect("any text can be hashed").to_string()
}
