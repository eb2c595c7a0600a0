//! `toolgate doctor`

use crate::support::{BINARY, Ran, Site};

/// A site whose browser is broken, so that these tests need none.
fn site() -> Site {
    let mut site = Site::with(&[("a.txt", "")]);
    site.env.push(("CHROME".into(), "/bin/sh".into()));
    site
}

/// The findings that start with these words, each with its further lines.
fn findings<'a>(ran: &'a Ran, verdict: &str, subject: &str) -> Vec<&'a str> {
    let starts = ran
        .stdout
        .match_indices(&format!("{verdict:<6}{subject}"))
        .map(|(at, _)| &ran.stdout[at..])
        .collect::<Vec<_>>();
    let end =
        |text: &str| text.match_indices('\n').map(|(at, _)| at).find(|at| !text[at + 1..].starts_with(' '));
    starts.into_iter().map(|text| &text[..end(text).unwrap()]).collect()
}

#[track_caller]
fn expect(ran: &Ran, verdict: &str, subject: &str, words: &str) {
    let has_fix = |finding: &str| verdict == "ok" || finding.contains(" fix: ");
    let is_found =
        findings(ran, verdict, subject).iter().any(|finding| finding.contains(words) && has_fix(finding));
    assert!(is_found, "no {verdict} {subject} {words}:\n{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_new_installation_passes() {
    let ran = site().run(&["doctor", "--zero-interruption"]);
    assert!(ran.success, "{}", ran.stdout);
    for (subject, words) in
        [("configuration", "assisted"), ("state", "state"), ("git", "git version"), ("upstreams", "none")]
    {
        expect(&ran, "ok", subject, words);
    }
    expect(&ran, "warn", "configuration", "zero_interruption");
    expect(&ran, "warn", "browser", "/bin/sh");
    assert!(ran.stdout.contains(" sandbox ") && ran.stdout.contains(" watching "));
}

#[test]
fn each_failure_has_a_fix_and_hides_no_other() {
    let mut site = site();
    site.flow("profil: safe\n");
    site.write("../state/toolgate.db", "not a database, and long enough to have a header".repeat(10));
    site.env.extend(
        [("PATH", "/no/such/folder"), ("TOOLGATE_LANDLOCK_ABI", "0")]
            .map(|(name, value)| (name.into(), value.into())),
    );
    let ran = site.run(&["doctor"]);
    assert!(!ran.success);
    expect(&ran, "FAIL", "configuration", "write `profile`");
    expect(&ran, "FAIL", "state", "toolgate.db");
    expect(&ran, "FAIL", "git", "install git");
    expect(&ran, "warn", "sandbox", "approval");
}

#[test]
fn each_upstream_is_started_and_a_named_browser_has_to_work() {
    let site = site();
    site.flow("screenshot: { browser: /no/such/browser }\nindex: { max_bytes: 1 }");
    let state = site.base.join("inner-state");
    let servers = format!(
        "[mcp_servers.good]\ncommand = {BINARY:?}\nargs = ['stdio', '--state-dir', {state:?}]\n\
         [mcp_servers.bad]\ncommand = 'sh'\nargs = ['-c', 'echo no key given >&2; exit 3']\n"
    );
    site.write("../config/mcp-servers.toml", servers);
    let ran = site.run(&["doctor"]);
    assert!(!ran.success);
    expect(&ran, "ok", "upstream", "good: ready");
    expect(&ran, "FAIL", "upstream", "[mcp_servers.bad]");
    expect(&ran, "FAIL", "browser", "/no/such/browser");
    expect(&ran, "warn", "watching", "scanned on every search");
}

#[test]
#[ignore = "needs Chromium; tests/interop/run runs it"]
fn the_browser_is_started_and_named() {
    expect(&Site::new().run(&["doctor"]), "ok", "browser", "Chrome/");
}

#[test]
fn a_project_whose_content_outgrows_the_index_is_said_to_be_scanned() {
    let site =
        Site::with(&[("numbers", &(0..100_000).map(|number| format!("{number}\n")).collect::<String>())]);
    expect(&site.run(&["doctor"]), "ok", "watching", "is indexed");
    site.flow("index: { max_bytes: 2000 }");
    expect(&site.run(&["doctor"]), "warn", "watching", "scanned on every search");
}

#[test]
fn a_change_that_waits_for_the_owner_is_not_reported_as_in_force() {
    let site = site();
    site.flow("profile: safe\n");
    site.stdio(&[".."]);
    site.flow("profile: yolo\nhttp: { allowed_origins: [nope] }\n");
    let ran = site.run(&["doctor", ".."]);
    expect(&ran, "ok", "configuration", "profile safe");
    expect(&ran, "ok", "sandbox", "the safe profile");
    expect(&ran, "warn", "configuration", "toolgate approve");
}

#[test]
fn entries_that_can_never_work_are_reported_and_do_not_stop_the_gateway() {
    let site = site();
    site.flow(
        "http: { allowed_origins: [app.example] }\nprojects: [{ path: ../project, test_command: [] }]\n",
    );
    let ran = site.run(&["doctor"]);
    expect(&ran, "FAIL", "configuration", "`app.example` is no origin");
    expect(&ran, "FAIL", "configuration", "test_command: it is empty");
    assert!(site.run(&["check", "../config"]).stdout.contains("faults: 2"));
    assert!(site.run(&["tools"]).success);
}
