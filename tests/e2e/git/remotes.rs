use serde_json::json;

use super::*;

/// With a bare `origin` beside the project.
fn with_remote() -> Site {
    let site = repository(&[("a.txt", "one\n")]);
    sh(
        &site,
        "git init -q --bare -b main ../origin.git; git remote add origin ../origin.git; git push -qu origin main",
    );
    site
}

/// Reaches `origin` through a stand-in for ssh, which needs a key that the sandbox withholds.
fn over_ssh(site: &Site, scope: &str) {
    site.write("../home/.ssh/key", "key");
    script(site, "../home/connect", "cat ~/.ssh/key > /dev/null && exec sh -c \"$2\"");
    sh(site, &format!("git config {scope} core.sshCommand ~/connect; git config ssh.variant simple"));
    site.git(&["remote", "set-url", "origin", &format!("server.invalid:{}/origin.git", site.base.display())]);
}

fn commit(site: &Site, subject: &str) -> String {
    site.git(&["add", "-A"]);
    site.git(&["commit", "-q", "--allow-empty", "-m", subject]);
    site.git(&["rev-parse", "HEAD"])
}

fn published(site: &Site, branch: &str) -> String {
    site.git(&["-C", "../origin.git", "rev-parse", branch])
}

fn push_approved(site: &Site, arguments: Value) -> Reply {
    approve(site, site.call("git_push", arguments.clone()));
    site.call("git_push", arguments)
}

#[test]
fn from_an_edit_to_a_pushed_commit() {
    let site = with_remote();
    site.flow(&format!(
        "projects: [{{ path: {}, test_command: [grep, -q, two, a.txt] }}]",
        site.root.display()
    ));
    sh(&site, "git checkout -qb topic");
    let mut agent = site.stdio(&[]);
    agent
        .call(
            "file_inspector",
            json!({ "action": "replace_text", "path": "a.txt", "oldText": "one", "newText": "two" }),
        )
        .ok();
    assert_eq!(agent.call("run_tests", json!({})).ok().header["exitCode"], 0);
    assert_eq!(agent.call("review_diff", json!({})).ok().header["findings"], 0);
    agent.call("git_add", json!({ "all": true })).ok();
    let made = agent.call("git_commit", json!({ "message": "Count on" })).ok();
    let shown = approve(&site, agent.call("git_push", json!({ "setUpstream": true })));
    assert!(
        ["URL: ../origin.git", "Branch: topic", "Commits: 1", "Count on"]
            .iter()
            .all(|part| shown.contains(part)),
        "{shown}"
    );
    let pushed = agent.call("git_push", json!({ "setUpstream": true })).ok();
    assert!(pushed.header["warning"].is_null() && pushed.body.contains("[new branch]"), "{pushed:?}");
    assert!(pushed.body.contains("Commits:\n") && !pushed.body.contains("Secrets"), "{pushed:?}");
    assert_eq!(published(&site, "topic").trim(), made.text("commit"));
    let status = agent.call("git_status", json!({})).ok();
    assert_eq!(
        (status.text("upstream"), &status.header["ahead"], &status.header["clean"]),
        ("origin/topic", &json!(0), &json!(true))
    );
}

#[test]
fn an_approval_shows_secrets_and_is_void_once_anything_changes() {
    let site = with_remote();
    let before = published(&site, "main");
    site.write("pay.js", stripe_key(1));
    commit(&site, "Pay");
    site.write("pay.js", "removed");
    commit(&site, "Hide");
    let dry = site.call("git_push", json!({ "dryRun": true })).ok();
    assert_eq!(
        [&dry.header["pushed"], &dry.header["commits"], &dry.header["secrets"]],
        [&json!(false), &json!(2), &json!(1)]
    );
    assert!(dry.body.contains("Secrets found:\n") && dry.body.contains("pay.js:1 high"), "{dry:?}");
    let waiting = site.call("git_push", json!({}));
    assert!(waiting.text("message").contains("again"), "{waiting:?}");
    let shown = approve(&site, waiting);
    assert!(
        shown.contains("pay.js:1 high stripe-key sk_live_***") && !shown.contains(&stripe_key(1)),
        "{shown}"
    );
    commit(&site, "One more");
    approve(&site, site.call("git_push", json!({})));
    sh(&site, "git init -q --bare ../other.git; git config url.../other.git.pushInsteadOf ../origin.git");
    assert!(approve(&site, site.call("git_push", json!({}))).contains("URL: ../other.git"));
    assert_eq!(published(&site, "main"), before);
}

#[test]
fn a_wrong_tracking_ref_hides_no_commit_from_the_owner() {
    let site = with_remote();
    commit(&site, "Hidden");
    site.git(&["update-ref", "refs/remotes/origin/made-up", "HEAD"]);
    let tip = commit(&site, "Shown");
    assert!(approve(&site, push_approved(&site, json!({}))).contains("Hidden"));
    site.call("git_push", json!({})).ok();
    assert_eq!(published(&site, "main"), tip);
}

