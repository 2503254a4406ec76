//! Groups, listed and described.

use super::{Lag, Read, reports};
use crate::{
    admin::{
        cluster,
        groups::{self, Listed},
        lag::{self, Position},
    },
    client::{Client, Error},
    health::{Status, Verdict},
    schema::Rights,
    units::some_of,
};

reports! {
    /// A group in a list.
    pub struct GroupSummary {
        pub id: String,
        /// Such as `classic`, `consumer` or `share`.
        pub kind: String,
        /// Brokers before 2.6 do not list it.
        pub state: Option<String>,
        pub coordinator: i32,
        /// Only where it was asked for.
        #[serde(flatten)]
        pub lag: Lag,
    }

    /// A group with its verdict, its members and its offsets.
    pub struct GroupDetail {
        pub id: String,
        pub kind: String,
        pub state: String,
        pub status: Status,
        pub verdict: String,
        pub evidence: String,
        #[serde(flatten)]
        pub lag: Lag,
        pub members: Vec<MemberDetail>,
        pub partitions: Vec<PositionDetail>,
    }

    /// One consumer of a group.
    pub struct MemberDetail {
        pub id: String,
        pub instance_id: Option<String>,
        pub client_id: String,
        pub host: String,
        pub partitions: usize,
    }

    /// Where a group is in one partition.
    pub struct PositionDetail {
        pub topic: String,
        pub partition: i32,
        pub committed: Option<i64>,
        pub end: Option<i64>,
        pub lag: Option<i64>,
        pub status: Option<Status>,
        /// The id of the member that has it.
        pub member: Option<String>,
    }
}

/// In order of id.
pub async fn list_groups(client: &Client, with_lag: bool) -> Result<Read<Vec<GroupSummary>>, Error> {
    let (listing, rights) = futures::join!(groups::list(client), cluster::rights(client));
    let (listing, mut read) = (listing?, Read::whole(()));
    for (broker, error) in &listing.failed {
        read.lacks(format!("the groups of broker {broker} are missing"), error);
    }
    if groups::list_needs().missing_acl(rights, Rights::default()).is_some() {
        read.notes.push("these are only the groups that you may see".into());
    }
    let lags = if with_lag { lag::totals_listed(client, &listing).await.0 } else { <_>::default() };
    let mut short = Vec::from_iter(lags.iter().filter_map(|(id, total)| Some((id, total.error.as_ref()?))));
    short.sort_by_cached_key(|(_, error)| error.to_string());
    for run in short.chunk_by(|a, b| a.1 == b.1) {
        read.lacks(format!("the lag of {} may be higher", some_of(run.iter().map(|(id, _)| id))), run[0].1);
    }
    let summary = |(id, listed): (String, Listed)| {
        let (kind, lag) =
            (listed.kind.unwrap_or("classic".into()), Lag::of(&lags.get(&id).cloned().unwrap_or_default()));
        GroupSummary { id, kind: kind.to_lowercase(), state: listed.state, coordinator: listed.coordinator, lag }
    };
    let groups = listing.groups.into_iter().map(summary).collect();
    Ok(read.with(groups))
}

/// `judge` gives its verdict, which takes samples of the whole cluster, and so is asked only once the group is found.
pub async fn describe_group(
    client: &Client,
    id: &str,
    judge: impl AsyncFnOnce() -> Option<Verdict>,
) -> Result<Read<GroupDetail>, Error> {
    groups::describe_one(client, id).await?;
    let (verdict, client) = (judge().await, &client.renewed());
    let group = groups::describe_one(client, id).await?;
    let (positions, mut read) = (lag::positions(client, &group).await?, Read::whole(()));
    let total = lag::total(&positions);
    total.error.iter().for_each(|error| read.lacks("some of its lag is not known", error));
    let position = |it: &Position| PositionDetail {
        topic: it.partition.topic.to_string(),
        partition: it.partition.index,
        committed: it.committed,
        end: it.extent.as_ref().ok().map(|extent| extent.end),
        lag: it.lag().and_then(Result::ok),
        status: verdict.as_ref().and_then(|verdict| Some(verdict.partition(&it.partition)?.status)),
        member: group
            .members
            .iter()
            .find(|member| member.assignment.contains(&it.partition))
            .map(|member| member.id.clone()),
    };
    let members = group.members.iter().map(|it| MemberDetail {
        id: it.id.clone(),
        instance_id: it.instance_id.clone(),
        client_id: it.client_id.clone(),
        host: it.host.clone(),
        partitions: it.assignment.len(),
    });
    let main = verdict.as_ref().map(|verdict| &verdict.main);
    Ok(read.with(GroupDetail {
        id: id.into(),
        kind: group.kind.to_lowercase(),
        state: group.state.clone(),
        status: main.map_or(Status::Unknown, |it| it.status),
        verdict: main.map_or("It was not among the groups that could be judged.".into(), |it| it.verdict.clone()),
        evidence: main.map(|it| it.evidence.clone()).unwrap_or_default(),
        lag: Lag::of(&total),
        members: members.collect(),
        partitions: positions.iter().map(position).collect(),
    }))
}
