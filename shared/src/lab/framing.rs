//! Finds the frames in loose bytes, which may lack the length prefix.

use bytes::Bytes;

use super::{Entry, Session};
use crate::{
    schema::{APIS, Api, Direction},
    wire::{self, Kind, Scan, frame},
};

/// Reads `Metadata:12`, `metadata:v12` or `3:12`.
pub fn parse_response_kind(text: &str) -> Result<Kind, String> {
    let (name, version) = text.split_once(':').ok_or("expected API:VERSION, as in Metadata:12")?;
    let api = Api::by_name(name).ok_or_else(|| format!("no API is called {name:?}"))?;
    let version = version.trim_start_matches('v').parse().ok().filter(|&version| api.versions.contains(version));
    Ok(Kind::response(api, version.ok_or_else(|| format!("{} has {}", api.name, api.versions))?))
}

/// The bytes as one frame: a request, or a response of the given kind. Broken bytes give the reading that gets furthest.
pub fn frame(bytes: &[u8], response: Option<Kind>) -> Scan<(Bytes, Kind)> {
    let reading = |frame: Bytes| {
        let kind = response.map_or_else(|| Kind::of_request(&frame), |kind| Ok(kind.answered_by(&frame)))?;
        Ok((frame, kind))
    };
    let fault = |reading: &Scan<(Bytes, Kind)>| match reading {
        Ok((frame, kind)) => wire::check(frame, *kind).err().map(|fault| fault.offset),
        Err(_) => Some(0),
    };
    let given = reading(Bytes::copy_from_slice(bytes));
    let Some(given_fault) = fault(&given) else { return given };
    let completed = reading(frame::prefixed(bytes).into());
    // A frame that has lost its end can pass for one without a prefix, with its size as the correlation id.
    let is_cut = |(frame, kind): &(Bytes, Kind)| {
        let size = frame::int32(frame, 0).and_then(|size| usize::try_from(size).ok()).filter(|&size| size < 1 << 16);
        let padding = size.and_then(|size| (size + 4).checked_sub(frame.len()));
        padding.is_some_and(|padding| wire::check(&[&frame[..], &vec![0; padding]].concat(), *kind).is_ok())
    };
    match fault(&completed) {
        None if given.as_ref().is_ok_and(is_cut) => given,
        None => completed,
        Some(further) if further > given_fault + 4 && !frame::is_whole(bytes) => completed,
        Some(_) => given,
    }
}

/// The frames, if the bytes are exactly several in a row.
pub fn several(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let (mut frames, mut rest) = (Vec::new(), bytes);
    while !rest.is_empty() {
        let size = frame::announced_size(*rest.first_chunk()?).ok().filter(|&size| size > 4)?;
        let (frame, after) = rest.split_at_checked(4 + size)?;
        frames.push(frame);
        rest = after;
    }
    (frames.len() > 1).then_some(frames)
}

/// Whether the bytes are more likely a request, sound or broken, than a response.
pub fn is_request(bytes: &[u8]) -> bool {
    match frame(bytes, None) {
        Ok((frame, kind)) => match wire::check(&frame, kind) {
            Ok(()) => true,
            // The first bytes of a reply read as the header of some request, but that has no client id.
            Err(_) if missing(&frame).is_some() && responses_that_fit(bytes).is_empty() => {
                let could_be = |whole: &Vec<u8>| is_sound_up_to(whole, kind, frame.len());
                (has_client_id(&frame) && completed(&frame).as_ref().is_none_or(could_be))
                    || responses_that_begin(bytes).is_empty()
            }
            Err(fault) => fault.path.starts_with("body") && responses_that_fit(bytes).is_empty(),
        },
        Err(_) => false,
    }
}

/// Whether a request's client id, as far as it is there, is null or one that a client might have.
fn has_client_id(frame: &[u8]) -> bool {
    let Some(Ok(length)) = frame::int16(frame, 12).map(usize::try_from) else { return true };
    length > 0 && !frame.iter().skip(14).take(length).any(u8::is_ascii_control)
}

