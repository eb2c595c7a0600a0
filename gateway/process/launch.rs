//! What to start, and how.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use super::wire::Plan;
use super::{Inherit, Sandbox};
use crate::error::About;
use crate::{Code, Result};

/// Linux takes no more.
const LONGEST_ARGUMENT: usize = (128 << 10) - 1;

/// Where one of a child's standard streams leads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Io {
    #[default]
    Null,
    Pipe,
    /// For stderr: wherever stdout leads, so that the two keep their order.
    Stdout,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub(super) argv: Vec<OsString>,
    pub(super) streams: [Io; 3],
    pub(super) input: Vec<u8>,
    pub(super) timeout: Option<Duration>,
    pub(super) dir: PathBuf,
    inherit: Inherit,
    variables: Vec<(OsString, Option<OsString>)>,
    pub(super) sandbox: Option<Sandbox>,
}

impl Launch {
    /// Unconfined, in the gateway's folder, with no input and with stdout and stderr piped.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            argv: vec![program.as_ref().into()],
            streams: [Io::Null, Io::Pipe, Io::Pipe],
            input: Vec::new(),
            timeout: None,
            dir: ".".into(),
            inherit: Inherit::All,
            variables: Vec::new(),
            sandbox: None,
        }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.argv.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    pub fn dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), ..self }
    }

    /// In a sandbox, [`Inherit::All`] means the variables that the sandbox lets through.
    pub fn inherit(self, inherit: Inherit) -> Self {
        Self { inherit, ..self }
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(mut self, pairs: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self {
        let pairs =
            pairs.into_iter().map(|(name, value)| (name.as_ref().into(), Some(value.as_ref().into())));
        self.variables.extend(pairs);
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.as_ref().into(), None));
        self
    }

    /// `None` is unconfined.
    pub fn sandbox(self, sandbox: impl Into<Option<Sandbox>>) -> Self {
        Self { sandbox: sandbox.into(), ..self }
    }

    pub fn streams(self, stdin: Io, stdout: Io, stderr: Io) -> Self {
        Self { streams: [stdin, stdout, stderr], ..self }
    }

    /// The whole of stdin, for [`Self::output`] and [`Self::stream`].
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.streams[0] = Io::Pipe;
        Self { input: bytes.into(), ..self }
    }

    /// For [`Self::output`] and [`Self::stream`].
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// For a command that nobody watches: no colours, and no pager, editor or password prompt to wait on.
    pub fn unattended(self) -> Self {
        self.envs([
            ("TERM", "dumb"),
            ("NO_COLOR", "1"),
            ("PAGER", "cat"),
            ("GIT_PAGER", "cat"),
            ("EDITOR", "false"),
            ("VISUAL", "false"),
            ("GIT_EDITOR", "true"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ASKPASS", ""),
            ("SSH_ASKPASS_REQUIRE", "never"),
            ("GCM_INTERACTIVE", "never"),
            ("PYTHONUNBUFFERED", "1"),
        ])
    }

    pub(super) fn plan(&self) -> Result<Plan> {
        if self.argv.iter().any(|word| word.as_encoded_bytes().contains(&0)) {
            return Err(Code::InvalidArgument.error("A command cannot hold a NUL character."));
        }
        if self.argv.iter().any(|word| word.len() > LONGEST_ARGUMENT) {
            return Err(Code::TooLarge.error(format!(
                "A command or argument has at most {LONGEST_ARGUMENT} bytes. Put long text in a file."
            )));
        }
        let mut environment = self.inherit.variables(self.sandbox.as_ref().map(Sandbox::passed_variables));
        environment.extend(self.sandbox.iter().flat_map(Sandbox::own_variables));
        for (name, value) in &self.variables {
            match value {
                Some(value) => environment.insert(name.clone(), value.clone()),
                None => environment.remove(name),
            };
        }
        Ok(Plan {
            argv: self.argv.clone(),
            dir: std::path::absolute(&self.dir).about(self.dir.display())?.into(),
            environment: environment.into_iter().collect(),
            rules: self.sandbox.as_ref().map(|sandbox| sandbox.rules().clone()),
        })
    }
}
