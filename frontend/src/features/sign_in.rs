//! Signing in to Kafka itself, from the page.

use kwire_shared::client::{
    Cause, Error, Target,
    sasl::{Credentials, Mechanism, Secret},
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    components::{notice, select, sentence},
    features::trouble::diagnosis,
    state::cluster::Cluster,
};

#[component]
pub fn SignIn(cluster: Cluster) -> impl IntoView {
    let info = cluster.info.get_value();
    let mechanism = RwSignal::new(info.mechanism.and_then(|name| name.parse().ok()).unwrap_or(Mechanism::ScramSha512));
    let (user, secret) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let (is_busy, failure) = (RwSignal::new(false), RwSignal::new(None::<Error>));
    let is_token = move || mechanism.get() == Mechanism::OAuthBearer;
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let (client, name) = (cluster.begin("Sign in"), user.get_untracked());
        let credentials = Credentials::new(mechanism.get_untracked(), &name, Secret::new(secret.get_untracked()));
        let principal = credentials.owner();
        client.set_credentials(Some(credentials));
        is_busy.set(true);
        spawn_local(async move {
            let signed_in = client.negotiated(Target::Any).await;
            is_busy.try_set(false);
            match signed_in {
                Ok(_) => {
                    cluster.viewer.principal.set(Some(principal));
                    cluster.user.set(Some(name));
                }
                Err(error) => {
                    client.set_credentials(None);
                    failure.try_set(Some(error));
                }
            }
        });
    };
    let promise = move || match (mechanism.get(), info.tls) {
        (Mechanism::ScramSha256 | Mechanism::ScramSha512, _) => "With SCRAM, your password never leaves this page.",
        (_, true) => "This secret passes through the bridge to the broker. The bridge does not keep it.",
        (_, false) => "This secret passes through the bridge, and goes on to the broker unencrypted.",
    };
    let names = Mechanism::ALL.map(|it| it.name().to_owned()).to_vec();
    let chosen = Signal::derive(move || mechanism.get().name().to_owned());
    view! {
        <form class="panel sign-in" on:submit=submit>
            <h1>"Sign in to " {info.name}</h1>
            <p class="muted">
                "You sign in to Kafka itself, so its ACLs apply to you. Reloading the page signs you out."
            </p>
            <label>
                "Mechanism"
                {select(
                    "Mechanism",
                    names,
                    chosen,
                    move |name| name.parse().into_iter().for_each(|it| mechanism.set(it)),
                )}
            </label>
            <label hidden=is_token>
                "User" <input autocomplete="username" required=move || !is_token() bind:value=user />
            </label>
            <label>
                {move || if is_token() { "Token" } else { "Password" }}
                <input type="password" autocomplete="current-password" required bind:value=secret />
            </label>
            <p class="muted">{promise}</p>
            {move || {
                failure
                    .get()
                    .map(|error| {
                        view! {
                            {notice("bad", sentence(&error))}
                            {(!matches!(error.cause(), Some(Cause::Authentication | Cause::Bridge)))
                                .then(|| diagnosis(cluster))}
                        }
                    })
            }}
            <button class="primary" disabled=is_busy>
                "Sign in"
            </button>
        </form>
    }
}
