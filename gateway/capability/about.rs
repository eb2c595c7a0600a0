//! Facts about the call, which need no effect.

use std::sync::Arc;

use serde_json::Value;
use toolgate_manifest::Profile;

use super::About;
use crate::config::Flow;
use crate::control::Control;
use crate::page::Window;
use crate::workspace::Project;

impl<'a> About<'a> {
    /// The caller's profile.
    pub fn profile(self) -> Profile {
        self.call.profile
    }

    /// The lines of a long answer that one result can hold.
    pub fn window(self, offset: usize, limit: usize) -> Window {
        Window {
            offset,
            limit,
            budget: self.body_budget(),
            width: Some(self.flow().page_sizes.line_characters),
        }
    }

    /// The server's settings.
    pub fn flow(self) -> &'a Flow {
        &self.call.settings.flow
    }

    /// The caller's projects, the default first.
    pub fn projects(self) -> impl Iterator<Item = &'a Arc<Project>> {
        self.call.projects.iter()
    }

    /// Whether the caller had several projects, and named none.
    pub fn assumes_project(self) -> bool {
        self.call.projects.is_assumed()
    }

    pub fn control(self) -> &'a Control {
        self.call.control
    }

    /// The bytes that a body may take, with room left for its header.
    pub fn body_budget(self) -> usize {
        self.flow().limits.result_bytes.saturating_sub(1000)
    }

    pub fn find_tools(self, query: &str, limit: usize) -> Vec<Value> {
        (self.call.find_tools)(query, limit)
    }
}
