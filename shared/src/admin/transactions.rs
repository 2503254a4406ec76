//! Transactions as coordinators see them and as partitions see them, and the hanging ones between (KIP-664).

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Step, cluster,
    command::Command,
    plan::{self, Draft, Operation, invalid},
    sight,
};
use crate::{
    client::{
        Answers, Client, Error, Partition, Route, Target,
        dynamic::{Fields, Item, Use, by_topic, values},
    },
    schema::ErrorCode,
    units::{count, duration},
};

const LIST: Use = Use::read("ListTransactions", "Describe on the transactional id");
const DESCRIBE: Use = Use::read("DescribeTransactions", "Describe on the transactional id")
    .by(&[("transactionStates", "transactionalId")]);
const PRODUCERS: Use =
    Use::read("DescribeProducers", "Read on the topic").by(&[("topics", "name"), ("partitions", "partitionIndex")]);
// The last version without a transaction version, which the producer's state does not tell.
const MARK: Use = Use::change("WriteTxnMarkers", "Alter on the cluster").versions(0, 1).by(&[
    ("markers", ""),
    ("topics", ""),
    ("partitions", ""),
]);
pub(super) const USES: &[Use] = &[LIST, DESCRIBE, PRODUCERS, MARK];

/// The default of `transaction.max.timeout.ms`. A coordinator ends every transaction that it knows of before this.
pub const MAX_TIMEOUT_MS: i64 = 15 * 60_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Transaction {
    pub id: String,
    pub coordinator: i32,
    pub state: String,
    pub producer_id: i64,
    pub producer_epoch: i64,
    pub timeout_ms: i64,
    pub started_ms: Option<i64>,
    pub partitions: Vec<Partition>,
}

/// What a partition's leader remembers of an idempotent or transactional producer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Producer {
    pub id: i64,
    pub epoch: i64,
    pub last_sequence: i64,
    pub last_write_ms: Option<i64>,
    pub coordinator_epoch: i64,
    /// Where its open transaction begins.
    pub open_since: Option<i64>,
}

impl Producer {
    /// Whether it has written nothing for longer than a coordinator lets a transaction run.
    fn is_idle(&self, now_ms: i64) -> bool {
        self.last_write_ms.is_none_or(|at| now_ms - at > MAX_TIMEOUT_MS)
    }
}

/// Why one broker does not describe these transactional ids.
pub(super) async fn describe_failures(client: &Client, ids: impl IntoIterator<Item = String>) -> Vec<Error> {
    let items = ids.into_iter().map(|id| Item::new(&id, Route::Any, id.as_str().into()));
    let replies = client.each(DESCRIBE, items.collect(), &|items| json!({"transactionalIds": values(items)})).await;
    replies.into_iter().filter_map(Result::err).collect()
}

/// "No coordinator knows it" is true only if every coordinator answered, and would have told this principal.
async fn check_all_are_listed(client: &Client) -> Result<(), Error> {
    sight::all_transactions(client).await?;
    let metadata = client.metadata(None).await?;
    let is_served = match metadata.topics.get("__transaction_state") {
        Some(Ok(topic)) => topic.partitions.iter().all(|state| state.leader.is_some()),
        _ => {
            cluster::absent_brokers(&metadata).is_empty() && cluster::fenced(client).await.is_ok_and(|it| it.is_empty())
        }
    };
    // Brokers that cannot list the fenced ones still show that the topic does not exist.
    let is_unused = !metadata.topics.contains_key("__transaction_state") && sight::all_topics(client).await.is_ok();
    if is_served || is_unused { Ok(()) } else { invalid("a transaction coordinator may be down") }
}

/// Fails if any broker does, since what is missing from the list would look like it is hanging.
pub async fn list(client: &Client) -> Result<Vec<Transaction>, Error> {
    of_producers(client, &[]).await
}

async fn of_producers(client: &Client, ids: &[i64]) -> Result<Vec<Transaction>, Error> {
    let brokers = Vec::from_iter(client.metadata(Some(&[])).await?.brokers.iter().map(|broker| broker.id));
    let mut listed = Vec::new();
    for (broker, reply) in client.all(LIST, &brokers, json!({"producerIdFilters": ids})).await {
        listed.extend(reply?.list("transactionStates").iter().map(|it| (it.text("transactionalId"), broker)));
    }
    listed.sort();
    let items = listed.iter().map(|(id, broker)| Item::new(id, Route::Node(*broker), id.as_str().into()));
    let described = client.each(DESCRIBE, items.collect(), &|items| json!({"transactionalIds": values(items)})).await;
    let read = |((id, coordinator), reply): ((String, i32), Result<Value, Error>)| {
        reply.map(|it| {
            let topics = it.list("topics").iter();
            let partitions = topics.flat_map(|topic| {
                topic.ids("partitions").into_iter().map(|index| Partition::new(topic.text("topic"), index))
            });
            Transaction {
                id,
                coordinator,
                state: it.text("transactionState"),
                producer_id: it.int("producerId"),
                producer_epoch: it.int("producerEpoch"),
                timeout_ms: it.int("transactionTimeoutMs"),
                started_ms: it.known("transactionStartTimeMs"),
                partitions: partitions.collect(),
            }
        })
    };
    let has_expired = |error: &Error| error.code() == Some(ErrorCode::TRANSACTIONAL_ID_NOT_FOUND);
    listed.into_iter().zip(described).map(read).filter(|it| !it.as_ref().is_err_and(has_expired)).collect()
}

