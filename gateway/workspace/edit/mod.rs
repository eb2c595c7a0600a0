//! Edits of one text file. Each is a splice of bytes, so all others stay as they are.

mod lines;
pub(super) mod matching;
pub(super) mod reindent;
mod replace;

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use bytes::Bytes;
pub use lines::LineEdit;
pub use replace::TextEdit;

use super::journal::{Applied, Author, Journal, Target};
use super::read::{binary, version};
use super::seen::line_hash;
use super::text::Form;
use super::{Confined, Kind, Sight};
use crate::{Code, Result};

const LONGEST_SHOWN_DIFF: usize = 2500;

pub struct Editor<'a> {
    pub journal: &'a Journal,
    pub author: Author<'a>,
    pub sight: Sight<'a>,
}

pub struct Edited {
    pub applied: Applied,
    /// After a dry run, the version that is still there.
    pub version: Option<String>,
    pub replacements: usize,
    /// Whether a match differed in whitespace.
    pub is_approximate: bool,
}

impl Edited {
    /// The start of the diff, without its file header.
    pub fn short_diff(&self, is_preview: bool) -> String {
        let hunks = self.applied.diff.splitn(3, '\n').nth(2).unwrap_or_default();
        let longest = if is_preview { LONGEST_SHOWN_DIFF * 8 } else { LONGEST_SHOWN_DIFF };
        match hunks[..hunks.floor_char_boundary(longest)].rfind('\n').filter(|_| hunks.len() > longest) {
            Some(end) => format!("{}\n(The diff is cut here.)", &hunks[..end]),
            None => hunks.to_owned(),
        }
    }
}

impl Editor<'_> {
    pub fn replace_lines(
        &self,
        path: &Confined,
        edits: &[LineEdit],
        expected: Option<&str>,
    ) -> Result<Edited> {
        let mut news = Vec::new();
        let edited =
            self.edit(path, expected, edits.first().map(|edit| edit.start..edit.end + 1), |text| {
                if expected.is_none() {
                    lines::check_unchanged(path, text, edits, self.sight)?;
                }
                news = lines::unshifted_lines(text, edits);
                let changed = lines::replace(path, text, edits)?;
                check_encoding(path, text, &changed, edits.iter().map(|edit| &*edit.text))?;
                Ok(changed)
            })?;
        if edited.applied.id.is_some() {
            news.into_iter().for_each(|(first, hashes)| self.sight.record(path.absolute(), first, hashes));
        }
        Ok(Edited { replacements: edits.len(), ..edited })
    }

    /// Each edit sees the result of those before it.
    pub fn replace_text(
        &self,
        path: &Confined,
        edits: &[TextEdit],
        expected: Option<&str>,
    ) -> Result<Edited> {
        let (mut replacements, mut is_approximate, mut news) = (0, false, None);
        let edited = self.edit(path, expected, None, |original| {
            let mut text = Cow::Borrowed(original);
            for (index, edit) in edits.iter().enumerate() {
                self.author.control.check()?;
                let label = if edits.len() > 1 {
                    format!("`edits[{index}].oldText`")
                } else {
                    "`oldText`".to_owned()
                };
                let replaced = replace::replace(&text, edit, &format!("{label} in `{path}`"))?;
                replacements += replaced.count;
                is_approximate |= replaced.is_approximate;
                text = replaced.text.into();
            }
            check_encoding(path, original, &text, edits.iter().map(|edit| &*edit.new))?;
            news = lines::changed_in_place(original, &text);
            Ok(text.into_owned())
        })?;
        for (line, hash) in news.filter(|_| edited.applied.id.is_some()).unwrap_or_default() {
            self.sight.record(path.absolute(), line, vec![hash]);
        }
        Ok(Edited { replacements, is_approximate, ..edited })
    }

    /// `shown` are the lines to show if the version is not the expected one.
    fn edit(
        &self,
        path: &Confined,
        expected: Option<&str>,
        shown: Option<Range<usize>>,
        change: impl FnOnce(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<Edited> {
        path.check_changeable()?;
        let (applied, (content, old_version)) = self.journal.change(&self.author, &[path], |plan| {
            let (bytes, metadata) = plan.read(path)?;
            let (form, text) = decode(path, &bytes)?;
            let current = version(&bytes, &metadata);
            if expected.is_some_and(|expected| expected != current) {
                let body = shown.map(|lines| lines::show(path, &text, lines, self.sight)).unwrap_or_default();
                return Err(stale(path, &current).with_body(body));
            }
            let changed = change(&text).map_err(|error| {
                if error.code == Code::Stale { error.with("version", &*current) } else { error }
            })?;
            let content = Bytes::from(form.encode(changed));
            plan.put(path, Target::bytes(content.clone()))?;
            Ok((content, current))
        })?;
        let version = applied.landed.as_ref().map_or(old_version, |file| version(&content, file));
        Ok(Edited { applied, version: Some(version), replacements: 0, is_approximate: false })
    }

    /// The file holds exactly `content` afterwards.
    pub fn create(
        &self,
        path: &Confined,
        content: Bytes,
        overwrite: bool,
        expected: Option<&str>,
    ) -> Result<Edited> {
        path.check_changeable()?;
        let (applied, old_version) = self.journal.change(&self.author, &[path], |plan| {
            let current = match plan.found(path)? {
                None => None,
                Some(found) if Kind::from(&found) != Kind::File => {
                    return Err(Code::Exists.error(format!("`{path}` exists, and is not a file.")));
                }
                Some(_) if !overwrite => {
                    return Err(Code::Exists
                        .error(format!("`{path}` already exists. Set `overwrite` to replace it.")));
                }
                Some(found) if found.len() > 16 << 20 => Some(version(&[], &found)),
                Some(_) => plan.read(path).map(|(bytes, metadata)| Some(version(&bytes, &metadata)))?,
            };
            if expected.is_some() && expected != current.as_deref() {
                return Err(stale(path, current.as_deref().unwrap_or("none")));
            }
            plan.put(path, Target::bytes(content.clone()))?;
            Ok(current)
        })?;
        if applied.id.is_some() {
            let text = Form::of(&content).decode(&content).unwrap_or_default();
            self.sight.replace(path.absolute(), text.lines_with_terminator().map(line_hash));
        }
        let version = applied.landed.as_ref().map(|file| version(&content, file)).or(old_version);
        Ok(Edited { applied, version, replacements: 0, is_approximate: false })
    }
}

fn stale(path: &Confined, current: &str) -> crate::Error {
    let message = format!(
        "`{path}` is no longer at `expectedVersion`, so nothing was changed. Check the edit against it as it is now."
    );
    Code::Stale.error(message).with("version", current)
}

pub(super) fn decode<'a>(path: &Confined, bytes: &'a [u8]) -> Result<(Form, Cow<'a, [u8]>)> {
    match Form::of(bytes) {
        Form::Binary => Err(binary(path)),
        form => form.decode(bytes).map(|text| (form, text)).ok_or_else(|| {
            Code::InvalidArgument
                .error(format!("`{path}` is marked as UTF-16 but is not valid, so an edit would damage it."))
        }),
    }
}

