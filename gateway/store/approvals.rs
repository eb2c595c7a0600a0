//! Calls that wait for the owner.

use std::time::Duration;

use rusqlite::OptionalExtension;
use serde::Serialize;

use super::{Area, Store, after, now, random_hex};
use crate::{Code, Error, Result};

const AREA: Area = Area {
    name: "approvals",
    migrations: &[
        "CREATE TABLE approvals (
        id TEXT PRIMARY KEY,
        caller TEXT NOT NULL,
        subject TEXT NOT NULL,
        detail TEXT NOT NULL,
        asked INTEGER NOT NULL,
        expires INTEGER NOT NULL,
        approved INTEGER
    )",
        "ALTER TABLE approvals ADD COLUMN grantable INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE standing_approvals (
        id TEXT PRIMARY KEY,
        caller TEXT NOT NULL,
        subject TEXT NOT NULL,
        expires INTEGER NOT NULL
    )",
    ],
};

/// For each caller, so that none can bury the others' requests.
const MOST_WAITING: u32 = 100;
const LONGEST_GRANT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// An approval holds for exactly this caller, subject and detail.
pub struct Request<'a> {
    pub caller: &'a str,
    /// What waits, in a few words.
    pub subject: &'a str,
    /// Exactly what would happen.
    pub detail: &'a str,
    pub lifetime: Duration,
}

#[derive(Serialize)]
pub struct Waiting {
    pub id: String,
    pub caller: String,
    pub subject: String,
    pub detail: String,
    pub asked: i64,
    pub expires: i64,
    /// Whether it can be approved for a period.
    pub grantable: bool,
}

/// An approval of all a caller's requests with one subject, for a period.
#[derive(Serialize)]
pub struct Grant {
    pub id: String,
    pub caller: String,
    pub subject: String,
    pub expires: i64,
}

pub struct Approvals<'a>(&'a Store);

impl Store {
    pub fn approvals(&self) -> Approvals<'_> {
        Approvals(self)
    }
}

