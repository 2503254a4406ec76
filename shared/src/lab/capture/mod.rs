//! Kafka's conversations in a pcap or pcapng file, on whatever port they are.

mod packets;
mod tcp;
mod tunnels;

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;

use self::tcp::{Connection, Run};
use super::{Entry, Session};
use crate::{
    schema::Direction,
    units::plural,
    wire::{self, Kind, frame},
};

/// Whether the bytes begin as pcap or pcapng does.
pub fn is_capture(bytes: &[u8]) -> bool {
    let magics = [0xa1b2_c3d4, 0xa1b2_3c4d, 0x0a0d_0d0a];
    bytes
        .first_chunk()
        .is_some_and(|&it| magics.contains(&u32::from_be_bytes(it)) || magics.contains(&u32::from_le_bytes(it)))
}

/// The Kafka conversations in a capture.
pub fn read(file: &[u8]) -> Result<Session, String> {
    let mut streams = tcp::Streams::default();
    let packets::Rest { notes, skipped } =
        packets::each(file, |segment| streams.add(segment)).ok_or("the capture's header is damaged")?;
    let mut session = Session { entries: Vec::new(), notes };
    let (mut others, mut encrypted, mut silent) = (0, 0, 0);
    for connection in streams.finish() {
        if !converse(&connection, &mut session) {
            let first = connection.sides.iter().find_map(|side| side.first());
            match first.map(|run| &run.bytes[..]) {
                Some([0x16 | 0x17, 3, ..]) => encrypted += 1,
                Some(_) => others += 1,
                None => silent += 1,
            }
        }
    }
    if encrypted > 0 {
        session
            .notes
            .push(format!("{} with TLS cannot be read: kwire tap shows such traffic", plural(encrypted, "connection")));
    }
    if others > 0 {
        session.notes.push(format!("{} had no Kafka request", plural(others, "TCP connection")));
    }
    if session.entries.is_empty() {
        return Err(why_empty(session.notes, silent, skipped));
    }
    session.entries.sort_by_key(|entry| entry.time_us);
    Ok(session)
}

/// `silent` counts the connections that carried nothing.
fn why_empty(mut reasons: Vec<String>, silent: usize, skipped: BTreeMap<&str, usize>) -> String {
    if silent > 0 {
        reasons
            .push(format!("{} carried no data, as when nothing listens on the port", plural(silent, "TCP connection")));
    }
    reasons.extend(skipped.into_iter().map(|(kind, count)| format!("{}: {kind}", plural(count, "packet"))));
    if reasons.is_empty() {
        reasons.push("it has no packets: check the interface and the filter".into());
    }
    format!("there is no Kafka traffic in this capture; {}", reasons.join("; "))
}

/// Whether the connection is Kafka's. Its client is the side that has more bytes of sound requests.
fn converse(connection: &Connection, session: &mut Session) -> bool {
    // Once frames are in step, one that is broken is still a request. Out of step, only a sound one counts.
    let is_request = |frame: &[u8], in_step: bool| {
        Kind::of_request(frame).is_ok_and(|kind| {
            let is_probe = kind.api.name == "ApiVersions" && frame::int16(frame, 12).is_some_and(|length| length < 256);
            wire::check(frame, kind).is_ok() || ((in_step || is_probe) && (0..128).contains(&kind.version))
        })
    };
    let found = connection.sides.each_ref().map(|side| frames(side, is_request));
    let client = usize::from(found[1].0.len() > found[0].0.len());
    let Some((requests, unread)) = found.into_iter().nth(client).filter(|(requests, _)| !requests.is_empty()) else {
        return false;
    };

    let name = format!("{} → {}", connection.ends[client], connection.ends[1 - client]);
    let mut waiting = HashMap::<_, Vec<usize>>::new();
    for (request, time) in requests.iter().rev() {
        let Ok(kind) = Kind::of_request(request) else { continue };
        if frame::expects_reply(request, kind) {
            waiting.entry(frame::correlation_id(request, Direction::Request)).or_default().push(session.entries.len());
        }
        session.entries.push(Entry::new(name.clone(), *time, kind, request));
    }
    let id = |reply: &[u8]| frame::correlation_id(reply, Direction::Response);
    let (replies, mut unanswerable) =
        frames(&connection.sides[1 - client], |reply, _| waiting.contains_key(&id(reply)));
    for (reply, time) in replies {
        match waiting.get_mut(&id(&reply)).and_then(Vec::pop).map(|index| &mut session.entries[index]) {
            Some(entry) => entry.answer(&reply, Some(time.saturating_sub(entry.time_us))),
            None => unanswerable += reply.len(),
        }
    }
    let first = session.entries.len() - requests.len();
    session.entries[first..].reverse();
    if unread + unanswerable > 0 {
        let bytes = plural(unread + unanswerable, "byte");
        session.notes.push(format!(
            "{name}: {bytes} left over. The capture begins or ends mid-frame, lost packets, or has bare SASL tokens"
        ));
    }
    true
}

/// The frames of one direction with the time of each one's last byte, and how many bytes are in none.
fn frames(runs: &[Run], accepts: impl Fn(&[u8], bool) -> bool) -> (Vec<(Bytes, i64)>, usize) {
    let (mut frames, mut unread) = (Vec::new(), 0);
    for run in runs {
        let (mut at, mut in_step) = (0, false);
        while at < run.bytes.len() {
            let size = run.bytes[at..].first_chunk().and_then(|&prefix| frame::announced_size(prefix).ok());
            let frame = size.and_then(|size| run.bytes.get(at..at + 4 + size)).filter(|frame| frame.len() >= 8);
            let accepted = frame.filter(|frame| accepts(frame, in_step));
            // Senders begin a packet with a frame far more often than not, so those are the places to try.
            let next =
                frame.filter(|_| accepted.is_some() || in_step).map_or_else(|| run.next_packet(at), |it| at + it.len());
            match accepted {
                Some(frame) => frames.push((run.bytes.slice_ref(frame), run.time_at(next - 1))),
                None => unread += next - at,
            }
            (at, in_step) = (next, accepted.is_some());
        }
    }
    (frames, unread)
}
