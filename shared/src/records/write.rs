//! Making a record batch.

use super::{Codec, Data, NewRecord};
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
    let number = |out: &mut Vec<u8>, number: i64| varint::write(out, varint::zigzag(number));
    let data = |out: &mut Vec<u8>, data: Option<&Data>| {
        number(out, data.map_or(-1, |data| data.0.len() as i64));
        out.extend(data.map_or(&[][..], |data| &data.0));
    };
    let times = || records.iter().map(|record| record.timestamp.unwrap_or(-1));
    let (base_time, mut body) = (times().next().unwrap_or(-1), Vec::new());
    for ((delta, record), time) in (0..).zip(records).zip(times()) {
        let mut out = vec![0];
        number(&mut out, time.wrapping_sub(base_time));
        number(&mut out, delta);
        data(&mut out, record.key.as_ref());
        data(&mut out, record.value.as_ref());
        number(&mut out, record.headers.len() as i64);
        for header in &record.headers {
            data(&mut out, Some(&header.key));
            data(&mut out, header.value.as_ref());
        }
        data(&mut body, Some(&Data(out.into())));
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

/// The partition that Kafka's Java client picks for a key: murmur2, masked to 31 bits.
pub fn partition_for(key: &[u8], partitions: usize) -> i32 {
    ((murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff) as usize % partitions.max(1)) as i32
}
