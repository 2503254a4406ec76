//! Reading and writing records, against Kafka's Java client and kcat.

use std::{cell::RefCell, ops::ControlFlow, process::Command};

use bytes::Bytes;
use kwire_formats::Engine;
use kwire_shared::{
    admin::{
        Change, Outcome, Plan,
        browse::{Decoder, PAGE, Start, View},
        fetch,
        produce::Produce,
        topics::CreateTopic,
    },
    client::{Ceiling, Client, Error, Partition},
    lab::nested,
    records::{
        Chunk, Codec, Data, Found, Isolation, NewRecord, Record, Scanned, Status, files, partition_for,
        work::{Answer, Setup, Task},
    },
    wire,
};

use crate::{KAFKA, bootstrap, eventually, is_oldest, kcat, output, with_client};

const CODECS: [&str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];

pub struct InProcess(RefCell<Engine>);

impl InProcess {
    pub fn new(topic: &str, shows_hidden: bool) -> Self {
        let own = Self(RefCell::default());
        own.ask(Task::Configure(Box::new(Setup { topic: topic.into(), shows_hidden, ..Setup::default() })), &[]);
        own
    }

    fn ask(&self, task: Task, records: &[u8]) -> Answer {
        futures::FutureExt::now_or_never(self.0.borrow_mut().answer(task, records, &async |_| Err(String::new())))
            .unwrap()
    }
}

impl Decoder for InProcess {
    async fn scan(&self, chunk: Chunk, records: Bytes, limit: usize) -> Result<Scanned, Error> {
        let Answer::Scanned(scanned) = self.ask(Task::Scan { chunk, limit }, &records) else { panic!("no scan") };
        Ok(scanned)
    }
}

async fn change(client: &Client, change: impl Into<Change>) {
    let outcomes = Plan::new(&client.begin("Preview"), change).await.unwrap().apply(&client.begin("Apply")).await;
    assert!(outcomes.iter().all(|it| *it == Outcome::Done { read_back: true }), "{outcomes:?}");
}

async fn create(client: &Client, topic: &str, partitions: i32, configs: &str) {
    change(client, CreateTopic::new(topic, Some(partitions), Some(1)).with_configs(configs).unwrap()).await;
}

pub async fn view(client: &Client, topic: &str, start: Start, isolation: Isolation) -> View {
    let partitions = Vec::from_iter(client.topic(topic).await.unwrap().keys().map(|key| key.index));
    View::open(client, topic, &partitions, start, isolation).await.unwrap()
}

async fn read_as(client: &Client, topic: &str, start: Start, isolation: Isolation, shows_hidden: bool) -> Vec<Found> {
    let (view, mut all) = (view(client, topic, start, isolation).await, Vec::new());
    let keep = async |found, progress: &kwire_shared::admin::browse::Progress| {
        assert_eq!(progress.notes, [""; 0]);
        all.extend(found);
        ControlFlow::Continue(())
    };
    view.sweep(client, &InProcess::new(topic, shows_hidden), view.ahead(), keep).await.unwrap();
    all.sort_by_key(|it: &Found| (it.record.partition, it.record.offset));
    all
}

async fn read(client: &Client, topic: &str) -> Vec<Found> {
    read_as(client, topic, Start::Oldest, Isolation::Committed, false).await
}

fn java(args: &[&str]) -> String {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/support/Records.java");
    output(
        Command::new(KAFKA)
            .args(["java", "4.4.0", source, &bootstrap()])
            .args(args)
            .env("JAVA_TOOL_OPTIONS", "-Dfile.encoding=UTF-8"),
        "",
    )
}

/// Holds that Java's consumer reads exactly what we did.
fn agrees_with_java(topic: &str, ours: &[Found]) {
    let hex = |data: Option<&Data>| data.map_or(" null".into(), |data| format!(" x{}", hex::encode(&data.0)));
    let line = |Found { record: it, .. }: &Found| {
        let headers: String =
            it.headers.iter().map(|header| hex(Some(&header.key)) + &hex(header.value.as_ref())).collect();
        format!(
            "{} {} {}{}{}{headers}",
            it.partition,
            it.offset,
            it.timestamp.unwrap_or(-1),
            hex(it.key.as_ref()),
            hex(it.value.as_ref())
        )
    };
    let (mut ours, theirs) = (Vec::from_iter(ours.iter().map(line)), java(&["read", topic]));
    let mut theirs = Vec::from_iter(theirs.lines());
    ours.sort();
    theirs.sort();
    assert!(!ours.is_empty() && ours == theirs, "{topic}: {} against {}", ours.len(), theirs.len());
}

