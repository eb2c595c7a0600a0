//! Running commands.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use toolgate_manifest::{Effect, Profile};

use super::{Read, Run};
use crate::git::Setup;
use crate::handler::Call;
use crate::mandate::UNCONFINED;
use crate::process::jobs::{Ending, Job, Order, Report, Task, View, Watch};
use crate::process::sandbox::Obstacle;
use crate::process::testing::{Verdict, detect};
use crate::process::{JobSummary, Launch, Sandbox, shell};
use crate::services::Services;
use crate::store::Record;
use crate::workspace::Project;
use crate::{Code, Result};

/// How long a background start waits, so that a command that fails at once says so at once.
const FIRST_LOOK: Duration = Duration::from_millis(200);
/// For tests that no job can take over.
const LONGEST_VERDICT: Duration = Duration::from_secs(30 * 60);

impl Call<'_> {
    fn job(&self, id: &str) -> Result<Arc<Job>> {
        self.services.jobs.find(Some(&self.caller.id), id)
    }
}

impl Run<'_> {
    pub fn shell(
        self,
        command: String,
        dir: &str,
        timeout_ms: Option<usize>,
        is_background: bool,
    ) -> Result<Report> {
        let place = self.call.projects.locate(dir)?;
        if !place.metadata()?.is_dir() {
            return Err(Code::InvalidArgument.error(format!("`{place}` is not a folder.")));
        }
        let argv = vec![shell().into(), "-c".into(), "--".into(), command.as_str().into()];
        let (dir, timeout) = (place.absolute().into(), timeout_ms.map(milliseconds));
        self.execute(Task { argv, command, dir, timeout, is_background, ..Task::default() })
    }

    /// The command that it chose, and the report.
    pub fn tests(
        self,
        path: &str,
        filter: Option<&str>,
        timeout_ms: Option<usize>,
    ) -> Result<(String, Report)> {
        let (task, is_wider) = self.test_task(path, filter, timeout_ms.map(milliseconds))?;
        let (command, mut report) = (task.command.clone(), self.execute(task)?);
        if is_wider {
            report.add_note("This command cannot be narrowed to `path`, so it covers the whole package.");
        }
        Ok((command, report))
    }

    /// Never leaves a job.
    pub fn tests_to_end(self, path: &str) -> Result<Verdict> {
        let (task, _) = self.test_task(path, None, Some(LONGEST_VERDICT))?;
        let command = task.command.clone();
        let report = self.follow(task, None)?;
        Ok(Verdict {
            command,
            exit_code: report.exit_code.unwrap_or(1) as i32,
            timed_out: report.timed_out.is_some(),
            counts: report.counts,
            report: [Some(report.body), report.note, report.warning]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("\n"),
        })
    }

    /// With whether it runs more than `path`.
    fn test_task(self, path: &str, filter: Option<&str>, timeout: Option<Duration>) -> Result<(Task, bool)> {
        // pytest reports a test as `file::name`, and agents send that back.
        let (path, filter) = match path.split_once(".py::") {
            Some((stem, name)) => (&path[..stem.len() + ".py".len()], Some(name)),
            None => (path, filter),
        };
        let found = detect(&self.call.projects.locate(path)?, filter)?;
        let task = Task::new(found.argv.into_iter().map(Into::into).collect(), found.dir);
        Ok((Task { timeout, is_tests: true, ..task }, found.is_wider))
    }

    /// Runs the task to its end, or until it becomes a job.
    pub fn execute(self, task: Task) -> Result<Report> {
        let settings = self.call.settings;
        if !settings.is_one_call {
            let foreground = Duration::from_secs(settings.flow.limits.foreground_seconds);
            let patience = if task.is_background { FIRST_LOOK } else { foreground };
            return self.follow(task, Some(patience));
        }
        let mut report = self.follow(Task { is_background: false, ..task }, None)?;
        if report.job_id.take().is_some() && report.counts.is_none() {
            report.add_note("`toolgate call` keeps no jobs. For the whole output, send it to a file.");
        }
        Ok(report)
    }

    fn follow(self, task: Task, patience: Option<Duration>) -> Result<Report> {
        let (call, jobs) = (self.call, &self.call.services.jobs);
        let job = self.start(task)?;
        let waited = job.wait(patience.unwrap_or(Duration::MAX), call.control);
        if waited.is_err() {
            job.stop_and_wait();
        }
        if !job.detach() {
            call.trace.lock().note = job.ending().and_then(|ending| ending.warning);
        }
        let report = waited.and_then(|()| job.report(View::Whole, self.about().body_budget()));
        if !report.as_ref().is_ok_and(|report| report.job_id.is_some()) {
            jobs.forget(&job);
        }
        report
    }

    fn start(self, task: Task) -> Result<Arc<Job>> {
        let call = self.call;
        let (jobs, limits) = (&call.services.jobs, &call.settings.flow.limits);
        let Some((program, arguments)) = task.argv.split_first() else {
            return Err(Code::InvalidArgument.error("The command is empty. The owner has to correct it."));
        };
        call.control.check()?;
        // Before an approval is used up.
        jobs.check_room(&call.caller.id, limits)?;
        let sandbox = call.mandate().confinement_of(&task.detail(), task.publishes)?;
        let mut launch = Launch::new(program).args(arguments).dir(&task.dir).env("PWD", &task.dir);
        launch = launch.unattended().sandbox(sandbox).timeout(task.timeout.unwrap_or(Duration::MAX));
        if task.is_tests {
            // Keeps runners out of their watch mode.
            launch = launch.env("CI", "true");
        }
        let order = Order {
            caller: call.caller.id.clone(),
            command: task.command,
            launch,
            is_background: task.is_background,
            is_tests: task.is_tests,
            watch: Box::new(Aftermath::before(call)),
        };
        jobs.start(order, limits)
    }

    /// Reports what the job prints in answer.
    pub fn write_job(self, id: &str, input: &str, then_close: bool, wait_ms: usize) -> Result<Report> {
        let (call, job) = (self.call, self.call.job(id)?);
        // The owner approved the command, not whatever it might be told to do.
        if job.sandbox.is_none() && call.profile != Profile::Yolo && !input.is_empty() {
            call.mandate()
                .ask_owner(UNCONFINED, &format!("As input to job {id} ({:?}):\n{input}", job.command))?;
        }
        let offset = job.output_bytes();
        job.write(input, then_close, call.control)?;
        match then_close {
            true => job.wait(milliseconds(wait_ms), call.control)?,
            false => job.wait_for_answer(offset, milliseconds(wait_ms), call.control)?,
        }
        job.report(View::From(offset), self.about().body_budget())
    }

    pub fn stop_job(self, id: &str) -> Result<Report> {
        let job = self.call.job(id)?;
        job.stop_and_wait();
        job.report(View::Whole, self.about().body_budget().min(4000))
    }
}

