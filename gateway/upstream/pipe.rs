//! A server that is a child process, with a message a line on its stdin and stdout.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use regex::bytes::Regex;
use rustix::buffer::spare_capacity;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::connection::{Connection, Failure, Link};
use super::health::Tail;
use super::inbound::own_id;
use super::{Surroundings, Upstream};
use crate::config::expand_home;
use crate::config::servers::{Command, expand, expand_noting, legal_name, variable};
use crate::process::{self, Child, Inherit, Io, Launch};
use crate::protocol::members::as_line;
use crate::workspace::real_path;

/// How long a server has to leave by itself once its stdin is closed.
const FAREWELL: Duration = Duration::from_millis(500);
const READ_SIZE: usize = 1 << 16;
/// How much of each end of an oversized line is kept, to find its id.
const EDGE: usize = 256;

/// Lines that wait to be written. Those that gather while the thread is busy go out in one write.
#[derive(Default)]
pub(super) struct Outgoing {
    queue: Mutex<String>,
    has_work: Notify,
}

impl Outgoing {
    pub fn push(&self, message: String) {
        self.queue.lock().push_str(&as_line(message));
        self.has_work.notify_one();
    }

    async fn write_to(self: Arc<Self>, mut stdin: Sender) {
        let mut batch = String::new();
        loop {
            self.has_work.notified().await;
            std::mem::swap(&mut batch, &mut *self.queue.lock());
            if stdin.write_all(batch.as_bytes()).await.is_err() {
                return;
            }
            batch.clear();
            batch.shrink_to(READ_SIZE);
        }
    }
}

/// Starts the server. The task ends when its processes are gone.
pub(super) async fn open(
    upstream: &Upstream,
    command: &Command,
) -> Result<(Arc<Connection>, JoinHandle<()>), String> {
    let (name, surroundings, command) =
        (upstream.name.clone(), upstream.surroundings.clone(), command.clone());
    let tail = upstream.stderr.clone();
    let spawn = move || {
        let launch = describe(&command, &name, &surroundings, &tail)?;
        process::spawn(&launch).map_err(|error| error.message)
    };
    let mut child = tokio::task::spawn_blocking(spawn).await.map_err(|error| error.to_string())??;
    let (Some(stdin), Some(stdout), Some(stderr)) = child.async_pipes().map_err(|error| error.to_string())?
    else {
        return Err("its streams are not pipes".to_owned());
    };
    let outgoing = Arc::new(Outgoing::default());
    let connection =
        Connection::new(upstream.name.clone(), upstream.surroundings.clone(), Link::Pipe(outgoing.clone()));
    let writer = tokio::spawn(outgoing.write_to(stdin));
    let errors = tokio::spawn(keep_tail(stderr, upstream.stderr.clone()));
    let reader = tokio::spawn(read_lines(connection.clone(), stdout, upstream.stderr.clone()));
    Ok((connection.clone(), tokio::spawn(attend(connection, child, [writer, reader, errors]))))
}

async fn attend(
    connection: Arc<Connection>,
    mut child: Child,
    [writer, mut reader, mut errors]: [JoinHandle<()>; 3],
) {
    let has_hung_up = connection.closed.run_until_cancelled(&mut reader).await.is_some();
    writer.abort();
    let exit = timeout(FAREWELL, child.exited()).await;
    if has_hung_up {
        // Its last words belong in the error that the waiting calls get.
        let _ = timeout(FAREWELL, &mut errors).await;
        connection
            .close(exit.map_or("it closed its stdout".to_owned(), |exit| format!("it ended with {exit}")));
    }
    child.stop();
    child.exited().await;
    reader.abort();
    errors.abort();
}

fn describe(
    command: &Command,
    name: &str,
    surroundings: &Surroundings,
    tail: &Tail,
) -> Result<Launch, String> {
    let settings = surroundings.settings();
    let path = |text: &str| Ok::<_, String>(expand_home(Path::new(&expand(text)?)));
    let base = &settings.locations.config_dir;
    let cwd =
        command.cwd.as_ref().map(|cwd| path(&cwd.to_string_lossy())).transpose()?.map(|cwd| base.join(cwd));
    let mut program = path(&command.program)?;
    if program.components().count() > 1 {
        program = cwd.as_ref().unwrap_or(base).join(program);
    }
    let (mut variables, mut substituted) = (Vec::new(), Vec::new());
    for name in &command.env_vars {
        variables.extend(variable(name)?.map(|value| (name, value)));
    }
    for (name, value) in &command.env {
        variables.push((name, expand_noting(value, &mut substituted)?));
    }
    let args = command.args.iter().map(|argument| expand_noting(argument, &mut substituted));
    let args = args.collect::<Result<Vec<_>, _>>()?;
    tail.begin(variables.iter().map(|(_, value)| value.clone()).chain(substituted).collect());
    Ok(Launch::new(program)
        .args(args)
        .dir(cwd.map_or_else(|| neutral_folder(name, surroundings), Ok)?)
        .inherit(Inherit::Minimal)
        .envs(variables)
        .streams(Io::Pipe, Io::Pipe, Io::Pipe))
}

