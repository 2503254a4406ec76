//! What is written is what was shown. The bytes are worked out from the specifications of Avro and Protobuf.

#![cfg(not(target_arch = "wasm32"))]

use futures::executor::block_on;
use kwire_formats::Engine;
use kwire_shared::{
    records::{
        Chunk, Codec, Decoded, MAX_RECORD_BYTES, NewRecord, Scanned, files,
        work::{Answer, Format, REGISTRY, Setup, Task},
        write_batch,
    },
    wire::{parse_hex, varint},
};
use proptest::prelude::*;
use serde_json::json;

const MESSAGES: &str = r#"syntax = "proto3"; message First { int32 a = 1; } message Second { int32 id = 1; }
    message Outer { map<string, string> tags = 1; message Inner { int32 id = 1; } message Last { string say = 1; } }"#;

fn ask(setup: Setup, task: Task, bytes: &[u8]) -> Answer {
    let registry = async |_| Ok(json!({"id": 5, "schemaType": "PROTOBUF", "schema": MESSAGES}).to_string());
    let (mut engine, setup) = (Engine::default(), Setup { registry_url: Some("r".into()), ..setup });
    assert_eq!(block_on(engine.answer(Task::Configure(Box::new(setup)), &[], &registry)), Answer::Ready);
    block_on(engine.answer(task, bytes, &registry))
}

fn scan(setup: Setup, key: &[u8], value: &[u8]) -> Scanned {
    let record = NewRecord { key: Some(key.into()), value: Some(value.into()), ..NewRecord::default() };
    let task = Task::Scan { chunk: Chunk { partition: 0, offsets: 0..1, aborted: Vec::new() }, limit: 1 };
    let Answer::Scanned(scanned) = ask(setup, task, &write_batch(&[record], Codec::None).unwrap()) else { panic!() };
    scanned
}

fn read(format: &Format, bytes: &[u8]) -> Decoded {
    scan(Setup { value: format.clone(), ..Setup::default() }, b"", bytes).found.remove(0).value
}

fn shown(format: &Format, hex: &str) -> String {
    let decoded = read(format, &parse_hex(hex).unwrap());
    assert_eq!(decoded.problem, None);
    decoded.text
}

/// In hex, or the refusal.
fn written(format: &Format, text: &str, original: &str) -> String {
    let task = Task::Encode { format: format.clone(), text: text.into(), subject: "s".into(), schema_id: None };
    match ask(Setup::default(), task, &parse_hex(original).unwrap()) {
        Answer::Encoded(data) => hex::encode(data.0),
        Answer::Failed(why) => why,
        other => panic!("{other:?}"),
    }
}

fn edited(format: &Format, hex: &str, from: &str, to: &str) -> String {
    let text = shown(format, hex);
    assert!(text.contains(from), "{text}");
    written(format, &text.replacen(from, to, 1), hex)
}

fn format(name: &str, schema: &str) -> Format {
    Format { name: name.into(), schema: schema.into(), message: String::new() }
}

fn record(name: &str, fields: serde_json::Value) -> serde_json::Value {
    let field = |(name, kind): (&String, &serde_json::Value)| match kind.get("default") {
        Some(default) if kind["type"] != "enum" => json!({"name": name, "type": kind["type"], "default": default}),
        _ => json!({"name": name, "type": kind}),
    };
    json!({"type": "record", "name": name, "fields": Vec::from_iter(fields.as_object().unwrap().iter().map(field))})
}

fn avro(fields: serde_json::Value) -> Format {
    format("Avro", &record("R", fields).to_string())
}

