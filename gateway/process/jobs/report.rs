//! What an agent is told about a command.

use serde::Serialize;

use super::job::{Ending, Job, State};
use super::transcript::Transcript;
use crate::process::clean::render;
use crate::process::testing::{Counts, Digest};
use crate::{Code, Result};

/// Output that has to be cut anyway is cut to this, since most of it is noise.
const EXCERPT_BYTES: usize = 16_000;
/// For the line that marks a cut.
const MARK_BYTES: usize = 100;
/// How much of the end is searched for signs of the sandbox.
const HINT_BYTES: usize = 8000;
/// How much of a test run's end follows its failures.
const SUMMARY_BYTES: usize = 400;

#[derive(Clone, Copy)]
pub enum View {
    /// Everything, or its start and end.
    Whole,
    /// A page from this offset.
    From(u64),
}

/// The header's fields are those of the command tools' manifests.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub exit_code: Option<usize>,
    pub timed_out: Option<bool>,
    pub running: Option<bool>,
    pub job_id: Option<String>,
    pub next_offset: Option<usize>,
    pub omitted_bytes: Option<usize>,
    pub note: Option<String>,
    pub warning: Option<String>,
    #[serde(skip)]
    pub has_more: Option<bool>,
    #[serde(skip)]
    pub counts: Option<Counts>,
    #[serde(skip)]
    pub body: String,
}

impl Report {
    /// `passed`, `failed` and `skipped`.
    pub fn count_fields(&self) -> [Option<usize>; 3] {
        self.counts.map_or([None; 3], |counts| [counts.passed, counts.failed, counts.skipped].map(Some))
    }

    pub fn add_note(&mut self, note: impl AsRef<str>) {
        let notes: Vec<&str> = self.note.as_deref().into_iter().chain([note.as_ref()]).collect();
        self.note = Some(notes.join(" "));
    }

    fn show_whole(&mut self, output: &Transcript, budget: usize) {
        let all = output.page(0, budget);
        if all.span == (0..output.total()) {
            self.body = render(&all.text);
            return;
        }
        let room = budget.min(EXCERPT_BYTES).saturating_sub(MARK_BYTES);
        let tail = output.tail(room - room / 3);
        let head = Some(output.page(0, room / 3)).filter(|head| head.span.start == 0);
        let (head, cut) = head.map_or((String::new(), 0), |head| (render(&head.text), head.span.end));
        let omitted = tail.span.start.saturating_sub(cut);
        let gap = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
        self.body =
            format!("{head}{gap}[{omitted} bytes left out, from offset {cut}]\n{}", render(&tail.text));
        self.omitted_bytes = Some(omitted as usize);
    }

    fn show_page(&mut self, output: &Transcript, offset: u64, budget: usize) -> Result<()> {
        if offset > output.total() {
            let message = format!("`offset` is past the output's end, which is at {}.", output.total());
            return Err(Code::InvalidArgument.error(message));
        }
        let page = output.page(offset, budget);
        // Up to three bytes are the rest of a character.
        if page.span.start > offset + 3 {
            self.add_note(format!(
                "The output up to offset {} is no longer kept (`limits.job_log_bytes`).",
                page.span.start
            ));
        }
        self.body = render(&page.text);
        self.next_offset = Some(page.span.end as usize);
        self.has_more = Some(page.span.end < output.total());
        Ok(())
    }

    /// The failures first, then the runner's own summary.
    fn show_tests(&mut self, output: &Transcript, ending: &Ending, budget: usize) {
        let mut digest =
            Digest::new(budget.min(EXCERPT_BYTES).saturating_sub(SUMMARY_BYTES + 2 * MARK_BYTES));
        let mut offset = 0;
        while offset < output.total() {
            let page = output.page(offset, 1 << 20);
            render(&page.text).lines().for_each(|line| digest.read(line));
            offset = page.span.end.max(offset + 1);
        }
        let failures;
        (self.counts, failures) = digest.finish();
        match self.counts {
            None => self.add_note("The test counts could not be parsed from the output."),
            Some(_) if output.has_gap() => {
                self.add_note("The output outgrew its log, so the counts may be low.")
            }
            Some(Counts { passed: 0, failed: 0, .. }) => self.add_note("No test ran."),
            Some(_) => {}
        }
        let has_passed = ending.exit.is_success() && self.counts.is_some_and(|counts| counts.failed == 0);
        if has_passed || !failures.is_empty() {
            let tail = output.tail(SUMMARY_BYTES);
            let lead =
                if has_passed { String::new() } else { format!("{failures}\n[the output ends with]\n") };
            let end = render(&tail.text);
            let is_shown = |line: &&str| failures.lines().any(|shown| shown == line.trim_end_matches('\n'));
            self.body = end.split_inclusive('\n').skip_while(is_shown).fold(lead, |body, line| body + line);
            self.omitted_bytes = Some(tail.span.start as usize).filter(|bytes| *bytes > 0);
        } else {
            self.show_whole(output, budget);
        }
    }
}

impl Job {
    /// The body takes at most `budget` bytes.
    pub fn report(&self, view: View, budget: usize) -> Result<Report> {
        let state = self.state.lock();
        let State { output, ending, .. } = &*state;
        let mut report = Report::default();
        match (view, ending) {
            (View::From(offset), _) => report.show_page(output, offset, budget)?,
            (View::Whole, Some(ending)) if self.is_tests => report.show_tests(output, ending, budget),
            (View::Whole, _) => report.show_whole(output, budget),
        }
        report.job_id = (state.is_detached || report.omitted_bytes.is_some()).then(|| self.id.clone());
        let Some(Ending { exit, timed_out, warning, .. }) = ending else {
            report.running = Some(true);
            report.next_offset.get_or_insert(output.total() as usize);
            return Ok(report);
        };
        report.exit_code = Some(exit.code as usize);
        report.timed_out = timed_out.then_some(true);
        report.warning = warning.clone();
        if *timed_out || state.was_stopped {
            return Ok(report);
        }
        if let Some(signal) = exit.signal {
            report.add_note(format!("Signal {signal} ended it."));
        }
        if exit.left_processes {
            report.add_note(
                "Processes that it left running were ended. To keep one, start it with `background`.",
            );
        }
        let failures = if self.is_tests { report.body.as_str() } else { "" };
        let evidence = [failures, &output.tail(HINT_BYTES).text].concat();
        if let Some(hint) =
            self.sandbox.as_ref().and_then(|it| it.hint(&evidence, &self.dir, !exit.is_success()))
        {
            report.add_note(hint);
        }
        Ok(report)
    }
}
