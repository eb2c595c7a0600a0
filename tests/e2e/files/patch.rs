use fastrand::Rng;
use serde_json::json;

use super::trees::{disturb, picture, random_site};
use crate::support::{Site, fuzz_rounds};

#[test]
fn a_git_diff_between_random_trees_gives_the_second_tree() {
    for seed in 0..25 {
        let mut random = Rng::with_seed(seed);
        let site = random_site(&mut random);
        site.init_git();
        (0..15).for_each(|_| disturb(&site, &mut random));
        site.git(&["add", "-A"]);
        site.git(&["clean", "-qfd"]);
        let mut second = picture(&site.root);
        let context = format!("-U{}", random.choice([0, 1, 3]).unwrap());
        let patch = site.git(&[
            "diff",
            "--cached",
            &context,
            random.choice(["-M", "--no-renames", "--find-copies-harder"]).unwrap(),
        ]);
        site.git(&["reset", "-q", "--hard"]);
        site.git(&["clean", "-qfd"]);
        let first = picture(&site.root);
        let reply = site.call("apply_patch", json!({ "patch": patch }));
        assert!(!reply.is_error, "seed {seed}: {reply:?}\n{patch}");
        // Git knows of no empty folder.
        let files: Vec<_> = second
            .iter()
            .filter(|(_, (mode, _))| mode & 0o40000 == 0)
            .map(|(path, _)| path.clone())
            .collect();
        second.retain(|path, _| files.iter().any(|file| file.starts_with(path)));
        assert_eq!(picture(&site.root), second, "seed {seed}:\n{patch}");
        site.call("undo", json!({ "changeId": reply.header["changeId"] })).ok();
        assert_eq!(picture(&site.root), first, "seed {seed}");
    }
}

#[test]
fn patches_apply_as_models_write_them() {
    let before = "fn a() {\n    one\n\n    end\n}\nfn b() {\n    two\n\n    end\n}\n";
    let cases = [
        (
            "--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n fn b() {\n-    two\n+    2\n+    3\n",
            before.replace("two", "2\n    3"),
        ),
        ("--- f\n+++ f\n@@ -40,90 +40,90 @@\n-    one\n+    1\n\n     end\n\n\n", before.replace("one", "1")),
        (
            "Here it is:\n```diff\n--- a/f\n+++ b/f\n@@\nfn a() {\n-    one\n+    1\n```\nIt:\n\n- fixes a\n",
            before.replace("one", "1"),
        ),
        (
            "--- a/f\r\n+++ b/f\r\n@@ ... @@\r\n-    two\r\n+    2\r\n@@ ... @@\r\n-    one\r\n+    1\r\n",
            before.replace("one", "1").replace("two", "2"),
        ),
        (
            "*** Begin Patch\n*** Update File: f\n@@ fn b() {\n-    end\n+    END\n*** End Patch",
            before.replace("two\n\n    end", "two\n\n    END"),
        ),
        (
            "*** Begin Patch\n*** Update File: f\n }\n+// last\n*** End of File\n*** End Patch\n",
            format!("{before}// last\n"),
        ),
        (
            "--- a/f\n+++ b/f\n@@\n-one\n+if x {\n+    one\n+}\n",
            before.replace("    one", "    if x {\n        one\n    }"),
        ),
    ];
    let site = Site::new();
    for (patch, after) in cases {
        for ending in ["\n", "\r\n"] {
            site.write("f", before.replace('\n', ending));
            let reply = site.call("apply_patch", json!({ "patch": patch }));
            assert_eq!(site.read("f"), after.replace('\n', ending), "{patch}\n{reply:?}");
        }
    }
    let patch =
        "*** Begin Patch\n*** Update File: f\n*** Move to: sub/g\n@@\n-fn a() {\n+fn c() {\n*** End Patch\n";
    assert_eq!(site.call("apply_patch", json!({ "patch": patch })).ok().body, "R f -> sub/g");
    assert!(site.read("sub/g").starts_with("fn c") && !site.path("f").exists());
}

