//! Formats, searches and damaged batches. The bytes of each format are worked out from its specification.

#![cfg(not(target_arch = "wasm32"))]

use futures::executor::block_on;
use kwire_formats::Engine;
use kwire_shared::{
    records::{
        Chunk, Codec, Decoded, Header, NewRecord, Scanned, files, next_offset,
        work::{Answer, Format, REGISTRY, Setup, Task},
        write_batch,
    },
    wire::parse_hex,
};
use serde_json::json;

const ORDER: &str = r#"{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"price","type":["null","Money"]}]}"#;
const MONEY: &str = r#"{"type":"record","name":"Money","fields":[{"name":"cents","type":"int"}]}"#;
const PROTO: &str =
    r#"syntax = "proto3"; import "money.proto"; message First {} message Order { int64 id = 1; Money price = 2; }"#;

async fn registry(url: String) -> Result<String, String> {
    let reference = |name: &str, subject: &str| json!([{"name": name, "subject": subject, "version": 1}]);
    let entry = match url.split('?').next().unwrap() {
        "r/schemas/ids/1" | "r/subjects/avro/versions/latest" => {
            json!({"id": 1, "schema": ORDER, "references": reference("Money", "money")})
        }
        "r/subjects/money/versions/1" => json!({"schema": MONEY}),
        "r/schemas/ids/2" | "r/subjects/proto/versions/latest" => {
            json!({"id": 2, "schemaType": "PROTOBUF", "schema": PROTO, "references": reference("money.proto", "a/b")})
        }
        "r/subjects/a%2Fb/versions/1" => json!({"schema": r#"syntax = "proto3"; message Money { int32 cents = 1; }"#}),
        "r/schemas/ids/3" | "r/subjects/json/versions/latest" => json!({"id": 3, "schemaType": "JSON", "schema": "{}"}),
        _ => return Err("the schema registry does not have it".into()),
    };
    Ok(entry.to_string())
}

fn ask(setup: Setup, task: Task, records: &[u8]) -> Answer {
    let (mut engine, setup) = (Engine::default(), Setup { registry_url: Some("r".into()), ..setup });
    match block_on(engine.answer(Task::Configure(Box::new(setup)), &[], &registry)) {
        Answer::Ready => block_on(engine.answer(task, records, &registry)),
        failed => failed,
    }
}

fn batch(values: &[&[u8]]) -> Vec<u8> {
    let header = Header { key: b"h"[..].into(), value: Some(b"v"[..].into()) };
    let record = |(number, value): (usize, &&[u8])| NewRecord {
        key: Some(format!("key-{number}").as_bytes().into()),
        value: Some((*value).into()),
        headers: Vec::from_iter((number == 1).then(|| header.clone())),
        ..NewRecord::default()
    };
    write_batch(&Vec::from_iter(values.iter().enumerate().map(record)), Codec::None).unwrap()
}

fn try_scan(setup: Setup, records: &[u8]) -> Answer {
    ask(setup, Task::Scan { chunk: Chunk { partition: 0, offsets: 0..99, aborted: Vec::new() }, limit: 99 }, records)
}

fn scan(setup: Setup, records: &[u8]) -> Scanned {
    match try_scan(setup, records) {
        Answer::Scanned(scanned) => scanned,
        other => panic!("{other:?}"),
    }
}

fn decoded(value: Format, bytes: &[u8]) -> Decoded {
    scan(Setup { value, ..Setup::default() }, &batch(&[bytes])).found.remove(0).value
}

fn format(name: &str, schema: &str, message: &str) -> Format {
    Format { name: name.into(), schema: schema.into(), message: message.into() }
}

#[test]
fn each_format_is_detected_and_written_back_to_the_same_bytes() {
    let exact = r#"{"id":202201180000000014,"price":1.00}"#;
    let order = r#"{"id":202201180000000014,"price":{"cents":5}}"#;
    let id = |zigzag: bool| {
        let mut out = Vec::new();
        kwire_shared::wire::varint::write(&mut out, 202_201_180_000_000_014 << u8::from(zigzag));
        hex::encode(out)
    };
    let cases = [
        ("JSON", "", hex::encode(exact), exact),
        ("Text", "", hex::encode("zoë"), "zoë"),
        ("Int32", "", "0000012c".into(), "300"),
        ("Int64", "", "ffffffffffffff38".into(), "-200"),
        ("UUID", "", "f81d4fae7dec11d0a76500a0c91e6bf6".into(), "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"),
        ("MessagePack", "", "81a16192c3cfffffffffffffffff".into(), r#"{"a":[true,18446744073709551615]}"#),
        ("Hex", "", "ff00ff".into(), "ff00ff"),
        (REGISTRY, "avro", format!("0000000001{}020a", id(true)), order),
        (REGISTRY, "proto", format!("0000000002020208{}12020805", id(false)), order),
        (REGISTRY, "json", format!("0000000003{}", hex::encode(exact)), exact),
    ];
    for (name, subject, hex, text) in cases {
        let bytes = parse_hex(&hex).unwrap();
        let found = decoded(Format::default(), &bytes);
        assert_eq!(
            (found.format.as_str(), found.text.as_str(), found.evidence.is_empty()),
            (name, text, false),
            "{found:?}"
        );
        let task = Task::Encode {
            format: format(name, "", "Order"),
            text: text.into(),
            subject: subject.into(),
            schema_id: None,
        };
        assert_eq!(ask(Setup::default(), task, &[]), Answer::Encoded(bytes[..].into()), "{name} {subject}");
    }
    assert!(files::indented(exact).contains("\"price\": 1.00\n"));
}

#[test]
fn avro_and_protobuf_are_read_with_a_given_schema_and_protobuf_without_one() {
    assert_eq!(decoded(format("Avro", MONEY, ""), b"\x0a").text, r#"{"cents":5}"#);
    let message = b"\x0a\x02hi\x12\x02\x08\x05\x18\x01\x18\x02";
    assert_eq!(decoded(Format::default(), message).text, r#"{"1":"hi","2":{"1":5},"3":[1,2]}"#);
    assert_eq!(
        decoded(format("Protobuf", "syntax = \"proto3\"; message M { string say = 1; }", ""), message).text,
        r#"{"say":"hi"}"#
    );
}

#[test]
fn a_record_that_cannot_be_decoded_shows_its_bytes_and_why_and_the_rest_go_on() {
    let deep_json = "[".repeat(100_000) + &"]".repeat(100_000);
    let found = scan(
        Setup::default(),
        &batch(&[b"\0\0\0\0\x09ab", b"\0\0\0\0\x01\xff", deep_json.as_bytes(), &[0x91; 100_000], b"fine"]),
    )
    .found;
    let problems = Vec::from_iter(found.iter().map(|it| it.value.problem.as_deref().unwrap_or("")));
    assert_eq!(
        (problems[0], found[0].value.text.as_str()),
        ("schema 9: the schema registry does not have it", "00000000096162")
    );
    assert!(problems[1].starts_with("it does not fit schema 1"));
    assert_eq!(
        problems[2..],
        ["it is nested past the limit of 64 levels", "it is nested past the limit of 64 levels", ""]
    );
    let list = r#"{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}"#;
    assert!(decoded(format("Avro", list, ""), &[2; 100_000]).problem.is_some());
}

#[test]
fn eight_bytes_that_may_name_a_schema_are_a_number_only_where_there_is_no_registry() {
    let bytes = parse_hex("0000019b76daa800").unwrap();
    let problem = decoded(Format::default(), &bytes).problem.unwrap();
    assert!(
        problem.ends_with("does not have it. If it is the Int64 1767225600000, choose that under Formats"),
        "{problem}"
    );
    assert_eq!(decoded(format("Int64", "", ""), &bytes).text, "1767225600000");

    let task = Task::Scan { chunk: Chunk { partition: 0, offsets: 0..1, aborted: Vec::new() }, limit: 1 };
    let Answer::Scanned(scanned) = block_on(Engine::default().answer(task, &batch(&[&bytes]), &registry)) else {
        panic!()
    };
    assert_eq!(scanned.found[0].value.text, "1767225600000");
}

#[test]
fn each_kind_of_search_finds_its_records() {
    let records = batch(&[
        br#"{"id":202201180000000014}"#,
        br#"{"id":202201180000000015}"#,
        b"\0\0\0\0\x01\x02\x02\xf2\x14",
        b"plain",
    ]);
    let searching = |by: &str, text: &str| Setup { search: Some((by.into(), text.into())), ..Setup::default() };
    let cases: [(_, _, &[i64]); 8] = [
        ("Text", "0015", &[1]),
        ("Text", "1337", &[2]),
        ("Regex", r"(?i)^PL|4\}$", &[0, 3]),
        ("Key", "key-2", &[2]),
        ("Key", "key", &[]),
        ("Header", "h=v", &[1]),
        ("jq", ".value.id == 202201180000000014", &[0]),
        ("jq", r#"select(.headers.h == "v" or .value.price.cents > 1000)"#, &[1, 2]),
    ];
    for (by, text, offsets) in cases {
        assert_eq!(
            Vec::from_iter(scan(searching(by, text), &records).found.iter().map(|it| it.record.offset)),
            offsets,
            "{by} {text}"
        );
    }
    for (by, text, cause) in [
        ("jq", ".a |", "expected term"),
        ("jq", "nope", "nope, which is not defined"),
        ("Regex", "(", "unclosed group"),
    ] {
        let answer = try_scan(searching(by, text), &records);
        assert!(matches!(&answer, Answer::Failed(why) if why.contains(cause)), "{answer:?}");
    }
}

#[test]
fn a_bad_crc_costs_its_own_batch_and_a_cut_batch_is_dropped() {
    let at = |base: u8, value: &[u8]| [&[0; 7][..], &[base], &batch(&[value])[8..]].concat();
    let mut records = [at(0, b"first"), at(1, b"second"), at(2, b"third"), at(3, b"cut")].concat();
    let damaged = records.windows(6).position(|it| it == b"second").unwrap();
    records[damaged] ^= 1;
    records.pop();
    let Scanned { found, problems, .. } = scan(Setup::default(), &records);
    assert_eq!(
        (Vec::from_iter(found.iter().map(|it| it.value.text.as_str())), next_offset(&records)),
        (vec!["first", "third"], Some(3))
    );
    assert_eq!(problems, ["the batch at offset 1 of partition 0 was skipped: its CRC does not match"]);
}

#[test]
fn files_keep_formulas_as_text_and_name_a_bad_line() {
    let found = scan(Setup::default(), &batch(&[b"=1+\"1\""])).found;
    assert!(files::csv(found.iter()).contains(r#","key-0","'=1+""1""","#));
    assert_eq!(
        files::read_json_lines("{\"value\":{\"a\": 1.00}}").unwrap()[0].value,
        Some(br#"{"a": 1.00}"#[..].into())
    );
    let error = files::read_json_lines("{\"value\":null}\n\n{\"key\":\"k\"}").unwrap_err();
    assert!(error.starts_with("line 3: missing field `value`"), "{error}");
}
