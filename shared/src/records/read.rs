//! Records as a consumer sees them, without copying what is not wanted.

use std::{
    collections::BTreeSet,
    ops::{ControlFlow, Range},
};

use serde::{Deserialize, Serialize};

use super::{Codec, Header, MAX_INFLATED_BYTES, Record, Status, checksum};
use crate::wire::{
    Encoding::{self, Int8, Int16, Int32, Int64, Varint},
    Label, Prefix, Scan, Scanner, frame,
};

/// What a batch of magic 2 has before its records.
pub(super) const HEADER_BYTES: usize = 61;

/// What is to be read from one partition's part of a Fetch reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    pub partition: i32,
    /// A batch can begin before the offset that was asked for.
    pub offsets: Range<i64>,
    /// The first offset and the producer of each aborted transaction.
    pub aborted: Vec<(i64, i64)>,
}

/// A record whose parts still lie in its batch.
#[derive(Clone, Debug)]
pub struct Raw<'a> {
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: Vec<(&'a [u8], Option<&'a [u8]>)>,
    pub status: Status,
}

impl<'a> Raw<'a> {
    /// Its key, its value, and the names and values of its headers, but for those that are null.
    pub fn parts(&self) -> impl Iterator<Item = &'a [u8]> {
        let headers = self.headers.iter().flat_map(|&(key, value)| [Some(key), value]);
        [self.key, self.value].into_iter().chain(headers).flatten()
    }

    /// Copies it out of its batch.
    pub fn to_record(&self, partition: i32) -> Record {
        let headers = self.headers.iter().map(|&(key, value)| Header { key: key.into(), value: value.map(Into::into) });
        let Self { offset, timestamp, key, value, status, .. } = *self;
        Record {
            partition,
            offset,
            timestamp,
            key: key.map(Into::into),
            value: value.map(Into::into),
            headers: headers.collect(),
            status,
        }
    }
}

/// The offset after the last whole batch. It goes by the header, since compaction can take a batch's last records.
pub fn next_offset(records: &[u8]) -> Option<i64> {
    span(whole(records).last()?)?.1.checked_add(1)
}

/// Shows each record in the chunk's range to `see`. A batch that cannot be read is skipped, and is named in the result.
pub fn read(records: &[u8], chunk: &Chunk, mut see: impl FnMut(&Raw) -> ControlFlow<()>) -> Vec<String> {
    let mut pending = chunk.aborted.clone();
    pending.sort_by_key(|&(first, _)| std::cmp::Reverse(first));
    let (mut aborting, mut problems, mut is_done) = (BTreeSet::new(), Vec::new(), false);
    for batch in whole(records) {
        let Some((first, last)) = span(batch) else { continue };
        if is_done || (batch[16] == 2 && first >= chunk.offsets.end) {
            break;
        }
        while let Some((_, producer)) = pending.pop_if(|(begins, _)| *begins <= last) {
            aborting.insert(producer);
        }
        let mut wanted = |raw: &Raw| is_done = is_done || (chunk.offsets.contains(&raw.offset) && see(raw).is_break());
        let read = match batch {
            _ if is_damaged(batch) => Err(BatchError::Checksum),
            _ if batch[16] == 2 => current(batch, &mut aborting, MAX_INFLATED_BYTES, &mut |raw, _| wanted(raw)),
            _ => legacy(batch, &mut wanted),
        };
        let offsets = if first == last { format!("offset {first}") } else { format!("offsets {first} to {last}") };
        problems.extend(
            read.err().map(|why| format!("the batch at {offsets} of partition {} was skipped: {why}", chunk.partition)),
        );
    }
    problems
}

/// Why a batch is skipped.
#[derive(Debug, thiserror::Error)]
pub(super) enum BatchError {
    #[error("its CRC does not match")]
    Checksum,
    #[error("its header is cut short")]
    ShortHeader,
    #[error("no format has the magic {0}")]
    Magic(u8),
    #[error("it wraps no message")]
    EmptyWrapper,
    #[error("{0}")]
    Compression(String),
    #[error("{}", .0.problem)]
    Record(Box<crate::wire::Fault>),
}

/// The place of each whole batch whose CRC does not match, from 0.
pub(crate) fn damaged(records: &[u8]) -> impl Iterator<Item = usize> {
    whole(records).enumerate().filter(|(_, batch)| is_damaged(batch)).map(|(place, _)| place)
}

/// Whether it has the magic 2, and all of that header.
pub(super) fn is_current(batch: &[u8]) -> bool {
    batch.len() >= HEADER_BYTES && batch[16] == 2
}

/// Whether it holds markers, which only brokers write.
pub(super) fn is_control(batch: &[u8]) -> bool {
    is_current(batch) && batch[22] & 0x20 != 0
}

pub(super) fn is_damaged(batch: &[u8]) -> bool {
    checksum(batch).is_some_and(|(due, at)| frame::int32(batch, at) != Some(due as i32))
}

/// A broker cuts its reply off at a byte limit, so the last batch may be a part of one.
pub(super) fn whole(mut records: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = usize::try_from(frame::int32(records, 8)?).ok().filter(|&length| length > 4)?;
        records.split_off(..length.checked_add(12)?)
    })
}

/// Its first offset and its last.
pub(super) fn span(batch: &[u8]) -> Option<(i64, i64)> {
    let first = i64::from_be_bytes(*batch.first_chunk()?);
    Some((first, if batch[16] == 2 { first.checked_add(frame::int32(batch, 23)?.into())? } else { first }))
}

