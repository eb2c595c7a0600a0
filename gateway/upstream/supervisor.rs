//! Keeps one server connected: starts it, notices when it dies or hangs, and starts it again.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::connection::{Connection, Failure, Link, Request};
use super::handshake::{Era, Introduction, Rebuff};
use super::health::Tail;
use super::subscription::Subscribed;
use super::{List, Offer, Surroundings, pipe, remote};
use crate::config::servers::{Launch, Server};
use crate::protocol::members::Object;

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A call waits for a restart that is due this soon.
const SHORT_WAIT: Duration = Duration::from_secs(1);
/// A connection that lasts this long resets the backoff.
const STABLE_TIME: Duration = Duration::from_secs(30);
const PING_TIME: Duration = Duration::from_secs(5);
/// Not every remote server says when its lists change.
const REMOTE_REFRESH: Duration = Duration::from_secs(300);
const REFRESH_PAUSE: Duration = Duration::from_millis(50);

pub struct Upstream {
    pub name: Arc<str>,
    pub(super) launch: Launch,
    pub(super) surroundings: Arc<Surroundings>,
    pub(super) state: watch::Sender<State>,
    pub(super) stderr: Arc<Tail>,
    pub(super) subscriptions: Mutex<HashMap<String, Subscribed>>,
    pub(super) running_calls: AtomicUsize,
    started: OnceLock<Instant>,
    cache_read: Once,
    pub(super) saving: Mutex<()>,
    is_wanted: Notify,
    /// Ends when the server that this one replaces has let go of its files and ports.
    predecessor: Option<CancellationToken>,
    stopping: CancellationToken,
    pub(super) stopped: CancellationToken,
}

#[derive(Default)]
pub(super) struct State {
    pub phase: Phase,
    pub offer: Arc<Offer>,
    /// Why the last connection ended.
    pub problem: Option<String>,
    pub restarts: usize,
    failed_starts: usize,
    /// Whether the tools come from the server, and not from the cache.
    has_listed: bool,
}

#[derive(Default)]
pub(super) enum Phase {
    #[default]
    Idle,
    Starting,
    Ready(Arc<Connection>),
    Down {
        until: Instant,
    },
    Stopped,
}

/// A connection, and the task that ends with its processes.
struct Open(Arc<Connection>, Option<JoinHandle<()>>);

impl Upstream {
    pub(super) fn new(
        server: &Server,
        surroundings: Arc<Surroundings>,
        predecessor: Option<&Self>,
    ) -> Arc<Self> {
        let (state, stderr, running_calls, started, is_wanted, stopping, stopped) = Default::default();
        Arc::new(Self {
            name: server.name.as_str().into(),
            launch: server.launch.clone(),
            surroundings,
            state,
            stderr,
            subscriptions: Mutex::default(),
            running_calls,
            started,
            cache_read: Once::new(),
            saving: Mutex::default(),
            is_wanted,
            predecessor: predecessor.map(|old| old.stopped.clone()),
            stopping,
            stopped,
        })
    }

    /// As the server last listed it, in this process or an earlier one.
    pub fn offer(&self) -> Arc<Offer> {
        self.cache_read.call_once(|| {
            self.cached_offer()
                .into_iter()
                .for_each(|offer| self.state.send_modify(|state| state.offer = offer));
        });
        self.state.borrow().offer.clone()
    }

    /// Does nothing after the first time.
    pub fn start(self: &Arc<Self>) {
        self.started.get_or_init(|| {
            self.set_phase(Phase::Starting);
            tokio::spawn(self.clone().supervise());
            Instant::now()
        });
    }

    pub(super) fn stop(&self) {
        self.stopping.cancel();
        if self.started.set(Instant::now()).is_ok() {
            self.set_phase(Phase::Stopped);
            self.stopped.cancel();
        }
    }

