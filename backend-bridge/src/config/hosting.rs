//! The parts of `kwire.toml` that are about serving a team.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use hyper::{Uri, header::HeaderName};
use ipnet::IpNet;
use kwire_shared::{bridge::Role, client::sasl::Secret, units, wire::MAX_FRAME_BYTES};
use rustls::{ServerConfig, pki_types::CertificateDer};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::{
    ClusterConfig, Sharing, check_url,
    file::{Mistake, at, text},
    read_store,
    stores::Store,
};

pub(crate) const USUAL_SCOPE: &str = "openid email profile";

/// How the bridge is served, apart from its clusters.
#[derive(Debug, Default)]
pub struct Hosting {
    pub public_url: Option<PublicUrl>,
    pub trusted_proxies: Vec<IpNet>,
    pub audit_log: Option<PathBuf>,
    pub metrics_token: Option<Secret>,
    pub https: Option<Arc<ServerConfig>>,
    pub sign_in: Option<SignIn>,
    pub roles: Roles,
    pub limits: Limits,
}

/// Where people's browsers find the bridge.
#[derive(Clone, Debug)]
pub struct PublicUrl {
    /// As a browser sends it: in lower case, and without the scheme's own port.
    pub origin: String,
    /// Begins and ends with a slash.
    pub base: String,
}

/// How people sign in to the bridge.
#[derive(Debug)]
pub struct SignIn {
    pub method: Method,
    /// Seals the cookies. Without one, each start makes its own.
    pub key: Option<Secret>,
    pub session_ms: i64,
}

/// Who vouches for a person.
#[derive(Debug)]
pub enum Method {
    Oidc(Oidc),
    Proxy(Proxy),
    Local(BTreeMap<String, LocalUser>),
}

/// An OpenID Connect provider, and this bridge as its client.
#[derive(Clone, Debug)]
pub struct Oidc {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub scope: String,
    pub user_claim: String,
    pub groups_claim: String,
    pub authorities: Vec<CertificateDer<'static>>,
}

/// The headers in which a trusted proxy names the person.
#[derive(Debug)]
pub struct Proxy {
    pub user_header: HeaderName,
    pub groups_header: Option<HeaderName>,
}

/// Somebody who is listed in the config file.
#[derive(Debug)]
pub struct LocalUser {
    pub hash: Secret,
    pub groups: Vec<String>,
}

/// Who has each role: `user:NAME`, `group:NAME`, or `*` for all who sign in.
pub type Roles = BTreeMap<Role, Vec<String>>;

/// What sockets may take of the bridge.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub sockets_per_user: usize,
    pub request_bytes: usize,
    pub buffered_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { sockets_per_user: 256, request_bytes: MAX_FRAME_BYTES, buffered_bytes: 512 << 20 }
    }
}

impl Hosting {
    /// The path under which the console is served, with a slash at its end.
    pub fn base(&self) -> &str {
        self.public_url.as_ref().map_or("/", |url| &url.base)
    }

    /// Whether browsers reach the bridge by HTTPS.
    pub fn is_secure(&self) -> bool {
        self.https.is_some() || self.public_url.as_ref().is_some_and(|url| url.origin.starts_with("https:"))
    }

    /// Whether a peer is one of the trusted proxies.
    pub fn trusts(&self, peer: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|network| network.contains(&peer.to_canonical()))
    }

    /// Finds settings that would leave the bridge open, or shut, by mistake.
    pub fn check(&self, clusters: &[ClusterConfig]) -> Result<(), &'static str> {
        self.check_with(clusters, &Sharing::default())
    }

    /// Whether anybody whom an OIDC provider signs in gets a role.
    pub(crate) fn admits_all_of_a_provider(&self, clusters: &[ClusterConfig], sharing: &Sharing) -> bool {
        let roles = clusters.iter().flat_map(|it| it.roles.as_ref().unwrap_or(&self.roles).values());
        let mut holders = roles.chain(sharing.grants.iter().map(|grant| &grant.to)).flatten();
        matches!(self.sign_in, Some(SignIn { method: Method::Oidc(_), .. })) && holders.any(|it| it == "*")
    }

    pub(crate) fn check_with(&self, clusters: &[ClusterConfig], sharing: &Sharing) -> Result<(), &'static str> {
        let has_roles = !self.roles.is_empty() || clusters.iter().any(|cluster| cluster.roles.is_some());
        Err(match self.sign_in.as_ref().map(|sign_in| &sign_in.method) {
            None if has_roles => "roles are given, but without [sign_in] everybody would be an admin",
            None if sharing.holders().next().is_some() => "grants, and exceptions to masks, need [sign_in]",
            Some(_) if !has_roles && sharing.grants.is_empty() => {
                "[sign_in] needs [roles], or nobody could see a cluster"
            }
            Some(Method::Oidc(_)) if self.public_url.is_none() => {
                "OIDC needs public_url, which the provider sends people back to"
            }
            Some(Method::Proxy(_)) if self.trusted_proxies.is_empty() => {
                "sign-in by a proxy needs trusted_proxies, or anybody could send its header"
            }
            Some(_) if self.metrics_token.is_none() && clusters.iter().any(|cluster| cluster.metrics) => {
                "with [sign_in], metrics need metrics_token"
            }
            _ => return Ok(()),
        })
    }
}

