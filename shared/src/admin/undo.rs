//! Taking a change back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Change, Standing,
    plan::{Draft, Item, Operation, TopicIds, invalid, topic_ids},
};
use crate::{
    client::{Client, Error},
    units::plural,
};

/// A change's inverse, which goes ahead only where what the change left is still there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    done: Box<Change>,
    pub(super) inverse: Box<Change>,
    /// The topics that were changed. Entries of the history from before these were kept have none.
    #[serde(default)]
    topic_ids: TopicIds,
}

impl Undo {
    pub(super) fn new(done: Change, inverse: Change, topic_ids: TopicIds) -> Self {
        let done = match done {
            Change::Undo(undo) => undo.inverse,
            done => Box::new(done),
        };
        Self { done, inverse: Box::new(inverse), topic_ids }
    }

    fn narrowed(&self, keep: &dyn Fn(&Item) -> bool) -> Option<Self> {
        let (done, inverse) = (self.done.only(keep)?, self.inverse.only(keep)?);
        Some(Self { done: Box::new(done), inverse: Box::new(inverse), topic_ids: self.topic_ids.clone() })
    }

    /// The items that are no longer as the change left them, and why. A change without items is one, with no name.
    async fn spoilt(&self, client: &Client) -> Result<BTreeMap<Item, String>, Error> {
        let items = self.done.items();
        let (holds, ids) = futures::try_join!(self.done.holds(client), topic_ids(client, &items))?;
        let mut changed = BTreeMap::<Item, usize>::new();
        for (step, _) in holds.iter().enumerate().filter(|(_, holds)| !**holds) {
            *changed.entry(items.get(step).cloned().unwrap_or(Item::named(""))).or_default() += 1;
        }
        let overwritten = |count: usize| {
            let values = plural(count, "value");
            format!("{values} changed since, so undoing would overwrite that. Make a new change instead")
        };
        let mut spoilt = BTreeMap::from_iter(changed.into_iter().map(|(item, count)| (item, overwritten(count))));
        for item in items {
            let Some(topic) = &item.topic else { continue };
            let reason = match (self.topic_ids.get(topic), ids.get(topic)) {
                (Some(_), None) => "the topic was deleted since",
                (Some(then), Some(now)) if then != now => {
                    "the topic was deleted since, and this is another of its name"
                }
                _ => continue,
            };
            spoilt.insert(item, reason.into());
        }
        Ok(spoilt)
    }
}

impl Operation for Undo {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let spoilt = match self.spoilt(client).await {
            Ok(spoilt) => spoilt,
            Err(error) if error.cause().is_some() => return Err(error),
            Err(error) => return invalid(format!("the present values could not be checked: {error}")),
        };
        let mut left_out =
            Vec::from_iter(spoilt.iter().map(|(item, why)| (item.name.clone(), Error::Invalid(why.clone()))));
        if !spoilt.is_empty() {
            match self.narrowed(&|item| !spoilt.contains_key(item)) {
                Some(rest) if !rest.done.items().is_empty() => *self = rest,
                _ => return Ok(Draft { left_out, ..Draft::default() }),
            }
        }
        let mut draft = self.inverse.draft(client).await?;
        left_out.append(&mut draft.left_out);
        let title = if draft.steps.is_empty() { draft.title } else { format!("Undo: {}", draft.title) };
        Ok(Draft { title, left_out, ..draft })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        self.inverse.send(client).await
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        self.inverse.holds(client).await
    }

    fn is_private(&self) -> bool {
        self.done.is_private() || self.inverse.is_private()
    }

    fn items(&self) -> Vec<Item> {
        self.inverse.items()
    }

    fn only(&self, keep: &dyn Fn(&Item) -> bool) -> Option<Change> {
        self.narrowed(keep).map(Change::from)
    }

    fn goes_on(&self) -> bool {
        self.inverse.goes_on()
    }

    async fn standing(&self, client: &Client) -> Result<Vec<(String, Standing)>, Error> {
        self.inverse.standing(client).await
    }
}
