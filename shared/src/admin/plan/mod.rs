//! Every change is a plan: previewed, checked against the cluster once more, sent once and read back.

mod apply;
mod facts;
mod operation;
mod proposed;

use std::{collections::BTreeSet, time::Duration};

pub use facts::Difference;
pub(super) use facts::{Fact, Seen, TopicIds, topic_ids};
pub use operation::{Change, Standing};
pub(super) use operation::{Draft, Item, Operation};
pub use proposed::Proposed;
use serde::{Deserialize, Serialize};

use super::{Batch, Undo};
use crate::{
    client::{Answers, Client, Error, Rehearsed},
    effect::Demand,
    units::{printable, some_of},
};

/// A change, as it is shown before it is sent.
#[derive(Clone, Debug)]
pub struct Plan {
    pub title: String,
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
    /// What has to be typed to go on, when data would be destroyed.
    pub confirmation: Option<String>,
    /// The same change with Apache Kafka's tools.
    pub command: String,
    /// What will be sent, but for correlation ids and timeouts.
    pub requests: Vec<Rehearsed>,
    pub inverse: Option<Change>,
    /// What has to follow once the cluster has carried the change out, such as lifting a throttle.
    pub afterwards: Option<Change>,
    /// The change as a file for Apache Kafka's tools: its name and its contents.
    pub file: Option<(String, String)>,
    /// What was asked for and cannot be done, by name. It has no step, and does not hold up the rest.
    pub left_out: Vec<(String, Error)>,
    pub(super) change: Change,
    seen: Seen,
    demand: Demand,
    /// Whether it was drafted without the broker's own check.
    is_unchecked: bool,
    /// Whether it stands in for an earlier preview, so that figures which move with traffic have been seen to move.
    is_second_look: bool,
    /// When [`Self::look_again`] found that it still holds.
    confirmed_at: Option<Duration>,
}

/// One line of a preview.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub subject: String,
    pub before: String,
    pub after: String,
}

/// How one step ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// `read_back` is false when the broker accepted it, and a read has not shown it yet.
    Done {
        read_back: bool,
    },
    Refused(Error),
    /// The reply was lost, and a read does not show the change. It may still happen.
    Unknown(Error),
}

pub(super) fn invalid<T>(reason: impl Into<String>) -> Result<T, Error> {
    Err(Error::Invalid(reason.into()))
}

/// The answers to a change, in the order of its steps.
pub(super) fn sent<'a, K: Ord + 'a>(
    answers: &Answers<K, ()>,
    keys: impl IntoIterator<Item = &'a K>,
) -> Vec<Result<(), Error>> {
    keys.into_iter().map(|key| answers.get(key).cloned().unwrap_or(Err(Error::Missing))).collect()
}

/// Why a draft has no steps.
pub(super) fn why_nothing(draft: Draft) -> Error {
    let Some((_, first)) = draft.left_out.first() else { return Error::Invalid(draft.title) };
    let named = |name: &str, text: String| if name.is_empty() { text } else { format!("{name}: {text}") };
    if draft.left_out.iter().any(|(_, error)| error != first) {
        return Error::Invalid(some_of(draft.left_out.iter().map(|(name, error)| named(name, error.to_string()))));
    }
    let names = some_of(draft.left_out.iter().map(|(name, _)| name).filter(|name| !name.is_empty()));
    match first.clone() {
        // The code stays, for its advice.
        Error::Kafka { code, message, needs: None } if !names.is_empty() => {
            Error::Kafka { code, message: Some(message.map_or(names.clone(), |text| named(&names, text))), needs: None }
        }
        Error::Invalid(reason) => Error::Invalid(named(&names, reason)),
        error => error,
    }
}

impl Step {
    pub(crate) fn new(subject: impl ToString, before: impl ToString, after: impl ToString) -> Self {
        Self { subject: subject.to_string(), before: before.to_string(), after: after.to_string() }
    }
}

impl Plan {
    /// Changes nothing.
    pub async fn new(client: &Client, change: impl Into<Change>) -> Result<Self, Error> {
        Self::if_needed(client, change.into()).await?.or_else(invalid)
    }

