//! Records to produce, from JSON: our own export, `kcat -J`, or a list of such objects.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{Data, Header, NewRecord, Status, files::VERSION};
use crate::{text::Imported, units::plural};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    version: Option<u32>,
    partition: Option<i32>,
    #[serde(alias = "ts")]
    timestamp: Option<i64>,
    #[serde(borrow)]
    key: Option<&'a RawValue>,
    /// Never left out, so that a tombstone is never made by mistake.
    #[serde(alias = "payload")]
    value: &'a RawValue,
    headers: Option<&'a RawValue>,
    status: Option<Status>,
    /// kcat's word for whose clock the timestamp is from.
    tstype: Option<String>,
    // Where it was read from, which says nothing about where it goes.
    #[serde(default, rename = "topic")]
    _topic: IgnoredAny,
    #[serde(default, rename = "offset")]
    _offset: IgnoredAny,
    #[serde(default, rename = "broker")]
    _broker: IgnoredAny,
}

/// Why one line is not a record.
#[derive(Debug, thiserror::Error)]
pub(super) enum LineError {
    #[error("a record is a JSON object, as in {{\"key\": \"k\", \"value\": \"v\"}}")]
    NotAnObject,
    // The library counts lines within the one that it was given.
    #[error("{}", .0.to_string().replace("line 1 ", ""))]
    Json(#[from] serde_json::Error),
    #[error("it has version {0} of the format, and this kwire reads {VERSION}")]
    Version(u32),
    #[error("in its headers, {0}")]
    Headers(serde_json::Error),
    #[error("its headers are not names and values in turn")]
    UnpairedHeaders,
}

/// As [`import_records`], without its notes.
pub fn read_json_lines(text: &str) -> Result<Vec<NewRecord>, String> {
    import_records(text).map(|imported| imported.value)
}

/// Aborted records and markers are left out. A key or value that is other JSON than a string is taken as written.
pub fn import_records(text: &str) -> Result<Imported<Vec<NewRecord>>, String> {
    let (unit, entries): (_, Vec<(usize, &str)>) = if text.trim_start().starts_with('[') {
        let list: Vec<&RawValue> =
            serde_json::from_str(text).map_err(|error| format!("this is not a list of records: {error}"))?;
        ("record", (1..).zip(list.into_iter().map(RawValue::get)).collect())
    } else {
        ("line", (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).collect())
    };
    let read = |&(number, json): &(usize, &str)| record(json).map_err(|why| format!("{unit} {number}: {why}"));
    let records: Vec<_> = entries.iter().filter_map(|entry| read(entry).transpose()).collect::<Result<_, _>>()?;
    let hidden = entries.len() - records.len();
    let note = format!("Aborted records and markers are left out: {}.", plural(hidden, unit));
    Ok(Imported { value: records, notes: Vec::from_iter((hidden > 0).then_some(note)) })
}

fn record(json: &str) -> Result<Option<NewRecord>, LineError> {
    if !json.trim_start().starts_with('{') {
        return Err(LineError::NotAnObject);
    }
    let line: Line = serde_json::from_str(json)?;
    if let Some(other) = line.version.filter(|&version| version != VERSION) {
        return Err(LineError::Version(other));
    }
    let record = NewRecord {
        partition: line.partition,
        timestamp: line.timestamp.filter(|_| line.tstype.as_deref() != Some("unknown")),
        key: line.key.map(data).transpose()?.flatten(),
        value: data(line.value)?,
        headers: line.headers.map_or(Ok(Vec::new()), |raw| headers_from_json(raw.get()))?,
    };
    Ok(line.status.is_none_or(|status| status == Status::Data).then_some(record))
}

fn data(raw: &RawValue) -> serde_json::Result<Option<Data>> {
    let json = raw.get();
    let is_base64 = json.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with("\"base64\""));
    if is_base64 || json.starts_with(['"', 'n']) {
        serde_json::from_str(json)
    } else {
        Ok(Some(json.as_bytes().into()))
    }
}

/// `[{"key": …, "value": …}]`, or kcat's `[name, value, name, value]`.
pub(super) fn headers_from_json(json: &str) -> Result<Vec<Header>, LineError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Pair {
        key: Data,
        value: Option<Data>,
    }

    let Ok(flat) = serde_json::from_str::<Vec<Option<String>>>(json) else {
        let pairs: Vec<Pair> = serde_json::from_str(json).map_err(LineError::Headers)?;
        return Ok(pairs.into_iter().map(|Pair { key, value }| Header { key, value }).collect());
    };
    let header = |pair: &[Option<String>]| match pair {
        [Some(key), value] => {
            Ok(Header { key: key.as_bytes().into(), value: value.as_ref().map(|value| value.as_bytes().into()) })
        }
        _ => Err(LineError::UnpairedHeaders),
    };
    flat.chunks(2).map(header).collect()
}
