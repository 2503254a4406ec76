//! The health rules, on clusters that are made up for each.

use std::sync::Arc;

use super::{
    chart::Scale,
    map::{Colouring, Map},
    metrics::Exposition,
    *,
};
use crate::{
    admin::{
        cluster::{Quorum, Replica},
        configs::Config,
        groups::{Group, Member},
        log_dirs::LogDir,
        partitions::Moving,
        transactions::Producer,
    },
    client::{Broker, Metadata, Partition, PartitionState, Supported, Topic},
    schema::{ConfigSource, ErrorCode, Versions},
};

pub(crate) const GROUP: &str = "g\"\n";

pub(crate) fn key() -> Partition {
    Partition::new("t", 0)
}

pub(crate) fn config(name: &str, value: &str) -> Config {
    Config { name: name.into(), value: Some(value.into()), source: ConfigSource::BROKER, is_sensitive: false }
}

pub(crate) fn healthy(partitions: i32) -> Snapshot {
    let state = |index| PartitionState {
        index,
        leader: Some(index % 3 + 1),
        leader_epoch: None,
        replicas: vec![index % 3 + 1, (index + 1) % 3 + 1],
        isr: vec![index % 3 + 1, (index + 1) % 3 + 1],
    };
    let topic = Topic {
        name: "t".into(),
        id: None,
        is_internal: false,
        partitions: (0..partitions).map(state).collect(),
        rights: <_>::default(),
    };
    let member = Member {
        id: "m".into(),
        instance_id: None,
        client_id: String::new(),
        host: String::new(),
        assignment: Vec::new(),
    };
    let group = Group {
        id: GROUP.into(),
        kind: "classic",
        protocol_type: String::new(),
        state: "Stable".into(),
        assignor: String::new(),
        members: vec![member],
        rights: <_>::default(),
    };
    let dir = LogDir {
        total_bytes: Some(1000),
        usable_bytes: Some(500),
        replicas: [(key(), 100)].into(),
        ..LogDir::default()
    };
    Snapshot {
        unix_ms: 0,
        versions: (1..=3).map(|id| (id, Ok(Arc::default()))).collect(),
        fenced: Vec::new(),
        quorum: None,
        dirs: (1..=3).map(|id| (id, Ok(vec![dir.clone()]))).collect(),
        moving: Ok(<_>::default()),
        broker_configs: (1..=3)
            .map(|id| (id, Ok(vec![config("node.id", &id.to_string()), config("num.io.threads", "8")])))
            .collect(),
        topic_configs: [("t".into(), Ok(vec![config("cleanup.policy", "delete")]))].into(),
        hidden_groups: None,
        groups: [(GROUP.into(), Ok(group))].into(),
        commits: [(GROUP.into(), Ok([(key(), 100)].into()))].into(),
        starts: topic.keys().map(|key| (key, Ok(0))).collect(),
        ends: topic.keys().map(|key| (key, Ok(100))).collect(),
        expiring: <_>::default(),
        hanging: Ok(Vec::new()),
        metadata: Metadata {
            brokers: (1..=3).map(|id| Broker { id, host: "h".into(), port: 1, rack: Some(format!("r{id}")) }).collect(),
            topics: [("t".into(), Ok(Arc::new(topic)))].into(),
            ..Metadata::default()
        },
    }
}

pub(crate) fn states(it: &mut Snapshot) -> &mut [PartitionState] {
    &mut Arc::make_mut(it.metadata.topics.get_mut("t").unwrap().as_mut().unwrap()).partitions
}

pub(crate) fn set(it: &mut Snapshot, name: &str, value: &str) {
    it.topic_configs.get_mut("t").unwrap().as_mut().unwrap().push(config(name, value));
}

pub(crate) fn group(it: &mut Snapshot) -> &mut Group {
    it.groups.get_mut(GROUP).unwrap().as_mut().unwrap()
}

pub(crate) fn dir(it: &mut Snapshot) -> &mut LogDir {
    &mut it.dirs.get_mut(&1).unwrap().as_mut().unwrap()[0]
}

