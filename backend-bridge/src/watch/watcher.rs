//! One cluster's watcher. The client is single-threaded, so each has a thread of its own.

use std::{
    convert::Infallible,
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use kwire_shared::client::Client;
use tokio::{
    select,
    time::{MissedTickBehavior, interval, sleep},
};
use tokio_util::{sync::CancellationToken, task::task_tracker::TaskTrackerToken};

use super::{Watch, follow_ups, memory::Memory};
use crate::{
    audit_log::AuditLog,
    native::Reach,
    store::{Stored, lease::Lease},
    upstream::Cluster,
};

/// How often the lease is renewed, or asked for.
const LEASE_PERIOD: Duration = Duration::from_secs(5);

pub struct Watcher {
    pub watch: Arc<Watch>,
    pub cluster: Arc<Cluster>,
    pub client: Client,
    pub audit: AuditLog,
}

pub fn start(
    watch: Arc<Watch>,
    reach: Reach,
    audit: AuditLog,
    stopping: CancellationToken,
    running: TaskTrackerToken,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let watching = async move |reach: Reach| {
        Watcher { watch, cluster: reach.cluster.clone(), client: reach.client(), audit }.run(stopping).await;
        drop(running);
    };
    let thread = std::thread::Builder::new().name("watcher".into());
    thread.spawn(move || tokio::task::LocalSet::new().block_on(&runtime, watching(reach))).map(drop)
}

impl Watcher {
    async fn run(&self, stopping: CancellationToken) {
        let mut held = None;
        let leading = async {
            loop {
                if let Ok(Some(lease)) = self.take_lease().await {
                    held = Some(lease.clone());
                    let Err(error) = select! { it = self.sample_on(&lease) => it, it = self.renew_on(&lease) => it };
                    tracing::warn!(cluster = self.cluster.config.name, %error, "watching has stopped, and is tried again");
                    // A full disk must not have the brokers asked more often than usual.
                    sleep(self.interval().saturating_sub(LEASE_PERIOD)).await;
                }
                sleep(LEASE_PERIOD).await;
            }
        };
        stopping.run_until_cancelled(leading).await;
        if let Some(lease) = held {
            let _ = self.watch.store.write(move |db| lease.give_up(db)).await;
        }
    }

    fn interval(&self) -> Duration {
        Duration::from_millis(self.watch.settings.interval_ms as u64)
    }

    async fn take_lease(&self) -> Stored<Option<Lease>> {
        let (store, cluster, bridge) =
            (&self.watch.store, self.cluster.config.name.clone(), self.watch.bridge_id.clone());
        let lease = store.write(move |db| Lease::take(db, &cluster, &bridge)).await?;
        if lease.is_none() {
            // The bridge that holds it has just been writing.
            store.note_written();
        }
        Ok(lease)
    }

    async fn renew_on(&self, lease: &Lease) -> Stored<Infallible> {
        loop {
            sleep(LEASE_PERIOD).await;
            let lease = lease.clone();
            self.watch.store.write(move |db| lease.renew(db)).await?;
        }
    }

    /// After any failure of the store, all is loaded from it again. So what is remembered is always what was stored.
    async fn sample_on(&self, lease: &Lease) -> Stored<Infallible> {
        let cluster = lease.cluster.clone();
        let mut memory = self.watch.store.read(move |db| Memory::load(db, &cluster)).await?;
        let mut ticks = interval(self.interval());
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let cluster_id = memory.sample(self, lease).await?;
            self.watch.store.note_written();
            self.watch.has_mail.notify_waiters();
            self.watch.samples[&self.cluster.config.name].fetch_add(1, Relaxed);
            if let Some(cluster_id) = cluster_id {
                follow_ups::advance(self, cluster_id).await?;
            }
            self.client.clear_log();
        }
    }
}
