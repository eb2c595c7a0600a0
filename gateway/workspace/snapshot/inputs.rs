//! Files outside the watched folders that decide what is skipped. Each call looks at them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::workspace::stamp::Stamp;
use crate::workspace::tracked::work_tree;

#[derive(Default)]
pub(super) struct Inputs(Vec<(PathBuf, Option<Stamp>)>);

impl Inputs {
    /// What the `ignore` crate reads above and beside a project.
    pub fn of_ignore_rules(root: &Path) -> Self {
        let mut inputs = Self::default();
        for folder in root.ancestors().skip(1) {
            inputs.extend([".gitignore", ".ignore"].map(|name| folder.join(name)));
        }
        let home = dirs::home_dir().unwrap_or_default();
        let settings =
            std::env::var_os("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from);
        inputs.extend([home.join(".gitconfig"), settings.join("git/config"), "/etc/gitconfig".into()]);
        inputs.extend(
            ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"]
                .into_iter()
                .filter_map(std::env::var_os)
                .map(PathBuf::from),
        );
        inputs.extend(ignore::gitignore::gitconfig_excludes_path());
        work_tree(root).into_iter().for_each(|top| inputs.add_repository(top));
        inputs
    }

    pub fn add_repository(&mut self, top: &Path) {
        let shared = top.join(".git").is_file().then(|| git2::Repository::open(top).ok()).flatten();
        self.extend([shared
            .map_or_else(|| top.join(".git"), |repository| repository.commondir().to_owned())
            .join("info/exclude")]);
    }

    pub fn extend(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            if self.0.iter().all(|(known, _)| *known != path) {
                let stamp = Stamp::at(&path);
                self.0.push((path, stamp));
            }
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().map(|(path, _)| path.clone())
    }

    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, stamp)| Stamp::at(path) != *stamp)
    }
}

/// Tells when the root is another folder, or lies in another repository.
pub(super) fn identity(root: &Path) -> Option<(u64, u64, Option<usize>)> {
    let folder = root.symlink_metadata().ok()?;
    Some((folder.dev(), folder.ino(), work_tree(root).map(|top| top.as_os_str().len())))
}
