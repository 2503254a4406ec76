//! Reads ranges of offsets from their leaders. No group is joined, and nothing is committed.

use std::{collections::BTreeMap, ops::Range, sync::Arc, time::Duration};

use bytes::Bytes;
use kafka_protocol::messages::{
    FetchRequest, FetchResponse,
    fetch_request::{FetchPartition, FetchTopic},
};

use super::offsets;
use crate::{
    client::{Answers, Call, Client, Error, Exchange, Partition, Route, text},
    records::{self, Chunk, Isolation},
    schema::ErrorCode,
};

/// How long a partition may be out of reach before it is given up. An election takes about ten seconds.
const PATIENCE: Duration = Duration::from_secs(45);

/// The offsets still to be read, by partition. One that ends at `i64::MAX` is a tail.
pub type Ranges = BTreeMap<i32, Range<i64>>;

/// A read in progress. Each position moves only past what has been handed over, so a retry loses and repeats nothing.
pub struct Sweep {
    client: Client,
    fetch: Fetch,
    /// The partitions that are failing now, and since when.
    failing: BTreeMap<i32, (Duration, Error)>,
    idle_rounds: u32,
    /// What was skipped or given up.
    pub notes: Vec<String>,
    pub abandoned: Vec<i32>,
}

impl Sweep {
    pub fn new(client: &Client, topic: &str, mut ranges: Ranges, isolation: Isolation, partition_bytes: i32) -> Self {
        ranges.retain(|_, range| !range.is_empty());
        let fetch = Fetch { topic: topic.into(), ranges, isolation, partition_bytes, round: 0 };
        Self {
            client: client.clone(),
            fetch,
            failing: BTreeMap::new(),
            idle_rounds: 0,
            notes: Vec::new(),
            abandoned: Vec::new(),
        }
    }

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
        for (key, answer) in client.run(&self.fetch, keys).await {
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
                    if let Some(next) = records::next_offset(&records).filter(|&next| next > offsets.start) {
                        self.set(partition, next..offsets.end);
                        chunks.push((Chunk { partition, offsets, aborted }, records));
                    }
                }
                Err(error) => self.recover(&client, key, offsets, error).await,
            }
        }
        self.idle_rounds = if chunks.is_empty() && self.failing.is_empty() { self.idle_rounds + 1 } else { 0 };
        if self.idle_rounds > 4 {
            // The leaders have nothing before the end: compaction took the last offsets.
            self.fetch.ranges.retain(|_, range| range.end == i64::MAX);
        }
        if chunks.is_empty() && !self.failing.is_empty() {
            client.sleep(Duration::from_millis(250)).await;
        }
        Some(chunks)
    }

    async fn recover(&mut self, client: &Client, key: Partition, offsets: Range<i64>, error: Error) {
        let (partition, now) = (key.index, client.now());
        if error.code() == Some(ErrorCode::OFFSET_OUT_OF_RANGE)
            && let Some((_, Ok(extent))) = offsets::extents(client, [key]).await.pop_first()
            && extent.start > offsets.start
        {
            self.notes.push(format!(
                "offsets {} to {} of partition {partition} were deleted before they were read",
                offsets.start,
                extent.start - 1
            ));
            return self.set(partition, extent.start..offsets.end);
        }
        let since = self.failing.get(&partition).map_or(now, |failing| failing.0);
        let is_final = error.is_denied()
            || matches!(error, Error::Unsupported { .. } | Error::Refused(_) | Error::Malformed(_))
            || error.code() == Some(ErrorCode::UNSUPPORTED_COMPRESSION_TYPE);
        let is_away =
            error.cause().is_some() || error.leaves_doubt() || error.code() == Some(ErrorCode::LEADER_NOT_AVAILABLE);
        if is_final || (now - since > PATIENCE && !(is_away && offsets.end == i64::MAX)) {
            self.notes.push(format!("partition {partition} was not read from offset {}: {error}", offsets.start));
            self.failing.remove(&partition);
            self.abandoned.push(partition);
            self.set(partition, 0..0);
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

/// The time of the first record at or after an offset.
pub(super) async fn time_at(client: &Client, partition: &Partition, offset: i64) -> Option<i64> {
    let fetched = client.run_one(&Fetch::one_batch(partition, offset), partition.clone()).await.ok()?;
    let (chunk, mut time) =
        (Chunk { partition: partition.index, offsets: offset..i64::MAX, aborted: Vec::new() }, None);
    records::read(&fetched.records, &chunk, |record| {
        time = record.timestamp;
        std::ops::ControlFlow::Break(())
    });
    time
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
