//! One call of a tool that has a manifest: policy, arguments, route, handler.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use toolgate_manifest::{Arguments, Effects, Kind, Profile};

use super::{Catalog, Tool, program};
use crate::caller::Caller;
use crate::control::Control;
use crate::handler::{Answer, Call, Trace};
use crate::services::Services;
use crate::workspace::Projects;
use crate::{Code, Result};

/// A call's result, and what the log needs to know about it.
pub struct Served {
    pub result: Result<Answer>,
    pub effects: Effects,
    pub trace: Trace,
}

impl Catalog {
    /// Blocks. The answer, or the error with its body, fits `limits.result_bytes`.
    pub fn serve(
        &self,
        services: &Arc<Services>,
        caller: &Caller,
        tool: &Tool,
        arguments: Value,
        control: &Control,
    ) -> Served {
        let profile = caller.profile(self.settings.flow.profile);
        let (target, arguments) = match self.admit(tool, arguments, profile) {
            Ok(admitted) => admitted,
            Err(error) => {
                return Served {
                    result: Err(self.bounded(error)),
                    effects: Effects::default(),
                    trace: Trace::default(),
                };
            }
        };
        let Arguments { operation, project_id, values, effects } = arguments;
        let paths = target.manifest().schema.iter().filter(|(_, field)| field.kind == Kind::Path);
        let mut paths = paths.filter_map(|(name, _)| values.get(name)?.as_str());
        let absolute = paths.find(|path| path.starts_with('/')).map(PathBuf::from);
        let mut trace = Trace::default();
        let run = || {
            let call = Call {
                services,
                settings: &self.settings,
                caller,
                control,
                profile,
                tool: &tool.name,
                projects: Projects::new(&self.settings.projects, caller).choose(project_id.as_deref())?,
                find_tools: &|query, limit| self.find_tools(caller, query, limit),
                trace: Default::default(),
            };
            let result = match target.handlers.get(operation) {
                Some(handler) => handler(&call, values),
                None => program::run(&call, target.manifest(), values),
            };
            trace = call.trace.into_inner();
            result.map_err(|error| {
                if target.manifest().project {
                    call.projects.explain(error, absolute.as_deref())
                } else {
                    error
                }
            })
        };
        let result = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
            Err(Code::Internal.error("The tool hit a bug in the gateway. Its stderr has the details."))
        });
        let limit = self.settings.flow.limits.result_bytes;
        Served {
            result: result.map(|answer| cut(answer, limit)).map_err(|error| self.bounded(error)),
            effects,
            trace,
        }
    }

    /// The tool that does the work, and its arguments, if the profile allows the call.
    fn admit<'a>(
        &'a self,
        tool: &'a Tool,
        arguments: Value,
        profile: Profile,
    ) -> Result<(&'a Tool, Arguments)> {
        let name = &tool.name;
        let forbidden =
            |what: String| Code::Denied.error(format!("The `{profile}` profile does not allow {what}."));
        let offer = tool.manifest().offer(profile).ok_or_else(|| forbidden(format!("`{name}`")))?;
        let arguments = tool
            .manifest()
            .read_arguments(arguments)
            .map_err(|problem| Code::InvalidArgument.error(problem))?;
        if !offer.allows(arguments.effects) {
            return Err(forbidden(format!(
                "this call of `{name}`, whose effects are: {}",
                arguments.effects
            )));
        }
        let Some(route) = &tool.manifest().route else { return Ok((tool, arguments)) };
        let target = self
            .toolbox
            .find(&route.tool)
            .ok_or_else(|| Code::NotFound.error(format!("`{}` is not loaded.", route.tool)))?;
        let (target, mapped) = self.admit(target, route.map(&arguments.values).into(), profile)?;
        Ok((target, Arguments { project_id: arguments.project_id, ..mapped }))
    }

    /// A message can quote what the agent sent, at any length.
    fn bounded(&self, mut error: crate::Error) -> crate::Error {
        let limit = self.settings.flow.limits.result_bytes;
        for (text, longest) in [(&mut error.message, (limit / 8).max(600)), (&mut error.body, limit / 2)] {
            if text.len() > longest {
                text.truncate(text.floor_char_boundary(longest));
                text.push('…');
            }
        }
        error
    }
}

/// The last guard. Tools page their own results, so this is rare.
fn cut(mut answer: Answer, limit: usize) -> Answer {
    const NOTICE: &str = r#""truncated":true,"rest":"Ask for a smaller part."}"#;
    if answer.header.len() + 1 + answer.body.len() > limit {
        answer.header.pop();
        answer.header += if answer.header.len() > 1 { "," } else { "" };
        answer.header += NOTICE;
        answer.body.truncate(answer.body.floor_char_boundary(limit.saturating_sub(answer.header.len() + 1)));
    }
    answer
}
