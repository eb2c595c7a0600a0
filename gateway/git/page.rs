//! How much of a diff one result shows.

use super::Diff;
use crate::Result;
use crate::page::{Page, Window};

/// A patch with more files, or with more changed lines for each 1,000 bytes of budget, is not even built.
const MOST_PATCHED_FILES: usize = 200;
const MOST_LINES_PER_KB: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Summary,
    /// The patch if all of it fits one result.
    PatchIfSmall,
    Patch,
}

impl Detail {
    pub fn asked(is_summary: bool, has_chosen_files: bool) -> Self {
        match (is_summary, has_chosen_files) {
            (true, _) => Self::Summary,
            (false, true) => Self::Patch,
            (false, false) => Self::PatchIfSmall,
        }
    }
}

pub struct View {
    pub hint: Option<&'static str>,
    pub page: Page,
    pub is_patch: bool,
    pub withheld: usize,
}

impl Diff<'_> {
    /// The lines of `preface`, then the patch or the summary.
    pub fn view(&self, preface: &[&str], detail: Detail, window: Window) -> Result<View> {
        let (added, deleted) = self.totals();
        let may_fit = self.changes.len() <= MOST_PATCHED_FILES
            && added + deleted <= window.budget / 1000 * MOST_LINES_PER_KB;
        let preface = || preface.iter().copied();
        if detail == Detail::Patch || (detail == Detail::PatchIfSmall && may_fit) {
            let (text, withheld) = self.text()?;
            let lines = || preface().chain(text.split_terminator('\n'));
            if detail == Detail::Patch || (Window { offset: 0, ..window }).page(lines()).next_offset.is_none()
            {
                return Ok(View { page: window.page(lines()), is_patch: true, withheld, hint: None });
            }
        }
        let page = window.page(preface().map(String::from).chain(self.summary()));
        let hint = (detail != Detail::Summary).then_some("The patch is large. Name `files` to see theirs.");
        Ok(View { page, is_patch: false, withheld: 0, hint })
    }
}
