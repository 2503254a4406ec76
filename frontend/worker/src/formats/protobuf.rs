use std::collections::BTreeMap;

use kwire_shared::wire::varint;
use prost_reflect::{DynamicMessage, FileDescriptor, MessageDescriptor, SerializeOptions, prost::Message};
use protox::file::{File, FileResolver, GoogleFileResolver};
use serde_json::{Value, json};

use super::{MAX_DEPTH, check_json, parse_json, too_deep};

const ROOT: &str = "schema.proto";

pub struct Proto(FileDescriptor);

/// Files by the names that they are imported under.
struct Sources(BTreeMap<String, String>);

impl FileResolver for Sources {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        self.0
            .get(name)
            .map_or_else(|| GoogleFileResolver::new().open_file(name), |source| File::from_source(name, source))
    }
}

impl Proto {
    pub fn new(source: &str, mut imports: BTreeMap<String, String>) -> Result<Self, String> {
        imports.insert(ROOT.into(), source.into());
        let mut compiler = protox::Compiler::with_file_resolver(Sources(imports));
        compiler.open_file(ROOT).map_err(|error| format!("the .proto: {error:?}"))?;
        compiler.descriptor_pool().get_file_by_name(ROOT).map(Self).ok_or_else(|| "the .proto is empty".into())
    }

    /// By its place among the file's messages, and then among that one's. An empty path is the first.
    pub fn at(&self, path: &[i64]) -> Result<MessageDescriptor, String> {
        let (&first, inner) = path.split_first().unwrap_or((&0, &[]));
        let outer = self.0.messages().nth(first as usize);
        let found = inner.iter().fold(outer, |outer, &index| outer?.child_messages().nth(index as usize));
        found.ok_or_else(|| format!("the .proto has no message at {path:?}"))
    }

    pub fn named(&self, name: &str) -> Result<MessageDescriptor, String> {
        let name = name.trim();
        let mut own = self.0.parent_pool().all_messages().filter(|message| message.parent_file() == self.0);
        match name {
            "" => self.at(&[]),
            _ => own
                .find(|it| it.name() == name || it.full_name() == name)
                .ok_or_else(|| format!("the .proto has no message {name}")),
        }
    }

    pub fn decode(kind: MessageDescriptor, bytes: &[u8]) -> Result<String, String> {
        let message = DynamicMessage::decode(kind, bytes).map_err(|error| error.to_string())?;
        let options = SerializeOptions::new()
            .use_proto_field_name(true)
            .stringify_64_bit_integers(false)
            .skip_default_fields(false);
        let mut json = Vec::new();
        message
            .serialize_with_options(&mut serde_json::Serializer::new(&mut json), &options)
            .map_err(|error| error.to_string())?;
        check_json(&json).map(str::to_owned)
    }

    pub fn encode(kind: MessageDescriptor, json: &str) -> Result<Vec<u8>, String> {
        let name = kind.name().to_owned();
        let message = DynamicMessage::deserialize(kind, parse_json(json)?);
        message.map(|message| message.encode_to_vec()).map_err(|error| format!("it does not fit {name}: {error}"))
    }
}

/// Fields by number. Without a schema, bytes are taken for text if they can be, and else for a message.
pub fn without_schema(mut bytes: &[u8], depth: usize) -> Result<Value, String> {
    if depth == MAX_DEPTH {
        return Err(too_deep());
    }
    let unfit = || "it is not Protobuf".to_owned();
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
                Err(problem) if problem == too_deep() => return Err(problem),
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
