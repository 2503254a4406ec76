//! The plan that elects leaders (KIP-460).

use kafka_protocol::messages::{ElectLeadersRequest, ElectLeadersResponse, elect_leaders_request::TopicPartitions};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{metadata_of, state, states};
use crate::{
    admin::{
        Change, Needs, Step,
        command::Command,
        plan::{self, Draft, Operation, sent},
    },
    client::{Answers, Client, Error, Metadata, Partition, PartitionState, Route, Sending, Use, text},
    schema::{ApiKey, ErrorCode, OPEN, Operation as Acl, ResourceType},
    units::plural,
};

pub(super) const ELECT: Use<ElectLeadersRequest> = Use::new("Alter on the cluster").versions(1, OPEN).writing(1);

/// Holds an election wherever it would change the leader.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Elect {
    is_unclean: bool,
    topics: Vec<String>,
    partitions: Vec<Partition>,
}

impl Elect {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::ElectLeaders).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// Hands leadership back to each partition's first replica. With no topics, it takes all.
    pub fn preferred(topics: Vec<String>) -> Self {
        Self { is_unclean: false, topics, partitions: Vec::new() }
    }

    /// Lets a replica that is out of sync lead each partition that has no leader.
    pub fn unclean(topics: Vec<String>) -> Self {
        Self { is_unclean: true, ..Self::preferred(topics) }
    }

    /// Narrows it to these partitions.
    pub fn among(self, partitions: Vec<Partition>) -> Self {
        Self { partitions, ..self }
    }

    /// Why the controller would refuse.
    fn obstacle(&self, state: &PartitionState, metadata: &Metadata) -> Option<String> {
        let is_live = |id: &i32| metadata.brokers.iter().any(|broker| broker.id == *id);
        let first = state.replicas.first()?;
        match self.is_unclean {
            true => (!state.replicas.iter().any(is_live)).then(|| "none of its replicas is on a live broker".into()),
            false if !is_live(first) => Some(format!("its preferred leader, broker {first}, is down")),
            false => {
                (!state.isr.contains(first)).then(|| format!("its preferred leader, broker {first}, is not in sync"))
            }
        }
    }

    fn is_settled(&self, state: &PartitionState) -> bool {
        if self.is_unclean { state.leader.is_some() } else { state.leader.as_ref() == state.replicas.first() }
    }
}

impl Operation for Elect {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let names = Vec::from_iter(self.topics.iter().map(|name| name.as_str().into()));
        let metadata = client.metadata(Some(&names[..]).filter(|names| !names.is_empty())).await?;
        if let Some(Err(error)) = metadata.topics.values().find(|it| it.is_err() && !names.is_empty()) {
            return Err(error.clone());
        }
        let is_chosen = |key: &Partition| self.partitions.is_empty() || self.partitions.contains(key);
        let (mut due, mut left_out) = (Vec::new(), Vec::new());
        for (key, state) in states(&metadata).filter(|(key, state)| is_chosen(key) && !self.is_settled(state)) {
            match self.obstacle(state, &metadata) {
                Some(reason) => left_out.push((key.to_string(), Error::Invalid(reason))),
                None => due.push((key, state)),
            }
        }
        let kind = if self.is_unclean { "unclean" } else { "preferred" };
        if due.is_empty() {
            return Ok(Draft {
                left_out,
                ..Draft::nothing(format!("no partition needs an election of the {kind} kind"))
            });
        }
        self.partitions = due.iter().map(|(key, _)| key.clone()).collect();
        let led_by = |id: Option<&i32>| id.map_or("no leader".into(), |id| format!("led by {id}"));
        let step = |(key, state): &(Partition, &PartitionState)| {
            let after = if self.is_unclean { "led by any live replica".into() } else { led_by(state.replicas.first()) };
            Step::new(key, led_by(state.leader.as_ref()), after)
        };
        let file =
            Vec::from_iter(self.partitions.iter().map(|key| json!({"topic": &*key.topic, "partition": key.index})));
        let command = Command::new("kafka-leader-election")
            .option("election-type", kind)
            .option("path-to-json-file", "election.json");
        Ok(Draft {
            title: format!("Elect {kind} leaders for {}", plural(due.len(), "partition")),
            steps: due.iter().map(step).collect(),
            left_out,
            warnings: Vec::from_iter(
                self.is_unclean
                    .then(|| "Records that the new leader lacks are lost for good, even acknowledged ones.".into()),
            ),
            confirmation: self.is_unclean.then(|| "lose records".into()),
            command: command.reading("election.json", &json!({"partitions": file}).to_string()).to_string(),
            ..Draft::default()
        })
    }

    fn items(&self) -> Vec<plan::Item> {
        self.partitions.iter().map(plan::Item::partition).collect()
    }

    fn only(&self, keep: &dyn Fn(&plan::Item) -> bool) -> Option<Change> {
        let mut kept = self.clone();
        kept.partitions.retain(|key| keep(&plan::Item::partition(key)));
        Some(kept.into())
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let request = |keys: &[Partition], sending: Sending| {
            let topic = |(name, run)| {
                TopicPartitions::default().with_topic(text(name)).with_partitions(Partition::indexes(run))
            };
            ElectLeadersRequest::default()
                .with_election_type(self.is_unclean.into())
                .with_topic_partitions(Some(Partition::by_topic(keys).map(topic).collect()))
                .with_timeout_ms(sending.timeout_ms)
        };
        let read = |_: &[Partition], reply: ElectLeadersResponse| {
            Error::check_code(reply.error_code)?;
            let mut answers = Answers::new();
            for topic in reply.replica_election_results {
                for it in topic.partition_result {
                    let answer = match ErrorCode(it.error_code) {
                        ErrorCode::ELECTION_NOT_NEEDED => Ok(()),
                        _ => Error::check(it.error_code, it.error_message.as_deref()),
                    };
                    answers.insert(Partition::new(topic.topic.as_str(), it.partition_id), answer);
                }
            }
            Ok(answers)
        };
        sent(&client.each(ELECT, self.partitions.clone(), |_| Route::Controller, request, read).await, &self.partitions)
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let metadata = metadata_of(client, self.partitions.iter()).await?;
        Ok(self
            .partitions
            .iter()
            .map(|key| state(&metadata, key).is_some_and(|state| self.is_settled(state)))
            .collect())
    }
}
