//! Indents new lines to fit, after a match that differed in whitespace.

pub fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

/// Carries indentation over from how an agent wrote some lines to how the file has them.
pub enum Reindent<'a> {
    /// Every line has one beginning in the place of another. Either may be empty.
    Shifted { written: &'a [u8], actual: &'a [u8] },
    /// The levels differ in width or kind.
    Scaled(Levels<'a>),
}

/// Each level as written and as the file has it, the shallowest first.
pub struct Levels<'a>(Vec<(&'a [u8], &'a [u8])>);

impl<'a> Reindent<'a> {
    pub fn new(written: &[&'a [u8]], actual: &[&'a [u8]]) -> Self {
        let filled = written.iter().zip(actual).filter(|(written, _)| !written.trim_ascii().is_empty());
        let mut levels: Vec<_> =
            filled.map(|(written, actual)| (indentation(written), indentation(actual))).collect();
        let shift = |&(written, actual): &(&'a [u8], &'a [u8])| {
            let added = actual.strip_suffix(written).map(|added| (&written[..0], added));
            added.or_else(|| Some((written.strip_suffix(actual)?, &actual[..0])))
        };
        let first = levels.first().map_or(Some(Default::default()), shift);
        if let Some((written, actual)) = first.filter(|_| levels.iter().all(|level| shift(level) == first)) {
            return Self::Shifted { written, actual };
        }
        // The one space that aligns a comment's ` *` is no level.
        for (written, actual) in &mut levels {
            let shorter = written.strip_suffix(b" ").zip(actual.strip_suffix(b" "));
            (*written, *actual) =
                shorter.filter(|(_, actual)| !actual.ends_with(b" ")).unwrap_or((written, actual));
        }
        levels.sort_by_key(|(written, _)| written.len());
        levels.dedup_by_key(|(written, _)| *written);
        Self::Scaled(Levels(levels))
    }

    pub fn apply(&self, line: &[u8]) -> Vec<u8> {
        match self {
            _ if line.trim_ascii().is_empty() => line.to_vec(),
            Self::Shifted { written, actual } => {
                let shared = line.iter().zip(*written).take_while(|(own, written)| own == written).count();
                [actual, &line[shared..]].concat()
            }
            Self::Scaled(levels) => levels.apply(line),
        }
    }
}

impl<'a> Levels<'a> {
    /// The width of one level as written, and one level as the file has it.
    fn unit(&self) -> Option<(usize, &'a [u8])> {
        let steps = self.0.windows(2).map(|pair| {
            (pair[1].0.len() - pair[0].0.len(), pair[1].1.get(pair[0].1.len()..).unwrap_or_default())
        });
        let (width, unit) = steps
            .filter(|(width, unit)| *width > 0 && !unit.is_empty())
            .min_by_key(|(width, _)| *width)
            .or_else(|| {
                // With one level to go by, only a change between tabs and spaces says anything.
                self.0
                    .first()
                    .copied()
                    .filter(|(written, actual)| {
                        written.first().zip(actual.first()).is_some_and(|(a, b)| a != b)
                    })
                    .map(|(written, actual)| (written.len(), actual))
            })?;
        let tabs = if unit.starts_with(b"\t") {
            unit.len()
        } else if self.0.iter().any(|(written, _)| written.starts_with(b"\t")) {
            width
        } else {
            1
        };
        Some(if width % tabs == 0 && unit.len() % tabs == 0 {
            (width / tabs, &unit[..unit.len() / tabs])
        } else {
            (width, unit)
        })
    }

    fn apply(&self, line: &[u8]) -> Vec<u8> {
        let own = indentation(line);
        let base = self.0.iter().rev().find(|(written, _)| written.len() <= own.len()).or(self.0.first());
        let Some((written, actual)) = base else { return line.to_vec() };
        let difference = own.len().abs_diff(written.len());
        let step = match self.unit() {
            Some((width, unit)) => {
                [unit.repeat(difference / width), b" ".repeat(difference % width)].concat()
            }
            None => own.last().or(written.last()).map_or(Vec::new(), |blank| vec![*blank; difference]),
        };
        match own.len() >= written.len() {
            true => [actual, &step[..], &line[own.len()..]].concat(),
            false => [&actual[..actual.len().saturating_sub(step.len())], &line[own.len()..]].concat(),
        }
    }
}
