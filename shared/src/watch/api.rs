//! What the page and a bridge with a store say to each other, under `/api/clusters/{cluster}/`.
//!
//! The bridge fills these from `Default`, since they may gain fields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Event, Subject};
use crate::{
    admin::history::Entry,
    bridge::Welcome,
    health::{Metric, Severity},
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
        Self { welcome, store, connect: BTreeMap::new() }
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
        Self { id, person, is_followed, entry }
    }
}

impl Mute {
    /// Whether it is the mute of this finding.
    pub fn covers(&self, rule: &str, severity: Severity, subject: &str) -> bool {
        self.rule == rule && self.severity == severity.name() && self.subject == subject
    }
}
