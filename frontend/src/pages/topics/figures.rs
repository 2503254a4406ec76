//! What the list reads of each topic, and the row that it makes of that.

use std::{collections::BTreeMap, sync::Arc};

use kwire_shared::{
    admin::{
        groups, lag,
        log_dirs::{self, Disks, Tiered},
        offsets::{self, Extent, Total},
        partitions::Moving,
        topics::Writes,
    },
    client::{Answers, Error, Metadata, Partition, Topic},
    health::Metric,
    units,
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        table::{Column, Row},
    },
    features::{
        cells::{health, replicas},
        writes::{self, last_write},
    },
    state::{cluster::Cluster, query::Query, route::Page},
};

/// By topic and group.
type Lags = BTreeMap<Arc<str>, BTreeMap<String, Total>>;

#[derive(Clone, Copy)]
pub struct Queries {
    pub metadata: Query<Metadata>,
    pub extents: Query<Answers<Partition, Extent>>,
    pub disks: Query<Disks>,
    pub writes: Query<Writes>,
    tiered: Query<Tiered>,
    lags: Query<Lags>,
}

/// What has come so far.
pub struct Figures {
    cluster: Cluster,
    moving: BTreeMap<Partition, Moving>,
    extents: Option<Arc<Answers<Partition, Extent>>>,
    sizes: Option<(Arc<Disks>, Arc<Tiered>)>,
    writes: Option<Arc<Writes>>,
    /// Until they have come, the cell that says why not.
    lags: Result<Arc<Lags>, Cell>,
}

impl Queries {
    pub fn start(cluster: Cluster) -> Self {
        let metadata = Query::new(cluster, "List topics", async |client| client.metadata(None).await);
        let extents = metadata.then("Read offsets", async |client, it| {
            Ok(offsets::extents(&client, Vec::from_iter(it.found().flat_map(|topic| topic.keys()))).await)
        });
        Self {
            metadata,
            extents,
            disks: metadata.then("Read sizes", async |client, it| Ok(log_dirs::disks(&client, &it, None).await)),
            writes: writes::follow(extents),
            tiered: metadata.then("Check for tiered storage", async |client, it| Ok(Tiered::read(&client, &it).await)),
            lags: metadata.then("Read lag", async |client, _| {
                let commits = lag::commits_listed(&client, &groups::list(&client).await?).await;
                Ok(lag::by_topic(&client, &commits, None).await)
            }),
        }
    }

    pub fn figures(self) -> Figures {
        let cluster = self.metadata.state.cluster;
        let no_lags = || self.lags.state.error.read().as_ref().map_or_else(Cell::loading, Cell::failed);
        Figures {
            cluster,
            moving: cluster.moving.get(),
            extents: self.extents.get(),
            sizes: self.disks.get().zip(self.tiered.get()),
            writes: self.writes.get(),
            lags: self.lags.get().ok_or_else(no_lags),
        }
    }
}

pub fn columns() -> Vec<Column> {
    vec![
        Column::wide("Name").vital(),
        Column::text("Health", 7).vital(),
        Column::number("Last write", 9).exported_last(),
        Column::aside("Records in", 8),
        Column::text("Groups", 8),
        Column::number("Worst lag", 6).vital(),
        Column::number("Partitions", 5),
        Column::number("Replicas", 5).minor(),
        Column::number("Records", 7).minor(),
        Column::number("On disk", 6),
    ]
}

impl Figures {
    pub fn row(&self, name: &Arc<str>, topic: &Result<Arc<Topic>, Error>) -> Arc<Row> {
        let link = Cell::link(name, self.cluster.href(Page::topic(name)));
        let topic = match topic {
            Ok(topic) => topic,
            Err(error) => return Row::new(name, [vec![link, Cell::failed(error)], vec![Cell::none(); 8]].concat()),
        };
        let (readers, worst) = match self.lags.as_ref().map(|lags| lags.get(name).into_iter().flatten()) {
            Ok(groups) => {
                let worst = groups.clone().map(|(_, lag)| lag).max_by_key(|lag| lag.sum).cloned().unwrap_or_default();
                (Cell::text(units::some_of(groups.map(|(id, _)| id))), Cell::total(Some(worst), Cell::count))
            }
            Err(excuse) => (excuse.clone(), excuse.clone()),
        };
        let rate = self.writes.as_ref().and_then(|writes| writes.topic_rate(topic)).unwrap_or(0.0);
        let size = self.sizes.as_ref().map(|(disks, tiered)| tiered.bound(name, disks.of_topic(topic)));
        let cells = vec![
            link,
            health(&self.moving, name, &topic.partitions),
            last_write(self.writes.as_ref().map(|writes| writes.last(topic))),
            // The busiest come first.
            Cell::trend(Metric::Written, name).order(-(rate * 1000.0) as i64),
            readers,
            worst,
            Cell::count(topic.partitions.len()),
            replicas(topic),
            Cell::total(self.extents.as_ref().map(|extents| offsets::records_in(topic, extents)), Cell::count),
            Cell::total(size, Cell::size),
        ];
        Row::new(name, cells)
    }
}
