//! Git, by effect.

use super::{Commit, Network, Publish, Read, Stage};
use crate::Result;
use crate::git::{Committed, Fetched, NewCommit, PushRequest, Pushed, Reader, Repo, Setup, Staged};
use crate::handler::Call;

/// A result, and a warning if hooks or filters changed the repository's hooks or config on the way.
pub type Flagged<T> = (T, Option<String>);

impl<'a> Call<'a> {
    fn repository(&self, path: &str) -> Result<Repo<'a>> {
        Repo::open(self.mandate(), &self.services.git, path)
    }
}

fn flagged<'a, T>(
    call: &'a Call<'a>,
    path: &str,
    work: impl FnOnce(&Repo<'a>) -> Result<T>,
) -> Result<Flagged<T>> {
    let repo = call.repository(path)?;
    let before = Setup::at(repo.top());
    let result = work(&repo);
    let warning = before.warning(repo.project(), repo.top());
    call.trace.lock().note.clone_from(&warning);
    match (result, warning) {
        (Ok(done), warning) => Ok((done, warning)),
        (Err(error), Some(warning)) => Err(error.with("warning", warning)),
        (Err(error), None) => Err(error),
    }
}

impl<'a> Read<'a> {
    /// The repository at `path`.
    pub fn git(self, path: &str) -> Result<Reader<'a>> {
        self.call.repository(path).map(Reader::new)
    }
}

impl Stage<'_> {
    pub fn add(self, path: &str, files: &[String], is_undone: bool) -> Result<Flagged<Staged>> {
        flagged(self.call, path, |repo| repo.stage(files, is_undone))
    }
}

impl Commit<'_> {
    pub fn create(self, path: &str, new: &NewCommit<'_>) -> Result<Flagged<Committed>> {
        flagged(self.call, path, |repo| repo.commit(new))
    }
}

impl Network<'_> {
    pub fn fetch(self, path: &str, remote: Option<&str>, prune: bool) -> Result<Flagged<Fetched>> {
        flagged(self.call, path, |repo| repo.fetch(remote, prune))
    }
}

impl Publish<'_> {
    pub fn push(self, path: &str, request: &PushRequest<'_>) -> Result<Flagged<Pushed>> {
        flagged(self.call, path, |repo| repo.push(request))
    }
}
