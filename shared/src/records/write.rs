//! Making a record batch.

use super::{Codec, NewRecord, Raw, Status, read::HEADER_BYTES};
use crate::wire::{frame::prefixed, varint};

/// Who writes a batch, and the number of its first record. By these a broker knows a batch that it has already.
#[derive(Clone, Copy)]
pub(crate) struct Sequence {
    pub producer: i64,
    pub epoch: i16,
    pub first: i32,
}

/// One batch, from a producer without idempotence.
pub fn write_batch(records: &[NewRecord], codec: Codec) -> std::io::Result<Vec<u8>> {
    write_batch_as(Sequence { producer: -1, epoch: -1, first: -1 }, records, codec)
}

pub(crate) fn write_batch_as(sequence: Sequence, records: &[NewRecord], codec: Codec) -> std::io::Result<Vec<u8>> {
    let times = || records.iter().map(|record| record.timestamp.unwrap_or(-1));
    let (base_time, mut body) = (times().next().unwrap_or(-1), Vec::new());
    for ((delta, record), time) in (0..).zip(records).zip(times()) {
        let [key, value] = [&record.key, &record.value].map(|part| part.as_ref().map(|it| &it.0[..]));
        let headers = record.headers.iter().map(|it| (&it.key.0[..], it.value.as_ref().map(|it| &it.0[..]))).collect();
        let raw = Raw { offset: delta, timestamp: Some(time), key, value, headers, status: Status::Data };
        write_record(&mut body, &raw, 0, base_time);
    }
    let count = records.len() as i32;
    let checked = [
        &(codec as i16).to_be_bytes()[..],
        &(count - 1).to_be_bytes(),
        &base_time.to_be_bytes(),
        &times().max().unwrap_or(-1).to_be_bytes(),
        &sequence.producer.to_be_bytes(),
        &sequence.epoch.to_be_bytes(),
        &sequence.first.to_be_bytes(),
        &count.to_be_bytes(),
        &codec.compress(&body)?,
    ]
    .concat();
    let (no_epoch, magic) = ([0xff; 4], [2]);
    let batch = [&no_epoch[..], &magic, &crc32c::crc32c(&checked).to_be_bytes(), &checked].concat();
    Ok([&0i64.to_be_bytes()[..], &prefixed(&batch)].concat())
}

/// Appends it to the records of a batch that begins at this offset and time.
pub(super) fn write_record(body: &mut Vec<u8>, raw: &Raw, base_offset: i64, base_time: i64) {
    let number = |out: &mut Vec<u8>, number: i64| varint::write(out, varint::zigzag(number));
    let data = |out: &mut Vec<u8>, data: Option<&[u8]>| {
        number(out, data.map_or(-1, |data| data.len() as i64));
        out.extend(data.unwrap_or_default());
    };
    let mut out = Vec::with_capacity(32 + raw.parts().map(|part| 5 + part.len()).sum::<usize>());
    out.push(0);
    number(&mut out, raw.timestamp.unwrap_or(-1).wrapping_sub(base_time));
    number(&mut out, raw.offset.wrapping_sub(base_offset));
    data(&mut out, raw.key);
    data(&mut out, raw.value);
    number(&mut out, raw.headers.len() as i64);
    for &(key, value) in &raw.headers {
        data(&mut out, Some(key));
        data(&mut out, value);
    }
    data(body, Some(&out));
}

/// Appends a batch with the header of `original` and these records, which are compressed by `codec` already.
pub(super) fn write_under(out: &mut Vec<u8>, original: &[u8], count: i32, codec: Codec, body: &[u8]) {
    const CODEC: u8 = 7;
    let start = out.len();
    out.extend(&original[..HEADER_BYTES]);
    out.extend(body);
    let batch = &mut out[start..];
    let length = batch.len() as i32 - 12;
    batch[8..12].copy_from_slice(&length.to_be_bytes());
    batch[22] = batch[22] & !CODEC | codec as u8;
    batch[57..HEADER_BYTES].copy_from_slice(&count.to_be_bytes());
    let crc = crc32c::crc32c(&batch[21..]);
    batch[17..21].copy_from_slice(&crc.to_be_bytes());
}

/// The partition that Kafka's Java client picks for a key: murmur2, masked to 31 bits.
pub fn partition_for(key: &[u8], partitions: usize) -> i32 {
    ((murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff) as usize % partitions.max(1)) as i32
}
