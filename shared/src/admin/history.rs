//! The plans that were applied, in a form that can be stored. It holds no secrets and no records.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Change, FollowUp, Outcome, Plan, Standing, Step, plan::Operation};
use crate::{
    client::{Client, Error},
    schema::ErrorCode,
    units::some_of,
};

const VERSION: u32 = 1;
const MAX_ENTRIES: usize = 200;
/// A browser gives a site about 5 MB in all.
const MAX_BYTES: usize = 1 << 20;
const MAX_STEPS: usize = 200;

/// Newest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    pub entries: Vec<Entry>,
}

/// One plan that was applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// When it began, which also tells it from the others.
    pub unix_ms: i64,
    pub title: String,
    /// The first of its steps, with their values before and after.
    pub steps: Vec<Step>,
    pub total: usize,
    pub done: usize,
    pub problem: Option<String>,
    /// Stays set if the page is closed before the outcome is known.
    pub is_running: bool,
    pub undo: Option<Change>,
    /// What is left to do: the rest of a batch, or a [`FollowUp`].
    pub unfinished: Option<Change>,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    entries: Vec<T>,
}

impl Entry {
    /// `outcomes` are those so far, and may be none.
    pub fn new(unix_ms: i64, plan: &Plan, outcomes: &[Outcome]) -> Self {
        let is_running = outcomes.len() < plan.steps.len();
        let follow_up = FollowUp::of(plan, outcomes);
        let rest = if let Change::Batch(batch) = &plan.change { batch.rest(outcomes) } else { None };
        let unfinished = match rest {
            Some(mut rest) => {
                rest.earlier = follow_up.map(Box::new);
                Some(rest.into())
            }
            None => follow_up.map(Change::from),
        };
        let failed = plan.steps.iter().zip(outcomes).filter_map(|(step, outcome)| match outcome {
            Outcome::Done { .. } => None,
            Outcome::Refused(error) => Some(format!("refused: {}: {error}", step.subject)),
            Outcome::Unknown(error) => Some(format!("unknown: {}: {error}", step.subject)),
        });
        let left_out = plan.left_out.iter().map(|(name, error)| format!("left out: {name}: {error}"));
        let problem = Some(some_of(failed.chain(left_out))).filter(|problem| !problem.is_empty());
        let storable = |change: Option<Change>| change.filter(|change| !change.is_private());
        Self {
            unix_ms,
            title: plan.title.clone(),
            steps: plan.steps.iter().take(MAX_STEPS).cloned().collect(),
            total: plan.steps.len() + plan.left_out.len(),
            done: outcomes.iter().filter(|outcome| outcome.is_done()).count(),
            problem,
            is_running,
            undo: storable(plan.undo(outcomes).filter(|_| !outcomes.is_empty())),
            unfinished: storable(unfinished),
        }
    }

    /// Whether the cluster was still working on it at the last look.
    pub fn is_under_way(&self) -> bool {
        matches!(&self.unfinished, Some(Change::FollowUp(follow_up)) if !follow_up.work.is_empty())
    }

    /// Whether something has to be written once that work has ended, such as the lifting of a throttle.
    pub fn has_more_to_send(&self) -> bool {
        match &self.unfinished {
            Some(Change::FollowUp(follow_up)) => !follow_up.then.is_empty(),
            unfinished => unfinished.is_some(),
        }
    }

    /// Whether all that it has left to send is the lifting of throttles, which a host may do with nobody looking on.
    pub fn only_lifts_throttles(&self) -> bool {
        fn lifts(change: &Change) -> bool {
            match change {
                Change::Batch(batch) => batch.earlier.is_none() && batch.parts().iter().all(|part| lifts(&part.change)),
                change => matches!(change, Change::ClearThrottles(_)),
            }
        }
        matches!(&self.unfinished, Some(Change::FollowUp(follow_up)) if follow_up.then.iter().all(lifts))
    }

    /// Whether it holds a secret or a record. No entry that kwire makes does.
    pub fn is_private(&self) -> bool {
        self.undo.iter().chain(&self.unfinished).any(Change::is_private)
    }

    /// Forgets what was not sent. The follow-ups of a batch's earlier parts stay, and so does watching the work.
    pub fn give_up_the_rest(&mut self) {
        let kept = match self.unfinished.take() {
            Some(Change::Batch(rest)) => rest.earlier.map(|earlier| *earlier),
            Some(Change::FollowUp(follow_up)) => Some(FollowUp { then: Vec::new(), ..follow_up }),
            _ => None,
        };
        self.unfinished = kept.filter(|kept| !kept.is_empty()).map(Change::from);
    }

