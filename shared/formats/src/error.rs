//! Why a payload, a schema or a search could not be used.

use std::fmt::Display;

use kwire_shared::units::plural;

/// How deep a payload may nest. Parsers recurse, and a worker's stack is small.
pub const MAX_DEPTH: usize = 64;

/// Each kind says whose mistake it is. The libraries give only text, which is passed on.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// It ends the detection of a format, since another would fit only by chance.
    #[error("it is nested past the limit of {MAX_DEPTH} levels")]
    TooDeep,
    /// A value ended before its bytes did.
    #[error("{} left over", plural(*.0, "byte"))]
    LeftOver(usize),
    /// The bytes are not of the format.
    #[error("{0}")]
    Unreadable(String),
    /// The text cannot be written in the format.
    #[error("{0}")]
    Unwritable(String),
    /// The schema is damaged, or lacks something.
    #[error("{0}")]
    Schema(String),
    /// The registry could not give a schema.
    #[error("{0}")]
    Registry(String),
    /// A search does not compile, or fails on a record.
    #[error("{0}")]
    Search(String),
    /// Another error, with the place where it happened.
    #[error("{place}: {cause}")]
    Within { place: String, cause: Box<Error> },
}

impl Error {
    /// As [`Self::Unreadable`], from a library's error or a sentence.
    pub fn unreadable(why: impl Display) -> Self {
        Self::Unreadable(why.to_string())
    }

    /// As [`Self::Unwritable`], from a library's error or a sentence.
    pub fn unwritable(why: impl Display) -> Self {
        Self::Unwritable(why.to_string())
    }

    /// As [`Self::Search`], from a library's error or a sentence.
    pub fn search(why: impl Display) -> Self {
        Self::Search(why.to_string())
    }

    /// Puts the place before the reason.
    pub fn within(self, place: impl Display) -> Self {
        Self::Within { place: place.to_string(), cause: Box::new(self) }
    }
}