    /// Whether an edit to the configuration has replaced or removed it.
    pub fn is_stopped(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// Waits until a list is known or the first start has failed, but at most `patience` from that start.
    pub async fn learn(self: &Arc<Self>, list: List, patience: Duration) {
        if self.offer().is_known(list) {
            return;
        }
        self.start();
        // Otherwise a server that never comes up would delay the first list of every run.
        if !self.offer().is_known(List::Tools) && self.has_stalled() {
            return;
        }
        let deadline = *self.started.wait() + patience;
        let is_settled = |state: &State| {
            state.offer.is_known(list) || state.problem.is_some() || matches!(state.phase, Phase::Stopped)
        };
        let _ = tokio::time::timeout_at(deadline, self.state.subscribe().wait_for(is_settled)).await;
    }

    /// For a name that the cache lacks: waits for the server's own list, or for its first start to fail.
    pub async fn learn_tools_afresh(self: &Arc<Self>) {
        self.start();
        let is_settled = |state: &State| {
            state.has_listed || state.problem.is_some() || matches!(state.phase, Phase::Stopped)
        };
        let _ = timeout(self.startup_time(), self.state.subscribe().wait_for(is_settled)).await;
    }

    /// Asks the server itself, whatever the cache says.
    pub async fn probe(self: &Arc<Self>) {
        if let Ok(connection) = self.connection().await {
            self.refresh(&connection).await;
        }
    }

    pub(super) fn ready_connection(&self) -> Option<Arc<Connection>> {
        match &self.state.borrow().phase {
            Phase::Ready(connection) if !connection.closed.is_cancelled() => Some(connection.clone()),
            _ => None,
        }
    }

    /// Waits through a start that is under way or nearly due.
    pub(super) async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>, String> {
        self.start();
        let mut states = self.state.subscribe();
        let failed_before = states.borrow().failed_starts;
        let is_remote = matches!(self.launch, Launch::Remote(_));
        loop {
            {
                let state = states.borrow_and_update();
                let problem = || state.problem.clone().unwrap_or_default();
                match &state.phase {
                    Phase::Ready(connection) if !connection.closed.is_cancelled() => {
                        return Ok(connection.clone());
                    }
                    Phase::Stopped => {
                        return Err("it was stopped, or its configuration has changed".to_owned());
                    }
                    _ if state.failed_starts > failed_before => return Err(problem()),
                    Phase::Down { .. } if is_remote => self.is_wanted.notify_waiters(),
                    Phase::Down { until } if *until > Instant::now() + SHORT_WAIT => return Err(problem()),
                    _ => {}
                }
            }
            let _ = timeout(SHORT_WAIT, states.changed()).await;
        }
    }

    /// After a call has timed out. New calls wait until it is clear whether the server still answers.
    pub(super) fn suspect(&self, connection: &Arc<Connection>) {
        self.state.send_modify(|state| {
            if matches!(&state.phase, Phase::Ready(ready) if Arc::ptr_eq(ready, connection)) {
                state.phase = Phase::Starting;
                connection.is_suspect.notify_one();
            }
        });
    }

    fn set_phase(&self, phase: Phase) {
        self.state.send_modify(|state| state.phase = phase);
    }

    pub(super) fn startup_time(&self) -> Duration {
        self.surroundings.settings().servers.get(&self.name).map_or(PING_TIME, |server| server.startup_time)
    }

    async fn supervise(self: Arc<Self>) {
        if let Some(predecessor) = &self.predecessor {
            predecessor.cancelled().await;
        }
        let (mut era, mut backoff) = (self.offer().introduction.era(), Duration::ZERO);
        loop {
            let (mut open, began) = (None, Instant::now());
            let ending = self.stopping.run_until_cancelled(self.run(&mut open, &mut era)).await;
            let has_served = open.as_ref().is_some_and(|open| open.0.has_served.load(Ordering::Relaxed));
            let Some((has_started, problem)) = ending else {
                Open::close(open, "it was stopped, or its configuration has changed").await;
                break;
            };
            let was_stable = has_served || (has_started && began.elapsed() > STABLE_TIME);
            backoff =
                if was_stable { Duration::ZERO } else { (backoff * 2).clamp(FIRST_BACKOFF, LONGEST_BACKOFF) };
            let until = Instant::now() + backoff;
            self.state.send_modify(|state| {
                if state.problem.as_ref() != Some(&problem) && self.surroundings.eager.get().is_some() {
                    crate::warn(format_args!(
                        "the upstream `{}` is down: {}",
                        self.name,
                        problem.replace(char::is_control, " ")
                    ));
                }
                state.failed_starts += usize::from(!has_started);
                (state.phase, state.problem) = (Phase::Down { until }, Some(problem.clone()));
            });
            Open::close(open, &problem).await;
            tokio::select! {
                () = self.stopping.cancelled() => break,
                () = tokio::time::sleep_until(until) => {}
                // Another try costs a remote server little, so a call can bring it forward.
                () = async { sleep(FIRST_BACKOFF).await; self.is_wanted.notified().await } => {}
            }
            self.state
                .send_modify(|state| (state.phase, state.restarts) = (Phase::Starting, state.restarts + 1));
        }
        self.set_phase(Phase::Stopped);
        self.stopped.cancel();
    }

    /// One connection's life. Returns whether the server started, and why it ended.
    async fn run(self: &Arc<Self>, open: &mut Option<Open>, era: &mut Era) -> (bool, String) {
        let patience = self.startup_time();
        let (connection, introduction) = match timeout(patience, self.connect(open, era, patience)).await {
            Ok(Ok(connected)) => connected,
            Ok(Err(problem)) => return (false, problem),
            Err(_) => {
                *era = None;
                let upstream = self.clone();
                let _ = tokio::task::spawn_blocking(move || upstream.note_stall()).await;
                return (false, format!("it did not start within {patience:?} (`startup_timeout_sec`)"));
            }
        };
        *era = introduction.era();
        self.publish(|offer| offer.introduction = introduction);
        self.set_phase(Phase::Ready(connection.clone()));
        let duties = async {
            tokio::join!(
                self.listen(&connection),
                self.keep_lists(&connection),
                self.renew_subscriptions(&connection),
                self.check_on_request(&connection),
            )
        };
        connection.closed.run_until_cancelled(duties).await;
        (true, connection.problem.get().cloned().unwrap_or_default())
    }

    async fn connect(
        &self,
        open: &mut Option<Open>,
        era: &mut Era,
        patience: Duration,
    ) -> Result<(Arc<Connection>, Introduction), String> {
        for _ in 0..2 {
            let opened = match &self.launch {
                Launch::Command(command) => {
                    pipe::open(self, command).await.map(|(link, task)| Open(link, Some(task)))
                }
                Launch::Remote(config) => remote::open(self, config).await.map(|link| Open(link, None)),
            };
            let connection = open.insert(opened?).0.clone();
            match connection.shake_hands(*era, patience).await {
                Ok(introduction) => return Ok((connection, introduction)),
                Err(Rebuff::Failed(failure)) => return Err(failure.to_string()),
                Err(Rebuff::TryAgain { is_modern }) => *era = Some(is_modern),
            }
            Open::close(open.take(), "it is starting again").await;
        }
        Err("it answers neither `server/discover` nor `initialize`".to_owned())
    }

    fn publish(&self, change: impl FnOnce(&mut Offer)) {
        let mut offer = Offer::clone(&self.offer());
        change(&mut offer);
        if offer != *self.offer() {
            self.state.send_modify(|state| state.offer = offer.into());
            self.surroundings.changes.send_modify(|count| *count += 1);
        }
    }

    async fn keep_lists(self: &Arc<Self>, connection: &Arc<Connection>) {
        let mut retry = Duration::ZERO;
        loop {
            let is_whole = self.refresh(connection).await;
            sleep(REFRESH_PAUSE).await;
            retry = if is_whole { Duration::ZERO } else { (retry * 2).clamp(FIRST_BACKOFF, REMOTE_REFRESH) };
            match self.launch {
                _ if !is_whole => drop(timeout(retry, connection.lists_changed.notified()).await),
                Launch::Remote(_) => drop(timeout(REMOTE_REFRESH, connection.lists_changed.notified()).await),
                Launch::Command(_) => connection.lists_changed.notified().await,
            }
        }
    }

    /// Each list is published as it arrives, so a slow one holds up no other. Returns whether all arrived.
    async fn refresh(self: &Arc<Self>, connection: &Arc<Connection>) -> bool {
        let (before, patience) = (self.offer(), self.startup_time());
        let fetch = async |list: List| {
            let fetched = connection.fetch(list, &before, patience).await;
            let has_arrived = fetched.is_ok();
            match fetched {
                Ok(items) => {
                    self.publish(|offer| offer.lists[list as usize] = Some(items.into()));
                    if list == List::Tools {
                        self.state.send_modify(|state| (state.has_listed, state.problem) = (true, None));
                    }
                }
                Err(_) if before.is_known(list) || connection.closed.is_cancelled() => {}
                Err(failure) if list == List::Tools => {
                    connection.abandon(format!("it cannot list its tools: {failure}"))
                }
                Err(_) => self.publish(|offer| offer.lists[list as usize] = Some([].into())),
            }
            has_arrived
        };
        let arrivals = join_all(List::ALL.map(fetch)).await;
        let upstream = self.clone();
        if self.state.borrow().has_listed {
            let _ = tokio::task::spawn_blocking(move || upstream.save()).await;
        }
        !arrivals.contains(&false)
    }

    async fn check_on_request(&self, connection: &Arc<Connection>) {
        loop {
            connection.is_suspect.notified().await;
            let method = if connection.is_modern() { "server/discover" } else { "ping" };
            let tool_time =
                self.surroundings.settings().servers.get(&self.name).map(|server| server.tool_time);
            let patience = tool_time.unwrap_or(PING_TIME).clamp(SHORT_WAIT * 2, PING_TIME);
            match connection.request(Request::new(method, Object::default()), patience).await {
                Err(Failure::Timeout(_)) => return connection.abandon("it stopped answering"),
                _ => self.set_phase(Phase::Ready(connection.clone())),
            }
            // Any that came meanwhile have not reached the server.
            self.renew_subscriptions(connection).await;
        }
    }
}

impl Open {
    async fn close(open: Option<Self>, problem: &str) {
        let Some(Self(connection, task)) = open else { return };
        let has_own_streams =
            matches!(&connection.link, Link::Remote(remote) if remote.endpoint.get().is_none());
        if !(has_own_streams && connection.closed.is_cancelled()) {
            connection.close(problem);
            connection.end_session().await;
        }
        if let Some(task) = task {
            let _ = task.await;
        }
    }
}
