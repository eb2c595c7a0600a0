use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use bstr::BString;
use serde_json::{Value, json};

use crate::support::{Reply, Site};

fn lines(start: usize, end: usize, text: &str) -> Value {
    json!({ "action": "replace_lines", "path": "f", "startLine": start, "endLine": end, "newText": text })
}

fn text(old: &str, new: &str) -> Value {
    json!({ "action": "replace_text", "path": "f", "oldText": old, "newText": new })
}

#[test]
fn an_edit_changes_only_the_bytes_that_it_aims_at() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>();
    let (wide_before, wide_after) = (utf16("\u{feff}a\r\n😀\r\n"), utf16("\u{feff}é\r\nb\r\n😀\r\n"));
    let all = json!({ "action": "replace_text", "path": "f", "oldText": "a", "newText": "x\ny", "replaceAll": true });
    let several =
        json!([{ "startLine": 3, "newText": "C" }, { "startLine": 1, "endLine": 1, "newText": "A\nA" }]);
    let cases: [(&[u8], Value, &[u8]); 28] = [
        (b"a\nb\nc\n", lines(2, 2, "B\n"), b"a\nB\nc\n"),
        (b"a\nb\nc\n", lines(2, 3, ""), b"a\n"),
        (b"a\nb\n", lines(2, 2, "\n"), b"a\n\n"),
        (b"a\r\nb", lines(2, 2, ""), b"a"),
        (b"a\nb", lines(2, 2, "B\n"), b"a\nB"),
        (b"a\r\nb", lines(3, 2, "c"), b"a\r\nb\r\nc"),
        (b"a\n", lines(1, 0, "first"), b"first\na\n"),
        (b"", lines(1, 1, "only"), b"only\n"),
        (
            b"a\nb\nc\n",
            json!({ "action": "replace_lines", "path": "f", "replacements": several }),
            b"A\nA\nb\nC\n",
        ),
        (b"\xef\xbb\xbfa\r\nb\n", lines(1, 1, "1\n2"), b"\xef\xbb\xbf1\r\n2\r\nb\n"),
        (b"caf\xe9\nb\n", lines(2, 2, "B"), b"caf\xe9\nB\n"),
        (&wide_before, lines(1, 1, "é\nb"), &wide_after),
        (&wide_before, text("a", "é\nb"), &wide_after),
        (b"caf\xe9 a", text("a", "b"), b"caf\xe9 a"),
        (b"x\r\na\r\nb\r\nc\n", text("a\nb", "$1\n\\0"), b"x\r\n$1\r\n\\0\r\nc\n"),
        (b"x\r\ny\r\n", text("\ny", ""), b"x\r\n"),
        (b"x\r\ny\r\n", text("x\r\n", "x\n"), b"x\ny\r\n"),
        (b"a\r\na\n", all, b"x\r\ny\r\nx\ny\n"),
        (
            b"f {\n\tif x {  \n\t\ty\n\t}\n}\n",
            text("if x {\n    y\n}", "if x {\n    if z {\n        y\n    }\n}"),
            b"f {\n\tif x {  \n\t\tif z {\n\t\t\ty\n\t\t}\n\t}\n}\n",
        ),
        (
            b"class A:\n    def f():\n        a\n",
            text("def f():\n    a\n", "def f():\n    b\n\ndef g():\n    c\n"),
            b"class A:\n    def f():\n        b\n\n    def g():\n        c\n",
        ),
        (b"  one\n  two\n", text("    one\n    two", "    1\n      2"), b"  1\n    2\n"),
        (
            b"def f():\n    for x in y:\n        a \n        b\n",
            text("for x in y:\n        a\n        b", "for z in y:\n        a\n        b\n    done"),
            b"def f():\n    for z in y:\n        a\n        b\n    done\n",
        ),
        (b"if x:\n    a \n", text("a\n", "b\n    c\nd\n"), b"if x:\n    b\n    c\nd\n"),
        (b"  X = 1 \nall:\n", text("  X = 1\nall:", "  X = 1\nall:\n\techo"), b"  X = 1 \nall:\n\techo\n"),
        (b"\t */\n\tf;\n", text(" */\nf;", " */\nif x\n\tf;"), b"\t */\n\tif x\n\t\tf;\n"),
        (
            b" */\n{\n\ta;\n",
            text(" */\n{\n    a;", " */\n{\n    if x\n        b;"),
            b" */\n{\n\tif x\n\t\tb;\n",
        ),
        (b"\ta;\n\tb;\n}\n", text("a;\n    b;\n}", "c;\n    d;\n}\nint g;"), b"\tc;\n\td;\n}\nint g;\n"),
        (b"aaa", text("aa", "b"), b"aaa"),
    ];
    let site = Site::new();
    let mut session = site.stdio(&[]);
    for (before, edit, after) in cases {
        site.write("f", before);
        session.call("read", json!({ "path": "f" })).ok();
        let reply = session.call("file_inspector", edit.clone());
        assert_eq!(reply.header["error"] == "AMBIGUOUS", before == after, "{edit}: {reply:?}");
        assert_eq!(
            BString::from(std::fs::read(site.path("f")).unwrap()),
            BString::from(after),
            "{edit}: {reply:?}"
        );
    }
}

