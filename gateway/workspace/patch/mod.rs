//! Patches: every file is worked out in memory, then all change or none.

mod apply;
mod hunks;
mod model;
mod parse;

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use self::model::{FilePatch, LINK_MODE, Relation};
use super::edit::{check_encoding, decode};
use super::journal::{Applied, Author, Content, Journal, Plan, Target};
use super::text::{Form, path_text};
use super::{Confined, Kind, Projects};
use crate::error::About;
use crate::{Code, Result};

const MOST_FILES: usize = 20_000;

/// A file or a link, as the patch has left it so far.
#[derive(Clone)]
struct Version {
    content: Bytes,
    is_link: bool,
    /// `None` for the usual one of a new file.
    mode: Option<u32>,
    /// The file whose owner and attributes it keeps, if it is renamed.
    origin: Option<PathBuf>,
}

struct Located<'a> {
    patch: FilePatch<'a>,
    old: Option<Confined>,
    new: Option<Confined>,
}

/// Returns a line for each file, such as `M src/a.rs`.
pub fn apply_patch(
    journal: &Journal,
    author: &Author<'_>,
    projects: Projects<'_>,
    patch: &str,
) -> Result<(Applied, Vec<String>)> {
    let patches = parse::parse(patch)?;
    if patches.len() > MOST_FILES {
        return Err(Code::TooLarge.error(format!("A patch changes at most {MOST_FILES} files.")));
    }
    let files = locate(projects, patches)?;
    let paths: Vec<&Confined> = files.iter().flat_map(|file| file.old.iter().chain(&file.new)).collect();
    paths.iter().try_for_each(|path| path.check_changeable())?;
    journal.change(author, &paths, |plan| {
        let mut results = Results::new();
        let lines = files
            .iter()
            .map(|file| author.control.check().and_then(|()| work_out(file, plan, &mut results)))
            .collect::<Result<_>>()?;
        commit(plan, results)?;
        Ok(lines)
    })
}

fn locate<'a>(projects: Projects<'_>, patches: Vec<FilePatch<'a>>) -> Result<Vec<Located<'a>>> {
    // A link that the patch removes does not lead anywhere for the files that it adds in its place.
    let removed = patches.iter().filter(|patch| patch.old_mode == Some(LINK_MODE) && patch.old != patch.new);
    let removed_links: Vec<String> = removed.filter_map(|patch| patch.old.clone()).collect();
    let entry = |name: &String| match removed_links
        .iter()
        .find_map(|link| Some((link, name.strip_prefix(link)?.strip_prefix('/')?)))
    {
        Some((link, below)) => projects.locate_entry(link)?.join(Path::new(below)),
        None => projects.locate_entry(name),
    };
    let locate_one = |patch: FilePatch<'a>| match (&patch.old, &patch.new) {
        (Some(old), Some(new))
            if (old == new || patch.relation == Relation::Same) && patch.old_mode != Some(LINK_MODE) =>
        {
            let file = projects.locate(new)?;
            let file = if old == new || file.metadata().is_ok() { file } else { projects.locate(old)? };
            Ok(Located { old: Some(file.clone()), new: Some(file), patch })
        }
        (old, new) => Ok(Located {
            old: old.as_ref().map(entry).transpose()?,
            new: new.as_ref().map(entry).transpose()?,
            patch,
        }),
    };
    patches.into_iter().map(locate_one).collect()
}

type Results<'a> = BTreeMap<PathBuf, (&'a Confined, Option<Version>)>;

fn on_disk(path: &Confined, plan: &mut Plan) -> Result<Option<Version>> {
    Ok(match plan.found(path)?.as_ref().map(Kind::from) {
        Some(Kind::Link) => {
            let target = path.absolute().read_link().about(path)?;
            Some(Version {
                content: target.as_os_str().as_bytes().to_vec().into(),
                is_link: true,
                mode: None,
                origin: None,
            })
        }
        Some(Kind::Folder) | None => None,
        Some(Kind::File | Kind::Special) => {
            let (content, metadata) = plan.read(path)?;
            Some(Version {
                content,
                is_link: false,
                mode: Some(metadata.permissions().mode() & 0o7777),
                origin: Some(path.absolute().to_owned()),
            })
        }
    })
}

