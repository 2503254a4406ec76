//! What happened to a cluster, a topic, a group or a broker.

use kwire_shared::{
    units,
    watch::{
        Event, EventKind, Subject,
        api::{Folded, Paged},
    },
};
use leptos::prelude::*;

use crate::{
    components::{notice, select, sentence},
    features::{chart::charts_over, findings, keeping, plan::steps, range},
    platform::{browser, router},
    state::{
        cluster::Cluster,
        period::Period,
        route::Page,
        stored::{self, PERIOD, Polled},
    },
};

const ANY_KIND: &str = "All kinds";
/// So few changes are shown without being asked for.
const OPEN_CHANGES: usize = 3;
const MAX_LINKS: usize = 3;
/// Where the two samples around an event are further apart than this, both times are given.
const VAGUE_MS: i64 = 60_000;

/// The events, and under them the charts of the same time.
pub fn timeline(cluster: Cluster, subject: Subject) -> AnyView {
    let adds = "watch with no page open, and list here what began, ended and changed, and who changed it";
    if let Some(lack) = keeping::lack(cluster, adds) {
        return notice("info", lack);
    }
    let (period, picker) = range::picker(cluster, "24h");
    view! {
        {picker}
        <div class="story">
            {events(cluster, StoredValue::new(subject.clone()), period)}
            <div>{charts_over(cluster, subject, period)}</div>
        </div>
    }
    .into_any()
}

fn events(cluster: Cluster, subject: StoredValue<Subject>, period: Memo<Period>) -> AnyView {
    let params = Memo::new(|_| ["q", "kind", "before"].map(|name| (name, router::param(name))));
    let ask = move || {
        let own = [("subject", subject.read_value().to_string())];
        let query = [&period.get().query(cluster.now_ms())[..], &own, &params.get()].concat();
        Some(stored::get::<Paged<Folded>>(stored::url(cluster, "timeline", &query)))
    };
    let found = Polled::new(cluster, || PERIOD, ask);
    let shown = move || found.get().map(|page| page.items.clone()).unwrap_or_default();
    let empty = move || match found.get() {
        None => found.failure.read().is_none().then_some("Reading…"),
        Some(page) if !page.items.is_empty() => None,
        Some(_) if params.read().iter().all(|(_, value)| value.is_empty()) => Some("No event was seen in this range."),
        Some(_) => Some("No event in this range matches."),
    };
    let gaps =
        Memo::new(move |_| cluster.watcher.get().and_then(Result::ok).map(|it| it.gaps.clone()).unwrap_or_default());
    let gap = |gap: String| notice("warn", format!("Changes may be missing here. {}", sentence(gap)));
    view! {
        <div>
            {keeping::failure("The timeline cannot be read.", found.failure)}
            {move || gaps.get().into_iter().map(gap).collect_view()} <section class="panel" aria-label="Events">
                {filters()}
                <ol class="events">
                    <For
                        each=shown
                        key=|it| (it.id, it.count)
                        children=move |it| item(cluster, &subject.read_value(), it)
                    />
                </ol>
                {move || empty().map(|text| view! { <p class="empty">{text}</p> })}
            </section> {keeping::pager(move || Some(found.get().filter(|page| page.has_more)?.items.last()?.id))}
        </div>
    }
    .into_any()
}

fn filters() -> AnyView {
    let set = |name: &str, value: &str| {
        router::set_param("before", "");
        router::set_param(name, value);
    };
    let kind = || EventKind::ALL.into_iter().find(|kind| kind.name() == router::param("kind"));
    let labels = [ANY_KIND].into_iter().chain(EventKind::ALL.map(EventKind::label)).map(String::from).collect();
    let pick = move |label: String| {
        set("kind", EventKind::ALL.iter().find(|it| it.label() == label).map_or("", |it| it.name()))
    };
    view! {
        <div class="bar">
            <input
                type="search"
                aria-label="Search events"
                placeholder="Search events"
                prop:value=|| router::param("q")
                on:input=move |event| set("q", &event_target_value(&event))
            />
            {select("Kind", labels, Signal::derive(move || kind().map_or(ANY_KIND, EventKind::label).into()), pick)}
            <span class="muted">"Newest first, " {units::zone(browser::zone_minutes(browser::unix_ms()))}</span>
        </div>
    }
    .into_any()
}

