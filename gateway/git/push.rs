//! `git push` of one branch to a configured remote, never forced.

use std::collections::{BTreeMap, HashSet};

use bstr::ByteSlice;
use git2::Oid;
use toolgate_manifest::Profile;

use super::config::Entry;
use super::fetch::refs;
use super::outgoing::Outgoing;
use super::outside::{Job, Outside, for_owner, local_folder};
use super::program::NO_HOOKS;
use super::repo::{Repo, as_path};
use crate::process::{Launch, Output, Sandbox};
use crate::{Code, Result};

pub struct PushRequest<'a> {
    pub remote: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub set_upstream: bool,
    pub is_dry: bool,
}

pub struct Pushed {
    pub remote: String,
    pub branch: String,
    pub commit: String,
    pub commits: usize,
    pub secrets: usize,
    pub text: String,
}

struct Push<'a> {
    repo: &'a Repo<'a>,
    entries: Vec<Entry>,
    remote: String,
    urls: Vec<String>,
    branch: String,
    /// This is what is pushed, wherever the branch has moved since.
    tip: Oid,
    is_dry: bool,
    sandbox: Option<Sandbox>,
}

impl<'a> Repo<'a> {
    pub fn push(&'a self, request: &PushRequest<'_>) -> Result<Pushed> {
        let branch =
            request.branch.map(String::from).or(self.branch_name()?).ok_or_else(|| {
                Code::InvalidArgument.error("HEAD is on no branch. Name the `branch` to push.")
            })?;
        let tip = self.git.refname_to_id(&format!("refs/heads/{branch}")).map_err(|_| {
            Code::NotFound.error(format!(
                "There is no local branch `{branch}` with a commit. Give a plain branch name."
            ))
        })?;
        let entries = self.entries()?;
        let keys = [
            format!("branch.{branch}.pushremote"),
            "remote.pushdefault".into(),
            format!("branch.{branch}.remote"),
        ];
        let remote = self.remote(&entries, request.remote, &keys)?;
        let urls = self.urls(&remote, &["--push", "--all"])?;
        let is_guarded = self.mandate.profile != Profile::Yolo;
        let sandbox =
            is_guarded.then(|| Sandbox::new(self.mandate.settings, [self.project()]).ok()).flatten();
        let mut push =
            Push { repo: self, entries, remote, urls, branch, tip, is_dry: request.is_dry, sandbox };
        let outgoing = push.outgoing()?;
        let transcript = match push.rehearse(&outgoing)? {
            Some(transcript) => transcript,
            None => {
                if is_guarded {
                    push.approve(&outgoing)?;
                }
                if push.sandbox.is_some() { push.confined(&outgoing)? } else { push.plain()? }
            }
        };
        let Push { remote, branch, sandbox, .. } = push;
        if request.set_upstream && !request.is_dry {
            for (key, value) in [("remote", remote.clone()), ("merge", format!("refs/heads/{branch}"))] {
                let setting = ["config", "--replace-all", "--", &format!("branch.{branch}.{key}"), &value];
                self.run("config", self.writer(&sandbox).args(setting))?;
            }
        }
        // The commits of a larger repository are the owner's to see, not the agent's.
        let text = if self.area.is_empty() { transcript + &outgoing.lists } else { transcript };
        Ok(Pushed {
            remote,
            branch,
            commit: tip.to_string(),
            commits: outgoing.commits.len(),
            secrets: outgoing.secrets,
            text,
        })
    }
}

