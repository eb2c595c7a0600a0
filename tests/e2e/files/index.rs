//! A gateway with an index answers as one without does, with no pause after a change.
#![cfg(target_os = "linux")]

use std::io::Write;
use std::os::fd::AsRawFd;

use fastrand::Rng;
use serde_json::{Value, json};

use super::search::all_matches;
use super::trees::{disturb, line, path, random_site};
use crate::support::{Session, Site, eventually};

const BALLAST: usize = 400_000;

fn bytes_read(session: &Session) -> usize {
    let counters = std::fs::read_to_string(format!("/proc/{}/io", session.child.id())).unwrap();
    counters.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// Returns once a search no longer reads the ballast, which proves that the index is in use.
fn await_index(session: &mut Session) {
    eventually("the index", || {
        let before = bytes_read(session);
        session.call("grep", json!({ "query": "nowhere to be found" })).ok();
        (bytes_read(session) - before < BALLAST / 2).then_some(())
    });
}

fn add_ballast(site: &Site) {
    site.write(
        "../project/zz.ballast",
        (0..BALLAST / 10).map(|number| format!("{number:09}\n")).collect::<String>(),
    );
}

fn indexed(site: &Site) -> Session {
    add_ballast(site);
    let mut session = site.stdio(&[]);
    await_index(&mut session);
    session
}

fn scanning(site: &Site) -> Session {
    site.write("../scan.yaml", "index: { max_bytes: 0 }");
    let mut command = site.command(&["stdio"]);
    command.env("MCP_GATEWAY_FLOW_CONFIG", site.base.join("scan.yaml"));
    Session::start(command)
}

fn finds(session: &mut Session, query: &str) -> String {
    session.call("grep", json!({ "query": query })).ok().body
}

fn query(random: &mut Rng) -> Value {
    let regexes = [
        "alp?ha|gam+a",
        r"\d+ (beta|fn) \w+",
        "σοφία",
        "STRAßE \u{212a}elvin",
        "ſtra.e",
        "ta[bc]+ed",
        r"main\(\) \{$",
        "00003999[0-9]",
    ];
    let mut arguments = match random.bool() {
        true => json!({ "query": random.choice(regexes), "regex": true }),
        false => json!({ "query": format!("{}a", line(random).trim_end_matches(['a', '\r'])) }),
    };
    arguments["caseSensitive"] = json!(random.u8(..4) == 0);
    arguments["multiline"] = json!(random.u8(..6) == 0);
    arguments["contextLines"] = json!(random.u8(..6) / 5);
    arguments["limit"] = json!(random.u8(5..50));
    arguments
}

#[test]
fn random_changes_never_make_an_answer_stale() {
    for seed in 0..std::env::var("SEEDS").map_or(2, |seeds| seeds.parse().unwrap()) {
        let mut random = Rng::with_seed(seed);
        let site = random_site(&mut random);
        site.init_git();
        let (mut fast, mut plain) = (indexed(&site), scanning(&site));
        for round in 0..80 {
            match random.u8(..40) {
                0 => {
                    _ = std::fs::write(
                        site.path(&path(&mut random)).with_file_name(".gitignore"),
                        "a\n!src\n",
                    )
                }
                1 => site.write(".git/info/exclude", path(&mut random)),
                2 => site.write(&format!("build/{round}"), "alpha\n"),
                3 => _ = site.git(&["add", "-A"]),
                4 => _ = site.git(&["reset", "-q", "--hard"]),
                5..=9 if site.path("zz.ballast").exists() => await_index(&mut fast),
                _ => disturb(&site, &mut random),
            }
            let arguments = query(&mut random);
            let context = format!("seed {seed}, round {round}, {arguments}");
            assert_eq!(
                all_matches(&mut fast, arguments.clone()),
                all_matches(&mut plain, arguments),
                "{context}"
            );
            for (tool, arguments) in [
                ("read", json!({ "action": "list", "pattern": "*" })),
                ("grep", json!({ "query": "absent" })),
            ] {
                let (fast, plain) = (fast.call(tool, arguments.clone()), plain.call(tool, arguments));
                assert_eq!((fast.header, fast.body), (plain.header, plain.body), "{context}");
            }
        }
    }
}

#[test]
fn changes_that_hide_from_watchers_are_seen() {
    let site = Site::with(&[
        ("same", "before one\n"),
        ("linked", "before two\n"),
        ("mapped", "before six\n"),
        ("twin", "before ten\n"),
    ]);
    std::fs::hard_link(site.path("linked"), site.base.join("outside")).unwrap();
    let mut session = indexed(&site);

    let mut same = std::fs::OpenOptions::new().write(true).open(site.path("same")).unwrap();
    let time = same.metadata().unwrap().modified().unwrap();
    same.write_all(b"quokka").and_then(|()| same.set_modified(time)).unwrap();
    assert_eq!(finds(&mut session, "quokka"), "same\n1:quokka one");

    std::fs::write(site.base.join("outside"), "wombat two\n").unwrap();
    assert_eq!(finds(&mut session, "wombat"), "linked\n1:wombat two");

    std::fs::hard_link(site.path("twin"), site.path("twin2")).unwrap();
    site.write("twin2", "numbat ten\n");
    assert_eq!(finds(&mut session, "numbat"), "twin\n1:numbat ten\n\ntwin2\n1:numbat ten");

    let mapped = std::fs::OpenOptions::new().read(true).write(true).open(site.path("mapped")).unwrap();
    let memory = unsafe {
        libc::mmap(std::ptr::null_mut(), 6, libc::PROT_WRITE, libc::MAP_SHARED, mapped.as_raw_fd(), 0)
    };
    drop(mapped);
    for word in ["dingos", "possum"] {
        unsafe { std::ptr::copy(word.as_ptr(), memory.cast(), 6) };
        assert_eq!(finds(&mut session, word), format!("mapped\n1:{word} six"));
    }
    unsafe { libc::munmap(memory, 6) };
    assert_eq!(finds(&mut session, "possum"), "mapped\n1:possum six");
}

#[test]
fn an_overflowing_queue_or_a_replaced_root_changes_no_answer() {
    let site = Site::new();
    let mut session = indexed(&site);
    let signal = |name: &str, session: &Session| {
        site.program("kill").args([name, &session.child.id().to_string()]).status().unwrap()
    };
    signal("-STOP", &session);
    (0..20_000).for_each(|number| site.write(if number % 2 == 0 { "even" } else { "odd" }, ""));
    site.write("last/file", "platypus\n");
    signal("-CONT", &session);
    assert_eq!(finds(&mut session, "platypus"), "last/file\n1:platypus");

    await_index(&mut session);
    std::fs::rename(&site.root, site.base.join("moved")).unwrap();
    session.call("grep", json!({ "query": "platypus" })).fails("NOT_FOUND");
    site.write("new", "echidna\n");
    assert_eq!(finds(&mut session, "echidna"), "new\n1:echidna");
}

#[test]
fn a_later_page_counts_a_change_before_it() {
    let site = Site::with(&[("b", "koala 1\n"), ("c", "koala 2\n"), ("d", "koala 3\n")]);
    let mut session = indexed(&site);
    let mut page = |offset: usize| {
        session.call("grep", json!({ "query": "koala", "limit": 1, "offset": offset })).ok().body
    };
    assert_eq!([page(0), page(1), page(2)], ["b\n1:koala 1", "c\n1:koala 2", "d\n1:koala 3"]);
    site.write("a", "koala 0\n");
    assert_eq!(page(2), "c\n1:koala 2");
}

#[test]
fn a_file_that_two_readers_close_at_once_returns_to_the_index() {
    let site = Site::with(&[("other", "")]);
    let mut session = indexed(&site);
    let signal = |signal| {
        rustix::process::kill_process(rustix::process::Pid::from_child(&session.child), signal).unwrap()
    };
    signal(rustix::process::Signal::STOP);
    let [first, other, second] =
        ["zz.ballast", "other", "zz.ballast"].map(|name| std::fs::File::open(site.path(name)).unwrap());
    drop((first, second, other));
    signal(rustix::process::Signal::CONT);
    await_index(&mut session);
}

#[test]
fn a_root_that_is_made_again_with_its_inode_is_watched_again() {
    let mut site = Site::with(&[("app/a", "")]);
    let (parent, app) = (site.root.clone(), site.path("app"));
    let mut session = site.stdio(&["app"]);
    site.root = app.clone();
    for word in ["quokka", "wombat", "numbat"] {
        site.write("zz.ballast", "0123456789\n".repeat(BALLAST / 10));
        await_index(&mut session);
        std::fs::remove_dir_all(&app).and_then(|()| std::fs::create_dir(parent.join("app"))).unwrap();
        finds(&mut session, word);
        site.write("new", word);
        assert_eq!(finds(&mut session, word), format!("new\n1:{word}"));
    }
}

#[test]
fn the_index_returns_once_the_project_is_below_the_cap_again() {
    let site = Site::new();
    site.flow("index: { max_bytes: 200000 }");
    let mut session = indexed(&site);
    (0..2000).for_each(|number| site.write(&format!("many/{number}"), ""));
    let before = bytes_read(&session);
    finds(&mut session, "nowhere to be found");
    assert!(bytes_read(&session) - before >= BALLAST);
    std::fs::remove_dir_all(site.path("many")).unwrap();
    await_index(&mut session);
}

#[test]
fn an_earlier_readers_closing_does_not_hide_a_writer() {
    let site = Site::with(&[("mapped", "before six\n")]);
    let reader = std::fs::File::open(site.path("mapped")).unwrap();
    let mut session = indexed(&site);
    let mapped = std::fs::OpenOptions::new().read(true).write(true).open(site.path("mapped")).unwrap();
    let memory = unsafe {
        libc::mmap(std::ptr::null_mut(), 6, libc::PROT_WRITE, libc::MAP_SHARED, mapped.as_raw_fd(), 0)
    };
    drop(reader);
    finds(&mut session, "before");
    unsafe { std::ptr::copy("dingos".as_ptr(), memory.cast(), 6) };
    assert_eq!(finds(&mut session, "dingos"), "mapped\n1:dingos six");
}

#[test]
fn ignore_rules_from_outside_hold_alike_with_and_without_the_index() {
    let folder = tempfile::tempdir().unwrap();
    let mut site = Site::inside(folder.path());
    for (path, text) in
        [("../.gitignore", "*.txt"), (".gitignore", "*.log\nout"), ("../home/ignored", "*.txt")]
    {
        site.write(path, text);
    }
    ["sub/a.txt", "sub/b.log", "out/c.txt", "out/d.log"].iter().for_each(|path| site.write(path, "koala"));
    site.env.push(("GIT_CONFIG_GLOBAL".into(), site.base.join("settings").display().to_string()));
    let mut sessions = [indexed(&site), scanning(&site)];
    for session in &mut sessions {
        let mut below = |path: &str| session.call("grep", json!({ "query": "koala", "path": path })).body;
        assert_eq!([below("sub"), below("out")], ["sub/a.txt\n1:koala", "out/c.txt\n1:koala"]);
    }
    site.git(&["config", "--global", "core.excludesFile", "~/ignored"]);
    assert_eq!(sessions.each_mut().map(|session| finds(session, "koala")), ["", ""]);
}

/// After each step, the resident gateway lists what a fresh one does, and that has changed.
#[track_caller]
fn check_lists(site: &Site, start: impl Fn() -> Session, steps: &[&str]) {
    let list = |session: &mut Session| {
        let reply = session.call("read", json!({ "action": "list", "pattern": "*" }));
        (reply.header, reply.body)
    };
    add_ballast(site);
    let mut resident = start();
    for commands in steps {
        await_index(&mut resident);
        let before = list(&mut resident);
        assert!(site.program("sh").args(["-ec", commands]).status().unwrap().success(), "{commands}");
        let after = list(&mut resident);
        assert!(after == list(&mut start()) && after != before, "{commands}: {after:?}");
    }
}

#[test]
fn what_git_makes_of_a_skipped_folder_is_followed() {
    let site = Site::with(&[("build/a", ""), (".gitignore", "ignored"), ("sub/ignored", "")]);
    site.init_git();
    site.write("dist/b", "");
    let steps = [
        "git config core.logAllRefUpdates false; rm -r .git/logs; git rm -qr --cached build; git commit -qm Drop",
        "git reset -q --soft HEAD~",
        "git init -q dist",
        "mkdir sub/.jj",
    ];
    check_lists(&site, || site.stdio(&[]), &steps);
}

#[test]
#[ignore = "needs a user namespace; tests/interop/run runs it"]
fn a_folders_permissions_are_followed() {
    let site = Site::with(&[("src/deep/a", "")]);
    // There, not even root is above a mode.
    let start = || super::faults::after_setup(&site, &["unshare", "--user", "sh"], "true");
    check_lists(
        &site,
        start,
        &["chmod 644 src; touch .gitignore", "chmod 755 src", "chmod 0 src", "chmod 755 src"],
    );
}
