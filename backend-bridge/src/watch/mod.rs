//! The watcher: it samples each cluster with no page open, keeps what it sees, and sends alerts.

mod alerts;
mod authors;
mod courier;
mod follow_ups;
mod memory;
mod messages;
pub mod simulation;
mod watcher;

use std::{
    collections::BTreeMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

pub use courier::send_test;
use kwire_shared::{bridge::Auth, health::metrics::Exposition, watch::api::Proposal};
pub use memory::Progress;
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    audit_log::AuditLog,
    auth,
    config::{Alert, ClusterConfig, Matter, Watching},
    native::{Reach, unix_ms},
    store::{self, Store, deliveries::Message},
};

const PRUNING: Duration = Duration::from_secs(60);

/// All that the watchers, the couriers and the routes share.
pub struct Watch {
    pub store: Store,
    pub settings: Watching,
    /// Where browsers find the console, with a slash at its end.
    console_url: String,
    /// This bridge, among those that share the store.
    bridge_id: String,
    /// For each watched cluster, how many samples this bridge has stored.
    samples: BTreeMap<String, AtomicU64>,
    /// Wakes the couriers.
    has_mail: Notify,
}

impl Watch {
    /// With personal sign-in the bridge holds no credentials, so such a cluster is not watched.
    pub fn new(store: Store, settings: Watching, clusters: &[ClusterConfig], console_url: String) -> io::Result<Self> {
        let watched = clusters.iter().filter(|cluster| cluster.auth() != Auth::Personal);
        let samples = watched.map(|cluster| (cluster.name.clone(), AtomicU64::new(0))).collect();
        // Whoever has the folder's lock is the only bridge, and need not wait for the lease of one that was killed.
        let bridge_id = if store.is_private() { "only".into() } else { auth::random()? };
        Ok(Self { store, settings, console_url, bridge_id, samples, has_mail: Notify::new() })
    }

    pub fn watched(&self) -> impl Iterator<Item = &String> {
        self.samples.keys()
    }

    fn receivers(&self, cluster: &str, matter: Matter) -> impl Iterator<Item = &Alert> {
        self.settings.alerts.iter().filter(move |alert| alert.clusters.admit(cluster) && alert.send.contains(&matter))
    }

    /// What its receivers are sent of a new proposal.
    pub fn announcements(&self, cluster: &str, proposal: &Proposal) -> Vec<Message> {
        let writer =
            |alert| messages::Writer { alert, cluster, console_url: &self.console_url, now_ms: proposal.unix_ms };
        self.receivers(cluster, Matter::Proposals).map(|alert| writer(alert).proposed(proposal)).collect()
    }

    /// A stop waits for `tasks`, so that a message on its way arrives and the leases are handed on.
    pub fn start(
        self: &Arc<Self>,
        clusters: Vec<Reach>,
        audit: &AuditLog,
        stopping: &CancellationToken,
        tasks: &TaskTracker,
    ) -> io::Result<()> {
        for reach in clusters.into_iter().filter(|it| self.samples.contains_key(&it.cluster.config.name)) {
            watcher::start(self.clone(), reach, audit.clone(), stopping.clone(), tasks.token())?;
        }
        for place in 0..self.settings.alerts.len() {
            tasks.spawn(courier::run(self.clone(), place, stopping.clone()));
        }
        tokio::spawn(self.clone().prune());
        Ok(())
    }

    async fn prune(self: Arc<Self>) {
        loop {
            let (now_ms, keep_ms) = (unix_ms(), self.settings.keep_ms);
            // The store logs a failure, and the next round makes up for it.
            let _ = self.store.write(move |db| store::prune(db, now_ms - keep_ms, now_ms)).await;
            tokio::time::sleep(PRUNING).await;
        }
    }

    /// Samples that are further apart than this have a gap between them.
    pub fn patience_ms(&self) -> i64 {
        2 * self.settings.interval_ms + 5000
    }

    pub fn add_metrics(&self, all: &mut Exposition) {
        all.add("kwire_store_writable", "Whether the store takes writes.", &[], u8::from(self.store.can_write()));
        for (cluster, samples) in &self.samples {
            let about = "The samples that this bridge has stored.";
            all.add("kwire_watcher_samples_total", about, &[("cluster", cluster)], samples.load(Relaxed));
        }
    }
}
