//! Reads one chart.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use kwire_shared::{
    effect::{Access, Thing},
    health::Metric,
    watch::{
        Readings,
        api::{Chart, Line},
    },
};

use super::{SHARD_LINES, TIERS, frame::Frame, metric_of};
use crate::store::{Db, Stored, db::params, key};

const HIGHEST_LINES: usize = 5;
/// Of one name, the latest topics that have had it.
const MAX_NAMESAKES: i64 = 6;
/// About as many as a chart has pixels. A range with more is merged further.
const MAX_POINTS: i64 = 900;
/// The longest range that each tier but the last serves.
const SPANS_MS: [i64; 2] = [3 * 3_600_000, 3 * 86_400_000];

#[derive(Clone)]
pub struct Wanted {
    pub metric: Metric,
    /// Without it, the lines that peak highest in the range.
    pub name: Option<String>,
    pub from_ms: i64,
    pub to_ms: i64,
    pub now_ms: i64,
    /// The next sample is not missing until this long after the last.
    pub patience_ms: i64,
}

/// The frames of a tier that end after one time, and begin before another.
#[derive(Clone, Copy)]
struct Part {
    tier: i64,
    after_ms: i64,
    to_ms: i64,
}

pub fn chart(db: &mut Db, cluster: &str, wanted: &Wanted, access: &Access) -> Stored<Chart> {
    let mut chart = Chart::default();
    let Some((metric, highest)) = metric_of(wanted.metric) else { return Ok(chart) };
    let span_ms = wanted.to_ms - wanted.from_ms;
    let serves = |&place: &usize| span_ms <= SPANS_MS[place] && wanted.now_ms - wanted.from_ms <= TIERS[place].lasts_ms;
    let coarsest = (0..SPANS_MS.len()).find(serves).unwrap_or(SPANS_MS.len());

    // The newest samples are not merged yet, so finer tiers go on where a coarser one ends.
    let (mut parts, mut watched) = (Vec::new(), Vec::<Frame>::new());
    for tier in TIERS[..=coarsest].iter().rev() {
        let after_ms = watched.last().map_or(wanted.from_ms, |frame| frame.to_ms);
        let part = Part { tier: tier.number, after_ms, to_ms: wanted.to_ms };
        watched.extend(frames(db, cluster, highest, part)?);
        parts.push(part);
    }
    let step_ms = TIERS[coarsest].step_ms.max(if watched.len() as i64 > MAX_POINTS { span_ms / MAX_POINTS } else { 0 });
    (chart.step_ms, chart.gaps) = (step_ms, gaps(&watched, wanted));

    let sees = |name: &str| match wanted.metric {
        // With no name, it is the sum of all topics.
        Metric::Written => !name.is_empty() && access.sees(Thing::Topic, name),
        Metric::Disk => false,
        _ => access.sees(Thing::Group, name),
    };
    let ids = match (&wanted.name, wanted.metric) {
        (Some(name), _) if access.is_scoped() && !sees(name) => Vec::new(),
        (Some(name), _) => namesakes(db, cluster, metric, name)?,
        (None, _) if access.is_scoped() => highest_among(db, cluster, metric, &parts, sees)?,
        (None, Metric::Written) => [namesakes(db, cluster, metric, "")?, highest_of(&watched)].concat(),
        (None, _) => highest_of(&watched),
    };
    for id in ids {
        let mut own = Vec::new();
        for &part in &parts {
            own.extend(frames(db, cluster, id / SHARD_LINES, part)?.into_iter().filter_map(|frame| only(frame, id)));
        }
        let own = if step_ms > 0 { Frame::merged(&own, step_ms) } else { own };
        if !own.is_empty() {
            chart.lines.push(line(db, cluster, id, &own, wanted)?);
        }
    }
    // By name, so that a line keeps its colour from one refresh to the next.
    chart.lines.sort_by(|a, b| (&a.name, a.is_former).cmp(&(&b.name, b.is_former)));
    Ok(chart)
}

fn frames(db: &mut Db, cluster: &str, shard: i64, part: Part) -> Stored<Vec<Frame>> {
    // No frame is longer than this, which gives the index an end to stop at.
    let latest_ms = part.to_ms + 2 * TIERS[2].step_ms;
    let rows = db.rows(
        "SELECT shard, from_ms, to_ms, data FROM kwire_frames
         WHERE cluster = $1 AND tier = $2 AND shard = $3 AND to_ms > $4 AND to_ms <= $5 AND from_ms < $6 ORDER BY to_ms",
        params![cluster, part.tier, shard, part.after_ms, latest_ms, part.to_ms],
    )?;
    rows.iter().map(Frame::read).collect()
}

