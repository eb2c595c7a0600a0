//! Stored callers and their secrets. A static token is a grant with one secret that never expires.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;

use super::revocations;
use super::{Hash, TOKEN_VARIABLE, hash, new_secret};
use crate::caller::{Caller, Scope};
use crate::store::{Area, Store, after, now, random_hex};
use crate::{Code, Result};

pub(super) const AREA: Area = Area {
    name: "grants",
    migrations: &["CREATE TABLE grants (
        serial INTEGER PRIMARY KEY AUTOINCREMENT,
        caller TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        scope TEXT NOT NULL,
        client_id TEXT,
        audience TEXT,
        redirect TEXT,
        created INTEGER NOT NULL,
        last_used INTEGER
    );
    CREATE TABLE secrets (
        hash BLOB PRIMARY KEY,
        serial INTEGER NOT NULL REFERENCES grants ON DELETE CASCADE,
        is_refresh INTEGER NOT NULL,
        expires INTEGER NOT NULL,
        rotated INTEGER
    );
    CREATE INDEX secrets_of_grant ON secrets (serial);
    CREATE TABLE clients (
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        redirects TEXT NOT NULL,
        secret_hash BLOB,
        was_allowed INTEGER NOT NULL
    )"],
};

/// The caller that `MCP_BEARER_TOKEN` stands for.
pub const ENVIRONMENT_CALLER: &str = "token:default";
pub const ACCESS_LIFETIME: Duration = Duration::from_secs(3600);
const REFRESH_LIFETIME: Duration = Duration::from_secs(90 * 24 * 3600);
/// A client's parallel processes may all present the refresh token that one of them has just used.
const REUSE_GRACE: Duration = Duration::from_secs(60);
/// Of each kind, for one grant.
const MOST_SECRETS: u32 = 100;
const LONGEST_NAME: usize = 64;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    /// As the log shows it: `token:NAME`, or `oauth:` and a name made from the client's.
    pub caller: String,
    pub name: String,
    #[serde(flatten)]
    pub scope: Scope,
    /// Where an OAuth client received its code.
    pub redirect: Option<String>,
    pub created: jiff::Timestamp,
    /// To the minute.
    pub last_used: Option<jiff::Timestamp>,
}

/// What the owner allowed an OAuth client.
#[derive(Clone)]
pub struct Consent {
    pub client_id: String,
    pub client_name: String,
    pub redirect: String,
    pub audience: String,
    pub scope: Scope,
}

pub struct Tokens {
    pub access: String,
    pub refresh: String,
}

/// A valid access token's grant.
pub(super) struct Bearer {
    /// Unlike a caller's name, never used again.
    pub serial: i64,
    pub caller: Caller,
    pub audience: Option<String>,
    pub expires: i64,
}

pub struct Grants<'a>(&'a Store);

impl Store {
    pub fn grants(&self) -> Grants<'_> {
        Grants(self)
    }
}

