use kwire_shared::bridge::Auth;
use leptos::prelude::*;

use crate::{cluster::Cluster, components::Heading, router, shell::Site};

pub fn page() -> AnyView {
    let Site { clusters, tap } = expect_context();
    match (clusters.as_slice(), tap) {
        ([], _) => request_animation_frame(|| router::replace(&router::href(&["learn"]))),
        (_, Some(_)) => request_animation_frame(|| router::replace(&router::href(&["lab"]))),
        (&[only], None) => request_animation_frame(move || router::replace(&only.href(&[]))),
        _ => return view! { <Heading title="Clusters" /> <div class="cards">{clusters.into_iter().map(card).collect_view()}</div> }.into_any(),
    }
    ().into_any()
}

fn card(cluster: Cluster) -> impl IntoView {
    let info = cluster.info.get_value();
    let sign_in = match info.auth {
        Auth::None => "no SASL",
        Auth::Held => "the bridge signs in",
        Auth::Personal => "you sign in",
    };
    view! {
        <a class="panel card" href=cluster.href(&[])>
            <h2><span class="dot" style:background=info.colour></span> {info.name}</h2>
            <p class="muted">{if info.tls { "TLS, " } else { "Plaintext, " }} {sign_in} {info.read_only.then_some(", read-only")}</p>
        </a>
    }
}
