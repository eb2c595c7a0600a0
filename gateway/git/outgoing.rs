//! What a push would publish.

use std::collections::HashSet;

use bstr::ByteSlice;
use git2::{Commit, Oid};

use super::outside::for_owner;
use super::repo::{Repo, short};
use crate::Result;
use crate::secrets::{self, Secret};

const MOST_LISTED: usize = 100;
/// The scan stops after this many bytes of files, and says so.
const MOST_SCANNED_BYTES: usize = 1 << 30;

pub(super) struct Outgoing {
    /// The newest first.
    pub commits: Vec<Oid>,
    pub secrets: usize,
    /// The commits and their secrets, for the owner.
    pub text: String,
    /// The same without the counts, which a result has in its header.
    pub lists: String,
}

impl Repo<'_> {
    /// The commits that lead to `tip` and to none of `published`, the newest first.
    pub(super) fn unpublished(&self, tip: Oid, published: impl IntoIterator<Item = Oid>) -> Result<Vec<Oid>> {
        let mut walk = self.git.revwalk()?;
        walk.push(tip)?;
        // A remote's tag can name something that is no commit.
        published.into_iter().for_each(|id| drop(walk.hide(id)));
        Ok(walk.collect::<Result<_, _>>()?)
    }

    /// Scans every commit, since a secret that a later one removes is published all the same.
    pub(super) fn outgoing(&self, commits: Vec<Oid>) -> Result<Outgoing> {
        let (mut listed, mut found, mut unscanned) = (Vec::new(), Vec::new(), 0);
        let (mut seen, mut budget) = (HashSet::new(), MOST_SCANNED_BYTES);
        for id in &commits {
            let commit = self.git.find_commit(*id)?;
            listed.push(format!("{} {}", short(*id), commit.summary_bytes().unwrap_or_default().as_bstr()));
            let is_whole = budget > 0 && self.scan_commit(&commit, &mut seen, &mut budget, &mut found)?;
            unscanned += usize::from(!is_whole);
        }
        let (mut text, mut lists) = (String::new(), String::new());
        for (title, lines) in [("Commits", &listed), ("Secrets found", &found)] {
            let items = items(lines);
            text += &format!("{title}: {}\n{items}", lines.len());
            if !lines.is_empty() {
                lists += &format!("{title}:\n{items}");
            }
        }
        if unscanned > 0 {
            let note = format!("Commits not fully scanned, for their size: {unscanned}\n");
            text += &note;
            lists += &note;
        }
        Ok(Outgoing { commits, secrets: found.len(), text, lists })
    }

    /// Whether all of it was scanned.
    fn scan_commit(
        &self,
        commit: &Commit<'_>,
        seen: &mut HashSet<[Oid; 2]>,
        budget: &mut usize,
        found: &mut Vec<String>,
    ) -> Result<bool> {
        let line = |place: &[u8], secret: Secret| {
            format!(
                "{} {}:{} {} {} {}",
                short(commit.id()),
                place.as_bstr(),
                secret.line,
                secret.severity,
                secret.rule,
                secret.masked
            )
        };
        found.extend(
            secrets::find(commit.message_raw_bytes()).into_iter().map(|secret| line(b"(message)", secret)),
        );
        let parent = commit.parents().next().map(|parent| parent.tree()).transpose()?;
        let mut is_whole = true;
        for delta in self.git.diff_tree_to_tree(parent.as_ref(), Some(&commit.tree()?), None)?.deltas() {
            self.mandate.control.check()?;
            let (old, new) = (delta.old_file(), delta.new_file());
            if !new.exists() || new.mode() == git2::FileMode::Commit || !seen.insert([old.id(), new.id()]) {
                continue;
            }
            let Some(content) = self.blob_content(new.id()).filter(|_| *budget > 0) else {
                is_whole = false;
                continue;
            };
            *budget = budget.saturating_sub(content.len());
            let secrets =
                super::diff::new_secrets(&self.blob_content(old.id()).unwrap_or_default(), &content);
            found
                .extend(secrets.into_iter().map(|secret| line(new.path_bytes().unwrap_or_default(), secret)));
        }
        Ok(is_whole)
    }
}

fn items(lines: &[String]) -> String {
    let shown = lines
        .iter()
        .take(MOST_LISTED)
        .map(|line| secrets::mask(line))
        .map(|line| format!("  {}\n", for_owner(&line[..line.floor_char_boundary(300)])));
    let rest = (lines.len() > MOST_LISTED).then(|| format!("  and {} more\n", lines.len() - MOST_LISTED));
    shown.chain(rest).collect()
}
