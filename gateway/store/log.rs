//! The record of every call. A thread of its own writes it, in batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rusqlite::named_params;
use serde::Serialize;
use toolgate_manifest::Effects;

use super::summary::summarise;
use super::{Area, Store, now};
use crate::Result;

const AREA: Area = Area {
    name: "log",
    migrations: &["CREATE TABLE log (
        id INTEGER PRIMARY KEY,
        time INTEGER NOT NULL,
        caller TEXT NOT NULL,
        tool TEXT NOT NULL,
        effects TEXT NOT NULL,
        arguments TEXT NOT NULL,
        outcome TEXT NOT NULL,
        microseconds INTEGER NOT NULL,
        change_id TEXT,
        note TEXT
    )"],
};
const BATCH_TIME: Duration = Duration::from_millis(100);
/// Longer arguments are summarised at once, so that the queue stays small.
const LONGEST_QUEUED: usize = 2048;
/// Past this, callers write the queue out themselves, and so slow down to the disk's pace.
const LONGEST_QUEUE: usize = 20_000;

/// A call, or another event that the owner should be able to look up.
#[derive(Default)]
pub struct Record {
    pub caller: String,
    pub tool: String,
    pub effects: Effects,
    /// As the client sent them, in JSON.
    pub arguments: String,
    /// The error's code; `None` for success.
    pub error: Option<String>,
    pub duration: Duration,
    pub change_id: Option<String>,
    pub note: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Logged {
    pub id: i64,
    pub time: jiff::Timestamp,
    pub caller: String,
    pub tool: String,
    pub effects: Vec<String>,
    /// A summary, with secrets masked.
    pub arguments: String,
    /// `ok`, or the error's code.
    pub outcome: String,
    pub duration_ms: f64,
    pub change_id: Option<String>,
    pub note: Option<String>,
}

/// Which entries to read. `caller` and `tool` match any part of the name.
#[derive(Clone, Default)]
pub struct Filter {
    pub after_id: i64,
    pub since: Option<jiff::Timestamp>,
    pub caller: Option<String>,
    pub tool: Option<String>,
    pub errors_only: bool,
    pub changes_only: bool,
    /// Of more entries than this, the latest are returned.
    pub limit: u32,
}

pub struct Log(Arc<Shared>);

struct Shared {
    store: Store,
    queue: Mutex<Queue>,
    has_work: Condvar,
    /// Held while a batch is written; holds the last failure, so that it is reported once.
    writing: Mutex<Option<String>>,
    most_entries: AtomicUsize,
}

#[derive(Default)]
struct Queue {
    records: Vec<(i64, Record)>,
    has_writer: bool,
}

impl Log {
    pub fn new(store: Arc<Store>) -> Self {
        let (queue, has_work, writing) = Default::default();
        Self(Arc::new(Shared {
            store: store.relaxed(),
            queue,
            has_work,
            writing,
            most_entries: usize::MAX.into(),
        }))
    }

    pub fn keep_at_most(&self, entries: usize) {
        self.0.most_entries.store(entries, Ordering::Relaxed);
    }

    pub fn record(&self, mut record: Record) {
        if record.arguments.len() > LONGEST_QUEUED {
            record.arguments = summarise(&record.arguments).into_owned();
        }
        let mut queue = self.0.queue.lock();
        queue.records.push((now(), record));
        if !std::mem::replace(&mut queue.has_writer, true) {
            let shared = self.0.clone();
            std::thread::spawn(move || shared.keep_writing());
        }
        match queue.records.len() {
            1 => drop(self.0.has_work.notify_one()),
            LONGEST_QUEUE.. => {
                drop(queue);
                self.flush();
            }
            _ => {}
        }
    }

    pub fn flush(&self) {
        self.0.write_batch();
    }

