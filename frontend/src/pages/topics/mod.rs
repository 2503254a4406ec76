//! The list of topics.

mod create;
mod figures;
mod idle;

use std::collections::BTreeSet;

use kwire_shared::{
    admin::{
        Batch, Change,
        configs::SetConfigs,
        topics::{CreateTopic, DeleteRecords, DeleteTopic, Replication},
    },
    client::Topic,
    schema::ConfigResource,
    units,
};
use leptos::prelude::*;

use self::figures::Queries;
use crate::{
    components::{
        Heading, notice,
        table::{Rows, Table},
    },
    features::{
        brokers::missing_sizes,
        buttons::{ChangeButton, change_button},
        configs::ConfigEdits,
        trouble::problem,
    },
    platform::router,
    state::{cluster::Cluster, form::Form},
};

pub fn page(cluster: Cluster) -> AnyView {
    let queries = Queries::start(cluster);
    let Queries { metadata, extents, disks, writes, .. } = queries;
    let ticked = RwSignal::new(BTreeSet::<String>::new());
    Effect::new(move || {
        let Some(metadata) = metadata.get() else { return };
        ticked.maybe_update(|names| {
            names.extract_if(.., |name| !metadata.topics.contains_key(name.as_str())).count() > 0
        });
    });
    let has_ticks = Memo::new(move |_| !ticked.read().is_empty());
    let shows_internal = Memo::new(|_| !router::param("internal").is_empty());
    let idle_ms = Memo::new(|_| idle::span_ms());
    // An internal topic that is in trouble is shown all the same.
    let is_listed = move |topic: &Topic| !topic.is_internal || shows_internal.get() || !is_healthy(topic);
    let rows = Signal::derive(move || {
        let (metadata, figures) = (metadata.get()?, queries.figures());
        let mut topics = Vec::from_iter(metadata.topics.clone());
        topics.retain(|(_, topic)| topic.as_ref().map_or(true, |topic| is_listed(topic)));
        if let Some(span_ms) = idle_ms.get() {
            let writes = writes.get()?;
            topics
                .retain(|(_, topic)| topic.as_ref().is_ok_and(|it| idle::is_idle(it, &writes, span_ms) == Some(true)));
        }
        Some(Rows::of(topics, move |(name, topic)| figures.row(name, topic)))
    });
    let untold = Memo::new(move |_| {
        let (span_ms, metadata, writes) = (idle_ms.get()?, metadata.get()?, writes.get()?);
        let count =
            metadata.found().filter(|it| is_listed(it) && idle::is_idle(it, &writes, span_ms).is_none()).count();
        (count > 0).then(|| {
            format!("The last write of {} is not known, and those are left out.", units::plural(count, "topic"))
        })
    });
    let empty = Signal::derive(move || {
        if idle_ms.get().is_some() {
            "No topic is seen to be idle for that long."
        } else {
            "There is no topic that you may see."
        }
        .to_owned()
    });
    let form =
        move || create::form(metadata.data.get_untracked().map_or(1, |metadata| metadata.brokers.len().clamp(1, 3)));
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
        {move || untold.get().map(|text| notice("warn", text))}
        <Table
            noun="topic"
            columns=figures::columns()
            rows
            ticked
            empty
            from=vec![metadata.state, extents.state, disks.state]
        >
            {idle::picker()}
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
            "Kafka lists only the topics that you may describe. Last write goes by the records' own timestamps. Records is an upper bound, since compaction and transactions leave gaps in offsets."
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
        Form::new(title, ConfigEdits::new(ConfigResource::TOPIC, None), move |form| {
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
