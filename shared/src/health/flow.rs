//! Where records flow: from sources and principals, through topics, to groups, Streams applications and sinks.

use std::collections::{BTreeMap, BTreeSet};

use super::{Snapshot, Status, Verdict};
use crate::{
    admin::{
        acls::{self, Binding},
        connect::{Connector, ConnectorId, Kind, State},
        groups::{Group, GroupKind},
    },
    schema::ResourceType,
};

/// How many steps a map goes each way from its centre.
const REACH: usize = 2;

/// Something that records come from, lie in or go to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Node {
    Source(ConnectorId),
    Sink(ConnectorId),
    /// By its application id, which is its group's.
    Streams(String),
    Group(String),
    Topic(String),
    Principal(String),
}

/// Why an edge is there. The surest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Evidence {
    Assigned,
    Committed,
    /// The workers have seen the connector write to it.
    Written,
    Configured,
    /// It is called as Streams calls the topics that it makes.
    Named,
    /// An ACL allows it, and nothing shows that it happens.
    Allowed,
}

/// One way that records take, or may take.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Edge {
    pub from: Node,
    pub to: Node,
    pub evidence: Evidence,
    /// Of the connector at one end.
    pub state: Option<State>,
    /// The worst of the reader's partitions in this topic.
    pub status: Option<Status>,
    /// `None` unless it is known for every partition that has a commit.
    pub lag: Option<i64>,
    /// Offsets committed each second. Kafka does not tell one writer's records from another's.
    pub rate: Option<f64>,
}

/// What a map is made from.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Sources<'a> {
    pub snapshot: &'a Snapshot,
    /// What rates are measured from.
    pub earlier: Option<&'a Snapshot>,
    pub verdicts: &'a BTreeMap<String, Verdict>,
    /// Those whose workers use this cluster, each with the topics that it is known to have written to.
    pub connectors: &'a [(&'a Connector, &'a [String])],
}

/// All that is seen to flow in a cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flow {
    edges: Vec<Edge>,
    /// For each group, what it stands for.
    readers: BTreeMap<String, Node>,
}

/// The part of a flow around one node.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Around {
    /// From upstream to downstream. Within each, what is in trouble comes first.
    pub columns: Vec<Vec<Node>>,
    /// For each column but the last, the edges to the next.
    pub edges: Vec<Vec<Edge>>,
}

impl<'a> Sources<'a> {
    /// With no rates and no connectors.
    pub fn new(snapshot: &'a Snapshot, verdicts: &'a BTreeMap<String, Verdict>) -> Self {
        Self { snapshot, earlier: None, verdicts, connectors: &[] }
    }
}

impl Node {
    /// Without the Connect cluster of a connector.
    pub fn name(&self) -> &str {
        match self {
            Self::Source(id) | Self::Sink(id) => &id.name,
            Self::Streams(name) | Self::Group(name) | Self::Topic(name) | Self::Principal(name) => name,
        }
    }
}

impl Evidence {
    /// Whether records are known to have gone this way.
    pub fn is_seen(self) -> bool {
        self <= Self::Written
    }

    /// As people read it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Assigned => "Seen: a member reads it",
            Self::Committed => "Seen: it has commits",
            Self::Written => "Seen: it has written there",
            Self::Configured => "Not seen: its config names it",
            Self::Named => "Not seen: it is named after it",
            Self::Allowed => "Not seen: an ACL allows it",
        }
    }
}

impl Edge {
    fn new(from: Node, to: Node, evidence: Evidence) -> Self {
        Self { from, to, evidence, state: None, status: None, lag: None, rate: None }
    }

    /// Whether a health rule has a finding about it.
    pub fn is_in_trouble(&self) -> bool {
        self.state == Some(State::Failed) || self.status.is_some_and(Status::is_alarm)
    }
}

impl Flow {
    /// Its time grows with the commits, the assignments and the connectors.
    pub fn new(sources: Sources) -> Self {
        let mut flow = Self::default();
        let sinks = BTreeMap::from_iter(sources.connectors.iter().filter_map(|&(it, _)| Some((it.group()?, it))));
        for id in BTreeSet::from_iter(sources.snapshot.commits.keys().chain(sinks.keys())) {
            flow.add_reader(sources, id, sinks.get(id).copied());
        }
        for &(source, written) in sources.connectors.iter().filter(|(it, _)| it.kind == Kind::Source) {
            let mut topics =
                BTreeMap::from_iter(source.named_topics().into_iter().map(|it| (it, Evidence::Configured)));
            topics.extend(written.iter().map(|it| (it.as_str(), Evidence::Written)));
            flow.edges.extend(topics.into_iter().map(|(topic, evidence)| Edge {
                state: Some(source.state()),
                ..Edge::new(Node::Source(source.id.clone()), Node::Topic(topic.into()), evidence)
            }));
        }
        flow
    }