    /// Looks whether the work that goes on has ended, and notes how. It sends no change.
    pub async fn watch(&mut self, client: &Client) -> Result<(), Error> {
        let Some(Change::FollowUp(follow_up)) = &mut self.unfinished else { return Ok(()) };
        let standing = follow_up.standing(client).await?;
        if standing.iter().any(|(_, standing)| *standing == Standing::UnderWay) {
            return Ok(());
        }
        follow_up.work.clear();
        self.unfinished.take_if(|left| matches!(left, Change::FollowUp(it) if it.is_empty()));
        let abandoned = Vec::from_iter(standing.iter().filter(|it| it.1 == Standing::Abandoned).map(|it| &it.0));
        if !abandoned.is_empty() {
            self.done = self.done.saturating_sub(abandoned.len());
            self.undo.take_if(|_| self.done == 0);
            let cancelled = format!("cancelled or replaced before the copying ended: {}", some_of(abandoned));
            self.problem = Some(Vec::from_iter(self.problem.take().into_iter().chain([cancelled])).join("; "));
        }
        Ok(())
    }

    /// Does what comes after the work, if the time for it has come. Gives an entry for each plan that was applied,
    /// and the reason if some of it has to be tried again.
    pub async fn follow_up(&mut self, client: &Client) -> (Vec<Self>, Option<Error>) {
        let mut due = match &self.unfinished {
            Some(Change::FollowUp(follow_up)) if follow_up.work.is_empty() => follow_up.then.clone(),
            Some(change @ Change::ClearThrottles(_)) => vec![change.clone()],
            _ => return (Vec::new(), None),
        };
        let (mut applied, mut trouble) = (Vec::new(), None);
        while let (Some(change), None) = (due.first().cloned(), &trouble) {
            trouble = match Plan::if_needed(client, change).await {
                Ok(Ok(plan)) => {
                    let outcomes = plan.apply(client).await;
                    let failure = outcomes.iter().find_map(|outcome| match outcome {
                        Outcome::Refused(error) | Outcome::Unknown(error) => Some(error.clone()),
                        Outcome::Done { .. } => None,
                    });
                    if outcomes.iter().any(Outcome::is_done) {
                        applied.push(Self::new(client.transport().unix_ms(), &plan, &outcomes));
                    }
                    let left_out = plan.left_out.first().map(|(name, why)| Error::Invalid(format!("{name}: {why}")));
                    failure.or(left_out)
                }
                Ok(Err(_nothing_is_left)) => None,
                Err(error) => Some(error),
            };
            if trouble.is_none() {
                due.remove(0);
            }
        }
        self.unfinished = (!due.is_empty()).then(|| FollowUp { work: Vec::new(), then: due }.into());
        (applied, trouble.filter(|error| error.code() != Some(ErrorCode::REASSIGNMENT_IN_PROGRESS)))
    }
}

/// Entries that this kwire cannot read, which are written back as they were.
#[derive(Clone, Debug, Default)]
pub struct Unreadable(Vec<Box<RawValue>>);

impl Unreadable {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Kept<'a> {
    Read(&'a Entry),
    Unread(&'a RawValue),
}

impl History {
    /// Passes over an entry that cannot be read. [`Self::open`] keeps those.
    pub fn read(text: &str) -> Result<Self, String> {
        Self::open(text).map(|(history, _)| history)
    }

    /// Gives the entries that can be read, and keeps the others as they are.
    pub fn open(text: &str) -> Result<(Self, Unreadable), String> {
        let stored: Stored<Box<RawValue>> = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if stored.version != VERSION {
            return Err(format!("it is in version {}, from a later kwire", stored.version));
        }
        let (mut history, mut unreadable) = (Self::default(), Unreadable::default());
        for raw in stored.entries {
            match serde_json::from_str(raw.get()) {
                Ok(entry) => history.entries.push(entry),
                Err(_) => unreadable.0.push(raw),
            }
        }
        Ok((history, unreadable))
    }

    /// Adds an entry, or replaces the one of the same time.
    pub fn put(&mut self, entry: Entry) {
        match self.entries.iter_mut().find(|old| old.unix_ms == entry.unix_ms) {
            Some(old) => *old = entry,
            None => self.entries.insert(0, entry),
        }
    }

    /// Leaves out the oldest entries when there are too many, but never an unfinished one.
    pub fn write(&self) -> String {
        self.write_with(&Unreadable::default())
    }

    /// As [`Self::write`], with the entries that could not be read.
    pub fn write_with(&self, unreadable: &Unreadable) -> String {
        let mut bytes = 0;
        let kept = self.entries.iter().enumerate().filter(|(place, entry)| {
            bytes += serde_json::to_string(entry).map_or(0, |text| text.len());
            *place == 0 || entry.unfinished.is_some() || (*place < MAX_ENTRIES && bytes <= MAX_BYTES)
        });
        let entries = kept.map(|(_, entry)| Kept::Read(entry)).chain(unreadable.0.iter().map(|raw| Kept::Unread(raw)));
        serde_json::to_string(&Stored { version: VERSION, entries: entries.collect() }).unwrap_or_default()
    }
}
