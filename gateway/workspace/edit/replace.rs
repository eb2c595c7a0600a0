//! Replacing text: an exact match, or else one unique match that differs only in whitespace.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::matching::{Leniency, Lines, line_numbers};
use super::reindent::{Reindent, indentation};
use super::{ending_at, splice, with_endings};
use crate::workspace::text::{count_newlines, without_ending};
use crate::{Code, Error, Result};

const LARGEST_RESULT: usize = 1 << 30;

pub struct TextEdit {
    pub old: String,
    pub new: String,
    pub all: bool,
}

pub(super) struct Replaced {
    pub text: Vec<u8>,
    pub count: usize,
    pub is_approximate: bool,
}

/// `subject` names the old text and its file, for errors.
pub(super) fn replace(text: &[u8], edit: &TextEdit, subject: &str) -> Result<Replaced> {
    if edit.old.is_empty() {
        return Err(Code::InvalidArgument
            .error(format!("{subject} is empty. To insert, include a neighbouring line in both texts.")));
    }
    // Whoever writes out a carriage return is in charge of the line endings.
    let verbatim = edit
        .old
        .contains('\r')
        .then(|| occurrences(text, edit.old.as_bytes(), edit.all))
        .filter(|found| !found.is_empty());
    let is_verbatim = verbatim.is_some() || !edit.new.contains('\n');
    let found =
        verbatim.unwrap_or_else(|| find_with_any_endings(text, &edit.old.replace("\r\n", "\n"), edit.all));
    if found.is_empty() {
        return replace_loosely(text, edit, subject);
    }
    if found.len() > 1 && !edit.all {
        return Err(ambiguous(
            subject,
            found.iter().take(10).map(|range| count_newlines(&text[..range.start])),
        ));
    }
    if found.len().saturating_mul(edit.new.len()) > LARGEST_RESULT {
        return Err(
            Code::TooLarge.error(format!("Replacing {subject} would add more than {LARGEST_RESULT} bytes."))
        );
    }
    let (lf, crlf) = (with_endings(&edit.new, Some("\n")), with_endings(&edit.new, Some("\r\n")));
    // The ending holds up to the end of its line, however many matches that line has.
    let (mut ending, mut line_end) = (None, 0);
    let splices = found.iter().map(|range| {
        if !is_verbatim && range.start >= line_end {
            ending = ending_at(text, range.start);
            line_end =
                text[range.start..].find_byte(b'\n').map_or(text.len(), |newline| range.start + newline + 1);
        }
        (range.clone(), ending.map_or(&edit.new, |ending| if ending == "\n" { &lf } else { &crlf }))
    });
    Ok(Replaced { text: splice(text, splices), count: found.len(), is_approximate: false })
}

/// All that do not overlap; or else the first few, overlapping ones included.
fn occurrences(text: &[u8], old: &[u8], all: bool) -> Vec<Range<usize>> {
    let finder = Finder::new(old);
    let find_from = |start: usize| Some(start + finder.find(&text[start..])?);
    let starts =
        std::iter::successors(find_from(0), |last| find_from(last + if all { old.len() } else { 1 }));
    starts.take(if all { usize::MAX } else { 10 }).map(|start| start..start + old.len()).collect()
}

/// A `\n` in `old` also stands for `\r\n`.
fn find_with_any_endings(text: &[u8], old: &str, all: bool) -> Vec<Range<usize>> {
    if !old.contains('\n') || !text.contains_str("\r\n") {
        return occurrences(text, old.as_bytes(), all);
    }
    // Where, in the text without them, the carriage returns were.
    let removed: Vec<usize> =
        text.find_iter("\r\n").enumerate().map(|(before, offset)| offset - before).collect();
    let original = |offset: usize| offset + removed.partition_point(|place| *place < offset);
    let found = occurrences(&text.replace("\r\n", "\n"), old.as_bytes(), all);
    found.into_iter().map(|range| original(range.start)..original(range.end)).collect()
}

