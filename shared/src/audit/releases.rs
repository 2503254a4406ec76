//! Which release of Apache Kafka a broker's versions match, and acting as an older client.

use crate::{
    client::{Ceiling, Supported},
    schema::{APIS, Api},
};

/// A release of Apache Kafka, with the versions that it has.
#[derive(Debug, PartialEq)]
pub struct Release {
    pub name: &'static str,
    /// The newest stable version of each API, by key. -1 where there is none.
    newest: &'static [i16],
}

/// Oldest first.
pub static RELEASES: &[Release] = include!("../schema/generated/releases.rs");

/// The release that a broker's versions are nearest to.
#[derive(Debug, PartialEq)]
pub struct Match {
    /// The closest releases. There are several when nothing that is advertised tells them apart.
    pub releases: Vec<&'static str>,
    pub is_exact: bool,
    pub evidence: Vec<String>,
}

impl Release {
    /// Each API whose newest version on the broker is not this release's. A broker leaves out some APIs by its mode
    /// and settings, so an absent one counts for nothing.
    fn differences(&self, broker: &Supported) -> Vec<String> {
        let differ = broker.apis.iter().filter_map(|(&key, range)| {
            let own = usize::try_from(key).ok().and_then(|key| self.newest.get(key)).copied().unwrap_or(-1);
            let name = Api::by_key(key).map_or_else(|| format!("API {key}"), |api| api.name.into());
            let own_text = if own < 0 { "none".into() } else { format!("v{own}") };
            (own != range.max).then(|| format!("{name} v{} against {own_text}", range.max))
        });
        differ.collect()
    }
}

/// Goes by the broker's versions alone.
pub fn identify(broker: &Supported) -> Match {
    let differences = Vec::from_iter(RELEASES.iter().map(|release| release.differences(broker)));
    let fewest = differences.iter().map(Vec::len).min().unwrap_or(0);
    let closest = Vec::from_iter((0..RELEASES.len()).filter(|&index| differences[index].len() == fewest));
    let against =
        |index: usize| Some(format!("{}: {}", RELEASES.get(index)?.name, crate::units::some_of(&differences[index])));
    let (first, last) = (closest[0], closest[closest.len() - 1]);
    let agreeing = format!(
        "{} of its {} APIs end at the version that {} has",
        broker.apis.len() - fewest,
        broker.apis.len(),
        RELEASES[first].name
    );
    let evidence = [
        Some(agreeing),
        against(first).filter(|_| fewest > 0).map(|text| format!("It differs from {text}")),
        first.checked_sub(1).and_then(against).map(|text| format!("It is not {text}")),
        against(last + 1).map(|text| format!("It is not {text}")),
    ];
    let releases = closest.into_iter().map(|index| RELEASES[index].name).collect();
    Match { releases, is_exact: fewest == 0, evidence: evidence.into_iter().flatten().collect() }
}

/// Each way to hold the console back, with its name.
pub fn caps() -> Vec<(String, Ceiling)> {
    let classic = APIS.iter().map(|api| (api.key, api.flexible_from.map_or(api.versions.max, |first| first - 1)));
    let releases = RELEASES.iter().map(|release| {
        (format!("As a {} client", release.name), Ceiling(Some((0..).zip(release.newest.iter().copied()).collect())))
    });
    [("No flexible versions".to_owned(), Ceiling(Some(classic.collect())))].into_iter().chain(releases).collect()
}
