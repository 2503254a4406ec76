use std::sync::Arc;

use kwire_shared::{
    admin::{
        configs::{self, Config},
        log_dirs::{self, Disks},
        offsets::{self, Extent},
        topics::{AddPartitions, DeleteRecords, DeleteTopic},
    },
    client::{Answers, Error, Partition, PartitionState, Topic},
    schema::{ApiKey, ConfigResource, ConfigSource, Operation},
    wire::uuid_text,
};
use leptos::prelude::*;

use super::{
    brokers::missing_sizes,
    topics::{health, replicas},
};
use crate::{
    cluster::Cluster,
    components::{
        ChangeButton, Heading,
        cell::Cell,
        facts,
        form::{Form, Input},
        table::{Column, Row, Table},
        trouble::problem,
    },
    query::Query,
};

pub fn page(cluster: Cluster, name: &str) -> AnyView {
    let (title, name) = (name.to_owned(), Arc::<str>::from(name));
    let topic = {
        let name = name.clone();
        Query::new(cluster, "Describe the topic", async move |client| {
            client.topic(&name).await.map(Arc::unwrap_or_clone)
        })
    };
    let extents = topic.then("Read offsets", async |client, topic| Ok(offsets::extents(&client, topic.keys()).await));
    let disks = topic.then("Read sizes", async |client, topic| {
        Ok(log_dirs::disks(&client, &client.metadata(Some(&[])).await?, Some(&topic)).await)
    });
    let configs = topic.then("Read configs", async |client, topic| {
        configs::describe(&client, ConfigResource::TOPIC, &topic.name).await
    });

    let name = StoredValue::new(name);
    let name = move || name.read_value().to_string();
    let obstacle = move |api: ApiKey, operation: Operation| {
        Signal::derive(move || match topic.get() {
            Some(topic) => cluster.obstacle(api, topic.rights.missing(operation, "this topic")),
            None => Some(String::new()),
        })
    };
    let figures = move || {
        let topic = topic.get()?;
        Some(facts(vec![
            ("Health", health(topic.partitions.iter().collect())),
            ("Partitions", Cell::count(topic.partitions.len())),
            ("Replicas", replicas(&topic)),
            (
                "Records, at most",
                Cell::total(extents.get().map(|extents| offsets::records_in(&topic, &extents)), Cell::count),
            ),
            ("On disk", Cell::total(disks.get().map(|disks| disks.of_topic(&topic)), Cell::size)),
            ("Topic id", topic.id.map_or_else(Cell::none, |id| Cell::mono(uuid_text(&id)))),
        ]))
    };
    let count = move || topic.data.get_untracked().map_or(0, |topic| topic.partitions.len());
    let exists = Memo::new(move |_| topic.data.read().is_some() || topic.state.error.read().is_none());
    view! {
        <Heading title under=("Topics".into(), cluster.href(&["topics"]))>
            <a class="button primary" href=cluster.href(&["topics", &name(), "records"])>"Records"</a>
            <ChangeButton cluster label="Add partitions" obstacle=obstacle(ApiKey::CreatePartitions, Operation::ALTER) form=move || add_partitions(name(), count()) />
            <ChangeButton cluster label="Delete records" class="danger" obstacle=obstacle(ApiKey::DeleteRecords, Operation::DELETE) form=move || delete_records(name()) />
            <ChangeButton cluster label="Delete topic" class="danger" obstacle=obstacle(ApiKey::DeleteTopics, Operation::DELETE) form=move || Form::of(DeleteTopic::new(name())).then(cluster.href(&["topics"])) />
        </Heading>
        {problem(topic.state)}
        {figures}
        <Show when=move || exists.get()>
            <h2>"Partitions"</h2>
            {missing_sizes(disks)}
            {partitions(topic, extents, disks)}
            <h2>"Configs"</h2>
            {problem(configs.state)}
            {settings(configs)}
        </Show>
    }
    .into_any()
}

fn partitions(topic: Query<Topic>, extents: Query<Answers<Partition, Extent>>, disks: Query<Disks>) -> AnyView {
    let rows = Signal::derive(move || {
        let (topic, extents, disks) = (topic.get()?, extents.get(), disks.get());
        let row = |(key, state): (Partition, &PartitionState)| {
            let extent = extents.as_ref().and_then(|extents| extents.get(&key));
            let part = |of: fn(Extent) -> i64| {
                extent.map_or_else(Cell::loading, |extent| {
                    extent.as_ref().map_or_else(Cell::failed, |&it| Cell::count(of(it)))
                })
            };
            Row::new(
                key.index,
                vec![
                    Cell::id(key.index),
                    health([state].into_iter().collect()),
                    state.leader.map_or_else(Cell::none, Cell::id),
                    Cell::ids(&state.replicas),
                    Cell::ids(&state.isr),
                    part(|extent| extent.start),
                    part(|extent| extent.end),
                    part(Extent::records),
                    Cell::total(disks.as_ref().map(|disks| disks.of_leader(&topic, state)), Cell::size),
                ],
            )
        };
        Some(topic.keys().zip(&topic.partitions).map(row).collect())
    });
    let columns = vec![
        Column::text("Partition", 6),
        Column::wide("Health"),
        Column::text("Leader", 5),
        Column::text("Replicas", 7),
        Column::text("In sync", 7),
        Column::number("Start", 8),
        Column::number("End", 8),
        Column::number("Records", 8),
        Column::number("Size", 7),
    ];
    view! { <Table noun="partition" columns rows empty="It has no partitions yet." from=vec![topic.state, extents.state, disks.state] /> }.into_any()
}

fn settings(configs: Query<Vec<Config>>) -> AnyView {
    let row = |config: &Config| {
        let value = match (&config.value, config.readable()) {
            (Some(exact), Some(readable)) => Cell::mono(format!("{exact} ({readable})")),
            (Some(value), None) => Cell::mono(value),
            (None, _) if config.is_sensitive => Cell::text("hidden by the broker").class("muted"),
            (None, _) => Cell::none(),
        };
        let source = match config.source {
            ConfigSource::TOPIC => Cell::badge(config.source, ""),
            source => Cell::text(source).class("muted"),
        };
        Row::new(&config.name, vec![Cell::mono(&config.name), value, source])
    };
    let rows = Signal::derive(move || {
        let configs = configs.get()?;
        let (own, inherited): (Vec<_>, Vec<_>) =
            configs.iter().partition(|config| config.source == ConfigSource::TOPIC);
        Some(own.into_iter().chain(inherited).map(row).collect())
    });
    let columns = vec![Column::wide("Name"), Column::wide("Value"), Column::text("Source", 11)];
    view! { <Table noun="config" prefix="config-" columns rows empty="The broker shows no configs." from=vec![configs.state] /> }.into_any()
}

fn add_partitions(topic: String, now: usize) -> Form {
    const TOTAL: &str = "Partitions afterwards";
    Form::new("Add partitions", vec![Input::line(TOTAL, now + 1, "The new total.")], move |values| {
        Ok(AddPartitions::new(
            &topic,
            values.number(TOTAL)?.ok_or_else(|| Error::Invalid("give the new total".into()))?,
        ))
    })
}

fn delete_records(topic: String) -> Form {
    let inputs = vec![
        Input::line("Partition", "", "Empty takes every partition."),
        Input::line("Before offset", "", "Empty takes all the records that are there now."),
    ];
    Form::new("Delete records", inputs, move |values| {
        Ok(DeleteRecords::new(&topic, values.number("Partition")?, values.number("Before offset")?))
    })
}
