//! Avro as JSON, and back. Libraries' values forget the order of a map, the branch of a union and the bits of a NaN, so
//! the bytes are walked here, which also lets an edit keep those of all that it did not touch.

mod example;
mod parse;
mod read;
mod resolve;
mod time;
mod types;
mod write;

use self::{
    parse::Parser,
    read::Reader,
    types::{Names, Type},
    write::Writer,
};
use super::{Shown, json::Json, nothing_left};
use crate::error::Error;

pub struct Avro {
    root: Type,
    names: Names,
}

impl Avro {
    /// A schema that is given by hand can bring its references along, as `{"type": …, "references": […]}`.
    pub fn new(schema: &str, references: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let (mut parser, json) =
            (Parser::default(), serde_json::from_str::<serde_json::Value>(schema).unwrap_or_default());
        let brought = json["references"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| !json["type"].is_string() && it.is_object());
        for reference in references.into_iter().map(|it| it.as_ref().to_owned()).chain(brought.map(ToString::to_string))
        {
            parser.add(&reference)?;
        }
        Ok(Self { root: parser.add(schema)?, names: parser.finish()? })
    }

    pub fn decode(&self, bytes: &[u8], shown: Shown) -> Result<String, Error> {
        let mut reader = Reader::new(&self.names, bytes).showing(shown);
        let (json, _) = reader.next(&self.root)?;
        nothing_left(reader.rest).map(|()| json)
    }

    /// `original` is what `json` was edited from, if anything.
    pub fn encode(&self, json: &str, original: Option<&[u8]>) -> Result<Vec<u8>, Error> {
        let original = original.filter(|bytes| self.decode(bytes, Shown::Meant).is_ok());
        let written = Writer::new(&self.names).value(&self.root, &Json::parse(json)?, original);
        written.map_err(|misfit| Error::Unwritable(format!("it does not fit the Avro schema: {misfit}")))
    }

    /// Confluent's serializers write a schema of nothing but `bytes` without its length. This gives Avro's own form.
    pub fn with_length(&self, payload: &[u8]) -> Vec<u8> {
        if let Type::Bytes(None, _) = self.root { write::sized(payload) } else { payload.into() }
    }

    /// The reverse of that.
    pub fn without_length(&self, bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
        if let Type::Bytes(None, _) = self.root {
            Ok(Reader::new(&self.names, &bytes).bytes(None)?.into())
        } else {
            Ok(bytes)
        }
    }

    pub fn example(&self) -> Result<String, Error> {
        self.decode(&example::bytes(&self.names, &self.root)?, Shown::Meant)
    }

    /// Whether this schema can read what `writer` wrote.
    pub fn reads(&self, writer: &Self, bytes: &[u8]) -> Result<(), Error> {
        writer.decode(bytes, Shown::Stored).map_err(|why| why.within("it does not fit its own schema"))?;
        resolve::check(writer, self, bytes)
    }
}