fn work_out<'a>(
    Located { patch, old, new }: &'a Located<'_>,
    plan: &mut Plan,
    results: &mut Results<'a>,
) -> Result<String> {
    let mut current = |path: &Confined, is_copied: bool| match results.get(path.absolute()) {
        // Git copies a file as it was before the patch.
        Some((_, version)) if !is_copied => Ok(version.clone()),
        _ => on_disk(path, plan),
    };
    let is_in_place =
        old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| old.absolute() == new.absolute());
    let start = match old {
        Some(old) => current(old, patch.relation == Relation::Copy)?.ok_or_else(|| {
            Code::NotFound
                .error(format!("The patch changes `{old}`, and there is no such file. Nothing was changed."))
        })?,
        None => Version {
            content: Bytes::new(),
            is_link: patch.new_mode == Some(LINK_MODE),
            mode: None,
            origin: None,
        },
    };
    if let Some(new) = new.as_ref().filter(|_| !is_in_place)
        && current(new, false)?.is_some()
    {
        return Err(Code::Exists
            .error(format!("The patch creates `{new}`, which already exists. Nothing was changed.")));
    }
    let path = old
        .as_ref()
        .or(new.as_ref())
        .ok_or_else(|| Code::InvalidArgument.error("A file in the patch has no name."))?;
    let is_about_link = [patch.old_mode, patch.new_mode].contains(&Some(LINK_MODE));
    if start.is_link && !is_about_link && !is_in_place && new.is_some() && !patch.hunks.is_empty() {
        return Err(Code::InvalidArgument.error(format!(
            "`{path}` is a symbolic link. Move it, and change the file that it leads to, separately."
        )));
    }
    let mut notes = Vec::new();
    let content = patched(path, &start.content, patch, &mut notes)?;
    let name = |path: &Confined| path_text(path.relative().as_os_str().as_bytes()).into_owned();
    if let Some(old) = old.as_ref().filter(|_| !is_in_place && patch.relation != Relation::Copy) {
        results.insert(old.absolute().to_owned(), (old, None));
    }
    let Some(new) = new else {
        if (patch.was_empty || !patch.hunks.is_empty())
            && Form::of(&content).decode(&content).is_none_or(|rest| !rest.trim_ascii().is_empty())
        {
            return Err(Code::NoMatch.error(format!(
                "The patch deletes `{path}`, which holds more than the patch shows. Nothing was changed."
            )));
        }
        return Ok(format!("D {}", name(path)));
    };
    // Git records only whether a file is executable.
    let mode = match patch.new_mode.filter(|mode| Some(*mode) != patch.old_mode).map(|mode| mode & 0o100 != 0)
    {
        Some(true) => Some(start.mode.map_or(0o755, |mode| mode | (mode & 0o444) >> 2)),
        Some(false) => start.mode.map(|mode| mode & !0o111),
        None => start.mode,
    };
    let origin = start.origin.filter(|_| patch.relation != Relation::Copy);
    results.insert(new.absolute().to_owned(), (new, Some(Version { content, mode, origin, ..start })));
    let line = match (old, patch.relation) {
        (None, _) => format!("A {}", name(new)),
        _ if is_in_place => format!("M {}", name(new)),
        (_, relation) => {
            format!("{} {} -> {}", if relation == Relation::Copy { 'C' } else { 'R' }, name(path), name(new))
        }
    };
    notes.truncate(5);
    Ok(if notes.is_empty() { line } else { format!("{line} ({})", notes.join("; ")) })
}

fn patched(
    path: &Confined,
    content: &Bytes,
    patch: &FilePatch<'_>,
    notes: &mut Vec<String>,
) -> Result<Bytes> {
    if patch.hunks.is_empty() {
        return Ok(content.clone());
    }
    if patch.old.is_none() {
        let lines = patch.hunks.iter().flat_map(|hunk| &hunk.lines);
        if lines.clone().any(|line| line.sign != b'+' && !line.text.is_empty()) {
            return Err(Code::InvalidArgument
                .error(format!("`{path}` is a new file, so each of its lines needs a `+`.")));
        }
        return Ok(lines
            .flat_map(|line| [line.text, if line.lacks_newline { "" } else { "\n" }])
            .collect::<String>()
            .into());
    }
    let (form, text) = decode(path, content)?;
    // Git shows a byte order mark as part of the first line; a model leaves it out.
    let shows_mark =
        patch.hunks.iter().flat_map(|hunk| &hunk.lines).any(|line| line.text.starts_with('\u{feff}'));
    let (form, text) = if shows_mark && matches!(form, Form::Bytes { .. }) {
        (Form::Bytes { mark: 0 }, &content[..])
    } else {
        (form, &*text)
    };
    let changed = apply::apply(text, &patch.hunks, &path.to_string(), notes)?;
    let added = patch.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.sign == b'+');
    check_encoding(path, text, &changed, added.map(|line| line.text))?;
    Ok(form.encode(changed).into())
}

/// Removals come first, since a file can take the place of a folder that they empty.
fn commit(plan: &mut Plan, results: Results<'_>) -> Result<()> {
    let removed: Vec<&Confined> =
        results.values().filter(|(_, version)| version.is_none()).map(|(path, _)| *path).collect();
    removed.iter().try_for_each(|path| plan.put(path, Target::Absent))?;
    let emptied: BTreeMap<PathBuf, Confined> = removed
        .iter()
        .flat_map(|path| std::iter::successors(path.parent(), Confined::parent))
        .map(|folder| (folder.absolute().to_owned(), folder))
        .collect();
    for (path, folder) in emptied.iter().rev().filter(|(_, folder)| !folder.is_root()) {
        let is_refilled = results
            .range(path.clone()..)
            .take_while(|(other, _)| other.starts_with(path))
            .any(|(other, (_, version))| other != path && version.is_some());
        if !is_refilled && plan.kind(folder)? == Some(Kind::Folder) && plan.leaves_empty(path)? {
            plan.put(folder, Target::Absent)?;
        }
    }
    for (path, version) in results.into_values() {
        match version {
            Some(Version { content, is_link: true, .. }) => {
                plan.put(path, Target::Link(std::ffi::OsStr::from_bytes(&content).into()))?
            }
            Some(Version { content, mode, origin, .. }) => {
                plan.put(path, Target::File { content: Content::Bytes(content), mode })?;
                origin.iter().try_for_each(|origin| plan.keep_traits(path, origin))?;
            }
            None => {}
        }
    }
    Ok(())
}
