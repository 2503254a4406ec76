//! Several changes under one preview.

use std::ops::Range;

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::{
    Change, FollowUp, Outcome, Standing, command,
    plan::{Draft, Item, Operation, Seen, why_nothing},
};
use crate::{
    client::{Client, Error},
    units::{plural, some_of},
};

/// How many parts look at the cluster at once.
pub(super) const DRAFTED_TOGETHER: usize = 8;

/// Its parts are sent in order, and can be stopped between any two. One that fails does not hold up the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    title: String,
    parts: Vec<Part>,
    /// Whether the parts make sense only together.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_indivisible: bool,
    /// For the rest of a batch that was cut short: what the parts before it still need.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) earlier: Option<Box<FollowUp>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Part {
    pub change: Change,
    pub inverse: Option<Change>,
    pub steps: usize,
    #[serde(skip)]
    pub afterwards: Option<Change>,
    #[serde(skip)]
    pub seen: Option<Box<Seen>>,
}

impl Part {
    fn new(change: Change) -> Self {
        Self { change, inverse: None, steps: 0, afterwards: None, seen: None }
    }

    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        self.steps = 0;
        let (draft, seen) = Seen::draft(&mut self.change, client).await?;
        self.steps = draft.steps.len();
        self.inverse = draft.inverse.clone();
        self.afterwards = draft.afterwards.clone();
        self.seen = Some(Box::new(seen));
        Ok(draft)
    }

    fn name(&self) -> String {
        let mut names = Vec::from_iter(self.change.items().into_iter().map(|item| item.name));
        names.dedup();
        some_of(names)
    }
}

impl Batch {
    /// The changes are applied in this order.
    pub fn new(title: impl Into<String>, changes: impl IntoIterator<Item = impl Into<Change>>) -> Self {
        let parts = changes.into_iter().map(|change| Part::new(change.into()));
        Self { title: title.into(), parts: parts.collect(), is_indivisible: false, earlier: None }
    }

    /// For parts that depend on each other: one that fails its preview fails them all, and one that fails stops the rest.
    pub fn all_or_nothing(title: impl Into<String>, changes: impl IntoIterator<Item = impl Into<Change>>) -> Self {
        Self { is_indivisible: true, ..Self::new(title, changes) }
    }

    pub(super) fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Each part, with the place of its steps among the batch's.
    pub(super) fn spans(&self) -> impl Iterator<Item = (&Part, Range<usize>)> {
        self.parts.iter().scan(0, |end, part| {
            *end += part.steps;
            Some((part, *end - part.steps..*end))
        })
    }

    /// The parts that have no outcome yet, or that never reached the cluster.
    pub(super) fn rest(&self, outcomes: &[Outcome]) -> Option<Self> {
        let is_unsent = |outcome: &Outcome| matches!(outcome, Outcome::Refused(Error::Unreachable { .. }));
        let rest =
            self.spans().filter(|(_, span)| outcomes.get(span.clone()).is_none_or(|own| own.iter().all(is_unsent)));
        Some(Self::new(&self.title, rest.map(|(part, _)| part.change.clone()))).filter(|rest| !rest.parts.is_empty())
    }
}

impl Operation for Batch {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let mut whole = Draft::nothing("nothing is chosen");
        let mut drafts = Vec::new();
        for parts in self.parts.chunks_mut(DRAFTED_TOGETHER) {
            let client = client.renewed();
            let drafted = join_all(parts.iter_mut().map(|part| part.draft(&client))).await;
            for (part, draft) in parts.iter().zip(drafted) {
                match draft {
                    Ok(draft) if self.is_indivisible && !draft.left_out.is_empty() => return Err(why_nothing(draft)),
                    Ok(draft) => drafts.push(draft),
                    Err(error) if self.is_indivisible => return Err(error),
                    // That is not this part's fault, and each of the others would wait as long to find it out.
                    Err(error) if error.cause().is_some() && client.renewed().metadata(Some(&[])).await.is_err() => {
                        return Err(error);
                    }
                    Err(error) => whole.left_out.push((part.name(), error)),
                }
            }
        }
        whole.left_out.extend(drafts.iter_mut().flat_map(|draft| std::mem::take(&mut draft.left_out)));
        whole.title = drafts.first().map_or(whole.title, |draft| draft.title.clone());
        drafts.retain(|draft| !draft.steps.is_empty());
        self.parts.retain(|part| part.steps > 0);
        if drafts.is_empty() {
            return Ok(whole);
        }
        for draft in &drafts {
            for warning in &draft.warnings {
                let is_general = drafts.iter().all(|other| other.warnings.contains(warning));
                whole.warn(if is_general { warning.clone() } else { format!("{}: {warning}", draft.title) });
            }
        }
        let confirmation = match Vec::from_iter(drafts.iter().filter_map(|draft| draft.confirmation.as_ref()))[..] {
            [] => None,
            [only] => Some(only.clone()),
            _ => Some(plural(drafts.len(), "change")),
        };
        let own = self.parts.iter().rev().filter_map(|part| part.afterwards.clone());
        let afterwards = Vec::from_iter(own.chain(self.earlier.iter().flat_map(|earlier| earlier.then.clone())));
        let facts = self.parts.iter().flat_map(|part| &part.seen).flat_map(|seen| seen.facts.clone());
        Ok(Draft {
            title: self.title.clone(),
            confirmation,
            command: command::lines(drafts.iter().map(|draft| &draft.command)),
            steps: drafts.into_iter().flat_map(|draft| draft.steps).collect(),
            afterwards: (!afterwards.is_empty())
                .then(|| Self::new(format!("After: {}", self.title), afterwards).into()),
            facts: Some(facts.collect()),
            ..whole
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let mut answers = Vec::new();
        for part in &self.parts {
            answers.extend(part.change.send(&client.renewed()).await);
        }
        answers
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let mut holds = Vec::new();
        for part in &self.parts {
            holds.extend(part.change.holds(client).await?);
        }
        Ok(holds)
    }

    fn is_provable(&self) -> bool {
        self.parts.iter().all(|part| part.change.is_provable())
    }

    fn is_private(&self) -> bool {
        self.parts.iter().any(|part| part.change.is_private())
    }

    fn items(&self) -> Vec<Item> {
        self.parts.iter().flat_map(|part| part.change.items()).collect()
    }

    fn only(&self, keep: &dyn Fn(&Item) -> bool) -> Option<Change> {
        let mut parts = Vec::new();
        for part in &self.parts {
            let change = part.change.only(keep)?;
            let steps = change.items().len();
            parts.extend((steps > 0).then(|| Part { steps, ..Part::new(change) }));
        }
        Some(Self { title: self.title.clone(), parts, is_indivisible: self.is_indivisible, earlier: None }.into())
    }

    fn goes_on(&self) -> bool {
        self.parts.iter().any(|part| part.change.goes_on())
    }

    async fn standing(&self, client: &Client) -> Result<Vec<(String, Standing)>, Error> {
        let mut all = Vec::new();
        for part in &self.parts {
            all.extend(part.change.standing(client).await?);
        }
        Ok(all)
    }
}
