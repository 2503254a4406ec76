//! From Avro's bytes to JSON text.

use std::fmt::Write;

use kwire_shared::wire::varint;

use super::{
    time::{self, Clock},
    types::{Meaning, Names, Type},
};
use crate::{
    error::{Error, MAX_DEPTH},
    formats::{
        Shown, decimal,
        json::{float, quoted},
        text::marked,
    },
};

/// A few bytes can claim billions of nulls.
const MAX_JSON_BYTES: usize = 64 << 20;

pub struct Reader<'a> {
    names: &'a Names,
    pub rest: &'a [u8],
    json: String,
    shown: Shown,
}

impl<'a> Reader<'a> {
    pub fn new(names: &'a Names, rest: &'a [u8]) -> Self {
        Self { names, rest, json: String::new(), shown: Shown::Meant }
    }

    pub fn showing(self, shown: Shown) -> Self {
        Self { shown, ..self }
    }

    /// One value's JSON, and its bytes.
    pub fn next(&mut self, kind: &Type) -> Result<(String, &'a [u8]), Error> {
        let before = self.rest;
        self.value(kind, 0)?;
        Ok((std::mem::take(&mut self.json), &before[..before.len() - self.rest.len()]))
    }

    pub fn number(&mut self) -> Result<i64, Error> {
        let (number, width) = varint::read(self.rest, 64).map_err(Error::unreadable)?;
        self.rest = &self.rest[width..];
        Ok(varint::unzigzag(number))
    }

    pub fn bytes(&mut self, size: Option<usize>) -> Result<&'a [u8], Error> {
        let size = match size {
            Some(size) => size,
            None => usize::try_from(self.number()?).map_err(|_| Error::unreadable("a length is negative"))?,
        };
        let left = self.rest.len();
        self.rest
            .split_off(..size)
            .ok_or_else(|| Error::Unreadable(format!("{size} bytes are needed, and {left} are left")))
    }

    /// The entries of an array or a map, which come in blocks.
    pub fn each(&mut self, mut entry: impl FnMut(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        loop {
            let count = self.number()?;
            match count {
                0 => return Ok(()),
                // The block's size follows, for readers that skip it.
                ..0 => _ = self.number()?,
                _ => {}
            }
            (0..count.unsigned_abs()).try_for_each(|_| entry(self))?;
        }
    }

    fn value(&mut self, kind: &Type, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        if self.json.len() > MAX_JSON_BYTES {
            return Err(Error::Unreadable(format!("as JSON it is over the limit of {} MiB", MAX_JSON_BYTES >> 20)));
        }
        match self.names.resolve(kind)? {
            Type::Array(item) => self.enclosed(['[', ']'], |reader| reader.each(|it| it.entry(None, item, depth))),
            Type::Map(item) => self.enclosed(['{', '}'], |reader| {
                reader.each(|reader| {
                    let key = marked(reader.bytes(None)?);
                    reader.entry(Some(&key), item, depth)
                })
            }),
            Type::Record(fields) => self.enclosed(['{', '}'], |reader| {
                fields.iter().try_for_each(|field| reader.entry(Some(&field.name), &field.kind, depth))
            }),
            Type::Union(branches) => {
                let (place, start) = (self.index(branches.len(), "union")?, self.json.len());
                self.value(&branches[place], depth)?;
                if self.shown != Shown::ByPath && self.names.needs_name(branches, place, &self.json[start..]) {
                    self.json.insert_str(start, &format!("{{{}:", quoted(branches[place].name())));
                    self.json.push('}');
                }
                Ok(())
            }
            simple => self.simple(simple),
        }
    }

    fn enclosed(
        &mut self,
        marks: [char; 2],
        entries: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.json.push(marks[0]);
        entries(self)?;
        if self.json.ends_with(',') {
            self.json.pop();
        }
        self.json.push(marks[1]);
        Ok(())
    }

    fn entry(&mut self, name: Option<&str>, kind: &Type, depth: usize) -> Result<(), Error> {
        self.json.extend(name.map(|name| quoted(name) + ":"));
        self.value(kind, depth + 1)?;
        self.json.push(',');
        Ok(())
    }

    pub fn index(&mut self, count: usize, of: &str) -> Result<usize, Error> {
        let index = self.number()?;
        usize::try_from(index)
            .ok()
            .filter(|&it| it < count)
            .ok_or_else(|| Error::Unreadable(format!("the {of} has no choice {index}")))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        Ok(self.bytes(Some(N))?.try_into().unwrap_or([0; N]))
    }

    fn simple(&mut self, kind: &Type) -> Result<(), Error> {
        let text = match kind {
            Type::Boolean => match self.array()? {
                [truth @ (0 | 1)] => (truth == 1).to_string(),
                [other] => return Err(Error::Unreadable(format!("{other} is not a boolean"))),
            },
            Type::Int(clock) => {
                let number = i32::try_from(self.number()?).map_err(|_| Error::unreadable("an int is out of range"))?;
                self.counted(number.into(), *clock)
            }
            Type::Long(clock) => self.number().map(|number| self.counted(number, *clock))?,
            Type::Float => float(f32::from_le_bytes(self.array()?).into()).to_string(),
            Type::Double => float(f64::from_le_bytes(self.array()?)).to_string(),
            Type::String => quoted(&marked(self.bytes(None)?)),
            Type::Enum(symbols, _) => quoted(&symbols[self.index(symbols.len(), "enum")?]),
            Type::Bytes(size, meaning) => {
                let bytes = self.bytes(*size)?;
                self.meant(bytes, *meaning).filter(|_| self.shown != Shown::Stored).unwrap_or_else(|| listed(bytes))
            }
            _ => "null".into(),
        };
        self.json.push_str(&text);
        Ok(())
    }

    fn counted(&self, number: i64, clock: Option<Clock>) -> String {
        let time = clock.filter(|_| self.shown != Shown::Stored).and_then(|clock| clock.show(number));
        time.map_or_else(|| number.to_string(), |time| quoted(&time))
    }

    /// `None` where the bytes have no meaning, or do not suit it.
    fn meant(&self, bytes: &[u8], meaning: Meaning) -> Option<String> {
        match meaning {
            Meaning::Plain => None,
            Meaning::Uuid => Some(format!("\"{}\"", uuid::Uuid::from_slice(bytes).ok()?)),
            Meaning::Duration => Some(quoted(&time::show_duration(bytes)?)),
            Meaning::Decimal { scale, .. } => decimal::show_scaled(bytes, scale.try_into().ok()?),
            Meaning::BigDecimal => {
                let mut inner = Reader::new(self.names, bytes);
                decimal::show_scaled(inner.bytes(None).ok()?, inner.number().ok()?).filter(|_| inner.rest.is_empty())
            }
        }
    }
}

fn listed(bytes: &[u8]) -> String {
    let mut list = String::new();
    bytes.iter().for_each(|byte| _ = write!(list, "{byte},"));
    format!("[{}]", list.trim_end_matches(','))
}
