//! Telling which format a key or a value has, and reading or writing it in that.

use kwire_shared::{
    records::{
        Decoded,
        framing::SchemaId,
        schema::DESCRIPTOR_SET,
        work::{AUTO, FORMATS, Format, REGISTRY},
    },
    units::plural,
    wire::parse_hex,
};
use prost_reflect::MessageDescriptor;
use uuid::Uuid;

use crate::{
    error::Error,
    formats::{
        Shown,
        avro::Avro,
        check_json, edited_json, msgpack,
        protobuf::{self, Proto},
        text, undecoded, unknown_note,
    },
    registry::Registry,
};

/// The zero and the id.
const FRAMING_BYTES: usize = 5;

/// What a key or a value is read with, besides its bytes.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub registry: &'a Registry,
    /// The topic's own, which tells the registry in which context an id is meant.
    pub subject: &'a str,
    /// The header that names its schema.
    pub header: Option<&'a [u8]>,
    pub shown: Shown,
}

#[derive(Default)]
pub struct Reader {
    /// `None` detects the format of each payload.
    name: Option<&'static str>,
    avro: Option<Avro>,
    message: Option<(Proto, MessageDescriptor)>,
}

impl Reader {
    pub fn new(Format { name, schema, message }: &Format) -> Result<Self, Error> {
        let name = FORMATS.into_iter().find(|known| known == name && *known != AUTO);
        let has_schema = !schema.trim().is_empty();
        Ok(Self {
            name,
            avro: (name == Some("Avro")).then(|| Avro::new(schema, [""; 0])).transpose()?,
            message: (name == Some("Protobuf") && has_schema)
                .then(|| given_proto(schema, message).and_then(|proto| Ok((proto.named(message)?, proto))))
                .map(|found| found.map(|(message, proto)| (proto, message)))
                .transpose()?,
        })
    }

    pub fn detects(&self) -> bool {
        self.name.is_none()
    }

    /// Whether a format was chosen in which even a payload that is all text is shown as something else.
    pub fn is_coded(&self) -> bool {
        !matches!(self.name, None | Some("Text" | "JSON"))
    }

    pub fn decode(&self, bytes: Option<&[u8]>, context: Context) -> Decoded {
        let Some(bytes) = bytes else {
            return Decoded {
                format: "Text".into(),
                evidence: "It is null, which is not empty".into(),
                text: "null".into(),
                is_json: true,
                ..<_>::default()
            };
        };
        let attempt = |name, evidence: &str| self.read(name, bytes, evidence, context);
        let decoded = match self.name {
            Some(name) => attempt(name, "Chosen for this topic"),
            // With no registry to ask, it may still be JSON or Protobuf that can be read as it is.
            None if context.header.is_some() && context.registry.is_configured() => attempt(REGISTRY, ""),
            None => detect(bytes, context.registry.is_configured(), attempt),
        };
        decoded.unwrap_or_else(|problem| undecoded(bytes, problem.to_string()))
    }

