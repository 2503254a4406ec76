//! Record batches (magic 2), the message sets before them (magic 0 and 1), and their compression.

mod compression;
mod dissect;
mod write;

pub use compression::{Codec, MAX_INFLATED_BYTES};
pub use dissect::{batches, checksum, records};
pub use write::single_record_batch;
