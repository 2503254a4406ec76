//! From a frame's JSON form to its bytes.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{
    Encoding, Form, Kind, Label, Layout, Prefix,
    edit::{write_fixed, write_prefix},
    json::UNKNOWN_TAGS,
    parse_hex, parse_uuid, uuid_text,
};
use crate::schema::{Api, Direction, Field, Initial, Type};

/// What in a frame's JSON form cannot be encoded, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{path}: {reason}")]
pub struct EncodeError {
    pub path: String,
    pub reason: String,
}

type Encoded = Result<(), EncodeError>;

/// Writes a whole frame. A field that the version lacks is an error, since dropping it could change the meaning.
pub fn encode(form: &Form) -> Result<Vec<u8>, EncodeError> {
    let fail = |path: &str, reason: String| EncodeError { path: path.into(), reason };
    let api = Api::by_name(&form.api).ok_or_else(|| fail("api", format!("no API is called {:?}", form.api)))?;
    let Form { version, direction, .. } = *form;
    if !api.versions.contains(version) {
        return Err(fail("version", format!("{} has {}, and not v{version}", api.name, api.versions)));
    }
    let mut header = form.header.clone();
    if let (Direction::Request, Some(header)) = (direction, header.as_object_mut()) {
        for (name, stated) in [("requestApiKey", api.key), ("requestApiVersion", version)] {
            if let Some(other) = header.insert(name.into(), stated.into()).filter(|other| *other != stated) {
                let reason = format!("{other} contradicts {} v{version}: correct it or leave it out", api.name);
                return Err(fail(&format!("header.{name}"), reason));
            }
        }
    }
    let kind = Kind { api, version, direction };
    let mut encoder = Encoder { layout: Layout::header(kind), padded: &form.padded_varints, varints: 0 };
    let mut out = vec![0; 4];
    encoder.fields(&mut out, direction.header(), &header).map_err(within(Label::Part("header")))?;
    encoder.layout = Layout::body(kind);
    encoder.fields(&mut out, api.fields(direction), &form.body).map_err(within(Label::Part("body")))?;
    let size = (out.len() as u32 - 4).to_be_bytes();
    out[..4].copy_from_slice(&size);
    Ok(out)
}

/// What a field holds in this version when it is left out. The fields of a struct are left out in their turn.
pub fn default_value(field: &Field, version: i16) -> Value {
    match (field.default, field.ty) {
        (Initial::Null, _) if field.nullable.contains(version) => Value::Null,
        _ if field.is_array => json!([]),
        (Initial::Number(number), Type::Bool) => json!(number != 0),
        (Initial::Number(number), _) => json!(number),
        (_, Type::Bool) => json!(false),
        (_, Type::Uuid) => json!(uuid_text(&[0; 16])),
        (_, Type::String | Type::Bytes | Type::Records) => json!(""),
        (_, Type::Struct(..)) => json!({}),
        _ => json!(0),
    }
}

struct Encoder<'a> {
    layout: Layout,
    padded: &'a [(usize, usize)],
    varints: usize,
}

enum Tagged<'a> {
    Known(&'static Field, &'a Value),
    Unknown(Vec<u8>),
}

