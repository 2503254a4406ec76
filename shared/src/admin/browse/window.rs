//! Which offsets to read for the next page.

use std::collections::BTreeMap;

use super::{PAGE, page::Direction, span};
use crate::{
    admin::{fetch::Ranges, offsets},
    client::{Client, Partition},
};

/// Up to this many partitions, reading a page from each costs less than finding out which ones hold the page.
pub(super) const FEW_PARTITIONS: usize = 8;

/// The `count` offsets of each partition that are nearest to the page.
pub(super) fn of_each(unread: &Ranges, direction: Direction, count: i64) -> Ranges {
    unread.iter().map(|(&partition, range)| (partition, direction.nearest(range, count))).collect()
}

/// About `count` offsets in all, that are nearer in time than any other. The time that parts them from the rest is
/// found by halving, with ListOffsets, which moves no records. Only partitions that are still in doubt are asked.
pub(super) async fn by_time(client: &Client, topic: &str, unread: &Ranges, direction: Direction, count: i64) -> Ranges {
    let client = client.within(Client::TIMEOUT).retrying_for(std::time::Duration::from_secs(1));
    let keys = |ranges: &Ranges| {
        let open = ranges.iter().filter(|(_, range)| !range.is_empty());
        Vec::from_iter(open.map(|(&index, _)| Partition::new(topic, index)))
    };
    let newest = offsets::newest(&client, keys(unread)).await.into_values().flatten().flatten();
    const YEAR_MS: i64 = 365 * 86_400_000;
    let latest = newest.map(|it| it.unix_ms).max().unwrap_or(client.transport().unix_ms() + YEAR_MS);

    // The offsets from the time `early` up to the time `late`. The page's far edge is somewhere among them.
    let (mut doubt, mut early, mut late) = (unread.clone(), 0, latest.saturating_add(1));
    let mut time = early;
    loop {
        let sure = span(&direction.beside(unread, &doubt));
        if sure + span(&doubt) <= count + PAGE as i64 / 4 || late - early <= 1 || client.time_left().is_zero() {
            return with_ties(unread, &doubt, direction, count - sure);
        }
        // A partition that does not answer stays in doubt, and reading it will name the failure.
        let found = offsets::first_since(&client, keys(&doubt), time).await;
        let found = BTreeMap::from_iter(found.into_iter().filter_map(|(key, it)| Some((key.index, it.ok()?))));
        let (mut before, mut since) = (doubt.clone(), doubt.clone());
        for (partition, first) in &found {
            let Some(range) = doubt.get(partition) else { continue };
            let edge = first.map_or(range.end, |it| it.offset.clamp(range.start, range.end));
            before.insert(*partition, range.start..edge);
            since.insert(*partition, edge..range.end);
        }
        let holds_edge_since = match direction {
            Direction::Newer => sure + span(&before) < count,
            Direction::Older => sure + span(&since) >= count,
        };
        if holds_edge_since || time == early {
            // No record lies between the time that was asked for and the first one found.
            let firsts = found.iter().filter(|(partition, _)| !since[*partition].is_empty());
            let first_ms = firsts.filter_map(|(_, first)| Some(first.as_ref()?.unix_ms)).min();
            (doubt, early) = (if time == early { doubt } else { since }, first_ms.unwrap_or(time).max(time));
        } else {
            (doubt, late) = (before, time);
        }
        time = early.midpoint(late);
    }
}

/// What is sure to be on the page, and up to `wanted` of the doubtful offsets, from as few partitions as can be.
fn with_ties(unread: &Ranges, doubt: &Ranges, direction: Direction, wanted: i64) -> Ranges {
    // A few too many are all read, since they are in no order among themselves.
    let mut wanted = if span(doubt) <= wanted + PAGE as i64 / 4 { span(doubt) } else { wanted };
    let mut windows = direction.beside(unread, doubt);
    for (partition, window) in &mut windows {
        let tied = (doubt[partition].end - doubt[partition].start).clamp(0, wanted.max(0));
        wanted -= tied;
        *window = direction.nearest(&unread[partition], window.end - window.start + tied);
    }
    windows.retain(|_, window| !window.is_empty());
    windows
}
