//! Reading a stretch of a topic once, for a host that has no pages to turn.

use std::collections::BTreeMap;

use super::{Pass, Processor, Start, View, parse_partitions, sieve_of};
use crate::{
    admin::fetch::Ranges,
    client::{Client, Error},
    records::{Isolation, job::Output, search::Condition},
};

/// Which records of a topic are meant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stretch {
    pub topic: String,
    /// As `0,2-4`. Empty is all.
    pub partitions: String,
    pub start: Start,
    /// In milliseconds since 1970.
    pub until: Option<i64>,
    /// Only this many offsets before the end of each partition.
    pub last: Option<i64>,
    pub isolation: Isolation,
    pub conditions: Vec<Condition>,
}

/// The offsets of a stretch, as they are now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bounds {
    pub ranges: Ranges,
    /// The partitions that could not be asked, and why.
    pub left_out: Vec<String>,
    /// What an open transaction hides, if one does.
    pub held_back: Option<String>,
}

impl Stretch {
    /// All that is committed.
    pub fn of(topic: impl Into<String>) -> Self {
        Self {
            topic: topic.into(),
            partitions: String::new(),
            start: Start::Oldest,
            until: None,
            last: None,
            isolation: Isolation::Committed,
            conditions: Vec::new(),
        }
    }

    /// Looks its offsets up.
    pub async fn bounds(&self, client: &Client) -> Result<Bounds, Error> {
        let partitions = parse_partitions(&self.partitions, client.topic(&self.topic).await?.partitions.len())?;
        let mut view = View::open(client, &self.topic, &partitions, self.start, self.isolation).await?;
        let held_back = match self.until {
            Some(until) => view.end_at(client, until).await.map(|()| None)?,
            None => view.held_back(client).await,
        };
        let mut ranges = view.ahead();
        for (range, count) in ranges.values_mut().filter_map(|range| Some((range, self.last?))) {
            range.start = range.start.max(range.end.saturating_sub(count));
        }
        Ok(Bounds { ranges, left_out: view.notes, held_back })
    }

    /// With `follows`, it goes on past the ends of the ranges for good. The processor has to be set up for the topic.
    pub async fn pass(
        &self,
        client: &Client,
        processor: &impl Processor,
        ranges: Ranges,
        output: Output,
        follows: bool,
    ) -> Result<Pass, Error> {
        let client = client.sieved_by(sieve_of(processor, &self.conditions).await?);
        if !follows {
            let start = if client.sieve().is_some() { Pass::wide } else { Pass::new };
            return Ok(start(&client, &self.topic, ranges, self.isolation, output));
        }
        let endless =
            BTreeMap::from_iter(ranges.into_iter().map(|(partition, range)| (partition, range.start..i64::MAX)));
        Ok(Pass::following(&client, &self.topic, endless, self.isolation, output))
    }
}
