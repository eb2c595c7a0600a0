use serde_json::json;

use super::*;

/// Each finding without its detail.
fn findings(site: &Site, arguments: Value) -> Vec<String> {
    let body = site.call("review_diff", arguments).ok().body;
    body.lines().map(|line| line.split_once(": ").unwrap().0.into()).collect()
}

#[test]
fn rules_apply_to_added_lines_staged_or_not() {
    let site = repository(&[("app.js", "console.log('old');\n\nrun();\n"), ("lib.rs", "fn f() {}\n")]);
    site.write(
        "app.js",
        format!("console.log('old');\r\n\nrun();\ndebugger;\r\nconsole.log('{}');\n", stripe_key(1))
            .replacen('\r', "", 1),
    );
    site.write("lib.rs", "fn f() {}\n<<<<<<< HEAD\nlet x = dbg!(1);\n");
    site.write("t/app.test.js", "it.only('a', () => {});\n  test.skip(\"b\", f);\nconsole.log(1);\n");
    site.write(".env", "A=1\n");
    site.write("logo.png", b"\0");
    site.write("data.csv", "1,2\n".repeat(300_000));
    site.git(&["add", "lib.rs"]);
    let expected = [
        ".env high withheld-file",
        "app.js:5 high stripe-key",
        "lib.rs:2 high conflict-marker",
        "t/app.test.js:1 high focused-test",
        "app.js:4 medium debugger",
        "data.csv medium large-file",
        "lib.rs:3 medium debug-output",
        "t/app.test.js:2 medium skipped-test",
        "app.js:5 low debug-output",
        "logo.png low binary-file",
    ];
    assert_eq!(findings(&site, json!({})), expected);
    assert!(!site.call("review_diff", json!({})).body.contains(&noise(1, 8)));
    assert_eq!(findings(&site, json!({ "staged": true, "focus": ["debug"] })), [expected[6]]);
}

#[test]
fn a_file_that_is_too_large_to_review_is_named() {
    let site = repository(&[("tracked.txt", "a\n")]);
    let text = format!("{}\n", "a".repeat(1 << 20)).repeat(64) + &stripe_key(1);
    site.write("tracked.txt", &text);
    site.write("new.txt", &text);
    let expected = ["new.txt medium unreviewed-file", "tracked.txt medium unreviewed-file"];
    assert_eq!(findings(&site, json!({ "focus": ["secrets"] })), expected);
    site.git(&["add", "tracked.txt"]);
    assert_eq!(findings(&site, json!({ "staged": true })), expected[1..]);
    assert!(site.call("secret_scan", json!({ "staged": true })).text("unread").contains("64 MiB"));
}

#[test]
fn a_debugger_after_other_code_is_found() {
    let site = repository(&[]);
    site.write("a.js", "run('a'); debugger;\nrun('; debugger;');\n");
    site.write("b.py", "x = 'a'; breakpoint()\nwith x: pdb.set_trace()\nprint('it\\'s; breakpoint()')\nTo debug: breakpoint()\n");
    assert_eq!(
        findings(&site, json!({})),
        ["a.js:1", "b.py:1", "b.py:2"].map(|at| format!("{at} medium debugger"))
    );
}

#[test]
fn lookalikes_raise_no_alarm() {
    let site = repository(&[]);
    site.write("README.md", "Title\n=======\nCall `console.log(x)` or it.only('x').\n>>>>>>>\n");
    site.write("a.js", "// debugger;\nconst debuggerPort = 1;\nmodel.fit('x');\nlog('it.only(');\nconsole.log(1); // toolgate:allow\n");
    site.write("test_a.py", "@pytest.mark.skipif(WINDOWS)\ndef set_breakpoint(): pass\n# breakpoint()\n");
    site.write("a.rs", "#[ignore = \"needs a GPU\"]\n/// dbg!(x)\n");
    assert_eq!(findings(&site, json!({})), [""; 0]);
}