#[test]
fn a_failed_edit_says_why_and_changes_nothing() {
    let original = "fn one() {\n    total += price;\n}\nfn two() {\n}\n";
    let site = Site::with(&[("f", original)]);
    let call = |arguments: Value| site.call("file_inspector", arguments);
    assert!(call(text("total += cost;", "")).fails("NO_MATCH").body.contains("2\t    total += price;"));
    assert!(call(text("}", "")).fails("AMBIGUOUS").text("message").contains("lines 3, 5"));
    let edits = json!([{ "oldText": "one", "newText": "1" }, { "oldText": "three", "newText": "3" }]);
    assert!(
        site.call("edit_file", json!({ "path": "f", "edits": edits }))
            .fails("NO_MATCH")
            .text("message")
            .contains("edits[1]")
    );
    call(lines(6, 6, "x")).fails("INVALID_ARGUMENT");
    call(lines(1, 1, "x… [9 more bytes from startColumn 2001]")).fails("INVALID_ARGUMENT");
    call(json!({ "action": "create", "path": "new/", "content": "" })).fails("INVALID_ARGUMENT");
    call(lines(3, 1, "x")).fails("INVALID_ARGUMENT");
    call(json!({ "action": "create", "path": "f", "content": "" })).fails("EXISTS");
    call(json!({ "action": "create", "path": "f/g", "content": "" })).fails("EXISTS");
    let preview = site.call("edit_file", json!({ "path": "f", "edits": [edits[0]], "dryRun": true })).ok();
    assert!(
        preview.header["changeId"].is_null()
            && preview.body.starts_with("@@ -1,3 +1,3 @@\n-fn one() {\n+fn 1() {"),
        "{preview:?}"
    );
    assert_eq!(site.read("f"), original);
}

#[test]
fn line_numbers_mean_what_the_caller_last_read() {
    let site = Site::with(&[("f", "a\n}\n}\nd\ne\n")]);
    let mut session = site.stdio(&[]);
    let version = session.call("read", json!({ "path": "f" })).ok().header["version"].clone();
    site.write("f", "new\na\n}\n}\nd\ne\n");
    let moved = session.call("file_inspector", lines(3, 3, "x")).fails("STALE");
    assert!(moved.body.contains("2\ta\n3\t}"), "{moved:?}");
    let mut versioned = lines(1, 1, "x");
    versioned["expectedVersion"] = version;
    session.call("file_inspector", versioned.clone()).fails("STALE");
    versioned["expectedVersion"] = moved.header["version"].clone();
    let landed = session.call("file_inspector", versioned).ok();
    assert_eq!(landed.header["version"], session.call("read", json!({ "path": "f" })).header["version"]);

    site.write("f", "x\na\n}\n}\nD\ne\n");
    session.call("file_inspector", lines(6, 6, "E")).ok();
    session.call("file_inspector", lines(6, 6, "E again")).ok();
    session.call("file_inspector", text("E again", "E thrice")).ok();
    session.call("file_inspector", lines(6, 6, "E")).ok();
    session.call("file_inspector", lines(5, 5, "mine")).fails("STALE");
    session.call("file_inspector", lines(1, 1, "two\nlines")).ok();
    session.call("file_inspector", lines(2, 2, "A")).fails("STALE");

    session.call("read", json!({ "path": "f" })).ok();
    session.call("write_file", json!({ "path": "f", "content": "a\nb\n" })).ok();
    site.write("f", "top\na\nb\n");
    session.call("file_inspector", lines(2, 2, "B")).fails("STALE");
    session.close();
    site.write("f", "changed while no gateway ran\n");
    site.stdio(&[]).call("file_inspector", lines(1, 1, "x")).fails("STALE");
    site.stdio_as("another", &[]).call("file_inspector", lines(1, 1, "x")).ok();
}

