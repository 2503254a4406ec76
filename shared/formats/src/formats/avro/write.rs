//! From JSON to Avro's bytes. Nothing is guessed: what does not fit exactly is refused, with its place.

use std::{collections::HashMap, fmt};

use kwire_shared::{units::some_of, wire::varint};

use super::{
    read::Reader,
    time,
    types::{Field, Meaning, Names, Type},
};
use crate::{
    error::Error,
    formats::{
        decimal,
        json::{Json, origins},
        text::{marked, unmarked},
    },
};

pub struct Misfit {
    path: String,
    why: String,
}

impl From<String> for Misfit {
    fn from(why: String) -> Self {
        Self { path: String::new(), why }
    }
}

impl From<Error> for Misfit {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

impl Misfit {
    fn within(self, step: impl fmt::Display) -> Self {
        Self { path: format!(".{step}{}", self.path), ..self }
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() { f.write_str(&self.why) } else { write!(f, "in {}, {}", self.path, self.why) }
    }
}

type Written = Result<Vec<u8>, Misfit>;

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    names: &'a Names,
    /// A schema writes a default in its own way: a decimal as its bytes, and a union as the first branch that fits.
    defaults_deep: usize,
}

impl<'a> Writer<'a> {
    pub fn new(names: &'a Names) -> Self {
        Self { names, defaults_deep: 0 }
    }

    /// `old` is what stood in this place. It is written again if it reads as `json`.
    pub fn value(self, kind: &Type, json: &Json, old: Option<&[u8]>) -> Written {
        let reader = old.map(|old| Reader::new(self.names, old));
        if let Some(old) = old.filter(|old| self.shown(kind, old).is_some_and(|shown| shown == json.to_string())) {
            return Ok(old.into());
        }
        match (self.names.resolve(kind)?, json) {
            (Type::Record(fields), Json::Object(members)) => self.record(fields, members, reader),
            (Type::Array(item), Json::List(items)) => self.array(item, items, reader),
            (Type::Map(item), Json::Object(members)) => self.map(item, members, reader),
            (Type::Union(branches), _) => self.union(branches, json, reader),
            (Type::String, Json::Text(text)) => {
                let old = reader.and_then(|mut reader| reader.bytes(None).ok());
                Ok(sized(&unmarked(text, old.unwrap_or_default())))
            }
            (simple, _) => {
                let written = self.simple(simple, json)?;
                Ok(written.ok_or_else(|| format!("{:.40} is not of the type {}", json.to_string(), kind.name()))?)
            }
        }
    }

    fn shown(self, kind: &Type, bytes: &[u8]) -> Option<String> {
        Some(Reader::new(self.names, bytes).next(kind).ok()?.0)
    }

    fn record(self, fields: &[Field], members: &[(String, Json)], mut old: Option<Reader>) -> Written {
        if let Some((name, _)) = members.iter().find(|(name, _)| fields.iter().all(|field| field.name != *name)) {
            return Err(
                format!("there is no field {name:?}, only {}", some_of(fields.iter().map(|it| &it.name))).into()
            );
        }
        let mut bytes = Vec::new();
        for Field { name, kind, default, .. } in fields {
            let old = old.as_mut().map(|reader| reader.next(kind)).transpose()?.map(|(_, bytes)| bytes);
            let written = match (members.iter().find(|(other, _)| other == name), default) {
                (Some((_, json)), _) => self.value(kind, json, old),
                // A default can name its own record.
                (None, Some(default)) if self.defaults_deep < 8 => {
                    Self { defaults_deep: self.defaults_deep + 1, ..self }.value(kind, default, None)
                }
                (None, _) => return Err(format!("the field {name:?} is missing, and has no default").into()),
            };
            bytes.extend(written.map_err(|misfit| misfit.within(name))?);
        }
        Ok(bytes)
    }

    fn array(self, kind: &Type, items: &[Json], old: Option<Reader>) -> Written {
        let mut before = Vec::new();
        if let Some(mut reader) = old {
            reader.each(|reader| reader.next(kind).map(|item| before.push(item)))?;
        }
        let (shown, before): (Vec<_>, Vec<_>) = before.into_iter().unzip();
        let origins = origins(&shown, &Vec::from_iter(items.iter().map(Json::to_string)));
        let entries = items.iter().zip(origins).enumerate().map(|(place, (item, origin))| {
            self.value(kind, item, origin.map(|origin| before[origin])).map_err(|it| it.within(format!("[{place}]")))
        });
        block(entries)
    }

    fn map(self, kind: &Type, members: &[(String, Json)], old: Option<Reader>) -> Written {
        let mut before = HashMap::new();
        if let Some(mut reader) = old {
            reader.each(|reader| {
                let key = reader.bytes(None)?;
                before.insert(marked(key), (key, reader.next(kind)?.1));
                Ok(())
            })?;
        }
        block(members.iter().map(|(name, json)| {
            let (key, old) = before.get(name.as_str()).copied().unzip();
            let value = self.value(kind, json, old).map_err(|misfit| misfit.within(name))?;
            Ok([sized(key.unwrap_or(name.as_bytes())), value].concat())
        }))
    }

