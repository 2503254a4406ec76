//! Every page that a URL can name. Pages link to each other by these, and import none of each other.

use kwire_shared::{admin::connect::ConnectorId, effect::connect::fits_a_path};

use crate::platform::router;

#[derive(Clone, PartialEq)]
pub enum Route {
    Home,
    Lab(LabPage),
    Lessons,
    Lesson(String),
    /// A page of the cluster with this name.
    Cluster(String, Page),
    /// With a sentence that says why.
    NotFound(&'static str),
}

#[derive(Clone, PartialEq)]
pub enum LabPage {
    Inspect,
    Build,
    Reference,
    /// By the API's name.
    Api(String),
}

/// The pages under `/c/{cluster}`.
#[derive(Clone, PartialEq)]
pub enum Page {
    Overview,
    Timeline,
    Alerts,
    Brokers,
    Broker(i32),
    Topics,
    Topic(String),
    Records(String),
    /// By its topic, partition and offset.
    Record(String, i32, i64),
    Find,
    Partitions,
    Groups,
    Group(String),
    Transactions,
    Schemas,
    Subject(String),
    Connect,
    Connector(ConnectorId),
    Flow,
    Principals,
    /// With its type, as in `User:alice`.
    Principal(String),
    Acls,
    Users,
    Cluster,
    Versions,
    History,
    Proposals,
    File,
    Compare,
    AuditLog,
    Access,
    /// With a sentence that says why.
    NotFound(&'static str),
}

const NO_SUCH_PAGE: &str = "There is no such page.";

/// A cluster's navigation, under the heading of each group. The first has none.
pub const NAVIGATION: [(&str, &[(&str, Page)]); 5] = [
    ("", &[("Overview", Page::Overview), ("Timeline", Page::Timeline), ("Alerts", Page::Alerts)]),
    (
        "Data",
        &[
            ("Topics", Page::Topics),
            ("Groups", Page::Groups),
            ("Follow a key", Page::Find),
            ("Schemas", Page::Schemas),
            ("Connect", Page::Connect),
            ("Flow", Page::Flow),
        ],
    ),
    (
        "Infrastructure",
        &[
            ("Brokers", Page::Brokers),
            ("Partitions", Page::Partitions),
            ("Transactions", Page::Transactions),
            ("Cluster", Page::Cluster),
            ("Versions", Page::Versions),
        ],
    ),
    (
        "Access",
        &[("Principals", Page::Principals), ("ACLs", Page::Acls), ("Users", Page::Users), ("My access", Page::Access)],
    ),
    (
        "Changes",
        &[
            ("History", Page::History),
            ("Proposals", Page::Proposals),
            ("Cluster file", Page::File),
            ("Compare", Page::Compare),
            ("Audit log", Page::AuditLog),
        ],
    ),
];

impl Route {
    /// The one in the address bar.
    pub fn current() -> Self {
        let segments = router::segments();
        match Vec::from_iter(segments.iter().map(String::as_str))[..] {
            [] => Self::Home,
            ["lab"] => Self::Lab(LabPage::Inspect),
            ["lab", "build"] => Self::Lab(LabPage::Build),
            ["lab", "reference"] => Self::Lab(LabPage::Reference),
            ["lab", "reference", api] => Self::Lab(LabPage::Api(api.into())),
            ["lab", ..] => Self::NotFound("The lab has no such page."),
            ["learn"] => Self::Lessons,
            ["learn", name] => Self::Lesson(name.into()),
            ["c", cluster, "groups", _] if let Some(id) = router::param("id").strip_prefix('=') => {
                Self::Cluster(cluster.into(), Page::Group(id.into()))
            }
            ["c", cluster, "connect", connect, _] if let Some(name) = router::param("id").strip_prefix('=') => {
                Self::Cluster(cluster.into(), Page::Connector(ConnectorId::new(connect, name)))
            }
            ["c", cluster, ..] => Self::Cluster(cluster.into(), Page::at(&segments[2..])),
            _ => Self::NotFound(NO_SUCH_PAGE),
        }
    }

    pub fn href(&self) -> String {
        match self {
            Self::Home | Self::NotFound(_) => router::href(&[]),
            Self::Lab(LabPage::Inspect) => router::href(&["lab"]),
            Self::Lab(LabPage::Build) => router::href(&["lab", "build"]),
            Self::Lab(LabPage::Reference) => router::href(&["lab", "reference"]),
            Self::Lab(LabPage::Api(name)) => router::href(&["lab", "reference", name]),
            Self::Lessons => router::href(&["learn"]),
            Self::Lesson(name) => router::href(&["learn", name]),
            Self::Cluster(cluster, page) => page.href(cluster),
        }
    }

    pub fn go(&self) {
        router::go(&self.href());
    }