#[test]
fn a_file_stays_what_it_was() {
    let site = Site::with(&[("f", "0\n")]);
    std::fs::set_permissions(site.path("f"), PermissionsExt::from_mode(0o2751)).unwrap();
    xattr::set(site.path("f"), "user.note", b"kept").unwrap();
    symlink("f", site.path("link")).unwrap();
    let edit = |path: &str, old: &str, new: &str| {
        site.call("edit_file", json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] })).ok()
    };
    edit("link", "0", "long text");
    std::fs::hard_link(site.path("f"), site.path("twin")).unwrap();
    let change = edit("f", "long text", "2");
    assert_eq!(site.read("twin"), "2\n");
    site.call("undo", json!({ "changeId": change.header["changeId"] })).ok();
    let file = site.path("f").metadata().unwrap();
    assert_eq!(
        (site.read("twin"), file.mode() & 0o7777, file.nlink()),
        ("long text\n".to_owned(), 0o2751, 2)
    );
    assert!(
        site.path("link").is_symlink()
            && xattr::get(site.path("f"), "user.note").unwrap().unwrap() == b"kept"
    );
}

#[test]
fn two_hundred_edits_from_two_processes_all_land() {
    let site = Site::with(&[("f", &(1..=200).map(|line| format!("old {line};\n")).collect::<String>())]);
    let mut sessions = [site.stdio_as("one", &[]), site.stdio_as("two", &[])];
    sessions.iter_mut().for_each(|session| _ = session.call("read", json!({ "path": "f" })).ok());
    let mut begin = |line: usize| {
        let edit = if line % 4 < 2 {
            lines(line, line, &format!("new {line};"))
        } else {
            text(&format!("old {line};"), &format!("new {line};"))
        };
        (
            line % 2,
            sessions[line % 2].begin("tools/call", json!({ "name": "file_inspector", "arguments": edit })),
        )
    };
    for (session, id) in (1..=200).map(&mut begin).collect::<Vec<_>>() {
        Reply::of(&sessions[session].response(id)).ok();
    }
    assert_eq!(site.read("f"), (1..=200).map(|line| format!("new {line};\n")).collect::<String>());
}

#[test]
fn an_edit_does_not_mix_encodings() {
    let (site, latin) = (Site::new(), b"caf\xe9\nb\n");
    site.write("f", latin);
    let patch = json!({ "patch": "*** Update File: f\n-b\n+é\n" });
    for (tool, edit) in
        [("file_inspector", text("b", "é")), ("file_inspector", lines(2, 2, "é")), ("apply_patch", patch)]
    {
        assert!(site.call(tool, edit).fails("INVALID_ARGUMENT").text("message").contains("not UTF-8"));
    }
    assert!(site.call("file_inspector", text("caf\u{fffd}", "x")).text("message").contains("U+FFFD"));
    assert_eq!(std::fs::read(site.path("f")).unwrap(), latin);
    site.call("file_inspector", lines(1, 1, "café")).ok();
    site.write("f", b"\xf6 \xc4-\xb0");
    site.call("file_inspector", text("-", "")).ok();
    // A stray byte does not make UTF-8 another encoding.
    site.write("f", ["àé\nb\n".as_bytes(), b"\xe9"].concat());
    site.call("file_inspector", text("b", "ü")).ok();
}
