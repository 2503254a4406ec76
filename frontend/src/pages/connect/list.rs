//! The connectors of every Connect cluster, failed ones first.

use std::{collections::BTreeSet, sync::Arc};

use kwire_shared::{
    admin::connect::{Connector, ConnectorId, Control, State},
    effect::Thing,
    units::some_of,
};
use leptos::prelude::*;

use super::{Sharing, control_button, delete_button, editor, editor_button, is_editing, progress, sharing};
use crate::{
    components::{
        Heading,
        cell::Cell,
        notice,
        table::{Column, Row, Rows, Table},
    },
    features::{connectors::badge, trouble::explained},
    state::{cluster::Cluster, query::Query, route::Page},
};

const CREATE: &str = "Create connector";

pub fn page(cluster: Cluster) -> AnyView {
    if cluster.connect_names().is_empty() {
        let name = cluster.name();
        let how = match cluster.access.read_value().highest_on(Thing::Connector) {
            None => "No connector is granted to you.".into(),
            Some(_) => format!(
                "This cluster has no Kafka Connect. Give a worker's url under [clusters.{name}.connect.NAME] in kwire.toml."
            ),
        };
        return view! {
            <Heading title="Connect" />
            {notice("info", how)}
        }
        .into_any();
    }
    let is_creating = is_editing(cluster, CREATE);
    (move || if is_creating.get() { untrack(|| editor::create(cluster)) } else { untrack(|| table(cluster)) })
        .into_any()
}

/// A Connect cluster's name has no slash.
fn key_of(id: &ConnectorId) -> String {
    format!("{}/{id}", id.connect)
}

fn table(cluster: Cluster) -> AnyView {
    let connects = Query::new(cluster, "List connectors", async |client| Ok(Connector::list_all(&client).await));
    let (sharing, has_several) = (sharing(cluster), cluster.connect_names().len() > 1);
    let all = Memo::new(move |_| {
        let mut all = Vec::from_iter(connects.get()?.values().flatten().flatten().cloned());
        all.sort_by_key(|it| it.state() != State::Failed);
        Some(Arc::new(all))
    });
    let rows = Signal::derive(move || {
        let all = all.get()?;
        cluster.watch.track();
        sharing.data.track();
        Some(Rows::counted(all.len(), move |place| untrack(|| row(cluster, sharing, &all[place], has_several))))
    });
    let failures = Memo::new(move |_| {
        Vec::from_iter(
            connects.get().iter().flat_map(|it| it.values()).filter_map(|it| it.as_ref().err()).map(explained),
        )
    });
    let empty = Signal::derive(move || {
        if failures.read().is_empty() { "There are no connectors." } else { "No connectors could be read." }.to_owned()
    });
    let ticked = RwSignal::new(BTreeSet::<String>::new());
    let chosen = Signal::derive(move || {
        let ids = all.get().unwrap_or_default();
        Vec::from_iter(ids.iter().map(|it| it.id.clone()).filter(|id| ticked.read().contains(&key_of(id))))
    });
    let has_ticks = Memo::new(move |_| !chosen.read().is_empty());
    let bulk = move || {
        let controls = [Control::RestartFailed, Control::Restart, Control::Pause, Control::Resume, Control::Stop];
        view! {
            <b>{move || format!("{} selected", chosen.read().len())}</b>
            {controls.map(|control| control_button(cluster, "small", control, chosen))}
            {delete_button(cluster, "small danger", chosen, None)}
        }
    };
    let mut columns = vec![
        Column::text("State", 7).vital(),
        Column::wide("Connector").vital(),
        Column::text("Type", 4).minor(),
        Column::number("Tasks", 5),
        Column::text("Workers", 8).minor(),
        Column::text("Topics", 8),
        Column::number("Lag", 5),
        Column::text("Group", 8),
        Column::wide("Cause"),
    ];
    columns.extend(has_several.then(|| Column::text("Connect", 6)));
    view! {
        <Heading title="Connect">{editor_button(cluster, CREATE, "primary")}</Heading>
        {move || {
            failures.get().into_iter().map(|why| notice("bad", format!("{why} This page keeps trying."))).collect_view()
        }}
        <Table noun="connector" columns rows ticked empty>
            {move || has_ticks.get().then(|| untrack(bulk))}
        </Table>
    }
    .into_any()
}

fn row(cluster: Cluster, sharing: Sharing, it: &Connector, has_several: bool) -> Arc<Row> {
    let running = it.tasks.iter().filter(|task| task.state == State::Running).count();
    let mut topics = it.named_topics();
    topics.extend(it.config.get("topics.regex").map(String::as_str));
    let mut cells = vec![
        badge(it.state()),
        Cell::link(&it.id, cluster.href(Page::Connector(it.id.clone()))).title(it.plugin()),
        Cell::text(it.kind.name()),
        Cell::text(format!("{running} of {}", it.tasks.len())).order(running as i64).title("How many are running"),
        Cell::text(some_of(it.workers())),
        if topics.is_empty() {
            Cell::none().title("Its page has those that it has used")
        } else {
            Cell::text(topics.join(", "))
        },
    ];
    cells.extend(progress(cluster, sharing, it));
    cells.push(it.cause().map(|cause| Cell::long(cause.to_owned()).class("")).unwrap_or_default());
    cells.extend(has_several.then(|| Cell::text(&it.id.connect)));
    Row::new(key_of(&it.id), cells)
}
