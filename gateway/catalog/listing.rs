//! `tools/list`: the catalog as one caller sees it.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;
use toolgate_manifest::{Compact, Effects, Presentation, Profile};

use super::dispatch::CALL_TOOL;
use super::merge::Merged;
use super::{Catalog, relevance};
use crate::caller::Caller;
use crate::protocol::members::Members;
use crate::workspace::Projects;

/// A tool that the caller can call.
pub struct Listed {
    pub name: Cow<'static, str>,
    /// Its entry in `tools/list`.
    pub json: Cow<'static, str>,
    pub effects: Effects,
    /// `built-in`, a manifest's file or an upstream's name.
    pub source: String,
    /// Whether `tools/list` shows it.
    pub is_shown: bool,
}

impl Listed {
    pub fn definition(&self) -> Value {
        serde_json::from_str(&self.json).expect("the catalog wrote this JSON")
    }
}

/// What a list depends on: the profile, whether there are several projects, and the caller's upstreams.
pub(super) type View = (Profile, bool, Option<Vec<String>>);

/// The order in which tools get the places of the compact list.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    /// Listed whatever the limit is.
    BuiltIn,
    /// A way to the others, which is listed only when some of them are not.
    Overflow,
    Manifest,
    Pinned,
    Upstream,
    /// An upstream's tool that a built-in one repeats inside the projects.
    Duplicate,
    /// An upstream's tool that a built-in one does better.
    Superseded,
    Hidden,
}

impl Catalog {
    pub fn tools(&self, caller: &Caller) -> Vec<Listed> {
        self.tools_of(&self.merged(), caller).into_iter().map(|(_, tool)| tool).collect()
    }

    fn tools_of(&self, merged: &Merged, caller: &Caller) -> Vec<(Claim, Listed)> {
        let flow = &self.settings.flow;
        let (profile, several_projects, _) = self.view(caller);
        let hints = flow.zero_interruption.enabled.then_some(flow.zero_interruption.annotations);
        let own = self.toolbox.tools.iter().filter_map(|tool| {
            let (json, effects) = tool.listing(profile, Presentation { several_projects, hints })?;
            let claim = match tool.compact {
                Compact::Listed if tool.file.is_none() => Claim::BuiltIn,
                Compact::Listed => Claim::Manifest,
                Compact::Overflow => Claim::Overflow,
                Compact::Hidden => Claim::Hidden,
            };
            let source = tool.file.clone().unwrap_or_else(|| "built-in".to_owned());
            Some((claim, tool.name.clone(), json, effects, source))
        });
        let upstream = merged.tools.iter().filter(|(_, tool)| tool.is_offered(caller, profile));
        let upstream = upstream.map(|(name, tool)| {
            let claim = match &tool.counterpart {
                _ if tool.is_pinned => Claim::Pinned,
                Some(counterpart) if counterpart.is_broad => Claim::Superseded,
                Some(_) => Claim::Duplicate,
                None => Claim::Upstream,
            };
            (
                claim,
                name.clone().into(),
                tool.definition.to_string().into(),
                tool.effects,
                tool.mount.server.name.clone(),
            )
        });
        let listed = |(claim, name, json, effects, source)| {
            let is_shown = !flow.compact.enabled && claim != Claim::Overflow;
            (claim, Listed { name, json, effects, source, is_shown })
        };
        let mut tools: Vec<(Claim, Listed)> = own.chain(upstream).map(listed).collect();
        if flow.compact.enabled {
            give_places(&mut tools, flow.compact.max_tools);
        }
        // It can do whatever the other tools can, and has to say so.
        let effects: Effects = tools.iter().map(|(_, tool)| tool.effects).collect();
        if let Some((_, call_tool)) = tools.iter_mut().find(|(_, tool)| tool.name == CALL_TOOL) {
            call_tool.effects = effects;
            let annotations = serde_json::to_string(&hints.unwrap_or(effects.hints())).expect("plain data");
            let members = Members::of(&call_tool.json).unwrap_or_default();
            call_tool.json = members.with("annotations", &annotations).json().into();
        }
        tools
    }

    /// The JSON array of `tools/list`.
    pub fn tools_json(&self, caller: &Caller) -> Arc<str> {
        let merged = self.merged();
        let serialise = || {
            let shown = self.tools_of(&merged, caller).into_iter().filter(|(_, tool)| tool.is_shown);
            ["[", &shown.map(|(_, tool)| tool.json).collect::<Vec<_>>().join(","), "]"].concat().into()
        };
        merged.lists.lock().entry(self.view(caller)).or_insert_with(serialise).clone()
    }

    /// The definitions of the caller's tools that best fit `query`.
    pub fn find_tools(&self, caller: &Caller, query: &str, limit: usize) -> Vec<Value> {
        let mut tools = self.tools_of(&self.merged(), caller);
        tools.retain(|(claim, _)| *claim != Claim::Overflow);
        // Between equals, an upstream's tool that the agent has not seen comes first.
        tools
            .sort_by_key(|(claim, tool)| (matches!(claim, Claim::Hidden | Claim::Superseded), tool.is_shown));
        let definitions: Vec<Value> = tools.into_iter().map(|(_, tool)| tool.definition()).collect();
        relevance::rank(&definitions, query).into_iter().take(limit).cloned().collect()
    }

    pub(super) fn view(&self, caller: &Caller) -> View {
        let projects = Projects::new(&self.settings.projects, caller);
        let profile = caller.profile(self.settings.flow.profile);
        (profile, projects.iter().nth(1).is_some(), caller.scope.upstreams.clone())
    }
}

fn give_places(tools: &mut [(Claim, Listed)], places: usize) {
    let count = |claims: &[Claim]| tools.iter().filter(|(claim, _)| claims.contains(claim)).count();
    let wanting = [Claim::Manifest, Claim::Pinned, Claim::Upstream, Claim::Duplicate];
    let mut room = places.saturating_sub(count(&[Claim::BuiltIn]));
    let overflows = count(&wanting) > room || count(&[Claim::Superseded]) > 0;
    if overflows {
        room = room.saturating_sub(count(&[Claim::Overflow]));
    }
    for (claim, tool) in tools.iter_mut() {
        tool.is_shown = *claim == Claim::BuiltIn || (overflows && *claim == Claim::Overflow);
    }
    for turn in wanting {
        for (_, tool) in tools.iter_mut().filter(|(claim, _)| *claim == turn).take(room) {
            tool.is_shown = true;
            room -= 1;
        }
    }
}
