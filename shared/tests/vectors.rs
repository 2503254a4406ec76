//! `wire` against frames that Kafka's own code wrote, and against `kafka-protocol`.

use bytes::Bytes;
use kafka_protocol::messages::{ApiKey, RequestKind, ResponseKind};
use kwire_shared::{
    schema::{APIS, Api, Direction, Field, Type},
    wire::{self, Encoding, Form, Kind, Problem, Tree, json::UNKNOWN_TAGS},
};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

fn vectors() -> Vec<(Kind, Bytes, Value)> {
    let lines = [include_str!("vectors/kafka-4.4.0.jsonl"), include_str!("vectors/removed-in-4.0.jsonl")].concat();
    let read = |line| {
        let line: Value = serde_json::from_str(line).unwrap();
        let form: Form = serde_json::from_value(line.clone()).unwrap();
        let kind = Kind { api: Api::by_name(&form.api).unwrap(), version: form.version, direction: form.direction };
        (kind, hex::decode(line["hex"].as_str().unwrap()).unwrap().into(), form.body)
    };
    lines.lines().map(read).collect()
}

fn without_unknown_tags(value: &mut Value) {
    match value {
        Value::Object(object) => {
            object.shift_remove(UNKNOWN_TAGS);
            object.values_mut().for_each(without_unknown_tags);
        }
        Value::Array(items) => items.iter_mut().for_each(without_unknown_tags),
        _ => {}
    }
}

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(482), failure_persistence: None, ..Config::default() })
}

#[test]
fn every_vector_reads_as_kafka_read_it_and_encodes_to_the_same_bytes() {
    let vectors = vectors();
    let versions: std::collections::BTreeSet<_> = vectors.iter().map(|it| (it.0.api.key, it.0.version)).collect();
    assert_eq!(versions.len(), 309 + 55);
    for (kind, frame, body) in vectors {
        let mut form = Form::decode(&frame, kind).unwrap_or_else(|fault| panic!("{kind}: {fault}"));
        assert_eq!(wire::encode(&form).unwrap(), frame, "{kind}");
        without_unknown_tags(&mut form.body);
        assert_eq!(form.body, body, "{kind}");
    }
}

#[test]
fn a_vector_cut_at_any_byte_is_an_error_whatever_its_prefix_says() {
    for (kind, frame, _) in vectors() {
        for cut in 0..frame.len() {
            let fault = wire::check(&frame[..cut], kind).expect_err("a cut frame");
            assert!(fault.offset <= cut && !fault.path.is_empty(), "{kind} cut at {cut}: {fault}");
            if cut >= 4 {
                assert!(wire::check(&wire::frame::prefixed(&frame[4..cut]), kind).is_err(), "{kind} cut at {cut}");
            }
        }
    }
}

#[test]
fn spans_cover_each_byte_once_and_paths_lead_back() {
    for (kind, frame, _) in vectors() {
        let tree = wire::dissect(frame.clone(), kind);
        assert_eq!(tree.item(Tree::ROOT).span(), 0..frame.len());
        for id in tree.ids().filter(|&id| tree.children(id).next().is_some()) {
            let end = tree.children(id).fold(tree.item(id).body, |at, child| {
                assert_eq!(tree.item(child).start, at, "{kind} {}", tree.path(child));
                tree.item(child).end
            });
            assert_eq!(end, tree.item(id).end, "{kind} {}", tree.path(id));
        }
        let last = tree.ids().filter(|&id| tree.item(id).field().is_some()).last().unwrap();
        assert_eq!(tree.find(&tree.path(last)), Some(last), "{kind} {}", tree.path(last));
    }
}

#[test]
fn an_edited_string_moves_every_size_around_it() {
    let long = "é".repeat(100);
    for (kind, frame, _) in vectors() {
        let tree = wire::dissect(frame, kind);
        let Some(id) = tree.ids().filter(|&id| tree.item(id).encoding == Encoding::String).last() else { continue };
        let edited = wire::dissect(tree.with_value(id, Some(&long)).unwrap().into(), kind);
        assert_eq!((&edited.fault, edited.text(id)), (&None, long.clone()), "{kind}");
    }
}

#[test]
fn damaged_frames_never_panic_and_those_that_read_encode_to_the_same_bytes() {
    let vectors = vectors();
    let damage = (0..vectors.len(), vec((any::<usize>(), any::<u8>()), 1..4));
    let survives = |(index, changes): (usize, Vec<(usize, u8)>)| {
        let (kind, mut frame) = (vectors[index].0, vectors[index].1.to_vec());
        for (at, byte) in changes {
            let at = 8 + at % (frame.len() - 7);
            frame.get_mut(at).into_iter().for_each(|slot| *slot = byte);
        }
        let tree = wire::dissect(frame.clone().into(), kind);
        prop_assert_eq!(wire::mask(&tree.bytes, kind).len(), frame.len());
        match Form::decode(&frame, kind) {
            Ok(form) => prop_assert_eq!(wire::encode(&form).unwrap(), frame),
            Err(fault) => prop_assert_eq!(Some(*fault), tree.fault),
        }
        Ok(())
    };
    runner(20_000).run(&damage, survives).unwrap();
}