    /// Logs, at once, what the owner has done with an approval, a job or a token.
    pub fn record_owner(&self, action: &str, id: &str, outcome: Result<()>) -> Result<()> {
        self.record(Record {
            caller: crate::caller::OWNER.to_owned(),
            tool: action.to_owned(),
            arguments: serde_json::json!({ "id": id }).to_string(),
            error: outcome.as_ref().err().map(|error| error.code.to_string()),
            ..Record::default()
        });
        self.flush();
        outcome
    }

    pub fn last_id(&self) -> Result<i64> {
        let query = "SELECT coalesce(max(id), 0) FROM log";
        self.0.store.with(&AREA, |database| Ok(database.query_row(query, [], |row| row.get(0))?))
    }

    /// Oldest first.
    pub fn read(&self, filter: &Filter) -> Result<Vec<Logged>> {
        self.flush();
        self.0.store.with(&AREA, |database| {
            let mut query = database.prepare_cached(
                "SELECT * FROM (SELECT * FROM log WHERE id > :after AND time >= :since
                    AND instr(caller, :caller) AND instr(tool, :tool)
                    AND (NOT :errors OR outcome != 'ok') AND (NOT :changes OR change_id IS NOT NULL)
                    ORDER BY id DESC LIMIT :limit) ORDER BY id",
            )?;
            let parameters = named_params! {
                ":after": filter.after_id,
                ":since": filter.since.map_or(0, |time| time.as_millisecond()),
                ":caller": filter.caller.as_deref().unwrap_or_default(),
                ":tool": filter.tool.as_deref().unwrap_or_default(),
                ":errors": filter.errors_only,
                ":changes": filter.changes_only,
                ":limit": filter.limit,
            };
            Ok(query.query_map(parameters, logged)?.collect::<Result<_, _>>()?)
        })
    }
}

fn logged(row: &rusqlite::Row<'_>) -> rusqlite::Result<Logged> {
    let (id, time, caller, tool, effects, arguments, outcome, microseconds, change_id, note) =
        row.try_into()?;
    let (effects, microseconds): (String, i64) = (effects, microseconds);
    let time = jiff::Timestamp::from_millisecond(time).unwrap_or_default();
    let effects = effects.split_terminator(", ").map(str::to_owned).collect();
    Ok(Logged {
        id,
        time,
        caller,
        tool,
        effects,
        arguments,
        outcome,
        duration_ms: microseconds as f64 / 1e3,
        change_id,
        note,
    })
}

impl Shared {
    fn keep_writing(&self) {
        loop {
            self.has_work.wait_while(&mut self.queue.lock(), |queue| queue.records.is_empty());
            std::thread::sleep(BATCH_TIME);
            self.write_batch();
        }
    }

    fn write_batch(&self) {
        let mut last_failure = self.writing.lock();
        let records = std::mem::take(&mut self.queue.lock().records);
        if records.is_empty() {
            return;
        }
        let failure = self.insert(&records).err().map(|error| error.message);
        if let Some(news) = failure.as_ref().filter(|_| failure != *last_failure) {
            crate::warn(format_args!("calls are not being logged. {news}"));
        }
        *last_failure = failure;
    }

    fn insert(&self, records: &[(i64, Record)]) -> Result<()> {
        self.store.transaction(&AREA, |database| {
            let mut insert =
                database.prepare_cached("INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            for (time, record) in records {
                let Record { caller, tool, effects, arguments, error, duration, change_id, note } = record;
                let (outcome, microseconds) = (error.as_deref().unwrap_or("ok"), duration.as_micros() as i64);
                let arguments = summarise(arguments);
                insert.execute((
                    time,
                    caller,
                    tool,
                    effects.to_string(),
                    arguments,
                    outcome,
                    microseconds,
                    change_id,
                    note,
                ))?;
            }
            let kept = i64::try_from(self.most_entries.load(Ordering::Relaxed).max(1)).unwrap_or(i64::MAX);
            database.execute("DELETE FROM log WHERE id <= ?", [database.last_insert_rowid() - kept])?;
            Ok(())
        })
    }
}