impl Push<'_> {
    fn tracking_prefix(&self) -> String {
        format!("refs/remotes/{}/", self.remote)
    }

    fn target(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// Where the remote's branches were last seen, by their names there.
    fn tracked(&self) -> Result<BTreeMap<String, Oid>> {
        let prefix = self.tracking_prefix();
        let own =
            |(name, id): (String, Oid)| Some((format!("refs/heads/{}", name.strip_prefix(&prefix)?), id));
        Ok(refs(&self.repo.git)?.into_iter().filter_map(own).collect())
    }

    fn outgoing(&self) -> Result<Outgoing> {
        self.repo.outgoing(self.repo.unpublished(self.tip, self.tracked()?.into_values())?)
    }

    /// Spares the owner a push that would send nothing, or be rejected. Only the remote can tell, so a dry run
    /// asks it. Returns the transcript if nothing is left to do.
    fn rehearse(&mut self, outgoing: &Outgoing) -> Result<Option<String>> {
        let is_ahead = |theirs: &Oid| self.repo.git.graph_descendant_of(self.tip, *theirs).unwrap_or(true);
        if self.is_dry || self.tracked()?.get(&self.target()).is_none_or(is_ahead) || !self.risks().is_empty()
        {
            return Ok(None);
        }
        self.is_dry = true;
        let transcript = self.confined(outgoing)?;
        self.is_dry = false;
        let unchanged = transcript.lines().filter(|line| line.starts_with("=\t")).count();
        Ok((unchanged == self.urls.len()).then_some(transcript))
    }

    /// What of the repository's would run unconfined.
    fn risks(&self) -> String {
        let mut risks = Job::Transport(&self.remote).own_settings(&self.entries);
        if self.sandbox.is_none() {
            let setup = super::Setup::at(&self.repo.top);
            risks += &format!(
                "There is no sandbox, so the repository's hooks and config (digest {setup}) apply unconfined.\n"
            );
        }
        risks
    }

    /// A dry run publishes nothing, so it waits only if it has risks.
    fn approve(&self, outgoing: &Outgoing) -> Result<()> {
        let risks = self.risks();
        if self.is_dry && risks.is_empty() {
            return Ok(());
        }
        let subject = if self.is_dry { "a dry run of a push" } else { "a push" };
        let urls: String = self.urls.iter().map(|url| format!("URL: {}\n", for_owner(url))).collect();
        let (place, remote) = (self.repo.top.display(), for_owner(&self.remote));
        let detail = format!(
            "From: {place}\nRemote: {remote}\n{urls}Branch: {} at {}\n{}{risks}",
            self.branch, self.tip, outgoing.text
        );
        self.repo.mandate.ask_owner(subject, detail.trim_end())
    }

    /// Git does it all, as the user set it up.
    fn plain(&self) -> Result<String> {
        let source =
            if self.repo.mandate.profile == Profile::Yolo { self.target() } else { self.tip.to_string() };
        let git = self.repo.writer(&None).args(["-c", &format!("remote.{}.mirror=false", self.remote)]);
        self.send(git, &self.remote, &source)
    }

    /// The hook runs in the sandbox, the transport outside it, and the tracking ref is moved in it again.
    fn confined(&self, approved: &Outgoing) -> Result<String> {
        let mut transcript = String::new();
        for url in &self.urls {
            let outside = Outside::new(self.repo, Job::Transport(&self.remote), &self.entries)?
                .with_url(&self.remote, url);
            let folder = local_folder(self.repo, url);
            let sandbox =
                folder.as_deref().map_or(Ok(self.sandbox.clone()), |folder| self.sandbox_with(folder))?;
            let (git, destination) = match folder {
                Some(_) => (self.repo.writer(&sandbox), url),
                None => (outside.git(), &self.remote),
            };
            let git = git.args(NO_HOOKS);
            if !self.is_dry {
                let theirs = self.remote_refs(git.clone(), destination)?;
                self.check_approved(approved, &theirs)?;
                transcript += &self.run_hook(
                    url,
                    theirs.get(&self.target()),
                    &sandbox,
                    folder.is_none().then_some(&outside),
                )?;
            }
            transcript += &self.send(git, destination, &self.tip.to_string())?;
        }
        let moved = (!self.is_dry).then(|| (self.tracking_prefix() + &self.branch, Some(self.tip)));
        self.repo.update_refs(moved.into_iter(), "update by push", &self.sandbox)?;
        Ok(transcript)
    }

    fn sandbox_with(&self, remote: &std::path::Path) -> Result<Option<Sandbox>> {
        let is_repository = git2::Repository::open_ext(remote, git2::RepositoryOpenFlags::NO_SEARCH, [""; 0]);
        let (Ok(remote), false) = (is_repository, self.is_dry) else { return Ok(self.sandbox.clone()) };
        let sandbox =
            Sandbox::with_folder(self.repo.mandate.settings, [self.repo.project()], remote.commondir());
        sandbox.map(Some).map_err(|obstacle| {
            Code::Unavailable.error(format!("The remote's hooks cannot be confined: {obstacle}."))
        })
    }

    fn remote_refs(&self, git: Launch, destination: &str) -> Result<BTreeMap<String, Oid>> {
        let output =
            self.repo.run("ls-remote", git.args(["ls-remote", "--heads", "--tags", "--", destination]))?;
        let entry = |line: &[u8]| {
            let (id, name) = line.to_str().ok()?.split_once('\t')?;
            Some((name.into(), Oid::from_str_ext(id, self.repo.git.object_format()).ok()?))
        };
        Ok(output.lines().filter_map(entry).collect())
    }

    /// The approval's list came from tracking refs, which can be out of date, or written by an agent.
    /// If the remote lacks commits that they claim, they are corrected and the owner is asked again.
    fn check_approved(&self, approved: &Outgoing, theirs: &BTreeMap<String, Oid>) -> Result<()> {
        let (tracked, objects) = (self.tracked()?, self.repo.git.odb()?);
        // Of a branch that has moved on since the last fetch, only the tracking ref is known.
        let known = |name: &String| {
            theirs
                .get(name)
                .map(|id| if objects.exists(*id) { *id } else { *tracked.get(name).unwrap_or(id) })
        };
        let seen: HashSet<&Oid> = approved.commits.iter().collect();
        let is_diverged = theirs.get(&self.target()).is_some_and(|id| !objects.exists(*id));
        if is_diverged
            || self
                .repo
                .unpublished(self.tip, theirs.keys().filter_map(known))?
                .iter()
                .all(|id| seen.contains(id))
        {
            return Ok(());
        }
        let corrections = tracked
            .keys()
            .map(|name| (name.replacen("refs/heads/", &self.tracking_prefix(), 1), known(name)));
        self.repo.update_refs(corrections, "push: as the remote has it", &self.sandbox)?;
        self.approve(&self.outgoing()?)
    }

    fn run_hook(
        &self,
        url: &str,
        theirs: Option<&Oid>,
        sandbox: &Option<Sandbox>,
        outside: Option<&Outside<'_>>,
    ) -> Result<String> {
        let place = self
            .repo
            .run("rev-parse", self.repo.launch("git").args(["rev-parse", "--git-path", "hooks/pre-push"]))?;
        let hook = self.repo.top.join(as_path(place.trim_end()));
        if rustix::fs::access(&hook, rustix::fs::Access::EXEC_OK).is_err() {
            return Ok(String::new());
        }
        let theirs = theirs.map_or_else(|| "0".repeat(self.tip.to_string().len()), Oid::to_string);
        let update = format!("{0} {1} {0} {theirs}\n", self.target(), self.tip);
        let launch = match outside.filter(|_| self.only_uploads_to_lfs(&hook)) {
            Some(outside) => {
                let mut published = refs(&self.repo.git)?;
                published.retain(|name, _| name.starts_with(&self.tracking_prefix()));
                outside.copy_refs(&published)?;
                let storage = format!("lfs.storage={}", self.repo.git.commondir().join("lfs").display());
                outside.git().dir(outside.folder.path()).args(["-c", &storage, "lfs", "pre-push"])
            }
            // Through a shell, as git does for a script with no `#!` line.
            None => self.repo.launch("sh").sandbox(sandbox.clone()).args(["-c", "\"$0\" \"$@\""]).arg(hook),
        };
        let Output { exit, stdout, stderr, .. } =
            self.repo.attempt("push", launch.args([&self.remote, url]).input(update))?;
        let transcript = self.repo.transcript(&[stdout, stderr].concat());
        match exit.is_success() {
            true => Ok(transcript),
            false => Err(Code::Git
                .error("The pre-push hook refused the push. Its output follows.")
                .with_body(transcript)),
        }
    }

    /// Whether the hook is the one that Git LFS installs, with nothing in the repository to redirect it.
    /// That upload is transport, and needs the user's credentials. The hook's own text is never run for it.
    fn only_uploads_to_lfs(&self, hook: &std::path::Path) -> bool {
        let script = super::setup::small_file(hook).unwrap_or_default();
        let is_preamble = |line: &&[u8]| {
            line.is_empty() || line.starts_with(b"#") || line.starts_with(b"command -v git-lfs ")
        };
        let is_noted_by_lfs = |key: &str| {
            [".access", ".locksverify", ".repositoryformatversion"].iter().any(|end| key.ends_with(end))
        };
        let redirects = |entry: &Entry| {
            !entry.is_users
                && (entry.key.starts_with("lfs.")
                    || entry.key.contains(".lfsurl")
                    || entry.key.contains(".lfspushurl"))
                && !is_noted_by_lfs(&entry.key)
        };
        script.lines().filter(|line| !is_preamble(line)).eq([b"git lfs pre-push \"$@\""])
            && !self.entries.iter().any(redirects)
            && !self.repo.top.join(".lfsconfig").exists()
    }

    fn send(&self, git: Launch, destination: &str, source: &str) -> Result<String> {
        let launch = git.args(["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"]);
        let launch = launch.args(self.is_dry.then_some("--dry-run")).args([
            "--",
            destination,
            &format!("{source}:{}", self.target()),
        ]);
        let output = self.repo.succeed("push", launch)?;
        let printed = self.repo.transcript(&[output.stdout, output.stderr].concat());
        Ok(printed
            .lines()
            .filter(|line| *line != "Done")
            .map(|line| line.replace(&format!("\t{source}:"), "\t") + "\n")
            .collect())
    }
}