#[test]
fn a_false_count_is_a_fault_with_its_path() {
    let frame = hex::decode("00000008000000017fffffff").unwrap();
    let fault = wire::check(&frame, Kind::response(Api::of(ApiKey::Metadata), 1)).unwrap_err();
    assert_eq!((fault.offset, fault.path.as_str()), (12, "body.brokers[0].nodeId"));
    assert!(matches!(fault.problem, Problem::Short { needed: 4, left: 0, .. }));
}

#[test]
fn padded_varints_odd_booleans_and_broken_text_survive() {
    let frame = wire::frame::prefixed(&hex::decode("0003000900000001ffff00820002ff00070000808000").unwrap());
    let form = Form::decode(&frame, Kind::of_request(&frame).unwrap()).unwrap();
    assert_eq!(form.body["topics"], json!([{"name": {"hex": "ff"}}]));
    assert_eq!(form.body["allowAutoTopicCreation"], 7);
    assert_eq!(wire::encode(&form).unwrap(), frame);
}

#[test]
fn a_field_that_the_version_lacks_is_never_dropped() {
    let form = Form::new(Kind::request(Api::of(ApiKey::CreateTopics), 0), 1, json!({"validateOnly": true}));
    let error = wire::encode(&form).unwrap_err();
    assert_eq!(error.to_string(), "body.validateOnly: v0 lacks this field, which is in v1+");
}

#[test]
fn secrets_are_masked_even_in_a_frame_that_is_cut() {
    let configs = json!([{"name": "ssl.key.password", "value": "hunter2"}, {"name": "a", "value": "visible"}]);
    let alter = json!({"resources": [{"configs": configs}]});
    let sasl = json!({"authBytes": hex::encode("\0alice\0hunter2\0\0")});
    for (key, body) in [(ApiKey::IncrementalAlterConfigs, alter), (ApiKey::SaslAuthenticate, sasl)] {
        let kind = Kind::request(Api::of(key), 1);
        let frame = Bytes::from(wire::encode(&Form::new(kind, 1, body)).unwrap());
        for cut in 0..=frame.len() {
            assert!(!String::from_utf8_lossy(&wire::mask(&frame.slice(..cut), kind)).contains("hun"), "{kind} {cut}");
        }
        let masked = wire::mask(&frame, kind);
        assert!(wire::check(&masked, kind).is_ok());
        assert_eq!(String::from_utf8_lossy(&masked).contains("visible"), key != ApiKey::SaslAuthenticate);
    }
}

#[test]
fn keys_index_the_table_and_no_array_item_is_weightless() {
    fn weighs(fields: &[Field], version: i16) {
        for field in fields.iter().filter(|field| field.versions.contains(version) && !field.children().is_empty()) {
            assert!(field.children().iter().any(|it| it.versions.contains(version)), "{} v{version}", field.name);
            weighs(field.children(), version);
        }
    }
    for (key, api) in (0..).zip(APIS) {
        assert_eq!(api.key, key);
        for version in api.versions.iter().filter(|&version| !api.is_flexible(version)) {
            weighs(api.request, version);
            weighs(api.response, version);
        }
    }
}

