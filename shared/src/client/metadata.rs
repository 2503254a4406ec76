//! Brokers, topics and partitions, as Metadata tells of them.

use std::{cell::Cell, fmt, sync::Arc};

use kafka_protocol::messages::{
    BrokerId, MetadataRequest, MetadataResponse, metadata_request::MetadataRequestTopic,
    metadata_response::MetadataResponseTopic,
};
use serde::{Deserialize, Serialize};

use super::{Answers, Client, Error, Route, Sending, Use, metadata_memo::Remembering, text};
use crate::schema::{ErrorCode, Rights};

const NEEDS: &str = "Describe on the topic";
const DESCRIBE: Use<Remembering> = Use::new(NEEDS);

/// A cluster's brokers, and some or all of its topics.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    pub cluster_id: Option<String>,
    /// Where changes go. Under KRaft this is a random broker, which forwards them.
    pub controller: Option<i32>,
    pub brokers: Vec<Broker>,
    pub topics: Answers<Arc<str>, Arc<Topic>>,
    /// Only in v8 to v10. Later, DescribeCluster has it.
    pub rights: Rights,
}

/// A broker, as it advertises itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Broker {
    pub id: i32,
    pub host: String,
    pub port: i32,
    pub rack: Option<String>,
}

/// A topic and its partitions.
#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    pub name: Arc<str>,
    pub id: Option<[u8; 16]>,
    pub is_internal: bool,
    /// In order of index.
    pub partitions: Vec<PartitionState>,
    pub rights: Rights,
}

/// Who leads a partition, and who has copies.
#[derive(Clone, Debug, PartialEq)]
pub struct PartitionState {
    pub index: i32,
    pub leader: Option<i32>,
    pub leader_epoch: Option<i32>,
    pub replicas: Vec<i32>,
    pub isr: Vec<i32>,
}

/// A partition's topic and index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Partition {
    pub topic: Arc<str>,
    pub index: i32,
}

impl Partition {
    /// It need not exist.
    pub fn new(topic: impl Into<Arc<str>>, index: i32) -> Self {
        Self { topic: topic.into(), index }
    }

    /// Splits a sorted list into a run for each topic, as requests nest them.
    pub fn by_topic(partitions: &[Self]) -> impl Iterator<Item = (&str, &[Self])> {
        partitions.chunk_by(|a, b| a.topic == b.topic).map(|run| (&*run[0].topic, run))
    }

    pub(crate) fn indexes(partitions: &[Self]) -> Vec<i32> {
        partitions.iter().map(|key| key.index).collect()
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.index)
    }
}

impl Broker {
    /// As `host:port`.
    pub fn address(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }
}

impl Topic {
    /// By its index.
    pub fn partition(&self, index: i32) -> Option<&PartitionState> {
        self.partitions.binary_search_by_key(&index, |state| state.index).ok().map(|at| &self.partitions[at])
    }

    /// Its partitions, in order.
    pub fn keys(&self) -> impl Iterator<Item = Partition> {
        self.partitions.iter().map(|state| Partition::new(self.name.clone(), state.index))
    }

    fn read(name: Arc<str>, topic: MetadataResponseTopic, version: i16) -> Self {
        let ids = |brokers: Vec<BrokerId>| brokers.into_iter().map(|id| id.0).collect();
        let states = topic.partitions.into_iter().map(|it| PartitionState {
            index: it.partition_index,
            leader: Some(it.leader_id.0).filter(|&id| id >= 0),
            // Before v9, brokers could report a stale epoch during a reassignment (KAFKA-9212).
            leader_epoch: Some(it.leader_epoch).filter(|&epoch| epoch >= 0 && version >= 9),
            replicas: ids(it.replica_nodes),
            isr: ids(it.isr_nodes),
        });
        let mut partitions: Vec<_> = states.collect();
        partitions.sort_by_key(|state| state.index);
        let id = (!topic.topic_id.is_nil()).then(|| topic.topic_id.into_bytes());
        let rights = Rights::from_bits(topic.topic_authorized_operations);
        Self { name, id, is_internal: topic.is_internal, partitions, rights }
    }
}

