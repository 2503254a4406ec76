//! Whose a topic is: on its page, and wherever it is about to be changed.

use std::{collections::BTreeMap, time::Duration};

use kwire_shared::{effect::Role, text::path_segment, units::some_of, watch::api::Owner};
use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};

use crate::{
    components::input::input,
    features::keeping,
    state::{
        cluster::Cluster,
        field::Field,
        stored::{self, Polled},
    },
};

const PERIOD: Duration = Duration::from_secs(60);
const MAX_SHOWN: usize = 10;

fn all(cluster: Cluster) -> Polled<BTreeMap<String, Owner>> {
    Polled::new(
        cluster,
        || PERIOD,
        move || cluster.is_watched().then(|| stored::get(stored::url(cluster, "owners", &[]))),
    )
}

fn words(Owner { team, description, link, .. }: Owner) -> impl IntoView {
    let team = (!team.is_empty()).then(|| {
        view! {
            "Owned by "
            <b>{team}</b>
            ". "
        }
    });
    let link = (!link.is_empty()).then(|| {
        view! {
            <a href=link.clone() target="_blank" rel="noopener noreferrer">
                {link.clone()}
            </a>
        }
    });
    (team, description, " ", link)
}

/// For a preview. Topics of one owner share a line.
pub fn notices(cluster: Cluster, topics: Vec<String>) -> AnyView {
    if topics.is_empty() {
        return ().into_any();
    }
    let owners = all(cluster);
    let lines = move || {
        let (owners, mut lines) = (owners.get()?, BTreeMap::<_, (Owner, Vec<&str>)>::new());
        for (topic, owner) in topics.iter().filter_map(|topic| Some((topic, owners.get(topic)?))) {
            let key = (&owner.team, &owner.description, &owner.link);
            lines.entry(key).or_insert_with(|| (owner.clone(), Vec::new())).1.push(topic);
        }
        let others = Vec::from_iter(lines.values().skip(MAX_SHOWN).flat_map(|it| it.1.clone()));
        let others = (!others.is_empty()).then(|| format!("These have owners too: {}.", some_of(others)));
        let line =
            |(owner, topics): &(Owner, Vec<&str>)| view! { <p>{some_of(topics)} ": " {words(owner.clone())}</p> };
        let lines = Vec::from_iter(lines.values().take(MAX_SHOWN).map(line));
        (!lines.is_empty()).then(|| {
            view! {
                <div class="notice info" role="note">
                    {lines}
                    {others}
                </div>
            }
        })
    };
    (lines, keeping::failure("Who owns these topics cannot be read.", owners.failure)).into_any()
}

/// For a topic's own page.
pub fn line(cluster: Cluster, topic: String) -> AnyView {
    let (owners, is_editing, topic) = (all(cluster), RwSignal::new(false), StoredValue::new(topic));
    let owner = Memo::new(move |_| Some(owners.get()?.get(&*topic.read_value()).cloned()));
    let may_edit = cluster.missing_role(Role::Operator).is_none();
    let shown = move || {
        let owner = owner.get().filter(|it| it.is_some() || may_edit)?;
        let label = if owner.is_some() { "Edit the owner" } else { "Set an owner" };
        Some(view! {
            <p class="owner">
                {owner.map(words)} " "
                <button class="small quiet" hidden=!may_edit on:click=move |_| is_editing.update(|it| *it = !*it)>
                    {label}
                </button>
            </p>
        })
    };
    let editing = move || {
        let before = || owner.get().flatten().unwrap_or_default();
        is_editing.get().then(|| untrack(|| form(cluster, topic.get_value(), before(), is_editing)))
    };
    (shown, editing).into_any()
}

fn form(cluster: Cluster, topic: String, before: Owner, is_open: RwSignal<bool>) -> AnyView {
    let fields = [
        Field::line("Team").initial(before.team),
        Field::line("Description").initial(before.description),
        Field::line("Link")
            .initial(before.link)
            .hint("To its runbook or its channel. With all three empty, it has no owner."),
    ];
    let (own, failure) = (fields.clone(), RwSignal::new(None));
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let (mut owner, url) =
            (Owner::default(), stored::url(cluster, &format!("owners/{}", path_segment(&topic)), &[]));
        [owner.team, owner.description, owner.link] = own.each_ref().map(|field| untrack(|| field.text()));
        spawn_local(async move {
            let saved = stored::put(url, &owner).await;
            is_open.try_set(saved.is_err());
            failure.try_set(saved.err());
            cluster.stored_changed.notify();
        });
    };
    view! {
        <form class="panel padded" aria-label="Owner" on:submit=submit>
            <div class="inputs">{fields.iter().map(input).collect_view()}</div>
            {keeping::failure("It was not saved.", failure)}
            <div class="actions">
                <button class="primary">"Save"</button>
                <button type="button" on:click=move |_| is_open.set(false)>
                    "Cancel"
                </button>
            </div>
        </form>
    }
    .into_any()
}
