//! Settles an interrupted change that kept no earlier content. Once begun, it can only go forward.

use std::path::{Path, PathBuf};

use super::disk::{look, observe};
use super::land::{Job, Landing, remove};
use super::record::{State, Step};
use super::rows::Loaded;
use super::{Journal, name};
use crate::Result;

impl Journal {
    /// Returns what became of it. A draft may be the only copy of a moved file, so a whole one is never dropped.
    pub(super) fn settle_permanent(&self, loaded: &Loaded, drafts: &[PathBuf]) -> Result<String> {
        let Loaded { change, record, .. } = loaded;
        let is_gone = |step: &Step| look(&step.path.0).is_ok_and(|entry| entry.is_none());
        let is_untouched = |step: &Step| step.is_untouched(true).unwrap_or(false);
        let holds = |path: &Path, step: &Step| observe(path).is_ok_and(|now| step.after.holds_same_as(&now));
        let steps = || record.steps.iter().zip(drafts);
        let written =
            || steps().filter(|(step, _)| matches!(step.after, State::File { .. } | State::Link { .. }));
        let removals = || record.steps.iter().rev().filter(|step| step.after == State::Absent);

        let unlanded: Vec<_> = written().filter(|(step, _)| !holds(&step.path.0, step)).collect();
        if !unlanded.is_empty() && unlanded.len() == written().count() && !removals().any(is_gone) {
            drafts.iter().for_each(|draft| _ = remove(draft, false));
            return self.discard(&change.id).map(|()| "had not begun, and is dropped".to_owned());
        }
        let (whole, lost): (Vec<_>, Vec<_>) =
            unlanded.into_iter().partition(|(step, draft)| holds(draft, step));
        lost.iter().for_each(|(_, draft)| _ = remove(draft, false));
        if lost.is_empty() {
            let changes_kind = |step: &Step| step.before.is_folder() != step.after.is_folder();
            let is_in_the_way = |step: &&Step| step.after == State::Absent || changes_kind(step);
            for step in record.steps.iter().rev().filter(is_in_the_way).filter(|step| is_untouched(step)) {
                let _ = remove(&step.path.0, step.before.is_folder());
            }
        }
        let (free, blocked): (Vec<_>, Vec<_>) = whole
            .into_iter()
            .partition(|(step, _)| is_gone(step) || (is_untouched(step) && !step.before.is_folder()));
        let folders = steps().filter(|(step, _)| step.after.is_folder());
        let jobs = folders.chain(free).map(|(step, draft)| Job {
            path: &step.path.0,
            from: if step.after.is_folder() || is_gone(step) { &State::Absent } else { &step.before },
            to: &step.after,
            content: None,
            traits: &step.traits,
            in_place: false,
            draft,
        });
        Landing { root: &change.root, jobs: jobs.collect(), moved: None }.switch()?;
        self.mark_done(&change.id)?;

        let name = |path: &Path| name(&change.root, path);
        let mut fate = "was permanent, and is finished".to_owned();
        if let Some((step, _)) = lost.first() {
            fate +=
                &format!(" in part: `{}` is not as planned, so nothing more was deleted", name(&step.path.0));
        }
        for (step, draft) in blocked {
            fate += &format!(
                "; `{}` was changed since, so its new content is in `{}`",
                name(&step.path.0),
                name(draft)
            );
        }
        Ok(fate)
    }
}
