//! A call's arguments as the log keeps them: short, and without secrets or file contents.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use crate::secrets::mask;

const LONGEST_TEXT: usize = 200;
const LONGEST_LIST: usize = 10;
const LONGEST_SUMMARY: usize = 1000;
/// A secret that starts within what is kept ends within this.
const MASKING_WINDOW: usize = 4096;
/// Arguments that hold file contents or input to a program.
const CONTENTS: [&str; 5] = ["content", "newtext", "oldtext", "patch", "input"];
const SECRET_WORDS: [&str; 9] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "privatekey",
    "authorization",
    "cookie",
];

/// Summarising a summary changes nothing.
pub(super) fn summarise(arguments: &str) -> Cow<'_, str> {
    if is_plain(arguments) {
        return mask(arguments);
    }
    let mut text = match serde_json::from_str(arguments) {
        Ok(mut value) => {
            shorten(&mut value);
            value.to_string()
        }
        Err(_) => mask(&arguments[..arguments.floor_char_boundary(MASKING_WINDOW)]).into_owned(),
    };
    cut(&mut text, LONGEST_SUMMARY);
    text.into()
}

/// Whether there is nothing to shorten and no telling name, as in most calls. That spares parsing them.
fn is_plain(arguments: &str) -> bool {
    let mut letters = [0; LONGEST_TEXT];
    let plain =
        arguments.bytes().filter(|byte| !matches!(byte, b'_' | b'-')).map(|byte| byte.to_ascii_lowercase());
    let length = letters.iter_mut().zip(plain).map(|(slot, letter)| *slot = letter).count();
    static TELLING: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::new(SECRET_WORDS.iter().chain(&CONTENTS).chain(&["\\"])).expect("a few words")
    });
    arguments.len() <= LONGEST_TEXT && !TELLING.is_match(&letters[..length])
}

fn shorten(value: &mut Value) {
    // Tools take a list or an object that is encoded in a string.
    let encoded = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
    if let Some(inner) = encoded.and_then(|text| serde_json::from_str(text).ok()) {
        *value = inner;
    }
    match value {
        Value::String(text) => {
            text.truncate(text.floor_char_boundary(MASKING_WINDOW));
            *text = mask(text).into_owned();
            cut(text, LONGEST_TEXT);
        }
        Value::Array(elements) => {
            if elements.len() > LONGEST_LIST + 1 {
                let more = elements.drain(LONGEST_LIST..).count();
                elements.push(format!("({more} more)").into());
            }
            elements.iter_mut().for_each(shorten);
        }
        Value::Object(members) => {
            for (name, member) in members {
                let name = name.to_ascii_lowercase().replace(['_', '-'], "");
                match member.as_str() {
                    _ if SECRET_WORDS.iter().any(|word| name.contains(word)) => *member = "***".into(),
                    Some(text) if CONTENTS.contains(&&*name) && !is_size(text) => {
                        *member = format!("({} bytes)", text.len()).into();
                    }
                    None if CONTENTS.contains(&&*name) => {
                        *member = format!("({} bytes)", member.to_string().len()).into()
                    }
                    _ => shorten(member),
                }
            }
        }
        _ => {}
    }
}

fn is_size(text: &str) -> bool {
    let number = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(" bytes)"));
    number.is_some_and(|number| number.parse::<u64>().is_ok())
}

fn cut(text: &mut String, longest: usize) {
    if text.len() > longest {
        text.truncate(text.floor_char_boundary(longest - '…'.len_utf8()));
        text.push('…');
    }
}
