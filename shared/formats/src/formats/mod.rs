//! The formats of keys and values, and what they share.

pub mod avro;
mod decimal;
pub mod internal;
pub mod json;
pub mod json_schema;
pub mod msgpack;
pub mod protobuf;
pub mod text;

use kwire_shared::{records::Decoded, units::some_of};
use prost_reflect::MessageDescriptor;

use crate::error::{Error, MAX_DEPTH};

/// How a value with a logical type is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    /// As people mean it: `12.34`, or `"2026-01-31"`.
    Meant,
    /// As its bytes or its number.
    Stored,
    /// As meant, with each field at the path that its schema gives it: under no name of a union's branch, and in no
    /// `Any` that is left as bytes.
    ByPath,
}

pub fn unknown_note(message: &MessageDescriptor, bytes: &[u8]) -> Option<String> {
    let unknown = protobuf::unknown_fields(message, bytes);
    (!unknown.is_empty()).then(|| format!(". It also has the field {}, which the .proto lacks", some_of(unknown)))
}

/// Gives the text back untouched, since parsing it would round its numbers.
pub fn check_json(bytes: &[u8]) -> Result<&str, Error> {
    let text = str::from_utf8(bytes).map_err(|error| Error::Unreadable(format!("it is not UTF-8: {error}")))?;
    serde_json::from_str::<serde::de::IgnoredAny>(text)
        .map_err(|error| Error::Unreadable(format!("it is not JSON: {error}")))?;
    let (mut depth, mut in_string, mut bytes) = (0, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string && depth == MAX_DEPTH => return Err(Error::TooDeep),
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
    }
    Ok(text)
}

pub fn edited_json(json: &str, original: Option<&[u8]>) -> Result<Vec<u8>, Error> {
    let original = original.filter(|bytes| check_json(bytes).is_ok());
    Ok(text::edited(check_json(json.as_bytes())?, original.unwrap_or_default()))
}

pub fn nothing_left(rest: &[u8]) -> Result<(), Error> {
    if rest.is_empty() { Ok(()) } else { Err(Error::LeftOver(rest.len())) }
}

pub fn undecoded(bytes: &[u8], problem: String) -> Decoded {
    Decoded {
        format: "Hex".into(),
        evidence: "It could not be decoded".into(),
        text: hex::encode(bytes),
        problem: Some(problem),
        ..<_>::default()
    }
}
