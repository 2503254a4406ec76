//! A frame as text to take elsewhere. Secrets are masked in all of it.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;

use super::framing;
use crate::{
    schema::Direction,
    wire::{self, Form, Kind},
};

/// Browsers take longer links, but chat and mail programs cut them.
pub const MAX_LINKED_BYTES: usize = 256 << 10;

/// With its secrets masked.
pub fn hex(frame: &Bytes, kind: Kind) -> String {
    hex::encode(wire::mask(frame, kind))
}

/// As an array of bytes in source code, with its secrets masked.
pub fn array(frame: &Bytes, kind: Kind) -> String {
    let masked = wire::mask(frame, kind);
    let rows = masked.chunks(16).map(|row| Vec::from_iter(row.iter().map(|byte| format!("{byte:#04x},"))).join(" "));
    format!("[\n    {}\n]", Vec::from_iter(rows).join("\n    "))
}

/// Its JSON form, with its secrets masked.
pub fn json(frame: &Bytes, kind: Kind) -> Result<String, String> {
    let form = Form::decode(&wire::mask(frame, kind), kind).map_err(|fault| format!("the frame is broken {fault}"))?;
    serde_json::to_string_pretty(&form).map_err(|error| error.to_string())
}

/// What follows the `#` of a link, which a browser never sends to a server.
pub fn fragment(frame: &Bytes, kind: Kind) -> Result<String, String> {
    if frame.len() > MAX_LINKED_BYTES {
        return Err(format!("a link holds at most {} KiB: copy the hex instead", MAX_LINKED_BYTES >> 10));
    }
    let bytes = BASE64_URL_SAFE_NO_PAD.encode(wire::mask(frame, kind));
    Ok(match kind.direction {
        Direction::Request => format!("v=1&frame={bytes}"),
        Direction::Response => format!("v=1&response={}:{}&frame={bytes}", kind.api.name, kind.version),
    })
}

/// `None` if the fragment holds no frame.
pub fn from_fragment(fragment: &str) -> Option<Result<(Bytes, Kind), String>> {
    let part = |name: &str| fragment.split('&').find_map(|part| part.strip_prefix(name));
    let bytes = part("frame=")?;
    Some((|| {
        if part("v=") != Some("1") {
            return Err("this link is from a later kwire".to_owned());
        }
        let frame = Bytes::from(BASE64_URL_SAFE_NO_PAD.decode(bytes).map_err(|_| "this link is damaged or cut short")?);
        let kind = match part("response=") {
            Some(kind) => framing::parse_response_kind(&kind.replace("%3A", ":"))?,
            None => Kind::of_request(&frame).map_err(|fault| fault.to_string())?,
        };
        Ok((frame, kind))
    })())
}