impl FromStr for PublicUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        check_url(text).map_err(|error| error.to_string())?;
        let uri: Uri = text.parse().map_err(|_| "this is not a URL")?;
        let (scheme, path) = (uri.scheme_str().unwrap_or(""), uri.path().trim_end_matches('/'));
        let is_plain =
            path.chars().all(|it| it.is_ascii_alphanumeric() || "/-_.~".contains(it)) && !path.contains("//");
        if uri.query().is_some() || !is_plain {
            return Err("its path has only letters, digits and -_.~, and it has no query".into());
        }
        let port = uri.port_u16().filter(|&port| port != if scheme == "https" { 443 } else { 80 });
        let origin = format!(
            "{scheme}://{}{}",
            uri.host().unwrap_or("").to_lowercase(),
            port.map_or(String::new(), |port| format!(":{port}"))
        );
        Ok(Self { origin, base: format!("{path}/") })
    }
}

pub(super) fn network(text: &Spanned<String>) -> Result<IpNet, Mistake> {
    let network = text.get_ref().parse().or_else(|_| text.get_ref().parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| at(text)("expected an IP address, or a network such as 10.0.0.0/8"))
}

pub(super) fn long_secret(source: &Spanned<Value>, folder: &Path, least: usize) -> Result<Secret, Mistake> {
    let secret = Some(text(source, folder)?).filter(|secret| secret.len() >= least);
    secret
        .map(Secret::new)
        .ok_or_else(|| at(source)(format!("it needs at least {least} characters: openssl rand -hex 32 makes one")))
}

pub(super) type RolesTable = BTreeMap<Role, Vec<Spanned<String>>>;

pub(super) fn holder(who: Spanned<String>) -> Result<String, Mistake> {
    match who.get_ref().split_once(':') {
        Some(("user" | "group", name)) if !name.is_empty() => Ok(who.into_inner()),
        None if who.get_ref() == "*" => Ok(who.into_inner()),
        _ => Err(at(&who)("expected \"user:NAME\", \"group:NAME\" or \"*\"")),
    }
}

pub(super) fn roles(table: RolesTable) -> Result<Roles, Mistake> {
    table.into_iter().map(|(role, all)| Ok((role, all.into_iter().map(holder).collect::<Result<_, _>>()?))).collect()
}

