//! Events, episodes and forecasts, on clusters that are made up for each.

use std::sync::Arc;

use super::*;
use crate::{
    client::Error,
    health::{
        Diagnosis, Metric, Series, Snapshot, diagnose,
        tests::{GROUP, config, dir, group, healthy, key, set, states},
    },
    schema::ConfigResource,
};

const STEP: i64 = 15_000;

/// The watcher's steps, on a clock of its own.
struct Watched {
    snapshot: Snapshot,
    series: Series,
    episodes: Episodes,
    forecaster: Forecaster,
}

impl Watched {
    fn new() -> Self {
        Self {
            snapshot: healthy(3),
            series: Series::default(),
            episodes: Episodes::default(),
            forecaster: <_>::default(),
        }
    }

    fn judge(&mut self, diagnosis: &Diagnosis) -> Vec<String> {
        titles(&self.episodes.update(diagnosis, self.snapshot.unix_ms - STEP, self.snapshot.unix_ms).events)
    }

    /// Takes so many samples, and gives the findings that began and ended.
    fn run(&mut self, samples: usize, change: impl Fn(&mut Snapshot)) -> Vec<String> {
        let sample = |_| {
            self.snapshot.unix_ms += STEP;
            change(&mut self.snapshot);
            self.series.record(&self.snapshot, STEP);
            self.series.trim_to_rules();
            let diagnosis = diagnose(Ok(&self.snapshot), &self.series);
            self.forecaster.add(&self.snapshot, &diagnosis);
            self.judge(&diagnosis)
        };
        (0..samples).flat_map(sample).collect()
    }

    fn forecasts(&self) -> Vec<String> {
        self.forecaster.forecasts(&self.snapshot).into_iter().map(|it| it.title.replace(GROUP, "g")).collect()
    }
}

fn titles(events: &[Event]) -> Vec<String> {
    events.iter().map(|event| event.title.replace(GROUP, "g")).collect()
}

fn changes(event: &Event) -> Vec<String> {
    event.changes.iter().map(|it| format!("{}: {} > {}", it.subject, it.before, it.after)).collect()
}

fn traffic(it: &mut Snapshot, written: i64, read: i64) {
    *it.ends.get_mut(&key()).unwrap().as_mut().unwrap() += written;
    *it.commits.get_mut(GROUP).unwrap().as_mut().unwrap().get_mut(&key()).unwrap() += read;
}

fn set_id(it: &mut Snapshot, id: u8) {
    Arc::make_mut(it.metadata.topics.get_mut("t").unwrap().as_mut().unwrap()).id = Some([id; 16]);
}

#[test]
fn a_finding_ends_only_when_it_is_seen_to_be_over() {
    let mut it = Watched::new();
    assert_eq!(it.run(3, |it| dir(it).usable_bytes = Some(90)), ["A disk of broker 1 is nearly full"]);
    assert_eq!(it.run(1, |it| dir(it).usable_bytes = Some(500)), [""; 0]);
    assert_eq!(it.run(1, |it| dir(it).usable_bytes = Some(90)), [""; 0]);

    let blind = diagnose(Err(&Error::Lost("gone".into())), &it.series);
    assert_eq!([it.judge(&blind), it.judge(&blind), it.judge(&blind)].concat(), ["The cluster cannot be read"]);
    let dirs = it.snapshot.dirs.insert(1, Err(Error::Invalid("not allowed".into()))).unwrap();
    assert_eq!(it.run(5, |_| ()), ["No longer: The cluster cannot be read"]);
    it.snapshot.dirs.insert(1, dirs);
    assert_eq!(it.run(2, |it| dir(it).usable_bytes = Some(500)), ["No longer: A disk of broker 1 is nearly full"]);
}

#[test]
fn a_gap_that_was_always_there_keeps_no_finding_open() {
    let mut it = Watched::new();
    it.snapshot.dirs.insert(2, Err(Error::Invalid("not allowed".into())));
    assert_eq!(it.run(1, |it| dir(it).usable_bytes = Some(90)).len(), 1);
    assert_eq!(it.run(2, |it| dir(it).usable_bytes = Some(500)), ["No longer: A disk of broker 1 is nearly full"]);
}

#[test]
fn a_group_whose_consumers_stopped_stays_stalled_for_longer_than_the_samples_are_kept() {
    let mut it = Watched::new();
    assert_eq!(it.run(10, |it| traffic(it, 10, 10)), [""; 0]);
    group(&mut it.snapshot).members.clear();
    assert_eq!(it.run(300, |it| traffic(it, 10, 0)), ["1 group with no members", "g is stalled"]);
}

