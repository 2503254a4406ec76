//! What groups have committed, and how far behind that leaves them.

use std::{collections::BTreeMap, sync::Arc};

use kafka_protocol::messages::{
    OffsetFetchRequest, OffsetFetchResponse, offset_fetch_request::OffsetFetchRequestGroup,
};

use super::{
    fetch::{self, Next},
    groups::{Group, GroupKind, Listing, share_positions, share_starts},
    offsets::{self, Extent, Total},
    sight,
};
use crate::{
    client::{Answers, Call, Client, Error, Partition, Route, text},
    in_order::InOrder,
    schema::ErrorCode,
};

/// A group's offset in each partition.
pub type Commits = BTreeMap<Partition, i64>;

/// Where a group stands in one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    pub partition: Partition,
    pub committed: Option<i64>,
    pub extent: Result<Extent, Error>,
}

impl Position {
    /// Unknown without a commit: that is neither 0 nor the whole log. A commit that is past the end has none either.
    pub fn lag(&self) -> Option<Result<i64, &Error>> {
        let committed = self.committed?;
        self.extent.as_ref().map(|extent| lag(committed, extent.end)).transpose()
    }

    /// Whether the commit is beyond the log's end, as after the log was cut back or the topic was made again.
    pub fn is_past_end(&self) -> bool {
        self.committed.is_some() && self.lag().is_none()
    }

    /// How many records were deleted before the group read them.
    pub fn lost(&self) -> Option<i64> {
        Some(self.extent.as_ref().ok()?.start.saturating_sub(self.committed?)).filter(|&lost| lost > 0)
    }
}

/// The commits on the topics that the principal may describe. Kafka leaves the others out without a word.
pub async fn commits(client: &Client, groups: impl IntoIterator<Item = String>) -> Answers<String, Commits> {
    client.run(&FetchCommits, groups).await
}

/// As [`commits`], for groups of every kind. A share group's are its ends less the lag that the broker reports.
pub async fn commits_listed(client: &Client, listing: &Listing) -> Answers<String, Commits> {
    let of = |shares: bool| {
        listing
            .groups
            .iter()
            .filter(move |(_, it)| (it.group_kind() == Some(GroupKind::Share)) == shares)
            .map(|(id, _)| id.clone())
    };
    let (mut all, shares) = futures::join!(commits(client, of(false)), share_positions(client, of(true).collect()));
    all.extend(shares);
    all
}

pub(super) async fn commits_of(client: &Client, id: &str, kind: GroupKind) -> Result<Commits, Error> {
    match kind {
        GroupKind::Share => share_starts(client, vec![id.into()]).await.remove(id).unwrap_or(Err(Error::Missing)),
        _ => client.run_one(&FetchCommits, id.into()).await,
    }
}

/// For one topic or for all, the lag of each group that has commits on it.
pub async fn by_topic(
    client: &Client,
    commits: &Answers<String, Commits>,
    only: Option<&str>,
) -> BTreeMap<Arc<str>, BTreeMap<String, Total>> {
    let all =
        commits.iter().flat_map(|(group, commits)| commits.iter().flatten().map(move |(key, &at)| (group, key, at)));
    let all = Vec::from_iter(all.filter(|(_, key, _)| only.is_none_or(|topic| topic == &*key.topic)));
    let ends = offsets::ends(client, all.iter().map(|(_, key, _)| (*key).clone())).await;
    let mut ends = InOrder::new(&ends);
    let mut topics = BTreeMap::<_, BTreeMap<_, _>>::new();
    for run in all.chunk_by(|a, b| (a.0, &a.1.topic) == (b.0, &b.1.topic)) {
        let total = sum(run.iter().filter_map(|(_, key, at)| Some((*at, ends.get(key)?.as_ref().copied()))));
        topics.entry(run[0].1.topic.clone()).or_default().insert(run[0].0.clone(), total);
    }
    topics
}

/// The lag of each group, over all its partitions. Where topics are hidden, so may commits be, and each is a lower bound.
pub async fn totals(client: &Client, commits: &Answers<String, Commits>) -> BTreeMap<String, Total> {
    let (ends, sight) = futures::join!(ends_of(client, commits), sight::all_topics(client));
    add_up(commits, &ends, sight.err())
}

/// The [`totals`] of these groups, with the commits that they come from. It is quicker than the one after the other.
pub async fn totals_listed(client: &Client, listing: &Listing) -> (BTreeMap<String, Total>, Answers<String, Commits>) {
    let offsets = async {
        let commits = commits_listed(client, listing).await;
        (ends_of(client, &commits).await, commits)
    };
    let ((ends, commits), sight) = futures::join!(offsets, sight::all_topics(client));
    (add_up(&commits, &ends, sight.err()), commits)
}

/// Ends are read after commits, or lag could come out negative.
async fn ends_of(client: &Client, commits: &Answers<String, Commits>) -> Answers<Partition, i64> {
    offsets::ends(client, commits.values().flatten().flat_map(|commits| commits.keys().cloned())).await
}

