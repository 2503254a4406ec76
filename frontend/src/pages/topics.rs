use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use kwire_shared::{
    admin::{
        Batch, Change,
        configs::SetConfigs,
        groups, lag,
        log_dirs::{self, Tiered},
        offsets,
        partitions::Moving,
        topics::{CreateTopic, DeleteRecords, DeleteTopic, Replication, replication_factor, settled},
    },
    client::{Partition, PartitionState, Topic},
    health::Metric,
    schema::{ApiKey, ConfigResource},
    units,
};
use leptos::prelude::*;

use super::brokers::missing_sizes;
use crate::{
    cluster::Cluster,
    components::{
        ChangeButton, Heading,
        cell::Cell,
        change_button,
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
    let tiered = metadata.then("Check for tiered storage", async |client, it| Ok(Tiered::read(&client, &it).await));
    let lags = metadata.then("Read lag", async |client, _| {
        let commits = lag::commits_listed(&client, &groups::list(&client).await?).await;
        Ok(lag::by_topic(&client, &commits, None).await)
    });
    let ticked = RwSignal::new(BTreeSet::<String>::new());
    Effect::new(move || {
        let Some(metadata) = metadata.get() else { return };
        ticked.maybe_update(|names| {
            names.extract_if(.., |name| !metadata.topics.contains_key(name.as_str())).count() > 0
        });
    });
    let has_ticks = Memo::new(move |_| !ticked.read().is_empty());
    let shows_internal = Memo::new(|_| !router::param("internal").is_empty());
    let rows = Signal::derive(move || {
        let (metadata, extents, disks, list) = (metadata.get()?, extents.get(), disks.get(), cluster.href(&["topics"]));
        let (lags, no_lags) = (lags.get(), lags.state.error.read().as_ref().map_or_else(Cell::loading, Cell::failed));
        let (moving, sizes) = (cluster.moving.read(), disks.zip(tiered.get()));
        let rows = metadata.topics.iter().filter_map(|(name, topic)| {
            let link = Cell::link(name, router::below(&list, name));
            let readers = lags.as_ref().map(|lags| lags.get(name));
            let worst = readers
                .map(|groups| groups.and_then(|it| it.values().max_by_key(|lag| lag.sum)).cloned().unwrap_or_default());
            let cells = match topic {
                // An internal topic that is in trouble is shown all the same.
                Ok(topic) if topic.is_internal && !shows_internal.get() && is_healthy(topic) => return None,
                Ok(topic) => vec![
                    link,
                    health(&moving, name, &topic.partitions),
                    Cell::trend(Metric::Written, name),
                    readers.map_or(no_lags.clone(), |groups| {
                        Cell::text(units::some_of(groups.into_iter().flat_map(|it| it.keys())))
                    }),
                    worst.map_or(no_lags.clone(), |lag| Cell::total(Some(lag), Cell::count)),
                    Cell::count(topic.partitions.len()),
                    replicas(topic),
                    Cell::total(extents.as_ref().map(|extents| offsets::records_in(topic, extents)), Cell::count),
                    Cell::total(
                        sizes.as_ref().map(|(disks, tiered)| tiered.bound(name, disks.of_topic(topic))),
                        Cell::size,
                    ),
                ],
                Err(error) => [vec![link, Cell::failed(error)], vec![Cell::none(); 7]].concat(),
            };
            Some(Row::new(name, cells))
        });
        Some(rows.collect())
    });
    let columns = vec![
        Column::wide("Name"),
        Column::text("Health", 10),
        Column::aside("Records in", 9),
        Column::text("Groups", 8),
        Column::number("Worst lag", 6),
        Column::number("Partitions", 6),
        Column::number("Replicas", 5),
        Column::number("Records", 8),
        Column::number("On disk", 7),
    ];
    let form = move || create(metadata.data.get_untracked().map_or(1, |metadata| metadata.brokers.len().clamp(1, 3)));
    // The form begins with as many replicas as suit the cluster, so it waits until its brokers are known.
    let obstacle = Signal::derive(move || {
        cluster.obstacle(ApiKey::CreateTopics, None).or(metadata.data.read().is_none().then(String::new))
    });
    view! {
        <Heading title="Topics">
            <ChangeButton cluster label="Create topic" class="primary" obstacle form />
        </Heading>
        {problem(metadata.state)}
        {missing_sizes(disks)}
        <Table noun="topic" columns rows ticked empty="There is no topic that you may see." from=vec![metadata.state, extents.state, disks.state]>
            <label class="tick">
                <input type="checkbox" prop:checked=shows_internal on:change=|event| router::set_param("internal", if event_target_checked(&event) { "1" } else { "" }) />
                "Internal topics"
            </label>
            {move || has_ticks.get().then(|| bulk(cluster, ticked))}
        </Table>
        <p class="footnote">"Kafka lists only the topics that you may describe. Records is an upper bound, since compaction and transactions leave gaps in offsets."</p>
    }
    .into_any()
}

fn bulk(cluster: Cluster, ticked: RwSignal<BTreeSet<String>>) -> AnyView {
    let each = move |verb: &str, change: fn(String) -> Change| {
        let names = ticked.get_untracked();
        Form::of(Batch::new(format!("{verb} {}", units::plural(names.len(), "topic")), names.into_iter().map(change)))
    };
    let configure = move || {
        let names = ticked.get_untracked();
        Form::new(
            format!("Configure {}", units::plural(names.len(), "topic")),
            super::configs::inputs(),
            move |values| {
                let edits = names.iter().map(|name| super::configs::edits(ConfigResource::TOPIC, name, values));
                Ok(SetConfigs::new(edits.collect::<Result<Vec<_>, _>>()?.concat()))
            },
        )
    };
    view! {
        <b>{move || format!("{} selected", ticked.read().len())}</b>
        <ChangeButton cluster label="Configure" class="small" obstacle=Signal::derive(move || cluster.config_obstacle(ConfigResource::TOPIC, None)) form=configure />
        {change_button(cluster, "Empty", "small danger", (ApiKey::DeleteRecords, None), move || each("Empty", |name| DeleteRecords::new(name, None, None).into()))}
        {change_button(cluster, "Delete", "small danger", (ApiKey::DeleteTopics, None), move || each("Delete", |name| DeleteTopic::new(name).into()))}
    }.into_any()
}

fn is_healthy(topic: &Topic) -> bool {
    matches!(topic.partitions.iter().collect(), Replication { offline: 0, under_replicated: 0, .. })
}

/// Of some partitions of one topic. `moving` are the reassignments that are running.
pub fn health<'a>(
    moving: &BTreeMap<Partition, Moving>,
    topic: &Arc<str>,
    states: impl IntoIterator<Item = &'a PartitionState>,
) -> Cell {
    let (mut still, mut in_motion) = (Vec::new(), Vec::new());
    for state in states {
        match moving.get(&Partition::new(topic.clone(), state.index)) {
            Some(moving) => in_motion.push(settled(state, Some(moving))),
            None => still.push(state),
        }
    }
    let Replication { partitions, offline, under_replicated } = in_motion.iter().chain(still).collect();
    let of = |count: i64, what: &str| {
        if partitions == 1 { what.to_owned() } else { format!("{} {}", units::count(count), what.to_lowercase()) }
    };
    match (offline, under_replicated) {
        (0, 0) if !in_motion.is_empty() => Cell::badge(of(in_motion.len() as i64, "Moving"), "").order(0),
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
        Input::lines("Configs", "A key=value on each line, such as retention.ms=7d."),
        Input::line("Like topic", "", "Takes that topic's overrides, and its counts where those above are empty."),
        Input::line(
            "Assignment",
            "",
            "The brokers of each partition, such as 1:2,2:3. It takes the place of the counts.",
        ),
    ];
    Form::new("Create a topic", inputs, |values| {
        let topic = match values.given("Assignment") {
            Some(_) => CreateTopic::new(values.text("Name"), None, None),
            None => CreateTopic::new(
                values.text("Name"),
                values.number("Partitions")?,
                values.number("Replication factor")?,
            ),
        };
        values
            .given("Like topic")
            .into_iter()
            .fold(topic, CreateTopic::like)
            .with_assignment(&values.text("Assignment"))?
            .with_configs(&values.verbatim("Configs"))
    })
}
