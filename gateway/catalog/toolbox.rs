//! The tools that have a manifest: those that the build registered, and the user's own.

use std::borrow::Cow;
use std::sync::OnceLock;

use toolgate_manifest::{
    Checked, Compact, Diagnostic, Effects, Manifest, Presentation, Profile, Rules, Source, check_sources,
    short_name,
};

use crate::handler::{Entry, Handler};
use crate::registry::ENTRIES;
use crate::settings::Settings;

pub struct Tool {
    pub name: Cow<'static, str>,
    pub(super) compact: Compact,
    pub(super) handlers: &'static [Handler],
    /// The manifest's file, for one of the user's own.
    pub file: Option<String>,
    origin: Origin,
}

enum Origin {
    /// Listing it needs no manifest, which is read at its first call.
    Build(&'static Entry, OnceLock<Box<Manifest>>),
    /// The user's own, or with a page size of theirs.
    User(Box<Manifest>),
}

pub struct Toolbox {
    pub tools: Vec<Tool>,
    /// Why some of the user's manifests are left out.
    pub faults: Vec<Diagnostic>,
}

pub fn wording_rules() -> Rules {
    let source = Source::new("manifests/wording.yaml", include_str!("../../manifests/wording.yaml"));
    Rules::parse(&source).expect("the build has checked the rules")
}

impl Toolbox {
    pub fn new(settings: &Settings) -> Self {
        let mut toolbox = Self::with_manifests(settings.manifests.clone());
        toolbox.faults.extend(set_page_sizes(&mut toolbox.tools, settings).err());
        toolbox
    }

    /// Refuses settings that name a tool which is not there.
    pub fn check(settings: &Settings) -> Result<(), Diagnostic> {
        match settings.flow.page_sizes.tools.is_empty() {
            true => Ok(()),
            false => set_page_sizes(&mut Self::with_manifests(settings.manifests.clone()).tools, settings),
        }
    }

    /// The built-in tools, and those of `sources` that pass the build's checks beside them.
    pub fn with_manifests(sources: Vec<Source>) -> Self {
        let built = |entry: &'static Entry| Tool {
            name: entry.name.into(),
            compact: entry.compact,
            handlers: entry.handlers,
            file: None,
            origin: Origin::Build(entry, OnceLock::new()),
        };
        let mut tools: Vec<Tool> = ENTRIES.iter().map(built).collect();
        if sources.is_empty() {
            return Self { tools, faults: Vec::new() };
        }
        let base = tools.iter().zip(ENTRIES);
        let base = base.map(|(tool, entry)| Checked {
            source: Source::new(entry.file, ""),
            manifest: tool.manifest().clone(),
        });
        let (checked, mut faults) = check_sources(base.collect(), sources, &wording_rules());
        for Checked { source, manifest } in checked.into_iter().skip(ENTRIES.len()) {
            match manifest.handler {
                Some(_) => faults.push(source.fault(
                    "handler",
                    "a Rust handler cannot load at run time",
                    "use `run` or `route`",
                )),
                None => tools.push(Tool {
                    name: manifest.name.clone().into(),
                    compact: manifest.visibility.compact,
                    handlers: &[],
                    file: Some(source.file),
                    origin: Origin::User(manifest.into()),
                }),
            }
        }
        Self { tools, faults }
    }

    pub fn find(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.answers_to(name))
    }
}

fn set_page_sizes(tools: &mut [Tool], settings: &Settings) -> Result<(), Diagnostic> {
    settings.flow.page_sizes.tools.iter().try_for_each(|(name, size)| {
        let tool = tools.iter_mut().find(|tool| tool.answers_to(name)).filter(|_| *size > 0);
        tool.and_then(|tool| tool.set_page_size(*size)).ok_or_else(|| {
            settings.flow_source.fault(
                &format!("page_sizes.tools.{name}"),
                "this is not a page size of a tool with a `limit`",
                "name a tool such as `grep`, with a size of at least 1",
            )
        })
    })
}

impl Tool {
    pub fn manifest(&self) -> &Manifest {
        match &self.origin {
            Origin::Build(entry, manifest) => manifest
                .get_or_init(|| serde_json::from_str(entry.manifest).expect("the build wrote this JSON")),
            Origin::User(manifest) => manifest,
        }
    }

    /// Its JSON in `tools/list`, and its effects. `None` if the profile leaves nothing of it.
    pub(super) fn listing(
        &self,
        profile: Profile,
        presentation: Presentation,
    ) -> Option<(Cow<'static, str>, Effects)> {
        if let (Origin::Build(entry, _), true) = (&self.origin, presentation == Presentation::default()) {
            let (json, effects) = entry.listings[profile as usize]?;
            return Some((json.into(), effects.iter().copied().collect()));
        }
        let offer = self.manifest().offer(profile)?;
        Some((offer.listing(presentation).to_string().into(), offer.effects()))
    }

    /// `None` if it has no pages.
    fn set_page_size(&mut self, size: usize) -> Option<()> {
        let mut manifest = self.manifest().clone();
        let limit = manifest.schema.get_mut("limit")?;
        limit.max = limit.max.take().map(|max| max.as_u64().unwrap_or(0).max(size as u64).into());
        limit.default = Some(size.into());
        self.origin = Origin::User(manifest.into());
        Some(())
    }

    fn answers_to(&self, name: &str) -> bool {
        self.name == name || short_name(&self.name) == name
    }
}
