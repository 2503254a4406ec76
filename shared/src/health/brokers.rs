//! Rules about brokers, their disks and the quorum.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Gap, Judge, NOT_APPLICABLE, Remedy,
    Severity::*,
    Snapshot, all_topics,
    snapshot::{UNLISTED, is_not_offered},
    whole,
};
use crate::{
    admin::{cluster, partitions::states},
    units::{count, duration, plural, size, some_of},
};

pub fn down(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    let mut absent = cluster::absent_brokers(&it.metadata);
    absent.extend(it.fenced.iter().map(|broker| broker.id));
    for id in absent {
        let state = if it.fenced.iter().any(|broker| broker.id == id) {
            "The controller has fenced it"
        } else {
            "The cluster does not list it"
        };
        let held =
            Vec::from_iter(states(&it.metadata).map(|(_, state)| &state.replicas).filter(|ids| ids.contains(&id)));
        let has_room = |ids: &&Vec<i32>| it.metadata.brokers.iter().any(|broker| !ids.contains(&broker.id));
        let (advice, fix) = if !held.is_empty() && held.iter().all(has_room) {
            ("Start it again, or move them.", Remedy::Drain { broker: id })
        } else if held.is_empty() {
            ("Start it again, or unregister it.", Remedy::SeeBrokers)
        } else {
            ("Start it again, or add a broker: no live one can take them all.", Remedy::SeeBrokers)
        };
        let evidence = format!("{state}, and it holds {}. {advice}", plural(held.len(), "replica"));
        judge.raise(Critical, id, format!("Broker {id} is down"), evidence, fix);
    }
    for (id, versions) in it.versions.range(0..) {
        let silence = it
            .dirs
            .get(id)
            .and_then(|dirs| dirs.as_ref().err())
            .filter(|error| error.cause().is_some() || error.leaves_doubt());
        if let Some(error) = versions.as_ref().err().or(silence) {
            judge.raise(
                Critical,
                id,
                format!("Broker {id} cannot be reached"),
                format!("The cluster lists it, but {error}."),
                Remedy::SeeBrokers,
            );
        }
    }
    whole(it.versions.get(&UNLISTED))
}

fn all_dirs(it: &Snapshot) -> Result<(), Gap> {
    if !it.dirs.is_empty() && it.dirs.values().all(|dirs| dirs.as_ref().is_err_and(is_not_offered)) {
        return Err(Gap(format!("{NOT_APPLICABLE}: these brokers do not offer DescribeLogDirs")));
    }
    whole(it.dirs.values())
}

pub fn failed_dirs(judge: &mut Judge) -> Result<(), Gap> {
    for (&id, dirs) in &judge.snapshot.dirs {
        for (dir, error) in dirs.iter().flatten().filter_map(|dir| Some((dir, dir.failure.as_ref()?))) {
            judge.raise(
                Critical,
                format!("{id} {}", dir.path),
                format!("A log dir of broker {id} has failed"),
                format!("{} answers {error}.", dir.path),
                Remedy::SeeLogDirs { broker: id },
            );
        }
    }
    all_dirs(judge.snapshot)
}

pub fn full_dirs(judge: &mut Judge) -> Result<(), Gap> {
    let mut is_told = true;
    for (&id, dirs) in &judge.snapshot.dirs {
        for dir in dirs.iter().flatten().filter(|dir| dir.failure.is_none()) {
            let Some((free, total)) = dir.usable_bytes.zip(dir.total_bytes) else {
                is_told = false;
                continue;
            };
            if free < total / 10 {
                let evidence = format!("{} has {} free of {}.", dir.path, size(free), size(total));
                judge.raise(
                    if free < total / 25 { Critical } else { Warning },
                    format!("{id} {}", dir.path),
                    format!("A disk of broker {id} is nearly full"),
                    evidence,
                    Remedy::SeeLogDirs { broker: id },
                );
            }
        }
    }
    all_dirs(judge.snapshot)?;
    if is_told { Ok(()) } else { Err(Gap("free space needs DescribeLogDirs v4".into())) }
}

pub fn quorum(judge: &mut Judge) -> Result<(), Gap> {
    let Some(quorum) = &judge.snapshot.quorum else { return Ok(()) };
    let quorum = quorum.as_ref()?;
    for voter in quorum.replicas.iter().filter(|it| it.is_voter && it.id != quorum.leader) {
        let evidence = match (voter.lag, voter.behind_ms) {
            (None, _) => "The leader has not heard from it.".into(),
            (Some(lag), Some(ms @ 10_000..)) => {
                format!("It is {} and {} behind the leader.", plural(lag, "record"), duration(ms))
            }
            (Some(lag @ 1000..), None) => format!("It is {} behind the leader.", plural(lag, "record")),
            _ => continue,
        };
        judge.raise(Warning, voter.id, format!("Voter {} lags in the quorum", voter.id), evidence, Remedy::SeeQuorum);
    }
    Ok(())
}

