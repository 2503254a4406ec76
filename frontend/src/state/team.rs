//! Keeps the page in step with what the team shares: the watcher's state, mutes, and the plans that were applied.

use std::{collections::BTreeMap, sync::Arc};

use futures::{StreamExt, channel::mpsc, future::select};
use gloo_timers::future::sleep;
use kwire_shared::{
    admin::history::Entry,
    bridge::Role,
    effect::Demand,
    watch::api::{Decision, Mute, Paged, Proposal, SharedPlan, WatchState},
};
use leptos::prelude::*;

use crate::{
    platform::browser::{self, Failure},
    state::{
        cluster::Cluster,
        stored::{self, PERIOD, Polled},
        task::Task,
    },
};

/// Reads the watcher's state for as long as the current part of the page is there.
pub fn follow_watcher(cluster: Cluster) {
    Polled::new(cluster, || PERIOD, move || cluster.is_watched().then(|| read_state(cluster)));
}

pub async fn read_state(cluster: Cluster) -> Result<Arc<WatchState>, Failure> {
    let answer = stored::get::<WatchState>(stored::url(cluster, "watch", &[])).await.map(Arc::new);
    if let Ok(state) = &answer {
        // Measured once, so that the times of this page's samples never jump.
        cluster.skew_ms.update_value(|skew| _ = skew.get_or_insert(state.now_ms - browser::unix_ms()));
        cluster.team_mutes.maybe_update(|old| std::mem::replace(old, state.mutes.clone()) != *old);
    }
    cluster.watcher.set(Some(answer.clone()));
    answer
}

pub async fn put_mute(cluster: Cluster, mute: Mute) -> Result<(), Failure> {
    stored::put(stored::url(cluster, "mutes", &[]), &mute).await?;
    cluster.stored_changed.notify();
    Ok(())
}

/// `None` until the cluster has told its id, under which plans are kept.
pub fn plans_url(cluster: Cluster, route: &str, before: String) -> Option<String> {
    let id = cluster.id.get().filter(|_| cluster.is_watched())?;
    Some(stored::url(cluster, route, &[("id", id), ("before", before)]))
}

/// Tells the team that the plan which began at this time has been undone.
pub async fn note_undone(cluster: Cluster, began_ms: i64) {
    if let Some(url) = untrack(|| plans_url(cluster, &format!("plans/{began_ms}/undone"), String::new())) {
        // If that fails its Undo is still offered, and finds that the values have changed since.
        let _ = stored::post(url).await;
        cluster.stored_changed.notify();
    }
}

/// Shows a plan to those who have grants on what it was about.
pub async fn note_audience(cluster: Cluster, began_ms: i64, demand: Demand) {
    if let Some(url) = untrack(|| plans_url(cluster, &format!("plans/{began_ms}/audience"), String::new())) {
        // If that fails it is shown to fewer people, and to nobody who should not see it.
        let _ = stored::put(url, &demand).await;
    }
}

pub async fn propose(cluster: Cluster, proposal: &Proposal) -> Result<(), Failure> {
    stored::send::<Proposal>(proposals_url(cluster, "")?, proposal).await?;
    cluster.stored_changed.notify();
    Ok(())
}

pub async fn decide(cluster: Cluster, id: i64, decision: &Decision) -> Result<(), Failure> {
    let decided = stored::send(proposals_url(cluster, &format!("/{id}"))?, decision).await;
    cluster.stored_changed.notify();
    decided
}

fn proposals_url(cluster: Cluster, rest: &str) -> Result<String, Failure> {
    let url = untrack(|| plans_url(cluster, &format!("proposals{rest}"), String::new()));
    url.ok_or_else(|| Failure::Refused("the cluster has not told its id yet".into()))
}

/// Gives the store each entry that changes from now on, and takes back what the watcher has made of them.
pub fn share_plans(cluster: Cluster) {
    if cluster.role < Role::Operator {
        return;
    }
    Effect::new(move || {
        let Some(url) = plans_url(cluster, "plans", String::new()) else { return };
        let (mut poke, mut poked) = mpsc::channel(0);
        Effect::new(move || {
            cluster.plans();
            let _ = poke.try_send(());
        });
        // What this browser did before there was a store stays its own.
        let mut shared = BTreeMap::from_iter(entries(cluster).into_iter().map(|entry| (entry.unix_ms, entry)));
        Task::new().run(async move {
            loop {
                let failure = hand_in(cluster, &url, &mut shared).await.err();
                take_back(cluster, &url, &mut shared).await;
                cluster.unshared.maybe_update(|old| std::mem::replace(old, failure) != *old);
                cluster
                    .followed
                    .maybe_update(|followed| followed.is_none().then(|| followed.replace(Vec::new())).is_some());
                select(poked.next(), sleep(PERIOD)).await;
            }
        });
    });
}

fn entries(cluster: Cluster) -> Vec<Entry> {
    untrack(|| cluster.plans().entries())
}

/// `shared` has each entry as it was last given or taken.
async fn hand_in(cluster: Cluster, url: &str, shared: &mut BTreeMap<i64, Entry>) -> Result<(), Failure> {
    let mut given = Ok(());
    for entry in entries(cluster).into_iter().rev() {
        if shared.get(&entry.unix_ms) == Some(&entry) {
            continue;
        }
        match stored::put(url.into(), &entry).await {
            Ok(()) => {
                shared.insert(entry.unix_ms, entry);
                cluster.stored_changed.notify();
            }
            // One that is refused must not hold up the others.
            Err(failure) => given = Err(failure),
        }
    }
    given
}

async fn take_back(cluster: Cluster, url: &str, shared: &mut BTreeMap<i64, Entry>) {
    if entries(cluster).iter().all(|entry| entry.unfinished.is_none()) {
        return;
    }
    let Ok(team) = stored::get::<Paged<SharedPlan>>(url.into()).await else { return };
    let (person, own) = (cluster.viewer.person.get_value(), entries(cluster));
    let theirs = Vec::from_iter(team.items.into_iter().filter(|plan| plan.person == person));
    cluster.followed.set(Some(theirs.iter().filter(|plan| plan.is_followed).map(|plan| plan.entry.unix_ms).collect()));
    for SharedPlan { entry, .. } in theirs {
        let is_as_given = shared.get(&entry.unix_ms).is_some_and(|given| *given != entry && own.contains(given));
        if is_as_given {
            shared.insert(entry.unix_ms, entry.clone());
            untrack(|| cluster.plans().adopt(entry));
        }
    }
}
