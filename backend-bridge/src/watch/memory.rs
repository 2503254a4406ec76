//! What the watcher remembers from sample to sample, and what each sample adds to the store.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    io::{Read, Write},
    time::Duration,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use kwire_shared::{
    client::Client,
    health::{Diagnosis, Sample, Series, Snapshot, diagnose},
    units::duration,
    watch::{Episodes, Event, EventKind, Forecaster, GroupWatch, Inventory, LineKey, Readings, Settings, summarised},
};
use serde::{Deserialize, Serialize};

use super::{alerts::Alerting, authors::Authors, watcher::Watcher};
use crate::{
    native::unix_ms,
    store::{
        Db, StoreError, Stored,
        deliveries::{self, Message},
        events,
        kept::Kept,
        lease::Lease,
        lines::{self, LineIds},
        team,
    },
};

const RETRYING: Duration = Duration::from_secs(2);
/// The configs of so many topics are cheap enough for every sample. More are read less often.
const TOPICS_EACH_SAMPLE: usize = 500;
const LONGEST_SETTINGS_MS: i64 = 120_000;
/// What forecasts rest on is large and changes slowly.
const FORECASTER_MS: i64 = 5 * 60_000;

/// How far the watcher has come.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The last try, whether or not the cluster answered.
    pub sampled_ms: Option<i64>,
    pub read_ms: Option<i64>,
    settings_ms: Option<i64>,
    pub cluster_id: Option<String>,
    /// What the timeline cannot see.
    pub gaps: Vec<String>,
}

#[derive(Default)]
pub struct Memory {
    progress: Progress,
    series: Series,
    episodes: Episodes,
    inventory: Inventory,
    /// Of the inventory as it is stored.
    inventory_hash: u64,
    groups: GroupWatch,
    readings: Readings,
    forecaster: Forecaster,
    forecaster_ms: i64,
    alerting: Alerting,
    authors: Authors,
    line_ids: LineIds,
}

/// What one sample adds. It is stored in one transaction, so an alert is sent if and only if it is noted as told.
#[derive(Default)]
struct Additions {
    /// The time that the values stand for.
    span_ms: Option<(i64, i64)>,
    values: Vec<(LineKey, i64)>,
    events: Vec<Event>,
    messages: Vec<Message>,
    kept: Vec<(Kept<'static>, Vec<u8>)>,
}

impl Memory {
    pub fn load(db: &mut Db, cluster: &str) -> Stored<Self> {
        let mut window = Vec::new();
        if let Some(bytes) = Kept::Window.bytes(db, cluster)? {
            // Without it, the rules only have to learn again.
            let _ = GzDecoder::new(&bytes[..]).read_to_end(&mut window);
        }
        Ok(Self {
            progress: Kept::Progress.json(db, cluster)?,
            series: Series::unpack(&window),
            episodes: Kept::Episodes.json(db, cluster)?,
            inventory: Kept::Inventory.json(db, cluster)?,
            forecaster: Kept::Forecaster.json(db, cluster)?,
            ..Self::default()
        })
    }

    /// Takes one sample and stores it. Gives the cluster's id, or its name for want of one, if it could be read.
    pub async fn sample(&mut self, watcher: &Watcher, lease: &Lease) -> Stored<Option<String>> {
        let (watch, began_ms, mut additions) = (&watcher.watch, unix_ms(), Additions::default());
        let client = watcher.client.begin("Watch").retrying_for(RETRYING);
        let sample = Sample::read(&client, self.series.suspects()).await;
        client.clear_log();
        let now_ms = sample.as_ref().map_or_else(|_| unix_ms(), |sample| sample.snapshot.unix_ms);
        let since_ms = self.progress.sampled_ms.replace(now_ms);
        additions.events.extend(interruption(since_ms, began_ms, watch.patience_ms()));

        let diagnosis = match &sample {
            Ok(sample) => {
                // A slow sample is no gap.
                let due_ms = watch.settings.interval_ms + (now_ms - began_ms);
                let diagnosis = self.take_in(sample, due_ms, &mut additions)?;
                self.read_more(watcher, &sample.snapshot, &mut additions).await?;
                diagnosis
            }
            Err(error) => diagnose(Err(error), &self.series),
        };
        let cluster_id = sample.ok().map(|it| it.snapshot.metadata.cluster_id.unwrap_or_else(|| lease.cluster.clone()));

        let (cluster, mut turn) =
            (&lease.cluster, self.episodes.update(&diagnosis, since_ms.unwrap_or(now_ms), now_ms));
        let mutes = watch.store.read({
            let cluster = cluster.clone();
            move |db| team::mutes(db, &cluster, now_ms)
        });
        let mutes = mutes.await?;
        additions.messages = self.alerting.messages(watch, cluster, self.episodes.open(), &turn.ended, &mutes, now_ms);
        self.authors.find(&watch.store, cluster, &mut additions.events).await?;
        additions.events.append(&mut turn.events);
        additions.keep(Kept::Episodes, &self.episodes)?;
        additions.keep(Kept::Progress, &self.progress)?;

        let (lease, mut line_ids) = (lease.clone(), std::mem::take(&mut self.line_ids));
        let storing = watch.store.write(move |db| additions.store(db, &lease, &mut line_ids, now_ms).and(Ok(line_ids)));
        self.line_ids = storing.await?;
        Ok(cluster_id)
    }

