//! The map of where records flow, around one topic, group or connector.

mod drawing;
mod reading;

use kwire_shared::health::{
    Metric,
    flow::{Edge, Node},
};
use leptos::prelude::*;

pub use self::reading::Reading;
use crate::{
    components::{
        cell::Cell,
        footnote,
        lazy::lazy,
        table::{Column, Row, Rows, Table},
    },
    features::{chart::amount, connectors, status},
    platform::router,
    state::{cluster::Cluster, route::Page},
};

/// A group is shown as the sink or the Streams application that it is.
pub fn map(cluster: Cluster, centre: Node) -> AnyView {
    lazy!(connect, (cluster: Cluster, centre: Node) => {
        let reading = Reading::start(cluster);
        (reading.gaps(), around(reading, centre))
    })
}

pub fn around(reading: Reading, centre: Node) -> AnyView {
    let cluster = reading.cluster;
    let centre = Memo::new(move |_| match (&centre, &*reading.flow.read()) {
        (Node::Group(id), Some(flow)) => flow.reader(id),
        _ => centre.clone(),
    });
    let map = Memo::new(move |_| {
        let bindings = reading.bindings.get().unwrap_or_default();
        Some(reading.flow.read().as_ref()?.around(&centre.read(), &bindings))
    });
    let rows = Signal::derive(move || {
        let mut edges = map.get()?.edges.concat();
        // A Streams application's own topic is on both of its sides.
        let mut known = std::collections::BTreeSet::new();
        edges.retain(|it| known.insert((it.from.clone(), it.to.clone())));
        Some(Rows::of(edges, move |edge| row(cluster, edge)))
    });
    let columns = vec![
        Column::wide("From").vital(),
        Column::wide("To").vital(),
        Column::text("Evidence", 14),
        Column::number("Commits", 6),
        Column::number("Lag", 6),
        Column::text("Health", 8).vital(),
    ];
    view! {
        {drawing::view(cluster, map, centre)}
        <Table noun="link" prefix="link-" columns rows empty="Nothing is seen to write here or to read from here." />
        {footnote(
            "Kafka does not say who wrote a record, so a producer appears only by its ACLs, and super users do not appear. Nor do consumers without a group, or the topics to which a Streams application sends its results. Commits come in steps, so their rate settles after about a minute.",
        )}
    }
    .into_any()
}

fn row(cluster: Cluster, edge: &Edge) -> std::sync::Arc<Row> {
    let end = |node: &Node| Cell::link(node.name(), cluster.href(page_of(node))).title(kind_of(node));
    let rate = |rate: f64| Cell::text(amount(Metric::Committed, rate)).by_number(rate);
    let cells = vec![
        end(&edge.from),
        end(&edge.to),
        Cell::text(edge.evidence.label()),
        edge.rate.map_or_else(Cell::none, rate),
        edge.lag.map_or_else(Cell::none, Cell::count),
        health(edge).map_or_else(Cell::none, |(text, tone)| Cell::badge(text, tone)),
    ];
    Row::new(format!("{:?}", (&edge.from, &edge.to)), cells)
}

/// Words and a tone. A connector that does not run explains whatever its group does.
fn health(edge: &Edge) -> Option<(String, &'static str)> {
    let of_connector = edge.state.map(|state| (connectors::badge(state).text, connectors::tone(state)));
    let of_group = edge.status.map(|it| (it.label().to_owned(), status::tone(it)));
    if of_connector.as_ref().is_some_and(|(_, tone)| *tone != "good") {
        of_connector
    } else {
        of_group.or(of_connector)
    }
}

fn kind_of(node: &Node) -> &'static str {
    match node {
        Node::Source(_) => "Source connector",
        Node::Sink(_) => "Sink connector",
        Node::Streams(_) => "Streams application",
        Node::Group(_) => "Group",
        Node::Topic(_) => "Topic",
        _ => "Principal",
    }
}

fn page_of(node: &Node) -> Page {
    match node {
        Node::Source(id) | Node::Sink(id) => Page::Connector(id.clone()),
        Node::Streams(id) | Node::Group(id) => Page::Group(id.clone()),
        Node::Topic(name) => Page::topic(name),
        other => Page::Principal(other.name().into()),
    }
}

/// The map that has this node at its centre, or for a principal its own page.
pub fn href(cluster: Cluster, node: &Node) -> String {
    match node {
        Node::Topic(name) => router::with_param(cluster.href(Page::Flow), "topic", name),
        Node::Streams(id) | Node::Group(id) => router::with_param(cluster.href(Page::Flow), "group", id),
        Node::Source(_) | Node::Sink(_) => router::with_param(cluster.href(page_of(node)), "tab", "flow"),
        _ => cluster.href(page_of(node)),
    }
}

/// Records each second, between the last two samples.
pub fn write_rate(cluster: Cluster, topic: &str) -> Option<f64> {
    cluster.watch.track();
    cluster.series.read_untracked().points(Metric::Written, topic, 1).pop()?.1
}
