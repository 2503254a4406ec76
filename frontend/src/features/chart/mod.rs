//! Lines over time, from the samples.

use kwire_shared::{
    health::{Metric, Point, chart::Scale},
    units,
};
use leptos::{ev, prelude::*};

use crate::{platform::browser, state::cluster::Cluster};

const LINES: usize = 5;

pub fn amount(metric: Metric, value: f64) -> String {
    match metric {
        Metric::Disk => units::size(value as i64),
        _ if !metric.is_counter() => units::count(value.round() as i64),
        _ if value < 10.0 && value.fract() != 0.0 => format!("{value:.1}/s"),
        _ => format!("{}/s", units::count(value.round() as i64)),
    }
}

/// An SVG path. Each stroke begins with a step of no length, so that a lone point shows as a dot.
fn line(scale: Scale, points: &[Point]) -> String {
    let step = |(place, (x, y)): (usize, (f64, f64))| match place {
        0 => format!("M{x:.1} {y:.1}h0"),
        _ => format!("L{x:.1} {y:.1}"),
    };
    scale.strokes(points).into_iter().flat_map(|stroke| stroke.into_iter().enumerate()).map(step).collect()
}

/// One name's line, or else those of the largest.
pub fn chart(cluster: Cluster, title: &'static str, metric: Metric, only: Option<String>) -> AnyView {
    let lines = Memo::new(move |_| {
        let series = cluster.series.read();
        let total = (metric == Metric::Written).then(String::new);
        let names = only
            .clone()
            .map_or_else(|| total.into_iter().chain(series.top(metric, LINES)).collect(), |name| vec![name]);
        Vec::from_iter(names.into_iter().map(|name| (series.points(metric, &name, usize::MAX), name)))
    });
    let scale = Memo::new(move |_| Scale::around(lines.read().iter().flat_map(|it| &it.0), metric == Metric::Disk));
    let pointed = RwSignal::new(None::<i64>);
    let times = move || Vec::from_iter(lines.read_untracked().iter().take(1).flat_map(|it| &it.0).map(|it| it.0));
    let hover = move |event: ev::PointerEvent| {
        let area = event_target::<web_sys::Element>(&event).get_bounding_client_rect();
        let x = (f64::from(event.client_x()) - area.left()) * 100.0 / area.width();
        pointed.set(times().into_iter().min_by_key(|&time| ((scale.get_untracked().x(time) - x).abs() * 100.0) as i64));
    };
    let press = move |event: ev::KeyboardEvent| {
        let (now, mut times) = (pointed.get_untracked(), times().into_iter());
        match event.key().as_str() {
            "ArrowLeft" => pointed.set(times.rfind(|&time| now.is_none_or(|now| time < now)).or(now)),
            "ArrowRight" => pointed.set(times.find(|&time| now.is_some_and(|now| time > now))),
            _ => {}
        }
    };
    let entry = move |(index, (points, name)): (usize, &(Vec<Point>, String))| {
        let point = pointed.get().map_or(points.last(), |time| points.iter().find(|it| it.0 == time));
        let name = match metric {
            Metric::Disk => format!("Broker {name}"),
            Metric::Written if name.is_empty() => "All topics".into(),
            _ => name.clone(),
        };
        view! {
            <li>
                <i class=format!("dot line-{index}")></i>
                <span>{name}</span>
                <b>{point.and_then(|it| it.1).map_or("–".into(), |value| amount(metric, value))}</b>
            </li>
        }
    };
    let path = move |(index, (points, _)): (usize, &(Vec<Point>, String))| view! { <path class=format!("line-{index}") d=line(scale.get(), points) /> };
    let clock = |time: i64| format!("{:.8}", browser::clock(time));
    let zone = move || units::zone(browser::zone_minutes(pointed.get().unwrap_or_else(browser::unix_ms)));
    let is_blank = move || lines.read().iter().flat_map(|it| &it.0).all(|it| it.1.is_none());
    view! {
        <figure class="panel chart">
            <figcaption>
                <b>{title}</b>
                <span class="muted">{move || pointed.get().map(|time| browser::date_time(time) + " ")} {zone}</span>
            </figcaption>
            <div class="y">
                {move || [1.0, 0.5, 0.0].map(|part| view! { <span>{amount(metric, scale.get().top * part)}</span> })}
            </div>
            <div
                class="plot"
                role="img"
                tabindex="0"
                aria-label=format!("{title}. The arrow keys move through time.")
                on:pointermove=hover
                on:pointerleave=move |_| pointed.set(None)
                on:keydown=press
                on:blur=move |_| pointed.set(None)
            >
                <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
                    <path
                        class="grid"
                        d=move || {
                            format!(
                                "M0 0h100M0 50h100M0 100h100{}",
                                pointed.get().map_or(String::new(), |time| format!("M{} 0v100", scale.get().x(time))),
                            )
                        }
                    />
                    {move || lines.read().iter().enumerate().map(path).collect_view()}
                </svg>
                {move || is_blank().then(|| view! { <span class="muted">"No samples yet"</span> })}
            </div>
            <div class="x">
                {move || {
                    (!is_blank())
                        .then(|| {
                            let Scale { from_ms, to_ms, .. } = scale.get();
                            [from_ms, from_ms.midpoint(to_ms), to_ms].map(|time| view! { <span>{clock(time)}</span> })
                        })
                }}
            </div>
            <ul>{move || lines.read().iter().enumerate().map(entry).collect_view()}</ul>
        </figure>
    }
    .into_any()
}

/// The last few minutes, in a table's cell. It reads the samples only while it is in view.
pub fn sparkline(cluster: Cluster, metric: Metric, name: String) -> AnyView {
    let points = Memo::new(move |_| cluster.series.read().points(metric, &name, 36));
    let path = move || points.with(|points| line(Scale::around(points.iter(), false), points));
    let latest = move || {
        points.read().last().and_then(|it| it.1).filter(|_| metric.is_counter()).map(|value| amount(metric, value))
    };
    view! {
        <span class="spark">
            <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
                <path class="line-0" d=path />
            </svg>
            {latest}
        </span>
    }
    .into_any()
}
