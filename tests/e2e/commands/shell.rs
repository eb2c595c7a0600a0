//! A command in the foreground.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{STUBBORN, are_gone, site};
use crate::support::eventually;

#[test]
fn a_failure_is_a_normal_result_with_both_streams_in_order() {
    let site = site();
    let reply = site.sh("echo one; echo two >&2; echo three > /dev/stdout; exit 7");
    assert_eq!((reply.header, reply.body.as_str()), (json!({ "exitCode": 7 }), "one\ntwo\nthree"));
    assert_eq!(site.sh("kill -USR1 $$").header, json!({ "exitCode": 138, "note": "Signal 10 ended it." }));
    assert_eq!(site.allows("yes | head -1"), "y");
}

#[test]
fn bad_arguments_are_refused() {
    let site = site();
    site.write("file", "");
    for (arguments, code) in [
        (json!({ "command": "true", "workingDirectory": ".." }), "OUTSIDE_PROJECT"),
        (json!({ "command": "true", "workingDirectory": "missing" }), "NOT_FOUND"),
        (json!({ "command": "true", "workingDirectory": "file" }), "INVALID_ARGUMENT"),
        (json!({ "command": "" }), "INVALID_ARGUMENT"),
        (json!({ "command": "a\0b" }), "INVALID_ARGUMENT"),
        (json!({ "command": "#".repeat(200_000) }), "TOO_LARGE"),
    ] {
        site.call("shell_execute", arguments).fails(code);
    }
    site.flow("profile: safe");
    assert!(!site.run(&["call", "shell_execute", r#"{"command": "touch made"}"#]).success);
    assert!(!site.path("made").exists());
}

#[test]
fn output_is_plain_text() {
    let printed = site().allows(r"printf '\033[1;31mred\033[0m\tx\r\n10%%\r50%%\r100%%\n\a\377é\na\0b'");
    assert_eq!(printed, "red\tx\n100%\n\u{fffd}é\na\nb");
}

#[test]
fn nothing_waits_for_input_an_editor_or_a_pager() {
    let site = site().having("EDITOR", "sleep 600").having("GIT_PAGER", "sleep 600");
    site.init_git();
    let mut session = site.stdio(&["--profile", "yolo"]);
    let command = "cat; git -p log -1 --format=%s; git commit --allow-empty; read line < /dev/tty";
    let reply = session.call("shell_execute", json!({ "command": command })).ok();
    assert!(reply.header["exitCode"] == 1 && reply.body.starts_with("Start\nAborting commit"), "{reply:?}");
}

#[test]
fn long_output_keeps_its_head_and_tail_and_the_rest_can_be_paged() {
    let site = site();
    let mut session = site.stdio(&[]);
    let reply = session.call("shell_execute", json!({ "command": "seq -f 'línea %.0f' 30000" })).ok();
    assert!(reply.body.starts_with("línea 1\n") && reply.body.ends_with("\nlínea 30000"));
    assert!(reply.body.len() < 20_000 && reply.header["omittedBytes"].as_u64() > Some(300_000));
    let (mut offset, mut lines) = (json!(0), Vec::new());
    loop {
        let page = session
            .call("process", json!({ "action": "read", "jobId": reply.text("jobId"), "offset": offset }));
        lines.extend(page.body.lines().map(String::from));
        offset = page.header["nextOffset"].clone();
        if page.ok().header["hasMore"] == false {
            break;
        }
    }
    assert!(lines.into_iter().eq((1..=30_000).map(|number| format!("línea {number}"))));
}

#[test]
fn a_flood_of_output_costs_neither_memory_nor_unbounded_disk() {
    let site = site();
    site.flow("limits: { job_log_bytes: 1000000, foreground_seconds: 600 }");
    let mut session = site.stdio(&[]);
    let command = "echo first; yes 🦀🦀🦀 | head -c 260000000; echo last";
    let reply = session.call("shell_execute", json!({ "command": command })).ok();
    assert!(
        reply.body.starts_with("first\n")
            && reply.body.ends_with("🦀\nlast")
            && !reply.body.contains('\u{fffd}')
    );
    let status = std::fs::read_to_string(format!("/proc/{}/status", session.child.id())).unwrap();
    let peak: u64 =
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(peak < 100_000, "{peak} kB");
    let open =
        std::fs::read_dir(format!("/proc/{}/fd", session.child.id())).unwrap().map(|fd| fd.unwrap().path());
    let logs =
        open.filter(|fd| fd.read_link().is_ok_and(|file| file.starts_with(site.base.join("state/jobs"))));
    assert_eq!(logs.map(|fd| fd.metadata().unwrap().len()).collect::<Vec<_>>(), [1_000_000]);
    let lost = session
        .call("process", json!({ "action": "read", "jobId": reply.text("jobId"), "offset": 5_000_000 }));
    assert!(lost.ok().text("note").contains("`limits.job_log_bytes`"));
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    // On a slow machine the time can run out before the tree stands.
    let mut timeouts = (0..).map(|step| 500 << step);
    eventually("a timeout after the start", || {
        let site = site();
        let arguments = json!({ "command": format!("{STUBBORN}; wait"), "timeoutMs": timeouts.next() });
        let reply = site.call("shell_execute", arguments).ok();
        assert_eq!(reply.header["timedOut"], true);
        (reply.body == "started").then(|| assert!(are_gone(site.stubborn_processes())))
    });
}

#[test]
fn what_a_command_leaves_running_is_ended_and_named() {
    let site = site();
    let reply = site.sh(STUBBORN);
    assert!(reply.header["exitCode"] == 0 && reply.text("note").contains("`background`"));
    assert!(are_gone(site.stubborn_processes()));
}

#[test]
fn cancellation_shutdown_and_death_each_end_the_whole_tree() {
    for ending in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let site = site();
        let mut session = site.stdio(&[]);
        let call =
            json!({ "name": "shell_execute", "arguments": { "command": format!("{STUBBORN}; wait") } });
        let id = session.begin("tools/call", call);
        let processes = site.stubborn_processes();
        match ending {
            Some(signal) => kill_process(Pid::from_child(&session.child), signal).unwrap(),
            None => session.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })),
        }
        eventually("the tree's end", || are_gone(processes).then_some(()));
    }
}

