//! Calls through to a stdio server, with client, gateway and server all on one core.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use serde_json::value::RawValue;

use crate::harness::{Bench, Running, TOKEN, compare, middle, row};

/// Makes this executable the upstream server.
pub const ECHO_FLAG: &str = "--echo-server";
const CONNECTIONS: usize = 16;
const ROUND: Duration = Duration::from_secs(1);
const ROUNDS: usize = 5;

pub fn run(bench: &Bench) -> Result<()> {
    let echo = json!(std::env::current_exe()?);
    let servers = format!("[mcp_servers.up]\ncommand = {echo}\nargs = [\"{ECHO_FLAG}\"]\n");
    std::fs::write(bench.folder("config")?.join("mcp-servers.toml"), servers)?;
    let (our_port, their_port) = (free_port()?, free_port()?);
    let mut ours = bench.toolgate("serve", &bench.folder("project")?);
    ours.args(["--listen", &format!("127.0.0.1:{our_port}")]).env("MCP_BEARER_TOKEN", TOKEN);
    let config = bench.folder("peer")?.join("proxy.toml");
    let peer_settings = format!(
        "[proxy]\nname = \"peer\"\nseparator = \"__\"\n[proxy.listen]\nhost = \"127.0.0.1\"\nport = {their_port}\n\
         [observability]\nlog_level = \"error\"\n\
         [[backends]]\nname = \"up\"\ntransport = \"stdio\"\ncommand = {echo}\nargs = [\"{ECHO_FLAG}\"]\n"
    );
    std::fs::write(&config, peer_settings)?;
    let mut theirs = Command::new("mcp-proxy");
    theirs.arg("--config").arg(config);
    // The thread's core passes to the processes that it starts, and ends with it.
    let measure = || {
        stay_on_one_core()?;
        let (ours, theirs) =
            (Gateway::start(ours, our_port, "/mcp")?, Gateway::start(theirs, their_port, "/")?);
        let (mut rates, mut latencies) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        for (side, gateway) in [&ours, &theirs].into_iter().enumerate().cycle().take(2 * ROUNDS) {
            rates[side].push(gateway.calls_a_second()?);
            latencies[side].push(gateway.latency()?);
        }
        anyhow::Ok((rates.map(middle), latencies.map(middle)))
    };
    let measured = std::thread::scope(|scope| scope.spawn(measure).join());
    let ([our_rate, their_rate], [our_latency, their_latency]) =
        measured.ok().context("the client panicked")??;
    let (peer, ratio) =
        (format!("mcp-proxy {their_rate}/s"), format!("{:.2}×", our_rate as f64 / their_rate as f64));
    row("Proxied calls, 16 connections, one core", &format!("{our_rate}/s"), &peer, &ratio, "2×");
    compare(
        "Proxied call, one connection",
        our_latency,
        "mcp-proxy",
        their_latency,
        "1.43× (0.7× its latency)",
    );
    Ok(())
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

fn stay_on_one_core() -> Result<()> {
    #[cfg(target_os = "linux")]
    {
        let mut core = rustix::thread::CpuSet::new();
        core.set(rustix::thread::sched_getcpu());
        rustix::thread::sched_setaffinity(None, &core)?;
    }
    Ok(())
}

struct Gateway {
    child: Running,
    port: u16,
    path: &'static str,
}

impl Gateway {
    fn start(mut command: Command, port: u16, path: &'static str) -> Result<Self> {
        let spawned = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let child = Running(spawned.with_context(|| format!("cannot start {:?}", command.get_program()))?);
        let (mut gateway, deadline) = (Self { child, port, path }, Instant::now() + Duration::from_secs(20));
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            ensure!(
                gateway.child.0.try_wait()?.is_none() && Instant::now() < deadline,
                "{command:?} does not listen"
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(gateway)
    }

    /// Each connection always has one call under way.
    fn calls_a_second(&self) -> Result<u64> {
        let mut connections = (0..CONNECTIONS).map(|_| Connection::open(self)).collect::<Result<Vec<_>>>()?;
        connections.iter_mut().try_for_each(Connection::begin_call)?;
        let (started, mut calls) = (Instant::now(), 0);
        while started.elapsed() < ROUND {
            for connection in &mut connections {
                connection.finish_call()?;
                connection.begin_call()?;
                calls += 1;
            }
        }
        let rate = f64::from(calls) / started.elapsed().as_secs_f64();
        connections.iter_mut().try_for_each(Connection::finish_call)?;
        Ok(rate as u64)
    }

    fn latency(&self) -> Result<Duration> {
        let mut connection = Connection::open(self)?;
        let (end, mut times) = (Instant::now() + ROUND, Vec::new());
        while times.is_empty() || Instant::now() < end {
            let started = Instant::now();
            connection.begin_call()?;
            connection.finish_call()?;
            times.push(started.elapsed());
        }
        Ok(middle(times))
    }
}

/// A session on HTTP/1.1, written by hand so that the client takes little of the core.
struct Connection {
    stream: BufReader<TcpStream>,
    head: String,
    calls: u64,
    text: String,
}

impl Connection {
    fn open(gateway: &Gateway) -> Result<Self> {
        let stream = TcpStream::connect(("127.0.0.1", gateway.port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(20)))?;
        let head = format!(
            "POST {} HTTP/1.1\r\nhost: 127.0.0.1:{}\r\nauthorization: Bearer {TOKEN}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: 2025-11-25\r\n",
            gateway.path, gateway.port
        );
        let mut connection = Self { stream: BufReader::new(stream), head, calls: 0, text: String::new() };
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "bench", "version": "1" } });
        connection.send(
            &json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }).to_string(),
        )?;
        connection.receive()?;
        let session =
            connection.text.lines().find(|line| line.starts_with("mcp-session-id:")).context("no session")?;
        connection.head += &format!("{session}\r\n");
        connection.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#)?;
        connection.receive()?;
        Ok(connection)
    }

    fn send(&mut self, body: &str) -> Result<()> {
        let request = format!("{}content-length: {}\r\n\r\n{body}", self.head, body.len());
        Ok(self.stream.get_mut().write_all(request.as_bytes())?)
    }

    fn receive(&mut self) -> Result<()> {
        self.text.clear();
        while !self.text.ends_with("\r\n\r\n") {
            ensure!(self.stream.read_line(&mut self.text)? > 0, "the gateway closed the connection");
        }
        let length = self.text.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        self.stream.by_ref().take(length.context("no length")?).read_to_string(&mut self.text)?;
        Ok(())
    }

    fn begin_call(&mut self) -> Result<()> {
        self.calls += 1;
        let id = self.calls;
        self.send(&format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"up__echo","arguments":{{"text":"call {id}."}}}}}}"#
        ))
    }

    fn finish_call(&mut self) -> Result<()> {
        self.receive()?;
        ensure!(
            self.text.contains(&format!(r#""text":"call {}.""#, self.calls)),
            "a wrong answer: {}",
            self.text
        );
        Ok(())
    }
}

/// A server whose one tool returns its `text`, and which costs next to nothing.
pub fn serve_echo() -> Result<()> {
    fn members(json: &str) -> HashMap<&str, &RawValue> {
        serde_json::from_str(json).unwrap_or_default()
    }
    let (mut input, mut line) = (BufReader::new(std::io::stdin()), String::new());
    let mut output = BufWriter::new(std::io::stdout().lock());
    while input.read_line(&mut line)? > 0 {
        let message = members(&line);
        if let (Some(id), Some(method)) = (message.get("id"), message.get("method")) {
            let result = match method.get().trim_matches('"') {
                "tools/call" => {
                    let text = members(members(message["params"].get())["arguments"].get())["text"];
                    format!(r#"{{"content":[{{"type":"text","text":{text}}}]}}"#)
                }
                "initialize" => {
                    let info = json!({ "name": "echo", "version": "1" });
                    json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} }, "serverInfo": info }).to_string()
                }
                "tools/list" => {
                    json!({ "tools": [{ "name": "echo", "inputSchema": { "type": "object" } }] }).to_string()
                }
                _ => json!({ "resources": [], "resourceTemplates": [], "prompts": [] }).to_string(),
            };
            writeln!(output, r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)?;
        }
        if input.buffer().is_empty() {
            output.flush()?;
        }
        line.clear();
    }
    Ok(())
}
