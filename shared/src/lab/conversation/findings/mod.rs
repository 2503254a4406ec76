//! What is worth mending in a conversation. Each rule sees every exchange once, in the order of time.

mod commits;
mod producing;
mod reach;
mod rebalances;
mod refusals;
mod storms;

use serde::Serialize;

use super::{Client, Turn};

/// How many exchanges a finding points to.
const MAX_EVIDENCE: usize = 8;
const BURST_SECONDS: i64 = 10;

/// The kinds of finding, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    UnreachedAddress,
    RemovedVersion,
    Rebalance,
    Retries,
    Throttled,
    ConnectionStorm,
    MetadataStorm,
    WeakAcks,
    CommitPerRecord,
    TinyBatches,
    Uncompressed,
}

/// A fault of one client or one group.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    pub rule: Rule,
    /// The client's id, or for a rebalance the group's.
    pub subject: String,
    pub title: String,
    /// What was seen.
    pub detail: String,
    /// What it costs, and what to change.
    pub advice: &'static str,
    /// The name of the lesson that explains it.
    pub lesson: &'static str,
    /// The places of the first exchanges that show it.
    pub evidence: Vec<usize>,
}

impl Rule {
    fn lesson(self) -> &'static str {
        match self {
            Self::UnreachedAddress | Self::MetadataStorm => "leaders",
            Self::RemovedVersion | Self::ConnectionStorm => "negotiation",
            Self::Rebalance => "rebalances",
            Self::Retries => "epochs",
            Self::WeakAcks => "idempotence",
            Self::CommitPerRecord => "groups",
            Self::Throttled | Self::TinyBatches | Self::Uncompressed => "batches",
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::UnreachedAddress => {
                "A client dials the address that the broker advertises, and not the one it began with. If it cannot reach that one, change advertised.listeners. A capture that leaves that address out looks the same."
            }
            Self::RemovedVersion => {
                "Kafka 4 closes the connection on these. Upgrade the client, or let it negotiate versions, before you upgrade the brokers."
            }
            Self::Rebalance => {
                "Partitions that move are not read meanwhile. If members restart, give each a group.instance.id. If one is slow between polls, lower max.poll.records or raise max.poll.interval.ms."
            }
            Self::Retries => {
                "A few retries are normal when a leader moves. Without enable.idempotence, a write that is sent again can be stored twice or out of order."
            }
            Self::Throttled => {
                "The client is over a quota, and the broker makes it wait. Raise the quota, or send less."
            }
            Self::ConnectionStorm => {
                "Each connection repeats the handshake. Make one client and keep it, rather than one for each record."
            }
            Self::MetadataStorm => {
                "A client needs Metadata only when a leader moves. Raise metadata.max.age.ms (librdkafka: topic.metadata.refresh.interval.ms), and look for a topic that does not exist."
            }
            Self::WeakAcks => "Records can be lost with no error when a broker fails. Set acks=all.",
            Self::CommitPerRecord => "Each commit is a replicated write. Commit once for each poll, or on a timer.",
            Self::TinyBatches => {
                "Each batch has a header of 61 bytes, and is compressed alone. Raise linger.ms, and do not wait for each record before you send the next."
            }
            Self::Uncompressed => "Set compression.type to lz4 or zstd, unless the values are compressed already.",
        }
    }

    /// `title` follows the subject's name.
    fn found(self, subject: &str, title: &str, detail: String, evidence: &[usize]) -> Finding {
        Finding {
            rule: self,
            subject: subject.into(),
            title: format!("{subject} {title}"),
            detail,
            advice: self.advice(),
            lesson: self.lesson(),
            evidence: evidence.iter().copied().take(MAX_EVIDENCE).collect(),
        }
    }
}

#[derive(Default)]
pub(super) struct Rules {
    commits: commits::Commits,
    producers: producing::Producers,
    reach: reach::Reach,
    groups: rebalances::Groups,
    refusals: refusals::Refusals,
    storms: storms::Storms,
}

impl Rules {
    pub fn see(&mut self, turn: &Turn) {
        self.commits.see(turn);
        self.producers.see(turn);
        self.reach.see(turn);
        self.groups.see(turn);
        self.refusals.see(turn);
        self.storms.see(turn);
    }

    pub fn finish(self, clients: &[Client], brokers: &[String]) -> Vec<Finding> {
        let mut findings = [
            self.commits.finish(clients),
            self.producers.finish(clients),
            self.reach.finish(clients, brokers),
            self.groups.finish(),
            self.refusals.finish(clients),
            self.storms.finish(clients),
        ]
        .concat();
        findings.sort_by_key(|finding| finding.rule);
        findings
    }
}

/// Exchanges that have something in common, in the order of time.
#[derive(Default)]
struct Seen {
    places: Vec<usize>,
    times_us: Vec<i64>,
}

impl Seen {
    fn add(&mut self, turn: &Turn) {
        if self.places.last() != Some(&turn.place) {
            self.places.push(turn.place);
            self.times_us.push(turn.entry.time_us);
        }
    }

    fn count(&self) -> usize {
        self.places.len()
    }

    /// The most that fall within [`BURST_SECONDS`].
    fn burst(&self) -> &[usize] {
        let from = |first: usize| {
            let end_us = self.times_us[first].saturating_add(BURST_SECONDS * 1_000_000);
            &self.places[first..self.times_us.partition_point(|&time| time <= end_us)]
        };
        (0..self.count()).rev().map(from).max_by_key(|places| places.len()).unwrap_or_default()
    }
}

fn times(count: usize) -> String {
    if count == 1 { "once".into() } else { crate::units::plural(count, "time") }
}

/// `a, b (3 times)`
fn tally<'a>(counts: impl IntoIterator<Item = (&'a String, &'a usize)>) -> String {
    let with_count =
        |(what, &count): (&String, &usize)| if count == 1 { what.clone() } else { format!("{what} ({count} times)") };
    crate::units::some_of(counts.into_iter().map(with_count))
}
