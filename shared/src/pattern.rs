//! Patterns of names.

use std::fmt;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// `*` stands for any text, and `?` for one character.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Pattern(WildMatch);

impl Pattern {
    /// Whether all of the name fits.
    pub fn matches(&self, name: &str) -> bool {
        self.0.matches(name)
    }

    /// Whether it is written just as this name is.
    pub fn spells(&self, name: &str) -> bool {
        self.0.pattern_chars().iter().copied().eq(name.chars())
    }
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(WildMatch::new(&text))
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.to_string()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
