//! Changes that are made of other changes.

use std::ops::Range;

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::{
    Change, command,
    plan::{Draft, Operation, invalid},
};
use crate::{
    client::{Client, Error},
    units::plural,
};

/// How many parts look at the cluster at once.
const DRAFTED_TOGETHER: usize = 8;

/// Several changes under one preview. They are sent in order, and can be stopped between any two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    title: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Part {
    pub change: Change,
    pub inverse: Option<Change>,
    steps: usize,
}

impl Batch {
    pub fn new(title: impl Into<String>, changes: impl IntoIterator<Item = impl Into<Change>>) -> Self {
        let parts = changes.into_iter().map(|change| Part { change: change.into(), inverse: None, steps: 0 });
        Self { title: title.into(), parts: parts.collect() }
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

    /// The parts from this step on.
    pub(super) fn rest(&self, step: usize) -> Option<Self> {
        let rest = self.spans().filter(|(_, span)| span.start >= step).map(|(part, _)| part.change.clone());
        Some(Self::new(&self.title, rest)).filter(|rest| !rest.parts.is_empty())
    }
}

impl Operation for Batch {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let mut drafts = Vec::new();
        for parts in self.parts.chunks_mut(DRAFTED_TOGETHER) {
            let client = client.within(Client::TIMEOUT);
            let drafted = parts.iter_mut().map(async |part| {
                let draft = part.change.draft(&client).await?;
                (part.steps, part.inverse) = (draft.steps.len(), draft.inverse.clone());
                Ok::<_, Error>(draft)
            });
            drafts.extend(join_all(drafted).await.into_iter().collect::<Result<Vec<_>, _>>()?);
        }
        let idle = drafts.first().map_or("nothing is chosen".into(), |draft| draft.title.clone());
        drafts.retain(|draft| !draft.steps.is_empty());
        self.parts.retain(|part| part.steps > 0);
        if drafts.is_empty() {
            return Ok(Draft::nothing(idle));
        }
        let mut warnings = Vec::new();
        for draft in &drafts {
            for warning in &draft.warnings {
                let is_general = drafts.iter().all(|other| other.warnings.contains(warning));
                let warning = if is_general { warning.clone() } else { format!("{}: {warning}", draft.title) };
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
        }
        let confirmation = match Vec::from_iter(drafts.iter().filter_map(|draft| draft.confirmation.as_ref()))[..] {
            [] => None,
            [only] => Some(only.clone()),
            _ => Some(plural(drafts.len(), "change")),
        };
        Ok(Draft {
            title: self.title.clone(),
            warnings,
            confirmation,
            command: command::lines(drafts.iter().map(|draft| &draft.command)),
            steps: drafts.into_iter().flat_map(|draft| draft.steps).collect(),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let mut answers = Vec::new();
        for part in &self.parts {
            answers.extend(part.change.send(&client.within(Client::TIMEOUT)).await);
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
}

/// A change's inverse, which goes ahead only while what the change left is still there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    done: Box<Change>,
    inverse: Box<Change>,
    steps: usize,
}

impl Undo {
    pub(super) fn new(done: Change, inverse: Change) -> Self {
        let done = match done {
            Change::Undo(undo) => undo.inverse,
            done => Box::new(done),
        };
        Self { done, inverse: Box::new(inverse), steps: 0 }
    }

    async fn check(&self, client: &Client) -> Result<(), Error> {
        // Nothing has been sent, so a lost reply must not read as doubt about the change.
        let holds = self
            .done
            .holds(client)
            .await
            .or_else(|error| invalid(format!("the present values could not be checked: {error}")))?;
        match holds.iter().filter(|holds| !**holds).count() {
            0 => Ok(()),
            changed => invalid(format!(
                "{} changed since, so undoing would overwrite that. Make a new change instead",
                plural(changed, "value")
            )),
        }
    }
}

impl Operation for Undo {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        self.check(client).await?;
        let draft = self.inverse.draft(client).await?;
        self.steps = draft.steps.len();
        Ok(if draft.steps.is_empty() { draft } else { Draft { title: format!("Undo: {}", draft.title), ..draft } })
    }

    /// Checks again, since a preview can stay open for long.
    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        match self.check(client).await {
            Ok(()) => self.inverse.send(client).await,
            Err(error) => vec![Err(error); self.steps],
        }
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        self.inverse.holds(client).await
    }

    fn is_private(&self) -> bool {
        self.done.is_private() || self.inverse.is_private()
    }
}
