use rmpv::Value as Packed;
use serde_json::{Value, json};

use super::{MAX_DEPTH, nothing_left, parse_json, too_deep};

pub fn decode(mut bytes: &[u8]) -> Result<String, String> {
    // The library counts two for each level.
    let value =
        rmpv::decode::read_value_with_max_depth(&mut bytes, 2 * MAX_DEPTH + 3).map_err(|error| match error {
            rmpv::decode::Error::DepthLimitExceeded => too_deep(),
            other => format!("it is not MessagePack: {other}"),
        })?;
    nothing_left(bytes).map(|()| to_json(value).to_string())
}

pub fn encode(json: &str) -> Result<Vec<u8>, String> {
    let mut out = Vec::new();
    rmpv::encode::write_value(&mut out, &from_json(parse_json(json)?)).map(|()| out).map_err(|error| error.to_string())
}

fn to_json(value: Packed) -> Value {
    match value {
        Packed::Nil => Value::Null,
        Packed::Boolean(truth) => truth.into(),
        Packed::Integer(number) => number.as_i64().map_or_else(|| json!(number.as_u64()), Value::from),
        Packed::F32(number) => number.into(),
        Packed::F64(number) => number.into(),
        Packed::String(text) => String::from_utf8_lossy(text.as_bytes()).into(),
        Packed::Binary(bytes) => json!({"hex": hex::encode(bytes)}),
        Packed::Ext(kind, bytes) => json!({"extension": kind, "hex": hex::encode(bytes)}),
        Packed::Array(items) => items.into_iter().map(to_json).collect(),
        Packed::Map(members) => {
            let name = |key: Packed| key.as_str().map_or_else(|| key.to_string(), str::to_owned);
            members.into_iter().map(|(key, value)| (name(key), to_json(value))).collect()
        }
    }
}

fn from_json(value: Value) -> Packed {
    match value {
        Value::Null => Packed::Nil,
        Value::Bool(truth) => truth.into(),
        Value::Number(it) => {
            it.as_i64().map(Packed::from).or(it.as_u64().map(Packed::from)).unwrap_or(it.as_f64().unwrap_or(0.0).into())
        }
        Value::String(text) => text.into(),
        Value::Array(items) => Packed::Array(items.into_iter().map(from_json).collect()),
        Value::Object(members) => {
            Packed::Map(members.into_iter().map(|(key, value)| (key.into(), from_json(value))).collect())
        }
    }
}
