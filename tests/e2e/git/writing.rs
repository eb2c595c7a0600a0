use serde_json::json;

use super::*;
use crate::support::eventually;

#[test]
fn adding_all_leaves_out_untracked_withheld_files() {
    let site = repository(&[("gone.txt", "x\n")]);
    sh(&site, "rm gone.txt; echo a > ./-n; echo A=1 > .env; echo b > '*'");
    site.write("d/key.txt", private_key(1));
    site.call("git_add", json!({ "files": [".env"] })).fails("DENIED");
    site.call("git_add", json!({})).fails("INVALID_ARGUMENT");
    assert!(site.call("git_add", json!({ "files": ["typo"] })).fails("GIT").text("message").contains("typo"));
    assert_eq!(site.call("git_add", json!({ "files": ["*", "-n"] })).ok().header["staged"], 2);
    let added = site.call("git_add", json!({ "all": true })).ok();
    assert!(added.text("skipped").starts_with(".env, d/key.txt"), "{added:?}");
    site.call("git_add", json!({ "files": ["-n"], "unstage": true })).ok();
    assert_eq!(site.git(&["status", "--porcelain"]), "A  *\nD  gone.txt\n?? -n\n?? .env\n?? d/\n");
}

#[test]
fn a_commit_takes_what_is_staged_or_only_the_named_files() {
    let site = repository(&[("a.txt", "one\n"), ("old.txt", "two\n")]);
    site.call("git_commit", json!({ "message": "Nothing" })).fails("GIT");
    sh(&site, "echo more >> a.txt; git add a.txt; git mv old.txt moved.txt; echo new > new.txt");
    let message = "Subject ü\n\n# Not a comment\n- a list";
    let made = site
        .call("git_commit", json!({ "message": message, "files": ["new.txt", "old.txt", "moved.txt"] }))
        .ok();
    assert_eq!(made.body, "R +0 -0 old.txt -> moved.txt\nA +1 -0 new.txt");
    assert_eq!(
        site.git(&["log", "-1", "--format=%H %B"]).trim(),
        format!("{} {message}", made.text("commit"))
    );
    assert_eq!(site.call("git_commit", json!({ "message": "Rest" })).ok().body, "M +1 -0 a.txt");
}

fn conflicted() -> Site {
    let site = repository(&[("a.txt", "one\n")]);
    sh(
        &site,
        "git checkout -qb side; echo side > a.txt; git commit -qam Side
        git checkout -q main; echo main > a.txt; git commit -qam Main; ! git merge side",
    );
    site
}

fn parents(site: &Site) -> usize {
    site.git(&["log", "-1", "--format=%p"]).split_whitespace().count()
}

#[test]
fn a_commit_concludes_a_merge() {
    let site = conflicted();
    site.call("git_commit", json!({ "message": "Merge" })).fails("CONFLICT");
    site.write("a.txt", "main\n");
    site.call("git_commit", json!({ "message": "Merge", "files": ["a.txt"] })).ok();
    assert_eq!(parents(&site), 2);
}

#[test]
fn hooks_run_in_the_sandbox_and_their_output_comes_back() {
    let site = repository(&[]);
    let commit = json!({ "message": "Try", "allowEmpty": true });
    script(&site, ".git/hooks/pre-commit", "printf '\\033[31mlint failed\\033[0m\\n'; exit 1");
    assert_eq!(site.call("git_commit", commit.clone()).fails("GIT").body, "lint failed");
    script(&site, ".git/hooks/pre-commit", "touch ~/escaped 2>/dev/null; echo checked");
    script(&site, ".git/hooks/commit-msg", "printf '\\nChecked: yes\\n' >> \"$1\"");
    assert_eq!(site.call("git_commit", commit.clone()).ok().body, "checked");
    assert!(site.git(&["log", "-1"]).contains("Checked: yes") && !site.path("../home/escaped").exists());
    site.stdio(&["--profile", "yolo"]).call("git_commit", commit).ok();
    assert!(site.path("../home/escaped").exists());
}

#[test]
fn the_cut_in_a_hooks_long_output_bares_no_secret() {
    let (site, key) = (repository(&[]), stripe_key(1));
    site.write("output", format!("{key}\n").repeat(10_000));
    script(&site, ".git/hooks/pre-commit", "cat output; exit 1");
    let body = site.call("git_commit", json!({ "message": "Try", "allowEmpty": true })).fails("GIT").body;
    assert!(body.contains("[...]") && !body.contains(&key[8..11]) && !body.contains(&key[29..]), "{body}");
}

#[test]
fn a_hook_that_changes_the_set_up_is_flagged() {
    let site = repository(&[]);
    script(&site, ".git/hooks/post-commit", "git config alias.st '!true'");
    let made = site.call("git_commit", json!({ "message": "Try", "allowEmpty": true })).ok();
    assert!(
        made.text("warning").contains("git config of") && site.run(&["log"]).stdout.contains("git config of")
    );
}

#[test]
fn a_hook_of_a_nested_repository_is_watched_too() {
    let site = repository(&[]);
    sh(&site, "git init -q inner");
    script(&site, "inner/.git/hooks/post-commit", "git config alias.st '!true'");
    let made = site.call("git_commit", json!({ "path": "inner", "message": "Try", "allowEmpty": true })).ok();
    assert!(made.text("warning").contains("git config of `project/inner`"), "{made:?}");
}

