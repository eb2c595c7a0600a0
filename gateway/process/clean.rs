//! From what a program writes for a terminal to plain text.

const ESCAPE: u8 = 0x1b;

/// Drops escape sequences and mends UTF-8, wherever the stream is split.
#[derive(Default)]
pub struct Cleaner {
    state: State,
    /// Starts with what the last piece left of an unfinished character.
    plain: Vec<u8>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Text,
    Escape,
    /// After `ESC [`.
    Control,
    /// In a title, link or the like, which ends with BEL or another escape.
    String,
}

impl Cleaner {
    pub fn push(&mut self, mut bytes: &[u8], mut emit: impl FnMut(&str)) {
        while let Some((&byte, rest)) = bytes.split_first() {
            if self.state == State::Text && byte != ESCAPE {
                let (text, rest) = bytes.split_at(memchr::memchr(ESCAPE, bytes).unwrap_or(bytes.len()));
                self.plain.extend_from_slice(text);
                bytes = rest;
                continue;
            }
            self.state = match (self.state, byte) {
                (_, ESCAPE) => State::Escape,
                (State::Escape, b'[') | (State::Control, 0x20..=0x3f) => State::Control,
                (State::Escape, b']' | b'P' | b'X' | b'^' | b'_') => State::String,
                (State::Escape, 0x20..=0x2f) => State::Escape,
                (State::Escape | State::Control, 0x30..=0x7e) | (State::String, 0x07) => State::Text,
                (State::String, byte) if byte != b'\n' => State::String,
                // A broken sequence must not swallow the output after it.
                _ => {
                    self.plain.push(byte);
                    State::Text
                }
            };
            bytes = rest;
        }
        let whole = self.plain.len() - unfinished(&self.plain);
        match str::from_utf8(&self.plain[..whole]) {
            Ok(text) => emit(text),
            Err(_) => emit(&String::from_utf8_lossy(&self.plain[..whole])),
        }
        self.plain.drain(..whole);
    }

    pub fn finish(self, emit: impl FnOnce(&str)) {
        emit(&String::from_utf8_lossy(&self.plain));
    }
}

/// What a terminal would show of a whole output.
pub fn plain_text(output: &[u8]) -> String {
    let (mut cleaner, mut text) = (Cleaner::default(), String::new());
    cleaner.push(output, |piece| text += piece);
    cleaner.finish(|piece| text += piece);
    render(&text)
}

/// How many bytes at the end are the start of a character.
fn unfinished(bytes: &[u8]) -> usize {
    let is_start = |count: &usize| {
        str::from_utf8(&bytes[bytes.len() - count..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(is_start).unwrap_or(0)
}

/// Shows a line that was redrawn in its last state, and drops control characters. Never grows the text.
pub fn render(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\0']) {
        let content = line.trim_end_matches(['\n', '\0', '\r']);
        let last = content.rsplit('\r').next().unwrap_or_default();
        shown.extend(last.chars().filter(|letter| !letter.is_control() || *letter == '\t'));
        if line.ends_with(['\n', '\0']) {
            shown.push('\n');
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_is_the_same_wherever_the_stream_is_split() {
        let parts: [(&[u8], &str); 8] = [
            (b"\x1b[1;31m", ""),
            (b"\x1b]8;;file:///a\x1b\\", ""),
            (b"\x1b]0;title\x07", ""),
            (b"\x1b(B", ""),
            (b"\x1b]never ended\n", "\n"),
            ("é日🦀".as_bytes(), "é日🦀"),
            (b"a\tb\n", "a\tb\n"),
            (b"\xff", "\u{fffd}"),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let chosen: Vec<_> = (0..12).map(|_| parts[random.usize(..parts.len())]).collect();
            let bytes: Vec<u8> = chosen.iter().flat_map(|(bytes, _)| bytes.to_vec()).collect();
            let (mut cleaner, mut text) = (Cleaner::default(), String::new());
            bytes.chunks(random.usize(1..9)).for_each(|piece| cleaner.push(piece, |clean| text += clean));
            cleaner.finish(|clean| text += clean);
            assert_eq!(text, chosen.iter().map(|(_, text)| *text).collect::<String>());
        }
    }
}
