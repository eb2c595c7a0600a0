//! What follows from every manifest: its examples, its reference page and its share of the list.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolgate::catalog::wording_rules;
use toolgate_manifest::{Checked, Example, Manifest, Source};

use crate::support::{Site, fuzz_rounds, mangle};

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn manifests() -> Vec<Manifest> {
    let mut paths: Vec<_> =
        in_checkout("manifests/tools").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let load = |path| {
        Checked::load(Source::new("manifest", &std::fs::read_to_string(path).unwrap()), &wording_rules())
    };
    paths.into_iter().map(|path| load(path).unwrap().manifest).collect()
}

/// Whether `actual` has everything that `expected` states.
fn covers(actual: &Value, expected: &Value) -> bool {
    match expected {
        Value::Object(fields) => fields.iter().all(|(name, field)| covers(&actual[name], field)),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| covers(&actual[index], item)),
        _ => actual == expected,
    }
}

fn execute(tool: &str, example: &Example) {
    let site = Site::new();
    example.files.iter().for_each(|(path, text)| site.write(path, text));
    if example.git {
        site.init_git();
    }
    let reply = site.call(tool, json!(example.arguments));
    let context = format!("{tool} {}: {reply:?}", json!(example.arguments));
    assert!(!reply.is_error && covers(&reply.header, &json!(example.header)), "{context}");
    assert!(reply.body.contains(example.body.trim_end()), "{context}");
    for (path, text) in &example.after {
        assert_eq!(&std::fs::read_to_string(site.path(path)).ok(), text, "{path} after {context}");
    }
}

#[test]
fn every_example_does_what_it_says() {
    for manifest in manifests() {
        manifest.examples.iter().for_each(|example| execute(&manifest.name, example));
    }
}

#[test]
fn the_tool_reference_is_current() {
    let manifests = manifests();
    let folder = in_checkout("docs/tools");
    let mut pages: Vec<_> =
        manifests.iter().map(|tool| (format!("{}.md", tool.name), tool.reference_page())).collect();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        let _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir_all(&folder).unwrap();
        pages.iter().for_each(|(name, page)| std::fs::write(folder.join(name), page).unwrap());
    }
    let read = |entry: std::fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), std::fs::read_to_string(entry.path()).unwrap())
    };
    let mut written: Vec<_> = folder.read_dir().unwrap().map(|entry| read(entry.unwrap())).collect();
    written.sort();
    pages.sort();
    assert!(written == pages, "docs/tools is stale; run `UPDATE_DOCS=1 cargo test reference`");
}

#[test]
fn the_compact_list_keeps_to_its_size() {
    let size = json!(Site::new().stdio(&[]).tools()).to_string().len();
    assert!(size <= 18_000, "{size} bytes");
}

#[test]
fn a_mangled_manifest_is_refused_with_a_fix_or_can_be_used() {
    let folders =
        ["manifests/tools", "config/examples"].map(|folder| in_checkout(folder).read_dir().unwrap());
    let mut texts: Vec<String> = folders
        .into_iter()
        .flatten()
        .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect();
    texts.sort();
    let pieces = [
        "list", "object", "enum", "[]", "{}", "null", "-1", "1e99", "&a", "*a", "\"{", "\"{x}\"", "!!x", "é",
        "\t", "\r", "", "true",
    ];
    let (rules, mut random) = (wording_rules(), fastrand::Rng::with_seed(1));
    for _ in fuzz_rounds(500) {
        let text = mangle(&texts[random.usize(..texts.len())], &pieces, &mut random);
        match Checked::load(Source::new("manifest", &text), &rules) {
            Ok(tool) => assert!(tool.manifest.reference_page().contains(&tool.manifest.name), "{text}"),
            Err(faults) => {
                assert!(faults.iter().all(|fault| fault.position.0 > 0 && !fault.fix.is_empty()), "{text}")
            }
        }
    }
}
