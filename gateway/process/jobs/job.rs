//! One command, from its start until its output is forgotten.

use std::io::PipeWriter;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::event::PollFlags;

use super::transcript::Transcript;
use crate::control::Control;
use crate::error::About;
use crate::process::clean::{Cleaner, render};
use crate::process::collect::{Finished, TICK, write_some};
use crate::process::tree::ready;
use crate::process::{Exit, Io, Launch, Sandbox, Stopper, spawn};
use crate::store::{now, random_hex};
use crate::{Code, Result};

/// How long a job may take to read what is written to it.
const WRITE_TIME: Duration = Duration::from_secs(10);
/// After this much silence, an answer counts as complete.
const QUIET: Duration = Duration::from_millis(200);

pub struct Order {
    pub caller: String,
    /// For people to read.
    pub command: String,
    pub launch: Launch,
    /// Whether it is a job from the start. Only then does it have an input.
    pub is_background: bool,
    /// Whether its output is a test runner's.
    pub is_tests: bool,
    pub watch: Box<dyn Watch>,
}

/// Looks for side effects that the owner should know about.
pub trait Watch: Send {
    /// Asked once the command has ended.
    fn warning(&self) -> Option<String>;

    /// Told when no call was waiting for the end, so that no call logs it.
    fn ended_alone(&self, job: &Job, ending: &Ending);
}

pub struct Job {
    pub id: String,
    pub caller: String,
    pub command: String,
    /// Milliseconds since 1970.
    pub started: i64,
    pub sandbox: Option<Sandbox>,
    pub(super) dir: PathBuf,
    pub(super) is_tests: bool,
    pub(super) state: Mutex<State>,
    changed: Condvar,
    stdin: Mutex<Option<PipeWriter>>,
    stopper: Stopper,
}

pub(super) struct State {
    pub output: Transcript,
    pub ending: Option<Ending>,
    /// Whether its call has returned, or will without waiting.
    pub is_detached: bool,
    pub was_stopped: bool,
}

#[derive(Clone)]
pub struct Ending {
    pub at: Instant,
    pub exit: Exit,
    pub timed_out: bool,
    pub warning: Option<String>,
}

impl Job {
    pub(super) fn start(order: Order, output: Transcript) -> Result<Arc<Self>> {
        let stdin = if order.is_background { Io::Pipe } else { Io::Null };
        let launch = order.launch.streams(stdin, Io::Pipe, Io::Stdout);
        let mut child = spawn(&launch)?;
        let job = Arc::new(Self {
            id: random_hex(4),
            caller: order.caller,
            command: order.command,
            started: now(),
            sandbox: launch.sandbox,
            dir: launch.dir,
            is_tests: order.is_tests,
            state: State { output, ending: None, is_detached: order.is_background, was_stopped: false }
                .into(),
            changed: Condvar::new(),
            stdin: child.stdin.take().into(),
            stopper: child.stopper(),
        });
        let pumped = job.clone();
        let pump = move || {
            let mut cleaner = Cleaner::default();
            let append = |text: &str| pumped.state.lock().output.append(text);
            let finished = child.drain(&[], launch.timeout, None, |_, bytes| cleaner.push(bytes, append));
            cleaner.finish(append);
            pumped.finish(finished, &*order.watch);
        };
        std::thread::Builder::new().name("job".into()).spawn(pump).about("a thread for the command")?;
        Ok(job)
    }

    fn finish(&self, Finished { exit, timed_out }: Finished, watch: &dyn Watch) {
        let ending = Ending { at: Instant::now(), exit, timed_out, warning: watch.warning() };
        self.stdin.lock().take();
        let mut state = self.state.lock();
        if state.is_detached {
            watch.ended_alone(self, &ending);
        }
        state.ending = Some(ending);
        self.changed.notify_all();
    }

    pub fn ending(&self) -> Option<Ending> {
        self.state.lock().ending.clone()
    }

    pub fn output_bytes(&self) -> u64 {
        self.state.lock().output.total()
    }

    /// Lets it run on without a call. Returns false if it has ended.
    pub fn detach(&self) -> bool {
        let mut state = self.state.lock();
        state.is_detached |= state.ending.is_none();
        state.ending.is_none()
    }

    /// Returns at once.
    pub fn stop(&self) {
        let mut state = self.state.lock();
        state.was_stopped |= state.ending.is_none();
        self.stopper.stop();
    }

    pub fn stop_and_wait(&self) {
        self.stop();
        self.changed.wait_while(&mut self.state.lock(), |state| state.ending.is_none());
    }

    /// Until it ends or `limit` has passed, with a progress report each second.
    pub fn wait(&self, limit: Duration, control: &Control) -> Result<()> {
        self.wait_until(limit, control, |_| false)
    }

    /// Like [`Self::wait`], but also until it has printed something after `offset` and fallen silent.
    pub fn wait_for_answer(&self, offset: u64, limit: Duration, control: &Control) -> Result<()> {
        let mut last = (offset, Instant::now());
        self.wait_until(limit, control, |total| {
            if total != last.0 {
                last = (total, Instant::now());
            }
            total > offset && last.1.elapsed() >= QUIET
        })
    }

    fn wait_until(
        &self,
        limit: Duration,
        control: &Control,
        mut is_done: impl FnMut(u64) -> bool,
    ) -> Result<()> {
        let (since, mut reported) = (Instant::now(), 0);
        loop {
            let mut state = self.state.lock();
            if state.ending.is_some() || since.elapsed() >= limit || is_done(state.output.total()) {
                return Ok(());
            }
            control.check()?;
            self.changed.wait_for(&mut state, TICK.min(limit.saturating_sub(since.elapsed())));
            if since.elapsed().as_secs() > reported {
                let recent = render(&state.output.tail(200).text);
                drop(state);
                reported = since.elapsed().as_secs();
                control.report(reported, None, recent.trim_end().lines().next_back().unwrap_or("Running"));
            }
        }
    }

    pub fn write(&self, input: &str, then_close: bool, control: &Control) -> Result<()> {
        let closed = || {
            Code::InvalidArgument.error(format!(
                "Job {} takes no input: it has ended, its input is closed, or it was not started with `background`.",
                self.id
            ))
        };
        let (mut slot, since, mut rest) = (self.stdin.lock(), Instant::now(), input.as_bytes());
        let pipe = slot.as_mut().ok_or_else(closed)?;
        while !rest.is_empty() {
            control.check()?;
            if since.elapsed() > WRITE_TIME {
                let (written, id) = (input.len() - rest.len(), &self.id);
                return Err(Code::Timeout
                    .error(format!("Job {id} is not reading its input. It got {written} bytes.")));
            }
            ready([(Some(pipe.as_fd()), PollFlags::OUT)], Some(TICK));
            rest = write_some(pipe, rest).map_err(|_| closed())?;
        }
        slot.take_if(|_| then_close);
        Ok(())
    }
}
