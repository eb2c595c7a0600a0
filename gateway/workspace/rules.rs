//! Which files are withheld, which folders are noise, and which paths are the gateway's own.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::ByteSlice;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::real_path;
use crate::config::flow::{DeniedFiles, Noise};
use crate::config::{Flow, Locations};

/// How much of a file's start [`FileRules::denies_content`] looks at.
pub const KEY_HEAD: usize = 128;

pub struct FileRules {
    noise: Noise,
    denied_files: DeniedFiles,
    /// Compiled at first use, which keeps it out of start-up.
    denied: OnceLock<Gitignore>,
    state_dir: PathBuf,
    config_paths: [PathBuf; 4],
    pub index_bytes: usize,
}

impl FileRules {
    pub fn new(flow: &Flow, locations: &Locations) -> Self {
        let config_paths =
            [&locations.config_dir, &locations.flow_file, &locations.servers_file(), &locations.tools_dir()];
        Self {
            noise: flow.noise.clone(),
            denied_files: flow.denied_files.clone(),
            denied: OnceLock::new(),
            state_dir: real_path(&locations.state_dir),
            config_paths: config_paths.map(|path| real_path(path)),
            index_bytes: flow.index.max_bytes,
        }
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        (&self.noise, &self.denied_files, &self.config_paths, self.index_bytes)
            == (&other.noise, &other.denied_files, &other.config_paths, other.index_bytes)
    }

    /// Whether a project-relative path is withheld by name.
    pub fn denies(&self, relative: &Path) -> bool {
        self.verdict(relative).is_ignore()
    }

    /// Whether a file that starts with `head` is withheld as a private key, whatever its name.
    pub fn denies_content(&self, relative: &Path, head: &[u8]) -> bool {
        let head = &head[..head.len().min(KEY_HEAD)];
        // Without its mark and its NULs, a header reads the same in UTF-16.
        let ascii = head.iter().copied().filter(|byte| (1..0x80).contains(byte));
        if !matches!(ascii.clone().find(|byte| !byte.is_ascii_whitespace()), Some(b'-' | b'P')) {
            return false;
        }
        let ascii: Vec<u8> = ascii.collect();
        let first_line = ascii.trim_ascii_start().lines().next();
        let is_key = |line: &[u8]| {
            (line.starts_with(b"-----BEGIN ") && line.contains_str("PRIVATE KEY"))
                || line.starts_with(b"PuTTY-User-Key-File-")
        };
        first_line.is_some_and(is_key) && !self.verdict(relative).is_whitelist()
    }

    fn verdict(&self, relative: &Path) -> Match<()> {
        let matcher = self.denied.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            for pattern in self.denied_files.standard.iter().chain(&self.denied_files.extra) {
                // The flow file's check has refused patterns that do not parse.
                let _ = builder.add_line(None, &pattern.to_lowercase());
            }
            builder.build().expect("checked patterns compile")
        });
        let path = relative.to_string_lossy().to_lowercase();
        let own = matcher.matched(&path, false).map(drop);
        // A virtual environment named `.env` is no secret, so a standard pattern covers a folder only with a `/`.
        let DeniedFiles { standard, extra } = &self.denied_files;
        let is_for_folders =
            |pattern: &str| pattern.contains('/') || extra.iter().any(|own| own.to_lowercase() == pattern);
        let covers = |folder: &Path| {
            let rule = matcher.matched(folder, true);
            rule.is_ignore() && rule.inner().is_some_and(|glob| is_for_folders(glob.original()))
        };
        let folders = || Path::new(&path).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        let may_cover = || !extra.is_empty() || standard.iter().any(|pattern| pattern.contains('/'));
        if own.is_none() && may_cover() && folders().any(covers) { Match::Ignore(()) } else { own }
    }

    pub fn is_state(&self, absolute: &Path) -> bool {
        absolute.starts_with(&self.state_dir)
    }

    /// Whether changing `absolute` would change the gateway's configuration or state.
    pub fn is_protected(&self, absolute: &Path) -> bool {
        self.config_paths.iter().chain([&self.state_dir]).any(|own| absolute.starts_with(own))
    }

    /// Whether the folder holds the gateway's configuration or state.
    pub fn holds_protected(&self, absolute: &Path) -> bool {
        self.config_paths.iter().chain([&self.state_dir]).any(|own| own.starts_with(absolute) && own.exists())
    }

    /// The same, whether or not they exist yet.
    pub fn would_hold_protected(&self, absolute: &Path) -> bool {
        self.config_paths.iter().chain([&self.state_dir]).any(|own| own.starts_with(absolute))
    }

    pub fn is_always_noise(&self, name: &OsStr) -> bool {
        self.noise.always.iter().any(|noise| name == noise.as_str())
    }

    pub fn is_noise_unless_tracked(&self, name: &OsStr) -> bool {
        self.noise.unless_tracked.iter().any(|noise| name == noise.as_str())
    }
}
