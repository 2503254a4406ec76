//! A conversation, and the file that keeps one: JSON Lines, with a first line that names the format.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    client::Exchange,
    wire::{self, Kind},
};

/// What a session's first line calls it.
pub const FORMAT: &str = "kwire-session";
const VERSION: u64 = 1;

/// Requests and their replies, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Session {
    pub entries: Vec<Entry>,
    /// What could not be read, and why.
    pub notes: Vec<String>,
}

/// A request and its reply. Secrets are masked on the way in.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub connection: String,
    /// Microseconds since 1970.
    pub time_us: i64,
    pub latency_us: Option<i64>,
    pub kind: Kind,
    request: Bytes,
    reply: Option<Bytes>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    connection: String,
    time_us: i64,
    latency_us: Option<i64>,
    request: String,
    reply: Option<String>,
}

impl Entry {
    /// A request with no reply yet. Its secrets are masked.
    pub fn new(connection: String, time_us: i64, kind: Kind, request: &Bytes) -> Self {
        Self { connection, time_us, latency_us: None, kind, request: wire::mask(request, kind), reply: None }
    }

    /// Adds the reply, with its secrets masked.
    pub fn answer(&mut self, reply: &Bytes, latency_us: Option<i64>) {
        (self.reply, self.latency_us) = (Some(wire::mask(reply, self.kind.answered_by(reply))), latency_us);
    }

    /// The frame, and what it is.
    pub fn request(&self) -> (Bytes, Kind) {
        (self.request.clone(), self.kind)
    }

    /// The frame and what it is, if there was one.
    pub fn reply(&self) -> Option<(Bytes, Kind)> {
        self.reply.as_ref().map(|reply| (reply.clone(), self.kind.answered_by(reply)))
    }

    /// The bytes of the request and the reply.
    pub fn size(&self) -> usize {
        self.request.len() + self.reply.as_ref().map_or(0, Bytes::len)
    }

    /// As a line of a session file.
    pub fn to_line(&self) -> String {
        let Self { connection, time_us, latency_us, request, reply, .. } = self.clone();
        let line =
            Line { connection, time_us, latency_us, request: hex::encode(request), reply: reply.map(hex::encode) };
        serde_json::to_string(&line).unwrap_or_default()
    }

    /// Reads a line of a session file.
    pub fn from_line(line: &str) -> Result<Self, String> {
        let line: Line = serde_json::from_str(line).map_err(|error| error.to_string())?;
        let request = Bytes::from(wire::parse_hex(&line.request)?);
        let kind = Kind::of_request(&request).map_err(|fault| fault.to_string())?;
        let mut entry = Self::new(line.connection, line.time_us, kind, &request);
        if let Some(reply) = line.reply {
            entry.answer(&wire::parse_hex(&reply)?.into(), line.latency_us);
        }
        Ok(entry)
    }
}

impl From<&Exchange> for Entry {
    fn from(exchange: &Exchange) -> Self {
        let reply = exchange.reply.clone().ok().filter(|reply| !reply.is_empty());
        Self {
            connection: format!("broker {}", exchange.broker),
            time_us: exchange.sent_unix_ms * 1000,
            latency_us: reply.is_some().then_some(exchange.took.as_micros() as i64),
            kind: exchange.kind,
            request: exchange.request.clone(),
            reply,
        }
    }
}

impl Session {
    /// What a session file begins with.
    pub fn first_line() -> String {
        json!({"format": FORMAT, "version": VERSION}).to_string()
    }

    /// As a session file.
    pub fn write(&self) -> String {
        [Self::first_line()]
            .into_iter()
            .chain(self.entries.iter().map(Entry::to_line))
            .map(|line| line + "\n")
            .collect()
    }

    /// Reads a session file.
    pub fn read(text: &str) -> Result<Self, String> {
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).peekable();
        let head: Value = lines.next().and_then(|(_, line)| serde_json::from_str(line).ok()).unwrap_or_default();
        match head["version"].as_u64().filter(|_| head["format"] == FORMAT) {
            Some(VERSION) => {}
            Some(other) => {
                return Err(format!("this session has version {other} of the format, and this kwire reads {VERSION}"));
            }
            None => return Err(format!("a session's first line is {}", Self::first_line())),
        }
        let mut session = Self::default();
        while let Some((number, line)) = lines.next() {
            match Entry::from_line(line) {
                Ok(entry) => session.entries.push(entry),
                // A tap that was killed leaves half a line.
                Err(_) if lines.peek().is_none() && !line.trim_end().ends_with('}') => {
                    session.notes.push(format!("line {number}, the last, is cut short"));
                }
                Err(problem) => return Err(format!("line {number}: {problem}")),
            }
        }
        Ok(session)
    }
}