fn only(frame: Frame, id: i64) -> Option<Frame> {
    let reading = *frame.readings.iter().find(|reading| reading.id == id)?;
    Some(Frame { readings: vec![reading], ..frame })
}

fn namesakes(db: &mut Db, cluster: &str, metric: &str, name: &str) -> Stored<Vec<i64>> {
    let sql =
        "SELECT id FROM kwire_lines WHERE cluster = $1 AND metric = $2 AND name = $3 ORDER BY born_ms DESC LIMIT $4";
    Ok(db.rows(sql, params![cluster, metric, key(name), MAX_NAMESAKES])?.iter().map(|row| row.int(0)).collect())
}

/// The cluster's highest lines may all be hidden, so this reads the shards of those that are not.
fn highest_among(
    db: &mut Db,
    cluster: &str,
    metric: &str,
    parts: &[Part],
    sees: impl Fn(&str) -> bool,
) -> Stored<Vec<i64>> {
    let rows =
        db.rows("SELECT id, name FROM kwire_lines WHERE cluster = $1 AND metric = $2", params![cluster, metric])?;
    let (ids, mut own) =
        (BTreeSet::from_iter(rows.iter().filter(|row| sees(row.text(1))).map(|row| row.int(0))), Vec::new());
    for shard in BTreeSet::from_iter(ids.iter().map(|id| id / SHARD_LINES)) {
        for &part in parts {
            for mut frame in frames(db, cluster, shard, part)? {
                frame.readings.retain(|reading| ids.contains(&reading.id));
                own.push(frame);
            }
        }
    }
    Ok(highest_of(&own))
}

fn highest_of(watched: &[Frame]) -> Vec<i64> {
    let mut peaks = BTreeMap::<i64, i64>::new();
    for reading in watched.iter().flat_map(|frame| &frame.readings) {
        let peak = peaks.entry(reading.id).or_default();
        *peak = reading.peak.max(*peak);
    }
    let mut peaks = Vec::from_iter(peaks);
    peaks.sort_by_key(|&(_, peak)| Reverse(peak));
    peaks.into_iter().take(HIGHEST_LINES).map(|(id, _)| id).collect()
}

fn gaps(watched: &[Frame], wanted: &Wanted) -> Vec<(i64, i64)> {
    let (mut gaps, mut known_ms) = (Vec::new(), wanted.from_ms);
    for frame in watched {
        gaps.extend((frame.from_ms > known_ms).then_some((known_ms, frame.from_ms)));
        known_ms = known_ms.max(frame.to_ms);
    }
    let is_overdue = watched.is_empty() || wanted.now_ms - known_ms > wanted.patience_ms;
    gaps.extend((is_overdue && known_ms < wanted.to_ms).then_some((known_ms, wanted.to_ms)));
    gaps
}

fn line(db: &mut Db, cluster: &str, id: i64, frames: &[Frame], wanted: &Wanted) -> Stored<Line> {
    let found = db.first(
        "SELECT own.name, COUNT(later.id) FROM kwire_lines own LEFT JOIN kwire_lines later
         ON later.cluster = own.cluster AND later.metric = own.metric AND later.name = own.name AND later.born_ms > own.born_ms
         WHERE own.cluster = $1 AND own.id = $2 GROUP BY own.name",
        params![cluster, id],
    )?;
    let scale = if wanted.metric.is_counter() { Readings::RATE_SCALE as f64 } else { 1.0 };
    let point = |ms: i64, frame: &Frame| {
        let reading = frame.readings[0];
        (ms.clamp(wanted.from_ms, wanted.to_ms), reading.mean as f64 / scale, reading.peak as f64 / scale)
    };
    // A frame stands for the time before it, so a stretch begins where its first frame does.
    let stretch = |run: &[Frame]| {
        let beginning = (run[0].from_ms < run[0].to_ms).then(|| point(run[0].from_ms, &run[0]));
        beginning.into_iter().chain(run.iter().map(|frame| point(frame.to_ms, frame))).collect()
    };
    let mut line = Line::default();
    (line.name, line.is_former) = found.map(|row| (row.text(0).into(), row.int(1) > 0)).unwrap_or_default();
    line.stretches = frames.chunk_by(Frame::leads_to).map(stretch).collect();
    Ok(line)
}
