//! The idempotent producer (KIP-98). It numbers its batches, so one whose reply was lost can be sent again.

use std::{collections::BTreeMap, time::Duration};

use kafka_protocol::messages::{InitProducerIdRequest, InitProducerIdResponse};

use super::{Round, intake};
use crate::{
    client::{Cause, Client, Error, Partition, Route, Speaks, Use},
    records::{Codec, NewRecord, Sequence, write_batch_as},
    schema::ErrorCode,
};

const INIT: Use<InitProducerIdRequest> = Use::new("Write on a topic, or IdempotentWrite on the cluster");
/// How long a batch is tried for, as with Java's `delivery.timeout.ms`.
const DELIVERY: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(250);

pub(in crate::admin) struct Producer {
    client: Client,
    id: (i64, i16),
    codec: Codec,
    /// The number of each partition's next record.
    sequences: BTreeMap<Partition, i32>,
    /// The offset after the last record that each partition took.
    pub ends: BTreeMap<Partition, i64>,
}

impl Producer {
    pub fn speaks() -> Speaks {
        INIT.speaks()
    }

    pub async fn start(client: &Client, codec: Codec) -> Result<Self, Error> {
        let request = |_| InitProducerIdRequest::default().with_transactional_id(None);
        let read = |reply: InitProducerIdResponse| {
            Error::check_code(reply.error_code).map(|()| (reply.producer_id.0, reply.producer_epoch))
        };
        let id = client.within(Client::TIMEOUT).one(INIT, Route::Any, request, read).await?;
        Ok(Self { client: client.clone(), id, codec, sequences: BTreeMap::new(), ends: BTreeMap::new() })
    }

    /// Writes each record once, in order, to the partition that it has. `waiting` is told why it tries again, and gives
    /// whether to go on. After a failure some of them may be there, and this producer is of no more use.
    pub async fn write(
        &mut self,
        (topic, topic_id): (&str, Option<[u8; 16]>),
        records: Vec<NewRecord>,
        batch_weight: usize,
        waiting: &mut impl FnMut(&Error) -> bool,
    ) -> Result<(), Error> {
        let (client, runs) = (self.client.clone(), intake::batches(records, batch_weight));
        for place in 0..runs.values().map(Vec::len).max().unwrap_or(0) {
            let mut round = Round::new(&client, topic, topic_id, self.codec);
            for (&index, run) in runs.iter().filter_map(|(index, runs)| Some((index, runs.get(place)?))) {
                round.batches.insert(index, self.numbered(Partition::new(topic, index), run)?.into());
            }
            let deadline = client.now() + DELIVERY;
            while !round.batches.is_empty() {
                let mut failure = None;
                for (key, answer) in round.send().await {
                    let index = key.index;
                    match answer {
                        Ok(first) => drop(self.ends.insert(key, first + runs[&index][place].len() as i64)),
                        Err(error) if error.code() == Some(ErrorCode::DUPLICATE_SEQUENCE_NUMBER) => {}
                        Err(error) if may_pass(&error) => {
                            failure = Some(error);
                            continue;
                        }
                        Err(error) => return Err(error),
                    }
                    round.batches.remove(&index);
                }
                match failure {
                    Some(error) if client.now() > deadline || !waiting(&error) => return Err(error),
                    Some(_) => client.sleep(PAUSE).await,
                    None => {}
                }
            }
        }
        Ok(())
    }

    fn numbered(&mut self, partition: Partition, run: &[NewRecord]) -> Result<Vec<u8>, Error> {
        let next = self.sequences.entry(partition).or_default();
        let sequence = Sequence { producer: self.id.0, epoch: self.id.1, first: *next };
        // After the largest number comes 0.
        *next = next.wrapping_add(run.len() as i32) & i32::MAX;
        write_batch_as(sequence, run, self.codec).map_err(|error| Error::Invalid(error.to_string()))
    }
}

fn may_pass(error: &Error) -> bool {
    error.leaves_doubt()
        || matches!(error.cause(), Some(Cause::Network | Cause::Bridge | Cause::UnknownNode | Cause::Expiring))
        || matches!(
            error.code(),
            Some(
                ErrorCode::LEADER_NOT_AVAILABLE | ErrorCode::NOT_ENOUGH_REPLICAS | ErrorCode::THROTTLING_QUOTA_EXCEEDED
            )
        )
}
