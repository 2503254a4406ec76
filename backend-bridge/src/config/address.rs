//! Brokers' addresses, and the mappings that replace them.

use std::{fmt, str::FromStr};

use kwire_shared::{client::Broker, units::printable};

/// A host and a port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// Without the brackets of an IPv6 address.
    pub host: String,
    pub port: u16,
}

/// Where to dial in place of an address that a broker advertises.
#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    pub advertised: Address,
    pub local: Address,
}

impl Address {
    /// Reads addresses with commas between. As in librdkafka, one without a port has 9092.
    pub fn list(text: &str) -> Result<Vec<Self>, String> {
        let addresses = text.split([',', ' ', '\t']).filter(|part| !part.is_empty());
        let addresses = addresses.map(with_usual_port).collect::<Result<Vec<_>, _>>()?;
        if addresses.is_empty() { Err("expected at least one HOST:PORT".into()) } else { Ok(addresses) }
    }

    /// Where a broker says that it is.
    pub fn of(broker: &Broker) -> Self {
        Self { host: broker.host.to_lowercase(), port: broker.port.try_into().unwrap_or(0) }
    }

    /// A trailing dot is for DNS alone: certificates and SNI have none.
    pub fn name(&self) -> &str {
        self.host.strip_suffix('.').unwrap_or(&self.host)
    }

    /// Whether both name the same host and port.
    pub fn is(&self, other: &Self) -> bool {
        (self.name(), self.port) == (other.name(), other.port)
    }
}

fn with_usual_port(text: &str) -> Result<Address, String> {
    let bare = text.split_once("://").map_or(text, |(_, bare)| bare);
    let has_port = bare.contains(':') && !bare.ends_with(']');
    // A number alone is a port that lacks its host.
    if has_port || bare.parse::<u32>().is_ok() { text.parse() } else { format!("{text}:9092").parse() }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('@') {
            return Err("an address is HOST:PORT, and holds no credentials".into());
        }
        // Java's client takes, and ignores, a listener's name in front.
        let bare = text.trim().split_once("://").map_or(text.trim(), |(_, bare)| bare);
        let (host, port) = bare.rsplit_once(':').ok_or_else(|| format!("{text:?} has no port: expected HOST:PORT"))?;
        let port = port.parse().ok().filter(|&port| port > 0).ok_or_else(|| format!("{text:?} has no valid port"))?;
        let ipv6 = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let is_name = !host.is_empty() && host.chars().all(|it| it.is_ascii_alphanumeric() || ".-_".contains(it));
        if !is_name && ipv6.is_none_or(|ip| ip.parse::<std::net::Ipv6Addr>().is_err()) {
            return Err(format!("{text:?} has no valid host: expected a name, an IPv4 address or [an IPv6 address]"));
        }
        Ok(Self { host: ipv6.unwrap_or(host).to_lowercase(), port })
    }
}

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (advertised, local) =
            text.split_once('=').ok_or("expected ADVERTISED=LOCAL, as in kafka:9092=localhost:19092")?;
        Ok(Self { advertised: advertised.parse()?, local: local.parse()? })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = (printable(&self.host), self.port);
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}
