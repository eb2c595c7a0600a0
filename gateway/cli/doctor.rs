//! `toolgate doctor`

use std::fmt::Display;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use toolgate_manifest::Profile;

use super::check::configuration_faults;
use super::options::{GatewayFlags, with_gateway};
use super::{Exit, exit_code};
use crate::config::Files;
use crate::control::Control;
use crate::printable;
use crate::process::sandbox::Abilities;
use crate::process::{Launch, Sandbox};
use crate::settings::{Admitted, Options, Settings, admit};
use crate::store::{Area, SEE_DOCTOR, Store};
use crate::upstream::{Health, MOST_ITEMS, Status};
use crate::workspace::Mode;

const LEAST_FREE_BYTES: u64 = 500 << 20;

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if a check fails. A warning is a feature that is missing or weakened.")]
pub struct Command {
    /// The projects' folders [default: the configured projects, or else the current folder]
    #[arg(value_name = "ROOT")]
    roots: Vec<PathBuf>,
    #[command(flatten)]
    flags: GatewayFlags,
}

/// Prints each finding as it comes, since some take a while.
#[derive(Default)]
struct Report {
    warnings: usize,
    failures: usize,
}

impl Command {
    pub fn run(self) -> Exit {
        let options = self.flags.options(self.roots)?;
        let (mut report, store) = (Report::default(), Store::new(options.locations.state_dir.clone()));
        let own = report.configuration(&options, &store);
        let is_state_usable = report.state(&store);
        let can_start = own.is_some() && is_state_usable;
        // A broken file should not hide the other faults.
        let settings = own.map_or_else(|| Settings::resolve(&options, &Files::default(), None), Ok)?;
        report.git(&settings);
        if is_state_usable {
            report.browser(&settings, &store);
        }
        report.sandbox(&settings);
        report.projects(&settings);
        if can_start {
            report.gateway(options);
        }
        writeln!(std::io::stdout(), "\nfailures: {}, warnings: {}", report.failures, report.warnings)?;
        Ok(exit_code(report.failures == 0))
    }
}

impl Report {
    fn pass(&mut self, subject: &str, finding: impl Display) {
        print("ok", subject, finding);
    }

    fn warn(&mut self, subject: &str, problem: impl Display, fix: impl Display) {
        self.warnings += 1;
        print("warn", subject, format_args!("{problem}\nfix: {fix}"));
    }

    fn fail(&mut self, subject: &str, problem: impl Display, fix: impl Display) {
        self.failures += 1;
        print("FAIL", subject, format_args!("{problem}\nfix: {fix}"));
    }

    fn configuration(&mut self, options: &Options, store: &Store) -> Option<Settings> {
        const SUBJECT: &str = "configuration";
        let read = Files::read(&options.locations).map_err(anyhow::Error::from);
        let loaded = read.and_then(|files| Ok((Settings::resolve(options, &files, None)?, files)));
        let mut report_fault = |fault: String| {
            let (problem, fix) =
                fault.rsplit_once("\n  fix: ").unwrap_or((&fault, "correct this path or file"));
            self.fail(SUBJECT, problem, fix);
        };
        let (settings, files) = loaded.map_err(|error| report_fault(format!("{error:#}"))).ok()?;
        // What keeps this from working shows under `state`, or when the gateway starts.
        let Admitted { settings, held_back } =
            admit(options, &files, None, store).unwrap_or(Admitted { settings, held_back: None });
        let faults = configuration_faults(&settings);
        faults.iter().for_each(|fault| report_fault(fault.to_string()));
        if faults.is_empty() {
            let (folder, profile) = (options.locations.config_dir.display(), settings.flow.profile);
            self.pass(SUBJECT, format_args!("{folder} (files: {}), profile {profile}", files.count()));
        }
        if let Some(problem) = held_back {
            let problem = format!("{problem}\nThese findings are about the configuration in force.");
            self.warn(SUBJECT, problem, "run `toolgate approvals` to see the change");
        }
        if settings.flow.zero_interruption.enabled {
            let problem = "zero_interruption is on: clients may not ask before edits and commands";
            self.warn(SUBJECT, problem, "unless you mean that, set `zero_interruption.enabled: false`");
        }
        Some(settings)
    }

