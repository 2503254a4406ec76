//! Sound and unsound workloads, on the virtual clock.

use super::{
    Status,
    simulation::{Consumer, World},
};
use crate::health::Series;

const RHYTHMS_MS: [i64; 4] = [100, 5000, 30_000, 60_000];

fn raised(world: &World) -> Vec<&'static str> {
    world.raised.iter().copied().collect()
}

#[track_caller]
fn assert_says(world: &World, status: Status, parts: &[&str]) {
    let main = &world.verdict.as_ref().unwrap().main;
    let text = format!("{} {}", main.verdict, main.evidence);
    assert!(main.status == status && parts.iter().all(|part| text.contains(part)), "{main:?}");
}

fn poison(world: &mut World, partition: usize) {
    world.logs[partition].poison = Some(world.logs[partition].end.floor() + 1.0);
}

#[test]
fn sound_workloads_raise_nothing() {
    type Workload = (&'static str, fn(&mut World));
    let workloads: &[Workload] = &[
        ("steady", |_| {}),
        ("idle", |world| world.set_rates(0.0)),
        ("a record now and then", |world| world.set_rates(0.013)),
        ("traffic that grows and grows", |world| {
            for step in 1..40 {
                world.set_rates(10.0 * f64::from(step));
                world.run(10);
            }
        }),
        ("a marker at the end, for somebody who cannot look", |world| {
            world.may_read = false;
            world.logs.iter_mut().for_each(|log| (log.rate, log.markers) = (0.0, 1));
            world.run(400);
            world.set_rates(10.0);
        }),
        ("an aborted transaction at the end", |world| {
            world.logs.iter_mut().for_each(|log| (log.rate, log.markers) = (0.0, 40));
        }),
        ("an open transaction", |world| {
            world.logs[2].open_since = Some(world.logs[2].end.floor());
            world.run(400);
            world.logs[2].open_since = None;
        }),
        ("bursts", |world| {
            for _ in 0..3 {
                world.set_rates(5000.0);
                world.run(20);
                world.set_rates(10.0);
                world.run(300);
            }
        }),
        ("a rolling restart", |world| {
            for index in 0..3 {
                world.consumers[index].is_up = false;
                world.run(20);
                world.consumers[index].is_up = true;
                world.consumers[index].life += 1;
                world.run(20);
            }
        }),
    ];
    let mut wrong = Vec::new();
    for (name, workload) in workloads {
        for commits_every_ms in RHYTHMS_MS {
            for (sample_every_ms, lead) in [(5100, 6), (5100, 200), (15_000, 200), (60_000, 200)] {
                let mut world = World::new(commits_every_ms);
                world.sample_every_ms = sample_every_ms;
                world.run(lead);
                workload(&mut world);
                let status = world.run(600).main.status;
                let case = format!("{name}, committed every {commits_every_ms}, sampled every {sample_every_ms}");
                if !world.first_raised_ms.is_empty() || status != Status::KeepingUp {
                    wrong.push(format!("{case}: {status:?} after {:?}", world.first_raised_ms));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_stuck_partition_beside_healthy_ones_is_named_within_a_minute_and_clears() {
    for lead in [0, 100] {
        let mut world = World::new(5000);
        (lead > 0).then(|| world.run(lead));
        poison(&mut world, 3);
        world.run(50);
        assert_eq!(raised(&world), ["stuck-partition"]);
        assert_says(&world, Status::Stuck, &["on a record in t-3", "c1 on 10.0.0.1", "5 other partitions"]);

        world.series = Series::read(&world.series.write());
        assert_eq!(world.run(6).main.status, Status::Stuck);
        world.logs[3].poison = None;
        assert_eq!((world.run(40).main.status, raised(&world)), (Status::KeepingUp, vec![]));
    }
}

#[test]
fn a_slow_rhythm_is_learned_and_then_held_to() {
    for (commits_every_ms, within) in [(30_000, 90), (60_000, 165)] {
        let mut world = World::new(commits_every_ms);
        world.run(200);
        poison(&mut world, 0);
        world.run(within);
        assert_eq!(raised(&world), ["stuck-partition"]);
    }
}

#[test]
fn a_last_record_is_told_from_a_marker_by_looking() {
    let mut world = World::new(5000);
    world.logs[0].rate = 0.0;
    world.run(30);
    (world.logs[0].poison, world.logs[0].end) = (Some(0.0), 1.0);
    assert_eq!(world.run(45).main.status, Status::Stuck);
}

#[test]
fn a_consumer_that_crashes_on_a_record_again_and_again_is_stuck_and_named() {
    let mut world = World::new(5000);
    world.run(30);
    poison(&mut world, 0);
    for _ in 0..8 {
        world.consumers[0].life += 1;
        world.run(12);
    }
    assert_eq!(raised(&world), ["rebalancing-group", "stuck-partition"]);
    assert!(world.run(1).others[0].evidence.contains("c0 on 10.0.0.1 joined 8 times"));
}

#[test]
fn a_stuck_partition_is_remembered_while_its_consumers_are_stopped() {
    let mut world = World::new(5000);
    poison(&mut world, 3);
    world.run(60);
    world.consumers.iter_mut().for_each(|it| it.is_up = false);
    let verdict = world.run(120);
    assert_eq!(Vec::from_iter(verdict.partitions.iter().filter(|it| it.was_stuck).map(|it| it.partition.index)), [3]);
    assert_says(&world, Status::Stalled, &["Its consumers have stopped"]);
}

#[test]
fn each_cause_of_a_growing_lag_is_told_apart_and_clears() {
    type Cause = (fn(&mut World), &'static [&'static str]);
    let causes: &[Cause] = &[
        (
            |world| world.consumers.iter_mut().for_each(|it| it.speed = 10.0),
            &["too slow", "2.0 times as fast", "retention takes unread records"],
        ),
        (|world| world.consumers[1].speed = 8.0, &["One member is slower than the rest: c1 on 10.0.0.1"]),
        (
            |world| world.consumers[1..].iter_mut().for_each(|it| (it.speed, it.host, it.life) = (8.0, "/10.0.0.2", 1)),
            &["one host are slower than the rest: 10.0.0.2"],
        ),
        (|world| world.logs[4].rate = 2000.0, &["One partition is hot: t-4", "2,000/s"]),
    ];
    for (cause, says) in causes {
        let mut world = World::new(5000);
        world.run(60);
        cause(&mut world);
        world.run(180);
        assert_eq!(Vec::from_iter(world.first_raised_ms.keys().copied()), ["falling-behind"], "{says:?}");
        assert_says(&world, Status::FallingBehind, says);
        world.consumers.iter_mut().for_each(|it| it.speed = 100_000.0);
        assert_eq!((world.run(40).main.status, raised(&world)), (Status::KeepingUp, vec![]), "{says:?}");
    }
}

#[test]
fn a_slight_shortfall_shows_over_a_longer_window() {
    let mut world = World::new(5000);
    world.consumers = (0..6)
        .map(|at| Consumer { name: format!("c{at}"), partitions: vec![at], speed: 9.6, ..world.consumers[0].clone() })
        .collect();
    world.run(900);
    assert_eq!(raised(&world), ["falling-behind"]);
}

#[test]
fn lag_as_time_is_never_more_than_the_truth() {
    let mut world = World::new(5000);
    world.consumers[0] = Consumer { speed: 5.0, partitions: vec![0], ..world.consumers[0].clone() };
    let behind_ms = world.run(400).partitions[0].behind_ms;
    assert!((175_000..=205_000).contains(&behind_ms), "{behind_ms}");
}

#[test]
fn what_is_no_fault_of_the_consumers_is_said_without_an_alarm() {
    type Case = (fn(&mut World), Status, &'static [&'static str]);
    let cases: &[Case] = &[
        (
            |world| world.logs[2].open_since = Some(world.logs[2].end.floor()),
            Status::Blocked,
            &["transaction tx", "t-2"],
        ),
        (|world| _ = world.consumers[2].partitions.pop(), Status::NoMember, &["No member reads t-5"]),
        (|world| world.logs[1].is_offline = true, Status::Offline, &["t-1", "leader"]),
        (|world| world.logs[0].end += 500_000.0, Status::CatchingUp, &["working off a backlog"]),
        (
            |world| {
                let spare = Consumer { partitions: Vec::new(), ..world.consumers[0].clone() };
                world.consumers.extend((3..7).map(|at| Consumer { name: format!("c{at}"), ..spare.clone() }));
            },
            Status::KeepingUp,
            &["more members than partitions", "7 members for 6 partitions"],
        ),
    ];
    for (change, status, says) in cases {
        let mut world = World::new(5000);
        world.run(60);
        change(&mut world);
        world.run(120);
        assert_says(&world, *status, says);
        assert!(world.first_raised_ms.keys().all(|rule| *rule == "offline"), "{:?}", world.first_raised_ms);
    }
}

#[test]
fn it_cannot_tell_before_it_has_seen_a_commit() {
    let mut world = World::new(60_000);
    world.run(40);
    assert_says(&world, Status::Unknown, &["Cannot tell yet", "every 60 seconds"]);
}
