//! One file's patch: making it, finding it in git's output, and reading it.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;

use bstr::{BString, ByteSlice, ByteVec};
use git2::{AttrValue, DiffOptions, ObjectType, Oid, Patch};

use super::changes::Change;
use super::index::Indexed;
use super::repo::{Repo, as_path, bytes};
use crate::Result;
use crate::error::About;

/// Git calls a file binary if this much of its start holds a NUL.
const BINARY_PROBE: usize = 8000;
/// A larger file is treated as binary where its content would have to be held in memory.
pub const LARGEST_TEXT: u64 = 64 << 20;

impl Repo<'_> {
    /// Whether the config changes how git shows the files that [`Self::plain_change`] takes.
    pub(super) fn redefines_plain_drivers(&self) -> Result<bool> {
        Ok(self.config()?.entries(Some(r"^diff\.(default|cpp)\."))?.next().is_some())
    }

    /// An edit to plain text, with no private key on either side, compared in this process.
    /// `None` if git has to do it.
    pub(super) fn plain_change(&self, entry: &Indexed) -> Option<Change> {
        let path = &*entry.path;
        let file = self.entry(path).ok().filter(|_| entry.is_ordinary())?.metadata().ok()?;
        // libgit2's patterns for naming a hunk are git's only for these.
        let is_plain =
            matches!(self.attribute(path, "diff")?, AttrValue::Unspecified | AttrValue::String("cpp"));
        let (old, new) = (self.git.find_blob(entry.id).ok()?, self.plain_content(path)?);
        if !is_plain || (file.mode() ^ entry.mode) & 0o100 != 0 || is_binary(old.content()) || is_binary(&new)
        {
            return None;
        }
        let relative = self.relative(path);
        let is_key = |content: &[u8]| self.project().rules.denies_content(as_path(&relative), content);
        if is_key(old.content()) || is_key(&new) {
            return None;
        }
        let (name, mut options) = (Some(as_path(path)), DiffOptions::new());
        options.indent_heuristic(true).force_text(true);
        let mut patch = Patch::from_blob_and_buffer(&old, name, &new, name, Some(&mut options)).ok()?;
        let (_, added, deleted) = patch.line_stats().ok()?;
        let text = patch.to_buf().ok()?;
        let hunks = &text[text.find("\n@@ -")? + 1..];
        let ids = format!(
            "index {:.7}..{:.7} {:o}\n",
            entry.id.to_string(),
            patch.delta().new_file().id().to_string(),
            entry.mode
        );
        let lines =
            [title(path, path), ids.into(), side("--- ", "a/", path), side("+++ ", "b/", path), hunks.into()];
        let patch = Some(lines.concat().into());
        Some(Change {
            path: path.into(),
            from: None,
            letter: b'M',
            lines: Some((added, deleted)),
            old: Some(entry.id),
            new: None,
            patch,
        })
    }

    /// An untracked file, as git would show it once added.
    pub(super) fn addition(&self, path: BString) -> Result<Change> {
        let entry = self.entry(&path)?;
        let file = entry.metadata()?;
        let (mode, content) = match file.is_symlink() {
            true => (0o120_000, Some(bytes(&entry.absolute().read_link().about(&entry)?).to_vec())),
            false => {
                (if file.mode() & 0o100 == 0 { 0o100_644 } else { 0o100_755 }, self.work_tree_content(&path))
            }
        };
        let mut patch = title(&path, &path);
        patch.push_str(format!("new file mode {mode:o}\n"));
        if let Some(content) = &content {
            let id = Oid::hash_object_ext(ObjectType::Blob, content, self.git.object_format())?;
            patch.push_str(format!("index 0000000..{:.7}\n", id.to_string()));
        }
        let text = content.filter(|content| !is_binary(content));
        let count = text.as_ref().map(|text| text.lines_with_terminator().count());
        match (&text, count) {
            (Some(text), Some(count @ 1..)) => {
                let range = if count == 1 { "1".into() } else { format!("1,{count}") };
                patch.extend(
                    [
                        b"--- /dev/null\n".to_vec(),
                        side("+++ ", "b/", &path),
                        format!("@@ -0,0 +{range} @@\n").into(),
                    ]
                    .concat(),
                );
                text.lines_with_terminator().for_each(|line| patch.extend(b"+".iter().chain(line)));
                patch.push_str(if text.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" });
            }
            (Some(_), _) => {}
            (None, _) => {
                patch.push_str(format!("Binary files /dev/null and {} differ\n", quote("b/", &path)))
            }
        }
        let lines = count.map(|count| (count, 0));
        Ok(Change { path, from: None, letter: b'A', lines, old: None, new: None, patch: Some(patch.into()) })
    }

    /// `patch` with the names in its header starting at the project's root.
    pub(super) fn renamed(&self, change: &Change, patch: &[u8]) -> Vec<u8> {
        if self.top == self.project().root {
            return patch.into();
        }
        let (old, new) =
            (self.relative(change.from.as_ref().unwrap_or(&change.path)), self.relative(&change.path));
        let plain = |label: &str, name: &[u8]| [label.as_bytes(), &quote("", name), b"\n"].concat();
        let unless =
            |letter: u8, name: BString| if change.letter == letter { "/dev/null".into() } else { name };
        let replacements = [
            ("diff --git ", title(&old, &new)),
            ("--- ", side("--- ", "a/", &old)),
            ("+++ ", side("+++ ", "b/", &new)),
            ("rename from ", plain("rename from ", &old)),
            ("rename to ", plain("rename to ", &new)),
            ("diff --cc ", plain("diff --cc ", &new)),
            (UNMERGED, plain(UNMERGED, &new)),
            (
                "Binary files ",
                format!(
                    "Binary files {} and {} differ\n",
                    unless(b'A', quote("a/", &old)),
                    unless(b'D', quote("b/", &new))
                )
                .into(),
            ),
        ];
        let (mut renamed, mut in_header) = (Vec::new(), true);
        for line in patch.lines_with_terminator() {
            in_header = starts_file(line) || (in_header && !line.starts_with(b"@@"));
            let is_named = in_header && !matches!(line, b"--- /dev/null\n" | b"+++ /dev/null\n");
            let replacement =
                replacements.iter().find(|(start, _)| is_named && line.starts_with(start.as_bytes()));
            renamed.extend(replacement.map_or(line, |(_, line)| line));
        }
        renamed
    }
}

