//! One client on stdin and stdout, a message a line.
//!
//! Threads take turns to read. The one that reads a request also answers it, while the next one reads
//! on: calls run concurrently, and none waits for a hand-over between threads. A call that waits for
//! something else, such as an upstream, moves to the async thread, where its answer arrives.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Accepted, SHUTDOWN_TIME, accept, batch_response, termination};
use crate::caller::Caller;
use crate::catalog::allow_blocking_on_this_thread;
use crate::protocol::Outbox;
use crate::protocol::members::as_line;
use crate::protocol::message::{self, Message, Packet, RpcError};
use crate::protocol::revision::{Capabilities, LEGACY, Params};
use crate::server::{Exchange, Server};

const SPARE_THREADS: usize = 2;
/// How long calls may go on after stdin closes, as when a script pipes its requests in.
const DRAIN_TIME: Duration = Duration::from_secs(60);

struct Connection {
    server: Arc<Server>,
    runtime: Handle,
    input: Mutex<Input>,
    outbox: Outbox,
    idle_threads: AtomicUsize,
    calls: TaskTracker,
    input_ended: CancellationToken,
}

struct Input {
    lines: BufReader<File>,
    caller: Arc<Caller>,
    capabilities: Capabilities,
    session: Arc<str>,
}

enum Work {
    Single(Accepted),
    Batch(Vec<Accepted>),
}

/// Serves until stdin closes or a signal arrives.
pub async fn serve(server: Arc<Server>) -> io::Result<()> {
    let own = |stream: &dyn AsFd| stream.as_fd().try_clone_to_owned().map(File::from);
    let (lines, output) =
        (BufReader::with_capacity(1 << 16, own(&io::stdin())?), Mutex::new(own(&io::stdout())?));
    let client_left = CancellationToken::new();
    let on_failure = client_left.clone();
    let connection = Arc::new(Connection {
        server: server.clone(),
        runtime: Handle::current(),
        input: Mutex::new(Input {
            lines,
            caller: Arc::new(Caller::unrestricted("stdio")),
            capabilities: Capabilities::default(),
            session: "".into(),
        }),
        outbox: Arc::new(move |message| {
            if output.lock().write_all(as_line(message).as_bytes()).is_err() {
                on_failure.cancel();
            }
        }),
        idle_threads: 0.into(),
        calls: TaskTracker::new(),
        input_ended: CancellationToken::new(),
    });
    connection.add_thread();
    let drained = async {
        connection.input_ended.cancelled().await;
        server.stop_listening();
        connection.calls.close();
        let client_left = client_left.clone();
        std::thread::spawn(move || notice_end_of_output(&client_left));
        let _ = tokio::time::timeout(DRAIN_TIME, connection.calls.wait()).await;
    };
    tokio::select! {
        () = drained => {}
        () = termination()? => {}
        () = client_left.cancelled() => {}
    }
    server.close().await;
    connection.calls.close();
    let _ = tokio::time::timeout(SHUTDOWN_TIME, connection.calls.wait()).await;
    Ok(())
}

/// Blocks until nobody reads stdout any more. Otherwise only the next answer would show that.
fn notice_end_of_output(client_left: &CancellationToken) {
    let output = io::stdout();
    let mut watched = [PollFd::new(&output, PollFlags::empty())];
    if retry_on_intr(|| poll(&mut watched, None)).is_ok()
        && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
    {
        client_left.cancel();
    }
}

impl Connection {
    fn add_thread(self: &Arc<Self>) {
        self.idle_threads.fetch_add(1, Ordering::AcqRel);
        let connection = self.clone();
        std::thread::spawn(move || connection.take_turns());
    }

    fn take_turns(self: Arc<Self>) {
        let _runtime = self.runtime.enter();
        allow_blocking_on_this_thread();
        loop {
            let mut input = self.input.lock();
            let Some(work) = self.read(&mut input) else { return self.input_ended.cancel() };
            let call = self.calls.token();
            drop(input);
            if self.idle_threads.fetch_sub(1, Ordering::AcqRel) == 1 {
                self.add_thread();
            }
            let mut work = match work {
                Work::Single(accepted) => accepted.response().boxed(),
                Work::Batch(batch) => batch_response(batch).boxed(),
            };
            let response = (&mut work).now_or_never();
            let is_needed = self.idle_threads.fetch_update(Ordering::AcqRel, Ordering::Acquire, |idle| {
                (idle < SPARE_THREADS).then_some(idle + 1)
            });
            match response {
                Some(response) => response.into_iter().for_each(&*self.outbox),
                None => {
                    let outbox = self.outbox.clone();
                    self.calls.spawn(async move { work.await.into_iter().for_each(&*outbox) });
                }
            }
            drop(call);
            if is_needed.is_err() {
                return;
            }
        }
    }

    /// The next message that needs an answer; `None` at the end of the input.
    fn read(self: &Arc<Self>, input: &mut Input) -> Option<Work> {
        loop {
            input.lines.fill_buf().ok().filter(|bytes| !bytes.is_empty())?;
            let limit = self.server.gateway.limits().message_bytes;
            let mut line = Vec::new();
            input.lines.by_ref().take(limit as u64 + 1).read_until(b'\n', &mut line).ok()?;
            if line.len() > limit && !line.ends_with(b"\n") {
                input.lines.skip_until(b'\n').ok()?;
                return Some(Work::Single(Accepted::Refused(message::failure(
                    None,
                    &RpcError::too_large(limit),
                ))));
            }
            if line.trim_ascii().is_empty() {
                continue;
            }
            match Packet::parse(&line) {
                Packet::Single(message) => match self.accept(input, message) {
                    Accepted::Nothing => {}
                    accepted => return Some(Work::Single(accepted)),
                },
                Packet::Batch(batch) => {
                    return Some(Work::Batch(
                        batch.into_iter().map(|message| self.accept(input, message)).collect(),
                    ));
                }
            }
        }
    }

    fn accept(self: &Arc<Self>, input: &mut Input, message: Message) -> Accepted {
        accept(&self.server, message, |method: &str, params: &Params| {
            if let Some(name) =
                params.client_name().filter(|name| input.caller.id.strip_prefix("stdio:") != Some(name))
            {
                input.caller = Arc::new(Caller::unrestricted(format!(
                    "stdio:{}",
                    &name[..name.floor_char_boundary(100)]
                )));
            }
            if method == "initialize" {
                input.capabilities = params.initial_capabilities();
            }
            let exchange = Exchange {
                caller: input.caller.clone(),
                session: Some(input.session.clone()),
                is_modern: method == "server/discover"
                    || params.version().is_some_and(|version| !LEGACY.contains(&version)),
                outbox: self.outbox.clone(),
                capabilities: input.capabilities,
            };
            // A client that began with `initialize` hears of changes without asking.
            if method == "notifications/initialized" {
                self.runtime.spawn(self.server.report_to_session(exchange.clone()));
            }
            exchange
        })
    }
}
