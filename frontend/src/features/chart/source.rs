//! Where a chart's lines and marks come from.

use std::{sync::Arc, time::Duration};

use kwire_shared::{
    health::{Metric, Point, Series, chart::Scale},
    watch::{
        Subject,
        api::{Chart, Line, Mark},
    },
};
use leptos::prelude::*;

use crate::state::{
    cluster::Cluster,
    period::Period,
    stored::{self, PERIOD, Polled},
};

const LINES: usize = 5;
/// A chart is read again when it has moved by about one of this many steps.
const STEPS: i64 = 720;

/// What a chart draws.
#[derive(PartialEq)]
pub struct Drawing {
    pub chart: Chart,
    pub scale: Scale,
    pub is_stored: bool,
}

fn pause(cluster: Cluster, period: Memo<Period>) -> Duration {
    let (from_ms, to_ms) = period.get().bounds(cluster.now_ms());
    Duration::from_millis(((to_ms - from_ms) / STEPS) as u64).clamp(PERIOD, Duration::from_secs(60))
}

fn query(cluster: Cluster, subject: StoredValue<Subject>, period: Period) -> Vec<(&'static str, String)> {
    [period.query(cluster.now_ms()), vec![("subject", subject.read_value().to_string())]].concat()
}

pub fn marks(cluster: Cluster, subject: StoredValue<Subject>, period: Memo<Period>) -> Polled<Vec<Mark>> {
    let ask = move || stored::get(stored::url(cluster, "marks", &query(cluster, subject, period.get())));
    Polled::new(cluster, move || pause(cluster, period), move || cluster.is_watched().then(ask))
}

/// `None` while the store is first asked.
pub fn lines(
    cluster: Cluster,
    subject: StoredValue<Subject>,
    metric: Metric,
    period: Memo<Period>,
) -> Memo<Option<Arc<Drawing>>> {
    let ask = move || {
        let (period, mut query) = (period.get(), query(cluster, subject, period.get()));
        query.push(("metric", format!("{metric:?}")));
        let url = stored::url(cluster, "history", &query);
        async move {
            let chart: Chart = stored::get(url).await?;
            let (from_ms, to_ms) = period.bounds(cluster.now_ms());
            Ok(Drawing { scale: Scale { from_ms, to_ms, ..scale(&chart, metric) }, chart, is_stored: true })
        }
    };
    let stored = Polled::new(cluster, move || pause(cluster, period), move || cluster.is_watched().then(ask));
    Memo::new(move |_| match cluster.is_watched() && stored.failure.read().is_none() {
        true => stored.get(),
        false => Some(Arc::new(of_samples(&cluster.series.read(), metric, &subject.read_value()))),
    })
}

fn scale(chart: &Chart, metric: Metric) -> Scale {
    let points = chart.lines.iter().flat_map(|line| line.stretches.iter().flatten());
    let peaks = Vec::from_iter(points.map(|&(ms, _, peak)| (ms, Some(peak))));
    Scale::around(peaks.iter(), metric == Metric::Disk)
}

fn of_samples(series: &Series, metric: Metric, subject: &Subject) -> Drawing {
    let names = match subject {
        Subject::Topic(name) | Subject::Group(name) => vec![name.clone()],
        Subject::Broker(id) => vec![id.to_string()],
        _ => (metric == Metric::Written).then(String::new).into_iter().chain(series.top(metric, LINES)).collect(),
    };
    let all = Vec::from_iter(names.iter().map(|name| series.points(metric, name, usize::MAX)));
    let line = |(name, points): (String, &Vec<Point>)| {
        let stretches = points.split(|(_, value)| value.is_none()).filter(|stretch| !stretch.is_empty());
        let known = |stretch: &[Point]| stretch.iter().filter_map(|&(ms, value)| Some((ms, value?, value?))).collect();
        let mut line = Line::default();
        (line.name, line.stretches) = (name, stretches.map(known).collect());
        line
    };
    let mut chart = Chart::default();
    chart.lines = names.into_iter().zip(&all).map(line).collect();
    Drawing { chart, scale: Scale::around(all.iter().flatten(), metric == Metric::Disk), is_stored: false }
}
