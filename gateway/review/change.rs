//! The rules on a change.

use bstr::ByteSlice;

use super::rules::{BOOK, Focus};
use super::{Finding, dependencies};
use crate::Result;
use crate::git::{Change, Diff, LARGEST_TEXT, added_lines};
use crate::secrets::{self, Severity};

const LARGE_FILE: u64 = 1 << 20;
/// A smaller change to source can go without a test unremarked.
const LINES_THAT_NEED_A_TEST: usize = 10;
const LONGEST_QUOTE: usize = 120;
/// Longer lines are generated, and nobody left anything in them by mistake.
const LONGEST_LINE: usize = 2000;

/// The gravest first, then by file and line. An empty `focus` is every rule.
pub fn review(diff: &Diff<'_>, focus: &[Focus]) -> Result<Vec<Finding>> {
    let wants = |group| focus.is_empty() || focus.contains(&group);
    let (mut findings, mut has_tests, mut source) = (Vec::new(), false, Vec::new());
    for (change, patch) in diff.changes.iter().zip(diff.patches()?) {
        diff.repo.control().check()?;
        let path = diff.repo.shown(&change.path);
        let is_test = BOOK.test_paths.is_match(path.as_bytes());
        let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
        let added = added_lines(patch.as_deref().unwrap_or_default());
        has_tests |=
            is_test || (extension == "rs" && added.iter().any(|(_, line)| BOOK.inline_tests.is_match(line)));
        if BOOK.source_files.iter().any(|known| known == extension) && !added.is_empty() {
            source.push((path.clone(), added.len()));
        }
        let rules = BOOK.rules.iter().filter(|rule| {
            let covers_file = rule.files.is_empty() || rule.files.iter().any(|known| known == extension);
            wants(rule.focus) && covers_file && !(rule.outside_tests && is_test)
        });
        for rule in rules {
            let hits =
                added.iter().filter(|(_, line)| line.len() <= LONGEST_LINE && rule.pattern.is_match(line));
            findings.extend(hits.filter(|(_, line)| !line.contains_str(secrets::ALLOW_MARKER)).map(
                |(number, line)| Finding {
                    path: path.clone(),
                    line: Some(*number),
                    severity: rule.severity,
                    rule: &rule.id,
                    detail: quote(line),
                },
            ));
        }
        let about_file =
            |(severity, rule, detail)| Finding { path: path.clone(), line: None, severity, rule, detail };
        if diff.is_too_large(change) {
            let detail = format!("it has over {} MiB; custom_secret_scan reads any size", LARGEST_TEXT >> 20);
            findings.push(about_file((Severity::Medium, "unreviewed-file", detail)));
        }
        if wants(Focus::Secrets) {
            let is_new_name = change.letter == b'A' || change.from.is_some();
            let detail = || "this kind of file holds secrets; ignore it instead of committing it".into();
            findings.extend(
                (is_new_name && diff.is_denied(change))
                    .then(|| about_file((Severity::High, "withheld-file", detail()))),
            );
            findings.extend(
                diff.new_secrets(change).into_iter().map(|secret| Finding::of_secret(path.clone(), secret)),
            );
        }
        if wants(Focus::Files) {
            findings.extend(bulk(diff, change).map(about_file));
        }
        if wants(Focus::Dependencies) {
            let detail = |lock| format!("its dependencies changed, but {lock} did not");
            findings.extend(
                dependencies::stale_lock(diff, change)
                    .map(|lock| about_file((Severity::Medium, "stale-lock-file", detail(lock)))),
            );
        }
    }
    findings.extend(diff.dependency_folders.iter().filter(|_| wants(Focus::Files)).map(|folder| Finding {
        path: diff.repo.shown(folder),
        line: None,
        severity: Severity::Medium,
        rule: "dependency-folder",
        detail: "git does not ignore it, and its files were not reviewed; add it to .gitignore".to_owned(),
    }));
    let lines: usize = source.iter().map(|(_, lines)| lines).sum();
    if let Some((path, _)) = source.into_iter().max_by_key(|(_, lines)| *lines)
        && wants(Focus::Tests)
        && !has_tests
        && lines >= LINES_THAT_NEED_A_TEST
    {
        let detail = format!("{lines} lines of source were added, and no test changed");
        findings.push(Finding { path, line: None, severity: Severity::Low, rule: "no-tests", detail });
    }
    findings.sort_by(|a, b| (b.severity, &a.path, a.line).cmp(&(a.severity, &b.path, b.line)));
    Ok(findings)
}

fn bulk(diff: &Diff<'_>, change: &Change) -> Option<(Severity, &'static str, String)> {
    let is_lock = BOOK.lock_files.values().flatten().any(|lock| change.path.ends_with_str(lock));
    let size = (change.letter == b'A' && !is_lock).then(|| diff.stored_size(change))??;
    match size > LARGE_FILE {
        true => {
            Some((Severity::Medium, "large-file", format!("{size} bytes would stay in the history for good")))
        }
        false => change.lines.is_none().then(|| (Severity::Low, "binary-file", format!("{size} bytes"))),
    }
}

fn quote(line: &[u8]) -> String {
    secrets::mask(&line.trim().to_str_lossy()).chars().take(LONGEST_QUOTE).collect()
}