    fn read(&self, name: &str, bytes: &[u8], evidence: &str, context: Context) -> Result<Decoded, Error> {
        let mut decoded = Decoded { format: name.into(), evidence: evidence.into(), is_json: true, ..<_>::default() };
        let size = |due: usize| Error::Unreadable(format!("{name} takes {due} bytes, and this has {}", bytes.len()));
        decoded.is_json = !["Text", "UUID", "Hex"].contains(&name);
        decoded.text = match (name, &self.avro, &self.message) {
            ("Text", ..) => {
                if let odd @ 1.. = text::odd_bytes(bytes) {
                    decoded.evidence = format!("It is text, but for {} marked as in ‹0xe9›", plural(odd, "byte"));
                }
                text::marked(bytes).into()
            }
            ("JSON", ..) => check_json(bytes)?.into(),
            ("Int32", ..) => i32::from_be_bytes(bytes.try_into().map_err(|_| size(4))?).to_string(),
            ("Int64", ..) => i64::from_be_bytes(bytes.try_into().map_err(|_| size(8))?).to_string(),
            ("UUID", ..) => Uuid::from_slice(bytes).map_err(|_| size(16))?.to_string(),
            ("MessagePack", ..) => msgpack::decode(bytes)?,
            (_, Some(avro), _) => {
                let framing = avro_framing(avro, bytes);
                decoded.evidence.extend(framing_note(&bytes[..framing]));
                avro.decode(&bytes[framing..], context.shown)?
            }
            (_, _, Some((proto, message))) => {
                let (message, payload) = protobuf_framing(proto, message, bytes)?;
                decoded.evidence.extend(framing_note(&bytes[..bytes.len() - payload.len()]));
                decoded.evidence.extend(unknown_note(&message, payload));
                proto.decode(&message, payload, context.shown)?
            }
            ("Protobuf", ..) => protobuf::without_schema(bytes, 0)?.to_string(),
            (REGISTRY, ..) => {
                let framed = [context.header.unwrap_or_default(), bytes].concat();
                let (json, about) = context.registry.decode(context.subject, &framed, context.shown)?;
                let id = SchemaId::split(&framed).map(|(id, _)| id.to_string()).unwrap_or_default();
                decoded.schema_id = SchemaId::in_front(&framed);
                decoded.evidence = match context.header {
                    Some(_) => format!("A header names the schema {id}, which is {about}"),
                    None => format!("It begins with a zero byte and the id {id}, which is {about}"),
                };
                json
            }
            _ => hex::encode(bytes),
        };
        Ok(decoded)
    }

    pub fn example(&self) -> Result<String, Error> {
        match (&self.avro, &self.message) {
            (Some(avro), _) => avro.example(),
            (_, Some((proto, message))) => proto.example(message),
            _ => Err(Error::Schema("an example needs a schema: give one under Formats".into())),
        }
    }

    /// `original` is what `text` was edited from, if anything. What the edit did not touch keeps its bytes.
    pub fn encode(&self, text: &str, original: Option<&[u8]>) -> Result<Vec<u8>, Error> {
        let unfit = |name: &str| Error::Unwritable(format!("{text:.40?} is not an {name}"));
        Ok(match (self.name.unwrap_or("Text"), &self.avro, &self.message) {
            ("Text", ..) => text::edited(text, original.unwrap_or_default()),
            ("JSON", ..) => edited_json(text, original)?,
            ("Int32", ..) => text.trim().parse::<i32>().map_err(|_| unfit("Int32"))?.to_be_bytes().into(),
            ("Int64", ..) => text.trim().parse::<i64>().map_err(|_| unfit("Int64"))?.to_be_bytes().into(),
            ("UUID", ..) => Uuid::parse_str(text.trim()).map_err(Error::unwritable)?.into_bytes().into(),
            ("MessagePack", ..) => msgpack::encode(text, original)?,
            (_, Some(avro), _) => {
                let (framing, payload) = original.map(|bytes| bytes.split_at(avro_framing(avro, bytes))).unzip();
                [framing.unwrap_or_default(), &avro.encode(text, payload)?].concat()
            }
            (_, _, Some((proto, message))) => match original.map(|it| (it, protobuf_framing(proto, message, it))) {
                Some((bytes, Ok((message, payload)))) => {
                    [&bytes[..bytes.len() - payload.len()], &proto.encode(&message, text, Some(payload))?].concat()
                }
                _ => proto.encode(message, text, None)?,
            },
            ("Protobuf", ..) => {
                return Err(Error::Schema("writing Protobuf needs its .proto: give that under Formats".into()));
            }
            _ => parse_hex(text).map_err(Error::Unwritable)?,
        })
    }
}

fn given_proto(schema: &str, message: &str) -> Result<Proto, Error> {
    match schema.strip_prefix(DESCRIPTOR_SET) {
        Some(set) => Proto::of_set(set, message),
        None => Proto::new(schema, <_>::default()),
    }
}

