//! Conversations as a whole: captures inside tunnels, the diagram's words, and findings in the lessons' recordings.

use bytes::Bytes;
use etherparse::{IpNumber, Ipv4Header, PacketBuilder, VlanId};
use kwire_shared::lab::{
    Entry, Session, capture,
    conversation::{Conversation, Rule},
    lesson::Lesson,
};

/// SaslHandshake v1 for "PLAIN".
const FRAME: &[u8] = b"\x00\x00\x00\x13\x00\x11\x00\x01\x00\x00\x00\xc8\x00\x02me\x00\x05PLAIN";
const ETHERNET: u32 = 1;
const RAW: u32 = 101;
const COOKED: u32 = 113;

fn lesson_file(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../assets/lessons/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn entries(lesson: &str) -> Vec<Entry> {
    Session::read(&lesson_file(&format!("{lesson}.jsonl"))).unwrap().entries
}

fn words(conversation: &Conversation, folds: bool) -> Vec<String> {
    conversation.lines(None, folds).into_iter().map(|line| conversation.words(line)).collect()
}

fn pcap(link: u32, packets: &[&[u8]]) -> Vec<u8> {
    let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, link].map(u32::to_le_bytes).concat();
    for packet in packets {
        file.extend([0, 0, packet.len() as u32, packet.len() as u32].map(u32::to_le_bytes).concat());
        file.extend(*packet);
    }
    file
}

macro_rules! written {
    ($builder:expr, $payload:expr) => {{
        let mut packet = Vec::new();
        $builder.write(&mut packet, $payload).unwrap();
        packet
    }};
}

fn segment(payload: &[u8]) -> Vec<u8> {
    written!(PacketBuilder::ipv4([10, 0, 0, 1], [10, 0, 0, 2], 64).tcp(50_000, 9092, 1, 1000), payload)
}

fn datagram(port: u16, payload: &[u8]) -> Vec<u8> {
    written!(PacketBuilder::ipv4([192, 0, 2, 1], [192, 0, 2, 2], 64).udp(40_000, port), payload)
}

fn inside_ip(protocol: IpNumber, payload: &[u8]) -> Vec<u8> {
    let header = Ipv4Header::new(payload.len() as u16, 64, protocol, [192, 0, 2, 1], [192, 0, 2, 2]).unwrap();
    [&header.to_bytes()[..], payload].concat()
}

#[test]
fn a_capture_is_read_inside_vlan_vxlan_and_ip_in_ip() {
    let ethernet = PacketBuilder::ethernet2([1; 6], [2; 6]).single_vlan(VlanId::try_new(7).unwrap());
    let tagged = written!(ethernet.ipv4([10, 0, 0, 1], [10, 0, 0, 2], 64).tcp(50_000, 9092, 1, 1000), FRAME);
    let vxlan = |port| datagram(port, &[&[8, 0, 0, 0, 0, 0, 1, 0], &tagged[..]].concat());
    let packets = [
        (ETHERNET, tagged.clone()),
        (COOKED, [&[0, 0], &tagged[..]].concat()),
        (RAW, vxlan(4789)),
        (RAW, vxlan(8472)),
        (RAW, inside_ip(IpNumber::IPV4, &segment(FRAME))),
        (RAW, inside_ip(IpNumber::IPV4, &vxlan(4789))),
    ];
    for (link, packet) in packets {
        let entries = capture::read(&pcap(link, &[&packet])).unwrap().entries;
        assert_eq!((&*entries[0].connection, &entries[0].request().0[..]), ("10.0.0.1:50000 → 10.0.0.2:9092", FRAME));
    }
}

