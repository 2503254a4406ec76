//! The page of one record, which a link leads to.

use std::sync::Arc;

use kwire_shared::{
    admin::browse,
    client::Partition,
    records::{Found, Status, work::Setup},
    units,
};
use leptos::{prelude::*, task::spawn_local};

use super::{Place, detail, with_formats};
use crate::{
    components::{Heading, notice},
    features::trouble::explained,
    platform::{router, worker::Worker},
    state::{cluster::Cluster, route::Page},
};

pub fn page(cluster: Cluster, topic: &str, partition: i32, offset: i64) -> AnyView {
    let around =
        [("from", "Offset".into()), ("at-position", offset.to_string()), ("partitions", partition.to_string())];
    let around = around
        .iter()
        .fold(cluster.href(Page::Records(topic.into())), |href, (name, value)| router::with_param(href, name, value));
    view! {
        <Heading title="Record" under=(topic.to_owned(), cluster.href(Page::topic(topic)))>
            <a class="button" href=around>
                "Read on from here"
            </a>
        </Heading>
        {with_formats(cluster, topic, move |place| read(place, partition, offset))}
    }
    .into_any()
}

fn read(place: Place, partition: i32, offset: i64) -> AnyView {
    let (client, source) = (place.cluster.begin("Read a record"), place.cluster.source());
    let (setup, answer) = (Setup { shows_hidden: true, ..place.setup() }, RwSignal::new(None));
    spawn_local(async move {
        let partition = Partition::new(&*setup.topic, partition);
        let read = async { browse::one(&client, &Worker::start(setup).await?, &partition, offset).await }.await;
        answer.try_set(Some(read.map(|(found, is_unstable)| (Arc::new(found), is_unstable))));
        source.try_set(Some(client.action().clone()));
    });
    let content = move || match answer.get() {
        None => view! { <p class="muted">"Reading…"</p> }.into_any(),
        Some(Err(error)) => notice("bad", explained(&error)),
        Some(Ok((found, is_unstable))) => view! {
            {caveat(&found, is_unstable).map(|text| notice("warn", text))}
            <p class="muted">
                {found.record.timestamp.and_then(units::instant).map(|time| format!("Its timestamp is {time}."))}
            </p>
            <div class="panel padded">{untrack(|| detail::view(place, found.clone(), detail::Offers::default()))}</div>
        }
        .into_any(),
    };
    content.into_any()
}

fn caveat(found: &Found, is_unstable: bool) -> Option<&'static str> {
    match found.record.status {
        Status::Data if is_unstable => {
            Some("A transaction is still open at or before it, so it may turn out to be aborted.")
        }
        Status::Data => None,
        Status::Aborted => Some("Its transaction was aborted, so consumers with read_committed never see it."),
        _ => Some("This is a marker of Kafka's own, which consumers never see."),
    }
}
