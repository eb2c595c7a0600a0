//! Settles a change that failed midway, or whose process died: wholly done or wholly undone.

use std::io;
use std::path::{Path, PathBuf};

use super::content::Content;
use super::disk::{look, observe};
use super::land::{Job, Landing, remove};
use super::plan::Target;
use super::record::{State, Step};
use super::rows::Loaded;
use super::{Journal, name};
use crate::Result;
use crate::error::About;
use crate::store::unusable;
use crate::workspace::diff::shared_ends;

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    NotBegun,
    /// Between its two sides.
    Midway,
    Done,
    /// Someone has changed the path since.
    Foreign,
}

impl Journal {
    /// For start-up. Costs one look at a folder, unless a change was in flight.
    pub fn recover(&self) -> Result<()> {
        let markers = self.store.dir().join("journal/pending").read_dir().into_iter().flatten().flatten();
        let ids: Vec<String> = markers.filter_map(|marker| marker.file_name().into_string().ok()).collect();
        if ids.is_empty() {
            return Ok(());
        }
        self.recover_pending()?;
        ids.iter().try_for_each(|id| self.adopt(id))
    }

    pub(super) fn recover_pending(&self) -> Result<()> {
        for id in self.pending()? {
            // One change that cannot be settled yet must not stop all others.
            if let Err(error) = self.adopt(&id) {
                crate::warn(format_args!("the interrupted change {id} cannot be settled yet. {error}"));
            }
        }
        Ok(())
    }

    fn adopt(&self, id: &str) -> Result<()> {
        let locks = self.locks()?;
        let failed = |error| unusable(self.store.dir(), &error);
        if !locks.claim(id).map_err(failed)? {
            return Ok(());
        }
        if let Some(loaded) = self.load(id, false)? {
            locks
                .lock_paths(&loaded.record.paths().map(Path::to_owned).collect::<Vec<_>>())
                .map_err(failed)?;
            let report = self.settle(&loaded, true)?;
            crate::warn(&report);
            self.reports.lock().push((loaded.change, report));
        } else if self.diff(id)?.is_none() {
            self.discard(id)?;
        }
        self.unmark(id);
        Ok(())
    }

    /// The caller holds the change's locks. Returns what became of it, for the owner.
    pub(super) fn settle(&self, loaded: &Loaded, may_stand: bool) -> Result<String> {
        let Loaded { change, record, pack } = loaded;
        let drafts = record.drafts(&change.id);
        let subject = format!("the interrupted change {} ({})", change.id, change.summary);
        if record.is_permanent {
            return self.settle_permanent(loaded, &drafts).map(|fate| format!("{subject} {fate}"));
        }
        drafts.iter().for_each(|draft| _ = remove(draft, false));
        let mut found = Vec::new();
        for step in &record.steps {
            found.push(progress(step, pack).about(name(&change.root, &step.path.0))?);
        }
        let exists = |path: &Path| look(path).is_ok_and(|entry| entry.is_some());
        let moved = record.moved.as_ref().filter(|(from, to)| !exists(&from.0) && exists(&to.0));
        let is_whole = moved.is_some() == record.moved.is_some()
            && found.iter().all(|(progress, _)| matches!(progress, Progress::Done | Progress::Foreign));
        let foreign =
            record.steps.iter().zip(&found).filter(|(_, (progress, _))| *progress == Progress::Foreign);
        let kept = self.keep_versions(loaded, foreign.map(|(step, _)| step))?;
        if is_whole && may_stand {
            return self.mark_done(&change.id).map(|()| format!("{subject} is done{kept}"));
        }

        let begun = |index: &usize| matches!(found[*index].0, Progress::Midway | Progress::Done);
        let mut reversals = Vec::new();
        for index in (0..found.len()).filter(begun) {
            let step = &record.steps[index];
            let current =
                step.has_shared_ends().then(|| Content::File(step.path.0.clone()).bytes()).transpose();
            let earlier = current.and_then(|current| step.earlier(pack, current.as_deref()));
            let content =
                if let Target::File { content, .. } = earlier.about(name(&change.root, &step.path.0))? {
                    Some(content)
                } else {
                    None
                };
            reversals.push((index, content));
        }
        // A new folder may have been put to use since, so it goes only if it ends up empty.
        let is_new_folder =
            |index: usize| record.steps[index].before == State::Absent && found[index].1.is_folder();
        let jobs = reversals.iter().filter(|(index, _)| !is_new_folder(*index)).map(|(index, content)| {
            let Step { path, before, traits, in_place, .. } = &record.steps[*index];
            let (content, in_place) = (content.as_ref(), in_place.is_some());
            Job {
                path: &path.0,
                from: &found[*index].1,
                to: before,
                content,
                traits,
                in_place,
                draft: &drafts[*index],
            }
        });
        let landing = Landing {
            root: &change.root,
            jobs: jobs.collect(),
            moved: moved.map(|(from, to)| (&*to.0, &*from.0)),
        };
        let outcome = landing.write_drafts(|| Ok(())).and_then(|()| landing.switch());
        drafts.iter().for_each(|draft| _ = remove(draft, false));
        outcome?;
        (0..found.len())
            .rev()
            .filter(|index| is_new_folder(*index))
            .for_each(|index| _ = remove(&record.steps[index].path.0, true));
        self.discard(&change.id)?;
        Ok(format!("{subject} is undone{kept}"))
    }

