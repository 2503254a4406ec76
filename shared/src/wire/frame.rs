//! What can be told of a frame from its first bytes.

use std::fmt;

use super::{Fault, Problem, Scan, check};
use crate::schema::{Api, ApiKey, Direction, ErrorCode};

/// The largest size that a length prefix may give: Kafka's default `socket.request.max.bytes`.
pub const MAX_FRAME_BYTES: usize = 104_857_600;

/// Which message a frame holds. A request says so itself; a response is only known by its request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind {
    pub api: &'static Api,
    pub version: i16,
    pub direction: Direction,
}

impl Kind {
    /// A request of this API and version.
    pub fn request(api: &'static Api, version: i16) -> Self {
        Self { api, version, direction: Direction::Request }
    }

    /// A response of this API and version.
    pub fn response(api: &'static Api, version: i16) -> Self {
        Self { api, version, direction: Direction::Response }
    }

    /// The version may be one that the schema lacks.
    pub fn of_request(frame: &[u8]) -> Scan<Self> {
        let Some((key, version)) = int16(frame, 4).zip(int16(frame, 6)) else {
            let short = Problem::Short { expected: "a size, an API key and a version", needed: 8, left: frame.len() };
            return Err(Fault::at(0, short));
        };
        let unknown = || Fault { offset: 4, path: "header.requestApiKey".into(), problem: Problem::UnknownApi(key) };
        Ok(Self::request(Api::by_key(key).ok_or_else(unknown)?, version))
    }

    /// The kind of `reply`, which answers this request. A broker that refuses an ApiVersions version says so in v0.
    pub fn answered_by(self, reply: &[u8]) -> Self {
        let oldest = Self::response(self.api, 0);
        let refused = self.api.is(ApiKey::ApiVersions) && int16(reply, 8) == Some(ErrorCode::UNSUPPORTED_VERSION.0);
        if refused && check(reply, oldest).is_ok() { oldest } else { Self::response(self.api, self.version) }
    }

    /// Whether it has compact lengths and tagged fields (KIP-482).
    pub fn is_flexible(self) -> bool {
        self.api.is_flexible(self.version)
    }

    /// Which header comes before its body.
    pub fn header_version(self) -> i16 {
        self.api.header_version(self.direction, self.version)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} v{} {}", self.api.name, self.version, self.direction.name())
    }
}

/// `None` if the bytes end before it does.
pub fn int16(bytes: &[u8], at: usize) -> Option<i16> {
    Some(i16::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// `None` if the bytes end before it does.
pub fn int32(bytes: &[u8], at: usize) -> Option<i32> {
    Some(i32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// Of a frame that has its length prefix.
pub fn correlation_id(frame: &[u8], direction: Direction) -> Option<i32> {
    int32(frame, if direction == Direction::Request { 8 } else { 4 })
}

/// Whether the length prefix counts exactly the bytes after it.
pub fn is_whole(frame: &[u8]) -> bool {
    int32(frame, 0).is_some_and(|size| usize::try_from(size) == Ok(frame.len() - 4))
}

/// With its length before it.
pub fn prefixed(payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes(), payload].concat()
}

/// Makes a request claim another version and leaves its body alone, to see what a broker does with it.
pub fn claim_version(request: &mut [u8], version: i16) {
    if let Some(slot) = request.get_mut(6..8) {
        slot.copy_from_slice(&version.to_be_bytes());
    }
}

/// Produce with `acks=0` is the one request that is never answered.
pub fn expects_reply(request: &[u8], kind: Kind) -> bool {
    let mut answered = true;
    if kind.api.is(ApiKey::Produce) {
        let _ = super::visit(request, kind, |item| answered &= item.name() != "acks" || item.number != 0);
    }
    answered
}

/// Why four bytes from a peer are not the start of a frame.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum NotAFrame {
    #[error("the peer speaks TLS, and was spoken to in plaintext")]
    Tls,
    #[error("the peer speaks HTTP, not Kafka's protocol")]
    Http,
    #[error("a frame of {0} bytes is announced, and the limit is {MAX_FRAME_BYTES}")]
    Size(i32),
}

/// How many bytes a length prefix says will follow, unless no frame could have that many.
pub fn announced_size(prefix: [u8; 4]) -> Result<usize, NotAFrame> {
    let size = i32::from_be_bytes(prefix);
    match &prefix {
        [0x15 | 0x16, 0x03, ..] => Err(NotAFrame::Tls),
        b"HTTP" | b"GET " | b"POST" => Err(NotAFrame::Http),
        _ => usize::try_from(size).ok().filter(|&size| size <= MAX_FRAME_BYTES).ok_or(NotAFrame::Size(size)),
    }
}
