//! How a group, or one of its partitions, is doing.

use serde::Serialize;

/// The worst sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// The commit is beyond the log's end.
    PastEnd,
    /// It has a member and unread records, and its commit stands.
    Stuck,
    /// The whole group has stopped committing.
    Stalled,
    /// The partition has no leader.
    Offline,
    /// It commits, but slower than records arrive.
    FallingBehind,
    /// Its members keep changing, or it does not settle.
    Rebalancing,
    /// It has read all that an open transaction lets it.
    Blocked,
    /// It has a backlog that is not seen to grow or shrink.
    Behind,
    /// There are unread records, and nobody to read them.
    NoMember,
    /// Something could not be read, or has not been watched for long enough.
    Unknown,
    /// It has a backlog that shrinks.
    CatchingUp,
    /// It reads records soon after they are written.
    KeepingUp,
    /// It has no members, and nothing to read.
    Idle,
}

impl Status {
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::PastEnd => ("past-end", "Past the end"),
            Self::Stuck => ("stuck", "Stuck"),
            Self::Stalled => ("stalled", "Stalled"),
            Self::Offline => ("offline", "No leader"),
            Self::FallingBehind => ("falling-behind", "Falling behind"),
            Self::Rebalancing => ("rebalancing", "Rebalancing"),
            Self::Blocked => ("blocked", "Blocked"),
            Self::Behind => ("behind", "Behind"),
            Self::NoMember => ("no-member", "No member"),
            Self::Unknown => ("unknown", "Cannot tell"),
            Self::CatchingUp => ("catching-up", "Catching up"),
            Self::KeepingUp => ("keeping-up", "Keeping up"),
            Self::Idle => ("idle", "Idle"),
        }
    }

    /// As JSON and metrics have it.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// As people read it.
    pub fn label(self) -> &'static str {
        self.words().1
    }

    /// Whether a health rule raises a finding for it.
    pub fn is_alarm(self) -> bool {
        self <= Self::Rebalancing
    }

    /// Whether it is being read, and has more to read than it has just been given.
    pub(in crate::health) fn has_backlog(self) -> bool {
        matches!(self, Self::FallingBehind | Self::Behind | Self::CatchingUp)
    }
}
