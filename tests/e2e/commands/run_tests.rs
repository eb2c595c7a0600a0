//! `custom_run_tests`. The runners that need Node, Python or Go are in `tests/interop/commands`.

use serde_json::{Value, json};

use super::site;
use crate::support::{Reply, Site};

fn counts(reply: &Reply) -> Value {
    json!([reply.header["passed"], reply.header["failed"], reply.header["skipped"]])
}

fn with_crate() -> Site {
    let site = site();
    site.write("app/Cargo.toml", "[package]\nname = 'demo'\nedition = '2021'\n[workspace]\n");
    site.write(
        "app/src/lib.rs",
        "#[test] fn good() {} #[test] #[ignore] fn later() {} #[test] fn bad() { assert_eq!(1 + 1, 3); }",
    );
    site.write("app/tests/outer.rs", "#[test] fn also_good() {}");
    site
}

#[test]
fn cargo_gives_counts_and_failures_first() {
    let site = with_crate();
    let run = |arguments| site.call("run_tests", arguments).ok();
    let all = run(json!({ "path": "app" }));
    assert_eq!((counts(&all), &all.header["exitCode"]), (json!([2, 1, 1]), &json!(101)));
    assert!(all.body.starts_with("---- bad stdout ----") && all.body.contains("right: 3"), "{}", all.body);
    let wider = run(json!({ "path": "app/src", "filter": "good" }));
    assert!(counts(&wider) == json!([2, 0, 0]) && wider.text("note").contains("whole package"));
    let narrow = run(json!({ "path": "app/tests/outer.rs" }));
    assert!(counts(&narrow) == json!([1, 0, 0]) && narrow.header["note"].is_null());
    assert_eq!(run(json!({ "path": "app", "filter": "nothing" })).text("note"), "No test ran.");

    site.write("app/src/lib.rs", "pub fn one() -> u8 { true }");
    let broken = run(json!({ "path": "app" }));
    assert!(broken.body.starts_with("error[E0308]") && broken.text("note").contains("could not be parsed"));
    assert_eq!(counts(&broken), json!([null, null, null]));
}

#[test]
fn a_long_run_becomes_a_job_that_ends_with_its_counts() {
    let site = with_crate();
    site.flow("limits: { foreground_seconds: 0 }");
    let mut session = site.stdio(&[]);
    let started = session.call("run_tests", json!({ "path": "app" })).ok();
    assert_eq!(started.header["running"], true);
    let ended = session.job_end(started.text("jobId"));
    assert!(counts(&ended) == json!([2, 1, 1]) && ended.body.starts_with("---- bad"), "{ended:?}");
}

#[test]
fn it_takes_no_command_and_no_option() {
    let site = site();
    site.call("run_tests", json!({})).fails("NOT_FOUND");
    site.call("run_tests", json!({ "command": "true" })).fails("INVALID_ARGUMENT");
    site.write("Makefile", "test:\n\ttrue\n");
    site.call("run_tests", json!({ "filter": "SHELL=other" })).fails("INVALID_ARGUMENT");
    site.write("Cargo.toml", "");
    site.call("run_tests", json!({ "filter": "--config=x" })).fails("INVALID_ARGUMENT");
}

#[test]
fn a_configured_command_beats_detection() {
    let site = site();
    site.write("Cargo.toml", "");
    site.flow("projects: [{ path: ../project, test_command: [echo, mine, '--only={filter}'] }]");
    assert_eq!(site.call("run_tests", json!({})).body, "mine");
    let filtered = site.call("run_tests", json!({ "filter": "a; b" })).ok();
    assert!(filtered.body == "mine --only=a; b" && filtered.text("note").contains("could not be parsed"));
}

#[test]
fn the_summary_is_read_and_no_failure_is_repeated() {
    let site = site();
    site.flow("projects: [{ path: ../project, test_command: [sh, -c, 'cat output; exit 1'] }]");
    let run = |output: &str| {
        site.write("output", output);
        site.call("run_tests", json!({})).ok()
    };
    let tape =
        run("not ok 1 sums\n  ---\n    actual: 3\n  ...\nok 2 rounds\n# tests 2\n# pass  1\n# fail  1\n");
    assert_eq!((counts(&tape), tape.body.matches("actual: 3").count()), (json!([1, 1, 0]), 1));
    assert_eq!(run("=== 9 deselected in 0.10s ===\n").text("note"), "No test ran.");
}

/// With no sandbox, the request for approval shows the choice and nothing has to be installed.
#[test]
fn each_kind_of_project_is_detected() {
    let jest = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"tsc && jest\"}}\r\n");
    let unset = ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#);
    let check = |files: &[(&str, &str)], arguments: Value, command: &str| {
        let site = site().having(super::LANDLOCK, 0);
        files.iter().for_each(|(path, text)| site.write(path, text));
        site.call("run_tests", arguments).fails("APPROVAL_REQUIRED");
        let shown = site.run(&["approvals"]).stdout;
        assert!(shown.contains(&format!("{command}\n")), "{shown}");
    };
    check(&[jest], json!({ "filter": "x" }), " npm test -- '--testNamePattern=x'");
    check(&[("web/package.json", jest.1), ("pnpm-lock.yaml", "")], json!({ "path": "web" }), " pnpm test");
    check(&[jest, ("yarn.lock", ""), ("a.ts", "")], json!({ "path": "a.ts" }), " yarn test ./a.ts");
    check(&[("go.mod", ""), ("api/a_test.go", "")], json!({ "path": "api" }), " go test -v ./api/...");
    check(&[("pytest.ini", ""), ("uv.lock", "")], json!({}), " uv run python -m pytest");
    check(&[jest, ("tests/test_a.py", "")], json!({ "path": "tests/test_a.py" }), "pytest ./tests/test_a.py");
    let venv = [("test_a.py", ""), (".venv/bin/python", "")];
    let one_test = json!({ "path": "test_a.py::Case::test_b" });
    check(&venv, one_test, " ./.venv/bin/python -m pytest -k 'Case and test_b' ./test_a.py");
    check(&[unset, ("Makefile", "test := x\r\nlint check: all\r\n")], json!({}), " make check");
}
