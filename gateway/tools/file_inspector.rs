use std::os::unix::fs::PermissionsExt;

use crate::Code;
use crate::capability::Manner;
use crate::handler::{Answer, Outcome, Reply};
use crate::registry::file_inspector::{create, list, metadata, read, replace_lines, replace_text};
use crate::workspace::edit::{Edited, LineEdit, TextEdit};
use crate::workspace::list::List;
use crate::workspace::read::{Range, TextFile};
use crate::workspace::text::path_text;
use crate::workspace::{Kind, Listing};

pub fn metadata(context: metadata::Context, args: metadata::Args) -> Outcome<metadata::Header> {
    let path = context.read().locate(&args.path)?;
    let entry = path.metadata()?;
    let text = entry.is_file().then(|| TextFile::open(&path).ok()).flatten();
    let modified = entry.modified().ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
    let header = metadata::Header {
        r#type: match Kind::from(&entry) {
            Kind::File => metadata::Type::File,
            Kind::Folder => metadata::Type::Directory,
            Kind::Link | Kind::Special => metadata::Type::Other,
        },
        size: entry.len() as usize,
        mtime: format!("{:.3}", modified.unwrap_or_default()),
        mode: format!("{:o}", entry.permissions().mode() & 0o7777),
        line_count: text.as_ref().map(|text| text.line_count(context.call().control())).transpose()?,
        version: text.as_ref().map(TextFile::version),
        target: (!path.absolute().ends_with(args.path.trim_start_matches("./"))
            && path.to_string() != args.path)
            .then(|| path.to_string()),
    };
    Ok(header.into())
}

pub fn read(context: read::Context, args: read::Args) -> Outcome<read::Header> {
    let range =
        match (args.tail.filter(|lines| *lines > 0), args.start_line, args.end_line.filter(|line| *line > 0))
        {
            (Some(lines), None, None) => Range::Tail(lines),
            (None, first, last) => Range::From(first.unwrap_or(1), last),
            _ => {
                return Err(Code::InvalidArgument
                    .error("`tail` cannot be combined with a first or last line. Give one of them."));
            }
        };
    let read_one = |path: &str, budget: usize| {
        let page = context.read().page(
            &context.read().locate(path)?,
            range,
            args.start_column.unwrap_or(1),
            budget,
        )?;
        let header = read::Header {
            start_line: Some(page.start_line),
            end_line: Some(page.end_line),
            line_count: page.line_count,
            has_more: page.has_more,
            next_start_line: page.has_more.then_some(page.end_line + 1),
            version: Some(page.version),
            encoding: page.encoding.map(str::to_owned),
            cut_lines: (page.cut_lines > 0).then_some(page.cut_lines),
            ..Default::default()
        };
        Ok(Reply::new(header, page.body))
    };
    let budget = context.call().body_budget();
    match (args.path.as_str(), &args.paths[..]) {
        ("", []) => Err(Code::InvalidArgument.error("`path` is required (or `paths`, for several files).")),
        (path, []) => read_one(path, budget),
        (path, paths) => {
            let paths: Vec<&str> = [path]
                .into_iter()
                .filter(|path| !path.is_empty())
                .chain(paths.iter().map(String::as_str))
                .collect();
            Ok(read_several(&paths, budget, read_one))
        }
    }
}

/// Each file gets an equal share of what the earlier ones left, and one that fails does not stop the others.
fn read_several(
    paths: &[&str],
    budget: usize,
    read_one: impl Fn(&str, usize) -> Outcome<read::Header>,
) -> Reply<read::Header> {
    let mut reply = Reply::from(read::Header { files: Some(paths.len()), ..Default::default() });
    for (index, path) in paths.iter().enumerate() {
        let share = budget.saturating_sub(reply.body.len()) / (paths.len() - index);
        let part = read_one(path, share.saturating_sub(path.len() + 160).max(140));
        reply.header.has_more |= part.as_ref().is_ok_and(|part| part.header.has_more);
        if part.is_err() {
            *reply.header.failed.get_or_insert(0) += 1;
        }
        let part = part.map_or_else(Answer::failure, Answer::of);
        reply.body += &format!("==> {} {}\n{}", path_text(path.as_bytes()), part.header, part.body);
    }
    reply
}

