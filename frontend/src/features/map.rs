//! Brokers by partitions.

use kwire_shared::{
    health::map::{Colouring, Map, Square, WIDTH},
    units,
};
use leptos::prelude::*;

use crate::{
    components::tabs,
    platform::router,
    state::{cluster::Cluster, route::Page},
};

const COLOURINGS: [(&str, Colouring); 3] =
    [("Health", Colouring::Health), ("Size", Colouring::Size), ("Traffic", Colouring::Traffic)];

pub fn map(cluster: Cluster) -> AnyView {
    let chosen =
        Memo::new(|_| COLOURINGS.iter().position(|it| router::slug(it.0) == router::param("colour")).unwrap_or(0));
    let map = Memo::new(move |_| {
        let watch = cluster.watch.get()?;
        Some(Map::new(watch.snapshot.as_ref()?, &watch.rates, COLOURINGS[chosen.get()].1))
    });
    let pointed = RwSignal::new(None::<Square>);
    let find = move |id: i32, event: &web_sys::MouseEvent| {
        let area = event_target::<web_sys::Element>(event).get_bounding_client_rect();
        let (x, y) = (f64::from(event.client_x()) - area.left(), f64::from(event.client_y()) - area.top());
        map.read_untracked().as_ref()?.at(id, x / area.width(), y / area.height()).cloned()
    };
    let band = move |map: &Map, id: i32, squares: &[Square]| {
        let (columns, rows) = (WIDTH / map.square, map.rows);
        let shades = (0..5)
            .map(|shade| view! { <path class=format!("shade-{shade}") d=outline(map.blocks(squares, shade)) /> })
            .collect_view();
        let lines = (1..columns as usize + 1)
            .map(|x| format!("M{x} 0v{rows}"))
            .chain((1..rows).map(|y| format!("M0 {y}h{columns}")));
        let grid = (map.square >= 5.0).then(|| view! { <path class="mortar" d=String::from_iter(lines) /> });
        let counts = (0..5)
            .rev()
            .filter(|&shade| !map.legend[shade].is_empty())
            .map(|shade| format!("{}: {}", map.legend[shade], squares.iter().filter(|it| it.shade == shade).count()));
        let open = move |event| {
            find(id, &event).into_iter().for_each(|it| router::go(&cluster.href(Page::topic(&it.partition.topic))))
        };
        view! {
            <div>
                <a href=cluster.href(Page::Broker(id))>"Broker " {id}</a>
                <small>{units::plural(squares.len(), "replica")}</small>
            </div>
            <svg
                viewBox=format!("0 0 {columns} {rows}")
                role="img"
                aria-label=Vec::from_iter(counts).join(", ")
                on:mousemove=move |event| pointed.set(find(id, &event))
                on:mouseleave=move |_| pointed.set(None)
                on:click=open
            >
                {shades}
                {grid}
            </svg>
        }
    };
    let bands = move || {
        map.read().as_ref().map(|map| map.bands.iter().map(|(&id, squares)| band(map, id, squares)).collect_view())
    };
    let legend = move || {
        map.read().as_ref().map(|map| {
            map.legend
                .iter()
                .enumerate()
                .filter(|(_, label)| !label.is_empty())
                .map(|(shade, label)| {
                    view! {
                        <span>
                            <i class=format!("dot shade-{shade}")></i>
                            " "
                            {label.clone()}
                        </span>
                    }
                })
                .collect_view()
        })
    };
    let about = move || {
        let Square { partition, shade, amount } = pointed.get()?;
        let what = amount.map_or_else(
            || Some(map.read().as_ref()?.legend[shade].clone()),
            |amount| Some(COLOURINGS[chosen.get()].1.amount(amount)),
        )?;
        Some(format!("{partition}: {what}"))
    };
    view! {
        <section class="panel map" class:by-health=move || chosen.get() == 0 aria-label="Partition map">
            <div class="bar">
                <b>"Partition map"</b>
                {tabs(
                    COLOURINGS.map(|it| it.0.into()).into(),
                    chosen.into(),
                    |index| router::set_param("colour", &router::slug(COLOURINGS[index].0)),
                )}
                <span class="mono grow">{about}</span>
                <span class="key">{legend}</span>
            </div>
            <div class="bands">{bands}</div>
        </section>
    }
    .into_any()
}

fn outline(blocks: Vec<[usize; 4]>) -> String {
    blocks.into_iter().map(|[column, row, wide, tall]| format!("M{column} {row}h{wide}v{tall}h-{wide}z")).collect()
}
