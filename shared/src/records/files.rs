//! Records in files: JSON Lines, which loses nothing and can be produced again, and CSV, which is for reading.

use serde_json::json;

pub use super::import::{import_records, read_json_lines};
use super::{Found, Header, Status, import::headers_from_json};
use crate::sheet::cell;
use crate::units;

pub(super) const VERSION: u32 = 1;

/// The export that loses nothing, with one record on each line.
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

/// The export of the decoded text.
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
        return headers_from_json(text).map_err(|error| format!("the headers: {error}"));
    }
    let header = |line: &str| {
        let (key, value) = line.split_once('=').map_or((line, None), |(key, value)| (key, Some(value)));
        if key.contains(": ") || (value.is_none() && key.contains(':')) {
            return Err(format!(
                "a header is written name=value, and {line:?} is not. For a name with a colon in it, give the headers as \
                 JSON: [{{\"key\": …, \"value\": …}}]"
            ));
        }
        Ok(Header { key: key.as_bytes().into(), value: value.map(|value| value.as_bytes().into()) })
    };
    text.lines().filter(|line| !line.trim().is_empty()).map(header).collect()
}

/// A header's name or value for people: its text, or else its hex, with the integer that 4 or 8 such bytes would be.
pub fn header_text(bytes: &[u8]) -> String {
    let is_layout = |it: char| "\t\r\n".contains(it);
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains(|it: char| it.is_control() && !is_layout(it)));
    match (text, bytes.try_into(), bytes.try_into()) {
        (Some(text), ..) => text.to_owned(),
        (_, Ok(four), _) => format!("0x{} (int32 {})", hex::encode(bytes), i32::from_be_bytes(four)),
        (_, _, Ok(eight)) => format!("0x{} (int64 {})", hex::encode(bytes), i64::from_be_bytes(eight)),
        _ => format!("0x{}", hex::encode(bytes)),
    }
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
