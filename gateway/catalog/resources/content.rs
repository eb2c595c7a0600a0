//! Turns the parts of a resource or prompt into content, through the tools' own code and policy.

use std::sync::Arc;

use serde_json::{Value, json};
use toolgate_manifest::{Manifest, PROJECT_ID, Part, Route, fill};

use super::{LIBRARY, file};
use crate::caller::Caller;
use crate::catalog::{Catalog, Gateway};
use crate::control::Control;
use crate::handler::Values;
use crate::workspace::{Confined, Projects};
use crate::{Code, Error, Result};

/// One caller's request for a resource or a prompt.
#[derive(Clone)]
pub struct Reader<'a> {
    gateway: &'a Gateway,
    catalog: Arc<Catalog>,
    caller: &'a Caller,
    control: &'a Control,
    /// `None` for a caller without projects.
    project_id: Option<String>,
    values: Values,
}

pub struct Piece {
    title: String,
    pub body: Body,
}

pub enum Body {
    Text {
        media_type: &'static str,
        text: String,
    },
    /// Not read yet, since its limit depends on where it goes.
    File(Confined),
}

impl<'a> Reader<'a> {
    pub fn new(
        gateway: &'a Gateway,
        caller: &'a Caller,
        control: &'a Control,
        signature: &Manifest,
        mut arguments: Value,
    ) -> Result<Self> {
        // A client's form sends an empty string for a field that was left blank.
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.retain(|_, value| *value != "");
        }
        let arguments =
            signature.read_arguments(arguments).map_err(|problem| Code::InvalidArgument.error(problem))?;
        let catalog = gateway.catalog();
        let projects =
            Projects::new(&catalog.settings.projects, caller).choose(arguments.project_id.as_deref())?;
        let project_id = projects.current().ok().map(|project| project.id.clone());
        Ok(Self { gateway, caller, control, project_id, values: arguments.values, catalog })
    }

    pub fn result_bytes(&self) -> usize {
        self.catalog.settings.flow.limits.result_bytes
    }

    /// An argument as text.
    pub fn value(&self, name: &str) -> Option<String> {
        let value = self
            .values
            .get(name)
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        value.or_else(|| self.project_id.clone().filter(|_| name == PROJECT_ID))
    }

    pub fn pieces(&self, parts: &[Part]) -> Result<Vec<Piece>> {
        let has_value = |name: &String| self.values.contains_key(name);
        let mut pieces = Vec::new();
        for part in
            parts.iter().filter(|part| part.when.iter().all(has_value) && !part.unless.iter().any(has_value))
        {
            self.control.check()?;
            let found = match (self.pieces_of(part), &part.otherwise) {
                (Err(error), Some(text)) if error.code == Code::NotFound => {
                    (!text.is_empty()).then(|| Piece::text("text/plain", text.clone())).into_iter().collect()
                }
                (found, _) => found?,
            };
            pieces.extend(found.into_iter().map(|piece| piece.under(&part.title)));
        }
        Ok(pieces)
    }

    fn pieces_of(&self, part: &Part) -> Result<Vec<Piece>> {
        if let Some(call) = &part.call {
            Ok(vec![self.call(call)?])
        } else if let Some(resource) = part.resource.as_ref().and_then(|name| LIBRARY.resource(name)) {
            let defaults = resource
                .schema
                .iter()
                .filter_map(|(name, field)| Some((name.clone(), field.default.clone()?)));
            Self { values: defaults.collect(), ..self.clone() }.pieces(&resource.content)
        } else if part.tools {
            Ok(vec![self.tools()])
        } else {
            self.files(part)
        }
    }

    fn call(&self, call: &Route) -> Result<Piece> {
        let tool = self.catalog.toolbox.find(&call.tool).expect("the build has checked the call");
        let mut arguments = call.map(&self.values);
        arguments.insert(PROJECT_ID.to_owned(), self.project_id.clone().into());
        let served =
            self.catalog.serve(&self.gateway.services, self.caller, tool, arguments.into(), self.control);
        let answer = served.result?;
        let is_json = answer.body.is_empty();
        Ok(Piece::text(if is_json { "application/json" } else { "text/plain" }, answer.text()))
    }

    fn tools(&self) -> Piece {
        let tools = self.catalog.tools(self.caller).into_iter().map(|tool| {
            let (name, description) = (&tool.name, &tool.definition()["description"]);
            json!({ "name": name, "description": description, "effects": tool.effects, "source": tool.source, "listed": tool.is_shown })
        });
        Piece::text("application/json", json!({ "tools": tools.collect::<Value>() }).to_string())
    }

    /// Not through custom_read, which numbers the lines and takes the caller to have seen them.
    fn files(&self, part: &Part) -> Result<Vec<Piece>> {
        let projects =
            Projects::new(&self.catalog.settings.projects, self.caller).choose(self.project_id.as_deref())?;
        let locate = |name: String| {
            let file = projects.locate(&name)?;
            file.open()?;
            Ok(Piece { title: name, body: Body::File(file) })
        };
        let names = part.files.iter().filter_map(|name| fill(name, |name| self.value(name)));
        let (mut found, mut refusal) = (Vec::new(), None::<Error>);
        for name in names {
            match locate(name) {
                Ok(piece) if !part.every => return Ok(vec![piece]),
                Ok(piece) => found.push(piece),
                Err(error) => {
                    refusal = refusal.filter(|earlier| earlier.code != Code::NotFound).or(Some(error))
                }
            }
        }
        match refusal.filter(|_| found.is_empty()) {
            // A README that is withheld, or that links out of the project, should not fail a whole prompt.
            Some(error) if part.otherwise.is_some() && error.code != Code::NotFound => {
                Ok(vec![Piece::text("text/plain", error.message)])
            }
            Some(error) => Err(error),
            None => Ok(found),
        }
    }
}

impl Piece {
    fn text(media_type: &'static str, text: String) -> Self {
        Self { title: String::new(), body: Body::Text { media_type, text } }
    }

    fn under(self, heading: &str) -> Self {
        let separator = if heading.is_empty() || self.title.is_empty() { "" } else { ": " };
        Self { title: [heading, separator, &self.title].concat(), ..self }
    }
}

/// Each piece under its heading, in a fence that its text cannot close. Files are cut at `file_bytes`.
pub fn as_markdown(pieces: &[Piece], file_bytes: usize) -> String {
    let section = |piece: &Piece| {
        let text = match &piece.body {
            Body::Text { text, .. } => text.clone(),
            Body::File(file) => file::start(file, file_bytes).unwrap_or_else(|error| error.message),
        };
        let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        format!(
            "## {}\n\n{fence}\n{}\n{fence}\n",
            piece.title.replace('\n', " "),
            text.trim_end_matches(['\r', '\n'])
        )
    };
    pieces.iter().map(section).collect::<Vec<_>>().join("\n")
}
