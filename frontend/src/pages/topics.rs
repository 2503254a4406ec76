//! The list of topics.

use std::collections::BTreeSet;

use kwire_shared::{
    admin::{
        Batch, Change,
        configs::SetConfigs,
        groups, lag,
        log_dirs::{self, Tiered},
        offsets,
        topics::{CreateTopic, DeleteRecords, DeleteTopic, Replication},
    },
    client::Topic,
    health::Metric,
    schema::ConfigResource,
    units,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        table::{Column, Row, Table},
    },
    features::{
        brokers::missing_sizes,
        buttons::{ChangeButton, change_button},
        cells::{health, replicas},
        configs::ConfigEdits,
        trouble::problem,
    },
    platform::router,
    state::{
        cluster::Cluster,
        field::Field,
        form::{Form, fields},
        query::Query,
        route::Page,
    },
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
        let (metadata, extents, disks) = (metadata.get()?, extents.get(), disks.get());
        let (lags, no_lags) = (lags.get(), lags.state.error.read().as_ref().map_or_else(Cell::loading, Cell::failed));
        let (moving, sizes) = (cluster.moving.read(), disks.zip(tiered.get()));
        let rows = metadata.topics.iter().filter_map(|(name, topic)| {
            let link = Cell::link(name, cluster.href(Page::topic(name)));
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
        cluster.obstacle(CreateTopic::needs()).or(metadata.data.read().is_none().then(String::new))
    });
    view! {
        <Heading title="Topics">
            <ChangeButton cluster label="Create topic" class="primary" obstacle form />
        </Heading>
        {problem(metadata.state)}
        {missing_sizes(disks)}
        <Table
            noun="topic"
            columns
            rows
            ticked
            empty="There is no topic that you may see."
            from=vec![metadata.state, extents.state, disks.state]
        >
            <label class="tick">
                <input
                    type="checkbox"
                    prop:checked=shows_internal
                    on:change=|event| router::set_param("internal", if event_target_checked(&event) { "1" } else { "" })
                />
                "Internal topics"
            </label>
            {move || has_ticks.get().then(|| bulk(cluster, ticked))}
        </Table>
        <p class="footnote">
            "Kafka lists only the topics that you may describe. Records is an upper bound, since compaction and transactions leave gaps in offsets."
        </p>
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
        let title = format!("Configure {}", units::plural(names.len(), "topic"));
        Form::new(title, ConfigEdits::new(), move |form| {
            let edits = names.iter().map(|name| form.edits(ConfigResource::TOPIC, name));
            Ok(SetConfigs::new(edits.collect::<Result<Vec<_>, _>>()?.concat()))
        })
    };
    let empty = move || each("Empty", |name| DeleteRecords::new(name, None, None).into());
    let delete = move || each("Delete", |name| DeleteTopic::new(name).into());
    view! {
        <b>{move || format!("{} selected", ticked.read().len())}</b>
        {change_button(cluster, "Configure", "small", SetConfigs::needs(ConfigResource::TOPIC), configure)}
        {change_button(cluster, "Empty", "small danger", DeleteRecords::needs(), empty)}
        {change_button(cluster, "Delete", "small danger", DeleteTopic::needs(), delete)}
    }
    .into_any()
}

fn is_healthy(topic: &Topic) -> bool {
    matches!(topic.partitions.iter().collect(), Replication { offline: 0, under_replicated: 0, .. })
}

fn create(replicas: usize) -> Form {
    let fields = fields! {
        name: Field::line("Name").hint("Letters, digits, dots, underscores and dashes."),
        partitions: Field::line("Partitions").initial(1).hint("Empty takes the cluster's default."),
        replicas: Field::line("Replication factor").initial(replicas).hint("Empty takes the cluster's default."),
        configs: Field::lines("Configs").hint("A key=value on each line, such as retention.ms=7d."),
        like: Field::line("Like topic").hint("Takes that topic's overrides, and its counts where those above are empty."),
        assignment: Field::line("Assignment")
            .hint("The brokers of each partition, such as 1:2,2:3. It takes the place of the counts."),
    };
    Form::new("Create a topic", fields, |form| {
        let mut topic = match form.assignment.given() {
            Some(assignment) => CreateTopic::new(form.name.text(), None, None).with_assignment(&assignment)?,
            None => CreateTopic::new(form.name.text(), form.partitions.number()?, form.replicas.number()?),
        };
        if let Some(other) = form.like.given() {
            topic = topic.like(other);
        }
        topic.with_configs(&form.configs.verbatim())
    })
}
