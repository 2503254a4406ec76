//! One reading of all that the health rules look at.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    admin::{
        cluster::{self, Quorum},
        configs::{self, Config},
        groups::{self, Group, Listing},
        lag::{self, Commits},
        log_dirs::{self, LogDir},
        offsets,
        partitions::{self, Moving, THROTTLED_REPLICAS},
        sight,
        transactions::{self, Producer},
    },
    client::{Answers, Broker, Client, Error, Metadata, Partition, Supported},
    in_order::InOrder,
    schema::{ConfigResource, ErrorCode, Operation},
};

/// A group is warned when its next record has used up this much of its retention.
pub(super) const RETENTION_PERCENT: i64 = 90;
/// Each distinct retention takes a request to each broker. The shortest are the ones that matter.
const MAX_RETENTIONS: usize = 8;
/// Kafka's id for no broker.
pub(super) const UNLISTED: i32 = -1;

/// One reading of a cluster. Any part but its metadata can have failed on its own.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub unix_ms: i64,
    pub metadata: Metadata,
    /// By broker. Under -1, which is no broker's id, stands why the fenced ones could not be listed.
    pub versions: Answers<i32, Arc<Supported>>,
    pub fenced: Vec<Broker>,
    /// `None` under ZooKeeper.
    pub quorum: Option<Result<Quorum, Error>>,
    pub dirs: Answers<i32, Vec<LogDir>>,
    pub moving: Result<BTreeMap<Partition, Moving>, Error>,
    pub broker_configs: Answers<i32, Vec<Config>>,
    /// Only those that a rule reads.
    pub topic_configs: Answers<String, Vec<Config>>,
    /// Why groups, or topics and the commits on them, may be missing.
    pub hidden_groups: Option<Error>,
    pub groups: Answers<String, Group>,
    pub commits: Answers<String, Commits>,
    pub starts: Answers<Partition, i64>,
    pub ends: Answers<Partition, i64>,
    /// Where some group is behind: the offset before which records are near the end of their time.
    pub expiring: Answers<Partition, i64>,
    pub hanging: Result<Vec<(Partition, Producer)>, Error>,
}

impl Snapshot {
    /// The number of requests grows with brokers, and not with topics or groups.
    pub async fn read(client: &Client) -> Result<Self, Error> {
        Ok(Self::read_with_stable_ends(client).await?.0)
    }

    /// Also gives where partitions end for read_committed, if an open transaction makes that earlier.
    pub(super) async fn read_with_stable_ends(client: &Client) -> Result<(Self, BTreeMap<Partition, i64>), Error> {
        let metadata = client.metadata(None).await?;
        let ids = || metadata.brokers.iter().map(|broker| broker.id);
        let keys =
            [&["min.insync.replicas", "retention.ms", "retention.bytes", "cleanup.policy"], &THROTTLED_REPLICAS[..]]
                .concat();
        let (
            handshakes,
            fenced,
            quorum,
            dirs,
            moving,
            broker_configs,
            topic_configs,
            rights,
            sight,
            (listing, groups, commits),
        ) = futures::join!(
            cluster::handshakes(client, &metadata),
            cluster::fenced(client),
            cluster::quorum(client),
            log_dirs::dirs(client, ids()),
            partitions::moving(client),
            configs::of_many(client, ids().map(|id| (ConfigResource::BROKER, id.to_string())).collect(), None),
            configs::of_many(
                client,
                metadata.found().map(|it| (ConfigResource::TOPIC, it.name.to_string())).collect(),
                Some(&keys)
            ),
            cluster::rights(client),
            sight::lists_all_topics(client, &metadata),
            read_groups(client),
        );
        // After the commits, or lag could come out negative. A partition with no leader is a finding, and not a wait.
        let led = || partitions::states(&metadata).filter(|(_, state)| state.leader.is_some()).map(|(key, _)| key);
        let (starts, ends) = futures::join!(offsets::starts(client, led()), offsets::ends(client, led()));
        let unix_ms = client.transport().unix_ms();
        let unlisted = rights
            .missing(Operation::DESCRIBE, "the cluster")
            .map(|_| Error::Invalid("without the ACL Describe on the cluster, groups may be hidden".into()));
        let mut versions = Answers::from_iter(handshakes.into_iter().map(|(id, it)| (id, it.map(|it| it.supported))));
        versions
            .extend(fenced.clone().err().filter(|error| !is_not_offered(error)).map(|error| (UNLISTED, Err(error))));
        let unlisted = listing.map_or_else(Some, |it| it.failed.into_values().next()).or(unlisted);
        let mut snapshot = Self {
            unix_ms,
            versions,
            fenced: fenced.unwrap_or_default(),
            quorum: Some(quorum).filter(|it| !matches!(it, Err(Error::Unsupported { .. }))),
            broker_configs: broker_configs
                .into_iter()
                .filter_map(|((_, id), it)| Some((id.parse().ok()?, it)))
                .collect(),
            topic_configs: topic_configs.into_iter().map(|((_, name), it)| (name, it)).collect(),
            hidden_groups: sight.err().or(unlisted),
            expiring: Answers::new(),
            hanging: Ok(Vec::new()),
            metadata,
            dirs,
            moving,
            groups,
            commits,
            starts,
            ends,
        };
        let transactions = async {
            let (held, failure) = offsets::stable_ends(client, &snapshot.ends).await;
            let hanging = match failure {
                Some(error) => Err(error),
                None => transactions::hanging(client, held.keys().cloned().collect()).await,
            };
            (held, hanging)
        };
        let (expiring, (held, hanging)) = futures::join!(snapshot.read_expiring(client), transactions);
        (snapshot.expiring, snapshot.hanging) = (expiring, hanging);
        Ok((snapshot, held))
    }

