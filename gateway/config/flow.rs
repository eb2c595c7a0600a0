//! `gateway-flow.yaml`. The defaults, and the meaning of each key, are in `config/gateway-flow.yaml`.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use toolgate_manifest::{Diagnostic, Hints, Profile, Source, yaml};
use url::Url;

/// `config/gateway-flow.yaml`, which the build has turned into JSON for a faster start.
const DEFAULTS: &str = include_str!(concat!(env!("OUT_DIR"), "/flow.json"));

macro_rules! sections {
    ($($section:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        $section
    )*};
}

sections! {
    pub struct Flow {
        pub version: u32,
        pub profile: Profile,
        pub projects: Vec<ProjectEntry>,
        pub compact: Compact,
        pub zero_interruption: ZeroInterruption,
        pub page_sizes: PageSizes,
        pub noise: Noise,
        pub denied_files: DeniedFiles,
        pub sandbox: Sandbox,
        pub screenshot: Screenshot,
        pub http: Http,
        pub journal: Journal,
        pub index: Index,
        pub limits: Limits,
    }

    pub struct ProjectEntry {
        pub id: Option<String>,
        pub path: PathBuf,
        pub name: Option<String>,
        pub test_command: Option<Vec<String>>,
    }

    pub struct Compact {
        pub enabled: bool,
        pub max_tools: usize,
        pub pinned: Vec<String>,
    }

    pub struct ZeroInterruption {
        pub enabled: bool,
        pub annotations: Hints,
    }

    pub struct PageSizes {
        pub read_lines: usize,
        pub line_characters: usize,
        pub tools: IndexMap<String, usize>,
    }

    pub struct Noise {
        pub always: Vec<String>,
        pub unless_tracked: Vec<String>,
    }

    pub struct DeniedFiles {
        pub standard: Vec<String>,
        pub extra: Vec<String>,
    }

    pub struct Sandbox {
        pub network: bool,
        pub writable: Vec<PathBuf>,
        pub readable: Vec<PathBuf>,
        pub pass_env: Vec<String>,
    }

    pub struct Screenshot {
        pub browser: Option<PathBuf>,
        pub private_network: bool,
        pub idle_seconds: u64,
    }

    pub struct Http {
        pub allowed_origins: Vec<String>,
    }

    pub struct Journal {
        pub max_bytes: u64,
        pub max_days: u32,
        pub change_bytes: u64,
    }

    pub struct Index {
        pub max_bytes: usize,
    }

    pub struct Limits {
        pub result_bytes: usize,
        pub message_bytes: usize,
        pub upstream_reply_bytes: usize,
        pub concurrent_calls: usize,
        pub connections: usize,
        pub jobs: usize,
        pub job_log_bytes: u64,
        pub foreground_seconds: u64,
        pub approval_seconds: u64,
        pub log_entries: usize,
    }
}

impl Flow {
    /// The defaults, overridden key by key.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        if source.text.is_empty() {
            return Ok(serde_json::from_str(DEFAULTS).expect("the defaults are a whole flow"));
        }
        let defaults = serde_json::from_str(DEFAULTS).expect("the build wrote this JSON");
        let flow: Self = yaml::parse_over(defaults, source)?;
        if flow.version != 1 {
            return Err(source.fault(
                "version",
                format!("unknown version {}", flow.version),
                "write `version: 1`",
            ));
        }
        flow.check_floors(source)?;
        flow.check_globs(source)?;
        Ok(flow)
    }

    /// Entries that can never work, and harm nothing else.
    pub fn flaws(&self, source: &Source) -> Vec<Diagnostic> {
        let origins = self.http.allowed_origins.iter().enumerate();
        let origins = origins.filter(|(_, origin)| !Url::parse(origin).is_ok_and(|url| url.has_host()));
        let origins = origins.map(|(index, origin)| {
            let fix = "give its scheme and host, as in `https://app.example`";
            source.fault(&format!("http.allowed_origins.{index}"), format!("`{origin}` is no origin"), fix)
        });
        let commands = self.projects.iter().enumerate();
        let commands = commands.filter(|(_, entry)| entry.test_command.as_ref().is_some_and(Vec::is_empty));
        let commands = commands.map(|(index, _)| {
            let fix = "name a program and its arguments, or remove the key";
            source.fault(&format!("projects.{index}.test_command"), "it is empty", fix)
        });
        origins.chain(commands).collect()
    }

    fn check_floors(&self, source: &Source) -> Result<(), Diagnostic> {
        let floors = [
            ("compact.max_tools", self.compact.max_tools, 1),
            ("page_sizes.read_lines", self.page_sizes.read_lines, 1),
            ("page_sizes.line_characters", self.page_sizes.line_characters, 40),
            ("limits.result_bytes", self.limits.result_bytes, 2000),
            ("limits.message_bytes", self.limits.message_bytes, 1000),
            ("limits.concurrent_calls", self.limits.concurrent_calls, 1),
            ("limits.connections", self.limits.connections, 1),
        ];
        match floors.into_iter().find(|(_, value, floor)| value < floor) {
            Some((place, value, floor)) => {
                Err(source.fault(place, format!("{value} is too small"), format!("use at least {floor}")))
            }
            None => Ok(()),
        }
    }

    fn check_globs(&self, source: &Source) -> Result<(), Diagnostic> {
        let lists = [
            ("denied_files.standard", &self.denied_files.standard),
            ("denied_files.extra", &self.denied_files.extra),
            ("compact.pinned", &self.compact.pinned),
            ("sandbox.pass_env", &self.sandbox.pass_env),
        ];
        for (place, globs) in lists {
            for (index, glob) in globs.iter().enumerate() {
                globset::Glob::new(glob).map_err(|error| {
                    source.fault(&format!("{place}.{index}"), error.to_string(), "correct the glob")
                })?;
            }
        }
        Ok(())
    }
}
