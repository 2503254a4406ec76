//! The plan that deletes groups.

use std::collections::BTreeSet;

use kafka_protocol::messages::{DeleteGroupsRequest, DeleteGroupsResponse};
use serde::{Deserialize, Serialize};

use crate::{
    admin::{
        Change, Needs, Step, command, lag,
        plan::{Draft, Item, Operation},
    },
    client::{Answers, Call, Client, Error, Route, text},
    schema::{ApiKey, ErrorCode, Operation as Acl, ResourceType},
    units::plural,
};

/// The change that deletes groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeleteGroups {
    ids: BTreeSet<String>,
}

impl DeleteGroups {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::DeleteGroups).with_acl(Acl::DELETE, ResourceType::GROUP)
    }

    /// By their ids.
    pub fn new(ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { ids: ids.into_iter().map(Into::into).collect() }
    }
}

impl Operation for DeleteGroups {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let name = match Vec::from_iter(&self.ids).as_slice() {
            [] => return Err(Error::Invalid("no group is named".into())),
            [only] => (*only).clone(),
            many => plural(many.len(), "group"),
        };
        let mut draft = Draft { title: format!("Delete {name}"), confirmation: Some(name), ..Draft::default() };
        let mut commands = Vec::new();
        let commits = lag::commits(client, self.ids.clone()).await;
        for ((id, group), commits) in
            super::describe(client, self.ids.clone()).await.into_iter().zip(commits.into_values())
        {
            let group = match group {
                Ok(group) => group,
                Err(error) => {
                    self.ids.remove(&id);
                    draft.left_out.push((id, error));
                    continue;
                }
            };
            if !group.members.is_empty() {
                let members = plural(group.members.len(), "member");
                draft
                    .warnings
                    .push(format!("{id} has {members}. The broker refuses to delete a group that is in use."));
            }
            let commits =
                commits.map_or_else(|error| format!("commits unknown ({error})"), |it| plural(it.len(), "commit"));
            draft.steps.push(Step::new(&id, format!("{}, {commits}", group.state), "deleted"));
            commands.push(super::tool(group.group_kind()).flag("delete").option("group", id));
        }
        draft
            .warnings
            .push("Committed offsets go too. A consumer that returns starts from its auto.offset.reset.".into());
        Ok(Draft { command: command::lines(commands), ..draft })
    }

    fn items(&self) -> Vec<Item> {
        self.ids.iter().map(Item::named).collect()
    }

    fn only(&self, keep: &dyn Fn(&Item) -> bool) -> Option<Change> {
        Some(Self::new(self.ids.iter().filter(|id| keep(&Item::named(id)))).into())
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        client.run(self, self.ids.clone()).await.into_values().collect()
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let groups = super::describe(client, self.ids.clone()).await.into_values();
        Ok(groups.map(|group| group.is_err_and(|error| error.code() == Some(ErrorCode::GROUP_ID_NOT_FOUND))).collect())
    }
}

impl Call for DeleteGroups {
    type Key = String;
    type Output = ();
    type Request = DeleteGroupsRequest;
    const NEEDS: &'static str = "Delete on the group";

    fn route(&self, group: &String) -> Route {
        Route::Coordinator(group.clone())
    }

    fn request(&self, ids: &[String], _: i16, _: &Client) -> DeleteGroupsRequest {
        DeleteGroupsRequest::default().with_groups_names(ids.iter().map(|id| text(id)).collect())
    }

    fn read(&self, _: &[String], reply: DeleteGroupsResponse, _: i16) -> Result<Answers<String, ()>, Error> {
        Ok(reply.results.iter().map(|it| (it.group_id.to_string(), Error::check_code(it.error_code))).collect())
    }
}