#[test]
fn a_slow_command_reports_progress() {
    let site = site();
    let mut session = site.stdio(&[]);
    let arguments = json!({ "command": "echo compiling; until [ -e go ]; do sleep 0.05; done" });
    let id = session.begin(
        "tools/call",
        json!({ "name": "shell_execute", "arguments": arguments, "_meta": { "progressToken": 9 } }),
    );
    session.receive(|message| {
        message["params"]["progressToken"] == 9 && message["params"]["message"] == "compiling"
    });
    site.write("go", "");
    assert!(session.response(id)["result"].is_object());
}

#[test]
fn the_platform_info_tells_how_commands_run() {
    let site = site();
    let reply = site.call("get_platform_info", json!({})).ok();
    assert_eq!((reply.text("os"), reply.text("sandbox")), ("linux", "active"));
    assert!(reply.body.contains(site.root.to_str().unwrap()));
    assert_eq!(site.base.join("home").read_dir().unwrap().count(), 0);
    let site = site.having(super::LANDLOCK, 0);
    assert_eq!(site.call("get_platform_info", json!({})).text("sandbox"), "unavailable");
    site.flow("profile: yolo");
    assert_eq!(site.call("get_platform_info", json!({})).text("sandbox"), "disabled");
}

#[test]
fn a_change_to_hooks_or_git_config_is_flagged_in_the_result_and_the_log() {
    let site = site();
    site.init_git();
    assert_eq!(site.sh("git commit -q --allow-empty -m Next").header, json!({ "exitCode": 0 }));
    assert!(site.sh("git config alias.st status").text("warning").contains("git config"));
    assert!(site.run(&["log"]).stdout.contains("The git config of `project` changed"));

    let mut session = site.stdio(&[]);
    let id = session
        .background("until [ -e go ]; do sleep 0.05; done; mkdir -p .git/hooks; touch .git/hooks/pre-push");
    site.write("go", "");
    eventually("the flag, with no call to carry it", || {
        site.run(&["log"]).stdout.contains("The git hooks of").then_some(())
    });
    assert!(session.job_end(&id).text("warning").contains("git hooks"));
}
