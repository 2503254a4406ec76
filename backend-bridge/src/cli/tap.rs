//! `kwire tap`.

use std::{
    fs::File,
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
};

use clap::Args;
use kwire_shared::{bridge::Auth, lab::Session};

use super::{
    Finished, Stop,
    connection::Connection,
    serve::{bind, listen_address},
};
use crate::{
    config::Hosting,
    server::{self, Guard},
    tap,
};

#[derive(Args)]
pub struct Tap {
    /// The loopback port for the client to bootstrap from, in plaintext. Brokers get the free ports after it
    #[arg(long, value_name = "N")]
    port: u16,
    /// Where on loopback to serve the lab [default: 127.0.0.1:8080, or any free port]
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    listen: Option<SocketAddr>,
    /// Also write the conversation to a new session file, with secrets masked
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    log: super::log::Log,
}

impl Tap {
    pub async fn run(self) -> Finished {
        self.log.start();
        let (cluster, services) = self.connection.one_with_services()?;
        if cluster.auth() == Auth::Personal {
            return Err(Stop::Usage(
                "tap signs in for the client, so it needs credentials and not personal sign-in".into(),
            ));
        }
        let local = |port: u16| bind((Ipv4Addr::LOCALHOST, port).into());
        let clients = local(self.port).await?;
        let pages = match self.listen {
            Some(address) if !address.ip().is_loopback() => {
                return Err(Stop::Usage("tap listens on loopback alone".into()));
            }
            Some(address) => bind(address).await?,
            None => match local(8080).await {
                Ok(listener) => listener,
                Err(_) => local(0).await?,
            },
        };
        let create = |path: &PathBuf| {
            let created =
                File::create_new(path).and_then(|mut file| writeln!(file, "{}", Session::first_line()).map(|()| file));
            created.map_err(|error| Stop::Usage(format!("cannot create {}: {error}", path.display())))
        };
        let cluster = Arc::new(cluster);
        let tap = tap::Tap::start(clients, cluster.clone(), self.save.as_ref().map(create).transpose()?)?;
        let _ = writeln!(
            io::stdout(),
            "Point the client at {}, and watch at http://{}/lab",
            tap.address,
            pages.local_addr()?
        );
        Ok(server::serve(pages, vec![cluster], services, Hosting::default(), Guard::default(), Some(tap), None).await?)
    }
}
