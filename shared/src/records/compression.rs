//! The codecs of record batches.

use std::io::{Read, Write};

use lz4_flex::frame::{BlockMode, BlockSize, FrameEncoder, FrameInfo};
use serde::{Deserialize, Serialize};

const XERIAL: &[u8] = b"\x82SNAPPY\0";

/// What one batch may inflate to. A few kilobytes can claim gigabytes.
pub const MAX_INFLATED_BYTES: usize = 64 << 20;

/// How a batch's records are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Codec {
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

impl Codec {
    /// In the order of their codes.
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    /// From a batch's attributes.
    pub fn of(attributes: i64) -> Result<Self, String> {
        let id = attributes as usize & 7;
        Self::ALL.get(id).copied().ok_or_else(|| format!("no compression codec has the id {id}"))
    }

    /// As Kafka's configs spell it.
    pub fn name(self) -> &'static str {
        ["none", "gzip", "snappy", "lz4", "zstd"][self as usize]
    }

    /// In the framing that Kafka's clients read.
    pub fn compress(self, bytes: &[u8]) -> std::io::Result<Vec<u8>> {
        Ok(match self {
            Self::None => bytes.to_vec(),
            Self::Gzip => {
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                gzip.write_all(bytes)?;
                gzip.finish()?
            }
            Self::Snappy => {
                let mut out = [XERIAL, &1u32.to_be_bytes(), &1u32.to_be_bytes()].concat();
                for block in bytes.chunks(32 << 10) {
                    out.extend(crate::wire::frame::prefixed(&snap::raw::Encoder::new().compress_vec(block)?));
                }
                out
            }
            Self::Lz4 => {
                // Kafka cannot read a block that refers to the one before.
                let blocks = FrameInfo::new().block_mode(BlockMode::Independent).block_size(BlockSize::Max64KB);
                let mut lz4 = FrameEncoder::with_frame_info(blocks, Vec::new());
                lz4.write_all(bytes)?;
                lz4.finish()?
            }
            Self::Zstd => zrip::compress(bytes, 1).map_err(std::io::Error::other)?,
        })
    }

    /// Fails past the limit on a batch's size.
    pub fn inflate(self, bytes: &[u8]) -> Result<Vec<u8>, String> {
        self.inflate_within(bytes, MAX_INFLATED_BYTES)
    }

    pub(super) fn inflate_within(self, bytes: &[u8], limit: usize) -> Result<Vec<u8>, String> {
        let mut out = Vec::new();
        let inflated = match self {
            Self::None => return Ok(bytes.to_vec()),
            Self::Gzip => drain(flate2::read::MultiGzDecoder::new(bytes), &mut out, limit),
            Self::Snappy => snappy(bytes, &mut out, limit),
            Self::Lz4 => lz4(bytes, &mut out, limit),
            Self::Zstd => zstd(bytes, limit).map(|inflated| out = inflated),
        };
        inflated.map(|()| out).map_err(|problem| format!("the {} data {problem}", self.name()))
    }
}

/// Why compressed data does not inflate. It follows the codec's name.
#[derive(Debug, thiserror::Error)]
enum InflateError {
    #[error("is damaged: {0}")]
    Damaged(String),
    #[error("inflates past the limit of {} MiB", .0 >> 20)]
    TooLarge(usize),
}

fn damaged(error: impl std::fmt::Display) -> InflateError {
    InflateError::Damaged(error.to_string())
}

fn within_limit(length: usize, limit: usize) -> Result<(), InflateError> {
    if length > limit { Err(InflateError::TooLarge(limit)) } else { Ok(()) }
}

fn drain(decoder: impl Read, out: &mut Vec<u8>, limit: usize) -> Result<(), InflateError> {
    decoder.take((limit + 1 - out.len()) as u64).read_to_end(out).map_err(damaged)?;
    within_limit(out.len(), limit)
}

/// Java's clients put blocks in xerial's framing, and librdkafka writes one raw block.
fn snappy(bytes: &[u8], out: &mut Vec<u8>, limit: usize) -> Result<(), InflateError> {
    let mut block = |block: &[u8]| {
        let start = out.len();
        let end = start.saturating_add(snap::raw::decompress_len(block).map_err(damaged)?);
        within_limit(end, limit)?;
        out.resize(end, 0);
        snap::raw::Decoder::new().decompress(block, &mut out[start..]).map(drop).map_err(damaged)
    };
    let Some(mut rest) = bytes.strip_prefix(XERIAL).and_then(|rest| rest.get(8..)) else {
        return block(bytes);
    };
    while !rest.is_empty() {
        let split =
            rest.split_first_chunk().and_then(|(size, rest)| rest.split_at_checked(u32::from_be_bytes(*size) as usize));
        let (next, after) = split.ok_or_else(|| damaged("a block is cut short"))?;
        block(next)?;
        rest = after;
    }
    Ok(())
}

fn lz4(bytes: &[u8], out: &mut Vec<u8>, limit: usize) -> Result<(), InflateError> {
    // With magic 0, Kafka took the header's checksum over the wrong bytes (KIP-57), so it is worked out afresh.
    let checked = 4..if bytes.get(4).is_some_and(|flags| flags & 8 != 0) { 14 } else { 6 };
    let rest = bytes.get(checked.end + 1..).ok_or_else(|| damaged("its header is cut short"))?;
    let checksum = [(twox_hash::XxHash32::oneshot(0, &bytes[checked.clone()]) >> 8) as u8];
    drain(lz4_flex::frame::FrameDecoder::new(bytes[..checked.end].chain(&checksum[..]).chain(rest)), out, limit)
}

fn zstd(bytes: &[u8], limit: usize) -> Result<Vec<u8>, InflateError> {
    zrip::decompress_with_limit(bytes, limit).map_err(|error| match error {
        zrip::DecompressError::OutputTooSmall => InflateError::TooLarge(limit),
        error => damaged(error),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_that_inflates_past_the_limit_is_refused() {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&vec![0; 1 << 20]).unwrap();
        let bomb = gzip.finish().unwrap().repeat(65);
        assert_eq!(Codec::Gzip.inflate(&bomb).unwrap_err(), "the gzip data inflates past the limit of 64 MiB");
        let bomb = Codec::Zstd.compress(&vec![0; 1 << 20]).unwrap().repeat(65);
        assert_eq!(Codec::Zstd.inflate(&bomb).unwrap_err(), "the zstd data inflates past the limit of 64 MiB");
        assert!(Codec::Snappy.inflate(&[0xff, 0xff, 0xff, 0xff, 0x0f, 0]).unwrap_err().contains("past the limit"));
    }
}
