//! Reads unified diffs, as git and as models write them, and the `*** Begin Patch` form.

use super::hunks::Reader;
use super::model::{FilePatch, Relation};
use crate::{Code, Result};

const SUBMODULE_MODE: u32 = 0o160000;
const EMPTY_BLOB: &str = "e69de29";

/// What the lines between files are.
#[derive(Clone, Copy, PartialEq)]
enum Between {
    /// A commit message, which may look like anything.
    Message,
    /// Words before the first file, or after a mail.
    Anything,
    /// Words and fences, but nothing that looks like part of a hunk.
    Prose,
    Nothing,
}

pub fn parse(patch: &str) -> Result<Vec<FilePatch<'_>>> {
    let (mut reader, mut files) = (Reader::new(patch), Vec::new());
    let (mut between, mut fences, mut is_open) = (Between::Anything, 0_usize, false);
    while let Some(line) = reader.peek() {
        let is_git = line.starts_with("diff --git ");
        if is_git || reader.is_file_header(reader.next) {
            let file = if is_git { git_file(&mut reader)? } else { plain_file(&mut reader, false)? };
            if file.old.is_none()
                && !file.hunks.is_empty()
                && !reader.is_boundary(reader.next)
                && !reader.is_signature(reader.next)
            {
                return Err(reader.fault("each line of a new file needs a `+`."));
            }
            files.push(file);
            between = Between::Prose;
            continue;
        }
        if let Some(file) = envelope_file(&mut reader)? {
            files.push(file);
            between = Between::Nothing;
            continue;
        }
        let marker = line.strip_prefix("*** ").map(|rest| rest.trim_matches([' ', '*', '\r']));
        let is_bullet = line.starts_with("- ") && fences > 0 && fences.is_multiple_of(2);
        let is_last_fence = || {
            line.starts_with("```")
                && reader.lines[reader.next + 1..].iter().all(|line| line.trim().is_empty())
        };
        let problem = match (marker, between) {
            (_, Between::Message) | (Some("Begin Patch" | "End Patch"), _) => "",
            (Some(_), _) => "expected `*** Add File:`, `*** Update File:` or `*** Delete File:`.",
            _ if line.starts_with("@@") => {
                "this hunk belongs to no file. Put `--- a/PATH` and `+++ b/PATH` before it."
            }
            _ if line.starts_with("Binary files ") || line.starts_with("GIT binary patch") => {
                "binary changes cannot be applied."
            }
            _ if line.trim().is_empty() || reader.is_signature(reader.next) => "",
            (_, Between::Nothing) if !is_last_fence() => {
                "each line of a hunk starts with a space, `+` or `-`."
            }
            (_, Between::Prose) if line.starts_with(['+', '-']) && !is_bullet => {
                "this change is in no hunk. Put `@@` before it, and a space before each context line above."
            }
            _ => "",
        };
        if !problem.is_empty() {
            return Err(reader.fault(problem));
        }
        if reader.is_commit_start(reader.next) || between == Between::Message {
            (between, reader.next) = (Between::Message, reader.next + 1);
            continue;
        }
        if reader.is_signature(reader.next) || (line.starts_with("From ") && line.ends_with(" 2001")) {
            between = Between::Anything;
        } else if marker == Some("End Patch") {
            between = Between::Prose;
        }
        is_open = marker.map_or(is_open, |marker| marker == "Begin Patch");
        fences += usize::from(line.starts_with("```"));
        reader.next += 1;
    }
    if is_open {
        return Err(Code::InvalidArgument
            .error("The patch lacks its `*** End Patch`, so it may be cut off. Nothing was changed."));
    }
    if files.is_empty() {
        return Err(Code::InvalidArgument
            .error("The patch names no file. Give a unified diff, or the `*** Begin Patch` form."));
    }
    Ok(files)
}

fn envelope_file<'a>(reader: &mut Reader<'a>) -> Result<Option<FilePatch<'a>>> {
    let name = |text: &str| Some(text.trim().to_owned());
    if let Some(path) = reader.take("*** Delete File:") {
        reader.hunks();
        return Ok(Some(FilePatch { old: name(path), ..FilePatch::default() }));
    }
    if let Some(path) = reader.take("*** Add File:") {
        return Ok(Some(FilePatch { new: name(path), hunks: reader.hunks(), ..FilePatch::default() }));
    }
    let Some(path) = reader.take("*** Update File:") else { return Ok(None) };
    let moved = reader.take("*** Move to:");
    if reader.is_file_header(reader.next) {
        reader.next += 2;
    }
    let hunks = reader.hunks();
    if hunks.is_empty() && moved.is_none() {
        return Err(reader.fault(&format!("the update of `{}` has no hunk.", path.trim())));
    }
    Ok(Some(FilePatch {
        old: name(path),
        new: name(moved.unwrap_or(path)),
        relation: Relation::Rename,
        hunks,
        ..FilePatch::default()
    }))
}

