//! Commands that can outlive their call. A job belongs to a caller, never to a connection.

mod job;
mod report;
mod task;
mod transcript;

use std::sync::Arc;
use std::time::Duration;

pub use job::{Ending, Job, Order, Watch};
use parking_lot::Mutex;
pub use report::{Report, View};
use serde::Serialize;
pub use task::Task;
use transcript::Transcript;

use crate::config::flow::Limits;
use crate::store::Store;
use crate::{Code, Result};

const LONGEST_KEPT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub struct Jobs {
    store: Arc<Store>,
    /// The oldest first. Commands that a call is waiting for are here too.
    all: Mutex<Vec<Arc<Job>>>,
    /// Held from the count of a caller's jobs until its new one is among them.
    admission: Mutex<()>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobSummary {
    pub id: String,
    pub caller: String,
    pub command: String,
    /// Milliseconds since 1970.
    pub started: i64,
    /// `None` while it runs.
    pub exit_code: Option<i32>,
    pub output_bytes: u64,
}

impl Jobs {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, all: Mutex::default(), admission: Mutex::default() }
    }

    fn of(&self, caller: Option<&str>) -> Vec<Arc<Job>> {
        self.all
            .lock()
            .iter()
            .filter(|job| caller.is_none_or(|caller| job.caller == caller))
            .cloned()
            .collect()
    }

    pub fn check_room(&self, caller: &str, limits: &Limits) -> Result<()> {
        let is_running_alone = |job: &&Arc<Job>| {
            let state = job.state.lock();
            state.is_detached && state.ending.is_none()
        };
        match self.of(Some(caller)).iter().filter(is_running_alone).count() {
            count if count < limits.jobs.max(1) => Ok(()),
            count => Err(Code::Busy
                .error(format!("{count} jobs are running (`limits.jobs`). Stop one with custom_process."))),
        }
    }

    /// Of a caller's ended jobs, the last `limits.jobs` to end are kept, for a week at most.
    pub fn start(&self, order: Order, limits: &Limits) -> Result<Arc<Job>> {
        let _admission = order.is_background.then(|| self.admission.lock());
        self.check_room(&order.caller, limits)?;
        let mut ended: Vec<_> =
            self.of(None).into_iter().filter_map(|job| Some((job.ending()?.at, job))).collect();
        ended.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        let surplus = ended.iter().filter(|(_, job)| job.caller == order.caller).skip(limits.jobs);
        let old = ended.iter().filter(|(at, _)| at.elapsed() > LONGEST_KEPT);
        surplus.chain(old).for_each(|(_, job)| self.forget(job));
        let job = Job::start(order, Transcript::new(self.store.clone(), limits.job_log_bytes))?;
        self.all.lock().push(job.clone());
        Ok(job)
    }

    pub fn forget(&self, job: &Arc<Job>) {
        self.all.lock().retain(|other| !Arc::ptr_eq(other, job));
    }

    /// With a caller, only among its own.
    pub fn find(&self, caller: Option<&str>, id: &str) -> Result<Arc<Job>> {
        self.of(caller).into_iter().find(|job| job.id == id).ok_or_else(|| {
            Code::NotFound.error(format!(
                "There is no job `{id}`. Jobs end with the gateway, and old ones are dropped. List the current ones."
            ))
        })
    }

    /// The oldest first. With a caller, only its own.
    pub fn list(&self, caller: Option<&str>) -> Vec<JobSummary> {
        let summarise = |job: Arc<Job>| JobSummary {
            id: job.id.clone(),
            caller: job.caller.clone(),
            command: job.command.clone(),
            started: job.started,
            exit_code: job.ending().map(|ending| ending.exit.code),
            output_bytes: job.output_bytes(),
        };
        self.of(caller).into_iter().map(summarise).collect()
    }

    /// For the owner: stops anyone's job, and returns at once.
    pub fn stop(&self, id: &str) -> Result<()> {
        self.find(None, id).map(|job| job.stop())
    }

    pub fn shut_down(&self) {
        let jobs = self.of(None);
        jobs.iter().for_each(|job| job.stop());
        jobs.iter().for_each(|job| job.stop_and_wait());
    }
}
