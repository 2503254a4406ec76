//! Who is told of findings, and what became of each message.

use kwire_shared::{
    bridge::Role,
    units,
    watch::api::{Alerts, Delivery, DeliveryState, Receiver},
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    components::{
        Heading,
        cell::Cell,
        footnote, notice, sentence,
        table::{Column, Row, Table},
    },
    features::{keeping, mute},
    platform::browser,
    state::{
        cluster::Cluster,
        stored::{self, PERIOD, Polled},
    },
};

const NO_RECEIVERS: &str =
    "Nobody is told of this cluster's findings. Add [[alerts]] with a webhook's url to kwire.toml.";

pub fn page(cluster: Cluster) -> AnyView {
    let adds =
        "watch with no page open, and tell a webhook, Slack or Alertmanager when a finding lasts and when it ends";
    let content = keeping::lack(cluster, adds).map_or_else(|| alerts(cluster), |lack| notice("info", lack));
    (view! { <Heading title="Alerts" /> }, content).into_any()
}

fn alerts(cluster: Cluster) -> AnyView {
    let found =
        Polled::new(cluster, || PERIOD, move || Some(stored::get::<Alerts>(stored::url(cluster, "alerts", &[]))));
    let receivers = Memo::new(move |_| found.get().map(|it| it.receivers.clone()));
    let listed = move || match receivers.get()? {
        none if none.is_empty() => Some(notice("info", NO_RECEIVERS)),
        all => Some(
            view! {
                <section class="panel forecasts" aria-label="Receivers">
                    <ul class="found">{all.into_iter().map(|it| receiver(cluster, it)).collect_view()}</ul>
                </section>
            }
            .into_any(),
        ),
    };
    let rows =
        Signal::derive(move || found.get().map(|it| it.deliveries.items.iter().map(|own| row(own, &it)).collect()));
    let columns = vec![
        Column::text("When", 11),
        Column::text("To", 8),
        Column::wide("Message"),
        Column::text("State", 7),
        Column::wide("Last attempt"),
    ];
    let is_cut = move || found.get().is_some_and(|it| it.deliveries.has_more);
    view! {
        {keeping::failure("The alerts cannot be read.", found.failure)}
        {keeping::silence(cluster)}
        {listed}
        {mutes(cluster)}
        <h2>"Deliveries"</h2>
        <Table noun="message" columns rows empty="Nothing has been sent." />
        {move || is_cut().then(|| footnote("These are the latest 200. The timeline has every finding."))}
    }
    .into_any()
}

fn mutes(cluster: Cluster) -> impl IntoView {
    move || {
        let told = |it: &kwire_shared::watch::api::Mute| {
            notice("info", format!("{} {}. {}", it.rule, it.subject, mute::account(it)).replace(" .", "."))
        };
        cluster.team_mutes.read().iter().map(told).collect_view()
    }
}

fn receiver(cluster: Cluster, Receiver { id, name, format, sends, .. }: Receiver) -> AnyView {
    let (is_sending, failure) = (RwSignal::new(false), RwSignal::new(None));
    let send = move |_| {
        let url = stored::url(cluster, &format!("alerts/{id}/test"), &[]);
        is_sending.set(true);
        spawn_local(async move {
            failure.try_set(stored::post(url).await.err());
            is_sending.try_set(false);
            cluster.stored_changed.notify();
        });
    };
    let missing = cluster.missing_role(Role::Operator);
    let is_barred = missing.is_some();
    view! {
        <li>
            <div>
                <b>{name}</b>
                <p class="muted">{format!("{sends}, as {format}.")}</p>
                {keeping::failure("The test is not on record.", failure)}
            </div>
            <small>{missing}</small>
            <button class="small" disabled=move || is_barred || is_sending.get() on:click=send>
                "Send a test"
            </button>
        </li>
    }
    .into_any()
}

fn row(delivery: &Delivery, alerts: &Alerts) -> std::sync::Arc<Row> {
    let receiver = alerts.receivers.iter().find(|it| it.id == delivery.receiver);
    let state = match delivery.state {
        DeliveryState::Delivered => Cell::badge("Delivered", "good"),
        DeliveryState::Failed => Cell::badge("Failed", "bad"),
        _ => Cell::badge("Waiting", "warn"),
    };
    let mut last = if delivery.outcome.is_empty() { String::new() } else { sentence(&delivery.outcome) };
    if delivery.attempts > 1 {
        last += &format!(" {} in all.", units::plural(delivery.attempts, "attempt"));
    }
    if delivery.state == DeliveryState::Waiting && delivery.attempts > 0 {
        last += &format!(" The next is at {:.8}.", browser::clock(delivery.next_ms));
    }
    let to = receiver.map_or_else(|| Cell::text("Not set up here").class("muted"), |it| Cell::text(&it.name));
    Row::new(
        delivery.id,
        vec![Cell::time(delivery.unix_ms), to, Cell::text(&delivery.summary), state, Cell::text(last)],
    )
}
