//! What the page and a bridge with a store say to each other, under `/api/clusters/{cluster}/`.
//!
//! The bridge fills these from `Default`, since they may gain fields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Event, Subject};
use crate::{
    admin::{Proposed, history::Entry},
    bridge::Welcome,
    effect::{Access, Role, Thing},
    health::{Metric, Severity},
    records::mask::Mask,
    units::{plural, some_of},
};

macro_rules! messages {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        #[non_exhaustive]
        $item
    )*};
}

messages! {
    /// The reply to `GET /api/clusters`, with what a store adds to it.
    pub struct Greeting {
        #[serde(flatten)]
        pub welcome: Welcome,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub store: Option<Offer>,
        /// By cluster, the names of its Kafka Connect clusters.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub connect: BTreeMap<String, Vec<String>>,
        /// By cluster, where there is a sign-in or a mask.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub access: BTreeMap<String, Access>,
        /// Why the person's groups are not known, if they are not.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub groups_unknown: Option<String>,
        /// By cluster, what is weak in the way that it is reached.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub warnings: BTreeMap<String, Vec<String>>,
    }

    /// What a bridge with a store offers.
    pub struct Offer {
        /// The clusters for which the bridge holds credentials, or needs none.
        pub watched: Vec<String>,
    }

    /// `GET watch`.
    pub struct WatchState {
        /// The bridge's clock, by which all stored times are.
        pub now_ms: i64,
        pub interval_ms: i64,
        pub keep_ms: i64,
        /// The last try, whether or not the cluster answered.
        pub sampled_ms: Option<i64>,
        /// False while this bridge's writes to the store fail, as on a full disk.
        pub can_write: bool,
        pub cluster_id: Option<String>,
        /// What the timeline cannot see, each as a sentence without its full stop.
        pub gaps: Vec<String>,
        pub mutes: Vec<Mute>,
        /// How many open proposals of others this person could apply.
        pub proposals: usize,
    }

    /// A finding that the team has put aside. It is not shown, and wakes nobody. `PUT mutes` takes one.
    pub struct Mute {
        pub rule: String,
        /// A warning's mute does not hide the finding once it is critical.
        pub severity: String,
        pub subject: String,
        pub reason: String,
        /// A time in the past ends the mute.
        pub until_ms: i64,
        /// The bridge sets it.
        pub person: Option<String>,
    }

    /// `GET history`: one chart.
    pub struct Chart {
        /// The longest time that one point stands for. It is 0 where each is one sample.
        pub step_ms: i64,
        pub lines: Vec<Line>,
        /// From when to when there are no samples.
        pub gaps: Vec<(i64, i64)>,
    }

    /// One topic, group or broker over time.
    pub struct Line {
        pub name: String,
        /// Whether a later topic has taken its name.
        pub is_former: bool,
        /// Each unbroken stretch, as times with their mean and their peak.
        pub stretches: Vec<Vec<(i64, f64, f64)>>,
    }

    /// `GET marks` gives a list of these: the events in one narrow slice of a chart.
    pub struct Mark {
        pub from_ms: i64,
        pub to_ms: i64,
        pub count: i64,
        /// Of one of them.
        pub title: String,
        /// The worst among them.
        pub severity: Option<Severity>,
    }

    /// An address that alerts go to. Its URL is a secret.
    pub struct Receiver {
        pub id: String,
        pub name: String,
        pub format: String,
        /// Which findings it is sent, in a sentence.
        pub sends: String,
    }

    /// One message to a receiver.
    pub struct Delivery {
        pub id: i64,
        pub unix_ms: i64,
        pub receiver: String,
        pub summary: String,
        pub state: DeliveryState,
        pub attempts: i64,
        /// When it is tried again.
        pub next_ms: i64,
        /// What the last attempt came to.
        pub outcome: String,
    }

    /// Whose a topic is. `GET owners` gives these by topic, and `PUT owners/{topic}` takes one. An empty one removes it.
    pub struct Owner {
        pub team: String,
        pub description: String,
        pub link: String,
    }

    /// `GET tokens` gives a list of these. `POST tokens` takes one, and gives it back with its secret.
    pub struct Token {
        pub id: i64,
        pub name: String,
        /// Its maker, whose rights it has.
        pub person: String,
        /// It has no higher one, whatever its maker has.
        pub role: Option<Role>,
        pub made_ms: i64,
        pub expires_ms: i64,
        #[serde(skip_serializing_if = "String::is_empty")]
        pub secret: String,
    }

    /// `GET masks` gives a list of these: what a sample of records says of one mask.
    pub struct MaskCheck {
        pub mask: Mask,
        pub topics: usize,
        pub sampled_topics: usize,
        pub records: usize,
        pub withheld: usize,
        /// The fields and headers that no sampled record has.
        pub unmatched: Vec<String>,
        /// Why some or all of its topics could not be sampled.
        pub problem: Option<String>,
    }

    /// `POST proposals/{id}` takes this.
    pub struct Decision {
        pub state: ProposalState,
        /// Why it is declined, or what went wrong.
        pub note: String,
        /// Of the entry in the history, once it is applied.
        pub began_ms: Option<i64>,
    }

    /// `GET alerts`.
    pub struct Alerts {
        pub receivers: Vec<Receiver>,
        pub deliveries: Paged<Delivery>,
    }
}