impl Approvals<'_> {
    /// Succeeds once for each approval. Until there is one, it asks the owner and fails.
    pub fn require(&self, request: &Request<'_>) -> Result<()> {
        self.ask(request, false)
    }

    /// Like [`Self::require`], but the owner can also [grant](Self::grant) the subject for a period.
    pub fn require_or_grant(&self, request: &Request<'_>) -> Result<()> {
        let Request { caller, subject, .. } = *request;
        let is_granted =
            self.grants()?.iter().any(|grant| grant.caller == caller && grant.subject == subject);
        if is_granted { Ok(()) } else { self.ask(request, true) }
    }

    fn ask(&self, request: &Request<'_>, grantable: bool) -> Result<()> {
        let Request { caller, subject, detail, lifetime } = *request;
        let (id, approved): (String, Option<bool>) = self.0.transaction(&AREA, |database| {
            database.execute("DELETE FROM approvals WHERE expires <= ?", [now()])?;
            let query = "SELECT id, approved FROM approvals WHERE caller = ? AND subject = ? AND detail = ?";
            let known = database.query_row(query, (caller, subject, detail), |row| row.try_into());
            if let Some((id, approved)) = known.optional()? {
                database.execute("DELETE FROM approvals WHERE id = ? AND approved", [&id])?;
                return Ok((id, approved));
            }
            let count = "SELECT count(*) FROM approvals WHERE caller = ? AND approved IS NULL";
            if database.query_row(count, [caller], |row| row.get::<_, u32>(0))? >= MOST_WAITING {
                let message =
                    format!("{MOST_WAITING} requests wait for the owner already. Ask them to settle those.");
                return Err(Code::Busy.error(message));
            }
            let (id, asked) = (random_hex(4), now());
            let row = (&id, caller, subject, detail, asked, after(lifetime), grantable);
            database.execute("INSERT INTO approvals VALUES (?, ?, ?, ?, ?, ?, NULL, ?)", row)?;
            Ok((id, None))
        })?;
        match approved {
            Some(true) => Ok(()),
            Some(false) => Err(Code::Denied.error(format!("The owner denied {subject}."))),
            None => {
                let message = format!(
                    "The owner has to approve {subject}, with `toolgate approve {id}`. Then try again."
                );
                Err(Code::ApprovalRequired.error(message).with("approvalId", id))
            }
        }
    }

    pub fn waiting(&self) -> Result<Vec<Waiting>> {
        self.0.with(&AREA, |database| {
            let mut query = database.prepare(
                "SELECT id, caller, subject, detail, asked, expires, grantable FROM approvals
                 WHERE approved IS NULL AND expires > ? ORDER BY asked",
            )?;
            let rows = query.query_map([now()], |row| {
                let (id, caller, subject, detail, asked, expires, grantable) = row.try_into()?;
                Ok(Waiting { id, caller, subject, detail, asked, expires, grantable })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    /// The owner's answer, which lasts as long as the request could wait. A refusal also ends a grant.
    pub fn settle(&self, id: &str, approved: bool) -> Result<()> {
        let changed = self.0.transaction(&AREA, |database| {
            let update = "UPDATE approvals SET approved = ?1, expires = ?3 + (expires - asked)
                          WHERE id = ?2 AND (approved IS NULL OR approved > ?1) AND expires > ?3";
            let revoked =
                database.execute("DELETE FROM standing_approvals WHERE id = ? AND NOT ?", (id, approved))?;
            Ok(revoked + database.execute(update, (approved, id, now()))?)
        })?;
        if changed == 0 { Err(self.not_waiting(id)) } else { Ok(()) }
    }

    /// Approves this request, and for `period` all that the same caller makes with the same subject.
    pub fn grant(&self, id: &str, period: Duration) -> Result<()> {
        if period.is_zero() || period > LONGEST_GRANT {
            return Err(Code::InvalidArgument.error("A period is longer than 0, and at most 7 days."));
        }
        let request = self.waiting()?.into_iter().find(|request| request.id == id);
        let Waiting { caller, subject, grantable, .. } = request.ok_or_else(|| self.not_waiting(id))?;
        if !grantable {
            return Err(Code::InvalidArgument.error(format!("Approval of {subject} is for one time only.")));
        }
        self.0.transaction(&AREA, |database| {
            database.execute("DELETE FROM standing_approvals WHERE expires <= ?", [now()])?;
            database
                .execute("DELETE FROM approvals WHERE caller = ? AND subject = ?", (&caller, &subject))?;
            let row = (id, &caller, &subject, after(period));
            Ok(database.execute("REPLACE INTO standing_approvals VALUES (?, ?, ?, ?)", row).map(drop)?)
        })
    }

    /// Drops the unanswered requests that differ from this one in their detail alone.
    pub fn supersede(&self, request: &Request<'_>) -> Result<()> {
        let delete =
            "DELETE FROM approvals WHERE caller = ? AND subject = ? AND detail != ? AND approved IS NULL";
        let key = (request.caller, request.subject, request.detail);
        self.0.with(&AREA, |database| Ok(database.execute(delete, key).map(drop)?))
    }

    /// Drops all that a caller has asked for or been granted.
    pub fn forget(&self, caller: &str) -> Result<()> {
        self.0.transaction(&AREA, |database| {
            database.execute("DELETE FROM approvals WHERE caller = ?", [caller])?;
            Ok(database.execute("DELETE FROM standing_approvals WHERE caller = ?", [caller]).map(drop)?)
        })
    }

    /// Those in force.
    pub fn grants(&self) -> Result<Vec<Grant>> {
        self.0.with(&AREA, |database| {
            let mut query =
                database.prepare("SELECT * FROM standing_approvals WHERE expires > ? ORDER BY expires")?;
            let rows = query.query_map([now()], |row| {
                row.try_into().map(|(id, caller, subject, expires)| Grant { id, caller, subject, expires })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    fn not_waiting(&self, id: &str) -> Error {
        Code::NotFound.error(format!(
            "No approval `{id}` is waiting in {}. It may have expired, or the gateway uses another --state-dir.",
            self.0.dir().display()
        ))
    }
}
