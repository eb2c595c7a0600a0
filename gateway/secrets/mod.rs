//! Finds and masks secrets.

mod judge;
mod rules;
mod starts;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;
pub use rules::Severity;
use rules::{Kind, Rule};

/// On a line, this says that its secrets are meant to be there.
pub const ALLOW_MARKER: &str = "toolgate:allow";
/// Projects may have other scanners' markers already.
const ALLOW_MARKERS: [&str; 3] = [ALLOW_MARKER, "gitleaks:allow", "pragma: allowlist secret"];
/// How far past its start a secret is followed.
pub const LONGEST_SECRET: usize = 8192;

pub struct Secret {
    pub rule: &'static str,
    pub severity: Severity,
    /// From 1.
    pub line: usize,
    /// At most the provider's prefix, never the secret part.
    pub masked: String,
    pub span: Range<usize>,
}

/// The secrets in `text`, in order, without placeholders and lines that have an allow marker.
pub fn find(text: &[u8]) -> Vec<Secret> {
    let (mut line, mut counted) = (1, 0);
    let mut secrets: Vec<Secret> = Vec::new();
    for found in candidates(text) {
        let Some(severity) = judge::severity(found.rule, &text[found.body.clone()]) else { continue };
        if is_allowed(text, found.start) {
            continue;
        }
        line += memchr::memchr_iter(b'\n', &text[counted..found.start]).count();
        counted = found.start;
        let masked = format!("{}***", text[found.secret_start..found.body.start].as_bstr());
        let span = found.secret_start..found.body.end;
        let secret = Secret { rule: &found.rule.id, severity, line, masked, span };
        match secrets.last_mut().filter(|last| secret.span.start < last.span.end) {
            // Of two rules on one secret, the graver wins, and then the one that knows its provider.
            Some(last) if (severity, secret.masked.len()) > (last.severity, last.masked.len()) => {
                *last = secret
            }
            Some(_) => {}
            None => secrets.push(secret),
        }
    }
    secrets
}

/// `text` with every secret in it masked. In doubt it masks: markers and checksums don't count here.
pub fn mask(text: &str) -> Cow<'_, str> {
    if !may_hold_secret(text.as_bytes()) {
        return text.into();
    }
    let mut bodies: Vec<_> = candidates(text.as_bytes()).into_iter().map(|found| found.body).collect();
    bodies.sort_by_key(|body| body.start);
    let (mut masked, mut done) = (String::new(), 0);
    for body in bodies {
        if body.start >= done {
            masked.extend([&text[done..text.floor_char_boundary(body.start)], "***"]);
        }
        done = done.max(text.ceil_char_boundary(body.end));
    }
    if done == 0 { text.into() } else { (masked + &text[done..]).into() }
}

/// Spares ordinary text the loading of the rules. Whatever a rule matches passes this.
fn may_hold_secret(text: &[u8]) -> bool {
    let has_dense_run = |marks: &[u8], length: usize| {
        text.split(|byte| !byte.is_ascii_alphanumeric() && !marks.contains(byte)).any(|run| {
            let uncommon = run.iter().filter(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
            run.len() >= length && uncommon.count() >= length / 4
        })
    };
    static NAMES: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let words = ["secret", "token", "pass", "credential", "key", "bearer", "basic"];
        AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("a few words")
    });
    has_dense_run(b"_-+", 16)
        // Slashes and dots can cut a token into short pieces.
        || has_dense_run(b"_-+/.", 32)
        || (text.contains(&b'@') && text.contains_str("://"))
        || (text.find_byteset(b"=:").is_some() && NAMES.is_match(text))
        || text.contains_str("PRIVATE KEY")
}

struct Candidate {
    rule: &'static Rule,
    /// Where the rule began to match.
    start: usize,
    /// Before `body`, if the provider's prefix is part of the secret.
    secret_start: usize,
    body: Range<usize>,
}

/// Everything with the shape of a secret, by `start`.
fn candidates(text: &[u8]) -> Vec<Candidate> {
    let mut found = Vec::new();
    starts::find(text, |rule, start| found.extend(candidate(text, rule, start)));
    found.sort_by_key(|found| found.start);
    found
}

fn candidate(text: &[u8], rule: &'static Rule, start: Range<usize>) -> Option<Candidate> {
    let is_in_word = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let before = &text[..start.start];
    let follows_escape = [b"\\n", b"\\t"].iter().any(|escape| before.ends_with(*escape));
    if rule.kind == Kind::Token && !before.is_empty() && is_in_word(start.start - 1) && !follows_escape {
        return None;
    }
    let rest = &text[start.end..text.len().min(start.end + LONGEST_SECRET)];
    // Far cheaper than asking for the groups, and nearly always the end of it.
    if !rule.regex().is_match(rest) {
        return None;
    }
    let groups = rule.regex().captures(rest)?;
    let found = groups.get(1).or(groups.get(0))?;
    let body = start.end + found.start()..start.end + found.end();
    let secret_start = if groups.len() > 1 { body.start } else { start.start };
    let runs_on = rule.kind == Kind::Token && is_in_word(body.end);
    (!runs_on).then_some(Candidate { rule, start: start.start, secret_start, body })
}

fn is_allowed(text: &[u8], at: usize) -> bool {
    let (before, after) =
        (&text[at.saturating_sub(LONGEST_SECRET)..at], &text[at..text.len().min(at + LONGEST_SECRET)]);
    let line = [before.rsplit_str("\n").next(), after.lines().next()];
    line.iter().flatten().any(|part| ALLOW_MARKERS.iter().any(|marker| part.contains_str(marker)))
}

#[cfg(test)]
mod tests;
