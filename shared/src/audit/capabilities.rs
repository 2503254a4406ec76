//! What a cluster can do, judged by what all its brokers advertise.

use std::collections::BTreeMap;

use crate::{
    client::Supported,
    schema::{Api, ApiKey},
};

/// Something that a cluster can or cannot do, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct Capability {
    pub name: &'static str,
    pub is_available: bool,
    pub why: String,
}

/// How the reason begins where the brokers were not asked.
const NOT_KNOWN: &str = "Not known";

impl Capability {
    /// False where a cap on versions kept the brokers from telling their features.
    pub fn is_known(&self) -> bool {
        !self.why.starts_with(NOT_KNOWN)
    }
}

/// A name, the versions that it needs, and the feature that must be on.
type Rule = (&'static str, &'static [(&'static str, i16)], Option<&'static str>);

const RULES: &[Rule] = &[
    ("zstd compression", &[("Produce", 7), ("Fetch", 10)], None),
    ("Leader-epoch fencing (KIP-320)", &[("Fetch", 9), ("ListOffsets", 4), ("Metadata", 7)], None),
    ("Flexible encoding (KIP-482)", &[("ApiVersions", 3)], None),
    ("Topic ids (KIP-516)", &[("Metadata", 10)], None),
    ("Incremental config changes (KIP-339)", &[("IncrementalAlterConfigs", 0)], None),
    ("Authorized operations (KIP-430)", &[("Metadata", 8), ("DescribeGroups", 3)], None),
    ("Many groups in one request (KIP-709)", &[("FindCoordinator", 4), ("OffsetFetch", 8)], None),
    ("Consumer groups of KIP-848", &[("ConsumerGroupHeartbeat", 0)], Some("group.version")),
    ("Share groups (KIP-932)", &[("ShareGroupHeartbeat", 1), ("ShareFetch", 1)], Some("share.version")),
    ("Streams groups (KIP-1071)", &[("StreamsGroupHeartbeat", 0)], Some("streams.version")),
    ("Feature levels (KIP-584)", &[("UpdateFeatures", 0)], None),
];

/// From each broker's versions, by its id.
pub fn of(brokers: &BTreeMap<i32, &Supported>) -> Vec<Capability> {
    let judge = |&(name, needs, feature): &Rule| {
        let lack = brokers.iter().find_map(|(id, broker)| {
            let version = needs.iter().find_map(|&(api, version)| {
                let range = broker.range(Api::by_name(api)?.key);
                (range.max < version).then(|| format!("It needs {api} v{version}, and broker {id} has {range}"))
            });
            let off = feature.filter(|&feature| broker.finalized.get(feature).is_none_or(|&level| level < 1));
            let key = ApiKey::ApiVersions as i16;
            let is_unasked = broker.ceiling.allows(key).max < 3 && broker.range(key).max >= 3;
            version.or(off.map(|feature| match is_unasked {
                true => format!("{NOT_KNOWN}: {feature} is told only in ApiVersions v3, which the cap leaves out"),
                false => format!("Broker {id} has the APIs, and does not report the feature {feature} as on"),
            }))
        });
        let had =
            needs.iter().map(|(api, version)| format!("{api} v{version}")).chain(feature.map(|it| format!("{it} on")));
        let why = lack
            .clone()
            .unwrap_or_else(|| format!("Every broker that answered has {}", Vec::from_iter(had).join(", ")));
        Capability { name, is_available: lack.is_none(), why }
    };
    RULES.iter().filter(|_| !brokers.is_empty()).map(judge).collect()
}
