//! The plans that were applied from this browser. They are kept by cluster id, since a name can come to mean another.

use kwire_shared::admin::history::{Entry, History};
use leptos::prelude::*;

use crate::{browser, cluster::Cluster};

fn key(cluster: Cluster) -> Option<String> {
    Some(format!("kwire.plans.v1/{}", cluster.id.get()?))
}

pub fn read(cluster: Cluster) -> Result<History, String> {
    cluster.history_changed.track();
    key(cluster).and_then(|key| browser::stored(&key)).map_or(Ok(History::default()), |text| History::read(&text))
}

/// Starts from what is stored, so that tabs keep each other's entries, and never writes over what it cannot read.
pub fn update(cluster: Cluster, change: impl FnOnce(&mut History)) {
    if let (Some(key), Ok(mut history)) = untrack(|| (key(cluster), read(cluster))) {
        change(&mut history);
        browser::store(&key, &history.write());
        cluster.history_changed.notify();
    }
}

pub fn put(cluster: Cluster, entry: Entry) {
    update(cluster, |history| history.put(entry));
}

pub fn edit(cluster: Cluster, id: i64, change: impl FnMut(&mut Entry)) {
    update(cluster, |history| history.entries.iter_mut().filter(|entry| entry.unix_ms == id).for_each(change));
}
