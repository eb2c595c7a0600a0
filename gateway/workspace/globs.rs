//! The globs of `include`, `exclude` and `pattern`.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::bytes::Regex;

use super::walk::path_of;
use crate::{Code, Result};

const LONGEST: usize = 1000;
const MOST: usize = 200;

/// A glob without a `/` matches a name at any depth. One with a `/` starts at the searched folder or
/// at the project's root, since agents write both.
#[derive(Clone, Default)]
pub struct Globs {
    floating: GlobSet,
    anchored: GlobSet,
    /// Finds text that every match contains, which is much faster than matching.
    required: Option<Regex>,
    pub(super) patterns: Vec<String>,
    /// Whether a match needs to be a folder.
    wants_folder: bool,
}

impl Globs {
    /// Matches entries alone.
    pub fn names(pattern: &str) -> Result<Self> {
        Ok(Self { wants_folder: pattern.ends_with('/'), ..Self::build(&[pattern], &[""])? })
    }

    /// The glob for names that contain `text`, in any case.
    pub fn containing(text: &str) -> String {
        let any_case =
            |letter: char| match (letter.to_lowercase().to_string(), letter.to_uppercase().to_string()) {
                (lower, upper) if lower == upper => {
                    letter.to_string().replace('\\', "\\\\").replace('}', "[}]")
                }
                (lower, upper) => format!("{{{lower},{upper}}}"),
            };
        format!("*{}*", text.chars().map(any_case).collect::<String>())
    }

    /// Matches entries, and what a matching folder holds.
    pub fn trees(patterns: &[impl AsRef<str>]) -> Result<Self> {
        let patterns: Vec<&str> = patterns.iter().map(AsRef::as_ref).collect();
        // `*.c,*.h` is meant as two globs, but a comma can also be part of a name.
        let lists = patterns.iter().filter(|pattern| pattern.contains(',') && !pattern.contains(['{', '[']));
        let parts = lists.flat_map(|pattern| pattern.split(',').map(str::trim));
        Self::build(&patterns.iter().copied().chain(parts).collect::<Vec<_>>(), &["", "/**"])
    }

    fn build(patterns: &[&str], suffixes: &[&str]) -> Result<Self> {
        if patterns.len() > MOST || patterns.iter().any(|pattern| pattern.len() > LONGEST) {
            return Err(Code::TooLarge.error(format!("Give at most {MOST} globs of {LONGEST} bytes.")));
        }
        let invalid = |error: globset::Error| Code::InvalidArgument.error(format!("{error}."));
        let (mut floating, mut anchored) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for pattern in
            patterns.iter().map(|pattern| pattern.trim_end_matches('/')).filter(|pattern| !pattern.is_empty())
        {
            let (set, glob) = match pattern.contains('/') && !pattern.starts_with("**/") {
                true => (&mut anchored, pattern.trim_start_matches("./").trim_start_matches('/').to_owned()),
                false => (&mut floating, format!("**/{}", pattern.trim_start_matches("**/"))),
            };
            for suffix in suffixes {
                set.add(
                    GlobBuilder::new(&format!("{glob}{suffix}"))
                        .literal_separator(true)
                        .build()
                        .map_err(invalid)?,
                );
            }
        }
        let required: Option<Vec<String>> = patterns.iter().map(|pattern| required_text(pattern)).collect();
        Ok(Self {
            required: required
                .filter(|texts| !texts.is_empty())
                .and_then(|texts| Regex::new(&texts.join("|")).ok()),
            patterns: patterns.iter().map(|pattern| (*pattern).to_owned()).collect(),
            floating: floating.build().map_err(invalid)?,
            anchored: anchored.build().map_err(invalid)?,
            wants_folder: false,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.floating.is_empty() && self.anchored.is_empty()
    }

    /// `false` if no path that lies in `text` can match.
    pub(super) fn may_match_in(&self, text: &[u8]) -> bool {
        !self.is_empty() && self.required.as_ref().is_none_or(|required| required.is_match(text))
    }

    /// `key[start..]` is the part below the searched folder.
    pub(super) fn matches(&self, key: &[u8], start: usize) -> bool {
        let is_in = |set: &GlobSet, key: &[u8]| !set.is_empty() && set.is_match(path_of(key));
        self.may_match_in(key)
            && (!self.wants_folder || key.ends_with(b"/"))
            && (is_in(&self.floating, &key[start..])
                || is_in(&self.anchored, &key[start..])
                || (start > 0 && is_in(&self.anchored, key)))
    }
}

/// The glob's longest stretch without a wildcard, as a regex. `None` where that is not simple to tell.
fn required_text(glob: &str) -> Option<String> {
    let (mut pieces, mut depth) = (vec![String::new()], 0_usize);
    for letter in glob.trim_start_matches("./").chars() {
        let piece = pieces.last_mut()?;
        match letter {
            '[' | '\\' => return None,
            '*' | '?' | '/' if depth > 0 => return None,
            '*' | '?' | '/' => pieces.push(String::new()),
            '{' => {
                depth += 1;
                piece.push_str("(?:");
            }
            '}' => {
                depth = depth.checked_sub(1)?;
                piece.push(')');
            }
            ',' if depth > 0 => piece.push('|'),
            _ => regex_syntax::escape_into(letter.encode_utf8(&mut [0; 4]), piece),
        }
    }
    pieces.into_iter().max_by_key(String::len).filter(|piece| !piece.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_required_text_rules_out_no_match() {
        let pieces = [
            "a", "bc", ".", "é", "*", "**", "?", "/", "./", "{a,bc}", "{,a}", "{a,*}", "{", "}", ",", "[ab]",
        ];
        let (mut random, mut matches) = (fastrand::Rng::with_seed(1), 0);
        let mut join = |parts: &[&str]| {
            (0..random.usize(1..5)).map(|_| parts[random.usize(..parts.len())]).collect::<String>()
        };
        for _ in 0..1000 {
            let patterns = [join(&pieces), join(&pieces)];
            let Ok(globs) = Globs::trees(&patterns) else { continue };
            let plain = Globs { required: None, ..globs.clone() };
            for path in (0..50).map(|_| join(&["a", "bc", ".", "é", "a/", ","])) {
                let is_match = plain.matches(path.as_bytes(), 0);
                assert_eq!(globs.matches(path.as_bytes(), 0), is_match, "{patterns:?} on {path}");
                matches += usize::from(is_match);
            }
        }
        assert!(matches > 1000);
    }
}
