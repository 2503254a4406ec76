//! What the formats' engine does with a whole topic. Batches go in and a file's bytes come out beside these messages.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Chunk, Data, Header, Raw, Record, Scanned, Status, profile::Profile, search::Condition, sieve::Sieve};

/// What the engine can be asked besides a [`super::work::Task`], under the same setup.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Job {
    /// Takes the place of the setup's search, and gives its sieve.
    Search(Vec<Condition>),
    /// Sets the jq expression that [`Output::Records`] go through.
    Edit(String),
    Take {
        chunk: Chunk,
        output: Output,
    },
    /// Scans several chunks, each with the length of its batches, until the matches number `limit` or have grown heavy.
    Scan {
        chunks: Vec<(Chunk, usize)>,
        limit: usize,
    },
    /// Reads a connector's settings from JSON or properties.
    ReadSettings(String),
    /// Gives what [`Output::Profile`] has gathered.
    Summary,
}

/// What becomes of the records that match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Output {
    Count,
    JsonLines,
    /// Without its heading.
    Csv,
    /// For [`unpack`], with no aborted record or marker. `only` has the partitions and offsets of ticked records.
    Records {
        only: Option<BTreeSet<(i32, i64)>>,
    },
    /// All records are added to the engine's profile, whatever the search.
    Profile,
    /// JSON Lines in which each record also has its key and its value as they are shown.
    Decoded,
}

/// The answer to a [`Job`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Done {
    Ready,
    /// `None` where no record can be ruled out by its bytes.
    Sieve(Option<Sieve>),
    Taken(Taken),
    /// For the first chunks, and at least for one.
    Scanned(Vec<Scanned>),
    Profile(Box<Profile>),
    /// With a note on each part of the text that is not used.
    Settings(BTreeMap<String, String>, Vec<String>),
}

/// What one partition's part of a Fetch reply gave.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Taken {
    /// How many records were looked at.
    pub seen: u64,
    pub matched: u64,
    /// Where to go on, if the output has grown too heavy to take more.
    pub stopped_at: Option<i64>,
    /// What could not be read, so that the output may lack something.
    pub problems: Vec<String>,
    /// What else there is to say.
    pub remarks: Vec<String>,
    /// The first few records that an edit changed, as JSON before and after.
    pub edits: Vec<[String; 2]>,
}

type Packed<'a> = (i64, Option<i64>, Option<&'a [u8]>, Option<&'a [u8]>, Vec<(&'a [u8], Option<&'a [u8]>)>);

/// Appends a record, in a form that only passes from a worker to its page.
pub fn pack(out: &mut Vec<u8>, record: &Record) {
    fn bytes(data: &Option<Data>) -> Option<&[u8]> {
        data.as_ref().map(|data| &data.0[..])
    }
    let headers = record.headers.iter().map(|Header { key, value }| (&key.0[..], bytes(value)));
    let packed: Packed = (record.offset, record.timestamp, bytes(&record.key), bytes(&record.value), headers.collect());
    out.extend(postcard::to_stdvec(&packed).unwrap_or_default());
}

/// The records of one partition. `None` if they are not what [`pack`] wrote.
pub fn unpack(mut bytes: &[u8], partition: i32) -> Option<Vec<Record>> {
    let mut records = Vec::new();
    while !bytes.is_empty() {
        let ((offset, timestamp, key, value, headers), rest): (Packed, _) = postcard::take_from_bytes(bytes).ok()?;
        records.push(Raw { offset, timestamp, key, value, headers, status: Status::Data }.to_record(partition));
        bytes = rest;
    }
    Some(records)
}