#[test]
fn a_capture_with_no_kafka_in_it_says_why() {
    let cases = [
        (vec![], "it has no packets"),
        (vec![segment(b"")], "1 TCP connection carried no data"),
        (vec![segment(b"\x16\x03\x01\x00\x00")], "1 connection with TLS"),
        (vec![segment(b"GET / HTTP/1.1\r\n")], "1 TCP connection had no Kafka request"),
        (vec![datagram(6081, FRAME); 2], "2 packets: UDP, which may be a tunnel"),
        (vec![inside_ip(IpNumber::GRE, FRAME)], "1 packet: GRE"),
    ];
    for (packets, reason) in cases {
        let error = capture::read(&pcap(RAW, &Vec::from_iter(packets.iter().map(Vec::as_slice)))).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn arrows_say_what_happened_and_idle_ones_fold() {
    let said = words(&Conversation::new(entries("transactions")), true);
    assert_eq!(said[2..4], ["Give me the producer id of till-1", "Producer 2000, epoch 0"]);
    assert_eq!(said[4..7], ["Write 2 records (87 B), acks=all", "Written at offset 0", "Commit the transaction"]);
    assert_eq!(said[12..], ["Read at offset 0", "3 records and 2 markers (317 B)"]);

    let fetching = Conversation::new(entries("sessions"));
    assert_eq!(words(&fetching, true)[4..6], ["3 empty fetches", "Anything new?"]);
    assert_eq!(words(&fetching, false).len(), 2 * fetching.entries().len());
    let fetches = &fetching.latencies()[0];
    let slowest = fetching.entries()[1..].iter().filter_map(|it| it.latency_us).max();
    assert_eq!((fetches.api, fetches.requests, fetches.slowest_us), ("Fetch", 7, slowest));
}

#[test]
fn a_rebalance_names_its_cause_or_says_that_it_was_not_recorded() {
    let details = |entries| Vec::from_iter(Conversation::new(entries).findings().iter().map(|it| it.detail.clone()));
    let all = entries("rebalances");
    assert_eq!(details(all.clone()), ["What set it off: packer-2 joined.", "What set it off: sorter-2 joined."]);
    // The first members alone, as in a capture on their own host.
    let is_first = |entry: &Entry| entry.request().0[14..22].ends_with(b"-1");
    let unseen = "What set it off: a change that is not in the recording.";
    assert_eq!(details(all.iter().filter(|it| is_first(it)).cloned().collect()), [unseen, unseen]);
    // The newcomers alone saw only their own first joining.
    assert_eq!(details(all.into_iter().filter(|it| !is_first(it)).collect()), [""; 0]);
}

#[test]
fn a_retry_is_the_same_batch_again_and_its_lesson_exists() {
    let mut all = entries("epochs");
    let found = Conversation::new(all.clone()).findings().to_vec();
    assert_eq!((found.len(), found[0].rule, &found[0].evidence[..]), (1, Rule::Retries, &[3, 5][..]));
    assert_eq!(found[0].detail, "It repeated Produce after NOT_LEADER_OR_FOLLOWER.");
    Lesson::read(&lesson_file(&format!("{}.json", found[0].lesson))).unwrap();

    let (request, kind) = all[3].request();
    all[3] = Entry::new(all[3].connection.clone(), all[3].time_us, kind, &request);
    assert_eq!(Conversation::new(all.clone()).findings()[0].detail, "It repeated Produce after no reply.");
    all.remove(5);
    assert_eq!(Conversation::new(all).findings(), []);
}

#[test]
fn damaged_frames_are_told_without_a_panic() {
    for entry in ["rebalances", "epochs", "shares", "groups"].into_iter().flat_map(entries) {
        let ((request, kind), (reply, _)) = (entry.request(), entry.reply().unwrap());
        for (at, byte) in (4..request.len().max(reply.len())).flat_map(|at| [(at, 0x7f), (at, 0xff)]) {
            let damaged = |frame: &Bytes| {
                Bytes::from_iter((0..).zip(frame).map(|(place, &it)| if place == at { byte } else { it }))
            };
            let mut entry = Entry::new(entry.connection.clone(), i64::MAX, kind, &damaged(&request));
            entry.answer(&damaged(&reply), Some(i64::MAX));
            assert!(words(&Conversation::new(vec![entry.clone(), entry]), false).iter().all(|it| !it.is_empty()));
        }
    }
}
