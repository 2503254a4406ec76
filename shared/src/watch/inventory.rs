//! The brokers and topics that a cluster was last seen to have. It is stored, so a change during a gap is found too.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Event, EventKind, Settings, Subject,
    settings::{KnownSettings, TOPIC_PREFIX},
};
use crate::{
    admin::Step,
    client::Topic,
    health::{Severity, Snapshot},
    units::plural,
    wire::uuid_text,
};

/// What later samples are compared with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    cluster_id: Option<String>,
    /// Their addresses.
    brokers: BTreeMap<i32, String>,
    topics: BTreeMap<String, KnownTopic>,
    settings: KnownSettings,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct KnownTopic {
    /// Before Kafka 2.8 there is none.
    id: Option<String>,
    /// When it was first seen, which tells it from an earlier topic of its name.
    born_ms: i64,
    /// Each partition's leader and replicas.
    partitions: Vec<(Option<i32>, Vec<i32>)>,
}

/// The two samples between which something happened.
#[derive(Clone, Copy)]
pub(super) struct Between(pub i64, pub i64);

impl Between {
    pub fn event(self, kind: EventKind, title: String) -> Event {
        Event::new(kind, self.0, self.1, title)
    }
}

impl Inventory {
    /// When this topic was first seen. A topic that is made again has a later time.
    pub fn born_ms(&self, topic: &str) -> Option<i64> {
        Some(self.topics.get(topic)?.born_ms)
    }

    /// Takes in a snapshot, and gives what has changed since the one at `since_ms`. The first gives nothing.
    pub fn update(&mut self, snapshot: &Snapshot, since_ms: i64) -> Vec<Event> {
        let (metadata, between) = (&snapshot.metadata, Between(since_ms, snapshot.unix_ms));
        // A broker that is still starting knows nothing yet.
        if metadata.brokers.is_empty() {
            return Vec::new();
        }
        let is_first = self.brokers.is_empty();
        if is_first || self.cluster_id != metadata.cluster_id {
            let id = |id: &Option<String>| id.clone().unwrap_or("none".into());
            let change = Step::new("Cluster id", id(&self.cluster_id), id(&metadata.cluster_id));
            *self = Self { cluster_id: metadata.cluster_id.clone(), ..Self::default() };
            self.update_brokers(snapshot, between);
            self.update_topics(snapshot, between);
            self.settings = KnownSettings::default();
            let other = between.event(EventKind::Watcher, "This name now leads to another cluster".into());
            return Vec::from_iter((!is_first).then(|| other.changing([change])));
        }
        let mut events = self.update_brokers(snapshot, between);
        events.extend(self.update_topics(snapshot, between));
        events
    }

    /// As [`Self::update`], for what is read less often.
    pub fn update_settings(&mut self, settings: Settings, since_ms: i64, unix_ms: i64) -> Vec<Event> {
        self.settings.update(settings, Between(since_ms, unix_ms))
    }

    fn update_brokers(&mut self, snapshot: &Snapshot, between: Between) -> Vec<Event> {
        let now = BTreeMap::from_iter(snapshot.metadata.brokers.iter().map(|broker| (broker.id, broker.address())));
        let before = std::mem::replace(&mut self.brokers, now);
        let event = |id: i32| {
            let event = |what: &str| {
                between.event(EventKind::Broker, format!("Broker {id} {what}")).about([Subject::Broker(id)])
            };
            match (before.get(&id), self.brokers.get(&id)) {
                (Some(_), None) => Some(Event { severity: Some(Severity::Warning), ..event("left the cluster") }),
                (None, Some(_)) => Some(event("joined the cluster")),
                (Some(old), Some(new)) if old != new => Some(event("moved").changing([Step::new("Address", old, new)])),
                _ => None,
            }
        };
        BTreeSet::from_iter(before.keys().chain(self.brokers.keys()).copied()).into_iter().filter_map(event).collect()
    }

