//! Records, as they are read and as they are to be written.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// Whether open and aborted transactions are read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Isolation {
    Uncommitted = 0,
    Committed = 1,
}

/// A key, a value or a part of a header. In JSON it is a string where it is UTF-8, and otherwise `{"base64": …}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Data(pub Bytes);

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a string, or {\"base64\": …}")]
enum Written {
    Text(String),
    Binary { base64: String },
}

/// Headers are in order, and a key can repeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub key: Data,
    pub value: Option<Data>,
}

/// A record that was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub partition: i32,
    pub offset: i64,
    /// Magic 0 has none.
    pub timestamp: Option<i64>,
    pub key: Option<Data>,
    pub value: Option<Data>,
    pub headers: Vec<Header>,
    pub status: Status,
}

/// Whether a record is data, was aborted, or is a marker.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Data,
    /// Data of a transaction that was aborted. Brokers say which only under read_committed.
    Aborted,
    CommitMarker,
    AbortMarker,
    OtherControl,
}

/// A record that is to be written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewRecord {
    /// `None` goes by the key.
    pub partition: Option<i32>,
    /// `None` is now.
    pub timestamp: Option<i64>,
    pub key: Option<Data>,
    pub value: Option<Data>,
    pub headers: Vec<Header>,
}

/// A key or a value, as people read it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Decoded {
    /// The format in which `text` can be encoded again.
    pub format: String,
    /// Why it is taken for that.
    pub evidence: String,
    pub text: String,
    pub is_json: bool,
    pub schema_id: Option<u32>,
    /// Why it could not be decoded. Then `text` is hex.
    pub problem: Option<String>,
}

/// A record, with its key and value decoded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub record: Record,
    pub key: Decoded,
    pub value: Decoded,
}

/// What one partition's part of a Fetch reply gave.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scanned {
    pub found: Vec<Found>,
    /// How many records were looked at.
    pub seen: u64,
    /// Where to go on, if the scan stopped early because it had found enough.
    pub stopped_at: Option<i64>,
    /// The batches that could not be read, and why.
    pub problems: Vec<String>,
}

/// Of a larger record, only the beginning is handed over. Decoding one takes several times its size.
pub const MAX_RECORD_BYTES: usize = 16 << 20;

/// The format of a key or a value of which only the beginning was kept.
const CUT: &str = "Cut";

impl Decoded {
    /// For the first bytes of something that is `length` bytes long.
    pub fn cut(beginning: &[u8], length: usize) -> Self {
        let [whole, kept, limit] = [length, beginning.len(), MAX_RECORD_BYTES].map(|it| crate::units::size(it as i64));
        Self {
            format: CUT.into(),
            evidence: "It was not decoded".into(),
            text: hex::encode(beginning),
            problem: Some(format!(
                "the record is {whole}, which is over the limit of {limit}. These are its first {kept}"
            )),
            ..Self::default()
        }
    }
}

impl Found {
    /// Whether it is only the beginning of a record, which must not be exported or written as if it were whole.
    pub fn is_cut(&self) -> bool {
        self.value.format == CUT
    }
    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        let Record { key, value, headers, .. } = &self.record;
        200 + weight(key, value, headers) + self.key.text.len() + self.value.text.len()
    }
}

impl NewRecord {
    /// At least its size in a batch.
    pub fn weight(&self) -> usize {
        32 + weight(&self.key, &self.value, &self.headers)
    }
}

fn weight(key: &Option<Data>, value: &Option<Data>, headers: &[Header]) -> usize {
    let parts = headers
        .iter()
        .flat_map(|header| [Some(&header.key), header.value.as_ref()])
        .chain([key.as_ref(), value.as_ref()]);
    parts.map(|part| 5 + part.map_or(0, |data| data.0.len())).sum()
}

impl From<&[u8]> for Data {
    fn from(bytes: &[u8]) -> Self {
        Self(Bytes::copy_from_slice(bytes))
    }
}

impl From<Data> for Written {
    fn from(Data(bytes): Data) -> Self {
        str::from_utf8(&bytes)
            .map_or_else(|_| Self::Binary { base64: BASE64_STANDARD.encode(&bytes) }, |text| Self::Text(text.into()))
    }
}

impl TryFrom<Written> for Data {
    type Error = base64::DecodeError;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        Ok(Self(match written {
            Written::Text(text) => text.into(),
            Written::Binary { base64 } => BASE64_STANDARD.decode(base64)?.into(),
        }))
    }
}