fn plain_file<'a>(reader: &mut Reader<'a>, mut may_rename: bool) -> Result<FilePatch<'a>> {
    let is_recursive = follows_recursive_diff(reader);
    let [is_created, is_deleted] = absent_sides(reader);
    let (old, new) = header_names(reader)?;
    let (old, new) = match (old, new) {
        (Some(old), Some(new)) => match old.split_once('/').zip(new.split_once('/')) {
            Some(((first, old), (second, new)))
                if are_side_names(first, second) || (is_recursive && old == new) =>
            {
                may_rename = true;
                (Some(old.to_owned()), Some(new.to_owned()))
            }
            _ => (Some(old), Some(new)),
        },
        (None, None) => return Err(reader.fault("both sides are /dev/null.")),
        (old, new) => {
            let strip = |name: String, prefix| name.strip_prefix(prefix).map_or(name.clone(), str::to_owned);
            (old.map(|name| strip(name, "a/")), new.map(|name| strip(name, "b/")))
        }
    };
    let hunks = reader.hunks();
    if hunks.is_empty() && old.is_some() && new.is_some() {
        return Err(reader.fault("a hunk has to follow the file's names."));
    }
    let is_backup = |name: &str, of: &str| {
        name.strip_prefix(of).is_some_and(|suffix| ["~", ".orig", ".old", ".new", ".bak"].contains(&suffix))
    };
    let names = old.as_deref().zip(new.as_deref());
    let is_rename =
        may_rename && names.is_some_and(|(old, new)| !is_backup(old, new) && !is_backup(new, old));
    let relation = if is_rename { Relation::Rename } else { Relation::Same };
    let prefers_old = !is_rename && names.is_some_and(|(old, new)| !is_backup(old, new));
    let (old, new) = match (old, new) {
        (Some(_), new @ Some(_)) if is_created => (None, new),
        (old @ Some(_), Some(_)) if is_deleted => (old, None),
        (old, new) if prefers_old => (new, old),
        names => names,
    };
    Ok(FilePatch { old, new, relation, hunks, ..FilePatch::default() })
}

/// `diff -r` repeats its command before each file, whose names then start with the two folders.
fn follows_recursive_diff(reader: &Reader<'_>) -> bool {
    let before = reader.next.checked_sub(1).and_then(|before| reader.lines[before].strip_prefix("diff "));
    let is_recursive = |word: &str| {
        word == "--recursive"
            || word.strip_prefix('-').is_some_and(|flags| !flags.starts_with('-') && flags.contains('r'))
    };
    before.is_some_and(|command| command.split(' ').any(is_recursive))
}

/// `diff -N` names a missing side all the same, and dates it to the epoch in the local time zone.
fn absent_sides(reader: &Reader<'_>) -> [bool; 2] {
    let line = |ahead: usize| reader.lines.get(reader.next + ahead).copied().unwrap_or_default();
    let is_epoch = |header: &str| {
        let time = header.split_once('\t').map(|(_, time)| time.trim()).unwrap_or_default();
        jiff::Timestamp::strptime("%F %T%.f %z", time).is_ok_and(|time| time == jiff::Timestamp::UNIX_EPOCH)
    };
    [(0, " -0,0 "), (1, " +0,0 ")].map(|(side, range)| is_epoch(line(side)) && line(2).contains(range))
}

/// Whether two first folders only tell the sides of a diff apart, as git's `a/` and `b/` do.
fn are_side_names(old: &str, new: &str) -> bool {
    let pairs = [("a", "b"), ("i", "w"), ("c", "w"), ("c", "i"), ("o", "w"), ("1", "2"), ("old", "new")];
    pairs.contains(&(old, new)) || old.strip_suffix(".orig") == Some(new)
}