    fn update_topics(&mut self, snapshot: &Snapshot, between: Between) -> Vec<Event> {
        let (mut events, mut moves) = (Vec::new(), Vec::new());
        let is_gone = |name: &String, known: &mut KnownTopic| match snapshot.metadata.topics.get(name.as_str()) {
            Some(Ok(topic)) => known.id.as_ref().zip(topic.id).is_some_and(|(then, now)| *then != uuid_text(&now)),
            Some(Err(_)) => false,
            None => true,
        };
        for (name, known) in self.topics.extract_if(.., is_gone) {
            let may_be_hidden = snapshot.hidden_topics().is_some() && !snapshot.metadata.topics.contains_key(&*name);
            let what = if may_be_hidden { "was deleted, or hidden from kwire" } else { "was deleted" };
            let change = Step::new("Partitions", known.partitions.len(), "none");
            events.push(topic_event(between, &name, what, &["DeleteTopics"]).changing([change]));
            self.settings.configs.remove(&format!("{TOPIC_PREFIX}{name}"));
        }
        for topic in snapshot.metadata.found() {
            let Some(known) = self.topics.get_mut(&*topic.name) else {
                let replicas = topic.partitions.first().map_or(0, |state| state.replicas.len());
                let changes =
                    [Step::new("Partitions", "none", topic.partitions.len()), Step::new("Replicas", "none", replicas)];
                events.push(topic_event(between, &topic.name, "was created", &["CreateTopics"]).changing(changes));
                self.topics.insert(topic.name.to_string(), KnownTopic::of(topic, between.1));
                self.settings.configs.insert(format!("{TOPIC_PREFIX}{}", topic.name), BTreeMap::new());
                continue;
            };
            let before = std::mem::replace(known, KnownTopic::of(topic, known.born_ms));
            if before != *known {
                events.extend(layout_events(between, &topic.name, &before, known));
                moves.extend(LeaderMove::between(&topic.name, &before, known));
            }
        }
        events.extend(leader_events(between, &moves));
        events
    }
}

impl KnownTopic {
    fn of(topic: &Topic, born_ms: i64) -> Self {
        let partitions = topic.partitions.iter().map(|state| (state.leader, state.replicas.clone())).collect();
        Self { id: topic.id.map(|id| uuid_text(&id)), born_ms, partitions }
    }
}

fn topic_event(between: Between, name: &str, what: &str, apis: &'static [&'static str]) -> Event {
    let subject = Subject::Topic(name.into());
    between
        .event(EventKind::Topic, format!("Topic {name} {what}"))
        .caused_by(apis, [subject.to_string()])
        .about([subject])
}

fn layout_events(between: Between, name: &str, before: &KnownTopic, after: &KnownTopic) -> Vec<Event> {
    let mut events = Vec::new();
    if before.partitions.len() != after.partitions.len() {
        let change = Step::new("Partitions", before.partitions.len(), after.partitions.len());
        let what = format!("now has {}", plural(after.partitions.len(), "partition"));
        events.push(topic_event(between, name, &what, &["CreatePartitions"]).changing([change]));
    }
    let ids = |ids: &[i32]| Vec::from_iter(ids.iter().map(i32::to_string)).join(", ");
    let pairs = before.partitions.iter().zip(&after.partitions).enumerate();
    let moved = pairs.filter(|(_, (old, new))| old.1 != new.1);
    let moved =
        Vec::from_iter(moved.map(|(index, (old, new))| Step::new(format!("{name}-{index}"), ids(&old.1), ids(&new.1))));
    if !moved.is_empty() {
        events.push(topic_event(between, name, "has other replicas", &["AlterPartitionReassignments"]).changing(moved));
    }
    events
}

struct LeaderMove<'a> {
    topic: &'a str,
    index: usize,
    from: Option<i32>,
    to: Option<i32>,
}

impl<'a> LeaderMove<'a> {
    fn between(topic: &'a str, before: &KnownTopic, after: &KnownTopic) -> Vec<Self> {
        let pairs = before.partitions.iter().zip(&after.partitions).enumerate();
        let all = pairs.map(|(index, (old, new))| Self { topic, index, from: old.0, to: new.0 });
        all.filter(|it| it.from != it.to).collect()
    }

    fn step(&self) -> Step {
        let name = |leader: Option<i32>| leader.map_or("no leader".into(), |id| format!("broker {id}"));
        Step::new(format!("{}-{}", self.topic, self.index), name(self.from), name(self.to))
    }
}

/// One for the cluster and the brokers, and one for each topic.
fn leader_events(between: Between, moves: &[LeaderMove]) -> Vec<Event> {
    let event = |moves: &[LeaderMove]| {
        let topics = moves.chunk_by(|a, b| a.topic == b.topic).map(|run| format!("{TOPIC_PREFIX}{}", run[0].topic));
        let title = format!("{} moved", plural(moves.len(), "leader"));
        let event = between.event(EventKind::Leaders, title).changing(moves.iter().map(LeaderMove::step));
        event.caused_by(&["ElectLeaders", "AlterPartitionReassignments"], topics)
    };
    let brokers = moves.iter().flat_map(|it| [it.from, it.to]).flatten().map(Subject::Broker);
    let whole = (!moves.is_empty()).then(|| event(moves).about(BTreeSet::from_iter(brokers)));
    let each = moves.chunk_by(|a, b| a.topic == b.topic).map(|run| {
        let event = event(run).about([Subject::Topic(run[0].topic.into())]).off_the_cluster();
        Event { title: format!("{} in {}", event.title, run[0].topic), ..event }
    });
    whole.into_iter().chain(each).collect()
}
