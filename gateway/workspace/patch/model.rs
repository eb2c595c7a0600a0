//! A patch, whichever form it came in.

pub const LINK_MODE: u32 = 0o120000;

#[derive(Debug, Default, PartialEq)]
pub struct FilePatch<'a> {
    /// `None` for a new file.
    pub old: Option<String>,
    /// `None` for a deleted one.
    pub new: Option<String>,
    /// What two different names mean.
    pub relation: Relation,
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    /// Whether git says that the file to delete was empty.
    pub was_empty: bool,
    pub hunks: Vec<Hunk<'a>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Relation {
    /// One file, as in `diff x.orig x`: `new` if it exists, and else `old`.
    #[default]
    Same,
    Rename,
    Copy,
}

#[derive(Debug, Default, PartialEq)]
pub struct Hunk<'a> {
    /// Where it starts in the patch, from 1.
    pub patch_line: usize,
    /// The old start and count that its header gives.
    pub position: Option<(usize, usize)>,
    /// Lines that come before it, as `@@ fn name` gives them.
    pub anchors: Vec<&'a str>,
    pub is_at_end: bool,
    pub lines: Vec<Line<'a>>,
}

#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    /// ` `, `-` or `+`; or 0 where context has lost its space.
    pub sign: u8,
    /// Without its `\n`.
    pub text: &'a str,
    pub lacks_newline: bool,
}

impl Line<'_> {
    pub fn is_context(&self) -> bool {
        !matches!(self.sign, b'+' | b'-')
    }
}
