//! A message's fields as they lie in its bytes.

use kwire_shared::wire::varint;
use prost_reflect::{
    Kind, MessageDescriptor,
    prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field},
};

use crate::{error::MAX_DEPTH, formats::text::marked};

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub number: u32,
    /// With its tag.
    pub bytes: &'a [u8],
    /// What follows the length, where it has one.
    pub contents: Option<&'a [u8]>,
}

pub fn split(mut rest: &[u8]) -> Option<Vec<Field<'_>>> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let start = rest;
        let (number, wire_type) = decode_key(&mut rest).ok()?;
        let mut value = rest;
        skip_field(wire_type, number, &mut rest, DecodeContext::default()).ok()?;
        let length = (wire_type == WireType::LengthDelimited).then(|| decode_varint(&mut value).ok()).flatten();
        let contents = length.map(|length| &value[..length as usize]);
        fields.push(Field { number, bytes: &start[..start.len() - rest.len()], contents });
    }
    Some(fields)
}

pub fn delimited(number: u32, contents: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    varint::write(&mut bytes, u64::from(number) << 3 | 2);
    varint::write(&mut bytes, contents.len() as u64);
    [&bytes, contents].concat()
}

/// The message with the odd bytes of its strings marked, since the library refuses a string that is not UTF-8.
pub fn with_marked_strings(kind: &MessageDescriptor, bytes: &[u8], depth: usize) -> Option<Vec<u8>> {
    let mend = |field: Field| match (kind.get_field(field.number).map(|it| it.kind()), field.contents) {
        (Some(Kind::String), Some(text)) => Some(delimited(field.number, marked(text).as_bytes())),
        (Some(Kind::Message(inner)), Some(contents)) if depth < MAX_DEPTH => {
            Some(delimited(field.number, &with_marked_strings(&inner, contents, depth + 1)?))
        }
        _ => Some(field.bytes.to_vec()),
    };
    Some(split(bytes)?.into_iter().map(mend).collect::<Option<Vec<_>>>()?.concat())
}
