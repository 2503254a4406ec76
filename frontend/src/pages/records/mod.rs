//! A topic's records: pages, searches and a live tail.

mod controls;
mod copy;
mod detail;
mod export;
mod formats;
mod import;
mod list;
mod one;
mod produce;
mod profile;
mod reading;
mod status;
mod wanted;

use std::sync::Arc;

use kwire_shared::{
    admin::produce::Produce,
    client::Topic,
    records::{
        Found,
        framing::Side,
        work::{Format, Setup},
    },
};
use leptos::{prelude::*, task::spawn_local};

pub use self::one::page as one;
use self::{copy::Copying, reading::Reading, wanted::Wanted};
use crate::{
    components::{Heading, notice, sentence},
    features::{
        record::{self, Formats},
        trouble::{explained, problem},
    },
    platform::{browser::Failure, files, router},
    state::{cluster::Cluster, query::Query, route::Page},
};

/// What the parts of the page share.
#[derive(Clone, Copy)]
struct Place {
    cluster: Cluster,
    topic: StoredValue<String>,
    formats: RwSignal<Formats>,
}

impl Place {
    fn setup(self) -> Setup {
        record::setup(self.cluster, self.topic.get_value(), self.formats.read_untracked().in_force())
    }

    fn setup_for(self, wanted: &Wanted) -> Setup {
        Setup { shows_hidden: wanted.hidden, ..self.setup() }
    }

    fn format(self, side: Side) -> Format {
        let [key, value] = self.formats.read().in_force();
        if side == Side::Key { key } else { value }
    }
}

pub fn page(cluster: Cluster, name: &str) -> AnyView {
    with_formats(cluster, name, browsing)
}

/// It waits for the topic's formats, so that no record is shown in the wrong one first.
fn with_formats(cluster: Cluster, name: &str, show: impl Fn(Place) -> AnyView + Send + 'static) -> AnyView {
    let (topic, found) = (StoredValue::new(name.to_owned()), RwSignal::new(None));
    let own = name.to_owned();
    spawn_local(async move { _ = found.try_set(Some(Formats::read(cluster, &own).await)) });
    let shown = move |(formats, failure): (Formats, Option<Failure>)| {
        let unread = |why| notice("warn", format!("The team's formats cannot be read, so they are detected: {why}."));
        (failure.map(unread), show(Place { cluster, topic, formats: RwSignal::new(formats) }))
    };
    (move || found.get().map(|found| untrack(|| shown(found)))).into_any()
}

fn browsing(place: Place) -> AnyView {
    let (cluster, name) = (place.cluster, &*place.topic.get_value());
    let own = name.to_owned();
    let topic: Query<Topic> = Query::new(cluster, "Describe the topic", async move |client| {
        client.topic(&own).await.map(Arc::unwrap_or_clone)
    });
    let reading = Reading::new(place);
    let wanted = Memo::new(|_| Wanted::from_url());
    Effect::new(move || {
        place.formats.track();
        let wanted = wanted.get();
        untrack(|| reading.start(wanted));
    });
    // A page of the newest records follows what is produced from here. A search or a tail is left as it is.
    Effect::watch(
        move || cluster.changes.track(),
        move |(), _, _| {
            let wanted = wanted.get_untracked();
            if wanted.from == "Newest" && !wanted.is_search() {
                reading.start(wanted);
            }
        },
        false,
    );
    let obstacle =
        Memo::new(move |_| cluster.obstacle_on(Produce::needs(), topic.get().map(|it| it.rights).unwrap_or_default()));
    let (shows_formats, draft) = (RwSignal::new(false), RwSignal::new(None::<Option<Arc<Found>>>));
    let open_draft = Callback::new(move |found| draft.set(Some(Some(found))));
    let resend = Signal::derive(move || obstacle.read().is_none().then_some(open_draft));
    let (copying, import_failure) = (Copying::new(place), RwSignal::new(None));
    let profile = Memo::new(|_| router::param(profile::PARAM));
    let toggle_profile =
        move |_| router::set_param(profile::PARAM, if profile.read().is_empty() { "sample" } else { "" });
    let profiled = move || {
        let is_whole = Some(profile.get()).filter(|it| !it.is_empty())? == "whole";
        Some(untrack(|| profile::view(place, is_whole)))
    };
    // The form is drawn again only for a URL that did not come from it, so that it keeps the focus.
    let typed = StoredValue::new(wanted.get_untracked());
    let redraws = Memo::new(move |count: Option<&u32>| {
        let earlier = std::mem::replace(&mut *typed.write_value(), wanted.get());
        count.map_or(0, |count| count + u32::from(earlier != *wanted.read()))
    });
    spawn_local(files::tidy());
    view! {
        <Heading title="Records" under=(name.to_owned(), cluster.href(Page::topic(name)))>
            <button aria-expanded=move || (!profile.read().is_empty()).to_string() on:click=toggle_profile>
                "Profile"
            </button>
            <button
                aria-expanded=move || shows_formats.get().to_string()
                on:click=move |_| shows_formats.update(|it| *it = !*it)
            >
                "Formats"
            </button>
            {move || obstacle.read().is_none().then(|| import::button(place, copying, import_failure))}
            <span class="change">
                <button
                    class="primary"
                    disabled=move || obstacle.read().is_some()
                    on:click=move |_| draft.set(Some(None))
                >
                    "Produce"
                </button>
                <small>{obstacle}</small>
            </span>
        </Heading>
        {problem(topic.state)}
        {move || import_failure.get().map(|error| notice("bad", explained(&error)))}
        {copying.view()}
        {profiled}
        {move || shows_formats.get().then(|| untrack(|| formats::view(place)))}
        {move || {
            draft.get().map(|found| untrack(|| produce::view(place, found, Callback::new(move |()| draft.set(None)))))
        }}
        {move || {
            redraws.track();
            untrack(|| controls::view(typed, reading, place.topic.get_value()))
        }}
        {status(reading)}
        {list::view(place, reading, copying, resend)}
    }
    .into_any()
}

fn status(reading: Reading) -> AnyView {
    let state = reading.state;
    let notes = Memo::new(move |_| state.read().notes());
    let failure = Memo::new(move |_| state.read().failure.clone());
    view! {
        {move || failure.get().map(|error| notice("bad", explained(&error)))}
        {move || notes.get().into_iter().map(|note| notice("warn", sentence(note))).collect_view()}
        <p class="actions reading" role="status">
            <button class="small" hidden=move || !state.read().has_older on:click=move |_| reading.turn(false)>
                "Older"
            </button>
            <button class="small" hidden=move || !state.read().has_newer on:click=move |_| reading.turn(true)>
                "Newer"
            </button>
            <button
                class="small"
                hidden=move || !state.with(|it| it.is_tail && it.is_running)
                on:click=move |_| reading.is_paused.update(|it| *it = !*it)
            >
                {move || if reading.is_paused.get() { "Resume" } else { "Pause" }}
            </button>
            <button class="small" hidden=move || !state.read().is_running on:click=move |_| reading.cancel()>
                "Cancel"
            </button>
            <progress
                aria-label="Search"
                hidden=move || state.read().fraction().is_none()
                value=move || state.read().fraction()
            ></progress>
            <span class="muted">{move || state.read().summary(reading.is_paused.get())}</span>
        </p>
    }
    .into_any()
}
