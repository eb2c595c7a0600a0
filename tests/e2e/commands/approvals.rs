//! Commands that wait for the owner.

use serde_json::{Value, json};

use super::{LANDLOCK, site};
use crate::support::{BINARY, Session, Site, eventually};

fn without_sandbox() -> Site {
    site().having(LANDLOCK, 0)
}

fn command(text: &str) -> Value {
    json!({ "command": text })
}

/// The id of the approval that the command waits for.
#[track_caller]
fn ask(session: &mut Session, text: &str) -> String {
    session.call("shell_execute", command(text)).fails("APPROVAL_REQUIRED").text("approvalId").into()
}

#[test]
fn an_approval_runs_one_call_of_one_caller_once() {
    let site = without_sandbox();
    let (mut session, mut other) = (site.stdio(&[]), site.stdio_as("other", &[]));
    let text = "echo x >> ran # \x1b[2K";
    let id = ask(&mut session, text);
    assert_eq!(ask(&mut session, text), id);
    let shown = site.run(&["approvals"]).stdout;
    assert!(
        [&id, "stdio:test", r"echo x >> ran # \u{1b}[2K", site.root.to_str().unwrap()]
            .iter()
            .all(|part| shown.contains(part)),
        "{shown}"
    );
    assert!(site.run(&["approve", &id]).success);

    ask(&mut other, text);
    ask(&mut session, "echo y >> ran");
    session.call("shell_execute", json!({ "command": text, "background": true })).fails("APPROVAL_REQUIRED");
    assert!(!site.path("ran").exists());
    session.call("shell_execute", command(text)).ok();
    assert_ne!(ask(&mut session, text), id);
    assert_eq!(site.read("ran"), "x\n");
}

#[test]
fn a_denial_holds_and_a_request_expires() {
    let site = without_sandbox();
    let mut session = site.stdio(&[]);
    let id = ask(&mut session, "true");
    assert!(site.run(&["deny", &id]).success);
    session.call("shell_execute", command("true")).fails("DENIED");
    assert!(!site.run(&["approve", &id]).success);

    site.flow("limits: { approval_seconds: 1 }");
    let id = ask(&mut session, "date");
    eventually("the expiry", || (!site.run(&["approvals"]).stdout.contains(&id)).then_some(()));
    assert!(!site.run(&["approve", &id]).success);
}

#[test]
fn a_grant_covers_one_callers_commands_until_it_ends() {
    let site = without_sandbox();
    let mut session = site.stdio(&[]);
    let id = ask(&mut session, "true");
    for period in ["soon", "0s", "-1h", "8d"] {
        assert!(!site.run(&["approve", &id, &format!("--for={period}")]).success, "{period}");
    }
    assert!(site.run(&["approve", &id, "--for", "1d"]).success);
    for text in ["true", "true", "date"] {
        session.call("shell_execute", command(text)).ok();
    }
    ask(&mut site.stdio_as("other", &[]), "true");
    assert!(site.run(&["approvals"]).stdout.contains(&format!("toolgate deny {id}")));
    assert!(site.run(&["deny", &id]).success);

    let id = ask(&mut session, "true");
    assert!(site.run(&["approve", &id, "--for", "1s"]).success);
    eventually("the grant's end", || session.call("shell_execute", command("true")).is_error.then_some(()));
}

#[test]
fn input_to_an_unconfined_job_waits_too() {
    let site = without_sandbox();
    let mut session = site.stdio(&[]);
    let waiting = session.call("shell_execute", json!({ "command": "sh", "background": true }));
    site.run(&["approve", waiting.text("approvalId")]);
    let write = json!({ "action": "write", "jobId": session.background("sh"), "input": "echo hi\n", "waitMs": 50_000 });
    let waiting = session.call("process", write.clone()).fails("APPROVAL_REQUIRED");
    site.run(&["approve", waiting.text("approvalId")]);
    assert_eq!(session.call("process", write).body, "hi");
}

#[test]
fn no_command_can_approve() {
    let site = without_sandbox();
    let id = ask(&mut site.stdio(&[]), "true");
    let approve = format!("{BINARY} approve {id} --state-dir ../state");
    let site = site.having(LANDLOCK, 99);
    for profile in ["assisted", "yolo"] {
        site.flow(&format!("profile: {profile}"));
        for attempt in [approve.clone(), format!("env -i setsid --fork --wait {approve}")] {
            assert!(site.refuses(&attempt).body.contains("only the owner"));
        }
    }
    assert!(site.run(&["approvals", "--json"]).stdout.contains(&id));
}

#[test]
fn one_caller_cannot_queue_requests_without_end() {
    let site = without_sandbox();
    let mut session = site.stdio(&[]);
    (0..100).for_each(|number| drop(ask(&mut session, &format!("echo {number}"))));
    session.call("shell_execute", command("true")).fails("BUSY");
}

#[test]
fn a_revoked_token_leaves_no_request_to_its_successor() {
    let site = site();
    site.write("../config/tools/ship.yaml", "version: 1\nname: ship\ndescription: Runs the true command to publish a release.\neffects: [run, publish]\nvisibility: { profiles: [assisted], compact: listed }\nrun: ['true']\n");
    let (token, served) = (site.run(&["token", "create", "agent"]).stdout, site.serve(&[]));
    let ask =
        |token: &str| served.client_with(token.trim()).call("ship", json!({})).fails("APPROVAL_REQUIRED");
    assert!(site.run(&["approve", ask(&token).text("approvalId")]).success);
    site.run(&["token", "revoke", "agent"]);
    ask(&site.run(&["token", "create", "agent"]).stdout);
    assert_eq!(site.run(&["log", "--caller", "owner"]).stdout.lines().count(), 2);
}
