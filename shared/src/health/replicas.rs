//! Rules about partitions and their replicas.

use std::collections::BTreeSet;

use super::{Gap, Judge, Remedy, Severity::*, Snapshot, all_topics, whole};
use crate::{
    admin::{
        cluster,
        configs::Config,
        partitions::{RATES, THROTTLED_REPLICAS, states},
    },
    client::{Error, Partition, PartitionState},
    schema::{ApiKey, ConfigSource},
    units::{plural, some_of},
};

/// Kafka's own topics come last, since a finding names only the first few.
fn matching(it: &Snapshot, test: impl Fn(&Partition, &PartitionState) -> bool) -> Vec<Partition> {
    let mut found = Vec::from_iter(states(&it.metadata).filter(|(key, state)| test(key, state)).map(|(key, _)| key));
    found.sort_by_key(|key| key.topic.starts_with("__"));
    found
}

/// A cluster of one broker cannot do better, so it is not nagged.
fn topics(it: &Snapshot, test: impl Fn(&Partition, &PartitionState) -> bool) -> Vec<String> {
    let is_alone = it.metadata.brokers.len() + cluster::absent_brokers(&it.metadata).len() + it.fenced.len() < 2;
    let mut names = Vec::from_iter(
        matching(it, |key, state| !is_alone && test(key, state)).iter().map(|key| key.topic.to_string()),
    );
    names.dedup();
    names
}

fn min_isr(it: &Snapshot, key: &Partition) -> Option<usize> {
    it.topic_config(&key.topic, "min.insync.replicas")?.parse().ok()
}

pub fn offline(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    let found = matching(it, |_, state| state.leader.is_none());
    if !found.is_empty() {
        let evidence = format!(
            "Nothing can be read or written in {}. Bring back a broker that has them, or accept loss with an unclean election.",
            some_of(&found)
        );
        judge.raise(
            Critical,
            "",
            format!("{} without a leader", plural(found.len(), "partition")),
            evidence,
            Remedy::ElectUncleanLeaders,
        );
    }
    whole(it.metadata.topics.values()).and(all_topics(it))
}

pub fn under_min_isr(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    // From 3.7, which brought Fetch v16, a leader asks for no more replicas than the partition has.
    let lowers_it = |leader: i32| {
        it.versions.get(&leader).is_some_and(|it| it.as_ref().is_ok_and(|it| it.range(ApiKey::Fetch as i16).max >= 16))
    };
    let found = matching(it, |key, state| {
        let Some((leader, least)) = state.leader.zip(min_isr(it, key)) else { return false };
        state.isr.len() < if lowers_it(leader) { least.min(state.replicas.len()) } else { least }
    });
    if !found.is_empty() {
        judge.raise(
            Critical,
            "",
            format!("{} under min ISR", plural(found.len(), "partition")),
            format!("Producers with acks=all are refused in {}.", some_of(&found)),
            Remedy::SeePartitions,
        );
    }
    whole(it.topic_configs.values()).and(all_topics(it))
}

pub fn under_replicated(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    // A replica that a reassignment is still filling is not missing.
    let is_new = |key: &Partition, id: &i32| {
        it.moving.as_ref().ok().and_then(|moving| moving.get(key)).is_some_and(|it| it.adding.contains(id))
    };
    let behind = |key: &Partition, state: &PartitionState| {
        Vec::from_iter(
            state
                .replicas
                .iter()
                .copied()
                .filter(|id| state.leader.is_some() && !state.isr.contains(id) && !is_new(key, id)),
        )
    };
    let found = matching(it, |key, state| !behind(key, state).is_empty());
    if !found.is_empty() {
        let brokers = BTreeSet::from_iter(states(&it.metadata).flat_map(|(key, state)| behind(&key, state)));
        let evidence = format!("Broker {} is out of sync in {}.", some_of(brokers), some_of(&found));
        judge.raise(
            Warning,
            "",
            format!("{} under-replicated", plural(found.len(), "partition")),
            evidence,
            Remedy::SeePartitions,
        );
    }
    all_topics(it)
}

pub fn single(judge: &mut Judge) -> Result<(), Gap> {
    let found = topics(judge.snapshot, |_, state| state.replicas.len() == 1);
    if !found.is_empty() {
        let fix = Remedy::AddReplicas { topics: &found, factor: judge.snapshot.metadata.brokers.len().clamp(2, 3) };
        judge.raise(
            Warning,
            "",
            format!("{} with a single replica", plural(found.len(), "topic")),
            format!("One lost disk loses records of {}.", some_of(&found)),
            fix,
        );
    }
    all_topics(judge.snapshot)
}

pub fn no_slack(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    let found = topics(it, |key, state| {
        state.replicas.len() > 1 && min_isr(it, key).is_some_and(|least| least >= state.replicas.len())
    });
    if let Some(first) = found.first() {
        let evidence = format!(
            "min.insync.replicas needs every replica of {}, so even a restart stops producers with acks=all.",
            some_of(&found)
        );
        let fix = Remedy::EditMinIsr { topic: first };
        judge.raise(Warning, "", format!("{} with no slack", plural(found.len(), "topic")), evidence, fix);
    }
    whole(it.topic_configs.values()).and(all_topics(it))
}

pub fn one_rack(judge: &mut Judge) -> Result<(), Gap> {
    let brokers = &judge.snapshot.metadata.brokers;
    let rack = |id: &i32| brokers.iter().find(|broker| broker.id == *id)?.rack.as_ref();
    let has_racks = BTreeSet::from_iter(brokers.iter().filter_map(|broker| broker.rack.as_ref())).len() > 1;
    let found = topics(judge.snapshot, |_, state| {
        has_racks
            && state.replicas.len() > 1
            && state.replicas.iter().all(|id| rack(id).is_some() && rack(id) == rack(&state.replicas[0]))
    });
    if !found.is_empty() {
        let evidence = format!("Losing one rack takes every replica of some partition of {}.", some_of(&found));
        judge.raise(
            Warning,
            "",
            format!("{} within one rack", plural(found.len(), "topic")),
            evidence,
            Remedy::SpreadOverRacks { topics: &found },
        );
    }
    all_topics(judge.snapshot)
}

pub fn throttles(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    let is_moving = match &it.moving {
        Ok(moving) => !moving.is_empty(),
        // Older brokers do not list reassignments, but one that is running has replicas out of sync.
        Err(Error::Unsupported { .. }) => states(&it.metadata).any(|(_, state)| state.isr.len() < state.replicas.len()),
        Err(error) => return Err(error.into()),
    };
    let topics = it.topic_configs.keys().filter(|topic| {
        THROTTLED_REPLICAS.iter().any(|name| it.topic_config(topic, name).is_some_and(|list| !list.is_empty()))
    });
    let is_rate = |config: &Config| RATES.contains(&config.name.as_str()) && config.source == ConfigSource::BROKER;
    let brokers = it
        .broker_configs
        .iter()
        .filter(|(_, configs)| configs.iter().flatten().any(is_rate))
        .map(|(id, _)| format!("broker {id}"));
    let found = Vec::from_iter(brokers.chain(topics.cloned()));
    if !found.is_empty() && !is_moving {
        let evidence = format!(
            "Nothing is being reassigned, and it is set on {}. It would slow a replica's recovery.",
            some_of(found)
        );
        judge.raise(Warning, "", "A throttle was left behind".into(), evidence, Remedy::LiftThrottles);
    }
    whole(it.topic_configs.values()).and(all_topics(it)).and(whole(it.broker_configs.values()))
}
