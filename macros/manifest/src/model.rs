//! A tool manifest, as written.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::field::is_default;
use crate::{Effects, Field, Fields, Profile, Route, Slot};

/// Every built-in tool's name starts with this, and also answers without it.
pub const TOOL_PREFIX: &str = "custom_";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The version of the manifest format.
    pub version: u32,
    pub name: String,
    pub description: String,
    /// What every call does. Actions and arguments can add to it.
    #[serde(default)]
    pub effects: Effects,
    pub visibility: Visibility,
    /// Whether the tool works in a project, and so takes `projectId`.
    #[serde(default = "yes")]
    pub project: bool,
    /// The arguments.
    #[serde(default)]
    pub schema: Fields,
    /// The choices of the `action` argument, for a tool that does several things.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub actions: IndexMap<String, Action>,
    /// The fields of the result's header.
    #[serde(default, skip_serializing)]
    pub result: Fields,
    /// The file under `gateway/tools/` whose `run` function, or function per action, serves the tool.
    #[serde(default, skip_serializing_if = "is_default")]
    pub handler: Option<String>,
    /// Another tool that serves this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<Route>,
    /// A program and its arguments, never shell text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Vec<Slot>>,
    /// Calls that the tests execute.
    #[serde(default, skip_serializing)]
    pub examples: Vec<Example>,
}

fn yes() -> bool {
    true
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Visibility {
    /// The profiles that offer the tool.
    pub profiles: Vec<Profile>,
    pub compact: Compact,
}

/// Whether compact mode lists a tool. It is callable either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compact {
    Listed,
    Hidden,
    /// Listed only when some upstream tools are not.
    Overflow,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Action {
    /// Joins the tool's description wherever the profile allows the action.
    pub description: String,
    #[serde(default)]
    pub effects: Effects,
    /// Arguments that a call must give.
    #[serde(default)]
    pub requires: Vec<String>,
    /// Arguments that a call may give. One that no action names belongs to all of them.
    #[serde(default)]
    pub takes: Vec<String>,
    /// Header fields beyond the tool's own.
    #[serde(default, skip_serializing)]
    pub result: Fields,
}

impl Action {
    fn names(&self, argument: &str) -> bool {
        self.requires.iter().chain(&self.takes).any(|name| name == argument)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    /// The project's files before the call, by path.
    #[serde(default)]
    pub files: IndexMap<String, String>,
    /// Whether the project is a git repository, with those files committed.
    #[serde(default)]
    pub git: bool,
    #[serde(default)]
    pub arguments: Map<String, Value>,
    /// Fields that the result's header has.
    #[serde(default)]
    pub header: Map<String, Value>,
    /// Text that the result's body contains.
    #[serde(default)]
    pub body: String,
    /// Files after the call; `null` for one that is gone.
    #[serde(default)]
    pub after: IndexMap<String, Option<String>>,
}

/// One thing that a tool does: an action, or the whole of a tool without actions.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    manifest: &'a Manifest,
    action: Option<(&'a String, &'a Action)>,
}

/// A tool's name without its `custom_`.
pub fn short_name(name: &str) -> &str {
    name.strip_prefix(TOOL_PREFIX).unwrap_or(name)
}

impl Manifest {
    pub fn short_name(&self) -> &str {
        short_name(&self.name)
    }

    /// The name of the generated module.
    pub fn module_name(&self) -> String {
        self.short_name().to_lowercase().replace('-', "_")
    }

    /// In the order of `actions`, which is also the order of the generated handlers.
    pub fn operations(&self) -> impl Iterator<Item = Operation<'_>> {
        let whole = self.actions.is_empty().then_some(None);
        whole
            .into_iter()
            .chain(self.actions.iter().map(Some))
            .map(|action| Operation { manifest: self, action })
    }

    /// Everything that some call of the tool can do.
    pub fn all_effects(&self) -> Effects {
        self.operations().map(Operation::possible_effects).collect()
    }
}

impl<'a> Operation<'a> {
    pub fn action(self) -> Option<&'a str> {
        self.action.map(|(name, _)| name.as_str())
    }

    /// The name of the Rust function that serves it.
    pub fn function(self) -> &'a str {
        self.action().unwrap_or("run")
    }

    /// What it does whatever its arguments are.
    pub fn effects(self) -> Effects {
        self.manifest.effects | self.action.map(|(_, action)| action.effects).unwrap_or_default()
    }

    /// What it does with every argument set.
    pub fn possible_effects(self) -> Effects {
        self.effects() | self.arguments().map(|(_, field)| field.effects).collect()
    }

    pub fn takes(self, argument: &str) -> bool {
        self.action.is_none_or(|(_, action)| {
            action.names(argument) || !self.manifest.actions.values().any(|other| other.names(argument))
        })
    }

    pub fn requires(self, argument: &str) -> bool {
        self.manifest.schema.get(argument).is_some_and(|field| field.required)
            || self.action.is_some_and(|(_, action)| action.requires.iter().any(|name| name == argument))
    }

    pub fn arguments(self) -> impl Iterator<Item = (&'a String, &'a Field)> {
        self.manifest.schema.iter().filter(move |(name, _)| self.takes(name))
    }

    pub fn result(self) -> impl Iterator<Item = (&'a String, &'a Field)> {
        self.action.into_iter().flat_map(|(_, action)| &action.result).chain(&self.manifest.result)
    }
}