/// The scanner, for values that nobody will ask the names of.
struct Fields<'a>(Scanner<'a, ()>);

impl<'a> Fields<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        // `()` takes no memory, so nothing leaks.
        Self(Scanner::new(bytes, 0..bytes.len(), Box::leak(Box::new(()))))
    }

    #[inline(always)]
    fn number(&mut self, encoding: Encoding) -> Scan<i64> {
        self.0.number(Label::Part("record"), encoding)
    }

    #[inline(always)]
    fn bytes(&mut self, prefix: Prefix) -> Scan<Option<&'a [u8]>> {
        self.0.sized(Label::Part("record"), Encoding::Bytes, prefix, true)
    }
}

/// Shows each record of a batch of magic 2, with its bytes after their length. `limit` is what it may inflate to.
pub(super) fn current(
    batch: &[u8],
    aborting: &mut BTreeSet<i64>,
    limit: usize,
    see: &mut impl FnMut(&Raw, &[u8]),
) -> Result<(), BatchError> {
    let (head, body) = batch.split_at_checked(HEADER_BYTES).ok_or(BatchError::ShortHeader)?;
    let at = |at: usize, encoding| Fields::new(&head[at..]).number(encoding).unwrap_or_default();
    let (base, attributes, producer) = (at(0, Int64), at(21, Int16), at(43, Int64));
    let (base_time, append_time) = (at(27, Int64), (attributes & 8 != 0).then(|| at(35, Int64)));
    let is_aborted = attributes & 0x10 != 0 && aborting.contains(&producer);
    let inflated = inflate(attributes, body, limit)?;
    let mut records = Fields::new(inflated.as_deref().unwrap_or(body));
    let each = |_| -> Scan {
        let bytes = records.bytes(Prefix::Varint)?.unwrap_or_default();
        let mut record = Fields::new(bytes);
        let (_, time, delta) = (record.number(Int8)?, record.number(Varint)?, record.number(Varint)?);
        let (key, value, mut headers) = (record.bytes(Prefix::Varint)?, record.bytes(Prefix::Varint)?, Vec::new());
        for _ in 0..record.number(Varint)? {
            headers.push((record.bytes(Prefix::Varint)?.unwrap_or_default(), record.bytes(Prefix::Varint)?));
        }
        let status = match (is_control(batch), key.and_then(|key| frame::int16(key, 2))) {
            (false, _) if is_aborted => Status::Aborted,
            (false, _) => Status::Data,
            (true, Some(0)) => {
                aborting.remove(&producer);
                Status::AbortMarker
            }
            (true, Some(1)) => Status::CommitMarker,
            (true, _) => Status::OtherControl,
        };
        let timestamp = Some(append_time.unwrap_or(base_time.wrapping_add(time))).filter(|&time| time >= 0);
        see(&Raw { offset: base.wrapping_add(delta), timestamp, key, value, headers, status }, bytes);
        Ok(())
    };
    (0..at(57, Int32)).try_for_each(each).map_err(BatchError::Record)
}

/// `None` where the attributes say that the bytes are not compressed.
fn inflate(attributes: i64, bytes: &[u8], limit: usize) -> Result<Option<Vec<u8>>, BatchError> {
    match Codec::of(attributes).map_err(BatchError::Compression)? {
        Codec::None => Ok(None),
        codec => codec.inflate_within(bytes, limit).map(Some).map_err(BatchError::Compression),
    }
}

/// A message of magic 0 or 1, and its attributes.
fn message(bytes: &[u8]) -> Result<(Raw<'_>, i64), BatchError> {
    let mut fields = Fields::new(bytes);
    let mut read = || -> Scan<_> {
        let (offset, _size_and_crc) = (fields.number(Int64)?, fields.number(Int64)?);
        let (magic, attributes) = (fields.number(Int8)?, fields.number(Int8)?);
        let timestamp = (magic == 1).then(|| fields.number(Int64)).transpose()?.filter(|&time| time >= 0);
        let (key, value) = (fields.bytes(Prefix::Int32)?, fields.bytes(Prefix::Int32)?);
        Ok((Raw { offset, timestamp, key, value, headers: Vec::new(), status: Status::Data }, attributes))
    };
    match bytes[16] {
        0 | 1 => read().map_err(BatchError::Record),
        magic => Err(BatchError::Magic(magic)),
    }
}

pub(super) fn legacy(bytes: &[u8], see: &mut impl FnMut(&Raw)) -> Result<(), BatchError> {
    let (outer, attributes) = message(bytes)?;
    let Some(inflated) = inflate(attributes, outer.value.unwrap_or_default(), MAX_INFLATED_BYTES)? else {
        see(&outer);
        return Ok(());
    };
    // The wrapper has the last offset. Inside it, magic 1 counts from 0, and magic 0 has the real ones (KIP-31).
    let shift = outer.offset.wrapping_sub(next_offset(&inflated).ok_or(BatchError::EmptyWrapper)? - 1);
    whole(&inflated).try_for_each(|inner| {
        let (inner, _) = message(inner)?;
        let timestamp = if attributes & 8 != 0 { outer.timestamp } else { inner.timestamp };
        see(&Raw { offset: inner.offset.wrapping_add(shift), timestamp, ..inner });
        Ok(())
    })
}