fn decimal() -> serde_json::Value {
    json!({"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2})
}

#[test]
fn a_union_keeps_the_branch_that_was_read() {
    let twins = ["Created", "Cancelled"].map(|name| record(name, json!({"order": "string"})));
    let event = avro(json!({"id": "long", "event": twins}));
    assert_eq!(shown(&event, "02020241"), r#"{"id":1,"event":{"Cancelled":{"order":"A"}}}"#);
    assert_eq!(edited(&event, "02020241", "1", "2"), "04020241");
    assert_eq!(written(&event, r#"{"id":2,"event":{"Cancelled":{"order":"A"}}}"#, ""), "04020241");
    assert!(written(&event, r#"{"id":2,"event":{"order":"A"}}"#, "").contains("it fits Created and Cancelled"));

    let nested =
        [record("Created", json!({"id": "long"})), record("Cancelled", json!({"id": "long", "reason": "string"}))];
    let event = format("Avro", &json!(nested).to_string());
    assert_eq!(edited(&event, "020e0278", "7", "8"), "02100278");
    assert_eq!(written(&event, r#"{"id":8,"reason":"x"}"#, ""), "02100278");
    assert_eq!(shown(&avro(json!({"a": ["null", "string"]})), "020241"), r#"{"a":"A"}"#);
}

#[test]
fn a_decimal_is_a_number_and_never_text() {
    let amount = avro(json!({"id": "long", "amount": decimal()}));
    assert_eq!(shown(&amount, "02040fda"), r#"{"id":1,"amount":40.58}"#);
    assert_eq!(shown(&amount, "0202fb"), r#"{"id":1,"amount":-0.05}"#);
    for typed in ["\"40.58\"", "40.58", "40.580", "[15,218]"] {
        assert_eq!(written(&amount, &format!(r#"{{"id":3,"amount":{typed}}}"#), ""), "06040fda");
    }
    assert!(
        written(&amount, r#"{"id":3,"amount":40.585}"#, "")
            .ends_with("in .amount, 40.585 has more than 2 decimal places")
    );
    assert!(written(&amount, r#"{"id":3,"amount":123456789.00}"#, "").contains("more than 10 digits"));
}

#[test]
fn what_does_not_fit_avro_is_refused_and_not_replaced_by_a_default() {
    let state = json!({"type": "enum", "name": "S", "symbols": ["UNKNOWN", "PAID"], "default": "UNKNOWN"});
    let order = avro(json!({"state": state, "currency": {"type": "string", "default": "USD"}}));
    assert_eq!(written(&order, r#"{"state":"PAID"}"#, ""), "0206555344");
    assert!(written(&order, r#"{"state":"PAID","Currency":"EUR"}"#, "").contains(r#"there is no field "Currency""#));
    assert!(written(&order, r#"{"state":"paid"}"#, "").contains("is not one of UNKNOWN, PAID"));
    assert!(written(&order, r#"{"state":"PAID","state":"UNKNOWN"}"#, "").contains("given twice"));

    let binary = avro(json!({"b": "bytes", "f": {"type": "fixed", "name": "F", "size": 2}}));
    assert_eq!(written(&binary, r#"{"b":"\u0000\u00ffA","f":[1,2]}"#, ""), "0600ff410102");
    assert_eq!(written(&binary, &shown(&binary, "0600ff410102"), ""), "0600ff410102");
    assert!(written(&binary, r#"{"b":"東","f":[1,2]}"#, "").contains("\\u00ff"));
}

#[test]
fn one_odd_value_does_not_hide_a_record() {
    assert_eq!(shown(&avro(json!({"d": "double"})), "000000000000f87f"), r#"{"d":"NaN"}"#);
    assert_eq!(shown(&avro(json!({"s": "string"})), "0441e9"), r#"{"s":"A‹0xe9›"}"#);
    assert_eq!(shown(&format("MessagePack", ""), "91cb7ff8000000000000"), r#"["NaN"]"#);
    let latin = hex::encode(b"{\"name\":\"Jos\xe9\"}");
    for name in ["Detect", "Text"] {
        assert_eq!(shown(&format(name, ""), &latin), r#"{"name":"Jos‹0xe9›"}"#);
    }
    assert_eq!(edited(&format("Text", ""), &latin, "name", "n"), hex::encode(b"{\"n\":\"Jos\xe9\"}"));

    let event = format(
        "Protobuf",
        r#"syntax = "proto3"; import "google/protobuf/any.proto"; message Event { string name = 1; google.protobuf.Any body = 2; }"#,
    );
    let body = hex::encode(b"\x12\x24\x0a\x1dtype.googleapis.com/shop.Item\x12\x03\x0a\x01s");
    let bytes = format!("0a016e{body}");
    assert_eq!(
        shown(&event, &bytes),
        r#"{"name":"n","body":{"type_url":"type.googleapis.com/shop.Item","value":"CgFz"}}"#
    );
    assert_eq!(edited(&event, &bytes, "\"n\"", "\"m\""), format!("0a016d{body}"));
    assert_eq!(shown(&event, "0a0241e9"), r#"{"name":"A‹0xe9›"}"#);
    assert_eq!(
        [&42i64.to_be_bytes()[..], &10i32.to_be_bytes()].map(files::header_text),
        ["0x000000000000002a (int64 42)", "0x0000000a (int32 10)"]
    );
}

#[test]
fn protobuf_keeps_its_index_and_the_fields_that_the_schema_lacks() {
    assert_eq!(edited(&format(REGISTRY, ""), "0000000005 0202 0807", "7", "8"), "000000000502020808");
    assert_eq!(edited(&format(REGISTRY, ""), "0000000005 040400 0807", "7", "8"), "00000000050404000808");
    // The index 1 is Last to Java, and Inner to Python.
    assert_eq!(shown(&format(REGISTRY, ""), "0000000005 040402 0a0178"), r#"{"say":"x"}"#);
    assert_eq!(edited(&format(REGISTRY, ""), "0000000005 040402 0807", "7", "8"), "00000000050404020808");
    let given = format("Protobuf", MESSAGES);
    assert_eq!(edited(&given, "0000000005 0202 0807", "7", "8"), "000000000502020808");
    assert_eq!(edited(&given, "4a0178 0807 5001", "7", "8"), "4a017808085001");
    assert!(read(&given, b"\x4a\x01x").evidence.contains("the field 9, which the .proto lacks"));
    let strict = format("Protobuf", r#"syntax = "proto2"; message M { required int32 id = 1; optional M next = 2; }"#);
    assert!(written(&strict, r#"{"id":1,"next":{}}"#, "").ends_with("the required field M.id is missing"));
}

#[test]
fn a_given_avro_schema_reads_and_keeps_a_registrys_framing() {
    let order = avro(json!({"id": "long", "note": "string"}));
    assert_eq!(edited(&order, "0000000007 02 0241", "1", "2"), "0000000007040241");
}

#[test]
fn text_keeps_its_line_endings_and_message_pack_its_types() {
    let text = format("Text", "");
    assert_eq!(written(&text, "a\nB\nc\nd", &hex::encode("a\r\nb\nc\r\nd")), hex::encode("a\r\nB\nc\r\nd"));
    assert_eq!(written(&text, "a\nnew\nb\n", &hex::encode("a\r\nb\r\n")), hex::encode("a\r\nnew\r\nb\r\n"));
    // An integer key, binary, a 32-bit float, and a number that is wider than it needs to be.
    let packed = "84 01c401ff a166ca3fc00000 a177cd0001 a16e05";
    assert_eq!(edited(&format("MessagePack", ""), packed, ":5", ":6"), packed.replace("6e05", "6e06").replace(' ', ""));
}

#[test]
fn a_search_finds_what_is_shown_and_says_when_it_could_not_look() {
    let searching = |by: &str, text: &str| Setup { search: Some((by.into(), text.into())), ..Setup::default() };
    assert_eq!(scan(searching("Text", "Müller"), b"", br#"{"name": "M\u00fcller"}"#).found.len(), 1);
    let keyed = Setup { key: format("Avro", "\"string\""), ..searching("Key", "ab") };
    assert_eq!(scan(keyed, b"\x04ab", b"").found.len(), 1);
    assert!(scan(searching("jq", ".value.a > 1"), b"", b"plain").problems[0].starts_with("the jq expression fails"));
    let huge = scan(Setup::default(), b"k", &vec![0; MAX_RECORD_BYTES]).found.remove(0);
    assert!(
        huge.is_cut() && huge.weight() < 20_000 && huge.value.problem.unwrap().contains("over the limit of 16 MiB")
    );
}

fn long(number: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    varint::write(&mut bytes, varint::zigzag(number));
    bytes
}

fn sized(bytes: Vec<u8>) -> Vec<u8> {
    [long(bytes.len() as i64), bytes].concat()
}

/// In several blocks, some of which say their size.
fn blocks(entry: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let block = (prop::collection::vec(entry, 1..3), any::<bool>()).prop_map(|(entries, has_size)| match has_size {
        true => [long(-(entries.len() as i64)), sized(entries.concat())].concat(),
        false => [long(entries.len() as i64), entries.concat()].concat(),
    });
    prop::collection::vec(block, 0..3).prop_map(|blocks| [blocks.concat(), vec![0]].concat())
}

fn bytes(lengths: std::ops::Range<usize>) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), lengths)
}

fn avro_body() -> impl Strategy<Value = Vec<u8>> {
    let branch = |index: i64| move |bytes: Vec<u8>| [long(index), bytes].concat();
    let choice = prop_oneof![
        Just(long(0)),
        any::<i32>().prop_map(|it| long(it.into())).prop_map(branch(1)),
        any::<i64>().prop_map(long).prop_map(branch(2)),
        bytes(0..6).prop_map(sized).prop_map(branch(3)),
        prop_oneof![bytes(8..9), Just(0x7ff8_0000_0000_0123u64.to_le_bytes().into())].prop_map(branch(4)),
        any::<i64>().prop_map(long).prop_map(branch(5)),
        any::<i64>().prop_map(long).prop_map(branch(6)),
    ];
    let entry = (bytes(16..17), bytes(4..5)).prop_map(|(key, float)| [sized(hex::encode(key).into()), float].concat());
    (blocks(choice), blocks(entry), bytes(1..5).prop_map(sized))
        .prop_map(|(list, map, amount)| [list, map, amount].concat())
}

fn protobuf_body() -> impl Strategy<Value = Vec<u8>> {
    let delimited = |tag: u8| move |bytes: Vec<u8>| [vec![tag, bytes.len() as u8], bytes].concat();
    let inner = (0..128u8, 0..128u8).prop_map(|(known, unknown)| vec![0x78, unknown, 0x08, known]);
    let field = prop_oneof![
        bytes(0..6).prop_map(delimited(0x12)),
        inner.prop_map(delimited(0x1a)),
        (0..128u8).prop_map(|unpacked| vec![0x20, unpacked]),
        prop::collection::vec(0..128u8, 0..4).prop_map(delimited(0x22)),
        bytes(8..9).prop_map(|double| [vec![0x29], double].concat()),
        (b'a'..=b'e', 0..128u8).prop_map(|(key, value)| vec![0x0a, 1, key, 0x10, value]).prop_map(delimited(0x32)),
        bytes(0..4).prop_map(delimited(0x7a)),
    ];
    prop::collection::vec(field, 0..10).prop_map(|fields| fields.concat())
}

#[test]
fn a_time_is_never_rounded_or_moved_and_a_filter_can_have_it_as_stored() {
    let time = |name: &str| avro(json!({"at": {"type": "long", "logicalType": name}}));
    let (instant, local) = (time("timestamp-millis"), time("local-timestamp-millis"));
    assert_eq!(written(&instant, r#"{"at":"1970-01-01T01:00:00.001+01:00"}"#, ""), "02");
    assert_eq!(written(&instant, r#"{"at":1}"#, ""), "02");
    for (schema, typed, why) in [
        (&instant, "1970-01-01T00:00:00.0001Z", "is more exact than"),
        (&instant, "1970-01-01T00:00:00", "is not written like"),
        (&local, "1970-01-01T00:00:00-05:00", "is not written like"),
        (&local, "1970-01-01T00:00:00Z", "is not written like"),
    ] {
        let refusal = written(schema, &json!({"at": typed}).to_string(), "");
        assert!(refusal.contains(why), "{refusal}");
    }
    for filter in [r#".value.at == "1970-01-01T00:00:00.001Z""#, ".stored.value.at == 1"] {
        let setup = Setup { value: instant.clone(), search: Some(("jq".into(), filter.into())), ..Setup::default() };
        assert_eq!(scan(setup, b"", &[2]).found.len(), 1, "{filter}");
    }
}

/// A logical type, and any bytes that are of its base type.
fn logical_value() -> impl Strategy<Value = (serde_json::Value, Vec<u8>)> {
    let counted = |base: &'static str| {
        move |(name, number): (&str, i64)| (json!({"type": base, "logicalType": name}), long(number))
    };
    let of_long = vec![
        "time-micros",
        "timestamp-millis",
        "timestamp-micros",
        "timestamp-nanos",
        "local-timestamp-millis",
        "local-timestamp-nanos",
    ];
    let fixed = |name: &'static str| {
        move |bytes: Vec<u8>| {
            (
                json!({"type": "fixed", "name": "F", "size": bytes.len(), "logicalType": name, "precision": 20, "scale": 3}),
                bytes,
            )
        }
    };
    // Shifted, so that every magnitude comes up.
    let any_long = || (any::<i64>(), 0..64u32).prop_map(|(number, shift)| number >> shift);
    let duration =
        prop::collection::vec(any_long().prop_map(|it| (it as u32).to_le_bytes()), 3).prop_map(|it| it.concat());
    prop_oneof![
        (prop::sample::select(vec!["date", "time-millis"]), any_long().prop_map(|it| i64::from(it as i32)))
            .prop_map(counted("int")),
        (prop::sample::select(of_long), any_long()).prop_map(counted("long")),
        bytes(8..9).prop_map(fixed("decimal")),
        bytes(16..17).prop_map(fixed("uuid")),
        duration.prop_map(fixed("duration")),
        bytes(1..9).prop_map(fixed("none")),
    ]
}

proptest! {
    #[test]
    fn what_is_shown_of_a_logical_type_is_enough_to_write_its_bytes((kind, bytes) in logical_value()) {
        let (schema, hex) = (avro(json!({"it": kind})), hex::encode(bytes));
        prop_assert_eq!(written(&schema, &shown(&schema, &hex), ""), hex);
    }

    #[test]
    fn avro_keeps_every_byte_that_is_not_edited(body in avro_body()) {
        let twins = ["A", "B"].map(|name| record(name, json!({"n": "long"})));
        let choice = json!(["null", "int", "long", "string", "double", twins[0], twins[1]]);
        let (list, map) = (json!({"type": "array", "items": choice}), json!({"type": "map", "values": "float"}));
        let schema = avro(json!({"id": "long", "list": list, "map": map, "amount": decimal()}));
        let (body, text) = (hex::encode(&body), shown(&schema, &format!("02{}", hex::encode(&body))));
        prop_assert_eq!(written(&schema, &files::indented(&text), &format!("02{body}")), format!("02{body}"));
        prop_assert_eq!(edited(&schema, &format!("02{body}"), "\"id\":1", "\"id\":2"), format!("04{body}"));
    }

    #[test]
    fn protobuf_keeps_every_byte_that_is_not_edited(body in protobuf_body()) {
        let schema = format("Protobuf", r#"syntax = "proto3"; message M { int32 id = 1; string text = 2; repeated M inner = 3;
            repeated int32 numbers = 4; double real = 5; map<string, int32> counts = 6; }"#);
        let body = hex::encode(body);
        prop_assert_eq!(edited(&schema, &format!("0801{body}"), "{", "{ "), format!("0801{body}"));
        prop_assert_eq!(edited(&schema, &format!("0801{body}"), "\"id\":1", "\"id\":2"), format!("0802{body}"));
    }
}
