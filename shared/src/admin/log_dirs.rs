use std::{collections::BTreeMap, sync::Arc};

use kafka_protocol::messages::{
    DescribeLogDirsRequest, DescribeLogDirsResponse, describe_log_dirs_request::DescribableLogDirTopic,
};

use super::offsets::Total;
use crate::{
    client::{Answers, Call, Client, Error, Metadata, Partition, PartitionState, Route, Topic, text},
    schema::ErrorCode,
};

/// The size of each replica, by broker.
#[derive(Clone, Debug, PartialEq)]
pub struct Disks(pub Answers<i32, BTreeMap<Partition, i64>>);

impl Disks {
    pub fn of_broker(&self, id: i32) -> Total {
        self.0.get(&id).map(|disk| disk.as_ref().map(|sizes| sizes.values().sum())).into_iter().collect()
    }

    pub fn of_cluster(&self) -> Total {
        self.0.values().map(|disk| disk.as_ref().map(|sizes| sizes.values().sum())).collect()
    }

    /// Over all replicas on live brokers.
    pub fn of_topic(&self, topic: &Topic) -> Total {
        let replicas = topic.partitions.iter().flat_map(|state| state.replicas.iter().map(move |&id| (id, state)));
        replicas.filter_map(|(id, state)| self.replica(id, topic, state)).collect()
    }

    pub fn of_leader(&self, topic: &Topic, state: &PartitionState) -> Total {
        state.leader.and_then(|id| self.replica(id, topic, state)).into_iter().collect()
    }

    fn replica(&self, broker: i32, topic: &Topic, state: &PartitionState) -> Option<Result<i64, &Error>> {
        let key = Partition::new(topic.name.clone(), state.index);
        self.0.get(&broker)?.as_ref().map(|sizes| sizes.get(&key).copied()).transpose()
    }
}

/// Asks every live broker about one topic, or about all.
pub async fn disks(client: &Client, metadata: &Metadata, topic: Option<&Topic>) -> Disks {
    Disks(client.run(&Describe(topic), metadata.brokers.iter().map(|broker| broker.id)).await)
}

pub(super) struct Describe<'a>(Option<&'a Topic>);

impl Call for Describe<'_> {
    type Key = i32;
    type Output = BTreeMap<Partition, i64>;
    type Request = DescribeLogDirsRequest;
    const NEEDS: &'static str = "Describe on the cluster";

    fn route(&self, broker: &i32) -> Route {
        Route::Node(*broker)
    }

    fn request(&self, _: &[i32], _: i16, _: &Client) -> DescribeLogDirsRequest {
        DescribeLogDirsRequest::default().with_topics(self.0.map(|topic| {
            let indexes = topic.partitions.iter().map(|state| state.index).collect();
            vec![DescribableLogDirTopic::default().with_topic(text(&topic.name)).with_partitions(indexes)]
        }))
    }

    fn read(
        &self,
        broker: &[i32],
        reply: DescribeLogDirsResponse,
        version: i16,
    ) -> Result<Answers<i32, Self::Output>, Error> {
        Error::check_code(reply.error_code)?;
        // Before v3 a refusal is an empty list. Every broker has at least one log dir.
        if version < 3 && reply.results.is_empty() {
            return Err(Error::kafka(ErrorCode::CLUSTER_AUTHORIZATION_FAILED));
        }
        let mut sizes = BTreeMap::new();
        for topic in reply.results.iter().flat_map(|dir| &dir.topics) {
            let name = Arc::<str>::from(topic.name.as_str());
            let current = topic.partitions.iter().filter(|replica| !replica.is_future_key);
            sizes.extend(current.map(|it| (Partition::new(name.clone(), it.partition_index), it.partition_size)));
        }
        Ok([(broker[0], Ok(sizes))].into())
    }
}
