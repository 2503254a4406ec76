//! A plan in a file, to be reviewed and applied later.

use serde::{Deserialize, Serialize};

use crate::{
    admin::{Change, Plan, Proposed, layout::Wish},
    client::{Client, Error},
    units::some_of,
};

const FORMAT: &str = "kwire-plan";
const VERSION: u32 = 1;

/// It holds only for the cluster that it was made on, and while that is as its preview saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    format: String,
    version: u32,
    cluster_id: Option<String>,
    plan: Proposed,
    wish: Option<Wish>,
}

#[derive(Deserialize)]
struct Heading {
    format: String,
    version: u32,
}

impl SavedPlan {
    /// Fails for a plan that holds secrets or records, which are never stored.
    pub async fn of(client: &Client, plan: &Plan, wish: Option<Wish>) -> Result<Self, Error> {
        let private = || Error::Invalid("it cannot be saved, since it holds secrets or records".into());
        let (plan, cluster_id) = (plan.proposed().ok_or_else(private)?, client.metadata(Some(&[])).await?.cluster_id);
        Ok(Self { format: FORMAT.into(), version: VERSION, cluster_id, plan, wish })
    }

    /// The cluster file that it carries out, if it does.
    pub fn wish(&self) -> Option<&Wish> {
        self.wish.as_ref()
    }

    /// As JSON.
    pub fn write(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// `None` if the text is not a saved plan at all.
    pub fn read(text: &str) -> Option<Result<Self, String>> {
        let damaged = |error| format!("the saved plan is damaged: {error}");
        Some(match serde_json::from_str::<Heading>(text) {
            Ok(Heading { format, version: VERSION }) if format == FORMAT => serde_json::from_str(text).map_err(damaged),
            Ok(Heading { format, version }) if format == FORMAT => {
                Err(format!("the saved plan is of version {version}, and this kwire reads version {VERSION}"))
            }
            Err(error) if text.trim_start().starts_with('{') && text.contains(FORMAT) => Err(damaged(error)),
            _ => return None,
        })
    }

    /// Its change, unless this is another cluster or the cluster has moved since.
    pub async fn change(&self, client: &Client) -> Result<Change, Error> {
        let refused = |why: String| Err(Error::Invalid(why));
        let found = client.metadata(Some(&[])).await?.cluster_id;
        if found != self.cluster_id {
            let [own, found] = [&self.cluster_id, &found].map(|id| id.as_deref().unwrap_or("without an id"));
            return refused(format!("the plan was made for the cluster {own}, and this is the cluster {found}"));
        }
        if !self.plan.is_sound() {
            return refused("the plan holds a change that a preview would not show".into());
        }
        let moved = |what: String| {
            refused(format!("the cluster has changed since the plan was saved, so make it again: {what}"))
        };
        let differences = match self.plan.differences(client).await {
            Err(error @ (Error::Kafka { .. } | Error::Invalid(_))) if !error.is_denied() => {
                return moved(error.to_string());
            }
            differences => differences?,
        };
        if !differences.is_empty() {
            return moved(some_of(differences));
        }
        if let Some(wish) = &self.wish
            && wish.change(client).await?.as_ref() != Some(&self.plan.change)
        {
            return moved("its cluster file now takes other steps".into());
        }
        Ok(self.plan.change.clone())
    }
}
