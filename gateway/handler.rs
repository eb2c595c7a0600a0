//! What generated code and handlers are written against.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use toolgate_manifest::{Compact, Effect, Profile};

use crate::caller::Caller;
use crate::control::Control;
use crate::mandate::Mandate;
use crate::services::Services;
use crate::settings::Settings;
use crate::workspace::Projects;
use crate::{Code, Error, Result};

pub type Values = Map<String, Value>;
pub type Handler = fn(&Call<'_>, Values) -> Result<Answer>;
pub type Outcome<H> = Result<Reply<H>>;

/// A tool as the build registers it.
pub struct Entry {
    pub file: &'static str,
    pub name: &'static str,
    pub compact: Compact,
    /// The checked manifest, as JSON.
    pub manifest: &'static str,
    /// For each profile that offers it: its JSON in `tools/list` on default settings, and its effects.
    pub listings: [Option<(&'static str, &'static [Effect])>; 3],
    /// One for each operation. Empty for a `route` or `run` tool.
    pub handlers: &'static [Handler],
}

/// Everything about one call. Handlers see it only through capabilities.
pub struct Call<'a> {
    pub services: &'a Arc<Services>,
    pub settings: &'a Arc<Settings>,
    pub caller: &'a Caller,
    pub control: &'a Control,
    pub profile: Profile,
    pub tool: &'a str,
    pub projects: Projects<'a>,
    /// The names, descriptions and schemas of the caller's tools that best fit a query.
    pub find_tools: &'a (dyn Fn(&str, usize) -> Vec<Value> + Sync),
    pub trace: Mutex<Trace>,
}

impl<'a> Call<'a> {
    pub fn mandate(&self) -> Mandate<'a> {
        let Self { services, settings, caller, control, profile, projects, .. } = *self;
        Mandate { settings, store: &services.store, caller, control, profile, projects }
    }
}

/// What the log learns from inside a call.
#[derive(Default)]
pub struct Trace {
    pub change_id: Option<String>,
    /// Something that the owner should know about.
    pub note: Option<String>,
}

/// A handler's result, with the header type that its manifest declares.
pub struct Reply<H> {
    pub header: H,
    pub body: String,
    pub media: Option<Media>,
}

impl<H> Reply<H> {
    pub fn new(header: H, body: impl Into<String>) -> Self {
        Self { header, body: body.into(), media: None }
    }

    pub fn with_media(self, media: Media) -> Self {
        Self { media: Some(media), ..self }
    }
}

impl<H> From<H> for Reply<H> {
    fn from(header: H) -> Self {
        Self::new(header, "")
    }
}

/// An image or a sound that follows the text.
pub struct Media {
    pub mime_type: &'static str,
    pub bytes: Vec<u8>,
}

/// A result with its header as JSON.
pub type Answer = Reply<String>;

impl Answer {
    pub fn of<H: Serialize>(reply: Reply<H>) -> Self {
        let header = serde_json::to_string(&reply.header).expect("a header is plain data");
        Self { header, body: reply.body, media: reply.media }
    }

    pub fn failure(mut error: Error) -> Self {
        let body = std::mem::take(&mut error.body);
        Self::of(Reply::new(error, body))
    }

    /// The header line, then the body.
    pub fn text(&self) -> String {
        let body = self.body.strip_suffix('\n').unwrap_or(&self.body);
        if body.is_empty() { self.header.clone() } else { [&self.header, "\n", body].concat() }
    }
}

/// Models send a blank text for an argument that they mean to leave out.
pub fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.trim().is_empty())
}

/// Calls a handler with arguments that its manifest has already checked.
pub fn typed<A: DeserializeOwned, H: Serialize>(
    values: Values,
    handler: impl FnOnce(A) -> Outcome<H>,
) -> Result<Answer> {
    let arguments = serde_json::from_value(values.into())
        .map_err(|error| Code::InvalidArgument.error(error.to_string()))?;
    handler(arguments).map(Answer::of)
}

/// A command's report as the reply of a tool, whose `Header` has its fields and those given here.
#[macro_export]
macro_rules! command_reply {
    ($header:ident { $($field:ident: $value:expr),* }, $report:ident) => {
        $crate::handler::Reply::new(
            $header {
                $($field: $value,)*
                exit_code: $report.exit_code,
                timed_out: $report.timed_out,
                running: $report.running,
                job_id: $report.job_id,
                next_offset: $report.next_offset,
                omitted_bytes: $report.omitted_bytes,
                note: $report.note,
                warning: $report.warning,
            },
            $report.body,
        )
    };
}
