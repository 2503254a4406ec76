//! Lines over time: from the store where the cluster is watched, and otherwise from this page's own samples.

mod plot;
mod source;

use kwire_shared::{
    health::{Metric, Point, chart::Scale},
    units,
    watch::Subject,
};
use leptos::prelude::*;

use crate::{
    features::{keeping, range},
    state::{cluster::Cluster, period::Period},
};

const KEY: &str = "Drag across a chart to zoom. A ▼ is an event, and grey is time with no samples.";

pub fn amount(metric: Metric, value: f64) -> String {
    match metric {
        Metric::Disk => units::size(value as i64),
        _ if !metric.is_counter() => units::count(value.round() as i64),
        _ if value > 0.0 && value < 0.05 => "< 0.1/s".into(),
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

/// A subject's charts, under the buttons that choose their range.
pub fn charts(cluster: Cluster, subject: Subject) -> AnyView {
    let (period, picker) = range::picker(cluster, "15m");
    view! {
        {cluster.is_watched().then_some(picker)}
        {charts_over(cluster, subject, period)}
        {keeping::footnote(cluster, "keep 30 days of this, also while no page is open")}
    }
    .into_any()
}

/// The cluster's charts have the lines of its highest topics, groups and brokers.
pub fn charts_over(cluster: Cluster, subject: Subject, period: Memo<Period>) -> AnyView {
    let metrics: &[Metric] = match subject {
        Subject::Topic(_) => &[Metric::Written],
        Subject::Group(_) => &[Metric::Lag, Metric::Committed],
        Subject::Broker(_) => &[Metric::Disk],
        Subject::Connector(_) => &[],
        _ if cluster.is_scoped() => &[Metric::Written, Metric::Committed, Metric::Lag],
        _ => &[Metric::Written, Metric::Committed, Metric::Lag, Metric::Disk],
    };
    let subject = StoredValue::new(subject);
    let marks = source::marks(cluster, subject, period);
    let chart = |&metric: &Metric| {
        plot::figure(cluster, subject, metric, source::lines(cluster, subject, metric, period), marks)
    };
    view! {
        {keeping::failure("History cannot be read, so the charts have only what this page saw.", marks.failure)}
        {keeping::silence(cluster)}
        <div class="charts">{metrics.iter().map(chart).collect_view()}</div>
        <p class="footnote key" hidden=move || !cluster.is_watched() || marks.failure.read().is_some()>
            {KEY}
        </p>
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