#[test]
fn a_failing_hunk_is_named_and_no_file_changes() {
    let site = Site::with(&[("first", "a\n"), ("second", "same\nthe real line\nsame\n")]);
    let before = picture(&site.root);
    let apply = |rest: &str| {
        site.call("apply_patch", json!({ "patch": format!("--- a/first\n+++ b/first\n@@\n-a\n+b\n{rest}") }))
    };
    let missing = apply("--- a/second\n+++ b/second\n@@\n-the unreal line\n+x\n").fails("NO_MATCH");
    assert!(
        missing.text("message").starts_with("Hunk 1 of `second`")
            && missing.body.contains("2\tthe real line")
    );
    apply("--- a/second\n+++ b/second\n@@\n-same\n+x\n").fails("AMBIGUOUS");
    apply("--- a/second\n+++ /dev/null\n@@ -1 +0,0 @@\n-same\n").fails("NO_MATCH");
    apply("--- /dev/null\n+++ b/second\n@@\n+x\n").fails("EXISTS");
    apply("--- a/third\n+++ b/third\n@@\n-x\n").fails("NOT_FOUND");
    apply("--- /dev/null\n+++ b/../escape\n@@\n+x\n").fails("OUTSIDE_PROJECT");
    apply("--- /dev/null\n+++ b/.git/hooks/pre-commit\n@@\n+x\n").fails("DENIED");
    apply("--- /dev/null\n+++ b/.env\n@@\n+x\n").fails("DENIED");
    assert_eq!(picture(&site.root), before);
}

#[test]
fn a_damaged_patch_is_applied_or_refused_but_never_a_bug() {
    let pieces = [
        "diff --git a/f b/f\n",
        "diff --git \"a/\\303\" \"b/\\3",
        "--- a/f\n",
        "+++ b/f\n",
        "+++ /dev/null\n",
        "--- /dev/null\n",
        "@@\n",
        "@@ -1,2 +1,0 @@\n",
        "@@ -0,0 +9 @@\n",
        "@@ -3,0 +4 @@\n",
        "@@ two\n",
        " one\n",
        "-two\n",
        "-  three\n",
        "+é\n",
        "\n",
        "\r",
        "é",
        "\\ No newline at end of file\n",
        "*** Update File: f\n",
        "*** Add File: g\n",
        "*** End of File\n",
        "rename to h\n",
        "new mode 120000\n",
    ];
    let site = Site::with(&[("f", "one\ntwo\n\tthree")]);
    let (mut session, mut random) = (site.stdio(&[]), Rng::with_seed(1));
    for _ in fuzz_rounds(2000) {
        let start = random.choice(["", "--- a/f\n+++ b/f\n", "*** Update File: f\n"]).unwrap();
        let patch: String = [start]
            .into_iter()
            .chain((0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]))
            .collect();
        let reply = session.call("apply_patch", json!({ "patch": patch, "dryRun": true }));
        assert_ne!(reply.header["error"], "INTERNAL", "{patch:?}");
    }
}

