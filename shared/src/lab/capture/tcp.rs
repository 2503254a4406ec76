//! Puts segments back in order, whatever was repeated, overtaken or lost.

use std::{collections::HashMap, net::SocketAddr};

use bytes::Bytes;

use super::packets::Segment;

pub struct Connection {
    pub ends: [SocketAddr; 2],
    /// What each end sent. A lost packet splits it into runs.
    pub sides: [Vec<Run>; 2],
}

/// Bytes with no gap in them.
pub struct Run {
    pub bytes: Bytes,
    /// Where each packet begins, and when it was seen.
    packets: Vec<(usize, i64)>,
}

impl Run {
    pub fn time_at(&self, offset: usize) -> i64 {
        self.packets[self.packets.partition_point(|packet| packet.0 <= offset) - 1].1
    }

    pub fn next_packet(&self, offset: usize) -> usize {
        self.packets.get(self.packets.partition_point(|packet| packet.0 <= offset)).map_or(self.bytes.len(), |it| it.0)
    }
}

#[derive(Default)]
pub struct Streams<'a> {
    connections: Vec<([SocketAddr; 2], [Side<'a>; 2])>,
    current: HashMap<[SocketAddr; 2], usize>,
}

#[derive(Default)]
struct Side<'a> {
    syn: Option<u32>,
    /// The last sequence number seen, and its place in the stream, which unlike it does not wrap.
    last: Option<(u32, i64)>,
    segments: Vec<(i64, &'a [u8], i64)>,
}

impl<'a> Streams<'a> {
    pub fn add(&mut self, segment: Segment<'a>) {
        let Segment { from, to, sequence, opens, is_first_syn, payload, time_us } = segment;
        let (ends, sender) = if from <= to { ([from, to], 0) } else { ([to, from], 1) };
        // A new SYN between the same ports is a new connection.
        let known = self
            .current
            .get(&ends)
            .filter(|&&it| !is_first_syn || self.connections[it].1[sender].syn == Some(sequence));
        let index = known.copied().unwrap_or(self.connections.len());
        if index == self.connections.len() {
            self.connections.push((ends, <_>::default()));
            self.current.insert(ends, index);
        }
        let side = &mut self.connections[index].1[sender];
        side.syn = side.syn.or(opens.then_some(sequence));
        if !payload.is_empty() {
            let sequence = sequence.wrapping_add(opens.into());
            let place = side.last.map_or(0, |(last, place)| place + i64::from(sequence.wrapping_sub(last) as i32));
            side.last = Some((sequence, place));
            side.segments.push((place, payload, time_us));
        }
    }

    pub fn finish(self) -> impl Iterator<Item = Connection> {
        self.connections.into_iter().map(|(ends, sides)| Connection { ends, sides: sides.map(Side::runs) })
    }
}

impl Side<'_> {
    fn runs(mut self) -> Vec<Run> {
        self.segments.sort_by_key(|segment| segment.0);
        let (mut runs, mut end) = (Vec::<(Vec<u8>, Vec<_>)>::new(), i64::MIN);
        for (place, payload, time) in self.segments {
            if place > end {
                runs.push(<_>::default());
                end = place;
            }
            let fresh = payload.get((end - place) as usize..).filter(|fresh| !fresh.is_empty());
            if let Some(((bytes, packets), fresh)) = runs.last_mut().zip(fresh) {
                packets.push((bytes.len(), time));
                bytes.extend_from_slice(fresh);
                end += fresh.len() as i64;
            }
        }
        runs.into_iter().map(|(bytes, packets)| Run { bytes: bytes.into(), packets }).collect()
    }
}