/// Holds that the inspector is led to the record's own bytes.
async fn is_located(client: &Client, topic: &str, record: &Record) {
    let exchange = fetch::exchange_with(&client.begin("One"), Partition::new(topic, record.partition), record.offset)
        .await
        .unwrap();
    let reply = exchange.reply.clone().unwrap();
    let mut tree = wire::dissect(reply.clone(), exchange.kind.answered_by(&reply));
    let (outer, inner) = nested::locate(&mut tree, record.offset).unwrap();
    let (tree, id) = inner.unwrap_or((tree, outer));
    assert_eq!(tree.contents(tree.child(id, "value").unwrap()), record.value.clone().unwrap_or_default().0);
}

pub fn values(found: &[Found]) -> Vec<&str> {
    found.iter().map(|it| it.value.text.as_str()).collect()
}

fn numbered(prefix: &str, count: usize) -> String {
    (0..count).map(|number| format!("{prefix}-{number}-{}\n", "x".repeat(50))).collect()
}

#[test]
fn every_codec_is_read_as_java_and_kcat_wrote_it_and_they_read_ours() {
    with_client(async |client| {
        create(&client, "theirs", 7, "retention.ms=-1").await;
        java(&[&["write", "theirs"][..], &CODECS].concat());
        let from_java = read(&client, "theirs").await;
        assert_eq!(from_java.len(), 200);
        for Found { record, .. } in &from_java {
            assert_eq!(partition_for(&record.key.as_ref().unwrap().0, 7), record.partition);
        }
        for codec in CODECS {
            kcat(&["-P", "-t", "theirs", "-z", codec], &numbered(codec, 30));
        }
        let all = read(&client, "theirs").await;
        assert_eq!(all.len(), 350);
        agrees_with_java("theirs", &all);
        for found in all.iter().step_by(23) {
            is_located(&client, "theirs", &found.record).await;
        }

        let exported = files::read_json_lines(&files::json_lines("theirs", all.iter())).unwrap();
        for codec in Codec::ALL {
            let topic = format!("ours-{}", codec.name());
            create(&client, &topic, 7, "retention.ms=-1").await;
            change(&client, Produce::new(&topic, exported.clone(), codec)).await;
            assert!(read(&client, &topic).await == all, "{topic}");
            agrees_with_java(&topic, &all);
            let by_kcat = |topic| {
                let mut lines = Vec::from_iter(kcat(&["-C", "-t", topic, "-e", "-q", "-J"], "").lines().map(|it| {
                    it.split_once(',').unwrap().1.split(r#""broker""#).next().unwrap().to_owned()
                        + it.split_once(r#""key""#).unwrap().1
                }));
                lines.sort();
                lines
            };
            assert!(by_kcat(&topic) == by_kcat("theirs"), "{topic}");
        }
    });
}

#[test]
fn pages_go_both_ways_merged_by_time_and_miss_nothing() {
    with_client(async |client| {
        create(&client, "paged", 3, "retention.ms=-1").await;
        let record = |time: i64| {
            let (partition, value) = (Some((time * time % 3) as i32), Some(time.to_string().as_bytes().into()));
            NewRecord { partition, timestamp: Some(1000 + time), value, ..NewRecord::default() }
        };
        change(&client, Produce::new("paged", (0..250).map(record).collect(), Codec::Lz4)).await;
        let decoder = InProcess::new("paged", false);
        let mut view = view(&client, "paged", Start::Newest, Isolation::Committed).await;
        for (is_forward, due) in
            [(false, 150..250), (false, 50..150), (false, 0..50), (true, 50..150), (true, 150..250)]
        {
            let page = view.turn(&client, &decoder, is_forward).await.unwrap();
            assert_eq!(values(&page), Vec::from_iter(due.clone().map(|it| it.to_string())));
            assert_eq!((view.has_older(), view.has_newer(), page.len() <= PAGE), (due.start > 0, due.end < 250, true));
        }
        // Each of these begins in the middle of a batch.
        assert_eq!(read_as(&client, "paged", Start::Time(1240), Isolation::Committed, false).await.len(), 10);
        assert_eq!(read_as(&client, "paged", Start::Time(9999), Isolation::Committed, false).await.len(), 0);
        assert_eq!(read_as(&client, "paged", Start::Offset(80), Isolation::Committed, false).await.len(), 250 - 160);
        assert!(client.log().iter().all(|it| !["JoinGroup", "OffsetCommit"].contains(&it.kind.api.name)));
    });
}

#[test]
fn batches_that_a_reply_cuts_short_or_that_pass_its_limit_are_still_read() {
    with_client(async |client| {
        create(&client, "bulky", 2, "").await;
        let record = |n: i32| NewRecord {
            partition: Some(n % 2),
            value: Some(vec![b'a' + n as u8; 300_000 + 50_000 * n as usize][..].into()),
            ..<_>::default()
        };
        change(&client, Produce::new("bulky", (0..12).map(record).collect(), Codec::None)).await;
        assert_eq!(read(&client, "bulky").await.len(), 12);
        let mut view = view(&client, "bulky", Start::Newest, Isolation::Committed).await;
        assert_eq!(view.turn(&client, &InProcess::new("bulky", false), false).await.unwrap().len(), 12);
    });
}

#[test]
fn transactions_are_read_as_each_isolation_level_sees_them() {
    with_client(async |client| {
        create(&client, "ledger", 1, "").await;
        java(&["transact", "ledger"]);
        eventually(async || values(&read(&client, "ledger").await) == ["committed", "committed later"]).await;
        let uncommitted = read_as(&client, "ledger", Start::Oldest, Isolation::Uncommitted, false).await;
        assert_eq!(values(&uncommitted), ["aborted", "committed", "committed later", "open"]);
        let hidden = read_as(&client, "ledger", Start::Oldest, Isolation::Committed, true).await;
        let count = |status| hidden.iter().filter(|it| it.record.status == status).count();
        assert_eq!([Status::Aborted, Status::Data, Status::AbortMarker, Status::CommitMarker].map(count), [1, 2, 1, 2]);

        kcat(&["-G", "ledger-readers", "-X", "auto.offset.reset=earliest", "-c", "2", "ledger"], "");
        for (topic, key, value) in [
            ("__transaction_state", "ledger-2", "producerEpoch"),
            ("__consumer_offsets", "ledger-readers", "commitTimestamp"),
        ] {
            let own = read(&client, topic).await;
            assert_eq!(own.iter().find(|it| it.key.format != "Kafka's own" || it.value.problem.is_some()), None);
            assert!(own.iter().any(|it| it.key.text.contains(key) && it.value.text.contains(value)), "{topic}");
        }
    });
}

#[test]
fn a_compacted_topic_is_read_across_its_gaps() {
    with_client(async |client| {
        create(&client, "compacted", 1, "cleanup.policy=compact\nsegment.ms=100\nmin.cleanable.dirty.ratio=0.0").await;
        let write = |lines: String| kcat(&["-P", "-t", "compacted", "-K:", "-X", "enable.idempotence=true"], &lines);
        // The second producer's batch loses all its records, and stays as a header that keeps its sequence number.
        write("kept:first\n".to_owned() + &"same:old\n".repeat(1000));
        write("same:older\n".repeat(1000));
        eventually(async || {
            write("same:new\n".into());
            let left = read(&client, "compacted").await;
            left.len() < 100 && values(&left).iter().all(|it| !it.starts_with("old"))
        })
        .await;
        let mut view = view(&client, "compacted", Start::Newest, Isolation::Committed).await;
        let page = view.turn(&client, &InProcess::new("compacted", false), false).await.unwrap();
        assert!(
            values(&page)[0] == "first" && values(&page)[1..].iter().all(|it| *it == "new") && !view.has_older(),
            "{:?}",
            values(&page)
        );
    });
}

#[test]
fn the_brokers_time_is_every_records_under_log_append_time() {
    with_client(async |client| {
        create(&client, "stamped", 1, "message.timestamp.type=LogAppendTime").await;
        java(&["write", "stamped", "gzip"]);
        agrees_with_java("stamped", &read(&client, "stamped").await);
    });
}

#[test]
fn zstd_is_refused_without_produce_7_and_old_message_formats_are_read() {
    with_client(async |client| {
        // Only a broker of this age still stores the formats before 0.11.
        for (format, has_time) in [("0.9.0", false), ("0.10.2", true)].into_iter().filter(|_| is_oldest()) {
            let topic = format!("format-{format}");
            create(&client, &topic, 1, &format!("message.format.version={format}")).await;
            for codec in &CODECS[..4] {
                kcat(&["-P", "-t", &topic, "-z", codec], &numbered(codec, 30));
            }
            let all = read(&client, &topic).await;
            assert_eq!(
                values(&all),
                Vec::from_iter(CODECS[..4].iter().map(|it| numbered(it, 30)).collect::<String>().lines())
            );
            assert!(
                (0..)
                    .zip(&all)
                    .all(|(offset, it)| it.record.offset == offset && it.record.timestamp.is_some() == has_time)
            );
            for found in all.iter().step_by(17) {
                is_located(&client, &topic, &found.record).await;
            }
        }
        client.set_ceiling(Ceiling(Some([(0, 6), (3, 7), (18, 2)].into())));
        let refusal =
            Plan::new(&client, Produce::new("any", vec![NewRecord::default()], Codec::Zstd)).await.unwrap_err();
        assert_eq!(refusal.to_string(), "zstd needs Produce v7–13, and v0–6 is on offer. Choose another codec");
    });
}