#[test]
fn no_part_of_a_patch_is_dropped_or_lands_in_a_guessed_place() {
    let classes = "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n";
    let update = |hunks: &str| format!("*** Begin Patch\n*** Update File: f\n{hunks}*** End Patch\n");
    let unified = |hunks: &str| format!("--- a/f\n+++ b/f\n{hunks}");
    let cases = [
        ("a\nd\n", unified("@@\n-a\n+A\n```\n\n```diff\n-d\n+D\n```\n"), Err("INVALID_ARGUMENT")),
        ("a\ndiff x\nb\n", unified("@@\n-a\n+A\ndiff x\n-b\n+B\n"), Err("INVALID_ARGUMENT")),
        ("a\n", "diff --git a/f b/f\n-a\n+A\n".to_owned(), Err("INVALID_ARGUMENT")),
        ("", "*** Add File: n\ndef f():\n    return 1\n".to_owned(), Err("INVALID_ARGUMENT")),
        ("", "--- /dev/null\n+++ b/n\n@@ -0,0 +1,2 @@\n+a\nb\n".to_owned(), Err("INVALID_ARGUMENT")),
        (
            "text\n",
            "diff --git a/f b/f\ndeleted file mode 100644\nindex e69de29..0000000\n".to_owned(),
            Err("NO_MATCH"),
        ),
        ("a\n", "--- src/f\n+++ lib/f\n@@\n-a\n+b\n".to_owned(), Err("NOT_FOUND")),
        (classes, update("@@ class B(Base):\n@@ def f():\n-    x\n+    y\n"), Err("AMBIGUOUS")),
        (classes, update("@@ def f():\n-    x\n+    y\n"), Err("AMBIGUOUS")),
        (
            classes,
            update("@@ class B\n-    x\n+    b\n@@ class A\n-    x\n+    a\n"),
            Ok("class A:\n  def f():\n    a\nclass B:\n  def f():\n    b\n"),
        ),
        (
            "def load_all():\n x\ndef load():\n x\n",
            update("@@ def load\n- x\n+ y\n"),
            Ok("def load_all():\n x\ndef load():\n y\n"),
        ),
        (
            "if a:\n    go()\n  go()\n",
            unified("@@ -2 +2 @@\n-  go()\n+  stop()\n"),
            Ok("if a:\n    go()\n  stop()\n"),
        ),
        ("a\n", unified("@@ -1,1 +1,4 @@\n a\n+f() {\n+  b\n}\n"), Err("NO_MATCH")),
        ("a\n}\n", unified("@@\n a\n+  b\n}\n\nThat adds b.\n"), Ok("a\n  b\n}\n")),
        ("a\n", unified("@@ -1 +1 @@\n-a\n+b\nOnly in b: c\n"), Ok("b\n")),
        ("a\n", format!("patch <<'EOF'\n{}EOF\n", unified("@@\n-a\n+b\n")), Ok("b\n")),
        ("a\n", "*** Begin Patch\n*** Update File: f\n-a\n+cut o".to_owned(), Err("INVALID_ARGUMENT")),
        ("f:\n    a\n", unified("@@\nf:\n    a\n+    b\n"), Ok("f:\n    a\n    b\n")),
        ("f:\n    a\n", unified("@@\nf:\n    a\n+   b\n"), Ok("f:\n    a\n    b\n")),
        ("f:\n  a\n  b\n", unified("@@\nf:\n  a\n-  b\n+    c\n"), Ok("f:\n  a\n    c\n")),
        ("f:\n    a\ng:\n", unified("@@\n    a\n+    b\n g:\n"), Ok("f:\n    a\n    b\ng:\n")),
        (" */\nf\n", unified("@@\n */\n+int x;\nf\n"), Ok(" */\nint x;\nf\n")),
        ("a\n", unified("@@ -1,1 +1,4 @@\n a\n+f\n\ng\n"), Err("NO_MATCH")),
        ("a\n", "--- f\n+++ f_new\n@@ -1 +1 @@\n-a\n+b\n".to_owned(), Ok("b\n")),
        ("a\n", "--- f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n".to_owned(), Ok("b\n")),
        ("a:\nx\nm\nx\n", update("@@ a:\n-m\n+M\n@@ a:\n-x\n+X\n"), Ok("a:\nx\nM\nX\n")),
        ("a:\n 1 \nb:\n 1\n", update("@@ a:\n- 1\n+ 2\n"), Ok("a:\n 2\nb:\n 1\n")),
        ("h\na\nx\nx\n", unified("@@ -1 +1 @@\n-a\n+A\n@@ -3 +3 @@\n-x\n+X\n"), Err("AMBIGUOUS")),
        ("a:\n 1\nb:\n 2\n", update("@@\n a:\n@@\n+ 0\n"), Ok("a:\n 0\n 1\nb:\n 2\n")),
        ("b\n", format!("```\n{}```\n- changed b\n", unified("@@ -1 +1 @@\n-b\n+c\n")), Ok("c\n")),
        (
            "b\n",
            format!("Subject: x\n\n- why\n---\n{}-- \n2.47.3\n", unified("@@ -1 +1 @@\n-b\n+c\n")),
            Ok("c\n"),
        ),
    ];
    let site = Site::new();
    for (before, patch, expected) in cases {
        site.write("f", before);
        let (reply, after) = (site.call("apply_patch", json!({ "patch": patch })), site.read("f"));
        assert_eq!(
            reply.header["error"].as_str().map_or(Ok(after.as_str()), Err),
            expected,
            "{patch}\n{reply:?}"
        );
    }
    xattr::set(site.path("f"), "user.note", b"kept").unwrap();
    assert_eq!(
        site.call("apply_patch", json!({ "patch": "--- a/f\n+++ b/g\n@@ -9 +9 @@\n-c\n+d\n" })).ok().body,
        "R f -> g (hunk 1 at line 1)"
    );
    assert_eq!(xattr::get(site.path("g"), "user.note").unwrap().unwrap(), b"kept");
    std::fs::hard_link(site.path("g"), site.path("twin")).unwrap();
    site.call(
        "apply_patch",
        json!({ "patch": "*** Update File: g\n-d\n+e\n*** Update File: twin\n d\n+f\n" }),
    )
    .fails("INVALID_ARGUMENT");
}

