//! The plan that deletes a topic's oldest records.

use std::collections::BTreeMap;

use kafka_protocol::messages::{
    DeleteRecordsRequest, DeleteRecordsResponse,
    delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    admin::{
        Needs, Step,
        command::Command,
        configs,
        offsets::{self, Extent},
        plan::{Draft, Fact, Item, Operation, invalid},
    },
    client::{Answers, Call, Client, Error, Partition, Route, text},
    schema::{ApiKey, Operation as Acl, ResourceType},
    units::{count, plural},
};

/// The change that deletes a topic's oldest records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeleteRecords {
    topic: String,
    partition: Option<i32>,
    before: Option<i64>,
    /// The new start of each partition, fixed at the preview so that records written since are spared.
    starts: BTreeMap<i32, i64>,
}

impl DeleteRecords {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::DeleteRecords).with_acl(Acl::DELETE, ResourceType::TOPIC)
    }

    /// Without a partition it takes them all, and without an offset all that they hold.
    pub fn new(topic: impl Into<String>, partition: Option<i32>, before: Option<i64>) -> Self {
        Self { topic: topic.into(), partition, before, starts: BTreeMap::new() }
    }

    fn partitions(&self) -> impl Iterator<Item = Partition> {
        self.starts.keys().map(|&index| Partition::new(&*self.topic, index))
    }
}

impl Operation for DeleteRecords {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let topic = client.topic(&self.topic).await?;
        if let Some(index) = self.partition.filter(|&index| topic.partition(index).is_none()) {
            return Err(Error::Invalid(format!("{} has no partition {index}", self.topic)));
        }
        let policy = configs::of_topic(client, &self.topic, &["cleanup.policy"]).await?.into_values().next();
        if let Some(policy) = policy.filter(|policy| !policy.is_empty() && !policy.contains("delete")) {
            return invalid(format!(
                "its cleanup.policy is {policy}, and Kafka deletes records only where that includes delete"
            ));
        }
        let chosen = topic.keys().filter(|key| self.partition.is_none_or(|index| index == key.index));
        let shown = |it: Extent| format!("starts at {}, up to {}", count(it.start), plural(it.records(), "record"));
        let (mut steps, mut doomed) = (Vec::new(), 0i64);
        self.starts.clear();
        for (partition, extent) in offsets::extents(client, chosen).await {
            let extent = extent?;
            let start = self.before.unwrap_or(extent.end);
            if !(0..=extent.end).contains(&start) {
                return Err(Error::Invalid(format!(
                    "offset {start} is outside {partition}, which ends at {}",
                    extent.end
                )));
            }
            if start > extent.start {
                self.starts.insert(partition.index, start);
                doomed = doomed.saturating_add(start - extent.start);
                steps.push(Step::new(partition, shown(extent), shown(Extent { start, ..extent })));
            }
        }
        if steps.is_empty() {
            return Ok(Draft::nothing("there are no such records to delete"));
        }
        let offsets =
            self.starts.iter().map(|(index, start)| json!({"topic": self.topic, "partition": index, "offset": start}));
        let file = json!({"version": 1, "partitions": Vec::from_iter(offsets)}).to_string();
        let command = Command::new("kafka-delete-records").option("offset-json-file", "delete-records.json");
        let glance = client.retrying_for(std::time::Duration::from_secs(2));
        let (readers, extents) =
            futures::join!(super::Readers::read(client, &self.topic), offsets::extents(&glance, topic.keys()));
        let written = super::writes::sentence(&glance, &topic, &extents).await;
        // Records that came since the preview are spared, unless the person is shown them and agrees.
        let ends = self.partitions().zip(self.starts.values());
        let facts = ends.map(|(key, start)| Fact::drifting(key, format!("deleted before offset {}", count(*start))));
        Ok(Draft {
            title: format!("Delete up to {} from {}", plural(doomed, "record"), self.topic),
            steps,
            facts: Some(facts.chain([readers.fact(&self.topic)]).collect()),
            warnings: vec!["The records are deleted for good.".into(), written, readers.sentence()],
            confirmation: Some(self.topic.clone()),
            command: command.reading("delete-records.json", &file).to_string(),
            ..Draft::default()
        })
    }

    fn items(&self) -> Vec<Item> {
        vec![Item::topic(&self.topic)]
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        client.run(self, self.partitions()).await.into_values().collect()
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let extents = offsets::extents(client, self.partitions()).await.into_values();
        Ok(extents.zip(self.starts.values()).map(|(extent, &start)| extent.is_ok_and(|it| it.start >= start)).collect())
    }
}

impl Call for DeleteRecords {
    type Key = Partition;
    type Output = ();
    type Request = DeleteRecordsRequest;
    const NEEDS: &'static str = "Delete on the topic";

    fn route(&self, partition: &Partition) -> Route {
        Route::Leader(partition.clone())
    }

    fn request(&self, keys: &[Partition], _: i16, client: &Client) -> DeleteRecordsRequest {
        let partitions = keys.iter().filter_map(|key| {
            Some(
                DeleteRecordsPartition::default()
                    .with_partition_index(key.index)
                    .with_offset(*self.starts.get(&key.index)?),
            )
        });
        let topic = DeleteRecordsTopic::default().with_name(text(&self.topic)).with_partitions(partitions.collect());
        DeleteRecordsRequest::default().with_topics(vec![topic]).with_timeout_ms(client.timeout_ms())
    }

    fn read(&self, _: &[Partition], reply: DeleteRecordsResponse, _: i16) -> Result<Answers<Partition, ()>, Error> {
        let results = reply.topics.iter().flat_map(|topic| &topic.partitions);
        Ok(results
            .map(|it| (Partition::new(&*self.topic, it.partition_index), Error::check_code(it.error_code)))
            .collect())
    }
}
