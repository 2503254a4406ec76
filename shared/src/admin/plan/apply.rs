//! Checking a plan against the cluster once more, sending it, and reading it back.

use std::{collections::BTreeSet, ops::ControlFlow, time::Duration};

use futures::future::join_all;

use super::{Change, Item, Operation, Outcome, Plan, Seen, invalid, why_nothing};
use crate::{
    admin::batch::DRAFTED_TOGETHER,
    client::{Cause, Client, Error},
    units::some_of,
};

/// Changes spread through a cluster in their own time, so the read-back polls for this long.
const READ_BACK: Duration = Duration::from_secs(10);
/// A part of a long batch is checked again when the last look at it is older than this.
const FRESH: Duration = Duration::from_secs(30);
/// How long a part of a batch keeps retrying. An election takes about this long.
const PATIENCE: Duration = Duration::from_secs(10);

/// A plan of one change, or one part of a batch.
struct Work<'a> {
    change: &'a Change,
    seen: Option<&'a Seen>,
    steps: usize,
}

/// The items that have dropped out since the preview, or why nothing may be sent.
type Verdict = Result<Vec<(Item, Error)>, Error>;

impl Plan {
    /// Drafts the change afresh, sends it once if the preview still holds, and reads it back. Gives an outcome for
    /// each step. Where [`Self::goes_on`], "done" says that the cluster has begun.
    pub async fn apply(&self, client: &Client) -> Vec<Outcome> {
        self.apply_watched(client, &mut |_| ControlFlow::Continue(())).await
    }

    /// As [`Self::apply`]. Before each part of a batch, `watch` is shown the outcomes so far, and may stop the rest.
    pub async fn apply_watched(
        &self,
        client: &Client,
        watch: &mut dyn FnMut(&[Outcome]) -> ControlFlow<()>,
    ) -> Vec<Outcome> {
        let Change::Batch(batch) = &self.change else {
            let work = Work { change: &self.change, seen: Some(&self.seen), steps: self.steps.len() };
            let verdict = if self.is_fresh(client) { Ok(Vec::new()) } else { work.check(client).await };
            return work.carry_out(verdict, client).await;
        };
        let parts = Vec::from_iter(batch.parts().iter().map(|part| Work {
            change: &part.change,
            seen: part.seen.as_deref(),
            steps: part.steps,
        }));
        let part_client = || client.within(Client::TIMEOUT).retrying_for(PATIENCE);
        let (mut outcomes, mut was_in_doubt) = (Vec::new(), false);
        let mut why_unsent = Error::Invalid("it was cancelled before it was sent".into());
        'parts: for run in parts.chunks(DRAFTED_TOGETHER) {
            let verdicts = match self.is_fresh(client) {
                true => vec![Ok(Vec::new()); run.len()],
                false => join_all(run.iter().map(async |work| work.check(&part_client()).await)).await,
            };
            for (work, verdict) in run.iter().zip(verdicts) {
                if watch(&outcomes).is_break() {
                    break 'parts;
                }
                let ended = work.carry_out(verdict, &part_client()).await;
                let doubt = ended.iter().find_map(out_of_reach).cloned();
                let has_failed = !ended.iter().all(Outcome::is_done);
                outcomes.extend(ended);
                if has_failed && batch.is_indivisible {
                    why_unsent = Error::Invalid("it was not sent, since the step before it failed".into());
                    break 'parts;
                }
                // Each of the rest would wait for its whole deadline, and fail in the same way.
                if let Some(error) = &doubt
                    && (was_in_doubt || !answers(client).await)
                {
                    let cause = error.cause().unwrap_or(Cause::Network);
                    why_unsent = Error::unreachable(cause, format!("the batch was stopped before it, since {error}"));
                    break 'parts;
                }
                was_in_doubt = doubt.is_some();
            }
        }
        outcomes.resize(self.steps.len(), Outcome::Refused(why_unsent));
        outcomes
    }

    fn is_fresh(&self, client: &Client) -> bool {
        self.confirmed_at.is_some_and(|at| client.now() < at + FRESH)
    }
}

