//! One line of a cluster's timeline.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use super::KeptFix;
use crate::{
    admin::Step,
    effect::{Access, Thing},
    health::Severity,
    units::count,
};

/// An event spells out this many changes, and counts the rest.
const MAX_CHANGES: usize = 200;
/// More than this many alike in one sample are one line of the cluster's timeline.
const MAX_ALIKE: usize = 10;

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Event {
    pub kind: EventKind,
    /// When it was noticed.
    pub unix_ms: i64,
    /// The last time at which it had not happened yet.
    pub since_ms: i64,
    pub title: String,
    /// Whole sentences, or nothing.
    pub detail: String,
    /// Of a finding that began, or of anything else that is bad news.
    pub severity: Option<Severity>,
    /// The first of what changed.
    pub changes: Vec<Step>,
    pub more_changes: usize,
    /// The timelines that it is on.
    pub subjects: Vec<Subject>,
    pub fix: Option<KeptFix>,
    /// Only where the audit log has the request that did it.
    pub author: Option<Author>,
    /// The APIs that can cause it, and all that such a request would name, as the audit log writes both. The last
    /// name is the thing that changed.
    #[serde(skip)]
    pub cause: (&'static [&'static str], Vec<String>),
    /// Whether it may be no event at all, and so counts only if somebody is found to have caused it.
    #[serde(skip)]
    pub(super) needs_author: bool,
    /// Whether it stands for a crowd, which its detail tells from another of the same size.
    #[serde(skip)]
    pub(super) is_summary: bool,
}

/// Who made a change through kwire.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Author {
    /// `None` where the bridge has no sign-in.
    pub person: Option<String>,
}

/// What an event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EventKind {
    FindingBegan,
    FindingEnded,
    Broker,
    Leaders,
    Rebalance,
    Topic,
    Config,
    Acl,
    Quota,
    Offsets,
    /// The watcher's own news: a gap, or a throttle that it lifted.
    Watcher,
}

/// Whose timeline it is. It prints as `topic:orders`, and the cluster's as nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub enum Subject {
    #[default]
    Cluster,
    Topic(String),
    Group(String),
    Broker(i32),
    Connector(String),
}

impl Event {
    /// On the cluster's timeline, and no other yet.
    pub fn new(kind: EventKind, since_ms: i64, unix_ms: i64, title: impl Into<String>) -> Self {
        Self {
            kind,
            unix_ms,
            since_ms,
            title: title.into(),
            detail: String::new(),
            severity: None,
            changes: Vec::new(),
            more_changes: 0,
            subjects: vec![Subject::Cluster],
            fix: None,
            author: None,
            cause: (&[], Vec::new()),
            needs_author: false,
            is_summary: false,
        }
    }

    /// Puts it on these timelines too.
    pub fn about(mut self, subjects: impl IntoIterator<Item = Subject>) -> Self {
        self.subjects.extend(subjects);
        self.subjects.sort();
        self.subjects.dedup();
        self
    }

    /// Spells out the first of these, and counts the rest.
    pub fn changing(mut self, changes: impl IntoIterator<Item = Step>) -> Self {
        let mut changes = changes.into_iter();
        self.changes = changes.by_ref().take(MAX_CHANGES).collect();
        self.more_changes = changes.count();
        self
    }

    pub(super) fn caused_by(self, apis: &'static [&'static str], names: impl IntoIterator<Item = String>) -> Self {
        Self { cause: (apis, names.into_iter().collect()), ..self }
    }

    /// Leaves it to its own topic, group or broker, where another event tells the cluster.
    pub(super) fn off_the_cluster(mut self) -> Self {
        self.subjects.retain(|subject| *subject != Subject::Cluster);
        self
    }

    /// Whether somebody may see it. With grants alone, all that it names has to be theirs.
    pub fn is_for(&self, access: &Access) -> bool {
        let mut things = self.subjects.iter().filter_map(Subject::thing).peekable();
        match self.kind {
            _ if !access.is_scoped() => true,
            EventKind::Broker => true,
            EventKind::Watcher => self.changes.is_empty(),
            EventKind::Acl | EventKind::Quota => false,
            _ => things.peek().is_some() && things.all(|(thing, name)| access.sees(thing, name)),
        }
    }

    /// Events with the same text are repeats. One that has other values before or after is none.
    pub fn repeat_text(&self) -> String {
        let is_restless = matches!(self.kind, EventKind::Rebalance | EventKind::Leaders);
        let changes = if is_restless { &[] } else { &self.changes[..] };
        let same = (self.kind, &self.title, &self.subjects, &self.author, changes, self.more_changes);
        let gap = (self.kind == EventKind::Watcher).then_some(self.unix_ms);
        let crowd = (self.is_summary && !is_restless).then_some(&self.detail);
        serde_json::to_string(&(same, gap, crowd)).unwrap_or_default()
    }
}

