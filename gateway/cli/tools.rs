//! `toolgate tools`

use std::io::Write;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::Exit;
use super::options::{GatewayFlags, with_gateway};
use crate::caller::Caller;
use crate::catalog::Listed;
use crate::printable;
use crate::upstream::Health;

#[derive(clap::Args)]
pub struct Command {
    /// Include the tools that compact mode hides
    #[arg(long)]
    all: bool,
    /// Print a JSON array: each tool's definition, with `effects`, `source`, `listed` and `bytes`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: GatewayFlags,
}

impl Command {
    pub fn run(self) -> Exit {
        let mut options = self.flags.options(Vec::new())?;
        options.is_one_call = true;
        let mut tools = with_gateway(options, async |gateway| {
            gateway.probe_upstreams().await.iter().for_each(report);
            let tools = gateway.catalog().tools(&Caller::unrestricted("cli"));
            gateway.close_upstreams().await;
            Ok(tools)
        })?;
        tools.retain(|tool| self.all || tool.is_shown);
        let text = if self.json {
            format!("{:#}\n", tools.iter().map(as_json).collect::<Value>())
        } else {
            table(&tools)
        };
        std::io::stdout().write_all(text.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

fn report(Health { name, problem, stderr, set_aside, .. }: &Health) {
    if let Some(problem) = problem {
        crate::warn(printable(format!("the upstream `{name}` is down: {problem}\n{stderr}").trim_end()));
    }
    for (tool, reason) in set_aside {
        crate::warn(printable(&format!("the tool `{tool}` of `{name}` is set aside: {reason}")));
    }
}

fn size(tool: &Listed) -> usize {
    tool.json.len()
}

fn as_json(tool: &Listed) -> Value {
    let mut value = tool.definition();
    value["effects"] = json!(tool.effects);
    value["source"] = json!(tool.source);
    value["listed"] = json!(tool.is_shown);
    value["bytes"] = json!(size(tool));
    value
}

fn table(tools: &[Listed]) -> String {
    let mut text = format!("{:<36} {:<28} {:>6}  SOURCE\n", "TOOL", "EFFECTS", "BYTES");
    for tool in tools {
        let (name, effects) = (&tool.name, tool.effects.to_string());
        let hidden = if tool.is_shown { "" } else { " (hidden)" };
        text += &printable(&format!("{name:<36} {effects:<28} {:>6}  {}{hidden}\n", size(tool), tool.source));
    }
    let shown = || tools.iter().filter(|tool| tool.is_shown);
    text + &format!("{} listed, {} bytes\n", shown().count(), shown().map(size).sum::<usize>())
}