    /// Whether it can be used.
    fn state(&mut self, store: &Store) -> bool {
        let inspect = || -> anyhow::Result<_> {
            let folder = store.folder("")?;
            let no_tables = Area { name: "doctor", migrations: &[] };
            let verdict: String = store.transaction(&no_tables, |database| {
                Ok(database.query_row("PRAGMA quick_check", [], |row| row.get(0))?)
            })?;
            anyhow::ensure!(verdict == "ok", "the database in {} is damaged: {verdict}", folder.display());
            let space = rustix::fs::statvfs(&folder)?;
            Ok((
                store.grants().list()?.len(),
                folder.metadata()?.permissions().mode(),
                space.f_bavail * space.f_frsize,
            ))
        };
        let folder = store.dir().display();
        let Ok((callers, mode, free)) = inspect().map_err(|error| {
            let fix = "see that the folder is writable and its disk has room; if it is damaged, restore it from a backup, \
                       or move it aside whole, which drops tokens, undo and the log";
            self.fail("state", error.to_string().trim_end_matches(SEE_DOCTOR), fix);
        }) else {
            return false;
        };
        self.pass("state", format_args!("{folder} (tokens and sign-ins: {callers})"));
        if let Err(error) = crate::auth::password::is_set(store) {
            self.fail("state", error.message.trim_end_matches(SEE_DOCTOR), "toolgate password");
        }
        if mode & 0o077 != 0 {
            self.warn("state", "other users can enter its folder", format_args!("chmod 700 {folder}"));
        }
        if free < LEAST_FREE_BYTES {
            self.warn(
                "state",
                format_args!("{} MiB are free", free >> 20),
                "free some space: every edit is saved there first",
            );
        }
        true
    }