fn position(it: &mut Snapshot, committed: i64, end: i64) {
    it.commits.insert(GROUP.into(), Ok([(key(), committed)].into()));
    it.ends.insert(key(), Ok(end));
}

/// Samples every five seconds.
fn watch(samples: i64, change: impl Fn(&mut Snapshot)) -> (Report, Series) {
    let (mut series, mut report) = (Series::default(), Report::default());
    for sample in 0..samples {
        let mut snapshot = Snapshot { unix_ms: sample * 5000, ..healthy(6) };
        change(&mut snapshot);
        series.record(&snapshot, 5000);
        report = assess(Ok(&snapshot), &series);
    }
    (report, series)
}

#[test]
fn each_trouble_raises_its_own_finding_and_no_other() {
    type Case = (&'static [&'static str], fn(&mut Snapshot));
    let cases: &[Case] = &[
        (&[], |_| {}),
        (&["broker-down"], |it| it.fenced.push(Broker { id: 9, host: String::new(), port: 0, rack: None })),
        (&["broker-down"], |it| drop(it.dirs.insert(2, Err(Error::Lost("late".into()))))),
        (&["offline"], |it| (states(it)[1].leader, states(it)[1].isr) = (None, Vec::new())),
        (&["under-replicated"], |it| states(it)[0].isr = vec![1]),
        (&[], |it| {
            states(it)[0].isr = vec![1];
            it.moving = Ok([(key(), Moving { replicas: vec![1, 2], adding: vec![2], removing: Vec::new() })].into());
            set(it, "leader.replication.throttled.replicas", "0:1");
        }),
        (&["under-min-isr", "under-replicated", "no-slack"], |it| {
            states(it)[0].isr = vec![1];
            set(it, "min.insync.replicas", "2");
        }),
        (&["log-dir-failed"], |it| dir(it).failure = Some(Error::kafka(ErrorCode::KAFKA_STORAGE_ERROR))),
        (&["disk-full"], |it| dir(it).usable_bytes = Some(99)),
        (&["disk-skew"], |it| dir(it).replicas = [(key(), 9 << 30)].into()),
        (&["quorum-lag"], |it| {
            it.quorum = Some(Ok(Quorum {
                leader: 1,
                epoch: 1,
                high_watermark: 9,
                replicas: vec![Replica {
                    id: 2,
                    is_voter: true,
                    end_offset: Some(1),
                    lag: Some(8),
                    behind_ms: Some(20_000),
                }],
            }))
        }),
        (&["leader-skew"], |it| states(it).iter_mut().for_each(|state| state.leader = Some(state.replicas[1]))),
        (&["one-rack"], |it| it.metadata.brokers[1].rack = Some("r1".into())),
        (&["one-replica"], |it| states(it)[0].replicas = vec![1]),
        (&[], |it| {
            it.metadata.brokers.truncate(1);
            states(it)
                .iter_mut()
                .for_each(|state| (state.leader, state.replicas, state.isr) = (Some(1), vec![1], vec![1]));
        }),
        (&["throttle-left"], |it| set(it, "leader.replication.throttled.replicas", "0:1")),
        (&["brokers-differ"], |it| drop(it.broker_configs.insert(2, Ok(vec![config("num.io.threads", "9")])))),
        (&["brokers-differ"], |it| {
            drop(
                it.versions
                    .insert(2, Ok(Arc::new(Supported { apis: [(0, Versions::ALL)].into(), ..Supported::default() }))),
            )
        }),
        (&["stalled-group"], |it| position(it, 100, 150)),
        (&["stuck-partition", "stalled-group"], |it| {
            group(it).members[0].assignment = vec![key()];
            position(it, 100, 150);
        }),
        (&["falling-behind"], |it| position(it, it.unix_ms, 2 * it.unix_ms)),
        (&["offset-past-end"], |it| position(it, 151, 150)),
        (&[], |it| position(it, 100 + it.unix_ms, 150 + it.unix_ms)),
        (&[], |it| position(it, 100, if it.unix_ms > 50_000 { 101 } else { 100 })),
        (&["rebalancing-group"], |it| group(it).members[0].id = it.unix_ms.to_string()),
        (&["rebalancing-group"], |it| group(it).state = "PreparingRebalance".into()),
        (&["empty-group"], |it| {
            group(it).members.clear();
            position(it, 100, 150);
        }),
        (&["retention-loss"], |it| {
            position(it, it.unix_ms, 900_000);
            it.starts.insert(key(), Ok(800_000));
        }),
        (&["retention-loss"], |it| {
            position(it, it.unix_ms, 900_000);
            it.expiring.insert(key(), Ok(800_000));
        }),
        (&["retention-loss"], |it| {
            position(it, it.unix_ms / 2, 900_000);
            set(it, "retention.bytes", "100");
        }),
        (&["hanging-transaction"], |it| {
            it.hanging = Ok(vec![(
                key(),
                Producer {
                    id: 1,
                    epoch: 0,
                    last_sequence: 0,
                    last_write_ms: None,
                    coordinator_epoch: 0,
                    open_since: Some(3),
                },
            )])
        }),
    ];
    for (place, (expected, change)) in cases.iter().enumerate() {
        assert_eq!(Vec::from_iter(watch(21, change).0.findings.iter().map(|it| it.rule)), *expected, "case {place}");
    }
    let untried = RULES.iter().map(|rule| rule.0).filter(|rule| !cases.iter().any(|case| case.0.contains(rule)));
    // A snapshot has no connectors, so that rule has the next test.
    assert_eq!(Vec::from_iter(untried), [CONNECT_RULE]);
}

