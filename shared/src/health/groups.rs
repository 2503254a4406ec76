//! Rules about groups and transactions.

use super::{
    Gap, Judge, Remedy,
    Severity::*,
    Snapshot, Status, Trouble, Verdict, all_offsets, all_topics,
    consumers::{Churn, LEAST_PATIENCE_MS, Rhythm, WINDOW_MS},
    snapshot::RETENTION_PERCENT,
    whole,
};
use crate::{
    admin::groups::GroupKind,
    client::Partition,
    in_order::InOrder,
    units::{duration, plural, some_of},
};

fn seen(it: &Snapshot) -> Result<(), Gap> {
    it.hidden_groups.as_ref().map_or(Ok(()), |error| Err(error.into())).and(whole(it.commits.values()))
}

fn watched(judge: &Judge, needed_ms: i64) -> Result<(), Gap> {
    let watched_ms = judge.series.watched_ms();
    if watched_ms >= needed_ms || judge.snapshot.groups.is_empty() {
        return Ok(());
    }
    Err(Gap(format!("it needs {} of history, and has watched for {}", duration(needed_ms), duration(watched_ms))))
}

/// Fails unless every group was read whole, and was watched for `needed_ms` if any partition is still in doubt.
fn judged(judge: &Judge, is_in_doubt: fn(Status) -> bool, needed_ms: i64) -> Result<(), Gap> {
    let it = judge.snapshot;
    let has_doubt = judge.verdicts.values().flat_map(|verdict| &verdict.partitions).any(|it| is_in_doubt(it.status));
    let history = watched(judge, if has_doubt { needed_ms } else { LEAST_PATIENCE_MS });
    seen(it).and(whole(it.groups.values())).and(all_offsets(it)).and(history)
}

fn commits_judged(judge: &Judge) -> Result<(), Gap> {
    judged(judge, |status| status == Status::Unknown, Rhythm::patience_ms(None, 0))
}

/// The groups that have this trouble.
fn troubled<'a>(judge: &Judge<'a>, status: Status) -> Vec<(&'a String, &'a Verdict, &'a Trouble)> {
    let own = |(id, verdict): (_, &'a Verdict)| Some((id, verdict, verdict.troubles().find(|it| it.status == status)?));
    judge.verdicts.iter().filter_map(own).collect()
}

fn partitions(verdict: &Verdict, status: Status) -> String {
    some_of(verdict.partitions.iter().filter(|it| it.status == status).map(|it| &it.partition))
}

pub fn past_end(judge: &mut Judge) -> Result<(), Gap> {
    for (id, verdict, trouble) in troubled(judge, Status::PastEnd) {
        let title = format!("{id} is past the end of {}", partitions(verdict, Status::PastEnd));
        judge.raise(Warning, id, title, trouble.evidence.clone(), Remedy::SeeGroup(id));
    }
    seen(judge.snapshot).and(whole(judge.snapshot.groups.values())).and(all_offsets(judge.snapshot))
}

pub fn stuck(judge: &mut Judge) -> Result<(), Gap> {
    for (id, verdict, trouble) in troubled(judge, Status::Stuck) {
        let title = format!("{id} is stuck in {}", partitions(verdict, Status::Stuck));
        let is_share = judge.series.consumers.get(id).is_some_and(|watched| watched.is_share);
        let remedy = if is_share { Remedy::SeeGroup(id) } else { Remedy::SeeStuckRecord { group: id } };
        judge.raise(Warning, id, title, trouble.evidence.clone(), remedy);
    }
    commits_judged(judge)
}

pub fn stalled(judge: &mut Judge) -> Result<(), Gap> {
    for (id, _, trouble) in troubled(judge, Status::Stalled) {
        judge.raise(Warning, id, format!("{id} is stalled"), trouble.evidence.clone(), Remedy::SeeGroup(id));
    }
    commits_judged(judge)
}

pub fn falling_behind(judge: &mut Judge) -> Result<(), Gap> {
    for (id, _, trouble) in troubled(judge, Status::FallingBehind) {
        let evidence = format!("{} {}", trouble.verdict, trouble.evidence);
        judge.raise(Warning, id, format!("{id} is falling behind"), evidence, Remedy::SeeGroup(id));
    }
    judged(judge, |status| matches!(status, Status::Unknown | Status::Behind), WINDOW_MS)
}

pub fn rebalancing(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    for id in it.groups.keys() {
        if let Some(Churn(evidence)) = Churn::of(judge.series, id, it.unix_ms) {
            judge.raise(Warning, id, format!("{id} keeps rebalancing"), evidence, Remedy::SeeGroup(id));
        }
    }
    seen(it).and(whole(it.groups.values())).and(watched(judge, LEAST_PATIENCE_MS))
}

pub fn losing(judge: &mut Judge) -> Result<(), Gap> {
    let it = judge.snapshot;
    let mut starts = InOrder::new(&it.starts);
    let mut start = |key: &Partition| starts.get(key)?.as_ref().ok().copied();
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
