//! The records around a group's commit.

use super::{Decoder, MAX_KEPT_BYTES, Oddity, oddity};
use crate::{
    admin::{fetch::Sweep, offsets},
    client::{Client, Error, Partition},
    records::{Found, Isolation, Status},
    units::count,
};

/// Enough offsets to show what is usual, even where every other one is a transaction's marker.
const BEFORE: i64 = 20;
/// The default of `max.poll.records`. A consumer that commits after each poll is at most this far past its commit.
const AFTER: i64 = 500;

/// Some records before a commit, and those that a consumer is given next.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbourhood {
    /// In order, with none left out between the first and the last unless `notes` says so.
    pub records: Vec<Found>,
    /// The first record from the commit on that is not like the others.
    pub odd: Option<Oddity>,
    /// What could not be read.
    pub notes: Vec<String>,
}

/// Aborted records are among them if the decoder shows what is hidden, since a consumer may be reading those too.
pub async fn around(
    client: &Client,
    decoder: &impl Decoder,
    partition: &Partition,
    commit: i64,
) -> Result<Neighbourhood, Error> {
    let extents = offsets::readable(client, [partition.clone()], Isolation::Committed).await;
    let extent = extents.into_values().next().unwrap_or(Err(Error::Missing))?;
    let wanted = commit.saturating_sub(BEFORE).max(extent.start)..commit.saturating_add(AFTER).min(extent.end);
    let ranges = [(partition.index, wanted)].into();
    let mut sweep = Sweep::new(client, &partition.topic, ranges, Isolation::Committed, 256 << 10);
    let (mut records, mut notes, mut weight) = (Vec::new(), Vec::new(), 0);
    while let Some((chunk, bytes)) = next_chunk(&mut sweep).await {
        let (end, scanned) = (chunk.offsets.end, decoder.scan(chunk, bytes, usize::MAX).await?);
        scanned.stopped_at.into_iter().for_each(|offset| sweep.set(partition.index, offset..end));
        weight += scanned.found.iter().map(Found::weight).sum::<usize>();
        notes.extend(scanned.problems);
        records
            .extend(scanned.found.into_iter().filter(|it| matches!(it.record.status, Status::Data | Status::Aborted)));
        if weight > MAX_KEPT_BYTES / 4 && records.last().is_some_and(|last| last.record.offset >= commit) {
            break;
        }
    }
    notes.append(&mut sweep.notes);
    if commit < extent.start {
        notes.push(format!("the records before offset {} have been deleted", count(extent.start)));
    }
    Ok(Neighbourhood { odd: oddity::first(&records, commit), records, notes })
}

pub(super) async fn next_chunk(sweep: &mut Sweep) -> Option<(crate::records::Chunk, bytes::Bytes)> {
    loop {
        if let Some(chunk) = sweep.next().await?.pop() {
            return Some(chunk);
        }
    }
}
