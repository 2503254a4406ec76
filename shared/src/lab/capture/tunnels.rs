//! The packet inside a packet.

use etherparse::{IpNumber, LaxSlicedPacket, TransportSlice};

/// The standard one, and the one that Linux and so most of Kubernetes use.
const VXLAN_PORTS: [u16; 2] = [4789, 8472];
const VXLAN_HEADER_BYTES: usize = 8;
const MAX_DEPTH: usize = 4;

/// Takes off VXLAN and IP-in-IP. The library takes off VLAN tags.
pub fn innermost(mut packet: LaxSlicedPacket<'_>) -> LaxSlicedPacket<'_> {
    for _ in 0..MAX_DEPTH {
        let Some(inner) = carried(&packet) else { break };
        packet = inner;
    }
    packet
}

fn carried<'a>(packet: &LaxSlicedPacket<'a>) -> Option<LaxSlicedPacket<'a>> {
    match (&packet.transport, packet.ip_payload()?) {
        (Some(TransportSlice::Udp(udp)), _) if VXLAN_PORTS.contains(&udp.destination_port()) => {
            LaxSlicedPacket::from_ethernet(udp.payload().get(VXLAN_HEADER_BYTES..)?).ok()
        }
        (None, ip) if !ip.fragmented && [IpNumber::IPV4, IpNumber::IPV6].contains(&ip.ip_number) => {
            LaxSlicedPacket::from_ip(ip.payload).ok()
        }
        _ => None,
    }
}

/// What a packet is, if it is not a TCP segment.
pub fn other_than_tcp(packet: &LaxSlicedPacket) -> &'static str {
    match packet.ip_payload() {
        None => "not IP",
        Some(ip) if ip.fragmented => "IP fragments",
        Some(ip) => match ip.ip_number {
            IpNumber::TCP => "TCP with a header that is cut short",
            IpNumber::UDP => "UDP, which may be a tunnel other than VXLAN",
            other => other.keyword_str().unwrap_or("of an unknown protocol"),
        },
    }
}
