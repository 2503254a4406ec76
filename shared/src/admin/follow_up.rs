//! What is left of a plan once it has been sent: work that the cluster goes on with, and what must come after that.

use serde::{Deserialize, Serialize};

use super::{
    Batch, Change, Outcome, Plan, Standing,
    plan::{Draft, Operation, narrowed},
};
use crate::{
    client::{Client, Error},
    schema::ErrorCode,
};

/// As a plan, it fails with REASSIGNMENT_IN_PROGRESS until the work has ended, and then does what comes after.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FollowUp {
    pub(super) work: Vec<Change>,
    /// The latest first, so that each puts back what it found.
    pub(super) then: Vec<Change>,
}

impl FollowUp {
    /// `outcomes` are those so far. The next part may be on its way already, so its follow-up counts too.
    pub(super) fn of(plan: &Plan, outcomes: &[Outcome]) -> Option<Self> {
        let mut all = Self::default();
        match &plan.change {
            Change::Batch(batch) => {
                for (part, span) in batch.spans().take_while(|(_, span)| span.start <= outcomes.len()) {
                    all.add(&part.change, &part.afterwards, outcomes.get(span).unwrap_or_default());
                }
            }
            change => all.add(change, &plan.afterwards, outcomes),
        }
        Some(all).filter(|all| !all.is_empty())
    }

    fn add(&mut self, change: &Change, afterwards: &Option<Change>, outcomes: &[Outcome]) {
        let may_have_begun = |outcome: &Outcome| !matches!(outcome, Outcome::Refused(_));
        self.work.extend(narrowed(change, change, outcomes, may_have_begun).filter(Change::goes_on));
        // A throttle is set before the move that a broker may refuse, so a refusal by the broker still needs it lifted.
        let was_unsent = |outcome: &Outcome| matches!(outcome, Outcome::Refused(Error::Invalid(_)));
        if outcomes.is_empty() || !outcomes.iter().all(was_unsent) {
            self.then.splice(..0, afterwards.clone());
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.work.is_empty() && self.then.is_empty()
    }
}

impl Operation for FollowUp {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        if self.standing(client).await?.iter().any(|(_, standing)| *standing == Standing::UnderWay) {
            return Err(Error::kafka(ErrorCode::REASSIGNMENT_IN_PROGRESS));
        }
        if self.then.is_empty() {
            return Ok(Draft::nothing("nothing is left to do"));
        }
        let mut then = Change::from(Batch::new("Lift replication throttles", self.then.clone()));
        let draft = then.draft(client).await;
        *self = Self { work: Vec::new(), then: vec![then] };
        draft
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let Some(then) = self.then.first() else { return Vec::new() };
        then.send(client).await
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let Some(then) = self.then.first() else { return Ok(Vec::new()) };
        then.holds(client).await
    }

    async fn standing(&self, client: &Client) -> Result<Vec<(String, Standing)>, Error> {
        Batch::new("", self.work.clone()).standing(client).await
    }
}