    /// Copies out the earlier content of files that have been edited since, which stay as they are.
    fn keep_versions<'a>(&self, loaded: &Loaded, steps: impl Iterator<Item = &'a Step>) -> Result<String> {
        let mut report = String::new();
        for step in steps {
            let name = name(&loaded.change.root, &step.path.0);
            report += &format!("; `{name}` was changed since, and is left as it is");
            if let Some(saved) = &step.saved {
                let suffix = if step.has_shared_ends() { ".replaced-part" } else { "" };
                let kept = PathBuf::from(format!(
                    "recovered/{}/{}{suffix}",
                    loaded.change.id,
                    name.trim_start_matches('/')
                ));
                self.store.folder(kept.parent().unwrap_or(&kept))?;
                let kept = self.store.dir().join(kept);
                let write = || loaded.pack.part(&saved.bytes)?.copy_to(&mut std::fs::File::create(&kept)?);
                write().map_err(|error| unusable(&kept, &error))?;
                report += &format!(", with its earlier version in {}", kept.display());
            }
        }
        Ok(report)
    }
}

fn progress(step: &Step, pack: &Content) -> io::Result<(Progress, State)> {
    let now = observe(&step.path.0)?;
    let changes_kind = step.before.is_folder() || step.after.is_folder();
    let progress = match () {
        () if step.is_at(&step.before, &now) => Progress::NotBegun,
        () if step.is_at(&step.after, &now) => Progress::Done,
        () if (changes_kind && now == State::Absent) || is_torn(step, &now, pack)? => Progress::Midway,
        () => Progress::Foreign,
    };
    Ok((progress, now))
}

/// Whether the file is what a write in place leaves when it stops: the new start, then the old rest.
/// Stopping while it is being written back leaves the same, after the old start.
fn is_torn(step: &Step, now: &State, pack: &Content) -> io::Result<bool> {
    let (Some(new), Some(old), State::File { .. }) = (&step.in_place, &step.saved, now) else {
        return Ok(false);
    };
    let (new, old) = (pack.part(new)?.bytes()?, pack.part(&old.bytes)?.bytes()?);
    let current = Content::File(step.path.0.clone()).bytes()?;
    let follow = |from: usize, text: &[u8]| {
        from + shared_ends(&current[from..], text.get(from..).unwrap_or_default()).0
    };
    let is_possible_length = current.len() == old.len() || (old.len()..=new.len()).contains(&current.len());
    Ok(is_possible_length && follow(follow(follow(0, &old), &new), &old) == current.len())
}