/// How many bytes of a registry's framing come before the record. A schema that was given by hand reads both kinds.
fn avro_framing(avro: &Avro, bytes: &[u8]) -> usize {
    if SchemaId::in_front(bytes).is_some() && avro.decode(bytes, Shown::Stored).is_err() { FRAMING_BYTES } else { 0 }
}

/// The message and its bytes. No message begins with a zero, so that is a registry's framing, which names its own.
fn protobuf_framing<'a>(
    proto: &Proto,
    chosen: &MessageDescriptor,
    bytes: &'a [u8],
) -> Result<(MessageDescriptor, &'a [u8]), Error> {
    if SchemaId::in_front(bytes).is_some() {
        proto.indexed(&bytes[FRAMING_BYTES..])
    } else {
        Ok((chosen.clone(), bytes))
    }
}

fn framing_note(framing: &[u8]) -> Option<String> {
    SchemaId::in_front(framing).map(|id| format!(". It is framed for a schema registry, with the id {id}"))
}

/// From the formats that are hard to fit by chance to those that are easy.
fn detect(
    bytes: &[u8],
    has_registry: bool,
    attempt: impl Fn(&'static str, &str) -> Result<Decoded, Error>,
) -> Result<Decoded, Error> {
    // A few bytes of another encoding leave it text. Binary data has far more, or a control character.
    let odd = text::odd_bytes(bytes);
    let is_text = odd * 4 <= bytes.len()
        && !(odd > 0 && matches!(bytes[0], 0x80..=0x9f | 0xdc..=0xdf) && msgpack::decode(bytes).is_ok())
        && bytes.utf8_chunks().all(|chunk| !chunk.valid().contains(text::is_control));
    // A Protobuf message that begins with a string begins with a line feed.
    let is_message = bytes.len() > 2
        && bytes[0] == b'\n'
        && usize::from(bytes[1]) + 2 <= bytes.len()
        && protobuf::without_schema(bytes, 0).is_ok();
    if is_text && !is_message {
        let json = matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..]).then(|| attempt("JSON", "It parses as JSON"));
        return match json {
            Some(Err(Error::TooDeep)) => Err(Error::TooDeep),
            json => {
                json.and_then(Result::ok).map_or_else(|| attempt("Text", "It is UTF-8 with no control characters"), Ok)
            }
        };
    }
    // Eight or sixteen bytes can be a number or a UUID that only looks framed. Which it is, only the schema can tell.
    match (SchemaId::in_front(bytes).map(|_| attempt(REGISTRY, "")), bytes.try_into()) {
        (Some(Err(Error::Registry(why))), Ok(eight)) if has_registry => {
            let number = i64::from_be_bytes(eight);
            return Err(Error::Registry(format!("{why}. If it is the Int64 {number}, choose that under Formats")));
        }
        (Some(Err(Error::Registry(why))), _) if has_registry => return Err(Error::Registry(why)),
        (Some(Err(_)), _) if [8, 16].contains(&bytes.len()) => {}
        (Some(framed), _) => return framed,
        (None, _) => {}
    }
    let guesses = [
        (bytes.len() == 4 && matches!(bytes[0], 0 | 0xff), "Int32", "It is 4 bytes, and not text"),
        (bytes.len() == 8 && matches!(bytes[0], 0 | 0xff), "Int64", "It is 8 bytes, and not text"),
        (
            matches!(bytes[0], 0x80..=0x9f | 0xdc..=0xdf),
            "MessagePack",
            "It reads as one map or array, with no byte left over",
        ),
        (true, "Protobuf", "It reads as numbered fields, with no byte left over"),
        (bytes.len() == 16, "UUID", "It is 16 bytes, and not text"),
        (bytes.len() == 8, "Int64", "It is 8 bytes, and not text"),
        (bytes.len() == 4, "Int32", "It is 4 bytes, and not text"),
    ];
    let mut attempts = guesses.into_iter().filter(|guess| guess.0).map(|(_, name, evidence)| attempt(name, evidence));
    attempts.find(|it| matches!(it, Ok(_) | Err(Error::TooDeep))).unwrap_or_else(|| attempt("Hex", "No format fits it"))
}
