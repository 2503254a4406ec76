use kwire_shared::{
    admin::{
        log_dirs, offsets,
        topics::{CreateTopic, Replication, replication_factor},
    },
    client::Topic,
    schema::ApiKey,
    units,
};
use leptos::prelude::*;

use super::brokers::missing_sizes;
use crate::{
    cluster::Cluster,
    components::{
        ChangeButton, Heading,
        cell::Cell,
        form::{Form, Input},
        table::{Column, Row, Table},
        trouble::problem,
    },
    query::Query,
    router,
};

pub fn page(cluster: Cluster) -> AnyView {
    let metadata = Query::new(cluster, "List topics", async |client| client.metadata(None).await);
    let extents = metadata.then("Read offsets", async |client, it| {
        Ok(offsets::extents(&client, Vec::from_iter(it.found().flat_map(|topic| topic.keys()))).await)
    });
    let disks = metadata.then("Read sizes", async |client, it| Ok(log_dirs::disks(&client, &it, None).await));
    let shows_internal = Memo::new(|_| !router::param("internal").is_empty());
    let rows = Signal::derive(move || {
        let (metadata, extents, disks, list) = (metadata.get()?, extents.get(), disks.get(), cluster.href(&["topics"]));
        let rows = metadata.topics.iter().filter_map(|(name, topic)| {
            let link = Cell::link(name, router::below(&list, name));
            let cells = match topic {
                // An internal topic that is in trouble is shown all the same.
                Ok(topic) if topic.is_internal && !shows_internal.get() && is_healthy(topic) => return None,
                Ok(topic) => vec![
                    link,
                    health(topic.partitions.iter().collect()),
                    Cell::count(topic.partitions.len()),
                    replicas(topic),
                    Cell::total(extents.as_ref().map(|extents| offsets::records_in(topic, extents)), Cell::count),
                    Cell::total(disks.as_ref().map(|disks| disks.of_topic(topic)), Cell::size),
                ],
                Err(error) => [vec![link, Cell::failed(error)], vec![Cell::none(); 4]].concat(),
            };
            Some(Row::new(name, cells))
        });
        Some(rows.collect())
    });
    let columns = vec![
        Column::wide("Name"),
        Column::text("Health", 12),
        Column::number("Partitions", 7),
        Column::number("Replicas", 7),
        Column::number("Records", 9),
        Column::number("On disk", 8),
    ];
    let form = move || create(metadata.data.get_untracked().map_or(1, |metadata| metadata.brokers.len().clamp(1, 3)));
    view! {
        <Heading title="Topics">
            <ChangeButton cluster label="Create topic" class="primary" obstacle=Signal::derive(move || cluster.obstacle(ApiKey::CreateTopics, None)) form />
        </Heading>
        {problem(metadata.state)}
        {missing_sizes(disks)}
        <Table noun="topic" columns rows empty="There is no topic that you may see." from=vec![metadata.state, extents.state, disks.state]>
            <label class="tick">
                <input type="checkbox" prop:checked=shows_internal on:change=|event| router::set_param("internal", if event_target_checked(&event) { "1" } else { "" }) />
                "Internal topics"
            </label>
        </Table>
        <p class="footnote">"Kafka lists only the topics that you may describe. Records is an upper bound, since compaction and transactions leave gaps in offsets."</p>
    }
    .into_any()
}

fn is_healthy(topic: &Topic) -> bool {
    matches!(topic.partitions.iter().collect(), Replication { offline: 0, under_replicated: 0, .. })
}

pub fn health(Replication { partitions, offline, under_replicated }: Replication) -> Cell {
    let of = |count: i64, what: &str| {
        if partitions == 1 { what.to_owned() } else { format!("{} {}", units::count(count), what.to_lowercase()) }
    };
    match (offline, under_replicated) {
        (0, 0) => Cell::badge("In sync", "good").order(0),
        (0, _) => Cell::badge(of(under_replicated, "Under-replicated"), "warn").order(under_replicated),
        _ => Cell::badge(of(offline, "Offline"), "bad").order(offline << 32),
    }
}

pub fn replicas(topic: &Topic) -> Cell {
    match replication_factor(topic).into_inner() {
        (least, most) if least == most => Cell::count(least),
        (least, most) => Cell::text(format!("{least}–{most}")).order(least as i64),
    }
}

fn create(replicas: usize) -> Form {
    let inputs = vec![
        Input::line("Name", "", "Letters, digits, dots, underscores and dashes."),
        Input::line("Partitions", 1, "Empty takes the cluster's default."),
        Input::line("Replication factor", replicas, "Empty takes the cluster's default."),
        Input::lines("Configs", "A key=value on each line, such as retention.ms=86400000."),
    ];
    Form::new("Create a topic", inputs, |values| {
        let topic =
            CreateTopic::new(values.text("Name"), values.number("Partitions")?, values.number("Replication factor")?);
        topic.with_configs(&values.text("Configs"))
    })
}
