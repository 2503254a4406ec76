//! What the page asks of the worker that decodes and filters records. The batches travel beside it, as bytes.

use serde::{Deserialize, Serialize};

use super::{Chunk, Data, Scanned};

/// The format that is found anew for each payload.
pub const AUTO: &str = "Detect";
/// The format whose schema comes from the registry.
pub const REGISTRY: &str = "Schema registry";
/// The name of every format.
pub const FORMATS: [&str; 11] =
    [AUTO, "Text", "JSON", "Int32", "Int64", "UUID", "MessagePack", "Avro", "Protobuf", REGISTRY, "Hex"];
/// The name of every way to search.
pub const SEARCHES: [&str; 5] = ["Text", "Regex", "Key", "Header", "jq"];

/// How the keys, or the values, of a topic are read and written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Format {
    /// One of [`FORMATS`]. Empty is [`AUTO`].
    pub name: String,
    /// An Avro schema or a `.proto` file.
    pub schema: String,
    /// The Protobuf message, if it is not the first.
    pub message: String,
}

impl Format {
    /// Of the key and of the value. A choice other than detection comes before what `kwire.toml` says.
    pub fn in_force(chosen: &[Self; 2], configured: &[Self; 2]) -> [Self; 2] {
        let is_detected = |format: &Self| ["", AUTO].contains(&format.name.as_str());
        [0, 1].map(|side| if is_detected(&chosen[side]) { &configured[side] } else { &chosen[side] }.clone())
    }
}

/// How a topic's records are decoded and filtered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub topic: String,
    pub registry_url: Option<String>,
    pub key: Format,
    pub value: Format,
    /// One of [`SEARCHES`], and what to find.
    pub search: Option<(String, String)>,
    /// Also aborted records and transaction markers.
    pub shows_hidden: bool,
}

/// What the formats' engine can be asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Configure(Box<Setup>),
    /// Stops after `limit` matches.
    Scan {
        chunk: Chunk,
        limit: usize,
    },
    /// For the registry, the schema is the one with `schema_id`, or else the latest of `subject`.
    Encode {
        format: Format,
        text: String,
        subject: String,
        schema_id: Option<u32>,
    },
}

/// What the formats' engine answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Ready,
    Scanned(Scanned),
    Encoded(Data),
    Failed(String),
}