#[test]
fn brokers_leaders_and_topics_are_compared_across_a_restart() {
    let (mut it, mut inventory) = (healthy(3), Inventory::default());
    set_id(&mut it, 1);
    assert_eq!(inventory.update(&it, 0), []);
    let mut inventory: Inventory = serde_json::from_str(&serde_json::to_string(&inventory).unwrap()).unwrap();
    assert_eq!(inventory.update(&it, 0), []);

    it.metadata.brokers.remove(0);
    states(&mut it)[0].leader = Some(2);
    states(&mut it)[1].replicas = vec![2];
    let events = inventory.update(&it, 0);
    assert_eq!(
        titles(&events),
        ["Broker 1 left the cluster", "Topic t has other replicas", "1 leader moved", "1 leader moved in t"]
    );
    assert_eq!([changes(&events[1]), changes(&events[2])].concat(), ["t-1: 2, 3 > 2", "t-0: broker 1 > broker 2"]);
    assert_eq!(events[2].subjects, [Subject::Cluster, Subject::Broker(1), Subject::Broker(2)]);
    assert_eq!(events[3].subjects, [Subject::Topic("t".into())]);

    let topic = it.metadata.topics.insert("t".into(), Err(Error::Missing)).unwrap();
    assert_eq!(inventory.update(&it, 0), []);
    it.metadata.topics.insert("t".into(), topic);
    it.unix_ms = 7;
    set_id(&mut it, 2);
    assert_eq!(titles(&inventory.update(&it, 0)), ["Topic t was deleted", "Topic t was created"]);
    assert_eq!(inventory.born_ms("t"), Some(7));

    it.metadata.cluster_id = Some("another".into());
    assert_eq!(titles(&inventory.update(&it, 0)), ["This name now leads to another cluster"]);
}

#[test]
fn a_topic_that_is_made_again_has_no_rate_from_the_old_one() {
    let (mut it, mut series, mut inventory, mut readings) =
        (healthy(1), Series::default(), Inventory::default(), Readings::default());
    let mut rate = |id: u8| {
        it.unix_ms += STEP;
        traffic(&mut it, 30, 0);
        set_id(&mut it, id);
        series.record(&it, STEP);
        inventory.update(&it, 0);
        let mut values = readings.take(&it, &series, &inventory).into_iter();
        values.find(|(key, _)| key.metric == Metric::Written && key.name == "t").map(|(key, rate)| (key.born_ms, rate))
    };
    assert_eq!([1, 1, 2, 2].map(&mut rate), [None, Some((STEP, 2000)), None, Some((3 * STEP, 2000))]);
}

#[test]
fn a_config_that_cannot_be_read_has_not_changed_and_a_secret_is_not_kept() {
    let mut inventory = Inventory::default();
    let mut read = |found: Result<&[_], &Error>| {
        let mut settings = Settings::default();
        settings.take_configs(ConfigResource::BROKER, "1", found);
        inventory.update_settings(settings, 0, 1)
    };
    assert_eq!(read(Ok(&[config("log.retention.ms", "60000")])), []);
    assert_eq!(read(Err(&Error::Missing)), []);
    let events = read(Ok(&[config("plugin.api.key", "hunter2")]));
    assert_eq!(titles(&events), ["2 configs of broker 1 changed"]);
    assert_eq!(
        changes(&events[0]),
        ["log.retention.ms: 60000 (1 minute) > default", "plugin.api.key: default > hidden"]
    );
    assert!(!serde_json::to_string(&inventory).unwrap().contains("hunter2"));
}

#[test]
fn a_reset_is_told_from_reading() {
    let (mut it, mut groups) = (healthy(1), GroupWatch::default());
    let mut after = |change: &dyn Fn(&mut Snapshot)| {
        it.unix_ms += STEP;
        change(&mut it);
        titles(&summarised(groups.update(&it)))
    };
    assert_eq!([after(&|_| ()), after(&|it| traffic(it, 9, 9))].concat(), [""; 0]);
    assert_eq!(after(&|it| traffic(it, 0, -50)), ["The offsets of g moved back"]);
    assert_eq!(after(&|it| group(it).members.clear()), ["g rebalanced"]);
    // With no protocol, it may be a consumer that assigns itself partitions.
    assert_eq!(after(&|it| traffic(it, 0, 5)), [""; 0]);
    after(&|it| group(it).protocol_type = "consumer".into());
    assert_eq!(after(&|it| traffic(it, 0, 5)), ["The offsets of g moved forward while it had no members"]);
}

