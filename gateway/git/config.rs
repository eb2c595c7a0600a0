//! The config as git reads it, and which of it an agent could have written.

use bstr::{BString, ByteSlice};
use git2::Config;

use super::repo::{Repo, as_path};
use crate::workspace::real_path;
use crate::{Code, Result};

pub(super) struct Entry {
    /// Its section and its last part are in lower case.
    pub key: String,
    pub value: BString,
    /// From the user's or the system's config, in a file that no project holds.
    pub is_users: bool,
}

impl Entry {
    /// Whether the repository's config names this as a program that reading would run.
    pub fn is_own_filter(&self) -> bool {
        !self.is_users && (self.key.starts_with("filter.") || self.key.starts_with("lfs.extension."))
    }
}

impl Repo<'_> {
    /// In git's order, so a later entry overrides an earlier one.
    pub(super) fn entries(&self) -> Result<Vec<Entry>> {
        let output =
            self.run("config", self.launch("git").args(["config", "-lz", "--show-scope", "--show-origin"]))?;
        let fields: Vec<_> = output.split(|byte| *byte == 0).collect();
        let is_served = |file: &[u8]| {
            let file = real_path(&self.top.join(as_path(file)));
            self.mandate.settings.projects.iter().any(|project| file.starts_with(&project.root))
        };
        let entry = |[scope, origin, setting]: &[&[u8]; 3]| {
            let (key, value) = setting.split_once_str("\n").unwrap_or((setting, b"true"));
            let is_users = matches!(*scope, b"system" | b"global" | b"command")
                && !origin.strip_prefix(b"file:").is_some_and(is_served);
            Entry { key: key.to_str_lossy().into(), value: value.into(), is_users }
        };
        Ok(fields.as_chunks().0.iter().map(entry).collect())
    }

    /// Whether settings that bear on a status come through `includeIf "hasconfig:…"`, which libgit2 passes over.
    pub(super) fn hides_settings(&self, config: &Config) -> Result<bool> {
        if config.entries(Some(r"^includeif\.hasconfig:"))?.next().is_none() {
            return Ok(false);
        }
        let bears = |key: &[u8]| {
            let sections = ["core.", "diff.", "filter.", "status.", "submodule."];
            key != b"core.sshcommand" && sections.iter().any(|section| key.starts_with_str(section))
        };
        let mut seen = 0;
        config.entries(None)?.for_each(|entry| seen += usize::from(bears(entry.name_bytes())))?;
        Ok(self.entries()?.iter().filter(|entry| bears(entry.key.as_bytes())).count() != seen)
    }

    /// Git's plumbing skips `diff.ignoreSubmodules`, so each submodule with no rule of its own is given that one.
    pub(super) fn submodule_settings(&self) -> Result<Vec<String>> {
        let (file, mut settings) = (self.top.join(".gitmodules"), Vec::new());
        if !file.is_file() {
            return Ok(settings);
        }
        let config = self.config()?;
        let (Ok(rule), Ok(modules)) = (config.get_string("diff.ignoreSubmodules"), Config::open(&file))
        else {
            return Ok(settings);
        };
        modules.entries(Some(r"^submodule\.[^=]+\.path$"))?.for_each(|entry| {
            let key = format!("{}ignore", entry.name_bytes().to_str_lossy().trim_end_matches("path"));
            if config.get_entry(&key).is_err() && modules.get_entry(&key).is_err() {
                settings.push(format!("{key}={rule}"));
            }
        })?;
        Ok(settings)
    }

    /// The remote that a call names, or else the first that one of `keys` names, `origin`, or the only one.
    pub(super) fn remote(&self, entries: &[Entry], named: Option<&str>, keys: &[String]) -> Result<String> {
        let mut names: Vec<&str> = entries
            .iter()
            .filter_map(|entry| entry.key.strip_prefix("remote.")?.strip_suffix(".url"))
            .collect();
        names.sort_unstable();
        names.dedup();
        let configured =
            keys.iter().filter_map(|key| value(entries, key)?.to_str().ok()).find(|name| *name != ".");
        let name = named.or(configured).unwrap_or(if let [only] = names[..] { only } else { "origin" });
        match &names[..] {
            names if names.contains(&name) => Ok(name.into()),
            [] => Err(Code::NotFound.error("This repository has no remote. Add one with `git remote add`.")),
            names => Err(Code::NotFound.error(format!(
                "`{}` is not a configured remote. The remotes are: {}.",
                crate::secrets::mask(name),
                names.join(", ")
            ))),
        }
    }

    /// With git's rewriting applied. `options` are those of `git remote get-url`.
    pub(super) fn urls(&self, remote: &str, options: &[&str]) -> Result<Vec<String>> {
        let launch = self.launch("git").args(["remote", "get-url"]).args(options).args(["--", remote]);
        Ok(self.run("remote", launch)?.lines().map(|url| url.to_str_lossy().into()).collect())
    }
}

pub(super) fn value<'e>(entries: &'e [Entry], key: &str) -> Option<&'e BString> {
    entries.iter().rfind(|entry| entry.key == key).map(|entry| &entry.value)
}
