//! What can be said of a group, each thing in one sentence with its evidence.

use super::{
    Status, Trouble,
    case::{Case, Churn},
    causes,
    rhythm::SLOWEST_USUAL_MS,
    trail::Trail,
};
use crate::{
    admin::groups::GroupState,
    health::Metric,
    units::{count, duration, plural, some_of},
};

/// All that applies, worst first.
pub fn all(case: &Case) -> Vec<Trouble> {
    let kinds = [past_end, stuck, stalled, offline, causes::backlog, rebalancing, blocked, no_member, unknown, spare];
    let mut found = Vec::from_iter(kinds.into_iter().filter_map(|kind| kind(case)));
    found.sort_by_key(|trouble| trouble.status);
    found
}

/// For a group of which nothing else can be said.
pub fn none(case: &Case) -> Trouble {
    match (case.partitions.len(), case.having(Status::KeepingUp)) {
        (0, _) if case.group.members.is_empty() => Trouble::new(Status::Idle, "It has no members and no commits.", ""),
        (0, _) => Trouble::new(Status::Unknown, "Cannot tell: it has no commits to judge.", ""),
        (_, None) => Trouble::new(Status::Idle, "It has no members, and nothing to read.", ""),
        (_, Some(trails)) => {
            let evidence = format!("It has no backlog in {}. {}", plural(trails.len(), "partition"), rhythm(case));
            Trouble::new(Status::KeepingUp, "It keeps up.", evidence)
        }
    }
}

pub fn names(trails: &[&Trail]) -> String {
    some_of(trails.iter().map(|trail| &trail.partition))
}

pub fn lag(trails: &[&Trail]) -> String {
    count(trails.iter().map(|trail| trail.lag()).fold(0, i64::saturating_add))
}

fn rhythm(case: &Case) -> String {
    let seconds = |ms: i64| duration((ms + 500) / 1000 * 1000);
    case.usual_ms.map_or(String::new(), |ms| format!("It is seen to commit about every {}.", seconds(ms)))
}

fn past_end(case: &Case) -> Option<Trouble> {
    let trails = case.having(Status::PastEnd)?;
    let Trail { partition, commit, end, .. } = trails[0];
    let evidence = format!(
        "In {partition} it has committed {}, and the log ends at {}. The log was cut back or made again, or a wrong \
         offset was committed. A consumer that starts there can skip records, so reset the offsets.",
        count(*commit),
        count(*end)
    );
    Some(Trouble::new(Status::PastEnd, format!("Its commit is past the end of {}.", names(&trails)), evidence))
}

fn stuck(case: &Case) -> Option<Trouble> {
    let trails = case.having(Status::Stuck)?;
    let longest = trails.iter().rev().max_by_key(|trail| trail.standing_ms)?;
    let (partition, offset) = (&longest.partition, count(longest.commit));
    let verdict = match trails.len() {
        _ if case.watched.is_share => format!("It is stuck in {}.", names(&trails)),
        1 => format!("It is stuck on a record in {partition}, at or just after offset {offset}."),
        _ => format!("It is stuck in {}, and longest in {partition} at offset {offset}.", names(&trails)),
    };
    let member = if longest.owner.is_some() { case.reader(longest).name() } else { "It".into() };
    let mut evidence = format!(
        "{member} has committed nothing there for at least {}, with a lag of {}.",
        duration(longest.standing_ms),
        count(longest.lag())
    );
    let has_moved = |trail: &Trail| trail.moved_ms.is_some_and(|ms| case.snapshot.unix_ms - ms < longest.standing_ms);
    let moving = case.partitions.iter().filter(|(trail, status)| *status != Status::Stuck && has_moved(trail)).count();
    if moving > 0 {
        evidence += &format!(" Meanwhile the group has committed in {}.", plural(moving, "other partition"));
    }
    Some(Trouble::new(Status::Stuck, verdict, evidence))
}

fn stalled(case: &Case) -> Option<Trouble> {
    let Case { group, series, watched, .. } = case;
    // Commits can outlive a subscription, so where members have assignments, only those count.
    let is_assigned = watched.trails.iter().any(|trail| trail.owner.is_some());
    let quiet_ms = watched.committed_ms.map_or(i64::MAX, |ms| case.snapshot.unix_ms - ms);
    let is_overdue = |trail: &&Trail| {
        let waited_ms = if is_assigned { trail.waited_ms } else { trail.standing_ms };
        trail.is_current && trail.has_unread() && waited_ms.min(quiet_ms) >= case.patience_ms(trail)
    };
    let longest_ms = watched.trails.iter().filter(is_overdue).map(|trail| trail.standing_ms).max()?;
    // A group that was never seen to have members is a finished job, and not a stalled one.
    if !watched.had_members && series.changes(Metric::Membership, &group.id, 0).is_empty() {
        return None;
    }
    let evidence = format!(
        "It has {} and a lag of {}, and has committed nothing for {}.",
        plural(group.members.len(), "member"),
        lag(&case.with(|_| true)),
        duration(longest_ms.min(quiet_ms))
    );
    let verdict = if group.members.is_empty() { "Its consumers have stopped." } else { "It has stopped committing." };
    Some(Trouble::new(Status::Stalled, verdict, evidence))
}

