//! What a confined command can reach. `docs/security.md` states it for users.

mod abilities;
mod hint;
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
pub(super) mod kernel;
mod places;
mod repository;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use abilities::{Abilities, Gap};
use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

use crate::config::expand_home;
use crate::settings::Settings;
use crate::workspace::{Project, real_path};

/// Why commands cannot be confined here, as a clause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Obstacle(String);

#[derive(Clone, Debug)]
pub struct Sandbox {
    rules: Rules,
    passed: GlobSet,
    /// The withheld paths that no setting opens.
    gateway: Paths,
}

/// The sandbox as a keeper sets it up. Every path is real.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    /// The version of Landlock to use. With 0, mounts alone confine.
    landlock: i32,
    network: bool,
    /// Writable, and sockets there can be reached.
    own: Paths,
    /// Writable, but other programs keep their sockets there.
    shared: Paths,
    withheld: Paths,
    /// Readable although they lie in a withheld folder.
    readable: Paths,
    /// To be covered in a mount namespace.
    masked: Paths,
    /// Withheld files that a mount namespace covers with this text instead.
    stand_ins: Vec<(OsString, String)>,
    /// Folders that must keep their names, because a new folder of that name could hold a new policy.
    pinned: Paths,
    /// To be created first.
    new_folders: Paths,
    new_files: Paths,
    new_link: Option<[OsString; 2]>,
}

/// Paths that survive JSON whatever their encoding.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Paths(Vec<OsString>);

impl Paths {
    fn iter(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(Path::new)
    }

    fn cover(&self, path: &Path) -> bool {
        // Real paths compare as bytes, which is several times faster than by components.
        let rest =
            |folder: &OsString| path.as_os_str().as_encoded_bytes().strip_prefix(folder.as_encoded_bytes());
        self.0.iter().any(|folder| folder == "/" || matches!(rest(folder), Some([] | [b'/', ..])))
    }

    /// The real ones of `paths`, except those behind a link in these folders: a command may have made it.
    fn untampered(&self, paths: impl IntoIterator<Item = (PathBuf, PathBuf)>) -> Self {
        let is_suspect = |step: &Path| {
            step.is_symlink() && step.parent().is_some_and(|parent| self.cover(&real_path(parent)))
        };
        let sound =
            paths.into_iter().filter(|(given, real)| given == real || !given.ancestors().any(is_suspect));
        sound.map(|(_, real)| real).collect()
    }
}

impl<P: Into<PathBuf>> FromIterator<P> for Paths {
    /// Sorted, so a folder comes before what it holds.
    fn from_iter<I: IntoIterator<Item = P>>(paths: I) -> Self {
        let sorted: std::collections::BTreeSet<PathBuf> = paths.into_iter().map(Into::into).collect();
        Self(sorted.into_iter().map(PathBuf::into_os_string).collect())
    }
}

impl Rules {
    fn writable(&self) -> impl Iterator<Item = &Path> {
        self.own.iter().chain(self.shared.iter())
    }

    fn can_write(&self, path: &Path) -> bool {
        self.own.cover(path) || self.shared.cover(path)
    }
}

impl Sandbox {
    /// Writes to `projects`, their git folders, temporary folders and download caches.
    pub fn new<'a>(
        settings: &Settings,
        projects: impl IntoIterator<Item = &'a Arc<Project>>,
    ) -> Result<Self, Obstacle> {
        Self::writing(settings, projects.into_iter().flat_map(|project| with_git_folder(&project.root)))
    }

    /// Like [`Self::new`], with one more folder that the owner has agreed to.
    pub fn with_folder<'a>(
        settings: &Settings,
        projects: impl IntoIterator<Item = &'a Arc<Project>>,
        folder: &Path,
    ) -> Result<Self, Obstacle> {
        let own = projects.into_iter().flat_map(|project| with_git_folder(&project.root));
        Self::writing(settings, own.chain([real_path(folder)]))
    }

    fn writing(settings: &Settings, own: impl Iterator<Item = PathBuf>) -> Result<Self, Obstacle> {
        let own = own.map(|path| (path.clone(), path));
        let own: Vec<_> = own.chain(configured(settings, &settings.flow.sandbox.writable)).collect();
        let temporary = places::temporary().map(resolved).filter(|(_, real)| real.is_dir());
        let shared: Vec<_> = temporary.chain(places::caches().map(resolved)).collect();
        let reach: Paths = own.iter().chain(&shared).map(|(_, real)| real).collect();
        let mut rules = Rules {
            network: settings.flow.sandbox.network,
            own: reach.untampered(own),
            shared: reach.untampered(shared),
            ..Rules::default()
        };
        let (files, folders): (Vec<_>, _) =
            rules.shared.iter().filter(|path| !path.exists()).partition(|path| places::is_lock_file(path));
        (rules.new_files, rules.new_folders) = (Paths::from_iter(files), Paths::from_iter(folders));
        rules.new_link = Some(places::npm_link().map(OsString::from));
        Self::complete(settings, rules)
    }

    /// Writes nothing but `scratch`, and has no network.
    pub fn read_only(settings: &Settings, scratch: &[&Path]) -> Result<Self, Obstacle> {
        let shared = scratch.iter().map(|path| real_path(path)).collect();
        Self::complete(settings, Rules { shared, ..Rules::default() })
    }

    fn complete(settings: &Settings, mut rules: Rules) -> Result<Self, Obstacle> {
        rules.landlock = Abilities::get().landlock;
        if rules.landlock == 0 {
            return Err(Obstacle("this system has no Landlock to confine files".into()));
        }
        let gateway = rules.withhold(settings);
        rules.mask(&gateway)?;
        // The flow file's check has refused globs that do not parse.
        let globs = settings.flow.sandbox.pass_env.iter().filter_map(|glob| Glob::new(glob).ok());
        Ok(Self { rules, passed: GlobSet::new(globs).unwrap_or_default(), gateway })
    }

    /// The projects, their git folders, and what the owner has added.
    pub fn own_folders(&self) -> impl Iterator<Item = &Path> {
        self.rules.own.iter().filter(|path| !path.parent().is_some_and(|parent| self.rules.own.cover(parent)))
    }

    pub(super) fn rules(&self) -> &Rules {
        &self.rules
    }

    pub(super) fn passed_variables(&self) -> &GlobSet {
        &self.passed
    }

    pub(super) fn own_variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        let moved = places::own_caches().filter(|(name, _)| !self.passed.is_match(name));
        let usable = moved.filter(|(_, path)| self.rules.can_write(&real_path(path)));
        usable.map(|(name, path)| (name.into(), path.into()))
    }
}

