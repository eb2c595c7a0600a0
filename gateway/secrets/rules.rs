//! `rules.yaml`, ready to match.

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    #[default]
    High,
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    /// A provider's format.
    #[default]
    Token,
    /// Any text that looks random.
    Value,
    /// A value after a name that holds one of the `starts`, in any case.
    Assignment,
    Key,
    Url,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Checksum {
    /// Six base-62 digits, over the thirty characters before them.
    Github,
    /// `_` and four bytes in hex, the lowest first, over all before them, the prefix too.
    Grafana,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    pub id: String,
    pub starts: Vec<String>,
    pub rest: String,
    #[serde(default)]
    pub severity: Severity,
    #[serde(default)]
    pub kind: Kind,
    pub checksum: Option<Checksum>,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Rule {
    /// Compiled when one of the `starts` is first seen. Most never are.
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let anchored = format!("^(?:{})", self.rest);
            RegexBuilder::new(&anchored).unicode(false).build().expect("the built-in rules compile")
        })
    }
}

#[derive(Deserialize)]
pub(super) struct Book {
    pub placeholders: Vec<String>,
    pub stock_passwords: Vec<String>,
    pub rules: Vec<Rule>,
}

pub(super) static BOOK: LazyLock<Book> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("rules.yaml")).expect("the built-in rules parse"));
