//! Where partitions start and end, and the offset at a time.

use std::{collections::BTreeMap, sync::Arc};

use kafka_protocol::messages::{
    BrokerId, ListOffsetsRequest, ListOffsetsResponse,
    list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic},
};

use crate::{
    client::{Answers, Call, Client, Error, Partition, Route, Speaks, Topic, text},
    records::Isolation,
};

/// The offsets that a partition holds, from `start` up to but not including `end`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub start: i64,
    pub end: i64,
}

impl Extent {
    /// An upper bound: compaction and transaction markers leave gaps.
    pub fn records(self) -> i64 {
        self.end.saturating_sub(self.start).max(0)
    }
}

/// A sum over things that may not all have answered.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Total {
    /// `None` if nothing could be counted.
    pub sum: Option<i64>,
    /// When set, the sum is a lower bound.
    pub error: Option<Error>,
}

impl Total {
    /// A lower bound, if there is a reason to think that a part was not counted.
    pub fn or_short_of(self, missing: Option<Error>) -> Self {
        Self { error: self.error.or(missing), ..self }
    }
}

impl<'a> FromIterator<Result<i64, &'a Error>> for Total {
    fn from_iter<I: IntoIterator<Item = Result<i64, &'a Error>>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), |total, part| match part {
            Ok(part) => Self { sum: Some(total.sum.unwrap_or(0).saturating_add(part)), ..total },
            Err(error) => Self { error: total.error.or_else(|| Some(error.clone())), ..total },
        })
    }
}

/// The offset of each partition's oldest record.
pub async fn starts(client: &Client, partitions: impl IntoIterator<Item = Partition>) -> Answers<Partition, i64> {
    client.run(&At::START, partitions).await
}

/// The offset that each partition's next record will get.
pub async fn ends(client: &Client, partitions: impl IntoIterator<Item = Partition>) -> Answers<Partition, i64> {
    client.run(&At::END, partitions).await
}

/// The partitions in which an open transaction holds back consumers with read_committed.
pub async fn held_back(client: &Client, ends: &Answers<Partition, i64>) -> Result<Vec<Partition>, Error> {
    let (held, failure) = stable_ends(client, ends).await;
    failure.map_or_else(|| Ok(held.into_keys().collect()), Err)
}

/// Where those partitions end for such consumers, and the first failure if not all of them answered.
pub(crate) async fn stable_ends(
    client: &Client,
    ends: &Answers<Partition, i64>,
) -> (BTreeMap<Partition, i64>, Option<Error>) {
    let written = ends.iter().filter(|(_, end)| end.as_ref().is_ok_and(|&end| end > 0)).map(|(key, _)| key.clone());
    let (mut held, mut failure) = (BTreeMap::new(), None);
    for (key, stable) in client.run(&At(At::END.0, Isolation::Committed), written).await {
        match (stable, ends.get(&key)) {
            (Ok(stable), Some(&Ok(end))) if stable < end => _ = held.insert(key, stable),
            (stable, _) => failure = failure.or(stable.err()),
        }
    }
    (held, failure)
}

/// The start and the end of each partition.
pub async fn extents(client: &Client, partitions: impl IntoIterator<Item = Partition>) -> Answers<Partition, Extent> {
    readable(client, partitions, Isolation::Uncommitted).await
}

/// The first offset at or after a time, or `None` where there is none yet.
pub async fn at_time(
    client: &Client,
    partitions: impl IntoIterator<Item = Partition>,
    unix_ms: i64,
) -> Answers<Partition, Option<i64>> {
    let found = client.run(&At(unix_ms.max(0), Isolation::Uncommitted), partitions).await;
    found.into_iter().map(|(key, offset)| (key, offset.map(|offset| Some(offset).filter(|&it| it >= 0)))).collect()
}

/// As [`at_time`], with the record's own time.
pub(super) async fn first_since(
    client: &Client,
    partitions: impl IntoIterator<Item = Partition>,
    unix_ms: i64,
) -> Answers<Partition, Option<Timed>> {
    client.run(&Timing(At(unix_ms.max(0), Isolation::Uncommitted)), partitions).await
}

/// The record with the highest timestamp (KIP-734).
pub(super) async fn newest(
    client: &Client,
    partitions: impl IntoIterator<Item = Partition>,
) -> Answers<Partition, Option<Timed>> {
    client.run(&Timing(At::NEWEST), partitions).await
}

