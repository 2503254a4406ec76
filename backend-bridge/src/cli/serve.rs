//! `kwire` with no subcommand, which serves the console.

use std::{
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    sync::Arc,
};

use clap::Args;
use kwire_shared::bridge::Auth;
use tokio::net::TcpListener;

use super::{
    Finished, Stop,
    connection::{self, Connection},
    log::Log,
};
use crate::{
    audit_log,
    config::{ClusterConfig, ConfigFile, PublicUrl, StorePlace, Watching},
    server::{self, Guard, Origin},
    store::Store,
    watch::Watch,
};

#[derive(Args)]
pub struct Serve {
    /// Where to serve the console [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    listen: Option<SocketAddr>,
    /// Refuse every frame that could change a cluster
    #[arg(long)]
    read_only: bool,
    /// Also accept pages from this origin, such as `trunk serve` or a host name of this machine. May be repeated
    #[arg(long, value_name = "URL")]
    allow_origin: Vec<Origin>,
    /// Listen beyond loopback, although anyone who reaches the port gets the bridge's access to Kafka
    #[arg(long)]
    insecure_no_sign_in: bool,
    /// Where browsers find the console, such as https://ops.example.com/kafka/ behind a proxy
    #[arg(long, value_name = "URL")]
    public_url: Option<PublicUrl>,
    /// Put every cluster's offsets, lag and findings in /metrics
    #[arg(long)]
    metrics: bool,
    /// Keep watch with no page open, and keep history, the timeline and the team's plans in this folder
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    log: Log,
}

impl Serve {
    pub async fn run(self) -> Finished {
        self.log.start();
        let (ConfigFile { listen, mut clusters, mut hosting }, watching, mut services) = self.connection.all()?;
        let address = self.listen.or(listen).unwrap_or((Ipv4Addr::LOCALHOST, 8080).into());
        hosting.public_url = self.public_url.or(hosting.public_url);
        for cluster in &mut clusters {
            cluster.read_only |= self.read_only;
            cluster.metrics |= self.metrics;
            if cluster.metrics && cluster.auth() == Auth::Personal {
                return Err(Stop::Usage(format!(
                    "{} has personal sign-in, so the bridge cannot read its metrics",
                    cluster.name
                )));
            }
        }
        hosting.check_with(&clusters, &services.sharing).map_err(|problem| Stop::Usage(problem.into()))?;
        if hosting.admits_all_of_a_provider(&clusters, &services.sharing) {
            tracing::warn!(
                "A role is given to \"*\", which is anybody whom the OIDC provider signs in. With a public one, such as Google, that is everybody. Name a group in its place."
            );
        }
        for idle in services.sharing.idle(&Vec::from_iter(clusters.iter().map(|it| it.name.as_str()))) {
            tracing::warn!("{idle} is for none of the clusters, so it does nothing.");
        }
        let is_exposed = !address.ip().is_loopback();
        if is_exposed && hosting.sign_in.is_none() && !self.insecure_no_sign_in {
            return Err(Stop::Usage(format!(
                "{address} is open to other machines, and no sign-in is set up. Add [sign_in] to the config file, listen on 127.0.0.1, or accept that with --insecure-no-sign-in"
            )));
        }
        if let Some(path) = &hosting.audit_log {
            audit_log::open(path)
                .map_err(|error| Stop::Usage(format!("cannot write the audit log {}: {error}", path.display())))?;
        }
        let listener = bind(address).await?;
        let is_https = hosting.https.is_some();
        let own_url = format!("http{}://{}", if is_https { "s" } else { "" }, listener.local_addr()?);
        let console_url =
            hosting.public_url.as_ref().map_or(format!("{own_url}/"), |url| url.origin.clone() + &url.base);
        if is_exposed && hosting.public_url.is_none() && !watching.alerts.is_empty() {
            tracing::warn!("Alerts will link to {console_url}. Set public_url to where people find the console.");
        }
        let watch = open_watch(self.data_dir, watching, &clusters, console_url).await?;
        if clusters.is_empty() {
            tracing::warn!(
                "No cluster is given, so only the lab and the lessons work. Give one with --bootstrap HOST:PORT."
            );
        }
        if is_exposed && hosting.sign_in.is_some() && !hosting.is_secure() {
            tracing::warn!(
                "Passwords and cookies will cross the network in the clear: set [https], or an https public_url."
            );
        }
        let _ = writeln!(io::stdout(), "kwire is at {own_url}");
        let origins = self
            .allow_origin
            .into_iter()
            .chain(hosting.public_url.iter().filter_map(|url| url.origin.parse().ok()))
            .collect();
        let guard = Guard { is_exposed: is_exposed && hosting.public_url.is_none(), is_https, origins };
        let clusters = clusters.into_iter().map(|config| Arc::new(connection::open(config, &mut services))).collect();
        Ok(server::serve(listener, clusters, services, hosting, guard, None, watch).await?)
    }
}

async fn open_watch(
    data_dir: Option<PathBuf>,
    mut watching: Watching,
    clusters: &[ClusterConfig],
    console_url: String,
) -> Result<Option<Watch>, Stop> {
    let usage = |problem: &str| Err(Stop::Usage(problem.into()));
    let place = match (data_dir, watching.store.take()) {
        (Some(_), Some(_)) => return usage("--data-dir and [store] both name a store. Keep one of them"),
        (Some(folder), None) => StorePlace::Folder(folder),
        (None, Some(place)) => place,
        (None, None) if watching.alerts.is_empty() => return Ok(None),
        (None, None) => return usage("[[alerts]] need a store: give --data-dir DIR, or [store] in the config file"),
    };
    let store = Store::open(place).await.map_err(|error| Stop::Usage(format!("the store cannot be used: {error}")))?;
    let watch = Watch::new(store, watching, clusters, console_url)?;
    for alert in watch.settings.alerts.iter().filter(|it| !watch.watched().any(|name| it.clusters.admit(name))) {
        tracing::warn!(receiver = alert.name, "Its clusters match none that is watched, so it will be sent nothing.");
    }
    Ok(Some(watch))
}

pub async fn bind(address: SocketAddr) -> Result<TcpListener, Stop> {
    TcpListener::bind(address).await.map_err(|error| Stop::Usage(format!("cannot listen on {address}: {error}")))
}

pub fn listen_address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().map_err(|error| format!("expected HOST:PORT or a port ({error})"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the name has no address".into())
}
