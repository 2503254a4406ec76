//! Who reads a topic, and who may write it.

use kwire_shared::{
    admin::{
        acls::{self, EVERYBODY},
        topics::{Reader, Readers},
    },
    schema::ErrorCode,
    units::{count, plural},
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Rows},
    },
    features::{acls::Bindings, listing::listing, trouble::explained},
    state::{cluster::Cluster, query::Query, route::Page},
};

/// The tabs have them all.
const SHOWN: usize = 6;

pub fn panel(readers: Query<Readers>, bindings: Bindings) -> AnyView {
    let cluster = readers.state.cluster;
    let readers = Memo::new(move |_| readers.get());
    let writers = Memo::new(move |_| bindings.get().ok_or(bindings.state.error.get()));
    let written = move || match writers.get() {
        Ok(bindings) => may_write(cluster, acls::writers(&bindings).into_iter().collect()),
        Err(Some(error)) if error.code() == Some(ErrorCode::SECURITY_DISABLED) => {
            remark("Whoever can connect: this cluster has no authorizer.")
        }
        Err(error) => {
            remark(error.map_or("Reading…".into(), |error| format!("It is not known. {}", explained(&error))))
        }
    };
    view! {
        <div class="cards usage">
            <section class="panel padded" aria-label="Read by">
                <h2>"Read by"</h2>
                {move || readers.get().map_or_else(|| remark("Reading…"), |readers| read_by(cluster, &readers))}
            </section>
            <section class="panel padded" aria-label="May be written by">
                <h2>"May be written by"</h2>
                {written}
            </section>
        </div>
    }
    .into_any()
}

fn remark(text: impl Into<String>) -> AnyView {
    view! { <p class="muted">{text.into()}</p> }.into_any()
}

/// Each is a name, its link and a note.
fn list(all: Vec<(String, String, String)>) -> AnyView {
    let more = all.len().checked_sub(SHOWN + 1).map(|more| remark(format!("And {} more.", more + 1)));
    let item = |(name, href, note)| {
        view! {
            <li>
                <a href=href>{name}</a>
                " "
                <span class="muted">{note}</span>
            </li>
        }
    };
    view! {
        <ul>{all.into_iter().take(SHOWN).map(item).collect_view()}</ul>
        {more}
    }
    .into_any()
}

fn read_by(cluster: Cluster, readers: &Readers) -> AnyView {
    let mut groups = Vec::from_iter(&readers.groups);
    groups.sort_by_key(|it| it.members.unwrap_or(0) == 0);
    let item = |Reader { id, members, lag, .. }: &Reader| {
        let members = members.map(|it| if it == 0 { "no member".into() } else { plural(it, "member") });
        let lag = lag.sum.map(|sum| format!("lag {}{}", if lag.error.is_some() { "≥ " } else { "" }, count(sum)));
        (id.clone(), cluster.href(Page::Group(id.clone())), Vec::from_iter(members.into_iter().chain(lag)).join(", "))
    };
    let caveat = match &readers.blind_spot {
        Some(why) => Some(format!("Other groups may read it: {why}.")),
        None => groups.is_empty().then(|| "No group. A consumer that has none leaves no trace.".into()),
    };
    (list(groups.into_iter().map(item).collect()), caveat.map(remark)).into_any()
}

fn may_write(cluster: Cluster, writers: Vec<(&str, bool)>) -> AnyView {
    let item = |&(name, is_limited): &(&str, bool)| {
        let notes =
            [(name == EVERYBODY).then_some("everybody who is not denied"), is_limited.then_some("from some hosts")];
        (
            name.into(),
            cluster.href(Page::Principal(name.into())),
            Vec::from_iter(notes.into_iter().flatten()).join(", "),
        )
    };
    let caveat = match writers.is_empty() {
        true => "No ACL allows it. Super users may, and so may all if the brokers allow what has no ACL.",
        false => "Super users may too.",
    };
    (list(writers.iter().map(item).collect()), remark(caveat)).into_any()
}

pub fn groups(readers: Query<Readers>) -> AnyView {
    let cluster = readers.state.cluster;
    let row = move |Reader { id, members, lag, .. }: &Reader| {
        let link = Cell::link(id, cluster.href(Page::Group(id.clone())));
        Row::new(
            id,
            vec![link, Cell::total(Some(lag.clone()), Cell::count), members.map_or_else(Cell::none, Cell::count)],
        )
    };
    let columns = vec![Column::wide("Group"), Column::number("Lag", 7), Column::number("Members", 6)];
    listing(readers, "group", "No group that you may see reads it.", columns, move |it| {
        Rows::of(it.groups.clone(), row)
    })
}
