//! Commands that outlive their call.

use serde_json::json;

use super::{STUBBORN, are_gone, site};
use crate::support::eventually;

const GATED: &str = "echo before; until [ -e go ]; do sleep 0.05; done; echo after; exit 5";

#[test]
fn a_slow_command_becomes_a_job_that_belongs_to_its_caller() {
    let site = site();
    site.flow("limits: { foreground_seconds: 1 }");
    let stranger = site.run(&["token", "create", "stranger"]).stdout;
    let served = site.serve(&[]);
    let started = served.client().call("shell_execute", json!({ "command": GATED })).ok();
    assert!(started.header["running"] == true && started.header["exitCode"].is_null());
    let id = started.text("jobId");

    let stranger = served.client_with(stranger.trim());
    assert_eq!(stranger.call("process", json!({ "action": "list" })).header, json!({ "jobs": [] }));
    for action in ["read", "write", "stop"] {
        stranger.call("process", json!({ "action": action, "jobId": id })).fails("NOT_FOUND");
    }

    let reconnected = served.client();
    let listed = reconnected.call("process", json!({ "action": "list" })).header;
    assert_eq!(listed, json!({ "jobs": [{ "jobId": id, "command": GATED, "running": true }] }));
    site.write("go", "");
    let rest =
        json!({ "action": "read", "jobId": id, "offset": started.header["nextOffset"], "waitMs": 50_000 });
    let ended = reconnected.call("process", rest).ok();
    assert_eq!(ended.header["exitCode"], 5);
    assert_eq!([started.body.as_str(), &ended.body].join("\n").trim(), "before\nafter");
    reconnected
        .call("process", json!({ "action": "read", "jobId": id, "offset": 999 }))
        .fails("INVALID_ARGUMENT");
    eventually("the job's end in the log", || {
        site.run(&["log"]).stdout.contains("ended with exit code 5").then_some(())
    });
}

#[test]
fn a_background_job_takes_input() {
    let site = site();
    let mut session = site.stdio(&[]);
    let id = session.background("read name; echo \"hello $name\"; wc -c");
    let write = |input: &str, close| json!({ "action": "write", "jobId": id, "input": input, "closeInput": close, "waitMs": 50_000 });
    let answer = session.call("process", write("you\n", false)).ok();
    assert_eq!((answer.body.as_str(), &answer.header["running"]), ("hello you", &json!(true)));
    let end = session.call("process", write(&"x".repeat(300_000), true)).ok();
    assert_eq!((end.body.as_str(), &end.header["exitCode"]), ("300000", &json!(0)));
    session.call("process", write("late", false)).fails("INVALID_ARGUMENT");
}

#[test]
fn stopping_a_job_or_the_gateway_ends_the_whole_tree() {
    for closes in [false, true] {
        let site = site();
        let mut session = site.stdio(&[]);
        let id = session.background(&format!("{STUBBORN}; wait"));
        let processes = site.stubborn_processes();
        match closes {
            true => session.close(),
            false => assert_eq!(
                session.call("process", json!({ "action": "stop", "jobId": id })).header["exitCode"],
                143
            ),
        }
        assert!(are_gone(processes));
    }
}

#[test]
fn a_timeout_still_holds_for_a_job() {
    let site = site();
    let mut session = site.stdio(&[]);
    let job = session
        .call("shell_execute", json!({ "command": "sleep 600", "background": true, "timeoutMs": 700 }));
    assert_eq!(session.job_end(job.text("jobId")).header["timedOut"], true);
}

#[test]
fn running_and_ended_jobs_are_bounded() {
    let site = site();
    site.flow("limits: { jobs: 2 }");
    let mut session = site.stdio(&[]);
    let ids = [(); 2].map(|()| session.background(GATED));
    session.call("shell_execute", json!({ "command": "true", "background": true })).fails("BUSY");
    site.write("go", "");
    ids.iter().for_each(|id| drop(session.job_end(id)));
    for _ in 0..2 {
        let id = session.background("true");
        session.job_end(&id);
    }
    // Either may have ended first.
    let reads = ids.map(|id| session.call("process", json!({ "action": "read", "jobId": id })));
    assert_eq!(reads.iter().filter(|read| read.header["error"] == "NOT_FOUND").count(), 1);
}

#[test]
fn a_single_call_runs_its_command_to_the_end() {
    let site = site();
    site.flow("limits: { foreground_seconds: 0 }");
    let reply =
        site.call("shell_execute", json!({ "command": "sleep 0.5; cat; echo done", "background": true }));
    assert_eq!((reply.header, reply.body.as_str()), (json!({ "exitCode": 0 }), "done"));
}

#[test]
fn a_long_job_outlasts_the_shorter_ones_that_ended_before_it() {
    let site = site();
    site.flow("limits: { jobs: 2 }");
    let mut session = site.stdio(&[]);
    let long = session.background(GATED);
    for _ in 0..3 {
        let short = session.background("sleep 0.3");
        session.job_end(&short);
    }
    site.write("go", "");
    session.job_end(&long);
    session.call("shell_execute", json!({ "command": "true" })).ok();
    assert_eq!(session.job_end(&long).header["exitCode"], 5);
}
