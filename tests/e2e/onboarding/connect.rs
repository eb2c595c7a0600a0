//! `toolgate connect`, on the site's own home folder.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Ran, Session, Site};

const SETTINGS: &str = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };

fn connect(site: &Site, args: &[&str]) -> Ran {
    let mut command = site.command(&[&["connect"], args].concat());
    for variable in
        ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME", "OPENCLAW_CONFIG_PATH", "OPENCLAW_STATE_DIR"]
    {
        command.env_remove(variable);
    }
    command.output().unwrap().into()
}

#[track_caller]
fn write(site: &Site, args: &[&str]) {
    let ran = connect(site, &[args, &["--write"]].concat());
    assert!(ran.success, "{}", ran.stderr);
}

fn token_in(text: &str) -> &str {
    &text[text.find("tg1_").expect("a token")..][..68]
}

fn parse(file: &str, text: &str) -> Value {
    match file.rsplit('.').next() {
        Some("toml") => toml::from_str(text).unwrap(),
        Some("yaml") => serde_yaml::from_str(text).unwrap(),
        _ => serde_json::from_str(text).unwrap(),
    }
}

#[test]
fn each_client_gets_its_own_format_and_a_token_that_works() {
    let site = Site::new();
    let served = site.serve(&[]);
    let (url, headers) = (&served.url, json!({ "Authorization": "Bearer TOKEN" }));
    let vscode = format!("{SETTINGS}/Code/User/mcp.json");
    let typed = json!({ "toolgate": { "type": "http", "url": url, "headers": headers } });
    let plain = json!({ "toolgate": { "url": url, "headers": headers } });
    let openclaw = json!({ "toolgate": { "transport": "streamable-http", "url": url, "headers": headers } });
    for (client, file, expected) in [
        ("claude-code", ".claude.json", json!({ "mcpServers": typed })),
        (
            "codex",
            ".codex/config.toml",
            json!({ "mcp_servers": { "toolgate": { "url": url, "http_headers": headers } } }),
        ),
        ("cursor", ".cursor/mcp.json", json!({ "mcpServers": plain })),
        ("vscode", &vscode, json!({ "servers": typed })),
        (
            "gemini-cli",
            ".gemini/settings.json",
            json!({ "mcpServers": { "toolgate": { "httpUrl": url, "headers": headers } } }),
        ),
        ("openclaw", ".openclaw/openclaw.json", json!({ "mcp": { "servers": openclaw } })),
        ("hermes", ".hermes/config.yaml", json!({ "mcp_servers": plain })),
    ] {
        let path = format!("../home/{file}");
        let printed = connect(&site, &[client, "--url", url]).stdout;
        assert!(!site.path(&path).exists());
        write(&site, &[client, "--url", url]);
        for text in [printed, site.read(&path)] {
            assert_eq!(parse(file, &text.replace(token_in(&text), "TOKEN")), expected, "{client}");
            served.client_with(token_in(&text)).call("list_projects", json!({})).ok();
        }
        assert_eq!(site.path(&path).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_stdio_entry_starts_the_gateway_from_any_folder() {
    let site = Site::new();
    write(&site, &["claude-desktop", "--profile", "safe"]);
    let file = parse("json", &site.read(&format!("../home/{SETTINGS}/Claude/claude_desktop_config.json")));
    let entry = &file["mcpServers"]["toolgate"];
    let mut command = site.program(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap())).current_dir("/");
    let mut session = Session::start(command);
    session.initialize("desktop", json!({}));
    assert_eq!(session.call("list_projects", json!({})).header["projects"][0]["path"], json!(site.root));
    assert_eq!(session.call("get_safety_profile", json!({})).text("profile"), "safe");
    assert!(connect(&site, &["cursor", "--stdio"]).stdout.contains("${workspaceFolder}"));
}

#[test]
fn a_merge_only_adds_lines_and_keeps_a_backup() {
    let files = [
        (
            "cursor",
            ".cursor/mcp.json",
            "{\n\t// mine\n\t\"mcpServers\": {\n\t\t\"démo\": { \"command\": \"x\" },\n\t},\n\t\"n\": 1.50\n}\n",
        ),
        ("openclaw", ".openclaw/openclaw.json", "{\n  // JSON5\n  agents: { name: 'a' },\n}\n"),
        (
            "codex",
            ".codex/config.toml",
            "model = 'm' # why\n\n[mcp_servers.other]\ncommand = \"x\"\n\n# last\n[tui]\na = 1\n",
        ),
        (
            "hermes",
            ".hermes/config.yaml",
            "# top\nmcp_servers:\n    other:\n        command: x # why\n\n# next\nmodel: 'm'\n",
        ),
        ("hermes", ".hermes/config.yaml", "model: m\n# mcp_servers:\n#   time: {}\n"),
    ];
    for (client, file, text) in files {
        for before in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let (site, path) = (Site::new(), format!("../home/{file}"));
            site.write(&path, &before);
            write(&site, &[client]);
            let after = site.read(&path);
            let mut lines = after.split_inclusive('\n');
            assert!(before.split_inclusive('\n').all(|line| lines.any(|kept| kept == line)), "{after}");
            assert!(
                after.contains("tg1_")
                    && (after.matches('\r').count() == after.lines().count()) == before.contains('\r')
            );
            assert_eq!(site.read(&format!("{path}.toolgate-1.bak")), before);

            write(&site, &[client]);
            assert_eq!(site.read(&path), after);
            assert!(!site.path(&format!("{path}.toolgate-2.bak")).exists());
        }
    }
}

#[test]
fn an_entry_is_replaced_with_the_users_own_keys_kept() {
    for (client, file, text) in [
        (
            "codex",
            ".codex/config.toml",
            "[mcp_servers.toolgate]\ncommand = 'old'\ntimeout = 9\n[mcp_servers.toolgate.env]\nA = 'b'\n",
        ),
        ("codex", ".codex/config.toml", "mcp_servers = { toolgate = { command = 'old', timeout = 9 } }"),
        (
            "hermes",
            ".hermes/config.yaml",
            "mcp_servers:\n  toolgate:\n    command: old\n    args:\n    - a\n    timeout: 9\n  z: {}",
        ),
    ] {
        let (site, path) = (Site::new(), format!("../home/{file}"));
        site.write(&path, text);
        let keys = || {
            let entry = parse(file, &site.read(&path))["mcp_servers"]["toolgate"].take();
            ["command", "url", "env", "timeout"].map(|key| !entry[key].is_null())
        };
        write(&site, &[client]);
        assert_eq!(keys(), [false, true, false, true], "{text}");
        write(&site, &[client, "--stdio"]);
        assert_eq!(keys(), [true, false, false, true], "{text}");
    }
}

#[test]
fn a_narrower_token_stays_narrow_and_a_linked_file_stays_linked() {
    let site = Site::with(&[("../home/dotfiles/claude.json", "{}")]);
    std::os::unix::fs::symlink("dotfiles/claude.json", site.path("../home/.claude.json")).unwrap();
    write(&site, &["claude-code", "--profile", "safe"]);
    write(&site, &["claude-code", "--project", "project"]);
    assert!(site.path("../home/.claude.json").is_symlink());
    let served = site.serve(&[]);
    let client = served.client_with(token_in(&site.read("../home/dotfiles/claude.json")));
    assert_eq!(client.call("get_safety_profile", json!({})).text("profile"), "safe");
}

#[test]
fn a_file_that_cannot_be_merged_is_left_alone_and_no_token_remains() {
    for (client, file, text) in [
        ("cursor", ".cursor/mcp.json", "{ \"mcpServers\": "),
        ("cursor", ".cursor/mcp.json", "{ \"mcpServers\": [1] }"),
        ("codex", ".codex/config.toml", "a = "),
        ("hermes", ".hermes/config.yaml", "mcp_servers: { other: { command: x } }\n"),
    ] {
        let (site, path) = (Site::new(), format!("../home/{file}"));
        site.write(&path, text);
        let ran = connect(&site, &[client, "--write"]);
        assert!(!ran.success && ran.stderr.contains(file), "{}", ran.stderr);
        assert_eq!(site.read(&path), text);
        assert_eq!(site.run(&["token", "list", "--json"]).stdout.trim(), "[]");
    }
}

#[test]
fn hosted_clients_get_the_tunnel_steps() {
    let site = Site::new();
    for client in ["chatgpt", "claude.ai"] {
        let steps = connect(&site, &[client, "--url", "https://gate.example"]).stdout;
        assert!(
            steps.contains("--public-url https://gate.example\n")
                && steps.contains("https://gate.example/mcp")
        );
        assert!(!connect(&site, &[client, "--write"]).success);
    }
    assert!(connect(&site, &["codex", "--url", "http://gate.example/mcp"]).stderr.contains("in the clear"));
}

#[test]
fn a_second_run_keeps_the_endpoint_and_is_no_use_of_the_token() {
    let (site, url) = (Site::new(), "http://127.0.0.1:9000/mcp");
    let endpoint =
        || parse("json", &site.read("../home/.claude.json"))["mcpServers"]["toolgate"]["url"].take();
    write(&site, &["claude-code", "--url", url]);
    write(&site, &["claude-code", "--profile", "safe"]);
    assert_eq!(endpoint(), url);
    assert_eq!(site.run(&["token", "list"]).stdout.matches("never").count(), 2);

    // A new token does not go to an endpoint that may be another gateway's.
    assert!(site.run(&["token", "revoke", "claude-code-2"]).success);
    write(&site, &["claude-code"]);
    assert_eq!(endpoint(), "http://127.0.0.1:8101/mcp");
}

#[test]
fn a_clients_own_variable_moves_its_file() {
    for (client, variable, file) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("hermes", "HERMES_HOME", "config.yaml"),
    ] {
        let site = Site::new();
        let mut command = site.command(&["connect", client, "--write"]);
        assert!(command.env(variable, site.path("my settings")).output().unwrap().status.success());
        assert!(site.read(&format!("my settings/{file}")).contains("tg1_"));
    }
}

#[test]
fn yaml_with_no_settings_takes_the_entry() {
    let site = Site::with(&[("../home/.hermes/config.yaml", "{}\n")]);
    write(&site, &["hermes"]);
    assert!(parse("yaml", &site.read("../home/.hermes/config.yaml"))["mcp_servers"]["toolgate"].is_object());
}

#[test]
fn a_profile_is_kept_when_an_entry_is_rewritten_or_changes_transport() {
    let site = Site::new();
    write(&site, &["cursor", "--profile", "safe"]);
    for _ in 0..2 {
        write(&site, &["cursor", "--stdio"]);
        assert!(site.read("../home/.cursor/mcp.json").contains(r#""safe""#));
    }
    write(&site, &["cursor"]);
    assert_eq!(site.run(&["token", "list"]).stdout.matches("safe").count(), 2);
}

#[test]
fn the_token_of_an_entry_that_was_only_printed_is_pointed_out() {
    let site = Site::new();
    assert!(!site.run(&["connect", "cursor"]).stderr.contains("revoke"));
    assert!(site.run(&["connect", "cursor", "--write"]).stderr.contains("`toolgate token revoke cursor`"));
}
