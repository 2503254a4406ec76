use crate::wire::varint;

/// An uncompressed batch of one record with no key, from a producer without idempotence.
pub fn single_record_batch(value: &[u8], unix_ms: i64) -> Vec<u8> {
    let sized = |bytes: &[u8]| {
        let mut out = Vec::new();
        varint::write(&mut out, varint::zigzag(bytes.len() as i64));
        [&out, bytes].concat()
    };
    // Attributes, both deltas and a null key come before the value, and no headers after it.
    let record = sized(&[&[0, 0, 0, 1], &sized(value)[..], &[0]].concat());
    let (attributes_and_last_delta, no_producer, time) = ([0; 6], [0xff; 14], unix_ms.to_be_bytes());
    let checked = [&attributes_and_last_delta[..], &time, &time, &no_producer, &1i32.to_be_bytes(), &record].concat();
    let batch = [&(-1i32).to_be_bytes()[..], &[2], &crc32c::crc32c(&checked).to_be_bytes(), &checked].concat();
    [&0i64.to_be_bytes()[..], &(batch.len() as i32).to_be_bytes(), &batch].concat()
}
