//! Updates a status after the index or HEAD has changed, by asking git about the paths that differ.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};

use super::changes::Sides;
use super::index::Index;
use super::memory::{Known, Revision, is_rule_file};
use super::recheck::MOST_PATHSPECS;
use super::repo::{Repo, is_selected};
use crate::Result;

impl Repo<'_> {
    /// False if only a whole scan will do.
    pub(super) fn restage(&self, known: &mut Known, now: Revision) -> Result<bool> {
        let then = known.revision;
        if then == now {
            return Ok(true);
        }
        let Some(old) = known.index.take() else { return Ok(false) };
        let reloaded = (then.index != now.index).then(self.index_loader());
        let new = reloaded.as_ref().map_or(Some(&old), Option::as_ref);
        let paths = new.and_then(|new| self.paths_to_ask_about(known, now, &old, new));
        (known.index, known.revision) = (reloaded.unwrap_or(Some(old)), now);
        let Some(paths) = paths else { return Ok(false) };
        if !paths.is_empty() {
            let fresh = self.scan(&paths, &[])?;
            known.compared.retain(|path, _| !is_selected(path, &paths));
            known.entries.tracked.retain(|path, _| !is_selected(path, &paths));
            known.entries.untracked.retain(|path| !is_selected(path, &paths));
            known.entries.tracked.extend(fresh.tracked);
            known.entries.untracked.extend(fresh.untracked);
        }
        Ok(true)
    }

    /// `None` if they take in the whole project, or are too many.
    fn paths_to_ask_about(
        &self,
        known: &Known,
        now: Revision,
        old: &Index,
        new: &Index,
    ) -> Option<Vec<BString>> {
        let (old_head, head) = known.revision.head.zip(now.head)?;
        let committed = match old_head == head {
            true => Vec::new(),
            // This fails if the old commit has been pruned since.
            false => self.changed_names(Sides::TreeToTree(old_head, head)).ok()?,
        };
        // With every staged path among them, git pairs the same renames as in a whole scan.
        let staged = known.entries.tracked.iter().filter(|(_, entry)| entry.staged != b' ');
        let staged = staged.flat_map(|(path, entry)| entry.from.iter().chain([path]));
        let mut paths = old.differences(new);
        paths.extend(committed.iter().chain(staged).map(|path| path.as_slice()));

        // Git lists a folder with nothing tracked as one entry, so each path widens to its outermost such folder.
        let is_untracked = |part: &[u8]| old.below(part).is_empty() || new.below(part).is_empty();
        let mut widened = BTreeSet::new();
        for path in paths {
            let part = self.steps_to(path).find(|part| is_untracked(part)).unwrap_or(path);
            if (widened.insert(part.as_bstr()) && self.is_in_inner_repository(part))
                || is_rule_file(path)
                || widened.len() > MOST_PATHSPECS
            {
                return None;
            }
        }
        (!is_untracked(&self.area)).then(|| widened.into_iter().map(BString::from).collect())
    }
}
