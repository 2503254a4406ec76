//! Avro as JSON, and back. The library parses schemas. Its values forget the order of a map, the branch of a union and
//! the bits of a NaN, so the bytes are walked here, which also lets an edit keep those of all that it did not touch.

mod decimal;
mod read;
mod types;
mod write;

use apache_avro::Schema;

use self::{
    read::Reader,
    types::{Names, Type},
    write::Writer,
};
use super::{json::Json, nothing_left};
use crate::error::Error;

pub struct Avro {
    root: Type,
    names: Names,
}

impl Avro {
    pub fn new(schema: &str, references: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let (root, references) = Schema::parse_str_with_list(schema, references)
            .map_err(|error| Error::Schema(format!("the Avro schema: {error}")))?;
        let mut names = Names::default();
        references.iter().for_each(|schema| drop(names.add(schema)));
        Ok(Self { root: names.add(&root), names })
    }

    pub fn decode(&self, bytes: &[u8]) -> Result<String, Error> {
        let mut reader = Reader::new(&self.names, bytes);
        let (json, _) = reader.next(&self.root)?;
        nothing_left(reader.rest).map(|()| json)
    }

    /// `original` is what `json` was edited from, if anything.
    pub fn encode(&self, json: &str, original: Option<&[u8]>) -> Result<Vec<u8>, Error> {
        let original = original.filter(|bytes| self.decode(bytes).is_ok());
        let written = Writer::new(&self.names).value(&self.root, &Json::parse(json)?, original);
        written.map_err(|misfit| Error::Unwritable(format!("it does not fit the Avro schema: {misfit}")))
    }
}
