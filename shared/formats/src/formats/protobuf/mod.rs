//! Protobuf as JSON, and back.

mod built_in;
mod compile;
mod edit;
mod editions;
mod example;
mod fields;
mod meaning;

use std::{cell::OnceCell, collections::BTreeMap};

use base64::{Engine, prelude::BASE64_STANDARD};
use kwire_shared::{units::some_of, wire::varint};
use prost_reflect::{
    Cardinality, DescriptorPool, DynamicMessage, FileDescriptor, MapKey, MessageDescriptor, ReflectMessage,
    SerializeOptions, prost::Message, prost_types::DescriptorProto,
};
use serde_json::{Value, json};

use self::edit::Side;
use super::{Shown, check_json, json::Json};
use crate::error::{Error, MAX_DEPTH};

/// Well-known types whose own JSON cannot show every value: an `Any` of a type that the schema lacks, a time out of
/// range, a NaN. A record that has one is shown with these as ordinary messages, first the one and then all.
const PLAINER: [&[&str]; 2] =
    [&["Any"], &["Any", "Timestamp", "Duration", "FieldMask", "Value", "ListValue", "Struct"]];

const ROOT: &str = "schema.proto";

pub struct Proto {
    file: FileDescriptor,
    plainer: [OnceCell<Option<DescriptorPool>>; 2],
}

impl Proto {
    pub fn new(source: &str, mut imports: BTreeMap<String, String>) -> Result<Self, Error> {
        imports.insert(ROOT.into(), source.into());
        Self::of_files(ROOT, move |name| imports.get(name).cloned())
    }

    pub fn of_files(root: &str, source: impl Fn(&str) -> Option<String> + 'static) -> Result<Self, Error> {
        Ok(Self { file: compile::compile(root, source)?, plainer: Default::default() })
    }

    /// The file of a descriptor set that has this message.
    pub fn of_set(base64: &str, message: &str) -> Result<Self, Error> {
        let pool = compile::from_set(
            &BASE64_STANDARD.decode(base64.trim()).map_err(|error| Error::Schema(error.to_string()))?,
        )?;
        let names = || {
            some_of(
                pool.all_messages()
                    .filter(|it| it.package_name() != "google.protobuf")
                    .map(|it| it.full_name().to_owned()),
            )
        };
        let lacking = || Error::Schema(format!("the descriptor set has no message {message:?}, and has {}", names()));
        Ok(Self {
            file: pool.get_message_by_name(message.trim()).ok_or_else(lacking)?.parent_file(),
            plainer: Default::default(),
        })
    }

    /// The full names of its own, with the nested ones.
    pub fn messages(&self) -> Vec<String> {
        let own =
            self.file.parent_pool().all_messages().filter(|it| it.parent_file() == self.file && !it.is_map_entry());
        own.map(|message| message.full_name().to_owned()).collect()
    }

    pub fn example(&self, kind: &MessageDescriptor) -> Result<String, Error> {
        self.decode(kind, &example::message(kind).encode_to_vec(), Shown::Meant)
    }

    /// Whether this schema can read what `writer` wrote. Consumers find the message by its place, unless they name it.
    pub fn reads(&self, writer: &Self, indexed: &[u8]) -> Result<(), Error> {
        let (written, payload) = writer.indexed(indexed)?;
        let own =
            self.named(written.full_name()).or_else(|lacking| self.indexed(indexed).map(|it| it.0).or(Err(lacking)))?;
        let message = DynamicMessage::decode(own, payload).map_err(Error::unreadable)?;
        lacking(&message)
            .map_or(Ok(()), |field| Err(Error::Unreadable(format!("the required field {field} was not written"))))
    }

    /// By its place among the file's messages, and then among that one's. An empty path is the first.
    pub fn at(&self, path: &[i64]) -> Result<MessageDescriptor, Error> {
        let (&first, inner) = path.split_first().unwrap_or((&0, &[]));
        let outer = self.file.messages().nth(first as usize);
        let found = inner.iter().fold(outer, |outer, &index| declared(&outer?).nth(index as usize));
        let place = if path.is_empty() { String::new() } else { format!(" at {path:?}") };
        found.ok_or_else(|| Error::Schema(format!("the .proto has no message{place}")))
    }

