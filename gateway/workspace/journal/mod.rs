//! The one write path: lock, plan, record what reverses it, check, land.

mod content;
mod disk;
mod land;
mod locks;
mod permanent;
mod plan;
mod prepare;
mod record;
mod recover;
mod rows;
mod undo;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use content::Content;
use parking_lot::{Mutex, RwLock};
pub use plan::{Plan, Target};
pub use rows::Change;

use self::content::Pack;
use self::land::{Job, Landing};
use self::locks::Locks;
use self::prepare::Supply;
use self::record::Record;
use super::Confined;
use crate::config::flow;
use crate::control::Control;
use crate::error::About;
use crate::store::{Store, random_hex, unusable};
use crate::{Code, Result};

const EXPIRY_INTERVAL: Duration = Duration::from_secs(600);
const NAMED_PATHS: usize = 4;

pub struct Journal {
    store: Arc<Store>,
    relaxed: Store,
    /// Each change holds it shared while it lands.
    is_closed: RwLock<bool>,
    last_expiry: Mutex<Option<Instant>>,
    /// What recovery did, until someone logs it.
    reports: Mutex<Vec<(Change, String)>>,
}

/// Who makes a change, and how.
pub struct Author<'a> {
    pub caller: &'a str,
    pub tool: &'a str,
    pub bounds: &'a flow::Journal,
    pub control: &'a Control,
    pub dry_run: bool,
    /// Whether to go ahead with a change that is too large to journal.
    pub permanent: bool,
}

impl<'a> Author<'a> {
    pub fn owner(bounds: &'a flow::Journal, control: &'a Control) -> Self {
        Self { caller: crate::caller::OWNER, tool: "undo", bounds, control, dry_run: false, permanent: false }
    }
}

struct Scope<'a> {
    project: &'a str,
    root: &'a Path,
    /// What to lock.
    paths: Vec<PathBuf>,
    undoes: Option<&'a str>,
}

pub struct Applied {
    /// `None` for a dry run, and where nothing had to change.
    pub id: Option<String>,
    /// The paths, in a line.
    pub summary: String,
    /// Files, folders and links.
    pub entries: usize,
    pub diff: String,
    pub is_permanent: bool,
    /// Of the one file that was written, as it landed.
    pub landed: Option<std::fs::Metadata>,
}

impl Applied {
    /// Why it cannot be undone, if it cannot.
    pub fn note(&self) -> Option<&'static str> {
        match self.entries {
            0 => Some("Nothing had to change."),
            _ => self.is_permanent.then_some("This is too large to journal, and cannot be undone."),
        }
    }
}

impl Journal {
    pub fn new(store: Arc<Store>) -> Self {
        let (is_closed, last_expiry, reports) = Default::default();
        Self { relaxed: store.relaxed(), store, is_closed, last_expiry, reports }
    }

    /// Changes everything that `plan` says, or nothing. `paths` are what it reads and changes, or folders
    /// that hold those; the first names the project.
    pub fn change<T>(
        &self,
        author: &Author<'_>,
        paths: &[&Confined],
        plan: impl FnOnce(&mut Plan) -> Result<T>,
    ) -> Result<(Applied, T)> {
        let project = paths
            .first()
            .ok_or_else(|| Code::InvalidArgument.error("There is nothing to change."))?
            .project();
        if !author.dry_run {
            self.recover_pending()?;
        }
        let paths = paths.iter().map(|path| path.absolute().to_owned()).collect();
        self.apply(author, Scope { project: &project.id, root: &project.root, paths, undoes: None }, plan)
    }

    fn apply<T>(
        &self,
        author: &Author<'_>,
        scope: Scope<'_>,
        make_plan: impl FnOnce(&mut Plan) -> Result<T>,
    ) -> Result<(Applied, T)> {
        let locks = self.locks()?;
        locks.lock_paths(&scope.paths).map_err(|error| unusable(self.store.dir(), &error))?;
        let mut plan = Plan::new(scope.root.to_owned());
        let value = make_plan(&mut plan)?;
        plan.trim();
        plan.check_links()?;
        let is_permanent = plan.is_permanent(author.bounds.change_bytes, author.permanent)?;
        let entries = plan.paths.len() + usize::from(plan.moved.is_some());
        let mut applied = Applied {
            id: None,
            summary: summary(&plan),
            entries,
            diff: plan.diff(),
            is_permanent,
            landed: None,
        };
        if author.dry_run || entries == 0 {
            return Ok((applied, value));
        }

        let is_closed = self.is_closed.read();
        if *is_closed {
            return Err(Code::Cancelled.error("The gateway is stopping, so nothing was changed."));
        }
        let change = Change {
            id: format!("c{}", random_hex(5)),
            time: jiff::Timestamp::now(),
            caller: author.caller.to_owned(),
            tool: author.tool.to_owned(),
            project: scope.project.to_owned(),
            root: scope.root.to_owned(),
            summary: applied.summary.clone(),
            undoes: scope.undoes.map(str::to_owned),
            undone_by: None,
        };
        let marker = self.store.folder("journal/pending")?.join(&change.id);
        locks
            .claim(&change.id)
            .and_then(|_| std::fs::File::create(&marker))
            .map_err(|error| unusable(&marker, &error))?;
        let outcome = self.record_and_land(&change, &plan, &applied, author.control);
        self.unmark(&change.id);
        outcome?;
        applied.landed = plan.paths.keys().next_back().and_then(|path| disk::look(path).ok()?);
        applied.id = Some(change.id);
        drop(locks);
        self.expire_in_time(author.bounds);
        Ok((applied, value))
    }

