//! The dashboard of one cluster: what is wrong, how busy it is and who is behind, and then what it is made of.

use std::cmp::Reverse;

use kwire_shared::{
    admin::cluster::Controller,
    health::{Metric, Snapshot, Status},
    units,
    watch::Subject,
};
use leptos::prelude::*;

use crate::{
    components::{Heading, cell::Cell, facts},
    features::{
        brokers::Brokers,
        chart::{amount, charts},
        findings, forecasts,
        map::map,
        masks, status,
        trouble::gap,
    },
    state::{
        cluster::{Cluster, Watch},
        route::Page,
    },
};

const WORST_GROUPS: usize = 5;

pub fn page(cluster: Cluster) -> AnyView {
    let brokers = Brokers::read(cluster);
    let source = cluster.source();
    Effect::new(move || source.set(cluster.watch.get().map(|watch| watch.action.clone())));
    let unknown_controller =
        move || brokers.controller.state.error.get().filter(|error| error.cause().is_none() && !cluster.is_scoped());
    view! {
        <Heading title=cluster.name() />
        {masks::warnings(cluster)}
        {findings::panel(cluster)}
        {forecasts::panel(cluster, Subject::Cluster)}
        {move || traffic(cluster, brokers)}
        {worst_groups(cluster)}
        {charts(cluster, Subject::Cluster)}
        {map(cluster)}
        {move || identity(brokers)}
        {gap("The controller is not known.", unknown_controller)}
        {brokers.table()}
    }
    .into_any()
}

fn traffic(cluster: Cluster, Brokers { metadata, disks, .. }: Brokers) -> Option<AnyView> {
    let (metadata, watch) = (metadata.get()?, cluster.watch.get());
    let sample = watch.as_ref().and_then(|watch| Some((watch, watch.snapshot.as_ref()?)));
    let [written, behind] = match sample {
        Some((watch, snapshot)) => [records_in(watch, snapshot), groups_in_trouble(watch, snapshot)],
        None => [Cell::loading(), Cell::loading()],
    };
    Some(facts(vec![
        ("Records in", written),
        ("Groups in trouble", behind),
        ("On disk", Cell::total(disks.get().map(|disks| disks.of_cluster()), Cell::size)),
        ("Topics", Cell::count(metadata.topics.len())),
        ("Partitions", Cell::count(metadata.found().map(|topic| topic.partitions.len()).sum::<usize>())),
    ]))
}

/// Without Kafka's own topics. It takes two samples.
fn records_in(watch: &Watch, snapshot: &Snapshot) -> Cell {
    let rates = watch.rates.iter().filter(|(key, _)| !key.topic.starts_with("__")).map(|(_, rate)| rate);
    let topics = snapshot.metadata.found().filter(|topic| !topic.name.starts_with("__"));
    let missing = topics.map(|topic| topic.partitions.len()).sum::<usize>().saturating_sub(rates.clone().count());
    let total = Cell::text(amount(Metric::Written, rates.fold(0.0, |sum, rate| sum + rate)));
    match missing {
        1.. if watch.rates.is_empty() => Cell::loading(),
        0 if snapshot.hidden_topics().is_none() => total,
        _ => total.or_more().title("Some partitions could not be measured"),
    }
}

fn groups_in_trouble(watch: &Watch, snapshot: &Snapshot) -> Cell {
    let troubled = watch.verdicts.values().filter(|verdict| verdict.main.status.is_alarm()).count();
    let cell = Cell::text(format!("{troubled} of {}", units::count(watch.verdicts.len() as i64)));
    match &snapshot.hidden_groups {
        _ if watch.verdicts.is_empty() && !snapshot.groups.is_empty() => Cell::none(),
        Some(why) => cell.or_more().title(why),
        None if watch.verdicts.values().any(|verdict| verdict.main.status == Status::Unknown) => {
            cell.or_more().title("Some groups have no verdict yet")
        }
        None => cell,
    }
}

/// By their status, and then by their lag. A group that has neither trouble nor lag is left out.
fn worst_groups(cluster: Cluster) -> AnyView {
    let worst = Memo::new(move |_| {
        let (Some(watch), series) = (cluster.watch.get(), cluster.series.read_untracked()) else { return Vec::new() };
        let all = watch.verdicts.iter().map(|(id, verdict)| (verdict, series.latest(Metric::Lag, id), id));
        let mut all = Vec::from_iter(all.filter(|(verdict, lag, _)| verdict.main.status.is_alarm() || *lag > Some(0)));
        all.sort_by_key(|(verdict, lag, _)| {
            (
                !verdict.main.status.is_alarm(),
                verdict.main.status.is_alarm().then_some(verdict.main.status),
                Reverse(*lag),
            )
        });
        Vec::from_iter(
            all.iter().take(WORST_GROUPS).map(|(verdict, lag, id)| ((*id).clone(), verdict.main.status, *lag)),
        )
    });
    let item = move |id: String| {
        let own = id.clone();
        let now = Memo::new(move |_| worst.read().iter().find(|it| it.0 == own).map(|it| (it.1, it.2)));
        view! {
            <li>
                {move || now.get().map(|(state, _)| status::badge(state).view())} <div>
                    <a href=cluster.href(Page::Group(id.clone()))>{id.clone()}</a>
                </div> <span class="muted">{move || Some(format!("Lag {}", units::count(now.get()?.1?)))}</span>
            </li>
        }
    };
    view! {
        <section
            class="panel worst"
            aria-label="Groups that are furthest behind"
            hidden=move || worst.read().is_empty()
        >
            <div class="bar">
                <b class="grow">"Furthest behind"</b>
                <a href=cluster.href(Page::Groups)>"All groups"</a>
            </div>
            <ul class="found">
                <For
                    each=move || Vec::from_iter(worst.get().into_iter().map(|it| it.0))
                    key=String::clone
                    children=item
                />
            </ul>
        </section>
    }
    .into_any()
}

fn identity(Brokers { metadata, controller, .. }: Brokers) -> Option<AnyView> {
    let metadata = metadata.get()?;
    let leader = match (controller.get().as_deref(), controller.state.error.get()) {
        (Some(Controller::Quorum(id)), _) => Cell::text(format!("{id} (KRaft)")),
        (Some(Controller::ZooKeeper(id)), _) => Cell::text(format!("{id} (ZooKeeper)")),
        (Some(Controller::Reported(id)), _) => Cell::text(id).title("As Metadata names it"),
        (None, error) => error.as_ref().map_or_else(Cell::loading, Cell::failed),
    };
    Some(facts(vec![
        ("Cluster id", metadata.cluster_id.as_ref().map_or_else(Cell::none, Cell::mono)),
        ("Controller", leader),
        ("Brokers", Cell::count(metadata.brokers.len())),
    ]))
}
