//! Moving a group's offsets.

use std::collections::BTreeMap;

use kafka_protocol::messages::{
    OffsetCommitRequest, OffsetCommitResponse,
    offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic},
};
use serde::{Deserialize, Serialize};

use super::{DeleteOffsets, GroupKind, describe::describe_one, scope, share, write_offsets};
use crate::{
    admin::{
        Batch, Change, Needs, Step,
        browse::Start,
        lag::{self, Commits},
        offsets,
        plan::{self, Draft, Fact, Operation, invalid, sent},
    },
    client::{Answers, Client, Error, Partition, Route, Use, text},
    schema::{ApiKey, ErrorCode, Operation as Acl, ResourceType},
    units::{count, instant, plural, some_of},
};

// From the first version that keeps offsets in Kafka with the broker's retention, to the last with topic names.
pub(super) const COMMIT: Use<OffsetCommitRequest> = Use::new("Read on the group and on the topic").versions(2, 9);

/// Where a group's offsets are to go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ResetTo {
    Earliest,
    Latest,
    /// In milliseconds since 1970.
    Time(i64),
    Offset(i64),
    Shift(i64),
    /// Where another group is.
    Group(String),
    Exactly(Vec<(Partition, i64)>),
}

/// The change that moves a group's offsets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResetOffsets {
    group: String,
    scope: String,
    to: ResetTo,
    kind: GroupKind,
    offsets: Vec<(Partition, i64)>,
}

impl From<Start> for ResetTo {
    fn from(start: Start) -> Self {
        match start {
            Start::Oldest => Self::Earliest,
            Start::Newest => Self::Latest,
            Start::Offset(offset) => Self::Offset(offset),
            Start::Time(unix_ms) => Self::Time(unix_ms),
        }
    }
}

impl ResetOffsets {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::OffsetCommit).with_acl(Acl::READ, ResourceType::GROUP)
    }

    /// `scope` reads as `orders payments:0,2-4`. Empty takes every partition that has an offset.
    pub fn new(group: impl Into<String>, scope: impl Into<String>, to: ResetTo) -> Self {
        Self { group: group.into(), scope: scope.into(), to, kind: GroupKind::default(), offsets: Vec::new() }
    }

    /// The offsets before they are clamped to what the partitions hold.
    async fn wanted(&self, client: &Client, now: &Commits) -> Result<Commits, Error> {
        let named = scope::partitions(client, &self.scope).await?;
        let given = match &self.to {
            ResetTo::Exactly(offsets) => offsets.iter().cloned().collect(),
            ResetTo::Group(other) => {
                lag::commits_of(client, other, describe_one(client, other).await?.group_kind()).await?
            }
            _ => now.clone(),
        };
        let keys = if named.is_empty() { given.keys().cloned().collect() } else { named };
        let timed = if let ResetTo::Time(time) = self.to {
            offsets::at_time(client, keys.clone(), time).await
        } else {
            BTreeMap::new()
        };
        let offset = |key: &Partition| {
            let given = || {
                given.get(key).copied().ok_or_else(|| Error::Invalid(format!("there is no offset for {key} to go by")))
            };
            match self.to {
                ResetTo::Earliest => Ok(0),
                ResetTo::Latest => Ok(i64::MAX),
                ResetTo::Time(_) => Ok(timed.get(key).cloned().transpose()?.flatten().unwrap_or(i64::MAX)),
                ResetTo::Offset(offset) => Ok(offset),
                ResetTo::Shift(by) => Ok(given()?.saturating_add(by)),
                ResetTo::Group(_) | ResetTo::Exactly(_) => given(),
            }
        };
        keys.iter().map(|key| Ok((key.clone(), offset(key)?))).collect()
    }
}

