//! What a regex needs a text to contain, in grams.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, Hir, HirKind};

use super::grams::{Gram, fold};

/// A set of alternatives is given up past this size.
const MOST_STRINGS: usize = 16;
/// More grams of one string rule out next to nothing more.
const MOST_GRAMS: usize = 48;

pub struct Query {
    need: Need,
    /// Whether a match can reach across a file's blocks.
    pub(super) spans_lines: bool,
}

enum Need {
    /// All of these; nothing at all if there are none.
    Grams(Vec<Gram>),
    All(Vec<Need>),
    Any(Vec<Need>),
}

impl Query {
    pub fn new(tree: &Hir, spans_lines: bool) -> Self {
        Self { need: analyse(tree).into_need(), spans_lines }
    }

    pub fn anything() -> Self {
        Self { need: Need::Grams(Vec::new()), spans_lines: true }
    }

    pub(super) fn is_met(&self, has: impl Fn(Gram) -> bool) -> bool {
        self.met_by(&|gram| u64::from(has(gram))) & 1 == 1
    }

    /// For 64 texts at once, each with one bit: `holders` says which have a gram.
    pub(super) fn met_by(&self, holders: &impl Fn(Gram) -> u64) -> u64 {
        self.need.met_by(holders)
    }
}

impl Need {
    fn met_by(&self, holders: &impl Fn(Gram) -> u64) -> u64 {
        let narrow = |left: u64, next: u64| Some(left & next).filter(|left| *left != 0);
        match self {
            Self::Grams(grams) => grams.iter().map(|gram| holders(*gram)).try_fold(!0, narrow).unwrap_or(0),
            Self::All(needs) => {
                needs.iter().map(|need| need.met_by(holders)).try_fold(!0, narrow).unwrap_or(0)
            }
            Self::Any(needs) => needs.iter().fold(0, |met, need| met | need.met_by(holders)),
        }
    }
}

/// What is known of the texts that an expression matches.
enum Known {
    /// Folded, each is one of these.
    Exactly(BTreeSet<String>),
    Needs(Need),
}

impl Known {
    fn nothing() -> Self {
        Self::Needs(Need::Grams(Vec::new()))
    }

    fn one(text: String) -> Self {
        Self::Exactly([text].into())
    }

    fn into_need(self) -> Need {
        match self {
            Self::Needs(need) => need,
            Self::Exactly(texts) if texts.len() == 1 => grams(texts.first().map_or("", String::as_str)),
            Self::Exactly(texts) => Need::Any(texts.iter().map(|text| grams(text)).collect()),
        }
    }
}

/// Blocks end at line ends, so a gram with one in it may be in no block.
fn grams(text: &str) -> Need {
    let within_line = text.as_bytes().array_windows().filter(|bytes| !bytes.contains(&b'\n'));
    let distinct: BTreeSet<Gram> = within_line.map(|bytes| Gram::of(*bytes)).collect();
    Need::Grams(distinct.into_iter().take(MOST_GRAMS).collect())
}

fn analyse(tree: &Hir) -> Known {
    match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => Known::one(String::new()),
        HirKind::Literal(bytes) => str::from_utf8(&bytes.0)
            .map_or(Known::nothing(), |text| Known::one(text.chars().map(fold).collect())),
        HirKind::Class(class) => of_class(class).map_or(Known::nothing(), Known::Exactly),
        HirKind::Capture(group) => analyse(&group.sub),
        HirKind::Repetition(repetition) => match (repetition.min, repetition.max, analyse(&repetition.sub)) {
            (0, Some(1), Known::Exactly(texts)) => {
                Known::Exactly(texts.into_iter().chain([String::new()]).collect())
            }
            (0, ..) => Known::nothing(),
            (.., once) => Known::Needs(once.into_need()),
        },
        HirKind::Concat(parts) => sequence(parts),
        HirKind::Alternation(choices) => alternatives(choices.iter().map(analyse).collect()),
    }
}

