//! The built-in prompts and the server's instructions, as `manifests/` declares them.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};
use toolgate_manifest::{PROJECT_ID, Prompt, Step, fill, tools_named};

use super::Gateway;
use super::resources::content::{Reader, as_markdown};
use super::resources::{LIBRARY, LIBRARY_JSON};
use crate::Result;
use crate::caller::Caller;
use crate::control::Control;
use crate::workspace::Projects;

/// An embedded file takes at most this share of `limits.result_bytes`.
const FILE_SHARE: usize = 4;

/// The protocol's `Prompt` objects.
pub fn list(gateway: &Gateway, caller: &Caller) -> Vec<Value> {
    let has_choice = Projects::new(&gateway.catalog().settings.projects, caller).iter().nth(1).is_some();
    let project = json!({ "name": PROJECT_ID, "description": "The project, if not the default one.", "required": false });
    let describe = |prompt: &Prompt| {
        let own = prompt.schema.iter().map(|(name, field)| {
            json!({ "name": name, "description": field.description, "required": field.required })
        });
        let arguments: Value = own.chain(has_choice.then(|| project.clone())).collect();
        json!({ "name": prompt.name, "title": prompt.title, "description": prompt.description, "arguments": arguments })
    };
    LIBRARY.prompts.iter().map(describe).collect()
}

/// The protocol's `GetPromptResult`, or `None` if no built-in prompt has this name. Blocks.
pub fn get(
    gateway: &Gateway,
    caller: &Caller,
    name: &str,
    arguments: Value,
    control: &Control,
) -> Option<Result<Value>> {
    let prompt = LIBRARY.prompts.iter().find(|prompt| prompt.name == name)?;
    let render = |reader: Reader<'_>| {
        let context = as_markdown(&reader.pieces(&prompt.context)?, reader.result_bytes() / FILE_SHARE);
        let task = say(gateway, caller, &prompt.steps, |name| reader.value(name));
        let text =
            format!("# Context\n\nThis was read from the project just now.\n\n{context}\n# Task\n\n{task}");
        let message = json!({ "role": "user", "content": { "type": "text", "text": text } });
        Ok(json!({ "description": prompt.description, "messages": [message] }))
    };
    Some(Reader::new(gateway, caller, control, &prompt.signature(), arguments).and_then(render))
}

/// Which tool is for what.
pub fn instructions(gateway: &Gateway, caller: &Caller) -> String {
    /// Every client asks for these at its start, and few for the rest of the library.
    #[derive(Deserialize)]
    struct Opening {
        instructions: Vec<Step>,
    }
    static OPENING: LazyLock<Opening> =
        LazyLock::new(|| serde_json::from_str(LIBRARY_JSON).expect("the build wrote this JSON"));
    say(gateway, caller, &OPENING.instructions, |_| None)
}

/// The lines that hold for this caller.
fn say(gateway: &Gateway, caller: &Caller, steps: &[Step], value: impl Fn(&str) -> Option<String>) -> String {
    let catalog = gateway.catalog();
    // The serialised list is cached, and every client asks for it next.
    let (listed, profile) = (catalog.tools_json(caller), caller.profile(catalog.settings.flow.profile));
    let line = |text: &str| {
        let is_seen = tools_named(text).all(|tool| listed.contains(&format!("\"name\":\"{tool}\"")));
        is_seen.then(|| fill(text, &value)).flatten()
    };
    let lines = steps.iter().filter_map(|step| {
        line(&step.say).filter(|_| profile.allows(step.needs)).or_else(|| line(step.otherwise.as_ref()?))
    });
    lines.collect::<Vec<_>>().join("\n")
}
