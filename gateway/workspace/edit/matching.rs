//! Finds lines in a text: exactly, or else with other whitespace. Nothing is matched by similarity.

use std::cell::OnceCell;
use std::collections::HashMap;

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use crate::workspace::diff::shortened;
use crate::workspace::text::without_ending;

/// Enough to report an ambiguity.
const MOST_PLACES: usize = 50;
const LINES_COMPARED_FOR_LIKENESS: usize = 20_000;

/// In the order in which they are tried.
#[derive(Clone, Copy, PartialEq)]
pub enum Leniency {
    Exact,
    /// Line endings and trailing whitespace may differ.
    Ends,
    /// So may indentation, and the amount of space between words.
    Spacing,
}

impl Leniency {
    pub const ALL: [Self; 3] = [Self::Exact, Self::Ends, Self::Spacing];

    fn key(self, line: &[u8]) -> [u8; 8] {
        let hash = match self {
            Self::Exact => xxh3_64(line.strip_suffix(b"\n").unwrap_or(line)),
            Self::Ends => xxh3_64(line.trim_ascii_end()),
            Self::Spacing => {
                line.fields().fold(1, |hash, word| xxhash_rust::xxh3::xxh3_64_with_seed(word, hash))
            }
        };
        hash.to_le_bytes()
    }
}

pub struct Lines<'a> {
    /// With their endings.
    pub lines: Vec<&'a [u8]>,
    /// For each leniency, the lines' keys end to end, so that a search for lines is one for bytes.
    keys: [OnceCell<Vec<u8>>; 3],
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { lines: text.lines_with_terminator().collect(), keys: Default::default() }
    }

    fn keys(&self, leniency: Leniency) -> &[u8] {
        self.keys[leniency as usize]
            .get_or_init(|| self.lines.iter().flat_map(|line| leniency.key(line)).collect())
    }

    pub fn is_at(&self, wanted: &[&[u8]], index: usize, leniency: Leniency) -> bool {
        let there = self.lines.get(index..).and_then(|rest| rest.get(..wanted.len()));
        there.is_some_and(|there| there.iter().zip(wanted).all(|(a, b)| leniency.key(a) == leniency.key(b)))
    }

    /// The first places from `from` on at which `wanted`, which is not empty, starts.
    pub fn find(&self, wanted: &[&[u8]], from: usize, leniency: Leniency) -> Vec<usize> {
        let needle: Vec<u8> = wanted.iter().flat_map(|line| leniency.key(line)).collect();
        let (finder, keys) = (memchr::memmem::Finder::new(&needle), self.keys(leniency));
        let find_from = |start: usize| Some(start + finder.find(keys.get(start..)?)?);
        let offsets = std::iter::successors(find_from(from * 8), |last| find_from(last + 1));
        offsets.filter(|offset| offset % 8 == 0).map(|offset| offset / 8).take(MOST_PLACES).collect()
    }

    /// The numbered lines that look most like `wanted`, for an error message.
    pub fn nearest(&self, wanted: &[&[u8]]) -> String {
        let telling = wanted.iter().enumerate().filter(|(_, line)| line.trim_ascii().len() > 3);
        let places: HashMap<[u8; 8], usize> =
            telling.map(|(index, line)| (Leniency::Spacing.key(line), index)).collect();
        let mut votes: HashMap<usize, usize> = HashMap::new();
        for (index, key) in self.keys(Leniency::Spacing).as_chunks().0.iter().enumerate() {
            places
                .get(key)
                .into_iter()
                .for_each(|place| *votes.entry(index.saturating_sub(*place)).or_default() += 1);
        }
        let voted = votes
            .into_iter()
            .max_by_key(|(start, votes)| (*votes, std::cmp::Reverse(*start)))
            .map(|(start, _)| start);
        let Some(start) = voted.or_else(|| self.most_alike(wanted)) else { return String::new() };
        let shown = start.saturating_sub(2)..(start + wanted.len().min(40) + 2).min(self.lines.len());
        numbered(shown.start + 1, &self.lines[shown])
    }

    fn most_alike(&self, wanted: &[&[u8]]) -> Option<usize> {
        let (place, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim_ascii().len())?;
        let longest = shortened(longest);
        let likeness = |line: &&[u8]| (strsim::sorensen_dice(&longest, &shortened(line)) * 1000.0) as usize;
        let scores = self.lines.iter().take(LINES_COMPARED_FOR_LIKENESS).map(likeness).enumerate();
        let (index, _) =
            scores.filter(|(_, score)| *score >= 300).min_by_key(|(_, score)| std::cmp::Reverse(*score))?;
        Some(index.saturating_sub(place))
    }
}

pub fn numbered(first: usize, lines: &[&[u8]]) -> String {
    (first..)
        .zip(lines)
        .map(|(number, line)| format!("{number}\t{}\n", shortened(without_ending(line))))
        .collect()
}

/// `3, 17, 40`, from indexes.
pub fn line_numbers(indexes: impl IntoIterator<Item = usize>) -> String {
    indexes.into_iter().take(10).map(|index| (index + 1).to_string()).collect::<Vec<_>>().join(", ")
}