impl Read<'_> {
    /// The caller's own, the oldest first.
    pub fn jobs(self) -> Vec<JobSummary> {
        self.call.services.jobs.list(Some(&self.call.caller.id))
    }

    pub fn read_job(self, id: &str, offset: Option<usize>, wait_ms: usize) -> Result<Report> {
        let job = self.call.job(id)?;
        job.wait(milliseconds(wait_ms), self.call.control)?;
        job.report(offset.map_or(View::Whole, |offset| View::From(offset as u64)), self.about().body_budget())
    }

    /// What would confine this caller's commands. `None` where the profile runs them unconfined.
    pub fn sandbox(self) -> Option<Result<Sandbox, Obstacle>> {
        self.call.mandate().sandbox()
    }
}

fn milliseconds(count: usize) -> Duration {
    Duration::from_millis(count as u64)
}

/// Notices when a command changes what the owner's own git will run.
struct Aftermath {
    services: Arc<Services>,
    tool: String,
    setups: Vec<(Arc<Project>, Setup)>,
}

impl Aftermath {
    fn before(call: &Call<'_>) -> Self {
        let setups =
            call.projects.iter().map(|project| (project.clone(), Setup::at(&project.root))).collect();
        Self { services: call.services.clone(), tool: call.tool.into(), setups }
    }
}

impl Watch for Aftermath {
    fn warning(&self) -> Option<String> {
        let warnings =
            self.setups.iter().filter_map(|(project, before)| before.warning(project, &project.root));
        warnings.reduce(|all, next| format!("{all} {next}"))
    }

    fn ended_alone(&self, job: &Job, ending: &Ending) {
        let ended = format!("The job ended with {}.", ending.exit);
        self.services.log.record(Record {
            caller: job.caller.clone(),
            tool: self.tool.clone(),
            effects: [Effect::Run].into_iter().collect(),
            arguments: json!({ "jobId": job.id, "command": job.command }).to_string(),
            duration: Duration::from_millis((crate::store::now() - job.started).max(0) as u64),
            note: Some(ending.warning.iter().fold(ended, |note, warning| format!("{note} {warning}"))),
            ..Record::default()
        });
    }
}
