//! What the dashboard's buttons do.

use std::time::Duration;

use hyper::StatusCode;

use super::html;
use crate::Result;
use crate::auth::oauth::Form;
use crate::catalog::Gateway;
use crate::control::Control;
use crate::net::body::Response;
use crate::workspace::journal::Author;

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
pub(super) enum Action {
    Approve,
    ApproveForAnHour,
    Deny,
    Undo,
    Stop,
    Revoke,
}

impl Action {
    const ALL: [Self; 6] =
        [Self::Approve, Self::ApproveForAnHour, Self::Deny, Self::Undo, Self::Stop, Self::Revoke];

    fn name(self) -> &'static str {
        ["approve", "approve-for-an-hour", "deny", "undo", "stop", "revoke"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|action| action.name() == name)
    }

    /// Answers with what it has done.
    pub fn perform(self, gateway: &Gateway, query: &Form) -> Result<Response> {
        let (services, id) = (&gateway.services, query.get("id").unwrap_or_default());
        let logged = |outcome: Result<()>, report: &str| {
            services.log.record_owner(self.name(), id, outcome).map(|()| report.to_owned())
        };
        let report = match self {
            Self::Approve => logged(
                services.store.approvals().settle(id, true),
                "Approved. The agent can repeat its call.",
            ),
            Self::ApproveForAnHour => {
                logged(services.store.approvals().grant(id, HOUR), "Approved for an hour.")
            }
            Self::Deny => logged(services.store.approvals().settle(id, false), "Denied."),
            Self::Stop => logged(services.jobs.stop(id), "The job is stopping."),
            Self::Revoke => logged(services.store.grants().revoke(id), &format!("Revoked {id}.")),
            Self::Undo => {
                let (catalog, control) = (gateway.catalog(), Control::default());
                let undone =
                    services.undo_as_owner(&Author::owner(&catalog.settings.flow.journal, &control), id);
                undone.map(|applied| format!("Undone: {}", applied.summary))
            }
        };
        services.log.flush();
        Ok(html::plain(StatusCode::OK, report?))
    }
}
