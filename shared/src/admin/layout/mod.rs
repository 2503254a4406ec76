//! A cluster's layout: its topics, their overrides, its ACLs and its quotas. It can be read from a cluster, kept as a
//! file, compared with another, and turned into the change that makes a cluster so.

mod changes;
mod compare;
mod file;

use std::collections::{BTreeMap, BTreeSet};

pub use compare::compare_topics;
use serde::{Deserialize, Serialize};

use super::{
    acls::{self, Binding, Filter},
    configs::{self, Config},
    sight, topics,
    users::{Entity, quotas},
};
use crate::{
    client::{Client, Error, Topic},
    pattern::Pattern,
    schema::ConfigResource,
    units::some_of,
};

/// A part that is `None` is not known, or not managed.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    pub topics: Option<BTreeMap<String, TopicLayout>>,
    pub acls: Option<BTreeSet<Binding>>,
    /// A limit of `None` is one that must not be there.
    pub quotas: Option<BTreeMap<Entity, BTreeMap<String, Option<f64>>>>,
    /// What could not be read of the cluster, and so may be missing.
    pub gaps: Vec<String>,
}

/// A count that is `None` is the cluster's default for a new topic, and any for one that exists.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TopicLayout {
    pub partitions: Option<i32>,
    pub replication_factor: Option<i16>,
    /// Overrides, as brokers take them. `None` is one that must not be there.
    pub configs: BTreeMap<String, Option<String>>,
}

/// Which parts of a cluster to read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scope {
    pub has_topics: bool,
    pub has_acls: bool,
    pub has_quotas: bool,
    /// With any, only the topics, resources and entities whose names match one.
    pub patterns: Vec<Pattern>,
}

/// A cluster file, and what may be deleted for not being in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wish {
    pub file: String,
    pub prune: Vec<Pattern>,
}

impl Scope {
    /// All that a file can hold.
    pub const ALL: Self = Self { has_topics: true, has_acls: true, has_quotas: true, patterns: Vec::new() };

    fn covers(&self, name: &str) -> bool {
        self.patterns.is_empty() || matches(&self.patterns, name)
    }
}

fn matches(patterns: &[Pattern], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(name))
}

/// A default has no name, and so only `*` matches it.
fn entity_names(entity: &Entity) -> impl Iterator<Item = &str> {
    entity.0.values().map(|name| name.as_deref().unwrap_or_default())
}

impl Layout {
    /// Kafka's own topics are left out. It fails only if the cluster cannot be reached: all else is a gap.
    pub async fn read(client: &Client, scope: &Scope) -> Result<Self, Error> {
        let mut layout = Self::default();
        let metadata = client.metadata((!scope.has_topics).then_some(&[])).await?;
        if scope.has_topics {
            let chosen = metadata.found().filter(|topic| !topic.is_internal && scope.covers(&topic.name));
            let (topics, mut failures) = read_topics(client, chosen.map(|topic| &**topic).collect()).await;
            let listed = metadata.topics.iter().filter(|(name, _)| scope.covers(name));
            failures.extend(listed.filter_map(|(name, topic)| Some(format!("{name}: {}", topic.as_ref().err()?))));
            layout.topics = Some(topics);
            layout
                .gaps
                .extend((!failures.is_empty()).then(|| format!("some topics are left out: {}", some_of(failures))));
            // Somebody who names their topics does not expect the others.
            if scope.patterns.is_empty()
                && let Err(error) = sight::lists_all_topics(client, &metadata).await
            {
                layout.gaps.push(format!("some topics may be hidden: {error}"));
            }
        }
        if scope.has_acls {
            match acls::in_force(client, &Filter::ALL).await {
                Ok(all) => layout.acls = Some(all.into_iter().filter(|it| scope.covers(&it.resource_name)).collect()),
                Err(error) => layout.gaps.push(format!("the ACLs are left out: {error}")),
            }
        }
        if scope.has_quotas {
            match read_quotas(client).await {
                Ok(mut all) => {
                    all.retain(|entity, _| entity_names(entity).any(|name| scope.covers(name)));
                    layout.quotas = Some(all);
                }
                Err(error) => layout.gaps.push(format!("the quotas are left out: {error}")),
            }
        }
        Ok(layout)
    }
}

/// With a line for each topic whose overrides could not be read.
async fn read_topics(client: &Client, topics: Vec<&Topic>) -> (BTreeMap<String, TopicLayout>, Vec<String>) {
    let resource = |topic: &Topic| (ConfigResource::TOPIC, topic.name.to_string());
    let mut configs = configs::of_many(client, topics.iter().map(|topic| resource(topic)).collect(), None).await;
    let (mut found, mut failures) = (BTreeMap::new(), Vec::new());
    for topic in topics {
        match configs.remove(&resource(topic)).unwrap_or(Err(Error::Missing)) {
            Ok(all) => {
                drop(found.insert(
                    topic.name.to_string(),
                    TopicLayout::of(topic, all.into_iter().filter(Config::is_topics_own)),
                ))
            }
            Err(error) => failures.push(format!("{}: {error}", topic.name)),
        }
    }
    (found, failures)
}

async fn read_quotas(client: &Client) -> Result<BTreeMap<Entity, BTreeMap<String, Option<f64>>>, Error> {
    let limits = |limits: BTreeMap<String, f64>| limits.into_iter().map(|(key, limit)| (key, Some(limit))).collect();
    Ok(quotas(client).await?.into_iter().map(|(entity, all)| (entity, limits(all))).collect())
}

impl TopicLayout {
    /// A value that the broker withholds is left out.
    fn of(topic: &Topic, configs: impl Iterator<Item = Config>) -> Self {
        Self {
            partitions: Some(topic.partitions.len() as i32),
            // A partition has more while it is being moved.
            replication_factor: Some(*topics::replication_factor(topic).start() as i16),
            configs: configs.filter(|it| it.value.is_some()).map(|it| (it.name, it.value)).collect(),
        }
    }
}
