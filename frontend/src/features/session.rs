//! The bridge's own sign-in. Signing in to Kafka itself is `components::sign_in`.

use gloo_net::http::Request;
use kwire_shared::bridge::Welcome;
use leptos::{ev, prelude::*, task::spawn_local};

use crate::{
    components::notice,
    platform::{browser, router, transport::has_sign_in_ended},
};

/// Written on signing out, which tells the other tabs.
const SIGNED_OUT_KEY: &str = "kwire.signed-out.v1";

fn leave() {
    let _ = window().location().assign(&router::bridge("auth/signed-out"));
}

pub fn sign_out_button(name: String) -> AnyView {
    window_event_listener(ev::storage, |event| {
        if event.key().as_deref() == Some(SIGNED_OUT_KEY) {
            leave()
        }
    });
    let has_failed = RwSignal::new(false);
    let sign_out = move |_| {
        spawn_local(async move {
            if Request::post(&router::bridge("auth/sign-out")).send().await.is_ok_and(|reply| reply.ok()) {
                // Should that fail, the other tabs still lose their sockets.
                let _ = browser::store(SIGNED_OUT_KEY, &browser::unix_ms().to_string());
                leave();
            } else {
                has_failed.set(true);
            }
        })
    };
    view! {
        {move || has_failed.get().then(|| notice("bad", "The bridge cannot be reached, so you are still signed in."))}
        <button class="quiet" on:click=sign_out>
            "Sign out "
            {name}
        </button>
    }
    .into_any()
}

/// Somebody else may sign in on another tab once a sign-in has ended, and must not find this page as it was left.
pub fn reload_for_another_person(person: Option<String>) {
    let Some(person) = person else { return };
    window_event_listener(ev::visibilitychange, move |_| {
        let person = person.clone();
        spawn_local(async move {
            let welcome = browser::fetch_json::<Welcome>(&router::bridge("api/clusters")).await;
            if welcome.ok().and_then(|welcome| welcome.user).is_some_and(|user| user.name != person) {
                let _ = window().location().reload();
            }
        });
    });
}

/// Signing in on another tab keeps what was typed here.
pub fn expiry_notice() -> AnyView {
    let is_over = RwSignal::new(false);
    spawn_local(async move { _ = is_over.try_set(has_sign_in_ended().await) });
    (move || {
        is_over.get().then(|| {
            view! {
                <p class="fix">
                    "Your sign-in has ended. " <a href=router::bridge("auth/sign-in") target="_blank">
                        "Sign in again"
                    </a> " in a new tab, and this one goes on."
                </p>
            }
        })
    })
    .into_any()
}