    fn take_in(&mut self, sample: &Sample, due_ms: i64, additions: &mut Additions) -> Stored<Diagnosis> {
        let (snapshot, now_ms) = (&sample.snapshot, sample.snapshot.unix_ms);
        let mut since_ms = self.progress.read_ms.replace(now_ms);
        if self.progress.cluster_id != snapshot.metadata.cluster_id {
            self.progress.cluster_id.clone_from(&snapshot.metadata.cluster_id);
            (self.series, self.groups, self.forecaster, since_ms) = Default::default();
        }
        let joined_ms = since_ms.filter(|&ms| ms < now_ms && now_ms - ms <= 2 * due_ms + 5000);
        if joined_ms.is_none() {
            self.readings = Readings::default();
            self.episodes.resume(now_ms);
        }
        self.series.add(sample, due_ms);
        self.series.trim_to_rules();
        let diagnosis = diagnose(Ok(snapshot), &self.series);
        additions.events.extend(self.inventory.update(snapshot, since_ms.unwrap_or(now_ms)));
        additions.events.extend(self.groups.update(snapshot));
        additions.span_ms = Some((joined_ms.unwrap_or(now_ms), now_ms));
        additions.values = self.readings.take(snapshot, &self.series, &self.inventory);
        additions.kept.push((Kept::Window, window(&self.series).map_err(|it| StoreError::Unreadable(it.to_string()))?));
        self.forecaster.add(snapshot, &diagnosis);
        Ok(diagnosis)
    }

    /// What the rules do not need, and the timeline and the forecasts do.
    async fn read_more(&mut self, watcher: &Watcher, snapshot: &Snapshot, additions: &mut Additions) -> Stored {
        let (now_ms, interval_ms) = (snapshot.unix_ms, watcher.watch.settings.interval_ms);
        let client = |label: &str| -> Client { watcher.client.begin(label).retrying_for(RETRYING) };
        let samples_between = snapshot.metadata.topics.len().div_ceil(TOPICS_EACH_SAMPLE) as i64;
        let pause_ms = (samples_between * interval_ms).min(LONGEST_SETTINGS_MS) - interval_ms / 2;
        let since_ms = self.progress.settings_ms;
        if samples_between <= 1 || since_ms.is_none_or(|ms| !(0..pause_ms).contains(&(now_ms - ms))) {
            let settings = Settings::read(&client("Read settings"), snapshot).await;
            let hidden = snapshot.hidden_groups.iter().map(|error| format!("Topics or groups may be missing: {error}"));
            self.progress.gaps = settings.gaps.iter().cloned().chain(hidden).collect();
            self.progress.settings_ms = Some(now_ms);
            additions.events.extend(self.inventory.update_settings(settings, since_ms.unwrap_or(now_ms), now_ms));
        }
        let (inventory, mut hasher) = (serde_json::to_vec(&self.inventory)?, DefaultHasher::new());
        inventory.hash(&mut hasher);
        if std::mem::replace(&mut self.inventory_hash, hasher.finish()) != self.inventory_hash {
            additions.kept.push((Kept::Inventory, inventory));
        }

        self.forecaster.look_at_records(&client("Read next records")).await;
        additions.keep(Kept::Forecasts, &self.forecaster.forecasts(snapshot))?;
        if now_ms - self.forecaster_ms >= FORECASTER_MS {
            self.forecaster_ms = now_ms;
            additions.keep(Kept::Forecaster, &self.forecaster)?;
        }
        Ok(())
    }
}

/// The event of the watcher's own beginning, or of a gap in its work.
fn interruption(since_ms: Option<i64>, now_ms: i64, patience_ms: i64) -> Option<Event> {
    let Some(since_ms) = since_ms else {
        return Some(Event::new(EventKind::Watcher, now_ms, now_ms, "Watching began"));
    };
    let title = format!("Nothing was watched for {}", duration(now_ms - since_ms));
    let mut event = Event::new(EventKind::Watcher, since_ms, now_ms, title);
    event.detail = "No bridge ran, or the store took no writes. What is different since is listed as of now.".into();
    (now_ms - since_ms > patience_ms).then_some(event)
}

fn window(series: &Series) -> std::io::Result<Vec<u8>> {
    let mut out = GzEncoder::new(Vec::new(), Compression::fast());
    out.write_all(&series.pack())?;
    out.finish()
}

impl Additions {
    fn keep(&mut self, what: Kept<'static>, value: &impl Serialize) -> Stored {
        self.kept.push((what, serde_json::to_vec(value)?));
        Ok(())
    }

    fn store(self, db: &mut Db, lease: &Lease, line_ids: &mut LineIds, now_ms: i64) -> Stored {
        let cluster = &lease.cluster;
        lease.renew(db)?;
        if let Some(span_ms) = self.span_ms {
            let numbered = line_ids.number(db, cluster, &self.values, now_ms)?;
            lines::record(db, cluster, span_ms, &numbered)?;
        }
        lines::thin(db, cluster, now_ms)?;
        summarised(self.events).iter().try_for_each(|event| events::add(db, cluster, event))?;
        self.messages.iter().try_for_each(|message| deliveries::add(db, cluster, message, now_ms).map(drop))?;
        self.kept.into_iter().try_for_each(|(what, data)| what.put(db, cluster, data))
    }
}
