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

/// Blocks go straight into `out`, which takes a quarter less time than the library's reader of frames. The frame's own
/// checksums are passed over: the batch has one, and with magic 0 Kafka got the header's wrong (KIP-57).
fn lz4(bytes: &[u8], out: &mut Vec<u8>, limit: usize) -> Result<(), InflateError> {
    const INDEPENDENT: u8 = 0x20;
    const BLOCK_CHECKSUMS: u8 = 0x10;
    const CONTENT_SIZE: u8 = 8;
    const STORED: u32 = 1 << 31;
    const MAX_RATIO: usize = 255;
    let cut_short = || damaged("it is cut short");
    let [0x04, 0x22, 0x4d, 0x18, flags, sizes, ref rest @ ..] = *bytes else { return Err(damaged("it is no frame")) };
    let mut rest = rest.get(if flags & CONTENT_SIZE != 0 { 9 } else { 1 }..).ok_or_else(cut_short)?;
    let block_bytes = 256 << (2 * (sizes >> 4 & 7));
    out.reserve(limit.min(4 * bytes.len()));
    loop {
        let (size, after) = rest.split_first_chunk().ok_or_else(cut_short)?;
        let size = u32::from_le_bytes(*size);
        if size == 0 {
            return Ok(());
        }
        let (block, after) = after.split_at_checked((size & !STORED) as usize).ok_or_else(cut_short)?;
        rest = after.get(if flags & BLOCK_CHECKSUMS != 0 { 4 } else { 0 }..).ok_or_else(cut_short)?;
        if size & STORED != 0 {
            out.extend(block);
        } else {
            let start = out.len();
            out.resize(start + block.len().saturating_mul(MAX_RATIO).min(block_bytes), 0);
            let (earlier, room) = out.split_at_mut(start);
            let length = match flags & INDEPENDENT {
                0 => lz4_flex::block::decompress_into_with_dict(block, room, earlier),
                _ => lz4_flex::block::decompress_into(block, room),
            };
            out.truncate(start + length.map_err(damaged)?);
        }
        within_limit(out.len(), limit)?;
    }
}

fn zstd(bytes: &[u8], limit: usize) -> Result<Vec<u8>, InflateError> {
    #[cfg(not(target_arch = "wasm32"))]
    if let Some(inflated) = libzstd(bytes, limit) {
        return Ok(inflated);
    }
    let usual = usual_room(bytes, limit);
    let mut inflated = zrip::decompress_with_limit(bytes, usual);
    if usual < limit && matches!(inflated, Err(zrip::DecompressError::OutputTooSmall)) {
        // Grown by doubling, it would take twice its size from a page's memory, which never shrinks.
        let mut out = Vec::with_capacity(limit);
        inflated = zrip::DecompressContext::new().decompress_into_with_limit(bytes, &mut out, limit).map(|_| out);
    }
    inflated.map_err(|error| match error {
        zrip::DecompressError::OutputTooSmall => InflateError::TooLarge(limit),
        error => damaged(error),
    })
}

/// Enough for all but batches that inflate unusually far.
fn usual_room(bytes: &[u8], limit: usize) -> usize {
    limit.min(bytes.len().saturating_mul(16).saturating_add(1 << 20))
}

/// It is a fifth faster, and is not built for browsers. What is damaged or inflates unusually far is left to zrip, so
/// that every host says the same of it.
#[cfg(not(target_arch = "wasm32"))]
fn libzstd(bytes: &[u8], limit: usize) -> Option<Vec<u8>> {
    thread_local! {
        static CONTEXT: std::cell::RefCell<zstd_safe::DCtx<'static>> = <_>::default();
    }
    let mut out = Vec::with_capacity(usual_room(bytes, limit));
    CONTEXT.with_borrow_mut(|context| context.decompress(&mut out, bytes)).ok().map(|_| out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lz4_is_read_with_each_option_of_its_frame() {
        let noise = (0..100_000u32).map(|n| (n.wrapping_mul(n).wrapping_mul(2_654_435_761) >> 24) as u8);
        let plain = [Vec::from_iter(noise), vec![0; 300_000], b"to and fro ".repeat(20_000)].concat();
        for options in 0..32 {
            let has = |bit: u8| options >> bit & 1 == 1;
            let info = FrameInfo::new()
                .block_mode(if has(0) { BlockMode::Linked } else { BlockMode::Independent })
                .block_size(if has(1) { BlockSize::Max4MB } else { BlockSize::Max64KB })
                .block_checksums(has(2))
                .content_checksum(has(3))
                .content_size(has(4).then_some(plain.len() as u64));
            let mut lz4 = FrameEncoder::with_frame_info(info, Vec::new());
            lz4.write_all(&plain).unwrap();
            let frame = lz4.finish().unwrap();
            assert!(Codec::Lz4.inflate(&frame).unwrap() == plain, "{options}");
            assert_eq!(
                Codec::Lz4.inflate(&frame[..frame.len() - 9]).unwrap_err(),
                "the lz4 data is damaged: it is cut short"
            );
            assert!(Codec::Lz4.inflate_within(&frame, plain.len() - 1).unwrap_err().contains("past the limit"));
        }
    }

    #[test]
    fn zstd_that_inflates_unusually_far_is_read_whole() {
        let frames = Codec::Zstd.compress(&vec![7; 1 << 20]).unwrap().repeat(3);
        assert!(Codec::Zstd.inflate(&frames).unwrap() == vec![7; 3 << 20]);
    }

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
