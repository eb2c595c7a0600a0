//! The proof that a path lies inside a project.
//!
//! A path is resolved to one without symbolic links, and checked. Opening it then refuses every link,
//! so one that appears in between cannot lead elsewhere.

use std::fmt;
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{CWD, Mode, OFlags};

use super::Project;
use super::rules::KEY_HEAD;
use crate::error::About;
use crate::{Code, Error, Result};

const MOST_LINKS: usize = 40;

#[derive(Clone)]
pub struct Confined {
    project: Arc<Project>,
    absolute: PathBuf,
    /// Whether it was reached through a link that has a denied name.
    named_denied: bool,
    /// Whether it was reached through `.git`, which can be a link.
    named_git: bool,
    ends_in_slash: bool,
}

impl Confined {
    /// `absolute` lies in the project, and has no link but perhaps its last part.
    pub(super) fn new(project: Arc<Project>, absolute: PathBuf, given: &Path) -> Result<Self> {
        let alias = given.file_name().filter(|name| Some(*name) != absolute.file_name());
        let named_denied = alias.is_some_and(|name| project.rules.denies(Path::new(name)));
        let confined = Self {
            ends_in_slash: given.as_os_str().as_encoded_bytes().ends_with(b"/"),
            named_git: has_git(given.strip_prefix(&project.root).unwrap_or(given)),
            project,
            absolute,
            named_denied,
        };
        match confined.project.rules.is_state(&confined.absolute) {
            true => Err(Code::Denied
                .error(format!("`{confined}` is the gateway's own state, which tools cannot use."))),
            false => Ok(confined),
        }
    }

    pub fn project(&self) -> &Arc<Project> {
        &self.project
    }

    pub fn absolute(&self) -> &Path {
        &self.absolute
    }

    /// Empty for the root.
    pub fn relative(&self) -> &Path {
        self.absolute.strip_prefix(&self.project.root).unwrap_or(&self.absolute)
    }

    pub fn is_named_as_folder(&self) -> bool {
        self.ends_in_slash
    }

    pub fn not_a_file_name(&self) -> Error {
        Code::InvalidArgument.error(format!("`{self}/` names a folder. Give the full path of the file."))
    }

    pub fn is_root(&self) -> bool {
        self.absolute == self.project.root
    }

    /// `None` for the root.
    pub fn parent(&self) -> Option<Self> {
        let absolute = self.absolute.parent().filter(|_| !self.is_root())?.to_owned();
        Some(Self {
            project: self.project.clone(),
            absolute,
            named_denied: false,
            named_git: false,
            ends_in_slash: false,
        })
    }

    /// Something below this folder, as a walk that follows no links found it.
    pub fn join(&self, below: &Path) -> Result<Self> {
        if !below.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(
                Code::OutsideProject.error(format!("`{}` does not lie below `{self}`.", below.display()))
            );
        }
        let absolute = self.absolute.components().chain(below.components()).collect();
        Self::new(self.project.clone(), absolute, below)
    }

    /// Whether its name withholds it.
    pub fn is_denied(&self) -> bool {
        self.named_denied || self.project.rules.denies(self.relative())
    }

    /// Whether its name or its content withholds it.
    pub fn is_withheld(&self) -> bool {
        self.is_denied()
            || self.open_even_if_denied().and_then(|(file, _)| self.holds_key(&file)).unwrap_or(false)
    }

    fn holds_key(&self, file: &File) -> Result<bool> {
        let mut head = [0; KEY_HEAD];
        let length = file.read_at(&mut head, 0).about(self)?;
        Ok(self.project.rules.denies_content(self.relative(), &head[..length]))
    }

    /// Refuses what file tools never write: `.git`, the gateway's own files, and denied names.
    pub fn check_changeable(&self) -> Result<()> {
        if self.named_git || has_git(self.relative()) {
            Err(Code::Denied.error(format!("`{self}` is git's own data, which only the git tools change.")))
        } else if self.project.rules.is_protected(&self.absolute) {
            Err(Code::Denied
                .error(format!("`{self}` is the gateway's own configuration, which only its owner changes.")))
        } else if self.is_denied() && !self.metadata().is_ok_and(|entry| entry.is_dir()) {
            Err(self.denial())
        } else {
            Ok(())
        }
    }

    pub fn denial(&self) -> Error {
        Code::Denied.error(format!(
            "`{self}` is withheld because it may hold secrets. The owner can allow it under `denied_files`."
        ))
    }

    /// Of the entry itself, where it is a link.
    pub fn metadata(&self) -> Result<Metadata> {
        entry_metadata(&self.absolute).about(self)
    }

    /// Opens a regular file whose content an agent may see.
    pub fn open(&self) -> Result<(File, Metadata)> {
        if self.is_denied() {
            return Err(self.denial());
        }
        let (file, metadata) = self.open_even_if_denied()?;
        if self.holds_key(&file)? { Err(self.denial()) } else { Ok((file, metadata)) }
    }

    /// For work that shows the agent none of the content.
    pub fn open_even_if_denied(&self) -> Result<(File, Metadata)> {
        let file = open_exact(&self.absolute, OFlags::RDONLY).about(self)?;
        let metadata = file.metadata().about(self)?;
        match metadata.file_type() {
            kind if kind.is_file() => Ok((file, metadata)),
            kind if kind.is_dir() => Err(Code::InvalidArgument
                .error(format!("`{self}` is a folder, not a file. The action `list` shows what it holds."))),
            _ => {
                Err(Code::InvalidArgument.error(format!("`{self}` is a pipe, socket or device, not a file.")))
            }
        }
    }
}