fn add_up(
    commits: &Answers<String, Commits>,
    ends: &Answers<Partition, i64>,
    hidden: Option<Error>,
) -> BTreeMap<String, Total> {
    // ZooKeeper clusters keep commits on a deleted topic for a while.
    let is_gone = |end: &&Result<i64, Error>| {
        end.as_ref().is_err_and(|error| error.code() == Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION))
    };
    let total = |commits: &Result<Commits, Error>| match commits {
        Ok(commits) => {
            let mut ends = InOrder::new(ends);
            let mut end = |key| ends.get(key).filter(|end| !is_gone(end));
            sum(commits.iter().filter_map(|(key, &at)| Some((at, end(key)?.as_ref().copied()))))
        }
        Err(error) => Total { sum: None, error: Some(error.clone()) },
    };
    commits.iter().map(|(group, commits)| (group.clone(), total(commits).or_short_of(hidden.clone()))).collect()
}

/// Every partition that the group has a commit on or is assigned.
pub async fn positions(client: &Client, group: &Group) -> Result<Vec<Position>, Error> {
    let commits = match group.group_kind() {
        GroupKind::Share => {
            share_positions(client, vec![group.id.clone()]).await.remove(&group.id).unwrap_or(Err(Error::Missing))?
        }
        kind => commits_of(client, &group.id, kind).await?,
    };
    let assigned = group.members.iter().flat_map(|member| &member.assignment);
    let extents = offsets::extents(client, commits.keys().chain(assigned).cloned()).await;
    let position = |(partition, extent)| Position { committed: commits.get(&partition).copied(), partition, extent };
    Ok(extents.into_iter().map(position).collect())
}

/// The lag of some partitions together. It is a lower bound if one did not answer, or its commit is past its end.
pub fn total<'a>(positions: impl IntoIterator<Item = &'a Position>) -> Total {
    sum(positions.into_iter().filter_map(|it| Some((it.committed?, it.extent.as_ref().map(|extent| extent.end)))))
}

/// Of commits, each with the end of its partition.
fn sum<'a>(parts: impl Iterator<Item = (i64, Result<i64, &'a Error>)>) -> Total {
    let past_end = Error::past_end();
    let total: Total = parts.map(|(committed, end)| lag(committed, end?).ok_or(&past_end)).collect();
    // "At least 0" would read as no lag.
    if total.sum == Some(0) && total.error == Some(past_end) { Total { sum: None, ..total } } else { total }
}

/// How many partitions [`next_unread`] looks into.
pub const MAX_MEASURED: usize = 32;

/// When the next unread record was written, in the partitions that are furthest behind. It takes Read on the topic.
pub async fn next_unread(client: &Client, positions: &[Position]) -> BTreeMap<Partition, i64> {
    let behind =
        positions.iter().filter_map(|it| Some((it.lag()?.ok().filter(|&lag| lag > 0)?, it.committed?, &it.partition)));
    let mut behind: Vec<_> = behind.collect();
    behind.sort_by_key(|&(lag, ..)| std::cmp::Reverse(lag));
    behind.truncate(MAX_MEASURED);
    let written =
        behind.into_iter().map(async |(_, offset, key)| match fetch::next_record(client, key, offset).await {
            Ok(Next::Record { unix_ms }) => Some((key.clone(), unix_ms?)),
            _ => None,
        });
    futures::future::join_all(written).await.into_iter().flatten().collect()
}

/// `None` for a commit that is past the end.
pub(crate) fn lag(committed: i64, end: i64) -> Option<i64> {
    Some(end.saturating_sub(committed)).filter(|&lag| lag >= 0)
}

pub(super) struct FetchCommits;

impl Call for FetchCommits {
    type Key = String;
    type Output = Commits;
    type Request = OffsetFetchRequest;
    const NEEDS: &'static str = "Describe on the group";
    // The first version in which a null list of topics means all of them.
    const SINCE: i16 = 2;

    fn route(&self, group: &String) -> Route {
        Route::Coordinator(group.clone())
    }

    fn batch_size(&self, version: i16) -> usize {
        if version >= 8 { usize::MAX } else { 1 }
    }

    fn request(&self, groups: &[String], version: i16, _: &Client) -> OffsetFetchRequest {
        let group = |id: &String| OffsetFetchRequestGroup::default().with_group_id(text(id)).with_topics(None);
        match version {
            ..8 => OffsetFetchRequest::default().with_group_id(text(&groups[0])).with_topics(None),
            _ => OffsetFetchRequest::default().with_groups(groups.iter().map(group).collect()),
        }
    }

    fn read(
        &self,
        groups: &[String],
        reply: OffsetFetchResponse,
        version: i16,
    ) -> Result<Answers<String, Commits>, Error> {
        // v8 has the same fields in types of its own.
        macro_rules! commits {
            ($group:expr) => {
                Error::check_code($group.error_code).and_then(|()| {
                    let mut commits = Commits::new();
                    for topic in &$group.topics {
                        let name = Arc::<str>::from(topic.name.as_str());
                        for it in &topic.partitions {
                            Error::check_code(it.error_code)?;
                            if it.committed_offset >= 0 {
                                commits.insert(Partition::new(name.clone(), it.partition_index), it.committed_offset);
                            }
                        }
                    }
                    Ok(commits)
                })
            };
        }
        Ok(match version {
            ..8 => [(groups[0].clone(), commits!(reply))].into(),
            _ => reply.groups.iter().map(|group| (group.group_id.to_string(), commits!(group))).collect(),
        })
    }
}
