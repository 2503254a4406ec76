//! One record, opened.

use std::sync::Arc;

use kwire_shared::{
    admin::fetch,
    client::Partition,
    records::{Found, Status},
};
use leptos::{prelude::*, task::spawn_local};

use super::Place;
use crate::{
    components::notice,
    features::{inspector::Inspector, record::contents, trouble::explained},
};

pub fn view(place: Place, found: Arc<Found>, resend: Option<Callback<()>>) -> AnyView {
    let record = &found.record;
    let (partition, offset) = (record.partition, record.offset);
    let exchange = RwSignal::new(None);
    let inspect = move |_| {
        let (client, partition) =
            (place.cluster.begin("Fetch one record"), Partition::new(place.topic.get_value(), partition));
        spawn_local(
            async move { drop(exchange.try_set(Some(fetch::exchange_with(&client, partition, offset).await))) },
        );
    };
    let bytes = move || match exchange.get()?.and_then(|it| Ok((it.reply.clone()?, it.kind))) {
        Ok((frame, kind)) => {
            Some(view! { <Inspector kind=kind.answered_by(&frame) frame=frame.clone() record=offset /> }.into_any())
        }
        Err(error) => Some(notice("bad", explained(&error))),
    };

    let can_resend = matches!(record.status, Status::Data | Status::Aborted) && !found.is_cut();

    view! {
        <section class="panel padded record" aria-label="Record">
            <div class="heading">
                <h2>{format!("Partition {partition}, offset {offset}")}</h2>
                <span class="actions">
                    {resend
                        .filter(|_| can_resend)
                        .map(|resend| {
                            view! {
                                <button class="small" on:click=move |_| resend.run(())>
                                    "Edit and resend"
                                </button>
                            }
                        })} <button class="small" on:click=inspect>
                        "See the bytes"
                    </button>
                </span>
            </div>
            {contents(&found)}
        </section>
        {bytes}
    }
    .into_any()
}
