//! Who makes a call. Jobs, approvals and changes belong to a caller, never to a connection.

use serde::{Deserialize, Serialize};
use toolgate_manifest::Profile;

/// Who the log names for what is done in the dashboard, or with a command that only the owner has.
pub const OWNER: &str = "owner";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// The kind and the name, such as `token:default`, `stdio:codex` or `cli`.
    pub id: String,
    pub scope: Scope,
}

/// How a caller is narrower than the server. `None` is no restriction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    pub profile: Option<Profile>,
    pub projects: Option<Vec<String>>,
    pub upstreams: Option<Vec<String>>,
}

impl Caller {
    pub fn unrestricted(id: impl Into<String>) -> Self {
        Self { id: id.into(), scope: Scope::default() }
    }

    /// The narrower of the server's profile and the caller's own.
    pub fn profile(&self, server: Profile) -> Profile {
        self.scope.profile.map_or(server, |own| own.min(server))
    }

    pub fn may_use_project(&self, id: &str) -> bool {
        allows(self.scope.projects.as_deref(), id)
    }

    pub fn may_use_upstream(&self, name: &str) -> bool {
        allows(self.scope.upstreams.as_deref(), name)
    }
}

fn allows(names: Option<&[String]>, name: &str) -> bool {
    names.is_none_or(|names| names.iter().any(|allowed| allowed == name))
}

impl Scope {
    /// Such as `safe; projects: web, api; no upstreams`.
    pub fn summary(&self) -> String {
        let names = |kind: &str, names: &Option<Vec<String>>| {
            names.as_ref().map(|names| {
                if names.is_empty() { format!("no {kind}") } else { format!("{kind}: {}", names.join(", ")) }
            })
        };
        let parts = [
            self.profile.map(|profile| profile.to_string()),
            names("projects", &self.projects),
            names("upstreams", &self.upstreams),
        ];
        parts
            .into_iter()
            .flatten()
            .reduce(|all, part| format!("{all}; {part}"))
            .unwrap_or_else(|| "same as the server".to_owned())
    }
}