#[test]
fn a_push_never_forces_and_goes_only_to_a_configured_remote() {
    let site = with_remote();
    let before = published(&site, "main");
    sh(
        &site,
        "git commit -q --amend -m Rewritten; git config remote.origin.push +refs/heads/main:refs/heads/main; git config remote.origin.mirror true",
    );
    // Otherwise a dry run would end it before the approval.
    site.git(&["update-ref", "-d", "refs/remotes/origin/main"]);
    for refusal in
        [push_approved(&site, json!({})), site.stdio(&["--profile", "yolo"]).call("git_push", json!({}))]
    {
        assert!(refusal.fails("GIT").text("message").contains("non-fast-forward"));
    }
    site.call("git_push", json!({ "branch": "+main" })).fails("NOT_FOUND");
    site.call("git_push", json!({ "remote": "../origin.git" })).fails("NOT_FOUND");
    assert_eq!(published(&site, "main"), before);
}

#[test]
fn a_local_remotes_hooks_are_confined_and_its_reason_comes_back() {
    let site = with_remote();
    script(
        &site,
        "../origin.git/hooks/pre-receive",
        "touch ~/escaped 2>/dev/null; echo main is protected; exit 1",
    );
    commit(&site, "Try");
    assert!(push_approved(&site, json!({})).fails("GIT").body.contains("main is protected"));
    assert!(!site.path("../home/escaped").exists());
}

#[test]
fn transport_has_the_users_keys_and_the_hook_does_not() {
    let site = with_remote();
    over_ssh(&site, "--global");
    let (before, tip) = (published(&site, "main"), commit(&site, "Try"));
    script(&site, ".git/hooks/pre-push", "echo $1; cat; exit 1");
    let refusal = push_approved(&site, json!({})).fails("GIT");
    assert_eq!(
        refusal.body,
        format!("origin\nrefs/heads/main {} refs/heads/main {}", tip.trim(), before.trim())
    );
    script(&site, ".git/hooks/pre-push", "! cat ~/.ssh/key 2>/dev/null");
    script(&site, ".git/hooks/reference-transaction", "touch ~/escaped 2>/dev/null; true");
    push_approved(&site, json!({})).ok();
    assert!(published(&site, "main") == tip && site.git(&["rev-parse", "origin/main"]) == tip);
    assert!(!site.path("../home/escaped").exists());
}

#[test]
fn a_fetch_moves_tracking_refs_and_tags_as_git_would() {
    for scope in ["", "--global", "--local"] {
        let site = with_remote();
        sh(&site, "git push -q origin main:old; git clone -q ../origin.git ../peer; cd ../peer
            git commit -qm Peer --allow-empty; git tag -am One v1; git push -q --tags origin main :old; git push -q origin main:old/new");
        if !scope.is_empty() {
            over_ssh(&site, scope);
        }
        if scope == "--local" {
            assert!(approve(&site, site.call("git_fetch", json!({}))).contains("core.sshcommand = "));
            site.git(&["update-ref", "-d", "refs/remotes/origin/old"]);
        }
        let fetched = site.call("git_fetch", json!({ "prune": scope != "--local" })).ok();
        assert!(
            fetched.body.contains("origin/old/new new ") && fetched.body.contains("tags/v1 new "),
            "{fetched:?}"
        );
        assert_eq!(site.call("git_status", json!({})).ok().header["behind"], 1);
        assert_eq!(sh(&site, "git fsck --no-progress 2>&1; git fetch --prune 2>&1"), "");
    }
}

#[test]
fn a_secret_is_found_in_a_file_that_a_later_commit_restores() {
    let site = with_remote();
    for (comment, message) in [("a", "Pay"), ("b", "Reword"), ("a", "Revert")] {
        site.write("pay.js", format!("{}\n// {comment}\n", stripe_key(1)));
        commit(&site, message);
    }
    assert_eq!(
        site.call("git_push", json!({ "dryRun": true, "remote": "", "branch": "" })).ok().header["secrets"],
        1
    );
}

#[test]
fn a_push_that_the_remote_already_has_or_rejects_needs_no_approval() {
    let site = with_remote();
    let before = published(&site, "main");
    assert!(site.call("git_push", json!({})).ok().body.contains("up to date"));
    commit(&site, "New");
    site.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    site.call("git_push", json!({})).fails("APPROVAL_REQUIRED");
    assert_eq!(published(&site, "main"), before);
    sh(&site, "git push -q origin main; git commit -q --amend --allow-empty -m Other");
    assert!(site.call("git_push", json!({})).fails("GIT").text("message").contains("non-fast-forward"));
}
