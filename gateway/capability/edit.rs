//! Changing and deleting files, always through the journal.

use std::sync::Arc;

use super::{Delete, Edit};
use crate::error::About;
use crate::handler::Call;
use crate::workspace::archive::{self, Packed};
use crate::workspace::edit::{Edited, Editor, LineEdit, TextEdit};
use crate::workspace::journal::{Applied, Author, Change, Content, Plan, Target};
use crate::workspace::{Confined, Kind, Listing, patch, transfer};
use crate::{Code, Result};

/// The arguments that every tool that changes files takes.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub dry_run: bool,
    pub permanent: bool,
}

impl Call<'_> {
    fn author(&self, Manner { dry_run, permanent }: Manner) -> Author<'_> {
        let bounds = &self.settings.flow.journal;
        Author { caller: &self.caller.id, tool: self.tool, bounds, control: self.control, dry_run, permanent }
    }

    /// Tells the log of a change.
    fn noted<T>(&self, outcome: Result<T>, applied: impl FnOnce(&T) -> &Applied) -> Result<T> {
        self.services.log_recoveries();
        outcome.inspect(|value| self.trace.lock().change_id.clone_from(&applied(value).id))
    }

    fn change<T>(
        &self,
        manner: Manner,
        paths: &[&Confined],
        plan: impl FnOnce(&mut Plan) -> Result<T>,
    ) -> Result<(Applied, T)> {
        self.noted(self.services.journal.change(&self.author(manner), paths, plan), |(applied, _)| applied)
    }

    fn edit(
        &self,
        path: &str,
        manner: Manner,
        edit: impl FnOnce(&Editor<'_>, &Confined) -> Result<Edited>,
    ) -> Result<Edited> {
        let editor = Editor {
            journal: &self.services.journal,
            author: self.author(manner),
            sight: self.services.seen.by(&self.caller.id),
        };
        self.noted(edit(&editor, &self.projects.locate(path)?), |edited| &edited.applied)
    }
}

/// Clients that fill in every argument send an empty version for none.
fn given(version: Option<&str>) -> Option<&str> {
    version.filter(|version| !version.is_empty())
}

impl Edit<'_> {
    pub fn replace_lines(
        self,
        path: &str,
        edits: &[LineEdit],
        version: Option<&str>,
        manner: Manner,
    ) -> Result<Edited> {
        self.call.edit(path, manner, |editor, path| editor.replace_lines(path, edits, given(version)))
    }

    pub fn replace_text(
        self,
        path: &str,
        edits: &[TextEdit],
        version: Option<&str>,
        manner: Manner,
    ) -> Result<Edited> {
        self.call.edit(path, manner, |editor, path| editor.replace_text(path, edits, given(version)))
    }

    pub fn create(
        self,
        path: &str,
        content: Vec<u8>,
        overwrite: bool,
        version: Option<&str>,
        manner: Manner,
    ) -> Result<Edited> {
        self.call
            .edit(path, manner, |editor, path| editor.create(path, content.into(), overwrite, given(version)))
    }

    /// Creates or overwrites a file.
    pub fn save(self, path: &str, content: Vec<u8>, manner: Manner) -> Result<Applied> {
        self.create(path, content, true, None, manner).map(|edited| edited.applied)
    }

    pub fn make_folder(self, path: &str, manner: Manner) -> Result<Applied> {
        let path = self.call.projects.locate(path)?;
        Ok(self.call.change(manner, &[&path], |plan| transfer::make_folder(plan, &path))?.0)
    }

    /// Also returns what the copy leaves out.
    pub fn copy(
        self,
        source: &str,
        destination: &str,
        recursive: bool,
        overwrite: bool,
        manner: Manner,
    ) -> Result<(Applied, Vec<String>)> {
        let (source, destination) =
            (self.call.projects.locate(source)?, self.call.projects.locate(destination)?);
        self.call.change(manner, &[&destination, &source], |plan| {
            transfer::copy(plan, &source, &destination, recursive, overwrite)
        })
    }

    pub fn rename(self, source: &str, destination: &str, manner: Manner) -> Result<Applied> {
        let (source, destination) =
            (self.call.projects.locate_entry(source)?, self.call.projects.locate_entry(destination)?);
        Ok(self
            .call
            .change(manner, &[&source, &destination], |plan| transfer::rename(plan, &source, &destination))?
            .0)
    }

    /// Also returns the archive's size.
    pub fn zip(
        self,
        listing: &Listing,
        destination: &Confined,
        overwrite: bool,
        manner: Manner,
    ) -> Result<(Applied, Packed, u64)> {
        let check = |kind: Option<Kind>| match kind {
            None => Ok(()),
            Some(Kind::File) if overwrite => Ok(()),
            Some(_) => Err(Code::Exists
                .error(format!("`{destination}` already exists. Set `overwrite` to replace a file."))),
        };
        destination.check_changeable()?;
        if destination.absolute() == listing.start.absolute() {
            return Err(
                Code::InvalidArgument.error("`destination` is the source itself. Choose another name.")
            );
        }
        check(destination.metadata().ok().as_ref().map(Kind::from))?;
        // It has no name until it lands, and is made before the lock is taken.
        let file = tempfile::tempfile_in(self.call.services.store.folder("journal")?).about(destination)?;
        let packed =
            archive::pack(listing, destination, (!manner.dry_run).then_some(&file), self.call.control)?;
        let size = file.metadata().about(destination)?.len();
        let target = Target::File { content: Content::Part(Arc::new(file), 0..size), mode: None };
        let (applied, ()) = self.call.change(manner, &[destination], |plan| {
            check(plan.kind(destination)?).and_then(|()| plan.put(destination, target))
        })?;
        Ok((applied, packed, size))
    }

    /// A patch can also delete files.
    pub fn patch(self, _: Delete<'_>, text: &str, manner: Manner) -> Result<(Applied, Vec<String>)> {
        let call = self.call;
        call.noted(
            patch::apply_patch(&call.services.journal, &call.author(manner), call.projects, text),
            |(applied, _)| applied,
        )
    }

    /// Reverses one of the caller's own changes, which can mean deleting what it made.
    pub fn undo(self, _: Delete<'_>, id: &str, manner: Manner) -> Result<Applied> {
        let call = self.call;
        let is_served = |path: &std::path::PathBuf| {
            call.projects
                .iter()
                .any(|project| path.starts_with(&project.root) && !project.rules.is_protected(path))
        };
        let outcome = call.services.journal.undo(&call.author(manner), id, |change, paths| {
            change.caller == call.caller.id && paths.iter().all(is_served)
        });
        call.noted(outcome, |applied| applied)
    }

    /// The caller's own, the latest first.
    pub fn recent_changes(self, offset: usize, limit: usize) -> Result<Vec<Change>> {
        let roots: Vec<_> = self.call.projects.iter().map(|project| project.root.as_path()).collect();
        self.call.services.journal.recent(Some((&self.call.caller.id, &roots)), offset, limit)
    }
}

impl Delete<'_> {
    pub fn delete(self, path: &str, recursive: bool, manner: Manner) -> Result<Applied> {
        let path = self.call.projects.locate_entry(path)?;
        Ok(self.call.change(manner, &[&path], |plan| transfer::delete(plan, &path, recursive))?.0)
    }
}