/// How many bytes the length prefix announces beyond those that are there.
pub fn missing(bytes: &[u8]) -> Option<usize> {
    (frame::announced_size(*bytes.first_chunk()?).ok()? + 4).checked_sub(bytes.len()).filter(|&missing| missing > 0)
}

/// A frame that is cut short, with zeros for its end. `None` if so much is missing that the prefix says little.
fn completed(bytes: &[u8]) -> Option<Vec<u8>> {
    let missing = missing(bytes).filter(|&missing| missing <= 16 << 20)?;
    Some([bytes, &vec![0; missing]].concat())
}

fn is_sound_up_to(whole: &[u8], kind: Kind, cut: usize) -> bool {
    wire::check(whole, kind).err().is_none_or(|fault| fault.offset >= cut)
}

/// For a frame that is cut short: the responses that read all that is there. Those that could end as announced are first.
pub fn responses_that_begin(bytes: &[u8]) -> Vec<Kind> {
    let Some(whole) = completed(bytes) else { return Vec::new() };
    let mut kinds = Vec::from_iter(responses().filter(|&kind| is_sound_up_to(&whole, kind, bytes.len())));
    kinds.sort_by_cached_key(|&kind| wire::check(&whole, kind).is_err());
    kinds
}

fn responses() -> impl Iterator<Item = Kind> {
    APIS.iter().flat_map(|api| api.versions.iter().map(move |version| Kind::response(api, version)))
}

/// What a packet carries, if the bytes are one with its link, IP and TCP headers, as `tshark -x` prints it.
pub fn within_packet(bytes: &[u8]) -> Option<&[u8]> {
    use etherparse::{SlicedPacket, TransportSlice};
    // Ethernet, no link header, loopback, and Linux's two cooked headers.
    let readings = [14, 0, 4, 16, 20].into_iter().filter_map(|header| SlicedPacket::from_ip(bytes.get(header..)?).ok());
    let payloads = readings.filter_map(|packet| match packet.transport {
        Some(TransportSlice::Tcp(tcp)) => Some(tcp.payload()),
        _ => None,
    });
    let reaches_the_end = |payload: &&[u8]| payload.as_ptr_range().end == bytes.as_ptr_range().end;
    payloads.filter(|payload| !payload.is_empty() && !frame::is_whole(bytes)).find(reaches_the_end)
}

/// Several frames in a row as a conversation. `None` unless each is a request, or answers one before it.
pub fn conversation(bytes: &[u8]) -> Option<Session> {
    let mut session = Session::default();
    for bytes in several(bytes)? {
        let id = frame::correlation_id(bytes, Direction::Response);
        let asked = session.entries.iter_mut().rev().take(100).find(|entry| {
            let (request, kind) = entry.request();
            let fits = || wire::check(bytes, kind.answered_by(bytes)).is_ok();
            entry.reply().is_none() && frame::correlation_id(&request, Direction::Request) == id && fits()
        });
        let bytes = Bytes::copy_from_slice(bytes);
        match asked {
            Some(entry) => entry.answer(&bytes, None),
            None => {
                let kind = Kind::of_request(&bytes).ok().filter(|_| is_request(&bytes))?;
                session.entries.push(Entry::new("pasted".into(), 0, kind, &bytes));
            }
        }
    }
    Some(session)
}

/// A response does not say what it is. These are the kinds that read it with no byte missing or left over.
pub fn responses_that_fit(bytes: &[u8]) -> Vec<Kind> {
    let fitting =
        |frame: &[u8]| -> Vec<Kind> { responses().filter(|&kind| wire::check(frame, kind).is_ok()).collect() };
    let whole = if frame::is_whole(bytes) { fitting(bytes) } else { Vec::new() };
    if whole.is_empty() { fitting(&frame::prefixed(bytes)) } else { whole }
}
