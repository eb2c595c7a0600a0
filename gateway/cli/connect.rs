//! `toolgate connect`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use toolgate_manifest::Profile;
use url::Url;

use super::Exit;
use super::options::Folders;
use crate::caller::{Caller, Scope};
use crate::clients::{Client, ClientFile, Dialect, Link, OpenProject, Written};
use crate::config::{Files, Flow};
use crate::net::DEFAULT_ADDRESS;
use crate::net::address::is_confidential;
use crate::settings::Settings;
use crate::store::Store;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate connect claude-code --write      for a running `toolgate serve`
  toolgate connect codex --stdio --write    Codex starts the gateway itself")]
pub struct Command {
    #[arg(ignore_case = true)]
    client: Client,
    /// With --stdio, the projects' folders [default: the configured projects, or else the client's open one]
    #[arg(value_name = "ROOT")]
    roots: Vec<PathBuf>,
    /// Merge it into the client's file, after a backup
    #[arg(long)]
    write: bool,
    /// Have the client start `toolgate stdio`, instead of calling a running `toolgate serve`
    #[arg(long, conflicts_with_all = ["url", "projects"])]
    stdio: bool,
    /// The endpoint, as `toolgate serve` prints it [default: the entry's, or http://127.0.0.1:8101/mcp]
    #[arg(long, value_name = "URL", visible_alias = "public-url")]
    url: Option<Url>,
    /// At most this profile: safe, assisted or yolo [default: the server's]
    #[arg(long, value_name = "NAME")]
    profile: Option<Profile>,
    /// Only this project; repeat it for several [default: all]
    #[arg(long = "project", value_name = "ID", value_delimiter = ',')]
    projects: Option<Vec<String>>,
    #[command(flatten)]
    folders: Folders,
}

