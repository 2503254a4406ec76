//! Who reads a topic.

use crate::{
    admin::{cluster, groups, lag, offsets::Total, plan::Fact},
    client::{Client, Partition},
    schema::Operation,
    units::{count, plural, some_of},
};

/// The groups that were seen to have commits or assignments on a topic. A consumer with no group leaves no trace.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Readers {
    /// By id.
    pub groups: Vec<Reader>,
    /// Why there may be others.
    pub blind_spot: Option<String>,
}

/// One group that reads a topic.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reader {
    pub id: String,
    /// How many of its members are assigned a part of the topic. `None` if the group could not be described.
    pub members: Option<usize>,
    pub lag: Total,
}

impl Readers {
    /// What cannot be read becomes the blind spot.
    pub async fn read(client: &Client, topic: &str) -> Self {
        let listing = match groups::list(client).await {
            Ok(listing) => listing,
            Err(error) => {
                return Self { groups: Vec::new(), blind_spot: Some(format!("they could not be listed ({error})")) };
            }
        };
        let (commits, described, rights) = futures::join!(
            lag::commits_listed(client, &listing),
            groups::describe_listed(client, &listing),
            cluster::rights(client)
        );
        let lags = lag::by_topic(client, &commits, Some(topic)).await.remove(topic).unwrap_or_default();
        let is_own = |partition: &Partition| &*partition.topic == topic;
        let reader = |id: &String| {
            let group = described.get(id).and_then(|group| group.as_ref().ok());
            let members = group.map(|it| it.members.iter().filter(|it| it.assignment.iter().any(is_own)).count());
            let reads = lags.contains_key(id) || members > Some(0);
            reads.then(|| Reader { id: id.clone(), members, lag: lags.get(id).cloned().unwrap_or_default() })
        };
        let failure = listing.failed.values().chain(commits.values().filter_map(|it| it.as_ref().err())).next();
        let blind_spot = match (failure, rights.allow(Operation::DESCRIBE)) {
            (Some(error), _) => Some(format!("some could not be checked ({error})")),
            (_, Some(false)) => Some("without the ACL Describe on the cluster, some may be hidden".into()),
            (_, None) => Some("this broker does not say whether ACLs hide any".into()),
            _ => None,
        };
        Self { groups: listing.groups.keys().filter_map(reader).collect(), blind_spot }
    }

    /// Without their lags, which move with traffic.
    pub(super) fn fact(&self, topic: &str) -> Fact {
        let ids = Vec::from_iter(self.groups.iter().map(|it| it.id.as_str()));
        let ids = if ids.is_empty() { "none".into() } else { ids.join(", ") };
        Fact::new(format!("the list of groups seen to read {topic}"), ids)
    }

    /// It claims no more than could be seen.
    pub(super) fn sentence(&self) -> String {
        let named = |groups: Vec<&Reader>| {
            some_of(
                groups
                    .iter()
                    .map(|it| it.lag.sum.map_or(it.id.clone(), |lag| format!("{} (lag {})", it.id, count(lag)))),
            )
        };
        let (live, others): (Vec<_>, Vec<_>) = self.groups.iter().partition(|it| it.members > Some(0));
        let mut sentences = Vec::new();
        if !live.is_empty() {
            sentences.push(format!("It is read by {}: {}.", plural(live.len(), "live group"), named(live)));
        }
        if !others.is_empty() {
            sentences.push(format!("It has the commits of {}, with no member seen on it.", named(others)));
        }
        sentences.extend(match (&self.blind_spot, self.groups.is_empty()) {
            (None, true) => Some("No group has commits or assignments on it.".into()),
            (None, false) => None,
            (Some(why), true) => Some(format!("Groups may be reading it: none was seen, but {why}.")),
            (Some(why), false) => Some(format!("Other groups may be reading it: {why}.")),
        });
        sentences.join(" ")
    }
}