    fn union(self, branches: &[Type], json: &Json, old: Option<Reader>) -> Written {
        let old = old.and_then(|mut reader| Some((usize::try_from(reader.number().ok()?).ok()?, reader.rest)));
        let branch = |place: usize, json: &Json| -> Written {
            let old = old.filter(|(was, _)| *was == place).map(|(_, bytes)| bytes);
            Ok([number(place as i64), self.value(&branches[place], json, old)?].concat())
        };
        let places = || 0..branches.len();
        let named = match json {
            Json::Object(members) if let [(name, inner)] = &members[..] => {
                let is_short = |&place: &usize| branches[place].name().rsplit('.').next() == Some(name);
                let by_short_name = places().find(is_short).filter(|_| places().filter(is_short).count() == 1);
                places().find(|&place| branches[place].name() == name).or(by_short_name).map(|place| (place, inner))
            }
            _ => None,
        };
        let text = json.to_string();
        let shaped = Vec::from_iter(places().filter(|&place| self.names.could_show(&branches[place], &text)));
        let is_shown_bare = matches!(shaped[..], [only] if !self.names.needs_name(branches, only, &text));
        if let Some((place, inner)) = named.filter(|_| !is_shown_bare) {
            return branch(place, inner).map_err(|misfit| misfit.within(branches[place].name()));
        }
        // A decimal and bytes also take a string, though they are never shown as one.
        let others = || places().filter(|&place| !matches!(branches[place], Type::Null)).collect();
        let tried: Vec<usize> = if shaped.is_empty() { others() } else { shaped };
        let mut attempts = Vec::from_iter(tried.iter().map(|&place| branch(place, json)));
        let fitting = Vec::from_iter(
            tried.iter().zip(&attempts).filter(|(_, it)| it.is_ok()).map(|(&it, _)| branches[it].name()),
        );
        match (&fitting[..], named) {
            ([first, _, ..], _) if self.defaults_deep == 0 => {
                Err(format!("it fits {}. Name one, as in {{\"{first}\": …}}", fitting.join(" and ")).into())
            }
            ([], Some((place, inner))) => branch(place, inner),
            ([], None) if attempts.len() == 1 => attempts.remove(0),
            _ => attempts.into_iter().find(Result::is_ok).unwrap_or_else(|| {
                Err(format!("{text:.40} fits none of {}", some_of(branches.iter().map(Type::name))).into())
            }),
        }
    }

    /// `None` if the JSON is of another shape.
    fn simple(self, kind: &Type, json: &Json) -> Result<Option<Vec<u8>>, Error> {
        let in_range = |is_infinite: bool| !is_infinite || matches!(json, Json::Text(_));
        Ok(match (kind, json) {
            (Type::Null, Json::Null) => Some(Vec::new()),
            (Type::Boolean, Json::Bool(truth)) => Some(vec![u8::from(*truth)]),
            (Type::Int(Some(clock)) | Type::Long(Some(clock)), Json::Text(text)) => Some(number(clock.parse(text)?)),
            (Type::Int(_), Json::Number(digits)) => digits.parse::<i32>().ok().map(|it| number(it.into())),
            (Type::Long(_), Json::Number(digits)) => digits.parse().ok().map(number),
            (Type::Float, _) => (json.as_float().and_then(|text| text.parse::<f32>().ok()))
                .filter(|it| in_range(it.is_infinite()))
                .map(|it| it.to_le_bytes().into()),
            (Type::Double, _) => (json.as_float().and_then(|text| text.parse::<f64>().ok()))
                .filter(|it| in_range(it.is_infinite()))
                .map(|it| it.to_le_bytes().into()),
            (Type::Enum(symbols, _), Json::Text(symbol)) => match symbols.iter().position(|it| it == symbol) {
                Some(place) => Some(number(place as i64)),
                None => return Err(Error::Unwritable(format!("{symbol:.40?} is not one of {}", some_of(symbols)))),
            },
            (Type::Bytes(size, meaning), _) => match (self.bytes(json, *meaning, *size)?, size) {
                (Some(bytes), Some(size)) if bytes.len() != *size => {
                    return Err(Error::Unwritable(format!("it takes {size} bytes, and has {}", bytes.len())));
                }
                (Some(bytes), None) => Some(sized(&bytes)),
                (bytes, _) => bytes,
            },
            _ => None,
        })
    }

    fn bytes(self, json: &Json, meaning: Meaning, size: Option<usize>) -> Result<Option<Vec<u8>>, Error> {
        let meaning = if self.defaults_deep > 0 { Meaning::Plain } else { meaning };
        let bytes = match (meaning, json) {
            (Meaning::Decimal { precision, scale }, Json::Number(text) | Json::Text(text))
                if scale <= decimal::MAX_BYTES =>
            {
                decimal::parse(text, precision, scale, size)?
            }
            (Meaning::BigDecimal, Json::Number(text) | Json::Text(text)) => {
                let (unscaled, scale) = decimal::parse_scaled(text)?;
                [sized(&unscaled), number(scale as i64)].concat()
            }
            (Meaning::Duration, Json::Text(text)) => time::parse_duration(text)?,
            (Meaning::Uuid, Json::Text(text)) => uuid::Uuid::parse_str(text).map_err(Error::unwritable)?.into(),
            // Avro's own JSON has a character for each byte.
            (_, Json::Text(text)) => (text.chars().map(u8::try_from).collect::<Result<_, _>>())
                .map_err(|_| Error::unwritable("as a string, bytes are the characters from \\u0000 to \\u00ff"))?,
            (_, Json::List(items)) => (items.iter().map(|item| item.to_string().parse()).collect::<Result<_, _>>())
                .map_err(|_| Error::unwritable("as a list, bytes are the numbers from 0 to 255"))?,
            _ => return Ok(None),
        };
        Ok(Some(bytes))
    }
}

pub fn number(number: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    varint::write(&mut bytes, varint::zigzag(number));
    bytes
}

pub fn sized(bytes: &[u8]) -> Vec<u8> {
    [&number(bytes.len() as i64), bytes].concat()
}

fn block(entries: impl Iterator<Item = Written>) -> Written {
    let entries = entries.collect::<Result<Vec<_>, _>>()?;
    let count = if entries.is_empty() { Vec::new() } else { number(entries.len() as i64) };
    Ok([count, entries.concat(), vec![0]].concat())
}
