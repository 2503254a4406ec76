use std::{ops::ControlFlow, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    acls, cluster,
    composite::{self, Batch, Undo},
    configs, groups, partitions, produce, topics, transactions, users,
};
use crate::client::{Client, Error, Rehearsed};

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
    pub(super) change: Change,
}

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

/// One kind of change. `send` and `holds` give one answer for each step of the draft, in its order.
pub(super) trait Operation {
    /// Looks at the cluster, and pins down all that was left open, so that what is sent is what was shown.
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error>;
    async fn send(&self, client: &Client) -> Vec<Result<(), Error>>;
    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error>;

    /// Whether a read can settle what became of it when its reply is lost.
    fn is_provable(&self) -> bool {
        true
    }

    /// Whether it holds secrets or records, which are never stored.
    fn is_private(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub(super) struct Draft {
    pub title: String,
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
    pub confirmation: Option<String>,
    pub command: String,
    pub inverse: Option<Change>,
    pub afterwards: Option<Change>,
    pub file: Option<(String, String)>,
}

impl Draft {
    /// An error on its own, and passed over in a batch.
    pub fn nothing(reason: impl Into<String>) -> Self {
        Self { title: reason.into(), ..Self::default() }
    }
}

pub(super) fn invalid<T>(reason: impl Into<String>) -> Result<T, Error> {
    Err(Error::Invalid(reason.into()))
}

pub(super) fn sent<T>(answers: Vec<Result<T, Error>>) -> Vec<Result<(), Error>> {
    answers.into_iter().map(|answer| answer.map(drop)).collect()
}

impl Step {
    pub(super) fn new(subject: impl ToString, before: impl ToString, after: impl ToString) -> Self {
        Self { subject: subject.to_string(), before: before.to_string(), after: after.to_string() }
    }
}

macro_rules! changes {
    ($($module:ident :: $name:ident),* $(,)?) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Change {
            $($name($module::$name),)*
        }

        $(impl From<$module::$name> for Change {
            fn from(change: $module::$name) -> Self {
                Self::$name(change)
            }
        })*

        impl Operation for Change {
            async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
                match self { $(Self::$name(change) => Box::pin(change.draft(client)).await,)* }
            }

            async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
                match self { $(Self::$name(change) => Box::pin(change.send(client)).await,)* }
            }

            async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
                match self { $(Self::$name(change) => Box::pin(change.holds(client)).await,)* }
            }

            fn is_provable(&self) -> bool {
                match self { $(Self::$name(change) => change.is_provable(),)* }
            }

            fn is_private(&self) -> bool {
                match self { $(Self::$name(change) => change.is_private(),)* }
            }
        }
    };
}

changes!(
    topics::CreateTopic,
    topics::AddPartitions,
    topics::DeleteTopic,
    topics::DeleteRecords,
    groups::DeleteGroups,
    acls::CreateAcls,
    acls::DeleteAcls,
    produce::Produce,
    composite::Batch,
    composite::Undo,
    configs::SetConfigs,
    partitions::Elect,
    partitions::Reassign,
    partitions::CancelReassignments,
    partitions::ClearThrottles,
    partitions::MoveReplicas,
    groups::ResetOffsets,
    groups::DeleteOffsets,
    groups::RemoveMembers,
    users::SetPassword,
    users::DeletePassword,
    users::SetQuotas,
    users::CreateToken,
    users::ChangeToken,
    transactions::AbortTransaction,
    cluster::SetFeature,
    cluster::UnregisterBroker,
);

/// Changes spread through a cluster in their own time, so the read-back polls for this long.
const READ_BACK: Duration = Duration::from_secs(10);

impl Plan {
    /// Changes nothing.
    pub async fn new(client: &Client, change: impl Into<Change>) -> Result<Self, Error> {
        let mut change = change.into();
        let Draft { title, steps, warnings, confirmation, command, inverse, afterwards, file } =
            change.draft(client).await?;
        if steps.is_empty() {
            return invalid(title);
        }
        let (answers, requests) = client.rehearse(async |client| change.send(client).await).await;
        match answers.into_iter().filter_map(Result::err).find(|error| *error != Client::not_sent()) {
            Some(error) => Err(error),
            None => {
                Ok(Self { title, steps, warnings, confirmation, command, requests, inverse, afterwards, file, change })
            }
        }
    }

    /// Sends the change once and reads it back. Gives an outcome for each step.
    pub async fn apply(&self, client: &Client) -> Vec<Outcome> {
        self.apply_watched(client, &mut |_| ControlFlow::Continue(())).await
    }

    /// As [`Self::apply`]. Before each part of a batch, `watch` is shown the outcomes so far, and may stop the rest.
    pub async fn apply_watched(
        &self,
        client: &Client,
        watch: &mut dyn FnMut(&[Outcome]) -> ControlFlow<()>,
    ) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        match &self.change {
            Change::Batch(batch) => {
                for part in batch.parts() {
                    if watch(&outcomes).is_break() {
                        break;
                    }
                    outcomes.extend(carry_out(&part.change, &client.within(Client::TIMEOUT)).await);
                }
            }
            change => outcomes = carry_out(change, client).await,
        }
        outcomes
            .resize(self.steps.len(), Outcome::Refused(Error::Invalid("it was cancelled before it was sent".into())));
        outcomes
    }

    /// What takes back all that was done, unless somebody has changed it since.
    pub fn undo(&self, outcomes: &[Outcome]) -> Option<Change> {
        let undo = |change: &Change, inverse: &Option<Change>, outcomes: &[Outcome]| {
            let inverse = inverse.clone().filter(|_| outcomes.iter().all(Outcome::is_done))?;
            Some(Change::from(Undo::new(change.clone(), inverse)))
        };
        let Change::Batch(batch) = &self.change else { return undo(&self.change, &self.inverse, outcomes) };
        let undone = batch.spans().filter_map(|(part, span)| undo(&part.change, &part.inverse, outcomes.get(span)?));
        let mut undone = Vec::from_iter(undone);
        undone.reverse();
        (!undone.is_empty()).then(|| Batch::new(format!("Undo: {}", self.title), undone).into())
    }
}

impl Outcome {
    pub fn is_done(&self) -> bool {
        matches!(self, Self::Done { .. })
    }
}

async fn carry_out(change: &Change, client: &Client) -> Vec<Outcome> {
    let answers = change.send(client).await;
    let is_refused = |answer: &Result<(), Error>| answer.as_ref().is_err_and(|error| !error.leaves_doubt());
    let mut seen = vec![false; answers.len()];
    let reader = client.within(READ_BACK);
    let mut pause = Duration::ZERO;
    while pause < reader.time_left() && answers.iter().zip(&seen).any(|(answer, seen)| !seen && !is_refused(answer)) {
        reader.sleep(pause).await;
        match change.holds(&reader).await {
            Ok(holds) => seen.iter_mut().zip(holds).for_each(|(seen, holds)| *seen |= holds),
            Err(error) if error.is_denied() || matches!(error, Error::Unsupported { .. }) => break,
            Err(_) => {}
        }
        pause = (pause * 2).clamp(Duration::from_millis(50), Duration::from_secs(1));
    }
    let outcome = |(answer, read_back): (Result<(), Error>, bool)| match answer {
        Err(error) if !error.leaves_doubt() => Outcome::Refused(error),
        Err(error) if !read_back || !change.is_provable() => Outcome::Unknown(error),
        _ => Outcome::Done { read_back },
    };
    answers.into_iter().zip(seen).map(outcome).collect()
}
