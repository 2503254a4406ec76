//! The start: a card for each cluster, or straight on where there is only one place to go.

use kwire_shared::{bridge::Auth, units::plural};
use leptos::prelude::*;

use crate::{
    components::{Heading, lazy::lazy, notice},
    features::findings,
    platform::router,
    state::{
        cluster::Cluster,
        route::{LabPage, Page, Route},
        sampler,
        site::Site,
    },
};

pub fn page() -> AnyView {
    let site = expect_context::<Site>();
    let (doubt, Site { clusters, tap, user, .. }) = (site.doubt_about_groups(), site);
    if let (Some(user), true) = (user, clusters.is_empty()) {
        return view! {
            <Heading title="Clusters" />
            {notice("info", format!("You are signed in as {}, and have no role on any cluster.", user.name))}
            {doubt.map(|text| notice("warn", text))}
        }
        .into_any();
    }
    match (clusters.as_slice(), tap) {
        ([], _) => request_animation_frame(|| router::replace(&Route::Lessons.href())),
        (_, Some(_)) => request_animation_frame(|| router::replace(&Route::Lab(LabPage::Inspect).href())),
        (&[only], None) => request_animation_frame(move || router::replace(&only.href(Page::Overview))),
        _ => {
            return view! {
                <Heading title="Clusters" />
                <div class="cards">{clusters.into_iter().map(card).collect_view()}</div>
            }
            .into_any();
        }
    }
    ().into_any()
}

fn card(cluster: Cluster) -> impl IntoView {
    let info = cluster.info.get_value();
    let is_open = untrack(|| !cluster.needs_sign_in());
    let sampling = is_open.then(|| lazy!(tools, (cluster: Cluster) => sampler::start(cluster)));
    let health = move || {
        let (tone, text) = findings::verdict(cluster)
            .unwrap_or(("", if is_open { "Checking…" } else { "Sign in to check it" }.into()));
        let watch = cluster.watch.get();
        let worst = watch
            .as_ref()
            .and_then(|it| it.report.findings.iter().find(|it| !cluster.is_muted(it)))
            .map(|it| it.title.clone());
        let size = watch.as_ref().and_then(|it| it.snapshot.as_ref()).map(|it| {
            format!(
                "{}, {}, {}",
                plural(it.metadata.brokers.len(), "broker"),
                plural(it.metadata.topics.len(), "topic"),
                plural(it.groups.len(), "group")
            )
        });
        view! {
            <p>
                <span class=format!("badge {tone}")>{text}</span>
                " "
                {worst}
            </p>
            <p>{size}</p>
        }
    };
    let sign_in = match info.auth {
        Auth::None => "no SASL",
        Auth::Held => "the bridge signs in",
        Auth::Personal => "you sign in",
    };
    view! {
        <a class="panel card" href=cluster.href(Page::Overview)>
            <h2>
                <span class="dot" style:background=info.colour></span>
                {info.name}
            </h2>
            {health}
            {sampling}
            <p class="muted">
                {if info.tls { "TLS, " } else { "Plaintext, " }} {sign_in} {info.read_only.then_some(", read-only")}
            </p>
        </a>
    }
}
