//! Finds every rule's `starts` in one pass.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::dfa::DFA;

use super::rules::{BOOK, Kind, Rule};
use crate::lanes::{LANES, Lanes};

struct Starts {
    automaton: DFA,
    /// By the automaton's pattern number.
    owners: Vec<(&'static str, &'static Rule)>,
}

static STARTS: LazyLock<Starts> = LazyLock::new(|| {
    let starts_of = |rule: &'static Rule| rule.starts.iter().map(move |start| (start.as_str(), rule));
    let owners: Vec<_> = BOOK.rules.iter().flat_map(starts_of).collect();
    let automaton = DFA::builder()
        .ascii_case_insensitive(true)
        .build(owners.iter().map(|(start, _)| start))
        .expect("the built-in rules are few");
    Starts { automaton, owners }
});

/// Calls `found` for each place where a rule may apply, in no order.
pub(super) fn find(text: &[u8], mut found: impl FnMut(&'static Rule, Range<usize>)) {
    let Starts { automaton, owners } = &*STARTS;
    let share = text.len().div_ceil(LANES);
    // A lane reports what begins in its share, and so reads on into the next one.
    let length = text.len().min(share + automaton.max_pattern_len());
    let origins: [usize; LANES] = std::array::from_fn(|lane| (lane * share).min(text.len() - length));
    let step = |state, byte| automaton.next_state(Anchored::No, state, byte);
    let mut lanes = Lanes::new(text, origins, automaton.start_state(Anchored::No).expect("it is unanchored"));
    while let Some(bytes) = lanes.run(step, |state| automaton.is_match(state)) {
        for (lane, byte) in bytes.into_iter().enumerate() {
            let (state, end) = (step(lanes.states[lane], byte), origins[lane] + lanes.bytes_read);
            lanes.states[lane] = state;
            for index in 0..if automaton.is_match(state) { automaton.match_len(state) } else { 0 } {
                let (start, rule) = owners[automaton.match_pattern(state, index)];
                let place = end - start.len()..end;
                let is_own = (lane * share..(lane + 1) * share).contains(&place.start);
                if is_own && (rule.kind == Kind::Assignment || &text[place.clone()] == start.as_bytes()) {
                    found(rule, place);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_find_what_one_pass_does() {
        let (Starts { automaton, owners }, mut random) = (&*STARTS, fastrand::Rng::with_seed(1));
        for _ in 0..2000 {
            let mut text = Vec::new();
            for _ in 0..random.usize(..12) {
                text.extend(owners[random.usize(..owners.len())].0.bytes());
                text.resize(text.len() + random.usize(..3), b' ');
            }
            let mut found = Vec::new();
            find(&text, |rule, place| found.push((place.start, place.end, &rule.id)));
            let hits = automaton.try_find_overlapping_iter((&text).into()).unwrap();
            let mut expected: Vec<_> = hits
                .map(|hit| (hit, owners[hit.pattern()]))
                .filter(|(hit, (start, rule))| {
                    rule.kind == Kind::Assignment || &text[hit.range()] == start.as_bytes()
                })
                .map(|(hit, (_, rule))| (hit.start(), hit.end(), &rule.id))
                .collect();
            found.sort();
            expected.sort();
            assert_eq!(found, expected);
        }
    }
}
