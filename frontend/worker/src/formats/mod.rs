//! Keys and values: telling what they are, reading them and writing them.

pub mod avro;
pub mod internal;
mod msgpack;
pub mod protobuf;

use kwire_shared::{
    records::{
        Decoded,
        work::{AUTO, FORMATS, Format, REGISTRY},
    },
    wire::parse_hex,
};
use prost_reflect::MessageDescriptor;
use uuid::Uuid;

use self::{avro::Avro, protobuf::Proto};
use crate::registry::{Registry, schema_id};

/// How deep a payload may nest. Parsers recurse, and a worker's stack is small.
pub const MAX_DEPTH: usize = 64;

pub fn too_deep() -> String {
    format!("it is nested past the limit of {MAX_DEPTH} levels")
}

#[derive(Default)]
pub struct Reader {
    /// `None` detects the format of each payload.
    name: Option<&'static str>,
    avro: Option<Avro>,
    message: Option<MessageDescriptor>,
}

impl Reader {
    pub fn new(Format { name, schema, message }: &Format) -> Result<Self, String> {
        let name = FORMATS.into_iter().find(|known| known == name && *known != AUTO);
        let has_schema = !schema.trim().is_empty();
        Ok(Self {
            name,
            avro: (name == Some("Avro")).then(|| Avro::new(schema, [""; 0])).transpose()?,
            message: (name == Some("Protobuf") && has_schema)
                .then(|| Proto::new(schema, <_>::default())?.named(message))
                .transpose()?,
        })
    }

    pub fn detects(&self) -> bool {
        self.name.is_none()
    }

    /// A quick guess that a payload is text, so that searching its bytes is searching what is shown.
    pub fn shows_as_is(&self, bytes: Option<&[u8]>) -> bool {
        matches!(self.name, None | Some("Text" | "JSON"))
            && bytes.unwrap_or_default().iter().take(16).all(|byte| (b' '..=b'~').contains(byte))
    }

    pub fn decode(&self, bytes: Option<&[u8]>, registry: &Registry) -> Decoded {
        let Some(bytes) = bytes else {
            return Decoded {
                format: "Text".into(),
                evidence: "It is null, which is not empty".into(),
                text: "null".into(),
                is_json: true,
                ..<_>::default()
            };
        };
        let attempt = |name, evidence: &str| self.read(name, bytes, evidence, registry);
        let decoded = match self.name {
            Some(name) => attempt(name, "Chosen for this topic"),
            None => detect(bytes, attempt),
        };
        decoded.unwrap_or_else(|problem| undecoded(bytes, problem))
    }

