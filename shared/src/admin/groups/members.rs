//! Removing members from a group (KIP-345).

use std::collections::BTreeMap;

use kafka_protocol::messages::{LeaveGroupRequest, LeaveGroupResponse, leave_group_request::MemberIdentity};
use serde::{Deserialize, Serialize};

use super::{GroupKind, describe::describe_one};
use crate::{
    admin::{
        Needs, Step,
        plan::{Draft, Operation, invalid, sent},
    },
    client::{Client, Error, Route, Use, text},
    schema::{ApiKey, OPEN, Operation as Acl, ResourceType},
    units::plural,
};

pub(super) const LEAVE: Use<LeaveGroupRequest> = Use::new("Read on the group").versions(3, OPEN);

/// Puts members out of a group without waiting for their sessions to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoveMembers {
    group: String,
    ids: Vec<String>,
    instance_ids: Vec<Option<String>>,
}

impl RemoveMembers {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::LeaveGroup).with_acl(Acl::READ, ResourceType::GROUP)
    }

    /// With no member ids, it takes all.
    pub fn new(group: impl Into<String>, ids: Vec<String>) -> Self {
        Self { group: group.into(), ids, instance_ids: Vec::new() }
    }
}

impl Operation for RemoveMembers {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let mut group = describe_one(client, &self.group).await?;
        if matches!(group.group_kind(), GroupKind::Share | GroupKind::Streams) {
            return invalid(format!("Kafka has no request that removes a member of a {} group", group.kind));
        }
        group.members.retain(|member| self.ids.is_empty() || self.ids.contains(&member.id));
        if group.members.is_empty() {
            return Ok(Draft::nothing("no such member is in the group"));
        }
        (self.ids, self.instance_ids) = group.members.iter().map(|it| (it.id.clone(), it.instance_id.clone())).unzip();
        Ok(Draft {
            title: format!("Remove {} from {}", plural(self.ids.len(), "member"), self.group),
            steps: group
                .members
                .iter()
                .map(|it| Step::new(&it.id, format!("reads {}", plural(it.assignment.len(), "partition")), "removed"))
                .collect(),
            warnings: vec!["The group rebalances. A consumer that is still running joins again.".into()],
            command: "# Apache Kafka has no tool for this. In Java, it is Admin.removeMembersFromConsumerGroup.".into(),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let instances = BTreeMap::from_iter(self.ids.iter().zip(&self.instance_ids));
        let member = |id: &String| {
            MemberIdentity::default()
                .with_member_id(text(id))
                .with_group_instance_id(instances[id].as_deref().map(text))
        };
        let request = |ids: &[String], _| {
            LeaveGroupRequest::default().with_group_id(text(&self.group)).with_members(ids.iter().map(member).collect())
        };
        let read = |_: &[String], reply: LeaveGroupResponse| {
            Error::check_code(reply.error_code)?;
            Ok(reply.members.iter().map(|it| (it.member_id.to_string(), Error::check_code(it.error_code))).collect())
        };
        let route = |_: &String| Route::Coordinator(self.group.clone());
        sent(&client.each(LEAVE, self.ids.clone(), route, request, read).await, &self.ids)
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let group = describe_one(client, &self.group).await?;
        Ok(self.ids.iter().map(|id| group.members.iter().all(|member| member.id != *id)).collect())
    }
}