/// Tagged fields are left out or given values that are not their defaults, as `kafka-protocol` would write them.
fn any_struct(fields: &'static [Field], kind: Kind) -> BoxedStrategy<Value> {
    let member = |field: &'static Field| {
        let item = match field.ty {
            Type::Bool if field.tag.is_some() => Just(json!(true)).boxed(),
            Type::Bool => any::<bool>().prop_map_into().boxed(),
            Type::Int8 => any::<i8>().prop_map_into().boxed(),
            Type::Int16 => any::<i16>().prop_map_into().boxed(),
            Type::Uint16 => any::<u16>().prop_map_into().boxed(),
            Type::Int32 => any::<i32>().prop_map_into().boxed(),
            Type::Int64 => any::<i64>().prop_map_into().boxed(),
            Type::Float64 => (-1e300..1e300).prop_map_into().boxed(),
            Type::Uuid => any::<[u8; 16]>().prop_map(|id| wire::uuid_text(&id).into()).boxed(),
            Type::String => vec(any::<char>(), 1..70).prop_map(|text| String::from_iter(text).into()).boxed(),
            Type::Bytes | Type::Records => vec(any::<u8>(), 0..140).prop_map(|it| hex::encode(it).into()).boxed(),
            Type::Struct(_, fields) => any_struct(fields, kind),
        };
        let least = usize::from(field.tag.is_some());
        let value = if field.is_array { vec(item, least..3).prop_map_into().boxed() } else { item };
        let absent = match field.tag {
            Some(_) => None,
            None if field.nullable.contains(kind.version) => Some(Value::Null),
            None => return value.prop_map(|value| Some((field.name.to_owned(), value))).boxed(),
        };
        prop_oneof![1 => Just(absent), 3 => value.prop_map(Some)].prop_map(|it| Some((field.name.into(), it?))).boxed()
    };
    let mut members: Vec<_> = fields.iter().filter(|it| it.versions.contains(kind.version)).map(member).collect();
    if kind.is_flexible() {
        let unknown = (50..5000u32).prop_map(|tag| (UNKNOWN_TAGS.to_owned(), json!([{"tag": tag, "data": "0102"}])));
        members.push(proptest::option::weighted(0.2, unknown).boxed());
    }
    members.prop_map(|members| Value::Object(members.into_iter().flatten().collect())).boxed()
}

/// Every integer and string that `wire` read must be in what `kafka-protocol` read, and both must write the same.
#[test]
fn wire_equals_kafka_protocol_on_every_version_that_both_know() {
    let mut compared = 0;
    for key in ApiKey::iter() {
        let api = Api::of(key);
        let theirs = key.valid_versions();
        for version in (theirs.min..=theirs.max).filter(|&version| api.versions.contains(version)) {
            assert_eq!(api.header_version(Direction::Request, version), key.request_header_version(version));
            assert_eq!(api.header_version(Direction::Response, version), key.response_header_version(version));
            // Of these it knows the response alone.
            let no_request =
                [("OffsetCommit", 10), ("OffsetFetch", 10), ("InitProducerId", 6)].contains(&(api.name, version));
            for kind in [Kind::request(api, version), Kind::response(api, version)].into_iter().skip(no_request.into())
            {
                let agrees = |body: Value| {
                    let form = Form::new(kind, 7, body);
                    let tree = wire::dissect(wire::encode(&form).unwrap().into(), kind);
                    prop_assert_eq!(&Form::decode(&tree.bytes, kind).unwrap().body, &form.body);
                    let ours = tree.bytes.slice(tree.item(tree.find("body").unwrap()).span());
                    let (mut input, mut output) = (ours.clone(), bytes::BytesMut::new());
                    let read = match kind.direction {
                        Direction::Request => RequestKind::decode(key, &mut input, version)
                            .and_then(|message| message.encode(&mut output, version).map(|()| format!("{message:?}"))),
                        Direction::Response => ResponseKind::decode(key, &mut input, version)
                            .and_then(|message| message.encode(&mut output, version).map(|()| format!("{message:?}"))),
                    };
                    let read = read.map_err(|error| TestCaseError::fail(format!("{error:#}")))?;
                    prop_assert_eq!(output.freeze(), ours);
                    for id in tree.ids().skip_while(|&id| tree.item(id).name() != "body") {
                        let value = match tree.item(id).encoding {
                            Encoding::String if !tree.item(id).is_null() => format!("{:?}", tree.text(id)),
                            Encoding::Int8 | Encoding::Int16 | Encoding::Int32 | Encoding::Int64 => tree.text(id),
                            _ => continue,
                        };
                        prop_assert!(read.contains(&value), "{} is {value}", tree.path(id));
                    }
                    Ok(())
                };
                let result = runner(12).run(&any_struct(api.fields(kind.direction), kind), agrees);
                result.unwrap_or_else(|error| panic!("{kind}: {error}"));
            }
            compared += 1;
        }
    }
    assert_eq!(compared, 290);
}

#[test]
fn a_cut_frame_is_seldom_taken_for_one_without_its_prefix() {
    let (mut cuts, mut mistaken) = (0, 0);
    for (kind, frame, _) in vectors() {
        let is_sound = |bytes: &[u8]| {
            let read =
                kwire_shared::lab::framing::frame(bytes, (kind.direction == Direction::Response).then_some(kind));
            read.is_ok_and(|(frame, kind)| wire::check(&frame, kind).is_ok())
        };
        assert!(is_sound(&frame[4..]) && !is_sound(&frame[..frame.len() - 1]), "{kind}");
        cuts += frame.len();
        mistaken += (0..frame.len()).filter(|&cut| is_sound(&frame[..cut])).count();
    }
    // Those that remain really are sound responses of the same kind, which nothing can tell apart.
    println!("{mistaken} of {cuts}");
    assert!(mistaken * 1000 < cuts, "{mistaken} of {cuts}");
}
