//! Searches files on all cores, in path and line order, and stops once its page is full.

mod bookmarks;
mod file;
mod gate;
mod page;
mod pattern;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub use bookmarks::Bookmarks;
pub use page::Page;
pub use pattern::Pattern;

use self::bookmarks::Bookmark;
use self::file::{FileSearcher, Hits, Outcome, Wanted};
use super::parallel::in_order;
use super::walk::Key;
use super::{Entry, Kind, Listing, Reach, Sight};
use crate::Result;
use crate::control::Control;

const RESULTS_AHEAD: usize = 256;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

pub struct Search {
    pub listing: Listing,
    pub pattern: Pattern,
    pub context_lines: usize,
    pub files_only: bool,
    pub offset: usize,
    pub limit: usize,
    pub budget: usize,
}

impl Search {
    pub fn run(&self, sight: Sight<'_>, control: &Control) -> Result<Page> {
        let (project, identity) = (self.listing.start.project(), self.identity());
        if !self.listing.is_folder() {
            self.listing.start.open()?;
        }
        let kept = project.bookmarks.take_matcher(identity).filter(|_| self.offset > 0);
        let (matcher, query) = (kept.map_or_else(|| self.pattern.matcher(), Ok)?, self.pattern.index_query());
        let mark = project
            .snapshot
            .mark_for(self.listing.start.relative())
            .filter(|_| self.listing.reach == Reach::Usual);
        let bookmark =
            (self.offset > 0).then(|| project.bookmarks.find(project, identity, self.offset)).flatten();
        let (first, mut passed) =
            bookmark.map_or((Key::default(), 0), |bookmark| (bookmark.file, bookmark.matches_before));
        let wanted = match self.files_only {
            true => Wanted { text_of: 0..0, count_to: usize::MAX },
            false => Wanted {
                text_of: 0..self.limit,
                count_to: (self.offset - passed).saturating_add(self.limit + 1),
            },
        };

        let mut entries = self.listing.entries_from(Some(&query), first);
        let (mut page, mut last_file) = (Page::default(), None);
        let searched = AtomicUsize::new(0);
        let files = with_progress(entries.by_ref().filter(|entry| entry.kind == Kind::File), control);
        let worker = |stop| {
            let (mut searcher, wanted, searched) =
                (FileSearcher::new(self, &matcher, stop), &wanted, &searched);
            move |entry: Entry| match searcher.search(&entry, wanted) {
                Outcome::Searched(Hits { count: 0, .. }) => {
                    searched.fetch_add(1, Ordering::Relaxed);
                    None
                }
                outcome => Some((entry, outcome)),
            }
        };
        let consume = |(entry, outcome): (Entry, Outcome)| {
            let mut hits = match outcome {
                Outcome::Searched(hits) => hits,
                Outcome::LeftOut(reason) => {
                    page.tally.leave_out(&entry.key, reason);
                    return ControlFlow::Continue(());
                }
            };
            page.tally.files += 1;
            last_file = Some((entry.key.clone(), passed));
            let to_skip = self.offset.saturating_sub(passed);
            let count = if self.files_only { 1 } else { hits.count };
            passed += count;
            if count <= to_skip {
                return ControlFlow::Continue(());
            }
            if self.files_only {
                return page.add_file(self, &entry, hits.count);
            }
            // The page begins inside this file, which its worker could not know.
            if to_skip > 0 {
                let wanted =
                    Wanted { text_of: to_skip..to_skip + self.limit, count_to: to_skip + self.limit + 1 };
                let again = FileSearcher::new(self, &matcher, control.cancel.clone()).search(&entry, &wanted);
                hits = if let Outcome::Searched(hits) = again { hits } else { Hits::default() };
            }
            page.add_hits(self, &entry, &hits, to_skip, sight)
        };
        in_order(files, RESULTS_AHEAD, control, worker, consume)?;

        if let (true, Some(mark), Some((file, matches_before))) = (page.has_more, mark, last_file) {
            project.bookmarks.add(Bookmark { search: identity, file, matches_before, mark });
        }
        if page.has_more {
            project.bookmarks.keep_matcher(identity, matcher);
        }
        page.tally.files += searched.into_inner();
        let of_files = std::mem::replace(&mut page.tally, entries.tally);
        page.tally.add(of_files);
        project.warm_up();
        Ok(page)
    }

    fn identity(&self) -> u64 {
        let listing = &self.listing;
        let globs = [&listing.include.patterns, &listing.exclude.patterns];
        let decisive = (&self.pattern, globs, self.files_only, listing.start.relative(), listing.reach);
        std::hash::BuildHasher::hash_one(&xxhash_rust::xxh3::Xxh3DefaultBuilder, decisive)
    }
}

fn with_progress(
    files: impl Iterator<Item = Entry> + Send,
    control: &Control,
) -> impl Iterator<Item = Entry> + Send {
    let mut last_report: Option<Instant> = None;
    files.enumerate().map(move |(index, entry)| {
        if index % 256 == 255 && last_report.is_none_or(|time| time.elapsed() > PROGRESS_INTERVAL) {
            last_report = Some(Instant::now());
            control.report(index as u64, None, &format!("searching {}", entry.text()));
        }
        entry
    })
}
