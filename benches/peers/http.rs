//! A gateway on HTTP, and a plain client for it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::harness::{Bench, Called, Running, TOKEN};

pub struct HttpClient {
    agent: ureq::Agent,
    url: String,
}

impl HttpClient {
    pub fn start(bench: &Bench, root: &Path) -> Result<(Running, Self)> {
        let mut command = bench.toolgate("serve", root);
        command.args(["--listen", "127.0.0.1:0"]).env("MCP_BEARER_TOKEN", TOKEN);
        let mut gateway = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
        let mut url = String::new();
        BufReader::new(gateway.0.stdout.as_mut().context("no stdout")?).read_line(&mut url)?;
        Ok((gateway, Self::of(url.trim())))
    }

    fn of(url: &str) -> Self {
        Self { agent: ureq::Agent::config_builder().proxy(None).build().into(), url: url.to_owned() }
    }

    pub fn another(&self) -> Self {
        Self::of(&self.url)
    }

    pub fn call(&self, tool: &str, arguments: &Value) -> Result<Called> {
        let params = json!({ "name": tool, "arguments": arguments });
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let post = self.agent.post(&self.url).header("authorization", format!("Bearer {TOKEN}"));
        let post = post.header("content-type", "application/json").header("accept", "application/json");
        let started = Instant::now();
        let body = post.send(request.to_string())?.into_body().read_to_string()?;
        let time = started.elapsed();
        Ok(Called::of(&serde_json::from_str::<Value>(&body)?["result"], time))
    }
}
