//! The repository at a path, and the part of it that belongs to the project.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};
use git2::{ErrorCode, Oid, Repository, RepositoryOpenFlags};

use super::Memory;
use crate::mandate::Mandate;
use crate::workspace::{Confined, Project, real_path};
use crate::{Code, Result};

/// Paths in this module are bytes, and start at the top of the work tree. The top itself is empty.
pub struct Repo<'a> {
    pub(super) mandate: Mandate<'a>,
    pub(super) memory: &'a Memory,
    pub(super) git: Repository,
    pub(super) top: PathBuf,
    /// The project's folder.
    pub(super) root: Confined,
    /// The project's part of the work tree.
    pub(super) area: BString,
    /// What the call's `path` names.
    pub(super) scope: BString,
}

impl<'a> Repo<'a> {
    pub fn open(mandate: Mandate<'a>, memory: &'a Memory, path: &str) -> Result<Self> {
        let place = mandate.projects.locate(path)?;
        let (git, top) = discover(place.absolute())?.ok_or_else(|| {
            Code::NotFound.error(format!(
                "`{place}` is not in a git repository. Give a `path` inside one, or run `git init`."
            ))
        })?;
        // Looking up an attribute would otherwise read the whole index.
        git.set_index(&mut git2::Index::new_ext(git.object_format())?)?;
        let root = &place.project().root;
        let below_top = |path: &Path| bytes(path.strip_prefix(&top).unwrap_or(Path::new(""))).to_owned();
        let (area, scope) = (below_top(root), below_top(place.absolute()));
        let root = mandate.projects.choose(Some(&place.project().id))?.locate("")?;
        Ok(Self { mandate, memory, git, root, area, scope, top })
    }

    pub fn project(&self) -> &Arc<Project> {
        self.root.project()
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn control(&self) -> &crate::control::Control {
        self.mandate.control
    }

    /// The scope, or else `files`, which start at the project's root like every path.
    pub(super) fn select(&self, files: &[String]) -> Result<Vec<BString>> {
        let projects = self.mandate.projects.choose(Some(&self.project().id))?;
        let in_repository = |file: &String| {
            let entry = projects.locate_entry(file)?;
            entry.absolute().strip_prefix(&self.top).map(|path| bytes(path).to_owned()).map_err(|_| {
                Code::InvalidArgument.error(format!(
                    "`{file}` is not in the repository at `{}`. Start `files` at the project's root.",
                    self.shown(b"")
                ))
            })
        };
        if files.is_empty() {
            Ok(vec![self.scope.clone()])
        } else {
            files.iter().map(in_repository).collect()
        }
    }

    /// From the project's root, with any final slash kept.
    pub(super) fn relative(&self, path: &[u8]) -> BString {
        match self.top.strip_prefix(&self.project().root).map(bytes) {
            Ok(nested) if nested.is_empty() => path.into(),
            Ok(nested) => [nested, &b"/"[..], path].concat().into(),
            Err(_) => path.get(self.area.len() + 1..).unwrap_or_default().into(),
        }
    }

    /// As results name it. Only a name that would break its line is quoted.
    pub fn shown(&self, path: &[u8]) -> String {
        match self.relative(path) {
            name if name.is_empty() => "./".into(),
            name if name.iter().any(u8::is_ascii_control) => super::patch::quote("", &name).to_string(),
            name => name.to_string(),
        }
    }

    pub(super) fn entry(&self, path: &[u8]) -> Result<Confined> {
        self.root.join(as_path(&self.relative(path)))
    }

    /// Whether its name withholds it.
    pub(super) fn is_denied(&self, path: &[u8]) -> bool {
        self.entry(path).map_or(true, |entry| entry.is_denied())
    }

    /// `None` before the first commit.
    pub(super) fn head(&self) -> Result<Option<Oid>> {
        match self.git.refname_to_id("HEAD") {
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            found => Ok(Some(found?)),
        }
    }

    /// `None` on a detached HEAD.
    pub(super) fn branch_name(&self) -> Result<Option<String>> {
        let head = self.git.find_reference("HEAD")?;
        let name = head.symbolic_target_bytes().and_then(|name| name.strip_prefix(b"refs/heads/"));
        Ok(name.map(|name| name.as_bstr().to_string()))
    }

    /// Only ids reach the `git` program, so no revision can become an option or name a file's content.
    pub(super) fn commit_named(&self, revision: &str) -> Result<Oid> {
        let commit = self.git.revparse_single(revision).and_then(|object| object.peel_to_commit());
        commit.map(|commit| commit.id()).map_err(|_| {
            Code::NotFound
                .error(format!("`{revision}` names no commit. Give a branch, a tag or a commit id."))
        })
    }

    pub(super) fn empty_tree(&self) -> Result<Oid> {
        Ok(Oid::hash_object_ext(git2::ObjectType::Tree, b"", self.git.object_format())?)
    }

    /// The repository's config as libgit2 reads it, with the files that the environment names for git.
    pub(super) fn config(&self) -> Result<git2::Config> {
        let mut config = self.git.config()?;
        let levels = [
            ("GIT_CONFIG_GLOBAL", git2::ConfigLevel::Global),
            ("GIT_CONFIG_SYSTEM", git2::ConfigLevel::System),
        ];
        for (variable, level) in levels {
            if let Some(file) = std::env::var_os(variable).map(PathBuf::from).filter(|file| file.is_file()) {
                config.add_file(&file, level, true)?;
            }
        }
        Ok(config.snapshot()?)
    }
}

/// The repository whose work tree holds `place`, and the top of that tree.
pub(super) fn discover(place: &Path) -> Result<Option<(Repository, PathBuf)>> {
    let ceilings = std::env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
    let is_searched =
        |folder: &&Path| *folder == place || std::env::split_paths(&ceilings).all(|end| end != *folder);
    for top in place.ancestors().take_while(is_searched).filter(|top| top.join(".git").exists()) {
        let git = match Repository::open_ext(top, RepositoryOpenFlags::NO_SEARCH, [""; 0]) {
            Err(error) if error.code() == ErrorCode::NotFound => continue,
            opened => opened?,
        };
        if git.workdir().map(real_path).as_deref() != Some(top) {
            return Err(Code::OutsideProject
                .error("This repository's work tree is not here. Check `core.worktree` and `core.bare`."));
        }
        return Ok(Some((git, top.into())));
    }
    Ok(None)
}

/// The local and remote branches of the project's repository, sorted.
pub fn branch_names(project: &Project) -> Vec<String> {
    let Ok(Some((git, _))) = discover(&project.root) else { return Vec::new() };
    let branches = git.branches(None).into_iter().flatten().flatten();
    let mut names: Vec<String> =
        branches.filter_map(|(branch, _)| Some(branch.name().ok()?.into())).collect();
    names.sort();
    names
}

pub(super) fn bytes(path: &Path) -> &BStr {
    path.as_os_str().as_bytes().as_bstr()
}

pub(super) fn as_path(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}

/// Whether `path` is `folder` or lies below it.
pub(super) fn is_within(path: &[u8], folder: &[u8]) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| matches!(rest.first(), None | Some(b'/')))
}

pub(super) fn is_selected(path: &[u8], selection: &[BString]) -> bool {
    selection.iter().any(|selected| is_within(path, selected))
}

pub(super) fn short(id: Oid) -> String {
    id.to_string()[..12].into()
}
