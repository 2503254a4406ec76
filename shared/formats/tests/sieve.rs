//! With the sieve and without it, a search finds the same records.

#![cfg(not(target_arch = "wasm32"))]

use std::collections::BTreeSet;

use futures::executor::block_on;
use kwire_formats::{Engine, Mesh};
use kwire_shared::{
    records::{
        self, Chunk, Codec, Found, Scanned,
        job::{Done, Job},
        search::{By, Condition},
        sieve::{self, Sieve},
        work::{Answer, Format, Setup, Task},
    },
    wire::{frame, varint},
};
use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::json;

/// Few, so that they meet often. Some are in a record only once it is decoded, and some only in its bytes.
const WORDS: [&str; 11] =
    ["needle", "Needle", "hay", "Müller", "MÜLLER", "a/b", "say \"hi\"", "😀", "12345", "3039", "u00fc"];
const TRANSACTIONAL: i16 = 0x10;
const CONTROL: i16 = 0x20;

type Bytes = Option<Vec<u8>>;
type Record = (Bytes, Bytes, Vec<(Vec<u8>, Bytes)>);

#[derive(Clone, Debug)]
enum Entry {
    /// A record that is `None` was taken by compaction.
    Batch {
        records: Vec<Option<Record>>,
        codec: Codec,
        producer: Option<i64>,
        is_damaged: bool,
    },
    End {
        producer: i64,
        commits: bool,
    },
}

/// As Python writes it, with every letter beyond ASCII escaped.
fn escaped(word: &str) -> String {
    let units = word.encode_utf16().map(|unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    });
    units.collect()
}

