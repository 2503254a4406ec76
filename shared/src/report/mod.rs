//! What the command line and an assistant are told of a cluster. Its JSON is public, and is only ever added to.

mod groups;
mod topics;

pub use groups::{GroupDetail, GroupSummary, describe_group, list_groups};
use serde::Serialize;
pub use topics::{TopicDetail, TopicSummary, describe_topic, list_topics};

use crate::{
    admin::{acls::Binding, cluster, configs, log_dirs, offsets::Total},
    client::{Client, Error},
    schema::ConfigResource,
    wire::is_secret_config,
};

macro_rules! reports {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        #[non_exhaustive]
        $item
    )*};
}
use reports;

/// What was found, and how far that is the whole.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Read<T> {
    #[serde(skip)]
    pub found: T,
    /// What failed to be read.
    pub gaps: Vec<String>,
    /// What these rights do not show.
    pub notes: Vec<String>,
}

reports! {
    /// A broker that is up, or that is down and still has replicas.
    pub struct BrokerSummary {
        pub id: i32,
        /// `None` while it is down.
        pub address: Option<String>,
        pub rack: Option<String>,
        pub is_controller: bool,
        pub leaders: i64,
        pub replicas: i64,
        pub bytes: Option<i64>,
    }

    /// How many offsets a group is behind.
    pub struct Lag {
        pub lag: Option<i64>,
        /// Whether some of it could not be read.
        pub may_lag_more: bool,
    }

    /// One ACL, in Kafka's words.
    pub struct Acl {
        pub principal: String,
        pub permission: String,
        pub operation: String,
        pub resource: String,
        pub name: String,
        pub pattern: String,
        pub host: String,
    }

    /// One config, and where its value comes from.
    pub struct Setting {
        pub name: String,
        /// `None` for a secret too.
        pub value: Option<String>,
        pub source: String,
        pub is_override: bool,
    }
}

impl<T> Read<T> {
    /// With nothing missing.
    pub fn whole(found: T) -> Self {
        Self { found, gaps: Vec::new(), notes: Vec::new() }
    }

    /// A refusal is how things are meant to be, and any other error is a fault.
    fn lacks(&mut self, what: impl std::fmt::Display, error: &Error) {
        let is_meant = error.is_denied() || matches!(error, Error::Refused(_) | Error::Unsupported { .. });
        let list = if is_meant { &mut self.notes } else { &mut self.gaps };
        list.push(format!("{what}: {error}"));
    }

    fn with<U>(self, found: U) -> Read<U> {
        Read { found, gaps: self.gaps, notes: self.notes }
    }
}

/// In order of id.
pub async fn list_brokers(client: &Client) -> Result<Read<Vec<BrokerSummary>>, Error> {
    let (metadata, mut read) = (client.metadata(None).await?, Read::whole(()));
    let (disks, controller) =
        futures::join!(log_dirs::disks(client, &metadata, None), cluster::controller(client, &metadata));
    let controller = controller.map_err(|error| read.lacks("the controller is not known", &error)).ok();
    let controller = controller.map(
        |(cluster::Controller::Quorum(id) | cluster::Controller::ZooKeeper(id) | cluster::Controller::Reported(id))| id,
    );
    let mut ids = cluster::absent_brokers(&metadata);
    ids.extend(metadata.brokers.iter().map(|broker| broker.id));
    let summary = |id: i32| {
        let (broker, (leaders, replicas)) =
            (metadata.brokers.iter().find(|it| it.id == id), cluster::load(&metadata, id));
        let size = disks.of_broker(id);
        if let (Some(_), Some(error)) = (broker, &size.error) {
            read.lacks(format!("the size of broker {id} is not known"), error);
        }
        BrokerSummary {
            id,
            address: broker.map(|it| it.address()),
            rack: broker.and_then(|it| it.rack.clone()),
            is_controller: controller == Some(id),
            leaders,
            replicas,
            bytes: size.sum.filter(|_| size.error.is_none()),
        }
    };
    let brokers = ids.into_iter().map(summary).collect();
    Ok(read.with(brokers))
}

/// Of a topic, a broker or a group.
pub async fn settings(client: &Client, kind: ConfigResource, name: &str) -> Result<Vec<Setting>, Error> {
    let setting = |config: configs::Config| Setting {
        value: config.value.filter(|_| !is_secret_config(&config.name)),
        source: config.source.to_string(),
        is_override: config.source == configs::own_source(kind, name),
        name: config.name,
    };
    Ok(configs::describe(client, kind, name).await?.into_iter().map(setting).collect())
}

impl Lag {
    fn of(total: &Total) -> Self {
        Self { lag: total.sum, may_lag_more: total.error.is_some() }
    }
}

impl std::fmt::Display for Lag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.lag {
            Some(lag) => write!(f, "{}{lag}", if self.may_lag_more { "≥" } else { "" }),
            None => f.write_str("-"),
        }
    }
}

impl From<Binding> for Acl {
    fn from(it: Binding) -> Self {
        Self {
            principal: it.principal,
            permission: it.permission.to_string(),
            operation: it.operation.to_string(),
            resource: it.resource_type.to_string(),
            name: it.resource_name,
            pattern: it.pattern_type.to_string(),
            host: it.host,
        }
    }
}
