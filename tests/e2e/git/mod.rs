//! The git, secret and review tools, beside real git.

mod differential;
mod reading;
mod remotes;
mod review;
mod secrets;
mod shapes;
mod writing;

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Ran, Reply, Session, Site, eventually};

/// Any way to call a tool.
type Caller<'a> = &'a mut dyn FnMut(&str, Value) -> Reply;

fn repository(files: &[(&str, &str)]) -> Site {
    let site = Site::with(files);
    site.init_git();
    site
}

/// Runs shell commands in the project, which have to succeed.
#[track_caller]
fn sh(site: &Site, commands: &str) -> String {
    let ran = Ran::from(site.program("sh").args(["-ec", commands]).output().unwrap());
    assert!(ran.success, "{commands}: {}{}", ran.stdout, ran.stderr);
    ran.stdout
}

fn script(site: &Site, path: &str, commands: &str) {
    site.write(path, format!("#!/bin/sh\n{commands}\n"));
    std::fs::set_permissions(site.path(path), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Random letters and digits, so that no test file holds a secret.
fn noise(seed: u64, length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.alphanumeric()).collect()
}

fn stripe_key(seed: u64) -> String {
    format!("sk_live_{}", noise(seed, 24))
}

fn private_key(seed: u64) -> String {
    format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", noise(seed, 64))
}

/// The bodies of all pages, as one text.
fn all_pages(call: Caller, tool: &str, mut arguments: Value) -> String {
    let mut text = String::new();
    loop {
        let reply = call(tool, arguments.clone()).ok();
        text += &reply.body;
        text += if reply.body.is_empty() { "" } else { "\n" };
        if reply.header["hasMore"] == false {
            return text;
        }
        arguments["offset"] = reply.header["nextOffset"].clone();
    }
}

/// Git's answer, without refreshing the index and with names as the tools show them.
fn ask_git(site: &Site, args: &[&str]) -> String {
    let settings = ["--no-optional-locks", "-c", "core.quotePath=false"];
    let copy = site.base.join("index-copy");
    let index = site.path(site.git(&["rev-parse", "--git-path", "index"]).trim());
    let mut git = site.program("git");
    // `git diff` refreshes the index whatever it is told.
    if let Ok(original) = index.metadata() {
        std::fs::copy(&index, &copy).unwrap();
        std::fs::File::open(&copy).unwrap().set_modified(original.modified().unwrap()).unwrap();
        git.env("GIT_INDEX_FILE", &copy);
    }
    let ran = Ran::from(git.args(settings).args(args).output().unwrap());
    assert!(ran.success, "git {args:?}: {}", ran.stderr);
    ran.stdout
}

/// Status and the diffs equal git's, for a project that may be a subfolder.
#[track_caller]
fn assert_equals_git(site: &Site, call: Caller, context: &str) {
    let status = all_pages(call, "git_status", json!({}));
    let diffs = [false, true].map(|staged| all_pages(call, "git_diff", json!({ "staged": staged })));
    let prefix = site.git(&["rev-parse", "--show-prefix"]).trim().to_owned();
    let expected =
        ask_git(site, &["status", "--porcelain", "."]).replace('"', "").replace(&format!(" {prefix}"), " ");
    assert_eq!(status, expected.replace("?? \n", "?? ./\n"), "status: {context}");
    // Git shows conflicts out of order and with their full names, so there a fresh gateway is the oracle.
    let unstaged = match site.git(&["ls-files", "--unmerged"]).is_empty() {
        true => ask_git(site, &["diff", "--relative"]),
        false => all_pages(&mut |tool, arguments| site.call(tool, arguments), "git_diff", json!({})),
    };
    assert_eq!(diffs[0], unstaged, "diff: {context}");
    assert_eq!(diffs[1], ask_git(site, &["diff", "--relative", "--cached"]), "staged diff: {context}");
    let commits = site.git(&["rev-list", "--max-count=2", "--first-parent", "--all"]);
    let is_base = |id: &&str| {
        site.program("git")
            .args(["merge-base", "--is-ancestor", id, "HEAD"])
            .output()
            .unwrap()
            .status
            .success()
    };
    if let Some(base) = commits.lines().rfind(is_base) {
        let diff = all_pages(call, "git_diff", json!({ "base": base }));
        assert_eq!(diff, ask_git(site, &["diff", "--relative", base]), "diff from a base: {context}");
    }
}

/// A gateway whose `git` program can be switched off, to see what it answers from memory.
struct Watched<'a> {
    site: &'a Site,
    session: Session,
}

impl<'a> Watched<'a> {
    /// Returns once the project's changes are being followed.
    fn start(site: &'a Site) -> Self {
        let (base, git) = (site.base.display(), which::which("git").unwrap());
        let wrapper = format!("test -e {base}/no-git && exit 1\nexec {} \"$@\"", git.display());
        script(site, &format!("{base}/bin/git"), &wrapper);
        let mut command = site.command(&["stdio"]);
        command.env("PATH", format!("{base}/bin:{}", std::env::var("PATH").unwrap()));
        let mut watched = Self { site, session: Session::start(command) };
        watched.session.initialize("test", json!({}));
        eventually("a status from memory", || {
            watched.session.call("git_status", json!({})).ok();
            Some(()).filter(|()| !watched.without_git("git_status").is_error)
        });
        watched
    }

    fn without_git(&mut self, tool: &str) -> Reply {
        std::fs::write(self.site.base.join("no-git"), "").unwrap();
        let reply = self.session.call(tool, json!({}));
        std::fs::remove_file(self.site.base.join("no-git")).unwrap();
        reply
    }

    #[track_caller]
    fn after(&mut self, commands: &str) {
        sh(self.site, commands);
        assert_equals_git(self.site, &mut |tool, arguments| self.session.call(tool, arguments), commands);
    }
}

/// Approves a call that waits, and returns what the owner saw.
#[track_caller]
fn approve(site: &Site, waiting: Reply) -> String {
    let (waiting, shown) = (waiting.fails("APPROVAL_REQUIRED"), site.run(&["approvals"]).stdout);
    let approved = site.run(&["approve", waiting.text("approvalId")]);
    assert!(approved.success, "{}", approved.stderr);
    shown
}
