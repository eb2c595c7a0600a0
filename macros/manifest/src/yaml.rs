//! Strict YAML reading, with the line and column of any place in a document.
//!
//! The YAML library reports a position only with an error. So the walkers here find a position by
//! failing on purpose at the node they are looking for.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::Value;

use crate::{Diagnostic, Source, nearest};

/// Whether its name makes it a YAML file. In `._NAME`, macOS keeps the attributes of a file that it copies.
pub fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|kind| kind == "yaml" || kind == "yml")
        && path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"._"))
}

/// Reads `source` as a `T`. A duplicate key is an error, where a typed map would keep the last one.
pub fn parse<T: DeserializeOwned>(source: &Source) -> Result<T, Diagnostic> {
    UniqueKeys
        .deserialize(serde_yaml::Deserializer::from_str(&source.text))
        .and_then(|()| serde_yaml::from_str(&source.text))
        .map_err(|error| diagnose(source, &error))
}

pub fn to_json(source: &Source) -> Result<String, Diagnostic> {
    parse::<Value>(source).map(|value| value.to_string())
}

/// Reads `source` as changes to `defaults`. Maps merge key by key, and a key with no value changes nothing.
pub fn parse_over<T: DeserializeOwned>(mut defaults: Value, source: &Source) -> Result<T, Diagnostic> {
    merge(&mut defaults, parse(source)?);
    serde_path_to_error::deserialize(defaults).map_err(|error| {
        let place = error.path().to_string().replace('[', ".").replace(']', "");
        let (problem, fix) = explain(&error.into_inner().to_string());
        blame_odd_space(source, source.fault(place.trim_start_matches('.'), problem, fix))
    })
}

fn merge(base: &mut Value, change: Value) {
    match (base, change) {
        (_, Value::Null) => {}
        (Value::Object(base), Value::Object(changes)) => {
            changes
                .into_iter()
                .for_each(|(key, change)| merge(base.entry(key).or_insert(Value::Null), change));
        }
        (base, change) => *base = change,
    }
}

fn diagnose(source: &Source, error: &serde_yaml::Error) -> Diagnostic {
    let position = error.location().map_or((1, 1), |at| (at.line(), at.column()));
    let suffix = format!(" at line {} column {}", position.0, position.1);
    let (problem, fix) = explain(&error.to_string().replacen(&suffix, "", 1));
    blame_odd_space(source, Diagnostic { file: source.file.clone(), position, problem, fix })
}

/// Text that is pasted from a page often has spaces that look like YAML's, and are not.
fn blame_odd_space(source: &Source, fault: Diagnostic) -> Diagnostic {
    // The parser may notice only in the next line.
    let mut near =
        (1..).zip(source.text.lines()).take(fault.position.0).skip(fault.position.0.saturating_sub(2));
    let is_odd = |letter: &char| letter.is_whitespace() && !letter.is_ascii();
    match near.find_map(|(number, line)| Some((number, line.chars().find(is_odd)? as u32))) {
        Some((line, space)) => Diagnostic {
            fix: format!("replace U+{space:04X} in line {line} with a plain space, or {}", fault.fix),
            ..fault
        },
        None => fault,
    }
}

/// Serde's message in the words of a YAML file, and its fix.
fn explain(problem: &str) -> (String, String) {
    let mut names = problem.split('`').skip(1).step_by(2);
    let fix = if problem.contains("unknown field") || problem.contains("unknown variant") {
        match names.next().and_then(|given| nearest(given, names)) {
            Some(name) => format!("write `{name}`"),
            None => "use one of the expected names, or remove this one".to_owned(),
        }
    } else if problem.contains("duplicate key") {
        "keep one of the two entries".to_owned()
    } else if problem.contains("missing field") {
        format!("add the key `{}`", names.next().unwrap_or_default())
    } else if problem.contains("invalid type") || problem.contains("invalid value") {
        "write a value of the expected type".to_owned()
    } else {
        "correct the YAML here; indent with spaces, and quote text that holds `: ` or starts with `{`, `[` or `*`"
            .to_owned()
    };
    let problem = problem.replace("unknown field", "unknown key").replace("unknown variant", "unknown value");
    let problem = match problem.rsplit_once(", expected ") {
        Some((start, "u32" | "u64" | "usize")) => format!("{start}, expected a whole number"),
        Some((start, kind)) if kind.starts_with("struct ") => format!("{start}, expected keys below it"),
        _ => problem,
    };
    (problem.replace("missing field", "missing key"), fix)
}

