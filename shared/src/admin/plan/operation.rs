//! What every kind of change has to provide.

use serde::{Deserialize, Serialize};

use super::{Step, facts::Fact};
use crate::{
    admin::{
        acls, batch, cluster, configs, connect, follow_up, groups, partitions, produce, schemas, topics, transactions,
        undo, users,
    },
    client::{Client, Error, Partition},
};

/// One kind of change. `send` and `holds` give one answer for each step of the draft, in its order.
pub(in crate::admin) trait Operation {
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

    /// What it is about. A change that has [`Self::only`] gives one item for each step.
    fn items(&self) -> Vec<Item> {
        Vec::new()
    }

    /// The same change for some of its items, where they stand on their own.
    fn only(&self, _keep: &dyn Fn(&Item) -> bool) -> Option<Change> {
        None
    }

    /// Whether the cluster goes on working after it has accepted the change.
    fn goes_on(&self) -> bool {
        false
    }

    /// Where each step of such work stands, by its subject.
    async fn standing(&self, _client: &Client) -> Result<Vec<(String, Standing)>, Error> {
        Ok(Vec::new())
    }
}

/// A thing that succeeds or fails on its own: a topic, a partition, an ACL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::admin) struct Item {
    pub name: String,
    /// The topic that it lives in. A topic that is made again under the same name is another one.
    pub topic: Option<String>,
}

impl Item {
    pub fn named(name: impl ToString) -> Self {
        Self { name: name.to_string(), topic: None }
    }

    pub fn topic(name: &str) -> Self {
        Self { name: name.into(), topic: Some(name.into()) }
    }

    pub fn partition(partition: &Partition) -> Self {
        Self { name: partition.to_string(), topic: Some(partition.topic.to_string()) }
    }
}

/// How far the cluster is with work that it accepted earlier.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Standing {
    UnderWay,
    Ended,
    /// It was cancelled, or something else took its place.
    Abandoned,
}

#[derive(Default)]
pub(in crate::admin) struct Draft {
    pub title: String,
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
    pub confirmation: Option<String>,
    pub command: String,
    pub inverse: Option<Change>,
    pub afterwards: Option<Change>,
    pub file: Option<(String, String)>,
    /// What was asked for and cannot be done, by name.
    pub left_out: Vec<(String, Error)>,
    /// What must still be so at Apply. `None` is every step and warning, which suits all but figures that move.
    pub facts: Option<Vec<Fact>>,
}

impl Draft {
    /// An error on its own, and passed over in a batch.
    pub fn nothing(reason: impl Into<String>) -> Self {
        Self { title: reason.into(), ..Self::default() }
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

macro_rules! changes {
    ($($module:ident :: $name:ident),* $(,)?) => {
        /// Any change that a plan can be made of.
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

            fn items(&self) -> Vec<Item> {
                match self { $(Self::$name(change) => change.items(),)* }
            }

            fn only(&self, keep: &dyn Fn(&Item) -> bool) -> Option<Change> {
                match self { $(Self::$name(change) => change.only(keep),)* }
            }

            fn goes_on(&self) -> bool {
                match self { $(Self::$name(change) => change.goes_on(),)* }
            }

            async fn standing(&self, client: &Client) -> Result<Vec<(String, Standing)>, Error> {
                match self { $(Self::$name(change) => Box::pin(change.standing(client)).await,)* }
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
    batch::Batch,
    undo::Undo,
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
    follow_up::FollowUp,
    groups::SkipRecords,
    cluster::AddVoter,
    cluster::RemoveVoter,
    schemas::RegisterSchema,
    schemas::DeleteSchema,
    schemas::SetSetting,
    connect::ConfigureConnector,
    connect::ControlConnector,
    connect::DeleteConnector,
    connect::SetConnectorOffsets,
    topics::CreateTopics,
);
