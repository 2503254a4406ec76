//! A frame's JSON form. It keeps everything, so that encoding it gives the same bytes.

use std::io::Write;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Encoding, Fault, Item, Kind, Label, Layout, Prefix, Problem, Scan, Scanner, Visitor, uuid_text, walk};
use crate::schema::{Direction, Field};

/// The key under which a struct keeps the tags that the schema lacks, as a list of `{"tag", "data"}`.
pub const UNKNOWN_TAGS: &str = "_unknownTaggedFields";

/// A frame as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Form {
    pub api: String,
    pub version: i16,
    pub direction: Direction,
    #[serde(default = "empty")]
    pub header: Value,
    pub body: Value,
    /// The varints that are wider than they need to be, as their place among the frame's varints and their width.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub padded_varints: Vec<(usize, usize)>,
}

fn empty() -> Value {
    json!({})
}

impl Form {
    /// Fields that `body` leaves out take their defaults.
    pub fn new(kind: Kind, correlation_id: i32, body: Value) -> Self {
        let header = match kind.direction {
            Direction::Request if kind.header_version() > 0 => {
                json!({"correlationId": correlation_id, "clientId": "kwire"})
            }
            _ => json!({"correlationId": correlation_id}),
        };
        let Kind { api, version, direction } = kind;
        Self { api: api.name.into(), version, direction, header, body, padded_varints: Vec::new() }
    }

    /// Fails at the first byte that makes no sense.
    pub fn decode(frame: &[u8], kind: Kind) -> Scan<Self> {
        let mut text = vec![b'{'];
        write_members(&mut text, frame, kind)?;
        text.push(b'}');
        serde_json::from_slice(&text).map_err(|error| Fault::at(0, Problem::Other(error.to_string())))
    }
}

/// Appends the members of the form's object, without its braces. After a fault they are still valid JSON, and hold
/// what came before it.
pub fn write_members(out: &mut Vec<u8>, frame: &[u8], kind: Kind) -> Scan {
    let Kind { api, version, direction } = kind;
    let _ = write!(out, r#""api":"{}","version":{version},"direction":"{}""#, api.name, direction.name());
    let mut writer = Writer { out, frame, open: Vec::new(), tag: 0, varints: 0, padded: Vec::new() };
    let walked = walk(frame, kind, &mut writer);
    if !writer.padded.is_empty() {
        let _ = write!(writer.out, r#","paddedVarints":{}"#, json!(writer.padded));
    }
    walked
}

/// Appends the members of a struct that is not in a frame, and takes up all of `bytes`.
pub fn write_struct(out: &mut Vec<u8>, bytes: &[u8], layout: Layout, fields: &'static [Field]) -> Scan {
    let mut writer = Writer { out, frame: bytes, open: Vec::new(), tag: 0, varints: 0, padded: Vec::new() };
    let mut scanner = Scanner::new(bytes, 0..bytes.len(), &mut writer);
    layout.fields(&mut scanner, fields).and_then(|()| scanner.finish())
}

/// Appends the bytes as hex digits.
pub fn write_hex(out: &mut Vec<u8>, bytes: &[u8]) {
    let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
    let start = out.len() + 1;
    out.resize(start + 2 * bytes.len() + 1, b'"');
    for (pair, byte) in out[start..].chunks_exact_mut(2).zip(bytes) {
        (pair[0], pair[1]) = (digit(byte >> 4), digit(byte & 15));
    }
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    frame: &'a [u8],
    open: Vec<Open>,
    tag: i64,
    varints: usize,
    padded: Vec<(usize, usize)>,
}

enum Open {
    Bracket(u8),
    /// Unknown tags wait here, since known ones may come between them.
    Tags(Vec<Value>),
    Unwritten,
}

impl Writer<'_> {
    fn key(&mut self, name: Option<&str>) {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.out.push(b',');
        }
        if let Some(name) = name {
            self.out.push(b'"');
            self.out.extend_from_slice(name.as_bytes());
            self.out.extend_from_slice(b"\":");
        }
    }

    fn value(&mut self, value: impl Serialize) {
        let _ = serde_json::to_writer(&mut *self.out, &value);
    }

    fn count_varint(&mut self, item: &Item) {
        let end = match (item.encoding, item.prefix) {
            (Encoding::UnsignedVarint, _) => item.end,
            (_, Prefix::Compact | Prefix::UnsignedVarint) => item.body,
            _ => return,
        };
        if let [_, .., 0] = self.frame[item.start as usize..end as usize] {
            self.padded.push((self.varints, (end - item.start) as usize));
        }
        self.varints += 1;
    }
}

impl Visitor for Writer<'_> {
    fn leaf(&mut self, item: Item) {
        self.count_varint(&item);
        let contents = &self.frame[item.contents()];
        match item.label {
            Label::Field(field) => self.key(Some(field.name)),
            Label::Element(..) => self.key(None),
            Label::Part("tag") => return self.tag = item.number,
            Label::Part("data") => {
                if let [.., Open::Tags(unknown), _] = self.open.as_mut_slice() {
                    unknown.push(json!({"tag": self.tag, "data": hex::encode(contents)}));
                }
                return;
            }
            _ => return,
        }
        // What JSON cannot say (text that is not UTF-8, NaN) is kept as its bytes.
        let verbatim = || json!({"hex": hex::encode(contents)});
        match item.encoding {
            _ if item.is_null() => self.value(()),
            Encoding::Bool if item.number < 2 => self.value(item.number == 1),
            Encoding::Float64 => match f64::from_bits(item.number as u64) {
                float if float.is_finite() => self.value(float),
                _ => self.value(verbatim()),
            },
            Encoding::Uuid => self.value(uuid_text(contents)),
            Encoding::String => match str::from_utf8(contents) {
                Ok(text) => self.value(text),
                Err(_) => self.value(verbatim()),
            },
            Encoding::Bytes | Encoding::Records => write_hex(self.out, contents),
            _ => self.value(item.number),
        }
    }

    fn enter(&mut self, item: Item) {
        self.count_varint(&item);
        match item.label {
            Label::Part("tags") => return self.open.push(Open::Tags(Vec::new())),
            Label::Part("frame") | Label::Tag(_) => return self.open.push(Open::Unwritten),
            Label::Element(..) => self.key(None),
            _ => self.key(Some(item.name())),
        }
        let (text, open): (&[u8], _) = match item.encoding {
            _ if item.is_null() => (b"null", Open::Unwritten),
            Encoding::Array => (b"[", Open::Bracket(b']')),
            _ => (b"{", Open::Bracket(b'}')),
        };
        self.out.extend_from_slice(text);
        self.open.push(open);
    }

    fn leave(&mut self, _end: usize) {
        match self.open.pop() {
            Some(Open::Bracket(bracket)) => self.out.push(bracket),
            Some(Open::Tags(unknown)) if !unknown.is_empty() => {
                self.key(Some(UNKNOWN_TAGS));
                self.value(unknown);
            }
            _ => {}
        }
    }
}
