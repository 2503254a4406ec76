//! The lab's shared code: taking bytes in, opening them, explaining them, and the lessons.

use std::{fs, path::PathBuf};

use bytes::Bytes;
use kwire_shared::{
    audit,
    lab::{self, Opened, Outline, Session, compare, explain::explain, framing, input, lesson::Lesson, nested, share},
    records,
    schema::{Api, ApiKey, Direction},
    wire::{self, Form, Kind, Tree},
};
use serde_json::json;

/// SaslHandshake v1 for "PLAIN", with correlation id 200.
const FRAME: &[u8] = b"\x00\x00\x00\x13\x00\x11\x00\x01\x00\x00\x00\xc8\x00\x02me\x00\x05PLAIN";

fn in_repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn lesson_file(name: &str) -> String {
    fs::read_to_string(in_repository("assets/lessons").join(name)).unwrap()
}

fn opened((frame, kind): (Bytes, Kind)) -> Tree {
    let mut tree = wire::dissect(frame, kind);
    nested::open_all(&mut tree);
    tree
}

fn encoded(kind: Kind, body: serde_json::Value) -> (Bytes, Kind) {
    (wire::encode(&Form::new(kind, 1, body)).unwrap().into(), kind)
}

#[test]
fn bytes_are_read_in_every_form_that_people_have_them() {
    let forms = [
        "0000001300110001000000c800026d650005504c41494e\n",
        "\u{feff}00 00 00 13 00 11 00 01 00 00 00 C8\r\n00 02 6D 65 00 05 50 4C 41 49 4E\r\n",
        "0000 0013 0011 0001 0000 00c8 0002 6d65 0005 504c 4149 4e",
        "00:00:00:13:00:11:00:01:00:00:00:c8:00:02:6d:65:00:05:50:4c:41:49:4e",
        "00-00-00-13-00-11-00-01-00-00-00-C8-00-02-6D-65-00-05-50-4C-41-49-4E",
        "0x0000001300110001000000c800026d650005504c41494e",
        "static const unsigned char pkt[23] = {\n0x0, 0x00, 0x00, 0x13, 0x00, 0x11, 0x00, 0x01, /* ..{..... */\n0x00, 0x00, 0x00, (byte) 0xc8, 0x00, 0x02, 0x6d, 0x65, 0x00, 0x05, 0x50, 0x4c, 0x41, 0x49, 0x4e\n};",
        "new byte[] {0, 0, 0, 19, 0, 17, 0, 1, 0, 0, 0, -56, 0, 2, 109, 101, 0, 5, 80, 76, 65, 73, 78};",
        "[0 0 0 19 0 17 0 1 0 0 0 200 0 2 109 101 0 5 80 76 65 73 78]",
        r"b'\x00\x00\x00\x13\x00\x11\x00\x01\x00\x00\x00\xc8\x00\x02me\x00\x05PLAIN'",
        "\"\\x00\\x00\\x00\\x13\\x00\\x11\\x00\\x01\" \\\n\"\\0\\0\\0\\310\\x00\\x02me\\x00\\x05PLAIN\"",
        "00000000: 0000 0013 0011 0001 0000 00c8 0002 6d65  ..............me\n00000010: 0005 504c 4149 4e                        ..PLAIN",
        "00000000  00 00 00 13 00 11 00 01  00 00 00 c8 00 02 6d 65  |..............me|\n00000010  00 05 50 4c 41 49 4e                              |..PLAIN|\n00000017",
        "0000   00 00 00 13 00 11 00 01 00 00 00 c8 00 02 6d 65   ..............me\n0010   00 05 50 4c 41 49 4e                              ..PLAIN",
        "AAAAEwARAAEAAADIAAJtZQAFUExBSU4=",
    ];
    for form in forms {
        assert_eq!(input::read(form.as_bytes()).as_deref(), Ok(FRAME), "{form}");
    }
    assert_eq!(input::read(FRAME).as_deref(), Ok(FRAME));
    let squeezed = format!("00000000  {}|................|\n*\n00000030  07  |.|\n00000031", "00 ".repeat(16));
    assert_eq!(input::read(squeezed.as_bytes()).unwrap(), [&[0; 48][..], &[7]].concat());
}

