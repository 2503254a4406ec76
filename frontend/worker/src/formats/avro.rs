use apache_avro::{Schema, reader::datum::GenericDatumReader, types::Value, util, writer::datum::GenericDatumWriter};

use super::{MAX_DEPTH, nothing_left, parse_json};

pub struct Avro {
    root: Schema,
    references: Vec<Schema>,
}

impl Avro {
    pub fn new(schema: &str, references: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, String> {
        util::max_allocation_bytes(16 << 20);
        util::max_decode_recursion_depth(MAX_DEPTH);
        let (root, references) =
            Schema::parse_str_with_list(schema, references).map_err(|error| format!("the Avro schema: {error}"))?;
        Ok(Self { root, references })
    }

    pub fn decode(&self, mut bytes: &[u8]) -> Result<String, String> {
        let reader =
            GenericDatumReader::builder(&self.root).writer_schemata(self.all()).and_then(|builder| builder.build());
        let json = reader.and_then(|reader| serde_json::Value::try_from(reader.read_value(&mut bytes)?));
        json.map_err(|error| error.to_string()).and_then(|json| nothing_left(bytes).map(|()| json.to_string()))
    }

    pub fn encode(&self, json: &str) -> Result<Vec<u8>, String> {
        let value = Value::try_from(parse_json(json)?).and_then(|value| value.resolve_schemata(&self.root, self.all()));
        let written = value.and_then(|value| {
            GenericDatumWriter::builder(&self.root).schemata(self.all())?.build()?.write_value_to_vec(value)
        });
        written.map_err(|error| format!("it does not fit the Avro schema: {error}"))
    }

    fn all(&self) -> Vec<&Schema> {
        self.references.iter().chain([&self.root]).collect()
    }
}