/// The position of a dotted place, or of its nearest ancestor that the document has.
pub(crate) fn locate(text: &str, place: &str) -> (usize, usize) {
    let steps: Vec<&str> = place.split('.').filter(|step| !step.is_empty()).collect();
    (1..=steps.len())
        .rev()
        .find_map(|depth| {
            let found = Cell::new(false);
            let seek = Seek { steps: &steps[..depth], found: &found };
            let at = seek.deserialize(serde_yaml::Deserializer::from_str(text)).err()?.location()?;
            found.get().then(|| (at.line(), at.column()))
        })
        .unwrap_or((1, 1))
}

/// Shows a map key to a function, whose refusal then carries the key's position.
struct Key<F>(F);

impl<'de, T, F: FnOnce(&str) -> Result<T, String>> DeserializeSeed<'de> for Key<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<T, D::Error> {
        input.deserialize_str(self)
    }
}

impl<T, F: FnOnce(&str) -> Result<T, String>> Visitor<'_> for Key<F> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a key (quote text that starts with `{`)")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<T, E> {
        self.0(key).map_err(E::custom)
    }
}

/// Fails at the node that `steps` lead to.
#[derive(Clone, Copy)]
struct Seek<'a> {
    steps: &'a [&'a str],
    found: &'a Cell<bool>,
}

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        self.found.set(self.steps.is_empty());
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a map or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (step, steps) = self.steps.split_first().ok_or_else(|| de::Error::custom("found"))?;
        let is_step = |key: &str| {
            self.found.set(key == *step && steps.is_empty());
            if self.found.get() { Err("found".to_owned()) } else { Ok(key == *step) }
        };
        while let Some(on_the_way) = map.next_key_seed(Key(is_step))? {
            if on_the_way {
                map.next_value_seed(Seek { steps, ..self })?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let (step, steps) = self.steps.split_first().ok_or_else(|| de::Error::custom("found"))?;
        for _ in 0..step.parse::<usize>().map_err(de::Error::custom)? {
            list.next_element::<IgnoredAny>()?;
        }
        list.next_element_seed(Seek { steps, ..self }).map(drop)
    }
}

/// Fails at the second use of a key in any map.
struct UniqueKeys;

impl<'de> DeserializeSeed<'de> for UniqueKeys {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($scalar:ty)?)),*) => {
        $(fn $visit<E: de::Error>(self $(, _: $scalar)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("plain YAML without tags (quote text that starts with `!`)")
    }

    accept!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));
    accept!(visit_unit(), visit_none());

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(UniqueKeys)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        let mut first_use = |key: &str| {
            if seen.insert(key.to_owned()) { Ok(()) } else { Err(format!("duplicate key `{key}`")) }
        };
        while map.next_key_seed(Key(&mut first_use))?.is_some() {
            map.next_value_seed(UniqueKeys)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_found_in_maps_and_lists() {
        let text = "a: 1\nb:\n  c: { d: 2 }\n  e:\n    - x\n    - f: 3\n";
        for (place, position) in
            [("a", (1, 1)), ("b.c.d", (3, 8)), ("b.e.0", (5, 7)), ("b.e.1.f", (6, 7)), ("b.c.absent", (3, 3))]
        {
            assert_eq!(locate(text, place), position, "{place}");
        }
    }

    #[test]
    fn a_duplicate_key_is_reported_at_its_second_use() {
        let fault =
            parse::<serde_json::Value>(&Source::new("f", "a:\n  b: 1\n  c: 2\n  b: 3\n")).unwrap_err();
        assert_eq!((fault.position, fault.problem.as_str()), ((4, 3), "a: duplicate key `b`"));
    }
}
