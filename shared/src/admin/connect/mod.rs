//! Kafka Connect: its connectors, their plugins and offsets, and the plans that change them.

mod configure;
mod connector;
mod control;
mod delete;
mod mirror;
mod offsets;
mod plugins;

use std::{collections::BTreeMap, fmt};

pub use configure::ConfigureConnector;
pub use connector::{Connector, Connects, Kind, State, Unit, root_cause};
pub use control::{Control, ControlConnector};
pub use delete::DeleteConnector;
pub use mirror::{Mirror, Mirrored};
pub use offsets::{Offset, OffsetsTo, SetConnectorOffsets, read_offsets};
pub use plugins::{Plugin, Setting, Validation, plugins, validate};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::command::curl;
use crate::{
    client::{Client, Error, HttpRequest},
    effect::{connect::fits_a_path, registry::Method},
    text::path_segment,
};

/// A connector's settings. As a bridge gives them, each secret is [`HIDDEN`](crate::effect::connect::HIDDEN).
pub type Config = BTreeMap<String, String>;

/// The setting that names a connector's plugin.
pub const CLASS: &str = "connector.class";

/// One connector of one Connect cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConnectorId {
    pub connect: String,
    pub name: String,
}

impl ConnectorId {
    /// From the names of the two.
    pub fn new(connect: impl Into<String>, name: impl Into<String>) -> Self {
        Self { connect: connect.into(), name: name.into() }
    }

    /// `rest` follows its name in the path.
    fn request(&self, method: Method, rest: &str) -> HttpRequest {
        HttpRequest::new(method, format!("connectors/{}{rest}", path_segment(&self.name))).to_connect(&self.connect)
    }

    async fn get<T: DeserializeOwned>(&self, client: &Client, rest: &str) -> Result<T, Error> {
        self.find(client, rest).await?.ok_or_else(|| self.absent())
    }

    /// `None` where the workers say that there is no such thing.
    async fn find<T: DeserializeOwned>(&self, client: &Client, rest: &str) -> Result<Option<T>, Error> {
        if !fits_a_path(&self.name) {
            return Err(Error::Invalid(format!("no URL can name a connector that is called {:?}", self.name)));
        }
        let reply = client.call(self.request(Method::Get, rest)).await?;
        if reply.code == Some(404) { Ok(None) } else { reply.json() }
    }

    fn absent(&self) -> Error {
        Error::Invalid(format!("there is no connector {} in {}", self.name, self.connect))
    }

    /// `None` if there is no such connector.
    async fn config(&self, client: &Client) -> Result<Option<Config>, Error> {
        Ok(self.find::<connector::Info>(client, "").await?.map(|info| info.settings()))
    }

    /// The topics that it has used since it was made, by the workers' own count.
    pub async fn active_topics(&self, client: &Client) -> Result<Vec<String>, Error> {
        #[derive(Deserialize)]
        struct Used {
            topics: Vec<String>,
        }
        let mut topics = Vec::from_iter(
            self.get::<BTreeMap<String, Used>>(client, "/topics").await?.into_values().flat_map(|it| it.topics),
        );
        topics.sort();
        Ok(topics)
    }
}

impl fmt::Display for ConnectorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

async fn get<T: DeserializeOwned>(client: &Client, connect: &str, path: &str) -> Result<T, Error> {
    client.call(HttpRequest::new(Method::Get, path).to_connect(connect)).await?.json()
}

async fn send(client: &Client, request: HttpRequest) -> Result<(), Error> {
    client.call(request).await?.json().map(|_: serde::de::IgnoredAny| ())
}

fn command(request: &HttpRequest) -> String {
    curl(request, "CONNECT", "application/json")
}

/// Whether the workers keep their sinks' groups in the Kafka cluster that the client speaks to.
pub async fn shares_cluster(client: &Client, connect: &str) -> Result<bool, Error> {
    #[derive(Deserialize)]
    struct About {
        kafka_cluster_id: Option<String>,
    }
    let (about, metadata) = futures::try_join!(get::<About>(client, connect, ""), client.metadata(Some(&[])))?;
    Ok(about.kafka_cluster_id == metadata.cluster_id)
}