#[test]
fn a_lock_file_is_stale_only_if_dependencies_changed() {
    let cargo = |dependency: &str| format!("[package]\nname = 'a'\n[dependencies]\nb = {dependency}\n");
    for (manifest, lock, [start, harmless, changed]) in [
        (
            "crates/a/Cargo.toml",
            "Cargo.lock",
            [cargo("'1'"), cargo("{ version = '1', features = ['x'] }"), cargo("'2'")],
        ),
        (
            "package.json",
            "yarn.lock",
            ["{}", r#"{"scripts":{"a":"b"}}"#, r#"{"devDependencies":{"version":"1"}}"#].map(String::from),
        ),
        (
            "go.mod",
            "go.sum",
            ["module a.b/c\n", "module a.b/c\ngo 1.22\n", "module a.b/c\nrequire d.e/f v1.0.0\n"]
                .map(String::from),
        ),
    ] {
        let site = repository(&[(manifest, &start), (lock, "")]);
        site.write(manifest, harmless);
        assert_eq!(findings(&site, json!({})), [""; 0]);
        site.write(manifest, changed);
        assert_eq!(findings(&site, json!({})), [format!("{manifest} medium stale-lock-file")]);
        site.write(lock, "updated");
        assert_eq!(findings(&site, json!({})), [""; 0]);
    }
}

#[test]
fn source_without_a_test_is_noted_once() {
    let site = repository(&[]);
    sh(&site, "seq 20 > a.py; seq 5 > latest.py; git add .; git commit -qm Source");
    assert_eq!(findings(&site, json!({ "base": "HEAD~" })), ["a.py low no-tests"]);
    site.write("tests/a.py", "x\n");
    assert_eq!(findings(&site, json!({ "base": "HEAD~" })), [""; 0]);
}

fn verdict(site: &Site, arguments: Value) -> (bool, String) {
    let header = site.call("release_review", arguments).ok().header;
    let outcomes: Vec<_> =
        header["checks"].as_array().unwrap().iter().map(|check| check["outcome"].as_str().unwrap()).collect();
    (header["ready"] == true, outcomes.join(" "))
}

#[test]
fn a_release_is_ready_only_if_every_wanted_check_ran_and_passed() {
    let package = r#"{"name":"a","version":"1.2.3","description":"A","license":"MIT"}"#;
    let site = repository(&[
        ("package.json", package),
        ("README.md", "[log](CHANGELOG.md#top) <a@b.test>"),
        ("CHANGELOG.md", "## 1.2.3"),
    ]);
    assert_eq!(verdict(&site, json!({})), (true, "passed skipped passed passed passed".into()));
    assert_eq!(
        verdict(&site, json!({ "runTests": true })),
        (false, "passed not_run passed passed passed".into())
    );
    for (command, ready) in [("'true'", true), ("'false'", false)] {
        site.flow(&format!("projects: [{{ path: {}, test_command: [{command}] }}]", site.root.display()));
        assert_eq!(verdict(&site, json!({ "runTests": true })).0, ready);
    }
    let none =
        json!({ "requireCleanGit": false, "scanSecrets": false, "checkPackage": false, "checkDocs": false });
    assert!(!verdict(&site, none).0);
    site.stdio(&["--profile", "safe"]).call("release_review", json!({ "runTests": true })).fails("DENIED");

    site.write("package.json", package.replace("1.2.3", "1.2"));
    site.write("README.md", format!("[guide](docs/guide.md) {}", stripe_key(1)));
    assert_eq!(verdict(&site, json!({})), (false, "failed skipped failed failed failed".into()));
}

#[test]
fn a_dependency_folder_that_is_not_ignored_is_one_finding() {
    let site = repository(&[("web/a.js", "")]);
    site.write("web/node_modules/x/index.js", "debugger;\n");
    let review = |path: &str| site.call("review_diff", json!({ "path": path })).ok().body;
    assert!(
        review("").starts_with("web/node_modules medium dependency-folder")
            && review("").lines().count() == 1
    );
    assert!(review("web/node_modules/x").contains("index.js:1"));
}

#[test]
fn a_readme_may_be_a_link_inside_the_project() {
    let site = repository(&[("docs/index.md", "# A\n"), ("../outside.md", "# B\n")]);
    let only_docs = json!({ "requireCleanGit": false, "scanSecrets": false, "checkPackage": false });
    for (target, is_ready) in [("docs/index.md", true), ("../outside.md", false)] {
        sh(&site, &format!("ln -sf {target} README.md"));
        assert_eq!(verdict(&site, only_docs.clone()).0, is_ready, "{target}");
    }
}
