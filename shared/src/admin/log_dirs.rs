//! What brokers hold on disk.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use kafka_protocol::messages::{
    DescribeLogDirsRequest, DescribeLogDirsResponse, describe_log_dirs_request::DescribableLogDirTopic,
};

use super::{configs, offsets::Total};
use crate::{
    client::{Answers, Call, Cause, Client, Error, Metadata, Partition, PartitionState, Route, Topic, text},
    schema::{ConfigResource, ErrorCode},
};

/// The size of each replica, by broker.
#[derive(Clone, Debug, PartialEq)]
pub struct Disks(pub Answers<i32, BTreeMap<Partition, i64>>);

impl Disks {
    /// The bytes on one broker.
    pub fn of_broker(&self, id: i32) -> Total {
        self.0.get(&id).map(|disk| disk.as_ref().map(|sizes| sizes.values().sum())).into_iter().collect()
    }

    /// The bytes on all brokers.
    pub fn of_cluster(&self) -> Total {
        self.0.values().map(|disk| disk.as_ref().map(|sizes| sizes.values().sum())).collect()
    }

    /// Over all replicas. One on a broker that is down cannot be measured, and makes it a lower bound.
    pub fn of_topic(&self, topic: &Topic) -> Total {
        let replicas = topic.partitions.iter().flat_map(|state| state.replicas.iter().map(move |&id| (id, state)));
        let absent = replicas.clone().find(|(id, _)| !self.0.contains_key(id));
        let down = absent.map(|(id, _)| Error::unreachable(Cause::Network, format!("broker {id} is down")));
        Total::from_iter(replicas.filter_map(|(id, state)| self.replica(id, topic, state))).or_short_of(down)
    }

    /// The bytes of a partition's leader.
    pub fn of_leader(&self, topic: &Topic, state: &PartitionState) -> Total {
        state.leader.and_then(|id| self.replica(id, topic, state)).into_iter().collect()
    }

    /// What a new replica would have to copy.
    pub fn largest(&self, partition: &Partition) -> Option<i64> {
        self.0.values().flatten().filter_map(|sizes| sizes.get(partition).copied()).max()
    }

    /// From what [`dirs`] gave.
    pub fn of_dirs(dirs: &Answers<i32, Vec<LogDir>>) -> Self {
        let sizes = |dirs: &Vec<LogDir>| dirs.iter().flat_map(|dir| dir.replicas.clone()).collect();
        Self(dirs.iter().map(|(&id, dirs)| (id, dirs.as_ref().map(sizes).map_err(Error::clone))).collect())
    }

    fn replica(&self, broker: i32, topic: &Topic, state: &PartitionState) -> Option<Result<i64, &Error>> {
        let key = Partition::new(topic.name.clone(), state.index);
        self.0.get(&broker)?.as_ref().map(|sizes| sizes.get(&key).copied()).transpose()
    }
}

/// Asks every live broker about one topic, or about all.
pub async fn disks(client: &Client, metadata: &Metadata, topic: Option<&Topic>) -> Disks {
    Disks::of_dirs(&client.run(&Describe(topic), metadata.brokers.iter().map(|broker| broker.id)).await)
}

/// The topics that also have records in tiered storage, which no broker measures.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tiered(BTreeSet<String>);

impl Tiered {
    /// Among the topics of `metadata` whose configs may be read.
    pub async fn read(client: &Client, metadata: &Metadata) -> Self {
        let is = |configs: &[configs::Config], value: &str| configs.iter().any(|it| it.value.as_deref() == Some(value));
        let broker = metadata.brokers.iter().take(1).map(|broker| (ConfigResource::BROKER, broker.id.to_string()));
        let system = configs::of_many(client, broker.collect(), Some(&["remote.log.storage.system.enable"])).await;
        if system.values().flatten().any(|configs| !is(configs, "true")) {
            return Self::default();
        }
        let topics = metadata.found().map(|topic| (ConfigResource::TOPIC, topic.name.to_string()));
        let found = configs::of_many(client, topics.collect(), Some(&["remote.storage.enable"])).await.into_iter();
        Self(found.filter(|(_, it)| it.as_ref().is_ok_and(|it| is(it, "true"))).map(|((_, name), _)| name).collect())
    }

    /// A size of this topic, as a lower bound if a part of it is remote.
    pub fn bound(&self, topic: &str, size: Total) -> Total {
        let remote = || Error::Invalid("brokers do not tell how much is in tiered storage".into());
        size.or_short_of(self.0.contains(topic).then(remote))
    }
}

/// One of a broker's log dirs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LogDir {
    pub path: String,
    /// Set when the dir is offline.
    pub failure: Option<Error>,
    /// Of the whole volume. Brokers say from 3.3.
    pub total_bytes: Option<i64>,
    pub usable_bytes: Option<i64>,
    pub replicas: BTreeMap<Partition, i64>,
    /// How much has been copied of the replicas that are moving here.
    pub arriving: BTreeMap<Partition, i64>,
}

/// Each of these brokers' log dirs.
pub async fn dirs(client: &Client, brokers: impl IntoIterator<Item = i32>) -> Answers<i32, Vec<LogDir>> {
    client.run(&Describe(None), brokers).await
}

pub(super) struct Describe<'a>(Option<&'a Topic>);

impl Call for Describe<'_> {
    type Key = i32;
    type Output = Vec<LogDir>;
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
        let dirs = reply.results.iter().map(|dir| {
            let sizes = |is_future: bool| {
                let topics = dir.topics.iter().flat_map(|topic| {
                    let name = Arc::<str>::from(topic.name.as_str());
                    let replicas = topic.partitions.iter().filter(move |replica| replica.is_future_key == is_future);
                    replicas.map(move |it| (Partition::new(name.clone(), it.partition_index), it.partition_size))
                });
                topics.collect()
            };
            LogDir {
                path: dir.log_dir.to_string(),
                failure: Error::check_code(dir.error_code).err(),
                total_bytes: Some(dir.total_bytes).filter(|&it| it > 0),
                usable_bytes: Some(dir.usable_bytes).filter(|&it| it >= 0),
                replicas: sizes(false),
                arriving: sizes(true),
            }
        });
        Ok([(broker[0], Ok(dirs.collect()))].into())
    }
}
