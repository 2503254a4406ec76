//! Kafka Connect: the list of connectors, and a page for each.

mod editor;
mod list;
mod mirror;
mod offsets;
mod one;

use std::collections::BTreeMap;

use kwire_shared::{
    admin::{
        Batch, Change,
        connect::{Connector, ConnectorId, Control, ControlConnector, DeleteConnector},
    },
    client::Error,
    effect::connect::Purpose,
    health::Metric,
    units::plural,
};
use leptos::prelude::*;

pub use self::{list::page as list, one::page as one};
use crate::{
    components::cell::Cell,
    features::{buttons::ChangeButton, connectors, status},
    platform::router,
    state::{cluster::Cluster, form::Form, query::Query},
};

type Sharing = Query<BTreeMap<String, Result<bool, Error>>>;

fn sharing(cluster: Cluster) -> Sharing {
    Query::new(cluster, "See which cluster the workers use", async |client| Ok(connectors::sharing(&client).await))
}

fn obstacle(cluster: Cluster, purpose: Purpose) -> Signal<Option<String>> {
    // Even the preview of a config runs a plugin's code.
    let obstacle = if purpose.sends_config() { Cluster::firm_obstacle } else { Cluster::role_obstacle };
    Signal::derive(move || obstacle(cluster, purpose.role()))
}

/// A sink's lag, and the verdict on its group. Both come from the page's own samples.
fn progress(cluster: Cluster, sharing: Sharing, connector: &Connector) -> [Cell; 2] {
    let Some(group) = connector.group() else { return [Cell::none(), Cell::none()] };
    let (Some(sharing), Some(watch)) = (sharing.get(), cluster.watch.get()) else {
        return [Cell::loading(), Cell::loading()];
    };
    match sharing.get(&connector.id.connect) {
        Some(Ok(true)) => {}
        Some(Err(error)) => return [Cell::failed(error), Cell::none()],
        _ => return [Cell::none().title("Its workers use another Kafka cluster"), Cell::none()],
    }
    let (lag, verdict) = (cluster.series.read_untracked().latest(Metric::Lag, &group), watch.verdicts.get(&group));
    let verdict = verdict.map(|it| status::badge(it.main.status).title(&it.main.verdict));
    [lag.map_or_else(Cell::none, Cell::count), verdict.unwrap_or_else(Cell::none)]
}

/// One preview for any number of connectors.
fn for_each(verb: &str, ids: Vec<ConnectorId>, change: impl Fn(ConnectorId) -> Change) -> Form {
    match <[_; 1]>::try_from(ids) {
        Ok([only]) => Form::of(change(only)),
        Err(ids) => {
            Form::of(Batch::new(format!("{verb}: {}", plural(ids.len(), "connector")), ids.into_iter().map(change)))
        }
    }
}

fn control_button(cluster: Cluster, class: &'static str, control: Control, ids: Signal<Vec<ConnectorId>>) -> AnyView {
    let label = control.label();
    let form = move || for_each(label, ids.get(), |id| ControlConnector::new(id, control).into());
    view! { <ChangeButton cluster label class obstacle=obstacle(cluster, Purpose::Restart) form /> }.into_any()
}

fn delete_button(
    cluster: Cluster,
    class: &'static str,
    ids: Signal<Vec<ConnectorId>>,
    then: Option<String>,
) -> AnyView {
    let form = move || {
        let mut form = for_each("Delete", ids.get(), |id| DeleteConnector::new(id).into());
        form.then.clone_from(&then);
        form
    };
    view! { <ChangeButton cluster label="Delete" class obstacle=obstacle(cluster, Purpose::Delete) form /> }.into_any()
}

/// Opens the editor, which the URL's `do` stands for.
fn editor_button(cluster: Cluster, label: &'static str, class: &'static str) -> AnyView {
    let obstacle = obstacle(cluster, Purpose::Configure);
    let open = move |_| router::go_with(&[("do", &router::slug(label))]);
    view! {
        <span class="change">
            <button class=class disabled=move || obstacle.read().is_some() on:click=open>
                {label}
            </button>
            <small>{obstacle}</small>
        </span>
    }
    .into_any()
}

fn is_editing(cluster: Cluster, label: &'static str) -> Memo<bool> {
    let obstacle = obstacle(cluster, Purpose::Configure);
    Memo::new(move |_| router::param("do") == router::slug(label) && obstacle.read().is_none())
}