    /// The entry of the navigation that it is under.
    pub fn section(&self) -> Self {
        match self {
            Self::Lab(_) => Self::Lab(LabPage::Inspect),
            Self::Lesson(_) => Self::Lessons,
            Self::Cluster(cluster, page) => Self::Cluster(cluster.clone(), page.section()),
            other => other.clone(),
        }
    }
}

impl Page {
    /// The page at a path under its cluster.
    pub fn at(path: &[String]) -> Self {
        match Vec::from_iter(path.iter().map(String::as_str))[..] {
            [] => Self::Overview,
            ["brokers"] => Self::Brokers,
            ["brokers", id] => id.parse().map_or(Self::NotFound("A broker's id is a number."), Self::Broker),
            ["topics"] => Self::Topics,
            ["topics", name] => Self::Topic(name.into()),
            ["topics", name, "records"] => Self::Records(name.into()),
            ["topics", name, "records", partition, offset] => match (partition.parse(), offset.parse()) {
                (Ok(partition), Ok(offset @ 0..)) => Self::Record(name.into(), partition, offset),
                _ => Self::NotFound("A record's partition and offset are numbers."),
            },
            ["schemas"] => Self::Schemas,
            ["schemas", subject] => Self::Subject(subject.into()),
            ["connect"] | ["connect", _] => Self::Connect,
            ["connect", connect, name] => Self::Connector(ConnectorId::new(connect, name)),
            ["flow"] => Self::Flow,
            ["principals"] => Self::Principals,
            ["principals", name] if name.contains(':') => Self::Principal(name.into()),
            ["principals", user] => Self::user(user),
            ["find"] => Self::Find,
            ["partitions"] => Self::Partitions,
            ["groups"] => Self::Groups,
            ["groups", id] => Self::Group(id.into()),
            ["transactions"] => Self::Transactions,
            ["acls"] => Self::Acls,
            ["users"] => Self::Users,
            ["cluster"] => Self::Cluster,
            ["versions"] => Self::Versions,
            ["history"] => Self::History,
            ["timeline"] => Self::Timeline,
            ["alerts"] => Self::Alerts,
            ["audit"] => Self::AuditLog,
            ["proposals"] => Self::Proposals,
            ["file"] => Self::File,
            ["compare"] => Self::Compare,
            ["access"] => Self::Access,
            _ => Self::NotFound(NO_SUCH_PAGE),
        }
    }

    pub fn topic(name: &str) -> Self {
        Self::Topic(name.into())
    }

    pub fn user(name: &str) -> Self {
        Self::Principal(format!("User:{name}"))
    }

    pub fn href(&self, cluster: &str) -> String {
        let at = |path: &[&str]| router::href(&[&["c", cluster], path].concat());
        match self {
            Self::Overview | Self::NotFound(_) => at(&[]),
            Self::Brokers => at(&["brokers"]),
            Self::Broker(id) => at(&["brokers", &id.to_string()]),
            Self::Topics => at(&["topics"]),
            Self::Topic(name) => at(&["topics", name]),
            Self::Records(topic) => at(&["topics", topic, "records"]),
            Self::Record(topic, partition, offset) => {
                at(&["topics", topic, "records", &partition.to_string(), &offset.to_string()])
            }
            Self::Schemas => at(&["schemas"]),
            Self::Subject(name) => at(&["schemas", name]),
            Self::Connect => at(&["connect"]),
            Self::Connector(id) if fits_a_path(&id.name) => at(&["connect", &id.connect, &id.name]),
            Self::Connector(id) => router::with_param(at(&["connect", &id.connect, "-"]), "id", &format!("={id}")),
            Self::Flow => at(&["flow"]),
            Self::Principals => at(&["principals"]),
            Self::Principal(name) => at(&["principals", name]),
            Self::Find => at(&["find"]),
            Self::Partitions => at(&["partitions"]),
            Self::Groups => at(&["groups"]),
            // A group's id is free text, and no path can hold these three.
            Self::Group(id) if matches!(id.as_str(), "" | "." | "..") => {
                router::with_param(at(&["groups", "-"]), "id", &format!("={id}"))
            }
            Self::Group(id) => at(&["groups", id]),
            Self::Transactions => at(&["transactions"]),
            Self::Acls => at(&["acls"]),
            Self::Users => at(&["users"]),
            Self::Cluster => at(&["cluster"]),
            Self::Versions => at(&["versions"]),
            Self::History => at(&["history"]),
            Self::Timeline => at(&["timeline"]),
            Self::Alerts => at(&["alerts"]),
            Self::AuditLog => at(&["audit"]),
            Self::Proposals => at(&["proposals"]),
            Self::File => at(&["file"]),
            Self::Compare => at(&["compare"]),
            Self::Access => at(&["access"]),
        }
    }

    /// Whether it has anything to show to somebody who has only grants.
    pub fn can_be_granted(&self) -> bool {
        use Page::{Acls, Alerts, AuditLog, Cluster, Principals, Transactions, Users};
        !matches!(self.section(), Acls | Alerts | AuditLog | Cluster | Principals | Transactions | Users)
    }

    /// The list that it belongs to.
    pub fn section(&self) -> Self {
        match self {
            Self::Broker(_) => Self::Brokers,
            Self::Topic(_) | Self::Records(_) | Self::Record(..) => Self::Topics,
            Self::Subject(_) => Self::Schemas,
            Self::Connector(_) => Self::Connect,
            Self::Principal(_) => Self::Principals,
            Self::Group(_) => Self::Groups,
            other => other.clone(),
        }
    }
}
