//! The plans that were applied from this browser. They are kept by cluster id, since a name can come to mean another.

use kwire_shared::admin::history::{Entry, History, Unreadable};
use leptos::prelude::*;

use crate::{cluster::Cluster, storage::Slot};

fn slot(cluster: Cluster) -> Option<Slot> {
    Some(Slot::new(cluster, "kwire.plans.v1", &cluster.id.get()?))
}

pub fn open(cluster: Cluster) -> Result<(History, Unreadable), String> {
    cluster.history_changed.track();
    slot(cluster).and_then(|slot| slot.read()).map_or(Ok(Default::default()), |text| History::open(&text))
}

pub fn entries(cluster: Cluster) -> Vec<Entry> {
    open(cluster).map(|(history, _)| history.entries).unwrap_or_default()
}

/// Starts from what is stored, so that tabs keep each other's entries, and never writes over what it cannot read.
fn update(cluster: Cluster, change: impl FnOnce(&mut History)) -> Result<(), String> {
    let slot = untrack(|| slot(cluster)).ok_or("the cluster has not told its id yet")?;
    let (mut history, unreadable) =
        untrack(|| open(cluster)).map_err(|why| format!("the stored history cannot be read: {why}"))?;
    change(&mut history);
    slot.write(&history.write_with(&unreadable))?;
    cluster.history_changed.notify();
    Ok(())
}

/// An entry that cannot be stored is kept for as long as the page is open, so that its follow-up still happens.
pub fn put(cluster: Cluster, entry: Entry) -> Result<(), String> {
    let stored = update(cluster, |history| history.put(entry.clone()));
    cluster.unstored.update(|entries| {
        entries.retain(|other| other.unix_ms != entry.unix_ms);
        entries.splice(..0, stored.is_err().then_some(entry));
    });
    stored
}

/// The stored entries, and those that could not be stored.
pub fn all(cluster: Cluster) -> Vec<Entry> {
    let mut all = cluster.unstored.get();
    let stored = entries(cluster).into_iter().filter(|entry| all.iter().all(|it| it.unix_ms != entry.unix_ms));
    all.extend(Vec::from_iter(stored));
    all.sort_by_key(|entry| std::cmp::Reverse(entry.unix_ms));
    all
}

pub fn edit(cluster: Cluster, id: i64, change: impl FnOnce(&mut Entry)) {
    if let Some(mut entry) = untrack(|| all(cluster)).into_iter().find(|entry| entry.unix_ms == id) {
        change(&mut entry);
        // History says which entries are not stored.
        let _ = put(cluster, entry);
    }
}
