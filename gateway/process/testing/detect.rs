//! Which command runs the tests at a path.

use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;

use super::node;
use crate::workspace::Confined;
use crate::{Code, Error, Result};

/// In a project's `test_command`, this stands for the filter.
const FILTER_SLOT: &str = "{filter}";

pub struct TestCommand {
    pub argv: Vec<String>,
    pub dir: PathBuf,
    /// Whether it runs all the folder's tests, although the call named a part.
    pub is_wider: bool,
}

/// One folder that may be the root of a test suite.
#[derive(Clone)]
pub(super) struct Candidate<'a> {
    pub dir: &'a Path,
    pub root: &'a Path,
    /// The way from the folder to what the call named, if that is not the folder itself.
    pub below: Option<String>,
    pub is_file: bool,
    pub filter: Option<&'a str>,
}

/// `None` if the folder is not one of this runner's.
type Runner = fn(&Candidate<'_>) -> Option<Result<Vec<String>>>;

/// In order of precedence, each with the endings of its source files.
const RUNNERS: [(Runner, &[&str]); 5] = [
    (cargo, &["rs"]),
    (node::command, &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts"]),
    (go, &["go"]),
    (pytest, &["py"]),
    (make, &[]),
];

/// The project's configured command, or that of the nearest folder at or above `target` that has one.
pub fn detect(target: &Confined, filter: Option<&str>) -> Result<TestCommand> {
    let (project, is_file) = (target.project(), !target.metadata()?.is_dir());
    let filter = filter.filter(|filter| !filter.is_empty());
    if filter.is_some_and(|filter| filter.starts_with(['-', '@']) || filter.contains(char::is_control)) {
        return Err(Code::InvalidArgument.error(
            "`filter` is part of a test's name, not an option. For options, use custom_shell_execute.",
        ));
    }
    let ending = target.absolute().extension().filter(|_| is_file).and_then(|ending| ending.to_str());
    let is_for_file = |endings: &[&str]| ending.is_some_and(|ending| endings.contains(&ending));
    let is_known_file = RUNNERS.iter().any(|(_, endings)| is_for_file(endings));
    let runners =
        || RUNNERS.iter().filter(|(_, endings)| !is_known_file || endings.is_empty() || is_for_file(endings));

    let folders = target.absolute().ancestors().skip(is_file.into());
    for dir in folders.take_while(|dir| dir.starts_with(&project.root)) {
        let below = target.absolute().strip_prefix(dir).ok().filter(|below| *below != Path::new(""));
        let below = below.map(|below| format!("./{}", below.display()));
        let candidate = Candidate { dir, root: &project.root, below, is_file, filter };
        let command = |candidate| match project.test_command.as_ref().filter(|_| dir == project.root) {
            Some(configured) => Some(fill(configured, filter)),
            None => runners().find_map(|(runner, _)| runner(candidate)),
        };
        let whole = Candidate { below: None, is_file: false, ..candidate.clone() };
        if let Some(argv) = command(&candidate).transpose()? {
            let adds_nothing = |whole: Vec<String>| argv.iter().all(|word| whole.contains(word));
            let is_wider =
                candidate.below.is_some() && command(&whole).and_then(Result::ok).is_some_and(adds_nothing);
            return Ok(TestCommand { argv, dir: dir.into(), is_wider });
        }
    }
    Err(Code::NotFound.error(format!(
        "No tests were found for `{target}`: it has no Cargo.toml, test script in package.json, go.mod, pytest \
         set-up or `test` target in a Makefile. Name a subfolder in `path`, or have the owner set the project's \
         `test_command`."
    )))
}

fn fill(configured: &[String], filter: Option<&str>) -> Result<Vec<String>> {
    if filter.is_some() && !configured.iter().any(|word| word.contains(FILTER_SLOT)) {
        return Err(no_filter(&format!("The project's `test_command` has no `{FILTER_SLOT}`")));
    }
    let words = configured.iter().filter(|word| filter.is_some() || !word.contains(FILTER_SLOT));
    Ok(words.map(|word| word.replace(FILTER_SLOT, filter.unwrap_or_default())).collect())
}

pub(super) fn no_filter(cause: &str) -> Error {
    Code::InvalidArgument
        .error(format!("{cause}, so it cannot take `filter`. Leave that out, or use custom_shell_execute."))
}

pub(super) fn words(text: &str) -> Vec<String> {
    text.split(' ').map(String::from).collect()
}

impl Candidate<'_> {
    pub fn text(&self, name: &str) -> Option<String> {
        let path = Some(self.dir.join(name)).filter(|path| path.is_file())?;
        let mut bytes = Vec::new();
        DecodeReaderBytes::new(std::fs::File::open(path).ok()?).take(4 << 20).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }

    fn has(&self, name: &str) -> bool {
        self.dir.join(name).is_file()
    }

    /// The first of `names` in this folder or the nearest above it, where a workspace keeps its lock file.
    pub fn nearest<'n>(&self, names: &[&'n str]) -> Option<(&'n str, PathBuf)> {
        let folders = self.dir.ancestors().take_while(|dir| dir.starts_with(self.root));
        folders
            .flat_map(|dir| names.iter().map(|name| (*name, dir.join(name))))
            .find(|(_, path)| path.is_file())
    }
}