impl Operation for ResetOffsets {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let (mut draft, id) = (Draft::default(), self.group.clone());
        self.kind = match describe_one(client, &id).await {
            Ok(group) if group.members.is_empty() => group.group_kind(),
            Ok(group) => {
                return invalid(format!(
                    "{id} has {}, and the broker resets only a group that has none. Stop its consumers first",
                    plural(group.members.len(), "member")
                ));
            }
            Err(error) if error.code() == Some(ErrorCode::GROUP_ID_NOT_FOUND) => {
                draft.warnings.push(format!("There is no group {id}. This creates it."));
                draft.confirmation = Some(id.clone());
                GroupKind::Classic
            }
            Err(error) => return Err(error),
        };
        let now = lag::commits_of(client, &id, self.kind).await?;
        let wanted = self.wanted(client, &now).await?;
        if wanted.is_empty() {
            return invalid("there are no offsets to go by, so name a topic");
        }
        let (mut clamped, mut skipped, mut repeated) = (Vec::new(), 0i64, 0i64);
        let (mut facts, mut at_end) = (Vec::from_iter(draft.warnings.iter().map(Fact::warning)), Vec::new());
        self.offsets.clear();
        for ((key, extent), &wanted) in
            offsets::extents(client, wanted.keys().cloned()).await.into_iter().zip(wanted.values())
        {
            let extent = extent.or_else(|error| invalid(format!("{key}: {error}")))?;
            let (old, new) = (now.get(&key).copied(), wanted.min(extent.end).max(extent.start));
            if new != wanted && !matches!(self.to, ResetTo::Earliest | ResetTo::Latest | ResetTo::Time(_)) {
                clamped.push(key.clone());
            }
            let moved = new.saturating_sub(old.unwrap_or(new).min(extent.end));
            (skipped, repeated) = (skipped.saturating_add(moved.max(0)), repeated.saturating_sub(moved.min(0)));
            let shown = |at: i64| match lag::lag(at, extent.end) {
                Some(lag) => format!("{}, lag {}", count(at), count(lag)),
                None => format!("{}, past the end", count(at)),
            };
            // The ends of a log move with traffic. The offset that was shown is the one that is sent.
            let target = if new == wanted { count(new) } else { "an end of the log".into() };
            facts.push(Fact::new(&key, format!("{} → {target}", old.map_or("no commit".into(), count))));
            at_end.extend((wanted == i64::MAX).then(|| key.clone()));
            draft.steps.push(Step::new(&key, old.map_or("no commit".into(), shown), shown(new)));
            self.offsets.push((key, new));
        }
        draft.warnings.extend(
            (!clamped.is_empty())
                .then(|| format!("Moved to the nearest offset that the log holds: {}.", some_of(clamped))),
        );
        draft
            .warnings
            .extend((skipped > 0).then(|| format!("Up to {} will never be read.", plural(skipped, "record"))));
        draft
            .warnings
            .extend((repeated > 0).then(|| format!("Up to {} will be read again.", plural(repeated, "record"))));
        let mut title = format!("Reset {} of {id}", plural(self.offsets.len(), "offset"));
        if let ResetTo::Time(time) = self.to {
            title = format!("{title} to {}", instant(time).unwrap_or_default());
            if !at_end.is_empty() {
                draft.warn(format!("No record is that new in {}, so the offset goes to the end.", some_of(at_end)));
            }
        }
        let keys = || self.offsets.iter().map(|(key, _)| key.clone());
        let old = Vec::from_iter(keys().filter_map(|key| Some((key.clone(), *now.get(&key)?))));
        let fresh = Vec::from_iter(keys().filter(|key| !now.contains_key(key)));
        let restore = (!old.is_empty()).then(|| Change::from(Self::new(&id, "", ResetTo::Exactly(old))));
        let forget = (!fresh.is_empty()).then(|| Change::from(DeleteOffsets::exactly(&id, fresh)));
        let file = write_offsets(self.offsets.iter().map(|(key, offset)| (key, *offset)));
        let mut command = super::tool(self.kind)
            .flag("reset-offsets")
            .option("group", &id)
            .option("from-file", "offsets.csv")
            .flag("execute");
        if self.kind == GroupKind::Streams {
            command = command.flag("all-input-topics");
        }
        Ok(Draft {
            title,
            facts: Some(facts),
            command: command.reading("offsets.csv", &file).to_string(),
            inverse: match (restore, forget) {
                // A share group forgets only whole topics.
                (Some(restore), Some(_)) if self.kind == GroupKind::Share => Some(restore),
                (Some(restore), Some(forget)) => {
                    Some(Batch::new(format!("Restore the offsets of {id}"), [restore, forget]).into())
                }
                (restore, forget) => restore.or(forget),
            },
            file: Some(("offsets.csv".into(), file)),
            ..draft
        })
    }

    fn items(&self) -> Vec<plan::Item> {
        let offsets = match &self.to {
            ResetTo::Exactly(given) if self.offsets.is_empty() => given,
            _ => &self.offsets,
        };
        offsets.iter().map(|(key, _)| plan::Item::partition(key)).collect()
    }

    fn only(&self, keep: &dyn Fn(&plan::Item) -> bool) -> Option<Change> {
        let mut kept = self.clone();
        let is_kept = |(key, _): &(Partition, i64)| keep(&plan::Item::partition(key));
        kept.offsets.retain(is_kept);
        if let ResetTo::Exactly(given) = &mut kept.to {
            given.retain(is_kept);
        }
        Some(kept.into())
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let offsets = Commits::from_iter(self.offsets.iter().cloned());
        let answers = match self.kind {
            GroupKind::Share => share::set_starts(client, &self.group, &offsets).await,
            _ => commit(client, &self.group, &offsets).await,
        };
        sent(&answers, self.offsets.iter().map(|(key, _)| key))
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let now = lag::commits_of(client, &self.group, self.kind).await?;
        Ok(self.offsets.iter().map(|(key, offset)| now.get(key) == Some(offset)).collect())
    }
}

async fn commit(client: &Client, group: &str, offsets: &Commits) -> Answers<Partition, ()> {
    let partition = |key: &Partition| {
        OffsetCommitRequestPartition::default().with_partition_index(key.index).with_committed_offset(offsets[key])
    };
    let request = |keys: &[Partition], _| {
        let topics = Partition::by_topic(keys).map(|(name, run)| {
            OffsetCommitRequestTopic::default()
                .with_name(text(name))
                .with_partitions(run.iter().map(partition).collect())
        });
        OffsetCommitRequest::default().with_group_id(text(group)).with_topics(topics.collect())
    };
    let read = |_: &[Partition], reply: OffsetCommitResponse| {
        let mut answers = Answers::new();
        for topic in &reply.topics {
            for it in &topic.partitions {
                answers
                    .insert(Partition::new(topic.name.as_str(), it.partition_index), Error::check_code(it.error_code));
            }
        }
        Ok(answers)
    };
    client.each(COMMIT, offsets.keys().cloned(), |_| Route::Coordinator(group.into()), request, read).await
}
