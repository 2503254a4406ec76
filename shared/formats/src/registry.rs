//! Confluent's framing: a zero byte, a schema's id, for Protobuf the path to a message, and the payload.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use serde::Deserialize;

use crate::{
    error::Error,
    formats::{avro::Avro, check_json, protobuf::Proto, unknown_note},
};

/// The zero and the id.
pub const FRAMING_BYTES: usize = 5;

/// Binary data that only happens to begin with a zero must not cause a look-up for each record.
const MAX_SCHEMAS: usize = 200;

const NO_REGISTRY: &str = "this cluster has no schema registry configured";

/// The schemas that have been looked up, and those that records have asked for since.
#[derive(Default)]
pub struct Registry {
    url: Option<String>,
    schemas: BTreeMap<u32, Result<Schema, Error>>,
    missing: RefCell<BTreeSet<u32>>,
}

enum Schema {
    Avro(Box<Avro>),
    Protobuf(Box<Proto>),
    Json,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    id: Option<u32>,
    schema: String,
    schema_type: Option<String>,
    #[serde(default)]
    references: Vec<Reference>,
}

#[derive(Clone, Deserialize)]
struct Reference {
    name: String,
    subject: String,
    version: i32,
}

pub fn schema_id(bytes: &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.strip_prefix(&[0])?.first_chunk()?)).filter(|&id| id > 0)
}

impl Registry {
    pub fn new(url: Option<String>) -> Self {
        Self { url, ..Self::default() }
    }

    /// The JSON, and what the schema is. A schema that is not here yet is noted, to be fetched before the next try.
    pub fn decode(&self, bytes: &[u8]) -> Result<(String, String), Error> {
        let id = schema_id(bytes)
            .ok_or_else(|| Error::unreadable("it does not begin with a zero byte and a schema's id"))?;
        if self.url.is_none() {
            return Err(Error::Registry(format!("it may have schema {id}, and {NO_REGISTRY}")));
        }
        let Some(schema) = self.schemas.get(&id) else {
            let mut missing = self.missing.borrow_mut();
            let has_room = self.schemas.len() + missing.len() < MAX_SCHEMAS;
            missing.extend(has_room.then_some(id));
            return Err(Error::Registry(format!("schema {id} was not looked up: the limit is {MAX_SCHEMAS} schemas")));
        };
        let payload = &bytes[FRAMING_BYTES..];
        let decoded = match schema.as_ref().map_err(|why| why.clone().within(format_args!("schema {id}")))? {
            Schema::Avro(avro) => avro.decode(payload).map(|json| (json, "Avro in the registry".into())),
            Schema::Json => check_json(payload).map(|json| (json.to_owned(), "JSON Schema in the registry".into())),
            Schema::Protobuf(proto) => proto.indexed(payload).and_then(|(message, payload)| {
                let unknown = unknown_note(&message, payload).unwrap_or_default();
                Ok((proto.decode(&message, payload)?, format!("Protobuf in the registry{unknown}")))
            }),
        };
        decoded.map_err(|why| why.within(format_args!("it does not fit schema {id}")))
    }

    /// Whether there was anything to fetch.
    pub async fn fetch_missing(&mut self, get: &impl AsyncFn(String) -> Result<String, String>) -> bool {
        let missing = self.missing.take();
        for &id in &missing {
            let schema = self.load(&format!("schemas/ids/{id}"), get).await;
            self.schemas.insert(id, schema.map(|(_, schema)| schema));
        }
        !missing.is_empty()
    }

    pub async fn encode(
        &self,
        json: &str,
        subject: &str,
        id: Option<u32>,
        message: &str,
        original: Option<&[u8]>,
        get: &impl AsyncFn(String) -> Result<String, String>,
    ) -> Result<Vec<u8>, Error> {
        let path = id.map_or_else(|| version_path(subject, "latest"), |id| format!("schemas/ids/{id}"));
        let (found, schema) =
            self.load(&path, get).await.map_err(|why| why.within(format_args!("the schema of {subject}")))?;
        let id = id.or(found).ok_or_else(|| Error::Registry("the registry gave no id".into()))?;
        let mut out = [&[0], &id.to_be_bytes()[..]].concat();
        let original = original.and_then(|bytes| bytes.strip_prefix(&out[..]));
        match schema {
            Schema::Avro(avro) => out.extend(avro.encode(json, original)?),
            Schema::Json => out.extend(crate::formats::edited_json(json, original)?),
            // A record that is sent again stays the message that it was.
            Schema::Protobuf(proto) => match original.and_then(|bytes| Some((bytes, proto.indexed(bytes).ok()?))) {
                Some((bytes, (message, payload))) => {
                    out.extend(&bytes[..bytes.len() - payload.len()]);
                    out.extend(proto.encode(&message, json, Some(payload))?);
                }
                None => {
                    let message = proto.named(message)?;
                    out.extend(proto.indexes(&message));
                    out.extend(proto.encode(&message, json, None)?);
                }
            },
        }
        Ok(out)
    }

    async fn load(
        &self,
        path: &str,
        get: &impl AsyncFn(String) -> Result<String, String>,
    ) -> Result<(Option<u32>, Schema), Error> {
        let url = self.url.as_ref().ok_or_else(|| Error::Registry(NO_REGISTRY.into()))?;
        let entry = async |path: &str| {
            let json = get(format!("{url}/{path}")).await.map_err(Error::Registry)?;
            serde_json::from_str::<Entry>(&json).map_err(|error| Error::Registry(error.to_string()))
        };
        let root = entry(path).await?;
        let (mut pending, mut others) = (root.references.clone(), BTreeMap::new());
        while let Some(Reference { name, subject, version }) = pending.pop() {
            if !others.contains_key(&name) && others.len() < MAX_SCHEMAS {
                let other = entry(&version_path(&subject, version))
                    .await
                    .map_err(|why| why.within(format_args!("its reference {name}")))?;
                pending.extend(other.references);
                others.insert(name, other.schema);
            }
        }
        let schema = match root.schema_type.as_deref() {
            None | Some("AVRO") => Schema::Avro(Box::new(Avro::new(&root.schema, others.values())?)),
            Some("PROTOBUF") => Schema::Protobuf(Box::new(Proto::new(&root.schema, others)?)),
            Some("JSON") => Schema::Json,
            Some(other) => return Err(Error::Schema(format!("its type {other} is not known"))),
        };
        Ok((root.id, schema))
    }
}

fn version_path(subject: &str, version: impl std::fmt::Display) -> String {
    format!("subjects/{}/versions/{version}", kwire_shared::text::path_segment(subject))
}
