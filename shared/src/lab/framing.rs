//! Finds the frames in loose bytes, which may lack the length prefix.

use bytes::Bytes;

use crate::{
    schema::{APIS, Api},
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
            Err(fault) => fault.path.starts_with("body") && responses_that_fit(bytes).is_empty(),
        },
        Err(_) => false,
    }
}

/// A response does not say what it is. These are the kinds that read it with no byte missing or left over.
pub fn responses_that_fit(bytes: &[u8]) -> Vec<Kind> {
    let fitting = |frame: &[u8]| -> Vec<Kind> {
        let kinds = APIS.iter().flat_map(|api| api.versions.iter().map(move |version| Kind::response(api, version)));
        kinds.filter(|&kind| wire::check(frame, kind).is_ok()).collect()
    };
    let whole = if frame::is_whole(bytes) { fitting(bytes) } else { Vec::new() };
    if whole.is_empty() { fitting(&frame::prefixed(bytes)) } else { whole }
}