    pub fn named(&self, name: &str) -> Result<MessageDescriptor, Error> {
        let name = name.trim();
        let mut own = self.file.parent_pool().all_messages().filter(|message| message.parent_file() == self.file);
        match name {
            "" => self.at(&[]),
            _ => own
                .find(|it| it.name() == name || it.full_name() == name)
                .ok_or_else(|| Error::Schema(format!("the .proto has no message {name}"))),
        }
    }

    /// Confluent's framing names a message by a list of indexes. Gives the message, and the bytes after the list.
    pub fn indexed<'a>(&self, mut bytes: &'a [u8]) -> Result<(MessageDescriptor, &'a [u8]), Error> {
        let mut next = || {
            let (number, width) = varint::read(bytes, 32).map_err(Error::unreadable)?;
            bytes = &bytes[width..];
            Ok::<_, Error>(varint::unzigzag(number))
        };
        let path = (0..next()?).map(|_| next()).collect::<Result<Vec<_>, _>>()?;
        let usual = self.at(&path);
        let fits = |kind: &MessageDescriptor| {
            DynamicMessage::decode(kind.clone(), bytes).is_ok() && unknown_fields(kind, bytes).is_empty()
        };
        match self.at_counting_maps(&path).filter(|other| usual.as_ref().ok() != Some(other)) {
            Some(other) if usual.as_ref().map_or(true, |usual| !fits(usual) && fits(&other)) => Ok((other, bytes)),
            _ => Ok((usual?, bytes)),
        }
    }

    /// As [`Self::at`], for Python's serializer. Unlike Java's, it counts the hidden type of each map field.
    fn at_counting_maps(&self, path: &[i64]) -> Option<MessageDescriptor> {
        let (&first, inner) = path.split_first()?;
        let outer = self.file.messages().nth(first as usize)?;
        inner
            .iter()
            .try_fold(outer, |outer, &index| outer.child_messages().nth(index as usize))
            .filter(|it| !it.is_map_entry())
    }

    /// The list that [`Self::indexed`] reads.
    pub fn indexes(&self, message: &MessageDescriptor) -> Vec<u8> {
        let place = |message: &MessageDescriptor| match message.parent_message() {
            Some(outer) => declared(&outer).position(|it| it == *message),
            None => self.file.messages().position(|it| it == *message),
        };
        let ancestry = std::iter::successors(Some(message.clone()), MessageDescriptor::parent_message);
        let mut path = Vec::from_iter(ancestry.filter_map(|message| place(&message)));
        path.reverse();
        // The first message, which is the usual one, is written as an empty list.
        if path == [0] {
            path.clear();
        }
        let mut bytes = Vec::new();
        [path.len()].into_iter().chain(path).for_each(|it| varint::write(&mut bytes, varint::zigzag(it as i64)));
        bytes
    }

    /// The message as the schema has it, and then as [`PLAINER`] has it.
    fn readings(&self, kind: &MessageDescriptor) -> impl Iterator<Item = MessageDescriptor> {
        let plainer = self.plainer.iter().zip(PLAINER).filter_map(|(pool, names)| {
            pool.get_or_init(|| renamed(self.file.parent_pool(), names)).as_ref()?.get_message_by_name(kind.full_name())
        });
        [kind.clone()].into_iter().chain(plainer)
    }

    pub fn decode(&self, kind: &MessageDescriptor, bytes: &[u8], how: Shown) -> Result<String, Error> {
        let readings = self.readings(kind).take(if how == Shown::ByPath { 1 } else { usize::MAX });
        let stored = first_that_works(readings.map(|kind| shown(&kind, bytes)))?;
        match how {
            Shown::Meant | Shown::ByPath if meaning::is_needed(kind) => {
                Ok(meaning::meant(kind, &Json::parse(&stored)?).to_string())
            }
            _ => Ok(stored),
        }
    }

    /// `original` is what `json` was edited from, if anything.
    pub fn encode(&self, kind: &MessageDescriptor, json: &str, original: Option<&[u8]>) -> Result<Vec<u8>, Error> {
        // A map's entries are shown in another order each time, and that is no edit.
        let comparable = |json: &str| Json::parse(json).map(Json::sorted);
        let read =
            original.and_then(|bytes| self.readings(kind).find_map(|it| Some((shown(&it, bytes).ok()?, it, bytes))));
        let before = read.as_ref().map(|(was, ..)| comparable(was)).transpose()?;
        let typed = meaning::stored(kind, &comparable(json)?, before.as_ref())?.sorted();
        let json = &typed.to_string();
        let (Some((_, reading, original)), Some(was)) = (read, before) else {
            return first_that_works(self.readings(kind).map(|kind| encoded(&kind, json)));
        };
        if was == typed {
            return Ok(original.into());
        }
        let fresh = encoded(&reading, json)?;
        let is = comparable(&shown(&reading, &fresh)?)?;
        Ok(edit::merged(&reading, Side { bytes: original, shown: &was }, Side { bytes: &fresh, shown: &is }))
    }
}

