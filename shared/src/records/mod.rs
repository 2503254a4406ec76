//! Record batches (magic 2), the message sets before them (magic 0 and 1), and their compression.

pub mod compare;
mod compression;
pub mod dead_letter;
mod dissect;
pub mod fields;
pub mod files;
pub mod framing;
mod import;
pub mod job;
pub mod mask;
pub mod profile;
mod read;
mod record;
pub mod schema;
pub mod search;
pub mod sieve;
pub mod work;
mod write;

pub use compression::{Codec, MAX_INFLATED_BYTES};
pub use dissect::{batches, checksum, records};
pub(crate) use read::damaged;
pub use read::{Chunk, Raw, next_offset, read};
pub use record::{Data, Decoded, Found, Header, Isolation, MAX_RECORD_BYTES, NewRecord, Record, Scanned, Status};
pub(crate) use write::{Sequence, write_batch_as};
pub use write::{partition_for, write_batch};
