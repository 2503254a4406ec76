//! Rebalances, and offsets that moved other than by reading.

use std::collections::{BTreeMap, BTreeSet};

use super::{Event, EventKind, Subject, inventory::Between};
use crate::{
    admin::{
        Step,
        groups::{Group, GroupKind},
        lag::Commits,
    },
    health::Snapshot,
    in_order::InOrder,
    units::{count, plural, some_of},
};

/// A consumer that assigns itself partitions commits without being a member. This long without a commit, it is not one.
const QUIET_MS: i64 = 5 * 60_000;
/// A group can be missing from a sample because its coordinator is moving.
const FORGET_MS: i64 = 5 * 60_000;

/// Follows each group's members and commits. They change too often to be stored, so it begins anew after a restart.
#[derive(Debug, Default)]
pub struct GroupWatch {
    groups: BTreeMap<String, KnownGroup>,
    updated_ms: Option<i64>,
}

#[derive(Debug)]
struct KnownGroup {
    seen_ms: i64,
    /// Their names, by id.
    members: BTreeMap<String, String>,
    commits: Commits,
    /// When it last committed, or else when it was first seen.
    moved_ms: i64,
}

impl GroupWatch {
    /// Takes in a snapshot, and gives what has changed since the one before.
    pub fn update(&mut self, snapshot: &Snapshot) -> Vec<Event> {
        let (now_ms, mut events) = (snapshot.unix_ms, Vec::new());
        for (id, group) in &snapshot.groups {
            let (Ok(group), Some(Ok(commits))) = (group, snapshot.commits.get(id)) else { continue };
            let name = |host: &str, client: &str| format!("{client} on {}", host.trim_start_matches('/'));
            let members = group.members.iter().map(|it| (it.id.clone(), name(&it.host, &it.client_id))).collect();
            let mut now = KnownGroup { seen_ms: now_ms, members, commits: commits.clone(), moved_ms: now_ms };
            match (self.groups.get(id), self.updated_ms) {
                (Some(before), _) => {
                    let between = Between(before.seen_ms, now_ms);
                    events.extend(rebalance(between, id, &before.members, &now.members));
                    events.extend(reset(between, group, before, &now));
                    now.moved_ms = if before.commits == now.commits { before.moved_ms } else { now_ms };
                }
                (None, Some(ms)) => events.extend(rebalance(Between(ms, now_ms), id, &BTreeMap::new(), &now.members)),
                (None, None) => {}
            }
            self.groups.insert(id.clone(), now);
        }
        let is_whole = snapshot.hidden_groups.is_none();
        let may_be_there = |id: &String| !is_whole || snapshot.groups.contains_key(id);
        self.groups.retain(|id, known| may_be_there(id) && now_ms - known.seen_ms <= FORGET_MS);
        self.updated_ms = Some(now_ms);
        events
    }
}

fn rebalance(
    between: Between,
    id: &str,
    before: &BTreeMap<String, String>,
    after: &BTreeMap<String, String>,
) -> Option<Event> {
    let only_in = |these: &BTreeMap<String, String>, others: &BTreeMap<String, String>, verb: &str| {
        let names = Vec::from_iter(these.iter().filter(|(id, _)| !others.contains_key(*id)).map(|(_, name)| name));
        (!names.is_empty()).then(|| format!("{verb}: {}.", some_of(names)))
    };
    let news = Vec::from_iter(only_in(after, before, "Joined").into_iter().chain(only_in(before, after, "Left")));
    let event = between.event(EventKind::Rebalance, format!("{id} rebalanced")).about([Subject::Group(id.into())]);
    let detail = format!("{} It now has {}.", news.join(" "), plural(after.len(), "member"));
    (!news.is_empty()).then_some(Event { detail, ..event })
}

fn reset(between: Between, group: &Group, before: &KnownGroup, now: &KnownGroup) -> Option<Event> {
    // A share group's commits are worked out from its lag.
    if group.group_kind() == GroupKind::Share {
        return None;
    }
    let was_quiet = before.seen_ms - before.moved_ms >= QUIET_MS;
    let was_empty = before.members.is_empty() && now.members.is_empty();
    let mut earlier = InOrder::new(&before.commits);
    let pairs = now.commits.iter().filter_map(|(key, &new)| Some((key, *earlier.get(key)?, new)));
    let moved = Vec::from_iter(pairs.filter(|&(_, old, new)| new < old || (new > old && was_empty)));
    let back = moved.iter().filter(|(_, old, new)| new < old).count();
    let way = match back {
        _ if moved.is_empty() => return None,
        0 => "moved forward while it had no members",
        _ if back == moved.len() => "moved back",
        _ => "were reset",
    };
    let may_have_read = back == 0 && group.protocol_type.is_empty() && !was_quiet;
    let subject = Subject::Group(group.id.clone());
    let topics = BTreeSet::from_iter(moved.iter().map(|(key, ..)| Subject::Topic(key.topic.to_string())));
    let event = between.event(EventKind::Offsets, format!("The offsets of {} {way}", group.id));
    let event = event.caused_by(&["OffsetCommit"], [subject.to_string()]).about([subject]).about(topics);
    let event = event.changing(moved.iter().map(|&(key, old, new)| Step::new(key, count(old), count(new))));
    Some(Event { needs_author: may_have_read, ..event })
}