#[test]
fn bytes_that_cannot_be_read_are_refused_with_the_cause() {
    let cases = [
        ("00 00 0g", "'g', in byte 2"),
        ("000", "3 hex digits"),
        ("[0, 300]", "300 is not a byte"),
        ("0000000 0000 1300 1100", "swap each pair"),
        ("0000  00 01\n0020  02", "line 2 is at offset 0x20"),
        ("hello there", "neither hex nor base64"),
        (" ", "no bytes"),
    ];
    for (text, cause) in cases {
        assert!(
            input::read(text.as_bytes()).is_err_and(|error| error.contains(cause)),
            "{text}: {:?}",
            input::read(text.as_bytes())
        );
    }
}

#[test]
fn a_frame_is_found_with_or_without_its_prefix_and_a_lone_response_is_offered_what_fits() {
    for bytes in [FRAME, &FRAME[4..]] {
        assert!(framing::is_request(bytes));
        assert_eq!(framing::frame(bytes, None).unwrap().0, FRAME);
    }
    assert_eq!(framing::frame(&FRAME[..20], None).unwrap().0, FRAME[..20], "a cut frame keeps its own prefix");
    let (reply, kind) = Session::read(&lesson_file("frame.jsonl")).unwrap().entries[0].reply().unwrap();
    for bytes in [&reply[..], &reply[4..]] {
        assert_eq!(framing::responses_that_fit(bytes), [Kind::response(kind.api, 3), kind]);
    }
}

#[test]
fn a_compact_length_is_worked_out() {
    let api = Api::of(ApiKey::Metadata);
    let tree = opened(encoded(Kind::request(api, 9), json!({"topics": [{"name": "x".repeat(149)}]})));
    let explained = explain(&tree, tree.find("body.topics[0].name").unwrap(), api);
    assert!(explained.working.contains(&"0x96 0x01 → 150 → length 149".to_owned()), "{explained:?}");
    assert_eq!((explained.type_name.as_str(), explained.meaning), ("compact string", Some("The topic's name.")));
}

#[test]
fn editing_a_record_mends_each_length_and_the_checksum() {
    let record = records::NewRecord { value: Some(b"short"[..].into()), ..<_>::default() };
    let batch = hex::encode(records::write_batch(&[record], records::Codec::None).unwrap());
    let kind = Kind::request(Api::of(ApiKey::Produce), 9);
    let tree = opened(encoded(kind, json!({"topicData": [{"partitionData": [{"records": batch}]}]})));
    let path = |rest: &str| format!("body.topicData[0].partitionData[0].records.batch[0].{rest}");
    let value = tree.find(&path("records.record[0].value")).unwrap();
    let edited = opened((nested::with_value(&tree, value, Some(&"ab".repeat(300))).unwrap().into(), kind));
    assert_eq!((&edited.fault, edited.contents(value).len()), (&None, 300));
    let crc = |tree: &Tree| lab::names::name(tree, tree.find(&path("crc")).unwrap(), kind.api).unwrap();
    assert_eq!(crc(&edited), "matches");

    let mut flipped = tree.bytes.to_vec();
    flipped[tree.item(tree.find(&path("attributes")).unwrap()).span().start] = 1;
    let flipped = opened((flipped.into(), kind));
    assert!(crc(&flipped).starts_with("does not match"));
    assert!(lab::names::bits(&flipped, flipped.find(&path("attributes")).unwrap()).last().unwrap().is_suspect);
}

#[test]
fn the_same_message_is_shown_in_another_version() {
    let api = Api::of(ApiKey::Metadata);
    let form = Form::new(Kind::request(api, 8), 1, json!({"topics": [{"name": "t"}]}));
    let [classic, flexible] = [8, 9].map(|version| compare::at_version(&form, api, version).unwrap());
    let compare::Flexibility { saved, spent } = compare::flexibility(&flexible);
    assert_eq!((saved, spent, classic.bytes.len() - flexible.bytes.len()), (4, 3, 1));
    assert_eq!(compare::only_in(api, Direction::Request, 11, 9), ["topics.topicId"]);
}

#[test]
fn links_and_saved_sessions_give_the_frame_back_without_its_secret() {
    let (frame, kind) =
        encoded(Kind::request(Api::of(ApiKey::SaslAuthenticate), 2), json!({"authBytes": hex::encode("hunter2")}));
    let (linked, _) = share::from_fragment(&share::fragment(&frame, kind).unwrap()).unwrap().unwrap();
    assert!(linked.ends_with(b"*******\0") && linked.len() == frame.len());
    let session = Session { entries: vec![lab::Entry::new("c".into(), 5, kind, &frame)], notes: Vec::new() };
    assert!(matches!(lab::open(session.write().as_bytes()), Ok(Opened::Session(read)) if read == session));
    assert_eq!(session.entries[0].request().0, linked);
    assert!(
        Session::read(&session.write().replace("\"version\":1", "\"version\":2")).unwrap_err().contains("version 2")
    );
}

