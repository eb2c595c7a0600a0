//! Git outside the sandbox, for signing and transport, which need the user's keys.
//!
//! It never sees the repository's config or hooks, which an agent can change at any moment. It runs in
//! an empty repository in the gateway's state folder, with the real one's objects and a copy of the
//! settings that were checked.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bstr::BString;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::config::Entry;
use super::program::NO_HOOKS;
use super::repo::{Repo, as_path};
use crate::error::About;
use crate::process::Launch;
use crate::store::scratch_in;
use crate::{Result, secrets};

#[derive(Clone, Copy)]
pub(super) enum Job<'a> {
    Signing,
    /// With the remote's name.
    Transport(&'a str),
}

#[derive(PartialEq)]
enum Use {
    Never,
    /// It names no program and no other place.
    Freely,
    /// From the repository's config, only once the owner has seen it.
    IfTrusted,
}

impl Job<'_> {
    fn uses(self, key: &str) -> Use {
        let (section, name) = (key.split('.').next().unwrap_or(key), key.rsplit('.').next().unwrap_or(key));
        match (self, section, name) {
            (Self::Signing, "user" | "i18n", _) => Use::Freely,
            (Self::Signing, "gpg", "format" | "allowedsignersfile" | "revocationfile" | "mintrustlevel") => {
                Use::Freely
            }
            (Self::Signing, "gpg", _) => Use::IfTrusted,
            (Self::Transport(remote), "remote", _) if key == format!("remote.{remote}.{name}") => {
                match name {
                    "fetch" | "tagopt" | "prune" | "promisor" | "partialclonefilter" => Use::Freely,
                    "uploadpack" | "receivepack" | "vcs" | "proxy" | "proxyauthmethod" => Use::IfTrusted,
                    _ => Use::Never,
                }
            }
            (Self::Transport(_), "credential", "username" | "usehttppath")
            | (Self::Transport(_), "http", "postbuffer" | "version" | "lowspeedlimit" | "lowspeedtime")
            | (Self::Transport(_), "fetch" | "transfer", "prune" | "fsckobjects")
            | (Self::Transport(_), "ssh", "variant")
            | (Self::Transport(_), "protocol", "version") => Use::Freely,
            (Self::Transport(_), "credential" | "http" | "protocol", _)
            | (Self::Transport(_), "core", "sshcommand" | "askpass" | "gitproxy")
            | (Self::Transport(_), "push", "pushoption") => Use::IfTrusted,
            _ => Use::Never,
        }
    }

    /// The repository's own settings that the owner has to see, one a line. Empty if there are none.
    pub fn own_settings(self, entries: &[Entry]) -> String {
        let own = entries.iter().filter(|entry| !entry.is_users && self.uses(&entry.key) == Use::IfTrusted);
        let lines: String = own
            .map(|entry| format!("  {}\n", for_owner(&format!("{} = {}", entry.key, entry.value))))
            .collect();
        match lines.is_empty() {
            true => lines,
            false => format!("From the repository's own config, used outside the sandbox:\n{lines}"),
        }
    }
}

/// One line without secrets. Where one is masked, a digest still ties an approval to it.
pub(super) fn for_owner(text: &str) -> String {
    let masked = secrets::mask(text);
    let line: String = masked
        .chars()
        .flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] })
        .collect();
    if masked == text { line } else { format!("{line} (digest {:.12x})", Sha256::digest(text)) }
}

/// The folder of a remote on this machine. Git runs such a remote's own programs, so they stay confined.
pub(super) fn local_folder(repo: &Repo, url: &str) -> Option<PathBuf> {
    let path = match url.strip_prefix("file://") {
        Some(rest) => {
            percent_encoding::percent_decode_str(rest.find('/').map_or("", |at| &rest[at..])).collect()
        }
        None if url.split('/').next().is_some_and(|first| first.contains(':')) => return None,
        None => url.as_bytes().to_vec(),
    };
    let folder = repo.top.join(crate::config::expand_home(as_path(&path)));
    let mut with_suffix = folder.clone().into_os_string();
    with_suffix.push(".git");
    Some(if folder.exists() { folder } else { with_suffix.into() })
}

pub(super) struct Outside<'a> {
    repo: &'a Repo<'a>,
    pub folder: TempDir,
    settings: Vec<(String, BString)>,
}

impl<'a> Outside<'a> {
    /// The owner has approved [`Job::own_settings`], if there are any.
    pub fn new(repo: &'a Repo<'a>, job: Job<'_>, entries: &[Entry]) -> Result<Self> {
        let state = repo.mandate.store.folder("git")?;
        let folder = scratch_in(&state).about(state.display())?;
        let mut options = git2::RepositoryInitOptions::new();
        options.bare(true).external_template(false).object_format(repo.git.object_format());
        git2::Repository::init_opts(folder.path(), &options)?;
        if let Some(shallow) = super::setup::small_file(&repo.git.commondir().join("shallow")) {
            std::fs::write(folder.path().join("shallow"), shallow).about(state.display())?;
        }
        // Credential helpers keep settings in sections of their own, so the user's other entries go along.
        let is_about_repository = |key: &str| {
            let sections =
                ["include", "includeif", "url", "remote", "core", "extensions", "push", "fetch", "branch"];
            key.split('.').next().is_some_and(|section| sections.contains(&section))
        };
        let is_used = |entry: &&Entry| {
            job.uses(&entry.key) != Use::Never || (entry.is_users && !is_about_repository(&entry.key))
        };
        let settings =
            entries.iter().filter(is_used).map(|entry| (entry.key.clone(), entry.value.clone())).collect();
        Ok(Self { repo, folder, settings })
    }

    /// Gives the remote one URL, which no setting rewrites.
    pub fn with_url(mut self, remote: &str, url: &str) -> Self {
        self.settings.push((format!("remote.{remote}.url"), url.into()));
        self
    }

    /// Tells git what need not be transferred again.
    pub fn copy_refs(&self, refs: &BTreeMap<String, git2::Oid>) -> Result<()> {
        let packed: String = refs.iter().map(|(name, id)| format!("{id} {name}\n")).collect();
        std::fs::write(self.folder.path().join("packed-refs"), packed).about("a copy of the refs")
    }

    pub fn git(&self) -> Launch {
        let launch = self.settings.iter().enumerate().fold(
            self.repo.launch("git"),
            |launch, (number, (key, value))| {
                launch
                    .env(format!("GIT_CONFIG_KEY_{number}"), key)
                    .env(format!("GIT_CONFIG_VALUE_{number}"), as_path(value))
            },
        );
        launch
            .env("GIT_CONFIG_COUNT", self.settings.len().to_string())
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
            .env_remove("GIT_CONFIG_PARAMETERS")
            .env("GIT_DIR", self.folder.path())
            .env("GIT_OBJECT_DIRECTORY", self.repo.git.commondir().join("objects"))
            // With the real objects but not all their refs, maintenance here would throw history away.
            .args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"])
            .args(NO_HOOKS)
    }
}
