use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{acls, groups, produce, topics};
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
    change: Change,
}

#[derive(Clone, Debug, PartialEq)]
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
}

#[derive(Default)]
pub(super) struct Draft {
    pub title: String,
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
    pub confirmation: Option<String>,
    pub command: String,
    pub inverse: Option<Change>,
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
);

/// Changes spread through a cluster in their own time, so the read-back polls for this long.
const READ_BACK: Duration = Duration::from_secs(10);

impl Plan {
    /// Changes nothing.
    pub async fn new(client: &Client, change: impl Into<Change>) -> Result<Self, Error> {
        let mut change = change.into();
        let Draft { title, steps, warnings, confirmation, command, inverse } = change.draft(client).await?;
        let (answers, requests) = client.rehearse(async |client| change.send(client).await).await;
        match answers.into_iter().filter_map(Result::err).find(|error| *error != Client::not_sent()) {
            Some(error) => Err(error),
            None => Ok(Self { title, steps, warnings, confirmation, command, requests, inverse, change }),
        }
    }

    /// Sends the change once and reads it back. Gives an outcome for each step.
    pub async fn apply(&self, client: &Client) -> Vec<Outcome> {
        let answers = self.change.send(client).await;
        let is_refused = |answer: &Result<(), Error>| answer.as_ref().is_err_and(|error| !error.leaves_doubt());
        let mut seen = vec![false; answers.len()];
        let reader = client.within(READ_BACK);
        let mut pause = Duration::ZERO;
        while pause < reader.time_left() && answers.iter().zip(&seen).any(|(answer, seen)| !seen && !is_refused(answer))
        {
            reader.sleep(pause).await;
            match self.change.holds(&reader).await {
                Ok(holds) => seen.iter_mut().zip(holds).for_each(|(seen, holds)| *seen |= holds),
                Err(error) if error.is_denied() => break,
                Err(_) => {}
            }
            pause = (pause * 2).clamp(Duration::from_millis(50), Duration::from_secs(1));
        }
        let outcome = |(answer, read_back): (Result<(), Error>, bool)| match answer {
            Err(error) if !error.leaves_doubt() => Outcome::Refused(error),
            // A partition may have grown by what others wrote, so no read settles a lost Produce.
            Err(error) if !read_back || matches!(self.change, Change::Produce(_)) => Outcome::Unknown(error),
            _ => Outcome::Done { read_back },
        };
        answers.into_iter().zip(seen).map(outcome).collect()
    }
}
