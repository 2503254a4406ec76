//! Prometheus's text format. A cluster's figures go by kafka_exporter's names, so that its Grafana boards work.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Write},
};

use super::{Report, Severity, Snapshot, Status, Verdict};
use crate::admin::{
    connect::{Connects, State},
    partitions::states,
};

/// Samples by family, since the format wants each family in one place.
#[derive(Clone, Debug, Default)]
pub struct Exposition(BTreeMap<&'static str, (&'static str, String)>);

type Labels<'a> = &'a [(&'a str, &'a dyn Display)];

impl Exposition {
    /// Adds one sample of a metric.
    pub fn add(&mut self, name: &'static str, help: &'static str, labels: Labels, value: impl Display) {
        let (_, lines) = self.0.entry(name).or_insert((help, String::new()));
        lines.push_str(name);
        for (place, (label, value)) in labels.iter().enumerate() {
            let value = value.to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            let _ = write!(lines, "{}{label}=\"{value}\"", if place == 0 { '{' } else { ',' });
        }
        let _ = writeln!(lines, "{} {value}", if labels.is_empty() { "" } else { "}" });
    }

    /// Adds all of another's samples.
    pub fn merge(&mut self, other: &Self) {
        for (name, (help, lines)) in &other.0 {
            self.0.entry(name).or_insert((help, String::new())).1.push_str(lines);
        }
    }

    /// Adds the status of each group, and of each of its partitions that is not simply keeping up.
    pub fn add_verdicts(&mut self, cluster: &str, verdicts: &BTreeMap<String, Verdict>) {
        for (id, verdict) in verdicts {
            let mut add = |name, help, labels: Labels, value: i64| {
                let group: Labels = &[("cluster", &cluster), ("consumergroup", id)];
                self.add(name, help, &[group, labels].concat(), value)
            };
            add("kwire_consumergroup_status", "How a group is doing.", &[("status", &verdict.main.status.name())], 1);
            let behind_ms = verdict.furthest_behind().map_or(0, |it| it.behind_ms);
            add(
                "kwire_consumergroup_behind_seconds",
                "The least age of its oldest unread record.",
                &[],
                behind_ms / 1000,
            );
            for it in verdict.partitions.iter().filter(|it| it.status < Status::KeepingUp) {
                let key = &it.partition;
                let labels: Labels = &[("partition", &key.index), ("status", &it.status.name()), ("topic", &key.topic)];
                add("kwire_consumergroup_partition_status", "How a group is doing in a partition.", labels, 1);
            }
        }
    }

    /// Adds whether each Connect cluster answers, and the state of its connectors.
    pub fn add_connectors(&mut self, cluster: &str, connects: &Connects) {
        for (connect, connectors) in connects {
            let place: Labels = &[("cluster", &cluster), ("connect", connect)];
            self.add(
                "kwire_connect_up",
                "Whether a Connect cluster could be read.",
                place,
                u8::from(connectors.is_ok()),
            );
            for it in connectors.iter().flatten() {
                let own = [place, &[("connector", &it.id)]].concat();
                let state = it.state().name();
                let with_state = [&own[..], &[("state", &state)]].concat();
                self.add("kwire_connector_state", "The worst state of a connector and its tasks.", &with_state, 1);
                self.add("kwire_connector_tasks", "How many tasks a connector has.", &own, it.tasks.len());
                let failed = it.tasks.iter().filter(|task| task.state == State::Failed).count();
                self.add("kwire_connector_failed_tasks", "How many of those have failed.", &own, failed);
            }
        }
    }

    /// All the metrics of one cluster. With no snapshot, it could not be read.
    pub fn of_cluster(cluster: &str, snapshot: Option<&Snapshot>, report: &Report) -> Self {
        let mut all = Self::default();
        let mut add = |name, help, labels: Labels, value: i64| {
            all.add(name, help, &[&[("cluster", &cluster as &dyn Display)], labels].concat(), value)
        };
        add("kwire_cluster_up", "Whether the cluster could be read.", &[], snapshot.is_some().into());
        for check in &report.checks {
            add(
                "kwire_check_complete",
                "Whether a check saw all that it needs.",
                &[("rule", &check.rule), ("critical", &check.is_critical)],
                check.gap.is_none().into(),
            );
            for severity in [Severity::Critical, Severity::Warning, Severity::Info] {
                let count =
                    report.findings.iter().filter(|it| it.rule == check.rule && it.severity == severity).count();
                add(
                    "kwire_findings",
                    "How many findings a rule has raised.",
                    &[("rule", &check.rule), ("severity", &severity.name())],
                    count as i64,
                );
            }
        }
        if let Some(snapshot) = snapshot {
            partitions(snapshot, &mut add);
            groups(snapshot, &mut add);
        }
        all
    }
}