fn item(cluster: Cluster, own: &Subject, Folded { first_ms, count, event, .. }: Folded) -> AnyView {
    let (tone, label) = match (event.kind, event.severity) {
        (EventKind::FindingBegan, Some(severity)) => (findings::tone(severity), severity.name()),
        (EventKind::FindingEnded, _) => ("good", event.kind.label()),
        (kind, severity) => (severity.map_or("", findings::tone), kind.label()),
    };
    let fix = event.fix.as_ref().map(|fix| (fix.label.clone(), findings::href(cluster, &fix.path, &fix.query)));
    let subjects = event.subjects.iter().filter(|&it| it != own).filter_map(|it| place(cluster, it)).take(MAX_LINKS);
    let mut links = Vec::from_iter(subjects.filter(|(_, href)| fix.as_ref().is_none_or(|fix| fix.1 != *href)));
    links.extend(fix);
    view! {
        <li>
            <time datetime=units::instant(event.unix_ms)>{browser::date_time(event.unix_ms)}</time>
            <span class=format!("badge {tone}")>{label}</span>
            <div>
                <b>{event.title.clone()}</b>
                <p class="muted">{account(&event, first_ms, count)}</p>
                {changes(&event)}
                <p class="actions">
                    {links.into_iter().map(|(text, href)| view! { <a href=href>{text}</a> }).collect_view()}
                </p>
            </div>
        </li>
    }
    .into_any()
}

/// A subject's name and its page.
pub fn place(cluster: Cluster, subject: &Subject) -> Option<(String, String)> {
    let (text, page) = match subject {
        Subject::Topic(name) => (format!("Topic {name}"), Page::topic(name)),
        Subject::Group(id) => (format!("Group {id}"), Page::Group(id.clone())),
        Subject::Broker(id) => (format!("Broker {id}"), Page::Broker(*id)),
        Subject::Connector(name) => {
            return Some((format!("Connector {name}"), router::with_param(cluster.href(Page::Connect), "q", name)));
        }
        _ => return None,
    };
    Some((text, cluster.href(page)))
}

/// Its detail, who did it, and how often and when.
fn account(event: &Event, first_ms: i64, count: i64) -> String {
    let author = event.author.as_ref().map(|author| match &author.person {
        Some(person) => format!("By {person}, through kwire."),
        None => "Through kwire.".into(),
    });
    let repeats =
        (count > 1).then(|| format!("This is the last of {count} times since {}.", browser::date_time(first_ms)));
    let is_vague = event.unix_ms - event.since_ms > VAGUE_MS;
    let since = is_vague.then(|| format!("The last look before it was at {}.", browser::date_time(event.since_ms)));
    let detail = Some(&event.detail).filter(|detail| !detail.is_empty()).map(sentence);
    Vec::from_iter([detail, author, repeats, since].into_iter().flatten()).join(" ")
}

fn changes(event: &Event) -> Option<AnyView> {
    let (all, more) = (event.changes.clone(), event.more_changes);
    let table = move || steps(&all, &[], &Default::default());
    match event.changes.len() {
        0 => None,
        1..=OPEN_CHANGES => Some(table()),
        listed => {
            let is_open = RwSignal::new(false);
            let cut = if more > 0 { format!(", of which the first {listed} are kept") } else { String::new() };
            let details = view! {
                <details on:toggle=move |_| is_open.set(true)>
                    <summary>{units::plural(listed + more, "change")} {cut}</summary>
                    {move || is_open.get().then(&table)}
                </details>
            };
            Some(details.into_any())
        }
    }
}
