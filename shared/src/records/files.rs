//! Records in files: JSON Lines, which loses nothing and can be produced again, and CSV, which is for reading.

use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{Data, Found, Header, NewRecord, Status};
use crate::sheet::cell;
use crate::units;

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    version: Option<u32>,
    partition: Option<i32>,
    timestamp: Option<i64>,
    #[serde(borrow)]
    key: Option<&'a RawValue>,
    /// Never left out, so that a tombstone is never made by mistake.
    value: &'a RawValue,
    #[serde(default)]
    headers: Vec<Header>,
    status: Option<Status>,
    #[serde(default, rename = "topic")]
    _topic: serde::de::IgnoredAny,
    #[serde(default, rename = "offset")]
    _offset: serde::de::IgnoredAny,
}

pub fn json_lines<'a>(topic: &str, found: impl Iterator<Item = &'a Found>) -> String {
    let line = |Found { record: it, .. }: &Found| {
        let mut line = json!({
            "version": VERSION, "topic": topic, "partition": it.partition, "offset": it.offset, "timestamp": it.timestamp,
            "key": it.key, "value": it.value, "headers": it.headers,
        });
        if it.status != Status::Data {
            line["status"] = json!(it.status);
        }
        format!("{line}\n")
    };
    found.map(line).collect()
}

/// Aborted records and markers are left out. A key or value that is other JSON than a string is taken as written.
pub fn read_json_lines(text: &str) -> Result<Vec<NewRecord>, String> {
    let data = |raw: &RawValue| match raw.get() {
        json if json.starts_with(['"', 'n']) || json.trim_start_matches(['{', ' ']).starts_with("\"base64\"") => {
            serde_json::from_str::<Option<Data>>(json).map_err(|error| error.to_string())
        }
        json => Ok(Some(json.as_bytes().into())),
    };
    let record = |line: &str| -> Result<_, String> {
        let line: Line = serde_json::from_str(line).map_err(|error| error.to_string().replace("line 1 ", ""))?;
        if let Some(other) = line.version.filter(|&version| version != VERSION) {
            return Err(format!("it has version {other} of the format, and this kwire reads {VERSION}"));
        }
        let Line { partition, timestamp, headers, status, .. } = line;
        let (key, value) = (line.key.map(data).transpose()?.flatten(), data(line.value)?);
        Ok(status.is_none_or(|it| it == Status::Data).then_some(NewRecord {
            partition,
            timestamp,
            key,
            value,
            headers,
        }))
    };
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines.filter_map(|(number, line)| record(line).map_err(|why| format!("line {number}: {why}")).transpose()).collect()
}

pub fn csv<'a>(found: impl Iterator<Item = &'a Found>) -> String {
    let row = |Found { record, key, value }: &Found| {
        let time = record.timestamp.and_then(units::instant).unwrap_or_default();
        let [key, value] = [(&record.key, key), (&record.value, value)]
            .map(|(raw, it)| raw.as_ref().map_or(String::new(), |_| cell(&it.text)));
        format!(
            "{},{},{time},{key},{value},{},{:?}\r\n",
            record.partition,
            record.offset,
            cell(&json!(record.headers).to_string()),
            record.status
        )
    };
    "\u{feff}partition,offset,time,key,value,headers,status\r\n".to_owned() + &found.map(row).collect::<String>()
}

/// One on each line: `key=value`, or a key alone for a null value. `None` where that cannot say them exactly.
pub fn header_lines(headers: &[Header]) -> Option<String> {
    let line = |Header { key, value }: &Header| {
        let (key, value) = (str::from_utf8(&key.0).ok()?, value.as_ref().map(|it| str::from_utf8(&it.0).ok()));
        Some(value.map_or(Some(key.to_owned()), |value| Some(format!("{key}={}", value?)))? + "\n")
    };
    let text: String = headers.iter().map(line).collect::<Option<_>>()?;
    (!text.contains(['\r', '\0']) && read_headers(&text).as_deref() == Ok(headers)).then_some(text)
}

/// Takes the lines of [`header_lines`], or the JSON list of an export.
pub fn read_headers(text: &str) -> Result<Vec<Header>, String> {
    if text.trim_start().starts_with('[') {
        return serde_json::from_str(text).map_err(|error| format!("the headers: {error}"));
    }
    let header = |line: &str| {
        let (key, value) = line.split_once('=').map_or((line, None), |(key, value)| (key, Some(value)));
        Header { key: key.as_bytes().into(), value: value.map(|value| value.as_bytes().into()) }
    };
    Ok(text.lines().filter(|line| !line.trim().is_empty()).map(header).collect())
}

/// Lays JSON out on lines without parsing it, so that every number stays as it was written.
pub fn indented(json: &str) -> String {
    let (mut out, mut depth, mut in_string, mut is_escaped) = (String::new(), 0usize, false, false);
    let mut chars = json.chars().peekable();
    while let Some(next) = chars.next() {
        let break_line = |out: &mut String, depth: usize| out.extend(["\n", &"  ".repeat(depth)]);
        match next {
            _ if in_string => {
                (in_string, is_escaped) = (is_escaped || next != '"', !is_escaped && next == '\\');
                out.push(next);
            }
            '{' | '[' if matches!(chars.peek(), Some('}' | ']')) => {
                out.extend([Some(next), chars.next()].into_iter().flatten())
            }
            '{' | '[' | ',' => {
                depth += usize::from(next != ',');
                out.push(next);
                break_line(&mut out, depth);
            }
            '}' | ']' => {
                depth = depth.saturating_sub(1);
                break_line(&mut out, depth);
                out.push(next);
            }
            ':' => out.push_str(": "),
            _ if next.is_whitespace() => {}
            _ => {
                in_string = next == '"';
                out.push(next);
            }
        }
    }
    out
}