fn cargo(at: &Candidate<'_>) -> Option<Result<Vec<String>>> {
    let manifest = at.text("Cargo.toml")?;
    let mut argv = words("cargo test --no-fail-fast");
    let own_target =
        at.below.as_deref().and_then(|below| below.strip_prefix("./tests/")?.strip_suffix(".rs"));
    match own_target.filter(|name| !name.contains('/')) {
        Some(name) => argv.push(format!("--test={name}")),
        None if at.below.is_none() && manifest.lines().any(|line| line.starts_with("[workspace")) => {
            argv.push("--workspace".into());
        }
        None => {}
    }
    argv.extend(at.filter.map(String::from));
    Some(Ok(argv))
}

fn go(at: &Candidate<'_>) -> Option<Result<Vec<String>>> {
    let mut argv = at.has("go.mod").then(|| words("go test -v"))?;
    argv.extend(at.filter.map(|filter| format!("-run={filter}")));
    let below = at.below.as_deref().unwrap_or(".");
    argv.push(match below.rsplit_once('/').filter(|_| at.is_file) {
        Some((package, _)) => package.into(),
        None => format!("{below}/..."),
    });
    Some(Ok(argv))
}

fn pytest(at: &Candidate<'_>) -> Option<Result<Vec<String>>> {
    let is_test =
        |name: &str| name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"));
    let holds_tests = |folder: &str| {
        let entries = ignore::WalkBuilder::new(at.dir.join(folder))
            .max_depth(Some(if folder == "." { 1 } else { 3 }))
            .build();
        entries.flatten().any(|entry| is_test(&entry.file_name().to_string_lossy()))
    };
    let settings = ["pyproject.toml", "setup.cfg", "tox.ini", "setup.py", "requirements.txt"];
    let is_configured = at.has("pytest.ini")
        || settings.iter().any(|name| at.text(name).is_some_and(|it| it.contains("pytest")));
    let is_top = at.dir == at.root || settings.iter().any(|name| at.has(name));
    if !(is_configured
        || is_top && [".", "tests", "test"].into_iter().chain(at.below.as_deref()).any(holds_tests))
    {
        return None;
    }
    // As a module, pytest finds the project's own packages without their being installed.
    let as_module = |python: &Path| vec![python.display().to_string(), "-m".into(), "pytest".into()];
    let mut argv = match at.nearest(&[".venv/bin/python", "venv/bin/python", "uv.lock", "poetry.lock"]) {
        Some(("uv.lock", _)) => words("uv run python -m pytest"),
        Some(("poetry.lock", _)) => words("poetry run python -m pytest"),
        Some((_, python)) => as_module(&python),
        None => match which::which("pytest").map(|script| script.with_file_name("python3")) {
            Ok(python) if python.is_file() => as_module(&python),
            Ok(_) => words("pytest"),
            Err(_) => words("python3 -m pytest"),
        },
    };
    argv.extend(at.filter.into_iter().flat_map(|filter| ["-k".into(), filter.replace("::", " and ")]));
    argv.extend(at.below.clone());
    Some(Ok(argv))
}

fn make(at: &Candidate<'_>) -> Option<Result<Vec<String>>> {
    let text = ["GNUmakefile", "makefile", "Makefile"].into_iter().find_map(|name| at.text(name))?;
    let rules =
        text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let rules = rules.filter(|(targets, rest)| !targets.contains('=') && !rest.starts_with('='));
    let targets: Vec<&str> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
    let target = ["test", "tests", "check"].into_iter().find(|target| targets.contains(target))?;
    Some(match at.filter {
        Some(_) => Err(no_filter(&format!("The tests run through `make {target}`"))),
        None => Ok(vec!["make".into(), target.into()]),
    })
}
