//! From a bearer token to its caller. A known token costs a hash, a look-up and one system call.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hyper::header::{AUTHORIZATION, HeaderMap};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use super::grants::ENVIRONMENT_CALLER;
use super::revocations::{self, Mark};
use super::{Hash, TOKEN_VARIABLE, blocking, hash, variable};
use crate::Result;
use crate::caller::Caller;
use crate::store::after;
use crate::store::{Store, now};

/// How long a token is taken from memory, and so how exact "last used" is.
const REMEMBERED_FOR: Duration = Duration::from_secs(60);
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

/// A caller's right to be served.
pub struct Pass {
    pub caller: Arc<Caller>,
    pub revoked: CancellationToken,
}

pub struct Authenticator {
    /// A connection of its own, so that a request never queues behind a tool's writes.
    store: Store,
    /// The resources for which an OAuth token has to have been issued.
    audiences: Vec<String>,
    environment: Option<(Hash, Arc<Pass>)>,
    memory: Mutex<Memory>,
    /// By their grant's serial. Held during all work on the database, so that a look-up cannot put
    /// back what a revocation has just removed.
    passes: Mutex<HashMap<i64, Arc<Pass>>>,
    farewell: OnceLock<Farewell>,
}

type Farewell = Box<dyn Fn(&Caller) + Send + Sync>;

#[derive(Default)]
struct Memory {
    /// `None` until the first stored token comes.
    mark: Option<Mark>,
    /// Each with the time until which it holds.
    tokens: HashMap<Hash, (Arc<Pass>, i64)>,
}

impl Pass {
    fn new(caller: Caller) -> Arc<Self> {
        Arc::new(Self { caller: Arc::new(caller), revoked: CancellationToken::new() })
    }
}

impl Authenticator {
    pub fn new(store: &Store, audiences: Vec<String>) -> Arc<Self> {
        let environment = variable(TOKEN_VARIABLE)
            .map(|token| (hash(token), Pass::new(Caller::unrestricted(ENVIRONMENT_CALLER))));
        let (memory, passes, farewell) = Default::default();
        Arc::new(Self { store: store.relaxed(), audiences, environment, memory, passes, farewell })
    }

    /// `farewell` runs for each revoked caller, before a new token of its name is let in.
    pub fn when_revoked(&self, farewell: impl Fn(&Caller) + Send + Sync + 'static) {
        let _ = self.farewell.set(Box::new(farewell));
    }

    pub fn has_environment_token(&self) -> bool {
        self.environment.is_some()
    }

    pub async fn pass(self: &Arc<Self>, headers: &HeaderMap) -> Result<Option<Arc<Pass>>> {
        let Some(token) = credentials(headers, "bearer").map(hash) else { return Ok(None) };
        if let Some((_, pass)) = self.environment.as_ref().filter(|(known, _)| known.ct_eq(&token).into()) {
            return Ok(Some(pass.clone()));
        }
        if let Some(pass) = self.remembered(&token) {
            return Ok(Some(pass));
        }
        let this = self.clone();
        blocking(move || this.look_up(token)).await
    }

    /// Withdraws the passes whose grants any process has revoked until now.
    pub async fn catch_up(self: &Arc<Self>) {
        if !self.is_current(&self.memory.lock()) {
            let this = self.clone();
            let _ = blocking(move || this.withdraw_revoked(&mut this.passes.lock())).await;
        }
    }

    /// Ends the calls and streams of a revoked caller even while no request comes.
    pub async fn watch_revocations(self: Arc<Self>) {
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            self.catch_up().await;
        }
    }

    fn is_current(&self, memory: &Memory) -> bool {
        memory.mark.is_none() || memory.mark == revocations::mark(&self.store)
    }

    fn remembered(&self, token: &Hash) -> Option<Arc<Pass>> {
        let memory = self.memory.lock();
        let (pass, until) = memory.tokens.get(token)?;
        (now() < *until && self.is_current(&memory)).then(|| pass.clone())
    }

    fn look_up(&self, token: Hash) -> Result<Option<Arc<Pass>>> {
        let mut passes = self.passes.lock();
        self.withdraw_revoked(&mut passes)?;
        if let Some(pass) = self.remembered(&token) {
            return Ok(Some(pass));
        }
        let bearer = self.store.grants().bearer(&token)?;
        let Some(bearer) =
            bearer.filter(|bearer| bearer.audience.as_ref().is_none_or(|own| self.audiences.contains(own)))
        else {
            return Ok(None);
        };
        // In a database that has been replaced, the serial may be another's.
        if passes.get(&bearer.serial).is_some_and(|pass| *pass.caller != bearer.caller) {
            passes.remove(&bearer.serial).inspect(|pass| self.withdraw(pass));
        }
        let pass = passes.entry(bearer.serial).or_insert_with(|| Pass::new(bearer.caller)).clone();
        let tokens = &mut self.memory.lock().tokens;
        tokens.retain(|_, (_, until)| now() < *until);
        tokens.insert(token, (pass.clone(), bearer.expires.min(after(REMEMBERED_FOR))));
        // A write may have to wait for other processes, and neither this request nor the next should.
        let store = self.store.relaxed();
        tokio::task::spawn_blocking(move || store.grants().note_use(bearer.serial));
        Ok(Some(pass))
    }

    fn withdraw(&self, pass: &Pass) {
        pass.revoked.cancel();
        self.farewell.get().inspect(|farewell| farewell(&pass.caller));
    }

    fn withdraw_revoked(&self, passes: &mut HashMap<i64, Arc<Pass>>) -> Result<()> {
        let known = self.memory.lock().mark;
        if known.is_none() || known != revocations::mark(&self.store) {
            // Without the file, as in a read-only folder, every request is looked up.
            let _ = revocations::create(&self.store);
            let mark = revocations::mark(&self.store).or(Some(Mark::default()));
            let mut gone = Vec::new();
            for serial in passes.keys() {
                gone.extend((!self.store.grants().exists(*serial)?).then_some(*serial));
            }
            gone.iter().filter_map(|serial| passes.remove(serial)).for_each(|pass| self.withdraw(&pass));
            *self.memory.lock() = Memory { mark, tokens: HashMap::new() };
        }
        Ok(())
    }
}

/// What follows `scheme` in the `Authorization` header.
pub fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credentials.trim())
}
