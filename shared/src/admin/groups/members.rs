use serde::{Deserialize, Serialize};
use serde_json::json;

use super::describe::describe_one;
use crate::{
    admin::{
        Step,
        plan::{Draft, Operation, invalid, sent},
    },
    client::{
        Client, Error, Route,
        dynamic::{Item, Use, values},
    },
    schema::OPEN,
    units::plural,
};

pub(super) const LEAVE: Use =
    Use::change("LeaveGroup", "Read on the group").versions(3, OPEN).by(&[("members", "memberId")]);

/// Puts members out of a group without waiting for their sessions to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoveMembers {
    group: String,
    ids: Vec<String>,
    instance_ids: Vec<Option<String>>,
}

impl RemoveMembers {
    /// With no member ids, it takes all.
    pub fn new(group: impl Into<String>, ids: Vec<String>) -> Self {
        Self { group: group.into(), ids, instance_ids: Vec::new() }
    }
}

impl Operation for RemoveMembers {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let mut group = describe_one(client, &self.group).await?;
        if matches!(group.kind, "share" | "streams") {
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
        let item = |(id, instance): (&String, _)| {
            Item::new(id, Route::Coordinator(self.group.clone()), json!({"memberId": id, "groupInstanceId": instance}))
        };
        let items = self.ids.iter().zip(&self.instance_ids).map(item).collect();
        sent(client.each(LEAVE, items, &|items| json!({"groupId": self.group, "members": values(items)})).await)
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let group = describe_one(client, &self.group).await?;
        Ok(self.ids.iter().map(|id| group.members.iter().all(|member| member.id != *id)).collect())
    }
}
