//! Converts the server lists of Claude, Cursor, VS Code and Codex into tables of `mcp-servers.toml`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, bail, ensure};
use regex::{Captures, Regex};
use serde_json::{Map, Value};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};
use toolgate_manifest::Source;

use crate::config::servers::Servers;
use crate::net::DEFAULT_ADDRESS;
use crate::net::address::is_loopback;

/// Where the clients keep their lists.
const LISTS: [&str; 6] =
    ["/mcpServers", "/servers", "/mcp/servers", "/mcp.servers", "/settings/mcp/servers", "/mcp_servers"];
/// Keys that say nothing that the gateway needs.
const NEEDLESS: [&str; 7] =
    ["type", "transport", "transportType", "description", "name", "gallery", "version"];

/// Why a client's entry for toolgate is skipped: the gateway would start itself without end.
pub const GATEWAY_ITSELF: &str = "it is this gateway";

/// One server of the file.
pub struct Converted {
    pub name: String,
    /// The text of its table, or why there is none.
    pub table: Result<String, String>,
    /// What the owner should know about the conversion.
    pub notes: Vec<String>,
}

/// `path` is absolute.
pub fn convert(source: &Source, path: &Path) -> anyhow::Result<Vec<Converted>> {
    let json = jsonc_parser::parse_to_serde_value::<Value>(&source.text, &Default::default());
    let is_toml = path.extension().is_some_and(|kind| kind == "toml")
        || (json.is_err() && !source.text.contains("\": "));
    let document: Value = match is_toml {
        true => toml::from_str(&source.text).with_context(|| format!("{} is not valid TOML", source.file))?,
        false => json.with_context(|| format!("{} is not valid JSON", source.file))?,
    };
    let folder = path.parent().unwrap_or(path);
    let is_settings_folder = [".vscode", ".cursor", ".codex"].iter().any(|name| folder.ends_with(name));
    let workspace = folder.parent().filter(|_| is_settings_folder).unwrap_or(folder);
    let mut lists: Vec<(&Value, PathBuf)> =
        LISTS.iter().filter_map(|pointer| Some((document.pointer(pointer)?, workspace.to_owned()))).collect();
    // Claude Code also keeps a list for each project.
    let projects = document["projects"].as_object().into_iter().flatten();
    lists.extend(projects.filter_map(|(root, project)| Some((project.get("mcpServers")?, root.into()))));
    let is_bare_list = document
        .as_object()
        .is_some_and(|all| all.values().all(|one| one.get("command").or(one.get("url")).is_some()));
    lists.extend((lists.is_empty() && is_bare_list).then(|| (&document, workspace.to_owned())));
    let mut converted: Vec<Converted> = Vec::new();
    for (list, workspace) in lists {
        for (name, entry) in list.as_object().into_iter().flatten() {
            // Two projects may each have a server of their own under one name.
            for name in (1..).map(|nth| if nth == 1 { name.clone() } else { format!("{name}-{nth}") }) {
                let mut converter =
                    Converter { workspace: &workspace, is_literal: is_toml, notes: Vec::new() };
                let table = converter.table(&name, entry).map_err(|problem| format!("{problem:#}"));
                let mut notes = converter.notes;
                match converted.iter().find(|earlier| earlier.name == name) {
                    Some(earlier) if earlier.table != table => continue,
                    Some(_) => break,
                    None => {}
                }
                if list.get(&name) != Some(entry) {
                    notes.push(format!("it is renamed, and comes from {}", workspace.display()));
                }
                converted.push(Converted { name, table, notes });
                break;
            }
        }
    }
    ensure!(
        !converted.is_empty(),
        "{} lists no servers under `mcpServers`, `servers` or `mcp_servers`",
        source.file
    );
    Ok(converted)
}

struct Converter<'a> {
    workspace: &'a Path,
    /// Whether the client expands no variables.
    is_literal: bool,
    notes: Vec<String>,
}

