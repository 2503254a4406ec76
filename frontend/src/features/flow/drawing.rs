//! A flow, drawn as columns of boxes with lines between them.

use kwire_shared::{
    health::{
        Metric,
        flow::{Around, Edge, Node},
    },
    units::count,
};
use leptos::prelude::*;

use super::{health, href, kind_of, write_rate};
use crate::{features::chart::amount, state::cluster::Cluster};

/// As in the style sheet.
const ROW_PX: usize = 58;
/// The table under the map has the rest.
const MAX_ROWS: usize = 10;

pub fn view(cluster: Cluster, map: Memo<Option<Around>>, centre: Memo<Node>) -> AnyView {
    // The boxes stay while the figures change, so that a link keeps the focus.
    let columns = Memo::new(move |_| Some(map.read().as_ref()?.columns.clone()));
    let drawn = move || {
        let Some(columns) = columns.get() else { return view! { <p class="empty">"Reading…"</p> }.into_any() };
        let rows = columns.iter().map(|it| it.len().min(MAX_ROWS + 1)).max().unwrap_or(1);
        let middle = columns.iter().position(|it| *it == [centre.get()]).unwrap_or(0);
        let part = |(place, nodes): (usize, &Vec<Node>)| {
            let gap = move || Some(lines(map.read().as_ref()?, place.checked_sub(1)?, rows, place > middle));
            view! {
                {(place > 0).then(|| view! { <div class="ways">{gap}</div> })}
                {boxes(cluster, nodes, place == middle)}
            }
        };
        view! {
            <div class="columns" style:height=format!("{}px", rows * ROW_PX)>
                {columns.iter().enumerate().map(part).collect_view()}
            </div>
        }
        .into_any()
    };
    view! {
        <section class="panel flow" aria-label="Flow map">
            <div class="sideways" tabindex="0">
                {drawn}
            </div>
            <p class="legend muted">
                <span class="seen">"Seen"</span>
                <span>"Only allowed, configured or named"</span>
            </p>
        </section>
    }
    .into_any()
}

fn boxes(cluster: Cluster, nodes: &[Node], is_centre: bool) -> impl IntoView + use<> {
    let item = |node: &Node| {
        let (topic, name) = (matches!(node, Node::Topic(_)).then(|| node.name().to_owned()), node.name().to_owned());
        let rate = move || Some(format!(", {} in", amount(Metric::Written, write_rate(cluster, topic.as_ref()?)?)));
        let href = if is_centre { cluster.href(super::page_of(node)) } else { href(cluster, node) };
        view! {
            <li>
                <a href=href class:centre=is_centre class:topic=matches!(node, Node::Topic(_)) title=name.clone()>
                    <b>{name.clone()}</b>
                    <small>{kind_of(node)} {rate}</small>
                </a>
            </li>
        }
    };
    let more = nodes
        .len()
        .checked_sub(MAX_ROWS + 1)
        .map(|more| view! { <li class="muted">{format!("And {} more, listed below", more + 1)}</li> });
    view! { <ul>{nodes.iter().take(MAX_ROWS).map(item).collect_view()} {more}</ul> }
}

/// Those between the column at `place` and the next. Each has its figures at the end that is further from the centre.
fn lines(map: &Around, place: usize, rows: usize, is_downstream: bool) -> AnyView {
    let (Some(edges), Some([left, right])) = (map.edges.get(place), map.columns.get(place..place + 2)) else {
        return ().into_any();
    };
    let height = |column: &[Node], node: &Node| {
        let row = column.iter().take(MAX_ROWS).position(|it| it == node)?;
        Some((rows.saturating_sub(column.len().min(MAX_ROWS + 1)) + 2 * row + 1) * ROW_PX / 2)
    };
    let placed =
        Vec::from_iter(edges.iter().filter_map(|it| Some((it, height(left, &it.from)?, height(right, &it.to)?))));
    let far = |&(_, from, to): &(&Edge, usize, usize)| if is_downstream { to } else { from };
    let line = |&(edge, from, to): &(&Edge, usize, usize)| {
        let tone = health(edge).map_or("", |(_, tone)| tone);
        let path = match is_downstream {
            true => format!("M0 {from}C20 {from} 15 {to} 35 {to}H100"),
            false => format!("M0 {from}H65C85 {from} 80 {to} 100 {to}"),
        };
        view! { <path d=path data-tone=tone class:seen=edge.evidence.is_seen() /> }
    };
    // Figures of lines that meet would lie on each other.
    let alone = placed.iter().filter(|&it| placed.iter().filter(|&other| far(other) == far(it)).count() == 1);
    let label = |it: &(&Edge, usize, usize)| {
        let figures =
            [it.0.rate.map(|rate| amount(Metric::Committed, rate)), it.0.lag.map(|lag| format!("lag {}", count(lag)))];
        let (words, tone) =
            health(it.0).unwrap_or_else(|| (if it.0.evidence.is_seen() { "" } else { "not seen" }.into(), ""));
        view! {
            <p class:end=is_downstream style:top=format!("{}px", far(it))>
                <span data-tone=tone>{words}</span>
                <span>{Vec::from_iter(figures.into_iter().flatten()).join(", ")}</span>
            </p>
        }
    };
    view! {
        <svg viewBox=format!("0 0 100 {}", rows * ROW_PX) preserveAspectRatio="none" aria-hidden="true">
            {placed.iter().rev().map(line).collect_view()}
        </svg>
        {alone.map(label).collect_view()}
    }
    .into_any()
}
