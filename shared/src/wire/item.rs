//! One value of a frame, with its place in the bytes.

use std::{fmt, ops::Range};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use crate::schema::Field;

/// One thing on the wire: `start..body` is its prefix, and `body..end` its contents.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub label: Label,
    pub encoding: Encoding,
    pub prefix: Prefix,
    pub start: u32,
    pub body: u32,
    pub end: u32,
    /// The value of an integer. Otherwise what the prefix says: a length or a count, with -1 for null.
    pub number: i64,
}

/// What a value is called.
#[derive(Clone, Copy, Debug)]
pub enum Label {
    Field(&'static Field),
    Element(&'static Field, u32),
    /// A part that the schema does not list: `size`, `header`, `crc`.
    Part(&'static str),
    Numbered(&'static str, u32),
    /// A tag, its size and its value.
    Tag(u32),
}

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Bool,
    Int8,
    Int16,
    Uint16,
    Int32,
    Uint32,
    Int64,
    Float64,
    Uuid,
    UnsignedVarint,
    Varint,
    /// Only a prefix, which counts the bytes from its own end to the end of its parent.
    Size,
    String,
    Bytes,
    Records,
    Array,
    Struct,
    /// The tag buffer that ends each struct of a flexible version (KIP-482).
    Tags,
}

/// How a value's length or count is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prefix {
    None,
    Int16,
    Int32,
    /// An unsigned varint of the length plus one, so that 0 is null.
    Compact,
    UnsignedVarint,
    /// Zigzag, as inside records.
    Varint,
    /// The lead byte of a nullable struct.
    Presence,
}

impl Item {
    /// All its bytes.
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Its bytes after any length.
    pub fn contents(&self) -> Range<usize> {
        self.body as usize..self.end as usize
    }

    /// Whether its length says null.
    pub fn is_null(&self) -> bool {
        self.prefix != Prefix::None && self.number < 0
    }

    /// Its field in the schema, if it has one.
    pub fn field(&self) -> Option<&'static Field> {
        match self.label {
            Label::Field(field) | Label::Element(field, _) => Some(field),
            _ => None,
        }
    }

    /// The name without any index. The items of an array have the array's name.
    pub fn name(&self) -> &'static str {
        match self.label {
            Label::Field(field) | Label::Element(field, _) => field.name,
            Label::Part(name) | Label::Numbered(name, _) => name,
            Label::Tag(_) => "tag",
        }
    }

    /// The value in the form that [`super::Tree::with_value`] reads back. `frame` is what the spans point into.
    pub fn text(&self, frame: &[u8]) -> String {
        let contents = &frame[self.contents()];
        match self.encoding {
            _ if self.is_null() => "null".to_owned(),
            Encoding::Bool => (self.number != 0).to_string(),
            Encoding::Float64 => f64::from_bits(self.number as u64).to_string(),
            Encoding::Uuid => uuid_text(contents),
            Encoding::String => String::from_utf8_lossy(contents).into_owned(),
            Encoding::Bytes | Encoding::Records => hex::encode(contents),
            Encoding::Struct => String::new(),
            _ => self.number.to_string(),
        }
    }
}

impl Encoding {
    /// The width in bytes and the values of a fixed-width integer.
    pub(super) fn fixed(self) -> Option<(usize, i64, i64)> {
        Some(match self {
            Self::Bool => (1, 0, 255),
            Self::Int8 => (1, i8::MIN.into(), i8::MAX.into()),
            Self::Int16 => (2, i16::MIN.into(), i16::MAX.into()),
            Self::Uint16 => (2, 0, u16::MAX.into()),
            Self::Int32 => (4, i32::MIN.into(), i32::MAX.into()),
            Self::Uint32 => (4, 0, u32::MAX.into()),
            Self::Int64 | Self::Float64 => (8, i64::MIN, i64::MAX),
            _ => return None,
        })
    }

    /// For people.
    pub fn described(self) -> &'static str {
        match self {
            Self::Bool => "a boolean",
            Self::Int8 => "an int8",
            Self::Int16 => "an int16",
            Self::Uint16 => "a uint16",
            Self::Int32 => "an int32",
            Self::Uint32 => "a uint32",
            Self::Int64 => "an int64",
            Self::Float64 => "a float64",
            Self::Uuid => "a UUID",
            Self::UnsignedVarint => "an unsigned varint",
            Self::Varint => "a zigzag varint",
            Self::Size => "a size",
            Self::String => "a string",
            Self::Bytes => "bytes",
            Self::Records => "records",
            Self::Array => "an array",
            Self::Struct => "a struct",
            Self::Tags => "a tag buffer",
        }
    }
}

impl Label {
    /// Puts this label in front of the path of something inside it.
    pub(super) fn join(self, inner: &str) -> String {
        match self {
            Self::Part("frame") => inner.to_owned(),
            // A known tagged field is named as any other field is.
            Self::Part("tags") | Self::Tag(_) if !["", "tag", "size", "data"].contains(&inner) => inner.to_owned(),
            _ if inner.is_empty() || inner.starts_with('[') => format!("{self}{inner}"),
            _ => format!("{self}.{inner}"),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(field) => f.write_str(field.name),
            Self::Element(_, index) => write!(f, "[{index}]"),
            Self::Part(name) => f.write_str(name),
            Self::Numbered(name, index) => write!(f, "{name}[{index}]"),
            Self::Tag(tag) => write!(f, "tag {tag}"),
        }
    }
}

/// A UUID as Kafka prints it.
pub fn uuid_text(bytes: &[u8]) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
