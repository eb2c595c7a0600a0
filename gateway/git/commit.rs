//! `git commit`, with hooks in the sandbox and the signature made outside it.

use bstr::{BString, ByteSlice};
use git2::{Oid, RepositoryState, Signature};

use super::changes::Sides;
use super::config::{Entry, value};
use super::outside::{Job, Outside};
use super::program::{NO_HOOKS, Paths, fields};
use super::repo::{Repo, as_path, is_within};
use super::setup::small_file;
use crate::process::Sandbox;
use crate::{Code, Result};

/// What a commit uses up.
const STATE_FILES: [&str; 6] =
    ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD"];

pub struct NewCommit<'a> {
    pub message: &'a str,
    /// Stages these, and commits only them.
    pub files: &'a [String],
    pub may_be_empty: bool,
}

pub struct Committed {
    pub id: String,
    pub branch: Option<String>,
    /// One line for each file.
    pub summary: Vec<String>,
    /// What hooks printed.
    pub transcript: String,
    pub skipped: Option<String>,
}

impl Repo<'_> {
    pub fn commit(&self, new: &NewCommit<'_>) -> Result<Committed> {
        if new.message.trim().is_empty() || new.message.contains('\0') {
            return Err(Code::InvalidArgument.error("`message` needs some text, and cannot hold a NUL."));
        }
        let entries = self.entries()?;
        let selection = if new.files.is_empty() { Vec::new() } else { self.select(new.files)? };
        let own_settings = Job::Signing.own_settings(&entries);
        let confinement = self.confinement(&format!(
            "{own_settings}git commit {selection:?} with the message {:?}",
            new.message
        ))?;
        let wants_signature = value(&entries, "commit.gpgsign")
            .is_some_and(|setting| git2::Config::parse_bool(setting.to_vec()).unwrap_or(true));
        let signs_outside = wants_signature && confinement.is_some();
        if signs_outside && !own_settings.is_empty() {
            self.mandate.ask_owner(
                "signing a commit",
                &format!("Sign a commit in {}.\n{own_settings}", self.top.display()),
            )?;
        }
        let skipped = if selection.is_empty() { None } else { self.add(&selection, &confinement)? };
        // Git cannot commit part of a merge.
        let only = if self.is_merging() { &[] } else { &selection[..] };
        self.check_staged(
            only,
            selection.is_empty(),
            new.may_be_empty || self.git.state() == RepositoryState::Merge,
        )?;

        let (parent, state) = (self.head()?, STATE_FILES.map(|name| small_file(&self.git.path().join(name))));
        let options = [new.may_be_empty.then_some("--allow-empty"), signs_outside.then_some("--no-gpg-sign")];
        let launch =
            self.writer(&confinement).args(["commit", "-q", "-F", "-"]).args(options.iter().flatten());
        let output = self.succeed("commit", launch.paths(only).input(new.message));
        // Cancelled in a `post-commit` hook, git has committed all the same.
        if let Some(unsigned) = self
            .head()?
            .filter(|head| output.is_err() && signs_outside && self.is_unsigned_child(*head, parent))
        {
            self.move_head(unsigned, parent, &confinement)?;
            self.restore(&state, &confinement);
        }
        let output = output?;
        let mut id = self.commit_named("HEAD")?;
        if signs_outside {
            let signed = self.sign(id, &entries);
            self.move_head(id, signed.as_ref().ok().copied().or(parent), &confinement)?;
            id = signed.map_err(|mut error| {
                self.restore(&state, &confinement);
                error.message = format!("Signing failed, so nothing was committed. {}", error.message);
                error
            })?;
        }
        let sides = Sides::TreeToTree(parent.map_or_else(|| self.empty_tree(), Ok)?, id);
        Ok(Committed {
            id: id.to_string(),
            branch: self.branch_name()?,
            summary: self.diff_of(sides, vec![self.area.clone()])?.summary(),
            transcript: self.transcript(&[output.stdout, output.stderr].concat()),
            skipped,
        })
    }

    fn is_merging(&self) -> bool {
        ["MERGE_HEAD", "CHERRY_PICK_HEAD"].iter().any(|name| self.git.path().join(name).exists())
    }

    /// Git's own refusals would print the status of the whole repository.
    fn check_staged(&self, only: &[BString], keeps_to_scope: bool, may_be_empty: bool) -> Result<()> {
        let output = self.compare(self.staged_sides()?, &["--name-status", "-z", "--no-renames"], only)?;
        let fields: Vec<_> = fields(&output).collect();
        let staged: &[[&[u8]; 2]] = fields.as_chunks().0;
        let outside = staged.iter().filter(|[_, path]| !is_within(path, &self.area)).count();
        if outside > 0 {
            let advice = if self.is_merging() {
                "The owner has to conclude this merge."
            } else {
                "Name the `files` to commit."
            };
            return Err(Code::OutsideProject.error(format!(
                "The commit would hold staged files outside the project ({outside}). {advice}"
            )));
        }
        if let Some([_, path]) =
            staged.iter().find(|[_, path]| keeps_to_scope && !is_within(path, &self.scope))
        {
            return Err(Code::InvalidArgument.error(format!(
                "`{}` is staged, and lies outside `path`. Leave that out to commit all, or name the `files`.",
                self.shown(path)
            )));
        }
        if let Some([_, path]) = staged.iter().find(|[letter, _]| *letter == b"U") {
            return Err(Code::Conflict
                .error(format!("`{}` has a conflict. Resolve it, then stage it.", self.shown(path))));
        }
        match (staged.is_empty() && !may_be_empty, only.is_empty()) {
            (false, _) => Ok(()),
            (true, true) => {
                Err(Code::Git.error("Nothing is staged. Stage changes, or name the `files` to commit."))
            }
            (true, false) => {
                Err(Code::Git.error("None of `files` has changed, so there is nothing to commit."))
            }
        }
    }

    fn is_unsigned_child(&self, id: Oid, parent: Option<Oid>) -> bool {
        let is_child = self.git.find_commit(id).is_ok_and(|commit| commit.parent_ids().next() == parent);
        is_child && self.git.extract_signature(&id, None).is_err()
    }

    /// The same commit with a signature.
    fn sign(&self, id: Oid, entries: &[Entry]) -> Result<Oid> {
        let (commit, outside) = (self.git.find_commit(id)?, Outside::new(self, Job::Signing, entries)?);
        let identity = |role: &str, person: Signature<'_>| {
            let (time, minutes) = (person.when(), person.when().offset_minutes().abs());
            let date = format!("@{} {}{:02}{:02}", time.seconds(), time.sign(), minutes / 60, minutes % 60);
            [("NAME", person.name_bytes()), ("EMAIL", person.email_bytes()), ("DATE", date.as_bytes())]
                .map(|(part, value)| (format!("GIT_{role}_{part}"), as_path(value).to_owned()))
        };
        let launch = outside
            .git()
            .envs(identity("AUTHOR", commit.author()))
            .envs(identity("COMMITTER", commit.committer()));
        let parents = commit.parent_ids().flat_map(|parent| ["-p".into(), parent.to_string()]);
        let launch = launch.args(["commit-tree", "-S"]).args(parents).arg(commit.tree_id().to_string());
        let signed = self.run("commit-tree", launch.input(commit.message_raw_bytes()))?;
        self.commit_named(&signed.trim().to_str_lossy())
    }

    /// Runs even after the call is cancelled, since an unsigned commit must not stay.
    fn move_head(&self, from: Oid, to: Option<Oid>, confinement: &Option<Sandbox>) -> Result<()> {
        let change = to.map_or(["-d".into(), "HEAD".into()], |to| ["HEAD".into(), to.to_string()]);
        let launch = self.writer(confinement).args(NO_HOOKS).args(["update-ref", "-m", "commit: signing"]);
        let output = launch.args(change).arg(from.to_string()).output(&Default::default(), 1 << 16)?;
        if output.exit.is_success() { Ok(()) } else { Err(self.failure("update-ref", &output)) }
    }

    /// Written from the sandbox, because a link in the git folder could lead anywhere.
    fn restore(&self, state: &[Option<Vec<u8>>; 6], confinement: &Option<Sandbox>) {
        for (name, content) in STATE_FILES.iter().zip(state) {
            let Some(content) = content else { continue };
            let launch = self.launch("tee").sandbox(confinement.clone()).arg(self.git.path().join(name));
            let _ = launch.input(&content[..]).output(&Default::default(), 0);
        }
    }
}
