//! One row of values.

use std::{cmp::Reverse, collections::BTreeMap};

use super::SHARD_LINES;
use crate::store::{
    Db, StoreError, Stored,
    db::{Row, params},
};

/// How many of a metric's highest lines are noted.
const HIGHEST: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub id: i64,
    pub mean: i64,
    pub peak: i64,
}

/// The values of a stretch of time in which no sample is missing.
#[derive(Clone, Debug)]
pub struct Frame {
    pub from_ms: i64,
    pub to_ms: i64,
    pub readings: Vec<Reading>,
}

/// In postcard's varints: the line's place in its shard, the mean, and how far the peak is above that.
type Packed = Vec<(u64, i64, u64)>;

fn first_id(shard: i64) -> i64 {
    shard.max(0) * SHARD_LINES
}

pub fn first_after(db: &mut Db, cluster: &str, tier: i64, after_ms: i64) -> Stored<Option<i64>> {
    let sql = "SELECT MIN(to_ms) FROM kwire_frames WHERE cluster = $1 AND tier = $2 AND to_ms > $3";
    db.number(sql, params![cluster, tier, after_ms])
}

impl Frame {
    pub fn put(mut self, db: &mut Db, cluster: &str, tier: i64, shard: i64) -> Stored {
        if shard < 0 && self.readings.len() > HIGHEST {
            self.readings.select_nth_unstable_by_key(HIGHEST, |it| (Reverse(it.peak), it.id));
            self.readings.truncate(HIGHEST);
        }
        let pack = |it: &Reading| ((it.id - first_id(shard)) as u64, it.mean, it.peak.abs_diff(it.mean));
        let packed: Packed = self.readings.iter().map(pack).collect();
        let data = postcard::to_stdvec(&packed).map_err(|error| StoreError::Database(error.to_string()))?;
        // Two bridges' clocks can differ by enough to give the same time twice.
        let sql = "INSERT INTO kwire_frames VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING";
        db.run(sql, params![cluster, tier, shard, self.from_ms, self.to_ms, data])
    }

    /// From the columns `shard, from_ms, to_ms, data`.
    pub fn read(row: &Row) -> Stored<Self> {
        let packed: Packed = postcard::from_bytes(row.bytes(3)).map_err(|it| StoreError::Unreadable(it.to_string()))?;
        let unpack = |(place, mean, above): (u64, i64, u64)| Reading {
            id: first_id(row.int(0)).saturating_add_unsigned(place),
            mean,
            peak: mean.saturating_add_unsigned(above),
        };
        Ok(Self { from_ms: row.int(1), to_ms: row.int(2), readings: packed.into_iter().map(unpack).collect() })
    }

    pub fn leads_to(&self, next: &Self) -> bool {
        next.from_ms <= self.to_ms
    }

    /// Frames in order, as one for each step of time. A gap within a step parts it, so no gap is ever smoothed over.
    pub fn merged(frames: &[Self], step_ms: i64) -> Vec<Self> {
        let belong_together = |a: &Self, b: &Self| a.leads_to(b) && a.to_ms / step_ms == b.to_ms / step_ms;
        frames.chunk_by(belong_together).map(Self::merge).collect()
    }

    fn merge(run: &[Self]) -> Self {
        #[derive(Default)]
        struct Sum {
            weighted: i128,
            ms: i128,
            peak: i64,
        }
        let mut sums = BTreeMap::<i64, Sum>::new();
        for frame in run {
            let ms = i128::from((frame.to_ms - frame.from_ms).max(1));
            for reading in &frame.readings {
                let sum = sums.entry(reading.id).or_default();
                sum.weighted += i128::from(reading.mean) * ms;
                sum.ms += ms;
                sum.peak = sum.peak.max(reading.peak);
            }
        }
        let reading = |(id, sum): (i64, Sum)| Reading { id, mean: (sum.weighted / sum.ms) as i64, peak: sum.peak };
        Self {
            from_ms: run[0].from_ms,
            to_ms: run[run.len() - 1].to_ms,
            readings: sums.into_iter().map(reading).collect(),
        }
    }
}
