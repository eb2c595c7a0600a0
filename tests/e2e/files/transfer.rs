use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::Site;

#[test]
fn deleting_spares_the_root_git_and_what_a_link_leads_to() {
    let site = Site::with(&[
        ("dir/a", "a"),
        ("nested/.git/HEAD", ""),
        ("holder/.env", "KEY=1"),
        ("../outside/b", "b"),
    ]);
    site.git(&["init", "-q"]);
    symlink("../outside", site.path("link")).unwrap();
    symlink("../../outside", site.path("dir/link")).unwrap();
    let delete = |path: &str| site.call("delete_file", json!({ "path": path, "recursive": true }));
    for path in [".", "dir/..", ".git", ".git/HEAD", "nested", "holder"] {
        delete(path).fails("DENIED");
    }
    delete("link/b").fails("OUTSIDE_PROJECT");
    delete("absent").fails("NOT_FOUND");
    site.call("delete_file", json!({ "path": "dir" })).fails("INVALID_ARGUMENT");
    delete("link").ok();
    delete("dir").ok();
    assert!(
        !site.path("link").is_symlink() && !site.path("dir").exists() && site.read("../outside/b") == "b"
    );
}

#[test]
fn copies_and_moves_overwrite_nothing_unasked() {
    let site = Site::with(&[("a", "a"), ("b", "b"), ("dir/c", "c")]);
    let call = |tool: &str, source: &str, destination: &str, overwrite: Option<bool>| {
        let recursive = overwrite.map(|_| true);
        site.call(tool, json!({ "source": source, "destination": destination, "overwrite": overwrite, "recursive": recursive }))
    };
    call("copy_file", "a", "b", Some(false)).fails("EXISTS");
    call("copy_file", "a", "dir", Some(true)).fails("EXISTS");
    call("copy_file", "dir", "other", None).fails("INVALID_ARGUMENT");
    call("copy_file", "dir", "dir/inside", Some(false)).fails("INVALID_ARGUMENT");
    call("move_file", "a", "b", None).fails("EXISTS");
    call("move_file", "dir", "dir/inside", None).fails("INVALID_ARGUMENT");
    call("move_file", "a", "absent/", None).fails("INVALID_ARGUMENT");
    site.call("zip_create", json!({ "source": "a", "destination": "a", "overwrite": true }))
        .fails("INVALID_ARGUMENT");
    std::fs::set_permissions(site.path("dir"), PermissionsExt::from_mode(0o555)).unwrap();
    call("copy_file", "dir", "writable", Some(false)).ok();
    assert_eq!(site.path("writable").metadata().unwrap().permissions().mode() & 0o777, 0o755);
    std::fs::set_permissions(site.path("dir"), PermissionsExt::from_mode(0o755)).unwrap();
    let moved = call("move_file", "writable/c", "moved", None).ok();
    std::fs::remove_file(site.path("moved")).unwrap();
    site.write("moved/other work", "");
    site.call("undo", json!({ "changeId": moved.header["changeId"] })).fails("CONFLICT");
    std::fs::set_permissions(site.path("b"), PermissionsExt::from_mode(0o700)).unwrap();
    call("copy_file", "a", "b", Some(true)).ok();
    assert_eq!(site.path("b").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(call("move_file", "a", "dir", None).fails("EXISTS").text("message").contains("full new path"));
    call("move_file", "dir", "new/place", None).ok();
    assert_eq!([site.read("b"), site.read("new/place/c")], ["a", "c"]);
}

#[test]
fn an_archive_keeps_names_and_modes_and_leaves_out_what_it_should() {
    let large = "large\n".repeat(500_000);
    let site = Site::with(&[
        ("run.sh", "#!/bin/sh\n"),
        ("日本語/é.txt", "é"),
        ("large", &large),
        (".env", "KEY=1"),
        ("node_modules/m", ""),
        ("out.zip", "old"),
    ]);
    site.write("deploy", ["-----BEGIN OPENSSH PRIVATE", " KEY-----\n"].concat());
    std::fs::set_permissions(site.path("run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    symlink("/etc/hostname", site.path("link")).unwrap();
    site.git(&["init", "-q"]);
    site.call("zip_create", json!({ "destination": "out.zip" })).fails("EXISTS");
    let reply = site.call("zip_create", json!({ "destination": "out.zip", "overwrite": true })).ok();
    assert_eq!(reply.text("skipped"), ".git/, node_modules/; 2 denied");
    let mut archive = zip::ZipArchive::new(std::fs::File::open(site.path("out.zip")).unwrap()).unwrap();
    let expected = [
        ("large", large.as_str(), 0o100644),
        ("link", "/etc/hostname", 0o120777),
        ("run.sh", "#!/bin/sh\n", 0o100755),
        ("日本語/", "", 0o40755),
        ("日本語/é.txt", "é", 0o100644),
    ];
    assert_eq!(archive.len(), expected.len());
    for (name, content, mode) in expected {
        let (mut file, mut text) = (archive.by_name(name).unwrap(), String::new());
        file.read_to_string(&mut text).unwrap();
        assert!(text == content && file.unix_mode().unwrap() & !0o077 == mode & !0o077, "{name}");
    }
    site.write(".git/refs/heads/api.key", "");
    let with_git = site.call("zip_create", json!({ "includeGit": true, "include": "*.key" })).ok();
    assert!(with_git.text("note").contains("history"));
    assert_eq!((with_git.text("path"), &with_git.header["files"]), ("_zip_temp/project.zip", &json!(1)));
}