    fn record_and_land(
        &self,
        change: &Change,
        plan: &Plan,
        applied: &Applied,
        control: &Control,
    ) -> Result<()> {
        let record = || -> Result<_> {
            let mut pack = Pack::new(self.pack_path(&change.id));
            let (record, supplies) = match plan.prepare(&mut pack, applied.is_permanent, control) {
                Err(error) if pack.has_failed => {
                    return Err(Code::Storage.error(format!(
                        "The journal in {} cannot keep a copy for undo, so nothing was changed. {error}",
                        self.store.dir().display()
                    )));
                }
                prepared => prepared?,
            };
            let size = pack.length;
            let inline = pack.finish().map_err(|error| unusable(self.store.dir(), &error))?;
            self.insert(change, &record, &applied.diff, inline.as_deref(), size)?;
            Ok((record, supplies))
        };
        let (record, supplies) =
            record().inspect_err(|_| _ = std::fs::remove_file(self.pack_path(&change.id)))?;
        let drafts = record.drafts(&change.id);
        let landing = landing(change, &record, &supplies, &drafts);
        if let Err(error) =
            landing.write_drafts(|| control.check()).and_then(|()| verify(change, &record, &supplies))
        {
            drafts.iter().for_each(|draft| _ = land::remove(draft, false));
            let _ = self.discard(&change.id);
            return Err(error);
        }
        if let Err(mut error) = landing.switch() {
            error.message += &match self
                .load(&change.id, false)
                .and_then(|loaded| loaded.map(|loaded| self.settle(&loaded, false)).transpose())
            {
                Ok(Some(report)) if record.is_permanent => format!(" After that, {report}."),
                Ok(_) => " Nothing was changed.".to_owned(),
                Err(second) => format!(
                    " Taking back the part already made has failed too, and will be tried again: {second}"
                ),
            };
            return Err(error);
        }
        // If this fails the change has still landed, and recovery will find it so.
        let _ = self.mark_done(&change.id);
        Ok(())
    }

    fn locks(&self) -> Result<Locks> {
        let folder = self.store.folder("journal")?;
        Locks::open(&folder).map_err(|error| unusable(&folder, &error))
    }

    /// Removes the marker that makes start-up look at the journal, unless the change is still unsettled.
    fn unmark(&self, id: &str) {
        if self.pending().is_ok_and(|pending| pending.iter().all(|other| other != id)) {
            let _ = std::fs::remove_file(self.store.dir().join("journal/pending").join(id));
        }
    }

    fn expire_in_time(&self, bounds: &flow::Journal) {
        let mut last = self.last_expiry.lock();
        if last.is_none_or(|time| time.elapsed() > EXPIRY_INTERVAL) {
            *last = Some(Instant::now());
            drop(last);
            self.expire(bounds).unwrap_or_else(crate::warn);
        }
    }

    /// What recovery has done since the last call.
    pub fn take_reports(&self) -> Vec<(Change, String)> {
        std::mem::take(&mut self.reports.lock())
    }

    /// Waits for the changes that are landing, and lets no further one begin.
    pub fn close(&self) {
        *self.is_closed.write() = true;
    }
}

fn landing<'a>(
    change: &'a Change,
    record: &'a Record,
    supplies: &'a [Supply],
    drafts: &'a [PathBuf],
) -> Landing<'a> {
    let jobs = record.steps.iter().zip(supplies).zip(drafts).map(|((step, supply), draft)| Job {
        path: &step.path.0,
        from: &step.before,
        to: &step.after,
        content: supply.content.as_ref(),
        traits: &supply.traits,
        in_place: step.in_place.is_some(),
        draft,
    });
    Landing {
        root: &change.root,
        jobs: jobs.collect(),
        moved: record.moved.as_ref().map(|(from, to)| (&*from.0, &*to.0)),
    }
}

/// Other programs take no locks, so the last thing before landing is a second look.
fn verify(change: &Change, record: &Record, supplies: &[Supply]) -> Result<()> {
    let is_new_folder = |step: &record::Step| step.after.is_folder() && step.stamp.is_none();
    for (step, supply) in record.steps.iter().zip(supplies).filter(|(step, _)| !is_new_folder(step)) {
        let name = name(&change.root, &step.path.0);
        if !step.is_untouched(supply.is_settled).about(&name)? {
            return Err(Code::Stale.error(format!(
                "Another program changed `{name}` during this call, so nothing was changed. Read it again."
            )));
        }
    }
    Ok(())
}

fn name(root: &Path, path: &Path) -> String {
    super::text::path_text(path.strip_prefix(root).unwrap_or(path).as_os_str().as_encoded_bytes())
        .into_owned()
}

fn summary(plan: &Plan) -> String {
    if let Some((from, to)) = &plan.moved {
        return format!("{} -> {}", plan.name(from), plan.name(to));
    }
    let is_folder = |entry: &plan::Planned| match entry.target {
        Some(Target::Absent) => entry.found.as_ref().is_some_and(std::fs::Metadata::is_dir),
        ref target => matches!(target, Some(Target::Folder { .. })),
    };
    let has_files = !plan.paths.values().all(is_folder);
    let paths =
        || plan.paths.iter().filter(|(_, entry)| !(has_files && is_folder(entry))).map(|(path, _)| path);
    let named: Vec<String> = paths().take(NAMED_PATHS).map(|path| plan.name(path)).collect();
    match paths().count() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
