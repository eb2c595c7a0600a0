//! Random changes from outside, with no pause before the question.

use fastrand::Rng;
use serde_json::json;

use super::*;

const FOLDERS: [&str; 9] = ["", "", "a/", "a/b/", "c/", "new/deep/", "skip/", "build/", "node_modules/x/"];
const NAMES: [&str; 7] = ["one.c", "two.txt", "thrée.md", "with space", "x.log", "b", "-dash"];

fn path(random: &mut Rng) -> String {
    format!("'./{}{}'", FOLDERS[random.usize(..FOLDERS.len())], NAMES[random.usize(..NAMES.len())])
}

/// A shell command, which may well fail on the tree as it is.
fn change(random: &mut Rng) -> String {
    let (file, other, n) = (path(random), path(random), random.u32(1..40));
    let folder = |random: &mut Rng| FOLDERS[random.usize(2..FOLDERS.len())].trim_end_matches('/');
    let (from, to) = (folder(random), folder(random));
    let pattern = ["*.log", "!x.log", "/c/", "b", "new/", "*.txt", "!skip/"][random.usize(..7)];
    match random.u32(..40) {
        0..=6 => format!("mkdir -p \"$(dirname {file})\"; seq {n} 50 > {file}"),
        7..=9 => format!("test -f {file} && echo 'int f{n}(void)' >> {file}"),
        10 | 11 => format!("sed -i 's/4{}/zz/' {file}", n % 10),
        12 | 13 => format!("rm -rf {file}"),
        14 | 15 => format!("mv {file} {other}"),
        16 => format!("mv {from} {to}"),
        17 => format!("rm -rf {from}"),
        18 => format!("test -L {file} || chmod {}x {file}", if random.bool() { "u+" } else { "u-" }),
        19 => format!("ln -sf two.txt {file}"),
        20 => format!("touch -c {file}"),
        21 => format!("printf 'x\\r\\ny{}' > {file}", ["", "\\r\\n", "\\0"][n as usize % 3]),
        22 => format!("echo '{pattern}' >> {}.gitignore", ["", "a/"][n as usize % 2]),
        23 => format!("echo '{pattern}' > \"$(git rev-parse --git-path info/exclude)\""),
        24 | 25 => format!("git add -f {file}"),
        26 => "git add -A".into(),
        27 => format!("git commit -qm 'Change {n}'"),
        28 => format!("git rm -q --cached {file}"),
        29 | 30 => format!("git show :{file} > \"$HOME/old\" && cat \"$HOME/old\" > {file}"),
        31 => format!("git mv {file} {other}"),
        32 => ["git reset -q", "git reset -q --soft HEAD~", "git checkout -q ."][n as usize % 3].into(),
        33 | 34 => format!("git add {from}"),
        35 => format!("git commit -qm 'Part {n}' {from}"),
        36 => format!("git rm -rq --cached {from}"),
        37 => ["git stash -q", "git stash pop -q", "git checkout -q HEAD~ -- ."][n as usize % 3].into(),
        38 => format!("git checkout -q -B side{} HEAD{}", n % 2, ["", "~"][n as usize / 20]),
        _ => format!("git config core.{} {}", ["fileMode", "autocrlf"][n as usize % 2], random.bool()),
    }
}

fn follow_random_changes(seed: u64, project: &str) {
    let mut random = Rng::with_seed(seed);
    let mut site =
        repository(&[(".gitignore", "skip/\n"), (".gitattributes", "*.c diff=cpp\n"), ("outside", "x\n")]);
    site.write(&format!("{project}/keep"), "x\n");
    site.root = site.path(project).canonicalize().unwrap();
    let mut watched = Watched::start(&site);
    for _ in 0..25 {
        let file = path(&mut random);
        sh(&site, &format!("(mkdir -p \"$(dirname {file})\"; seq 50 > {file}) 2>/dev/null || true"));
    }
    sh(&site, "git add -Af; git commit -qm Fill; rm -rf node_modules; git commit -qam Trim --allow-empty");
    for _ in 0..60 {
        let changes: Vec<_> = (0..random.usize(1..4))
            .map(|_| format!("({}) 2>/dev/null || true", change(&mut random)))
            .collect();
        watched.after(&format!("# seed {seed}\n{}", changes.join("\n")));
    }
    let log = all_pages(
        &mut |tool, arguments| watched.session.call(tool, arguments),
        "git_log",
        json!({ "limit": 2 }),
    );
    let scope = if project == "." { "--" } else { "." };
    assert_eq!(log, site.git(&["log", "--format=%h %as %aN: %s", scope]));
}

/// `SEEDS=100` tries more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(2, |count| count.parse().unwrap())
}

#[test]
fn answers_equal_gits_after_random_changes() {
    seeds().for_each(|seed| follow_random_changes(seed, "."));
}