pub async fn producers(client: &Client, mut partitions: Vec<Partition>) -> Answers<Partition, Vec<Producer>> {
    partitions.sort();
    let items = partitions.iter().map(|key| Item::partition(key, Route::Leader(key.clone()), key.index.into()));
    let replies = client
        .each(PRODUCERS, items.collect(), &|items| json!({"topics": by_topic(items, "name", "partitionIndexes")}))
        .await;
    let producer = |it: &Value| Producer {
        id: it.int("producerId"),
        epoch: it.int("producerEpoch"),
        last_sequence: it.int("lastSequence"),
        last_write_ms: it.known("lastTimestamp"),
        coordinator_epoch: it.int("coordinatorEpoch"),
        open_since: it.known("currentTxnStartOffset"),
    };
    partitions
        .into_iter()
        .zip(replies.into_iter().map(|reply| Ok(reply?.list("activeProducers").iter().map(producer).collect())))
        .collect()
}

/// Transactions that are open in one of these partitions, have been idle for too long, and no coordinator will end.
pub async fn hanging(client: &Client, partitions: Vec<Partition>) -> Result<Vec<(Partition, Producer)>, Error> {
    client.negotiated(Target::Any).await?.supported.choose(PRODUCERS.speaks())?;
    let (mut idle, now) = (Vec::new(), client.transport().unix_ms());
    for (key, producers) in producers(client, partitions).await {
        let is_idle = |it: &Producer| it.open_since.is_some() && it.is_idle(now);
        idle.extend(producers?.into_iter().filter(is_idle).map(|producer| (key.clone(), producer)));
    }
    if !idle.is_empty() {
        let known = of_producers(client, &Vec::from_iter(idle.iter().map(|(_, producer)| producer.id))).await?;
        idle.retain(|(key, producer)| {
            !known.iter().any(|it| it.producer_id == producer.id && it.partitions.contains(key))
        });
    }
    if !idle.is_empty() {
        check_all_are_listed(client).await?;
    }
    Ok(idle)
}

/// Writes an abort marker in one partition, behind the coordinator's back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AbortTransaction {
    partition: Partition,
    start_offset: i64,
    producer: Option<Producer>,
}

impl AbortTransaction {
    pub fn new(partition: Partition, start_offset: i64) -> Self {
        Self { partition, start_offset, producer: None }
    }

    async fn find(&self, client: &Client) -> Result<Option<Producer>, Error> {
        let all = producers(client, vec![self.partition.clone()])
            .await
            .into_values()
            .next()
            .unwrap_or(Err(Error::Missing))?;
        Ok(all.into_iter().find(|producer| producer.open_since == Some(self.start_offset)))
    }
}

impl Operation for AbortTransaction {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let (key, start) = (&self.partition, self.start_offset);
        let Some(producer) = self.find(client).await? else {
            return invalid(format!("no open transaction begins at offset {start} of {key}"));
        };
        if let Some(live) = of_producers(client, &[producer.id]).await?.iter().find(|it| it.partitions.contains(key)) {
            return invalid(format!(
                "it is not hanging: it is part of {}, which its coordinator will end. Aborting it here would tear it in two",
                live.id
            ));
        }
        let now = client.transport().unix_ms();
        if let Some(at) = producer.last_write_ms.filter(|_| !producer.is_idle(now)) {
            return invalid(format!(
                "it may be live: its producer wrote {} ago. One that hangs has been idle for {}",
                duration((now - at).max(0)),
                duration(MAX_TIMEOUT_MS)
            ));
        }
        if let Err(error) = check_all_are_listed(client).await {
            return invalid(format!(
                "it cannot be shown to hang, and aborting a live one would tear it in two: {error}"
            ));
        }
        let command =
            Command::new("kafka-transactions").word("abort").option("topic", &key.topic).option("partition", key.index);
        let step = Step::new(
            format!("{key}, producer {}", producer.id),
            format!("open since offset {}", count(start)),
            "aborted",
        );
        self.producer = Some(producer);
        Ok(Draft {
            title: format!("Abort a transaction in {key}"),
            steps: vec![step],
            warnings: vec!["Consumers with read_committed will skip its records for good.".into()],
            confirmation: Some(key.to_string()),
            command: command.option("start-offset", start).to_string(),
            ..Draft::default()
        })
    }

    fn items(&self) -> Vec<plan::Item> {
        vec![plan::Item::partition(&self.partition)]
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        // The marker would abort whatever that producer has open by now.
        let (Some(producer), Ok(Some(_))) = (&self.producer, self.find(client).await) else {
            return vec![invalid("the transaction is no longer seen to be open")];
        };
        let topics = json!([{"name": &*self.partition.topic, "partitionIndexes": [self.partition.index]}]);
        let marker = json!({"producerId": producer.id, "producerEpoch": producer.epoch, "transactionResult": false, "topics": topics, "coordinatorEpoch": producer.coordinator_epoch.max(0)});
        vec![client.one(MARK, Route::Leader(self.partition.clone()), json!({"markers": [marker]})).await.map(drop)]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![self.find(client).await?.is_none()])
    }
}
