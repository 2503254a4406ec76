//! APIs by brokers.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    admin,
    client::Supported,
    schema::{APIS, Api, Versions},
};

/// One API: its range on each broker, and the version chosen there.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub key: i16,
    /// `None` for a key that the schema lacks.
    pub api: Option<&'static Api>,
    /// What the console speaks. `None` for an API that it does not use.
    pub ours: Option<Versions>,
    /// Each broker's range, and the version chosen with it.
    pub brokers: BTreeMap<i32, (Versions, Option<i16>)>,
}

impl Line {
    /// Whether the brokers advertise different ranges.
    pub fn brokers_differ(&self) -> bool {
        BTreeSet::from_iter(self.brokers.values().map(|(range, _)| range)).len() > 1
    }
}

/// A line for each API that a broker advertises or the console uses.
pub fn of(brokers: &BTreeMap<i32, &Supported>) -> Vec<Line> {
    let spoken = admin::spoken();
    let advertised = brokers.values().flat_map(|broker| broker.apis.keys().copied());
    let line = |key: i16| {
        let speaks = spoken.iter().copied().find(|speaks| speaks.api.key == key);
        let cells =
            brokers.iter().map(|(&id, it)| (id, (it.range(key), speaks.and_then(|speaks| it.choose(speaks).ok()))));
        Line { key, api: Api::by_key(key), ours: speaks.map(|speaks| speaks.versions), brokers: cells.collect() }
    };
    BTreeSet::from_iter(advertised.chain(spoken.iter().map(|speaks| speaks.api.key))).into_iter().map(line).collect()
}

/// kwire's own matrix, as `docs/protocol.md` has it.
pub fn markdown() -> String {
    let spoken = admin::spoken();
    let row = |api: &Api| {
        let used =
            spoken.iter().find(|speaks| speaks.api == api).map_or(String::new(), |speaks| speaks.versions.to_string());
        let flexible = api.flexible_from.map_or("never".into(), |first| format!("v{first}"));
        format!("| {} | {} | {} | {flexible} | {used} |\n", api.key, api.name, api.versions)
    };
    let head = "| Key | API | Decoded and encoded | Flexible from | Used by the console |\n|---|---|---|---|---|\n";
    head.to_owned() + &APIS.iter().map(row).collect::<String>()
}
