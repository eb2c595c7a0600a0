use fastrand::Rng;
use serde_json::{Value, json};

use super::trees::random_site;
use crate::support::{Session, Site};

/// `path:line:text` for the matches on all pages.
pub fn all_matches(session: &mut Session, mut arguments: Value) -> Vec<String> {
    let mut matches = Vec::new();
    loop {
        let page = session.call("grep", arguments.clone()).ok();
        for (path, lines) in page.body.split("\n\n").filter_map(|file| file.split_once('\n')) {
            matches.extend(lines.split('\n').map(|line| format!("{path}:{line}")));
        }
        if page.header["hasMore"] == false {
            return matches;
        }
        arguments["offset"] = page.header["nextOffset"].clone();
    }
}

#[test]
fn all_pages_together_are_what_git_grep_finds() {
    for seed in 0..6 {
        let mut random = Rng::with_seed(seed);
        let site = random_site(&mut random);
        site.init_git();
        let mut session = site.stdio(&[]);
        for (query, is_regex, whole_word) in
            [("a", false, false), ("1", false, true), ("(alpha|gamma)", true, false), ("{", false, false)]
        {
            let flags =
                format!("-znI{}{}", if is_regex { "E" } else { "F" }, if whole_word { "w" } else { "" });
            let found = site.program("git").args(["grep", &flags, "-e", query]).output().unwrap().stdout;
            let plain = |line: &str| {
                line.strip_suffix('\r').unwrap_or(line).replace('\0', ":").replace('\u{feff}', "")
            };
            let expected: Vec<String> =
                String::from_utf8(found).unwrap().split_terminator('\n').map(plain).collect();
            let arguments = json!({ "query": query, "regex": is_regex, "wholeWord": whole_word, "caseSensitive": true, "limit": random.u8(1..9) });
            assert_eq!(all_matches(&mut session, arguments), expected, "seed {seed}, {query}");
        }
    }
}

#[test]
fn noise_is_skipped_unless_it_is_tracked_or_named() {
    let site = Site::with(&[
        ("packages/app.js", "x"),
        (".github/ci.yml", "x"),
        (".gitignore", "*.log\n"),
        ("node_modules/m.js", "x"),
    ]);
    site.init_git();
    for path in ["dist/out.js", "debug.log", ".env"] {
        site.write(path, "x\nonly");
    }
    let files = |mut arguments: Value| {
        (arguments["query"], arguments["filesOnly"]) = (json!("x"), json!(true));
        site.call("grep", arguments).ok().body
    };
    assert_eq!(files(json!({})), ".github/ci.yml:1\npackages/app.js:1");
    assert_eq!(files(json!({ "path": "dist" })), "dist/out.js:1");
    assert_eq!(
        files(json!({ "includeIgnored": true, "exclude": "packages,.github" })),
        "debug.log:1\ndist/out.js:1"
    );
    assert_eq!(files(json!({ "include": ["packages/**/*.js"] })), "packages/app.js:1");
    let empty = site.call("grep", json!({ "query": "on.*y" })).ok();
    assert_eq!(empty.text("searched"), "3 files in `.`");
    assert_eq!(empty.text("skipped"), ".git/, dist/, node_modules/; 1 in ignore files; 1 denied");
    assert!(empty.text("hint").contains("regex"));
}

#[test]
fn context_spans_and_long_lines() {
    let long = format!("{}needle{}", "a".repeat(100_000), "b".repeat(100_000));
    let site = Site::with(&[("a", "1\nhit\n3\nhit\n5\n6\n7\nhit\r\n"), ("min.js", &long)]);
    site.write(
        "wide",
        "\u{feff}x\r\nutf sixteen".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let body = |arguments: Value| site.call("grep", arguments).ok().body;
    assert_eq!(
        body(json!({ "query": "hit", "contextLines": 1 })),
        "a\n1-1\n2:hit\n3-3\n4:hit\n5-5\n7-7\n8:hit"
    );
    assert_eq!(
        body(json!({ "query": "hit", "contextLines": 1, "offset": 1, "limit": 1 })),
        "a\n3-3\n4:hit\n5-5"
    );
    assert_eq!(body(json!({ "query": "^hit$", "regex": true })), "a\n2:hit\n4:hit\n8:hit");
    assert_eq!(body(json!({ "query": r"5\s+6", "regex": true, "multiline": true })), "a\n5:5\n6:6");
    assert_eq!(body(json!({ "query": "x\nutf" })), "wide\n1:x\n2:utf sixteen");
    let window = body(json!({ "query": "NEEDLE" }));
    assert!(
        window.len() < 500 && window.contains("aneedleb") && window.contains("startColumn 99901"),
        "{window}"
    );
    site.call("grep", json!({ "query": "(", "regex": true })).fails("INVALID_ARGUMENT");
    site.call("grep", json!({ "query": r"(\w{1000}){1000}", "regex": true })).fails("INVALID_ARGUMENT");
}

#[test]
fn a_scan_of_many_folders_is_whole_and_in_order() {
    let site = Site::with(&[("d3/.gitignore", "e1/\n")]);
    let paths = (0..600).map(|number| format!("d{}/e{}/f{number}/x.c", number % 10, number % 7));
    let mut paths: Vec<String> = paths.inspect(|path| site.write(path, "word")).collect();
    paths.retain(|path| !path.starts_with("d3/e1/") && !path.contains("/e2/"));
    paths.sort();
    let found =
        site.call("search_files", json!({ "path": ".", "pattern": "*.c", "excludePatterns": ["e2"] }));
    assert_eq!(found.ok().body, paths.join("\n"));
    let shallow = site.call("read", json!({ "action": "list", "maxDepth": 2 })).ok();
    assert_eq!(shallow.header["returned"], 10 + 70);
}

#[test]
fn a_regex_with_no_literal_finds_its_one_line_anywhere_in_a_file() {
    let site = Site::new();
    let mut session = site.stdio(&[]);
    for before in [0, 1, 700, 2500, 4999, 5000, 20_000] {
        let filler = |lines: usize| "ab cd, é\r\n".repeat(lines);
        let ending = if before == 5000 { "" } else { "\r\n" };
        site.write(
            "f",
            [&filler(before), "σοφία 12345", ending, &filler(5000usize.saturating_sub(before))].concat(),
        );
        for query in [r"\w{5}\s+\d{5}", r"^\w{3,} \w+$", r"\b\p{Greek}{4}"] {
            let found = session.call("grep", json!({ "query": query, "regex": true })).ok().body;
            assert_eq!(found, format!("f\n{}:σοφία 12345", before + 1), "{query}");
        }
    }
}
