//! MirrorMaker 2: what its connectors copy, and how far behind they are.

use std::collections::BTreeMap;

use super::{Connector, read_offsets};
use crate::{
    admin::offsets::{self, Total},
    client::{Client, Error, Metadata},
};

/// What the config of one of MirrorMaker's three connectors says.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mirror {
    /// The clusters' aliases.
    pub from: String,
    pub to: String,
    /// The others copy groups' offsets, or write heartbeats.
    pub copies_records: bool,
    /// The source's bootstrap servers.
    servers: Vec<String>,
    separator: String,
}

/// One topic that has been copied from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mirrored {
    pub topic: String,
    /// Its name in the target, where the connector has been seen to write to that.
    pub copy: Option<String>,
    /// By partition, the last offset of the source that is stored as copied.
    pub copied: BTreeMap<i32, i64>,
}

impl Mirror {
    /// `None` for a connector that is not MirrorMaker's.
    pub fn of(connector: &Connector) -> Option<Self> {
        let plugin = connector.plugin().trim_end_matches("Connector");
        let setting = |key: &str, default: &'static str| connector.config.get(key).map_or(default, |it| it).to_owned();
        ["MirrorSource", "MirrorCheckpoint", "MirrorHeartbeat"].contains(&plugin).then(|| Self {
            from: setting("source.cluster.alias", "source"),
            to: setting("target.cluster.alias", "target"),
            copies_records: plugin == "MirrorSource",
            servers: setting("source.cluster.bootstrap.servers", "").split(',').map(|it| it.trim().into()).collect(),
            separator: setting("replication.policy.separator", "."),
        })
    }

    /// Whether it dials one of these brokers for its source.
    pub fn reads_from(&self, cluster: &Metadata) -> bool {
        cluster.brokers.iter().any(|broker| self.servers.contains(&broker.address()))
    }

    /// A topic from which nothing has been copied yet is not among them.
    pub async fn topics(&self, client: &Client, connector: &Connector) -> Result<Vec<Mirrored>, Error> {
        let (offsets, written) =
            futures::join!(read_offsets(client, &connector.id), connector.id.active_topics(client));
        let (mut topics, written) = (BTreeMap::<String, BTreeMap<i32, i64>>::new(), written.unwrap_or_default());
        for it in offsets? {
            let place = it.partition["partition"].as_i64().zip(it.offset["offset"].as_i64());
            if let Some((topic, (index, offset))) = it.partition["topic"].as_str().zip(place) {
                topics.entry(topic.into()).or_default().insert(index as i32, offset);
            }
        }
        let mirrored = |(topic, copied): (String, _)| {
            // By the default policy, and by the one that keeps names.
            let names = [format!("{}{}{topic}", self.from, self.separator), topic.clone()];
            Mirrored { copy: names.into_iter().find(|name| written.binary_search(name).is_ok()), topic, copied }
        };
        Ok(topics.into_iter().map(mirrored).collect())
    }
}

impl Mirrored {
    /// For each, how many offsets of the source lie beyond what is stored as copied.
    pub async fn lags(source: &Client, all: &[Self]) -> Result<BTreeMap<String, Total>, Error> {
        let metadata = source.metadata(Some(&Vec::from_iter(all.iter().map(|it| it.topic.as_str().into())))).await?;
        let extents = offsets::extents(source, metadata.found().flat_map(|topic| topic.keys())).await;
        let lag = |mirrored: &Self| match metadata.topics.get(mirrored.topic.as_str()).unwrap_or(&Err(Error::Missing)) {
            Err(error) => Total { sum: None, error: Some(error.clone()) },
            Ok(topic) => Total::from_iter(topic.keys().map(|key| {
                let extent = extents.get(&key).ok_or(&Error::Missing)?.as_ref()?;
                let next = mirrored.copied.get(&key.index).map_or(0, |last| last.saturating_add(1));
                Ok((extent.end - next.max(extent.start)).max(0))
            })),
        };
        Ok(all.iter().map(|it| (it.topic.clone(), lag(it))).collect())
    }
}
