//! What a MirrorMaker 2 connector copies, and how far behind it is.

use futures::future::join_all;
use kwire_shared::{
    admin::connect::{Connector, Mirror, Mirrored},
    client::Error,
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        footnote, notice, select,
        table::{Column, Row, Rows, Table},
    },
    features::trouble::problem,
    platform::router,
    state::{cluster::Cluster, query::Query, route::Page, site::Site},
};

const BY_ADDRESS: &str = "By its address";

pub fn view(connector: Query<Connector>) -> AnyView {
    let (cluster, clusters) = (connector.state.cluster, StoredValue::new(expect_context::<Site>().clusters));
    let topics = connector.then("List mirrored topics", async |client, it| {
        let mirror = Mirror::of(&it).ok_or(Error::Missing)?;
        Ok((mirror.topics(&client, &it).await?, mirror))
    });
    let lags = topics.then("Read the source's offsets", async move |_, it| {
        let (topics, mirror) = &*it;
        let Some(source) = source_of(mirror, clusters.get_value()).await else { return Ok(None) };
        Ok(Some((source, Mirrored::lags(&source.begin("Read the ends of mirrored topics"), topics).await?)))
    });
    let rows = Signal::derive(move || {
        let lags = lags.get();
        let row = move |Mirrored { topic, copy, copied, .. }: &Mirrored| {
            let known = lags.as_deref().and_then(Option::as_ref);
            let link = |cluster: Cluster, name: &str| Cell::link(name, cluster.href(Page::topic(name)));
            let cells = vec![
                known.map_or_else(|| Cell::text(topic), |(source, _)| link(*source, topic)),
                copy.as_ref().map_or_else(Cell::none, |name| link(cluster, name)),
                Cell::count(copied.len()),
                known.map_or_else(Cell::none, |(_, lags)| Cell::total(lags.get(topic).cloned(), Cell::count)),
            ];
            Row::new(topic, cells)
        };
        Some(Rows::of(topics.get()?.0.clone(), row))
    });
    let columns = vec![
        Column::wide("Source topic"),
        Column::wide("Copy"),
        Column::number("Partitions copied", 10),
        Column::number("Behind, at most", 9),
    ];
    let is_unknown = Memo::new(move |_| lags.get().is_some_and(|it| it.is_none()));
    let unknown = "How far behind it is cannot be told, since no cluster of this console has its source's address. If one is its source under another address, choose it.";
    let names = [BY_ADDRESS.into()].into_iter().chain(clusters.get_value().into_iter().map(Cluster::name)).collect();
    let choose = move |name: String| {
        router::set_param("source", if name == BY_ADDRESS { "" } else { &name });
        cluster.refresh.notify();
    };
    view! {
        {problem(topics.state)}
        {problem(lags.state)}
        {move || is_unknown.get().then(|| notice("info", unknown))}
        <Table noun="mirrored topic" prefix="mirror-" columns rows empty="It has stored nothing as copied yet.">
            <label class="tick">
                "Source cluster" {select("Source cluster", names, Signal::derive(|| router::param("source")), choose)}
            </label>
        </Table>
        {footnote(
            "It goes by the offsets that the connector has stored, which a worker does once a minute unless it is set otherwise. A topic is listed once a record of it has been copied.",
        )}
    }
    .into_any()
}

async fn source_of(mirror: &Mirror, clusters: Vec<Cluster>) -> Option<Cluster> {
    let chosen = untrack(|| router::param("source"));
    if !chosen.is_empty() {
        return clusters.into_iter().find(|it| it.name() == chosen);
    }
    let is_source = async |cluster: Cluster| {
        let client = cluster.begin("Look for the mirror's source").within(std::time::Duration::from_secs(3));
        client.metadata(Some(&[])).await.is_ok_and(|it| mirror.reads_from(&it)).then_some(cluster)
    };
    join_all(clusters.into_iter().map(is_source)).await.into_iter().flatten().next()
}