#[test]
fn answers_equal_gits_after_random_changes_in_a_subfolder() {
    seeds().for_each(|seed| follow_random_changes(1000 + seed, "apps/web"));
}

#[test]
fn an_edit_to_plain_text_is_followed_without_running_git() {
    let site = repository(&[("a.txt", "one\n"), ("b.txt", "two\n"), ("c.txt", "three\n")]);
    let mut watched = Watched::start(&site);
    // The first edit keeps both the size and the time.
    sh(&site, "cp -p a.txt ../a; echo uno > a.txt; touch -r ../a a.txt; echo more >> b.txt; touch c.txt");
    assert_eq!(watched.without_git("git_status").ok().body, " M a.txt\n M b.txt");
    assert_eq!(watched.without_git("git_diff").ok().body + "\n", ask_git(&site, &["diff"]));
    site.write("a.txt", "one\n");
    assert_eq!(watched.without_git("git_status").ok().body, " M b.txt");
}

#[test]
fn what_lies_outside_the_work_tree_is_followed_too() {
    let site = repository(&[("a.txt", "one\n"), ("d/b.txt", "two\n")]);
    let mut watched = Watched::start(&site);
    for commands in [
        "touch x.tmp y.bak; echo more >> a.txt",
        "mkdir -p ~/.config/git; echo '*.tmp' > ~/.config/git/ignore",
        "echo '*.bak' > ~/ignore; git config --global core.excludesFile '~/ignore'",
        "echo '*.tmp' > ~/ignore",
        "echo '*.txt -diff' > .git/info/attributes",
        "git update-index --assume-unchanged a.txt; echo again >> a.txt",
        "git update-index --no-assume-unchanged a.txt; git stash -q",
        "echo '*.txt binary' > d/.gitattributes; git add d; rm d/.gitattributes .git/info/attributes",
        "echo again >> d/b.txt",
        "git reset -q; git commit -qam More",
        "git replace HEAD HEAD~",
        "git replace -d HEAD",
        "git init -q inner",
        "rm -rf inner/.git",
        "git init -q d; touch d/new",
        "rm -rf d/.git; mv a.txt moved.txt; git add -N moved.txt",
        "echo more >> d/b.txt",
    ] {
        watched.after(commands);
    }
}

#[test]
fn a_submodule_that_is_ignored_still_shows_once_it_is_staged() {
    let site = repository(&[(".gitmodules", "[submodule \"inner\"]\npath = inner\nignore = all\n")]);
    let advance =
        "git -C inner commit -qm Inner --allow-empty; git update-index --add inner; git commit -qm Outer";
    sh(&site, &format!("git init -q inner; {advance}; {advance}"));
    let mut session = site.stdio(&[]);
    eventually("the watcher", || {
        session.call("git_status", json!({})).ok();
        let descriptors = std::fs::read_dir(format!("/proc/{}/fdinfo", session.child.id())).ok()?.flatten();
        descriptors
            .filter_map(|entry| std::fs::read_to_string(entry.path()).ok())
            .find(|info| info.contains("inotify"))
    });
    for commands in ["true", "true", "git reset -q --soft HEAD~"] {
        sh(&site, commands);
        assert_eq!(
            all_pages(&mut |tool, arguments| session.call(tool, arguments), "git_status", json!({})),
            ask_git(&site, &["status", "--porcelain"])
        );
    }
}

#[test]
fn an_empty_folder_in_an_untracked_one_has_nothing_untracked() {
    let site = repository(&[("a", "")]);
    let mut watched = Watched::start(&site);
    watched.after("mkdir -p new/empty new/full; touch new/full/file");
    let mut count = |path: &str| {
        watched.session.call("git_diff", json!({ "path": path })).ok().header["untracked"].clone()
    };
    assert_eq!([count("new/empty"), count("new/full")], [json!(null), json!(1)]);
}

#[test]
fn a_file_below_one_that_became_a_folder_shows_when_it_is_named() {
    let site = repository(&[("src/util", "old\n"), ("src/other", "")]);
    let mut watched = Watched::start(&site);
    watched.after("rm src/util; mkdir src/util; echo new > src/util/mod");
    assert_eq!(watched.session.call("git_status", json!({ "path": "src/util/mod" })).body, "?? src/util/mod");
    assert!(watched.session.call("git_diff", json!({ "files": ["src/util/mod"] })).body.ends_with("+new"));
}

#[test]
fn an_include_that_depends_on_a_remote_is_followed() {
    let site = repository(&[("a.txt", "")]);
    let mut watched = Watched::start(&site);
    watched.after(
        "git remote add origin https://git.example/a; touch u; echo u > ~/ignored
        git config -f ~/work core.excludesFile '~/ignored'
        git config --global 'includeIf.hasconfig:remote.*.url:https://git.example/**.path' work",
    );
    watched.after("echo other > ~/ignored");
}
