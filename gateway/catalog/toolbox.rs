//! The tools that have a manifest: those that the build registered, and the user's own.

use toolgate_manifest::{Checked, Diagnostic, Manifest, Rules, Source, check_sources};

use crate::handler::Handler;
use crate::registry::ENTRIES;
use crate::settings::Settings;

pub struct Tool {
    pub manifest: Manifest,
    pub(super) handlers: &'static [Handler],
    /// The manifest's file, for one of the user's own.
    pub file: Option<String>,
}

pub struct Toolbox {
    pub tools: Vec<Tool>,
    /// Why some of the user's manifests or settings are left out.
    pub faults: Vec<Diagnostic>,
}

pub fn wording_rules() -> Rules {
    let source = Source::new("manifests/wording.yaml", include_str!("../../manifests/wording.yaml"));
    Rules::parse(&source).expect("the build has checked the rules")
}

impl Toolbox {
    pub fn new(settings: &Settings) -> Self {
        let mut toolbox = Self::with_manifests(settings.manifests.clone());
        for (name, size) in &settings.flow.page_sizes.tools {
            let tool = toolbox.tools.iter_mut().find(|tool| tool.answers_to(name));
            match tool.and_then(|tool| tool.manifest.schema.get_mut("limit")).filter(|_| *size > 0) {
                Some(limit) => {
                    limit.max =
                        limit.max.take().map(|max| max.as_u64().unwrap_or(0).max(*size as u64).into());
                    limit.default = Some((*size).into());
                }
                None => toolbox.faults.push(settings.flow_source.fault(
                    &format!("page_sizes.tools.{name}"),
                    "this is not a page size of a tool with a `limit`",
                    "name a tool such as `grep`, with a size of at least 1",
                )),
            }
        }
        toolbox
    }

    /// The built-in tools, and those of `sources` that pass the build's checks beside them.
    pub fn with_manifests(sources: Vec<Source>) -> Self {
        let mut tools: Vec<Tool> = ENTRIES
            .iter()
            .map(|entry| {
                let manifest = serde_json::from_str(entry.manifest).expect("the build wrote this JSON");
                Tool { manifest, handlers: entry.handlers, file: None }
            })
            .collect();
        if sources.is_empty() {
            return Self { tools, faults: Vec::new() };
        }
        let base = tools.iter().zip(ENTRIES);
        let base = base.map(|(tool, entry)| Checked {
            source: Source::new(entry.file, ""),
            manifest: tool.manifest.clone(),
        });
        let (checked, mut faults) = check_sources(base.collect(), sources, &wording_rules());
        for Checked { source, manifest } in checked.into_iter().skip(ENTRIES.len()) {
            match manifest.handler {
                Some(_) => faults.push(source.fault(
                    "handler",
                    "a Rust handler cannot load at run time",
                    "use `run` or `route`",
                )),
                None => tools.push(Tool { manifest, handlers: &[], file: Some(source.file) }),
            }
        }
        Self { tools, faults }
    }

    pub fn find(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.answers_to(name))
    }
}

impl Tool {
    fn answers_to(&self, name: &str) -> bool {
        self.manifest.name == name || self.manifest.short_name() == name
    }
}
