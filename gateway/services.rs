//! What outlives a call and a reload of the configuration.

use std::sync::Arc;
use std::time::Instant;

use toolgate_manifest::Effect;

use crate::browser::Browser;
use crate::process::Jobs;
use crate::store::{Log, Record, Store};
use crate::workspace::Seen;
use crate::workspace::journal::{Applied, Author, Journal};
use crate::{Result, git};

pub struct Services {
    pub store: Arc<Store>,
    pub log: Log,
    pub journal: Journal,
    pub seen: Seen,
    pub git: git::Memory,
    pub jobs: Jobs,
    pub browser: Browser,
}

impl Services {
    /// Starts nothing: each service starts with its first use.
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            log: Log::new(store.clone()),
            journal: Journal::new(store.clone()),
            seen: Seen::new(&store),
            git: git::Memory::default(),
            jobs: Jobs::new(store.clone()),
            browser: Browser::default(),
            store,
        }
    }

    /// Settles what a crashed process left half done.
    pub fn recover(&self) {
        self.journal.recover().unwrap_or_else(crate::warn);
        self.log_recoveries();
    }

    pub fn log_recoveries(&self) {
        for (change, report) in self.journal.take_reports() {
            let (tool, change_id, note) = ("recovery".to_owned(), Some(change.id), Some(report));
            self.log.record(Record {
                caller: change.caller,
                tool,
                arguments: "{}".to_owned(),
                change_id,
                note,
                ..Record::default()
            });
        }
    }

    /// Reverses any caller's change, for the owner, and logs that. Blocks.
    pub fn undo_as_owner(&self, author: &Author<'_>, id: &str) -> Result<Applied> {
        let started = Instant::now();
        let outcome = self.journal.undo(author, id, |_, _| true);
        self.log_recoveries();
        self.log.record(Record {
            caller: author.caller.to_owned(),
            tool: author.tool.to_owned(),
            effects: [Effect::Edit, Effect::Delete].into_iter().collect(),
            arguments: serde_json::json!({ "changeId": id }).to_string(),
            error: outcome.as_ref().err().map(|error| error.code.to_string()),
            duration: started.elapsed(),
            change_id: outcome.as_ref().ok().and_then(|applied| applied.id.clone()),
            note: None,
        });
        outcome
    }

    /// Lets the edits in flight land, stops the children and writes out the log.
    pub fn shut_down(&self) {
        self.journal.close();
        self.jobs.shut_down();
        self.browser.shut_down();
        self.log.flush();
        // Without it, edits by line number go unchecked until the next read. That is no reason to fail.
        let _ = self.seen.save();
    }
}
