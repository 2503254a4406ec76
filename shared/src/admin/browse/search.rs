//! Searches and tails: reading ranges to their ends.

use std::ops::ControlFlow;

use futures::{StreamExt, stream};

use super::{
    Decoder, PAGE, Progress, View,
    lane::{Lane, Round},
    page::Direction,
    span, window,
};
use crate::{
    admin::{fetch::Ranges, offsets},
    client::{Client, Error, Partition},
    records::Found,
};

/// A search from the newest reads back in steps of this many offsets at first.
const FIRST_STEP_BACK: i64 = 10_000;
const LONGEST_STEP_BACK: i64 = 1_280_000;

impl View {
    /// As [`Self::sweep`] over all that is behind the page, in steps from the newest. Once the caller has as many matches
    /// as it can keep, `report` gives the time of the oldest, and nothing older is read.
    pub async fn sweep_back(
        &self,
        client: &Client,
        decoder: &impl Decoder,
        mut report: impl AsyncFnMut(Vec<Found>, &Progress) -> Option<i64>,
    ) -> Result<(), Error> {
        let (mut unread, mut step) = (self.behind(), FIRST_STEP_BACK);
        let mut progress = Progress { notes: self.notes.clone(), ..Progress::default() };
        let mut oldest_wanted = None;
        while span(&unread) > 0 {
            unread.retain(|_, range| !range.is_empty());
            let windows = window::of_each(&unread, Direction::Older, (step / unread.len() as i64).max(PAGE as i64));
            Direction::Older.advance(&mut unread, &windows);
            let (later, before, mut matches) = (span(&unread), oldest_wanted, 0);
            let relay = async |found: Vec<Found>, progress: &Progress| {
                matches += found.len();
                oldest_wanted =
                    report(found, &Progress { remaining: progress.remaining + later, ..progress.clone() }).await;
                ControlFlow::Continue(())
            };
            let abandoned = self.sweep_on(client, decoder, windows, &mut progress, relay).await?;
            unread.retain(|partition, _| !abandoned.contains(partition));
            if let Some(time) = oldest_wanted.filter(|_| oldest_wanted != before) {
                let keys = Vec::from_iter(unread.keys().map(|&index| Partition::new(&*self.topic, index)));
                // A record of the very same time would not take the place of one that is kept.
                for (key, first) in offsets::at_time(&client.within(Client::TIMEOUT), keys, time + 1).await {
                    let Ok(first) = first else { continue };
                    unread.entry(key.index).and_modify(|it| it.start = it.start.max(first.unwrap_or(it.end)));
                }
            }
            // Each step fetches past its end, so short ones pay only where the page may soon be full.
            step = if matches < PAGE { LONGEST_STEP_BACK } else { LONGEST_STEP_BACK.min(step * 4) };
        }
        Ok(())
    }

    /// Reads `ranges` to their ends, and hands over the matches of each round. Little more is read while `report` waits.
    pub async fn sweep(
        &self,
        client: &Client,
        decoder: &impl Decoder,
        ranges: Ranges,
        report: impl AsyncFnMut(Vec<Found>, &Progress) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let mut progress = Progress { notes: self.notes.clone(), ..Progress::default() };
        self.sweep_on(client, decoder, ranges, &mut progress, report).await.map(drop)
    }

    /// Gives the partitions that had to be given up.
    async fn sweep_on(
        &self,
        client: &Client,
        decoder: &impl Decoder,
        ranges: Ranges,
        progress: &mut Progress,
        mut report: impl AsyncFnMut(Vec<Found>, &Progress) -> ControlFlow<()>,
    ) -> Result<Vec<i32>, Error> {
        let lanes = Lane::all(client, self, ranges);
        let mut standings = Vec::from_iter(lanes.iter().map(Lane::standing));
        let rounds = |(place, lane): (usize, Lane)| {
            let next = move |mut lane: Lane| async move { Some(((place, lane.next(decoder).await?), lane)) };
            Box::pin(stream::unfold(lane, next))
        };
        let mut rounds = stream::select_all(lanes.into_iter().enumerate().map(rounds));
        while let Some((place, round)) = rounds.next().await {
            let Round { found, seen, bytes, notes, standing } = round?;
            standings[place] = standing;
            progress.seen += seen;
            progress.bytes += bytes;
            progress.notes.extend(notes);
            progress.notes.truncate(100);
            progress.remaining = standings.iter().fold(0, |sum: i64, it| sum.saturating_add(it.remaining));
            progress.trouble = standings.iter().find_map(|it| it.trouble.clone());
            if report(found, progress).await.is_break() {
                break;
            }
        }
        Ok(standings.into_iter().flat_map(|it| it.abandoned).collect())
    }
}
