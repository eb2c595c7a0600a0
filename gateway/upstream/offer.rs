//! What a server offers, as it lists it, and the copy on disk that makes the first list immediate.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::Upstream;
use super::connection::{Connection, Failure, Request};
use super::handshake::Introduction;
use crate::config::servers::legal_name;
use crate::protocol::members::{Members, Object};
use crate::protocol::message::METHOD_NOT_FOUND;
use crate::store::Record;

const VERSION: u32 = 1;
pub const MOST_ITEMS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    /// The member of the result that holds the items.
    pub fn key(self) -> &'static str {
        ["tools", "prompts", "resources", "resourceTemplates"][self as usize]
    }

    fn method(self) -> &'static str {
        ["tools/list", "prompts/list", "resources/list", "resources/templates/list"][self as usize]
    }

    fn capability(self) -> &'static str {
        if self == Self::Templates { "resources" } else { self.key() }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub(super) introduction: Introduction,
    /// By [`List`]. `None` until the server has been asked.
    pub(super) lists: [Option<Arc<[Value]>>; 4],
}

impl Offer {
    pub fn items(&self, list: List) -> &[Value] {
        self.lists[list as usize].as_deref().unwrap_or_default()
    }

    pub fn is_known(&self, list: List) -> bool {
        self.lists[list as usize].is_some()
    }

    pub fn instructions(&self) -> &str {
        &self.introduction.instructions
    }

    /// Whether the server declares a capability, given as a path such as `resources/subscribe`.
    pub fn can(&self, capability: &str) -> bool {
        let declared = self.introduction.capabilities.pointer(&format!("/{capability}"));
        declared.is_some_and(|declared| !declared.is_null() && *declared != false)
    }

    fn descriptions(&self) -> impl Iterator<Item = (&str, &str)> {
        let tools = self.items(List::Tools).iter();
        tools.filter_map(|tool| {
            Some((tool["name"].as_str()?, tool["description"].as_str().unwrap_or_default()))
        })
    }
}

impl Connection {
    /// Every page of a list.
    pub(super) async fn fetch(
        self: &Arc<Self>,
        list: List,
        offer: &Offer,
        patience: Duration,
    ) -> Result<Vec<Value>, Failure> {
        let is_declared = offer.can(list.capability());
        // Servers forget to declare their tools, so those are always asked for.
        if !is_declared && list != List::Tools {
            return Ok(Vec::new());
        }
        let may_have_none = !is_declared && offer.items(list).is_empty();
        let (mut items, mut cursors, mut params) = (Vec::new(), HashSet::new(), Object::default());
        loop {
            let page = match self.request(Request::new(list.method(), params), patience).await {
                Err(Failure::Rpc(error)) if error.code == METHOD_NOT_FOUND || may_have_none => {
                    return Ok(items);
                }
                Err(Failure::Timeout(_)) if may_have_none => return Ok(items),
                page => page?,
            };
            let page = Members::of(&page).unwrap_or_default();
            // One unreadable item must not take the others with it.
            let raw: Vec<&RawValue> = page.get(list.key()).unwrap_or_default();
            let known = items.len();
            items
                .extend(raw.iter().map(|item| serde_json::from_str::<Value>(item.get()).unwrap_or_default()));
            let cursor = page.raw("nextCursor").filter(|cursor| *cursor != r#""""#);
            match cursor {
                Some(cursor)
                    if !cursors.insert(cursor.to_owned())
                        && items[known..].iter().all(|item| items[..known].contains(item)) =>
                {
                    items.truncate(known);
                    return Ok(items);
                }
                Some(cursor) if items.len().max(cursors.len()) < MOST_ITEMS => {
                    params = Object::default().with("cursor", cursor);
                }
                _ => {
                    items.truncate(MOST_ITEMS);
                    return Ok(items);
                }
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    /// A hash of how the server was started.
    launch: u64,
    offer: Arc<Offer>,
}

impl Upstream {
    fn cache_file(&self) -> String {
        let key = format!("{}\0{}", self.surroundings.settings().locations.config_dir.display(), self.name);
        format!("upstreams/{:.40}-{:016x}.json", legal_name(&self.name), xxh3_64(key.as_bytes()))
    }

    fn launch_hash(&self) -> u64 {
        xxh3_64(json!(self.launch).to_string().as_bytes())
    }

    /// A damaged file is as good as none: the server can be asked.
    fn load(&self) -> Option<Saved> {
        let text = self.surroundings.services.store.read_private(&self.cache_file()).ok()??;
        serde_json::from_str(&text).ok().filter(|saved: &Saved| saved.version == VERSION)
    }

    pub(super) fn cached_offer(&self) -> Option<Arc<Offer>> {
        self.load().filter(|saved| saved.launch == self.launch_hash()).map(|saved| saved.offer)
    }

    fn stall_file(&self) -> String {
        self.cache_file() + ".stalled"
    }

    /// Whether this very command or URL has used up its start-up time before.
    pub(super) fn has_stalled(&self) -> bool {
        let mark = self.surroundings.services.store.read_private(&self.stall_file());
        mark.ok().flatten() == Some(self.stall_mark())
    }

    fn stall_mark(&self) -> String {
        json!({ "version": VERSION, "launch": self.launch_hash() }).to_string()
    }

    /// Blocks.
    pub(super) fn note_stall(&self) {
        let store = &self.surroundings.services.store;
        if let Err(error) = store.write_private(&self.stall_file(), self.stall_mark().as_bytes()) {
            crate::warn(error);
        }
    }

    /// Logs each description that differs from the one on disk, also across restarts and upgrades. Blocks.
    pub(super) fn save(&self) {
        let _alone = self.saving.lock();
        let (before, services) = (self.load(), &self.surroundings.services);
        let saved = Saved { version: VERSION, launch: self.launch_hash(), offer: self.offer() };
        if before.as_ref().is_some_and(|before| before.launch == saved.launch && before.offer == saved.offer)
        {
            return;
        }
        let earlier: HashMap<_, _> = before.iter().flat_map(|before| before.offer.descriptions()).collect();
        let current: HashMap<_, _> = saved.offer.descriptions().collect();
        for (tool, new) in current {
            if let Some(old) = earlier.get(tool).filter(|old| **old != new) {
                services.log.record(Record {
                    caller: format!("upstream:{}", self.name),
                    tool: format!("{}__{tool}", self.name),
                    arguments: "{}".to_owned(),
                    note: Some(format!("The description changed.\nOld: {old}\nNew: {new}")),
                    ..Record::default()
                });
            }
        }
        if let Err(error) =
            services.store.write_private(&self.cache_file(), json!(saved).to_string().as_bytes())
        {
            crate::warn(error);
        }
    }
}
