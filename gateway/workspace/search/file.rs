//! The search of one file. With or without the index, every match comes from here.

use std::fs::File;
use std::io::{self, Read};

use bstr::ByteSlice;
use grep_matcher::Matcher;
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use tokio_util::sync::CancellationToken;

use super::Search;
use super::gate::Gated;
use crate::workspace::seen::line_hash;
use crate::workspace::stamp::Stamp;
use crate::workspace::text::{Form, HEAD, Span, character_start, read_at, without_ending};
use crate::workspace::{Entry, Skip};

/// A longer line, or with `multiline` a larger file, is reported as unreadable.
const LARGEST_BUFFER: usize = 1 << 30;
/// How much of a long line is shown.
const WINDOW: usize = 400;

pub(super) enum Outcome {
    Searched(Hits),
    LeftOut(Skip),
}

#[derive(Default)]
pub(super) struct Hits {
    /// As far as the file was searched.
    pub count: usize,
    pub lines: Vec<HitLine>,
}

pub(super) struct HitLine {
    pub number: usize,
    /// The match that it is part of, counted from 0. `None` for context.
    pub hit: Option<usize>,
    pub text: String,
    pub hash: u32,
}

/// Which of a file's matches are wanted.
#[derive(Clone)]
pub(super) struct Wanted {
    pub text_of: std::ops::Range<usize>,
    pub count_to: usize,
}

pub(super) struct FileSearcher<'a> {
    search: &'a Search,
    matcher: Gated,
    searcher: Searcher,
    head: Vec<u8>,
    stop: CancellationToken,
}

impl<'a> FileSearcher<'a> {
    pub fn new(search: &'a Search, matcher: &Gated, stop: CancellationToken) -> Self {
        let context = if search.files_only { 0 } else { search.context_lines };
        let mut builder = SearcherBuilder::new();
        builder.bom_sniffing(false).multi_line(search.pattern.spans_lines()).heap_limit(Some(LARGEST_BUFFER));
        let searcher =
            builder.line_number(!search.files_only).before_context(context).after_context(context).build();
        Self { search, matcher: matcher.clone(), searcher, head: vec![0; HEAD], stop }
    }

    pub fn search(&mut self, entry: &Entry, wanted: &Wanted) -> Outcome {
        if self.search.listing.start.project().rules.denies(entry.path()) {
            return Outcome::LeftOut(Skip::Withheld);
        }
        match self.search.listing.open(entry).and_then(|file| self.search_open(entry, &file, wanted)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Outcome::Searched(Hits::default()),
            outcome => outcome.unwrap_or(Outcome::LeftOut(Skip::Unreadable)),
        }
    }

    fn search_open(&mut self, entry: &Entry, file: &File, wanted: &Wanted) -> io::Result<Outcome> {
        let Self { search, matcher, searcher, head, stop } = self;
        let mut sink =
            Collector { matcher, wanted, search, lines_before: 0, bytes: 0, hits: Hits::default() };
        // The index's offsets hold only for the file that it read, and context can lie outside its parts.
        if let Some(parts) = entry.parts.as_ref().filter(|_| searcher.after_context() == 0)
            && parts.stamp == Stamp::of(&file.metadata()?)
        {
            for part in &parts.parts {
                if sink.hits.count < wanted.count_to {
                    sink.lines_before = part.lines_before;
                    let text = Stoppable(Span { file, offset: part.bytes.start, end: part.bytes.end }, stop);
                    searcher.search_reader(&*matcher, text, &mut sink)?;
                }
            }
            return Ok(Outcome::Searched(sink.hits));
        }
        let head = read_at(file, 0, head)?;
        match Form::of(head) {
            _ if search.listing.start.project().rules.denies_content(entry.path(), head) => {
                return Ok(Outcome::LeftOut(Skip::Withheld));
            }
            Form::Binary => return Ok(Outcome::LeftOut(Skip::Binary)),
            Form::Bytes { mark } if head.len() < HEAD => {
                searcher.search_slice(&*matcher, &head[mark..], &mut sink)?
            }
            form => searcher.search_reader(&*matcher, Stoppable(form.stream(head, file), stop), &mut sink)?,
        }
        Ok(Outcome::Searched(sink.hits))
    }
}

struct Stoppable<'a, R>(R, &'a CancellationToken);

impl<R: Read> Read for Stoppable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Ok(0) } else { self.0.read(buffer) }
    }
}

struct Collector<'a> {
    matcher: &'a Gated,
    search: &'a Search,
    wanted: &'a Wanted,
    lines_before: usize,
    /// Of the text collected.
    bytes: usize,
    hits: Hits,
}

impl Collector<'_> {
    fn collect(&mut self, number: Option<u64>, hit: Option<usize>, bytes: &[u8]) {
        let first = self.lines_before + number.unwrap_or_default() as usize;
        for (number, line) in (first..).zip(bytes.lines_with_terminator()) {
            if self.bytes > self.search.budget {
                return;
            }
            let text = self.excerpt(without_ending(line), hit.is_some());
            self.bytes += text.len() + 3;
            self.hits.lines.push(HitLine { number, hit, text, hash: line_hash(line) });
        }
    }

    /// A long line is cut to a window around its first match.
    fn excerpt(&self, line: &[u8], is_match: bool) -> String {
        if line.len() <= WINDOW {
            return String::from_utf8_lossy(line).into_owned();
        }
        let found = is_match.then(|| self.matcher.find(line).ok().flatten()).flatten();
        let start = character_start(line, found.map_or(0, |found| found.start()).saturating_sub(WINDOW / 4));
        let end = character_start(line, start + WINDOW);
        let (before, after) = (if start > 0 { "…" } else { "" }, if end < line.len() { "…" } else { "" });
        let text = String::from_utf8_lossy(&line[start..end]);
        format!("{before}{text}{after} [from startColumn {} of {} bytes]", start + 1, line.len())
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let hit = self.hits.count;
        if self.wanted.text_of.contains(&hit) {
            self.collect(found.line_number(), Some(hit), found.bytes());
        }
        self.hits.count += 1;
        Ok(self.hits.count < self.wanted.count_to)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        let text_of = &self.wanted.text_of;
        if !text_of.is_empty() && (text_of.start..=text_of.end).contains(&self.hits.count) {
            self.collect(context.line_number(), None, context.bytes());
        }
        Ok(true)
    }
}
