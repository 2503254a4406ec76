//! What an operator asks of a cluster: one module for each resource, and a [`Plan`] for each change.

pub mod acls;
mod batch;
pub mod browse;
pub mod cluster;
mod command;
pub mod configs;
pub mod connect;
pub mod fetch;
mod follow_up;
pub mod groups;
pub mod history;
pub mod lag;
pub mod layout;
pub mod log_dirs;
mod needs;
pub mod offsets;
pub mod partitions;
mod plan;
pub mod produce;
pub mod schemas;
pub mod sight;
pub mod topics;
pub mod transactions;
pub mod transfer;
mod undo;
pub mod users;

pub use batch::Batch;
pub use follow_up::FollowUp;
use kafka_protocol::messages::{ApiVersionsRequest, FindCoordinatorRequest, MetadataRequest, SaslAuthenticateRequest};
pub use needs::Needs;
pub use plan::{Change, Difference, Outcome, Plan, Proposed, Standing, Step};
pub use undo::Undo;

use crate::client::{Speaks, handshake};

/// Every API that the console uses, with the versions that it can speak, in order of key.
pub fn spoken() -> Vec<Speaks> {
    let mut spoken = vec![
        Speaks::of::<ApiVersionsRequest>(),
        Speaks::of::<MetadataRequest>(),
        Speaks::of::<FindCoordinatorRequest>(),
        Speaks::of::<SaslAuthenticateRequest>(),
        handshake::sasl_handshake(),
        Speaks::call::<acls::Describe>(),
        Speaks::call::<acls::CreateAcls>(),
        Speaks::call::<acls::DeleteAcls>(),
        Speaks::call::<configs::Describe>(),
        Speaks::call::<fetch::Fetch>(),
        Speaks::call::<produce::Round>(),
        produce::Producer::speaks(),
        Speaks::call::<groups::List>(),
        Speaks::call::<groups::DescribeClassic>(),
        Speaks::call::<groups::DescribeConsumer>(),
        Speaks::call::<groups::DeleteGroups>(),
        Speaks::call::<lag::FetchCommits>(),
        Speaks::call::<log_dirs::Describe>(),
        Speaks::call::<offsets::At>(),
        Speaks::call::<topics::CreateTopic>(),
        Speaks::call::<topics::AddPartitions>(),
        Speaks::call::<topics::DeleteTopic>(),
        Speaks::call::<topics::DeleteRecords>(),
    ];
    let others =
        [configs::spoken, cluster::spoken, groups::spoken, partitions::spoken, transactions::spoken, users::spoken];
    spoken.extend(others.into_iter().flat_map(|area| area()));
    spoken.sort_by_key(|speaks| speaks.api.key);
    spoken
}