    async fn read_expiring(&self, client: &Client) -> Answers<Partition, i64> {
        let mut by_retention = BTreeMap::<i64, BTreeSet<Partition>>::new();
        for (key, _) in self.commits.keys().flat_map(|group| self.lags(group)).filter(|(_, lag)| *lag > 0) {
            if let Some(retention) = self.retention(&key.topic, "retention.ms") {
                by_retention.entry(retention).or_default().insert(key.clone());
            }
        }
        let too_many = Error::Invalid(format!("only the {MAX_RETENTIONS} shortest retentions are checked"));
        let unchecked = by_retention.values().skip(MAX_RETENTIONS).flatten();
        let unchecked = Vec::from_iter(unchecked.map(|key| (key.clone(), Err(too_many.clone()))));
        let asked = by_retention.into_iter().take(MAX_RETENTIONS).map(|(retention, keys)| {
            offsets::at_time(client, keys, self.unix_ms.saturating_sub(retention / 100 * RETENTION_PERCENT))
        });
        let found = futures::future::join_all(asked).await.into_iter().flatten();
        found.map(|(key, offset)| (key, offset.map(|offset| offset.unwrap_or(i64::MAX)))).chain(unchecked).collect()
    }

    /// Why some topics may not be in the metadata.
    pub fn hidden_topics(&self) -> Option<&Error> {
        self.hidden_groups.as_ref().filter(|error| error.code() == Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED))
    }

    /// The partitions whose commit and end are both known. A commit that is past the end has no lag.
    pub fn lags<'a>(&'a self, group: &str) -> impl Iterator<Item = (&'a Partition, i64)> + use<'a> {
        let commits = self.commits.get(group).into_iter().flatten().flatten();
        let mut ends = InOrder::new(&self.ends);
        commits.filter_map(move |(key, &at)| Some((key, lag::lag(at, *ends.get(key)?.as_ref().ok()?)?)))
    }

    /// The commits that are not on a deleted topic.
    pub(super) fn live<'a>(&'a self, commits: &'a Commits) -> impl Iterator<Item = (&'a Partition, i64)> {
        let mut topics = InOrder::new(&self.metadata.topics);
        commits.iter().filter(move |(key, _)| topics.get(&key.topic).is_some()).map(|(key, &at)| (key, at))
    }

    /// A topic's setting, if that was read.
    pub fn topic_config(&self, topic: &str, name: &str) -> Option<&str> {
        self.topic_configs.get(topic)?.as_ref().ok()?.iter().find(|config| config.name == name)?.value.as_deref()
    }

    /// A limit by which records are deleted, if there is one.
    pub(crate) fn retention(&self, topic: &str, name: &str) -> Option<i64> {
        self.topic_config(topic, "cleanup.policy").filter(|policy| policy.contains("delete"))?;
        self.topic_config(topic, name)?.parse().ok().filter(|&limit| limit > 0)
    }

    /// The bytes of one replica.
    pub fn size(&self, broker: i32, partition: &Partition) -> Option<i64> {
        self.dirs.get(&broker)?.as_ref().ok()?.iter().find_map(|dir| dir.replicas.get(partition).copied())
    }

    /// The bytes of all of a broker's replicas.
    pub fn disk(&self, broker: i32) -> Option<i64> {
        Some(self.dirs.get(&broker)?.as_ref().ok()?.iter().flat_map(|dir| dir.replicas.values()).sum())
    }

    /// Records each second in each partition, since an earlier snapshot.
    pub fn rates_since(&self, earlier: &Self) -> BTreeMap<Partition, f64> {
        let seconds = (self.unix_ms - earlier.unix_ms).max(1) as f64 / 1000.0;
        let rate = |key, end: &i64| Some((end - earlier.ends.get(key)?.as_ref().ok()?).max(0) as f64 / seconds);
        self.ends.iter().filter_map(|(key, end)| Some((key.clone(), rate(key, end.as_ref().ok()?)?))).collect()
    }
}

/// Hosted services leave out the APIs that are about their own machines.
pub(super) fn is_not_offered(error: &Error) -> bool {
    matches!(error, Error::Unsupported { .. }) || error.code() == Some(ErrorCode::UNSUPPORTED_VERSION)
}

async fn read_groups(client: &Client) -> (Result<Listing, Error>, Answers<String, Group>, Answers<String, Commits>) {
    let listing = groups::list(client).await;
    let Ok(listed) = &listing else { return (listing, Answers::new(), Answers::new()) };
    let (groups, commits) =
        futures::join!(groups::describe_listed(client, listed), lag::commits_listed(client, listed));
    (listing, groups, commits)
}
