//! The hooks and config of a repository: code that the user's own git will run.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::repo::discover;
use crate::workspace::Project;

const LARGEST_SMALL_FILE: u64 = 4 << 20;

/// Digests, to compare before and after a command.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Setup {
    hooks: u64,
    config: u64,
}

impl Setup {
    /// Of the repository that holds `folder`.
    pub fn at(folder: &Path) -> Self {
        let (mut hooks, mut config) = (Vec::new(), Xxh3::new());
        if let Ok(Some((git, top))) = discover(folder) {
            let settings = git.config().ok();
            let moved = settings.as_ref().and_then(|settings| settings.get_path("core.hooksPath").ok());
            let moved = moved.map(|hooks| top.join(hooks));
            // Husky's hooks are stubs in `.husky/_` that run the scripts in `.husky`.
            let scripts = moved
                .as_deref()
                .filter(|folder| folder.ends_with("_"))
                .and_then(Path::parent)
                .map(PathBuf::from);
            let folders = [Some(git.commondir().join("hooks")), moved, scripts].into_iter().flatten();
            hooks.extend(
                folders.flat_map(|folder| folder.read_dir()).flatten().flatten().map(|entry| entry.path()),
            );
            if let Some(entries) = settings.as_ref().and_then(|settings| settings.entries(None).ok()) {
                let _ = entries.for_each(|entry| {
                    if !is_routine(entry.name_bytes()) {
                        (entry.name_bytes(), entry.has_value().then(|| entry.value_bytes()))
                            .hash(&mut config);
                    }
                });
            }
        } else {
            // Config that libgit2 refuses may still be good enough for git.
            small_file(&folder.join(".git/config")).hash(&mut config);
        }
        hooks.retain(|hook| hook.extension().is_none_or(|extension| extension != "sample"));
        hooks.sort();
        let mut digest = Xxh3::new();
        hooks.iter().for_each(|hook| {
            (hook, hook.metadata().map(|file| file.mode()).ok(), small_file(hook)).hash(&mut digest)
        });
        Self { hooks: digest.finish(), config: config.finish() }
    }

    /// What to tell the agent and the owner, if the set-up at `folder` is no longer this one.
    pub fn warning(&self, project: &Project, folder: &Path) -> Option<String> {
        let now = Self::at(folder);
        let what = match (now.hooks != self.hooks, now.config != self.config) {
            (false, false) => return None,
            (true, false) => "hooks",
            (false, true) => "config",
            (true, true) => "hooks and config",
        };
        Some(format!(
            "The git {what} of `{}` changed while this ran. The owner's own git will use the change outside the sandbox.",
            folder
                .strip_prefix(&project.root)
                .into_iter()
                .flatten()
                .fold(PathBuf::from(&project.id), |path, part| path.join(part))
                .display()
        ))
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}{:016x}", self.hooks, self.config)
    }
}

/// Which branch follows which: every `git switch` to a remote branch writes it.
fn is_routine(key: &[u8]) -> bool {
    key.starts_with(b"branch.") && (key.ends_with(b".merge") || key.ends_with(b".remote"))
}

/// `None` for a pipe or a huge file, which must not hold a call up.
pub(super) fn small_file(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_SMALL_FILE)?;
    std::fs::read(path).ok()
}
