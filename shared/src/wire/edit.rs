//! Writing single values, and changing one in place.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use super::{Encoding, Item, NodeId, Prefix, Tree, varint};

/// Why a value cannot be written in its encoding.
#[derive(Debug, thiserror::Error)]
pub(super) enum ValueError {
    #[error("{} cannot be null", .0.described())]
    NotNullable(Encoding),
    #[error("{} is not one value", .0.described())]
    NotOneValue(Encoding),
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("expected a whole number, found {0:?}")]
    NotWhole(String),
    #[error("{number} does not fit {} ({min} to {max})", .encoding.described())]
    OutOfRange { number: i64, encoding: Encoding, min: i64, max: i64 },
    #[error("{0} does not fit a varint")]
    NotVarint(i64),
    #[error("the length {0}")]
    Length(Box<ValueError>),
    /// Hex or a UUID, in the words of its parser.
    #[error("{0}")]
    Unparsed(String),
}

impl Tree {
    /// The bytes with one value replaced, and every size around it corrected. `None` is null.
    pub fn with_value(&self, id: NodeId, text: Option<&str>) -> Result<Vec<u8>, String> {
        let item = self.item(id);
        let mut bytes = self.bytes.to_vec();
        bytes.splice(item.span(), written(item, text).map_err(|error| error.to_string())?);
        // Inner prefixes come later in the bytes than outer ones, so going outwards moves none that is still to do.
        for outer in self.ancestry(id).skip(1) {
            let sizes = self.children(outer).take(2).filter(|&size| {
                size != id && self.item(size).encoding == Encoding::Size && self.item(size).end <= item.start
            });
            let is_sized = matches!(self.item(outer).encoding, Encoding::Bytes | Encoding::Records);
            for counter in sizes.chain(is_sized.then_some(outer)).map(|id| self.item(id)) {
                let growth = bytes.len() as i64 - self.bytes.len() as i64;
                let mut prefix = Vec::new();
                write_prefix(&mut prefix, counter.prefix, counter.number + growth, 1)
                    .map_err(|error| error.to_string())?;
                bytes.splice(counter.start as usize..counter.body as usize, prefix);
            }
        }
        Ok(bytes)
    }
}

fn written(item: &Item, text: Option<&str>) -> Result<Vec<u8>, ValueError> {
    let mut out = Vec::new();
    let Some(text) = text else {
        if item.prefix == Prefix::None || item.encoding == Encoding::Size {
            return Err(ValueError::NotNullable(item.encoding));
        }
        return write_prefix(&mut out, item.prefix, -1, 1).map(|()| out);
    };
    let integer = || text.trim().parse::<i64>().map_err(|_| ValueError::NotWhole(text.into()));
    match item.encoding {
        Encoding::String | Encoding::Bytes | Encoding::Records => {
            let contents = match item.encoding {
                Encoding::String => text.into(),
                _ => parse_hex(text).map_err(ValueError::Unparsed)?,
            };
            write_prefix(&mut out, item.prefix, contents.len() as i64, 1)?;
            out.extend(contents);
        }
        Encoding::Uuid => out.extend(parse_uuid(text).map_err(ValueError::Unparsed)?),
        Encoding::Bool => {
            let truth: bool = text.trim().parse().map_err(|_| ValueError::Expected("true or false"))?;
            out.push(truth.into());
        }
        Encoding::Float64 => {
            let number: f64 = text.trim().parse().map_err(|_| ValueError::Expected("a number"))?;
            out.extend(number.to_be_bytes());
        }
        Encoding::Size => write_prefix(&mut out, item.prefix, integer()?, 1)?,
        Encoding::Varint => write_prefix(&mut out, Prefix::Varint, integer()?, 1)?,
        Encoding::UnsignedVarint => write_prefix(&mut out, Prefix::UnsignedVarint, integer()?, 1)?,
        encoding => write_fixed(&mut out, encoding, integer()?)?,
    }
    Ok(out)
}

pub(super) fn write_fixed(out: &mut Vec<u8>, encoding: Encoding, number: i64) -> Result<(), ValueError> {
    let (width, min, max) = encoding.fixed().ok_or(ValueError::NotOneValue(encoding))?;
    if !(min..=max).contains(&number) {
        return Err(ValueError::OutOfRange { number, encoding, min, max });
    }
    out.extend(&number.to_be_bytes()[8 - width..]);
    Ok(())
}

/// `width` is the least number of bytes that an unsigned varint takes.
pub(super) fn write_prefix(out: &mut Vec<u8>, prefix: Prefix, number: i64, width: usize) -> Result<(), ValueError> {
    match prefix {
        Prefix::None => {}
        Prefix::Int16 => write_fixed(out, Encoding::Int16, number).map_err(|error| ValueError::Length(error.into()))?,
        Prefix::Int32 => write_fixed(out, Encoding::Int32, number)?,
        Prefix::Presence => write_fixed(out, Encoding::Int8, number)?,
        Prefix::Varint => varint::write(out, varint::zigzag(number)),
        Prefix::Compact | Prefix::UnsignedVarint => {
            let value = u32::try_from(number.saturating_add((prefix == Prefix::Compact).into()));
            varint::write_padded(out, value.map_err(|_| ValueError::NotVarint(number))?.into(), width);
        }
    }
    Ok(())
}

/// Reads hex digits, with any white space among them.
pub fn parse_hex(text: &str) -> Result<Vec<u8>, String> {
    hex::decode(text.split_whitespace().collect::<String>()).map_err(|error| format!("expected hex: {error}"))
}

/// Takes Kafka's base64, or the usual form with dashes.
pub fn parse_uuid(text: &str) -> Result<[u8; 16], String> {
    let text = text.trim();
    let bytes = match text.len() {
        22 => BASE64_URL_SAFE_NO_PAD.decode(text).ok(),
        _ => hex::decode(text.replace('-', "")).ok(),
    };
    let uuid = bytes.and_then(|bytes| bytes.try_into().ok());
    uuid.ok_or_else(|| format!("expected a UUID (22 characters of base64), found {text:?}"))
}
