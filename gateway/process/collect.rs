//! Running a process to its end.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use super::tree::ready;
use super::{Child, Exit, Launch, spawn};
use crate::Result;
use crate::control::Control;

/// How soon a wait notices that its call was cancelled.
pub(super) const TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stream {
    Stdout,
    Stderr,
}

#[derive(Debug)]
pub(super) struct Finished {
    pub exit: Exit,
    pub timed_out: bool,
}

#[derive(Debug)]
pub struct Output {
    pub exit: Exit,
    pub timed_out: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Whether either stream lost its middle.
    pub is_cut: bool,
}

impl Launch {
    /// Runs to the end. A stream longer than `limit` bytes keeps its head and its tail.
    pub fn output(&self, control: &Control, limit: usize) -> Result<Output> {
        let mut kept = [Vec::new(), Vec::new()];
        let mut is_cut = false;
        let mut trim = |bytes: &mut Vec<u8>, slack: usize| {
            if bytes.len() > limit.saturating_add(slack) {
                bytes.drain(limit / 2..bytes.len() - limit.div_ceil(2));
                is_cut = true;
            }
        };
        control.check()?;
        let keep = |stream: Stream, bytes: &[u8]| {
            kept[stream as usize].extend_from_slice(bytes);
            trim(&mut kept[stream as usize], limit / 2);
        };
        let Finished { exit, timed_out } = spawn(self)?.drain(&self.input, self.timeout, Some(control), keep);
        control.check()?;
        kept.iter_mut().for_each(|bytes| trim(bytes, 0));
        let [stdout, stderr] = kept;
        Ok(Output { exit, timed_out, stdout, stderr, is_cut })
    }
}

impl Child {
    /// Feeds the piped stdin and empties the piped outputs, until the whole tree is gone.
    pub(super) fn drain(
        mut self,
        mut input: &[u8],
        timeout: Option<Duration>,
        control: Option<&Control>,
        mut sink: impl FnMut(Stream, &[u8]),
    ) -> Finished {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let mut buffer = vec![0; 64 << 10];
        let mut outputs: [Option<PipeReader>; 2] = [self.stdout.take(), self.stderr.take()];
        let mut timed_out = false;
        loop {
            let time_left =
                deadline.filter(|_| !timed_out).map(|at| at.saturating_duration_since(Instant::now()));
            let [can_write, has_stdout, has_stderr, has_ended] = ready(
                [
                    (self.stdin.as_ref().map(AsFd::as_fd), PollFlags::OUT),
                    (outputs[0].as_ref().map(AsFd::as_fd), PollFlags::IN),
                    (outputs[1].as_ref().map(AsFd::as_fd), PollFlags::IN),
                    (Some(self.line.as_fd()), PollFlags::IN),
                ],
                time_left.into_iter().chain(control.map(|_| TICK)).min(),
            );
            if let Some(stdin) = self.stdin.as_mut().filter(|_| can_write) {
                input = write_some(stdin, input).unwrap_or_default();
                self.stdin.take_if(|_| input.is_empty());
            }
            for (stream, has_output) in [(Stream::Stdout, has_stdout), (Stream::Stderr, has_stderr)] {
                let Some(pipe) = outputs[stream as usize].as_mut().filter(|_| has_output) else { continue };
                match pipe.read(&mut buffer) {
                    Ok(0) | Err(_) => outputs[stream as usize] = None,
                    Ok(count) => sink(stream, &buffer[..count]),
                }
            }
            // The output may have arrived between the look at the pipes and the look at the line.
            if has_ended && !outputs.iter().flatten().any(super::tree::is_readable) {
                return Finished { exit: self.wait(), timed_out };
            }
            timed_out |= !has_ended && deadline.is_some_and(|deadline| Instant::now() >= deadline);
            if timed_out || control.is_some_and(|control| control.cancel.is_cancelled()) {
                self.stop();
            }
        }
    }
}

/// Writes what the pipe has room for, and returns the rest.
pub(super) fn write_some<'a>(pipe: &mut PipeWriter, input: &'a [u8]) -> io::Result<&'a [u8]> {
    rustix::io::ioctl_fionbio(&*pipe, true)?;
    match pipe.write(input) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(input),
        written => Ok(&input[written?..]),
    }
}