fn payload() -> impl Strategy<Value = Vec<u8>> {
    (select(&WORDS[..]), 0..12).prop_map(|(word, form)| {
        let (bytes, length) = (word.as_bytes(), word.len() as u8);
        match form {
            0 | 1 => bytes.into(),
            2 => json!(word).to_string().into(),
            3 | 4 => json!({"name": word, "filler": "x".repeat(200)}).to_string().into(),
            5 => format!(r#"{{"name":"{}"}}"#, escaped(word)).into(),
            // Avro, in which the number is not its digits.
            6 => [&[0, 0, 0, 0, 1, length * 2], bytes, &[0xf2, 0xc0, 1]].concat(),
            // Protobuf and MessagePack.
            7 => [&[b'\n', length], bytes].concat(),
            8 => [b"\x81\xa4name", &[0xa0 + length][..], bytes].concat(),
            9 => 12345i32.to_be_bytes().into(),
            10 => [bytes, b"\xe9"].concat(),
            _ => Vec::new(),
        }
    })
}

fn entry() -> impl Strategy<Value = Entry> {
    let header = (select(&WORDS[..4]).prop_map(Vec::from), option::of(payload()));
    let record = (option::of(payload()), option::weighted(0.9, payload()), vec(header, 0..2));
    let records = vec(option::weighted(0.8, record), 1..12);
    let batch = (records, select(&Codec::ALL[..]), option::of(1..3i64), prop::bool::weighted(0.03));
    prop_oneof![
        3 => batch.prop_map(|(records, codec, producer, is_damaged)| Entry::Batch { records, codec, producer, is_damaged }),
        1 => (1..3i64, any::<bool>()).prop_map(|(producer, commits)| Entry::End { producer, commits }),
    ]
}

fn condition() -> impl Strategy<Value = Condition> {
    (select(&WORDS[..]), select(&WORDS[..4]), 0..12, any::<bool>()).prop_map(|(word, name, form, ignores_case)| {
        let literal = json!(word);
        let mut condition = match form {
            0..3 => Condition::new(By::Text, word),
            3 => Condition::new(By::Regex, format!("^{word}$|:\"{word}\"")),
            4 => Condition::new(By::Key, word),
            5 => Condition::new(By::Header, name),
            6 => Condition::new(By::Header, format!("{name}={word}")),
            7 => Condition::new(By::Jq, format!(".value.name == {literal}")),
            8 => Condition::new(By::Jq, format!("{literal} == .key and .offset > 2")),
            9 => Condition::new(By::Jq, format!(".value | contains({literal})")),
            10 => Condition::new(By::Jq, format!(".headers[] | select(startswith({literal}))")),
            _ => Condition::new(By::Jq, format!(".value.name == {literal} or .key == null")),
        };
        condition.ignores_case = ignores_case;
        condition
    })
}

fn batch(base: i64, records: &[Option<Record>], attributes: i16, producer: i64) -> Vec<u8> {
    let number = |out: &mut Vec<u8>, number: i64| varint::write(out, varint::zigzag(number));
    let bytes = |out: &mut Vec<u8>, bytes: Option<&[u8]>| {
        number(out, bytes.map_or(-1, |it| it.len() as i64));
        out.extend(bytes.unwrap_or_default());
    };
    let mut body = Vec::new();
    for (delta, (key, value, headers)) in (0..).zip(records).filter_map(|(delta, it)| Some((delta, it.as_ref()?))) {
        let mut out = vec![0];
        number(&mut out, delta * 7);
        number(&mut out, delta);
        bytes(&mut out, key.as_deref());
        bytes(&mut out, value.as_deref());
        number(&mut out, headers.len() as i64);
        for (name, value) in headers {
            bytes(&mut out, Some(name));
            bytes(&mut out, value.as_deref());
        }
        bytes(&mut body, Some(&out));
    }
    let after_length = [
        &[0, 0, 0, 0, 2, 0, 0, 0, 0][..],
        &attributes.to_be_bytes(),
        &(records.len() as i32 - 1).to_be_bytes(),
        &[(1000 + base).to_be_bytes(), (2000 + base).to_be_bytes(), producer.to_be_bytes()].concat(),
        &[0; 6],
        &(records.iter().flatten().count() as i32).to_be_bytes(),
        &Codec::of(attributes.into()).unwrap().compress(&body).unwrap(),
    ];
    let mut batch = [&base.to_be_bytes()[..], &frame::prefixed(&after_length.concat())].concat();
    let (crc, at) = records::checksum(&batch).unwrap();
    batch[at..at + 4].copy_from_slice(&crc.to_be_bytes());
    batch
}

/// A partition's bytes, and its aborted transactions as a broker lists them.
fn log(entries: &[Entry]) -> (Vec<u8>, Vec<(i64, i64)>) {
    let (mut bytes, mut aborted, mut open, mut next) = (Vec::new(), Vec::new(), [None; 3], 0);
    for entry in entries {
        match *entry {
            Entry::Batch { ref records, codec, producer, is_damaged } => {
                let flags = producer.map_or(0, |_| TRANSACTIONAL);
                bytes.extend(batch(next, records, codec as i16 | flags, producer.unwrap_or(-1)));
                *bytes.last_mut().unwrap() ^= u8::from(is_damaged);
                producer.into_iter().for_each(|producer| _ = open[producer as usize].get_or_insert(next));
                next += records.len() as i64;
            }
            Entry::End { producer, commits } => {
                let marker = (Some(vec![0, 0, 0, commits.into()]), Some(vec![0; 6]), Vec::new());
                bytes.extend(batch(next, &[Some(marker)], TRANSACTIONAL | CONTROL, producer));
                aborted.extend(open[producer as usize].take().filter(|_| !commits).map(|first| (first, producer)));
                next += 1;
            }
        }
    }
    (bytes, aborted)
}

fn search(setup: &Setup, conditions: &[Condition], records: &[u8], chunk: &Chunk) -> (Scanned, Option<Sieve>) {
    let fields = json!([{"name": "name", "type": "string"}, {"name": "cents", "type": "int"}]);
    let schema = json!({"type": "record", "name": "Order", "fields": fields}).to_string();
    let (mut engine, registry) = (Engine::default(), async |_| Ok(json!({"id": 1, "schema": schema}).to_string()));
    block_on(async {
        assert_eq!(engine.answer(Task::Configure(Box::new(setup.clone())), &[], &registry).await, Answer::Ready);
        let done = engine.work(Job::Search(conditions.into()), &[], &registry).await;
        let answer = engine.answer(Task::Scan { chunk: chunk.clone(), limit: usize::MAX }, records, &registry).await;
        match (answer, done) {
            (Answer::Scanned(scanned), Ok((Done::Sieve(sieve), _))) => (scanned, sieve),
            other => panic!("{other:?}"),
        }
    })
}

/// A worker rules records out just as a bridge does. So the witness asks in ways for which neither can.
fn witness(setup: &Setup, conditions: &[Condition], records: &[u8], chunk: &Chunk) -> Vec<Found> {
    let offsets = |condition: Condition| {
        let (scanned, sieve) = search(setup, &[condition], records, chunk);
        assert_eq!(sieve, None);
        BTreeSet::from_iter(scanned.found.iter().map(|found| found.record.offset))
    };
    let mut all = search(setup, &[], records, chunk).0.found;
    for condition in conditions {
        let mut other = condition.clone();
        match condition.by {
            By::Jq => other.text = format!("def unused: .; {}", condition.text),
            _ => other.is_negated = true,
        }
        let found = offsets(other);
        all.retain(|it| found.contains(&it.record.offset) == (condition.by == By::Jq));
    }
    all
}

fn setup(value_format: &str, shows_hidden: bool) -> Setup {
    let value = Format { name: value_format.into(), ..Format::default() };
    Setup { registry_url: Some("r".into()), value, shows_hidden, ..Setup::default() }
}

fn cut(sieve: &Sieve, records: &[u8], chunk: &Chunk, stretch: usize) -> (Vec<u8>, sieve::Dropped) {
    let (mesh, mut left, mut dropped) = (Mesh::new(sieve), Vec::new(), sieve::Dropped::default());
    for range in sieve::stretches(records, stretch) {
        let (bytes, own) = sieve::cut(&records[range], &chunk.offsets, |raw| mesh.may_match(raw), || false);
        left.extend(bytes);
        dropped.extend(own);
    }
    (left, dropped)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1500))]

    #[test]
    fn the_sieve_loses_no_match_and_counts_what_it_drops(
        entries in vec(entry(), 1..10),
        conditions in vec(condition(), 1..3),
        format in select(&["", "", "", "", "Text", "JSON", "Hex", "Int32", "MessagePack", "Protobuf"][..]),
        shows_hidden: bool,
        (start, length, stretch, cut_off) in (0..8i64, 1..100i64, 1..2000usize, 0..3usize),
    ) {
        let (mut records, aborted) = log(&entries);
        // A broker's reply can end in the middle of a batch.
        records.truncate(records.len() - cut_off / 2 * 9);
        let (setup, chunk) = (setup(format, shows_hidden), Chunk { partition: 0, offsets: start..start + length, aborted });
        let (plain, sieve) = search(&setup, &conditions, &records, &chunk);
        prop_assert_eq!(&plain.found, &witness(&setup, &conditions, &records, &chunk));

        let (left, dropped) = cut(&sieve.unwrap_or_default(), &records, &chunk, stretch);
        let (sieved, _) = search(&setup, &conditions, &left, &chunk);
        prop_assert_eq!(&sieved.found, &plain.found);
        prop_assert_eq!(sieved.seen + dropped.before(None), plain.seen);
        prop_assert_eq!(sieved.problems, plain.problems);
        prop_assert_eq!(records::next_offset(&left), records::next_offset(&records));
        prop_assert!(left.len() <= records.len());
    }
}

