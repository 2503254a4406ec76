//! Putting an edit into a message's own bytes, so that every other field stays as it was, known to the schema or not.

use std::collections::BTreeSet;

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::fields::{Field, delimited, split};
use crate::formats::{
    json::{Json, origins},
    text::unmarked,
};

/// A message's bytes, and how they are shown.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub bytes: &'a [u8],
    pub shown: &'a Json,
}

/// `new` is the edited message as it is encoded afresh. Both sides are shown by the same decoder.
pub fn merged(kind: &MessageDescriptor, old: Side, new: Side) -> Vec<u8> {
    if old.shown == new.shown {
        return old.bytes.into();
    }
    // A well-known type is shown in a form of its own, which has no member for each field.
    let is_special = kind.package_name() == "google.protobuf" && !kind.name().starts_with("Plain");
    let (Some(before), Some(after), false) = (split(old.bytes), split(new.bytes), is_special) else {
        return new.bytes.into();
    };
    let numbered =
        |fields: &[Field<'_>], number: u32| Vec::from_iter((0..fields.len()).filter(|&at| fields[at].number == number));
    let (mut bytes, mut replaced) = (Vec::new(), BTreeSet::new());
    for (place, field) in before.iter().chain(&after).enumerate() {
        let known = kind.get_field(field.number);
        let extension = kind.get_extension(field.number);
        let name = known.as_ref().map(|it| it.name()).or(extension.as_ref().map(|it| it.json_name()));
        let (was, is) = (name.and_then(|it| old.shown.get(it)), name.and_then(|it| new.shown.get(it)));
        if was == is {
            bytes.extend(if place < before.len() { field.bytes } else { &[] });
        } else if replaced.insert(field.number) {
            let olds = Vec::from_iter(numbered(&before, field.number).into_iter().map(|at| before[at]));
            let news = Vec::from_iter(numbered(&after, field.number).into_iter().map(|at| after[at]));
            let deeper = known.zip(was.zip(is)).and_then(|(known, shown)| within(&known, &olds, &news, shown));
            bytes.extend(deeper.unwrap_or_else(|| news.iter().flat_map(|it| it.bytes).copied().collect()));
        }
    }
    bytes
}

/// A changed field, item by item. `None` where its items cannot be told apart, and it is written anew.
fn within(field: &FieldDescriptor, olds: &[Field], news: &[Field], (was, is): (&Json, &Json)) -> Option<Vec<u8>> {
    let (was, is) = (items(field, olds, was)?, items(field, news, is)?);
    let labels = |items: &[(String, Json)]| Vec::from_iter(items.iter().map(|(label, _)| label.clone()));
    let origins = origins(&labels(&was), &labels(&is));
    let item = |(place, origin): (usize, Option<usize>)| {
        let Some(origin) = origin else { return Some(news[place].bytes.to_vec()) };
        let old = Side { bytes: olds[origin].contents?, shown: &was[origin].1 };
        let new = Side { bytes: news[place].contents?, shown: &is[place].1 };
        Some(match field.kind() {
            _ if old.shown == new.shown => olds[origin].bytes.to_vec(),
            Kind::Message(inner) => delimited(field.number(), &merged(&inner, old, new)),
            Kind::String => delimited(field.number(), &unmarked(str::from_utf8(new.bytes).ok()?, old.bytes)),
            _ => news[place].bytes.to_vec(),
        })
    };
    Some(origins.into_iter().enumerate().map(item).collect::<Option<Vec<_>>>()?.concat())
}

/// For each time that a field occurs, what to know it by and how it is shown.
fn items(field: &FieldDescriptor, occurrences: &[Field], shown: &Json) -> Option<Vec<(String, Json)>> {
    let items = match (field.kind(), shown) {
        (Kind::Message(entry), Json::Object(_)) if field.is_map() => {
            let item = |occurrence: &Field| {
                let key = super::map_key(&entry, occurrence.contents?)?;
                let members = vec![("key".into(), Json::Text(key.clone())), ("value".into(), shown.get(&key)?.clone())];
                Some((key, Json::Object(members)))
            };
            occurrences.iter().map(item).collect::<Option<_>>()?
        }
        (Kind::Message(_) | Kind::String, Json::List(items)) if field.is_list() => {
            items.iter().map(|item| (item.to_string(), item.clone())).collect()
        }
        (Kind::Message(_) | Kind::String, _) if !field.is_list() => vec![(String::new(), shown.clone())],
        _ => return None,
    };
    Some(items).filter(|items: &Vec<_>| items.len() == occurrences.len())
}
