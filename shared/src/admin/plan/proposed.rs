//! Who may apply a plan, and a plan that is stored for somebody else to apply.

use serde::{Deserialize, Serialize};

use super::{Change, Difference, Fact, Operation, Plan, Seen, Step};
use crate::{
    client::{Client, Error, Rehearsal, Rehearsed},
    effect::{self, Demand, Role, Thing, scope},
    wire::parse_uuid,
};

const MAX_STEPS: usize = 200;

/// Only its change is ever acted on, and that is drafted afresh. The rest is its author's account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Proposed {
    pub title: String,
    /// The first of them.
    pub steps: Vec<Step>,
    pub total: usize,
    pub demand: Demand,
    pub change: Change,
    facts: Vec<Fact>,
    is_unchecked: bool,
}

/// What a bridge will ask for the requests that were held back.
pub(super) async fn demand(client: &Client, rehearsal: &Rehearsal, seen: &Seen) -> Demand {
    let read = |it: &Rehearsed| scope::Request::read(&it.frame, it.kind, effect::judge(&it.frame, it.kind).1);
    let requests = Vec::from_iter(rehearsal.frames.iter().map(read));
    let by_id = |(name, id): (&String, &String)| Some((parse_uuid(id).ok()?, name.as_str().into()));
    let mut names = scope::TopicNames::from_iter(seen.topic_ids.iter().filter_map(by_id));
    // The parts of a batch keep their own ids.
    if requests.iter().flat_map(scope::Request::topic_ids).any(|id| !names.contains_key(&id))
        && let Ok(metadata) = client.metadata(None).await
    {
        names.extend(metadata.found().filter_map(|topic| Some((topic.id?, topic.name.clone()))));
    }
    let all = requests.into_iter().map(|it| it.demand(&names)).chain(rehearsal.calls.iter().map(|it| it.demand()));
    all.fold(Demand::on(Role::Operator, Thing::Topic, None::<&str>), Demand::and)
}

impl Plan {
    /// What it takes to apply it through a bridge, which still has the last word.
    pub fn demand(&self) -> &Demand {
        &self.demand
    }

    /// As [`Self::demand`], to tell who may read about it. What is left out has names that no request has.
    pub fn audience(&self) -> Demand {
        Demand { is_grantable: self.demand.is_grantable && self.left_out.is_empty(), ..self.demand.clone() }
    }

    /// `None` if it holds secrets or records, which are never stored.
    pub fn proposed(&self) -> Option<Proposed> {
        // Only its draft shows that a connector's config has no secret.
        let change = [&self.seen.asked, &self.change].into_iter().find(|it| can_be_proposed(it))?;
        Some(Proposed {
            title: self.title.clone(),
            steps: self.steps.iter().take(MAX_STEPS).cloned().collect(),
            total: self.steps.len(),
            demand: self.audience(),
            change: change.clone(),
            facts: self.seen.facts.iter().filter(|it| it.is_lasting()).cloned().collect(),
            is_unchecked: self.is_unchecked,
        })
    }
}

impl Proposed {
    /// Whether it holds no secret, and would do nothing that its preview leaves out. One that kwire makes always is.
    pub fn is_sound(&self) -> bool {
        can_be_proposed(&self.change)
    }

    /// What is no longer as its author saw it.
    pub async fn differences(&self, client: &Client) -> Result<Vec<Difference>, Error> {
        let client = if self.is_unchecked { client.unchecked() } else { client.clone() };
        let (_, mut now) = Seen::draft(&mut self.change.clone(), &client).await?;
        now.facts.retain(Fact::is_lasting);
        Ok(Seen { facts: self.facts.clone(), ..now.clone() }.differences(&now, false))
    }
}

/// A follow-up is sent later, with nobody looking on.
fn can_be_proposed(change: &Change) -> bool {
    match change {
        _ if change.is_private() => false,
        Change::FollowUp(_) => false,
        Change::Undo(undo) => can_be_proposed(&undo.inverse),
        Change::Batch(batch) => batch.earlier.is_none() && batch.parts().iter().all(|it| can_be_proposed(&it.change)),
        _ => true,
    }
}