fn of_class(class: &Class) -> Option<BTreeSet<String>> {
    let class = match class {
        Class::Unicode(class) => class.clone(),
        Class::Bytes(class) => class.to_unicode_class()?,
    };
    let letters: Vec<char> = class.iter().flat_map(|range| range.start()..=range.end()).take(9).collect();
    (letters.len() < 9).then(|| letters.into_iter().map(|letter| fold(letter).into()).collect())
}

fn sequence(parts: &[Hir]) -> Known {
    let empty = || BTreeSet::from([String::new()]);
    let (mut needs, mut run) = (Vec::new(), empty());
    for part in parts.iter().map(analyse) {
        match part {
            Known::Exactly(texts) if texts.len() == 1 => {
                run = run.into_iter().map(|start| start + texts.first().map_or("", String::as_str)).collect();
            }
            Known::Exactly(texts) if run.len() * texts.len() <= MOST_STRINGS => {
                run = run
                    .iter()
                    .flat_map(|start| texts.iter().map(move |end| format!("{start}{end}")))
                    .collect();
            }
            Known::Exactly(texts) => {
                needs.push(Known::Exactly(std::mem::replace(&mut run, texts)).into_need())
            }
            Known::Needs(need) => {
                needs.extend([Known::Exactly(std::mem::replace(&mut run, empty())).into_need(), need])
            }
        }
    }
    if needs.is_empty() {
        return Known::Exactly(run);
    }
    needs.push(Known::Exactly(run).into_need());
    Known::Needs(Need::All(needs))
}

fn alternatives(choices: Vec<Known>) -> Known {
    let exact = |choice: &Known| if let Known::Exactly(texts) = choice { Some(texts.clone()) } else { None };
    match choices.iter().map(exact).collect::<Option<Vec<_>>>() {
        Some(sets) if sets.iter().map(BTreeSet::len).sum::<usize>() <= MOST_STRINGS => {
            Known::Exactly(sets.into_iter().flatten().collect())
        }
        _ => Known::Needs(Need::Any(choices.into_iter().map(Known::into_need).collect())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::snapshot::filter::Filter;
    use crate::workspace::snapshot::grams::FilterBuilder;

    #[test]
    fn no_text_that_matches_is_ruled_out() {
        let pieces = [
            "abab",
            "ba",
            "a",
            "K",
            "s",
            "ß",
            "σ",
            "İ",
            "(",
            ")",
            ")?",
            ")*",
            "){2}",
            "|",
            "[ab]",
            "[^a]",
            "[k-l]",
            ".",
            "+",
            "?",
            r"\b",
            "$",
            "(?i)",
            "(?-u:[a-b])",
            r"(?-u:\xC5)",
            r"\n",
        ];
        let letters =
            ["abab", "ba", "a", "B", "k", "\u{212a}", "ſ", "S", "ẞ", "ß", "ς", "Σ", "İ", "i", "\n", " "];
        let (mut random, mut builder, mut matches) = (fastrand::Rng::with_seed(1), FilterBuilder::new(), 0);
        let seconds = std::env::var("FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
        let started = std::time::Instant::now();
        for _ in (0..).take_while(|round| *round < 1500 || started.elapsed().as_secs() < seconds) {
            let mut join = |parts: &[&str], most| {
                (0..random.usize(1..most)).map(|_| parts[random.usize(..parts.len())]).collect::<String>()
            };
            let pattern = join(&["(?i)", ""], 2) + &join(&pieces, 7);
            let Ok(regex) = regex::bytes::Regex::new(&pattern) else { continue };
            let query = Query::new(
                &regex_syntax::ParserBuilder::new().utf8(false).build().parse(&pattern).unwrap(),
                true,
            );
            for text in (0..100).map(|_| join(&letters, 12)).filter(|text| regex.is_match(text.as_bytes())) {
                let filter = Filter::Single(builder.filter(text.as_bytes()));
                assert!(query.is_met(|gram| filter.may_have(gram)), "{pattern:?} matches {text:?}");
                matches += 1;
            }
        }
        assert!(matches > 1000);
    }
}