pub(super) fn store(file: &Spanned<PathBuf>, folder: &Path, password: Option<&Secret>) -> Result<Store, Mistake> {
    read_store(&folder.join(file.get_ref()), password).map_err(at(file))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a cert_file")]
pub(super) struct HttpsTable {
    cert_file: Spanned<PathBuf>,
    key_file: Option<Spanned<PathBuf>>,
    key_password: Option<Spanned<Value>>,
}

impl HttpsTable {
    pub fn resolve(self, folder: &Path) -> Result<Arc<ServerConfig>, Mistake> {
        let password = self.key_password.map(|it| text(&it, folder).map(Secret::new)).transpose()?;
        let key = self.key_file.map(|file| store(&file, folder, password.as_ref())).transpose()?.unwrap_or_default();
        let Store { certificates, key } = store(&self.cert_file, folder, password.as_ref())?.with(key);
        let key = key.ok_or_else(|| at(&self.cert_file)("the certificate has no private key with it"))?;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds wherever Rust does")]
        let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = builder
            .with_safe_default_protocol_versions()
            .and_then(|it| it.with_no_client_auth().with_single_cert(certificates, key));
        config
            .map(Arc::new)
            .map_err(|error| at(&self.cert_file)(format!("the certificate and its key cannot be used: {error}")))
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LimitsTable {
    sockets_per_user: Option<std::num::NonZeroUsize>,
    request_bytes: Option<Spanned<String>>,
    buffered_bytes: Option<Spanned<String>>,
}

impl LimitsTable {
    pub fn resolve(self) -> Result<Limits, Mistake> {
        let size = |given: Option<Spanned<String>>, usual: usize| {
            given.map_or(Ok(usual), |text| {
                let bytes = units::parse_size(text.get_ref()).map_err(at(&text))?;
                usize::try_from(bytes)
                    .ok()
                    .filter(|&bytes| bytes >= 1 << 20)
                    .ok_or_else(|| at(&text)("it is at least 1 MiB"))
            })
        };
        let usual = Limits::default();
        Ok(Limits {
            sockets_per_user: self.sockets_per_user.map_or(usual.sockets_per_user, usize::from),
            request_bytes: size(self.request_bytes, usual.request_bytes)?.min(MAX_FRAME_BYTES),
            buffered_bytes: size(self.buffered_bytes, usual.buffered_bytes)?,
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with oidc, proxy or users")]
pub(super) struct SignInTable {
    key: Option<Spanned<Value>>,
    session: Option<Spanned<String>>,
    oidc: Option<OidcTable>,
    proxy: Option<ProxyTable>,
    #[serde(default)]
    users: BTreeMap<String, UserTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OidcTable {
    issuer: Spanned<String>,
    client_id: Spanned<Value>,
    client_secret: Option<Spanned<Value>>,
    scope: Option<String>,
    user_claim: Option<String>,
    groups_claim: Option<String>,
    ca_file: Option<Spanned<PathBuf>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProxyTable {
    user_header: Spanned<String>,
    groups_header: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a password_hash")]
struct UserTable {
    password_hash: Spanned<Value>,
    #[serde(default)]
    groups: Vec<String>,
}

impl SignInTable {
    pub fn resolve(self, folder: &Path) -> Result<SignIn, Mistake> {
        let header =
            |name: &Spanned<String>| name.get_ref().parse().map_err(|_| at(name)("this is not a header's name"));
        let user = |(name, UserTable { password_hash, groups })| {
            let hash = text(&password_hash, folder)?;
            match argon2::PasswordHash::new(&hash)
                .is_ok_and(|it| it.algorithm.as_str().starts_with("argon2") && it.hash.is_some())
            {
                true => Ok((name, LocalUser { hash: Secret::new(hash), groups })),
                false => Err(at(&password_hash)("expected an argon2 hash, as kwire hash-password prints")),
            }
        };
        let method = match (self.oidc, self.proxy, self.users.is_empty()) {
            (Some(oidc), None, true) => Method::Oidc(oidc.resolve(folder)?),
            (None, Some(it), true) => Method::Proxy(Proxy {
                user_header: header(&it.user_header)?,
                groups_header: it.groups_header.as_ref().map(header).transpose()?,
            }),
            (None, None, false) => Method::Local(self.users.into_iter().map(user).collect::<Result<_, _>>()?),
            _ => return Err(Mistake(0..0, "[sign_in] takes exactly one of oidc, proxy and users".into())),
        };
        let session = |text: Spanned<String>| match units::parse_duration(text.get_ref()).map_err(at(&text))? {
            ms @ 1000..=31_536_000_000 => Ok(ms),
            _ => Err(at(&text)("a session lasts from a second to a year")),
        };
        Ok(SignIn {
            method,
            key: self.key.map(|key| long_secret(&key, folder, 32)).transpose()?,
            session_ms: self.session.map_or(Ok(8 * 3_600_000), session)?,
        })
    }
}

impl OidcTable {
    fn resolve(self, folder: &Path) -> Result<Oidc, Mistake> {
        check_url(self.issuer.get_ref()).map_err(at(&self.issuer))?;
        Ok(Oidc {
            issuer: self.issuer.into_inner(),
            client_id: text(&self.client_id, folder)?,
            client_secret: self.client_secret.map(|it| text(&it, folder).map(Secret::new)).transpose()?,
            scope: self.scope.unwrap_or_else(|| USUAL_SCOPE.into()),
            user_claim: self.user_claim.unwrap_or_else(|| "email".into()),
            groups_claim: self.groups_claim.unwrap_or_else(|| "groups".into()),
            authorities: self
                .ca_file
                .map(|file| store(&file, folder, None))
                .transpose()?
                .unwrap_or_default()
                .certificates,
        })
    }
}