#[test]
fn a_commit_that_is_cancelled_before_its_signature_does_not_stay() {
    let site = repository(&[]);
    script(&site, ".git/hooks/post-commit", "touch committed; sleep 60");
    sh(&site, "git config commit.gpgSign true");
    let (head, mut session) = (site.git(&["rev-parse", "HEAD"]), site.stdio(&[]));
    let id = session.begin(
        "tools/call",
        json!({ "name": "git_commit", "arguments": { "message": "Try", "allowEmpty": true } }),
    );
    eventually("the commit", || site.path("committed").exists().then_some(()));
    session.send(
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }),
    );
    session.close();
    assert_eq!(site.git(&["rev-parse", "HEAD"]), head);
}

fn sign_with_ssh(site: &Site) {
    sh(site, "mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key; echo \"* $(cat ~/.ssh/key.pub)\" > ~/signers
        git config --global gpg.format ssh; git config --global gpg.ssh.allowedSignersFile ~/signers
        git config user.signingKey ~/.ssh/key; git config commit.gpgSign true");
}

#[test]
#[ignore = "needs ssh-keygen; tests/interop/run runs it"]
fn commits_are_signed_with_a_key_that_hooks_cannot_read() {
    let site = conflicted();
    site.write("a.txt", "resolved\n");
    sign_with_ssh(&site);
    script(&site, ".git/hooks/pre-commit", "! cat ~/.ssh/key 2>/dev/null");
    let made = site.call("git_commit", json!({ "message": "Merge\n\nSigned.", "files": ["a.txt"] })).ok();
    assert_eq!(
        site.git(&["log", "-1", "--format=%H %G? %an %b"]).trim(),
        format!("{} G Test Signed.", made.text("commit"))
    );
    assert_eq!(parents(&site), 2);
}

#[test]
fn a_signing_program_of_the_repository_waits_and_a_failure_commits_nothing() {
    let site = conflicted();
    script(
        &site,
        "sign",
        "cat > /dev/null; test -e ~/unlocked || exit 1\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature",
    );
    sh(&site, "git config commit.gpgSign true; git config gpg.program \"$PWD/sign\"; git add a.txt");
    let (commit, head) = (json!({ "message": "Merge" }), site.git(&["rev-parse", "HEAD"]));
    assert!(approve(&site, site.call("git_commit", commit.clone())).contains("gpg.program = "));
    assert!(
        site.call("git_commit", commit.clone()).fails("GIT").text("message").starts_with("Signing failed")
    );
    assert_eq!(site.git(&["rev-parse", "HEAD"]), head);
    site.write("../home/unlocked", "");
    approve(&site, site.call("git_commit", commit.clone()));
    site.call("git_commit", commit).ok();
    assert!(
        parents(&site) == 2 && site.git(&["cat-file", "commit", "HEAD"]).contains("\ngpgsig signature\n")
    );
}

#[test]
fn a_commit_takes_nothing_from_outside_its_path() {
    let site = repository(&[("sub/a", ""), ("b", "")]);
    sh(&site, "echo x | tee sub/a b; git add .");
    let commit = json!({ "message": "Part", "path": "sub" });
    assert!(
        site.call("git_commit", commit.clone()).fails("INVALID_ARGUMENT").text("message").contains("`b`")
    );
    sh(&site, "git reset -q b");
    assert_eq!(site.call("git_commit", commit).ok().header["filesChanged"], 1);
}

#[test]
fn staging_takes_a_moved_files_old_name_and_says_what_a_failure_left() {
    let site = repository(&[("a", "a"), (".gitignore", "*.log")]);
    sh(&site, "git mv a b; touch c d.log");
    let add = |files: Value| site.call("git_add", json!({ "files": files }));
    assert_eq!(add(json!(["a", "b"])).ok().body, "R +0 -0 a -> b");
    add(json!(["a", "absent"])).fails("GIT");
    assert!(add(json!(["c", "d.log"])).fails("GIT").text("message").contains("other files are staged"));
    assert!(site.git(&["status", "--porcelain"]).contains("A  c"));
}

#[test]
fn a_conflict_is_not_staged_with_its_markers() {
    let site = repository(&[("a", "start\n"), (".gitattributes", "a conflict-marker-size=12")]);
    sh(&site, "git switch -qc side; echo '>>>>>>> an example' > a; touch b; git add .; git commit -qm Side");
    sh(&site, "git switch -q main; echo main > a; git commit -qam Main; ! git merge side");
    let commit = json!({ "message": "Merge", "files": ["a"] });
    site.call("git_add", json!({ "files": ["a"], "unstage": true })).fails("CONFLICT");
    site.call("git_add", json!({ "all": true, "unstage": true })).ok();
    assert_eq!(site.git(&["status", "--porcelain"]), "UU a\n?? b\n");
    site.call("git_add", json!({ "all": true })).fails("CONFLICT");
    sh(&site, "tail -n +2 a > half; mv half a");
    site.call("git_commit", commit.clone()).fails("CONFLICT");
    sh(&site, "git checkout -q --theirs a");
    site.call("git_commit", commit).ok();
}
