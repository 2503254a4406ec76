//! One chart, drawn: its lines, gaps and marks, and what pointing and dragging do.

use std::sync::Arc;

use kwire_shared::{
    health::{Metric, chart::Scale},
    units,
    watch::{
        Subject,
        api::{Line, Mark},
    },
};
use leptos::{ev, prelude::*};

use super::{amount, source::Drawing};
use crate::{
    features::findings::tone,
    platform::{browser, router},
    state::{cluster::Cluster, period::Period, route::Page, stored::Polled},
};

/// A shorter drag, as a share of the width, is a click.
const LEAST_DRAG: f64 = 0.015;
const DAY_MS: i64 = 86_400_000;
/// A mark leads to the timeline of this long around it.
const AROUND_MARK_MS: i64 = 5 * 60_000;

#[derive(Clone, Copy)]
struct Plot {
    metric: Metric,
    drawing: Memo<Option<Arc<Drawing>>>,
    /// The time under the pointer.
    pointed: RwSignal<Option<i64>>,
    /// Where a drag began.
    anchor: RwSignal<Option<i64>>,
}

pub fn figure(
    cluster: Cluster,
    subject: StoredValue<Subject>,
    metric: Metric,
    drawing: Memo<Option<Arc<Drawing>>>,
    marks: Polled<Vec<Mark>>,
) -> AnyView {
    let plot = Plot { metric, drawing, pointed: RwSignal::new(None), anchor: RwSignal::new(None) };
    let title = match metric {
        Metric::Written => "Records in",
        Metric::Committed => "Records consumed",
        Metric::Disk => "On disk",
        _ => "Lag, in records",
    };
    let marks = move || {
        let scale = drawing.get().filter(|it| it.is_stored)?.scale;
        Some(marks.get()?.iter().map(|it| mark(cluster, &subject.read_value(), scale, it)).collect_view())
    };
    let top = move || drawing.get().map_or(2.0, |it| it.scale.top);
    view! {
        <figure class="panel chart">
            <figcaption>
                <b>{title}</b>
                <span class="muted">{move || plot.caption()}</span>
            </figcaption>
            <div class="y">
                {move || [1.0, 0.5, 0.0].map(|part| view! { <span>{amount(metric, top() * part)}</span> })}
            </div>
            <div class="canvas">
                {plot.area(title)} <div class="marks" aria-hidden="true">
                    {marks}
                </div>
            </div>
            <div class="x">
                {move || plot.times_below().into_iter().map(|it| view! { <span>{it}</span> }).collect_view()}
            </div>
            <ul>{move || drawing.get().map(|it| plot.legend(&it))}</ul>
        </figure>
    }
    .into_any()
}

/// The timeline has the same for the keyboard.
fn mark(cluster: Cluster, subject: &Subject, scale: Scale, mark: &Mark) -> AnyView {
    let (from, to) = ((mark.from_ms - AROUND_MARK_MS).to_string(), (mark.to_ms + AROUND_MARK_MS).to_string());
    let href = router::with_param(router::with_param(cluster.href(Page::Timeline), "from", &from), "to", &to);
    let href =
        if *subject == Subject::Cluster { href } else { router::with_param(href, "subject", &subject.to_string()) };
    let more = if mark.count > 1 { format!(", and {} more", mark.count - 1) } else { String::new() };
    view! {
        <a
            class=mark.severity.map_or("", tone)
            style:left=format!("{:.2}%", scale.x(mark.from_ms).max(0.0))
            href=href
            tabindex="-1"
            title=format!("{}: {}{more}", browser::date_time(mark.from_ms), mark.title)
        ></a>
    }
    .into_any()
}