/// Raw IPv4 packets in a classic pcap file: whether from the client, the sequence number, and the payload.
fn capture(segments: &[(bool, u32, &[u8])]) -> Vec<u8> {
    let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, 101].map(u32::to_le_bytes).concat();
    for (second, &(is_client, sequence, payload)) in (0..).zip(segments) {
        let (length, ports) =
            (40 + payload.len() as u32, if is_client { 50_000 << 16 | 4321 } else { 4321 << 16 | 50_000 });
        file.extend([second, 0, length, length].map(u32::to_le_bytes).concat());
        let headers =
            [0x4500_0000 | length, 0, 0x4006_0000, 0x7f00_0001, 0x7f00_0001, ports, sequence, 0, 0x5010_0000, 0];
        file.extend([&headers.map(u32::to_be_bytes).concat(), payload].concat());
    }
    file
}

#[test]
fn a_capture_survives_reordering_repeats_a_wrapping_sequence_and_a_late_start() {
    let reply = wire::encode(&Form::new(Kind::response(Api::of(ApiKey::SaslHandshake), 1), 200, json!({}))).unwrap();
    let start = u32::MAX - 8;
    let file = capture(&[
        (true, start - 5, b"\xff\xffend"),
        (true, start.wrapping_add(10), &FRAME[10..]),
        (true, start, &FRAME[..12]),
        (true, start, &FRAME[..12]),
        (false, 7, &reply),
    ]);
    let Session { entries, notes } = lab::capture::read(&file).unwrap();
    assert_eq!(
        (entries.len(), &entries[0].request().0[..], &entries[0].reply().unwrap().0[..]),
        (1, FRAME, &reply[..])
    );
    assert!(notes[0].starts_with("127.0.0.1:50000 → 127.0.0.1:4321: 5 bytes left over"), "{notes:?}");
    for cut in 0..file.len() {
        assert!(lab::capture::read(&file[..cut]).ok().is_none_or(|session| session.entries[0].reply().is_none()));
    }
}

#[test]
fn a_pcapng_block_shorter_than_its_framing_is_damage() {
    let section = "0a0d0d0a1c0000004d3c2b1a01000000ffffffffffffffff1c000000";
    let file = hex::decode(format!("{section}010000800400000000000000")).unwrap();
    assert!(lab::capture::read(&file).err().unwrap().contains("damaged 12 bytes before its end"));
}

#[test]
fn damaged_records_open_and_explain_without_a_panic() {
    let (reply, kind) = Session::read(&lesson_file("batches.jsonl")).unwrap().entries[2].reply().unwrap();
    for (at, byte) in (0..reply.len()).flat_map(|at| [(at, 0x00), (at, 0x7f), (at, 0xff)]) {
        let mut damaged = reply.to_vec();
        damaged[at] = byte;
        let mut outline = Outline::new(wire::dissect(damaged.into(), kind));
        assert_eq!(outline.roles(0..reply.len()).len(), reply.len());
        if let Some(id) = outline.reveal(at) {
            assert!(!explain(outline.tree(), id, kind.api).path.is_empty());
        }
        outline.tree().ids().for_each(|id| drop(nested::inflate(outline.tree(), id)));
    }
}

#[test]
fn each_lesson_shows_real_fields_and_its_exercises_can_be_failed_and_solved() {
    let names: Vec<String> = serde_json::from_str(&lesson_file("index.json")).unwrap();
    assert!(names.len() >= 8);
    for name in names {
        let lesson = Lesson::read(&lesson_file(&format!("{name}.json"))).unwrap();
        let session = Session::read(&lesson_file(&lesson.conversation)).unwrap();
        for step in &lesson.steps {
            if let Some(show) = &step.show {
                let entry = &session.entries[show.exchange];
                let tree =
                    opened(if show.direction == Direction::Request { entry.request() } else { entry.reply().unwrap() });
                assert!(
                    tree.fault.is_none() && show.select.iter().all(|path| tree.find(path).is_some()),
                    "{name}: {}",
                    step.title
                );
            }
            if let Some(exercise) = &step.exercise {
                assert_eq!(exercise.mark(&exercise.solution.join("\n")), Ok(()), "{name}: {}", step.title);
                println!("{}: {}", step.title, exercise.mark(&exercise.start.join("\n")).unwrap_err());
            }
        }
    }
}

