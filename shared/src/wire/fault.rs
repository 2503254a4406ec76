//! Where a frame stops making sense, and why.

use std::fmt;

use super::Label;
use crate::schema::Versions;

/// Where and why bytes stopped making sense.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// From the start of the frame, length prefix included.
    pub offset: usize,
    /// `body.topics[2].name`, or empty for the frame as a whole.
    pub path: String,
    pub problem: Problem,
}

/// What is wrong with a frame's bytes.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("expected {expected}: {needed} bytes needed, {left} left")]
    Short { expected: &'static str, needed: u64, left: usize },
    #[error("expected a varint of at most {bits} bits")]
    VarintTooLong { bits: u32 },
    #[error("expected a length, found {0}")]
    NegativeLength(i64),
    #[error("expected a value, found null, which this version does not allow here")]
    Null,
    #[error("expected 1 (present) or -1 (null) before a nullable struct, found {0}")]
    Presence(i64),
    #[error("expected tags in ascending order, found {tag} after {previous}")]
    TagOrder { tag: i64, previous: i64 },
    #[error("expected the end, found {0} more bytes")]
    Trailing(usize),
    #[error("the size says that {claimed} bytes follow, but {actual} do")]
    Size { claimed: i64, actual: usize },
    #[error("no API has the key {0}")]
    UnknownApi(i16),
    #[error("{api} has no version {version} that kwire knows (it knows {known})")]
    UnknownVersion { api: &'static str, version: i16, known: Versions },
    #[error("{0}")]
    Other(String),
}

impl Fault {
    /// With no path yet.
    #[cold]
    pub fn at(offset: usize, problem: Problem) -> Box<Self> {
        Box::new(Self { offset, path: String::new(), problem })
    }

    /// The path is built while unwinding, so that sound frames never pay for it.
    #[cold]
    pub(super) fn within(mut self: Box<Self>, label: Label) -> Box<Self> {
        self.path = label.join(&self.path);
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => write!(f, "at offset {}: {}", self.offset, self.problem),
            path => write!(f, "at offset {}, in {path}: {}", self.offset, self.problem),
        }
    }
}

impl std::error::Error for Fault {}