impl Plot {
    fn area(self, title: &'static str) -> AnyView {
        let keys = move || if self.can_zoom() { " Enter at two times zooms in on what is between." } else { "" };
        let begin = move |event: ev::PointerEvent| {
            if event.button() == 0 && self.can_zoom() {
                let _ = event_target::<web_sys::Element>(&event).set_pointer_capture(event.pointer_id());
                self.anchor.set(self.time_at(&event));
            }
        };
        let leave = move || (self.pointed.set(None), self.anchor.set(None)).0;
        let is_blank =
            move || self.drawing.get().is_some_and(|it| it.chart.lines.iter().all(|it| it.stretches.is_empty()));
        let excuse = move || match self.drawing.get() {
            None => Some("Reading…"),
            Some(drawing) if drawing.is_stored => is_blank().then_some("No samples in this range"),
            Some(_) => is_blank().then_some("No samples yet"),
        };
        view! {
            <div
                class="plot"
                role="img"
                tabindex="0"
                aria-label=move || format!("{title}. The arrow keys move through time.{}", keys())
                on:pointerdown=begin
                on:pointermove=move |event| self.pointed.set(self.time_at(&event))
                on:pointerup=move |event| self.zoom_to(self.time_at(&event))
                on:pointerleave=move |_| leave()
                on:keydown=move |event| self.press(&event)
                on:blur=move |_| leave()
            >
                <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
                    <path class="grid" d=move || format!("M0 0h100M0 50h100M0 100h100{}", self.cursor()) />
                    {move || self.drawing.get().map(|it| shapes(&it))}
                    <path class="chosen" d=move || self.chosen() />
                </svg>
                {move || excuse().map(|text| view! { <span class="muted">{text}</span> })}
            </div>
        }
        .into_any()
    }

    fn can_zoom(self) -> bool {
        self.drawing.get().is_some_and(|it| it.is_stored)
    }

    fn time_at(self, event: &ev::PointerEvent) -> Option<i64> {
        let area = event_target::<web_sys::Element>(event).get_bounding_client_rect();
        let Scale { from_ms, to_ms, .. } = self.drawing.get_untracked()?.scale;
        let part = ((f64::from(event.client_x()) - area.left()) / area.width()).clamp(0.0, 1.0);
        Some(from_ms + (part * (to_ms - from_ms) as f64) as i64)
    }

    fn zoom_to(self, end_ms: Option<i64>) {
        let anchor_ms = self.anchor.try_update(Option::take).flatten();
        let (Some(anchor_ms), Some(end_ms), Some(drawing)) = (anchor_ms, end_ms, self.drawing.get_untracked()) else {
            return;
        };
        if (drawing.scale.x(end_ms) - drawing.scale.x(anchor_ms)).abs() >= 100.0 * LEAST_DRAG {
            Period::go_between(anchor_ms.min(end_ms), anchor_ms.max(end_ms));
        }
    }

    fn press(self, event: &ev::KeyboardEvent) {
        let (Some(drawing), now) = (self.drawing.get_untracked(), self.pointed.get_untracked()) else { return };
        let times = drawing.chart.lines.iter().flat_map(|line| line.stretches.iter().flatten()).map(|point| point.0);
        match event.key().as_str() {
            "ArrowLeft" => self.pointed.set(times.filter(|&ms| now.is_none_or(|now| ms < now)).max().or(now)),
            "ArrowRight" => self.pointed.set(times.filter(|&ms| now.is_some_and(|now| ms > now)).min()),
            "Enter" if self.anchor.get_untracked().is_some() => self.zoom_to(now),
            "Enter" if drawing.is_stored => self.anchor.set(now),
            "Escape" => self.anchor.set(None),
            _ => {}
        }
    }

    fn cursor(self) -> String {
        let place = self.drawing.get().zip(self.pointed.get());
        place.map_or(String::new(), |(drawing, ms)| format!("M{:.2} 0v100", drawing.scale.x(ms)))
    }

    fn chosen(self) -> Option<String> {
        Some(band(self.drawing.get()?.scale, (self.anchor.get()?, self.pointed.get()?)))
    }

    fn caption(self) -> String {
        let (pointed, drawing) = (self.pointed.get(), self.drawing.get());
        let zone = units::zone(browser::zone_minutes(pointed.unwrap_or_else(browser::unix_ms)));
        let is_in_gap = |ms: i64| drawing.iter().flat_map(|it| &it.chart.gaps).any(|gap| gap.0 < ms && ms < gap.1);
        match (pointed, drawing.as_ref().map_or(0, |it| it.chart.step_ms)) {
            (Some(ms), _) if is_in_gap(ms) => format!("No samples at {} {zone}", browser::date_time(ms)),
            (Some(ms), _) => format!("{} {zone}", browser::date_time(ms)),
            (None, 0) => zone,
            (None, step_ms) => format!("Mean and peak over {}, {zone}", units::duration(step_ms)),
        }
    }

