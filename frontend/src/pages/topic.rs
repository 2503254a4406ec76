//! One topic.

use std::sync::Arc;

use kwire_shared::{
    admin::{
        acls,
        configs::SetConfigs,
        groups, lag,
        log_dirs::{self, Disks, Tiered},
        offsets::{self, Extent, Total},
        partitions::Reassign,
        topics::{AddPartitions, DeleteRecords, DeleteTopic},
        transactions,
    },
    bridge::Role,
    client::{Answers, Partition, PartitionState, Topic},
    schema::{ConfigResource, ResourceType},
    watch::Subject,
    wire::uuid_text,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        facts, sections,
        table::{Column, Row, Table},
    },
    features::{
        acls::acl_table,
        brokers::missing_sizes,
        buttons::{change_button, subject_button},
        cells::{health, replicas},
        chart::charts,
        configs::config_table,
        listing::listing,
        producers::producer_table,
        reassign,
        timeline::timeline,
        trouble::problem,
    },
    state::{
        cluster::Cluster,
        field::Field,
        form::{Form, fields},
        query::Query,
        route::Page,
    },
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
    let tiered = topic.then("Check for tiered storage", async |client, topic| {
        Ok(Tiered::read(&client, &client.metadata(Some(std::slice::from_ref(&topic.name))).await?).await)
    });
    let name = StoredValue::new(name);
    let name = move || name.read_value().to_string();
    let rights = Signal::derive(move || topic.get().map(|topic| topic.rights));
    let figures = move || {
        let topic = topic.get()?;
        Some(facts(vec![
            ("Health", health(&cluster.moving.read(), &topic.name, &topic.partitions)),
            ("Partitions", Cell::count(topic.partitions.len())),
            ("Replicas", replicas(&topic)),
            (
                "Records, at most",
                Cell::total(extents.get().map(|extents| offsets::records_in(&topic, &extents)), Cell::count),
            ),
            (
                "On disk",
                Cell::total(
                    disks
                        .get()
                        .zip(tiered.get())
                        .map(|(disks, tiered)| tiered.bound(&topic.name, disks.of_topic(&topic))),
                    Cell::size,
                ),
            ),
            ("Topic id", topic.id.map_or_else(Cell::none, |id| Cell::mono(uuid_text(&id)))),
        ]))
    };
    let count = move || topic.data.get_untracked().map_or(0, |topic| topic.partitions.len());

    let show = move |tab| match tab {
        "Partitions" => view! {
            {charts(cluster, Subject::Topic(name()))}
            {missing_sizes(disks)}
            {partitions(topic, extents, disks, tiered)}
        }
        .into_any(),
        "Configs" => config_table(cluster, ConfigResource::TOPIC, name(), rights),
        "Groups" => groups(cluster, topic),
        "ACLs" => acl_table(
            topic.then("List ACLs", async |client, it| acls::covering(&client, ResourceType::TOPIC, &it.name).await),
        ),
        "Timeline" => timeline(cluster, Subject::Topic(name())),
        _ => producers(topic),
    };
    let exists = Memo::new(move |_| topic.data.read().is_some() || topic.state.error.read().is_none());
    let button =
        |label, class, needs, form: Callback<(), Form>| subject_button(cluster, label, class, needs, rights, form);
    let delete = move || Form::of(DeleteTopic::new(name())).then(cluster.href(Page::Topics));
    let buttons = [
        button("Add partitions", "", AddPartitions::needs(), (move || add_partitions(name(), count())).into()),
        change_button(cluster, "Reassign", "", Reassign::needs(), move || reassign::form(cluster, &name())),
        button("Copy settings", "", SetConfigs::needs(ConfigResource::TOPIC), (move || copy_settings(name())).into()),
        button("Delete records", "danger", DeleteRecords::needs(), (move || delete_records(name())).into()),
        button("Delete topic", "danger", DeleteTopic::needs(), delete.into()),
    ];
    view! {
        <Heading title under=("Topics".into(), cluster.href(Page::Topics))>
            {match cluster.missing_role(Role::Reader) {
                None => {
                    view! {
                        <a class="button primary" href=cluster.href(Page::Records(name()))>
                            "Records"
                        </a>
                    }
                        .into_any()
                }
                Some(missing) => {
                    view! {
                        <span class="change">
                            <button disabled>"Records"</button>
                            <small>{missing}</small>
                        </span>
                    }
                        .into_any()
                }
            }}
            {buttons}
        </Heading>
        {problem(topic.state)}
        {figures}
        <Show when=move || {
            exists.get()
        }>{sections(&["Partitions", "Configs", "Groups", "ACLs", "Producers", "Timeline"], show)}</Show>
    }
    .into_any()
}

