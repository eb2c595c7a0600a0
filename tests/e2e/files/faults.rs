//! Crashes, full disks and damaged state.

use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use super::trees::picture;
use crate::support::{BINARY, Reply, Session, Site, eventually, kill_rounds};

const FILES: usize = 30;

/// Takes every file from one generation to the next: edits, a rename between folders, and a write in place.
fn advance(from: usize) -> Value {
    let to = from + 1;
    let edits: String = (0..FILES)
        .map(|file| format!("*** Update File: f{file}\n-generation {from}\n+generation {to}\n"))
        .collect();
    json!({ "name": "apply_patch", "arguments": { "patch": format!("{edits}*** Update File: in{from}/m\n*** Move to: in{to}/m\n") } })
}

fn generations() -> Site {
    let site = Site::with(&[("in0/m", "moved")]);
    (0..FILES).for_each(|file| {
        site.write(&format!("f{file}"), format!("generation 0\n{}", "filler\n".repeat(500)))
    });
    std::fs::hard_link(site.path("f7"), site.base.join("twin")).unwrap();
    site
}

/// The one generation that the whole tree is in.
#[track_caller]
fn generation(site: &Site) -> usize {
    let text = site.read("f0");
    let generation: usize = text.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(
        (1..FILES).all(|file| site.read(&format!("f{file}")) == text) && site.read("../twin") == text,
        "half applied"
    );
    assert_eq!(
        (site.read(&format!("in{generation}/m")), picture(&site.root).len()),
        ("moved".to_owned(), FILES + 2)
    );
    generation
}

fn kill_again_and_again(site: &Site, permanent: bool) {
    let mut random = Rng::with_seed(1);
    let advance = |from| {
        let mut call = advance(from);
        call["arguments"]["permanent"] = permanent.into();
        call
    };
    for _ in 0..kill_rounds() {
        let mut session = site.stdio(&[]);
        let (acknowledged, started) = (generation(site) + 1, Instant::now());
        Reply::of(&session.request("tools/call", advance(acknowledged - 1))).ok();
        let time = started.elapsed();
        session.begin("tools/call", advance(acknowledged));
        std::thread::sleep(time.mul_f64(random.f64()));
        drop(session);
        site.call("list_projects", json!({})).ok();
        assert!((acknowledged..=acknowledged + 1).contains(&generation(site)));
    }
}

#[test]
fn a_kill_at_any_moment_leaves_a_change_whole_or_absent() {
    kill_again_and_again(&generations(), false);
}

#[test]
fn a_kill_at_any_moment_leaves_a_permanent_change_whole_or_absent() {
    let site = generations();
    site.flow("journal: { change_bytes: 1000 }");
    // With no copy kept, a write in place cannot be mended.
    std::fs::remove_file(site.base.join("twin")).unwrap();
    std::os::unix::fs::symlink(site.path("f7"), site.base.join("twin")).unwrap();
    kill_again_and_again(&site, true);
}

/// The state that a crash leaves when every file but the last has landed.
fn crash_midway(site: &Site) {
    let mut session = site.stdio(&[]);
    let id = Reply::of(&session.request("tools/call", advance(0))).ok().text("changeId").to_owned();
    session.close();
    rusqlite::Connection::open(site.base.join("state/toolgate.db"))
        .unwrap()
        .execute("UPDATE changes SET is_done = FALSE", [])
        .unwrap();
    site.write(&format!("../state/journal/pending/{id}"), "");
    std::fs::rename(site.path("in1/m"), site.path(&format!(".toolgate-{id}-{}.tmp", FILES + 3))).unwrap();
}

