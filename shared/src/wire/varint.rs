//! Base-128 integers, least significant group first.

use super::Problem;

/// Reads a varint of at most `bits` bits, and gives it with its width in bytes.
#[inline]
pub fn read(bytes: &[u8], bits: u32) -> Result<(u64, usize), Problem> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate() {
        let shift = 7 * index as u32;
        if bits - shift < 8 && byte >> (bits - shift) != 0 {
            return Err(Problem::VarintTooLong { bits });
        }
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok((value, index + 1));
        }
    }
    Err(Problem::Short { expected: "a varint", needed: bytes.len() as u64 + 1, left: bytes.len() })
}

/// Appends an unsigned varint, in as few bytes as it takes.
pub fn write(out: &mut Vec<u8>, value: u64) {
    write_padded(out, value, 1);
}

/// Writes at least `width` bytes. Readers accept the padding, and some writers use it.
pub fn write_padded(out: &mut Vec<u8>, mut value: u64, mut width: usize) {
    while value >= 0x80 || width > 1 {
        out.push(value as u8 | 0x80);
        value >>= 7;
        width = width.saturating_sub(1);
    }
    out.push(value as u8);
}

/// A signed number as a varint holds it, so that small negative ones stay short.
pub fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// The inverse of [`zigzag`].
#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}
