//! `git fetch` from a configured remote.

use std::collections::BTreeMap;

use git2::{Oid, Repository};

use super::config::Entry;
use super::outside::{Job, Outside, for_owner, local_folder};
use super::repo::{Repo, short};
use crate::Result;
use crate::process::{Launch, Sandbox};

type Refs = BTreeMap<String, Oid>;

pub struct Fetched {
    pub remote: String,
    /// One line for each ref that changed.
    pub updates: Vec<String>,
}

impl Repo<'_> {
    pub fn fetch(&self, remote: Option<&str>, prune: bool) -> Result<Fetched> {
        let entries = self.entries()?;
        let keys: Vec<_> =
            self.branch_name()?.iter().map(|branch| format!("branch.{branch}.remote")).collect();
        let remote = self.remote(&entries, remote, &keys)?;
        let url = self.urls(&remote, &[])?.concat();
        let own_settings = Job::Transport(&remote).own_settings(&entries);
        let work = format!("{own_settings}git fetch {remote} from {}", for_owner(&url));
        let confinement = self.confinement(&work)?;
        let fetch = |git: Launch| {
            git.args(["fetch", "--no-recurse-submodules"])
                .args(prune.then_some("--prune"))
                .args(["--", &remote])
        };
        let before = refs(&self.git)?;
        if confinement.is_none() || local_folder(self, &url).is_some() {
            self.run("fetch", fetch(self.writer(&confinement)))?;
        } else {
            if !own_settings.is_empty() {
                self.mandate.ask_owner("a fetch", &format!("{work}\nin {}", self.top.display()))?;
            }
            self.fetch_outside(&entries, (&remote, &url), fetch, &before, &confinement)?;
        }
        let after = refs(&self.git)?;
        let line = |(name, old, new): (&String, Option<Oid>, Option<Oid>)| {
            let name = name.strip_prefix("refs/remotes/").or(name.strip_prefix("refs/")).unwrap_or(name);
            match (old, new) {
                (Some(old), Some(new)) => format!("{name} {}..{}", short(old), short(new)),
                (_, Some(new)) => format!("{name} new {}", short(new)),
                _ => format!("{name} deleted"),
            }
        };
        Ok(Fetched { updates: differences(&before, &after).map(line).collect(), remote })
    }

    /// Fetches into a copy of the refs, and then moves the real ones from inside the sandbox.
    fn fetch_outside(
        &self,
        entries: &[Entry],
        (remote, url): (&str, &str),
        fetch: impl Fn(Launch) -> Launch,
        before: &Refs,
        confinement: &Option<Sandbox>,
    ) -> Result<()> {
        let outside = Outside::new(self, Job::Transport(remote), entries)?.with_url(remote, url);
        outside.copy_refs(before)?;
        let output = self.attempt("fetch", fetch(outside.git()))?;
        // As with git itself, one rejected ref does not hold the others back.
        let after = refs(&Repository::open_bare(outside.folder.path())?)?;
        let moved = differences(before, &after).filter(|(name, ..)| !name.starts_with("refs/heads/"));
        self.update_refs(moved.map(|(name, _, new)| (name.clone(), new)), "fetch", confinement)?;
        if output.exit.is_success() { Ok(()) } else { Err(self.failure("fetch", &output)) }
    }

    /// `None` deletes a ref.
    pub(super) fn update_refs(
        &self,
        updates: impl Iterator<Item = (String, Option<Oid>)>,
        reason: &str,
        confinement: &Option<Sandbox>,
    ) -> Result<()> {
        // `a/b` can replace `a` only once that is gone.
        let (mut deletions, mut changes) = (String::new(), String::new());
        for (name, id) in updates {
            match id {
                Some(id) => changes += &format!("update {name} {id}\n"),
                None => deletions += &format!("delete {name}\n"),
            }
        }
        for input in [deletions, changes].into_iter().filter(|input| !input.is_empty()) {
            let launch = self.writer(confinement).args(["update-ref", "--no-deref", "-m", reason, "--stdin"]);
            self.run("update-ref", launch.input(input))?;
        }
        Ok(())
    }
}

/// Without symbolic ones.
pub(super) fn refs(git: &Repository) -> Result<Refs> {
    let direct = |reference: git2::Reference<'_>| Some((reference.name().ok()?.into(), reference.target()?));
    Ok(git.references()?.flatten().filter_map(direct).collect())
}

fn differences<'r>(
    before: &'r Refs,
    after: &'r Refs,
) -> impl Iterator<Item = (&'r String, Option<Oid>, Option<Oid>)> {
    let names = after.keys().chain(before.keys().filter(|name| !after.contains_key(*name)));
    names
        .map(|name| (name, before.get(name).copied(), after.get(name).copied()))
        .filter(|(_, old, new)| old != new)
}
