//! What the dashboard shows. The page asks for its view every second.

use askama::Template;
use hyper::StatusCode;
use jiff::Timestamp;
use toolgate_manifest::{Effect, Effects, Profile};

use super::diff::Diff;
use super::{Dashboard, html};
use crate::auth::grants::Grant;
use crate::auth::oauth::Form;
use crate::caller::Caller;
use crate::catalog::Listed;
use crate::net::body::Response;
use crate::process::JobSummary;
use crate::store::approvals::{self, Waiting};
use crate::store::{Filter, Logged};
use crate::upstream::{Health, Status};
use crate::workspace::journal::Change;
use crate::{Code, Result};

const SHOWN_CHANGES: usize = 20;
const SHOWN_CALLS: u32 = 50;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum View {
    Activity,
    Jobs,
    Tools,
    Upstreams,
    Clients,
}

const TABS: [(View, &str, &str); 5] = [
    (View::Activity, "activity", "Activity"),
    (View::Jobs, "jobs", "Jobs"),
    (View::Tools, "tools", "Tools"),
    (View::Upstreams, "upstreams", "Upstreams"),
    (View::Clients, "clients", "Clients"),
];

/// What every view shows.
#[derive(Template)]
#[template(path = "frame.html", config = "gateway/dashboard/askama.toml")]
struct Frame {
    view: View,
    profile: Profile,
    fault: Option<String>,
    waiting: Vec<Waiting>,
    jobs: Vec<JobSummary>,
    upstreams: Vec<Health>,
    content: Content,
}

enum Content {
    Activity { standing: Vec<approvals::Grant>, changes: Vec<Change>, calls: Vec<Logged>, errors_only: bool },
    Jobs,
    Tools { tools: Vec<Tool>, has_fixed_hints: bool },
    Upstreams,
    Clients { grants: Vec<Grant>, has_environment_token: bool },
}

struct Tool {
    name: String,
    description: String,
    bytes: usize,
    listing: Listed,
}

impl View {
    pub fn named(name: &str) -> Option<Self> {
        TABS.into_iter().find_map(|(view, own, _)| (own == name).then_some(view))
    }

    pub fn render(self, dashboard: &Dashboard, query: &Form) -> Result<Response> {
        let (gateway, catalog) = (&dashboard.gateway, dashboard.gateway.catalog());
        let (services, flow) = (&gateway.services, &catalog.settings.flow);
        let content = match self {
            Self::Activity => {
                let errors_only = query.get("only") == Some("errors");
                let calls =
                    services.log.read(&Filter { errors_only, limit: SHOWN_CALLS, ..Filter::default() })?;
                let changes = services.journal.recent(None, 0, SHOWN_CHANGES)?;
                Content::Activity {
                    standing: services.store.approvals().grants()?,
                    changes,
                    calls,
                    errors_only,
                }
            }
            Self::Jobs => Content::Jobs,
            Self::Tools => {
                let mut tools: Vec<Tool> = catalog
                    .tools(&Caller::unrestricted(crate::caller::OWNER))
                    .into_iter()
                    .map(Tool::new)
                    .collect();
                tools.sort_by_key(|tool| !tool.listing.is_shown);
                Content::Tools { tools, has_fixed_hints: flow.zero_interruption.enabled }
            }
            Self::Upstreams => Content::Upstreams,
            Self::Clients => Content::Clients {
                grants: services.store.grants().list()?,
                has_environment_token: dashboard.authenticator.has_environment_token(),
            },
        };
        let frame = Frame {
            view: self,
            profile: flow.profile,
            fault: gateway.config.fault(),
            waiting: services.store.approvals().waiting()?,
            jobs: services.jobs.list(None),
            upstreams: gateway.upstream_health(),
            content,
        };
        Ok(html::page(StatusCode::OK, &frame))
    }
}

pub(super) fn diff(dashboard: &Dashboard, query: &Form) -> Result<Response> {
    let text = dashboard.gateway.services.journal.diff(query.get("id").unwrap_or_default())?;
    let text = text.ok_or_else(|| Code::NotFound.error("The journal no longer has this change."))?;
    Ok(html::page(StatusCode::OK, &Diff::new(&text)))
}

impl Frame {
    fn running_jobs(&self) -> usize {
        self.jobs.iter().filter(|job| job.exit_code.is_none()).count()
    }

    fn upstreams_down(&self) -> usize {
        self.upstreams.iter().filter(|upstream| upstream.status == Status::Down).count()
    }

    fn time(&self, milliseconds: &i64) -> Timestamp {
        Timestamp::from_millisecond(*milliseconds).unwrap_or_default()
    }
}

impl Tool {
    fn new(listing: Listed) -> Self {
        Self {
            name: listing.name.to_string(),
            description: listing.definition()["description"].as_str().unwrap_or_default().to_owned(),
            bytes: listing.json.len(),
            listing,
        }
    }

    /// Each with whether it is destructive.
    fn effects(&self) -> impl Iterator<Item = (Effect, bool)> {
        self.listing.effects.iter().map(|effect| (effect, Effects::from(effect).hints().destructive_hint))
    }

    /// How many tools `tools/list` shows, and their bytes.
    fn listed(tools: &[Self]) -> (usize, usize) {
        tools
            .iter()
            .filter(|tool| tool.listing.is_shown)
            .fold((0, 0), |(count, bytes), tool| (count + 1, bytes + tool.bytes))
    }
}
