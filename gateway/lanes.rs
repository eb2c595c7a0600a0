//! Runs an automaton over several parts of a text side by side.
//!
//! Within one part, each step waits for the memory read of the step before. Steps in different parts
//! don't wait for each other, which makes this about three times as fast as one pass.

pub const LANES: usize = 4;

pub struct Lanes<'a, S> {
    parts: [&'a [u8]; LANES],
    pub states: [S; LANES],
    /// Of each part.
    pub bytes_read: usize,
}

impl<'a, S: Copy> Lanes<'a, S> {
    /// Each part is as long as the last, which ends with the text.
    pub fn new(text: &'a [u8], origins: [usize; LANES], start: S) -> Self {
        let length = text.len() - origins[LANES - 1];
        Self { parts: origins.map(|origin| &text[origin..][..length]), states: [start; LANES], bytes_read: 0 }
    }

    /// Reads on until a step would lead to a state that `is_notable`. That step is left to the caller,
    /// who gets its bytes. `None` at the end.
    #[inline(never)]
    pub fn run(&mut self, step: impl Fn(S, u8) -> S, is_notable: impl Fn(S) -> bool) -> Option<[u8; LANES]> {
        let length = self.parts[0].len();
        let (parts, mut states) = (self.parts.map(|part| &part[..length]), self.states);
        for at in self.bytes_read..length {
            // In this form the states stay in registers.
            let next: [S; LANES] = std::array::from_fn(|lane| step(states[lane], parts[lane][at]));
            if next.iter().any(|state| is_notable(*state)) {
                (self.states, self.bytes_read) = (states, at + 1);
                return Some(parts.map(|part| part[at]));
            }
            states = next;
        }
        (self.states, self.bytes_read) = (states, length);
        None
    }
}