#[test]
fn the_matrix_in_the_docs_is_current() {
    let path = in_repository("docs/protocol.md");
    let text = fs::read_to_string(&path).unwrap();
    let current = format!("{}{}", text.split_once("| Key | API |").unwrap().0, audit::matrix::markdown());
    if std::env::var_os("KWIRE_UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(text == current, "docs/protocol.md is stale: run this test with KWIRE_UPDATE_DOCS=1");
}

fn pasted(name: &str) -> Vec<u8> {
    input::read(&fs::read(in_repository("shared/tests/files").join(name)).unwrap()).unwrap()
}

#[test]
fn a_cut_reply_is_not_taken_for_a_request() {
    let cut = pasted("cut-metadata-reply.hex");
    assert_eq!((framing::is_request(&cut), framing::missing(&cut)), (false, Some(10)));
    assert!(framing::responses_that_begin(&cut).contains(&Kind::response(Api::of(ApiKey::Metadata), 4)));
    for lesson in ["frame", "groups", "leaders", "compact", "batches"] {
        for entry in Session::read(&lesson_file(&format!("{lesson}.jsonl"))).unwrap().entries {
            let ((request, _), (reply, kind)) = (entry.request(), entry.reply().unwrap());
            let (request, reply) = (&request[..request.len() - 3], &reply[..reply.len() - 3]);
            assert!(!framing::is_request(reply), "{lesson}: {kind}");
            // A cut request can be a whole response with no length prefix, and then the reader is asked.
            assert!(framing::is_request(request) || !framing::responses_that_fit(request).is_empty());
            assert!(framing::responses_that_begin(reply).contains(&kind), "{lesson}: {kind}");
        }
    }
}

#[test]
fn a_whole_packet_and_frames_in_a_row_are_taken_apart() {
    let packet = pasted("whole-packet.txt");
    let (frame, kind) = framing::frame(framing::within_packet(&packet).unwrap(), None).unwrap();
    assert_eq!((kind.to_string(), wire::check(&frame, kind)), ("Produce v7 request".into(), Ok(())));
    let session = framing::conversation(&pasted("two-frames.hex")).unwrap();
    assert_eq!(Vec::from_iter(session.entries.iter().map(|it| it.kind.api.name)), ["ApiVersions", "Metadata"]);

    let mut flipped = frame.to_vec();
    *flipped.last_mut().unwrap() ^= 1;
    let damage = |bytes: &[u8]| nested::bad_checksums(&wire::dissect(bytes.to_vec().into(), kind));
    assert_eq!((damage(&frame).len(), damage(&flipped).len()), (0, 1));
}

#[test]
fn a_draft_keeps_what_an_older_version_lacks_and_says_that_it_is_not_sent() {
    let api = Api::of(ApiKey::CreateAcls);
    let draft = Form::new(Kind::request(api, 3), 1, json!({"creations": [{"resourcePatternType": 4}]}));
    let oldest = compare::slide(&draft, api, 0);
    let (sent, unsaid) = compare::as_sent(&oldest, api);
    assert!(wire::encode(&sent).is_ok() && unsaid == ["creations.resourcePatternType"], "{unsaid:?}");
    let (again, unsaid) = compare::as_sent(&compare::slide(&oldest, api, 3), api);
    assert_eq!((&again.body["creations"][0]["resourcePatternType"], unsaid.len()), (&json!(4), 0));
}

#[test]
fn no_exercise_is_passed_with_any_one_field_wrong() {
    for name in serde_json::from_str::<Vec<String>>(&lesson_file("index.json")).unwrap() {
        let lesson = Lesson::read(&lesson_file(&format!("{name}.json"))).unwrap();
        for exercise in lesson.steps.iter().filter_map(|step| step.exercise.as_ref()) {
            let (tree, _) = exercise.dissect(&exercise.solution.join("\n")).unwrap();
            let is_free = |at: usize| ["correlationId", "clientId"].contains(&tree.item(tree.at(at).unwrap()).name());
            for at in (0..tree.bytes.len()).filter(|&at| !is_free(at)) {
                let mut wrong = tree.bytes.to_vec();
                wrong[at] ^= 1;
                assert!(exercise.mark(&hex::encode(wrong)).is_err(), "{name}: {}", tree.path(tree.at(at).unwrap()));
            }
        }
    }
}
