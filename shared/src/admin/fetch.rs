//! Reads ranges of offsets from their leaders. No group is joined, and nothing is committed.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::{ControlFlow, Range},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use kafka_protocol::messages::{
    FetchRequest, FetchResponse,
    fetch_request::{FetchPartition, FetchTopic},
};

use super::offsets;
use crate::{
    client::{Answers, Call, Cause, Client, Error, Exchange, Partition, Route, text},
    records::{self, Chunk, Isolation, Status},
    schema::ErrorCode,
};

/// How long a partition may be out of reach before it is given up. An election takes about ten seconds.
const PATIENCE: Duration = Duration::from_secs(45);

/// Empty replies in a row after which a partition is looked into.
const IDLE_ROUNDS: u32 = 5;

/// The offsets still to be read, by partition. One that ends at `i64::MAX` is a tail.
pub type Ranges = BTreeMap<i32, Range<i64>>;

/// A read in progress. Each position moves only past what has been handed over, so a retry loses and repeats nothing.
pub struct Sweep {
    client: Client,
    fetch: Fetch,
    /// The partitions that are failing now, and since when.
    failing: BTreeMap<i32, (Duration, Error)>,
    idle_rounds: u32,
    /// Since when no partition has brought anything.
    idle_since: Duration,
    /// The ids that the topic has had during this read. A broker that is behind can still name an earlier one.
    topic_ids: BTreeSet<[u8; 16]>,
    /// Whether the topic was seen not to exist, which is all that brokers without ids can tell.
    was_deleted: bool,
    /// What was skipped or given up.
    pub notes: Vec<String>,
    pub abandoned: Vec<i32>,
}

impl Sweep {
    /// Fetches up to `partition_bytes` of each partition at a time.
    pub fn new(client: &Client, topic: &str, mut ranges: Ranges, isolation: Isolation, partition_bytes: i32) -> Self {
        ranges.retain(|_, range| !range.is_empty());
        let fetch = Fetch { topic: topic.into(), ranges, isolation, partition_bytes, round: 0 };
        Self {
            client: client.clone(),
            fetch,
            failing: BTreeMap::new(),
            idle_rounds: 0,
            idle_since: client.now(),
            topic_ids: client.known_topic_id(topic).into_iter().collect(),
            was_deleted: false,
            notes: Vec::new(),
            abandoned: Vec::new(),
        }
    }

    /// The offsets that are still to be fetched.
    pub fn remaining(&self) -> &Ranges {
        &self.fetch.ranges
    }

    /// Makes a partition go on from another offset, or with an empty range, stop.
    pub fn set(&mut self, partition: i32, range: Range<i64>) {
        if range.is_empty() {
            self.fetch.ranges.remove(&partition)
        } else {
            self.fetch.ranges.insert(partition, range)
        };
    }

    /// Why a partition is being waited for.
    pub fn trouble(&self) -> Option<String> {
        self.failing
            .first_key_value()
            .map(|(partition, (_, error))| format!("waiting for partition {partition}: {error}"))
    }

    /// One Fetch to each leader, all at once. `None` when everything has been read or given up.
    pub async fn next(&mut self) -> Option<Vec<(Chunk, Bytes)>> {
        let keys =
            Vec::from_iter(self.fetch.ranges.keys().map(|&index| Partition::new(self.fetch.topic.clone(), index)));
        keys.first()?;
        let client = self.client.within(Client::TIMEOUT).retrying_for(Duration::from_secs(1));
        self.fetch.round += 1;
        let mut chunks = Vec::new();
        let answers = client.run(&self.fetch, keys).await;
        // Fetch names a topic, so another of the same name would answer too. A read with an end soon fails on that.
        let is_tail = self.fetch.ranges.values().any(|range| range.end == i64::MAX);
        let brought = |answer: &Result<Fetched, Error>| !answer.as_ref().is_ok_and(|it| it.records.is_empty());
        let is_due = is_tail && (answers.values().any(brought) || self.fetch.round.is_multiple_of(5));
        if (is_due || answers.values().any(Result::is_err)) && self.notice_new_topic(&client).await {
            return Some(chunks);
        }
        for (key, answer) in answers {
            let (partition, offsets) = (key.index, self.fetch.ranges[&key.index].clone());
            match answer {
                // A new leader can hold offsets back for a while, which must not pass for the end.
                Ok(Fetched { records, end, .. })
                    if records.is_empty() && end < offsets.end && offsets.end != i64::MAX =>
                {
                    self.recover(&client, key, offsets, Error::kafka(ErrorCode::OFFSET_NOT_AVAILABLE)).await;
                }
                Ok(Fetched { records, aborted, .. }) => {
                    self.failing.remove(&partition);
                    // Only one partition of a reply gets a batch that is over the limit, so the limit follows the batches.
                    self.fetch.partition_bytes = self.fetch.partition_bytes.max(records.len().min(1 << 20) as i32);
                    if let Some(next) = records::next_offset(&records).filter(|&next| next > offsets.start) {
                        self.set(partition, next..offsets.end);
                        chunks.push((Chunk { partition, offsets, aborted }, records));
                    }
                }
                Err(error) => self.recover(&client, key, offsets, error).await,
            }
        }
        if chunks.is_empty() && self.failing.is_empty() {
            self.idle_rounds += 1;
        } else {
            (self.idle_rounds, self.idle_since) = (0, client.now());
        }
        if self.idle_rounds >= IDLE_ROUNDS {
            self.idle_rounds = 0;
            self.end_idle_partitions(&client).await;
        }
        if chunks.is_empty() && !self.failing.is_empty() {
            client.sleep(Duration::from_millis(250)).await;
        }
        Some(chunks)
    }

