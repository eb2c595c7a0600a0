//! On whose behalf a call runs programs, and so where they run and what the owner has to approve.

use std::time::Duration;

use toolgate_manifest::Profile;

use crate::caller::Caller;
use crate::control::Control;
use crate::process::Sandbox;
use crate::process::sandbox::Obstacle;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::approvals::Request;
use crate::workspace::Projects;
use crate::{Code, Result};

pub const UNCONFINED: &str = "a command outside the sandbox";

#[derive(Clone, Copy)]
pub struct Mandate<'a> {
    pub settings: &'a Settings,
    pub store: &'a Store,
    pub caller: &'a Caller,
    pub control: &'a Control,
    pub profile: Profile,
    pub projects: Projects<'a>,
}

impl Mandate<'_> {
    /// How this call may run code that an agent can write: in a sandbox, or unconfined (`None`) under
    /// `yolo`. Where there can be no sandbox, the owner has to approve `detail`: exactly what would run.
    pub fn confinement(&self, detail: &str) -> Result<Option<Sandbox>> {
        self.confinement_of(detail, false)
    }

    /// Asks at most once: with two approvals, each repeat of the call would use up the first.
    pub fn confinement_of(&self, detail: &str, publishes: bool) -> Result<Option<Sandbox>> {
        let Some(sandbox) = self.sandbox() else { return Ok(None) };
        let (subject, cause) = match &sandbox {
            Ok(_) if !publishes => return Ok(sandbox.ok()),
            Ok(_) => ("a command that publishes", String::new()),
            Err(obstacle) if !self.settings.flow.sandbox.network => {
                return Err(Code::Unavailable.error(format!(
                    "Nothing can run: `sandbox.network` is off, which takes the sandbox, but {obstacle}."
                )));
            }
            Err(obstacle) => (
                if publishes { "a command that publishes, outside the sandbox" } else { UNCONFINED },
                format!("There is no sandbox, because {obstacle}. "),
            ),
        };
        self.ask_owner(subject, detail).map(|()| sandbox.ok()).map_err(|mut refusal| {
            if refusal.code == Code::ApprovalRequired {
                refusal.message = format!("{cause}{}", refusal.message);
            }
            refusal
        })
    }

    /// `None` where the profile runs commands unconfined.
    pub fn sandbox(&self) -> Option<Result<Sandbox, Obstacle>> {
        (self.profile != Profile::Yolo).then(|| Sandbox::new(self.settings, self.projects.iter()))
    }

    pub fn ask_owner(&self, subject: &str, detail: &str) -> Result<()> {
        let lifetime = Duration::from_secs(self.settings.flow.limits.approval_seconds);
        let request = Request { caller: &self.caller.id, subject, detail, lifetime };
        let approvals = self.store.approvals();
        if subject == UNCONFINED { approvals.require_or_grant(&request) } else { approvals.require(&request) }
    }
}