    fn times_below(self) -> Vec<String> {
        let is_shown = |it: &Arc<Drawing>| it.is_stored || it.chart.lines.iter().any(|it| !it.stretches.is_empty());
        let Some(Scale { from_ms, to_ms, .. }) = self.drawing.get().filter(is_shown).map(|it| it.scale) else {
            return Vec::new();
        };
        let needs_date = browser::unix_ms() - from_ms > DAY_MS / 2;
        let text = |ms: i64| match needs_date {
            true => format!("{:.16}", browser::date_time(ms)),
            false => format!("{:.8}", browser::clock(ms)),
        };
        [from_ms, from_ms.midpoint(to_ms), to_ms].map(text).into()
    }

    fn legend(self, drawing: &Drawing) -> AnyView {
        let Scale { from_ms, to_ms, .. } = drawing.scale;
        let last_ms = drawing.chart.lines.iter().filter_map(|line| Some(line.stretches.last()?.last()?.0)).max();
        let ends_in_gap = drawing.chart.gaps.last().is_some_and(|gap| Some(gap.0) >= last_ms);
        let time = self.pointed.get().or(last_ms.filter(|_| !ends_in_gap));
        let entry = |(index, line): (usize, &Line)| {
            let name = match self.metric {
                Metric::Disk => format!("Broker {}", line.name),
                Metric::Written if line.name.is_empty() => "All topics".into(),
                _ if line.is_former => format!("{} (deleted)", line.name),
                _ => line.name.clone(),
            };
            let value = time.and_then(|ms| point_at(line, ms, (to_ms - from_ms) / 200));
            let value = value.map(|(_, mean, peak)| [mean, peak].map(|it| amount(self.metric, it)));
            let value = match value {
                Some([mean, peak]) if mean != peak => format!("{mean}, peak {peak}"),
                Some([mean, _]) => mean,
                None => "–".into(),
            };
            view! {
                <li>
                    <i class=format!("dot line-{}", index % 6)></i>
                    <span title=name.clone()>{name.clone()}</span>
                    <b>{value}</b>
                </li>
            }
        };
        drawing.chart.lines.iter().enumerate().map(entry).collect_view().into_any()
    }
}

/// The nearest point, unless the line is broken there.
fn point_at(line: &Line, ms: i64, slack_ms: i64) -> Option<(i64, f64, f64)> {
    let covers = |stretch: &&Vec<(i64, f64, f64)>| {
        stretch
            .first()
            .zip(stretch.last())
            .is_some_and(|(first, last)| (first.0 - slack_ms..=last.0 + slack_ms).contains(&ms))
    };
    line.stretches.iter().filter(covers).flatten().min_by_key(|point| point.0.abs_diff(ms)).copied()
}

fn band(scale: Scale, (from_ms, to_ms): (i64, i64)) -> String {
    format!("M{:.2} 0H{:.2}V100H{0:.2}z", scale.x(from_ms).clamp(0.0, 100.0), scale.x(to_ms).clamp(0.0, 100.0))
}

fn shapes(Drawing { chart, scale, .. }: &Drawing) -> AnyView {
    let corner =
        |ms: i64, value: f64| format!("{:.2} {:.1}", scale.x(ms).clamp(0.0, 100.0), 100.0 - value * 100.0 / scale.top);
    let line = |(index, line): (usize, &Line)| {
        let (mut means, mut peaks) = (String::new(), String::new());
        for stretch in &line.stretches {
            let corners = Vec::from_iter(stretch.iter().map(|&(ms, mean, _)| corner(ms, mean))).join("L");
            // A step of no length, so that a lone point shows as a dot.
            means += &format!("M{corners}h0");
            if stretch.iter().any(|&(_, mean, peak)| peak > mean) {
                let back = Vec::from_iter(stretch.iter().rev().map(|&(ms, _, peak)| corner(ms, peak))).join("L");
                peaks += &format!("M{corners}L{back}z");
            }
        }
        let colour = format!("line-{}", index % 6);
        view! {
            {(!peaks.is_empty()).then(|| view! { <path class=format!("peaks {colour}") d=peaks /> })}
            <path class=colour.clone() d=means />
        }
    };
    let gaps = chart.gaps.iter().map(|&gap| view! { <path class="gap" d=band(*scale, gap) /> }).collect_view();
    (gaps, chart.lines.iter().enumerate().map(line).collect_view()).into_any()
}
