//! The flags that say which cluster a command is for, directly or through a bridge.

use std::{io, sync::Arc};

use clap::Args;
use kwire_shared::{bridge::Auth, client::sasl::Secret};
use reqwest::Url;

use super::{
    Stop,
    connection::{self, Connection},
};
use crate::{
    config::{Address, ClusterConfig, Services},
    native::Reach,
    remote::{Bridge, Remote},
    session::Session,
    upstream::{ConnectLink, ServiceLink},
};

#[derive(Args)]
pub struct Target {
    #[command(flatten)]
    connection: Connection,
    /// Go through the kwire at this URL, with the token in KWIRE_TOKEN. Its roles, masks and audit log apply
    #[arg(long, value_name = "URL", value_parser = bridge_url, help_heading = "Connection")]
    #[arg(conflicts_with_all = ["bootstrap", "command_config", "config", "map", "personal"])]
    via: Option<Url>,
}

/// The flags of a command that reads.
#[derive(Args)]
pub struct Reading {
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub target: Target,
}

fn bridge_url(text: &str) -> Result<Url, String> {
    let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    let url = text.parse().ok().filter(|url: &Url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    url.ok_or_else(|| "expected the console's address, such as https://ops.example.com/kafka/".into())
}

impl Target {
    pub async fn open(&self) -> Result<Session, Stop> {
        match &self.via {
            Some(url) => via(url, self.connection.cluster.as_deref()).await,
            None => {
                let (config, services) = self.connection.only()?;
                direct(config, services)
            }
        }
    }

    /// A second cluster: one of the same bridge or config file by its name, or else a plaintext one by its address.
    pub async fn open_other(&self, name: &str) -> Result<Session, Stop> {
        if name.contains(':') {
            let bootstrap = Address::list(name).map_err(Stop::Usage)?;
            return direct(
                ClusterConfig { name: name.into(), bootstrap, ..ClusterConfig::default() },
                Services::default(),
            );
        }
        match &self.via {
            Some(url) => via(url, Some(name)).await,
            None => {
                let (config, services) = self.connection.named(name)?;
                direct(config, services)
            }
        }
    }
}

fn direct(config: ClusterConfig, mut services: Services) -> Result<Session, Stop> {
    if config.auth() == Auth::Personal {
        return Err(personal(&config.name));
    }
    let connect =
        ConnectLink::all(services.connect.remove(&config.name).unwrap_or_default()).map_err(io::Error::other)?;
    let access = services.access.remove(&config.name).unwrap_or_default();
    let registry =
        config.registry.clone().map(|it| ServiceLink::new(it, access)).transpose().map_err(io::Error::other)?;
    let reach =
        Reach { cluster: connection::open(config, &mut services).into(), connect, registry: registry.map(Arc::new) };
    Ok(Session::direct(reach, services.formats.into()))
}

async fn via(url: &Url, name: Option<&str>) -> Result<Session, Stop> {
    let token =
        std::env::var("KWIRE_TOKEN").ok().map(|token| Secret::new(token.trim())).filter(|it| !it.reveal().is_empty());
    let is_local = url.host_str().is_some_and(|host| ["localhost", "127.0.0.1", "[::1]"].contains(&host));
    if token.is_some() && url.scheme() == "http" && !is_local {
        tracing::warn!("KWIRE_TOKEN crosses the network in the clear, since the URL is not https.");
    }
    let bridge = Bridge::new(url.clone(), token)?;
    let greeting = bridge.greeting().await?;
    let clusters = &greeting.welcome.listing.clusters;
    let names = Vec::from_iter(clusters.iter().map(|it| it.name.as_str())).join(", ");
    let cluster = match (name, clusters.as_slice()) {
        (_, []) => return Err(Stop::Usage("that bridge has no cluster for you".into())),
        (None, [only]) => only,
        (None, _) => return Err(Stop::Usage(format!("choose one with --cluster: {names}"))),
        (Some(name), all) => (all.iter().find(|it| it.name == name))
            .ok_or_else(|| Stop::Usage(format!("there is no cluster {name:?}. There are: {names}")))?,
    };
    if cluster.auth == Auth::Personal {
        return Err(personal(&cluster.name));
    }
    greeting.warnings.get(&cluster.name).into_iter().flatten().for_each(|warning| tracing::warn!("{warning}"));
    Ok(Session::via(Remote { bridge, cluster: cluster.name.clone() }, &greeting))
}

fn personal(name: &str) -> Stop {
    Stop::Usage(format!("{name} has personal sign-in: give your own credentials with --bootstrap and --command-config"))
}
