//! MessagePack as JSON, and back.

use std::collections::HashMap;

use rmpv::Value as Packed;
use serde_json::{Value, json};

use super::{
    json::{Json, float, origins},
    nothing_left,
    text::{marked, unmarked},
};
use crate::error::{Error, MAX_DEPTH};

pub fn decode(mut bytes: &[u8]) -> Result<String, Error> {
    // The library counts two for each level.
    let value =
        rmpv::decode::read_value_with_max_depth(&mut bytes, 2 * MAX_DEPTH + 3).map_err(|error| match error {
            rmpv::decode::Error::DepthLimitExceeded => Error::TooDeep,
            other => Error::Unreadable(format!("it is not MessagePack: {other}")),
        })?;
    nothing_left(bytes).map(|()| to_json(value).to_string())
}

/// `original` is what `json` was edited from, if anything. JSON says less, so what is unedited is copied.
pub fn encode(json: &str, original: Option<&[u8]>) -> Result<Vec<u8>, Error> {
    written(&Json::parse(json)?, original.filter(|bytes| decode(bytes).is_ok()))
}

fn written(json: &Json, old: Option<&[u8]>) -> Result<Vec<u8>, Error> {
    let was = old.and_then(|mut bytes| Some(next(&mut bytes)?.0));
    if let Some(old) = old.filter(|_| was.clone().is_some_and(|was| shown(was) == json.to_string())) {
        return Ok(old.into());
    }
    let mut out = Vec::new();
    let packed = match (json, was) {
        (Json::Object(_), Some(Packed::Binary(_))) if let Some(bytes) = hex_member(json, 1) => Packed::Binary(bytes),
        (Json::Object(_), Some(Packed::Ext(..))) if let Some(bytes) = hex_member(json, 2) => {
            let kind = json.get("extension").and_then(|kind| kind.to_string().parse().ok());
            Packed::Ext(
                kind.ok_or_else(|| Error::unwritable("an extension's type is a number from -128 to 127"))?,
                bytes,
            )
        }
        (Json::List(items), _) => {
            let before = parts(old, |bytes| rmp::decode::read_array_len(bytes).ok());
            let labels = Vec::from_iter(before.iter().map(|(value, _)| shown(value.clone())));
            let _ = rmp::encode::write_array_len(&mut out, items.len() as u32);
            for (item, origin) in items.iter().zip(origins(&labels, &Vec::from_iter(items.iter().map(Json::to_string))))
            {
                out.extend(written(item, origin.map(|origin| before[origin].1))?);
            }
            return Ok(out);
        }
        (Json::Object(members), _) => {
            let before = parts(old, |bytes| rmp::decode::read_map_len(bytes).ok()?.checked_mul(2));
            let before =
                HashMap::<_, _>::from_iter(before.chunks_exact(2).map(|it| (name(&it[0].0), (it[0].1, it[1].1))));
            let _ = rmp::encode::write_map_len(&mut out, members.len() as u32);
            for (name, value) in members {
                let (key, old) = before.get(name).copied().unzip();
                out.extend(key.map_or_else(|| written(&Json::Text(name.clone()), None), |key| Ok(key.into()))?);
                out.extend(written(value, old)?);
            }
            return Ok(out);
        }
        (_, Some(Packed::F32(_))) if let Some(Ok(number)) = json.as_float().map(str::parse) => Packed::F32(number),
        (_, Some(Packed::F64(_))) if let Some(Ok(number)) = json.as_float().map(str::parse) => Packed::F64(number),
        (Json::Text(text), was) => {
            let bytes = unmarked(text, was.as_ref().and_then(Packed::as_slice).unwrap_or_default());
            let _ = rmp::encode::write_str_len(&mut out, bytes.len() as u32);
            return Ok([out, bytes].concat());
        }
        (Json::Number(digits), _) if digits.contains(['.', 'e', 'E']) => {
            Packed::F64(digits.parse().unwrap_or(f64::NAN))
        }
        (Json::Number(digits), _) => {
            (digits.parse::<i64>().map(Packed::from).or(digits.parse::<u64>().map(Packed::from)))
                .map_err(|_| Error::Unwritable(format!("{digits:.40} does not fit 64 bits")))?
        }
        (Json::Bool(truth), _) => (*truth).into(),
        (Json::Null, _) => Packed::Nil,
    };
    rmpv::encode::write_value(&mut out, &packed).map(|()| out).map_err(Error::unwritable)
}

fn hex_member(json: &Json, members: usize) -> Option<Vec<u8>> {
    match (json, json.get("hex")?) {
        (Json::Object(all), Json::Text(digits)) if all.len() == members => hex::decode(digits).ok(),
        _ => None,
    }
}

/// One value, and its bytes.
fn next<'a>(rest: &mut &'a [u8]) -> Option<(Packed, &'a [u8])> {
    let before = *rest;
    let value = rmpv::decode::read_value(rest).ok()?;
    Some((value, &before[..before.len() - rest.len()]))
}

/// The values in an array or a map. `count` reads its header.
fn parts(bytes: Option<&[u8]>, count: fn(&mut &[u8]) -> Option<u32>) -> Vec<(Packed, &[u8])> {
    let mut rest = bytes.unwrap_or_default();
    (0..count(&mut rest).unwrap_or(0)).map_while(|_| next(&mut rest)).collect()
}

fn shown(value: Packed) -> String {
    to_json(value).to_string()
}

fn name(key: &Packed) -> String {
    key.as_str().map_or_else(|| key.to_string(), str::to_owned)
}

fn to_json(value: Packed) -> Value {
    match value {
        Packed::Nil => Value::Null,
        Packed::Boolean(truth) => truth.into(),
        Packed::Integer(number) => number.as_i64().map_or_else(|| json!(number.as_u64()), Value::from),
        Packed::F32(number) if number.is_finite() => number.into(),
        Packed::F32(number) => float(number.into()),
        Packed::F64(number) => float(number),
        Packed::String(text) => marked(text.as_bytes()).into(),
        Packed::Binary(bytes) => json!({"hex": hex::encode(bytes)}),
        Packed::Ext(kind, bytes) => json!({"extension": kind, "hex": hex::encode(bytes)}),
        Packed::Array(items) => items.into_iter().map(to_json).collect(),
        Packed::Map(members) => members.into_iter().map(|(key, value)| (name(&key), to_json(value))).collect(),
    }
}