/// In any case, since some file systems ignore it.
fn has_git(path: &Path) -> bool {
    path.iter().any(|part| part.eq_ignore_ascii_case(".git"))
}

/// The project-relative path.
impl fmt::Display for Confined {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.relative() {
            root if root.as_os_str().is_empty() => out.write_str("."),
            path => path.display().fmt(out),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Links {
    Follow,
    KeepLast,
}

/// An absolute path with its links resolved. Unlike `canonicalize`, it need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    real_path_from(Path::new("/"), path)
}

/// The same for a path that starts at `base`, which has no links.
pub fn real_path_from(base: &Path, path: &Path) -> PathBuf {
    resolve(base, path, Links::Follow).unwrap_or_else(|| base.join(path))
}

/// `None` for a loop of links. `base` has no links.
pub(super) fn resolve(base: &Path, path: &Path, links: Links) -> Option<PathBuf> {
    let mut real = base.to_owned();
    let mut rest = path.strip_prefix(base).unwrap_or(path).to_owned();
    'restart: for _ in 0..=MOST_LINKS {
        let mut parts = rest.components();
        while let Some(part) = parts.next() {
            match part {
                Component::ParentDir => drop(real.pop()),
                Component::CurDir => {}
                _ => real.push(part),
            }
            let is_kept = links == Links::KeepLast && parts.as_path().as_os_str().is_empty();
            if let (Component::Normal(_), false) = (part, is_kept)
                && let Ok(target) = real.read_link()
            {
                real.pop();
                rest = target.join(parts.as_path());
                continue 'restart;
            }
        }
        return Some(real);
    }
    None
}

/// Opens `path`, unless any part of it is a link. A pipe opens without waiting for its other end.
pub(super) fn open_exact(path: &Path, flags: OFlags) -> io::Result<File> {
    open_exact_in(CWD, path, flags)
}

pub(super) fn open_exact_in(folder: impl AsFd, path: &Path, flags: OFlags) -> io::Result<File> {
    Ok(platform::open(folder, path, flags | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY)?.into())
}

pub(super) use platform::entry_metadata;

#[cfg(target_os = "linux")]
mod platform {
    use rustix::fs::{ResolveFlags, openat2};

    use super::*;

    pub fn open(folder: impl AsFd, path: &Path, flags: OFlags) -> rustix::io::Result<std::os::fd::OwnedFd> {
        openat2(folder, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    }

    pub fn entry_metadata(path: &Path) -> io::Result<Metadata> {
        File::from(open(CWD, path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC)?).metadata()
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::*;

    pub fn open(folder: impl AsFd, path: &Path, flags: OFlags) -> rustix::io::Result<std::os::fd::OwnedFd> {
        rustix::fs::openat(
            folder,
            path,
            flags | OFlags::from_bits_retain(libc::O_NOFOLLOW_ANY as _),
            Mode::empty(),
        )
    }

    pub fn entry_metadata(path: &Path) -> io::Result<Metadata> {
        open_exact(path.parent().unwrap_or(path), OFlags::DIRECTORY)?;
        path.symlink_metadata()
    }
}
