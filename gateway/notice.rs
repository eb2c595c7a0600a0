//! Text for the owner's eyes.

use std::io::Write;

/// Tells the owner. Unlike `eprintln!`, it carries on when nobody listens.
pub fn warn(message: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("toolgate: {message}\n").as_bytes());
}

/// Text from an agent, with the characters that would drive a terminal spelt out.
pub fn printable(text: &str) -> String {
    let is_hidden = |letter: char| {
        (letter.is_control() && !matches!(letter, '\n' | '\t'))
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_hidden(letter) { shown.extend(letter.escape_default()) } else { shown.push(letter) }
    }
    shown
}