    fn git(&mut self, settings: &Settings) {
        let ask = |args: &[&str]| {
            let launch =
                Launch::new("git").args(args).dir(trial_folder(settings)).timeout(Duration::from_secs(20));
            let output =
                launch.output(&Control::default(), 1000).ok().filter(|output| output.exit.is_success())?;
            Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        let Some(version) = ask(&["--version"]) else {
            return self.fail("git", "`git` does not run", "install git, and put it on the gateway's PATH");
        };
        self.pass("git", version);
        if ask(&["var", "GIT_COMMITTER_IDENT"]).is_none() {
            let fix = "run `git config --global user.name NAME` and `git config --global user.email ADDRESS`";
            self.warn("git", "it does not know who you are, so commits will fail", fix);
        }
    }

    fn browser(&mut self, settings: &Settings, store: &Store) {
        let settings = &settings.flow.screenshot;
        let error = match crate::browser::probe(settings, store) {
            Ok(found) => return self.pass("browser", found),
            Err(error) => error,
        };
        let (problem, fix) =
            error.message.rsplit_once(". ").unwrap_or((&error.message, "repair or reinstall the browser"));
        let problem = format!("{problem}.\n{}", error.body);
        // Screenshots are optional, until a setting asks for them.
        let report = if settings.browser.is_some() { Self::fail } else { Self::warn };
        report(self, "browser", problem.trim_end(), fix);
    }

    fn sandbox(&mut self, settings: &Settings) {
        match settings.flow.profile {
            Profile::Safe => return self.pass("sandbox", "not needed: the safe profile runs no commands"),
            Profile::Yolo => return self.pass("sandbox", "off: the yolo profile runs commands unconfined"),
            Profile::Assisted => {}
        }
        let attempt = |sandbox: Sandbox| {
            let launch =
                Launch::new("/bin/sh").args(["-c", ":"]).dir(trial_folder(settings)).sandbox(sandbox);
            launch
                .timeout(Duration::from_secs(20))
                .output(&Control::default(), 1000)
                .map(|output| output.exit)
        };
        let fix = "remove what `sandbox` in gateway-flow.yaml has added, and try again";
        match Sandbox::new(settings, &settings.projects).map(attempt) {
            Ok(Ok(exit)) if exit.is_success() => self.pass(
                "sandbox",
                format_args!("commands are confined (Landlock ABI {})", Abilities::get().landlock),
            ),
            Ok(Ok(exit)) => self.fail("sandbox", format_args!("a shell in it ends with {exit}"), fix),
            Ok(Err(error)) => self.fail("sandbox", error, fix),
            Err(obstacle) => self.warn(
                "sandbox",
                format_args!("commands wait for approval: {obstacle}"),
                "see the next finding",
            ),
        }
        for gap in Abilities::get().gaps() {
            self.warn("sandbox", gap.missing, gap.fix);
        }
    }

    fn projects(&mut self, settings: &Settings) {
        for project in settings.present_projects() {
            let name = format!("{} ({})", project.id, project.root.display());
            match project.probe_mode() {
                Mode::Indexed { entries, bytes } => self.pass(
                    "watching",
                    format_args!(
                        "{name} is indexed: {entries} files and folders in {} MiB",
                        bytes.div_ceil(1 << 20)
                    ),
                ),
                Mode::Scanned(_) if settings.flow.index.max_bytes == 0 => {
                    self.pass("watching", format_args!("{name} is scanned, since `index.max_bytes` is 0"))
                }
                Mode::Scanned(reason) => {
                    let (cause, fix) = match reason.split_once("; raise ") {
                        Some((cause, limit)) => (cause, format!("raise the limit: `sudo sysctl {limit}=1048576`, and keep that in /etc/sysctl.d")),
                        None => (&*reason, "searches still work; for faster ones, serve a readable folder on a local disk, within `index.max_bytes`".to_owned()),
                    };
                    self.warn("watching", format_args!("{name} is scanned on every search: {cause}"), fix);
                }
            }
        }
    }

    /// What only a started gateway shows.
    fn gateway(&mut self, options: Options) {
        let started = with_gateway(options, async |gateway| {
            let upstreams = gateway.probe_upstreams().await;
            gateway.close_upstreams().await;
            Ok(upstreams)
        });
        match started {
            Ok(upstreams) => {
                if upstreams.is_empty() {
                    self.pass("upstreams", "none configured");
                }
                upstreams.iter().for_each(|health| self.upstream(health));
            }
            Err(error) => self.fail(
                "gateway",
                format_args!("it does not start: {error:#}"),
                "correct this path or file",
            ),
        }
    }

    fn upstream(&mut self, health: &Health) {
        let name = &health.name;
        if matches!(health.status, Status::Ready | Status::Disabled) {
            self.pass("upstream", format_args!("{name}: {health}"));
        } else {
            let problem = format!("{name}: {health}\n{}", health.stderr);
            let fix = format!(
                "check that `{}` works by itself, then correct [mcp_servers.{name}] in mcp-servers.toml, or set `enabled = false` there",
                health.target
            );
            self.fail("upstream", problem.trim_end(), fix);
        }
        if health.is_cut {
            let problem = format!("{name}: only the first {MOST_ITEMS} items of a list are offered");
            self.warn("upstream", problem, "narrow what the server lists, in its own settings");
        }
        for (tool, reason) in &health.set_aside {
            let fix = "give the server another `prefix` if names clash, or add the tool to `disabled_tools`";
            self.warn("upstream", format_args!("{name}: `{tool}` is left out: {reason}"), fix);
        }
    }
}

fn trial_folder(settings: &Settings) -> &Path {
    settings.present_projects().next().map_or(Path::new("/"), |project| &project.root)
}

fn print(verdict: &str, subject: &str, finding: impl Display) {
    let finding = printable(&finding.to_string()).replace('\n', &format!("\n{:21}", ""));
    let _ = writeln!(std::io::stdout(), "{verdict:<6}{subject:<15}{finding}");
}
