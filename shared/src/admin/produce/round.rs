//! One Produce to each leader, with one batch for each partition.

use std::collections::BTreeMap;

use bytes::Bytes;
use kafka_protocol::messages::{
    ProduceRequest, ProduceResponse,
    produce_request::{PartitionProduceData, TopicProduceData},
};
use uuid::Uuid;

use crate::{
    admin::plan::invalid,
    client::{Answers, Call, Client, Error, Partition, Route, Speaks, Target, text},
    records::Codec,
    schema::ErrorCode,
};

/// From this version on, a topic is given by its id (KIP-516).
const BY_ID: i16 = 13;

pub(in crate::admin) struct Round<'a> {
    client: &'a Client,
    topic: &'a str,
    topic_id: Option<[u8; 16]>,
    codec: Codec,
    pub batches: BTreeMap<i32, Bytes>,
}

impl<'a> Round<'a> {
    pub fn new(client: &'a Client, topic: &'a str, topic_id: Option<[u8; 16]>, codec: Codec) -> Self {
        Self { client, topic, topic_id, codec, batches: BTreeMap::new() }
    }

    /// Fails if the brokers cannot take it.
    pub async fn check_codec(client: &Client, codec: Codec) -> Result<(), Error> {
        match (codec, client.negotiated(Target::Any).await?.supported.choose(versions(codec))) {
            (Codec::Zstd, Err(error)) => invalid(format!("zstd {error}. Choose another codec")),
            _ => Ok(()),
        }
    }

    /// Gives the offset of each batch's first record.
    pub async fn send(&self) -> Answers<Partition, i64> {
        let keys = self.batches.keys().map(|&index| Partition::new(self.topic, index));
        self.client.within(Client::TIMEOUT).run(self, keys).await
    }
}

fn versions(codec: Codec) -> Speaks {
    Speaks::call::<Round>().since(if codec == Codec::Zstd { 7 } else { 0 })
}

impl Call for Round<'_> {
    type Key = Partition;
    type Output = i64;
    type Request = ProduceRequest;
    const NEEDS: &'static str = "Write on the topic";

    fn speaks(&self) -> Speaks {
        if self.topic_id.is_some() { versions(self.codec) } else { versions(self.codec).before(BY_ID) }
    }

    fn route(&self, partition: &Partition) -> Route {
        Route::Leader(partition.clone())
    }

    fn request(&self, keys: &[Partition], version: i16, client: &Client) -> ProduceRequest {
        let data = keys.iter().map(|key| {
            PartitionProduceData::default().with_index(key.index).with_records(self.batches.get(&key.index).cloned())
        });
        let topic = match version {
            ..BY_ID => TopicProduceData::default().with_name(text(self.topic)),
            _ => TopicProduceData::default().with_topic_id(Uuid::from_bytes(self.topic_id.unwrap_or_default())),
        };
        let request = ProduceRequest::default().with_acks(-1).with_timeout_ms(client.timeout_ms());
        request.with_topic_data(vec![topic.with_partition_data(data.collect())])
    }

    fn read(&self, _: &[Partition], reply: ProduceResponse, _: i16) -> Result<Answers<Partition, i64>, Error> {
        // Each of these can come after the leader has appended the batch.
        let doubtful = [
            ErrorCode::NOT_LEADER_OR_FOLLOWER,
            ErrorCode::NOT_ENOUGH_REPLICAS_AFTER_APPEND,
            ErrorCode::KAFKA_STORAGE_ERROR,
        ];
        let answers = reply.responses.iter().flat_map(|topic| &topic.partition_responses).map(|it| {
            let key = Partition::new(self.topic, it.index);
            self.client.follow_hint(&key, it.current_leader.leader_id.0, it.current_leader.leader_epoch);
            let about_record = it.record_errors.first().and_then(|it| it.batch_index_error_message.as_deref());
            let answer = match ErrorCode(it.error_code) {
                code if doubtful.contains(&code) => {
                    Err(Error::Lost(format!("the broker said {code}, maybe after writing")))
                }
                code => Error::check(code.0, about_record.or(it.error_message.as_deref())),
            };
            (key, answer.map(|()| it.base_offset))
        });
        Ok(answers.collect())
    }
}
