//! A project with folders of its own, and clients for the three ways to reach a gateway on it.

mod http;
mod stdio;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use http::{Http, Served, TOKEN};
use serde_json::{Value, json};
pub use stdio::Session;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_toolgate");
pub const MODERN: &str = "2026-07-28";

/// `project/`, `config/`, `state/` and `home/` in a temporary folder.
pub struct Site {
    _folder: TempDir,
    pub base: PathBuf,
    pub root: PathBuf,
    pub env: Vec<(String, String)>,
}

impl Default for Site {
    fn default() -> Self {
        Self::new()
    }
}

impl Site {
    pub fn new() -> Self {
        Self::inside(Path::new(env!("CARGO_TARGET_TMPDIR")))
    }

    pub fn inside(parent: &Path) -> Self {
        let folder = TempDir::new_in(parent).unwrap();
        let base = folder.path().canonicalize().unwrap();
        for name in ["project", "config", "home"] {
            std::fs::create_dir(base.join(name)).unwrap();
        }
        Self { _folder: folder, root: base.join("project"), base, env: Vec::new() }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let site = Self::new();
        files.iter().for_each(|(path, text)| site.write(path, text));
        site
    }

    /// A path in the project; `../config/x` reaches the others.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn flow(&self, text: &str) {
        self.write("../config/gateway-flow.yaml", text);
    }

    /// A program in the project, untouched by the developer's own settings.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let inherited = std::env::vars().map(|(name, _)| name);
        for name in
            inherited.filter(|name| ["MCP_", "GIT_", "XDG_"].iter().any(|prefix| name.starts_with(prefix)))
        {
            command.env_remove(name);
        }
        command.current_dir(&self.root).env("HOME", self.base.join("home")).envs(self.env.clone());
        command
    }

    /// `toolgate ARGS`, with this site's folders.
    pub fn command(&self, args: &[&str]) -> Command {
        // TOOLGATE names another build to test, such as a release one.
        let mut command = self.program(&std::env::var("TOOLGATE").unwrap_or(BINARY.to_owned()));
        command
            .args(args)
            .arg("--config-dir")
            .arg(self.base.join("config"))
            .arg("--state-dir")
            .arg(self.base.join("state"));
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// One call through `toolgate call`.
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        let mut command = self.command(&["call", tool, "-"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(arguments.to_string().as_bytes()).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert!(!ran.stdout.is_empty(), "{}", ran.stderr);
        Reply::parse(ran.stdout.strip_suffix('\n').unwrap(), !ran.success)
    }

    /// Runs git, which has to succeed, and returns its output.
    pub fn git(&self, args: &[&str]) -> String {
        let ran = Ran::from(self.program("git").args(args).output().unwrap());
        assert!(ran.success, "git {args:?}: {}{}", ran.stdout, ran.stderr);
        ran.stdout
    }

    /// Makes the project a repository, with all its files in one commit.
    pub fn init_git(&self) {
        self.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        self.git(&["init", "-q", "-b", "main"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Start"]);
    }
}

pub struct Ran {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { success: output.status.success(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// A built-in tool's answer.
#[derive(Debug)]
pub struct Reply {
    pub is_error: bool,
    pub header: Value,
    pub body: String,
    /// The blocks after the text.
    pub media: Vec<Value>,
}

impl Reply {
    fn parse(text: &str, is_error: bool) -> Self {
        let (header, body) = text.split_once('\n').unwrap_or((text, ""));
        let header = serde_json::from_str(header).unwrap_or_else(|_| panic!("no header in: {text}"));
        Self { is_error, header, body: body.to_owned(), media: Vec::new() }
    }

    /// From a whole JSON-RPC response.
    pub fn of(response: &Value) -> Self {
        let blocks =
            response["result"]["content"].as_array().unwrap_or_else(|| panic!("no content in: {response}"));
        let reply = Self::parse(blocks[0]["text"].as_str().unwrap(), response["result"]["isError"] == true);
        Self { media: blocks[1..].to_vec(), ..reply }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(!self.is_error, "{self:?}");
        self
    }

    #[track_caller]
    pub fn fails(self, code: &str) -> Self {
        assert!(self.is_error && self.header["error"] == code, "expected {code}: {self:?}");
        self
    }

    /// A text field of the header.
    #[track_caller]
    pub fn text(&self, field: &str) -> &str {
        self.header[field].as_str().unwrap_or_else(|| panic!("no `{field}` in {self:?}"))
    }
}

/// `params` with the `_meta` that a stateless request needs.
pub fn modern(mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(MODERN);
    if params["_meta"]["io.modelcontextprotocol/clientCapabilities"].is_null() {
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    }
    params
}

/// Waits for something that has to happen, however slow the machine is.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// `FUZZ_SECONDS` makes a test of random input go on for that long.
pub fn fuzz_rounds(usual: usize) -> impl Iterator<Item = usize> {
    let seconds = std::env::var("FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds);
    (0..).take_while(move |round| *round < usual || Instant::now() < end)
}

/// `KILL_ROUNDS` makes a test of crashes run for longer.
pub fn kill_rounds() -> usize {
    std::env::var("KILL_ROUNDS").map_or(25, |rounds| rounds.parse().unwrap())
}

/// `text` with a few of its words or marks replaced by `pieces`.
pub fn mangle(text: &str, pieces: &[&str], random: &mut fastrand::Rng) -> String {
    let mut parts: Vec<&str> = text
        .split_inclusive([' ', '\n', ':', ',', '{', '['])
        .flat_map(|part| <[&str; 2]>::from(part.split_at(part.floor_char_boundary(part.len() - 1))))
        .collect();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..parts.len());
        parts[at] = pieces[random.usize(..pieces.len())];
    }
    parts.concat()
}