    /// The inner `Err` says that the cluster is like that already.
    pub(super) async fn if_needed(client: &Client, mut change: Change) -> Result<Result<Self, String>, Error> {
        let (draft, seen) = Seen::draft(&mut change, client).await?;
        if draft.steps.is_empty() {
            return if draft.left_out.is_empty() { Ok(Err(draft.title)) } else { Err(why_nothing(draft)) };
        }
        let (answers, rehearsal) = client.rehearse_all(async |client| change.send(client).await).await;
        if let Some(error) = answers.into_iter().filter_map(Result::err).find(|error| *error != Client::not_sent()) {
            return Err(error);
        }
        let Draft { title, steps, warnings, confirmation, command, inverse, afterwards, file, left_out, .. } = draft;
        Ok(Ok(Self {
            title,
            steps,
            warnings,
            // A group's id can hold a line break, which no box takes.
            confirmation: confirmation.as_deref().map(printable),
            command,
            demand: proposed::demand(client, &rehearsal, &seen).await,
            is_unchecked: client.is_unchecked(),
            requests: rehearsal.frames,
            inverse,
            afterwards,
            file,
            left_out,
            change,
            seen,
            is_second_look: false,
            confirmed_at: None,
        }))
    }

    /// Drafts the change afresh, for a host that can ask somebody. With no differences, the plan that comes back is
    /// this one, ready to apply. Otherwise it is the new preview.
    pub async fn look_again(&self, client: &Client) -> Result<(Self, Vec<Difference>), Error> {
        let fresh = Self::new(client, self.seen.asked.clone()).await?;
        let differences = self.seen.differences(&fresh.seen, !self.is_second_look);
        let plan = match differences.is_empty() {
            true => Self { confirmed_at: Some(client.now()), ..self.clone() },
            false => Self { is_second_look: true, ..fresh },
        };
        Ok((plan, differences))
    }

    /// Whether the cluster goes on working after it has accepted the plan, as when replicas are copied.
    pub fn goes_on(&self) -> bool {
        self.change.goes_on()
    }

    /// Where such work stands, by the subject of each step.
    pub async fn standing(&self, client: &Client) -> Result<Vec<(String, Standing)>, Error> {
        self.change.standing(client).await
    }

    /// What takes back all that was done, but for what somebody has changed since.
    pub fn undo(&self, outcomes: &[Outcome]) -> Option<Change> {
        let undo = |change: &Change, inverse: &Option<Change>, seen: &Seen, outcomes: &[Outcome]| {
            let whole = Undo::new(change.clone(), inverse.clone()?, seen.topic_ids.clone());
            narrowed(&whole.into(), change, outcomes, Outcome::is_done)
        };
        let Change::Batch(batch) = &self.change else { return undo(&self.change, &self.inverse, &self.seen, outcomes) };
        let undone = batch
            .spans()
            .filter_map(|(part, span)| undo(&part.change, &part.inverse, part.seen.as_ref()?, outcomes.get(span)?));
        let mut undone = Vec::from_iter(undone);
        undone.reverse();
        (!undone.is_empty()).then(|| Batch::new(format!("Undo: {}", self.title), undone).into())
    }
}

/// `change` without the items of `applied` that have a step whose outcome is not `wanted`.
pub(super) fn narrowed(
    change: &Change,
    applied: &Change,
    outcomes: &[Outcome],
    wanted: fn(&Outcome) -> bool,
) -> Option<Change> {
    if outcomes.iter().all(wanted) {
        return Some(change.clone());
    }
    let items = applied.items();
    let unwanted = BTreeSet::from_iter(items.iter().zip(outcomes).filter(|(_, it)| !wanted(it)).map(|(item, _)| item));
    change.only(&|item| !unwanted.contains(item)).filter(|_| items.iter().any(|item| !unwanted.contains(item)))
}

impl Outcome {
    /// Whether the broker took it, read back or not.
    pub fn is_done(&self) -> bool {
        matches!(self, Self::Done { .. })
    }
}