/// Refuses to put UTF-8 characters among those of another encoding, which no program could read together.
pub(super) fn check_encoding<'a>(
    path: &Confined,
    old: &[u8],
    new: &[u8],
    mut given: impl Iterator<Item = &'a str>,
) -> Result<()> {
    if given.all(str::is_ascii) || new.is_utf8() {
        return Ok(());
    }
    let (mut wide, mut foreign) = (0, 0);
    for chunk in ByteSlice::utf8_chunks(old) {
        wide += chunk.valid().chars().filter(|letter| !letter.is_ascii()).count();
        foreign += chunk.invalid().len();
    }
    match foreign > wide {
        true => Err(Code::InvalidArgument.error(format!(
            "`{path}` is not UTF-8, so new text in it has to be ASCII. Nothing was changed. \
             Use escapes, or convert the file with a command such as iconv."
        ))),
        false => Ok(()),
    }
}

/// Replaces ranges that are in order and do not overlap.
pub(super) fn splice<T: AsRef<[u8]>>(
    text: &[u8],
    splices: impl IntoIterator<Item = (Range<usize>, T)>,
) -> Vec<u8> {
    let (mut result, mut copied) = (Vec::with_capacity(text.len() + 4096), 0);
    for (range, replacement) in splices {
        result.extend_from_slice(&text[copied..range.start]);
        result.extend_from_slice(replacement.as_ref());
        copied = range.end;
    }
    result.extend_from_slice(&text[copied..]);
    result
}

/// The ending of the line at `offset`, or else of the one before. `None` in a text of one unended line.
pub(super) fn ending_at(text: &[u8], offset: usize) -> Option<&'static str> {
    let newline = text[offset..]
        .find_byte(b'\n')
        .map(|found| offset + found)
        .or_else(|| text[..offset].rfind_byte(b'\n'))?;
    Some(if text[..newline].ends_with(b"\r") { "\r\n" } else { "\n" })
}

fn with_endings(text: &str, ending: Option<&str>) -> String {
    ending.map_or_else(|| text.to_owned(), |ending| text.replace("\r\n", "\n").replace('\n', ending))
}
