//! The geometry of a line chart, in a box of 100 by 100 with the origin at the top left.

use std::fmt::Write;

use super::Point;

/// The times and values that a chart spans.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub from_ms: i64,
    pub to_ms: i64,
    pub top: f64,
}

impl Scale {
    /// From 0 to a round number, which for bytes is round in powers of 1024. It spans at least a minute.
    pub fn around<'a>(points: impl Iterator<Item = &'a Point> + Clone, is_bytes: bool) -> Self {
        let (times, most) = (points.clone().map(|it| it.0), points.filter_map(|it| it.1).fold(2.0, f64::max));
        let unit = if is_bytes { 1024f64.powf(most.log(1024.0).floor()) } else { 1.0 };
        let power = 10f64.powf((most / unit).log10().floor()) * unit;
        let top = [1.0, 2.0, 4.0, 6.0, 8.0]
            .into_iter()
            .map(|step| step * power)
            .find(|&top| top >= most)
            .unwrap_or(10.0 * power);
        let to_ms = times.clone().max().unwrap_or(0);
        Self { from_ms: times.min().unwrap_or(0).min(to_ms - 60_000), to_ms, top }
    }

    /// How far across the box a time is.
    pub fn x(self, time: i64) -> f64 {
        (time - self.from_ms) as f64 * 100.0 / (self.to_ms - self.from_ms).max(1) as f64
    }

    /// The corners of each unbroken stretch of the line.
    pub fn strokes(self, points: &[Point]) -> Vec<Vec<(f64, f64)>> {
        let corner = |&(time, value): &Point| Some((self.x(time), 100.0 - value? * 100.0 / self.top));
        let stretches = points.split(|(_, value)| value.is_none()).filter(|stretch| !stretch.is_empty());
        stretches.map(|stretch| stretch.iter().filter_map(corner).collect()).collect()
    }

    /// An SVG path that lifts the pen at each gap.
    #[deprecated = "draw `strokes`"]
    pub fn path(self, points: &[Point]) -> String {
        let mut path = String::new();
        for (place, (x, y)) in self.strokes(points).iter().flat_map(|stroke| stroke.iter().enumerate()) {
            let (verb, dot) = if place == 0 { ('M', "h0") } else { ('L', "") };
            let _ = write!(path, "{verb}{x:.1} {y:.1}{dot}");
        }
        path
    }
}