impl Encoder<'_> {
    fn fields(&mut self, out: &mut Vec<u8>, fields: &'static [Field], value: &Value) -> Encoded {
        let object = value.as_object().ok_or_else(|| expected("an object", value))?;
        let version = self.layout.version;
        for name in object.keys() {
            let reason = match fields.iter().find(|field| field.name == name) {
                Some(field) if field.versions.contains(version) => continue,
                Some(field) => format!("v{version} lacks this field, which is in {}", field.versions),
                None if name == UNKNOWN_TAGS && self.layout.flexible => continue,
                None if name == UNKNOWN_TAGS => format!("v{version} is not flexible, so it has no tagged fields"),
                None => {
                    let names = fields.iter().filter(|it| it.versions.contains(version)).map(|it| it.name);
                    format!("there is no such field. Here are: {}", names.collect::<Vec<_>>().join(", "))
                }
            };
            return Err(EncodeError { path: name.clone(), reason });
        }
        for field in fields.iter().filter(|field| field.tag.is_none() && field.versions.contains(version)) {
            match object.get(field.name) {
                Some(value) => self.field(out, field, value)?,
                None => self.field(out, field, &default_value(field, version))?,
            }
        }
        if self.layout.flexible { self.tags(out, fields, object) } else { Ok(()) }
    }

    fn tags(&mut self, out: &mut Vec<u8>, fields: &'static [Field], object: &Map<String, Value>) -> Encoded {
        let known = fields.iter().filter_map(|it| Some((it.tag?, Tagged::Known(it, object.get(it.name)?))));
        let mut tags: BTreeMap<u32, Tagged> = known.collect();
        for (tag, data) in unknown_tags(object).map_err(within(Label::Part(UNKNOWN_TAGS)))? {
            if tags.insert(tag, Tagged::Unknown(data)).is_some() {
                return Err(EncodeError { path: UNKNOWN_TAGS.into(), reason: format!("tag {tag} is given twice") });
            }
        }
        self.prefix(out, Prefix::UnsignedVarint, tags.len() as i64)?;
        for (tag, tagged) in tags {
            self.prefix(out, Prefix::UnsignedVarint, tag.into())?;
            let width = self.next_varint_width();
            let mut data = Vec::new();
            match tagged {
                Tagged::Known(field, value) => self.field(&mut data, field, value)?,
                Tagged::Unknown(bytes) => data = bytes,
            }
            write_prefix(out, Prefix::UnsignedVarint, data.len() as i64, width)?;
            out.extend(data);
        }
        Ok(())
    }

    fn field(&mut self, out: &mut Vec<u8>, field: &'static Field, value: &Value) -> Encoded {
        let nullable = field.nullable.contains(self.layout.version);
        let written = match value {
            _ if !field.is_array => self.value(out, field, value, nullable),
            Value::Null if nullable => self.prefix(out, self.layout.array_prefix(), -1),
            Value::Array(items) => self.prefix(out, self.layout.array_prefix(), items.len() as i64).and_then(|()| {
                (0..).zip(items).try_for_each(|(index, item)| {
                    self.value(out, field, item, false).map_err(within(Label::Element(field, index)))
                })
            }),
            other => Err(expected("an array", other)),
        };
        written.map_err(within(Label::Field(field)))
    }

    fn value(&mut self, out: &mut Vec<u8>, field: &'static Field, value: &Value, nullable: bool) -> Encoded {
        let (encoding, prefix) = self.layout.shape(field, nullable);
        let mismatch = || expected(encoding.described(), value);
        let contents = match (encoding, value) {
            (_, Value::Null) if nullable => return self.prefix(out, prefix, -1),
            (Encoding::Struct, _) => {
                self.prefix(out, prefix, (prefix == Prefix::Presence).into())?;
                return self.fields(out, field.children(), value);
            }
            (Encoding::String, Value::String(text)) => text.as_bytes().to_vec(),
            (Encoding::Bytes | Encoding::Records, Value::String(text)) => parse_hex(text)?,
            (Encoding::Uuid, Value::String(text)) => parse_uuid(text)?.to_vec(),
            (Encoding::Bool, Value::Bool(truth)) => vec![u8::from(*truth)],
            (Encoding::String | Encoding::Float64, Value::Object(verbatim)) => {
                let bytes = parse_hex(verbatim.get("hex").and_then(Value::as_str).ok_or_else(mismatch)?)?;
                Some(bytes).filter(|bytes| encoding == Encoding::String || bytes.len() == 8).ok_or_else(mismatch)?
            }
            (Encoding::Float64, _) => value.as_f64().ok_or_else(mismatch)?.to_be_bytes().to_vec(),
            _ => {
                let number = encoding.fixed().and(value.as_i64()).ok_or_else(mismatch)?;
                return Ok(write_fixed(out, encoding, number)?);
            }
        };
        self.prefix(out, prefix, contents.len() as i64)?;
        out.extend(contents);
        Ok(())
    }

    fn prefix(&mut self, out: &mut Vec<u8>, prefix: Prefix, number: i64) -> Encoded {
        let is_varint = matches!(prefix, Prefix::Compact | Prefix::UnsignedVarint);
        let width = if is_varint { self.next_varint_width() } else { 1 };
        Ok(write_prefix(out, prefix, number, width)?)
    }

    fn next_varint_width(&mut self) -> usize {
        let found = self.padded.binary_search_by_key(&self.varints, |&(place, _)| place);
        self.varints += 1;
        found.map_or(1, |index| self.padded[index].1.min(5))
    }
}

fn unknown_tags(object: &Map<String, Value>) -> Result<Vec<(u32, Vec<u8>)>, EncodeError> {
    let Some(list) = object.get(UNKNOWN_TAGS) else { return Ok(Vec::new()) };
    let read = |entry: &Value| {
        let tag = entry["tag"].as_u64().and_then(|tag| u32::try_from(tag).ok());
        let parts = tag.zip(entry["data"].as_str());
        let (tag, data) = parts.ok_or_else(|| expected(r#"{"tag": NUMBER, "data": HEX}"#, entry))?;
        Ok((tag, parse_hex(data)?))
    };
    list.as_array().ok_or_else(|| expected("an array", list))?.iter().map(read).collect()
}

fn expected(what: &str, found: &Value) -> EncodeError {
    format!("expected {what}, found {:.60}", found.to_string()).into()
}

fn within(label: Label) -> impl Fn(EncodeError) -> EncodeError {
    move |error| EncodeError { path: label.join(&error.path), ..error }
}

impl From<String> for EncodeError {
    fn from(reason: String) -> Self {
        Self { path: String::new(), reason }
    }
}

impl From<super::edit::ValueError> for EncodeError {
    fn from(error: super::edit::ValueError) -> Self {
        error.to_string().into()
    }
}