fn partitions(
    topic: Query<Topic>,
    extents: Query<Answers<Partition, Extent>>,
    disks: Query<Disks>,
    tiered: Query<Tiered>,
) -> AnyView {
    let rows = Signal::derive(move || {
        let moving = topic.state.cluster.moving.read();
        let (topic, extents, disks) = (topic.get()?, extents.get(), disks.get().zip(tiered.get()));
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
                    health(&moving, &topic.name, [state]),
                    state.leader.map_or_else(Cell::none, Cell::id),
                    Cell::ids(&state.replicas),
                    Cell::ids(&state.isr),
                    part(|extent| extent.start),
                    part(|extent| extent.end),
                    part(Extent::records),
                    Cell::total(
                        disks.as_ref().map(|(disks, tiered)| tiered.bound(&topic.name, disks.of_leader(&topic, state))),
                        Cell::size,
                    ),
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
    view! {
        <Table
            noun="partition"
            columns
            rows
            empty="It has no partitions yet."
            from=vec![topic.state, extents.state, disks.state]
        />
    }
    .into_any()
}

fn groups(cluster: Cluster, topic: Query<Topic>) -> AnyView {
    let lags = topic.then("Read lag", async |client, topic| {
        let commits = lag::commits_listed(&client, &groups::list(&client).await?).await;
        Ok(lag::by_topic(&client, &commits, Some(&topic.name)).await.remove(&topic.name).unwrap_or_default())
    });
    let row = move |(id, lag): (&String, &Total)| {
        Row::new(
            id,
            vec![Cell::link(id, cluster.href(Page::Group(id.clone()))), Cell::total(Some(lag.clone()), Cell::count)],
        )
    };
    let columns = vec![Column::wide("Group"), Column::number("Lag", 10)];
    listing(lags, "group", "No group that you may see has commits on it.", columns, move |lags| {
        lags.iter().map(row).collect()
    })
}

fn producers(topic: Query<Topic>) -> AnyView {
    let all = topic.then("Describe producers", async |client, topic| {
        let mut all = Vec::new();
        for (key, producers) in transactions::producers(&client, topic.keys().collect()).await {
            all.extend(producers?.into_iter().map(|producer| (key.clone(), producer)));
        }
        Ok(all)
    });
    producer_table(all, "No idempotent or transactional producer has written to it lately.")
}

fn copy_settings(topic: String) -> Form {
    let from = Field::line("From topic").hint("Its overrides replace those of this topic.");
    Form::new("Copy settings", from, move |from| Ok(SetConfigs::copy(from.text(), &topic)))
}

fn add_partitions(topic: String, now: usize) -> Form {
    let total = Field::line("Partitions afterwards").initial(now + 1).hint("The new total.");
    Form::new("Add partitions", total, move |total| Ok(AddPartitions::new(&topic, total.needed()?)))
}

fn delete_records(topic: String) -> Form {
    let fields = fields! {
        partition: Field::line("Partition").hint("Empty takes every partition."),
        before: Field::line("Before offset").hint("Empty takes all the records that are there now."),
    };
    Form::new("Delete records", fields, move |form| {
        Ok(DeleteRecords::new(&topic, form.partition.number()?, form.before.number()?))
    })
}
