//! Repositories of every shape that git handles.

use serde_json::json;

use super::*;

/// After each step, one call and a resident gateway both answer as git does.
#[track_caller]
fn check(site: &Site, steps: &[&str]) {
    let mut session = site.stdio(&[]);
    for commands in steps {
        sh(site, commands);
        assert_equals_git(site, &mut |tool, arguments| session.call(tool, arguments), commands);
        assert_equals_git(site, &mut |tool, arguments| site.call(tool, arguments), commands);
    }
    let log = site.program("git").args(["log", "--format=%h %as %aN: %s"]).output().unwrap();
    assert_eq!(session.call("git_log", json!({})).ok().body, Ran::from(log).stdout.trim_end());
}

fn start() -> Site {
    let numbers: String = (0..40).map(|number| format!("{number}\n")).collect();
    repository(&[("a.txt", &numbers), ("in/b.txt", "two\n"), ("out/c.txt", "three\n")])
}

const EDITS: &str = "echo edit >> a.txt; echo new > in/new.txt; echo staged >> in/b.txt; git add in/b.txt";

#[test]
fn an_empty_repository() {
    let site = Site::with(&[("a.txt", "one\n")]);
    check(&site, &["git init -q -b trunk", "git add a.txt; echo two >> a.txt"]);
    assert_eq!(site.call("git_status", json!({})).ok().header["branch"], "trunk");
    assert_eq!(site.call("review_diff", json!({})).ok().header["filesChanged"], 1);
    assert_eq!(site.call("git_add", json!({ "all": true, "unstage": true })).ok().header["staged"], 0);
}

#[test]
fn a_detached_head() {
    let site = start();
    check(&site, &["git checkout -q --detach", EDITS]);
    let status = site.call("git_status", json!({})).ok();
    assert!(
        status.header["branch"].is_null()
            && site.git(&["rev-parse", "HEAD"]).starts_with(status.text("detachedAt"))
    );
}

#[test]
fn a_merge_conflict() {
    let site = start();
    let sides = "git checkout -qb side; echo side >> a.txt; echo side > both; git rm -q in/b.txt; git add .; git commit -qm Side
        git checkout -q main; echo main | tee -a a.txt in/b.txt > both; git add .; git commit -qm Main; ! git merge side";
    check(&site, &[sides, "echo resolved > both", "git add both"]);
    assert_eq!(site.call("git_status", json!({})).ok().header["operation"], "merge");
}

#[test]
fn renames_modes_and_types() {
    let steps = [
        "git mv a.txt in/z.txt; echo more >> in/z.txt",
        "git add .; chmod +x in/b.txt; ln -sf x out/c.txt",
        "git add .",
    ];
    check(&start(), &steps);
}

#[test]
fn submodules() {
    let add = "git clone -q . ../library; git -c protocol.file.allow=always submodule -q add ../library lib; git commit -qm Library";
    let site = start();
    check(&site, &[add, "echo x >> lib/a.txt", "git -C lib commit -qam Inner", "git add lib; touch lib/new"]);
    assert_eq!(site.call("git_status", json!({ "path": "lib" })).ok().body, "?? lib/new");
    assert!(
        site.call("git_diff", json!({ "path": "lib", "base": "HEAD~" }))
            .ok()
            .body
            .contains("+++ b/lib/a.txt\n")
    );
}

#[test]
fn ignored_submodules() {
    let site = start();
    let mut watched = Watched::start(&site);
    let add = "git -c protocol.file.allow=always submodule -q add ../library";
    sh(&site, &format!("git clone -q . ../library; {add} one; {add} 'two path'; git commit -qm Libraries"));
    for commands in [
        "git config diff.ignoreSubmodules dirty; echo x | tee -a one/a.txt two*/a.txt",
        "git config 'submodule.two path.ignore' none",
        "git -C one commit -qam Inner",
        "git config diff.ignoreSubmodules all",
        "git add one",
        "git config -f .gitmodules submodule.one.ignore none",
    ] {
        watched.after(commands);
        assert_equals_git(&site, &mut |tool, arguments| site.call(tool, arguments), commands);
    }
}

#[test]
fn redefined_diff_drivers() {
    let site = start();
    let mut watched = Watched::start(&site);
    for setting in [
        "git config diff.default.xfuncname '^1.$'",
        "git config --remove-section diff.default; echo '* diff=cpp' > .gitattributes; git config diff.cpp.binary true",
    ] {
        watched.after(setting);
        watched.after("echo edit >> a.txt");
    }
}

#[test]
fn a_linked_worktree() {
    let mut site = start();
    let main = site.git(&["rev-parse", "main"]);
    sh(&site, "git worktree add -q ../linked");
    site.root = site.base.join("linked");
    check(&site, &[EDITS]);
    assert_eq!(site.call("git_commit", json!({ "message": "Linked" })).ok().header["branch"], "linked");
    assert_eq!(site.git(&["rev-parse", "main"]), main);
}

#[test]
fn a_sparse_checkout() {
    for option in ["--no-sparse-index", "--sparse-index"] {
        let site = start();
        check(&site, &[&format!("git sparse-checkout set {option} in"), EDITS]);
        assert_eq!(
            site.call("git_add", json!({ "all": true })).ok().body,
            "M +1 -0 a.txt\nM +1 -0 in/b.txt\nA +1 -0 in/new.txt"
        );
    }
}

#[test]
fn other_formats() {
    check(&start(), &["git update-index --split-index", EDITS, "echo more >> out/c.txt"]);
    check(&start(), &["git update-index --index-version 4; git config index.skipHash true", EDITS]);
    check(
        &start(),
        &["rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm Start", EDITS],
    );
}

#[test]
fn a_shallow_partial_clone() {
    let mut site = start();
    sh(&site, "git config uploadpack.allowFilter true; git commit -qm Two --allow-empty");
    sh(&site, "git clone -q --depth 1 --filter=blob:none \"file://$PWD\" ../clone");
    site.root = site.base.join("clone");
    check(&site, &[EDITS]);
}

#[test]
fn a_filter_that_stores_pointers() {
    let site = start();
    let set_up = "git config filter.big.clean 'cksum'; git config filter.big.required true; git config filter.big.smudge cat
        echo '*.big filter=big' > .gitattributes; echo one > a.big; git add .; git commit -qm Big";
    check(&site, &[set_up, "touch -d '1 hour ago' a.big", "echo other > a.big"]);
    site.call("git_commit", json!({ "message": "Bigger", "files": ["a.big"] })).ok();
    assert_eq!(site.git(&["show", "HEAD:a.big"]), sh(&site, "cksum < a.big"));
}

#[test]
fn converted_line_endings() {
    let steps = [
        "git config core.autocrlf true; rm a.txt; git checkout -q a.txt",
        "printf 'x\\r\\n' >> a.txt",
        "seq 0 39 > a.txt",
    ];
    check(&start(), &steps);
}

#[test]
fn names_in_other_scripts() {
    check(
        &start(),
        &[
            "echo x > 'résumé 日本.txt'; echo y > '*.txt'; git add .",
            "git commit -qm Ünï; echo z | tee -a r* '*.txt'",
        ],
    );
}
