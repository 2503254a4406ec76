//! Sees the team's plans through with no page open: it notes when a reassignment has ended, and lifts its throttle.

use kwire_shared::{
    admin::history::Entry,
    client::Client,
    effect,
    watch::{Event, EventKind, api::SharedPlan},
};

use super::watcher::Watcher;
use crate::{
    native::unix_ms,
    store::{
        Stored, events,
        plans::{self, Scope},
    },
};

/// What the audit log and the history call it.
const NAME: &str = "(watcher)";
/// A page that is still applying a plan writes its entry far more often than this.
const DESERTED_MS: i64 = 2 * 60_000;

pub async fn advance(watcher: &Watcher, cluster_id: String) -> Stored {
    if watcher.cluster.config.read_only {
        return Ok(());
    }
    let scope = Scope { cluster: watcher.cluster.config.name.clone(), cluster_id };
    let own = scope.clone();
    for (plan, changed_ms) in watcher.watch.store.read(move |db| plans::followed(db, &own)).await? {
        // The entry came from a browser, and the watcher has the bridge's own rights. It sends nothing else.
        if plan.entry.only_lifts_throttles() && (!plan.entry.is_running || unix_ms() - changed_ms > DESERTED_MS) {
            see_through(watcher, scope.clone(), plan).await?;
        }
    }
    Ok(())
}

async fn see_through(watcher: &Watcher, scope: Scope, plan: SharedPlan) -> Stored {
    let client = watcher.client.begin("Follow up").retrying_for(std::time::Duration::from_secs(2));
    let (before, mut entry) = (plan.entry.clone(), plan.entry);
    if entry.watch(&client).await.is_err() {
        return Ok(());
    }
    let (applied, trouble) = entry.follow_up(&client).await;
    put_on_record(watcher, &client).await;
    if let Some(error) = trouble {
        tracing::warn!(cluster = scope.cluster, error = error.to_string(), "a throttle could not be lifted yet");
    }
    if entry == before && applied.is_empty() {
        return Ok(());
    }
    let storing = watcher.watch.store.write(move |db| {
        for lifting in &applied {
            tracing::info!(cluster = scope.cluster, after = ?before.title, "the watcher lifted a throttle");
            plans::put(db, &scope, Some(NAME), lifting, false, lifting.unix_ms)?;
            events::add(db, &scope.cluster, &event(&before, lifting))?;
        }
        // Somebody may have undone it or left it meanwhile.
        let unless_changed = |stored: &mut Entry| {
            if *stored == before {
                *stored = entry;
            }
        };
        plans::edit(db, plan.id, unless_changed)
    });
    storing.await
}

/// These frames passed no relay, so they are put in the audit log here.
async fn put_on_record(watcher: &Watcher, client: &Client) {
    let (audit, cluster) = (watcher.audit.of_watcher(NAME, &watcher.cluster.config.name), &watcher.cluster);
    for exchange in client.action().exchanges().iter().filter(|it| effect::writes(&it.request, it.kind)) {
        match (audit.intent(&exchange.request, exchange.kind, cluster).await, &exchange.reply) {
            (Ok(Some(intent)), Ok(reply)) => intent.settle(reply, exchange.kind).await,
            (Err(error), _) => tracing::error!(%error, "the lifting of a throttle is not on record"),
            _ => {}
        }
    }
}

fn event(cause: &Entry, lifting: &Entry) -> Event {
    let mut event = Event::new(EventKind::Watcher, lifting.unix_ms, lifting.unix_ms, "The watcher lifted a throttle");
    event.detail = format!("It was set for this plan, whose copying has ended: {}.", cause.title);
    event.changing(lifting.steps.iter().cloned())
}
