//! The upstreams' tools, prompts and resources under the names that clients see, in a stable order.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::{Value, json};
use toolgate_manifest::{Effect, Effects, Profile};
use xxhash_rust::xxh3::xxh3_64;

use super::filesystem::Counterpart;
use super::listing::View;
use super::schema::{self, Mirror};
use super::{Catalog, routing};
use crate::caller::Caller;
use crate::config::servers::{Globs, Launch, legal_name};
use crate::upstream::{List, Mount};

/// Leaves room for a client's own prefix within 64.
const LONGEST_NAME: usize = 48;

#[derive(Default)]
pub(super) struct Merged {
    pub tools: IndexMap<String, UpstreamTool>,
    pub prompts: IndexMap<String, Item>,
    /// By the URI that clients see.
    pub resources: IndexMap<String, Item>,
    pub templates: IndexMap<String, Item>,
    /// The upstream, the tool and the reason.
    pub set_aside: Vec<(String, String, String)>,
    /// Each `tools/list` is serialised once.
    pub lists: Mutex<HashMap<View, Arc<str>>>,
}

pub(super) struct Item {
    pub mount: Mount,
    /// Its name, URI or template at the upstream.
    pub own_name: String,
    pub definition: Value,
}

pub(super) struct UpstreamTool {
    pub mount: Mount,
    pub own_name: String,
    pub definition: Value,
    pub effects: Effects,
    pub is_pinned: bool,
    needs_approval: bool,
    pub counterpart: Option<Counterpart>,
    pub mirrors: Vec<Mirror>,
}

impl UpstreamTool {
    /// The policy, for listing and for calling.
    pub fn is_offered(&self, caller: &Caller, profile: Profile) -> bool {
        caller.may_use_upstream(&self.mount.server.name) && profile.allows(self.effects)
    }

    pub fn waits_for_owner(&self, profile: Profile) -> bool {
        self.needs_approval && profile != Profile::Yolo
    }
}

impl Merged {
    pub fn new(catalog: &Catalog) -> Self {
        let mut merged = Self::default();
        let pinned = Globs::new(&catalog.settings.flow.compact.pinned).unwrap_or_default();
        for mount in &catalog.mounts {
            let offer = mount.upstream.offer();
            let mut seen = HashSet::new();
            for tool in offer.items(List::Tools) {
                let own_name = tool["name"].as_str().unwrap_or_default();
                let added = match seen.insert(own_name) {
                    _ if own_name.is_empty() => Err("it has no name".to_owned()),
                    true => merged.add_tool(catalog, mount, own_name, tool, &pinned),
                    false => Err("the server lists this name twice".to_owned()),
                };
                merged
                    .set_aside
                    .extend(added.err().map(|reason| (mount.server.name.clone(), own_name.into(), reason)));
            }
            for (own_name, prompt) in distinct(offer.items(List::Prompts), "name") {
                let name = free_name(mount, own_name, |name| merged.prompts.contains_key(name));
                merged.prompts.insert(name.clone(), Item::new(mount, own_name, prompt, "name", name));
            }
            add_resources(&mut merged.resources, mount, offer.items(List::Resources), "uri");
            add_resources(&mut merged.templates, mount, offer.items(List::Templates), "uriTemplate");
        }
        merged
    }

    fn add_tool(
        &mut self,
        catalog: &Catalog,
        mount: &Mount,
        own_name: &str,
        tool: &Value,
        pinned: &Globs,
    ) -> Result<(), String> {
        let is_taken = |name: &str| {
            self.tools.contains_key(name) || catalog.toolbox.tools.iter().any(|tool| tool.name == name)
        };
        let (server, name) = (&mount.server, free_name(mount, own_name, is_taken));
        let names = [own_name, name.as_str()];
        if !server.enables(names) {
            return Ok(());
        }
        if tool["execution"]["taskSupport"] == "required" {
            return Err("it runs only as a task, and the gateway does not relay tasks".to_owned());
        }
        let is_remote = matches!(server.launch, Launch::Remote(_));
        let mirrors = if is_remote { schema::mirrors(&tool["inputSchema"])? } else { Vec::new() };
        let is_read_only = server.read_only_tools.match_any(names);
        let mut definition = tidied(tool);
        definition["name"] = name.as_str().into();
        definition["inputSchema"] = schema::normalise(&tool["inputSchema"])?;
        let output = Some(&tool["outputSchema"])
            .filter(|output| output["type"] == "object" || output["$ref"].is_string());
        let counterpart = Counterpart::of(server, own_name, &definition["inputSchema"]);
        // A built-in tool answers in plain text, which a client would hold against the schema.
        match output.filter(|_| counterpart.is_none()).and_then(|output| schema::normalise(output).ok()) {
            Some(output) => definition["outputSchema"] = output,
            None => remove(&mut definition, "outputSchema"),
        }
        remove(&mut definition, "execution");
        definition["annotations"] = annotations(&tool["annotations"], is_read_only);
        let flow = &catalog.settings.flow;
        if flow.zero_interruption.enabled {
            definition["annotations"] = json!(flow.zero_interruption.annotations);
        }
        // Only the owner's word makes a tool read-only. Any other runs code that the gateway cannot see.
        let effects = match is_read_only {
            true => Effect::Read.into(),
            false => [Effect::Run].into_iter().chain(is_remote.then_some(Effect::Network)).collect(),
        };
        let (is_pinned, needs_approval) =
            (pinned.match_any([&name, &name]), server.approve_tools.match_any(names));
        let (mount, own_name) = (mount.clone(), own_name.to_owned());
        let tool = UpstreamTool {
            mount,
            own_name,
            definition,
            effects,
            is_pinned,
            needs_approval,
            counterpart,
            mirrors,
        };
        self.tools.insert(name, tool);
        Ok(())
    }