    fn add_reader(&mut self, sources: Sources, id: &str, sink: Option<&Connector>) {
        let snapshot = sources.snapshot;
        let group = snapshot.groups.get(id).and_then(|it| it.as_ref().ok());
        let mut topics =
            BTreeMap::from_iter(sink.iter().flat_map(|it| it.named_topics()).map(|it| (it, Evidence::Configured)));
        let commits = snapshot.commits.get(id).into_iter().flatten().flat_map(|it| snapshot.live(it));
        topics.extend(commits.map(|(key, _)| (&*key.topic, Evidence::Committed)));
        let assigned = group.iter().flat_map(|it| &it.members).flat_map(|it| &it.assignment);
        topics.extend(assigned.map(|key| (&*key.topic, Evidence::Assigned)));
        let node = match sink {
            Some(sink) => Node::Sink(sink.id.clone()),
            None if group.is_some_and(is_streams) => Node::Streams(id.into()),
            None => Node::Group(id.into()),
        };
        let mut figures = figures(sources, id);
        for (topic, evidence) in topics {
            let Figures { status, lag, rate } = figures.remove(topic).unwrap_or_default();
            let edge = Edge::new(Node::Topic(topic.into()), node.clone(), evidence);
            self.edges.push(Edge { state: sink.map(Connector::state), status, lag, rate, ..edge });
        }
        if let Node::Streams(_) = node {
            let prefix = format!("{id}-");
            let own = snapshot.metadata.topics.range(std::sync::Arc::<str>::from(&*prefix)..).map(|(name, _)| name);
            let own = own
                .take_while(|it| it.starts_with(&prefix))
                .filter(|it| it.ends_with("-changelog") || it.ends_with("-repartition"));
            self.edges.extend(own.map(|it| Edge::new(node.clone(), Node::Topic(it.to_string()), Evidence::Named)));
        }
        self.readers.insert(id.into(), node);
    }

    /// All but those that only an ACL allows.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// What a group stands for: a sink, a Streams application, or itself.
    pub fn reader(&self, group: &str) -> Node {
        self.readers.get(group).cloned().unwrap_or_else(|| Node::Group(group.into()))
    }

    /// Two steps each way. Those who may write to a topic are taken from `bindings`.
    pub fn around(&self, centre: &Node, bindings: &BTreeSet<Binding>) -> Around {
        let mut map = Around { columns: vec![vec![centre.clone()]], edges: Vec::new() };
        for _ in 0..REACH {
            let last = BTreeSet::from_iter(map.columns.last().into_iter().flatten());
            let onward = self.edges.iter().filter(|it| last.contains(&it.from) && it.to != *centre);
            let (column, edges) = ranked(onward.cloned().collect(), |it| &it.to);
            if !column.is_empty() {
                map.columns.push(column);
                map.edges.push(edges);
            }
        }
        for _ in 0..REACH {
            let first = BTreeSet::from_iter(&map.columns[0]);
            let inward = self.edges.iter().filter(|it| first.contains(&it.to) && it.from != *centre).cloned();
            let allowed = first.iter().flat_map(|node| allowed(node, bindings));
            let (column, edges) = ranked(inward.chain(allowed).collect(), |it| &it.from);
            if !column.is_empty() {
                map.columns.insert(0, column);
                map.edges.insert(0, edges);
            }
        }
        map
    }
}

/// A classic group is told by its assignor, which it has only while it has members.
fn is_streams(group: &Group) -> bool {
    group.group_kind() == GroupKind::Streams || group.assignor == "stream"
}

fn allowed(node: &Node, bindings: &BTreeSet<Binding>) -> Vec<Edge> {
    let Node::Topic(topic) = node else { return Vec::new() };
    let covering = bindings.iter().filter(|it| it.covers(ResourceType::TOPIC, topic)).cloned().collect();
    let edge = |principal: &str| Edge::new(Node::Principal(principal.into()), node.clone(), Evidence::Allowed);
    acls::writers(&covering).into_keys().map(edge).collect()
}

/// The edges in order, and the nodes at their far ends.
fn ranked(mut edges: Vec<Edge>, far: fn(&Edge) -> &Node) -> (Vec<Node>, Vec<Edge>) {
    edges.sort_by_cached_key(|it| (!it.is_in_trouble(), it.evidence, far(it).clone()));
    let mut known = BTreeSet::new();
    (edges.iter().map(far).filter(|&node| known.insert(node)).cloned().collect(), edges)
}

#[derive(Default)]
struct Figures {
    status: Option<Status>,
    lag: Option<i64>,
    rate: Option<f64>,
}

/// Of one group, by topic.
fn figures<'a>(Sources { snapshot, earlier, verdicts, .. }: Sources<'a>, group: &str) -> BTreeMap<&'a str, Figures> {
    let commits = Vec::from_iter(snapshot.commits.get(group).into_iter().flatten().flatten());
    let (lags, verdict) = (BTreeMap::from_iter(snapshot.lags(group)), verdicts.get(group));
    let earlier = earlier.filter(|it| it.unix_ms < snapshot.unix_ms);
    let before = earlier.and_then(|it| it.commits.get(group)?.as_ref().ok());
    let seconds = earlier.map(|it| (snapshot.unix_ms - it.unix_ms) as f64 / 1000.0);
    // Connect commits once a minute, so a shorter while with no commit says nothing.
    let is_telling = |&(gained, seconds): &(f64, f64)| gained > 0.0 || seconds > 60.0;
    let mut all = BTreeMap::new();
    for run in commits.chunk_by(|one, other| one.0.topic == other.0.topic) {
        // A commit that has gone back was reset, which is no reading.
        let gained =
            run.iter().map(|&(key, now)| now.checked_sub(*before?.get(key)?).filter(|&it| it >= 0).map(|it| it as f64));
        let figures = Figures {
            status: run.iter().filter_map(|(key, _)| Some(verdict?.partition(key)?.status)).min(),
            lag: run.iter().try_fold(0i64, |sum, (key, _)| Some(sum.saturating_add(*lags.get(key)?))),
            rate: gained.sum::<Option<f64>>().zip(seconds).filter(is_telling).map(|(gained, seconds)| gained / seconds),
        };
        all.insert(&*run[0].0.topic, figures);
    }
    all
}