impl Command {
    pub fn run(self) -> Exit {
        match self.client.dialect()? {
            None => self.explain_hosted()?,
            Some(dialect) if self.stdio || !dialect.takes_url() => self.connect_by_stdio(&dialect)?,
            Some(dialect) => self.connect_by_http(&dialect)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn name(&self) -> String {
        self.client.to_possible_value().expect("no client is hidden").get_name().to_owned()
    }

    fn endpoint(&self) -> Result<Option<Url>> {
        let Some(mut url) = self.url.clone() else { return Ok(None) };
        ensure!(
            is_confidential(&url),
            "{url} would carry the token in the clear; use https, or a loopback address"
        );
        if url.path() == "/" {
            url.set_path("/mcp");
        }
        Ok(Some(url))
    }

    fn connect_by_stdio(&self, dialect: &Dialect) -> Result<()> {
        ensure!(
            self.url.is_none() && self.projects.is_none(),
            "{} starts the gateway itself: name its folders in place of --url and --project",
            self.name()
        );
        let file = self.write.then(|| self.read(dialect)).transpose()?;
        let earlier = earlier_caller(&*self.folders.store()?, file.as_ref())?;
        let kept = earlier.map(|caller| caller.scope).unwrap_or_default();
        ensure!(
            kept.projects.is_none() && kept.upstreams.is_none(),
            "the entry's token is limited ({}), which stdio cannot keep; remove the entry first",
            kept.summary()
        );
        let mut args = self.stdio_arguments(dialect)?;
        let profile = self.profile.or(kept.profile).or_else(|| file.as_ref()?.profile());
        args.extend(profile.iter().flat_map(|profile| ["--profile".to_owned(), profile.to_string()]));
        self.deliver(dialect, file.as_ref(), &Link::Stdio { command: text_of(&program()?)?, args })
    }

    fn stdio_arguments(&self, dialect: &Dialect) -> Result<Vec<String>> {
        let options = self.folders.options(self.roots.clone())?;
        let locations = &options.locations;
        ensure!(
            locations.flow_file.parent() == Some(&locations.config_dir)
                && locations.flow_file.ends_with("gateway-flow.yaml"),
            "the client would start the gateway without MCP_GATEWAY_FLOW_CONFIG; unset it, and use --config-dir"
        );
        let files = Files::read(locations)?;
        let settings = Settings::resolve(&options, &files, None)?;
        let is_configured = !Flow::parse(&files.source(&locations.flow_file))?.projects.is_empty();
        let mut arguments = vec!["stdio".to_owned()];
        match dialect.open_project {
            _ if self.roots.is_empty() && is_configured => {}
            OpenProject::CurrentFolder if self.roots.is_empty() => {}
            OpenProject::Variable(variable) if self.roots.is_empty() => arguments.push(variable.to_owned()),
            _ => arguments.extend(
                settings.projects.iter().map(|project| text_of(&project.root)).collect::<Result<Vec<_>>>()?,
            ),
        }
        // A client's environment may lack the variables that chose these folders here.
        let folders = [
            ("--config-dir", &self.folders.config_dir, "XDG_CONFIG_HOME", &locations.config_dir),
            ("--state-dir", &self.folders.state_dir, "XDG_STATE_HOME", &locations.state_dir),
        ];
        for (flag, given, variable, folder) in folders {
            if given.is_some() || std::env::var_os(variable).is_some() {
                arguments.extend([flag.to_owned(), text_of(folder)?]);
            }
        }
        Ok(arguments)
    }

    fn connect_by_http(&self, dialect: &Dialect) -> Result<()> {
        ensure!(
            self.roots.is_empty(),
            "`toolgate serve` chooses the folders; name them there, or add --stdio"
        );
        let endpoint = self.endpoint()?;
        super::require_owner("makes tokens")?;
        super::token::check_scope(&self.folders, self.projects.as_deref(), None)?;
        let store = self.folders.store()?;
        let file = self.write.then(|| self.read(dialect)).transpose()?;
        let token = file.as_ref().and_then(ClientFile::token);
        let earlier = earlier_caller(&store, file.as_ref())?;
        // An entry with one of this gateway's tokens knows where the gateway is.
        let kept_url =
            file.as_ref().and_then(ClientFile::url).filter(|url| earlier.is_some() && is_confidential(url));
        let usual_url = format!("http://{DEFAULT_ADDRESS}/mcp");
        if let Some(url) = kept_url.as_ref().filter(|url| endpoint.is_none() && url.as_str() != usual_url) {
            note(format!("The entry keeps its endpoint, {url}; --url changes it."));
        }
        let url = endpoint.or(kept_url).map_or(usual_url, String::from);
        // A flag that is left out never widens what the client may do.
        let kept = earlier.as_ref().map(|caller| caller.scope.clone()).unwrap_or_default();
        let scope = Scope {
            profile: self.profile.or(kept.profile).or_else(|| file.as_ref()?.profile()),
            projects: self.projects.clone().or(kept.projects),
            upstreams: kept.upstreams,
        };
        if let Some(token) = token.filter(|_| earlier.as_ref().is_some_and(|caller| caller.scope == scope)) {
            return self.deliver(dialect, file.as_ref(), &Link::Http { url, token: token.to_owned() });
        }
        let (name, idle) = self.token_names(&store)?;
        let link = Link::Http { url, token: store.grants().create_token(&name, &scope)? };
        if let Err(error) = self.deliver(dialect, file.as_ref(), &link) {
            store.grants().revoke(&name)?;
            return Err(error);
        }
        note(format!("Made the token `{name}` ({}). Keep `toolgate serve` running.", scope.summary()));
        let replaced = earlier.as_ref().and_then(|caller| caller.id.strip_prefix("token:"));
        for idle in idle.iter().filter(|idle| Some(idle.as_str()) != replaced) {
            note(format!("The token `{idle}` has never been used; `toolgate token revoke {idle}` ends it."));
        }
        if let Some(replaced) = replaced {
            note(format!(
                "The token `{replaced}` is no longer in this file; `toolgate token revoke {replaced}` ends it."
            ));
        }
        Ok(())
    }

    /// A free name, since an earlier token may be in use, and the names of earlier ones that never were.
    fn token_names(&self, store: &Store) -> Result<(String, Vec<String>)> {
        let (grants, client) = (store.grants().list()?, self.name());
        let (mut name, mut number, mut idle) = (client.clone(), 1, Vec::new());
        while let Some(grant) = grants.iter().find(|grant| grant.name == name) {
            idle.extend(grant.last_used.is_none().then_some(name));
            number += 1;
            name = format!("{client}-{number}");
        }
        Ok((name, idle))
    }

    fn read<'a>(&self, dialect: &'a Dialect) -> Result<ClientFile<'a>> {
        ClientFile::read(dialect).with_context(|| untouched(dialect))
    }