/// The events of one sample, once their authors are known. A crowd is one on the cluster's timeline, and their own
/// timelines keep each.
pub fn summarised(events: Vec<Event>) -> Vec<Event> {
    let mut crowds = BTreeMap::<_, Vec<Event>>::new();
    for event in events.into_iter().filter(|it| !it.needs_author || it.author.is_some()) {
        let is_listed = event.subjects.contains(&Subject::Cluster);
        crowds.entry((event.kind, event.author.clone(), is_listed)).or_default().push(event);
    }
    let mut all = Vec::new();
    for ((kind, author, is_listed), mut crowd) in crowds {
        if !is_listed || crowd.len() <= MAX_ALIKE {
            all.append(&mut crowd);
            continue;
        }
        crowd.sort_by_key(|event| (event.severity.is_none(), event.severity));
        let title = format!("{} {}", count(crowd.len() as i64), kind.crowd());
        let titles = Vec::from_iter(crowd.iter().take(MAX_ALIKE).map(|event| event.title.as_str())).join(". ");
        let detail = format!("The first {MAX_ALIKE}: {titles}. A search finds each of them.");
        let summary = Event::new(kind, crowd[0].since_ms, crowd[0].unix_ms, title);
        all.push(Event { detail, author, severity: crowd[0].severity, is_summary: true, ..summary });
        all.extend(crowd.into_iter().map(Event::off_the_cluster));
    }
    // Events of one time are read in this order, so a cause comes before what was found.
    all.sort_by_key(|event| matches!(event.kind, EventKind::FindingBegan | EventKind::FindingEnded));
    all
}

impl EventKind {
    /// Every kind.
    pub const ALL: [Self; 11] = [
        Self::FindingBegan,
        Self::FindingEnded,
        Self::Broker,
        Self::Leaders,
        Self::Rebalance,
        Self::Topic,
        Self::Config,
        Self::Acl,
        Self::Quota,
        Self::Offsets,
        Self::Watcher,
    ];

    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::FindingBegan => ("finding-began", "Began", "findings began"),
            Self::FindingEnded => ("finding-ended", "Ended", "findings ended"),
            Self::Broker => ("broker", "Broker", "brokers came or went"),
            Self::Leaders => ("leaders", "Leaders", "changes of leaders"),
            Self::Rebalance => ("rebalance", "Rebalance", "groups rebalanced"),
            Self::Topic => ("topic", "Topic", "changes to topics"),
            Self::Config => ("config", "Config", "changes to configs"),
            Self::Acl => ("acl", "ACL", "changes to ACLs"),
            Self::Quota => ("quota", "Quota", "changes to quotas"),
            Self::Offsets => ("offsets", "Offsets", "groups had their offsets moved"),
            Self::Watcher => ("watcher", "Watcher", "notes of the watcher"),
        }
    }

    /// As JSON and URLs have it.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// As people read it.
    pub fn label(self) -> &'static str {
        self.words().1
    }

    fn crowd(self) -> &'static str {
        self.words().2
    }
}

impl Author {
    /// `None` where the bridge has no sign-in.
    pub fn new(person: Option<String>) -> Self {
        Self { person }
    }
}

impl Subject {
    /// `None` for what no grant is about.
    pub fn thing(&self) -> Option<(Thing, &str)> {
        match self {
            Self::Topic(name) => Some((Thing::Topic, name)),
            Self::Group(id) => Some((Thing::Group, id)),
            Self::Connector(name) => Some((Thing::Connector, name)),
            Self::Cluster | Self::Broker(_) => None,
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster => Ok(()),
            Self::Topic(name) => write!(f, "topic:{name}"),
            Self::Group(id) => write!(f, "group:{id}"),
            Self::Broker(id) => write!(f, "broker:{id}"),
            Self::Connector(name) => write!(f, "connector:{name}"),
        }
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        subject.to_string()
    }
}

impl TryFrom<String> for Subject {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.split_once(':') {
            None if text.is_empty() => Ok(Self::Cluster),
            Some(("topic", name)) => Ok(Self::Topic(name.into())),
            Some(("group", id)) => Ok(Self::Group(id.into())),
            Some(("broker", id)) if let Ok(id) = id.parse() => Ok(Self::Broker(id)),
            Some(("connector", name)) => Ok(Self::Connector(name.into())),
            _ => Err("a subject is topic:NAME, group:ID, broker:ID or connector:NAME"),
        }
    }
}
