//! Runs the `git` program, confined as the work demands.

use std::time::Duration;

use bstr::BString;
use toolgate_manifest::Profile;

use super::repo::{Repo, as_path};
use crate::error::About;
use crate::process::{Inherit, Launch, Output, Sandbox, plain_text};
use crate::{Code, Error, Result, secrets};

const LARGEST_OUTPUT: usize = 256 << 20;
const MASKING_MARGIN: usize = 64 << 10;
const LONGEST_RUN: Duration = Duration::from_secs(30 * 60);
/// Set when the gateway itself was started from a hook or an alias, and then about another repository.
const FOREIGN_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"];
pub(super) const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];

pub(super) trait Paths {
    /// Ends the options. No name is a pattern or an option after this.
    fn paths<'a>(self, paths: impl IntoIterator<Item = &'a BString>) -> Self;
}

impl Paths for Launch {
    fn paths<'a>(self, paths: impl IntoIterator<Item = &'a BString>) -> Self {
        self.arg("--").args(paths.into_iter().map(|path| as_path(&literal(path)).to_owned()))
    }
}

/// `GIT_LITERAL_PATHSPECS` would do the same, but hooks would inherit it.
pub(super) fn literal(path: &[u8]) -> Vec<u8> {
    [&b":(literal)"[..], if path.is_empty() { b"." } else { path }].concat()
}

impl Repo<'_> {
    /// A program at the top of the work tree that never waits for a person.
    pub(super) fn launch(&self, program: impl AsRef<std::ffi::OsStr>) -> Launch {
        let launch = FOREIGN_VARIABLES.iter().fold(Launch::new(program), Launch::env_remove);
        let quiet = [
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GCM_INTERACTIVE", "never"),
            ("GIT_EDITOR", ":"),
            ("LANGUAGE", "C"),
        ];
        launch.dir(&self.top).envs(quiet).env("SSH_ASKPASS_REQUIRE", "never").timeout(LONGEST_RUN)
    }

    /// For commands that only read, and run no filter.
    pub(super) fn reader(&self) -> Launch {
        let no_fetching = [("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")];
        let launch = self.launch("git").inherit(Inherit::Minimal).envs(no_fetching);
        let launch = launch.env("GIT_DIR", self.git.path()).env("GIT_WORK_TREE", &self.top).args(NO_HOOKS);
        let settings = [
            "core.fsmonitor=",
            "core.quotePath=false",
            "core.bigFileThreshold=512m",
            "diff.suppressBlankEmpty=false",
        ];
        launch.arg("--no-optional-locks").args(settings.into_iter().flat_map(|setting| ["-c", setting]))
    }

    /// Runs a command that compares the work tree, which takes content filters.
    pub(super) fn inspect(&self, command: &str, complete: impl FnOnce(Launch) -> Launch) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir().about("a temporary folder")?;
        // The LFS filter stores whatever it reads.
        let storage = format!("lfs.storage={}", scratch.path().display());
        let settings = self.submodule_settings()?.into_iter().flat_map(|setting| ["-c".to_owned(), setting]);
        let launch =
            self.reader().env("TMPDIR", scratch.path()).args(settings).args(["-c", &storage, command]);
        let launch = match Sandbox::read_only(self.mandate.settings, &[scratch.path()]) {
            Ok(sandbox) => launch.sandbox(sandbox),
            Err(_) if self.mandate.profile == Profile::Yolo => launch,
            Err(obstacle) if self.entries()?.iter().any(|entry| entry.is_own_filter()) => {
                return Err(Code::Unavailable.error(format!(
                    "This repository's config names a filter, which cannot be confined: {obstacle}. \
                     The owner can move it to their own git config."
                )));
            }
            // A submodule has a config of its own.
            Err(_) => launch.arg("--ignore-submodules=dirty"),
        };
        self.run(command, complete(launch))
    }

    /// For commands that change the repository, and so run its hooks.
    pub(super) fn writer(&self, confinement: &Option<Sandbox>) -> Launch {
        // Maintenance would detach, and be ended half way along with the command's other leftovers.
        let settings = ["-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.quotePath=false"];
        self.launch("git").sandbox(confinement.clone()).args(settings)
    }

    /// Where hooks and filters run. Without a sandbox, `work` waits for the owner instead.
    pub(super) fn confinement(&self, work: &str) -> Result<Option<Sandbox>> {
        let (place, setup) = (self.top.display(), super::Setup::at(&self.top));
        self.mandate
            .confinement(&format!("{work}\nin {place}, with its hooks, filters and config (digest {setup})"))
    }

    /// The output of a command that has to succeed.
    pub(super) fn run(&self, command: &str, launch: Launch) -> Result<Vec<u8>> {
        self.succeed(command, launch).map(|output| output.stdout)
    }

    pub(super) fn succeed(&self, command: &str, launch: Launch) -> Result<Output> {
        let output = self.attempt(command, launch)?;
        if output.exit.is_success() { Ok(output) } else { Err(self.failure(command, &output)) }
    }

    pub(super) fn attempt(&self, command: &str, launch: Launch) -> Result<Output> {
        let output = launch.output(self.mandate.control, LARGEST_OUTPUT)?;
        if output.timed_out {
            let error = Code::Timeout.error(format!("`git {command}` took too long, and was ended."));
            return Err(error.with_body(self.failure(command, &output).body));
        }
        match output.is_cut {
            true => Err(Code::TooLarge.error(format!(
                "`git {command}` printed more than {} MiB. Narrow the call with `path` or `files`.",
                LARGEST_OUTPUT >> 20
            ))),
            false => Ok(output),
        }
    }

    pub(super) fn failure(&self, command: &str, output: &Output) -> Error {
        // What a reading command printed before it failed has not been checked for withheld files.
        let is_for_agent = ["add", "commit", "push", "fetch", "reset"].contains(&command);
        let stdout = if is_for_agent { &output.stdout[..] } else { &[] };
        let text = self.transcript(&[stdout, &output.stderr].concat());
        let is_reason = |line: &&str| ["fatal: ", "error: ", "!"].iter().any(|start| line.starts_with(start));
        let reason = text.lines().find(is_reason).unwrap_or("the output follows").replace('\t', " ");
        Code::Git.error(format!("`git {command}` failed: {}.", reason.trim_end_matches('.'))).with_body(text)
    }

    /// What git and its hooks printed: plain, masked, and with both ends kept if it is long.
    pub(super) fn transcript(&self, output: &[u8]) -> String {
        let end = self.mandate.settings.flow.limits.result_bytes / 5;
        // Masked with a margin, so that no cut goes through a secret.
        let (margin, shown) = (end + MASKING_MARGIN, |bytes| secrets::mask(&plain_text(bytes)).into_owned());
        let text = match output.len() > 2 * margin {
            true => [shown(&output[..margin]), shown(&output[output.len() - margin..])].join("\n"),
            false => shown(output),
        };
        match text.len() > 2 * end {
            true => {
                [&text[..text.floor_char_boundary(end)], &text[text.ceil_char_boundary(text.len() - end)..]]
                    .join("\n[...]\n")
            }
            false => text,
        }
    }
}

/// The fields of `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}
