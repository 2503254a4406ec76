//! How to reach each cluster, from flags, `kwire.toml` and client property files.

mod address;
mod assertion;
mod error;
mod file;
mod formats;
mod hosting;
mod jaas;
mod login;
mod properties;
mod registry;
mod sasl_table;
mod sharing;
mod stores;
mod tls;
mod verifier;
mod watching;

use std::{collections::BTreeMap, fs, io::Read, path::Path};

pub use address::{Address, Mapping};
pub(crate) use assertion::jwt_start;
pub use file::ConfigFile;
pub(crate) use formats::FileFormats;
pub(crate) use hosting::USUAL_SCOPE;
pub use hosting::{Hosting, Limits, LocalUser, Method, Oidc, Proxy, PublicUrl, Roles, SignIn};
use kwire_shared::{
    bridge::{Auth, ClusterInfo},
    client::sasl::{Credentials, Mechanism, Secret},
};
pub(crate) use login::{
    AWS_MSK_IAM, Aws, ClientProof, Extras, GSSAPI, Grant, Kerberos, Login, TicketCache, TokenRequest, TokenSource,
};
pub(crate) use registry::RegistryAccess;
pub(crate) use sharing::Sharing;
pub use tls::Tls;
pub(crate) use watching::{Alert, AlertFormat, Globs, Matter, StorePlace, Watching};

use self::error::ValueError;

/// One cluster: how to reach it, and what is allowed on it.
#[derive(Clone, Debug, Default)]
pub struct ClusterConfig {
    pub name: String,
    pub bootstrap: Vec<Address>,
    pub map: Vec<Mapping>,
    pub read_only: bool,
    pub colour: Option<String>,
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
    pub registry: Option<Registry>,
    /// Whether `/metrics` has its offsets, lag and findings.
    pub metrics: bool,
    /// In place of the bridge's own.
    pub roles: Option<Roles>,
}

/// What else is set: the services beside Kafka, and grants and masks.
#[derive(Debug, Default)]
pub(crate) struct Services {
    /// By cluster.
    pub access: BTreeMap<String, RegistryAccess>,
    pub formats: FileFormats,
    /// By cluster.
    pub connect: BTreeMap<String, ConnectConfigs>,
    pub sharing: Sharing,
    /// By cluster.
    pub extras: BTreeMap<String, Extras>,
}

/// All that a client file or a cluster's table says.
#[derive(Default)]
pub(crate) struct WholeCluster {
    pub config: ClusterConfig,
    pub access: RegistryAccess,
    pub extras: Extras,
}

/// Dropping the way to sign in would leave a config that looks whole.
const BEYOND_CLUSTER_CONFIG: &str = "a ClusterConfig cannot hold this way to sign in, which only the kwire command has";

impl Services {
    /// Keeps what a [`ClusterConfig`] has no field for, and gives the rest back.
    pub fn take_in(&mut self, WholeCluster { config, access, extras }: WholeCluster) -> ClusterConfig {
        self.access.insert(config.name.clone(), access);
        self.extras.insert(config.name.clone(), extras);
        config
    }
}

/// A cluster's Connect clusters by name. Each is reached as a registry is.
pub(crate) type ConnectConfigs = BTreeMap<String, (Registry, RegistryAccess)>;

/// A schema registry with Confluent's API.
#[derive(Clone, Debug)]
pub struct Registry {
    pub url: String,
    /// The whole value of the Authorization header.
    pub authorization: Option<Secret>,
    pub authorities: Vec<rustls::pki_types::CertificateDer<'static>>,
}

/// How a connection signs in to a broker.
#[derive(Clone, Debug, PartialEq)]
pub enum Sasl {
    Password(Credentials),
    OAuth(OAuth),
    /// With the mechanism to offer first.
    Personal(Option<Mechanism>),
}

/// OAuth's client credentials grant.
#[derive(Clone, Debug, PartialEq)]
pub struct OAuth {
    pub token_url: String,
    pub client_id: String,
    pub client_secret: Secret,
    pub scope: Option<String>,
    pub extensions: BTreeMap<String, String>,
}

impl ClusterConfig {
    /// Reads a Java `client.properties` or a librdkafka file. With `personal`, its credentials are left unread.
    pub fn from_properties(path: &Path, personal: bool) -> Result<Self, String> {
        let WholeCluster { config, extras, .. } = WholeCluster::from_properties(path, personal)?;
        if extras.login.is_some() { Err(format!("{}: {BEYOND_CLUSTER_CONFIG}", path.display())) } else { Ok(config) }
    }

    /// Who signs in to the brokers, if anybody.
    pub fn auth(&self) -> Auth {
        match self.sasl {
            None => Auth::None,
            Some(Sasl::Personal(_)) => Auth::Personal,
            Some(_) => Auth::Held,
        }
    }

    /// All that a browser is told.
    pub fn info(&self) -> ClusterInfo {
        ClusterInfo {
            name: self.name.clone(),
            read_only: self.read_only,
            colour: self.colour.clone(),
            auth: self.auth(),
            mechanism: if let Some(Sasl::Personal(Some(it))) = self.sasl { Some(it.name().into()) } else { None },
            tls: self.tls.is_some(),
            registry: self.registry.is_some(),
        }
    }
}

impl WholeCluster {
    pub fn from_properties(path: &Path, personal: bool) -> Result<Self, String> {
        let text = kwire_shared::text::decode(&read_bytes(path).map_err(|error| error.to_string())?);
        properties::read(&text, path, personal).map_err(|problem| format!("{}{problem}", path.display()))
    }
}

impl OAuth {
    fn checked(self) -> Result<Self, ValueError> {
        check_url(&self.token_url).map(|()| self)
    }
}

fn check_extensions(extensions: &BTreeMap<String, String>) -> Result<(), ValueError> {
    let is_sound = |(key, value): (&String, &String)| {
        key != "auth" && !key.is_empty() && key.chars().all(|it| it.is_ascii_alphabetic()) && !value.contains('\x01')
    };
    match extensions.iter().find(|&extension| !is_sound(extension)) {
        Some((key, _)) => Err(ValueError::Extension(key.clone())),
        None => Ok(()),
    }
}

fn check_url(url: &str) -> Result<(), ValueError> {
    let uri = url.parse::<hyper::Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    match uri.and_then(|uri| uri.into_parts().authority) {
        Some(authority) if !authority.as_str().contains('@') => Ok(()),
        _ => Err(ValueError::Url),
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, ValueError> {
    const LIMIT: u64 = 16 << 20;
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(LIMIT + 1).read_to_end(&mut bytes));
    match read.map_err(|error| ValueError::Unreadable(path.into(), error))? as u64 {
        ..=LIMIT => Ok(bytes),
        _ => Err(ValueError::TooLarge(path.into())),
    }
}

fn read_text(path: &Path) -> Result<String, ValueError> {
    kwire_shared::text::read(&read_bytes(path)?).map_err(|error| ValueError::NotText(path.into(), error.to_string()))
}

fn read_store(path: &Path, password: Option<&Secret>) -> Result<stores::Store, ValueError> {
    Ok(stores::Store::read(&read_bytes(path)?, password, None)?)
}
