//! `mcp-servers.toml`. The keys are explained in `config/mcp-servers.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use globset::{Glob, GlobMatcher};
use indexmap::IndexMap;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use toml::Spanned;
use toolgate_manifest::{Diagnostic, Source};
use url::Url;

const STARTUP_TIME: Duration = Duration::from_secs(30);
const TOOL_TIME: Duration = Duration::from_secs(60);
const LONGEST_TIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const LONGEST_PREFIX: usize = 30;
const OWN_CREDENTIALS: [&str; 2] = ["MCP_BEARER_TOKEN", "MCP_AUTH_PASSWORD"];

/// In the file's order.
#[derive(Clone, Debug, Default)]
pub struct Servers(Vec<Arc<Server>>);

#[derive(Debug)]
pub struct Server {
    pub name: String,
    pub enabled: bool,
    pub launch: Launch,
    /// Empty for a server that is mounted under its own names.
    pub prefix: String,
    pub startup_time: Duration,
    pub tool_time: Duration,
    enabled_tools: Option<Globs>,
    disabled_tools: Globs,
    pub approve_tools: Globs,
    pub read_only_tools: Globs,
}

/// How a server is reached, with variables not yet expanded. Only a change here restarts it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Launch {
    Command(Command),
    Remote(Remote),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Command {
    pub program: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub env_vars: Vec<String>,
    pub cwd: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Remote {
    pub url: String,
    pub bearer_token_env_var: Option<String>,
    pub http_headers: BTreeMap<String, String>,
    pub env_http_headers: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    mcp_servers: IndexMap<Spanned<String>, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    env_vars: Vec<String>,
    cwd: Option<PathBuf>,
    url: Option<String>,
    bearer_token_env_var: Option<String>,
    http_headers: BTreeMap<String, String>,
    env_http_headers: BTreeMap<String, String>,
    enabled: Option<bool>,
    prefix: Option<String>,
    startup_timeout_sec: Option<f64>,
    tool_timeout_sec: Option<f64>,
    enabled_tools: Option<Globs>,
    disabled_tools: Globs,
    approve_tools: Globs,
    read_only_tools: Globs,
}

impl Servers {
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        let fault = |offset: usize, problem: String, fix: &str| {
            let before = &source.text[..source.text.floor_char_boundary(offset)];
            let column = before.chars().rev().take_while(|letter| *letter != '\n').count();
            let position = (before.matches('\n').count() + 1, column + 1);
            Diagnostic { file: source.file.clone(), position, problem, fix: fix.to_owned() }
        };
        let mut file: File = toml::from_str(&source.text).map_err(|error| {
            let fix = match error.message().starts_with("error parsing glob") {
                true => "correct the glob",
                false => "write each server as `[mcp_servers.NAME]`, with a `command` or a `url`",
            };
            fault(error.span().map_or(0, |span| span.start), error.message().to_owned(), fix)
        })?;
        file.mcp_servers.sort_by_key(|name, _| name.span().start);
        let servers = file.mcp_servers.into_iter().map(|(name, entry)| {
            entry.resolve(name.get_ref()).map(Arc::new).map_err(|(problem, fix)| {
                fault(name.span().start, format!("mcp_servers.{}: {problem}", name.get_ref()), fix)
            })
        });
        servers.collect::<Result<_, _>>().map(Self)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Server>> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Server> {
        self.iter().find(|server| server.name == name).map(Arc::as_ref)
    }
}

/// A problem and its fix.
type Fault = (String, &'static str);

impl Entry {
    fn resolve(mut self, name: &str) -> Result<Server, Fault> {
        if name.trim().is_empty() || name.contains(char::is_control) {
            return Err(("this is not a name".to_owned(), "name the server with a word, such as `docs`"));
        }
        let prefix = match self.prefix.take() {
            Some(prefix) if prefix.len() > LONGEST_PREFIX || !prefix.chars().all(is_name_letter) => {
                let problem = format!("`{prefix}` cannot begin a tool's name");
                return Err((problem, "use up to 30 letters, digits, `_` and `-`"));
            }
            Some(prefix) => prefix,
            None => legal_name(name).chars().take(LONGEST_PREFIX).collect(),
        };
        let time = |key: &str, seconds: Option<f64>, default: Duration| match seconds {
            None => Ok(default),
            Some(seconds) if seconds > 0.0 => {
                Ok(Duration::from_secs_f64(seconds.min(LONGEST_TIME.as_secs_f64())))
            }
            Some(seconds) => Err((format!("`{key}` is {seconds}"), "give a number of seconds above 0")),
        };
        Ok(Server {
            name: name.to_owned(),
            enabled: self.enabled.unwrap_or(true),
            prefix,
            startup_time: time("startup_timeout_sec", self.startup_timeout_sec, STARTUP_TIME)?,
            tool_time: time("tool_timeout_sec", self.tool_timeout_sec, TOOL_TIME)?,
            enabled_tools: self.enabled_tools.take(),
            disabled_tools: std::mem::take(&mut self.disabled_tools),
            approve_tools: std::mem::take(&mut self.approve_tools),
            read_only_tools: std::mem::take(&mut self.read_only_tools),
            launch: self.launch()?,
        })
    }

    fn launch(self) -> Result<Launch, Fault> {
        let Self { args, env, env_vars, cwd, bearer_token_env_var, http_headers, env_http_headers, .. } =
            self;
        let is_for_command = !args.is_empty() || !env.is_empty() || !env_vars.is_empty() || cwd.is_some();
        let is_for_url =
            bearer_token_env_var.is_some() || !http_headers.is_empty() || !env_http_headers.is_empty();
        let fault = |problem: &str, fix| Err((problem.to_owned(), fix));
        match (self.command.filter(|program| !program.is_empty()), self.url) {
            (Some(_), Some(_)) => fault("it has both `command` and `url`", "remove one of them"),
            (None, None) => fault("it has neither `command` nor `url`", "add one of them"),
            (Some(_), None) if is_for_url => {
                fault("tokens and headers apply only to a `url`", "pass a command's secrets in `env`")
            }
            (None, Some(_)) if is_for_command => fault(
                "`args`, `env`, `env_vars` and `cwd` apply only to a `command`",
                "use `http_headers` or `bearer_token_env_var`",
            ),
            (Some(program), None) => Ok(Launch::Command(Command { program, args, env, env_vars, cwd })),
            (None, Some(url)) if !url.contains("${") && web_address(&url).is_err() => {
                fault("`url` is not a web address", "begin it with https:// or http://")
            }
            (None, Some(url)) => {
                Ok(Launch::Remote(Remote { url, bearer_token_env_var, http_headers, env_http_headers }))
            }
        }
    }
}

impl Server {
    /// `None` for a command.
    pub fn remote_url(&self) -> Option<Result<Url, String>> {
        let Launch::Remote(remote) = &self.launch else { return None };
        Some(remote.address())
    }

    /// Whether the owner leaves a tool on. `names` are its own name and the one that clients see.
    pub fn enables(&self, names: [&str; 2]) -> bool {
        self.enabled_tools.as_ref().is_none_or(|enabled| enabled.match_any(names))
            && !self.disabled_tools.match_any(names)
    }
}

impl Remote {
    pub fn address(&self) -> Result<Url, String> {
        web_address(&expand(&self.url)?)
    }
}

fn web_address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "its `url` does not begin with https:// or http://".to_owned())
}

