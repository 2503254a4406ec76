//! Cells that show Kafka's things: changes, trends, sums that may be short, and the states of topics and groups.

use std::{collections::BTreeMap, sync::Arc};

use kwire_shared::{
    admin::{
        Change,
        groups::{GroupKind, GroupState},
        offsets::Total,
        partitions::Moving,
        topics::{Replication, replication_factor, settled},
    },
    client::{Error, Partition, PartitionState, Topic},
    health::{Metric, Outlook},
    units,
};
use leptos::prelude::*;

use crate::{
    components::{cell::Cell, sentence},
    features::{chart::sparkline, trouble::explained},
    state::{cluster::Cluster, form::Form},
};

impl Cell {
    /// A button that previews a change.
    pub fn change(label: &'static str, change: impl Into<Change>) -> Self {
        let change = change.into();
        Self::form(label, serde_json::to_string(&change).unwrap_or_default(), move || Form::of(change.clone()))
    }

    /// A button that opens a form. `key` has to differ whenever the form would.
    pub fn form(label: &'static str, key: String, form: impl Fn() -> Form + Send + Sync + 'static) -> Self {
        let is_harmful = ["Delete", "Remove", "Abort", "Expire", "Unregister"].contains(&label);
        let form = Arc::new(form);
        Self::widget(label, key, move |cluster: Cluster, _| {
            let form = form.clone();
            let open = move |_| cluster.dialog.set(Some(form()));
            view! {
                <button class="small" class:danger=is_harmful on:click=open>
                    {label}
                </button>
            }
            .into_any()
        })
    }

    /// A sparkline of a topic, a group or a broker.
    pub fn trend(metric: Metric, name: impl ToString) -> Self {
        Self::widget(name, String::new(), move |cluster, name| sparkline(cluster, metric, name))
    }

    pub fn catching_up(outlook: Outlook) -> Self {
        match outlook {
            Outlook { catches_up_ms: Some(ms), .. } => Self::text(format!("in {}", units::duration(ms))).order(ms),
            Outlook { is_growing: true, .. } => Self::text("falling behind").class("missing").order(i64::MAX),
            _ => Self::none(),
        }
    }

    pub fn failed(error: &Error) -> Self {
        Self::text(error.brief()).class("missing").title(explained(error))
    }

    /// `None` is a sum that is still on its way.
    pub fn total(total: Option<Total>, show: fn(i64) -> Self) -> Self {
        match total {
            None => Self::loading(),
            Some(Total { sum: None, error }) => error.as_ref().map_or_else(Self::none, Self::failed),
            Some(Total { sum: Some(sum), error: None }) => show(sum),
            Some(Total { sum: Some(sum), error: Some(error) }) => {
                show(sum).or_more().title(sentence(format!("a part is missing: {error}")))
            }
        }
    }
}

/// Of some partitions of one topic. `moving` are the reassignments that are running.
pub fn health<'a>(
    moving: &BTreeMap<Partition, Moving>,
    topic: &Arc<str>,
    states: impl IntoIterator<Item = &'a PartitionState>,
) -> Cell {
    let (mut still, mut in_motion) = (Vec::new(), Vec::new());
    for state in states {
        match moving.get(&Partition::new(topic.clone(), state.index)) {
            Some(moving) => in_motion.push(settled(state, Some(moving))),
            None => still.push(state),
        }
    }
    let Replication { partitions, offline, under_replicated } = in_motion.iter().chain(still).collect();
    let of = |count: i64, what: &str| {
        if partitions == 1 { what.to_owned() } else { format!("{} {}", units::count(count), what.to_lowercase()) }
    };
    match (offline, under_replicated) {
        (0, 0) if !in_motion.is_empty() => Cell::badge(of(in_motion.len() as i64, "Moving"), "").order(0),
        (0, 0) => Cell::badge("In sync", "good").order(0),
        (0, _) => Cell::badge(of(under_replicated, "Under-replicated"), "warn").order(under_replicated),
        _ => Cell::badge(of(offline, "Offline"), "bad").order(offline << 32),
    }
}

pub fn replicas(topic: &Topic) -> Cell {
    match replication_factor(topic).into_inner() {
        (least, most) if least == most => Cell::count(least),
        (least, most) => Cell::text(format!("{least}–{most}")).order(least as i64),
    }
}

/// Stable says only that no rebalance is running, so it is not green.
pub fn group_state(state: &str) -> Cell {
    let is_settled = matches!(GroupState::of(state), GroupState::Stable | GroupState::Empty);
    if is_settled { Cell::text(state) } else { Cell::badge(state, "warn") }
}

pub fn group_protocol(kind: &str, protocol_type: &str) -> String {
    match (GroupKind::by_name(kind), protocol_type) {
        (Some(GroupKind::Consumer), _) => "consumer (KIP-848)".into(),
        (Some(GroupKind::Classic), "" | "consumer") => "classic".into(),
        (Some(GroupKind::Classic), other) => format!("classic, {other}"),
        _ => kind.into(),
    }
}
