//! Copying any number of records: from a topic or a file, to a topic of any cluster or back to where they failed.
//!
//! It is a plan like any other, previewed and checked again before it is applied. It has a type of its own since it
//! takes two clusters, and since it can be stopped, stored and taken up again.

mod preview;
mod run;
mod schema_ids;
mod source;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::{
    preview::Preview,
    run::{Course, Ending},
    source::{Ends, Pieces},
};
use super::fetch::Ranges;
use crate::{
    records::{
        Codec, Isolation, NewRecord,
        dead_letter::{self, DeadLetter},
        partition_for,
        search::Condition,
        work::Format,
    },
    units::{count, plural},
};

/// What is to be copied, and how far that has come. It holds no records, and is what a host stores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Transfer {
    pub source: Source,
    pub destination: Destination,
    pub options: Options,
    /// What is still to be read, by partition. A file has its lines as the offsets of partition 0.
    pub remaining: Ranges,
    pub copied: u64,
    /// What was being written when it was last heard of, and so may be there already.
    pub in_doubt: Ranges,
    /// What has been written again after that, in words.
    pub repeats: Vec<String>,
    /// What could not be read, and so is not in the copy.
    pub gaps: Vec<String>,
    /// The topics that it may write to, as the last preview found them.
    targets: BTreeMap<String, Target>,
}

/// Where the records come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Source {
    Topic(Box<Selection>),
    /// JSON Lines, by the file's name.
    File(String),
}

/// Which records of a topic's ranges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Selection {
    pub topic: String,
    topic_id: Option<[u8; 16]>,
    pub isolation: Isolation,
    /// Of the key and of the value, for the conditions and the edit.
    pub formats: [Format; 2],
    pub conditions: Vec<Condition>,
    /// The partitions and offsets of the records, where they were picked one by one.
    pub only: Option<BTreeSet<(i32, i64)>>,
    /// A jq expression that is given each record as a search is, and gives it back changed.
    pub edit: Option<String>,
}

/// Where the records go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Destination {
    Topic(String),
    /// Each to the topic that its dead-letter headers name.
    Origin {
        keeps_headers: bool,
    },
}

/// How the records are written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Options {
    /// Otherwise a record goes by its key. A dead letter's own partition is the one that it failed in.
    pub keeps_partitions: bool,
    pub keeps_times: bool,
    pub codec: Codec,
    pub records_per_second: Option<std::num::NonZeroU32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    id: Option<[u8; 16]>,
    partitions: usize,
    batch_weight: usize,
}

impl Selection {
    /// All records that are committed, of the topic that has this name and id now.
    pub fn new(topic: &crate::client::Topic) -> Self {
        Self {
            topic: topic.name.to_string(),
            topic_id: topic.id,
            isolation: Isolation::Committed,
            formats: <_>::default(),
            conditions: Vec::new(),
            only: None,
            edit: None,
        }
    }
}

impl Options {
    /// With no limit on the rate.
    pub fn new(keeps_partitions: bool, keeps_times: bool, codec: Codec) -> Self {
        Self { keeps_partitions, keeps_times, codec, records_per_second: None }
    }
}

impl Transfer {
    /// The topics that it may write to, as the last preview found them.
    pub fn target_topics(&self) -> Vec<String> {
        self.targets.keys().cloned().collect()
    }

    /// One that has not begun.
    pub fn new(source: Source, mut ranges: Ranges, destination: Destination, options: Options) -> Self {
        ranges.retain(|_, range| !range.is_empty());
        Self {
            source,
            destination,
            options,
            remaining: ranges,
            copied: 0,
            in_doubt: Ranges::new(),
            repeats: Vec::new(),
            gaps: Vec::new(),
            targets: BTreeMap::new(),
        }
    }

    /// `Copy orders to orders-backup`
    pub fn title(&self) -> String {
        match (&self.source, &self.destination) {
            (Source::Topic(it), Destination::Topic(topic)) => format!("Copy {} to {topic}", it.topic),
            (Source::File(name), Destination::Topic(topic)) => format!("Import {name} into {topic}"),
            (Source::Topic(it), Destination::Origin { .. }) => {
                format!("Replay {} to where its records failed", it.topic)
            }
            (Source::File(name), Destination::Origin { .. }) => format!("Replay {name} to where its records failed"),
        }
    }

    /// How far it got, and what may repeat if it goes on.
    pub fn standing(&self) -> String {
        let left = match self.source {
            Source::Topic(_) => format!("{} left to read", plural(super::browse::span(&self.remaining), "offset")),
            Source::File(_) => format!("line {} is next", count(self.remaining.get(&0).map_or(0, |it| it.start))),
        };
        let doubts = self
            .doubts()
            .map(|place| format!(" Records from {place} may have been written too, and would then repeat."));
        format!("{} copied, and {left}.{}", plural(self.copied, "record"), doubts.collect::<String>())
    }

    fn doubts(&self) -> impl Iterator<Item = String> {
        self.in_doubt.iter().map(|(partition, range)| {
            let (first, last) = (range.start, range.end - 1);
            match self.source {
                Source::Topic(_) => format!("offsets {first} to {last} of partition {partition}"),
                Source::File(_) => format!("lines {first} to {last}"),
            }
        })
    }

    fn name_of(&self, partition: i32, offset: i64) -> String {
        match self.source {
            Source::Topic(_) => format!("offset {offset} of partition {partition}"),
            Source::File(_) => format!("line {offset}"),
        }
    }

    /// The record's topic, and the record as it is for that. `None` for a dead letter that names no origin.
    fn addressed(&self, mut record: NewRecord) -> Option<(String, NewRecord)> {
        record.timestamp = record.timestamp.filter(|_| self.options.keeps_times);
        match &self.destination {
            Destination::Topic(topic) => Some((topic.clone(), record)),
            Destination::Origin { keeps_headers } => {
                let letter = DeadLetter::of(&record.headers)?;
                record.partition = letter.place.map(|(partition, _)| partition);
                record.headers.retain(|header| *keeps_headers || !dead_letter::is_added(header));
                Some((letter.topic, record))
            }
        }
    }

    /// Those with no key that came from one partition go to one, which keeps their order.
    fn partition_of(&self, record: &NewRecord, target: &Target) -> i32 {
        match (record.partition, &record.key) {
            (Some(own), _) if self.options.keeps_partitions => own,
            (_, Some(key)) => partition_for(&key.0, target.partitions),
            (own, None) => own.unwrap_or(0).rem_euclid(target.partitions.max(1) as i32),
        }
    }
}