#[derive(Debug, Default)]
pub struct Globs(Vec<GlobMatcher>);

impl Globs {
    pub fn new(globs: &[String]) -> Result<Self, globset::Error> {
        globs.iter().map(|glob| Ok(Glob::new(glob)?.compile_matcher())).collect::<Result<_, _>>().map(Self)
    }

    pub fn match_any(&self, names: [&str; 2]) -> bool {
        self.0.iter().any(|glob| names.iter().any(|name| glob.is_match(name)))
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::new(&Vec::deserialize(input)?).map_err(D::Error::custom)
    }
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

/// `name` in the letters that every client accepts.
pub fn legal_name(name: &str) -> String {
    name.replace(|letter| !is_name_letter(letter), "_")
}

/// A variable of the gateway's environment, unless it is unset. Its own credentials are refused.
pub fn variable(name: &str) -> Result<Option<String>, String> {
    match OWN_CREDENTIALS.contains(&name) {
        true => Err(format!("{name} is the gateway's own credential, which no upstream gets")),
        false => Ok(std::env::var(name).ok()),
    }
}

pub fn required_variable(name: &str) -> Result<String, String> {
    variable(name)?.ok_or_else(|| format!("the variable {name} is not set in the gateway's environment"))
}

/// Replaces `${NAME}` and `${NAME:-default}`. `$${` stands for `${`.
pub fn expand(text: &str) -> Result<String, String> {
    expand_noting(text, &mut Vec::new())
}

/// Also adds the variables' values to `values`.
pub fn expand_noting(text: &str, values: &mut Vec<String>) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        let reference = after.split_once('}').filter(|_| !before.ends_with('$'));
        let Some((reference, after)) = reference else {
            expanded += if before.ends_with('$') { "{" } else { "${" };
            rest = after;
            continue;
        };
        let (value, default) = match reference.split_once(":-") {
            Some((name, default)) => (variable(name)?.filter(|value| !value.is_empty()), default),
            None => (Some(required_variable(reference)?), ""),
        };
        expanded += value.as_deref().unwrap_or(default);
        values.extend(value);
        rest = after;
    }
    Ok(expanded + rest)
}