fn haystack(codec: Codec) -> Vec<u8> {
    let record = |n: u32| {
        let name = if n == 500 { "needle".into() } else { n.wrapping_mul(2_654_435_761).to_string() };
        Some((Some(format!("key-{n}").into()), Some(json!({"name": name}).to_string().into()), Vec::new()))
    };
    batch(0, &Vec::from_iter((0..1000).map(record)), codec as i16, -1)
}

#[test]
fn each_kind_of_search_leaves_only_its_match_in_every_codec() {
    let searches =
        [(By::Text, "needle"), (By::Regex, "ne+dle"), (By::Key, "key-500"), (By::Jq, r#".value.name == "needle""#)];
    let chunk = Chunk { partition: 0, offsets: 0..1000, aborted: Vec::new() };
    for (codec, (by, text)) in Codec::ALL.into_iter().flat_map(|codec| searches.map(|search| (codec, search))) {
        let records = haystack(codec);
        let sieve = search(&setup("", false), &[Condition::new(by, text)], &records, &chunk).1.unwrap();
        let (left, dropped) = cut(&sieve, &records, &chunk, 1);
        let kept = search(&setup("", false), &[], &left, &chunk).0.found;
        assert_eq!(Vec::from_iter(kept.iter().map(|it| it.record.offset)), [500], "{codec:?} {text}");
        assert_eq!((dropped.before(None), dropped.before(Some(500))), (999, 500));
    }
}

#[test]
fn a_batch_that_inflates_too_far_or_comes_too_late_is_left_as_it_is() {
    let large = batch(0, &[Some((None, Some(vec![b'x'; sieve::MAX_SIEVED_BYTES]), Vec::new()))], Codec::Lz4 as i16, -1);
    for (records, is_late) in [(large, false), (haystack(Codec::Zstd), true)] {
        assert_eq!(sieve::cut(&records, &(0..1000), |_| false, || is_late), (records, <_>::default()));
    }
}