fn git_file<'a>(reader: &mut Reader<'a>) -> Result<FilePatch<'a>> {
    let name = reader.take("diff --git ").and_then(same_name);
    let mut file = FilePatch { old: name.clone(), new: name.clone(), ..FilePatch::default() };
    let (mut is_new, mut is_deleted) = (false, false);
    while let Some((key, value)) = reader.peek().and_then(extended_header) {
        let mode = u32::from_str_radix(value.rsplit(' ').next().unwrap_or_default(), 8).ok();
        let path = || unquote(value).ok_or_else(|| reader.fault("this name is not UTF-8."));
        match key {
            "new file mode " => (file.new_mode, is_new) = (mode, true),
            "deleted file mode " => (file.old_mode, is_deleted) = (mode, true),
            "new mode " => file.new_mode = mode,
            "old mode " => file.old_mode = mode,
            "index " if value.starts_with(EMPTY_BLOB) && is_deleted => file.was_empty = true,
            "index " if value.contains(' ') => (file.old_mode, file.new_mode) = (mode, mode),
            "rename from " => (file.old, file.relation) = (Some(path()?), Relation::Rename),
            "copy from " => (file.old, file.relation) = (Some(path()?), Relation::Copy),
            "rename to " | "copy to " => file.new = Some(path()?),
            _ => {}
        }
        reader.next += 1;
    }
    if [file.old_mode, file.new_mode].contains(&Some(SUBMODULE_MODE)) {
        return Err(reader.fault("a submodule's commit cannot be changed by a patch."));
    }
    if reader.is_file_header(reader.next) && name.is_none() && file.relation == Relation::Same {
        let plain = plain_file(reader, true)?;
        return Ok(FilePatch {
            old_mode: file.old_mode,
            new_mode: file.new_mode,
            relation: Relation::Rename,
            ..plain
        });
    }
    if reader.is_file_header(reader.next) {
        let (old, new) = header_names(reader)?;
        (is_new, is_deleted, file.hunks) = (old.is_none(), new.is_none(), reader.hunks());
    } else if reader.peek().is_some_and(|line| line.starts_with("@@")) {
        file.hunks = reader.hunks();
    }
    if file.old.is_none() || file.new.is_none() {
        return Err(reader.fault("the file's name cannot be read from its `diff --git` line."));
    }
    Ok(FilePatch { old: file.old.filter(|_| !is_new), new: file.new.filter(|_| !is_deleted), ..file })
}

fn extended_header(line: &str) -> Option<(&'static str, &str)> {
    let keys = [
        "new file mode ",
        "deleted file mode ",
        "new mode ",
        "old mode ",
        "index ",
        "rename from ",
        "rename to ",
        "copy from ",
        "copy to ",
        "similarity index ",
        "dissimilarity index ",
    ];
    keys.into_iter().find_map(|key| Some((key, line.strip_prefix(key)?)))
}

/// The names after `---` and `+++`; `None` for /dev/null.
fn header_names(reader: &mut Reader<'_>) -> Result<(Option<String>, Option<String>)> {
    let mut name = |prefix| -> Result<_> {
        let text = reader.take(prefix).unwrap_or_default().split('\t').next().unwrap_or_default().trim();
        let name = unquote(text).ok_or_else(|| reader.fault("the name above is not UTF-8."))?;
        Ok((!["/dev/null", "dev/null", "a/dev/null", "b/dev/null"].contains(&&*name)).then_some(name))
    };
    Ok((name("--- ")?, name("+++ ")?))
}

/// The one name in `a/x y b/x y`. Both halves are equally long, which settles where they part.
fn same_name(names: &str) -> Option<String> {
    let (old, new) = names.split_at_checked(names.len() / 2)?;
    without_prefixes(&unquote(old)?, &unquote(new.strip_prefix(' ')?)?)
}

/// The name, if both are the same one but perhaps for their first folders.
fn without_prefixes(old: &str, new: &str) -> Option<String> {
    let rests = old.split_once('/').zip(new.split_once('/')).filter(|((_, old), (_, new))| old == new);
    if old == new { Some(old.to_owned()) } else { rests.map(|((_, name), _)| name.to_owned()) }
}

/// Undoes git's C-style quoting.
fn unquote(name: &str) -> Option<String> {
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return Some(name.to_owned());
    };
    let (mut input, mut bytes) = (quoted.bytes(), Vec::new());
    while let Some(byte) = input.next() {
        bytes.push(match (byte == b'\\').then(|| input.next()).flatten() {
            None => byte,
            Some(high @ b'0'..=b'3') => {
                u8::from_str_radix(str::from_utf8(&[high, input.next()?, input.next()?]).ok()?, 8).ok()?
            }
            Some(letter) => {
                b"abtnvfr".iter().position(|known| *known == letter).map_or(letter, |index| 7 + index as u8)
            }
        });
    }
    String::from_utf8(bytes).ok()
}
