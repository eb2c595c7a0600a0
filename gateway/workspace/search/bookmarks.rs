//! Where earlier pages of a search ended, so that the next one starts there. No result is kept.

use std::collections::VecDeque;
use std::os::unix::ffi::OsStrExt;

use parking_lot::Mutex;

use super::gate::Gated;
use crate::workspace::walk::Key;
use crate::workspace::{Mark, Project};

const MOST: usize = 64;

#[derive(Clone)]
pub(super) struct Bookmark {
    /// The hash of all that decides which matches there are.
    pub search: u64,
    pub file: Key,
    pub matches_before: usize,
    /// From before the matches were counted.
    pub mark: Mark,
}

#[derive(Default)]
pub struct Bookmarks {
    places: Mutex<VecDeque<Bookmark>>,
    /// Of the search that last had more pages. A regex can take longer to compile than a page to fill.
    matcher: Mutex<Option<(u64, Gated)>>,
}

impl Bookmarks {
    pub(super) fn keep_matcher(&self, search: u64, matcher: Gated) {
        *self.matcher.lock() = Some((search, matcher));
    }

    pub(super) fn take_matcher(&self, search: u64) -> Option<Gated> {
        self.matcher.lock().take_if(|(kept, _)| *kept == search).map(|(_, matcher)| matcher)
    }

    pub(super) fn add(&self, bookmark: Bookmark) {
        let mut all = self.places.lock();
        all.truncate(MOST - 1);
        all.push_front(bookmark);
    }

    /// The furthest one up to `offset`, provided that nothing before it has changed.
    pub(super) fn find(&self, project: &Project, search: u64, offset: usize) -> Option<Bookmark> {
        let all = self.places.lock();
        let fitting = all
            .iter()
            .rev()
            .filter(|bookmark| bookmark.search == search && bookmark.matches_before <= offset);
        let bookmark = fitting.max_by_key(|bookmark| bookmark.matches_before)?.clone();
        drop(all);
        let changed = project.changes_since(Some(bookmark.mark))?.paths?;
        changed.iter().all(|path| path.as_os_str().as_bytes() >= &*bookmark.file).then_some(bookmark)
    }
}