    /// Writes the link to `file`, or without one prints it.
    fn deliver(&self, dialect: &Dialect, file: Option<&ClientFile<'_>>, link: &Link) -> Result<()> {
        let (path, client) = (dialect.file.display(), self.name());
        let Some(file) = file else {
            writeln!(std::io::stdout(), "{}", dialect.snippet(link)?.trim_end())?;
            note(format!("Merge this into {path}, or run the command again with --write."));
            return Ok(());
        };
        note(match file.write(link).with_context(|| untouched(dialect))? {
            Written::Unchanged => format!("{path} is up to date."),
            Written::Created => format!("Wrote {path}. Restart {client} to connect."),
            Written::Merged { backup } => {
                format!(
                    "Updated {path}; the earlier file is {}. Restart {client} to connect.",
                    backup.display()
                )
            }
        });
        Ok(())
    }

    fn explain_hosted(&self) -> Result<()> {
        if self.write
            || self.stdio
            || !self.roots.is_empty()
            || self.profile.is_some()
            || self.projects.is_some()
        {
            bail!(
                "{} has no file, and its access is chosen at sign-in; leave out all but --url",
                self.name()
            );
        }
        let endpoint = self.endpoint()?;
        ensure!(
            endpoint.as_ref().is_none_or(|url| url.scheme() == "https"),
            "--url has to be the tunnel's https URL"
        );
        let endpoint = endpoint.map_or("https://TUNNEL-HOST/mcp".to_owned(), String::from);
        let public_url = endpoint.trim_end_matches("/mcp");
        let form = match self.client {
            Client::Chatgpt => {
                "In ChatGPT, turn on Settings > Apps (or Connectors) > Advanced > Developer mode.\n   Then choose Create, select OAuth, and enter the URL"
            }
            _ => "In claude.ai, open Settings > Connectors > Add custom connector, and enter the URL",
        };
        Ok(writeln!(
            std::io::stdout(),
            "1. Open an HTTPS tunnel to the gateway's port, and note its host. For example:
     cloudflared tunnel --url http://{DEFAULT_ADDRESS}
2. Start the gateway under that name:
     toolgate serve --public-url {public_url}
3. {form}:
     {endpoint}
   Leave the client ID and secret empty.
4. On the gateway's sign-in page, choose what the client may do, and enter the owner's password.
   The first `toolgate serve` prints it, and `toolgate password` makes a new one.

`toolgate token list` shows the sign-in, and `toolgate token revoke NAME` ends it."
        )?)
    }
}

/// Whose token the entry has, if it is one of this gateway's.
fn earlier_caller(store: &Store, file: Option<&ClientFile<'_>>) -> Result<Option<Caller>> {
    let Some(token) = file.and_then(ClientFile::token) else { return Ok(None) };
    Ok(store.grants().caller_of(token)?)
}

/// Stdout is for the configuration alone.
fn note(text: String) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

fn untouched(dialect: &Dialect) -> String {
    format!(
        "{} is left as it was (repair it, or leave out --write and merge by hand)",
        dialect.file.display()
    )
}

/// This executable, by its link on PATH if it has one, since that outlasts an upgrade.
fn program() -> Result<PathBuf> {
    let own = std::env::current_exe()?;
    let is_own = |found: &PathBuf| found.is_absolute() && found.canonicalize().is_ok_and(|real| real == own);
    Ok(which::which("toolgate").ok().filter(is_own).unwrap_or(own))
}

fn text_of(path: &Path) -> Result<String> {
    Ok(path
        .to_str()
        .with_context(|| format!("{} is not UTF-8, which a client's file needs", path.display()))?
        .to_owned())
}
