//! When a disk will be full, and when a group will lose records, if things go on as they have.

mod disks;
mod losses;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Subject;
use crate::{
    client::Client,
    health::{Diagnosis, Snapshot},
};

/// Nothing further off is foretold.
const HORIZON_MS: i64 = 30 * 86_400_000;

/// Something that will go wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Forecast {
    pub subject: Subject,
    pub due_ms: i64,
    pub title: String,
    /// Whole sentences, with what it rests on.
    pub evidence: String,
    /// The topics among which a group's loss was looked for.
    #[serde(default)]
    pub topics: BTreeSet<String>,
}

/// What forecasts are made from. Only the part about disks is stored, since that takes a day to learn.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Forecaster {
    disks: disks::Disks,
    #[serde(skip)]
    losses: losses::Losses,
}

impl Forecaster {
    /// Takes in a sample.
    pub fn add(&mut self, snapshot: &Snapshot, diagnosis: &Diagnosis) {
        self.disks.add(snapshot);
        self.losses.add(snapshot, diagnosis);
    }

    /// Reads the time of a few groups' next records. Without that, only their least age is known.
    pub async fn look_at_records(&mut self, client: &Client) {
        self.losses.look_at_records(client).await;
    }

    /// The soonest first. `snapshot` is the last that was added.
    pub fn forecasts(&self, snapshot: &Snapshot) -> Vec<Forecast> {
        let mut all = [self.disks.forecasts(snapshot), self.losses.forecasts(snapshot)].concat();
        all.retain(|forecast| forecast.due_ms - snapshot.unix_ms <= HORIZON_MS);
        all.sort_by_key(|forecast| forecast.due_ms);
        all
    }
}
