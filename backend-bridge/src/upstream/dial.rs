//! From an address to a connection that is signed in: the steps that `kwire doctor` reports.

use std::{fmt, net::SocketAddr, time::Duration};

use futures::{FutureExt, future::select_ok};
use kwire_shared::{
    client::{Cause, Ceiling, Metadata, Supported, handshake},
    units::{self, some_of},
};
use rustls::pki_types::ServerName;
use tokio::{
    net::{TcpStream, lookup_host},
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_rustls::TlsConnector;

use super::{
    Cluster, Failure, Socket, Step,
    login::{Attempt, Signer},
    socket::Conversation,
};
use crate::config::{Address, Mapping, Sasl};

const DIAL_TIMEOUT: Duration = Duration::from_secs(8);
/// For a ticket or a token, which may take several requests or a command.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(20);

/// The name that TLS verifies, and the address that is dialled for it.
pub struct Route {
    pub name: Address,
    pub local: Address,
}

/// A connection that has been through its handshake.
pub struct Greeted {
    pub socket: Socket,
    /// Unknown with personal sign-in, where the bridge says nothing itself.
    pub supported: Option<Supported>,
    pub metadata: Option<Metadata>,
    pub expires: Option<Instant>,
}

/// Each step that went well, with what it found.
pub type Passed = Vec<(Step, String)>;

impl Route {
    /// The way to an address that a broker advertises, through any mapping for it.
    pub fn advertised(address: &Address, map: &[Mapping]) -> Self {
        let local = map.iter().find(|it| it.advertised.is(address)).map_or(address, |it| &it.local);
        Self { name: address.clone(), local: local.clone() }
    }

    /// A bootstrap address may be either side of a mapping.
    pub fn bootstrap(address: &Address, map: &[Mapping]) -> Self {
        match map.iter().find(|it| it.local.is(address)) {
            Some(mapping) => Self { name: mapping.advertised.clone(), local: address.clone() },
            None => Self::advertised(address, map),
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name == self.local { self.name.fmt(f) } else { write!(f, "{} (mapped to {})", self.name, self.local) }
    }
}

impl Cluster {
    /// Dials one address and goes through the handshake, noting each step that passes.
    pub async fn greet(&self, route: &Route, passed: &mut Passed) -> Result<Greeted, Failure> {
        let mut deadline = Instant::now() + DIAL_TIMEOUT;
        let socket = self.open(route, deadline, passed).await?;
        // A broker takes one ApiVersions request before SASL, and with personal sign-in that is the browser's.
        if let Some(Sasl::Personal(_)) = self.config.sasl {
            return Ok(Greeted { socket, supported: None, metadata: None, expires: None });
        }
        let mut line = Conversation::new(socket);
        let supported = self.negotiate(&mut line, deadline, passed).await?;
        let mut expires = None;
        if let Some(signer) = &self.signer {
            expires = self.sign_in(signer, route, &mut line, &supported, passed).await?;
            deadline = Instant::now() + DIAL_TIMEOUT;
        }
        let metadata = (in_time(Step::Metadata, deadline, handshake::identify(&mut line, &supported)).await?)
            .map_err(|error| Failure::of_request(Step::Metadata, error, line.broken.take(), self.auth()))?;
        let id = metadata.cluster_id.as_deref().unwrap_or("without an id");
        passed.push((Step::Metadata, format!("cluster {id}, {}", units::plural(metadata.brokers.len(), "broker"))));
        Ok(Greeted { socket: line.socket, supported: Some(supported), metadata: Some(metadata), expires })
    }

    /// Gives the end of the session, if the broker sets one.
    async fn sign_in(
        &self,
        signer: &Signer,
        route: &Route,
        line: &mut Conversation,
        supported: &Supported,
        passed: &mut Passed,
    ) -> Result<Option<Instant>, Failure> {
        let Ok(attempt) = timeout(LOGIN_TIMEOUT, signer.prepare(route)).await else {
            let message = format!("the credentials did not come within {} s", LOGIN_TIMEOUT.as_secs());
            return Err(
                Failure::new(Step::Sasl, Cause::Network, message).fix("Check the way to the KDC or the provider.")
            );
        };
        let (Attempt { steps, who, advice }, started) = (attempt?, Instant::now());
        let mechanism = steps.mechanism();
        let lifetime =
            match in_time(Step::Sasl, started + DIAL_TIMEOUT, handshake::sign_in_by(line, supported, steps)).await? {
                Ok(lifetime) => lifetime,
                Err(error) => {
                    signer.forget().await;
                    return Err(Failure::of_sign_in(error, line.broken.take(), advice));
                }
            };
        let lasting = lifetime.map_or(String::new(), |it| format!(", for {}", units::duration(it.as_millis() as i64)));
        passed.push((Step::Sasl, format!("signed in with {mechanism} as {who}{lasting}")));
        Ok(lifetime.and_then(|lifetime| started.checked_add(lifetime)))
    }

    /// The mechanisms that a listener has, which it tells to anybody who asks for one that it lacks.
    pub async fn mechanisms(&self, socket: Socket, passed: &mut Passed) -> Result<Vec<String>, Failure> {
        let (mut line, deadline) = (Conversation::new(socket), Instant::now() + DIAL_TIMEOUT);
        let supported = self.negotiate(&mut line, deadline, passed).await?;
        (in_time(Step::Sasl, deadline, handshake::mechanisms(&mut line, &supported)).await?)
            .map_err(|error| Failure::of_request(Step::Sasl, error, line.broken.take(), self.auth()))
    }

    async fn negotiate(
        &self,
        line: &mut Conversation,
        deadline: Instant,
        passed: &mut Passed,
    ) -> Result<Supported, Failure> {
        let supported =
            (in_time(Step::ApiVersions, deadline, handshake::negotiate(line, Ceiling::default())).await?)
                .map_err(|error| Failure::of_request(Step::ApiVersions, error, line.broken.take(), self.auth()))?;
        passed.push((Step::ApiVersions, units::plural(supported.apis.len(), "API")));
        Ok(supported)
    }

    async fn open(&self, route: &Route, deadline: Instant, passed: &mut Passed) -> Result<Socket, Failure> {
        let Address { host, port } = &route.local;
        let found = in_time(Step::Dns, deadline, lookup_host((host.as_str(), *port))).await?;
        let addresses: Vec<SocketAddr> = found.into_iter().flatten().collect();
        if addresses.is_empty() {
            let failure = Failure::new(Step::Dns, Cause::Network, format!("the name {host} does not resolve"));
            return Err(
                failure.fix("Check its spelling, and whether it needs a VPN or is known only inside a container.")
            );
        }
        passed.push((Step::Dns, some_of(addresses.iter().map(SocketAddr::ip))));

        let staggered = (0..).zip(&addresses).map(|(index, &address)| {
            async move {
                if index > 0 {
                    sleep(Duration::from_millis(100) * index).await;
                }
                TcpStream::connect(address).await.map(|tcp| (tcp, address))
            }
            .boxed()
        });
        let ((tcp, address), _) = in_time(Step::Tcp, deadline, select_ok(staggered)).await?.map_err(|error| {
            let failure = Failure::new(Step::Tcp, Cause::Network, format!("cannot connect: {error}"));
            failure.fix("Check that the broker is running, and that this port is its listener's and is published.")
        })?;
        let _ = tcp.set_nodelay(true);
        passed.push((Step::Tcp, format!("connected to {address}")));

        let Some(tls) = &self.config.tls else { return Ok(Box::new(tcp)) };
        let name = route.name.name();
        let server = ServerName::try_from(name.to_owned())
            .map_err(|_| Failure::new(Step::Tls, Cause::Tls, format!("no certificate can be for the name {name}")))?;
        let secured = in_time(Step::Tls, deadline, TlsConnector::from(tls.client.clone()).connect(server, tcp)).await?;
        let secured = secured.map_err(|error| Failure::of_tls(&error, name))?;
        let named = if self.warning.is_none() { format!(", and is for {name}") } else { String::new() };
        passed.push((Step::Tls, format!("the certificate is trusted{named}")));
        Ok(Box::new(secured))
    }
}

async fn in_time<T>(step: Step, deadline: Instant, work: impl Future<Output = T>) -> Result<T, Failure> {
    timeout_at(deadline, work).await.map_err(|_| {
        let message = format!("no answer to {} within {} s", step.name(), DIAL_TIMEOUT.as_secs());
        Failure::new(step, Cause::Network, message).fix(match step {
            Step::Dns | Step::Tcp => "Check firewalls, security groups and the VPN.",
            _ => "The broker may be starting or overloaded, or this may not be a Kafka port.",
        })
    })
}