    fn read(&self, name: &str, bytes: &[u8], evidence: &str, registry: &Registry) -> Result<Decoded, String> {
        let mut decoded = Decoded { format: name.into(), evidence: evidence.into(), is_json: true, ..<_>::default() };
        let size = |due: usize| format!("{name} takes {due} bytes, and this has {}", bytes.len());
        decoded.is_json = !["Text", "UUID", "Hex"].contains(&name);
        decoded.text = match (name, &self.avro, &self.message) {
            ("Text", ..) => str::from_utf8(bytes).map_err(|error| format!("it is not UTF-8: {error}"))?.into(),
            ("JSON", ..) => check_json(bytes)?.into(),
            ("Int32", ..) => i32::from_be_bytes(bytes.try_into().map_err(|_| size(4))?).to_string(),
            ("Int64", ..) => i64::from_be_bytes(bytes.try_into().map_err(|_| size(8))?).to_string(),
            ("UUID", ..) => Uuid::from_slice(bytes).map_err(|_| size(16))?.to_string(),
            ("MessagePack", ..) => msgpack::decode(bytes)?,
            (_, Some(avro), _) => avro.decode(bytes)?,
            (_, _, Some(message)) => Proto::decode(message.clone(), bytes)?,
            ("Protobuf", ..) => protobuf::without_schema(bytes, 0)?.to_string(),
            (REGISTRY, ..) => {
                let (json, kind) = registry.decode(bytes)?;
                decoded.schema_id = schema_id(bytes);
                decoded.evidence = format!(
                    "It begins with a zero byte and the id {}, which is {kind} in the registry",
                    decoded.schema_id.unwrap_or(0)
                );
                json
            }
            _ => hex::encode(bytes),
        };
        Ok(decoded)
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u8>, String> {
        let unfit = |name: &str| format!("{text:.40?} is not an {name}");
        Ok(match (self.name.unwrap_or("Text"), &self.avro, &self.message) {
            ("Text", ..) => text.into(),
            ("JSON", ..) => check_json(text.as_bytes())?.into(),
            ("Int32", ..) => text.trim().parse::<i32>().map_err(|_| unfit("Int32"))?.to_be_bytes().into(),
            ("Int64", ..) => text.trim().parse::<i64>().map_err(|_| unfit("Int64"))?.to_be_bytes().into(),
            ("UUID", ..) => Uuid::parse_str(text.trim()).map_err(|error| error.to_string())?.into_bytes().into(),
            ("MessagePack", ..) => msgpack::encode(text)?,
            (_, Some(avro), _) => avro.encode(text)?,
            (_, _, Some(message)) => Proto::encode(message.clone(), text)?,
            ("Protobuf", ..) => return Err("writing Protobuf needs its .proto: give that under Formats".into()),
            _ => parse_hex(text)?,
        })
    }
}

/// From the formats that are hard to fit by chance to those that are easy.
fn detect(bytes: &[u8], attempt: impl Fn(&'static str, &str) -> Result<Decoded, String>) -> Result<Decoded, String> {
    let is_text =
        str::from_utf8(bytes).is_ok_and(|text| !text.contains(|it: char| it.is_control() && !"\t\r\n".contains(it)));
    // A Protobuf message that begins with a string begins with a line feed.
    let is_message = bytes.len() > 2
        && bytes[0] == b'\n'
        && usize::from(bytes[1]) + 2 <= bytes.len()
        && protobuf::without_schema(bytes, 0).is_ok();
    if is_text && !is_message {
        let json = matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..]).then(|| attempt("JSON", "It parses as JSON"));
        return match json {
            Some(Err(problem)) if problem == too_deep() => Err(problem),
            json => {
                json.and_then(Result::ok).map_or_else(|| attempt("Text", "It is UTF-8 with no control characters"), Ok)
            }
        };
    }
    let framed = schema_id(bytes).map(|_| attempt(REGISTRY, ""));
    if let Some(framed) = framed.filter(|framed| framed.is_ok() || ![8, 16].contains(&bytes.len())) {
        return framed;
    }
    let guesses = [
        (bytes.len() == 4 && matches!(bytes[0], 0 | 0xff), "Int32", "It is 4 bytes, and not text"),
        (bytes.len() == 8 && matches!(bytes[0], 0 | 0xff), "Int64", "It is 8 bytes, and not text"),
        (
            matches!(bytes[0], 0x80..=0x9f | 0xdc..=0xdf),
            "MessagePack",
            "It reads as one map or array, with no byte left over",
        ),
        (true, "Protobuf", "It reads as numbered fields, with no byte left over"),
        (bytes.len() == 16, "UUID", "It is 16 bytes, and not text"),
        (bytes.len() == 8, "Int64", "It is 8 bytes, and not text"),
        (bytes.len() == 4, "Int32", "It is 4 bytes, and not text"),
    ];
    let mut attempts = guesses.into_iter().filter(|guess| guess.0).map(|(_, name, evidence)| attempt(name, evidence));
    attempts
        .find(|it| it.as_ref().err().is_none_or(|problem| *problem == too_deep()))
        .unwrap_or_else(|| attempt("Hex", "No format fits it"))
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

/// Gives the text back untouched, since parsing it would round its numbers.
pub fn check_json(bytes: &[u8]) -> Result<&str, String> {
    let text = str::from_utf8(bytes).map_err(|error| format!("it is not UTF-8: {error}"))?;
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|error| format!("it is not JSON: {error}"))?;
    let (mut depth, mut in_string, mut bytes) = (0, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string && depth == MAX_DEPTH => return Err(too_deep()),
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
    }
    Ok(text)
}

pub fn parse_json(text: &str) -> Result<serde_json::Value, String> {
    serde_json::from_str(check_json(text.as_bytes())?).map_err(|error| error.to_string())
}

pub fn nothing_left(rest: &[u8]) -> Result<(), String> {
    if rest.is_empty() { Ok(()) } else { Err(format!("{} left over", kwire_shared::units::plural(rest.len(), "byte"))) }
}