#[test]
fn a_diff_of_two_folders_creates_and_deletes() {
    let site = Site::with(&[
        ("gone", "1\n"),
        ("emptied", "2\n"),
        ("../v1/gone", "1\n"),
        ("../v1/emptied", "2\n"),
        ("../v2/emptied", ""),
        ("../v2/made", "3\n"),
    ]);
    let diff =
        site.program("diff").current_dir(&site.base).env("TZ", "EST5").args(["-ruN", "v1", "v2"]).output();
    site.call("apply_patch", json!({ "patch": String::from_utf8(diff.unwrap().stdout).unwrap() })).ok();
    assert_eq!(picture(&site.root), picture(&site.base.join("v2")));
}

#[test]
fn a_place_that_the_patch_did_not_give_is_named_and_a_link_is_not_text() {
    let site = Site::with(&[("f", "a\nb\n")]);
    let update =
        |rest: &str| site.call("apply_patch", json!({ "patch": format!("*** Update File: {rest}") }));
    assert_eq!(update("f\n@@\n+c\n").ok().body, "M f (hunk 1 at line 3)");
    assert!(update("f\n@@ absent\n-b\n+B\n").ok().body.contains("at line 2, though its `@@` line"));
    std::os::unix::fs::symlink("a", site.path("link")).unwrap();
    update("link\n*** Move to: other\n-a\n+A\n").fails("INVALID_ARGUMENT");
}

#[test]
fn several_commits_apply_however_git_prints_them() {
    let site = Site::with(&[("f", "a\n")]);
    site.init_git();
    let start = site.git(&["rev-parse", "HEAD"]);
    for text in ["b\n", "c\n"] {
        site.write("f", text);
        site.git(&["commit", "-qam", "Change\n\n- why\n*** really\n@@ so\nBinary files too"]);
    }
    let (end, base) = (site.git(&["rev-parse", "HEAD"]), format!("--base={}", start.trim()));
    site.git(&["reset", "-q", "--hard", start.trim()]);
    let mails =
        [&*base, "--no-signature", "--signature=Hello"].map(|option| ["format-patch", "--stdout", option]);
    for command in mails.into_iter().chain([["log", "-p", "--reverse"]]) {
        let patch = site.git(&[&command[..], &["-2", end.trim()]].concat());
        site.write("f", "a\n");
        site.call("apply_patch", json!({ "patch": patch })).ok();
        assert_eq!(site.read("f"), "c\n", "{patch}");
    }
}
