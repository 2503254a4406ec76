//! When a volume will be full.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Forecast;
use crate::{
    health::Snapshot,
    units::{duration, size},
    watch::Subject,
};

/// Traffic has a daily round, and retention frees what a day before wrote.
const WINDOW_MS: i64 = 24 * 3_600_000;
const LEAST_WINDOW_MS: i64 = 60_000;
const MAX_POINTS: usize = 200;
/// A forecast reaches at most this many times as far ahead as its history goes back.
const REACH: i64 = 50;

/// A time, and the bytes that were free.
type Point = (i64, i64);

/// By broker and path.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Disks(BTreeMap<i32, BTreeMap<String, Vec<Point>>>);

fn free_bytes(snapshot: &Snapshot) -> impl Iterator<Item = (i32, &String, i64)> {
    let dirs = snapshot.dirs.iter().flat_map(|(&id, dirs)| dirs.iter().flatten().map(move |dir| (id, dir)));
    dirs.filter(|(_, dir)| dir.failure.is_none()).filter_map(|(id, dir)| Some((id, &dir.path, dir.usable_bytes?)))
}

impl Disks {
    pub fn add(&mut self, snapshot: &Snapshot) {
        let now_ms = snapshot.unix_ms;
        for (id, path, free) in free_bytes(snapshot) {
            let points = self.0.entry(id).or_default().entry(path.clone()).or_default();
            // The points thin out as the history grows, and stay evenly spread over it.
            let span_ms = points.first().map_or(0, |first| now_ms - first.0);
            if points.last().is_none_or(|last| now_ms - last.0 >= span_ms / MAX_POINTS as i64) {
                points.push((now_ms, free));
            }
            if points.len() > 2 * MAX_POINTS {
                *points = points.iter().copied().step_by(2).collect();
            }
        }
        for dirs in self.0.values_mut() {
            dirs.values_mut().for_each(|points| points.retain(|(ms, _)| now_ms - ms <= WINDOW_MS));
            dirs.retain(|_, points| !points.is_empty());
        }
    }

    pub fn forecasts(&self, snapshot: &Snapshot) -> Vec<Forecast> {
        let forecast = |(id, path, free): (i32, &String, i64)| {
            let points = self.0.get(&id)?.get(path)?;
            let span_ms = Some(points.last()?.0 - points.first()?.0).filter(|&ms| ms >= LEAST_WINDOW_MS)?;
            let bytes_each_ms = filling(points)?;
            let left_ms = Some((free as f64 / bytes_each_ms) as i64).filter(|&ms| ms <= span_ms * REACH)?;
            let evidence = format!(
                "{path} has {} free, and has lost {} an hour over the last {}.",
                size(free),
                size((bytes_each_ms * 3_600_000.0) as i64),
                duration(span_ms)
            );
            let title = format!("A disk of broker {id} will be full in about {}", duration(left_ms));
            Some(Forecast {
                subject: Subject::Broker(id),
                due_ms: snapshot.unix_ms + left_ms,
                title,
                evidence,
                topics: <_>::default(),
            })
        };
        free_bytes(snapshot).filter_map(forecast).collect()
    }
}

/// Bytes each millisecond. Free space saws up and down as segments are deleted, so it is filling only if its lowest
/// point sinks from each third of the history to the next, and its highest too.
fn filling(points: &[Point]) -> Option<f64> {
    let (from_ms, to_ms) = (points.first()?.0, points.last()?.0);
    let third = |place: i64| {
        let own = || points.iter().filter(move |(ms, _)| (ms - from_ms) * 3 / (to_ms - from_ms + 1) == place);
        Some((*own().min_by_key(|point| point.1)?, own().map(|point| point.1).max()?))
    };
    let thirds = [third(0)?, third(1)?, third(2)?];
    let sinks = thirds.is_sorted_by(|(low, high), (next_low, next_high)| next_low.1 < low.1 && next_high < high);
    let (first, last) = (thirds[0].0, thirds[2].0);
    sinks.then(|| (first.1 - last.1) as f64 / (last.0 - first.0) as f64)
}