fn out_of_reach(outcome: &Outcome) -> Option<&Error> {
    match outcome {
        Outcome::Unknown(error) | Outcome::Refused(error @ Error::Unreachable { .. }) => Some(error),
        _ => None,
    }
}

async fn answers(client: &Client) -> bool {
    client.within(Duration::from_secs(3)).metadata(Some(&[])).await.is_ok()
}

impl Work<'_> {
    async fn check(&self, client: &Client) -> Verdict {
        let Some(seen) = self.seen else { return Ok(Vec::new()) };
        let mut change = seen.asked.clone();
        let (draft, fresh) = Seen::draft(&mut change, client).await.map_err(Error::before_sending)?;
        let differences = seen.differences(&fresh, false);
        if draft.steps.is_empty() {
            return Err(why_nothing(draft));
        }
        if differences.is_empty() {
            return Ok(Vec::new());
        }
        let kept = BTreeSet::from_iter(change.items());
        let reason = |item: Item| {
            let named = draft.left_out.iter().find(|(name, _)| *name == item.name);
            let error = named.map_or(Error::Invalid("it is like that already".into()), |(_, error)| error.clone());
            (item, error.before_sending())
        };
        let dropped = Vec::from_iter(self.change.items().into_iter().filter(|item| !kept.contains(item)).map(reason));
        let only_shrank = differences.iter().all(|difference| difference.now.is_none());
        if only_shrank && !dropped.is_empty() && self.change.only(&|_| true).is_some() {
            return Ok(dropped);
        }
        invalid(format!("the cluster has changed since the preview, so nothing was sent: {}", some_of(differences)))
    }

    async fn carry_out(&self, verdict: Verdict, client: &Client) -> Vec<Outcome> {
        let dropped = match verdict {
            Ok(dropped) if dropped.is_empty() => return send_and_read_back(self.change, client).await,
            Ok(dropped) => dropped,
            Err(error) => return vec![Outcome::Refused(error); self.steps],
        };
        let why = |item: &Item| dropped.iter().find(|(other, _)| other == item).map(|(_, error)| error.clone());
        let mut sent = match self.change.only(&|item| why(item).is_none()) {
            Some(rest) => send_and_read_back(&rest, client).await.into_iter(),
            None => Vec::new().into_iter(),
        };
        let outcome = |item: &Item| why(item).map(Outcome::Refused).or_else(|| sent.next());
        self.change.items().iter().map(outcome).map(|it| it.unwrap_or(Outcome::Unknown(Error::Missing))).collect()
    }
}

async fn send_and_read_back(change: &Change, client: &Client) -> Vec<Outcome> {
    let answers = change.send(client).await;
    let is_refused = |answer: &Result<(), Error>| answer.as_ref().is_err_and(|error| !error.leaves_doubt());
    let mut seen = vec![false; answers.len()];
    let reader = client.within(READ_BACK);
    let mut pause = Duration::ZERO;
    while pause < reader.time_left() && answers.iter().zip(&seen).any(|(answer, seen)| !seen && !is_refused(answer)) {
        reader.sleep(pause).await;
        match change.holds(&reader).await {
            Ok(holds) => seen.iter_mut().zip(holds).for_each(|(seen, holds)| *seen |= holds),
            Err(error) if error.is_denied() || matches!(error, Error::Unsupported { .. }) => break,
            Err(_) => {}
        }
        pause = (pause * 2).clamp(Duration::from_millis(50), Duration::from_secs(1));
    }
    let outcome = |(answer, read_back): (Result<(), Error>, bool)| match answer {
        Err(error) if !error.leaves_doubt() => Outcome::Refused(error),
        Err(error) if !read_back || !change.is_provable() => Outcome::Unknown(error),
        _ => Outcome::Done { read_back },
    };
    answers.into_iter().zip(seen).map(outcome).collect()
}