    /// Leaders that have nothing to give before the end. Either compaction took the last offsets, or the records are in
    /// tiered storage, which can answer empty many times before they arrive.
    async fn end_idle_partitions(&mut self, client: &Client) {
        let bounded = self.fetch.ranges.iter().filter(|(_, range)| range.end < i64::MAX);
        let keys = Vec::from_iter(bounded.map(|(&index, _)| Partition::new(self.fetch.topic.clone(), index)));
        let is_overdue = client.now() - self.idle_since > PATIENCE;
        for (key, local_start) in offsets::local_starts(client, keys).await {
            let why = match local_start {
                Ok(local) if local > self.fetch.ranges[&key.index].start => "tiered storage gave no records".into(),
                Ok(_) | Err(Error::Unsupported { .. }) => {
                    self.set(key.index, 0..0);
                    continue;
                }
                Err(error) => format!("the leader gave no records, and then {error}"),
            };
            if is_overdue {
                self.give_up(key.index, why);
            }
        }
        if self.fetch.ranges.values().any(|range| range.end < i64::MAX) {
            client.sleep(Duration::from_millis(250)).await;
        }
    }

    fn give_up(&mut self, partition: i32, why: impl std::fmt::Display) {
        let offset = self.fetch.ranges.get(&partition).map_or(0, |range| range.start);
        self.notes.push(format!("partition {partition} was not read from offset {offset}: {why}"));
        self.failing.remove(&partition);
        self.abandoned.push(partition);
        self.set(partition, 0..0);
    }

    /// Whether the topic was made again. A tail then begins at the start of the new one, and any other read ends.
    async fn notice_new_topic(&mut self, client: &Client) -> bool {
        let name = self.fetch.topic.clone();
        let Ok(mut metadata) = client.metadata(Some(std::slice::from_ref(&name))).await else { return false };
        let topic = match metadata.topics.remove(&name) {
            Some(Ok(topic)) => topic,
            other => {
                let code = other.and_then(|topic| topic.err()?.code());
                self.was_deleted |= code == Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION);
                return false;
            }
        };
        let was_deleted = std::mem::take(&mut self.was_deleted);
        if !topic.id.map_or(was_deleted, |id| self.topic_ids.insert(id) && self.topic_ids.len() > 1) {
            return false;
        }
        self.failing.clear();
        self.notes.push("the topic was deleted and made again. Its offsets begin anew".into());
        for (partition, range) in self.fetch.ranges.clone() {
            match range.end == i64::MAX && topic.partition(partition).is_some() {
                true => self.set(partition, 0..i64::MAX),
                false => self.give_up(partition, "its topic was deleted"),
            }
        }
        true
    }

    async fn recover(&mut self, client: &Client, key: Partition, offsets: Range<i64>, error: Error) {
        let (partition, now, is_tail) = (key.index, client.now(), offsets.end == i64::MAX);
        if error.code() == Some(ErrorCode::OFFSET_OUT_OF_RANGE)
            && let Some((_, Ok(extent))) = offsets::extents(client, [key]).await.pop_first()
        {
            if extent.start > offsets.start {
                let (first, last) = (offsets.start, extent.start - 1);
                self.notes.push(format!(
                    "offsets {first} to {last} of partition {partition} were deleted before they were read"
                ));
                return self.set(partition, extent.start..offsets.end);
            }
            if is_tail && extent.end < offsets.start {
                self.notes.push(format!(
                    "partition {partition} was cut back or made again, and is read from its start. Records may repeat"
                ));
                return self.set(partition, extent.start..offsets.end);
            }
        }
        let since = self.failing.get(&partition).map_or(now, |failing| failing.0);
        let is_final = error.is_denied()
            || matches!(error, Error::Unsupported { .. } | Error::Refused(_) | Error::Malformed(_))
            || matches!(
                error.cause(),
                Some(Cause::Authentication | Cause::SignInNeeded | Cause::Tls | Cause::WrongCluster)
            )
            || error.code() == Some(ErrorCode::UNSUPPORTED_COMPRESSION_TYPE);
        let may_return = [ErrorCode::LEADER_NOT_AVAILABLE, ErrorCode::UNKNOWN_TOPIC_OR_PARTITION];
        let is_away =
            error.cause().is_some() || error.leaves_doubt() || error.code().is_some_and(|it| may_return.contains(&it));
        if is_final || (now - since > PATIENCE && !(is_away && is_tail)) {
            self.give_up(partition, error);
        } else {
            self.failing.insert(partition, (since, error));
        }
    }
}

