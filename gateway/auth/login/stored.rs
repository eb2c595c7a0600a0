//! A sign-in on disk: one private file for each upstream. Its tokens have to be sent, so they are not hashed.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use url::Url;

use super::tokens::{Client, Issued};
use crate::auth::blocking;
use crate::auth::grants::to_json;
use crate::store::after;
use crate::store::{Store, now, unusable};
use crate::{Code, Result};

const FOLDER: &str = "logins";
const VERSION: u32 = 1;
const EARLY_BY: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub(super) struct Login {
    version: u32,
    /// The tokens go to no other URL, whatever the upstream's entry is changed to.
    url: String,
    pub client: Client,
    pub access_token: String,
    pub refresh_token: Option<String>,
    refresh_at: Option<i64>,
    expires: Option<i64>,
}

impl Login {
    pub fn new(url: &Url, client: Client, issued: Issued) -> Self {
        let (access_token, refresh_token, refresh_at, expires) = Default::default();
        let mut login = Self {
            version: VERSION,
            url: url.to_string(),
            client,
            access_token,
            refresh_token,
            refresh_at,
            expires,
        };
        login.take(issued);
        login
    }

    pub fn take(&mut self, issued: Issued) {
        let lifetime = issued.lifetime();
        self.expires = lifetime.map(after);
        self.refresh_at = lifetime.map(|lifetime| after(lifetime - EARLY_BY.min(lifetime / 2)));
        self.access_token = issued.access_token;
        // A server that does not rotate it leaves it out.
        self.refresh_token = issued.refresh_token.or(self.refresh_token.take());
    }

    pub fn is_for(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| url.as_str() == self.url)
    }

    pub fn is_due(&self) -> bool {
        self.refresh_at.is_some_and(|time| time <= now())
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|time| time <= now())
    }

    pub async fn load(store: &Arc<Store>, name: &str) -> Result<Option<Self>> {
        let text = on_disk(store, name, |store, name| store.read_private(&file(name, "json"))).await?;
        let parse = |text: String| {
            serde_json::from_str(&text).ok().filter(|login: &Self| login.version == VERSION).ok_or_else(|| {
                Code::Storage.error(format!(
                    "The stored sign-in to `{name}` is damaged, or from a newer toolgate. The owner can run `toolgate login {name}`."
                ))
            })
        };
        text.map(parse).transpose()
    }

    pub async fn save(&self, store: &Arc<Store>, name: &str) -> Result<()> {
        let text = to_json(self);
        on_disk(store, name, move |store, name| store.write_private(&file(name, "json"), text.as_bytes()))
            .await
    }
}

/// Keeps other calls and processes from changing the sign-in, until the file is dropped.
pub(super) async fn lock(store: &Arc<Store>, name: &str) -> Result<File> {
    on_disk(store, name, |store, name| {
        store.folder(FOLDER)?;
        let path = store.dir().join(file(name, "lock"));
        File::create(&path)
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|error| unusable(&path, &error))
    })
    .await
}

/// Deletes a sign-in, and asks its server to revoke it. Returns whether there was one.
pub async fn forget(store: &Arc<Store>, name: &str) -> Result<bool> {
    let _lock = lock(store, name).await?;
    if let Ok(Some(login)) = Login::load(store, name).await
        && let Err(reason) =
            login.client.revoke(login.refresh_token.as_ref().unwrap_or(&login.access_token)).await
    {
        crate::warn(format_args!("the server did not revoke the token: {reason}"));
    }
    on_disk(store, name, |store, name| {
        let path = store.dir().join(file(name, "json"));
        match std::fs::remove_file(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|error| unusable(&path, &error)),
        }
    })
    .await
}

fn file(name: &str, extension: &str) -> String {
    format!("{FOLDER}/{}.{extension}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

/// Runs file work for one upstream off the async thread.
async fn on_disk<T: Send + 'static>(
    store: &Arc<Store>,
    name: &str,
    work: impl FnOnce(&Store, &str) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (store, name) = (store.clone(), name.to_owned());
    blocking(move || work(&store, &name)).await
}
