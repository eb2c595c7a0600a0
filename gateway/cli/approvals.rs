//! `toolgate approvals`, `approve` and `deny`

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use super::Exit;
use super::options::Folders;
use crate::printable;
use crate::store::{Log, Store, now};

#[derive(clap::Args)]
pub struct List {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    folders: Folders,
}

#[derive(clap::Args)]
pub struct Approve {
    /// As `toolgate approvals` shows it
    id: String,
    /// Also approve this caller's other commands outside the sandbox for a while, such as 30m or 8h
    #[arg(long = "for", value_name = "PERIOD", value_parser = period)]
    period: Option<Duration>,
    #[command(flatten)]
    folders: Folders,
}

#[derive(clap::Args)]
pub struct Deny {
    /// As `toolgate approvals` shows it
    id: String,
    #[command(flatten)]
    folders: Folders,
}

impl List {
    pub fn run(self) -> Exit {
        let store = self.folders.store()?;
        let waiting = store.approvals().waiting()?;
        let mut out = std::io::stdout().lock();
        if self.json {
            writeln!(out, "{}", serde_json::to_string_pretty(&waiting)?)?;
            return Ok(ExitCode::SUCCESS);
        }
        if waiting.is_empty() {
            writeln!(out, "Nothing is waiting.")?;
        }
        let minutes = |time: i64| (time - now() + 59_999) / 60_000;
        for call in &waiting {
            let heading = format!(
                "{}  {}: {} (expires in {} min)",
                call.id,
                call.caller,
                call.subject,
                minutes(call.expires)
            );
            let detail: String =
                call.detail.split_terminator('\n').map(|line| format!("    {line}\n")).collect();
            writeln!(out, "{}\n{}", printable(&heading.replace('\n', " ")), printable(&detail))?;
        }
        if waiting.iter().any(|call| call.grantable) {
            writeln!(out, "`toolgate approve ID --for 1h` approves a caller's commands for a period.")?;
        }
        for grant in store.approvals().grants()? {
            let (id, left) = (&grant.id, minutes(grant.expires));
            let line = format!("Granted to {} for {left} min more: {}.", grant.caller, grant.subject);
            writeln!(out, "{} `toolgate deny {id}` ends that.", printable(&line))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Approve {
    pub fn run(self) -> Exit {
        let store = owners_store(&self.folders)?;
        let outcome = match self.period {
            Some(period) => store.approvals().grant(&self.id, period),
            None => store.approvals().settle(&self.id, true),
        };
        Log::new(store).record_owner("approve", &self.id, outcome)?;
        writeln!(std::io::stdout(), "Approved {}.", self.id)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Deny {
    pub fn run(self) -> Exit {
        let store = owners_store(&self.folders)?;
        Log::new(store.clone()).record_owner("deny", &self.id, store.approvals().settle(&self.id, false))?;
        writeln!(std::io::stdout(), "Denied {}.", self.id)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn owners_store(folders: &Folders) -> anyhow::Result<Arc<Store>> {
    super::require_owner("settles approvals")?;
    folders.store()
}

fn period(text: &str) -> Result<Duration, jiff::Error> {
    text.parse::<Span>()?.to_duration(SpanRelativeTo::days_are_24_hours())?.try_into()
}
