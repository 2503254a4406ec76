//! Confluent's framing: a zero byte, a schema's id, for Protobuf the path to a message, and the payload.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use kwire_shared::wire::varint;
use serde::Deserialize;

use crate::formats::{avro::Avro, check_json, protobuf::Proto};

/// Binary data that only happens to begin with a zero must not cause a look-up for each record.
const MAX_SCHEMAS: usize = 200;

#[derive(Default)]
pub struct Registry {
    url: Option<String>,
    schemas: BTreeMap<u32, Result<Schema, String>>,
    missing: RefCell<BTreeSet<u32>>,
}

enum Schema {
    Avro(Box<Avro>),
    Protobuf(Proto),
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

    /// The JSON, and the kind of schema. A schema that is not here yet is noted, to be fetched before the next try.
    pub fn decode(&self, bytes: &[u8]) -> Result<(String, &'static str), String> {
        let id = schema_id(bytes).ok_or("it does not begin with a zero byte and a schema's id")?;
        self.url
            .as_ref()
            .ok_or(format!("it may have schema {id}, and this cluster has no schema registry configured"))?;
        let Some(schema) = self.schemas.get(&id) else {
            let mut missing = self.missing.borrow_mut();
            let has_room = self.schemas.len() + missing.len() < MAX_SCHEMAS;
            missing.extend(has_room.then_some(id));
            return Err(format!("schema {id} was not looked up: the limit is {MAX_SCHEMAS} schemas"));
        };
        let mut payload = &bytes[5..];
        let decoded = match schema.as_ref().map_err(|why| format!("schema {id}: {why}"))? {
            Schema::Avro(avro) => avro.decode(payload).map(|json| (json, "Avro")),
            Schema::Json => check_json(payload).map(|json| (json.to_owned(), "JSON Schema")),
            Schema::Protobuf(proto) => {
                let mut next = || {
                    let (number, width) = varint::read(payload, 32).map_err(|error| error.to_string())?;
                    payload = &payload[width..];
                    Ok::<_, String>(varint::unzigzag(number))
                };
                let path = (0..next()?).map(|_| next()).collect::<Result<Vec<_>, _>>()?;
                Proto::decode(proto.at(&path)?, payload).map(|json| (json, "Protobuf"))
            }
        };
        decoded.map_err(|why| format!("it does not fit schema {id}: {why}"))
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
        get: &impl AsyncFn(String) -> Result<String, String>,
    ) -> Result<Vec<u8>, String> {
        let path = id.map_or_else(|| version_path(subject, "latest"), |id| format!("schemas/ids/{id}"));
        let (found, schema) = self.load(&path, get).await.map_err(|why| format!("the schema of {subject}: {why}"))?;
        let mut out = [&[0], &id.or(found).ok_or("the registry gave no id")?.to_be_bytes()[..]].concat();
        match schema {
            Schema::Avro(avro) => out.extend(avro.encode(json)?),
            Schema::Json => out.extend(check_json(json.as_bytes())?.as_bytes()),
            Schema::Protobuf(proto) => {
                let message = proto.named(message)?;
                // The first message, which is the usual one, is written as an empty path.
                let path = Some(Vec::from_iter(message.path().iter().skip(1).step_by(2).copied()))
                    .filter(|path| *path != [0])
                    .unwrap_or_default();
                [path.len() as i32]
                    .into_iter()
                    .chain(path)
                    .for_each(|number| varint::write(&mut out, varint::zigzag(number.into())));
                out.extend(Proto::encode(message, json)?);
            }
        }
        Ok(out)
    }

    async fn load(
        &self,
        path: &str,
        get: &impl AsyncFn(String) -> Result<String, String>,
    ) -> Result<(Option<u32>, Schema), String> {
        let url = self.url.as_ref().ok_or("this cluster has no schema registry configured")?;
        let entry = async |path: &str| {
            serde_json::from_str::<Entry>(&get(format!("{url}/{path}")).await?).map_err(|error| error.to_string())
        };
        let root = entry(path).await?;
        let (mut pending, mut others) = (root.references.clone(), BTreeMap::new());
        while let Some(Reference { name, subject, version }) = pending.pop() {
            if !others.contains_key(&name) && others.len() < MAX_SCHEMAS {
                let other = entry(&version_path(&subject, version))
                    .await
                    .map_err(|why| format!("its reference {name}: {why}"))?;
                pending.extend(other.references);
                others.insert(name, other.schema);
            }
        }
        let schema = match root.schema_type.as_deref() {
            None | Some("AVRO") => Schema::Avro(Box::new(Avro::new(&root.schema, others.values())?)),
            Some("PROTOBUF") => Schema::Protobuf(Proto::new(&root.schema, others)?),
            Some("JSON") => Schema::Json,
            Some(other) => return Err(format!("its type {other} is not known")),
        };
        Ok((root.id, schema))
    }
}

fn version_path(subject: &str, version: impl std::fmt::Display) -> String {
    format!("subjects/{}/versions/{version}", kwire_shared::text::path_segment(subject))
}