impl Grants<'_> {
    /// Makes the caller `token:NAME`, and returns its token, which is not kept.
    pub fn create_token(&self, name: &str, scope: &Scope) -> Result<String> {
        let caller = format!("token:{name}");
        let is_plain =
            |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_' | '.' | '@' | ' ');
        if name.trim().is_empty() || name.chars().count() > LONGEST_NAME || !name.chars().all(is_plain) {
            return Err(Code::InvalidArgument.error(format!(
                "A token's name has 1 to {LONGEST_NAME} letters, digits, spaces or any of `-_.@`."
            )));
        }
        if caller == ENVIRONMENT_CALLER {
            return Err(Code::InvalidArgument
                .error(format!("`{name}` is the name of {TOKEN_VARIABLE}. Choose another.")));
        }
        self.0.transaction(&AREA, |database| {
            let insert = "INSERT OR IGNORE INTO grants (caller, name, scope, created) VALUES (?, ?, ?, ?)";
            if database.execute(insert, (&caller, name, to_json(scope), now()))? == 0 {
                return Err(Code::Exists
                    .error(format!("The token `{name}` exists, and cannot be shown again. Choose another name, or run `toolgate token revoke '{name}'` first.")));
            }
            add_secret(database, database.last_insert_rowid(), false, i64::MAX)
        })
    }

    /// Oldest first.
    pub fn list(&self) -> Result<Vec<Grant>> {
        self.0.with(&AREA, |database| {
            let mut query = database.prepare_cached(
                "SELECT caller, name, scope, redirect, created, last_used FROM grants
                 WHERE serial IN (SELECT serial FROM secrets WHERE expires > ?) ORDER BY serial",
            )?;
            let time = |milliseconds| jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default();
            let grants = query.query_and_then([now()], |row| {
                let (caller, name, scope, redirect, created, last_used): (_, _, String, _, _, Option<i64>) =
                    row.try_into()?;
                Ok(Grant {
                    caller,
                    name,
                    scope: from_json(&scope)?,
                    redirect,
                    created: time(created),
                    last_used: last_used.map(time),
                })
            });
            grants?.collect()
        })
    }

    /// Ends a grant in every running gateway. `name` is a static token's name, or any caller.
    pub fn revoke(&self, name: &str) -> Result<()> {
        let delete = "DELETE FROM grants WHERE caller IN (?1, 'token:' || ?1) RETURNING caller";
        let caller: Option<String> = self.0.transaction(&AREA, |database| {
            Ok(database.query_row(delete, [name], |row| row.get(0)).optional()?)
        })?;
        let caller = caller.ok_or_else(|| {
            Code::NotFound
                .error(format!("There is no token or client `{name}`. `toolgate token list` shows them."))
        })?;
        self.see_off(&caller)
    }

    fn see_off(&self, caller: &str) -> Result<()> {
        let announced = revocations::announce(self.0);
        self.0.consolidate();
        announced?;
        // The next token of this name would inherit them.
        self.0.approvals().forget(caller)
    }

    /// Whose token this is, if it is valid. Asking does not count as a use.
    pub fn caller_of(&self, token: &str) -> Result<Option<Caller>> {
        Ok(self.bearer(&hash(token))?.map(|bearer| bearer.caller))
    }

    pub(super) fn bearer(&self, token: &Hash) -> Result<Option<Bearer>> {
        let found = self.0.with(&AREA, |database| {
            let mut query = database.prepare_cached(
                "SELECT serial, caller, scope, audience, expires FROM secrets JOIN grants USING (serial)
                 WHERE hash = ? AND NOT is_refresh AND expires > ?",
            )?;
            Ok(query.query_row((token, now()), |row| row.try_into()).optional()?)
        })?;
        let bearer = |(serial, id, scope, audience, expires): (_, _, String, _, _)| {
            Ok(Bearer { serial, caller: Caller { id, scope: from_json(&scope)? }, audience, expires })
        };
        found.map(bearer).transpose()
    }

    pub(super) fn exists(&self, serial: i64) -> Result<bool> {
        self.0.with(&AREA, |database| {
            Ok(database.prepare_cached("SELECT 1 FROM grants WHERE serial = ?")?.exists([serial])?)
        })
    }

    pub(super) fn note_use(&self, serial: i64) -> Result<()> {
        let update = "UPDATE grants SET last_used = ? WHERE serial = ?";
        self.0.with(&AREA, |database| Ok(database.execute(update, (now(), serial)).map(drop)?))
    }

    /// Returns the new caller, and its first tokens.
    pub fn grant(&self, consent: &Consent) -> Result<(String, Tokens)> {
        let Consent { client_id, client_name, redirect, audience, scope } = consent;
        let words =
            client_name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem: String = words.flat_map(|word| word.chars().chain(['-'])).take(24).collect();
        let stem = if stem.is_empty() { "client" } else { stem.trim_end_matches('-') };
        let caller = format!("oauth:{}-{}", stem.to_ascii_lowercase(), random_hex(4));
        self.0.transaction(&AREA, |database| {
            database.execute("DELETE FROM secrets WHERE expires <= ?", [now()])?;
            database.execute("DELETE FROM grants WHERE serial NOT IN (SELECT serial FROM secrets)", [])?;
            database.execute("UPDATE clients SET was_allowed = TRUE WHERE id = ?", [client_id])?;
            let row = (&caller, client_name, to_json(scope), client_id, audience, redirect, now());
            database.execute("INSERT INTO grants VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)", row)?;
            Ok((caller.clone(), issue(database, database.last_insert_rowid())?))
        })
    }

    /// Rotates a refresh token. One that comes back after the grace was copied, so its grant ends.
    pub fn refresh(
        &self,
        token: &str,
        client_id: &str,
        accepts: impl Fn(&str) -> bool,
    ) -> Result<Option<Tokens>> {
        let (token, mut copied) = (hash(token), None);
        let tokens = self.0.transaction(&AREA, |database| {
            let query = "SELECT serial, caller, audience, rotated FROM secrets JOIN grants USING (serial)
                         WHERE hash = ? AND is_refresh AND expires > ? AND client_id = ?";
            let found: Option<(i64, String, String, Option<i64>)> =
                database.query_row(query, (token, now(), client_id), |row| row.try_into()).optional()?;
            let Some((serial, caller, _, rotated)) = found.filter(|found| accepts(&found.2)) else {
                return Ok(None);
            };
            if rotated.is_some_and(|time| now() - time > REUSE_GRACE.as_millis() as i64) {
                copied = Some(caller);
                return Ok(None);
            }
            database.execute(
                "UPDATE secrets SET rotated = coalesce(rotated, ?) WHERE hash = ?",
                (now(), token),
            )?;
            issue(database, serial).map(Some)
        })?;
        if let Some(caller) = copied {
            self.revoke_copied(&caller, "refresh token")?;
        }
        Ok(tokens)
    }

    /// Ends a grant whose single-use secret came twice.
    pub fn revoke_copied(&self, caller: &str, secret: &str) -> Result<()> {
        match self.revoke(caller) {
            Err(error) if error.code == Code::NotFound => Ok(()),
            outcome => outcome.inspect(|()| {
                crate::warn(format_args!("{caller} is signed out: its {secret} was used again"))
            }),
        }
    }

    /// Ends the grant that a client's access or refresh token belongs to, if there is one.
    pub fn give_up(&self, token: &str, client_id: &str) -> Result<()> {
        let delete =
            "DELETE FROM grants WHERE client_id = ? AND serial = (SELECT serial FROM secrets WHERE hash = ?)
                      RETURNING caller";
        let caller: Option<String> = self.0.transaction(&AREA, |database| {
            Ok(database.query_row(delete, (client_id, hash(token)), |row| row.get(0)).optional()?)
        })?;
        caller.map_or(Ok(()), |caller| self.see_off(&caller))
    }
}

fn issue(database: &Connection, serial: i64) -> Result<Tokens> {
    Ok(Tokens {
        access: add_secret(database, serial, false, after(ACCESS_LIFETIME))?,
        refresh: add_secret(database, serial, true, after(REFRESH_LIFETIME))?,
    })
}

fn add_secret(database: &Connection, serial: i64, is_refresh: bool, expires: i64) -> Result<String> {
    let secret = new_secret();
    database.execute(
        "INSERT INTO secrets VALUES (?, ?, ?, ?, NULL)",
        (hash(&secret), serial, is_refresh, expires),
    )?;
    // Counted apart, or else unused tokens would crowd out the used ones, which the grace period needs.
    database.execute(
        "DELETE FROM secrets WHERE hash IN (SELECT hash FROM (SELECT hash, row_number() OVER
            (PARTITION BY rotated IS NULL ORDER BY coalesce(rotated, expires) DESC, rowid DESC) AS place
            FROM secrets WHERE serial = ? AND is_refresh = ?) WHERE place > ?)",
        (serial, is_refresh, MOST_SECRETS),
    )?;
    Ok(secret)
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data is JSON")
}

pub(super) fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| Code::Storage.error(format!("A stored grant is damaged: {error}.")))
}
