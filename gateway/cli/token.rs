//! `toolgate token`

use std::collections::BTreeSet;
use std::io::Write;
use std::process::ExitCode;

use anyhow::bail;
use toolgate_manifest::Profile;

use super::Exit;
use super::options::Folders;
use crate::auth::grants::Grant;
use crate::caller::Scope;
use crate::config::Files;
use crate::printable;
use crate::settings::Settings;
use crate::store::Log;

#[derive(clap::Args)]
pub struct Command {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    folders: Folders,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it; it is not shown again
    Create(Create),
    /// Show the tokens, and the clients that signed in with OAuth
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// End a token or a client's sign-in, also in running gateways
    Revoke {
        /// As `toolgate token list` shows it
        name: String,
    },
}

#[derive(clap::Args)]
struct Create {
    /// Who will use it; the log shows this name
    name: String,
    /// At most this profile: safe, assisted or yolo [default: the server's]
    #[arg(long, value_name = "NAME")]
    profile: Option<Profile>,
    /// Only this project; repeat it for several [default: all]
    #[arg(long = "project", value_name = "ID", value_delimiter = ',')]
    projects: Option<Vec<String>>,
    /// Only this upstream; repeat it for several [default: all]
    #[arg(long = "upstream", value_name = "NAME", value_delimiter = ',')]
    upstreams: Option<Vec<String>>,
    /// No upstream at all
    #[arg(long, conflicts_with = "upstreams")]
    no_upstreams: bool,
}

impl Command {
    pub fn run(self) -> Exit {
        let store = self.folders.store()?;
        let text = match self.action {
            Action::Create(Create { name, profile, projects, upstreams, no_upstreams }) => {
                super::require_owner("makes tokens")?;
                let scope = Scope { profile, projects, upstreams: upstreams.or(no_upstreams.then(Vec::new)) };
                check_scope(&self.folders, scope.projects.as_deref(), scope.upstreams.as_deref())?;
                store.grants().create_token(&name, &scope)?
            }
            Action::List { json: true } => serde_json::to_string_pretty(&store.grants().list()?)?,
            Action::List { json: false } => printable(&table(&store.grants().list()?)),
            Action::Revoke { name } => {
                Log::new(store.clone()).record_owner("revoke", &name, store.grants().revoke(&name))?;
                format!("Revoked {name}.")
            }
        };
        writeln!(std::io::stdout(), "{text}")?;
        Ok(ExitCode::SUCCESS)
    }
}

/// A mistyped name would make a token that reaches nothing.
pub(super) fn check_scope(
    folders: &Folders,
    projects: Option<&[String]>,
    upstreams: Option<&[String]>,
) -> anyhow::Result<()> {
    for name in upstreams.unwrap_or_default() {
        super::login::upstream(&folders.locations()?, name)?;
    }
    let Some(projects) = projects else { return Ok(()) };
    let options = folders.options(Vec::new())?;
    let settings = Settings::resolve(&options, &Files::read(&options.locations)?, None)?;
    let mut known = BTreeSet::from_iter(folders.store()?.served_projects()?);
    // Before the first start, the folders may yet be named on the command line.
    let is_open = known.is_empty() && settings.flow.projects.is_empty();
    known.extend(settings.projects.iter().map(|project| project.id.clone()));
    let is_id = |id: &str| !id.contains('/') && !matches!(id, "" | "." | "..");
    if let Some(id) = projects.iter().find(|id| !(known.contains(*id) || is_open && is_id(id))) {
        bail!(
            "`{id}` is not a project's id; the known ones are: {}. For a new project, start `toolgate serve` on it first",
            Vec::from_iter(known).join(", ")
        );
    }
    Ok(())
}

fn table(grants: &[Grant]) -> String {
    if grants.is_empty() {
        return "There are no tokens. `toolgate token create NAME` makes one.".to_owned();
    }
    fn name(grant: &Grant) -> &str {
        grant.caller.strip_prefix("token:").unwrap_or(&grant.caller)
    }
    let width = grants.iter().map(|grant| name(grant).chars().count()).fold("NAME".len(), usize::max);
    let row = |name: &str, created: &str, used: &str, scope: &str| {
        format!("{name:<width$}  {created:<16}  {used:<16}  {scope}")
    };
    let local = |time: jiff::Timestamp| {
        time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string()
    };
    let rows = grants.iter().map(|grant| {
        row(
            name(grant),
            &local(grant.created),
            &grant.last_used.map_or("never".to_owned(), local),
            &grant.scope.summary(),
        )
    });
    [row("NAME", "CREATED", "LAST USED", "SCOPE")].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}
