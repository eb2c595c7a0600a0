//! Applies one file's hunks to its text.

use super::model::{Hunk, Line};
use crate::workspace::edit::matching::{Leniency, Lines, line_numbers};
use crate::workspace::edit::reindent::{Reindent, indentation};
use crate::workspace::text::without_ending;
use crate::{Code, Result};

struct Placed<'a> {
    hunk: &'a Hunk<'a>,
    old: Vec<&'a [u8]>,
    index: usize,
    leniency: Leniency,
}

impl Placed<'_> {
    fn end(&self) -> usize {
        self.index + self.old.len()
    }
}

/// `notes` gets a remark on each hunk that did not fit as it was written.
pub fn apply(text: &[u8], hunks: &[Hunk<'_>], name: &str, notes: &mut Vec<String>) -> Result<Vec<u8>> {
    let file = Lines::new(text);
    let mut placed: Vec<Placed> = Vec::new();
    for (number, hunk) in (1..).zip(hunks) {
        let subject = format!("Hunk {number} of `{name}` (line {} of the patch)", hunk.patch_line);
        let old: Vec<&[u8]> =
            hunk.lines.iter().filter(|line| line.sign != b'+').map(|line| line.text.as_bytes()).collect();
        let anchor = find_anchor(&file.lines, &hunk.anchors, placed.last().map_or(0, Placed::end));
        let (index, leniency) = place(&file, hunk, &old, anchor, placed.last(), &subject)?;
        let had_no_place = old.is_empty() && hunk.position.is_none() && anchor.is_none() && !text.is_empty();
        if anchor.is_none() && !hunk.anchors.is_empty() {
            notes.push(format!(
                "hunk {number} at line {}, though its `@@` line is not in the file",
                index + 1
            ));
        } else if leniency == Leniency::Spacing {
            notes.push(format!("hunk {number} at line {}, with other whitespace", index + 1));
        } else if had_no_place || stated(hunk).is_some_and(|stated| stated != index) {
            notes.push(format!("hunk {number} at line {}", index + 1));
        }
        placed.push(Placed { hunk, old, index, leniency });
    }
    placed.sort_by_key(|placed| placed.index);
    if let Some([first, second]) = placed.array_windows().find(|[first, second]| first.end() > second.index) {
        let (first, second) = (first.hunk.patch_line, second.hunk.patch_line);
        return Err(Code::InvalidArgument.error(format!(
            "The hunks of `{name}` at lines {first} and {second} of the patch overlap. Merge them."
        )));
    }
    Ok(render(&file.lines, &placed))
}

fn stated(hunk: &Hunk<'_>) -> Option<usize> {
    hunk.position.map(|(start, count)| if count == 0 { start } else { start.saturating_sub(1) })
}

/// The line of the last anchor, each sought from the one before, and whether the first was the only one.
fn find_anchor(lines: &[&[u8]], anchors: &[&str], after_previous: usize) -> Option<(usize, bool)> {
    let is_word = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let places = |anchor: &str, from: usize| -> Vec<usize> {
        let (anchor, rest) =
            (anchor.as_bytes(), |index: usize| lines[index].trim_ascii().strip_prefix(anchor.as_bytes()));
        let starts_so = |index: &usize| {
            rest(*index).is_some_and(|rest| !(is_word(anchor.last()) && is_word(rest.first())))
        };
        (from..lines.len()).filter(starts_so).take(2).collect()
    };
    let (first, inner) = anchors.split_first()?;
    let outer = Some(places(first, after_previous))
        .filter(|ahead| !ahead.is_empty())
        .unwrap_or_else(|| places(first, 0));
    let index =
        inner.iter().try_fold(*outer.first()?, |from, anchor| places(anchor, from).first().copied())?;
    Some((index, outer.len() == 1))
}

/// Where the hunk's header says, if it fits there; or else at the only place where it does.
fn place(
    file: &Lines<'_>,
    hunk: &Hunk<'_>,
    old: &[&[u8]],
    anchor: Option<(usize, bool)>,
    previous: Option<&Placed<'_>>,
    subject: &str,
) -> Result<(usize, Leniency)> {
    let after_previous = previous.map_or(0, Placed::end);
    let from = anchor.map_or(if hunk.anchors.is_empty() { after_previous } else { 0 }, |(index, _)| index);
    let is_anchored = anchor.is_some_and(|(_, is_unique)| is_unique);
    let drifted =
        previous.and_then(|previous| (stated(hunk)? + previous.index).checked_sub(stated(previous.hunk)?));
    if old.is_empty() {
        let after_start = hunk.position.filter(|(_, count)| *count == 0).and(drifted.or(stated(hunk)));
        return match after_start.or(stated(hunk)).or(is_anchored.then_some(from + 1)) {
            None if !hunk.anchors.is_empty() => Err(Code::NoMatch.error(format!(
                "{subject} has no context, and its `@@` line is not in the file exactly once."
            ))),
            Some(index) if index > file.lines.len() => {
                Err(Code::NoMatch.error(format!("{subject} starts past the end of the file.")))
            }
            index => {
                // A hunk that changes nothing can only be meant to show the place.
                let only_points = |previous: &&Placed<'_>| previous.hunk.lines.iter().all(Line::is_context);
                let pointed = previous.filter(only_points).filter(|_| !hunk.is_at_end).map(Placed::end);
                Ok((index.or(pointed).unwrap_or(file.lines.len()), Leniency::Exact))
            }
        };
    }
    // Hunks under one anchor come in order, so the next is looked for after the one before.
    let goes_on = previous.is_some_and(|previous| previous.hunk.anchors == hunk.anchors)
        && anchor.is_some()
        && !file.find(old, after_previous, Leniency::Ends).is_empty();
    let from = if goes_on { from.max(after_previous) } else { from };
    let at_end = file
        .lines
        .len()
        .checked_sub(old.len())
        .filter(|_| hunk.is_at_end || hunk.lines.iter().any(|line| line.lacks_newline));
    let likely = [at_end, drifted, stated(hunk)];
    let ambiguous = |places: Vec<usize>| {
        let lines = line_numbers(places);
        Code::Ambiguous.error(format!(
            "{subject} fits at lines {lines}, so nothing was changed. Add context, or the right line number."
        ))
    };
    if let [None, Some(drifted), Some(stated)] = likely
        && drifted != stated
        && [drifted, stated].iter().all(|index| file.is_at(old, *index, Leniency::Exact))
    {
        return Err(ambiguous(vec![stated, drifted]));
    }
    let at_likely_place = |leniency| {
        likely
            .into_iter()
            .flatten()
            .find(|index| file.is_at(old, *index, leniency))
            .map(|index| (index, leniency))
    };
    for leniency in Leniency::ALL {
        // Other line endings in the stated place beat an exact match elsewhere. Other indentation does not.
        if let Some(found) = at_likely_place(leniency).or_else(|| at_likely_place(Leniency::Ends)) {
            return Ok(found);
        }
        // Nor does a trailing space send a hunk past the place that its anchor means.
        if let Some(index) =
            is_anchored.then(|| file.find(old, from, Leniency::Ends).first().copied()).flatten()
        {
            return Ok((index, if file.is_at(old, index, leniency) { leniency } else { Leniency::Ends }));
        }
        let ahead = file.find(old, from, leniency);
        let places = if ahead.is_empty() && anchor.is_none() { file.find(old, 0, leniency) } else { ahead };
        match places[..] {
            [] => {}
            [index] => return Ok((index, leniency)),
            [index, ..] if is_anchored => return Ok((index, leniency)),
            _ => return Err(ambiguous(places)),
        }
    }
    let nearest = file.nearest(old);
    let advice = if nearest.is_empty() { "Read the file again." } else { "The nearest lines follow." };
    let is_unsigned = hunk.lines.iter().any(|line| line.sign == 0 && !line.text.trim().is_empty());
    let cause = if is_unsigned {
        " Its lines with no sign count as context, and a new line needs a `+`."
    } else {
        ""
    };
    Err(Code::NoMatch
        .error(format!("{subject} does not match, so nothing was changed.{cause} {advice}"))
        .with_body(nearest))
}

/// Whether some context was written with no sign, so that a space of its indentation passed for one, while
/// the changed lines are indented as in the file.
fn only_lacks_context_signs(hunk: &Hunk<'_>, actual: &[&[u8]]) -> bool {
    let is_filled = |line: &Line<'_>| !line.text.trim().is_empty();
    let old =
        hunk.lines.iter().filter(|line| line.sign != b'+').zip(actual).filter(|(line, _)| is_filled(line));
    let (exact, short): (Vec<_>, Vec<_>) =
        old.partition(|(line, actual)| indentation(line.text.as_bytes()) == indentation(actual));
    let lacks_sign = |(line, actual): &(&Line<'_>, &&[u8])| {
        line.sign == b' ' && indentation(actual).strip_prefix(b" ") == Some(indentation(line.text.as_bytes()))
    };
    // A `+` may have taken the place of that space too. With no line to go by, an odd width shows it.
    let is_odd = |line: &[u8]| indentation(line).ends_with(b" ") && indentation(line).len() % 2 == 1;
    let added = hunk.lines.iter().find(|line| line.sign == b'+' && is_filled(line));
    let is_added_short = added
        .is_some_and(|line| is_odd(line.text.as_bytes()) && !line.text.trim_start().starts_with('*'))
        && !short.iter().any(|(_, actual)| is_odd(actual));
    short.iter().all(lacks_sign) && (exact.iter().any(|(line, _)| line.sign != 0) || !is_added_short)
}

/// Builds the text with an ending after every line, and takes the last one off again if it should lack it.
#[derive(Default)]
struct Output {
    text: Vec<u8>,
    last_ending: usize,
}

impl Output {
    fn push(&mut self, line: &[u8], ending: &[u8]) {
        self.text.extend_from_slice(line);
        self.text.extend_from_slice(ending);
        self.last_ending = ending.len();
    }

    fn keep(&mut self, line: &[u8], usual_ending: &[u8]) {
        match line.ends_with(b"\n") {
            true => self.push(without_ending(line), &line[without_ending(line).len()..]),
            false => self.push(line, usual_ending),
        }
    }
}

fn render(lines: &[&[u8]], placed: &[Placed<'_>]) -> Vec<u8> {
    let ending_near = |index: usize| -> &[u8] {
        let ended = lines[..lines.len().min(index + 1)].iter().rev().find(|line| line.ends_with(b"\n"));
        if ended.is_some_and(|line| line.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" }
    };
    let (mut output, mut next) = (Output::default(), 0);
    let mut has_final_newline = lines.last().is_none_or(|line| line.ends_with(b"\n"));
    for Placed { hunk, old, index, leniency } in placed {
        lines[next..*index].iter().for_each(|line| output.keep(line, ending_near(lines.len())));
        next = *index;
        let ending = ending_near(next);
        let states_endings = hunk.lines.iter().any(|line| line.lacks_newline || line.text.ends_with('\r'));
        let shows_an_ending = lines[next..next + old.len()].iter().any(|line| line.ends_with(b"\n"));
        let is_verbatim = *leniency == Leniency::Exact && (states_endings || shows_an_ending);
        let actual = &lines[next..next + old.len()];
        let reindent = (*leniency == Leniency::Spacing && !only_lacks_context_signs(hunk, actual))
            .then(|| Reindent::new(old, actual));
        for line in &hunk.lines {
            let text = line.text.as_bytes();
            match (line.sign, &reindent) {
                (b'+', _) if is_verbatim => output.push(text, b"\n"),
                (b'+', Some(reindent)) => output.push(&reindent.apply(without_ending(text)), ending),
                (b'+', None) => output.push(without_ending(text), ending),
                (b'-', _) => {}
                _ => output.keep(lines[next], ending),
            }
            next += usize::from(line.sign != b'+');
        }
        if next == lines.len() && hunk.lines.iter().any(|line| line.lacks_newline) {
            has_final_newline =
                hunk.lines.iter().rfind(|line| line.sign != b'-').is_none_or(|line| !line.lacks_newline);
        }
    }
    lines[next..].iter().for_each(|line| output.keep(line, b"\n"));
    if !has_final_newline {
        output.text.truncate(output.text.len() - output.last_ending);
    }
    output.text
}
