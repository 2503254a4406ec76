//! Sends the builder's frame on a connection of the lab's own.

use std::{rc::Rc, sync::Arc};

use bytes::Bytes;
use kwire_shared::{
    client::{Connection, Exchange, Target},
    effect::{self, Effect as Consequence},
    wire::Kind,
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    components::{notice, select, sentence},
    features::conversation,
    state::{cluster::Cluster, site::Site},
};

pub fn view(encoded: Memo<Result<(Bytes, Kind), String>>) -> AnyView {
    let clusters = expect_context::<Site>().clusters;
    if clusters.is_empty() {
        return view! { <p class="footnote">"With a cluster, the lab sends this for real: kwire --bootstrap HOST:PORT"</p> }.into_any();
    }
    let names = Vec::from_iter(clusters.iter().map(|cluster| cluster.name()));
    let name = RwSignal::new(names[0].clone());
    let sender = move || {
        let cluster = clusters.iter().copied().find(|cluster| cluster.name() == *name.read())?;
        Some(untrack(|| {
            sender(cluster, encoded, select("Send to cluster", names.clone(), name.into(), move |it| name.set(it)))
        }))
    };
    sender.into_any()
}

fn sender(cluster: Cluster, encoded: Memo<Result<(Bytes, Kind), String>>, cluster_select: AnyView) -> AnyView {
    let (brokers, broker) = (RwSignal::new(Vec::new()), RwSignal::new("any broker".to_owned()));
    spawn_local(async move {
        let found = cluster.begin("List brokers").metadata(Some(&[])).await;
        brokers.try_set(found.into_iter().flat_map(|it| it.brokers).map(|it| format!("broker {}", it.id)).collect());
    });
    let target =
        move || broker.read_untracked().trim_start_matches("broker ").parse().map_or(Target::Any, Target::Node);
    let connection = StoredValue::new_local(None::<Rc<Connection>>);
    let (status, is_busy) = (RwSignal::new(None::<(&'static str, String)>), RwSignal::new(false));
    let (asking, last) = (RwSignal::new(None::<(Bytes, Kind)>), RwSignal::new(None::<Arc<Exchange>>));

    // With no frame, it only opens a connection, on which nothing at all has been said.
    let act = move |frame: Option<(Bytes, Kind)>| {
        let (client, target) = (cluster.begin("Lab"), target());
        let open = connection.get_value().filter(|open| frame.is_some() && open.is_usable());
        let is_bare = frame.is_none() || untrack(|| cluster.needs_sign_in());
        is_busy.set(true);
        asking.set(None);
        status.set(None);
        spawn_local(async move {
            let dialled = match open {
                Some(open) => Ok(open),
                None if is_bare => client.dial(target).await.map(Rc::new),
                None => client.dial_signed_in(target).await.map(Rc::new),
            };
            connection.try_set_value(dialled.clone().ok());
            let (said, exchange) = match (dialled, frame) {
                (Err(error), _) => (Some(("bad", sentence(error))), None),
                (Ok(open), None) => (
                    Some((
                        "info",
                        format!("Connected to broker {}. This page has sent nothing on it yet.", open.broker),
                    )),
                    None,
                ),
                (Ok(open), Some((frame, kind))) => {
                    let client = client.begin("Lab");
                    let failure = client.exchange(&open, frame, kind).await.err();
                    let exchange = client.action().exchanges().pop();
                    (failure.filter(|_| exchange.is_none()).map(|error| ("bad", sentence(error))), exchange)
                }
            };
            status.try_set(said);
            last.try_set(exchange);
            is_busy.try_set(false);
        });
    };
    let send = move |_| match encoded.get_untracked() {
        Ok(frame) if effect::of(&frame.0) == Consequence::Read => act(Some(frame)),
        frame => asking.set(frame.ok()),
    };
    let question = move |frame: (Bytes, Kind)| {
        view! {
            <div class="notice warn" role="alert">
                <p>
                    {format!(
                        "This {} is not read-only. It goes to {} as it is, with no preview.",
                        frame.1,
                        cluster.name(),
                    )}
                </p>
                <button class="primary danger" on:click=move |_| act(Some(frame.clone()))>
                    "Send anyway"
                </button>
                " "
                <button on:click=move |_| asking.set(None)>"Cancel"</button>
            </div>
        }
    };
    // What was agreed to must be what is on screen.
    Effect::new(move || encoded.with(|_| asking.set(None)));
    let choose = move |name| {
        broker.set(name);
        connection.set_value(None);
    };
    view! {
        <div class="panel bar">
            {cluster_select}
            {move || select(
                "Send to broker",
                [vec!["any broker".to_owned()], brokers.get()].concat(),
                broker.into(),
                choose,
            )} <button class="primary" disabled=move || is_busy.get() || encoded.read().is_err() on:click=send>
                "Send"
            </button> <button disabled=is_busy on:click=move |_| act(None)>
                "New connection"
            </button>
        </div>
        {move || asking.get().map(question)}
        {move || status.get().map(|(tone, text)| notice(tone, text))}
        {move || last.get().map(|exchange| conversation::exchange(&exchange))}
    }
    .into_any()
}
