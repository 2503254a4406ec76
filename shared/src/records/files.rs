//! Records in files: JSON Lines, which loses nothing and can be produced again, and CSV, which is for reading.

use serde::Serialize;
use serde_json::{json, value::RawValue};

pub use super::import::{LineReader, MAX_LIST_BYTES, import_records, list_as_lines, read_json_lines};
use super::{Data, Decoded, Found, Header, Record, Status, import::headers_from_json};
use crate::{sheet::cell, units};

pub(super) const VERSION: u32 = 1;
/// What a CSV export begins with.
pub const CSV_HEADING: &str = "\u{feff}partition,offset,time,key,value,headers,status\r\n";

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    topic: &'a str,
    partition: i32,
    offset: i64,
    timestamp: Option<i64>,
    key: &'a Option<Data>,
    value: &'a Option<Data>,
    headers: &'a [Header],
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decoded: Option<Shown<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown<'a> {
    key: Option<Text<'a>>,
    value: Option<Text<'a>>,
    key_format: &'a str,
    value_format: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<&'a str>,
}

/// JSON stays as it is written, so that no number is rounded.
#[derive(Serialize)]
#[serde(untagged)]
enum Text<'a> {
    Json(Box<RawValue>),
    Other(&'a str),
}

impl<'a> Text<'a> {
    fn of(decoded: &'a Decoded) -> Self {
        // JSON has line breaks only between its tokens.
        let json = decoded.is_json.then(|| RawValue::from_string(decoded.text.replace(['\n', '\r'], " ")).ok());
        json.flatten().map_or(Self::Other(&decoded.text), Self::Json)
    }
}

/// The export that loses nothing, with one record on each line.
pub fn json_lines<'a>(topic: &str, found: impl Iterator<Item = &'a Found>) -> String {
    let mut lines = Vec::new();
    found.for_each(|found| write_json_line(&mut lines, topic, &found.record));
    String::from_utf8(lines).unwrap_or_default()
}

/// Appends one line of [`json_lines`].
pub fn write_json_line(out: &mut Vec<u8>, topic: &str, record: &Record) {
    write_line(out, topic, record, None);
}

/// As [`write_json_line`], with the key and the value as they are shown under `decoded`.
pub fn write_decoded_line(out: &mut Vec<u8>, topic: &str, Found { record, key, value }: &Found) {
    let shown = Shown {
        key: record.key.as_ref().map(|_| Text::of(key)),
        value: record.value.as_ref().map(|_| Text::of(value)),
        key_format: &key.format,
        value_format: &value.format,
        problem: value.problem.as_deref().or(key.problem.as_deref()),
    };
    write_line(out, topic, record, Some(shown));
}

fn write_line(out: &mut Vec<u8>, topic: &str, record: &Record, decoded: Option<Shown>) {
    let &Record { partition, offset, timestamp, ref key, ref value, ref headers, status } = record;
    let status = Some(status).filter(|&status| status != Status::Data);
    let line = Line { version: VERSION, topic, partition, offset, timestamp, key, value, headers, status, decoded };
    // Neither these types nor a vector can fail.
    let _ = serde_json::to_writer(&mut *out, &line);
    out.push(b'\n');
}

/// The last line of JSON Lines that lack some of the records that were asked for.
pub fn cut_json_line(why: &str) -> String {
    format!("{}\n", json!({"version": VERSION, "cut": why}))
}

/// The export of the decoded text.
pub fn csv<'a>(found: impl Iterator<Item = &'a Found>) -> String {
    CSV_HEADING.to_owned() + &found.map(csv_row).collect::<String>()
}

/// One row of [`csv`].
pub fn csv_row(Found { record, key, value }: &Found) -> String {
    let time = record.timestamp.and_then(units::instant).unwrap_or_default();
    let [key, value] = [(&record.key, key), (&record.value, value)]
        .map(|(raw, it)| raw.as_ref().map_or(String::new(), |_| cell(&it.text)));
    let headers = cell(&json!(record.headers).to_string());
    format!("{},{},{time},{key},{value},{headers},{:?}\r\n", record.partition, record.offset, record.status)
}

/// As [`cut_json_line`], for CSV.
pub fn cut_csv_row(why: &str) -> String {
    format!(",,,,,,{}\r\n", cell(&format!("Cut: {why}")))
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
