//! Record batches. The checksum is put right, or nothing would get past it.
#![no_main]

use std::ops::ControlFlow;

use kwire_shared::records::{self, Chunk};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut batch = input.to_vec();
    if let Some(length) = batch.len().checked_sub(12) {
        batch[8..12].copy_from_slice(&(length as u32).to_be_bytes());
    }
    if let Some(slot) = records::checksum(&batch).and_then(|(due, at)| Some((due, batch.get_mut(at..at + 4)?))) {
        slot.1.copy_from_slice(&slot.0.to_be_bytes());
    }
    let chunk = Chunk { partition: 0, offsets: i64::MIN..i64::MAX, aborted: vec![(0, 1)] };
    for bytes in [input, &batch] {
        records::next_offset(bytes);
        records::read(bytes, &chunk, |_| ControlFlow::Continue(()));
    }
});
