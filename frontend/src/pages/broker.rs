//! One broker: its configs, log dirs and loggers.

use kwire_shared::{
    admin::{
        log_dirs::{self, LogDir},
        partitions::{MoveReplicas, Reassign},
    },
    client::{Error, Partition},
    schema::ConfigResource,
    units,
    watch::Subject,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        sections,
        table::{Column, Row, Rows},
    },
    features::{
        buttons::change_button, configs::config_table, forecasts, listing::listing, reassign, timeline::timeline,
    },
    state::{cluster::Cluster, field::Choice, form::Form, query::Query, route::Page},
};

pub fn page(cluster: Cluster, id: i32) -> AnyView {
    let configs = move |kind| config_table(cluster, kind, id.to_string(), Signal::default());
    let show = move |tab| match tab {
        "Configs" => configs(ConfigResource::BROKER),
        "Loggers" => configs(ConfigResource::BROKER_LOGGER),
        "Timeline" => timeline(cluster, Subject::Broker(id)),
        _ => dirs(cluster, id),
    };
    view! {
        <Heading title=format!("Broker {id}") under=("Brokers".into(), cluster.href(Page::Brokers))>
            {change_button(cluster, "Drain", "", Reassign::needs(), move || reassign::drain(cluster, Some(id)))}
        </Heading>
        {forecasts::panel(cluster, Subject::Broker(id))}
        {sections(&["Configs", "Log dirs", "Loggers", "Timeline"], show)}
    }
    .into_any()
}

fn dirs(cluster: Cluster, id: i32) -> AnyView {
    let dirs = Query::new(cluster, "Read log dirs", async move |client| {
        log_dirs::dirs(&client, [id]).await.remove(&id).unwrap_or(Err(Error::Missing))
    });
    let dir = |dir: &LogDir| {
        Row::new(
            &dir.path,
            vec![
                Cell::mono(&dir.path),
                dir.failure
                    .as_ref()
                    .map_or(Cell::badge("Online", "good"), |error| Cell::badge("Offline", "bad").title(error)),
                Cell::count(dir.replicas.len()),
                Cell::size(dir.replicas.values().sum()),
                dir.usable_bytes.map_or_else(Cell::none, Cell::size),
                dir.total_bytes.map_or_else(Cell::none, Cell::size),
            ],
        )
    };
    let columns = vec![
        Column::wide("Path"),
        Column::text("Status", 7),
        Column::number("Replicas", 7),
        Column::number("Used", 8),
        Column::number("Free", 8),
        Column::number("Volume", 8),
    ];
    let summary = listing(dirs, "log dir", "It has no log dirs.", columns, move |dirs| dirs.iter().map(dir).collect());
    let columns = vec![
        Column::wide("Topic"),
        Column::text("Partition", 6),
        Column::wide("Log dir"),
        Column::wide("Moving"),
        Column::number("Size", 8),
        Column::aside("Action", 6),
    ];
    let replicas = listing(dirs, "replica", "It holds no replicas.", columns, move |dirs| {
        let obstacle = cluster.obstacle(MoveReplicas::needs());
        let held = dirs
            .iter()
            .enumerate()
            .flat_map(|(at, dir)| dir.replicas.iter().map(move |(key, &size)| (at, key.clone(), size)));
        let (held, dirs) = (Vec::from_iter(held), dirs.clone());
        Rows::of(held, move |&(at, ref key, size)| {
            let dir = &dirs[at];
            let others = Vec::from_iter(dirs.iter().map(|it| it.path.clone()).filter(|path| *path != dir.path));
            let arriving = dirs
                .iter()
                .find_map(|it| Some(format!("{} copied to {}", units::size(*it.arriving.get(key)?), it.path)));
            let (own, can_move) = (key.clone(), !others.is_empty());
            let action = Cell::form("Move", dir.path.clone(), move || move_form(id, own.clone(), others.clone()));
            Row::new(
                key,
                vec![
                    Cell::link(&key.topic, cluster.href(Page::topic(&key.topic))),
                    Cell::id(key.index),
                    Cell::mono(&dir.path),
                    arriving.map(Cell::text).unwrap_or_default(),
                    Cell::size(size),
                    if can_move { action.unless(obstacle.clone()) } else { Cell::default() },
                ],
            )
        })
    });
    view! {
        {summary}
        <h2>"Replicas"</h2>
        {replicas}
    }
    .into_any()
}

fn move_form(broker: i32, key: Partition, paths: Vec<String>) -> Form {
    let to = Choice::one_of("To", paths.into_iter().map(|path| (path.clone(), path)));
    Form::new(format!("Move {key}"), to, move |to| Ok(MoveReplicas::new(broker, to.chosen(), vec![key.clone()])))
}
