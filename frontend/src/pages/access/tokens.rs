//! Making and revoking tokens for scripts.

use std::time::Duration;

use kwire_shared::{effect::Role, watch::api::Token};
use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};

use crate::{
    components::{
        cell::Cell,
        copy_button, footnote, notice, select,
        table::{Column, Row, Table},
    },
    features::keeping,
    platform::browser::Failure,
    state::{
        cluster::{Cluster, Keeping},
        stored::{self, Polled},
    },
};

const PERIOD: Duration = Duration::from_secs(30);
const DAY_MS: i64 = 86_400_000;
const LIFETIMES: [(&str, i64); 5] = [("1 day", 1), ("7 days", 7), ("30 days", 30), ("90 days", 90), ("1 year", 365)];
const ROLES: [Role; 4] = [Role::Viewer, Role::Reader, Role::Operator, Role::Admin];

pub fn view(cluster: Cluster) -> AnyView {
    let content = match keeping::lack(cluster, "keep tokens, by which scripts have your rights") {
        Some(lack) if cluster.keeping == Keeping::Nothing => notice("info", lack),
        _ => tokens(cluster),
    };
    (view! { <h2>"Tokens for scripts"</h2> }, content).into_any()
}

fn tokens(cluster: Cluster) -> AnyView {
    let all =
        Polled::new(cluster, || PERIOD, move || Some(stored::get::<Vec<Token>>(stored::url(cluster, "tokens", &[]))));
    let (made, failure) = (RwSignal::new(None::<Token>), RwSignal::new(None));
    let revoke = move |id: i64| {
        spawn_local(async move {
            failure.try_set(stored::delete(stored::url(cluster, &format!("tokens/{id}"), &[])).await.err());
            made.try_update(|made| made.take_if(|it| it.id == id));
            cluster.stored_changed.notify();
        });
    };
    let row = move |it: &Token| {
        let id = it.id;
        let button = move |_: Cluster, text: String| {
            view! {
                <button class="small danger" on:click=move |_| revoke(id)>
                    {text}
                </button>
            }
            .into_any()
        };
        let cells = vec![
            Cell::text(&it.name),
            Cell::text(&it.person),
            Cell::text(it.role.map_or("", Role::name)),
            Cell::time(it.expires_ms),
            Cell::widget("Revoke", id.to_string(), button),
        ];
        Row::new(id, cells)
    };
    let rows = Signal::derive(move || all.get().map(|all| all.iter().map(row).collect()));
    let columns = vec![
        Column::wide("Token").vital(),
        Column::text("Made by", 12),
        Column::text("At most", 6),
        Column::text("Expires", 11),
        Column::aside("Action", 6).vital(),
    ];
    view! {
        {form(cluster, made, failure)}
        {move || made.get().map(secret)}
        {keeping::failure("Nothing was changed.", failure)}
        {keeping::failure("The tokens cannot be read.", all.failure)}
        <Table noun="token" columns rows empty="There are none." />
        {footnote(
            "A token works on this cluster alone, with its maker's grants and masks. Send it as Authorization: Bearer.",
        )}
    }
    .into_any()
}

fn form(cluster: Cluster, made: RwSignal<Option<Token>>, failure: RwSignal<Option<Failure>>) -> AnyView {
    let (name, role) = (RwSignal::new(String::new()), RwSignal::new(Role::Viewer.name().to_owned()));
    let lifetime = RwSignal::new(LIFETIMES[2].0.to_owned());
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let mut token = Token::default();
        let days = LIFETIMES.iter().find(|it| it.0 == lifetime.get_untracked()).map_or(1, |it| it.1);
        (token.name, token.expires_ms) = (name.get_untracked().trim().into(), cluster.now_ms() + days * DAY_MS);
        token.role = ROLES.into_iter().find(|it| it.name() == role.get_untracked());
        spawn_local(async move {
            let answer = stored::send::<Token>(stored::url(cluster, "tokens", &[]), &token).await;
            failure.try_set(answer.as_ref().err().cloned());
            if let Ok(token) = answer {
                made.try_set(Some(token));
                name.try_set(String::new());
            }
            cluster.stored_changed.notify();
        });
    };
    let roles = ROLES.iter().filter(|&&it| it <= cluster.role).map(|it| it.name().into()).collect();
    let lifetimes = LIFETIMES.iter().map(|it| it.0.into()).collect();
    view! {
        <form class="panel bar mute" on:submit=submit>
            <input aria-label="What it is for" placeholder="What it is for" required maxlength="100" bind:value=name />
            <label class="tick">"At most" {select("At most", roles, role.into(), move |it| role.set(it))}</label>
            <label class="tick">
                "Lasts" {select("Lasts", lifetimes, lifetime.into(), move |it| lifetime.set(it))}
            </label>
            <button class="primary">"Make a token"</button>
        </form>
    }
    .into_any()
}

fn secret(Token { name, secret, .. }: Token) -> AnyView {
    let own = secret.clone();
    view! {
        <section class="notice good" role="status">
            <strong>{format!("Copy the token for {name} now. It is not shown again.")}</strong>
            <p class="mono">{secret}</p>
            {copy_button("Copy the token", move || Ok(own.clone()))}
        </section>
    }
    .into_any()
}
