//! What a preview rests on, so that Apply can tell whether it still holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use super::{Change, Draft, Item, Operation};
use crate::{
    client::{Client, Error},
    wire::uuid_text,
};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(in crate::admin) struct Fact {
    subject: String,
    value: String,
    /// Traffic alone changes it. A person is told once, or no plan on a busy topic could ever be applied.
    drifts: bool,
}

impl Fact {
    pub fn new(subject: impl ToString, value: impl ToString) -> Self {
        Self { subject: subject.to_string(), value: value.to_string(), drifts: false }
    }

    pub fn drifting(subject: impl ToString, value: impl ToString) -> Self {
        Self { drifts: true, ..Self::new(subject, value) }
    }

    pub fn warning(text: &String) -> Self {
        Self::new(text, WARNED)
    }

    /// Whether it is the same for whoever looks, and from one hour to the next.
    pub fn is_lasting(&self) -> bool {
        !self.drifts && self.value != WARNED
    }
}

const WARNED: &str = "a warning";

/// Something that is no longer as a preview showed it. `None` is not in that plan.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    pub subject: String,
    pub was: Option<String>,
    pub now: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = &self.subject;
        match (self.was.as_deref(), self.now.as_deref()) {
            (_, Some(WARNED)) => write!(f, "there is a new warning: {subject}"),
            (Some(WARNED), _) => write!(f, "a warning no longer holds: {subject}"),
            (Some(was), Some(now)) => write!(f, "{subject} was “{was}”, and is now “{now}”"),
            (_, Some(now)) => write!(f, "{subject} is new in the plan: {now}"),
            (_, None) => write!(f, "{subject} is no longer in the plan"),
        }
    }
}

/// Topic ids as Kafka prints them, by name. Brokers before 2.8 have none.
pub(in crate::admin) type TopicIds = BTreeMap<String, String>;

pub(in crate::admin) async fn topic_ids(client: &Client, items: &[Item]) -> Result<TopicIds, Error> {
    let names: BTreeSet<Arc<str>> = items.iter().filter_map(|item| item.topic.as_deref()).map(Arc::from).collect();
    if names.is_empty() {
        return Ok(TopicIds::new());
    }
    let metadata = client.metadata(Some(&Vec::from_iter(names))).await?;
    Ok(metadata.found().filter_map(|topic| Some((topic.name.to_string(), uuid_text(&topic.id?)))).collect())
}

/// A change as it was asked for, and what drafting it saw.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::admin) struct Seen {
    pub asked: Change,
    pub facts: Vec<Fact>,
    pub topic_ids: TopicIds,
}

impl Seen {
    /// Drafts `change`, which pins it down.
    pub async fn draft(change: &mut Change, client: &Client) -> Result<(Draft, Self), Error> {
        let asked = change.clone();
        let mut draft = change.draft(client).await?;
        let mut facts = draft.facts.take().unwrap_or_else(|| shown(&draft));
        // A batch's parts have looked up their own topics.
        let items = if matches!(change, Change::Batch(_)) { Vec::new() } else { change.items() };
        let topic_ids = topic_ids(client, &items).await?;
        facts.extend(topic_ids.iter().map(|(name, id)| Fact::new(format!("the id of the topic {name}"), id)));
        Ok((draft, Self { asked, facts, topic_ids }))
    }

    pub fn differences(&self, fresh: &Self, with_drift: bool) -> Vec<Difference> {
        let (was, now) = (self.by_subject(with_drift), fresh.by_subject(with_drift));
        let subjects = BTreeSet::from_iter(was.keys().chain(now.keys()));
        let difference = |subject: &&str| Difference {
            subject: subject.to_string(),
            was: was.get(subject).map(|values| values.join("; ")),
            now: now.get(subject).map(|values| values.join("; ")),
        };
        subjects.into_iter().map(difference).filter(|it| it.was != it.now).collect()
    }

    fn by_subject(&self, with_drift: bool) -> BTreeMap<&str, Vec<&str>> {
        let mut values = BTreeMap::<&str, Vec<&str>>::new();
        for fact in self.facts.iter().filter(|fact| with_drift || !fact.drifts) {
            let known = values.entry(&fact.subject).or_default();
            // The parts of a batch can share a warning or a topic.
            if known.last() != Some(&fact.value.as_str()) {
                known.push(&fact.value);
            }
        }
        values
    }
}

fn shown(draft: &Draft) -> Vec<Fact> {
    let steps = draft.steps.iter().map(|step| Fact::new(&step.subject, format!("{} → {}", step.before, step.after)));
    steps.chain(draft.warnings.iter().map(Fact::warning)).collect()
}