/// A folder in which, and above which, `npx` and its like find no code that an agent wrote.
fn neutral_folder(name: &str, surroundings: &Surroundings) -> Result<PathBuf, String> {
    let folder = surroundings.services.store.folder(format!("upstreams/{}", legal_name(name)));
    let folder = real_path(&folder.map_err(|error| error.message)?);
    let is_exposed = surroundings.settings().projects.iter().any(|project| folder.starts_with(&project.root));
    Ok(if is_exposed { "/".into() } else { folder })
}

async fn keep_tail(mut stderr: Receiver, tail: Arc<Tail>) {
    let mut chunk = vec![0; READ_SIZE];
    while let Ok(size @ 1..) = stderr.read(&mut chunk).await {
        tail.add(&chunk[..size]);
    }
}

async fn read_lines(connection: Arc<Connection>, stdout: Receiver, tail: Arc<Tail>) {
    let (mut buffer, mut is_oversized) = (Vec::new(), false);
    loop {
        let searched = buffer.len();
        buffer.reserve(READ_SIZE);
        let is_last = !matches!(read_some(&stdout, &mut buffer).await, Ok(1..));
        buffer.extend(is_last.then_some(b'\n'));
        let limit = connection.surroundings.reply_limit();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &buffer[searched..]).map(|offset| searched + offset) {
            let line = &buffer[start..end];
            if std::mem::take(&mut is_oversized) || line.len() > limit {
                edge_id(line)
                    .filter(|_| !is_request(line))
                    .into_iter()
                    .for_each(|id| connection.settle(id, Err(Failure::TooLarge(limit))));
            } else if !connection.receive(&text(line), None) && !line.trim_ascii().is_empty() {
                tail.add(&buffer[start..=end]);
                if let Some(id) = broken_reply_id(line) {
                    connection.settle(id, Err(Failure::Lost("its reply is not valid JSON".to_owned())));
                }
            }
            start = end + 1;
        }
        if is_last {
            return;
        }
        buffer.drain(..start);
        if buffer.len() > limit.max(2 * EDGE) {
            is_oversized = true;
            buffer.drain(EDGE..buffer.len() - EDGE);
        } else if buffer.is_empty() {
            buffer.shrink_to(2 * READ_SIZE);
        }
    }
}

/// A read that leaves room has emptied the pipe. Telling tokio so spares a second one for each reply.
async fn read_some(pipe: &Receiver, buffer: &mut Vec<u8>) -> io::Result<usize> {
    loop {
        tokio::task::coop::consume_budget().await;
        pipe.readable().await?;
        let mut size = None;
        let outcome = pipe.try_io(|| {
            size = Some(rustix::io::retry_on_intr(|| rustix::io::read(pipe, spare_capacity(buffer)))?);
            if buffer.len() < buffer.capacity() { Err(ErrorKind::WouldBlock.into()) } else { Ok(()) }
        });
        match (size, outcome) {
            (Some(size), _) => return Ok(size),
            (None, Err(error)) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
    }
}

fn text(line: &[u8]) -> std::borrow::Cow<'_, str> {
    // The strict check is several times faster.
    str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Into::into)
}

/// Only for a line that begins as a response does, since a server may also print the requests that it gets.
fn broken_reply_id(line: &[u8]) -> Option<u64> {
    static RESPONSE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*\{[^{\[]*?"(result|error)"\s*:"#).expect("a regex"));
    let is_ours = memchr::memmem::find(line, b"\"jsonrpc\"").is_some();
    (is_ours && RESPONSE.is_match(line)).then(|| edge_id(line)).flatten()
}

/// A server's own requests have ids too, which may equal those of the gateway's.
fn is_request(line: &[u8]) -> bool {
    static REQUEST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*\{[^{\[]*?"method"\s*:"#).expect("a regex"));
    REQUEST.is_match(&line[..line.len().min(EDGE)])
}

/// A response's id comes either before its result or after it.
fn edge_id(line: &[u8]) -> Option<u64> {
    static FIRST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*\{[^{\[]*?"id"\s*:\s*("?\d+)"#).expect("a regex"));
    static LAST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""id"\s*:\s*("?\d+)[^}\]]*\}\s*$"#).expect("a regex"));
    let (head, end) = (&line[..line.len().min(EDGE)], &line[line.len().saturating_sub(EDGE)..]);
    own_id(&text(&FIRST.captures(head).or_else(|| LAST.captures(end))?[1]))
}
