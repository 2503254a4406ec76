//! What mends a finding. Rules name it by type, and only this file knows where the console has it.

use serde::Serialize;

use crate::admin::connect::ConnectorId;

/// A link holds only so many names.
const MAX_LINKED_TOPICS: usize = 20;

/// Where in the console it is mended.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Fix {
    pub label: &'static str,
    /// Under `/c/{cluster}`.
    pub path: Vec<String>,
    pub query: Vec<(&'static str, String)>,
}

pub(super) enum Remedy<'a> {
    SeeBrokers,
    SeeLogDirs { broker: i32 },
    SeeQuorum,
    SeePartitions,
    SeeGroup(&'a str),
    SeeStuckRecord { group: &'a str },
    SeeEmptyGroups,
    CompareVersions,
    Drain { broker: i32 },
    Balance,
    BalanceBytes,
    ElectLeaders,
    ElectUncleanLeaders,
    AddReplicas { topics: &'a [String], factor: usize },
    SpreadOverRacks { topics: &'a [String] },
    EditMinIsr { topic: &'a str },
    LengthenRetention { topic: &'a str },
    LiftThrottles,
    AbortHanging,
    SeeConnectors,
    SeeConnector(&'a ConnectorId),
}

impl From<Remedy<'_>> for Fix {
    fn from(remedy: Remedy) -> Self {
        let on_partitions = |label, action: &str| Self::to(label, &["partitions"]).with("do", action);
        let reassign = |label, topics: &[String]| {
            on_partitions(label, "reassign").with("topics", topics[..topics.len().min(MAX_LINKED_TOPICS)].join(" "))
        };
        let config = |label, topic: &str, name: &str| {
            Self::to(label, &["topics", topic]).with("tab", "configs").with("config-q", name)
        };
        match remedy {
            Remedy::SeeBrokers => Self::to("See the brokers", &["brokers"]),
            Remedy::SeeLogDirs { broker } => {
                Self::to("See its log dirs", &["brokers", &broker.to_string()]).with("tab", "log-dirs")
            }
            Remedy::SeeQuorum => Self::to("See the quorum", &["cluster"]),
            Remedy::SeePartitions => Self::to("See the partitions", &["partitions"]).with("sort", "-health"),
            Remedy::SeeGroup(group) => Self::to("See the group", &["groups", group]),
            Remedy::SeeStuckRecord { group } => Self::to("See the record", &["groups", group]),
            Remedy::SeeEmptyGroups => Self::to("See the groups", &["groups"]).with("q", "Empty"),
            Remedy::CompareVersions => Self::to("Compare them", &["versions"]),
            Remedy::Drain { broker } => {
                on_partitions("Drain it", "reassign").with("goal", "broker").with("number", broker)
            }
            Remedy::Balance => on_partitions("Balance", "reassign"),
            Remedy::BalanceBytes => on_partitions("Balance", "reassign").with("goal", "bytes"),
            Remedy::ElectLeaders => on_partitions("Elect leaders", "elect-leaders"),
            Remedy::ElectUncleanLeaders => {
                on_partitions("Elect unclean leaders", "elect-leaders").with("kind", "Unclean")
            }
            Remedy::AddReplicas { topics, factor } => {
                reassign("Add replicas", topics).with("goal", "factor").with("number", factor)
            }
            Remedy::SpreadOverRacks { topics } => reassign("Spread them", topics),
            Remedy::EditMinIsr { topic } => config("Edit the config", topic, "min.insync"),
            Remedy::LengthenRetention { topic } => config("Lengthen the retention", topic, "retention"),
            Remedy::LiftThrottles => on_partitions("Lift throttles", "lift-throttles"),
            Remedy::AbortHanging => Self::to("Abort", &["transactions"]).with("tab", "hanging"),
            Remedy::SeeConnectors => Self::to("See the connectors", &["connect"]),
            Remedy::SeeConnector(id) => Self::to("See why", &["connect", &id.connect, &id.name]),
        }
    }
}

impl Fix {
    fn to(label: &'static str, path: &[&str]) -> Self {
        Self { label, path: path.iter().map(|&it| it.into()).collect(), query: Vec::new() }
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }
}
