//! Transactions as coordinators see them and as partitions see them, and the hanging ones between (KIP-664).

use std::collections::BTreeMap;

use kafka_protocol::messages::{
    DescribeProducersRequest, DescribeProducersResponse, DescribeTransactionsRequest, DescribeTransactionsResponse,
    ListTransactionsRequest, ListTransactionsResponse, WriteTxnMarkersRequest, WriteTxnMarkersResponse,
    describe_producers_request::TopicRequest,
    describe_producers_response::ProducerState,
    describe_transactions_response::TransactionState,
    write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic},
};
use serde::{Deserialize, Serialize};

use super::{
    Needs, Step, cluster,
    command::Command,
    plan::{self, Draft, Operation, invalid},
    sight,
};
use crate::{
    client::{Answers, Client, Error, Partition, Route, Speaks, Target, Use, known, text},
    schema::{ApiKey, ErrorCode, Operation as Acl, ResourceType},
    units::{count, duration},
};

const LIST: Use<ListTransactionsRequest> = Use::new("Describe on the transactional id");
const DESCRIBE: Use<DescribeTransactionsRequest> = Use::new("Describe on the transactional id");
const PRODUCERS: Use<DescribeProducersRequest> = Use::new("Read on the topic");
// The last version without a transaction version, which the producer's state does not tell.
const MARK: Use<WriteTxnMarkersRequest> = Use::new("Alter on the cluster").versions(1, 1);

pub(super) fn spoken() -> Vec<Speaks> {
    vec![LIST.speaks(), DESCRIBE.speaks(), PRODUCERS.speaks(), MARK.speaks()]
}

/// The default of `transaction.max.timeout.ms`. A coordinator ends every transaction that it knows of before this.
pub const MAX_TIMEOUT_MS: i64 = 15 * 60_000;

/// A transactional id, as its coordinator sees it.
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
    describe(client, ids, &|_| Route::Any).await.into_values().filter_map(Result::err).collect()
}

async fn describe(
    client: &Client,
    ids: impl IntoIterator<Item = String>,
    route: &dyn Fn(&String) -> Route,
) -> Answers<String, TransactionState> {
    let request = |ids: &[String], _| {
        DescribeTransactionsRequest::default().with_transactional_ids(ids.iter().map(|id| text(id)).collect())
    };
    let read = |_: &[String], reply: DescribeTransactionsResponse| {
        let answer =
            |it: TransactionState| (it.transactional_id.to_string(), Error::check_code(it.error_code).and(Ok(it)));
        Ok(reply.transaction_states.into_iter().map(answer).collect())
    };
    client.each(DESCRIBE, ids, route, request, read).await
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
    let request = |_: &[i32], _| {
        ListTransactionsRequest::default().with_producer_id_filters(ids.iter().map(|&id| id.into()).collect())
    };
    let read = |broker: &[i32], reply: ListTransactionsResponse| {
        Error::check_code(reply.error_code)?;
        Ok(Answers::from([(broker[0], Ok(reply.transaction_states))]))
    };
    let mut coordinators = BTreeMap::new();
    for (broker, listed) in client.each(LIST, brokers, |&broker| Route::Node(broker), request, read).await {
        coordinators.extend(listed?.iter().map(|it| (it.transactional_id.to_string(), broker)));
    }
    let mut transactions = Vec::new();
    for (id, state) in describe(client, coordinators.keys().cloned(), &|id| Route::Node(coordinators[id])).await {
        let has_expired = |error: &Error| error.code() == Some(ErrorCode::TRANSACTIONAL_ID_NOT_FOUND);
        if !state.as_ref().is_err_and(has_expired) {
            transactions.push(transaction(state?, coordinators[&id]));
        }
    }
    Ok(transactions)
}

fn transaction(state: TransactionState, coordinator: i32) -> Transaction {
    let partitions =
        state.topics.iter().flat_map(|it| it.partitions.iter().map(|&index| Partition::new(it.topic.as_str(), index)));
    Transaction {
        id: state.transactional_id.to_string(),
        coordinator,
        state: state.transaction_state.to_string(),
        producer_id: state.producer_id.0,
        producer_epoch: state.producer_epoch.into(),
        timeout_ms: state.transaction_timeout_ms.into(),
        started_ms: known(state.transaction_start_time_ms),
        partitions: partitions.collect(),
    }
}

/// What each partition's leader remembers of its producers.
pub async fn producers(client: &Client, partitions: Vec<Partition>) -> Answers<Partition, Vec<Producer>> {
    let request = |keys: &[Partition], _| {
        let topic =
            |(name, run)| TopicRequest::default().with_name(text(name)).with_partition_indexes(Partition::indexes(run));
        DescribeProducersRequest::default().with_topics(Partition::by_topic(keys).map(topic).collect())
    };
    let producer = |it: &ProducerState| Producer {
        id: it.producer_id.0,
        epoch: it.producer_epoch.into(),
        last_sequence: it.last_sequence.into(),
        last_write_ms: known(it.last_timestamp),
        coordinator_epoch: it.coordinator_epoch.into(),
        open_since: known(it.current_txn_start_offset),
    };
    let read = |_: &[Partition], reply: DescribeProducersResponse| {
        let mut answers = Answers::new();
        for topic in reply.topics {
            for it in topic.partitions {
                let producers = it.active_producers.iter().map(producer).collect();
                let answer = Error::check(it.error_code, it.error_message.as_deref()).and(Ok(producers));
                answers.insert(Partition::new(topic.name.as_str(), it.partition_index), answer);
            }
        }
        Ok(answers)
    };
    client.each(PRODUCERS, partitions, |key| Route::Leader(key.clone()), request, read).await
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
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::WriteTxnMarkers).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// The transaction that begins at this offset.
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
        let topic = WritableTxnMarkerTopic::default()
            .with_name(text(&self.partition.topic))
            .with_partition_indexes(vec![self.partition.index]);
        let marker = WritableTxnMarker::default()
            .with_producer_id(producer.id.into())
            .with_producer_epoch(producer.epoch as i16)
            .with_transaction_result(false)
            .with_topics(vec![topic])
            .with_coordinator_epoch(producer.coordinator_epoch.max(0) as i32);
        let request = |_| WriteTxnMarkersRequest::default().with_markers(vec![marker.clone()]);
        let read = |reply: WriteTxnMarkersResponse| {
            let mut results = reply.markers.iter().flat_map(|it| &it.topics).flat_map(|it| &it.partitions);
            Error::check_code(results.next().ok_or(Error::Missing)?.error_code)
        };
        vec![client.one(MARK, Route::Leader(self.partition.clone()), request, read).await]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![self.find(client).await?.is_none()])
    }
}