fn replace_loosely(text: &[u8], edit: &TextEdit, subject: &str) -> Result<Replaced> {
    let (file, old): (_, Vec<&[u8]>) =
        (Lines::new(text), edit.old.as_bytes().lines_with_terminator().collect());
    let mut attempts =
        [Leniency::Ends, Leniency::Spacing].into_iter().map(|leniency| file.find(&old, 0, leniency));
    let places = attempts
        .find(|places| !places.is_empty())
        .filter(|_| !edit.old.trim().is_empty())
        .unwrap_or_default();
    let first = match places[..] {
        [first] => first,
        [] => {
            let nearest = file.nearest(&old);
            let advice = match nearest.is_empty() {
                _ if edit.old.contains('\u{fffd}') && !text.is_utf8() => {
                    "U+FFFD stands for bytes that are not UTF-8, and matches none. Change the text around them."
                }
                true => "Read the file again.",
                false => "The nearest lines follow.",
            };
            return Err(Code::NoMatch
                .error(format!("{subject} was not found, so nothing was changed. {advice}"))
                .with_body(nearest));
        }
        _ => {
            let lines = line_numbers(places);
            return Err(Code::Ambiguous.error(format!("{subject} matches only with other whitespace, at lines {lines}. Copy it exactly from the file.")));
        }
    };
    let actual = &file.lines[first..first + old.len()];
    let start: usize = file.lines[..first].iter().map(|line| line.len()).sum();
    let whole = &text[start..start + actual.iter().map(|line| line.len()).sum::<usize>()];
    let takes_ending = edit.old.ends_with('\n') && whole.ends_with(b"\n");
    let end = start + if takes_ending { whole.len() } else { without_ending(whole).len() };
    let new = with_endings(&edit.new, ending_at(text, start));
    let new = if edit.old.ends_with('\n') && !takes_ending {
        without_ending(new.as_bytes())
    } else {
        new.as_bytes()
    };

    // Lines that the edit only repeats stay as the file has them.
    let new: Vec<&[u8]> = new.lines_with_terminator().collect();
    let is_same = |(old, new): &(&&[u8], &&[u8])| without_ending(old) == without_ending(new);
    let leading = old.iter().zip(&new).take_while(is_same).count();
    let trailing = old[leading..].iter().rev().zip(new[leading..].iter().rev()).take_while(is_same).count();
    let apart = usize::from(starts_mid_line(&old, actual));
    let reindents = [Reindent::new(&old[..apart], actual), Reindent::new(&old[apart..], &actual[apart..])];
    let render = |(index, line): (usize, &&[u8])| {
        let kept = if index < leading {
            Some(index)
        } else {
            (index + trailing >= new.len()).then(|| index + old.len() - new.len())
        };
        kept.map_or_else(
            || reindents[usize::from(index >= apart)].apply(line),
            |kept| [without_ending(actual[kept]), &line[without_ending(line).len()..]].concat(),
        )
    };
    let replacement: Vec<u8> = new.iter().enumerate().flat_map(render).collect();
    Ok(Replaced { text: splice(text, [(start..end, replacement)]), count: 1, is_approximate: true })
}

/// Whether `old` leaves out indentation in its first line only, as an exact match may. That line then says
/// nothing of how the others are meant.
fn starts_mid_line(old: &[&[u8]], actual: &[&[u8]]) -> bool {
    let filled = old.iter().zip(actual).skip(1).filter(|(old, _)| !old.trim_ascii().is_empty());
    let later: Vec<_> = filled.map(|(old, actual)| (indentation(old), indentation(actual))).collect();
    let first = (indentation(old[0]), indentation(actual[0]));
    let stands_alone = match later.is_empty() {
        true => actual[0].trim_ascii_end().ends_with(old[0].trim_ascii_end()),
        false => {
            later.iter().all(|(old, actual)| old == actual)
                || later.iter().any(|(old, actual)| (*old == first.0) != (*actual == first.1))
        }
    };
    stands_alone && !old[0].trim_ascii().is_empty() && first.0 != first.1 && first.1.ends_with(first.0)
}

fn ambiguous(subject: &str, lines: impl Iterator<Item = usize>) -> Error {
    let lines = line_numbers(lines);
    Code::Ambiguous.error(format!("{subject} occurs more than once, at lines {lines}. Include more of the text around it, or set `replaceAll`."))
}