impl Converter<'_> {
    fn table(&mut self, name: &str, entry: &Value) -> anyhow::Result<String> {
        let mut entry = entry.as_object().context("it is not an object")?.clone();
        entry.retain(|_, value| {
            !value.is_null() && *value != "" && value.as_object().is_none_or(|all| !all.is_empty())
        });
        self.settle_command(&mut entry)?;
        let mut table = Table::new();
        for (key, value) in &entry {
            let (key, value) = match (key.as_str(), value) {
                ("enabled", Value::Bool(true)) | ("disabled", Value::Bool(false)) => continue,
                ("enabled" | "disabled", Value::Bool(_)) => ("enabled", false.into()),
                ("args" | "autoApprove" | "alwaysAllow", Value::Array(items)) if items.is_empty() => continue,
                ("startup_timeout_ms", _) => ("startup_timeout_sec", (number(key, value)? / 1000.0).into()),
                ("startup_timeout_sec" | "tool_timeout_sec", _) => (key.as_str(), number(key, value)?.into()),
                ("command" | "cwd" | "bearer_token_env_var", _) => {
                    (key.as_str(), self.text(key, value)?.into())
                }
                ("url" | "serverUrl" | "httpUrl", _) => ("url", self.text(key, value)?.into()),
                ("args" | "env_vars" | "enabled_tools" | "disabled_tools", _) => {
                    (key.as_str(), self.list(key, value)?)
                }
                ("includeTools", _) => ("enabled_tools", self.list(key, value)?),
                ("disabledTools" | "excludeTools", _) => ("disabled_tools", self.list(key, value)?),
                ("approve_tools" | "read_only_tools", _) => (key.as_str(), self.list(key, value)?),
                ("env" | "env_http_headers", _) => (key.as_str(), self.map(key, value)?),
                ("headers" | "http_headers", _) => ("http_headers", self.map(key, value)?),
                (key, _) => {
                    self.notes.extend((!NEEDLESS.contains(&key)).then(|| format!("`{key}` is left out")));
                    continue;
                }
            };
            table.insert(key, Item::Value(value));
        }
        if table.contains_key("url")
            && ["env", "cwd", "args"].map(|key| table.remove(key)).iter().any(Option::is_some)
        {
            self.notes.push("`env`, `cwd` and `args` do not apply to a URL, and are left out".to_owned());
        }
        let mut servers = Table::new();
        servers.set_implicit(true);
        servers.insert(name, table.into());
        let mut document = DocumentMut::new();
        document.insert("mcp_servers", servers.into());
        let text = document.to_string();
        let parsed =
            Servers::parse(&Source::new("", &text)).map_err(|fault| anyhow::anyhow!(fault.problem))?;
        let url = parsed.get(name).and_then(|server| server.remote_url()?.ok());
        let is_gateway = url.is_some_and(|url| {
            name == "toolgate" || (is_loopback(&url) && url.port() == Some(DEFAULT_ADDRESS.port()))
        });
        ensure!(!is_gateway, GATEWAY_ITSELF);
        Ok(text)
    }

    /// Splits a whole command line, and keeps relative paths working.
    fn settle_command(&mut self, entry: &mut Map<String, Value>) -> anyhow::Result<()> {
        let Some(command) = entry.get("command").and_then(Value::as_str).map(str::to_owned) else {
            return Ok(());
        };
        let mut words = vec![command.clone()];
        let arguments = entry.get("args").and_then(Value::as_array).cloned().unwrap_or_default();
        if arguments.is_empty() && !self.workspace.join(&command).exists() && !command.starts_with("${") {
            words = shlex::split(&command).filter(|words| !words.is_empty()).unwrap_or(words);
        }
        if words.len() > 1 {
            entry.insert("command".to_owned(), words[0].as_str().into());
            entry.insert("args".to_owned(), words[1..].into());
        }
        ensure!(!Path::new(&words[0]).ends_with("toolgate"), GATEWAY_ITSELF);
        let is_relative = |word: &str| {
            let path = Path::new(word);
            path.is_relative()
                && word.contains(['/', '.'])
                && (word.starts_with("./") || self.workspace.join(path).exists())
        };
        let needs_workspace = words
            .iter()
            .map(String::as_str)
            .chain(arguments.iter().filter_map(Value::as_str))
            .any(is_relative);
        let cwd = entry.get("cwd").and_then(Value::as_str).or(needs_workspace.then_some(""));
        if let Some(cwd) = cwd.filter(|cwd| !cwd.starts_with(['/', '~', '$'])) {
            let cwd: PathBuf = self.workspace.join(cwd).components().collect();
            self.notes.push(format!("it runs in {}, where its relative paths start", cwd.display()));
            entry.insert("cwd".to_owned(), cwd.to_string_lossy().into());
        }
        Ok(())
    }

    fn text(&mut self, key: &str, value: &Value) -> anyhow::Result<String> {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{([^}]*)\}").expect("a regex"));
        let text = match value {
            Value::String(text) => text,
            Value::Number(_) | Value::Bool(_) => return Ok(value.to_string()),
            _ => bail!("`{key}` holds something other than text"),
        };
        if self.is_literal {
            return Ok(text.replace("${", "$${"));
        }
        Ok(VARIABLE.replace_all(text, |found: &Captures<'_>| self.variable(&found[1])).into_owned())
    }

    fn variable(&mut self, reference: &str) -> String {
        match (reference, reference.split_once(':')) {
            ("workspaceFolder" | "workspaceRoot", _) => self.workspace.display().to_string(),
            ("workspaceFolderBasename", _) => {
                self.workspace.file_name().unwrap_or_default().display().to_string()
            }
            ("userHome", _) => "${HOME}".to_owned(),
            ("pathSeparator" | "/", _) => "/".to_owned(),
            (_, Some(("env", name))) => format!("${{{name}}}"),
            (_, Some(("input" | "config", id))) => {
                let name =
                    id.to_ascii_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
                self.notes
                    .push(format!("set {name} in the gateway's environment, in place of `${{{reference}}}`"));
                format!("${{{name}}}")
            }
            _ => format!("${{{reference}}}"),
        }
    }

    fn list(&mut self, key: &str, value: &Value) -> anyhow::Result<toml_edit::Value> {
        let items = value.as_array().with_context(|| format!("`{key}` is not a list"))?;
        Ok(items.iter().map(|item| self.text(key, item)).collect::<anyhow::Result<Array>>()?.into())
    }

    fn map(&mut self, key: &str, value: &Value) -> anyhow::Result<toml_edit::Value> {
        let members = value.as_object().with_context(|| format!("`{key}` is not an object"))?;
        let pairs = members
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| Ok((name, self.text(key, value)?)));
        Ok(pairs.collect::<anyhow::Result<InlineTable>>()?.into())
    }
}

fn number(key: &str, value: &Value) -> anyhow::Result<f64> {
    value.as_f64().with_context(|| format!("`{key}` is not a number"))
}