/// A map adds a nested type of its own, which the indexes do not count.
fn declared(outer: &MessageDescriptor) -> impl Iterator<Item = MessageDescriptor> + use<> {
    Vec::from_iter(outer.child_messages().filter(|inner| !inner.is_map_entry())).into_iter()
}

fn empty() -> Error {
    Error::Schema("the .proto is empty".into())
}

/// Fails as the first attempt did.
fn first_that_works<T>(mut attempts: impl Iterator<Item = Result<T, Error>>) -> Result<T, Error> {
    let first = attempts.next().ok_or_else(empty)?;
    first.or_else(|error| attempts.find_map(Result::ok).ok_or(error))
}

/// The library knows well-known types by their names.
fn renamed(pool: &DescriptorPool, names: &[&str]) -> Option<DescriptorPool> {
    fn follow(message: &mut DescriptorProto, names: &[&str]) {
        for name in message.field.iter_mut().filter_map(|field| field.type_name.as_mut()) {
            let inner = name.strip_prefix(".google.protobuf.").unwrap_or("");
            if inner.split('.').next().is_some_and(|outer| names.contains(&outer)) {
                *name = format!(".google.protobuf.Plain{inner}");
            }
        }
        message.nested_type.iter_mut().for_each(|inner| follow(inner, names));
    }
    let mut files = Vec::from_iter(pool.file_descriptor_protos().cloned());
    for file in &mut files {
        let is_google = file.package() == "google.protobuf";
        for message in &mut file.message_type {
            follow(message, names);
            if is_google && names.contains(&message.name()) {
                message.name = Some(format!("Plain{}", message.name()));
            }
        }
    }
    let mut plainer = DescriptorPool::new();
    plainer.add_file_descriptor_protos(files).ok().map(|()| plainer)
}

fn parsed(kind: &MessageDescriptor, bytes: &[u8]) -> Result<DynamicMessage, Error> {
    DynamicMessage::decode(kind.clone(), bytes).or_else(|error| {
        let marked = fields::with_marked_strings(kind, bytes, 0);
        marked
            .and_then(|bytes| DynamicMessage::decode(kind.clone(), &bytes[..]).ok())
            .ok_or_else(|| Error::unreadable(error))
    })
}

fn shown(kind: &MessageDescriptor, bytes: &[u8]) -> Result<String, Error> {
    let options =
        SerializeOptions::new().use_proto_field_name(true).stringify_64_bit_integers(false).skip_default_fields(false);
    let mut json = Vec::new();
    let written = parsed(kind, bytes)?.serialize_with_options(&mut serde_json::Serializer::new(&mut json), &options);
    written.map_err(Error::unreadable)?;
    check_json(&json).map(str::to_owned)
}