fn offline(case: &Case) -> Option<Trouble> {
    let verdict = format!("It cannot read {}, for want of a leader.", names(&case.having(Status::Offline)?));
    Some(Trouble::new(Status::Offline, verdict, "No consumer can read a partition until a broker leads it again."))
}

fn rebalancing(case: &Case) -> Option<Trouble> {
    if let Some(Churn(evidence)) = Churn::of(case.series, &case.group.id, case.snapshot.unix_ms) {
        return Some(Trouble::new(Status::Rebalancing, "It keeps rebalancing.", evidence));
    }
    let evidence = format!("Its state is {}, which usually lasts a few seconds.", case.group.state);
    (case.group.group_state() == GroupState::Unsettled)
        .then(|| Trouble::new(Status::Unknown, "Cannot tell while it rebalances.", evidence))
}

fn blocked(case: &Case) -> Option<Trouble> {
    let trails = case.having(Status::Blocked)?;
    let longest = trails.iter().rev().max_by_key(|trail| trail.held_ms)?;
    let verdict = format!("It is waiting for {} to end.", longest.holder.as_deref().unwrap_or("a transaction"));
    let evidence = format!(
        "That has been open at offset {} of {} for at least {}, and a consumer with read_committed cannot pass it. \
         The group is held back in {}, with a lag of {}.",
        count(longest.stable),
        longest.partition,
        duration(longest.held_ms),
        names(&trails),
        lag(&trails)
    );
    Some(Trouble::new(Status::Blocked, verdict, evidence))
}

fn no_member(case: &Case) -> Option<Trouble> {
    let trails = case.having(Status::NoMember).filter(|_| case.group.group_state() != GroupState::Unsettled)?;
    Some(match case.group.members.len() {
        0 => {
            let evidence = format!("It has a lag of {} in {}.", lag(&trails), names(&trails));
            Trouble::new(Status::NoMember, "No consumer is in the group.", evidence)
        }
        members => {
            let evidence = format!(
                "It has {}, and a lag of {} in partitions that none was given. If it no longer reads them, delete \
                 those offsets.",
                plural(members, "member"),
                lag(&trails)
            );
            Trouble::new(Status::NoMember, format!("No member reads {}.", names(&trails)), evidence)
        }
    })
}

fn unknown(case: &Case) -> Option<Trouble> {
    let trails = case.having(Status::Unknown)?;
    if let Some(Trail { partition, .. }) = trails.iter().find(|trail| !trail.is_current) {
        let error = case.snapshot.ends.get(partition).and_then(|end| end.as_ref().err());
        let verdict = format!("Cannot tell: the end of {partition} is not known.");
        return Some(Trouble::new(Status::Unknown, verdict, error.map_or(String::new(), |error| format!("{error}."))));
    }
    let expected = match case.usual_ms {
        Some(_) => rhythm(case),
        None => format!("Some consumers commit only every {} seconds.", SLOWEST_USUAL_MS / 1000),
    };
    let evidence = format!(
        "It has a lag of {} in {}, and too few commits were seen there. {expected}",
        lag(&trails),
        names(&trails)
    );
    Some(Trouble::new(Status::Unknown, "Cannot tell yet.", evidence))
}

fn spare(case: &Case) -> Option<Trouble> {
    let members = &case.group.members;
    let idle = Vec::from_iter(members.iter().filter(|member| member.assignment.is_empty()));
    let partitions: usize = members.iter().map(|member| member.assignment.len()).sum();
    let is_stable = case.group.group_state() == GroupState::Stable && !case.partitions.is_empty();
    (is_stable && (1..members.len()).contains(&partitions)).then(|| {
        let evidence = format!(
            "It has {} for {}, which leaves nothing for {}. More members cannot make it faster.",
            plural(members.len(), "member"),
            plural(partitions, "partition"),
            some_of(idle.iter().map(|member| &member.client_id))
        );
        Trouble::new(Status::KeepingUp, "It has more members than partitions.", evidence)
    })
}
