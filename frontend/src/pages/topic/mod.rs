//! One topic.

mod partitions;
mod usage;

use std::sync::Arc;

use kwire_shared::{
    admin::{
        acls,
        configs::SetConfigs,
        log_dirs::{self, Tiered},
        offsets,
        partitions::Reassign,
        topics::{AddPartitions, DeleteRecords, DeleteTopic, Readers},
        transactions,
    },
    bridge::Role,
    client::Topic,
    health::{Metric, flow::Node},
    schema::{ConfigResource, ResourceType},
    watch::Subject,
    wire::uuid_text,
};
use leptos::prelude::*;

use crate::{
    components::{Heading, cell::Cell, facts, menu, sections},
    features::{
        acls::acl_table,
        brokers::missing_sizes,
        buttons::{change_button, subject_button},
        cells::{health, replicas},
        chart::{amount, charts},
        configs::config_table,
        flow, owners, pickers,
        producers::producer_table,
        reassign,
        timeline::timeline,
        trouble::problem,
        writes::{self, last_write},
    },
    platform::router,
    state::{
        cluster::Cluster,
        field::{Choice, Field},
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
    let writes = writes::follow(extents);
    let readers = topic.then("Find its readers", async |client, topic| Ok(Readers::read(&client, &topic.name).await));
    let bindings =
        topic.then("List ACLs", async |client, it| acls::covering(&client, ResourceType::TOPIC, &it.name).await);
    let name = StoredValue::new(name);
    let name = move || name.read_value().to_string();
    let rights = Signal::derive(move || topic.get().map(|topic| topic.rights));
    let figures = move || {
        let topic = topic.get()?;
        let rate = writes.get().and_then(|writes| writes.topic_rate(&topic));
        Some(facts(vec![
            ("Health", health(&cluster.moving.read(), &topic.name, &topic.partitions)),
            ("Last write", last_write(writes.get().map(|writes| writes.last(&topic)))),
            ("Records in", rate.map_or_else(Cell::loading, |rate| Cell::text(amount(Metric::Written, rate)))),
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
        ]))
    };
    let count = move || topic.data.get_untracked().map_or(0, |topic| topic.partitions.len());

    let show = move |tab| match tab {
        "Partitions" => view! {
            {usage::panel(readers, bindings)}
            {charts(cluster, Subject::Topic(name()))}
            {missing_sizes(disks)}
            {partitions::view(partitions::Queries {
                topic,
                extents,
                disks,
                tiered,
                writes,
            })}
            <p class="footnote">{move || Some(format!("Topic id {}", uuid_text(&topic.get()?.id?)))}</p>
        }
        .into_any(),
        "Configs" => config_table(cluster, ConfigResource::TOPIC, name(), rights),
        "Groups" => usage::groups(readers),
        "Flow" => flow::map(cluster, Node::Topic(name())),
        "ACLs" => acl_table(bindings, |_| true),
        "Timeline" => timeline(cluster, Subject::Topic(name())),
        _ => producers(topic),
    };
    let exists = Memo::new(move |_| topic.data.read().is_some() || topic.state.error.read().is_none());
    let button =
        |label, class, needs, form: Callback<(), Form>| subject_button(cluster, label, class, needs, rights, form);
    let delete = move || Form::of(DeleteTopic::new(name())).then(cluster.href(Page::Topics));
    let comparing = router::with_param(cluster.href(Page::Compare), "topic", &name());
    let buttons = [
        button("Add partitions", "", AddPartitions::needs(), (move || add_partitions(name(), count())).into()),
        change_button(cluster, "Reassign", "", Reassign::needs(), move || reassign::form(cluster, &name())),
        button("Copy settings", "", SetConfigs::needs(ConfigResource::TOPIC), (move || copy_settings(name())).into()),
        view! {
            <a class="button" href=comparing>
                "Compare"
            </a>
        }
        .into_any(),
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
            {menu("More", "", buttons.into_any())}
        </Heading>
        {owners::line(cluster, name())}
        {problem(topic.state)}
        {figures}
        <Show when=move || {
            exists.get()
        }>{sections(&["Partitions", "Configs", "Groups", "Flow", "ACLs", "Producers", "Timeline"], show)}</Show>
    }
    .into_any()
}

fn producers(topic: Query<Topic>) -> AnyView {
    let all = topic.then("Describe producers", async |client, topic| {
        let mut all = Vec::new();
        for (key, producers) in transactions::producers(&client, topic.keys().collect()).await {
            all.extend(producers?.into_iter().map(|producer| (key.clone(), producer)));
        }
        all.sort_by_key(|(_, producer)| producer.id);
        Ok(all)
    });
    producer_table(all, "No idempotent or transactional producer has written to it lately.")
}

fn copy_settings(topic: String) -> Form {
    let from = pickers::topic("From topic").hint("Its overrides replace those of this topic.");
    Form::new("Copy settings", from, move |from| Ok(SetConfigs::copy(from.text(), &topic)))
}

fn add_partitions(topic: String, now: usize) -> Form {
    let total = Field::whole_number("Partitions afterwards", now as i64 + 1..=i32::MAX.into())
        .initial(now + 1)
        .hint("The new total.");
    Form::new("Add partitions", total, move |total| Ok(AddPartitions::new(&topic, total.needed()?)))
}

fn delete_records(topic: String) -> Form {
    let own = topic.clone();
    let is_all = Choice::one_of("Delete", [("All that are there now", true), ("Those before an offset", false)]);
    let fields = fields! {
        is_all: is_all.clone(),
        before: Field::whole_number("Before offset", 0..=i64::MAX).when(is_all.is(|it| !it)),
        partition: pickers::partitions_in(Field::whole_number("Partition", 0..=i32::MAX.into()), own)
            .existing("partition")
            .hint("Empty takes every partition."),
    };
    Form::new("Delete records", fields, move |form| {
        let before = (!form.is_all.chosen()).then(|| form.before.needed()).transpose()?;
        Ok(DeleteRecords::new(&topic, form.partition.number()?, before))
    })
}
