//! `tools/call`: finds the tool, runs it, and logs the call.

use std::sync::Arc;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use serde_json::{Value, json};
use toolgate_manifest::{Effects, nearest};

use super::blocking::blocking;
use super::builtin::Served;
use super::{Catalog, Gateway};
use crate::control::Running;
use crate::handler::Answer;
use crate::protocol::Client;
use crate::protocol::members::Members;
use crate::protocol::message::{INVALID_PARAMS, RpcError};
use crate::store::{Log, Record};
use crate::upstream::{List, Mount};
use crate::{Code, Error, Result};

pub(super) const CALL_TOOL: &str = "custom_call_tool";
const FIND_TOOLS: &str = "custom_find_tools";

#[derive(Clone)]
pub struct ToolCall {
    pub name: String,
    /// Valid JSON, as the client sent it.
    pub arguments: String,
    pub client: Arc<Client>,
}

pub struct ToolResult {
    /// The protocol's `CallToolResult`.
    pub json: String,
    pub is_error: bool,
    /// The approval that the call waits for.
    pub(super) approval_id: Option<String>,
}

/// Who serves a name.
#[derive(PartialEq)]
enum Target {
    Upstream,
    Manifest,
    CallTool,
    FindTools,
}

impl Gateway {
    /// The error is the protocol's: an unknown tool, or an upstream's own.
    pub async fn call_tool(self: &Arc<Self>, mut call: ToolCall) -> Result<ToolResult, RpcError> {
        let catalog = self.catalog_for_call().await;
        let mut target = catalog.target(&call.name).await;
        let is_wrapped = target == Some(Target::CallTool);
        if is_wrapped {
            match catalog.unwrap(&call) {
                Ok(inner) => call = inner,
                Err(error) => return Ok(self.refuse(&call, error)),
            }
            target = catalog.target(&call.name).await;
        }
        match target {
            Some(Target::FindTools) => Box::pin(catalog.learn(List::Tools)).await,
            Some(_) => {}
            None => {
                let error = catalog.unknown(&call);
                let problem = (error.code == Code::NotFound && !is_wrapped).then(|| error.message.clone());
                let result = self.refuse(&call, error);
                return problem.map_or(Ok(result), |problem| Err(RpcError::new(INVALID_PARAMS, problem)));
            }
        }
        loop {
            let merged = catalog.merged();
            let result = match merged.tools.get(&call.name) {
                Some(tool) => self.call_upstream(&catalog, tool, &call).await?,
                None => self.call_builtin(&catalog, call.clone(), None).await,
            };
            match &result.approval_id {
                Some(id) if Box::pin(self.ask_owner(id, &call.client)).await => {}
                _ => return Ok(result),
            }
        }
    }

    /// `note` is for the log.
    pub(super) async fn call_builtin(
        self: &Arc<Self>,
        catalog: &Arc<Catalog>,
        call: ToolCall,
        note: Option<String>,
    ) -> ToolResult {
        let (gateway, catalog) = (self.clone(), catalog.clone());
        let limit = catalog.settings.flow.limits.concurrent_calls;
        let work =
            move || match Running::admit(&gateway.running_calls, limit) {
                Some(_running) => gateway.run_builtin(&catalog, call, note),
                None => ToolResult::failure(Code::Busy.error(format!(
                    "{limit} calls are running (`limits.concurrent_calls`). Try again shortly."
                ))),
            };
        blocking(work).await.unwrap_or_else(ToolResult::failure)
    }

    fn run_builtin(&self, catalog: &Catalog, call: ToolCall, note: Option<String>) -> ToolResult {
        let started = Instant::now();
        let Some(tool) = catalog.toolbox.find(&call.name) else {
            return self.refuse(&call, catalog.unknown(&call));
        };
        let (caller, control) = (&call.client.caller, call.client.control());
        let Served { result, effects, trace } = match serde_json::from_str(&call.arguments) {
            Ok(arguments) => catalog.serve(&self.services, caller, tool, arguments, &control),
            Err(error) => return self.refuse(&call, unreadable(&error)),
        };
        self.services.log.record(Record {
            caller: caller.id.clone(),
            tool: tool.name.to_string(),
            effects,
            arguments: call.arguments,
            error: result.as_ref().err().map(|error| error.code.to_string()),
            duration: started.elapsed(),
            change_id: trace.change_id,
            note: trace.note.or(note),
        });
        result.map_or_else(ToolResult::failure, |answer| ToolResult::of(&answer, false))
    }

    /// Logs a call that never ran.
    pub(super) fn refuse(&self, call: &ToolCall, error: Error) -> ToolResult {
        let name = &call.name[..call.name.floor_char_boundary(100)];
        Entry::begin(&self.services.log, &call.client, name, &call.arguments, Effects::default())
            .end(Some(error.code));
        ToolResult::failure(error)
    }
}

impl Catalog {
    /// Waits for an upstream that may have the tool, and has not yet sent its list.
    async fn target(&self, name: &str) -> Option<Target> {
        let known = self.known_target(name);
        if known.is_some() {
            return known;
        }
        let owners = self.possible_owners(name);
        Box::pin(join_all(owners.map(|mount| mount.upstream.learn_tools_afresh()))).await;
        self.known_target(name)
    }