#[test]
fn a_failed_task_is_a_finding_about_its_connector() {
    use crate::admin::connect::{Connector, ConnectorId, Kind, State, Unit};
    let unit = |state| Unit { state, trace: Some("a.Broken: why".into()), ..Unit::default() };
    let (id, own, tasks) =
        (ConnectorId::new("main", "out"), unit(State::Running), [State::Running, State::Failed].map(unit).into());
    let connector = Connector { id, kind: Kind::Sink, config: <_>::default(), own, tasks };
    let mut series = Series::default();
    series.connects = std::sync::Arc::new([("main".into(), Ok(vec![connector]))].into());
    let report = assess(Ok(&healthy(6)), &series);
    let found = Vec::from_iter(report.findings.iter().map(|it| (it.rule, &*it.title, &*it.evidence)));
    assert_eq!(found, [(CONNECT_RULE, "1 of 2 tasks of the connector out failed", "Broken: why")]);
    assert_eq!(assess(Err(&Error::Missing), &series).checks.len(), RULES.len());
}

#[test]
fn a_check_that_could_not_run_is_never_healthy() {
    let gaps = |report: &Report| Vec::from_iter(report.checks.iter().filter_map(|it| it.gap.clone()));
    let (young, _) = watch(3, |_| {});
    assert_eq!(
        (gaps(&young)[0].as_str(), young.is_critical()),
        ("it needs 30 seconds of history, and has watched for 10 seconds", false)
    );
    assert_eq!(gaps(&watch(7, |_| {}).0), [""; 0]);
    let (denied, _) =
        watch(7, |it| drop(it.dirs.insert(1, Err(Error::kafka(ErrorCode::CLUSTER_AUTHORIZATION_FAILED)))));
    assert!(denied.findings.is_empty() && denied.is_critical());
    assert_eq!(gaps(&assess(Err(&Error::Missing), &Series::default())).len(), RULES.len() - [CONNECT_RULE].len());
}

#[test]
fn lag_becomes_time() {
    // 10 are written each second and 20 are read, from 2,000 behind.
    let (_, series) = watch(13, |it| position(it, it.unix_ms / 50, 2000 + it.unix_ms / 100));
    assert_eq!(
        series.outlook(GROUP),
        Outlook { behind_ms: Some(140_000), catches_up_ms: Some(140_000), is_growing: false }
    );
    assert_eq!(series.points(Metric::Written, "", 1), [(60_000, Some(10.0))]);
    let (_, series) = watch(13, |it| position(it, 200, 100 + it.unix_ms / 100));
    assert_eq!(series.outlook(GROUP), Outlook { behind_ms: Some(50_000), catches_up_ms: None, is_growing: true });
}

