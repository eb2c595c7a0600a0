//! What happens around a running gateway: roots and state that go away, and the order to stop.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{BINARY, Reply, Served, Site, TOKEN, eventually};

fn sh(site: &Site, commands: &str) {
    assert!(site.program("sh").current_dir(&site.base).args(["-ec", commands]).status().unwrap().success());
}

#[test]
fn a_root_that_is_gone_is_named_and_holds_back_no_edit_of_the_configuration() {
    let site = Site::with(&[("a", "a"), ("../other/b", "b")]);
    let mut session = site.stdio(&[".", "../other"]);
    sh(&site, "mv project gone");
    for (tool, arguments) in [
        ("read", json!({ "path": "a" })),
        ("grep", json!({ "query": "a" })),
        ("shell_execute", json!({ "command": "true" })),
    ] {
        assert!(session.call(tool, arguments).fails("NOT_FOUND").text("message").contains("is gone"));
    }
    session.call("read", json!({ "path": "b", "projectId": "other" })).ok();
    sh(&site, "echo 'profile: safe' > config/gateway-flow.yaml");
    assert_eq!(session.call("get_safety_profile", json!({})).header["profile"], "safe");
    sh(&site, "ln -s gone project");
    assert!(
        session
            .call("read", json!({ "path": "a" }))
            .fails("NOT_FOUND")
            .text("message")
            .contains("symbolic link")
    );
    sh(&site, "rm project; mv gone project");
    session.call("read", json!({ "path": "a" })).ok();
}

#[test]
fn a_configured_project_that_is_away_at_the_start_is_served_once_it_is_back() {
    let site = Site::with(&[("a", "here")]);
    site.flow("projects: [path: ../away]");
    assert!(!site.run(&["tools"]).success);
    site.flow("projects: [path: ../away, path: ../project]");
    for command in ["check", "doctor"] {
        let ran = site.run(&[command]);
        let report = ran.stdout + &ran.stderr;
        assert!(!ran.success && report.contains("away is not a folder"), "{report}");
        assert!(report.contains("faults: 1") || report.contains("failures: 1,"), "{report}");
    }
    let mut session = site.stdio(&[]);
    for (tool, arguments) in [
        ("read", json!({ "path": "a" })),
        ("grep", json!({ "query": "a" })),
        ("write_file", json!({ "path": "a", "content": "" })),
    ] {
        assert!(session.call(tool, arguments).fails("NOT_FOUND").text("message").contains("is gone"));
    }
    assert_eq!(
        session.call("shell_execute", json!({ "command": "cat a", "projectId": "project" })).body,
        "here"
    );
    let elsewhere = session.call("read", json!({ "path": site.path("b") })).fails("NOT_FOUND");
    assert_eq!(elsewhere.text("message"), "`b` does not exist.");
    session.call("read", json!({ "path": site.base.join("b") })).fails("OUTSIDE_PROJECT");
    site.flow("projects: [path: ../away, path: ../project, path: ../third]\nprofile: safe");
    assert_eq!(session.call("get_safety_profile", json!({})).header["profile"], "safe");
    site.write("../away/a", "back");
    assert_eq!(session.call("grep", json!({ "query": "a" })).body, "a\n1:back");
}

#[test]
fn a_state_folder_that_is_replaced_is_the_one_in_use_at_once() {
    let site = Site::new();
    let (token, served) = (site.run(&["token", "create", "a"]).stdout, site.serve(&[]));
    let (client, write) =
        (served.client_with(token.trim()), |path: &str| json!({ "path": path, "content": "" }));
    client.call("write_file", write("first")).ok();
    sh(&site, "mv state old; cp -a old state");
    client.call("write_file", write("second")).ok();
    assert!(site.run(&["undo"]).stdout.contains("second"));
    assert!(site.run(&["token", "revoke", "a"]).success);
    assert_eq!(client.post(&[], "{}").status(), 401);

    // A new token takes no scope from the one that had its place in the old database.
    let wide = site.run(&["token", "create", "wide"]).stdout;
    served.client_with(wide.trim()).call("write_file", write("third")).ok();
    sh(&site, "mv state older");
    for name in ["x", "y"] {
        let narrow = site.run(&["token", "create", name, "--profile", "safe"]).stdout;
        served.client_with(narrow.trim()).call("write_file", write("fourth")).fails("DENIED");
    }
}