fn encoded(kind: &MessageDescriptor, json: &str) -> Result<Vec<u8>, Error> {
    let misfit = |why: String| Error::Unwritable(format!("it does not fit {}: {why}", kind.name()));
    let message = DynamicMessage::deserialize(kind.clone(), &mut serde_json::Deserializer::from_str(json));
    let message = message.map_err(|error| misfit(error.to_string()))?;
    match lacking(&message) {
        Some(field) => Err(misfit(format!("the required field {field} is missing"))),
        None => Ok(message.encode_to_vec()),
    }
}

/// A required field that is not set, at any depth. Other readers refuse such a message.
fn lacking(message: &DynamicMessage) -> Option<String> {
    fn within(value: &prost_reflect::Value) -> Option<String> {
        let items =
            value.as_list().into_iter().flatten().chain(value.as_map().into_iter().flat_map(|map| map.values()));
        items.filter_map(within).next().or_else(|| lacking(value.as_message()?))
    }
    let kind = message.descriptor();
    let own = kind.fields().find(|field| field.cardinality() == Cardinality::Required && !message.has_field(field));
    own.map(|field| field.full_name().to_owned()).or_else(|| message.fields().find_map(|(_, value)| within(value)))
}

/// The key of one entry of a map, as JSON shows it.
fn map_key(entry: &MessageDescriptor, bytes: &[u8]) -> Option<String> {
    Some(match parsed(entry, bytes).ok()?.get_field_by_number(1)?.into_owned().into_map_key()? {
        MapKey::Bool(key) => key.to_string(),
        MapKey::I32(key) => key.to_string(),
        MapKey::I64(key) => key.to_string(),
        MapKey::U32(key) => key.to_string(),
        MapKey::U64(key) => key.to_string(),
        MapKey::String(key) => key,
    })
}

/// The numbers of the fields that the bytes have and the schema lacks.
pub fn unknown_fields(kind: &MessageDescriptor, bytes: &[u8]) -> Vec<u32> {
    let numbers = fields::split(bytes).into_iter().flatten().map(|field| field.number);
    let mut unknown =
        Vec::from_iter(numbers.filter(|&it| kind.get_field(it).is_none() && kind.get_extension(it).is_none()));
    unknown.dedup();
    unknown
}

/// Fields by number. Without a schema, bytes are taken for text if they can be, and else for a message.
pub fn without_schema(mut bytes: &[u8], depth: usize) -> Result<Value, Error> {
    if depth == MAX_DEPTH {
        return Err(Error::TooDeep);
    }
    let unfit = || Error::unreadable("it is not Protobuf");
    let number = |bytes: &mut &[u8]| {
        varint::read(bytes, 64).map(|(value, width)| (*bytes = &bytes[width..], value).1).map_err(|_| unfit())
    };
    let mut fields = BTreeMap::<u64, Vec<Value>>::new();
    while !bytes.is_empty() {
        let tag = number(&mut bytes).ok().filter(|tag| (1..1 << 29).contains(&(tag >> 3))).ok_or_else(unfit)?;
        let length = match tag & 7 {
            0 => {
                fields.entry(tag >> 3).or_default().push((number(&mut bytes)? as i64).into());
                continue;
            }
            1 => 8,
            2 => usize::try_from(number(&mut bytes)?).map_err(|_| unfit())?,
            5 => 4,
            _ => return Err(unfit()),
        };
        let contents = bytes.split_off(..length).ok_or_else(unfit)?;
        let text = str::from_utf8(contents).ok().filter(|text| !text.contains(char::is_control));
        fields.entry(tag >> 3).or_default().push(match (tag & 7, text) {
            (2, Some(text)) => text.into(),
            (2, None) => match without_schema(contents, depth + 1) {
                Err(Error::TooDeep) => return Err(Error::TooDeep),
                inner => inner.unwrap_or_else(|_| json!({"hex": hex::encode(contents)})),
            },
            _ => json!({"fixed": hex::encode(contents)}),
        });
    }
    let member = |(field, mut values): (u64, Vec<Value>)| {
        (field.to_string(), if values.len() == 1 { values.remove(0) } else { values.into() })
    };
    Ok(fields.into_iter().map(member).collect())
}
