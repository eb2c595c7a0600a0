//! Reads hunks. Their counts are believed only where they fit the text.

use super::model::{Hunk, Line};
use crate::{Code, Error};

/// A patch's lines, without their `\n`, and how far they have been read.
pub struct Reader<'a> {
    pub lines: Vec<&'a str>,
    pub next: usize,
}

impl<'a> Reader<'a> {
    pub fn new(patch: &'a str) -> Self {
        let patch = patch.trim_start_matches('\u{feff}');
        // If even a header ends in CR, the patch was saved that way, and its CRs are not content.
        let is_header =
            |line: &&str| ["@@", "*** ", "diff ", "--- "].iter().any(|start| line.starts_with(start));
        let is_crlf = patch.split('\n').find(is_header).is_some_and(|line| line.ends_with('\r'));
        let lines = patch
            .split_terminator('\n')
            .map(|line| if is_crlf { line.strip_suffix('\r').unwrap_or(line) } else { line });
        Self { lines: lines.collect(), next: 0 }
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.lines.get(self.next).copied()
    }

    /// Consumes the next line if it starts with `prefix`, and returns its rest.
    pub fn take(&mut self, prefix: &str) -> Option<&'a str> {
        let rest = self.peek()?.strip_prefix(prefix)?;
        self.next += 1;
        Some(rest)
    }

    pub fn fault(&self, problem: &str) -> Error {
        Code::InvalidArgument.error(format!("Line {} of the patch: {problem}", self.next + 1))
    }

    fn starts(&self, index: usize, prefix: &str) -> bool {
        self.lines.get(index).is_some_and(|line| line.starts_with(prefix))
    }

    pub fn is_file_header(&self, index: usize) -> bool {
        self.starts(index, "--- ") && self.starts(index + 1, "+++ ")
    }

    /// `git format-patch` ends each mail with `-- `, then by default its version.
    pub fn is_signature(&self, index: usize) -> bool {
        self.lines.get(index) == Some(&"-- ")
            && (self.is_commit_start(0)
                || self.lines.get(index + 1).is_some_and(|line| line.starts_with(char::is_numeric)))
    }

    /// As `git format-patch` and `git log -p` write it.
    pub fn is_commit_start(&self, index: usize) -> bool {
        let mut words = self.lines.get(index).unwrap_or(&"").split(' ');
        matches!(words.next(), Some("From" | "commit"))
            && words
                .next()
                .is_some_and(|id| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }

    pub fn is_boundary(&self, index: usize) -> bool {
        let continues = || {
            ["+", "-", " "].iter().any(|sign| self.starts(index + 1, sign)) && !self.is_file_header(index + 1)
        };
        index >= self.lines.len()
            || ["@@", "diff ", "*** ", "Index: ", "base-commit: "]
                .iter()
                .any(|start| self.starts(index, start))
            || self.is_commit_start(index)
            || (self.is_file_header(index) && self.starts(index + 2, "@@"))
            || (self.starts(index, "```") && !continues())
    }

    /// All the hunks that follow. The first may lack its `@@`.
    pub fn hunks(&mut self) -> Vec<Hunk<'a>> {
        let mut hunks = Vec::new();
        loop {
            let mut hunk = Hunk { patch_line: self.next + 1, ..Hunk::default() };
            let mut counts = None;
            while let Some(header) = self.take("@@") {
                match parse_ranges(header) {
                    Some((old, new)) => (hunk.position, counts) = (Some(old), Some((old.1, new.1))),
                    None => hunk.anchors.extend(
                        Some(header.trim_matches(['@', ' ', '\t', '\r']))
                            .filter(|text| text.contains(char::is_alphabetic)),
                    ),
                }
            }
            let end = match counts.and_then(|counts| self.counted_end(counts)) {
                Some(end) if self.is_boundary(end) || self.is_signature(end) || self.starts(end, "```") => {
                    end
                }
                // Counts that end with the last sign vouch that what follows is no part of the hunk.
                Some(end) if end == self.signed_end() => end,
                _ => self.promised_end(counts).unwrap_or_else(|| self.apparent_end()),
            };
            for line in &self.lines[self.next..end] {
                match (line.bytes().next(), hunk.lines.last_mut()) {
                    (Some(b'\\'), Some(last)) if line.starts_with("\\ ") => last.lacks_newline = true,
                    (Some(sign @ (b' ' | b'-' | b'+')), _) => {
                        hunk.lines.push(Line { sign, text: &line[1..], lacks_newline: false })
                    }
                    _ => hunk.lines.push(Line { sign: 0, text: line, lacks_newline: false }),
                }
            }
            self.next = end;
            while self.peek().is_some_and(|line| line.trim().is_empty()) {
                self.next += 1;
            }
            hunk.is_at_end = self.take("*** End of File").is_some();
            hunks.extend(Some(hunk).filter(|hunk| !hunk.lines.is_empty()));
            if !self.starts(self.next, "@@") {
                return hunks;
            }
        }
    }

    /// Where the counts say that the hunk ends.
    fn counted_end(&self, (mut old, mut new): (usize, usize)) -> Option<usize> {
        let mut index = self.next;
        while old > 0 || new > 0 || self.starts(index, "\\ ") {
            match self.lines.get(index)?.bytes().next() {
                Some(b'-') => old = old.checked_sub(1)?,
                Some(b'+') => new = new.checked_sub(1)?,
                Some(b' ') | None => (old, new) = (old.checked_sub(1)?, new.checked_sub(1)?),
                Some(b'\\') => {}
                Some(_) => return None,
            }
            index += 1;
        }
        Some(index)
    }

    /// After the last line with a sign. One without, among them, is context that has lost its space.
    fn signed_end(&self) -> usize {
        let boundary = (self.next..).find(|index| self.is_boundary(*index)).unwrap_or(self.next);
        let has_sign = |index: &usize| ["+", "-", " ", "\\ "].iter().any(|sign| self.starts(*index, sign));
        (self.next..boundary).rfind(has_sign).map_or(self.next, |last| last + 1)
    }

    /// Where the counts would end, if some lines after the last sign had lost their `+`.
    fn promised_end(&self, counts: Option<(usize, usize)>) -> Option<usize> {
        let ((old, new), signed) = (counts?, self.next..self.signed_end());
        let without =
            |sign| signed.clone().filter(|at| !self.starts(*at, sign) && !self.starts(*at, "\\ ")).count();
        let end = signed.end + new.checked_sub(without("-")).filter(|_| old == without("+"))?;
        let is_whole = end > self.apparent_end() && !(signed.end..end).any(|index| self.is_boundary(index));
        let is_blank = |index: usize| self.is_boundary(index) || self.lines[index].trim().is_empty();
        (is_whole && !is_blank(end - 1) && is_blank(end)).then_some(end)
    }

    /// With the lines that follow directly. As context they have to fit, so one that lost its `+` is noticed.
    fn apparent_end(&self) -> usize {
        let end = self.signed_end();
        let ends_heredoc = |index: usize| {
            index + 1 == self.lines.len() && self.lines[index].bytes().all(|byte| byte.is_ascii_uppercase())
        };
        let is_past = |index: &usize| {
            end == self.next
                || self.is_boundary(*index)
                || self.lines[*index].trim().is_empty()
                || ends_heredoc(*index)
        };
        (end..).find(is_past).unwrap_or(end)
    }
}

/// ` -3,2 +3,4 @@ ...` as starts and counts.
fn parse_ranges(header: &str) -> Option<((usize, usize), (usize, usize))> {
    let mut words = header.split_whitespace();
    let mut range = |sign: char| {
        let text = words.next()?.strip_prefix(sign)?.trim_end_matches('@');
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        Some((start.parse::<u32>().ok()? as usize, count.parse::<u32>().ok()? as usize))
    };
    Some((range('-')?, range('+')?))
}
