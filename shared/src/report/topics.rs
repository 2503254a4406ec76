//! Topics, listed and described.

use super::{Lag, Read, Setting, reports, settings};
use crate::{
    admin::{
        offsets, sight,
        topics::{Readers, Replication, replication_factor},
    },
    client::{Client, Error, Partition, PartitionState, Topic},
    schema::ConfigResource,
    wire::uuid_text,
};

reports! {
    /// All that Metadata alone says of a topic.
    pub struct TopicSummary {
        pub name: String,
        pub id: Option<String>,
        pub is_internal: bool,
        pub partitions: usize,
        /// The least, where its partitions differ.
        pub replication_factor: usize,
        pub under_replicated: i64,
        pub offline: i64,
    }

    /// A topic with its partitions, its configs and the groups that read it.
    pub struct TopicDetail {
        #[serde(flatten)]
        pub summary: TopicSummary,
        pub partition_states: Vec<PartitionDetail>,
        pub configs: Vec<Setting>,
        pub groups: Vec<ReaderSummary>,
    }

    /// Where a partition is, and the offsets that it holds.
    pub struct PartitionDetail {
        pub partition: i32,
        pub leader: Option<i32>,
        pub replicas: Vec<i32>,
        pub in_sync: Vec<i32>,
        pub start: Option<i64>,
        pub end: Option<i64>,
    }

    /// A group that has offsets in a topic, with its lag there.
    pub struct ReaderSummary {
        pub id: String,
        pub members: Option<usize>,
        #[serde(flatten)]
        pub lag: Lag,
    }
}

impl TopicSummary {
    fn of(topic: &Topic) -> Self {
        let Replication { offline, under_replicated, .. } = topic.partitions.iter().collect();
        Self {
            name: topic.name.to_string(),
            id: topic.id.map(|id| uuid_text(&id)),
            is_internal: topic.is_internal,
            partitions: topic.partitions.len(),
            replication_factor: *replication_factor(topic).start(),
            under_replicated,
            offline,
        }
    }
}

/// In order of name, with Kafka's own.
pub async fn list_topics(client: &Client) -> Result<Read<Vec<TopicSummary>>, Error> {
    let (metadata, sight) = sight::listing(client).await?;
    let mut read = Read::whole(metadata.found().map(|topic| TopicSummary::of(topic)).collect());
    for (name, error) in metadata.topics.iter().filter_map(|(name, topic)| Some((name, topic.as_ref().err()?))) {
        read.lacks(format!("{name} is left out"), error);
    }
    sight.unwrap_or_else(|error| read.lacks("these are only the topics that you may see", &error));
    Ok(read)
}

/// Fails only if the topic itself cannot be read.
pub async fn describe_topic(client: &Client, name: &str) -> Result<Read<TopicDetail>, Error> {
    let (topic, mut read) = (client.topic(name).await?, Read::whole(()));
    let (extents, configs, readers) = futures::join!(
        offsets::extents(client, topic.keys()),
        settings(client, ConfigResource::TOPIC, name),
        Readers::read(client, name)
    );
    if let Some(error) = extents.values().find_map(|extent| extent.as_ref().err()) {
        read.lacks("some offsets are not known", error);
    }
    let configs = configs.map_err(|error| read.lacks("its configs are not known", &error)).unwrap_or_default();
    read.notes.extend(readers.blind_spot);
    let partition = |state: &PartitionState| {
        let extent = extents.get(&Partition::new(topic.name.clone(), state.index)).and_then(|it| it.as_ref().ok());
        PartitionDetail {
            partition: state.index,
            leader: state.leader,
            replicas: state.replicas.clone(),
            in_sync: state.isr.clone(),
            start: extent.map(|it| it.start),
            end: extent.map(|it| it.end),
        }
    };
    let groups =
        readers.groups.into_iter().map(|it| ReaderSummary { id: it.id, members: it.members, lag: Lag::of(&it.lag) });
    Ok(read.with(TopicDetail {
        summary: TopicSummary::of(&topic),
        partition_states: topic.partitions.iter().map(partition).collect(),
        configs,
        groups: groups.collect(),
    }))
}
