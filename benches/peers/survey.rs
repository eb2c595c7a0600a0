//! Every tool through stdio, HTTP and `toolgate call`, on a copy of any repository.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::harness::{Bench, Called, Client, middle, output};
use crate::http::HttpClient;

const ROUNDS: usize = 3;
/// Enough for a project's index to be built.
const SETTLING: Duration = Duration::from_secs(12);
const SOUND: &[u8] = b"RIFF\x24\0\0\0WAVEfmt ";

enum Way {
    Stdio(Client),
    Http(HttpClient),
    CommandLine,
}

struct Survey<'a> {
    bench: &'a Bench,
    root: PathBuf,
    way: Way,
    /// By the tool's name, and what tells this call from its others.
    times: IndexMap<String, Vec<Duration>>,
}

pub fn run(bench: &Bench) -> Result<()> {
    let root = working_copy(bench)?;
    let (file, name) = sample(&root)?;
    let mut columns = Vec::new();
    for number in 0..3 {
        let (_gateway, way) = match number {
            0 => (None, Way::Stdio(bench.gateway(&root)?)),
            1 => {
                HttpClient::start(bench, &root).map(|(gateway, client)| (Some(gateway), Way::Http(client)))?
            }
            _ => (None, Way::CommandLine),
        };
        let mut survey = Survey { bench, root: root.clone(), way, times: IndexMap::new() };
        if !matches!(survey.way, Way::CommandLine) {
            survey.call("git_status", &json!({}))?;
            std::thread::sleep(SETTLING);
        }
        for round in 0..ROUNDS {
            survey.looking(&file, &name)?;
            survey.changing(&file, &format!("survey-{number}-{round}"))?;
        }
        columns.push(survey.times);
    }
    let catalog: Vec<Value> =
        serde_json::from_str(&output(bench.toolgate("tools", &root).args(["--all", "--json"]))?.text)?;
    for tool in catalog.iter().filter_map(|tool| tool["name"].as_str()?.strip_prefix("custom_")) {
        ensure!(columns[0].keys().any(|work| work.split(',').next() == Some(tool)), "{tool} is not timed");
    }
    println!("\n| Call | stdio | HTTP | `toolgate call` |\n|---|---|---|---|");
    for work in columns[0].keys() {
        let times = columns.iter().map(|times| format!("{:.1?} |", middle(times[work].clone())));
        println!("| {work} | {}", times.collect::<Vec<_>>().join(" "));
    }
    Ok(())
}

fn git(root: &Path, args: &[&str]) -> Result<String> {
    Ok(output(Command::new("git").current_dir(root).args(args))?.text)
}

/// With its ignored files, and with a remote on this machine.
fn working_copy(bench: &Bench) -> Result<PathBuf> {
    let (root, remote) = (bench.scratch.path().join("copy"), bench.scratch.path().join("remote.git"));
    output(Command::new("cp").arg("-a").args([&bench.corpus, &root]))?;
    output(Command::new("git").args(["clone", "-q", "--bare"]).args([&root, &remote]))?;
    let settings = [
        ("remote.survey.url", remote.to_str().context("the path is not UTF-8")?),
        ("remote.survey.fetch", "+refs/heads/*:refs/remotes/survey/*"),
        ("user.name", "Survey"),
        ("user.email", "survey@example.invalid"),
    ];
    settings.iter().try_for_each(|(key, value)| git(&root, &["config", key, value]).map(drop))?;
    // Until the index is younger than the files, git reads all of them on every call.
    std::thread::sleep(Duration::from_millis(1100));
    git(&root, &["update-index", "--refresh", "--force-write-index"])?;
    git(&root, &["fetch", "-q", "survey"])?;
    Ok(root)
}

/// A tracked text file in a folder, and a long name in it, by a seeded rule.
fn sample(root: &Path) -> Result<(String, String)> {
    let (listed, name) = (git(root, &["ls-files", "*/*.*"])?, regex::Regex::new(r"\w{12,}")?);
    let mut files: Vec<&str> = listed.lines().collect();
    fastrand::Rng::with_seed(2027).shuffle(&mut files);
    let with_name = |file: &str| {
        let text = std::fs::read_to_string(root.join(file)).ok().filter(|text| text.len() < 100_000)?;
        Some((file.to_owned(), name.find_iter(&text).last()?.as_str().to_owned()))
    };
    files.into_iter().find_map(with_name).context("no file has a long name in it")
}