#[test]
#[expect(deprecated, reason = "the released drawing has to stay the same")]
fn history_is_bounded_survives_storage_and_keeps_its_gaps() {
    let busy = |it: &mut Snapshot| position(it, it.unix_ms + 1_000_000_000, it.unix_ms + 2_000_000_000);
    let lengths = [300, 900].map(|samples| watch(samples, busy).1.write().len());
    assert!(lengths[1] < lengths[0] * 11 / 10, "{lengths:?}");
    let (_, series) = watch(4, |it| it.unix_ms += if it.unix_ms > 5000 { 85_000 } else { 0 });
    assert_eq!(Series::read(&series.write()), series);
    let points = series.points(Metric::Disk, "1", 99);
    assert_eq!(Scale::around(points.iter(), true).path(&points), "M0.0 0.0h0L5.0 0.0M95.0 0.0h0L100.0 0.0");
}

#[test]
fn the_map_of_a_large_cluster_puts_its_one_fault_first() {
    let mut snapshot = healthy(20_000);
    states(&mut snapshot)[12_345].leader = None;
    let map = Map::new(&snapshot, &<_>::default(), Colouring::Health);
    assert_eq!(map.at(1, 0.0, 0.0).unwrap().partition.index, 12_345);
    assert!(map.square > 2.5 && (0..5).all(|shade| map.blocks(&map.bands[&1], shade).len() <= 3));
}

#[test]
fn a_name_cannot_break_out_of_its_label() {
    let text = Exposition::of_cluster("c", Some(&healthy(1)), &Report::default()).to_string();
    assert!(
        text.contains(
            "kafka_consumergroup_lag{cluster=\"c\",consumergroup=\"g\\\"\\n\",partition=\"0\",topic=\"t\"} 0\n"
        )
    );
}

#[test]
fn a_commit_past_the_end_is_never_a_lag_of_0() {
    let mut snapshot = healthy(1);
    position(&mut snapshot, 151, 150);
    let text = Exposition::of_cluster("c", Some(&snapshot), &Report::default()).to_string();
    assert!(text.contains("kafka_consumergroup_current_offset{") && !text.contains("kafka_consumergroup_lag"));
    assert_eq!(watch(1, |it| position(it, 151, 150)).1.latest(Metric::Lag, GROUP), None);
}

#[test]
fn a_steady_lag_has_no_trend() {
    let (_, series) = watch(25, |it| position(it, it.unix_ms, it.unix_ms + 5 + it.unix_ms / 5000 % 5));
    assert_eq!((series.outlook(GROUP).is_growing, series.outlook(GROUP).catches_up_ms), (false, None));
}

#[test]
fn a_replication_factor_below_min_isr_is_critical_where_brokers_refuse_writes() {
    for (newest_fetch, is_refused) in [(15, true), (16, false)] {
        let (report, _) = watch(1, |it| {
            set(it, "min.insync.replicas", "3");
            let broker = Arc::new(Supported { apis: [(1, Versions::new(0, newest_fetch))].into(), ..<_>::default() });
            it.versions.values_mut().for_each(|versions| *versions = Ok(broker.clone()));
        });
        assert_eq!(report.findings.iter().any(|it| it.rule == "under-min-isr"), is_refused);
    }
}

#[test]
fn a_service_without_log_dirs_is_not_critical() {
    let lacking = Error::Unsupported { api: "DescribeLogDirs", offered: Versions::NONE, needed: Versions::ALL };
    let (report, _) = watch(1, |it| it.dirs.values_mut().for_each(|dirs| *dirs = Err(lacking.clone())));
    assert!(!report.is_critical() && report.checks.iter().filter(|check| !check.applies()).count() == 3);
}

#[test]
fn draining_is_offered_only_where_a_broker_can_take_the_replicas() {
    for (replicas, fix) in [(vec![1, 4], "Drain it"), (vec![1, 2, 3, 4], "See the brokers")] {
        let (report, _) = watch(1, |it| states(it)[0].replicas = replicas.clone());
        assert_eq!(report.findings[0].fix.label, fix);
    }
}
