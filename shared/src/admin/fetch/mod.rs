//! Reads ranges of offsets from their leaders. No group is joined, and nothing is committed.

mod request;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::{ControlFlow, Range},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;

pub(super) use self::request::Fetch;
use self::request::Fetched;
use super::offsets;
use crate::{
    client::{Cause, Client, Error, Exchange, Partition, Topic},
    records::{self, Chunk, Isolation, Status, sieve::Dropped},
    schema::ErrorCode,
};

/// How long a partition may be out of reach before it is given up. An election takes about ten seconds.
const PATIENCE: Duration = Duration::from_secs(45);

/// Empty replies in a row after which a partition is looked into.
const IDLE_ROUNDS: u32 = 5;

/// How often a tail looks whether its topic has more partitions.
const TOPIC_CHECK: Duration = Duration::from_secs(2);

/// The offsets still to be read, by partition. One that ends at `i64::MAX` is a tail.
pub type Ranges = BTreeMap<i32, Range<i64>>;

/// One partition's part of a reply.
#[derive(Clone)]
pub(super) struct Brought {
    pub chunk: Chunk,
    pub records: Bytes,
    pub dropped: Dropped,
}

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
    /// When the topic was last described.
    checked_at: Duration,
    /// For a tail of all partitions, how many those are.
    followed: Option<usize>,
    pub(super) was_made_again: bool,
    /// What was skipped or given up.
    pub notes: Vec<String>,
    pub abandoned: Vec<i32>,
    /// The notes on those.
    pub(super) given_up: Vec<String>,
}

impl Sweep {
    /// Fetches up to `partition_bytes` of each partition at a time.
    pub fn new(client: &Client, topic: &str, mut ranges: Ranges, isolation: Isolation, partition_bytes: i32) -> Self {
        ranges.retain(|_, range| !range.is_empty());
        let tails = ranges.values().filter(|range| range.end == i64::MAX).count();
        let fetch = Fetch::new(client, topic, ranges, isolation, partition_bytes);
        Self {
            client: client.clone(),
            fetch,
            failing: BTreeMap::new(),
            idle_rounds: 0,
            idle_since: client.now(),
            topic_ids: client.known_topic_id(topic).into_iter().collect(),
            was_deleted: false,
            checked_at: client.now(),
            followed: client.known_partition_count(topic).filter(|&count| count == tails),
            was_made_again: false,
            notes: Vec::new(),
            abandoned: Vec::new(),
            given_up: Vec::new(),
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

    /// From now on, replies that have records in bulk are left out of the log.
    pub(super) fn stop_logging_records(&mut self) {
        self.client = self.client.in_bulk();
    }

    /// Why a partition is being waited for.
    pub fn trouble(&self) -> Option<String> {
        self.failing
            .first_key_value()
            .map(|(partition, (_, error))| format!("waiting for partition {partition}: {error}"))
    }

    /// One Fetch to each leader, all at once. `None` when everything has been read or given up.
    pub async fn next(&mut self) -> Option<Vec<(Chunk, Bytes)>> {
        Some(self.bring().await?.into_iter().map(|it| (it.chunk, it.records)).collect())
    }

    /// As [`Self::next`], with what the sieve took out.
    pub(super) async fn bring(&mut self) -> Option<Vec<Brought>> {
        let keys =
            Vec::from_iter(self.fetch.ranges.keys().map(|&index| Partition::new(self.fetch.topic.clone(), index)));
        keys.first()?;
        let client = self.client.within(Client::TIMEOUT).retrying_for(Duration::from_secs(1));
        self.fetch.round += 1;
        self.fetch.topic_id = self.fetch.topic_id.or(client.known_topic_id(&self.fetch.topic));
        self.topic_ids.extend(self.fetch.topic_id);
        let mut chunks = Vec::new();
        let answers = client.run(&self.fetch, keys).await;
        // Up to v12 Fetch names a topic, so another of that name would answer too. A read with an end soon fails on that.
        let is_tail = self.fetch.ranges.values().any(|range| range.end == i64::MAX);
        let is_in_doubt = |it: &Fetched| !it.is_by_id && !it.records.is_empty();
        let is_due =
            is_tail && (answers.values().flatten().any(is_in_doubt) || client.now() > self.checked_at + TOPIC_CHECK);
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
                Ok(Fetched { records, aborted, dropped, .. }) => {
                    self.failing.remove(&partition);
                    // Only one partition of a reply gets a batch that is over the limit, so the limit follows the batches.
                    self.fetch.partition_bytes = self.fetch.partition_bytes.max(records.len().min(1 << 20) as i32);
                    if let Some(next) = records::next_offset(&records).filter(|&next| next > offsets.start) {
                        self.set(partition, next..offsets.end);
                        chunks.push(Brought { chunk: Chunk { partition, offsets, aborted }, records, dropped });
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
        self.given_up.extend(self.notes.last().cloned());
        self.failing.remove(&partition);
        self.abandoned.push(partition);
        self.set(partition, 0..0);
    }

    /// Whether the topic was made again. A tail then begins at the start of the new one, and any other read ends.
    async fn notice_new_topic(&mut self, client: &Client) -> bool {
        let name = self.fetch.topic.clone();
        self.checked_at = client.now();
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
            self.follow_new_partitions(&topic);
            return false;
        }
        (self.fetch.topic_id, self.was_made_again) = (topic.id, true);
        self.failing.clear();
        self.notes.push("the topic was deleted and made again. Its offsets begin anew".into());
        for (partition, range) in self.fetch.ranges.clone() {
            match range.end == i64::MAX && topic.partition(partition).is_some() {
                true => self.set(partition, 0..i64::MAX),
                false => self.give_up(partition, "its topic was deleted"),
            }
        }
        self.followed = self.followed.map(|count| count.min(topic.partitions.len()));
        self.follow_new_partitions(&topic);
        true
    }

    fn follow_new_partitions(&mut self, topic: &Topic) {
        let Some(count) = self.followed.filter(|&count| count < topic.partitions.len()) else { return };
        self.followed = Some(topic.partitions.len());
        topic.partitions[count..].iter().for_each(|added| self.set(added.index, 0..i64::MAX));
        self.notes.push(format!("the topic has grown to {} partitions, and all are followed", topic.partitions.len()));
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
        let may_return =
            [ErrorCode::LEADER_NOT_AVAILABLE, ErrorCode::UNKNOWN_TOPIC_OR_PARTITION, ErrorCode::UNKNOWN_TOPIC_ID];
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
    client.run_one(&Fetch::at(client, &partition, offset, Isolation::Uncommitted, 1), partition).await?;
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
        let fetch = Fetch::at(client, partition, offset, Isolation::Committed, partition_bytes);
        let Fetched { records, aborted, end, .. } = client.run_one(&fetch, partition.clone()).await?;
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
