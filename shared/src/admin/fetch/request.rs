//! The Fetch request, and what its reply has for each partition.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use kafka_protocol::messages::{
    FetchRequest, FetchResponse,
    fetch_request::{FetchPartition, FetchTopic},
};
use uuid::Uuid;

use super::Ranges;
use crate::{
    client::{Answers, Call, Client, Error, Partition, Route, Speaks, text},
    records::{
        Isolation,
        sieve::{Dropped, Order, Report},
    },
};

/// From this version on, a topic is given by its id (KIP-516).
const BY_ID: i16 = 13;

pub(in crate::admin) struct Fetch {
    client: Client,
    pub(super) topic: Arc<str>,
    /// Holds the read to one topic of this name. Without it, it is the one that Metadata last told of.
    pub(super) topic_id: Option<[u8; 16]>,
    pub(super) ranges: Ranges,
    isolation: Isolation,
    pub(super) partition_bytes: i32,
    pub(super) round: usize,
    /// Of the reply that is about to be read.
    dropped: RefCell<BTreeMap<i32, Dropped>>,
}

pub(in crate::admin) struct Fetched {
    pub records: Bytes,
    pub aborted: Vec<(i64, i64)>,
    /// How far the leader lets this reader go.
    pub end: i64,
    pub dropped: Dropped,
    pub is_by_id: bool,
}

impl Fetch {
    pub(super) fn new(
        client: &Client,
        topic: &str,
        ranges: Ranges,
        isolation: Isolation,
        partition_bytes: i32,
    ) -> Self {
        let (client, topic) = (client.clone(), topic.into());
        Self { client, topic, topic_id: None, ranges, isolation, partition_bytes, round: 0, dropped: <_>::default() }
    }

    /// What one partition has from an offset on, as the broker sends it.
    pub(super) fn at(client: &Client, partition: &Partition, offset: i64, isolation: Isolation, bytes: i32) -> Self {
        let ranges = [(partition.index, offset..i64::MAX)].into();
        Self::new(&client.sieved_by(None), &partition.topic, ranges, isolation, bytes)
    }

    fn id(&self) -> Option<[u8; 16]> {
        self.topic_id.or(self.client.known_topic_id(&self.topic))
    }
}

impl Call for Fetch {
    type Key = Partition;
    type Output = Fetched;
    type Request = FetchRequest;
    const NEEDS: &'static str = "Read on the topic";
    const WAITS: bool = true;

    fn speaks(&self) -> Speaks {
        let all = Speaks::call::<Self>();
        if self.id().is_some() { all } else { all.before(BY_ID) }
    }

    fn route(&self, partition: &Partition) -> Route {
        Route::Leader(partition.clone())
    }

    fn request(&self, keys: &[Partition], version: i16, client: &Client) -> FetchRequest {
        let partitions = keys.iter().map(|key| {
            let partition =
                FetchPartition::default().with_partition(key.index).with_current_leader_epoch(client.leader_epoch(key));
            partition.with_fetch_offset(self.ranges[&key.index].start).with_partition_max_bytes(self.partition_bytes)
        });
        // Only the first partition with data gets a batch that is over the limits (KIP-74), so each has its turn.
        let mut partitions: Vec<_> = partitions.collect();
        partitions.rotate_left(self.round % keys.len());
        let topic = match version {
            ..BY_ID => FetchTopic::default().with_topic(text(&self.topic)),
            _ => FetchTopic::default().with_topic_id(Uuid::from_bytes(self.id().unwrap_or_default())),
        };
        let request = FetchRequest::default().with_max_wait_ms(400).with_min_bytes(1).with_max_bytes(8 << 20);
        request.with_isolation_level(self.isolation as i8).with_topics(vec![topic.with_partitions(partitions)])
    }

    fn order(&self, keys: &[Partition], correlation_id: i32) -> Option<Order> {
        let sieve = self.client.sieve()?.clone();
        let offsets = keys.iter().map(|key| (key.index, self.ranges[&key.index].clone())).collect();
        Some(Order { correlation_id, sieve, offsets })
    }

    fn sieved(&self, report: Report) {
        self.dropped.replace(report.dropped);
    }

    fn read(&self, _: &[Partition], reply: FetchResponse, version: i16) -> Result<Answers<Partition, Fetched>, Error> {
        let mut dropped = self.dropped.take();
        Error::check_code(reply.error_code)?;
        let answers = reply.responses.into_iter().flat_map(|topic| topic.partitions).map(|it| {
            let key = Partition::new(self.topic.clone(), it.partition_index);
            self.client.follow_hint(&key, it.current_leader.leader_id.0, it.current_leader.leader_epoch);
            let aborted = it.aborted_transactions.iter().flatten().map(|it| (it.first_offset, it.producer_id.0));
            let fetched = Fetched {
                aborted: aborted.collect(),
                records: it.records.unwrap_or_default(),
                end: if self.isolation == Isolation::Committed { it.last_stable_offset } else { it.high_watermark },
                dropped: dropped.remove(&key.index).unwrap_or_default(),
                is_by_id: version >= BY_ID,
            };
            (key, Error::check_code(it.error_code).map(|()| fetched))
        });
        Ok(answers.collect())
    }
}