/// How far a message has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DeliveryState {
    #[default]
    Waiting,
    Delivered,
    Failed,
}

/// How far a proposal has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ProposalState {
    #[default]
    Open,
    /// Somebody has pressed Apply, and nobody else can.
    Applying,
    Applied,
    Declined,
    Withdrawn,
}

/// `GET proposals` gives a page of these. `POST proposals` takes one, of which only the reason and the plan count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Proposal {
    pub reason: String,
    pub plan: Proposed,
    #[serde(default)]
    pub id: i64,
    #[serde(default)]
    pub unix_ms: i64,
    pub person: Option<String>,
    #[serde(default)]
    pub decision: Decision,
    pub decider: Option<String>,
}

/// The newest of what was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Paged<T> {
    pub items: Vec<T>,
    pub has_more: bool,
}

/// `GET timeline` gives a page of these: an event, with its repeats folded in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Folded {
    pub id: i64,
    pub first_ms: i64,
    pub count: i64,
    /// The last of them.
    pub event: Event,
}

/// `GET plans` gives a page of these, and `PUT plans` takes the entry alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SharedPlan {
    pub id: i64,
    pub person: Option<String>,
    /// Whether the watcher lifts its throttle.
    pub is_followed: bool,
    pub entry: Entry,
    /// Who proposed it, if it was applied for somebody else.
    #[serde(default)]
    pub proposed_by: Option<String>,
}

/// What a request for stored things may ask, as its query. Each route reads the parts that mean something to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Asked {
    /// In milliseconds since 1970. Without it, from the beginning.
    pub from: Option<i64>,
    /// Without it, until now.
    pub to: Option<i64>,
    pub subject: Subject,
    pub metric: Option<Metric>,
    pub kind: Option<super::EventKind>,
    /// Words, all of which have to be there.
    pub q: String,
    /// Only what is older than the item with this id.
    pub before: Option<i64>,
    /// The cluster's own id, under which its plans are kept.
    pub id: String,
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { items: Vec::new(), has_more: false }
    }
}

impl<T> Paged<T> {
    /// From a list that was read with one item more than `size`, to tell whether there are more.
    pub fn of(mut items: Vec<T>, size: usize) -> Self {
        let has_more = items.len() > size;
        items.truncate(size);
        Self { items, has_more }
    }
}

impl Greeting {
    /// See the fields.
    pub fn new(welcome: Welcome, store: Option<Offer>) -> Self {
        Self { welcome, store, ..Self::default() }
    }
}

impl Folded {
    /// See the fields.
    pub fn new(id: i64, first_ms: i64, count: i64, event: Event) -> Self {
        Self { id, first_ms, count, event }
    }
}

impl SharedPlan {
    /// See the fields.
    pub fn new(id: i64, person: Option<String>, is_followed: bool, entry: Entry) -> Self {
        Self { id, person, is_followed, entry, proposed_by: None }
    }
}

impl Proposal {
    /// One that is still to be stored.
    pub fn new(reason: String, plan: Proposed) -> Self {
        Self { reason, plan, id: 0, unix_ms: 0, person: None, decision: Decision::default(), decider: None }
    }
}

impl ProposalState {
    /// As JSON has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Applying => "applying",
            Self::Applied => "applied",
            Self::Declined => "declined",
            Self::Withdrawn => "withdrawn",
        }
    }
}

impl Decision {
    /// With no entry in the history.
    pub fn new(state: ProposalState, note: impl Into<String>) -> Self {
        Self { state, note: note.into(), began_ms: None }
    }
}

impl MaskCheck {
    /// What an admin should look into, as a sentence without its full stop.
    pub fn warning(&self) -> Option<String> {
        let (number, records) = (self.mask.number, plural(self.records, "sampled record"));
        match &self.problem {
            _ if !self.unmatched.is_empty() => {
                Some(format!("Mask {number} names {}, which none of {records} has", some_of(&self.unmatched)))
            }
            Some(problem) => Some(format!("Mask {number} could not be checked in full: {problem}")),
            None => (self.topics == 0).then(|| format!("Mask {number} matches no topic")),
        }
    }
}

impl Mute {
    /// Whether its subject is a thing of this kind.
    pub fn is_about(&self, thing: Thing) -> bool {
        match thing {
            Thing::Group => super::episodes::GROUP_RULES.contains(&&*self.rule),
            _ => thing == Thing::Connector && self.rule == "connector-failed",
        }
    }

    /// Whether it is the mute of this finding.
    pub fn covers(&self, rule: &str, severity: Severity, subject: &str) -> bool {
        self.rule == rule && self.severity == severity.name() && self.subject == subject
    }
}
