//! Rules text out for a regex with no literal, which neither the index nor the regex engine can skip ahead to.

use grep_matcher::{ByteSet, LineMatchKind, LineTerminator, Match, Matcher, NoCaptures, NoError};
use grep_regex::RegexMatcher;
use parking_lot::Mutex;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::hybrid::{CacheError, LazyStateID};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir, HirKind, Look, Repetition};

use crate::lanes::{LANES, Lanes};

const LARGEST_PROGRAM: usize = 1 << 20;
/// The regex engine makes literals of a class with at most this many members.
const SMALL_CLASS: usize = 10;
const SHORTEST_TEXT: usize = 256;
/// How far a lane's start is moved to reach the start of a line.
const LONGEST_SHIFT: usize = 4096;

/// Finds what its matcher finds. Each thread takes a clone.
pub(in crate::workspace) struct Gated {
    matcher: RegexMatcher,
    /// `None` where it does not pay.
    gate: Mutex<Option<Gate>>,
}

/// Matches within every line that the regex matches, and some others.
#[derive(Clone)]
struct Gate {
    automaton: DFA,
    cache: Cache,
}

impl Gated {
    /// `tree` is the matcher's expression, if no match spans lines.
    pub(super) fn new(matcher: RegexMatcher, tree: Option<&Hir>) -> Self {
        // An empty match, as of `^$`, is one that the engine finds faster.
        let tree = tree.filter(|tree| tree.properties().minimum_len() != Some(0));
        Self { matcher, gate: tree.and_then(Gate::new).into() }
    }

    fn rules_out(&self, text: &[u8]) -> bool {
        let mut gate = self.gate.lock();
        let outcome = gate.as_mut().map_or(Ok(false), |gate| gate.rules_out(text));
        // An automaton that outgrows its cache is slower than the regex engine's other means.
        outcome.inspect_err(|_| *gate = None).unwrap_or(false)
    }
}

impl Clone for Gated {
    fn clone(&self) -> Self {
        Self { matcher: self.matcher.clone(), gate: self.gate.lock().clone().into() }
    }
}

impl Gate {
    fn new(tree: &Hir) -> Option<Self> {
        let config = thompson::Config::new().utf8(false).which_captures(thompson::WhichCaptures::None);
        let config = config.nfa_size_limit(Some(LARGEST_PROGRAM));
        let program = thompson::Compiler::new().configure(config).build_from_hir(&loosen(tree)?).ok()?;
        // Clearing the cache would void the states of the other lanes, so it is an error.
        let config = DFA::config().minimum_cache_clear_count(Some(0));
        let automaton = DFA::builder().configure(config).build_from_nfa(program).ok()?;
        Some(Self { cache: automaton.create_cache(), automaton })
    }

    fn rules_out(&mut self, text: &[u8]) -> Result<bool, CacheError> {
        let Self { automaton, cache } = self;
        let start =
            automaton.start_state(cache, &start::Config::new()).ok().filter(|start| !start.is_tagged());
        let Some((start, origins)) = start.zip(origins(text)) else { return Ok(false) };
        let mut lanes = Lanes::new(text, origins, start);
        // A tagged state is a match, or one that has yet to be worked out.
        let is_tagged = |state: LazyStateID| state.is_tagged();
        while let Some(bytes) =
            lanes.run(|state, byte| automaton.next_state_untagged(cache, state, byte), is_tagged)
        {
            for (state, byte) in lanes.states.iter_mut().zip(bytes) {
                *state = automaton.next_state(cache, *state, byte)?;
                if state.is_tagged() {
                    return Ok(false);
                }
            }
        }
        // A match shows one step after its end.
        lanes
            .states
            .into_iter()
            .try_fold(true, |none, end| Ok(none && !automaton.next_eoi_state(cache, end)?.is_match()))
    }
}

/// Lanes of one length, such that each line lies whole in one of them. `None` if they would gain nothing.
fn origins(text: &[u8]) -> Option<[usize; LANES]> {
    if text.len() < SHORTEST_TEXT {
        return None;
    }
    let (mut origins, mut length) = ([0; LANES], 0);
    for lane in 1..LANES {
        let from = lane * text.len() / LANES;
        origins[lane] = from + 1 + memchr::memchr(b'\n', &text[from..text.len().min(from + LONGEST_SHIFT)])?;
        length = length.max(origins[lane] - origins[lane - 1]);
    }
    length = length.max(text.len() - origins[LANES - 1]);
    Some(origins.map(|origin| origin.min(text.len() - length)))
}

/// The expression with no assertion but those on a line's ends, and with all characters outside ASCII as
/// one. `None` if it has a literal to look for.
fn loosen(tree: &Hir) -> Option<Hir> {
    let all = |parts: &[Hir]| parts.iter().map(loosen).collect::<Option<_>>();
    match tree.kind() {
        HirKind::Look(Look::StartLF | Look::EndLF | Look::StartCRLF | Look::EndCRLF) => Some(tree.clone()),
        HirKind::Empty | HirKind::Look(_) => Some(Hir::empty()),
        // One space is too common to look for.
        HirKind::Literal(bytes) => (*bytes.0 == *b" ").then(|| tree.clone()),
        HirKind::Repetition(Repetition { min: 2.., sub, .. }) if sub.properties().is_literal() => None,
        HirKind::Class(class) => loosen_class(class),
        HirKind::Capture(group) => loosen(&group.sub),
        HirKind::Repetition(repetition) => Some(Hir::repetition(repetition.with(loosen(&repetition.sub)?))),
        HirKind::Concat(parts) => all(parts).map(Hir::concat),
        HirKind::Alternation(choices) => all(choices).map(Hir::alternation),
    }
}

