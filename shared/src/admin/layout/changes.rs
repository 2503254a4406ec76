//! The change that makes a cluster as a file says.

use std::collections::BTreeSet;

use super::{Layout, TopicLayout, Wish, entity_names, matches, read_quotas, read_topics};
use crate::{
    admin::{
        Batch, Change,
        acls::{self, CreateAcls, DeleteAcls, Filter},
        configs::{Edit, SetConfigs, values},
        plan::invalid,
        topics::{AddPartitions, CreateTopic, CreateTopics, DeleteTopic},
        users::SetQuotas,
    },
    client::{Client, Error},
    pattern::Pattern,
    schema::ConfigResource,
    units::{plural, some_of},
};

/// What gives comes before what takes away, so that a plan which stops halfway has locked nobody out.
#[derive(Default)]
struct Parts {
    giving: Vec<Change>,
    taking: Vec<Change>,
}

impl Wish {
    /// `prune` has the names of what is deleted if the file lacks it.
    pub fn new(file: impl Into<String>, prune: Vec<Pattern>) -> Self {
        Self { file: file.into(), prune }
    }

    /// `None` if the cluster is like that already. What Kafka cannot do is an error.
    pub async fn change(&self, client: &Client) -> Result<Option<Change>, Error> {
        let (wanted, mut parts) = (Layout::parse(&self.file).map_err(Error::Invalid)?, Parts::default());
        if !self.prune.is_empty() && !wanted.gaps.is_empty() {
            return invalid(format!("nothing is pruned by a file that is not whole: {}", some_of(&wanted.gaps)));
        }
        self.topics(client, &wanted, &mut parts).await?;
        self.acls(client, &wanted, &mut parts).await?;
        self.quotas(client, &wanted, &mut parts).await?;
        let all = [parts.giving, parts.taking].concat();
        Ok((!all.is_empty()).then(|| Batch::all_or_nothing("Apply the cluster file", all).into()))
    }

    /// As with grants, a topic that starts with `_` is some service's own, and takes a pattern that starts so too.
    fn prunes_topic(&self, name: &str) -> bool {
        self.prune.iter().any(|it| it.matches(name) && (!name.starts_with('_') || it.to_string().starts_with('_')))
    }

    async fn topics(&self, client: &Client, wanted: &Layout, parts: &mut Parts) -> Result<(), Error> {
        let Some(wanted) = &wanted.topics else { return Ok(()) };
        let metadata = client.metadata(None).await?;
        let (present, mut problems) =
            read_topics(client, metadata.found().filter(|it| wanted.contains_key(&*it.name)).map(|it| &**it).collect())
                .await;
        let (mut created, mut grown, mut edits) = (Vec::new(), Vec::new(), Vec::new());
        for (name, topic) in wanted {
            match (present.get(name), metadata.topics.get(name.as_str())) {
                (Some(now), _) => {
                    problems.extend(impossible(topic, now).map(|problem| format!("{name}: {problem}")));
                    let total = topic.partitions.filter(|_| topic.partitions > now.partitions);
                    grown.extend(total.map(|total| Change::from(AddPartitions::new(name, total))));
                    edits.extend(self.edits(name, topic, now));
                }
                (None, None) => {
                    let configs = topic.configs.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?)));
                    created.push(CreateTopic::new(name, topic.partitions, topic.replication_factor).with(configs));
                }
                (None, Some(listed)) => problems.extend(listed.as_ref().err().map(|error| format!("{name}: {error}"))),
            }
        }
        if !problems.is_empty() {
            return invalid(some_of(problems));
        }
        parts.giving.extend(CreateTopics::in_lots(created).into_iter().map(Change::from).chain(grown));
        parts.giving.extend((!edits.is_empty()).then(|| SetConfigs::new(edits).into()));
        let surplus = metadata.found().filter(|it| !it.is_internal && !wanted.contains_key(&*it.name));
        parts
            .taking
            .extend(surplus.filter(|it| self.prunes_topic(&it.name)).map(|it| DeleteTopic::new(&*it.name).into()));
        Ok(())
    }

    fn edits(&self, name: &str, wanted: &TopicLayout, now: &TopicLayout) -> Vec<Edit> {
        let is_so = |key: &String, value: &Option<String>| match (value, now.configs.get(key)) {
            (Some(value), Some(Some(own))) => values::same(own, value),
            (value, own) => value.is_none() && own.is_none(),
        };
        let named =
            wanted.configs.iter().filter(|(key, value)| !is_so(key, value)).map(|(key, value)| (key, value.clone()));
        let pruned = now.configs.keys().filter(|key| self.prunes_topic(name) && !wanted.configs.contains_key(*key));
        let all = named.chain(pruned.map(|key| (key, None)));
        all.map(|(key, value)| Edit::new(ConfigResource::TOPIC, name, key, value)).collect()
    }

    async fn acls(&self, client: &Client, wanted: &Layout, parts: &mut Parts) -> Result<(), Error> {
        let Some(wanted) = wanted.acls.as_ref().filter(|it| !it.is_empty() || !self.prune.is_empty()) else {
            return Ok(());
        };
        let present = acls::in_force(client, &Filter::ALL).await?;
        let missing = wanted - &present;
        let surplus = BTreeSet::from_iter(
            present.difference(wanted).filter(|it| matches(&self.prune, &it.resource_name)).cloned(),
        );
        parts.giving.extend((!missing.is_empty()).then(|| CreateAcls::new(missing).into()));
        parts.taking.extend((!surplus.is_empty()).then(|| DeleteAcls::exactly(surplus).into()));
        Ok(())
    }

    async fn quotas(&self, client: &Client, wanted: &Layout, parts: &mut Parts) -> Result<(), Error> {
        let Some(wanted) = wanted.quotas.as_ref().filter(|it| !it.is_empty() || !self.prune.is_empty()) else {
            return Ok(());
        };
        let present = read_quotas(client).await?;
        for entity in BTreeSet::from_iter(wanted.keys().chain(present.keys())) {
            let (mut limits, now) = (wanted.get(entity).cloned().unwrap_or_default(), present.get(entity));
            if entity_names(entity).any(|name| matches(&self.prune, name)) {
                for key in now.into_iter().flat_map(|now| now.keys()) {
                    limits.entry(key.clone()).or_insert(None);
                }
            }
            limits.retain(|key, limit| *limit != now.and_then(|now| *now.get(key)?));
            parts.giving.extend((!limits.is_empty()).then(|| SetQuotas::new(entity.clone(), limits).into()));
        }
        Ok(())
    }
}

fn impossible(wanted: &TopicLayout, now: &TopicLayout) -> Option<String> {
    if let Some((fewer, has)) = wanted.partitions.zip(now.partitions).filter(|(wanted, has)| wanted < has) {
        return Some(format!("it has {}, and Kafka cannot make them {fewer}", plural(has, "partition")));
    }
    let (other, has) = wanted.replication_factor.zip(now.replication_factor).filter(|(wanted, has)| wanted != has)?;
    Some(format!("it has {}, and {other} takes a reassignment, which a file does not start", plural(has, "replica")))
}
