//! The flow map. It opens around one topic or group, since a whole cluster cannot be read as one picture.

use std::{cmp::Reverse, collections::BTreeMap};

use kwire_shared::health::{
    Metric,
    flow::{Flow, Node},
};
use leptos::{ev::SubmitEvent, prelude::*};

use crate::{
    components::{
        Heading,
        cell::Cell,
        input::control,
        notice,
        table::{Column, Row, Rows, Table},
    },
    features::{
        chart::amount,
        flow::{self, Reading},
        pickers,
    },
    platform::router,
    state::{cluster::Cluster, field::Field},
};

pub fn page(cluster: Cluster) -> AnyView {
    let reading = Reading::start(cluster);
    let centre = Memo::new(|_| match (router::param("topic"), router::param("group")) {
        (topic, _) if !topic.is_empty() => Some(Node::Topic(topic)),
        (_, group) => Some(group).filter(|it| !it.is_empty()).map(Node::Group),
    });
    let is_unknown = Memo::new(move |_| {
        let snapshot = cluster.watch.get().and_then(|watch| watch.snapshot.clone());
        match (&*centre.read(), snapshot) {
            (Some(Node::Topic(name)), Some(it)) => !it.metadata.topics.contains_key(name.as_str()),
            (Some(Node::Group(id)), Some(it)) => !it.commits.contains_key(id),
            _ => false,
        }
    });
    let content = move || match centre.get() {
        Some(centre) => untrack(|| flow::around(reading, centre)),
        None => untrack(|| topics(reading)),
    };
    view! {
        <Heading title="Flow" />
        <div class="panel bar">
            {picker(cluster, pickers::topic("Around the topic"), Node::Topic)}
            {picker(cluster, pickers::group("Around the group").existing("group"), Node::Group)}
        </div>
        {reading.gaps()}
        {move || is_unknown.get().then(|| notice("warn", "Nothing of this name is to be seen in the cluster."))}
        {content}
    }
    .into_any()
}

fn picker(cluster: Cluster, field: Field, node: fn(String) -> Node) -> AnyView {
    let own = field.clone();
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        own.given().into_iter().for_each(|name| router::go(&flow::href(cluster, &node(name))));
    };
    view! {
        <form class="centring grow" on:submit=submit>
            <b aria-hidden="true">{field.label}</b>
            <div class="start grow">{control(&field)}</div>
            <button aria-label=format!("Show {}", field.label.to_lowercase())>"Show"</button>
        </form>
    }
    .into_any()
}

/// What is known to touch one topic.
#[derive(Default)]
struct Links {
    writers: usize,
    readers: usize,
    troubled: usize,
}

fn links(flow: &Flow) -> Vec<(String, Links)> {
    let mut all = BTreeMap::<String, Links>::new();
    for edge in flow.edges() {
        let is_read = matches!(edge.from, Node::Topic(_));
        let links = all.entry(if is_read { &edge.from } else { &edge.to }.name().into()).or_default();
        *(if is_read { &mut links.readers } else { &mut links.writers }) += 1;
        links.troubled += usize::from(edge.is_in_trouble());
    }
    let mut all = Vec::from_iter(all);
    all.sort_by_key(|(_, it)| Reverse((it.troubled, it.writers + it.readers)));
    all
}

/// Where to begin: the topics with trouble, and then those with the most links.
fn topics(Reading { cluster, flow, .. }: Reading) -> AnyView {
    let row = move |(name, links): &(String, Links)| {
        let rate = untrack(|| flow::write_rate(cluster, name));
        let troubled = Cell::badge(format!("{} in trouble", links.troubled), "bad").order(links.troubled as i64);
        let cells = vec![
            Cell::link(name, flow::href(cluster, &Node::Topic(name.clone()))),
            Cell::count(links.writers),
            rate.map_or_else(Cell::none, |it| Cell::text(amount(Metric::Written, it)).by_number(it)),
            Cell::count(links.readers),
            if links.troubled > 0 { troubled } else { Cell::default() },
        ];
        Row::new(name, cells)
    };
    let rows = Signal::derive(move || Some(Rows::of(links(flow.read().as_ref()?), row)));
    let columns = vec![
        Column::wide("Topic").vital(),
        Column::number("Known writers", 8),
        Column::number("Records in", 8),
        Column::number("Readers", 6).vital(),
        Column::text("Health", 9).vital(),
    ];
    view! { <Table noun="linked topic" columns rows empty="No group or connector is seen on any topic." /> }.into_any()
}