/// The first offset that is on the broker's own disk. What lies before it is in tiered storage (KIP-405).
pub(super) async fn local_starts(
    client: &Client,
    partitions: impl IntoIterator<Item = Partition>,
) -> Answers<Partition, i64> {
    client.run(&At::LOCAL_START, partitions).await
}

/// Under read_committed, a partition ends where its oldest open transaction begins.
pub async fn readable(
    client: &Client,
    partitions: impl IntoIterator<Item = Partition>,
    isolation: Isolation,
) -> Answers<Partition, Extent> {
    let end = At(At::END.0, isolation);
    // Two requests, since one cannot name a partition twice.
    let partitions: Vec<_> = partitions.into_iter().collect();
    let (starts, ends) = futures::join!(client.run(&At::START, partitions.clone()), client.run(&end, partitions));
    let extent = |start: Result<i64, Error>, end: Result<i64, Error>| Ok(Extent { start: start?, end: end? });
    starts.into_iter().zip(ends.into_values()).map(|((key, start), end)| (key, extent(start, end))).collect()
}

/// An upper bound, since offsets can have gaps.
pub fn records_in(topic: &Topic, extents: &Answers<Partition, Extent>) -> Total {
    topic.keys().filter_map(|key| extents.get(&key)).map(|extent| extent.as_ref().map(|it| it.records())).collect()
}

/// The first offset at or after a timestamp.
pub(super) struct At(i64, Isolation);

impl At {
    const END: Self = Self(-1, Isolation::Uncommitted);
    const START: Self = Self(-2, Isolation::Uncommitted);
    const NEWEST: Self = Self(-3, Isolation::Uncommitted);
    const LOCAL_START: Self = Self(-4, Isolation::Uncommitted);
}

#[derive(Clone, Copy)]
pub(super) struct Timed {
    pub offset: i64,
    pub unix_ms: i64,
}

struct Timing(At);

impl Call for Timing {
    type Key = Partition;
    type Output = Option<Timed>;
    type Request = ListOffsetsRequest;
    const NEEDS: &'static str = At::NEEDS;

    fn speaks(&self) -> Speaks {
        self.0.speaks()
    }

    fn route(&self, partition: &Partition) -> Route {
        self.0.route(partition)
    }

    fn request(&self, keys: &[Partition], version: i16, client: &Client) -> ListOffsetsRequest {
        self.0.request(keys, version, client)
    }

    fn read(
        &self,
        _: &[Partition],
        reply: ListOffsetsResponse,
        _: i16,
    ) -> Result<Answers<Partition, Self::Output>, Error> {
        Ok(answers(reply, |found| Some(found).filter(|found| found.offset >= 0)))
    }
}

fn answers<T>(reply: ListOffsetsResponse, output: fn(Timed) -> T) -> Answers<Partition, T> {
    let answers = reply.topics.into_iter().flat_map(|topic| {
        let name = Arc::<str>::from(topic.name.as_str());
        topic.partitions.into_iter().map(move |it| {
            let found = Error::check_code(it.error_code).map(|()| Timed { offset: it.offset, unix_ms: it.timestamp });
            (Partition::new(name.clone(), it.partition_index), found.map(output))
        })
    });
    answers.collect()
}

impl Call for At {
    type Key = Partition;
    type Output = i64;
    type Request = ListOffsetsRequest;
    const NEEDS: &'static str = "Describe on the topic";

    fn speaks(&self) -> Speaks {
        // Older versions would take these for times.
        Speaks::call::<Self>().since(match self.0 {
            -3 => 7,
            -4 => 8,
            _ => 0,
        })
    }

    fn route(&self, partition: &Partition) -> Route {
        Route::Leader(partition.clone())
    }

    fn request(&self, keys: &[Partition], version: i16, client: &Client) -> ListOffsetsRequest {
        let partition = |key: &Partition| {
            let partition = ListOffsetsPartition::default().with_partition_index(key.index);
            partition.with_current_leader_epoch(client.leader_epoch(key)).with_timestamp(self.0)
        };
        let topics = Partition::by_topic(keys).map(|(name, run)| {
            ListOffsetsTopic::default().with_name(text(name)).with_partitions(run.iter().map(partition).collect())
        });
        let request = ListOffsetsRequest::default()
            .with_replica_id(BrokerId(-1))
            .with_isolation_level(if version >= 2 { self.1 as i8 } else { 0 });
        request.with_topics(topics.collect()).with_timeout_ms(client.timeout_ms())
    }

    fn read(&self, _: &[Partition], reply: ListOffsetsResponse, _: i16) -> Result<Answers<Partition, i64>, Error> {
        Ok(answers(reply, |found| found.offset))
    }
}