pub fn list(context: list::Context, args: list::Args) -> Outcome<list::Header> {
    let listing =
        Listing::of_folder(context.read().locate(&args.path)?, args.max_depth, args.pattern.as_deref())?;
    let list = List { listing, offset: args.offset, limit: args.limit, budget: context.call().body_budget() };
    let page = list.page(context.call().control(), |entry| entry.text().into_owned())?;
    let next_offset = page.has_more.then_some(args.offset + page.returned);
    let header = list::Header {
        returned: page.returned,
        next_offset,
        has_more: page.has_more,
        skipped: page.skipped(),
    };
    Ok(Reply::new(header, page.body))
}

/// The three editing actions declare the same header, and each has its own type for it.
macro_rules! edited {
    ($action:ident, $edited:expr, $manner:expr, $body:expr) => {{
        let Edited { applied, version, replacements, is_approximate } = &$edited;
        let note = match is_approximate {
            true => Some("The match differed in whitespace, and the new text was indented to fit."),
            false => applied.note(),
        };
        let header = $action::Header {
            change_id: applied.id.clone(),
            version: version.clone(),
            replacements: (*replacements > 0).then_some(*replacements),
            dry_run: $manner.dry_run.then_some(true),
            note: note.map(str::to_owned),
        };
        Ok(Reply::new(header, $body))
    }};
}

pub fn replace_lines(
    context: replace_lines::Context,
    args: replace_lines::Args,
) -> Outcome<replace_lines::Header> {
    let edit = |start, end: Option<usize>, text| LineEdit { start, end: end.unwrap_or(start), text };
    let edits: Vec<LineEdit> = match (args.start_line, args.new_text, args.replacements) {
        (Some(start), Some(text), several) if several.is_empty() => vec![edit(start, args.end_line, text)],
        (_, text, several) if !several.is_empty() && text.as_deref().is_none_or(str::is_empty) => {
            several.into_iter().map(|one| edit(one.start_line, one.end_line, one.new_text)).collect()
        }
        _ => {
            return Err(
                Code::InvalidArgument.error("Give either `startLine` and `newText`, or `replacements`.")
            );
        }
    };
    let manner = Manner { dry_run: args.dry_run, permanent: args.permanent };
    let edited =
        context.edit().replace_lines(&args.path, &edits, args.expected_version.as_deref(), manner)?;
    edited!(replace_lines, edited, manner, edited.short_diff(manner.dry_run))
}

pub fn replace_text(
    context: replace_text::Context,
    args: replace_text::Args,
) -> Outcome<replace_text::Header> {
    let edits: Vec<TextEdit> = match (args.old_text, args.new_text, args.edits) {
        (Some(old), Some(new), several) if several.is_empty() => {
            vec![TextEdit { old, new, all: args.replace_all }]
        }
        (old, _, several) if !several.is_empty() && old.as_deref().is_none_or(str::is_empty) => {
            let edit = |one: replace_text::EditsItem| TextEdit {
                old: one.old_text,
                new: one.new_text,
                all: one.replace_all || args.replace_all,
            };
            several.into_iter().map(edit).collect()
        }
        _ => return Err(Code::InvalidArgument.error("Give either `oldText` and `newText`, or `edits`.")),
    };
    let manner = Manner { dry_run: args.dry_run, permanent: args.permanent };
    let edited = context.edit().replace_text(&args.path, &edits, args.expected_version.as_deref(), manner)?;
    edited!(replace_text, edited, manner, edited.short_diff(manner.dry_run))
}

pub fn create(context: create::Context, args: create::Args) -> Outcome<create::Header> {
    let manner = Manner { dry_run: args.dry_run, permanent: args.permanent };
    let edited = context.edit().create(
        &args.path,
        args.content.into(),
        args.overwrite,
        args.expected_version.as_deref(),
        manner,
    )?;
    edited!(create, edited, manner, if manner.dry_run { edited.short_diff(true) } else { String::new() })
}
