use serde_json::{Value, json};

use crate::handler::{Outcome, Reply};
use crate::page::Page;
use crate::registry::find_tools::{Args, Context, Header};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let found = context.call().find_tools(&args.query, args.offset.saturating_add(args.limit + 1));
    let Page { mut body, returned, next_offset } =
        context.call().window(args.offset, args.limit).uncut().page(found.iter().map(line));
    if found.is_empty() {
        body += "No tool matches. Try other words, or an empty query for all tools.";
    }
    Ok(Reply::new(Header { returned, next_offset, has_more: next_offset.is_some() }, body))
}

fn line(tool: &Value) -> String {
    let description = tool["description"].as_str().unwrap_or_default();
    json!({ "name": tool["name"], "description": description, "inputSchema": tool["inputSchema"] })
        .to_string()
}
