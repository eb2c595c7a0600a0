//! Clients, clocks and the table's rows.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const TOKEN: &str = "token-of-the-benchmark";

pub struct Bench {
    pub corpus: PathBuf,
    /// Holds `config/`, `state/` and whatever a group makes.
    pub scratch: TempDir,
}

impl Bench {
    pub fn new(corpus: &Path) -> Result<Self> {
        let corpus = corpus.canonicalize().with_context(|| format!("no corpus at {}", corpus.display()))?;
        Ok(Self { corpus, scratch: TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))? })
    }

    /// A new folder in the scratch folder.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        std::fs::create_dir_all(&path)?;
        Ok(path)
    }

    /// `toolgate SUBCOMMAND` in `root`. `TOOLGATE` names another build to measure.
    pub fn toolgate(&self, subcommand: &str, root: &Path) -> Command {
        let mut command =
            Command::new(std::env::var_os("TOOLGATE").unwrap_or(env!("CARGO_BIN_EXE_toolgate").into()));
        command.current_dir(root).arg(subcommand);
        command.arg("--config-dir").arg(self.scratch.path().join("config"));
        command.arg("--state-dir").arg(self.scratch.path().join("state"));
        command
    }

    pub fn gateway(&self, root: &Path) -> Result<Client> {
        Client::start(self.toolgate("stdio", root))
    }
}

/// A process that ends with this value.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// An MCP server on stdio.
pub struct Client {
    child: Running,
    output: BufReader<ChildStdout>,
}

impl Client {
    pub fn start(mut command: Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut child = spawned.with_context(|| format!("cannot start {:?}", command.get_program()))?;
        let output = BufReader::with_capacity(1 << 16, child.stdout.take().context("no stdout")?);
        let mut client = Self { child: Running(child), output };
        let info = json!({ "name": "bench", "version": "1" });
        client.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info }),
        )?;
        client.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
        Ok(client)
    }

    fn send(&mut self, line: &str) -> Result<()> {
        Ok(self.child.0.stdin.as_mut().context("no stdin")?.write_all(line.as_bytes())?)
    }

    /// The result, and the time from the request's first byte to the response's last.
    pub fn request(&mut self, method: &str, params: Value) -> Result<(Value, Duration)> {
        let request =
            format!("{}\n", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        let started = Instant::now();
        self.send(&request)?;
        loop {
            let mut line = String::new();
            ensure!(self.output.read_line(&mut line)? > 0, "the server exited");
            let time = started.elapsed();
            let mut message: Value = serde_json::from_str(&line)?;
            if message["method"].is_null() {
                ensure!(message["error"].is_null(), "{method}: {line}");
                return Ok((message["result"].take(), time));
            }
        }
    }

    pub fn attempt(&mut self, tool: &str, arguments: &Value) -> Result<Called> {
        let (result, time) = self.request("tools/call", json!({ "name": tool, "arguments": arguments }))?;
        Ok(Called::of(&result, time))
    }

    /// A call that has to succeed.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Called> {
        let called = self.attempt(tool, &arguments)?;
        ensure!(!called.is_error, "{tool}: {}", called.text);
        Ok(called)
    }

    /// A memory figure of the process in MiB: `VmRSS` for now, `VmHWM` for the peak.
    pub fn memory(&self, field: &str) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.0.id()))?;
        let line = status.lines().find(|line| line.starts_with(field)).context("no such figure")?;
        Ok(line.split_whitespace().nth(1).unwrap_or_default().parse::<f64>()? / 1024.0)
    }
}

pub struct Called {
    pub text: String,
    pub time: Duration,
    is_error: bool,
}

impl Called {
    pub fn of(result: &Value, time: Duration) -> Self {
        let text = result["content"][0]["text"].as_str().unwrap_or_default().to_owned();
        Self { text, time, is_error: result["isError"] == true }
    }

    pub fn header(&self) -> Value {
        serde_json::from_str(self.text.lines().next().unwrap_or_default()).unwrap_or_default()
    }

    pub fn body(&self) -> &str {
        self.text.split_once('\n').map_or("", |(_, body)| body)
    }
}

/// The median of `runs` timings, after one that warms the caches.
pub fn median(runs: usize, mut timed: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    timed()?;
    Ok(middle((0..runs).map(|_| timed()).collect::<Result<_>>()?))
}

pub fn middle<T: Ord>(mut figures: Vec<T>) -> T {
    figures.sort();
    figures.swap_remove(figures.len() / 2)
}

/// Runs a program to its end. Exit code 1 passes, since `rg` uses it for "no match".
pub fn output(command: &mut Command) -> Result<Called> {
    let started = Instant::now();
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start {:?}", command.get_program()))?;
    let time = started.elapsed();
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(Called {
        text: String::from_utf8_lossy(&output.stdout).into_owned(),
        time,
        is_error: !output.status.success(),
    })
}

/// A row whose ratio is how many times faster toolgate is.
pub fn compare(work: &str, ours: Duration, peer: &str, theirs: Duration, target: &str) {
    let ratio = format!("{:.2}×", theirs.as_secs_f64() / ours.as_secs_f64());
    row(work, &format!("{ours:.1?}"), &format!("{peer} {theirs:.1?}"), &ratio, target);
}

pub fn row(work: &str, ours: &str, peer: &str, ratio: &str, target: &str) {
    println!("| {work} | {ours} | {peer} | {ratio} | {target} |");
}
