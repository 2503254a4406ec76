//! The time that a page's charts and events are about. It is kept in the URL.

use kwire_shared::units;

use crate::platform::router;

/// As the URL has each, and as its button says it.
pub const RANGES: [(&str, &str); 6] =
    [("15m", "15 min"), ("1h", "1 hour"), ("6h", "6 hours"), ("24h", "24 hours"), ("7d", "7 days"), ("30d", "30 days")];
const SHORTEST_MS: i64 = 60_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Last {
        ms: i64,
    },
    /// It goes on until now, unless its end has passed.
    Between {
        from_ms: i64,
        to_ms: Option<i64>,
    },
}

impl Period {
    /// `None` if the URL has a range that cannot be read.
    pub fn in_url(usual: &str) -> Option<Self> {
        let [range, from, to] = ["range", "from", "to"].map(router::param);
        if from.is_empty() && to.is_empty() {
            return Self::last(if range.is_empty() { usual } else { &range });
        }
        let time = |text: &str| units::parse_instant(text).ok().filter(|ms| *ms >= 0);
        let (from_ms, to_ms) = (time(&from)?, if to.is_empty() { None } else { Some(time(&to)?) });
        to_ms.is_none_or(|to_ms| from_ms < to_ms).then_some(Self::Between { from_ms, to_ms })
    }

    pub fn last(range: &str) -> Option<Self> {
        units::parse_duration(range).ok().filter(|ms| *ms >= SHORTEST_MS).map(|ms| Self::Last { ms })
    }

    pub fn bounds(self, now_ms: i64) -> (i64, i64) {
        match self {
            Self::Last { ms } => (now_ms.saturating_sub(ms).max(0), now_ms),
            Self::Between { from_ms, to_ms } => (from_ms, to_ms.unwrap_or(now_ms).min(now_ms).max(from_ms + 1)),
        }
    }

    /// For a request. An open end is left to the bridge, whose clock the stored times are by.
    pub fn query(self, now_ms: i64) -> Vec<(&'static str, String)> {
        let to_ms = if let Self::Between { to_ms, .. } = self { to_ms } else { None };
        let from = ("from", self.bounds(now_ms).0.to_string());
        [from].into_iter().chain(to_ms.map(|ms| ("to", ms.to_string()))).collect()
    }

    /// Each of these is a step in the browser's history, so that Back zooms out again.
    pub fn go_to_last(range: &str) {
        router::go_with(&[("range", range), ("from", ""), ("to", ""), ("before", "")]);
    }

    pub fn go_between(from_ms: i64, to_ms: i64) {
        let wanting_ms = (SHORTEST_MS - (to_ms - from_ms)).max(0);
        let [from, to] = [from_ms - wanting_ms / 2, to_ms + wanting_ms / 2].map(|ms| ms.to_string());
        router::go_with(&[("range", ""), ("from", &from), ("to", &to), ("before", "")]);
    }
}