fn partitions(it: &Snapshot, add: &mut impl FnMut(&'static str, &'static str, Labels, i64)) {
    add("kafka_brokers", "How many brokers are live.", &[], it.metadata.brokers.len() as i64);
    for broker in &it.metadata.brokers {
        add("kafka_broker_info", "A live broker.", &[("address", &broker.address()), ("id", &broker.id)], 1);
        if let Some(bytes) = it.disk(broker.id) {
            add("kwire_broker_log_bytes", "The size of a broker's replicas.", &[("id", &broker.id)], bytes);
        }
    }
    for topic in it.metadata.found() {
        add(
            "kafka_topic_partitions",
            "How many partitions a topic has.",
            &[("topic", &topic.name)],
            topic.partitions.len() as i64,
        );
    }
    for (key, state) in states(&it.metadata) {
        let figures = [
            (
                "kafka_topic_partition_current_offset",
                "The end offset.",
                it.ends.get(&key).and_then(|it| it.clone().ok()),
            ),
            (
                "kafka_topic_partition_oldest_offset",
                "The start offset.",
                it.starts.get(&key).and_then(|it| it.clone().ok()),
            ),
            ("kafka_topic_partition_leader", "The leader's id, or -1.", Some(state.leader.unwrap_or(-1).into())),
            (
                "kafka_topic_partition_leader_is_preferred",
                "Whether the first replica leads.",
                Some((state.leader.as_ref() == state.replicas.first()).into()),
            ),
            ("kafka_topic_partition_replicas", "How many replicas there are.", Some(state.replicas.len() as i64)),
            ("kafka_topic_partition_in_sync_replica", "How many replicas are in sync.", Some(state.isr.len() as i64)),
            (
                "kafka_topic_partition_under_replicated_partition",
                "Whether any replica is out of sync.",
                Some((state.isr.len() < state.replicas.len()).into()),
            ),
        ];
        for (name, help, value) in figures {
            value
                .into_iter()
                .for_each(|value| add(name, help, &[("partition", &key.index), ("topic", &key.topic)], value));
        }
    }
}

fn groups(it: &Snapshot, add: &mut impl FnMut(&'static str, &'static str, Labels, i64)) {
    for group in it.groups.values().flatten() {
        add(
            "kafka_consumergroup_members",
            "How many members a group has.",
            &[("consumergroup", &group.id)],
            group.members.len() as i64,
        );
    }
    for (id, commits) in &it.commits {
        let lags = BTreeMap::from_iter(it.lags(id));
        for run in Vec::from_iter(commits.iter().flatten()).chunk_by(|a, b| a.0.topic == b.0.topic) {
            for &(key, &offset) in run {
                let labels: Labels = &[("consumergroup", id), ("partition", &key.index), ("topic", &key.topic)];
                add("kafka_consumergroup_current_offset", "The committed offset.", labels, offset);
                lags.get(key)
                    .into_iter()
                    .for_each(|&lag| add("kafka_consumergroup_lag", "The end offset minus the commit.", labels, lag));
            }
            let labels: Labels = &[("consumergroup", id), ("topic", &run[0].0.topic)];
            add(
                "kafka_consumergroup_current_offset_sum",
                "The commits on a topic, added up.",
                labels,
                run.iter().map(|it| *it.1).fold(0, i64::saturating_add),
            );
            // A partial sum would look like a group that is catching up.
            if let Some(lag) = run.iter().map(|it| lags.get(it.0)).sum::<Option<i64>>() {
                add("kafka_consumergroup_lag_sum", "The lag on a topic, added up.", labels, lag);
            }
        }
    }
}

impl Display for Exposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, (help, lines))| {
            // Prometheus keeps `_sum` for histograms, so kafka_exporter's two sums cannot be gauges.
            let kind = match name.rsplit('_').next() {
                Some("total") => "counter",
                Some("sum") => "untyped",
                _ => "gauge",
            };
            write!(f, "# HELP {name} {help}\n# TYPE {name} {kind}\n{lines}")
        })
    }
}
