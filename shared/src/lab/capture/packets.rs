//! From a capture file to TCP segments.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, SocketAddr},
};

use etherparse::{LaxNetSlice, LaxSlicedPacket, TransportSlice};
use pcap_parser::{
    Block, Linktype, parse_block_be, parse_block_le, parse_pcap_frame, parse_pcap_frame_be, parse_pcap_header,
};

use super::tunnels;
use crate::units::plural;

pub struct Segment<'a> {
    pub from: SocketAddr,
    pub to: SocketAddr,
    pub sequence: u32,
    pub opens: bool,
    pub is_first_syn: bool,
    pub payload: &'a [u8],
    pub time_us: i64,
}

/// What a capture holds beside its segments.
pub struct Rest {
    /// On what could not be read.
    pub notes: Vec<String>,
    /// How many packets there are of each kind other than TCP.
    pub skipped: BTreeMap<&'static str, usize>,
}

/// Shows each segment to `see`. `None` if the file's header is damaged.
pub fn each<'a>(file: &'a [u8], mut see: impl FnMut(Segment<'a>)) -> Option<Rest> {
    let (mut unknown_links, mut snapped) = (BTreeSet::new(), 0);
    let mut skipped = BTreeMap::new();
    let mut packet = |link: Linktype, data: &'a [u8], original: u32, time_us: i64| {
        snapped += usize::from(data.len() < original as usize);
        let ip = |header: usize| LaxSlicedPacket::from_ip(data.get(header..)?).ok();
        let sliced = match link {
            Linktype::ETHERNET => LaxSlicedPacket::from_ethernet(data).ok(),
            Linktype::NULL | Linktype::LOOP => ip(4),
            Linktype::RAW | Linktype::IPV4 | Linktype::IPV6 | Linktype(12) => ip(0),
            Linktype::LINUX_SLL => cooked(data, 14, 16),
            Linktype::LINUX_SLL2 => cooked(data, 0, 20),
            other => return unknown_links.extend([other.0]),
        };
        let sliced = sliced.map(tunnels::innermost);
        match sliced.as_ref().and_then(|sliced| segment(sliced, time_us)) {
            Some(segment) => see(segment),
            None => *skipped.entry(sliced.as_ref().map_or("not IP", tunnels::other_than_tcp)).or_default() += 1,
        }
    };
    let rest = if file.starts_with(&[0x0a, 0x0d]) { pcapng(file, &mut packet) } else { pcap(file, &mut packet) };
    let rest = rest?;
    let mut notes =
        Vec::from_iter(unknown_links.iter().map(|link| format!("packets of link type {link} cannot be read")));
    notes.extend(
        (rest > 0).then(|| format!("the file is cut short or damaged {} before its end", plural(rest, "byte"))),
    );
    notes.extend(
        (snapped > 0).then(|| format!("{} captured only in part: capture with -s 0", plural(snapped, "packet"))),
    );
    Some(Rest { notes, skipped })
}

/// Linux's cooked headers name the protocol as Ethernet does, and a VLAN tag may follow them.
fn cooked(data: &[u8], protocol_at: usize, header: usize) -> Option<LaxSlicedPacket<'_>> {
    let protocol = u16::from_be_bytes(*data.get(protocol_at..)?.first_chunk()?);
    Some(LaxSlicedPacket::from_ether_type(protocol.into(), data.get(header..)?))
}

/// Gives how many bytes could not be read.
fn pcap<'a>(file: &'a [u8], packet: &mut impl FnMut(Linktype, &'a [u8], u32, i64)) -> Option<usize> {
    let (mut rest, header) = parse_pcap_header(file).ok()?;
    let next = if header.is_bigendian() { parse_pcap_frame_be } else { parse_pcap_frame };
    while let Ok((after, block)) = next(rest) {
        let fraction = if header.is_nanosecond_precision() { block.ts_usec / 1000 } else { block.ts_usec };
        packet(header.network, block.data, block.origlen, i64::from(block.ts_sec) * 1_000_000 + i64::from(fraction));
        rest = after;
    }
    Some(rest.len())
}

fn pcapng<'a>(file: &'a [u8], packet: &mut impl FnMut(Linktype, &'a [u8], u32, i64)) -> Option<usize> {
    let (mut rest, mut is_big_endian, mut interfaces) = (file, false, Vec::new());
    while let Some((after, block)) = block(rest, is_big_endian) {
        // Blocks pad their data to four bytes.
        let unpadded = |data: &'a [u8], length: u32| data.get(..length as usize).unwrap_or(data);
        match block {
            Block::SectionHeader(section) => (is_big_endian, interfaces) = (section.big_endian(), Vec::new()),
            Block::InterfaceDescription(it) => interfaces.push((it.linktype, it.ts_resolution().unwrap_or(1_000_000))),
            Block::EnhancedPacket(it) => {
                if let Some(&(link, per_second)) = interfaces.get(it.if_id as usize) {
                    let ticks = u128::from(it.ts_high) << 32 | u128::from(it.ts_low);
                    packet(
                        link,
                        unpadded(it.data, it.caplen),
                        it.origlen,
                        (ticks * 1_000_000 / u128::from(per_second.max(1))) as i64,
                    );
                }
            }
            Block::SimplePacket(it) => interfaces
                .iter()
                .take(1)
                .for_each(|&(link, _)| packet(link, unpadded(it.data, it.origlen), it.origlen, 0)),
            _ => {}
        }
        rest = after;
    }
    (rest.len() < file.len()).then_some(rest.len())
}

fn block(bytes: &[u8], is_big_endian: bool) -> Option<(&[u8], Block<'_>)> {
    // The library's arithmetic overflows on some blocks that claim less than their own framing.
    let length = *bytes.get(4..)?.first_chunk()?;
    match is_big_endian {
        true if u32::from_be_bytes(length) >= 12 => parse_block_be(bytes).ok(),
        false if u32::from_le_bytes(length) >= 12 => parse_block_le(bytes).ok(),
        _ => None,
    }
}

fn segment<'a>(packet: &LaxSlicedPacket<'a>, time_us: i64) -> Option<Segment<'a>> {
    let (from, to): (IpAddr, IpAddr) = match packet.net.as_ref()? {
        LaxNetSlice::Ipv4(ip) => (ip.header().source().into(), ip.header().destination().into()),
        LaxNetSlice::Ipv6(ip) => (ip.header().source().into(), ip.header().destination().into()),
        LaxNetSlice::Arp(_) => return None,
    };
    let Some(TransportSlice::Tcp(tcp)) = &packet.transport else { return None };
    Some(Segment {
        from: (from, tcp.source_port()).into(),
        to: (to, tcp.destination_port()).into(),
        sequence: tcp.sequence_number(),
        opens: tcp.syn(),
        is_first_syn: tcp.syn() && !tcp.ack(),
        payload: tcp.payload(),
        time_us,
    })
}