fn loosen_class(class: &Class) -> Option<Hir> {
    let bytes = |start, end| ClassBytes::new([ClassBytesRange::new(start, end)]);
    let (mut single, size, is_wide) = match class {
        Class::Bytes(class) => (class.clone(), class.iter().map(|range| range.len()).sum::<usize>(), false),
        Class::Unicode(class) => {
            let ascii = class.iter().filter(|range| range.start().is_ascii());
            let ascii =
                ascii.map(|range| ClassBytesRange::new(range.start() as u8, range.end().min('\x7f') as u8));
            (ClassBytes::new(ascii), class.iter().map(|range| range.len()).sum(), !class.is_ascii())
        }
    };
    single.difference(&bytes(b'\n', b'\n'));
    let one_of = |class| Hir::class(Class::Bytes(class));
    let rest = Repetition { min: 1, max: None, greedy: true, sub: one_of(bytes(0x80, 0xbf)).into() };
    let wide = is_wide.then(|| Hir::concat(vec![one_of(bytes(0xc0, 0xff)), Hir::repetition(rest)]));
    (size > SMALL_CLASS).then(|| Hir::alternation([one_of(single)].into_iter().chain(wide).collect()))
}

impl Matcher for Gated {
    type Captures = NoCaptures;
    type Error = NoError;

    fn find_candidate_line(&self, text: &[u8]) -> Result<Option<LineMatchKind>, NoError> {
        if self.rules_out(text) {
            return Ok(None);
        }
        let found = self.matcher.find_candidate_line(text)?;
        // The matcher has a literal after all. After each false candidate, the gate would read the same text again.
        if let Some(LineMatchKind::Candidate(_)) = found {
            *self.gate.lock() = None;
        }
        Ok(found)
    }

    fn find_at(&self, text: &[u8], at: usize) -> Result<Option<Match>, NoError> {
        self.matcher.find_at(text, at)
    }

    fn shortest_match_at(&self, text: &[u8], at: usize) -> Result<Option<usize>, NoError> {
        self.matcher.shortest_match_at(text, at)
    }

    fn new_captures(&self) -> Result<NoCaptures, NoError> {
        Ok(NoCaptures::new())
    }

    fn non_matching_bytes(&self) -> Option<&ByteSet> {
        self.matcher.non_matching_bytes()
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        self.matcher.line_terminator()
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;
    use crate::workspace::search::Pattern;

    #[test]
    fn a_matcher_with_a_literal_goes_without_a_gate() {
        let text = "    a\n".repeat(100) + "    ABC\n";
        for (query, keeps_gate) in
            [(r"\s* {4}[A-Z]+", false), (r"\w*( )( )( )[A-Z]+\b", false), (r"\w* [A-Z]+", true)]
        {
            let pattern = Pattern {
                query: query.into(),
                is_regex: true,
                case_sensitive: true,
                whole_word: false,
                multiline: false,
            };
            let gated = pattern.matcher().unwrap();
            assert!(gated.find_candidate_line(text.as_bytes()).unwrap().is_some());
            assert_eq!(gated.gate.lock().is_some(), keeps_gate, "{query}");
        }
    }

    #[test]
    fn no_text_with_a_matching_line_is_ruled_out() {
        let classes =
            [r"\w", r"\d", r"\s", r"\W", ".", "[a-z]", "[^a-z]", r"\p{Greek}", r"(?-u:[\x80-\xff])", " "];
        let joints = ["", "", "", "+", "?", "*", "{2}", "{3,}", "|", r"\b", "$", "^"];
        let letters: [&[u8]; 10] = [
            b"a",
            b"Z",
            b"1",
            b" ",
            b"\r",
            b"\xff",
            "σ".as_bytes(),
            "\u{212a}".as_bytes(),
            "٣".as_bytes(),
            b"-",
        ];
        let (mut random, mut outcomes) = (fastrand::Rng::with_seed(1), [0, 0]);
        for _ in 0..150 {
            let piece = |_| [random.choice(classes).unwrap(), random.choice(joints).unwrap()].concat();
            let query: String = (0..4).map(piece).collect();
            let (case_sensitive, whole_word) = (random.bool(), random.bool());
            let pattern = Pattern { query, is_regex: true, case_sensitive, whole_word, multiline: false };
            let Ok(gate) = pattern.matcher() else { continue };
            for _ in 0..100 {
                // One line of note among empty ones, so that a match that a lane misses is the only one.
                let line: Vec<_> = (0..random.usize(..12)).map(|_| random.choice(letters).unwrap()).collect();
                let blank = |count| b"\n".repeat(count);
                let (before, after) = (random.usize(200..400), random.usize(..3) * random.usize(..400));
                let text = [blank(before), line.concat(), blank(after)].concat();
                let is_match = gate.matcher.is_match(&text).unwrap();
                assert!(!(is_match && gate.rules_out(&text)), "{} in {:?}", pattern.query, text.as_bstr());
                outcomes[0] += usize::from(is_match);
                outcomes[1] += usize::from(gate.rules_out(&text));
            }
        }
        assert!(outcomes.iter().all(|count| *count > 300), "{outcomes:?}");
    }
}
