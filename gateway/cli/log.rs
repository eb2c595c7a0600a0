//! `toolgate log`

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

use super::Exit;
use super::options::Folders;
use crate::printable;
use crate::store::{Filter, Log, Logged};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Command {
    /// Only callers whose name contains this
    #[arg(long)]
    caller: Option<String>,
    /// Only tools whose name contains this
    #[arg(long)]
    tool: Option<String>,
    /// Only calls since a time, or within a span such as 10m or 2d
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// Only calls that failed
    #[arg(long)]
    errors: bool,
    /// Only calls that changed files
    #[arg(long)]
    changes: bool,
    /// How many of the latest calls to show
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: u32,
    /// Keep printing new calls
    #[arg(long, short)]
    follow: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    folders: Folders,
}

impl Command {
    pub fn run(self) -> Exit {
        let log = Log::new(self.folders.store()?);
        let Self { caller, tool, since, errors, changes, limit, .. } = self;
        let mut filter =
            Filter { after_id: 0, since, caller, tool, errors_only: errors, changes_only: changes, limit };
        loop {
            let end = log.last_id()?;
            for entry in log.read(&filter)? {
                let line =
                    if self.json { serde_json::to_string(&entry)? } else { printable(&describe(&entry)) };
                writeln!(std::io::stdout(), "{line}")?;
                filter.after_id = entry.id;
            }
            if !self.follow {
                return Ok(ExitCode::SUCCESS);
            }
            (filter.after_id, filter.limit) = (filter.after_id.max(end), u32::MAX);
            std::thread::sleep(FOLLOW_INTERVAL);
        }
    }
}

fn describe(entry: &Logged) -> String {
    let Logged { time, caller, tool, effects, arguments, outcome, duration_ms, change_id, note, .. } = entry;
    let time = time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string();
    let change = change_id.as_ref().map(|id| format!("  change {id}")).unwrap_or_default();
    let line = format!(
        "{time}  {caller}  {tool} [{}]  {outcome}  {duration_ms:.1} ms{change}  {arguments}",
        effects.join(", ")
    );
    let notes = note.iter().flat_map(|note| note.lines()).map(|line| format!("\n    {line}"));
    line.replace('\n', "\\n") + &notes.collect::<String>()
}

fn parse_since(text: &str) -> Result<Timestamp, String> {
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>()?.abs());
    let local = || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(TimeZone::system());
    let time = text.parse().or_else(|_| ago().or_else(|_| local()).map(|time| time.timestamp()));
    time.map_err(|_: jiff::Error| {
        "give a span such as 10m or 2d, or a time such as 2027-01-31T09:00".to_owned()
    })
}
