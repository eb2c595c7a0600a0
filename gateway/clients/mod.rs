//! The configuration files of MCP clients: where each lies, and what the gateway's entry in it is.

mod file;
mod format;
pub mod import;
mod yaml;

use std::path::PathBuf;

use anyhow::Context;
pub use file::{ClientFile, Written};
use format::Format;
use serde_json::{Map, Value, json};

/// The gateway's name in a client's list of servers.
const SERVER_NAME: &str = "toolgate";

type Entry = Map<String, Value>;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[value(alias = "vs-code", alias = "code")]
    Vscode,
    #[value(alias = "gemini")]
    GeminiCli,
    Openclaw,
    Hermes,
    Chatgpt,
    #[value(name = "claude.ai", alias = "claude-ai")]
    ClaudeAi,
}

/// How a client reaches the gateway.
pub enum Link {
    Http { url: String, token: String },
    Stdio { command: String, args: Vec<String> },
}

/// How a client that starts the gateway tells it which project is open.
pub enum OpenProject {
    /// It starts the gateway there.
    CurrentFolder,
    /// It replaces this text in an argument.
    Variable(&'static str),
    None,
}

/// What a client on this machine expects in its file.
pub struct Dialect {
    pub file: PathBuf,
    format: Format,
    /// The keys that lead to the map of servers.
    section: &'static [&'static str],
    /// `None` for a client whose file only holds commands.
    url_key: Option<&'static str>,
    headers_key: &'static str,
    /// The key and value that name each transport, where the client wants one.
    http_tag: Option<(&'static str, &'static str)>,
    stdio_tag: Option<(&'static str, &'static str)>,
    pub open_project: OpenProject,
}

impl Client {
    /// `None` for a hosted client, which has no file.
    pub fn dialect(self) -> anyhow::Result<Option<Dialect>> {
        let home = dirs::home_dir().context("there is no home folder")?;
        let settings = dirs::config_dir().context("there is no home folder")?;
        let moved = |variable: &str, usual: PathBuf| {
            std::env::var_os(variable).filter(|path| !path.is_empty()).map_or(usual, PathBuf::from)
        };
        let plain = |file| Dialect {
            file,
            format: Format::Json,
            section: &["mcpServers"],
            url_key: Some("url"),
            headers_key: "headers",
            http_tag: None,
            stdio_tag: None,
            open_project: OpenProject::None,
        };
        let (http_tag, stdio_tag) = (Some(("type", "http")), Some(("type", "stdio")));
        let workspace = OpenProject::Variable("${workspaceFolder}");
        Ok(Some(match self {
            Self::ClaudeCode => Dialect {
                http_tag,
                stdio_tag,
                open_project: OpenProject::CurrentFolder,
                ..plain(moved("CLAUDE_CONFIG_DIR", home).join(".claude.json"))
            },
            Self::ClaudeDesktop => {
                Dialect { url_key: None, ..plain(settings.join("Claude/claude_desktop_config.json")) }
            }
            Self::Codex => Dialect {
                format: Format::Toml,
                section: &["mcp_servers"],
                headers_key: "http_headers",
                open_project: OpenProject::CurrentFolder,
                ..plain(moved("CODEX_HOME", home.join(".codex")).join("config.toml"))
            },
            Self::Cursor => {
                Dialect { stdio_tag, open_project: workspace, ..plain(home.join(".cursor/mcp.json")) }
            }
            Self::Vscode => Dialect {
                section: &["servers"],
                http_tag,
                stdio_tag,
                open_project: workspace,
                ..plain(settings.join("Code/User/mcp.json"))
            },
            // Gemini CLI takes `url` for the older SSE transport.
            Self::GeminiCli => Dialect {
                url_key: Some("httpUrl"),
                open_project: OpenProject::CurrentFolder,
                ..plain(home.join(".gemini/settings.json"))
            },
            Self::Openclaw => Dialect {
                section: &["mcp", "servers"],
                http_tag: Some(("transport", "streamable-http")),
                ..plain(moved(
                    "OPENCLAW_CONFIG_PATH",
                    moved("OPENCLAW_STATE_DIR", home.join(".openclaw")).join("openclaw.json"),
                ))
            },
            Self::Hermes => Dialect {
                format: Format::Yaml,
                section: &["mcp_servers"],
                ..plain(moved("HERMES_HOME", home.join(".hermes")).join("config.yaml"))
            },
            Self::Chatgpt | Self::ClaudeAi => return Ok(None),
        }))
    }
}

impl Dialect {
    pub fn takes_url(&self) -> bool {
        self.url_key.is_some()
    }

    /// A whole file that holds only the gateway.
    pub fn snippet(&self, link: &Link) -> anyhow::Result<String> {
        self.format.merge("", self.section, &self.entry(link, Entry::new()))
    }

    fn token_in<'a>(&self, entry: &'a Entry) -> Option<&'a str> {
        entry.get(self.headers_key)?["Authorization"].as_str()?.strip_prefix("Bearer ")
    }

    /// `earlier` with the keys of `link` in place of its own. The user's other choices, such as a timeout, stay.
    fn entry(&self, link: &Link, mut earlier: Entry) -> Entry {
        let mut headers =
            earlier.get(self.headers_key).and_then(Value::as_object).cloned().unwrap_or_default();
        let (tag, keys, of_other_transport): (_, _, &[&str]) = match link {
            Link::Http { url, token } => {
                headers.retain(|name, _| !name.eq_ignore_ascii_case("authorization"));
                headers.insert("Authorization".to_owned(), format!("Bearer {token}").into());
                let keys = [(self.url_key.unwrap_or("url"), json!(url)), (self.headers_key, headers.into())];
                (self.http_tag, keys, &["command", "args", "env", "env_vars", "cwd"])
            }
            Link::Stdio { command, args } => {
                let keys = [("command", json!(command)), ("args", json!(args))];
                (self.stdio_tag, keys, &[self.headers_key, "env_http_headers"])
            }
        };
        let replaced = ["type", "transport", "url", "httpUrl", "bearer_token_env_var"];
        earlier.retain(|key, _| !replaced.iter().chain(of_other_transport).any(|stale| stale == key));
        let tag = tag.map(|(key, value)| (key, value.into()));
        earlier.extend(tag.into_iter().chain(keys).map(|(key, value)| (key.to_owned(), value)));
        earlier
    }
}
