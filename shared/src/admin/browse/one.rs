//! The record at one offset.

use super::{Decoder, around::next_chunk};
use crate::{
    admin::{fetch::Sweep, offsets, plan::invalid},
    client::{Client, Error, Partition},
    records::{Found, Isolation},
    units::count,
};

/// The record, and whether a transaction that is still open comes at or before it. Where there is none, the error says
/// what became of it. The decoder has to show what is hidden.
pub async fn one(
    client: &Client,
    decoder: &impl Decoder,
    partition: &Partition,
    offset: i64,
) -> Result<(Found, bool), Error> {
    let Partition { topic, index } = partition;
    if client.topic(topic).await?.partition(*index).is_none() {
        return invalid(format!("{topic} has no partition {index}"));
    }
    let extent = async |isolation| {
        let extents = offsets::readable(client, [partition.clone()], isolation).await;
        extents.into_values().next().unwrap_or(Err(Error::Missing))
    };
    let (stable, whole) = futures::try_join!(extent(Isolation::Committed), extent(Isolation::Uncommitted))?;
    if offset < whole.start {
        return invalid(format!(
            "the record has been deleted: {partition} now starts at offset {}",
            count(whole.start)
        ));
    }
    if offset >= whole.end {
        return invalid(format!("there is no such record: the next in {partition} gets offset {}", count(whole.end)));
    }
    let is_unstable = offset >= stable.end;
    let isolation = if is_unstable { Isolation::Uncommitted } else { Isolation::Committed };
    let mut sweep = Sweep::new(client, topic, [(*index, offset..offset + 1)].into(), isolation, 64 << 10);
    let mut problems = Vec::new();
    while let Some((chunk, bytes)) = next_chunk(&mut sweep).await {
        let mut scanned = decoder.scan(chunk, bytes, 1).await?;
        if let Some(found) = scanned.found.pop() {
            return Ok((found, is_unstable));
        }
        problems.append(&mut scanned.problems);
    }
    let reason = problems.pop().or(sweep.notes.pop());
    invalid(reason.unwrap_or("there is no record at this offset any more. Compaction leaves such gaps".into()))
}