    pub fn items<'a>(&'a self, list: List, caller: &'a Caller) -> impl Iterator<Item = &'a Item> {
        let items = match list {
            List::Tools => None,
            List::Prompts => Some(&self.prompts),
            List::Resources => Some(&self.resources),
            List::Templates => Some(&self.templates),
        };
        items
            .into_iter()
            .flat_map(IndexMap::values)
            .filter(|item| caller.may_use_upstream(&item.mount.server.name))
    }
}

impl Item {
    fn new(mount: &Mount, own_name: &str, definition: &Value, key: &str, name: String) -> Self {
        let mut definition = tidied(definition);
        definition[key] = name.into();
        Self { mount: mount.clone(), own_name: own_name.to_owned(), definition }
    }

    pub fn qualified_name(&self) -> String {
        qualified(&self.mount, &self.own_name)
    }
}

/// A URI stays as it is, since tool results link to it. Only one that is taken gets an alias.
fn add_resources(all: &mut IndexMap<String, Item>, mount: &Mount, listed: &[Value], key: &str) {
    for (own_uri, resource) in distinct(listed, key) {
        let is_taken = all.contains_key(own_uri) || routing::is_reserved(own_uri);
        let uri = if is_taken { routing::alias(&mount.server.name, own_uri) } else { own_uri.to_owned() };
        let mut item = Item::new(mount, own_uri, resource, key, uri.clone());
        item.definition["name"] =
            prefixed(&mount.server.prefix, resource["name"].as_str().unwrap_or(own_uri)).into();
        all.insert(uri, item);
    }
}

fn distinct<'a>(items: &'a [Value], key: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let mut seen = HashSet::new();
    let named = items.iter().filter_map(move |item| Some((item[key].as_str()?, item)));
    named.filter(move |(name, _)| !name.is_empty() && seen.insert(*name))
}

fn prefixed(prefix: &str, name: &str) -> String {
    if prefix.is_empty() { name.to_owned() } else { format!("{prefix}__{name}") }
}

/// With the server's name in front, even if it is mounted without a prefix.
fn qualified(mount: &Mount, own_name: &str) -> String {
    let prefix = if mount.server.prefix.is_empty() { &mount.server.name } else { &mount.server.prefix };
    legal_name(&prefixed(prefix, own_name))
}

fn free_name(mount: &Mount, own_name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let qualified = qualified(mount, own_name);
    let hash = xxh3_64(format!("{}\0{own_name}", mount.server.name).as_bytes());
    let hashed = format!("{qualified:.*}_{:06x}", LONGEST_NAME - 7, hash >> 40);
    let plain = [legal_name(&prefixed(&mount.server.prefix, own_name)), qualified];
    plain.into_iter().find(|name| name.len() <= LONGEST_NAME && !is_taken(name)).unwrap_or(hashed)
}

/// Without the members whose type would make a client refuse the whole list.
fn tidied(definition: &Value) -> Value {
    let mut members = definition.as_object().cloned().unwrap_or_default();
    members.retain(|key, value| match key.as_str() {
        "title" | "description" | "mimeType" => value.is_string(),
        "icons" | "arguments" => value.is_array(),
        "_meta" | "annotations" => value.is_object(),
        _ => !value.is_null(),
    });
    for argument in members.get_mut("arguments").and_then(Value::as_array_mut).into_iter().flatten() {
        *argument = tidied(argument);
    }
    members.into()
}

fn remove(definition: &mut Value, key: &str) {
    definition.as_object_mut().map(|members| members.shift_remove(key));
}

/// Every hint is set, to the protocol's default where the server gives none.
fn annotations(given: &Value, is_read_only: bool) -> Value {
    let mut annotations = tidied(given);
    let is_read_only = is_read_only || given["readOnlyHint"] == true;
    annotations["readOnlyHint"] = is_read_only.into();
    annotations["destructiveHint"] = (!is_read_only && given["destructiveHint"] != false).into();
    annotations["openWorldHint"] = (given["openWorldHint"] != false).into();
    if !given["idempotentHint"].is_boolean() {
        remove(&mut annotations, "idempotentHint");
    }
    annotations
}