#[test]
fn a_revocation_is_in_the_database_itself_and_an_emptied_database_is_not_replaced() {
    let site = Site::new();
    let served = site.serve(&[]);
    served.client().call("write_file", json!({ "path": "a", "content": "" })).ok();
    assert!(site.run(&["token", "create", "a"]).success && site.run(&["token", "revoke", "a"]).success);
    drop(served);
    sh(&site, "mkdir copy; cp state/toolgate.db copy");
    let database = rusqlite::Connection::open(site.base.join("copy/toolgate.db")).unwrap();
    let count = |table: &str| {
        database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, u32>(0))
    };
    assert_eq!((count("grants"), count("changes")), (Ok(0), Ok(1)));

    site.call("write_file", json!({ "path": "b", "content": "" })).ok();
    sh(&site, ": > state/toolgate.db; cp state/toolgate.db-wal kept");
    assert!(site.run(&["token", "list"]).stderr.contains("it is empty or missing"));
    sh(&site, "cmp state/toolgate.db-wal kept");
    for loss in ["rm state/toolgate.db-*", "rm state/toolgate.db"] {
        sh(&site, loss);
        assert!(site.run(&["token", "list"]).stderr.contains("it is empty or missing"));
    }
}

#[test]
#[ignore = "needs a mount namespace; tests/interop/run runs it"]
fn a_stored_token_reads_with_a_read_only_state_folder_until_it_is_revoked() {
    for has_write_ahead_file in [false, true] {
        let site = Site::with(&[("a", "a")]);
        let mut other = site.stdio(&[]);
        if has_write_ahead_file {
            other.call("write_file", json!({ "path": "b", "content": "" })).ok();
        }
        let token = site.run(&["token", "create", "a"]).stdout;
        let script = "mount --bind -o ro ../state ../state &&
            exec \"$0\" serve --listen 127.0.0.1:0 --config-dir ../config --state-dir ../state";
        let mut command = site.program("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", script, BINARY]);
        let served = Served::start(command);
        let client = served.client_with(token.trim());
        client.call("read", json!({ "path": "a" })).ok();
        client.call("write_file", json!({ "path": "a", "content": "" })).fails("STORAGE");
        assert!(site.run(&["token", "revoke", "a"]).success);
        assert_eq!(client.post(&[], "{}").status(), 401);
    }
}

#[test]
fn a_stdio_client_that_vanishes_takes_its_command_with_it() {
    let site = Site::new();
    site.flow("limits: { foreground_seconds: 600 }");
    let mut gateway = site.command(&["stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let call =
        json!({ "name": "shell_execute", "arguments": { "command": "touch ran; sleep 50; touch late" } });
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call });
    writeln!(gateway.stdin.as_mut().unwrap(), "{request}").unwrap();
    eventually("the command", || site.path("ran").exists().then_some(()));
    drop(gateway.stdout.take());
    gateway.wait().unwrap();
    assert!(!site.path("late").exists());
}

#[test]
fn a_command_that_sigterm_ends_is_answered_and_logged() {
    let command = json!({ "name": "shell_execute", "arguments": { "command": "touch ran; sleep 60" } });
    for is_http in [false, true] {
        let site = Site::new();
        let stop = |child| {
            eventually("the command", || site.path("ran").exists().then_some(()));
            kill_process(child, Signal::TERM).unwrap();
        };
        let response = if is_http {
            let mut served = site.serve(&[]);
            let (client, child) = (served.client(), Pid::from_child(&served.child));
            let response = std::thread::scope(|scope| {
                scope.spawn(|| stop(child));
                client.request("tools/call", command.clone())
            });
            assert!(served.child.wait().unwrap().success());
            response
        } else {
            let mut session = site.stdio(&[]);
            let id = session.begin("tools/call", command.clone());
            stop(Pid::from_child(&session.child));
            let response = session.response(id);
            session.close();
            response
        };
        Reply::of(&response).fails("CANCELLED");
        assert!(site.run(&["log", "--errors"]).stdout.contains("CANCELLED"));
    }
}

#[test]
fn a_client_that_sends_all_of_a_message_that_is_too_large_gets_the_refusal() {
    let site = Site::new();
    site.flow("limits: { message_bytes: 1000 }");
    let (served, size) = (site.serve(&[]), 32 << 20);
    let mut stream = TcpStream::connect(served.url.split('/').nth(2).unwrap()).unwrap();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: {size}\r\n\r\n"
    );
    stream.write_all(&[head.as_bytes(), &vec![b' '; size]].concat()).unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
}
