//! Answers each method of the protocol.

use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::rounds::{self, Work};
use super::{Pending, subscriptions};
use crate::catalog::{Completion, ToolCall};
use crate::protocol::client::{Client, Line, Outcome};
use crate::protocol::members::{Members, Object};
use crate::protocol::message::{INVALID_PARAMS, RpcError};
use crate::protocol::revision::{self, Capabilities, IDENTITY, LEGACY, Params};
use crate::upstream::List;

/// A list differs by caller, and changes with the configuration.
const LIST_HINTS: &[(&str, &str)] = &[("ttlMs", "5000"), ("cacheScope", r#""private""#)];
const READ_HINTS: &[(&str, &str)] = &[("ttlMs", "0"), ("cacheScope", r#""private""#)];

impl Pending {
    /// The result, as JSON.
    pub async fn answer(&mut self) -> Outcome {
        let is_modern = self.exchange.is_modern;
        if is_modern {
            self.params.check_modern()?;
        }
        let (result, hints) = match self.method.as_str() {
            "tools/call" | "prompts/get" => (self.perform().await?, &[][..]),
            "resources/read" => (self.perform().await?, READ_HINTS),
            // Boxed, so that their size does not weigh on every call.
            _ => Box::pin(self.inform()).await?,
        };
        Ok(if is_modern { stamp(&result, hints) } else { result })
    }

    /// The methods that never turn to the client.
    async fn inform(&mut self) -> Result<(String, &'static [(&'static str, &'static str)]), RpcError> {
        let result = match (self.method.as_str(), self.exchange.is_modern) {
            ("tools/list", _) => return Ok((self.list(List::Tools).await?, LIST_HINTS)),
            ("prompts/list", _) => return Ok((self.list(List::Prompts).await?, LIST_HINTS)),
            ("resources/list", _) => return Ok((self.list(List::Resources).await?, LIST_HINTS)),
            ("resources/templates/list", _) => return Ok((self.list(List::Templates).await?, LIST_HINTS)),
            ("server/discover", true) => {
                return Ok((
                    self.introduction("supportedVersions", json!(revision::supported())),
                    LIST_HINTS,
                ));
            }
            ("initialize", false) => {
                let wanted = self.params.protocol_version.as_deref();
                let version =
                    LEGACY.into_iter().find(|version| Some(*version) == wanted).unwrap_or(LEGACY[0]);
                let introduction = self.introduction("protocolVersion", json!(version));
                Members::of(&introduction).unwrap_or_default().with("serverInfo", IDENTITY).json()
            }
            ("completion/complete", _) => {
                let completion = Completion {
                    reference: text(required(self.params.reference.take(), "ref")?),
                    argument: text(required(self.params.argument.take(), "argument")?),
                    context: self.params.context.take().map(text),
                };
                let client = self.client();
                self.server.gateway.complete(completion, client).await?
            }
            ("subscriptions/listen", true) => {
                let filter = required(self.params.notifications.take(), "notifications")?;
                subscriptions::listen(self, filter.get()).await?
            }
            ("ping", false) => "{}".to_owned(),
            ("logging/setLevel" | "resources/subscribe" | "resources/unsubscribe", false) => {
                self.change_interests().await?;
                "{}".to_owned()
            }
            (method, _) => return Err(revision::unknown_method(method)),
        };
        Ok((result, &[]))
    }

    async fn list(&self, list: List) -> Outcome {
        if self.params.cursor.as_ref().is_some_and(|cursor| !cursor.is_empty()) {
            return Err(RpcError::new(INVALID_PARAMS, "Unknown cursor: the first page is the whole list."));
        }
        let items = self.server.gateway.list(list, &self.exchange.caller).await;
        Ok(Object::default().with(list.key(), &items).finish())
    }

    fn introduction(&self, key: &str, versions: Value) -> String {
        let introduction = json!({
            key: versions,
            "capabilities": {
                "tools": { "listChanged": true },
                "prompts": { "listChanged": true },
                "resources": { "listChanged": true, "subscribe": true },
                "completions": {},
                "logging": {},
            },
            "instructions": self.server.gateway.instructions(&self.exchange.caller),
        });
        introduction.to_string()
    }

    async fn change_interests(&mut self) -> Result<(), RpcError> {
        let interests = self.server.sessions.open(&self.exchange);
        if self.method == "logging/setLevel" {
            *interests.log_level.lock() = Some(required(self.params.level, "level")?);
            return Ok(());
        }
        let uri = required(self.params.uri.take(), "uri")?;
        if self.method == "resources/subscribe" {
            return interests.subscribe(&self.server.gateway, &self.exchange.caller, uri).await;
        }
        interests.unsubscribe(&uri);
        Ok(())
    }

    /// The methods that may need the client's input.
    async fn perform(&mut self) -> Outcome {
        let subject = match self.method.as_str() {
            "resources/read" => required(self.params.uri.take(), "uri")?,
            _ => required(self.params.name.take(), "name")?,
        };
        let arguments = self.params.arguments.take().map_or_else(|| "{}".to_owned(), text);
        if let Some(state) = self.params.request_state.take_if(|state| rounds::is_ours(state)) {
            let request = rounds::fingerprint(self, &subject, &arguments);
            let line = self.line();
            return Box::pin(rounds::resume(self, &state, request, line)).await;
        }
        let client = self.client();
        let has_rounds = client.is_modern && client.questions.is_some();
        let request = has_rounds.then(|| (rounds::fingerprint(self, &subject, &arguments), client.clone()));
        let gateway = self.server.gateway.clone();
        let work: Work = match self.method.as_str() {
            "tools/call" => Box::pin(async move {
                Ok(gateway.call_tool(ToolCall { name: subject, arguments, client }).await?.json)
            }),
            "prompts/get" => Box::pin(async move { gateway.get_prompt(subject, arguments, client).await }),
            _ => Box::pin(async move { gateway.read_resource(subject, client).await }),
        };
        match request {
            Some((request, client)) => rounds::begin(self, request, client, work).await,
            None => work.await,
        }
    }

    fn line(&mut self) -> Line {
        let log_level = match self.exchange.is_modern {
            true => self.params.meta.log_level,
            false => self.server.sessions.log_level(&self.exchange),
        };
        let outbox = Some(self.exchange.outbox.clone());
        Line { outbox, progress_token: self.params.meta.progress_token.take(), log_level }
    }

    fn client(&mut self) -> Arc<Client> {
        let line = self.line().into();
        let Self { exchange, params: Params { meta, input_responses, request_state, .. }, .. } = self;
        let is_modern = exchange.is_modern;
        let capabilities = meta.capabilities.filter(|_| is_modern).unwrap_or(exchange.capabilities);
        let can_answer = capabilities != Capabilities::default() && !self.server.closing.is_cancelled();
        let continuation = [
            ("inputResponses", input_responses.take().map(text)),
            ("requestState", request_state.as_deref().map(crate::protocol::members::quote)),
        ];
        Arc::new(Client {
            caller: exchange.caller.clone(),
            session: exchange.session.clone(),
            is_modern,
            capabilities,
            cancel: self.cancel.clone(),
            meta: std::mem::take(&mut meta.rest),
            continuation: continuation.into_iter().filter_map(|(key, json)| Some((key, json?))).collect(),
            line,
            questions: can_answer
                .then(|| if is_modern { Arc::default() } else { self.server.questions.clone() }),
        })
    }
}

fn required<T>(value: Option<T>, name: &str) -> Result<T, RpcError> {
    value.ok_or_else(|| RpcError::new(INVALID_PARAMS, format!("`{name}` is required.")))
}

fn text(json: Box<RawValue>) -> String {
    Box::<str>::from(json).into()
}

/// Adds what the stateless revision requires of a result, where the result lacks it.
fn stamp(result: &str, hints: &[(&str, &str)]) -> String {
    const META: &str = concat!(
        r#"{"io.modelcontextprotocol/serverInfo":{"name":"toolgate","version":""#,
        env!("CARGO_PKG_VERSION"),
        r#""}}"#
    );
    let fields = [("resultType", r#""complete""#), ("_meta", META)].into_iter().chain(hints.iter().copied());
    // Nearly always a search settles it, which costs far less than parsing.
    let may_have_some = fields.clone().any(|(key, _)| result.contains(key));
    let present = may_have_some.then(|| Members::of(result)).flatten().unwrap_or_default();
    let missing = fields.filter(|(key, _)| present.iter().all(|(name, _)| name != *key));
    let added = missing.fold(Object::default(), |added, (key, json)| added.with(key, json));
    if added.is_empty() {
        return result.to_owned();
    }
    let (added, rest) = (added.finish(), &result[1..]);
    let comma = if rest.trim_start() == "}" { "" } else { "," };
    [&added[..added.len() - 1], comma, rest].concat()
}