    /// An upstream's listed name beats a built-in tool's short one.
    fn known_target(&self, name: &str) -> Option<Target> {
        if self.merged().tools.contains_key(name) {
            return Some(Target::Upstream);
        }
        Some(match self.toolbox.find(name)?.name.as_ref() {
            CALL_TOOL => Target::CallTool,
            FIND_TOOLS => Target::FindTools,
            _ => Target::Manifest,
        })
    }

    pub(super) fn possible_owners(&self, name: &str) -> impl Iterator<Item = &Mount> {
        let is_prefix = |prefix: &str| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with("__"));
        self.mounts
            .iter()
            .filter(move |mount| mount.server.prefix.is_empty() || is_prefix(&mount.server.prefix))
    }

    /// The call inside a call of `custom_call_tool`, with the bytes of its arguments unchanged.
    fn unwrap(&self, call: &ToolCall) -> Result<ToolCall> {
        let manifest = self.toolbox.find(CALL_TOOL).expect("it is built in").manifest();
        let given = serde_json::from_str(&call.arguments).map_err(|error| unreadable(&error))?;
        let values =
            manifest.read_arguments(given).map_err(|problem| Code::InvalidArgument.error(problem))?.values;
        let raw = Members::of(&call.arguments)
            .and_then(|given| given.raw("arguments"))
            .and_then(|raw| object_in(raw).ok());
        Ok(ToolCall {
            name: values["name"].as_str().unwrap_or_default().to_owned(),
            arguments: raw.map_or_else(
                || values.get("arguments").map_or("{}".to_owned(), Value::to_string),
                Into::into,
            ),
            client: call.client.clone(),
        })
    }

    fn unknown(&self, call: &ToolCall) -> Error {
        let caller = &call.client.caller;
        let owners =
            self.possible_owners(&call.name).filter(|mount| caller.may_use_upstream(&mount.server.name));
        if let Some(absence) = owners.into_iter().find_map(|mount| mount.upstream.absence()) {
            return absence;
        }
        let name: String = call.name.chars().take(100).collect();
        let tools = self.tools(caller);
        let near = nearest(&name, tools.iter().map(|tool| &*tool.name));
        let hint = near.map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
        Code::NotFound.error(format!("Unknown tool `{name}`.{hint}"))
    }
}

/// `json` if it is an object, or the object that it encodes as a string.
pub(super) fn object_in(json: &str) -> Result<std::borrow::Cow<'_, str>> {
    if json.starts_with('{') {
        return Ok(json.into());
    }
    let encoded = serde_json::from_str::<String>(json).ok().filter(|text| Members::of(text).is_some());
    encoded
        .map(|text| text.trim().to_owned().into())
        .ok_or_else(|| Code::InvalidArgument.error("The arguments must be an object."))
}

pub fn unreadable(error: &serde_json::Error) -> Error {
    Code::InvalidArgument
        .error(format!("The arguments cannot be read as JSON of at most 127 levels: {error}."))
}

/// A request's line in the log. One that is dropped midway is logged as cancelled.
pub(super) struct Entry<'a> {
    log: &'a Log,
    record: Record,
    outcome: Option<Result<Code, &'static str>>,
    started: Instant,
}

impl<'a> Entry<'a> {
    pub fn begin(log: &'a Log, client: &Client, tool: &str, arguments: &str, effects: Effects) -> Self {
        let (caller, tool, arguments) = (client.caller.id.clone(), tool.to_owned(), arguments.to_owned());
        let record = Record { caller, tool, arguments, effects, ..Record::default() };
        Self { log, record, outcome: Some(Ok(Code::Cancelled)), started: Instant::now() }
    }

    pub fn end(mut self, error: Option<Code>) {
        self.outcome = error.map(Ok);
    }

    /// For a failure that the upstream itself reports.
    pub fn end_in_upstream_error(mut self) {
        self.outcome = Some(Err("UPSTREAM_ERROR"));
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let error = self.outcome.map(|outcome| outcome.map_or_else(str::to_owned, |code| code.to_string()));
        self.log.record(Record {
            error,
            duration: self.started.elapsed(),
            ..std::mem::take(&mut self.record)
        });
    }
}

impl ToolResult {
    pub fn failure(error: Error) -> Self {
        let id = error.details.get("approvalId").filter(|_| error.code == Code::ApprovalRequired);
        let approval_id = id.and_then(Value::as_str).map(str::to_owned);
        Self { approval_id, ..Self::of(&Answer::failure(error), true) }
    }

    fn of(answer: &Answer, is_error: bool) -> Self {
        let text = serde_json::to_string(&answer.text()).expect("text is JSON");
        let media = answer.media.as_ref().map_or(String::new(), |media| {
            let kind = media.mime_type.split('/').next();
            let data = Value::from(BASE64_STANDARD.encode(&media.bytes));
            format!(",{}", json!({ "type": kind, "data": data, "mimeType": media.mime_type }))
        });
        let flag = if is_error { r#","isError":true"# } else { "" };
        Self {
            json: [r#"{"content":[{"type":"text","text":"#, &text, "}", &media, "]", flag, "}"].concat(),
            is_error,
            approval_id: None,
        }
    }
}