/// The exchange that brings the batch with one record in it.
pub async fn exchange_with(client: &Client, partition: Partition, offset: i64) -> Result<Arc<Exchange>, Error> {
    client.run_one(&Fetch::one_batch(&partition, offset), partition).await?;
    client.action().exchanges().pop().ok_or(Error::Missing)
}

/// What a consumer with read_committed finds at an offset.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Next {
    /// Records of the oldest format have no time.
    Record { unix_ms: Option<i64> },
    /// Up to this offset, there are only markers and aborted records.
    NothingBefore(i64),
}

/// Looks for the first record at or after an offset, through a few batches at most. It takes Read on the topic.
pub async fn next_record(client: &Client, partition: &Partition, mut offset: i64) -> Result<Next, Error> {
    for partition_bytes in [1, 64 << 10, 1 << 20] {
        let fetch = Fetch { isolation: Isolation::Committed, partition_bytes, ..Fetch::one_batch(partition, offset) };
        let Fetched { records, aborted, end } = client.run_one(&fetch, partition.clone()).await?;
        let (chunk, mut found) = (Chunk { partition: partition.index, offsets: offset..i64::MAX, aborted }, None);
        let problems = records::read(&records, &chunk, |record| {
            found = (record.status == Status::Data).then_some(record.timestamp);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        // A batch that cannot be read is just what a consumer could be stuck on.
        if found.is_some() || !problems.is_empty() {
            return Ok(Next::Record { unix_ms: found.flatten() });
        }
        offset = records::next_offset(&records).unwrap_or(offset).max(offset);
        if offset >= end {
            break;
        }
    }
    Ok(Next::NothingBefore(offset))
}

impl Fetch {
    fn one_batch(partition: &Partition, offset: i64) -> Self {
        let ranges = [(partition.index, offset..i64::MAX)].into();
        Self { topic: partition.topic.clone(), ranges, isolation: Isolation::Uncommitted, partition_bytes: 1, round: 0 }
    }
}

pub(super) struct Fetch {
    topic: Arc<str>,
    ranges: Ranges,
    isolation: Isolation,
    partition_bytes: i32,
    round: usize,
}

pub(super) struct Fetched {
    records: Bytes,
    aborted: Vec<(i64, i64)>,
    /// How far the leader lets this reader go.
    end: i64,
}

impl Call for Fetch {
    type Key = Partition;
    type Output = Fetched;
    type Request = FetchRequest;
    const NEEDS: &'static str = "Read on the topic";
    // The last version with topic names. Later ones add nothing for a reader without a fetch session.
    const UNTIL: i16 = 12;
    const WAITS: bool = true;

    fn route(&self, partition: &Partition) -> Route {
        Route::Leader(partition.clone())
    }

    fn request(&self, keys: &[Partition], _: i16, client: &Client) -> FetchRequest {
        let partitions = keys.iter().map(|key| {
            let partition =
                FetchPartition::default().with_partition(key.index).with_current_leader_epoch(client.leader_epoch(key));
            partition.with_fetch_offset(self.ranges[&key.index].start).with_partition_max_bytes(self.partition_bytes)
        });
        // Only the first partition with data gets a batch that is over the limits (KIP-74), so each has its turn.
        let mut partitions: Vec<_> = partitions.collect();
        partitions.rotate_left(self.round % keys.len());
        let topic = FetchTopic::default().with_topic(text(&self.topic)).with_partitions(partitions);
        let request = FetchRequest::default().with_max_wait_ms(400).with_min_bytes(1).with_max_bytes(8 << 20);
        request.with_isolation_level(self.isolation as i8).with_topics(vec![topic])
    }

    fn read(&self, _: &[Partition], reply: FetchResponse, _: i16) -> Result<Answers<Partition, Fetched>, Error> {
        Error::check_code(reply.error_code)?;
        let answers = reply.responses.into_iter().flat_map(|topic| topic.partitions).map(|it| {
            let aborted =
                it.aborted_transactions.iter().flatten().map(|it| (it.first_offset, it.producer_id.0)).collect();
            let end = if self.isolation == Isolation::Committed { it.last_stable_offset } else { it.high_watermark };
            let fetched = Fetched { records: it.records.unwrap_or_default(), aborted, end };
            (Partition::new(self.topic.clone(), it.partition_index), Error::check_code(it.error_code).map(|()| fetched))
        });
        Ok(answers.collect())
    }
}