const UNMERGED: &str = "* Unmerged path ";

fn starts_file(line: &[u8]) -> bool {
    line.starts_with(b"diff --") || line.starts_with(UNMERGED.as_bytes())
}

/// Each change's part of git's output. A part that belongs to none of them is dropped, so a file
/// that changed in the meantime cannot slip past the checks on names.
pub(super) fn split(output: &[u8], changes: &[&Change]) -> Vec<Vec<u8>> {
    let mut owners = HashMap::new();
    for (number, Change { path, from, .. }) in changes.iter().enumerate() {
        owners.insert(title(from.as_ref().unwrap_or(path), path), number);
        owners.insert([b"diff --cc ", &quote("", path)[..], b"\n"].concat(), number);
        owners.insert([UNMERGED.as_bytes(), path, b"\n"].concat(), number);
    }
    let (mut patches, mut owner) = (vec![Vec::new(); changes.len()], None);
    for line in output.lines_with_terminator() {
        if starts_file(line) {
            owner = owners.get(line);
        }
        if let Some(owner) = owner {
            patches[*owner].extend(line);
        }
    }
    patches
}

/// The lines that a two-sided patch adds, with their numbers in the new file.
pub fn added_lines(patch: &[u8]) -> Vec<(usize, &[u8])> {
    let (mut added, mut next) = (Vec::new(), None::<usize>);
    for line in patch.lines() {
        match (line.first(), next) {
            (Some(b'@'), _) => next = line.split(|byte| b"+".contains(byte)).nth(1).and_then(leading_number),
            (Some(b'd'), _) => next = None,
            (Some(b'+'), Some(number)) => {
                added.push((number, &line[1..]));
                next = Some(number + 1);
            }
            (Some(b' ') | None, Some(number)) => next = Some(number + 1),
            _ => {}
        }
    }
    added
}

fn leading_number(text: &[u8]) -> Option<usize> {
    text.split(|byte| !byte.is_ascii_digit()).next()?.to_str().ok()?.parse().ok()
}

pub(super) fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(BINARY_PROBE)].contains(&0)
}

pub(super) fn title(old: &[u8], new: &[u8]) -> Vec<u8> {
    [b"diff --git ", &quote("a/", old)[..], b" ", &quote("b/", new), b"\n"].concat()
}

fn side(label: &str, prefix: &str, name: &[u8]) -> Vec<u8> {
    [label.as_bytes(), &quote(prefix, name), if name.contains(&b' ') { b"\t\n" } else { b"\n" }].concat()
}

/// A name as git writes it with `core.quotePath` off.
pub(super) fn quote(prefix: &str, name: &[u8]) -> BString {
    let mut escaped = BString::from(prefix);
    for &byte in name {
        match b"\x07\x08\t\n\x0b\x0c\r\"\\".find_byte(byte) {
            Some(at) => escaped.extend([b'\\', b"abtnvfr\"\\"[at]]),
            None if byte.is_ascii_control() => escaped.push_str(format!("\\{byte:03o}")),
            None => escaped.push(byte),
        }
    }
    if escaped.len() == prefix.len() + name.len() {
        escaped
    } else {
        [b"\"", &escaped[..], b"\""].concat().into()
    }
}