/// The fullest broker and the mean, if it has half as much again and at least `margin` more.
fn outlier(amounts: &[(i32, i64)], margin: i64) -> Option<(i32, i64, i64)> {
    let mean = amounts.iter().map(|it| it.1).sum::<i64>().checked_div(amounts.len() as i64)?;
    amounts
        .iter()
        .max_by_key(|it| it.1)
        .filter(|it| it.1 - mean > margin.max(mean / 2))
        .map(|&(id, most)| (id, most, mean))
}

pub fn leader_skew(judge: &mut Judge) -> Result<(), Gap> {
    let metadata = &judge.snapshot.metadata;
    let displaced = states(metadata)
        .filter(|(_, it)| it.replicas.first().is_some_and(|first| it.isr.contains(first) && it.leader != Some(*first)));
    let (displaced, total) = (displaced.count(), states(metadata).count());
    let leaders =
        Vec::from_iter(metadata.brokers.iter().map(|broker| (broker.id, cluster::load(metadata, broker.id).0)));
    if displaced >= 3 && displaced * 10 > total {
        let evidence = format!(
            "{displaced} of {} are not led by their preferred replica, although it is in sync.",
            plural(total, "partition")
        );
        judge.raise(Warning, "", "Leaders are skewed".into(), evidence, Remedy::ElectLeaders);
    } else if let Some((id, most, mean)) = outlier(&leaders, 10) {
        judge.raise(
            Warning,
            "",
            "Leaders are skewed".into(),
            format!("Broker {id} leads {}, and the mean is {}.", plural(most, "partition"), count(mean)),
            Remedy::Balance,
        );
    }
    all_topics(judge.snapshot)
}

pub fn disk_skew(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    all_dirs(it)?;
    if let Some((id, most, mean)) =
        outlier(&Vec::from_iter(it.dirs.keys().filter_map(|&id| Some((id, it.disk(id)?)))), 1 << 30)
    {
        judge.raise(
            Warning,
            "",
            "Disks are skewed".into(),
            format!("Broker {id} holds {}, and the mean is {}.", size(most), size(mean)),
            Remedy::BalanceBytes,
        );
    }
    Ok(())
}

pub fn differences(judge: &mut Judge) -> Result<(), Gap> {
    const OWN: [&str; 12] = [
        "broker.id",
        "node.id",
        "broker.rack",
        "listener",
        "advertised",
        "log.dir",
        ".location",
        "host.name",
        "process.roles",
        "throttled",
        "controller.quorum",
        "zookeeper.connect",
    ];
    let it = judge.snapshot;
    let mut releases = BTreeMap::<_, Vec<i32>>::new();
    for (&id, supported) in &it.versions {
        supported.iter().for_each(|supported| releases.entry(&supported.apis).or_default().push(id));
    }
    if releases.len() > 1 {
        let sides = Vec::from_iter(releases.values().map(some_of)).join(" differ from ");
        judge.raise(
            Warning,
            "versions",
            "Brokers speak different versions".into(),
            format!("Brokers {sides}. That is normal only during an upgrade."),
            Remedy::CompareVersions,
        );
    }
    let mut values = BTreeMap::<&str, BTreeSet<Option<&str>>>::new();
    for config in it
        .broker_configs
        .values()
        .flatten()
        .flatten()
        .filter(|it| it.name != "port" && !OWN.iter().any(|part| it.name.contains(part)))
    {
        values.entry(&config.name).or_default().insert(config.value.as_deref());
    }
    let differing = values.iter().filter(|(_, values)| values.len() > 1);
    let differing = Vec::from_iter(
        differing
            .map(|(name, values)| format!("{name} ({})", some_of(values.iter().map(|value| value.unwrap_or("none"))))),
    );
    if !differing.is_empty() {
        judge.raise(
            Warning,
            "configs",
            format!("Brokers differ in {}", plural(differing.len(), "config")),
            format!("They disagree on {}.", some_of(differing)),
            Remedy::SeeBrokers,
        );
    }
    whole(it.versions.values()).and(whole(it.broker_configs.values()))
}