impl Survey<'_> {
    fn call(&mut self, tool: &str, arguments: &Value) -> Result<Called> {
        match &mut self.way {
            Way::Stdio(client) => client.attempt(tool, arguments),
            Way::Http(client) => client.call(tool, arguments),
            Way::CommandLine => {
                output(self.bench.toolgate("call", &self.root).arg(tool).arg(arguments.to_string()))
            }
        }
    }

    /// `work` is a tool's name, and perhaps a remark after a comma.
    fn time(&mut self, work: &str, arguments: Value, expected: &str) -> Result<Value> {
        let tool = work.split(',').next().unwrap_or(work);
        let mut called = self.call(tool, &arguments)?;
        if let Some(id) = called.header()["approvalId"].as_str() {
            output(self.bench.toolgate("approve", &self.root).arg(id))?;
            called = self.call(tool, &arguments)?;
        }
        let is_right = called.header()["error"].is_null() && called.text.contains(expected);
        ensure!(is_right, "{work} lacks `{expected}`: {:.500}", called.text);
        self.times.entry(work.to_owned()).or_default().push(called.time);
        Ok(called.header())
    }

    fn looking(&mut self, file: &str, name: &str) -> Result<()> {
        let (folder, file_name) = file.rsplit_once('/').context("no folder")?;
        let kind = format!("*.{}", file.rsplit('.').next().unwrap_or_default());
        let calls = [
            ("list_projects", json!({}), "copy"),
            ("list_allowed_directories", json!({}), "copy"),
            ("get_safety_profile", json!({}), "assisted"),
            ("get_platform_info", json!({}), "sandbox"),
            ("find_tools", json!({ "query": "zip" }), "zip_create"),
            ("call_tool", json!({ "name": "list_projects" }), "copy"),
            ("read", json!({ "path": file }), "version"),
            ("read_file", json!({ "path": file }), "version"),
            ("read_text_file", json!({ "path": file, "tail": 5 }), "version"),
            ("read_multiple_files", json!({ "paths": [file, file] }), file_name),
            ("get_file_info", json!({ "path": file }), "lineCount"),
            ("list_directory", json!({ "path": folder }), folder),
            ("list_directory_with_sizes", json!({ "path": folder }), folder),
            ("directory_tree", json!({ "path": "." }), "/"),
            ("read, list by pattern", json!({ "action": "list", "pattern": file_name }), file_name),
            ("search_files", json!({ "path": ".", "pattern": file_name }), file_name),
            ("grep", json!({ "query": name }), name),
            ("grep, include", json!({ "query": name, "include": [kind] }), name),
            ("grep, exclude", json!({ "query": name, "exclude": ["vendor", "*.lock"] }), name),
            ("grep, context", json!({ "query": name, "contextLines": 3 }), name),
            ("grep, files only", json!({ "query": name, "filesOnly": true }), ":"),
            ("grep, no match", json!({ "query": format!("{name}_is_nowhere") }), r#""returned":0"#),
            ("grep, ignored too", json!({ "query": name, "includeIgnored": true }), name),
            ("git_status, nothing changed", json!({}), "branch"),
            ("git_log", json!({}), "returned"),
            ("git_log, one file", json!({ "files": [file] }), "returned"),
            ("secret_scan", json!({}), "findings"),
            ("release_review", json!({}), "ready"),
            ("shell_execute", json!({ "command": "echo ran" }), "ran"),
            ("process", json!({ "action": "list" }), "{"),
        ];
        calls
            .into_iter()
            .try_for_each(|(work, arguments, expected)| self.time(work, arguments, expected).map(drop))
    }

    /// Works in a new folder, and on the sample file.
    fn changing(&mut self, file: &str, own: &str) -> Result<()> {
        let [page, copy, moved, archive, sound] =
            ["page.html", "copy", "moved", "all.zip", "sound.wav"].map(|name| format!("{own}/{name}"));
        self.time("create_directory", json!({ "path": own }), "changeId")?;
        std::fs::write(self.root.join(&sound), SOUND)?;
        std::fs::write(self.root.join(own).join("Makefile"), "test:\n\t@echo tested\n")?;
        let patch = format!("*** Update File: {page}\n-<p>three\n+<p>four\n");
        let lines =
            json!({ "action": "replace_lines", "path": file, "startLine": 1, "endLine": 1, "newText": own });
        let folder = file.rsplit_once('/').context("no folder")?.0;
        let calls = [
            ("write_file", json!({ "path": page, "content": "<p>two\n" }), "changeId"),
            (
                "edit_file",
                json!({ "path": page, "edits": [{ "oldText": "two", "newText": "three" }] }),
                "three",
            ),
            ("apply_patch", json!({ "patch": patch }), "changeId"),
            ("file_inspector, read", json!({ "action": "read", "path": file }), "version"),
            ("file_inspector, replace lines", lines, own),
            ("copy_file", json!({ "source": file, "destination": copy }), "changeId"),
            ("move_file", json!({ "source": copy, "destination": moved }), "changeId"),
            ("zip_create", json!({ "source": folder, "destination": archive }), "changeId"),
            ("read_media_file", json!({ "path": sound }), "audio"),
            ("screenshot", json!({ "path": page }), "width"),
            ("run_tests", json!({ "path": own }), r#""exitCode":0"#),
            ("delete_file", json!({ "path": archive }), "changeId"),
            ("git_status", json!({}), own),
            ("git_diff", json!({}), own),
            ("review_diff", json!({}), "{"),
            ("git_add", json!({ "files": [file, page] }), "{"),
            ("git_status, after git_add", json!({}), "M  "),
            ("git_diff, staged", json!({ "staged": true }), own),
            ("secret_scan, staged", json!({ "staged": true }), r#""passed":true"#),
            ("git_commit", json!({ "message": own }), "commit"),
            ("git_diff, against a base", json!({ "base": "HEAD~1" }), own),
            ("git_push", json!({ "remote": "survey" }), "survey"),
            ("git_fetch", json!({ "remote": "survey" }), "survey"),
        ];
        for (work, arguments, expected) in calls {
            self.time(work, arguments, expected)?;
        }
        let deleted = self.time("delete_file", json!({ "path": moved }), "changeId")?;
        self.time("undo", json!({ "changeId": deleted["changeId"] }), "changeId").map(drop)
    }
}