#[test]
fn recovery_mends_a_torn_write_and_keeps_both_versions_of_a_file_edited_since() {
    let site = generations();
    let original = site.read("f3");
    crash_midway(&site);
    site.write("f3", "edited after the crash");
    let report = site.run(&["call", "list_projects"]).stderr;
    assert_eq!(site.read("f3"), "edited after the crash");
    assert_eq!(
        std::fs::read_to_string(report.trim().rsplit(' ').next().unwrap()).unwrap(),
        original,
        "{report}"
    );
    assert!(site.run(&["log", "--tool", "recovery"]).stdout.contains("`f3` was changed since"));
    site.write("f3", original);
    assert_eq!(generation(&site), 0);

    site.write("f7", "aaaa");
    let id = site
        .call("write_file", json!({ "path": "f7", "content": "bbbbbb" }))
        .ok()
        .text("changeId")
        .to_owned();
    rusqlite::Connection::open(site.base.join("state/toolgate.db"))
        .unwrap()
        .execute("UPDATE changes SET is_done = FALSE", [])
        .unwrap();
    site.write(&format!("../state/journal/pending/{id}"), "");
    site.write("f7", "bbaa");
    site.call("list_projects", json!({})).ok();
    assert_eq!(site.read("../twin"), "aaaa");
}

#[test]
fn sigterm_lets_the_change_in_flight_finish() {
    let site = generations();
    for _ in 0..5 {
        let mut session = site.stdio(&[]);
        session.begin("tools/call", advance(generation(&site)));
        std::thread::sleep(Duration::from_millis(fastrand::u64(..40)));
        site.program("kill").arg(session.child.id().to_string()).status().unwrap();
        eventually("the exit", || session.child.try_wait().unwrap());
        generation(&site);
    }
}

/// A gateway that `sh` starts after `setup`.
pub fn after_setup(site: &Site, shell: &[&str], setup: &str) -> Session {
    let mut command = site.program(shell[0]);
    let script = format!("{setup} && exec \"$0\" stdio --config-dir ../config --state-dir ../state");
    command.args(&shell[1..]).args(["-c", &script, BINARY]);
    Session::start(command)
}

/// Large writes fail, and leave no trace; small ones still work.
fn check_without_room(mut session: Session) {
    let large = "x".repeat(3 << 20);
    session.call("write_file", json!({ "path": "a", "content": "small\n" })).ok();
    let patch = format!("*** Update File: a\n-small\n+changed\n*** Add File: new/b\n+{large}\n");
    for (tool, arguments) in
        [("write_file", json!({ "path": "a", "content": large })), ("apply_patch", json!({ "patch": patch }))]
    {
        session.call(tool, arguments).fails("IO");
        assert_eq!(session.call("read", json!({ "path": "a" })).ok().body, "1\tsmall");
        assert_eq!(session.call("read", json!({ "action": "list" })).ok().body, "a");
    }
    session.call("write_file", json!({ "path": "a", "content": "again\n" })).ok();
}

#[test]
fn a_write_that_fails_midway_changes_nothing() {
    let site = Site::new();
    check_without_room(after_setup(&site, &["sh"], "trap '' XFSZ && ulimit -f 2000"));
}

#[test]
#[ignore = "needs a mount namespace; tests/interop/run runs it"]
fn a_full_disk_changes_nothing() {
    let shell = ["unshare", "--map-root-user", "--mount", "sh"];
    let site = Site::new();
    check_without_room(after_setup(&site, &shell, "mount -t tmpfs -o size=1m full . && cd \"$PWD\""));

    let site = Site::with(&[("large", &"x".repeat(3 << 20))]);
    let mut session = after_setup(&site, &shell, "mkdir ../state && mount -t tmpfs -o size=1m full ../state");
    session.call("delete_file", json!({ "path": "large" })).fails("STORAGE");
    session.call("write_file", json!({ "path": "small", "content": "" })).ok();
    assert!(site.path("large").exists());

    let mut session = after_setup(&site, &shell, "mount -t tmpfs -o ro none ../state");
    session.call("delete_file", json!({ "path": "small" })).fails("STORAGE");
    session.call("read", json!({ "path": "small" })).ok();
}

#[test]
fn damaged_state_stops_edits_but_not_reads_and_is_kept() {
    let site = Site::with(&[("a", "a"), ("../state/toolgate.db", &"not a database ".repeat(100))]);
    let mut session = site.stdio(&[]);
    assert!(
        session
            .call("write_file", json!({ "path": "a", "content": "b" }))
            .fails("STORAGE")
            .text("message")
            .contains("toolgate.db")
    );
    assert_eq!(session.call("read", json!({ "path": "a" })).ok().body, "1\ta");
    session.close();
    assert_eq!(site.read("../state/toolgate.db"), "not a database ".repeat(100));
}
