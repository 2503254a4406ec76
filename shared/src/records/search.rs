//! What a search asks of a record.

use serde::{Deserialize, Serialize};

use super::work::SEARCHES;

/// The most conditions of one search.
pub const MAX_CONDITIONS: usize = 8;

/// A way to search.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum By {
    Text,
    Regex,
    Key,
    /// `name`, or `name=value`.
    Header,
    Jq,
}

/// One thing that has to hold. A search finds the records of which all its conditions do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Condition {
    pub by: By,
    pub text: String,
    /// A jq expression has its own ways, and does not heed this.
    #[serde(default)]
    pub ignores_case: bool,
    /// It holds of the records that do not match.
    #[serde(default)]
    pub is_negated: bool,
}

impl By {
    /// In the order of [`SEARCHES`].
    pub const ALL: [Self; 5] = [Self::Text, Self::Regex, Self::Key, Self::Header, Self::Jq];

    /// As [`SEARCHES`] has it.
    pub fn name(self) -> &'static str {
        SEARCHES[self as usize]
    }

    /// By its name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|by| by.name().eq_ignore_ascii_case(name))
    }
}

impl Condition {
    /// One in which case counts.
    pub fn new(by: By, text: impl Into<String>) -> Self {
        Self { by, text: text.into(), ignores_case: false, is_negated: false }
    }
}