impl Rules {
    /// Settles what cannot be read. Returns the gateway's own paths.
    fn withhold(&mut self, settings: &Settings) -> Paths {
        let (folders, files) = places::gateway(settings);
        // A command must not be the one to create these.
        let exposed = |paths: &[PathBuf]| -> Paths {
            paths.iter().filter(|path| self.can_write(path) && !path.exists()).collect()
        };
        let (mut new_folders, mut new_files) = (exposed(&folders), exposed(&files));
        self.new_folders.0.append(&mut new_folders.0);
        self.new_files.0.append(&mut new_files.0);
        let gateway: Paths = folders.into_iter().chain(files).collect();

        let reach: Paths = self.writable().collect();
        let opened = reach.untampered(configured(settings, &settings.flow.sandbox.readable));
        // What the owner serves or names is no longer withheld. The gateway's own files always are.
        let is_opened = |path: &PathBuf| opened.cover(path) || self.own.iter().any(|own| own == path);
        let mixed: Vec<_> = places::settings_with_login().filter(|(path, _)| !is_opened(path)).collect();
        let credentials = places::credentials().filter(|path| !is_opened(path));
        let others = mixed.iter().map(|(path, _)| path.as_path()).chain(gateway.iter());
        self.withheld = credentials.chain(others.map(PathBuf::from)).collect();
        let can_cover = |_: &_| !self.own.0.is_empty() && Abilities::get().mounts().is_ok();
        self.stand_ins =
            mixed.into_iter().filter(can_cover).map(|(path, text)| (path.into(), text)).collect();
        self.readable =
            opened.iter().filter(|path| self.withheld.cover(path) && !gateway.cover(path)).collect();
        self.own = self.own.iter().filter(|path| !gateway.cover(path)).collect();
        self.shared = self.shared.iter().filter(|path| !self.withheld.cover(path)).collect();
        gateway
    }

    /// Settles what a mount namespace has to add to Landlock.
    fn mask(&mut self, gateway: &Paths) -> Result<(), Obstacle> {
        let abilities = Abilities::get();
        let mut masked: Vec<PathBuf> =
            self.withheld.iter().filter(|path| self.can_write(path)).map(PathBuf::from).collect();
        if let Some(exposed) = masked.first()
            && let Err(cause) = abilities.mounts()
        {
            let holder = self.writable().find(|folder| exposed.starts_with(folder)).unwrap_or(exposed);
            return Err(Obstacle(format!(
                "{} is protected but lies in the writable folder {}, and no mount namespace is available to \
                 hide it ({cause})",
                exposed.display(),
                holder.display()
            )));
        }
        // The first Landlock refuses every move between folders, which compilers and installers rely on.
        if !abilities.allows_moves() && !self.own.0.is_empty() && abilities.mounts().is_ok() {
            self.landlock = 0;
            masked = self.withheld.iter().map(PathBuf::from).collect();
        }
        if !abilities.blocks_sockets() {
            masked.extend(
                places::agent_sockets().filter(|path| !self.own.cover(path) && abilities.mounts().is_ok()),
            );
        }
        let ways = gateway.iter().flat_map(|path| path.ancestors().skip(1));
        self.pinned =
            ways.filter(|folder| folder.parent().is_some_and(|parent| self.can_write(parent))).collect();
        self.masked = masked.into_iter().chain(self.stand_ins.iter().map(|(path, _)| path.into())).collect();
        Ok(())
    }
}

fn with_git_folder(root: &Path) -> impl Iterator<Item = PathBuf> {
    [root.into()].into_iter().chain(repository::git_folder(root))
}

/// The path as given, and where it leads.
fn resolved(path: PathBuf) -> (PathBuf, PathBuf) {
    let real = real_path(&path);
    (path, real)
}

/// A relative path starts at the flow file's folder.
fn configured(settings: &Settings, paths: &[PathBuf]) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let base = settings.locations.flow_file.parent().unwrap_or(Path::new("/"));
    paths.iter().map(|path| resolved(base.join(expand_home(path))))
}
