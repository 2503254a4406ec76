//! JSON as it was typed: numbers keep their digits, and members their order.

use std::{collections::BTreeSet, fmt, marker::PhantomData};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::check_json;
use crate::error::Error;

#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    Null,
    Bool(bool),
    Number(String),
    Text(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    /// Refuses a name that an object has twice, since one of the two would be dropped.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::of(check_json(text.as_bytes())?.trim())
    }

    fn of(text: &str) -> Result<Self, Error> {
        let failed = |error: serde_json::Error| Error::unwritable(error);
        Ok(match text.as_bytes().first() {
            Some(b'n') => Self::Null,
            Some(b't' | b'f') => Self::Bool(text == "true"),
            Some(b'"') => Self::Text(serde_json::from_str(text).map_err(failed)?),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(text).map_err(failed)?;
                Self::List(items.iter().map(|item| Self::of(item.get())).collect::<Result<_, _>>()?)
            }
            Some(b'{') => {
                let raw = members::<String>(text).map_err(failed)?;
                let (mut members, mut seen) = (Vec::new(), BTreeSet::new());
                for (name, value) in raw {
                    if !seen.insert(name.clone()) {
                        return Err(Error::Unwritable(format!("{name:?} is given twice")));
                    }
                    members.push((name, Self::of(value.get())?));
                }
                Self::Object(members)
            }
            _ => Self::Number(text.into()),
        })
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.iter().find(|(other, _)| other == name).map(|(_, value)| value)
    }

    /// With the members of every object in the order of their names.
    pub fn sorted(self) -> Self {
        match self {
            Self::List(items) => Self::List(items.into_iter().map(Self::sorted).collect()),
            Self::Object(members) => {
                let mut members = Vec::from_iter(members.into_iter().map(|(name, value)| (name, value.sorted())));
                members.sort_by(|one, other| one.0.cmp(&other.0));
                Self::Object(members)
            }
            plain => plain,
        }
    }

    /// A number, or one of the three values that JSON has no number for.
    pub fn as_float(&self) -> Option<&str> {
        match self {
            Self::Number(digits) => Some(digits),
            Self::Text(word) if ["NaN", "Infinity", "-Infinity"].contains(&word.as_str()) => Some(word),
            _ => None,
        }
    }
}

/// JSON has no NaN or infinity, so those are words, as in Protobuf's JSON.
pub fn float(number: f64) -> serde_json::Value {
    match number {
        _ if number.is_nan() => "NaN".into(),
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ => number.into(),
    }
}

pub fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// Without spaces, as the decoders write it, so that equal text means an unedited value.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |place: usize| if place == 0 { "" } else { "," };
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Number(digits) => f.write_str(digits),
            Self::Text(text) => f.write_str(&quoted(text)),
            Self::List(items) => {
                f.write_str("[")?;
                items.iter().enumerate().try_for_each(|(place, item)| write!(f, "{}{item}", comma(place)))?;
                f.write_str("]")
            }
            Self::Object(members) => {
                f.write_str("{")?;
                for (place, (name, value)) in members.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(place), quoted(name))?;
                }
                f.write_str("}")
            }
        }
    }
}

/// An object's members as they are written, since a map would lose one that is given twice.
pub fn members<'a, Name: Deserialize<'a>>(text: &'a str) -> serde_json::Result<Vec<(Name, &'a RawValue)>> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let all = reader.deserialize_map(Members(PhantomData))?;
    reader.end().map(|()| all)
}

struct Members<Name>(PhantomData<Name>);

impl<'de, Name: Deserialize<'de>> Visitor<'de> for Members<Name> {
    type Value = Vec<(Name, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// For each item of an edited list, the place of the one that it was. Items that are the same are paired first, so
/// that adding or removing one does not shift the others. The rest are paired in order, if as many are left on each
/// side.
pub fn origins(old: &[String], new: &[String]) -> Vec<Option<usize>> {
    let mut places = std::collections::HashMap::<&str, Vec<usize>>::new();
    old.iter().enumerate().rev().for_each(|(place, item)| places.entry(item).or_default().push(place));
    let mut origins = Vec::from_iter(new.iter().map(|item| places.get_mut(item.as_str())?.pop()));
    let left = BTreeSet::from_iter(places.into_values().flatten());
    if left.len() == origins.iter().filter(|origin| origin.is_none()).count() {
        origins
            .iter_mut()
            .filter(|origin| origin.is_none())
            .zip(left)
            .for_each(|(origin, place)| *origin = Some(place));
    }
    origins
}
