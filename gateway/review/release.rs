//! The checks before a release. One that did not run never counts as passed.

use std::io::Read;

use super::{Scan, docs, package};
use crate::git::{Branch, Status};
use crate::process::testing::Verdict;
use crate::secrets::Severity;
use crate::workspace::{Confined, real_path};
use crate::{Code, Result};

const MOST_PROBLEMS: usize = 20;
const LARGEST_DOCUMENT: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Passed,
    Failed,
    /// Not asked for, or there is nothing of its kind to check.
    Skipped,
    /// Asked for, but it could not run.
    NotRun,
}

pub struct Check {
    pub standing: Standing,
    pub text: String,
}

impl Check {
    pub fn skipped(reason: &str) -> Self {
        Self { standing: Standing::Skipped, text: format!("skipped ({reason})") }
    }

    /// Passed, with `note`, if there are no `problems`.
    pub(super) fn of(problems: Vec<String>, note: &str) -> Self {
        if problems.is_empty() {
            return Self { standing: Standing::Passed, text: format!("passed ({note})") };
        }
        let rest =
            (problems.len() > MOST_PROBLEMS).then(|| format!("and {} more", problems.len() - MOST_PROBLEMS));
        let lines = problems.into_iter().take(MOST_PROBLEMS).chain(rest);
        let lines = lines.map(|line| format!("\n  {}", &line[..line.floor_char_boundary(300)]));
        Self { standing: Standing::Failed, text: format!("failed{}", lines.collect::<String>()) }
    }

    /// Runs `check` if it is wanted. An error that the agent has to act on ends the whole review.
    pub fn run(is_wanted: bool, check: impl FnOnce() -> Result<Self>) -> Result<Self> {
        match is_wanted.then(check) {
            None => Ok(Self::skipped("not asked for")),
            Some(Err(error)) if !matches!(error.code, Code::Cancelled | Code::ApprovalRequired) => {
                Ok(Self { standing: Standing::NotRun, text: format!("not run: {error}") })
            }
            Some(result) => result,
        }
    }

    pub fn of_git(status: Status, branch: &Branch) -> Self {
        let mut problems = status.lines;
        problems.extend(branch.operation.map(|operation| format!("a {operation} is under way")));
        problems.extend(
            (branch.behind > 0).then(|| format!("the branch is behind its upstream by {}", branch.behind)),
        );
        Self::of(problems, "clean")
    }

    pub fn of_tests(verdict: Verdict) -> Self {
        let counts = verdict.counts.as_ref();
        if verdict.exit_code == 0 && counts.is_some_and(|counts| counts.passed + counts.failed == 0) {
            return Self {
                standing: Standing::NotRun,
                text: format!("not run: `{}` ran no test", verdict.command),
            };
        }
        let failure = match verdict.timed_out {
            true => Some("did not finish in time".into()),
            false if verdict.exit_code != 0 => Some(format!("exited with {}", verdict.exit_code)),
            false => counts
                .filter(|counts| counts.failed > 0)
                .map(|counts| format!("had failures: {}", counts.failed)),
        };
        let report = |failure| {
            [format!("`{}` {failure}", verdict.command)]
                .into_iter()
                .chain(verdict.report.lines().map(String::from))
        };
        Self::of(failure.into_iter().flat_map(report).collect(), &verdict.command)
    }

    pub fn of_secrets(scan: Scan) -> Self {
        let grave = scan.findings.iter().filter(|finding| finding.severity >= Severity::Medium);
        let unread = scan.unread.iter().map(|path| format!("{path} could not be read"));
        Self::of(grave.map(ToString::to_string).chain(unread).collect(), &format!("{} files", scan.files))
    }

    /// The package check and the docs check, which needs the package's version.
    pub fn of_files(folder: &Confined) -> [Self; 2] {
        let (package, version) = package::check(folder);
        [package, docs::check(folder, version.as_deref())]
    }
}

/// Nothing stands in the way, and something was checked.
pub fn is_ready<'c>(checks: impl IntoIterator<Item = &'c Check>) -> bool {
    let standings: Vec<_> = checks.into_iter().map(|check| check.standing).collect();
    standings.contains(&Standing::Passed)
        && standings.iter().all(|standing| matches!(standing, Standing::Passed | Standing::Skipped))
}

/// A file in `folder`, or the one in the project that it links to, if an agent may see it.
pub(super) fn read(folder: &Confined, name: &str) -> Option<String> {
    let target = real_path(&folder.absolute().join(name));
    let root = std::iter::successors(Some(folder.clone()), Confined::parent).last()?;
    let file = root.join(target.strip_prefix(root.absolute()).ok()?).ok()?.open().ok()?.0;
    let mut bytes = Vec::new();
    file.take(LARGEST_DOCUMENT).read_to_end(&mut bytes).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
