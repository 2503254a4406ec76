//! What the dialog does: preview, look again, apply, and watch the work that goes on.

use std::{collections::HashMap, ops::ControlFlow, sync::Arc, time::Duration};

use kwire_shared::{
    admin::{Change, Difference, Outcome, Plan, Standing, history::Entry},
    client::{Action, Client, Error},
    effect::Role,
    plans,
    watch::api::{Decision, ProposalState},
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    platform::browser::Failure,
    state::{cluster::Cluster, form::Form, task::Task, team},
};

#[derive(Clone)]
pub enum Stage {
    Editing,
    /// With what differs from the preview before it.
    Preview(Arc<Plan>, Vec<Difference>),
    Applied(Applied),
}

#[derive(Clone)]
pub struct Applied {
    pub plan: Arc<Plan>,
    pub ending: plans::Applied,
    pub action: Arc<Action>,
}

#[derive(Clone, Copy)]
pub struct Run {
    pub cluster: Cluster,
    /// The entry of the history that this undoes or finishes.
    settles: Option<i64>,
    /// The id of the proposal that this applies.
    proposal: Option<i64>,
    /// Why the store does not know how that has ended.
    pub unsettled: RwSignal<Option<Failure>>,
    pub stage: RwSignal<Stage>,
    pub failure: RwSignal<Option<Error>>,
    pub is_previewing: RwSignal<bool>,
    pub is_applying: RwSignal<bool>,
    pub is_stopping: RwSignal<bool>,
    /// The outcomes of a batch so far.
    pub so_far: RwSignal<Option<Vec<Outcome>>>,
    pub standing: RwSignal<HashMap<String, Standing>>,
    /// Reads that end when the dialog does.
    looking: Task,
}

impl Run {
    pub fn new(cluster: Cluster, form: &Form) -> Self {
        Self {
            cluster,
            settles: form.settles,
            proposal: form.proposal.as_ref().map(|it| it.id),
            unsettled: RwSignal::default(),
            stage: RwSignal::new(Stage::Editing),
            failure: RwSignal::default(),
            is_previewing: RwSignal::default(),
            is_applying: RwSignal::default(),
            is_stopping: RwSignal::default(),
            so_far: RwSignal::default(),
            standing: RwSignal::default(),
            looking: Task::new(),
        }
    }

    pub fn preview(self, change: Change) {
        self.is_previewing.set(true);
        self.failure.set(None);
        self.looking.run(async move {
            match self.draft(change).await {
                Ok(plan) => self.stage.set(Stage::Preview(Arc::new(plan), Vec::new())),
                Err(error) => self.failure.set(Some(error)),
            }
            self.is_previewing.set(false);
        });
    }

    /// The broker checks a change only for somebody who may make it, and who may is known only from a draft.
    async fn draft(self, change: Change) -> Result<Plan, Error> {
        let (cluster, client) = (self.cluster, self.cluster.begin("Preview"));
        if cluster.takes_proposals() && !cluster.has_whole(Role::Admin) {
            let unchecked = Plan::new(&client.unchecked(), change.clone()).await?;
            if self.lack(&unchecked).is_some() {
                return Ok(unchecked);
            }
        }
        Plan::new(&client, change).await
    }

    /// What this person would need to apply it.
    pub fn lack(self, plan: &Plan) -> Option<String> {
        self.cluster.access.read_value().lacks(plan.demand())
    }

    /// Does nothing unless it applies a proposal.
    async fn decide(self, decision: Decision) -> Result<(), Failure> {
        let Some(id) = self.proposal else { return Ok(()) };
        team::decide(self.cluster, id, &decision).await
    }

    pub fn apply(self, shown: Arc<Plan>) {
        self.is_applying.set(true);
        self.is_stopping.set(false);
        self.failure.set(None);
        self.so_far.set(None);
        spawn_local(async move {
            match shown.look_again(&self.cluster.begin("Look again")).await {
                Ok((plan, differences)) if differences.is_empty() => {
                    // Somebody else may have applied, declined or withdrawn it meanwhile.
                    match self.decide(Decision::new(ProposalState::Applying, "")).await {
                        Ok(()) => self.send(Arc::new(plan)).await,
                        Err(failure) => drop(self.failure.try_set(Some(failure.into()))),
                    }
                }
                Ok((plan, differences)) => drop(self.stage.try_set(Stage::Preview(Arc::new(plan), differences))),
                Err(error) => drop(self.failure.try_set(Some(error))),
            }
            self.is_applying.try_set(false);
        });
    }

    async fn send(self, plan: Arc<Plan>) {
        let (cluster, client) = (self.cluster, self.cluster.begin(&plan.title));
        let mut watch = |so_far: &[Outcome]| {
            self.so_far.try_set(Some(so_far.to_vec()));
            if self.is_stopping.try_get_untracked() == Some(true) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let ending = cluster.plans().apply(&client, &plan, self.settles, &mut watch).await;
        let has_undone = plan.title.starts_with("Undo: ") && ending.outcomes.iter().all(Outcome::is_done);
        if let Some(began_ms) = self.settles.filter(|_| has_undone) {
            spawn_local(team::note_undone(cluster, began_ms));
        }
        spawn_local(team::note_audience(cluster, ending.id, plan.audience()));
        self.unsettled.try_set(self.decide(settlement(&plan, &ending)).await.err());
        let has_begun = plan.goes_on() && ending.outcomes.iter().any(Outcome::is_done);
        let is_under_way = has_begun && self.note_standing(&client, &plan).await;
        cluster.note_change(client.action());
        let action = client.action().clone();
        self.stage.try_set(Stage::Applied(Applied { plan: plan.clone(), ending, action }));
        if is_under_way {
            self.looking.run(async move {
                while self.note_standing(&cluster.begin("Watch the copying"), &plan).await {
                    client.sleep(Duration::from_secs(1)).await;
                }
            });
        }
    }

    /// Whether the work may still be going on. Until a read says otherwise, it is.
    async fn note_standing(self, client: &Client, plan: &Plan) -> bool {
        let Ok(standing) = plan.standing(client).await else {
            let presumed = plan.steps.iter().map(|step| (step.subject.clone(), Standing::UnderWay));
            self.standing.try_maybe_update(|known| (known.is_empty().then(|| known.extend(presumed)).is_some(), ()));
            return true;
        };
        let is_under_way = standing.iter().any(|(_, standing)| *standing == Standing::UnderWay);
        let standing = HashMap::from_iter(standing);
        self.standing.try_maybe_update(|known| (std::mem::replace(known, standing) != *known, ()));
        is_under_way
    }
}

/// A proposal of which nothing was sent is open again.
fn settlement(plan: &Plan, ending: &plans::Applied) -> Decision {
    let problem = Entry::new(ending.id, plan, &ending.outcomes).problem.unwrap_or_default();
    let is_untouched = ending.outcomes.iter().all(|it| matches!(it, Outcome::Refused(_)));
    let state = if is_untouched { ProposalState::Open } else { ProposalState::Applied };
    let mut decision = Decision::new(state, format!("{problem:.1000}"));
    decision.began_ms = Some(ending.id);
    decision
}
