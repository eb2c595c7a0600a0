use fastrand::Rng;
use serde_json::{Value, json};

use super::trees::{line, path, picture, random_site, text};
use crate::support::{Site, eventually};

fn random_call(site: &Site, random: &mut Rng) -> (&'static str, Value) {
    let existing: Vec<_> = picture(&site.root).into_keys().collect();
    let (old, new) = (random.choice(existing).unwrap_or("none".into()), path(random));
    match random.u8(..8) {
        0 => ("write_file", json!({ "path": new, "content": text(random) })),
        1 => (
            "file_inspector",
            json!({ "action": "replace_lines", "path": old, "startLine": random.u8(1..4), "newText": line(random) }),
        ),
        2 => (
            "file_inspector",
            json!({ "action": "replace_text", "path": old, "oldText": "a", "newText": "A\n", "replaceAll": true }),
        ),
        3 => ("delete_file", json!({ "path": old, "recursive": true })),
        4 => {
            ("copy_file", json!({ "source": old, "destination": new, "recursive": true, "overwrite": true }))
        }
        5 => ("move_file", json!({ "source": old, "destination": new })),
        6 => ("zip_create", json!({ "source": old, "destination": new, "overwrite": true })),
        _ => ("create_directory", json!({ "path": new })),
    }
}

#[test]
fn any_changes_undone_in_reverse_restore_the_first_tree() {
    for seed in 0..8 {
        let mut random = Rng::with_seed(seed);
        let site = random_site(&mut random);
        let (mut session, mut history) = (site.stdio(&[]), Vec::new());
        for _ in 0..40 {
            let (before, (tool, arguments)) = (picture(&site.root), random_call(&site, &mut random));
            let reply = session.call(tool, arguments.clone());
            assert!(
                !["INTERNAL", "IO"].iter().any(|code| reply.header["error"] == *code),
                "seed {seed}, {tool} {arguments}: {reply:?}"
            );
            match reply.header["changeId"].as_str() {
                Some(id) => history.push((id.to_owned(), before)),
                None => assert_eq!(picture(&site.root), before, "seed {seed}, {tool} {arguments}: {reply:?}"),
            }
        }
        assert!(history.len() > 5);
        let (last, mut undos) = (picture(&site.root), Vec::new());
        let mut session = site.stdio(&[]);
        for (id, before) in history.into_iter().rev() {
            undos.push(session.call("undo", json!({ "changeId": id })).ok().header["changeId"].clone());
            assert_eq!(picture(&site.root), before, "seed {seed}");
        }
        undos
            .into_iter()
            .rev()
            .filter(|id| !id.is_null())
            .for_each(|id| _ = session.call("undo", json!({ "changeId": id })).ok());
        assert_eq!(picture(&site.root), last, "seed {seed}");
    }
}

#[test]
fn an_undo_overwrites_no_later_work_and_belongs_to_its_caller() {
    let large = "0123456789\n".repeat(200_000);
    let site = Site::with(&[("a", &format!("{large}old\n{large}"))]);
    let (original, mut session) = (site.read("a"), site.stdio(&[]));
    let edit = session
        .call("edit_file", json!({ "path": "a", "edits": [{ "oldText": "old", "newText": "new" }] }))
        .ok();
    let (id, edited) = (edit.text("changeId"), site.read("a"));
    site.write("a", "later work");
    assert_eq!(session.call("undo", json!({ "changeId": id })).fails("CONFLICT").body, "a: changed since");
    site.write("a", edited);
    let mut other = site.stdio_as("other", &[]);
    other.call("undo", json!({ "changeId": id })).fails("NOT_FOUND");
    assert!(
        other.call("undo", json!({})).body.is_empty() && session.call("undo", json!({})).body.starts_with(id)
    );
    assert!(site.stdio(&["../home"]).call("undo", json!({})).body.is_empty());
    assert!(site.run(&["undo"]).stdout.contains(id) && site.run(&["undo", id]).success);
    assert!(site.read("a") == original);
    assert!(site.run(&["undo", id]).stderr.contains("already undone"));

    let created = session.call("write_file", json!({ "path": "new/file", "content": "" })).ok();
    site.write("new/later", "");
    session.call("undo", json!({ "changeId": created.header["changeId"] })).ok();
    assert!(site.path("new/later").exists() && !site.path("new/file").exists());
}

