//! A query, compiled for matching and for the index.

use grep_regex::RegexMatcherBuilder;
use regex_syntax::hir::Hir;

use super::gate::Gated;
use crate::workspace::snapshot::Query;
use crate::{Code, Result};

const LONGEST_QUERY: usize = 100_000;
const LARGEST_PROGRAM: usize = 50 << 20;

#[derive(Clone, Hash)]
pub struct Pattern {
    pub query: String,
    pub is_regex: bool,
    pub case_sensitive: bool,
    pub whole_word: bool,
    pub multiline: bool,
}

impl Pattern {
    /// A line break in a literal can only be meant to span lines.
    pub(super) fn spans_lines(&self) -> bool {
        self.multiline || self.query.contains('\n')
    }

    fn expression(&self) -> String {
        match self.is_regex {
            true => self.query.clone(),
            false => regex_syntax::escape(&self.query.replace("\r\n", "\n")).replace('\n', r"\r?\n"),
        }
    }

    /// So that `$` also matches before `\r\n`.
    fn is_crlf_aware(&self) -> bool {
        self.query.contains('$')
    }

    pub(super) fn matcher(&self) -> Result<Gated> {
        if self.query.len() > LONGEST_QUERY {
            return Err(Code::TooLarge.error(format!("A query has at most {LONGEST_QUERY} bytes.")));
        }
        let expression = self.expression();
        let mut builder = RegexMatcherBuilder::new();
        builder
            .case_insensitive(!self.case_sensitive)
            .word(self.whole_word)
            .multi_line(true)
            .size_limit(LARGEST_PROGRAM);
        // This sets a terminator of its own, which is put back.
        builder.crlf(self.is_crlf_aware()).line_terminator((!self.spans_lines()).then_some(b'\n'));
        let matcher = builder.build(&expression).map_err(|error| {
            let advice = match error.kind() {
                grep_regex::ErrorKind::NotAllowed(_) => "Set `multiline` to match across lines.",
                _ => "The syntax is Rust's regex; without `regex`, the query is plain text.",
            };
            Code::InvalidArgument.error(format!("The query cannot be used: {error}\n{advice}"))
        })?;
        let tree = (self.is_regex && !self.spans_lines()).then(|| self.tree()).flatten();
        Ok(Gated::new(matcher, tree.as_ref()))
    }

    /// `None` for what only the matcher can read, such as `a)|(b`.
    fn tree(&self) -> Option<Hir> {
        let mut parser = regex_syntax::ParserBuilder::new();
        parser.case_insensitive(!self.case_sensitive).multi_line(true).crlf(self.is_crlf_aware());
        parser.utf8(false).build().parse(&self.expression()).ok()
    }

    pub(super) fn index_query(&self) -> Query {
        self.tree().map_or_else(Query::anything, |tree| Query::new(&tree, self.spans_lines()))
    }

    /// Whether a plain-text query was probably meant as a regex.
    pub fn looks_like_regex(&self) -> bool {
        let signs = [".*", ".+", "|", "\\", "(?", "]+", "]*", "[^", "a-z]", "A-Z]", "0-9]"];
        !self.is_regex
            && (self.query.starts_with('^')
                || self.query.ends_with('$')
                || signs.iter().any(|sign| self.query.contains(sign)))
    }
}
