use kwire_shared::{
    admin::{
        log_dirs::{self, LogDir},
        partitions::MoveReplicas,
    },
    client::{Error, Partition},
    schema::{ApiKey, ConfigResource, Operation},
    units,
};
use leptos::prelude::*;

use crate::{
    cluster::Cluster,
    components::{
        Heading,
        cell::Cell,
        form::{Form, Input},
        sections,
        table::{Column, Row, listing},
    },
    query::Query,
};

pub fn page(cluster: Cluster, id: i32) -> AnyView {
    let configs = move |kind| {
        super::configs::section(cluster, kind, id.to_string(), move || cluster.missing_acl(Operation::ALTER_CONFIGS))
    };
    let show = move |tab| match tab {
        "Configs" => configs(ConfigResource::BROKER),
        "Loggers" => configs(ConfigResource::BROKER_LOGGER),
        _ => dirs(cluster, id),
    };
    view! { <Heading title=format!("Broker {id}") under=("Brokers".into(), cluster.href(&["brokers"])) /> {sections(&["Configs", "Log dirs", "Loggers"], show)} }.into_any()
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
        let obstacle = cluster.obstacle(ApiKey::AlterReplicaLogDirs, cluster.missing_acl(Operation::ALTER));
        let row = |dir: &LogDir, key: &Partition, size: i64| {
            let others = Vec::from_iter(dirs.iter().map(|it| it.path.clone()).filter(|path| *path != dir.path));
            let arriving = dirs
                .iter()
                .find_map(|it| Some(format!("{} copied to {}", units::size(*it.arriving.get(key)?), it.path)));
            let (own, can_move) = (key.clone(), !others.is_empty());
            let action = Cell::form("Move", dir.path.clone(), move || move_form(id, own.clone(), others.clone()));
            Row::new(
                key,
                vec![
                    Cell::link(&key.topic, cluster.href(&["topics", &key.topic])),
                    Cell::id(key.index),
                    Cell::mono(&dir.path),
                    arriving.map(Cell::text).unwrap_or_default(),
                    Cell::size(size),
                    if can_move { action.unless(obstacle.clone()) } else { Cell::default() },
                ],
            )
        };
        dirs.iter().flat_map(|dir| dir.replicas.iter().map(|(key, &size)| row(dir, key, size))).collect()
    });
    view! { {summary} <h2>"Replicas"</h2> {replicas} }.into_any()
}

fn move_form(broker: i32, key: Partition, paths: Vec<String>) -> Form {
    let input = Input::one_of("To", paths.clone(), paths.first().map_or("", String::as_str), "");
    Form::new(format!("Move {key}"), vec![input], move |values| {
        Ok(MoveReplicas::new(broker, values.text("To"), vec![key.clone()]))
    })
}
