//! The client of one request, as the code that serves the request sees it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use super::members::{Members, Object, quote};
use super::message::{self, INTERNAL_ERROR, MISSING_CAPABILITY, RpcError};
use super::revision::Capabilities;
use crate::caller::Caller;
use crate::control::{Control, Progress, Reporter};

/// Sends a message to a client.
pub type Outbox = Arc<dyn Fn(String) + Send + Sync>;
/// A result as JSON, or an error.
pub type Outcome = Result<String, RpcError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

impl LogLevel {
    pub fn json(self) -> String {
        serde_json::to_string(&self).expect("a level is a word")
    }

    /// Of the parameters of `notifications/message`.
    pub fn of(params: &str) -> Self {
        Members::of(params).and_then(|params| params.get("level")).unwrap_or(Self::Info)
    }
}

pub struct Client {
    pub caller: Arc<Caller>,
    /// Requests of one caller with the same session come from the same client.
    pub session: Option<Arc<str>>,
    pub is_modern: bool,
    pub capabilities: Capabilities,
    pub cancel: CancellationToken,
    /// The members of `_meta` that are not about this connection, such as trace ids.
    pub meta: Object,
    /// `inputResponses` and `requestState`, when they are an upstream's business.
    pub continuation: Vec<(&'static str, String)>,
    pub(crate) line: Mutex<Line>,
    pub(crate) questions: Option<Arc<Questions>>,
}

/// Where notifications go. A stateless client opens a new line with each round of a request.
#[derive(Clone, Default)]
pub(crate) struct Line {
    pub outbox: Option<Outbox>,
    pub progress_token: Option<Box<str>>,
    pub log_level: Option<LogLevel>,
}

impl Client {
    /// One that hears nothing and cannot be asked.
    pub fn detached(caller: Arc<Caller>) -> Self {
        Self {
            caller,
            session: None,
            is_modern: false,
            capabilities: Capabilities::default(),
            cancel: CancellationToken::new(),
            meta: Object::default(),
            continuation: Vec::new(),
            line: Mutex::default(),
            questions: None,
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (self.session.is_some() && self.session == other.session && self.caller.id == other.caller.id)
    }

    pub fn wants_progress(&self) -> bool {
        self.line.lock().progress_token.is_some()
    }

    pub fn log_level(&self) -> Option<LogLevel> {
        self.line.lock().log_level
    }

    pub fn control(self: &Arc<Self>) -> Control {
        let reporter = self.wants_progress().then(|| {
            let client = self.clone();
            Arc::new(move |Progress { done, total, message }: Progress<'_>| {
                let (done, message) = (done.to_string(), quote(message));
                let params = Members::default().with("progress", &done).with("message", &message);
                match total {
                    Some(total) => client.report_progress(params.with("total", &total.to_string())),
                    None => client.report_progress(params),
                }
            }) as Reporter
        });
        Control { cancel: self.cancel.clone(), reporter }
    }

    pub fn report_progress(&self, params: Members<'_>) {
        let token = self.line.lock().progress_token.clone();
        if let Some(token) = token {
            self.notify("notifications/progress", &params.with("progressToken", &token).json());
        }
    }

    /// A stateless client gets log messages only if it has named a level.
    pub fn log(&self, params: &str) {
        if self.log_level().map_or(!self.is_modern, |least| LogLevel::of(params) >= least) {
            self.notify("notifications/message", params);
        }
    }

    pub fn notify(&self, method: &str, params: &str) {
        self.send(message::notification(method, params));
    }

    fn send(&self, message: String) {
        let outbox = self.line.lock().outbox.clone();
        outbox.into_iter().for_each(|outbox| outbox(message.clone()));
    }

    /// Makes a request of the client: an elicitation, a sampling or a list of its roots.
    pub async fn ask(&self, method: &str, params: &str) -> Outcome {
        let needed = Capabilities::needed_for(method, params)?;
        let Some(questions) = self.questions.as_ref().filter(|_| self.capabilities.include(needed)) else {
            let error = RpcError::new(MISSING_CAPABILITY, format!("The client does not support `{method}`."));
            return Err(error.with_data(&json!({ "requiredCapabilities": needed.declaration() })));
        };
        let (sender, answer) = oneshot::channel();
        let id = format!("toolgate-{}", questions.serial.fetch_add(1, Ordering::Relaxed));
        let question = Question {
            owner: (self.caller.id.clone(), self.session.clone()),
            request: Object::default().with("method", &quote(method)).with("params", params).finish(),
            answer: sender,
        };
        questions.open.lock().insert(id.clone(), question);
        let _withdrawal = Withdrawal { client: self, questions, id: &id };
        match self.is_modern {
            true => questions.news.notify_one(),
            false => self.send(message::request(&quote(&id), method, params)),
        }
        let answer = self.cancel.run_until_cancelled(answer).await.and_then(Result::ok);
        answer.unwrap_or_else(|| Err(RpcError::new(INTERNAL_ERROR, "The client left without an answer.")))
    }
}

/// Requests that wait for a client's answer. Those to stateless clients are kept for each call.
#[derive(Default)]
pub(crate) struct Questions {
    open: Mutex<HashMap<String, Question>>,
    serial: AtomicU64,
    pub news: Notify,
}

struct Question {
    /// The caller and its session.
    owner: (String, Option<Arc<str>>),
    request: String,
    answer: oneshot::Sender<Outcome>,
}

impl Questions {
    /// Only the client that was asked can answer.
    pub fn answer(&self, caller: &Caller, session: Option<&str>, id: &str, outcome: Outcome) {
        let mut open = self.open.lock();
        let is_theirs =
            |question: &Question| question.owner.0 == caller.id && question.owner.1.as_deref() == session;
        if open.get(id).is_some_and(is_theirs)
            && let Some(question) = open.remove(id)
        {
            let _ = question.answer.send(outcome);
        }
    }

    /// As `inputRequests`.
    pub fn unanswered(&self) -> Object {
        let open = self.open.lock();
        open.iter().fold(Object::default(), |all, (id, question)| all.with(id, &question.request))
    }

    pub fn abandon(&self) {
        self.open.lock().clear();
    }
}

/// Takes back a question whose answer nobody waits for any more.
struct Withdrawal<'a> {
    client: &'a Client,
    questions: &'a Questions,
    id: &'a str,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        let was_open = self.questions.open.lock().remove(self.id).is_some();
        if was_open && !self.client.is_modern {
            self.client.notify("notifications/cancelled", &json!({ "requestId": self.id }).to_string());
        }
    }
}
