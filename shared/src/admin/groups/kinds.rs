//! The kinds and states of groups.

use serde::{Deserialize, Serialize};

/// Which protocol a group's members speak.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum GroupKind {
    /// KIP-848.
    Consumer,
    /// KIP-932.
    Share,
    /// KIP-1071.
    Streams,
    /// JoinGroup and SyncGroup. A group whose kind is not told is taken for one.
    #[default]
    #[serde(other)]
    Classic,
}

impl GroupKind {
    /// As ListGroups has it, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
            Self::Share => "share",
            Self::Streams => "streams",
        }
    }

    /// `None` for a kind that is newer than this kwire.
    pub fn by_name(name: &str) -> Option<Self> {
        [Self::Classic, Self::Consumer, Self::Share, Self::Streams].into_iter().find(|kind| kind.name() == name)
    }
}

/// Where a group is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupState {
    Stable,
    /// It has offsets, and no members.
    Empty,
    /// How a coordinator describes a group that does not exist.
    Dead,
    /// Any of the states on the way to an assignment, which differ from kind to kind.
    Unsettled,
}

impl GroupState {
    /// From the name that a broker gives it.
    pub fn of(name: &str) -> Self {
        match name {
            "Stable" => Self::Stable,
            "Empty" => Self::Empty,
            "Dead" => Self::Dead,
            _ => Self::Unsettled,
        }
    }
}
