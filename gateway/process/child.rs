//! The one function that starts a process, and the handle on it.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::net::unix::pipe::{Receiver, Sender};

use super::wire::{self, End, Failure, Plan, Start};
use super::{Io, Launch, keeper};
use crate::{Code, Error, Result};

/// How a child ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    /// As a shell gives it: after a signal, 128 plus its number.
    pub code: i32,
    pub signal: Option<i32>,
    /// Whether it ended by itself and left processes behind, which were then ended too.
    pub left_processes: bool,
}

impl Exit {
    pub(super) const KILLED: Self =
        Self { code: 128 + libc::SIGKILL, signal: Some(libc::SIGKILL), left_processes: false };

    pub fn is_success(self) -> bool {
        self.code == 0
    }
}

impl Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.signal {
            Some(signal) => write!(out, "signal {signal}"),
            None => write!(out, "exit code {}", self.code),
        }
    }
}

/// A process and everything that it starts. Dropping it ends them all, and so does the gateway's death.
pub struct Child {
    pub stdin: Option<PipeWriter>,
    pub stdout: Option<PipeReader>,
    pub stderr: Option<PipeReader>,
    pub(super) line: Arc<UnixStream>,
    exit: Option<Exit>,
}

/// Ends a child from another thread.
#[derive(Clone)]
pub struct Stopper(Arc<UnixStream>);

impl Stopper {
    /// Returns at once. The tree gets SIGTERM, and SIGKILL a second later.
    pub fn stop(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

/// Starts a process in a group of its own, with no terminal. Blocks only until the program is loaded.
pub fn spawn(launch: &Launch) -> Result<Child> {
    start(&launch.plan()?, launch.streams)
}

pub(super) fn start(plan: &Plan, [stdin, stdout, stderr]: [Io; 3]) -> Result<Child> {
    let attempt = || {
        let (their_stdin, stdin) = match stdin {
            Io::Pipe => io::pipe().map(|(reader, writer)| (reader.into(), Some(writer)))?,
            _ => (OwnedFd::from(File::open("/dev/null")?), None),
        };
        let (their_stdout, stdout) = outlet(stdout)?;
        let (their_stderr, stderr) =
            if stderr == Io::Stdout { (their_stdout.try_clone()?, None) } else { outlet(stderr)? };
        let (line, their_line) = UnixStream::pair()?;
        keeper::hand_over([their_line.into(), their_stdin, their_stdout, their_stderr])?;
        wire::send(&line, plan)?;
        let start: Start = wire::receive(&line)?;
        io::Result::Ok(start.map(|_| Child { stdin, stdout, stderr, line: line.into(), exit: None }))
    };
    let started = attempt().unwrap_or_else(|error| Err(Failure::Program(error.to_string())));
    started.map_err(|failure| explain(failure, plan))
}

fn outlet(io: Io) -> io::Result<(OwnedFd, Option<PipeReader>)> {
    Ok(match io {
        Io::Pipe => io::pipe().map(|(reader, writer)| (writer.into(), Some(reader)))?,
        Io::Null | Io::Stdout => (File::options().write(true).open("/dev/null")?.into(), None),
    })
}

fn explain(failure: Failure, plan: &Plan) -> Error {
    let program = plan.argv.first().map(|program| program.to_string_lossy()).unwrap_or_default();
    match failure {
        Failure::Sandbox(cause) => Code::Unavailable.error(format!("The sandbox cannot be set up: {cause}.")),
        Failure::Folder(cause) => {
            Code::NotFound.error(format!("Nothing can run in {}: {cause}.", Path::new(&plan.dir).display()))
        }
        Failure::NoProgram => Code::Unavailable.error(format!(
            "The program `{program}` was not found. Install it, or put it on the gateway's PATH."
        )),
        Failure::Program(cause) => Code::Io.error(format!("`{program}` cannot start: {cause}.")),
    }
}

impl Child {
    pub fn stopper(&self) -> Stopper {
        Stopper(self.line.clone())
    }

    /// See [`Stopper::stop`].
    pub fn stop(&self) {
        self.stopper().stop();
    }

    /// Blocks until the whole tree is gone. What outlives the first process is ended.
    pub fn wait(&mut self) -> Exit {
        // A keeper that was killed takes its child with it.
        *self.exit.get_or_insert_with(|| wire::receive::<End>(&self.line).unwrap_or(Exit::KILLED))
    }

    /// [`Self::wait`] for tokio. It can be cancelled.
    pub async fn exited(&mut self) -> Exit {
        // SAFETY: the descriptor is borrowed for as long as it is registered.
        if let Ok(line) = unsafe { AsyncFd::register_with_interest(self.line.as_fd(), Interest::READABLE) } {
            let _ = line.readable().await;
        }
        self.wait()
    }

    /// Takes the piped streams for use with tokio: stdin, stdout and stderr.
    pub fn async_pipes(&mut self) -> io::Result<(Option<Sender>, Option<Receiver>, Option<Receiver>)> {
        let receiver = |pipe: Option<PipeReader>| pipe.map(|pipe| Receiver::from_owned_fd(pipe.into()));
        Ok((
            self.stdin.take().map(|pipe| Sender::from_owned_fd(pipe.into())).transpose()?,
            receiver(self.stdout.take()).transpose()?,
            receiver(self.stderr.take()).transpose()?,
        ))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
    }
}
