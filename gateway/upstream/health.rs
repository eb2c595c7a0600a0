//! How an upstream is doing, for the owner and for a failed call.

use std::fmt::{self, Display};

use parking_lot::Mutex;
use serde::Serialize;

use super::supervisor::Phase;
use super::{List, MOST_ITEMS, Upstream};
use crate::config::servers::{Launch, Server};
use crate::{Code, Error, secrets};

const TAIL_BYTES: usize = 2000;
/// A shorter value would also match ordinary text.
const SHORTEST_SECRET: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Disabled,
    /// Nothing has needed it yet.
    Idle,
    Starting,
    Ready,
    Down,
}

impl Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub name: String,
    /// The command or the URL, with secrets masked.
    pub target: String,
    pub status: Status,
    /// The revision that it last spoke.
    pub protocol: Option<String>,
    pub tools: usize,
    pub prompts: usize,
    pub resources: usize,
    /// Whether one of its lists has reached the limit.
    pub is_cut: bool,
    pub restarts: usize,
    /// Why it is down.
    pub problem: Option<String>,
    /// The tail, with secrets masked.
    pub stderr: String,
    /// Tools that are not offered, each with the reason.
    pub set_aside: Vec<(String, String)>,
}

impl Health {
    pub fn of(server: &Server, upstream: Option<&Upstream>) -> Self {
        let target = match &server.launch {
            Launch::Command(command) => {
                [std::slice::from_ref(&command.program), &command.args].concat().join(" ")
            }
            Launch::Remote(remote) => match remote.address() {
                // A key can be anywhere after the host.
                Ok(url) => url.origin().ascii_serialization(),
                Err(_) => remote.url.clone(),
            },
        };
        let health =
            Self { name: server.name.clone(), target: secrets::mask(&target).into(), ..Self::default() };
        let Some(upstream) = upstream else { return health };
        let offer = upstream.offer();
        let state = upstream.state.borrow();
        let status = match state.phase {
            Phase::Idle | Phase::Stopped => Status::Idle,
            Phase::Ready(_) => Status::Ready,
            Phase::Starting if state.problem.is_none() => Status::Starting,
            Phase::Starting | Phase::Down { .. } => Status::Down,
        };
        Self {
            status,
            protocol: Some(offer.introduction.version.clone()).filter(|version| !version.is_empty()),
            tools: offer.items(List::Tools).len(),
            prompts: offer.items(List::Prompts).len(),
            resources: offer.items(List::Resources).len() + offer.items(List::Templates).len(),
            is_cut: List::ALL.iter().any(|list| offer.items(*list).len() == MOST_ITEMS),
            restarts: state.restarts,
            problem: state.problem.clone().filter(|_| status == Status::Down),
            stderr: upstream.stderr.text(),
            ..health
        }
    }
}

impl Display for Health {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.status)?;
        match &self.problem {
            Some(problem) => write!(out, ": {problem}")?,
            None if self.protocol.is_some() => write!(out, ", {} tools", self.tools)?,
            None => {}
        }
        match self.set_aside.len() {
            0 => Ok(()),
            count => write!(out, ", {count} set aside"),
        }
    }
}

impl Upstream {
    pub(super) fn unavailable(&self, problem: &str, next_step: &str) -> Error {
        let stderr = self.stderr.text();
        let pointer = if stderr.is_empty() { "" } else { " The end of its stderr follows." };
        let problem = problem.trim_end_matches('.');
        Code::UpstreamUnavailable
            .error(format!("The upstream `{}` is unavailable: {problem}. {next_step}{pointer}", self.name))
            .with("upstream", &*self.name)
            .with_body(stderr)
    }

    /// Why nothing is known of its tools, if that is so.
    pub fn absence(&self) -> Option<Error> {
        let is_known = self.offer().is_known(List::Tools);
        let problem =
            self.state.borrow().problem.clone().unwrap_or_else(|| "it is still starting".to_owned());
        (!is_known).then(|| self.unavailable(&problem, "The call was not made. Try again later."))
    }
}

/// The end of what a server has written to stderr, and of what it wrote to stdout that was no message.
#[derive(Default)]
pub(super) struct Tail(Mutex<(Vec<u8>, Vec<String>)>);

impl Tail {
    /// `secrets` are the values that a new process gets. What the last one wrote stays.
    pub fn begin(&self, secrets: Vec<String>) {
        self.0.lock().1 = secrets;
    }

    pub fn add(&self, bytes: &[u8]) {
        // Twice as much as is shown, so that a secret is masked before the cut goes through it.
        let kept = &mut self.0.lock().0;
        kept.extend_from_slice(&bytes[bytes.len().saturating_sub(2 * TAIL_BYTES)..]);
        kept.drain(..kept.len().saturating_sub(2 * TAIL_BYTES));
    }

    pub fn text(&self) -> String {
        let (bytes, mut values) = self.0.lock().clone();
        let text = crate::process::plain_text(&bytes);
        values.retain(|value| value.len() >= SHORTEST_SECRET && !value.starts_with('/'));
        let text = values.iter().fold(text, |text, value| text.replace(value, "***"));
        let text = secrets::mask(&text);
        text[text.ceil_char_boundary(text.len().saturating_sub(TAIL_BYTES))..].trim().to_owned()
    }
}