#[test]
fn a_crowd_is_one_line_of_the_cluster_and_each_keeps_its_own() {
    let event = |number: i32| {
        Event::new(EventKind::Topic, 0, 1, format!("t{number}")).about([Subject::Topic(format!("t{number}"))])
    };
    let events = summarised((0..3000).map(event).collect());
    let listed = Vec::from_iter(events.iter().filter(|it| it.subjects.contains(&Subject::Cluster)).cloned());
    assert_eq!((titles(&listed), events.len()), (vec!["3,000 changes to topics".into()], 3001));
    assert_ne!(listed[0].repeat_text(), summarised((3000..6000).map(event).collect())[0].repeat_text());
}

#[test]
fn a_disk_that_fills_is_foretold_and_one_that_saws_is_not() {
    let mut it = Watched::new();
    it.run(240, |it| dir(it).usable_bytes = Some(1_000_000 - it.unix_ms / 1000 * 100));
    assert_eq!(it.forecasts(), ["A disk of broker 1 will be full in about 1.8 hours"]);
    let mut it = Watched::new();
    it.run(240, |it| dir(it).usable_bytes = Some(1_000_000 - it.unix_ms / 1000 % 900 * 1000));
    assert_eq!(it.forecasts(), [""; 0]);
}

#[test]
fn a_loss_is_foretold_by_time_and_by_size_and_not_for_a_group_that_keeps_up() {
    let mut it = Watched::new();
    set(&mut it.snapshot, "retention.ms", "7200000");
    it.run(40, |it| traffic(it, 100, 100));
    assert_eq!(it.forecasts(), [""; 0]);
    it.run(121, |it| traffic(it, 100, 0));
    assert_eq!(it.forecasts(), ["g can lose records within 1.5 hours"]);

    // 10 bytes a record: 400 kB are unread after ten minutes, and as much again takes ten more.
    let mut it = Watched::new();
    set(&mut it.snapshot, "retention.bytes", "800000");
    it.run(40, |it| {
        traffic(it, 1000, 0);
        let bytes = it.ends[&key()].as_ref().unwrap() * 10;
        dir(it).replicas.insert(key(), bytes);
    });
    assert_eq!(it.forecasts(), ["g can lose records within 10 minutes"]);
}

#[test]
fn a_packed_series_is_read_back_and_its_layout_has_not_changed_within_its_version() {
    let mut it = Watched::new();
    it.run(10, |it| traffic(it, 10, 5));
    let packed = it.series.pack();
    assert_eq!(Series::unpack(&packed), it.series);
    assert_eq!((packed[0], crc32fast::hash(&packed)), (1, 4_126_987_124));
    assert_eq!(Series::unpack(&[&[2], &packed[1..]].concat()), Series::default());
    assert_eq!(Series::unpack(&packed[..packed.len() - 1]), Series::default());
}

#[test]
fn a_stuck_group_is_not_resolved_by_losing_its_consumer() {
    let mut it = Watched::new();
    group(&mut it.snapshot).members[0].assignment = vec![key()];
    it.run(10, |it| traffic(it, 10, 10));
    assert!(it.run(10, |it| traffic(it, 10, 0)).contains(&"g is stuck in t-0".into()));
    group(&mut it.snapshot).members.clear();
    assert_eq!(it.run(40, |it| traffic(it, 10, 0)), ["1 group with no members"]);
    assert!(it.run(5, |it| traffic(it, 0, 100)).contains(&"No longer: g is stuck in t-0".into()));
}

#[test]
fn all_topics_have_no_rate_while_one_cannot_be_read() {
    let (mut it, mut series, mut readings) = (healthy(1), Series::default(), Readings::default());
    let mut total = |end: Option<i64>| {
        it.unix_ms += STEP;
        it.ends.insert(key(), end.ok_or(Error::Missing));
        series.record(&it, STEP);
        let mut values = readings.take(&it, &series, &Inventory::default()).into_iter();
        values.find(|(key, _)| key.metric == Metric::Written && key.name.is_empty()).map(|(_, rate)| rate)
    };
    let rates = [Some(0), Some(15), None, Some(45), Some(60)].map(&mut total);
    assert_eq!(rates, [None, Some(1000), None, None, Some(1000)]);
}
