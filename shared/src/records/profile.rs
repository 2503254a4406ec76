//! What a topic's records are like: their keys, sizes, compression and schemas. Its memory is bounded.

use std::{
    collections::{BTreeMap, HashMap},
    ops::ControlFlow,
};

use serde::{Deserialize, Serialize};

use super::{
    Chunk, Codec, Raw, Status,
    framing::{SchemaId, Side},
    job::Taken,
    read,
};

/// Up to this many different keys, all are counted exactly.
pub const COUNTED_KEYS: usize = 50_000;
/// A longer key is counted with those that begin the same.
pub const COUNTED_KEY_BYTES: usize = 512;
const HOT_KEYS: usize = 20;
/// Binary data that is not framed can look like any number of ids.
const MAX_SCHEMAS: usize = 200;

/// Records, and their bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Amount {
    pub records: u64,
    pub bytes: u64,
}

/// The batches of one codec.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Batches {
    pub count: u64,
    pub stored_bytes: u64,
}

/// Sizes are of keys, values and headers, before compression. Aborted records and markers are not in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    pub partitions: BTreeMap<i32, Amount>,
    pub tombstones: u64,
    pub null_keys: u64,
    /// By the power of two that a record's size is under.
    pub sizes: BTreeMap<u32, u64>,
    /// Its size, partition and offset.
    pub largest: Option<(u64, i32, i64)>,
    /// By the codec's name.
    pub codecs: BTreeMap<String, Batches>,
    /// All that those batches hold. A sample may begin or end inside one.
    pub in_batches: Amount,
    /// With how many records name each.
    pub schemas: Vec<(Side, SchemaId, u64)>,
    /// Whether there were more schemas than are counted.
    pub has_more_schemas: bool,
    /// The most frequent first.
    pub hot_keys: Vec<HotKey>,
    /// `None` where there are more than [`COUNTED_KEYS`].
    pub distinct_keys: Option<u64>,
    /// By how much a key's count may be too low.
    pub undercount: u64,
}

/// A key, and where it was last seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HotKey {
    pub text: String,
    pub records: u64,
    pub partition: i32,
    pub offset: i64,
}

/// Gathers a [`Profile`].
#[derive(Default)]
pub struct Profiler {
    profile: Profile,
    schemas: BTreeMap<(Side, SchemaId), u64>,
    /// Each with its count, and the partition and the offset of its latest record.
    keys: HashMap<Box<[u8]>, (u64, i32, i64)>,
}

impl Profile {
    /// Of all partitions.
    pub fn total(&self) -> Amount {
        let sum = |part: fn(&Amount) -> u64| self.partitions.values().map(part).sum();
        Amount { records: sum(|it| it.records), bytes: sum(|it| it.bytes) }
    }
}

impl Amount {
    fn add(&mut self, bytes: u64) {
        (self.records, self.bytes) = (self.records + 1, self.bytes + bytes);
    }
}

impl Profiler {
    /// Takes in the chunk's records.
    pub fn add(&mut self, records: &[u8], chunk: &Chunk) -> Taken {
        let is_wanted = |batch: &&[u8]| batch[16] != 2 || read::span(batch).is_some_and(|it| it.0 < chunk.offsets.end);
        let mut length = 0;
        for batch in read::whole(records).take_while(is_wanted) {
            length += batch.len();
            self.add_batch(batch);
        }
        let (mut seen, whole) = (0, Chunk { offsets: i64::MIN..i64::MAX, ..chunk.clone() });
        let problems = read::read(&records[..length], &whole, |raw| {
            let size = raw.parts().map(<[u8]>::len).sum::<usize>() as u64;
            if matches!(raw.status, Status::Data | Status::Aborted) {
                self.profile.in_batches.add(size);
            }
            if raw.status == Status::Data && chunk.offsets.contains(&raw.offset) {
                seen += 1;
                self.add_record(raw, chunk.partition, size);
            }
            ControlFlow::Continue(())
        });
        Taken { seen, matched: seen, problems, ..Taken::default() }
    }

    fn add_batch(&mut self, batch: &[u8]) {
        const CONTROL: u8 = 0x20;
        let attributes = batch.get(if batch[16] == 2 { 22 } else { 17 }).filter(|&&it| it & CONTROL == 0);
        if let Some(codec) = attributes.and_then(|&it| Codec::of(it.into()).ok()) {
            let batches = self.profile.codecs.entry(codec.name().into()).or_default();
            (batches.count, batches.stored_bytes) = (batches.count + 1, batches.stored_bytes + batch.len() as u64);
        }
    }

    fn add_record(&mut self, raw: &Raw, partition: i32, size: u64) {
        let profile = &mut self.profile;
        profile.partitions.entry(partition).or_default().add(size);
        profile.tombstones += u64::from(raw.value.is_none());
        profile.null_keys += u64::from(raw.key.is_none());
        *profile.sizes.entry(u64::BITS - size.leading_zeros()).or_default() += 1;
        profile.largest = profile.largest.max(Some((size, partition, raw.offset)));
        for (side, bytes) in [(Side::Key, raw.key), (Side::Value, raw.value)] {
            let Some(id) = side.schema_id(bytes, raw.headers.iter().copied()) else { continue };
            if self.schemas.len() < MAX_SCHEMAS || self.schemas.contains_key(&(side, id)) {
                *self.schemas.entry((side, id)).or_default() += 1;
            } else {
                profile.has_more_schemas = true;
            }
        }
        if let Some(key) = raw.key {
            self.add_key(&key[..key.len().min(COUNTED_KEY_BYTES)], partition, raw.offset);
        }
    }

    /// Misra and Gries: when there is no room, every key loses one. A key that is frequent outlasts that.
    fn add_key(&mut self, key: &[u8], partition: i32, offset: i64) {
        if let Some(known) = self.keys.get_mut(key) {
            *known = (known.0 + 1, partition, offset);
        } else if self.keys.len() < COUNTED_KEYS {
            self.keys.insert(key.into(), (1, partition, offset));
        } else {
            self.profile.undercount += 1;
            self.keys.retain(|_, (count, ..)| {
                *count -= 1;
                *count > 0
            });
        }
    }

    /// Of all that it has taken in so far. `show` gives a key's text.
    pub fn summary(&self, show: impl Fn(&[u8]) -> String) -> Profile {
        // A count that is within the error says nothing.
        let mut keys =
            Vec::from_iter(self.keys.iter().filter(|(_, (count, ..))| *count > self.profile.undercount.max(1)));
        keys.sort_unstable_by_key(|&(key, (count, ..))| (std::cmp::Reverse(*count), key));
        let hot_keys = keys.into_iter().take(HOT_KEYS).map(|(key, &(records, partition, offset))| HotKey {
            text: show(key),
            records,
            partition,
            offset,
        });
        Profile {
            hot_keys: hot_keys.collect(),
            schemas: self.schemas.iter().map(|(&(side, id), &count)| (side, id, count)).collect(),
            distinct_keys: (self.profile.undercount == 0).then_some(self.keys.len() as u64),
            ..self.profile.clone()
        }
    }
}
