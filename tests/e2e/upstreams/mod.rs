//! Upstream servers: the fixture on rmcp, and scripted ones that are as sloppy as real ones.

mod catalog;
mod import;
mod policy;
mod relay;
mod remote;
mod supervision;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{BINARY, Http, Session, Site};

/// The fixture's arguments for each protocol generation.
const GENERATIONS: [&[&str]; 2] = [&[], &["--legacy"]];

fn fixture() -> String {
    let path = Path::new(BINARY).with_file_name("examples").join("fixture");
    assert!(path.exists(), "run `cargo build --examples` first");
    path.display().to_string()
}

/// The table of a fixture on stdio.
pub fn table(name: &str, args: &[&str], more: &str) -> String {
    format!("[mcp_servers.{name}]\ncommand = {}\nargs = {}\n{more}\n", json!(fixture()), json!(args))
}

pub fn configure(site: &Site, servers: &str) {
    site.write("../config/new.toml", servers);
    std::fs::rename(site.path("../config/new.toml"), site.path("../config/mcp-servers.toml")).unwrap();
}

fn site_with(servers: &str) -> Site {
    let site = Site::new();
    configure(&site, servers);
    site
}

fn answer(result: impl ToString) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{}}}"#, result.to_string())
}

/// The table of a legacy server that lists `tools`, and otherwise follows `script`.
fn scripted(site: &Site, name: &str, tools: Value, script: Value) -> String {
    let mut whole = json!({
        "server/discover": r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":-32601,"message":"Unknown."}}"#,
        "initialize": answer(json!({ "protocolVersion": "2024-11-05", "capabilities": {} })),
        "tools/list": answer(json!({ "tools": tools })),
    });
    whole.as_object_mut().unwrap().extend(script.as_object().unwrap().clone());
    let path = site.base.join(format!("{name}.json"));
    std::fs::write(&path, whole.to_string()).unwrap();
    table(name, &["--raw", path.to_str().unwrap()], "")
}

fn tools_named(names: &[&str]) -> Value {
    names.iter().map(|name| json!({ "name": name })).collect()
}

fn call_of(tool: &str, arguments: Value) -> Value {
    json!({ "name": tool, "arguments": arguments })
}

#[track_caller]
pub fn text(response: &Value) -> &str {
    response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {response}"))
}

fn status(client: &Http, upstream: &str) -> Value {
    client.call(&format!("{upstream}__status"), json!({})).ok().header
}

fn session_with(site: &Site, args: &[&str], capabilities: Value) -> Session {
    let mut session = Session::start(site.command(&[&["stdio"], args].concat()));
    session.initialize("test", capabilities);
    session
}

fn names(tools: &[Value]) -> Vec<&str> {
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

fn lines_in(path: &Path) -> usize {
    std::fs::read_to_string(path).unwrap_or_default().lines().count()
}

/// Fills the cache, so that no list depends on how fast a loaded machine starts a server.
fn warm(site: &Site) -> String {
    let ran = site.run(&["tools"]);
    assert!(ran.success, "{}", ran.stderr);
    ran.stderr
}