impl Metadata {
    /// The topics that could be described.
    pub fn found(&self) -> impl Iterator<Item = &Arc<Topic>> {
        self.topics.values().flatten()
    }

    pub(super) fn read(reply: MetadataResponse, version: i16) -> Result<Self, Error> {
        Error::check_code(reply.error_code)?;
        let brokers = reply.brokers.into_iter().map(|broker| Broker {
            id: broker.node_id.0,
            host: broker.host.to_string(),
            port: broker.port,
            rack: broker.rack.map(|rack| rack.to_string()),
        });
        let mut brokers: Vec<_> = brokers.collect();
        brokers.sort_by_key(|broker| broker.id);
        let topics = reply.topics.into_iter().filter_map(|topic| {
            let name = Arc::<str>::from(topic.name.as_ref()?.as_str());
            let found = Error::check_code(topic.error_code).map_err(|error| match error {
                Error::Kafka { code, message, .. } if error.is_denied() => {
                    Error::Kafka { code, message, needs: Some(NEEDS) }
                }
                error => error,
            });
            Some((name.clone(), found.map(|()| Arc::new(Topic::read(name, topic, version)))))
        });
        Ok(Self {
            cluster_id: reply.cluster_id.map(|id| id.to_string()),
            controller: Some(reply.controller_id.0).filter(|&id| id >= 0),
            brokers,
            topics: topics.collect(),
            rights: Rights::from_bits(reply.cluster_authorized_operations),
        })
    }
}

impl Client {
    /// Asks about these topics, or about all that the principal may see. It never creates one.
    pub async fn metadata(&self, topics: Option<&[Arc<str>]>) -> Result<Metadata, Error> {
        self.describe(Describe { topics, with_rights: false }).await
    }

    /// As [`Self::metadata`], with what the principal may do, which costs the broker an ACL check per operation.
    pub async fn metadata_with_rights(&self, topics: &[Arc<str>]) -> Result<Metadata, Error> {
        self.describe(Describe { topics: Some(topics), with_rights: true }).await
    }

    /// One topic, with the principal's rights on it.
    pub async fn topic(&self, name: &str) -> Result<Arc<Topic>, Error> {
        self.metadata_with_rights(&[name.into()]).await?.topics.remove(name).unwrap_or(Err(Error::Missing))
    }

    async fn describe(&self, call: Describe<'_>) -> Result<Metadata, Error> {
        let version = Cell::new(0);
        let request = |sending: Sending| {
            version.set(sending.version);
            Remembering(call.request(sending.version))
        };
        let mut metadata =
            self.one(DESCRIBE, Route::Any, request, |read| Ok(call.narrowed(read?, version.get()))).await?;
        self.shared.routes.borrow_mut().learn(&mut metadata, call.topics.is_none());
        Ok(metadata)
    }
}

struct Describe<'a> {
    topics: Option<&'a [Arc<str>]>,
    with_rights: bool,
}

impl Describe<'_> {
    fn request(&self, version: i16) -> MetadataRequest {
        let named = |name: &Arc<str>| MetadataRequestTopic::default().with_name(Some(text(name)));
        let topics = match self.topics {
            // Before v4 a broker may create any topic that is named, so ask for all. In v0, that is the empty list.
            _ if version == 0 => Some(Vec::new()),
            Some([_, ..]) if version < 4 => None,
            topics => topics.map(|names| names.iter().map(named).collect()),
        };
        MetadataRequest::default()
            .with_topics(topics)
            .with_allow_auto_topic_creation(version < 4)
            .with_include_cluster_authorized_operations(self.with_rights && (8..=10).contains(&version))
            .with_include_topic_authorized_operations(self.with_rights && version >= 8)
    }

    fn narrowed(&self, mut metadata: Metadata, version: i16) -> Metadata {
        if let (Some(names), ..4) = (self.topics, version) {
            let unknown = Err(Error::kafka(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION));
            let asked = names.iter().map(|name| (name.clone(), metadata.topics.get(name).unwrap_or(&unknown).clone()));
            metadata.topics = asked.collect();
        }
        metadata
    }
}
