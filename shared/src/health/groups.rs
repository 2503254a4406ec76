//! Rules about groups and transactions.

use super::{
    Gap, Judge, Metric, Remedy, Severity::*, Snapshot, all_offsets, all_topics, snapshot::RETENTION_PERCENT, whole,
};
use crate::{
    admin::groups::GroupKind,
    client::Partition,
    units::{count, duration, plural, some_of},
};

/// Six times a consumer's usual interval between commits.
const STALL_MS: i64 = 30_000;
const CHURN_MS: i64 = 5 * 60_000;
const LONG_REBALANCE_MS: i64 = 60_000;

fn seen(it: &Snapshot) -> Result<(), Gap> {
    it.hidden_groups.as_ref().map_or(Ok(()), |error| Err(error.into())).and(whole(it.commits.values()))
}

fn watched(judge: &Judge) -> Result<(), Gap> {
    match judge.series.watched_ms() {
        ..STALL_MS if !judge.snapshot.groups.is_empty() => Err(Gap(format!(
            "it needs {} of history, and has watched for {}",
            duration(STALL_MS),
            duration(judge.series.watched_ms())
        ))),
        _ => Ok(()),
    }
}

pub fn stalled(judge: &mut Judge) -> Result<(), Gap> {
    let (it, series) = (judge.snapshot, judge.series);
    for group in it.groups.values().flatten() {
        let (id, idle_ms) = (&group.id, series.steady_ms(Metric::Committed, &group.id));
        // A group with no members that was never seen to commit is a finished job, and not a stalled one.
        let is_expected = !group.members.is_empty() || !series.changes(Metric::Membership, id, 0).is_empty();
        let lags = series.at(Metric::Lag, id, it.unix_ms - STALL_MS).zip(series.latest(Metric::Lag, id));
        if let (Some((1.., lag @ 1..)), true) = (lags, is_expected && idle_ms >= STALL_MS) {
            let evidence = format!(
                "It has {} and a lag of {}, and has committed nothing for {}.",
                plural(group.members.len(), "member"),
                count(lag),
                duration(idle_ms)
            );
            judge.raise(Warning, id, format!("{id} is stalled"), evidence, Remedy::SeeGroup(id));
        }
    }
    seen(it).and(all_offsets(it)).and(watched(judge))
}

pub fn rebalancing(judge: &mut Judge) -> Result<(), Gap> {
    let (it, series) = (judge.snapshot, judge.series);
    for id in it.groups.keys() {
        let (changes, steady_ms) = (
            series.changes(Metric::Membership, id, it.unix_ms - CHURN_MS).len(),
            series.steady_ms(Metric::Membership, id),
        );
        let evidence = match series.latest(Metric::Membership, id) {
            Some(..0) if steady_ms >= LONG_REBALANCE_MS => {
                format!("It has not been stable for {}.", duration(steady_ms))
            }
            _ if changes >= 6 => format!(
                "Its members or its state changed {changes} times in {}.",
                duration(CHURN_MS.min(series.watched_ms()))
            ),
            _ => continue,
        };
        judge.raise(Warning, id, format!("{id} keeps rebalancing"), evidence, Remedy::SeeGroup(id));
    }
    seen(it).and(whole(it.groups.values())).and(watched(judge))
}

pub fn losing(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    let start = |key: &Partition| it.starts.get(key)?.as_ref().ok().copied();
    let is_nearly_full = |key: &Partition| {
        let leader = crate::admin::partitions::state(&it.metadata, key)?.leader?;
        Some(it.size(leader, key)? >= it.retention(&key.topic, "retention.bytes")? / 100 * RETENTION_PERCENT)
    };
    for (id, commits) in &it.commits {
        let Ok(commits) = commits else { continue };
        let (mut lost, mut near) = (0i64, Vec::new());
        for (key, lag) in it.lags(id).filter(|(_, lag)| *lag > 0) {
            let Some(ahead) = start(key).map(|start| commits[key] - start) else { continue };
            lost = lost.saturating_sub(ahead.min(0));
            let is_old = it.expiring.get(key).is_some_and(|edge| edge.as_ref().is_ok_and(|&edge| commits[key] < edge));
            if ahead < 0 || is_old || (is_nearly_full(key) == Some(true) && ahead < lag / 9) {
                near.push(key);
            }
        }
        if lost > 0 {
            let evidence =
                format!("Up to {} were deleted before it read them, in {}.", plural(lost, "record"), some_of(near));
            judge.raise(Warning, id, format!("{id} has lost records to retention"), evidence, Remedy::SeeGroup(id));
        } else if let Some(first) = near.first() {
            let evidence = format!(
                "Its next records have used over {RETENTION_PERCENT}% of their retention in {}.",
                some_of(&near)
            );
            let fix = Remedy::LengthenRetention { topic: &first.topic };
            judge.raise(Warning, id, format!("{id} is about to lose records"), evidence, fix);
        }
    }
    seen(it)
        .and(all_offsets(it))
        .and(whole(it.starts.values()))
        .and(whole(it.expiring.values()))
        .and(whole(it.topic_configs.values()))
}

pub fn empty(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    let has_commits = |id: &String| {
        it.commits.get(id).is_some_and(|commits| commits.as_ref().is_ok_and(|commits| !commits.is_empty()))
    };
    // A share group's offsets do not expire.
    let found = Vec::from_iter(
        it.groups
            .values()
            .flatten()
            .filter(|group| {
                group.members.is_empty() && group.group_kind() != GroupKind::Share && has_commits(&group.id)
            })
            .map(|group| &group.id),
    );
    if !found.is_empty() {
        let setting =
            it.broker_configs.values().flatten().flatten().find(|config| config.name == "offsets.retention.minutes");
        let after = setting
            .and_then(|it| it.value.as_ref()?.parse::<i32>().ok())
            .map_or("offsets.retention.minutes".into(), |minutes| duration(i64::from(minutes) * 60_000));
        let evidence = format!("Offsets expire {after} after a group's last member or commit: {}.", some_of(&found));
        judge.raise(
            Info,
            "",
            format!("{} with no members", plural(found.len(), "group")),
            evidence,
            Remedy::SeeEmptyGroups,
        );
    }
    seen(it).and(whole(it.groups.values()))
}

pub fn hanging(judge: &mut Judge) -> Result<(), Gap> {
    let found = judge.snapshot.hanging.as_ref()?;
    if !found.is_empty() {
        let evidence =
            format!("Consumers with read_committed cannot go on in {}.", some_of(found.iter().map(|(key, _)| key)));
        judge.raise(
            Warning,
            "",
            format!("{} hanging", plural(found.len(), "transaction")),
            evidence,
            Remedy::AbortHanging,
        );
    }
    all_topics(judge.snapshot).and(all_offsets(judge.snapshot))
}
