//! The flags that say which cluster is meant, and how to reach it.

use std::path::PathBuf;

use clap::Args;

use super::Stop;
use crate::{
    config::{Address, ClusterConfig, ConfigFile, Mapping, Sasl, Services, Watching, WholeCluster},
    upstream::Cluster,
};

/// The flags of everything that reaches a cluster.
#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// Brokers to start from. This cluster is called "default"
    #[arg(long, alias = "bootstrap-server", value_name = "HOST:PORT,…")]
    bootstrap: Option<String>,
    /// Its security settings: a Java client.properties, or a kcat/librdkafka file
    #[arg(long, value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Hold no credentials for it: each person signs in to Kafka from the page
    #[arg(long)]
    personal: bool,
    /// Dial LOCAL where a broker advertises ADVERTISED, as in kafka:9092=localhost:19092. May be repeated
    #[arg(long, value_name = "ADVERTISED=LOCAL", value_delimiter = ',')]
    map: Vec<Mapping>,
    /// A kwire.toml that lists clusters
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use only this cluster of the kwire.toml, or of the bridge
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
}

impl Connection {
    pub fn all(&self) -> Result<(ConfigFile, Watching, Services), Stop> {
        if self.cluster.is_some() && self.config.is_none() {
            return Err(Stop::Usage("--cluster needs --config FILE".into()));
        }
        let read = self.config.as_deref().map(ConfigFile::read_whole).transpose();
        let (mut file, watching, mut services) = read.map_err(Stop::Usage)?.unwrap_or_default();
        if let Some(default) = self.default_cluster()? {
            if file.clusters.iter().any(|cluster| cluster.name == default.config.name) {
                return Err(Stop::Usage(
                    "the flags and the config file both describe a cluster called \"default\"".into(),
                ));
            }
            file.clusters.insert(0, services.take_in(default));
        }
        if let Some(name) = &self.cluster {
            let names = names(&file.clusters);
            file.clusters.retain(|cluster| cluster.name == *name);
            if file.clusters.is_empty() {
                return Err(Stop::Usage(format!("there is no cluster {name:?}. There are: {names}")));
            }
        }
        if !self.map.is_empty() {
            let is_meant = file.clusters.len() == 1 || self.bootstrap.is_some() || self.command_config.is_some();
            let unclear = || {
                Stop::Usage("--map is for one cluster: give --bootstrap or --cluster, or use map in the file".into())
            };
            file.clusters.first_mut().filter(|_| is_meant).ok_or_else(unclear)?.map.splice(..0, self.map.clone());
        }
        Ok((file, watching, services))
    }

    pub fn one(&self) -> Result<Cluster, Stop> {
        self.one_with_services().map(|(cluster, _)| cluster)
    }

    pub fn one_with_services(&self) -> Result<(Cluster, Services), Stop> {
        let (config, mut services) = self.only()?;
        Ok((open(config, &mut services), services))
    }

    /// Another cluster of the config file than the one that the flags choose.
    pub fn named(&self, name: &str) -> Result<(ClusterConfig, Services), Stop> {
        if self.config.is_none() {
            return Err(Stop::Usage(format!(
                "{name:?} is not HOST:PORT, and a cluster's name needs --config or --via"
            )));
        }
        let (config, cluster) = (self.config.clone(), Some(name.into()));
        Self { config, cluster, bootstrap: None, command_config: None, personal: false, map: Vec::new() }.only()
    }

    pub fn only(&self) -> Result<(ClusterConfig, Services), Stop> {
        let (file, _, services) = self.all()?;
        match <[_; 1]>::try_from(file.clusters) {
            Ok([only]) => Ok((only, services)),
            Err(none) if none.is_empty() => Err(Stop::Usage("give --bootstrap HOST:PORT, or --config FILE".into())),
            Err(many) => Err(Stop::Usage(format!("choose one with --cluster: {}", names(&many)))),
        }
    }

    fn default_cluster(&self) -> Result<Option<WholeCluster>, Stop> {
        let mut whole = match (&self.command_config, &self.bootstrap) {
            (Some(path), _) => WholeCluster::from_properties(path, self.personal).map_err(Stop::Usage)?,
            (None, Some(_)) => {
                let sasl = self.personal.then_some(Sasl::Personal(None));
                WholeCluster { config: ClusterConfig { sasl, ..ClusterConfig::default() }, ..WholeCluster::default() }
            }
            (None, None) if self.personal => {
                return Err(Stop::Usage("--personal needs --bootstrap. In a file, use mode = \"personal\"".into()));
            }
            (None, None) => return Ok(None),
        };
        let cluster = &mut whole.config;
        if let Some(list) = &self.bootstrap {
            cluster.bootstrap =
                Address::list(list).map_err(|problem| Stop::Usage(format!("--bootstrap: {problem}")))?;
        }
        if cluster.bootstrap.is_empty() {
            let advice = "give --bootstrap HOST:PORT, since the --command-config file has no bootstrap.servers";
            return Err(Stop::Usage(advice.into()));
        }
        cluster.name = "default".into();
        Ok(Some(whole))
    }
}

/// The way into a cluster. What is weak about it is said at once.
pub fn open(config: ClusterConfig, services: &mut Services) -> Cluster {
    let extras = services.extras.remove(&config.name).unwrap_or_default();
    if let Some(warning) = extras.warning() {
        tracing::warn!(cluster = config.name, "{warning}");
    }
    Cluster::with(config, extras)
}

fn names(clusters: &[ClusterConfig]) -> String {
    clusters.iter().map(|cluster| cluster.name.as_str()).collect::<Vec<_>>().join(", ")
}
