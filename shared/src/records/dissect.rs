//! Record batches as nodes of a frame's tree.

use crate::wire::{
    Encoding::{self, Bytes, Int8, Int16, Int32, Int64, Uint32, Varint},
    Fault,
    Label::{Numbered, Part},
    Prefix, Problem, Scan, Scanner, Visitor, frame,
};

/// The offset and the length, which every format begins with.
const OVERHEAD: usize = 12;
const MAGIC_AT: usize = 16;

/// Reads the batches of a `records` field. The records of each stay one item, for [`records`] to read.
pub fn batches<V: Visitor>(scanner: &mut Scanner<V>) -> Scan {
    for index in 0.. {
        let rest = scanner.rest();
        if rest.is_empty() {
            break;
        }
        // A broker cuts a Fetch reply off at its byte limit, wherever that falls.
        if frame::int32(rest, 8).is_none_or(|length| i64::from(length) > (rest.len() - OVERHEAD) as i64) {
            scanner.raw(Part("partialBatch"), Bytes, rest.len())?;
        } else if let Some(0 | 1) = rest.get(MAGIC_AT) {
            scanner.section(Numbered("message", index), message)?;
        } else {
            scanner.section(Numbered("batch", index), batch)?;
        }
    }
    Ok(())
}

/// Reads the records of one batch, once they are decompressed.
pub fn records<V: Visitor>(scanner: &mut Scanner<V>, count: i64) -> Scan {
    (0..count).try_for_each(|index| scanner.section(Numbered("record", index as u32), record))?;
    scanner.finish()
}

/// What the `crc` field of a whole batch or message should hold, and the offset of that field in it.
pub fn checksum(batch: &[u8]) -> Option<(u32, usize)> {
    Some(match batch.get(MAGIC_AT)? {
        0 | 1 => (crc32fast::hash(&batch[MAGIC_AT..]), OVERHEAD),
        _ => (crc32c::crc32c(batch.get(MAGIC_AT + 5..)?), MAGIC_AT + 1),
    })
}

fn numbers<V: Visitor>(scanner: &mut Scanner<V>, fields: &[(&'static str, Encoding)]) -> Scan {
    fields.iter().try_for_each(|&(name, encoding)| scanner.number(Part(name), encoding).map(drop))
}

fn batch<V: Visitor>(scanner: &mut Scanner<V>) -> Scan {
    scanner.number(Part("baseOffset"), Int64)?;
    scanner.bounded(Part("batchLength"), Prefix::Int32, |scanner| {
        scanner.number(Part("partitionLeaderEpoch"), Int32)?;
        let magic = scanner.number(Part("magic"), Int8)?;
        if magic != 2 {
            return Err(Fault::at(
                scanner.offset() - 1,
                Problem::Other(format!("expected magic 0, 1 or 2, found {magic}")),
            ));
        }
        scanner.number(Part("crc"), Uint32)?;
        let attributes = scanner.number(Part("attributes"), Int16)?;
        numbers(scanner, &[("lastOffsetDelta", Int32), ("baseTimestamp", Int64), ("maxTimestamp", Int64)])?;
        numbers(
            scanner,
            &[("producerId", Int64), ("producerEpoch", Int16), ("baseSequence", Int32), ("recordCount", Int32)],
        )?;
        let name = if attributes & 7 == 0 { "records" } else { "compressedRecords" };
        scanner.raw(Part(name), Bytes, scanner.rest().len()).map(drop)
    })
}

fn record<V: Visitor>(scanner: &mut Scanner<V>) -> Scan {
    scanner.bounded(Part("length"), Prefix::Varint, |scanner| {
        numbers(scanner, &[("recordAttributes", Int8), ("timestampDelta", Varint), ("offsetDelta", Varint)])?;
        scanner.sized(Part("key"), Bytes, Prefix::Varint, true)?;
        scanner.sized(Part("value"), Bytes, Prefix::Varint, true)?;
        scanner.group(Part("headers"), Encoding::Array, Prefix::Varint, false, |scanner, count| {
            (0..count).try_for_each(|index| {
                scanner.section(Numbered("", index as u32), |scanner| {
                    scanner.sized(Part("key"), Encoding::String, Prefix::Varint, false)?;
                    scanner.sized(Part("value"), Bytes, Prefix::Varint, true).map(drop)
                })
            })
        })
    })
}

fn message<V: Visitor>(scanner: &mut Scanner<V>) -> Scan {
    scanner.number(Part("offset"), Int64)?;
    scanner.bounded(Part("messageSize"), Prefix::Int32, |scanner| {
        scanner.number(Part("crc"), Uint32)?;
        let magic = scanner.number(Part("magic"), Int8)?;
        let attributes = scanner.number(Part("attributes"), Int8)?;
        if magic == 1 {
            scanner.number(Part("timestamp"), Int64)?;
        }
        scanner.sized(Part("key"), Bytes, Prefix::Int32, true)?;
        let name = if attributes & 7 == 0 { "value" } else { "compressedMessages" };
        scanner.sized(Part(name), Bytes, Prefix::Int32, true).map(drop)
    })
}
