//! The tool that leaves a plan for a person to apply.

use std::{collections::BTreeMap, fs, io};

use kwire_shared::{
    admin::{
        Change, Plan,
        browse::Start,
        configs::{Edit, SetConfigs},
        groups::{ResetOffsets, SkipRecords},
        layout::Wish,
        topics::DeleteTopic,
    },
    client::Partition,
    plans::SavedPlan,
    schema::ConfigResource,
    watch::api::Proposal,
};
use reqwest::Method;
use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::tools::{Reply, arguments};
use crate::{
    cli::{Stop, values},
    native::unix_ms,
    session::{Session, state_folder},
};

arguments! {
    /// Previews a change, and leaves it for a person to review and apply. It changes nothing itself.
    pub struct Propose {
        /// Why, for the person who reviews it.
        reason: String,
        change: Wanted,
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    #[schemars(inline)]
    enum Wanted {
        /// Creates topics, adds partitions, and sets overrides, ACLs and quotas. It deletes nothing.
        ClusterFile {
            /// Such as {version: 1, topics: [{name: orders, partitions: 6, configs: {retention.ms: 7d}}], acls:
            /// [{principal: "User:a", resource: Topic, name: orders, operations: [Read]}], quotas: [{for: {user: a},
            /// limits: {producer_byte_rate: 1048576}}]}
            yaml: String,
        },
        /// Sets a topic's overrides. Null removes one.
        TopicConfigs { topic: String, configs: BTreeMap<String, Option<String>> },
        DeleteTopic { topic: String },
        /// The group has to have no members.
        ResetOffsets {
            group: String,
            /// oldest, newest, an offset, a time with its zone, or a duration ago such as 2h.
            to: String,
            /// Such as orders, or orders:0,2-4. All of the group's by default.
            #[serde(default)]
            topics: Vec<String>,
        },
        /// Moves a group past the next record of one partition. It has to have no members.
        SkipRecord { group: String, topic: String, partition: i32 },
    }
}

impl Propose {
    pub async fn run(self, session: &Session) -> Reply {
        if self.reason.trim().is_empty() {
            return Err(Stop::Usage("it needs a reason".into()));
        }
        let (change, wish) = self.change.resolve(session).await?;
        let plan = session.preview(change).await?;
        let next = leave(session, &plan, wish, self.reason).await?;
        Ok(
            json!({ "isApplied": false, "next": next, "title": plan.title, "steps": plan.steps, "warnings": plan.warnings }),
        )
    }
}

impl Wanted {
    async fn resolve(self, session: &Session) -> Result<(Change, Option<Wish>), Stop> {
        let change = match self {
            Self::ClusterFile { yaml } => {
                let wish = Wish::new(yaml, Vec::new());
                let change = wish.change(&session.reader()).await?;
                return Ok((change.ok_or_else(|| Stop::Data("the cluster is like that already".into()))?, Some(wish)));
            }
            Self::TopicConfigs { topic, configs } => SetConfigs::new(
                configs.into_iter().map(|(key, value)| Edit::new(ConfigResource::TOPIC, &topic, key, value)),
            )
            .into(),
            Self::DeleteTopic { topic } => DeleteTopic::new(topic).into(),
            Self::ResetOffsets { group, to, topics } => {
                let to: Start = values::start(&to).map_err(Stop::Usage)?;
                ResetOffsets::new(group, topics.join(" "), to.into()).into()
            }
            Self::SkipRecord { group, topic, partition } => {
                SkipRecords::next(&session.reader(), &group, Partition::new(topic, partition), 1).await?.into()
            }
        };
        Ok((change, None))
    }
}

/// Among the team's proposals, or else in a file. Gives what the person has to do.
async fn leave(session: &Session, plan: &Plan, wish: Option<Wish>, reason: String) -> Result<String, Stop> {
    let saved = SavedPlan::of(&session.reader(), plan, wish).await?;
    if let Some((team, proposed)) = session.team().zip(plan.proposed()) {
        team.store(Method::POST, "proposals", &session.cluster_id().await?, &Proposal::new(reason, proposed)).await?;
        return Ok(format!("A person has to review and apply it at {}", team.page("proposals")));
    }
    let folder = state_folder()
        .ok_or_else(|| io::Error::other("there is no home folder: set XDG_STATE_HOME"))?
        .join("proposals");
    fs::create_dir_all(&folder)?;
    let file = tempfile::Builder::new().prefix(&format!("{}-", unix_ms())).suffix(".json").tempfile_in(folder)?;
    fs::write(&file, saved.write())?;
    let (_, path) = file.keep().map_err(io::Error::from)?;
    Ok(format!("A person has to review and apply it with: kwire apply -f {}", path.display()))
}
