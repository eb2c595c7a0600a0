//! Plans for deleting, copying and moving files and folders.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use super::journal::{Content, Plan, Target};
use super::{Confined, Kind, Listing, Reach};
use crate::error::About;
use crate::{Code, Error, Result};

const MOST_ENTRIES: usize = 1_000_000;

/// The entry itself, then everything below it, in path order.
fn tree(top: &Confined) -> Result<Vec<(Confined, Kind)>> {
    let mut listing = Listing::new(top.clone())?;
    listing.reach = Reach::Everything;
    let mut all = vec![(top.clone(), Kind::from(&top.metadata()?))];
    let mut entries = listing.entries();
    for entry in entries.by_ref().take(if listing.is_folder() { MOST_ENTRIES + 1 } else { 0 }) {
        all.push((top.join(listing.below(&entry))?, entry.kind));
    }
    match entries.tally.unreadable() {
        Some(names) => Err(Code::Denied.error(format!("Part of `{top}` is {names}. Check its permissions."))),
        None if all.len() > MOST_ENTRIES => {
            Err(Code::TooLarge.error(format!("`{top}` holds more than {MOST_ENTRIES} entries.")))
        }
        None => Ok(all),
    }
}

fn check_removable(path: &Confined) -> Result<()> {
    path.check_changeable()?;
    if path.is_root() {
        return Err(Code::Denied.error("A project's root cannot be deleted or moved."));
    }
    match path.project().rules.holds_protected(path.absolute()) {
        true => Err(Code::Denied.error(format!("`{path}` holds the gateway's own configuration or state."))),
        false => Ok(()),
    }
}

/// A link is removed, not what it leads to.
pub fn delete(plan: &mut Plan, path: &Confined, recursive: bool) -> Result<()> {
    check_removable(path)?;
    if path.metadata()?.is_dir() && !recursive && !plan.leaves_empty(path.absolute())? {
        return Err(Code::InvalidArgument.error(format!(
            "`{path}` is a folder that is not empty. Set `recursive` to delete it with all that it holds."
        )));
    }
    tree(path)?.iter().rev().try_for_each(|(entry, _)| plan.put(entry, Target::Absent))
}

/// Returns what a folder's copy leaves out: denied files, `.git`, pipes and sockets.
pub fn copy(
    plan: &mut Plan,
    source: &Confined,
    destination: &Confined,
    recursive: bool,
    overwrite: bool,
) -> Result<Vec<String>> {
    let is_folder = source.metadata()?.is_dir();
    if !is_folder {
        source.open()?;
    } else if !recursive {
        return Err(
            Code::InvalidArgument.error(format!("`{source}` is a folder. Set `recursive` to copy it."))
        );
    }
    check_destination(source, destination)?;
    match plan.kind(destination)? {
        Some(kind) if (kind == Kind::Folder) != is_folder => {
            return Err(exists(destination, "Give the full path of the copy."));
        }
        Some(_) if !overwrite => return Err(exists(destination, "Set `overwrite` to replace it.")),
        _ => {}
    }
    let (mut left_out, mut skipped_folder) = (Vec::new(), None);
    for (entry, kind) in tree(source)? {
        if skipped_folder.as_ref().is_some_and(|folder| entry.absolute().starts_with(folder)) {
            continue;
        }
        let is_withheld = kind == Kind::Special || (kind == Kind::File && entry.is_withheld());
        if is_withheld || (entry.absolute() != source.absolute() && entry.absolute().ends_with(".git")) {
            left_out.push(entry.to_string());
            skipped_folder = Some(entry.absolute().to_owned());
        } else {
            copy_entry(plan, &entry, kind, source, destination)?;
        }
    }
    Ok(left_out)
}

fn copy_entry(
    plan: &mut Plan,
    entry: &Confined,
    kind: Kind,
    source: &Confined,
    destination: &Confined,
) -> Result<()> {
    let copy = counterpart(entry, source, destination)?;
    let there = plan.kind(&copy)?;
    // What is overwritten keeps its mode. The set-id bits stay behind, since the copy has another owner.
    let mode = Some(entry.metadata()?.permissions().mode() & 0o777).filter(|_| there != Some(kind));
    let target = match kind {
        Kind::Folder if there.is_some_and(|there| there != kind) => {
            return Err(exists(&copy, "It is not a folder."));
        }
        // Nothing could be removed from a read-only copy, not even by an undo.
        Kind::Folder => Target::Folder { mode: mode.map(|mode| mode | 0o700) },
        Kind::Link => Target::Link(entry.absolute().read_link().about(entry)?),
        _ => Target::File { content: Content::File(entry.absolute().to_owned()), mode },
    };
    plan.put(&copy, target)
}

fn counterpart(entry: &Confined, source: &Confined, destination: &Confined) -> Result<Confined> {
    destination.join(entry.absolute().strip_prefix(source.absolute()).unwrap_or(entry.absolute()))
}

pub fn rename(plan: &mut Plan, source: &Confined, destination: &Confined) -> Result<()> {
    check_removable(source)?;
    let entries = tree(source)?;
    if entries[0].1 == Kind::File {
        source.open()?;
    }
    match plan.kind(destination)? {
        Some(Kind::Folder) => return Err(exists(destination, "To move into it, give the full new path.")),
        Some(_) => return Err(exists(destination, "Delete it first, or choose another name.")),
        None => {}
    }
    check_destination(source, destination)?;
    // A rule can name a folder, so moving a file could lift it.
    for (entry, _) in entries.iter().filter(|(entry, kind)| *kind == Kind::File && entry.is_denied()) {
        if !counterpart(entry, source, destination)?.is_denied() {
            return Err(entry.denial());
        }
    }
    let device = std::iter::successors(destination.parent(), Confined::parent)
        .find_map(|folder| folder.metadata().ok());
    if device.map(|folder| folder.dev())
        == source.parent().and_then(|folder| folder.metadata().ok()).map(|folder| folder.dev())
    {
        return plan.rename(source, destination);
    }
    entries
        .iter()
        .filter(|(_, kind)| *kind != Kind::Special)
        .try_for_each(|(entry, kind)| copy_entry(plan, entry, *kind, source, destination))?;
    delete(plan, source, true)
}

fn check_destination(source: &Confined, destination: &Confined) -> Result<()> {
    destination.check_changeable()?;
    if destination.is_named_as_folder() && !source.metadata()?.is_dir() {
        return Err(destination.not_a_file_name());
    }
    if destination.absolute().starts_with(source.absolute()) {
        return Err(
            Code::InvalidArgument.error(format!("`{destination}` is `{source}` itself, or lies inside it."))
        );
    }
    match destination.project().rules.would_hold_protected(destination.absolute())
        && destination.metadata().is_err()
    {
        true => Err(Code::Denied
            .error(format!("`{destination}` is where the gateway's own configuration or state belongs."))),
        false => Ok(()),
    }
}

fn exists(path: &Confined, advice: &str) -> Error {
    Code::Exists.error(format!("`{path}` already exists. {advice}"))
}

/// Succeeds without a change if it is there.
pub fn make_folder(plan: &mut Plan, path: &Confined) -> Result<()> {
    match plan.kind(path)? {
        Some(Kind::Folder) => Ok(()),
        Some(_) => Err(exists(path, "It is not a folder.")),
        None => plan.put(path, Target::Folder { mode: None }),
    }
}