#[test]
fn a_change_too_large_to_journal_has_to_be_called_permanent() {
    let site = Site::with(&[("large", &"x".repeat(2000)), ("small", "x")]);
    site.flow("journal: { change_bytes: 1000 }");
    site.call("delete_file", json!({ "path": "large" })).fails("TOO_LARGE");
    assert!(site.path("large").exists());
    for (path, is_restored) in [("large", false), ("small", true)] {
        let deleted = site.call("delete_file", json!({ "path": path, "permanent": true })).ok();
        assert_eq!(
            site.call("undo", json!({ "changeId": deleted.header["changeId"] })).is_error,
            !is_restored
        );
        assert_eq!(site.path(path).exists(), is_restored);
    }
}

#[test]
fn retention_drops_old_changes_but_none_from_the_last_day() {
    let site = Site::with(&[("big", &"x".repeat(2 << 20))]);
    site.flow("journal: { max_bytes: 1 }");
    let old = site.call("delete_file", json!({ "path": "big" })).ok();
    let recent = site.call("create_directory", json!({ "path": "a" })).ok();
    let database = rusqlite::Connection::open(site.base.join("state/toolgate.db")).unwrap();
    database
        .execute("UPDATE changes SET time = time - 25 * 3600000 WHERE id = ?", [old.text("changeId")])
        .unwrap();
    let pack = site.base.join(format!("state/journal/{}.pack", old.text("changeId")));
    assert!(pack.exists());
    site.call("create_directory", json!({ "path": "b" })).ok();
    let listed = site.run(&["undo"]).stdout;
    assert!(
        listed.contains(recent.text("changeId")) && !listed.contains(old.text("changeId")) && !pack.exists()
    );
}

#[test]
fn the_log_has_every_call_without_its_secrets() {
    let (site, secret) = (Site::new(), format!("ghp_{}", "Zq3vX8mK1pL7".repeat(3)));
    site.flow("limits: { log_entries: 3 }");
    let mut follower =
        crate::support::Session::start(site.command(&["log", "--follow", "--json", "--changes"]));
    let mut session = site.stdio(&["--zero-interruption"]);
    session.call("list_projects", json!({}));
    let written = session.call("write_file", json!({ "path": "a", "content": secret })).ok();
    session.call("grep", json!({ "query": secret }));
    session.call("read", json!({ "path": "absent" }));
    let log = |flags: &[&str]| site.run(&[&["log", "--json"], flags].concat()).stdout;
    eventually("the last call", || log(&["--errors"]).contains("NOT_FOUND").then_some(()));
    assert!(log(&[]).lines().count() == 3 && !log(&[]).contains(&secret[6..]));
    assert!(
        log(&["--caller", "nobody"]).is_empty()
            && log(&["--tool", "grep", "--since", "1h"]).lines().count() == 1
    );
    let entry = follower.receive(|_| true);
    let expected =
        json!(["stdio:test", "custom_write_file", ["read", "edit"], "ok", written.header["changeId"]]);
    assert_eq!(
        json!([entry["caller"], entry["tool"], entry["effects"], entry["outcome"], entry["changeId"]]),
        expected
    );
    assert!(entry["durationMs"].is_number() && entry["time"].is_string());
}

#[test]
fn the_log_has_no_content_that_came_encoded_in_a_string() {
    let site = Site::with(&[("a", "before")]);
    let edits = json!([{ "oldText": "before", "newText": "private words" }]).to_string();
    site.call("edit_file", json!({ "path": "a", "edits": edits })).ok();
    let log = site.run(&["log"]).stdout;
    assert!(log.contains("(13 bytes)") && !log.contains("private"), "{log}");
}

#[test]
fn following_the_log_from_its_end_shows_only_new_calls() {
    let site = Site::new();
    site.call("list_projects", json!({})).ok();
    let output = std::fs::File::create(site.path("followed")).unwrap();
    let mut follower = site.command(&["log", "-f", "-n", "0"]).stdout(output).spawn().unwrap();
    let followed = crate::support::eventually("a new call", || {
        site.call("get_safety_profile", json!({})).ok();
        Some(site.read("followed")).filter(|text| text.contains("get_safety_profile"))
    });
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert!(!followed.contains("list_projects"));
}
