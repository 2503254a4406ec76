//! How two clusters, or two topics, differ. Each step has the first one's value before, and the second one's after.

use std::collections::{BTreeMap, BTreeSet};

use super::{Layout, TopicLayout};
use crate::{
    admin::{
        Step,
        configs::{self, values},
    },
    client::{Client, Error},
    schema::ConfigResource,
    units::plural,
};

const ABSENT: &str = "absent";

impl Layout {
    /// Parts that either lacks are not compared.
    pub fn differences(&self, other: &Self) -> Vec<Step> {
        let mut steps = Vec::new();
        for (name, ours, theirs) in self.topics.iter().zip(&other.topics).flat_map(|(ours, theirs)| pairs(ours, theirs))
        {
            match (ours, theirs) {
                (Some(ours), Some(theirs)) => {
                    let named = |step: Step| Step { subject: format!("topic {name}: {}", step.subject), ..step };
                    steps.extend(ours.differences(theirs).into_iter().map(named));
                }
                _ => {
                    let told = |topic: Option<&TopicLayout>| {
                        topic.and_then(|it| it.partitions).map_or(ABSENT.into(), |count| plural(count, "partition"))
                    };
                    steps.push(Step::new(format!("topic {name}"), told(ours), told(theirs)));
                }
            }
        }
        for (ours, theirs) in self.acls.iter().zip(&other.acls) {
            for binding in ours.symmetric_difference(theirs) {
                let told = |all: &BTreeSet<_>| if all.contains(binding) { "present" } else { ABSENT };
                steps.push(Step::new(format!("ACL {binding}"), told(ours), told(theirs)));
            }
        }
        let none = BTreeMap::new();
        for (entity, ours, theirs) in
            self.quotas.iter().zip(&other.quotas).flat_map(|(ours, theirs)| pairs(ours, theirs))
        {
            for (key, ours, theirs) in pairs(ours.unwrap_or(&none), theirs.unwrap_or(&none)).filter(|it| it.1 != it.2) {
                let told =
                    |limit: Option<&Option<f64>>| limit.copied().flatten().map_or("none".into(), |it| it.to_string());
                steps.push(Step::new(format!("quota {key} of {entity}"), told(ours), told(theirs)));
            }
        }
        steps
    }
}

/// By every config in force, and not only by overrides, since two clusters' defaults can differ too.
pub async fn compare_topics([first, second]: [(&Client, &str); 2]) -> Result<Vec<Step>, Error> {
    let read = async |(client, name): (&Client, &str), which: &str| {
        let both = futures::try_join!(client.topic(name), configs::describe(client, ConfigResource::TOPIC, name));
        let (topic, configs) = both.map_err(|error| Error::Invalid(format!("the {which} topic, {name}: {error}")))?;
        Ok::<_, Error>(TopicLayout::of(&topic, configs.into_iter()))
    };
    let (first, second) = futures::try_join!(read(first, "first"), read(second, "second"))?;
    Ok(first.differences(&second))
}

impl TopicLayout {
    fn differences(&self, other: &Self) -> Vec<Step> {
        let counts = |it: &Self| [it.partitions, it.replication_factor.map(i32::from)].map(Option::unwrap_or_default);
        let counts = ["partitions", "replication factor"].into_iter().zip(counts(self).into_iter().zip(counts(other)));
        let counts = counts
            .filter(|(_, (ours, theirs))| ours != theirs)
            .map(|(what, (ours, theirs))| Step::new(what, ours, theirs));
        let config = |(key, ours, theirs): (&String, Option<&Option<String>>, Option<&Option<String>>)| {
            let [ours, theirs] = [ours, theirs].map(|value| value.and_then(Option::as_deref));
            let is_same = ours.zip(theirs).is_some_and(|(ours, theirs)| values::same(ours, theirs));
            let told = |value: Option<&str>| value.map_or("not set".into(), |value| values::with_unit(key, value));
            (!is_same).then(|| Step::new(key, told(ours), told(theirs)))
        };
        counts.chain(pairs(&self.configs, &other.configs).filter_map(config)).collect()
    }
}

/// Each key of either map, with its value in each.
fn pairs<'a, K: Ord, V>(
    ours: &'a BTreeMap<K, V>,
    theirs: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    BTreeSet::from_iter(ours.keys().chain(theirs.keys())).into_iter().map(|key| (key, ours.get(key), theirs.get(key)))
}
