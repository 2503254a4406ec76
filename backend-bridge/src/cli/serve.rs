use std::{
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    sync::Arc,
};

use clap::Args;
use tokio::net::TcpListener;

use super::{Finished, Stop, connection::Connection, note};
use crate::{
    config::ClusterConfig,
    server::{self, Guard, Origin},
    upstream::Cluster,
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
    #[command(flatten)]
    connection: Connection,
}

impl Serve {
    pub async fn run(self) -> Finished {
        let file = self.connection.all()?;
        let address = self.listen.or(file.listen).unwrap_or((Ipv4Addr::LOCALHOST, 8080).into());
        let is_exposed = !address.ip().is_loopback();
        if is_exposed && !self.insecure_no_sign_in {
            return Err(Stop::Usage(format!(
                "{address} is open to other machines, and kwire has no sign-in of its own. \
                 Listen on 127.0.0.1, or accept that with --insecure-no-sign-in"
            )));
        }
        let listener = bind(address).await?;
        if file.clusters.is_empty() {
            note("No cluster is given, so only the lab and the lessons work. Give one with --bootstrap HOST:PORT.");
        }
        let _ = writeln!(io::stdout(), "kwire is at http://{}", listener.local_addr()?);
        let clusters = (file.clusters.into_iter()).map(|config| {
            Arc::new(Cluster::new(ClusterConfig { read_only: config.read_only || self.read_only, ..config }))
        });
        Ok(server::serve(listener, clusters.collect(), Guard { is_exposed, origins: self.allow_origin }, None).await?)
    }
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
