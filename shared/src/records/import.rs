//! Records to produce, from JSON: our own export, `kcat -J`, or a list of such objects.

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{Data, Header, NewRecord, Status, files::VERSION};
use crate::{text::Imported, units::plural};

const MAX_LINE_BYTES: usize = 96 << 20;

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
    /// How its bytes were shown. The bytes are what is written.
    #[serde(default, rename = "decoded")]
    _decoded: IgnoredAny,
}

/// The line with which an export says that it is not whole.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CutLine {
    #[serde(rename = "version")]
    _version: u32,
    cut: String,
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
    #[error("it is not UTF-8. Save the file as UTF-8, and open it again")]
    NotText,
    #[error("it is longer than {} MiB. A file this large needs one record on each line", MAX_LINE_BYTES >> 20)]
    TooLong,
}

/// As [`import_records`], without its notes.
pub fn read_json_lines(text: &str) -> Result<Vec<NewRecord>, String> {
    import_records(text).map(|imported| imported.value)
}

/// Aborted records and markers are left out. A key or value that is other JSON than a string is taken as written.
pub fn import_records(text: &str) -> Result<Imported<Vec<NewRecord>>, String> {
    let (unit, entries): (_, Vec<(usize, &str)>) = if text.trim_start().starts_with('[') {
        ("record", (1..).zip(list(text)?.into_iter().map(RawValue::get)).collect())
    } else {
        ("line", (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).collect())
    };
    let mut passed = PassedOver::default();
    let read = |(number, json): (usize, &str)| passed.read(json).map_err(|why| format!("{unit} {number}: {why}"));
    let records = entries.into_iter().map(read).filter_map(Result::transpose).collect::<Result<_, _>>()?;
    Ok(Imported { value: records, notes: passed.notes(unit) })
}

/// A JSON list of records is read whole. JSON Lines may be of any size.
pub const MAX_LIST_BYTES: u64 = 256 << 20;

/// One JSON list of records as JSON Lines.
pub fn list_as_lines(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() as u64 > MAX_LIST_BYTES {
        return Err(format!(
            "a list has at most {} MiB. A larger file needs one record on each line",
            MAX_LIST_BYTES >> 20
        ));
    }
    let text = crate::text::read(bytes).map_err(|error| error.to_string())?;
    // JSON has line breaks only between its tokens.
    Ok(list(&text)?.into_iter().map(|record| record.get().replace('\n', " ") + "\n").collect())
}

fn list(text: &str) -> Result<Vec<&RawValue>, String> {
    serde_json::from_str(text).map_err(|error| format!("this is not a list of records: {error}"))
}

/// Reads JSON Lines piece by piece, so that a file of any size takes the memory of one piece.
pub struct LineReader {
    decoder: Decoder,
    /// The beginning of the next line.
    rest: String,
    lines: u64,
    passed: PassedOver,
}

impl Default for LineReader {
    fn default() -> Self {
        Self { decoder: UTF_8.new_decoder(), rest: String::new(), lines: 0, passed: PassedOver::default() }
    }
}

impl LineReader {
    /// The records whose lines end in these bytes, each with the number of its line.
    pub fn feed(&mut self, bytes: &[u8], is_last: bool) -> Result<Vec<(u64, NewRecord)>, String> {
        let old = self.rest.len();
        self.rest.reserve(self.decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
        let (result, _) = self.decoder.decode_to_string_without_replacement(bytes, &mut self.rest, is_last);
        let is_damaged = result != DecoderResult::InputEmpty;
        let ended = self.rest[old..].rfind('\n').map_or(0, |place| old + place + 1);
        let ended = if is_last && !is_damaged { self.rest.len() } else { ended };
        let mut records = Vec::new();
        for line in self.rest[..ended].lines() {
            self.lines += 1;
            let read = if line.trim().is_empty() { Ok(None) } else { self.passed.read(line) };
            records.extend(read.map_err(|why| format!("line {}: {why}", self.lines))?.map(|it| (self.lines, it)));
        }
        self.rest.drain(..ended);
        let problem = if is_damaged { Some(LineError::NotText) } else { None };
        let problem = problem.or((self.rest.len() > MAX_LINE_BYTES).then_some(LineError::TooLong));
        problem.map_or(Ok(records), |why| Err(format!("line {}: {why}", self.lines + 1)))
    }

    /// On the lines so far that were no records.
    pub fn notes(&self) -> Vec<String> {
        self.passed.notes("line")
    }
}

/// The entries of a file that are not produced.
#[derive(Default)]
struct PassedOver {
    hidden: usize,
    cut: Option<String>,
}

impl PassedOver {
    fn read(&mut self, json: &str) -> Result<Option<NewRecord>, LineError> {
        match record(json) {
            Ok(record) => {
                self.hidden += usize::from(record.is_none());
                Ok(record)
            }
            Err(error) => {
                self.cut = Some(serde_json::from_str::<CutLine>(json).map_err(|_| error)?.cut);
                Ok(None)
            }
        }
    }

    fn notes(&self, unit: &str) -> Vec<String> {
        let hidden = format!("Aborted records and markers are left out: {}.", plural(self.hidden, unit));
        let cut = self.cut.as_ref().map(|why| format!("This file is from an export that was cut: {why:.500}"));
        cut.into_iter().chain((self.hidden > 0).then_some(hidden)).collect()
    }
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
