//! `kwire.toml`.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    ops::Range,
    path::{Path, PathBuf},
};

use kwire_shared::{
    client::sasl::{Credentials, Mechanism, Secret},
    text::line_of,
};
use serde::Deserialize;
use toml::{
    Spanned, Value,
    de::{DeTable, DeValue},
};

use super::{
    Address, ClusterConfig, ConnectConfigs, FileFormats, Hosting, Mapping, OAuth, RegistryAccess, Sasl, Services, Tls,
    error::ValueError,
    formats::FormatsTable,
    hosting::{self, RolesTable},
    read_store, read_text,
    registry::RegistryTable,
    sharing::{GrantTable, MaskTable, Sharing},
    stores::Store,
    watching::{self, Watching},
};

const FORMAT_VERSION: u32 = 1;

/// A `kwire.toml`, read and checked.
#[derive(Debug, Default)]
pub struct ConfigFile {
    pub listen: Option<SocketAddr>,
    /// In the order of the file.
    pub clusters: Vec<ClusterConfig>,
    pub hosting: Hosting,
}

impl ConfigFile {
    /// An error names the line and the key, and never quotes the line, which may hold a secret.
    pub fn read(path: &Path) -> Result<Self, String> {
        Self::read_whole(path).map(|(file, ..)| file)
    }

    pub(crate) fn read_whole(path: &Path) -> Result<(Self, Watching, Services), String> {
        let text = read_text(path).map_err(|error| error.to_string())?;
        parse(&text, &path.with_file_name("")).map_err(|Mistake(span, problem)| {
            let key = key_at(&text, span.start).map_or(String::new(), |key| format!(" {key}:"));
            format!("{}:{}:{key} {problem}", path.display(), line_of(&text, span.start))
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: Option<u32>,
    listen: Option<SocketAddr>,
    #[serde(default)]
    clusters: BTreeMap<Spanned<String>, Cluster>,
    public_url: Option<Spanned<String>>,
    #[serde(default)]
    trusted_proxies: Vec<Spanned<String>>,
    audit_log: Option<Spanned<PathBuf>>,
    metrics_token: Option<Spanned<Value>>,
    https: Option<hosting::HttpsTable>,
    sign_in: Option<hosting::SignInTable>,
    roles: Option<RolesTable>,
    #[serde(default)]
    limits: hosting::LimitsTable,
    store: Option<Spanned<watching::StoreTable>>,
    #[serde(default)]
    watch: watching::WatchTable,
    #[serde(default)]
    alerts: Vec<watching::AlertTable>,
    #[serde(default)]
    formats: Vec<FormatsTable>,
    #[serde(default)]
    grants: Vec<GrantTable>,
    #[serde(default)]
    masks: Vec<MaskTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a cluster's table, as in [clusters.NAME]")]
struct Cluster {
    bootstrap: Option<Spanned<Value>>,
    #[serde(default)]
    read_only: bool,
    #[serde(alias = "color")]
    colour: Option<Spanned<String>>,
    command_config: Option<Spanned<PathBuf>>,
    #[serde(default)]
    map: BTreeMap<Spanned<String>, String>,
    tls: Option<TlsTable>,
    sasl: Option<SaslTable>,
    registry: Option<RegistryTable>,
    #[serde(default)]
    connect: BTreeMap<Spanned<String>, RegistryTable>,
    #[serde(default)]
    metrics: bool,
    roles: Option<RolesTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, which may be empty: tls = {}")]
struct TlsTable {
    ca_file: Option<Spanned<PathBuf>>,
    ca_password: Option<Spanned<Value>>,
    cert_file: Option<Spanned<PathBuf>>,
    key_file: Option<Spanned<PathBuf>>,
    key_password: Option<Spanned<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a mechanism and credentials")]
struct SaslTable {
    #[serde(default)]
    mode: Mode,
    mechanism: Option<Spanned<String>>,
    username: Option<Spanned<Value>>,
    password: Option<Spanned<Value>>,
    token_url: Option<Spanned<Value>>,
    client_id: Option<Spanned<Value>>,
    client_secret: Option<Spanned<Value>>,
    scope: Option<Spanned<Value>>,
    #[serde(default)]
    extensions: BTreeMap<String, String>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Held,
    Personal,
}

/// The place in the file, and what is wrong there.
pub(super) struct Mistake(pub Range<usize>, pub String);

/// Blames an error on a place in the file.
pub(super) fn at<T, E: ToString>(place: &Spanned<T>) -> impl Fn(E) -> Mistake {
    |problem| Mistake(place.span(), problem.to_string())
}

fn parse(text: &str, folder: &Path) -> Result<(ConfigFile, Watching, Services), Mistake> {
    // The version comes first, since a later format's keys would be unknown ones.
    let table = DeTable::parse(text).ok();
    if let Some(version) = table.as_ref().and_then(|table| table.get_ref().get("version"))
        && version.get_ref().as_integer().is_some_and(|it| it.as_str() != FORMAT_VERSION.to_string())
    {
        return Err(at(version)(format!("this kwire reads version {FORMAT_VERSION} of the format")));
    }
    let document: Document =
        toml::from_str(text).map_err(|error| Mistake(error.span().unwrap_or(0..0), error.message().trim().into()))?;
    let mut clusters = Vec::from_iter(document.clusters);
    clusters.sort_by_key(|(name, _)| name.span().start);
    let connect = clusters.iter_mut().map(|(name, it)| Ok((name.get_ref().clone(), it.take_connect(folder)?)));
    let connect = connect.collect::<Result<_, _>>()?;
    let clusters = clusters.into_iter().map(|(name, cluster)| cluster.resolve(&name, folder));
    let (clusters, access): (Vec<_>, Vec<_>) = clusters.collect::<Result<_, _>>()?;
    let access = clusters.iter().map(|cluster| cluster.name.clone()).zip(access).collect();
    let sharing = Sharing::resolve(document.grants, document.masks)?;
    let services = Services { access, connect, sharing, formats: FileFormats::resolve(document.formats, folder)? };
    let hosting = Hosting {
        public_url: document.public_url.map(|url| url.get_ref().parse().map_err(at(&url))).transpose()?,
        trusted_proxies: document.trusted_proxies.iter().map(hosting::network).collect::<Result<_, _>>()?,
        audit_log: document.audit_log.map(|path| folder.join(path.get_ref())),
        metrics_token: document.metrics_token.map(|token| hosting::long_secret(&token, folder, 16)).transpose()?,
        https: document.https.map(|table| table.resolve(folder)).transpose()?,
        sign_in: document.sign_in.map(|table| table.resolve(folder)).transpose()?,
        roles: document.roles.map(hosting::roles).transpose()?.unwrap_or_default(),
        limits: document.limits.resolve()?,
    };
    let watching = watching::resolve(document.store, document.watch, document.alerts, folder)?;
    Ok((ConfigFile { listen: document.listen, clusters, hosting }, watching, services))
}

impl Cluster {
    fn take_connect(&mut self, folder: &Path) -> Result<ConnectConfigs, Mistake> {
        let resolve = |(name, table): (Spanned<String>, RegistryTable)| {
            check_name(&name)?;
            Ok((name.into_inner(), table.resolve(folder)?))
        };
        std::mem::take(&mut self.connect).into_iter().map(resolve).collect()
    }

    fn resolve(self, name: &Spanned<String>, folder: &Path) -> Result<(ClusterConfig, RegistryAccess), Mistake> {
        check_name(name)?;
        let personal = self.sasl.as_ref().is_some_and(|sasl| sasl.mode == Mode::Personal);
        let (mut config, mut access) = match &self.command_config {
            Some(file) => {
                ClusterConfig::from_properties_with_access(&folder.join(file.get_ref()), personal).map_err(at(file))?
            }
            None => Default::default(),
        };
        if let Some(bootstrap) = &self.bootstrap {
            let list = match bootstrap.get_ref() {
                Value::Array(items) => {
                    items.iter().map(Value::as_str).collect::<Option<Vec<_>>>().map(|it| it.join(","))
                }
                other => other.as_str().map(str::to_owned),
            };
            let list = list.ok_or_else(|| "expected \"HOST:PORT\", or a list of them".to_owned());
            config.bootstrap = list.and_then(|list| Address::list(&list)).map_err(at(bootstrap))?;
        }
        if config.bootstrap.is_empty() {
            return Err(at(name)("it needs bootstrap = \"HOST:PORT\""));
        }
        for (advertised, local) in &self.map {
            config.map.push(format!("{advertised}={local}").parse::<Mapping>().map_err(at(advertised))?);
        }
        if let Some(tls) = self.tls {
            config.tls = Some(tls.resolve(name, folder)?);
        }
        if let Some(sasl) = self.sasl {
            config.sasl = Some(sasl.resolve(name, folder)?);
        }
        if let Some((registry, own_access)) = self.registry.map(|table| table.resolve(folder)).transpose()? {
            (config.registry, access) = (Some(registry), own_access);
        }
        let colour = self.colour.map(|it| colour(it.get_ref()).map_err(at(&it))).transpose()?;
        let config = ClusterConfig {
            name: name.get_ref().clone(),
            read_only: self.read_only,
            colour,
            metrics: self.metrics,
            roles: self.roles.map(hosting::roles).transpose()?,
            ..config
        };
        Ok((config, access))
    }
}

fn check_name(name: &Spanned<String>) -> Result<(), Mistake> {
    let is_fit = name.get_ref().chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    match is_fit && name.get_ref().starts_with(|it: char| it.is_ascii_alphanumeric()) {
        true => Ok(()),
        false => Err(at(name)("a name goes into URLs: use letters, digits, '-', '_' and '.'")),
    }
}

impl TlsTable {
    fn resolve(self, cluster: &Spanned<String>, folder: &Path) -> Result<Tls, Mistake> {
        let store = |file: Option<Spanned<PathBuf>>, password: &Option<Spanned<Value>>| {
            let password = password.as_ref().map(|it| text(it, folder).map(Secret::new)).transpose()?;
            file.map(|file| read_store(&folder.join(file.get_ref()), password.as_ref()).map_err(at(&file))).transpose()
        };
        let own = [store(self.cert_file, &self.key_password)?, store(self.key_file, &self.key_password)?];
        let own = own.into_iter().flatten().reduce(Store::with);
        let tls = Tls::new(store(self.ca_file, &self.ca_password)?, own, rustls::DEFAULT_VERSIONS);
        tls.map_err(|problem| at(cluster)(format!("in tls, {problem}")))
    }
}

impl SaslTable {
    fn resolve(self, cluster: &Spanned<String>, folder: &Path) -> Result<Sasl, Mistake> {
        let mechanism =
            self.mechanism.as_ref().map(|it| it.get_ref().parse::<Mechanism>().map_err(at(it))).transpose()?;
        let for_passwords = [&self.username, &self.password];
        let for_oauth = [&self.token_url, &self.client_id, &self.client_secret, &self.scope];
        let forbid = |keys: &[&Option<Spanned<Value>>], why: &str| match keys.iter().copied().flatten().next() {
            Some(unused) => Err(at(unused)(format!("it is not used {why}"))),
            None => Ok(()),
        };
        if self.mode == Mode::Personal {
            forbid(
                &[&for_passwords[..], &for_oauth[..]].concat(),
                "with personal sign-in, where the bridge holds nothing",
            )?;
            return Ok(Sasl::Personal(mechanism));
        }
        let missing = || at(cluster)("sasl needs a mechanism, or mode = \"personal\"");
        let (mechanism, named) = mechanism.zip(self.mechanism.as_ref()).ok_or_else(missing)?;
        let needed = |value: &Option<Spanned<Value>>, key: &str| {
            text(value.as_ref().ok_or_else(|| at(named)(format!("{} needs {key}", mechanism.name())))?, folder)
        };
        if mechanism != Mechanism::OAuthBearer {
            forbid(&for_oauth, "without OAUTHBEARER")?;
            let (user, password) = (needed(&self.username, "username")?, needed(&self.password, "password")?);
            return Ok(Sasl::Password(
                Credentials::new(mechanism, user, Secret::new(password)).with_extensions(self.extensions),
            ));
        }
        forbid(&for_passwords, "with OAUTHBEARER")?;
        let oauth = OAuth {
            token_url: needed(&self.token_url, "token_url")?,
            client_id: needed(&self.client_id, "client_id")?,
            client_secret: Secret::new(needed(&self.client_secret, "client_secret")?),
            scope: self.scope.as_ref().map(|scope| text(scope, folder)).transpose()?,
            extensions: self.extensions,
        };
        oauth.checked().map(Sasl::OAuth).map_err(at(named))
    }
}

/// `"text"`, `{ env = "NAME" }` or `{ file = "PATH" }`.
pub(super) fn text(source: &Spanned<Value>, folder: &Path) -> Result<String, Mistake> {
    let only = source.get_ref().as_table().filter(|table| table.len() == 1).and_then(|table| table.iter().next());
    let found = match (source.get_ref(), only.map(|(key, value)| (key.as_str(), value))) {
        (Value::String(text), _) => Ok(text.clone()),
        (_, Some(("env", Value::String(name)))) => {
            std::env::var(name).map_err(|_| ValueError::UnsetVariable(name.clone()))
        }
        (_, Some(("file", Value::String(path)))) => {
            read_text(&folder.join(path)).map(|it| it.trim_end_matches('\n').into())
        }
        _ => Err(ValueError::NoSource),
    };
    found.and_then(|text| if text.is_empty() { Err(ValueError::Empty) } else { Ok(text) }).map_err(at(source))
}

fn colour(text: &str) -> Result<String, ValueError> {
    const NAMES: [&str; 9] = ["red", "orange", "gold", "green", "teal", "blue", "purple", "pink", "grey"];
    let colour = text.to_lowercase();
    let is_hex = |digits: &str| [3, 6].contains(&digits.len()) && digits.chars().all(|it| it.is_ascii_hexdigit());
    match NAMES.contains(&colour.as_str()) || colour.strip_prefix('#').is_some_and(is_hex) {
        true => Ok(colour),
        false => Err(ValueError::Colour(&NAMES)),
    }
}

/// The dotted key that an offset belongs to.
fn key_at(text: &str, offset: usize) -> Option<String> {
    fn within(table: &DeTable, offset: usize) -> Option<String> {
        table.iter().find_map(|(key, value)| {
            let inner = match value.get_ref() {
                DeValue::Table(inner) => within(inner, offset),
                DeValue::Array(items) => items.iter().find_map(|item| within(item.get_ref().as_table()?, offset)),
                _ => None,
            };
            let is_here = key.span().contains(&offset) || value.span().contains(&offset);
            inner.map(|inner| format!("{key}.{inner}")).or_else(|| is_here.then(|| key.to_string()))
        })
    }
    if let Ok(table) = DeTable::parse(text) {
        return within(table.get_ref(), offset);
    }
    // In broken TOML, only what looks like one of our keys is safe to repeat.
    let (key, _) = text.lines().nth(line_of(text, offset) - 1)?.split_once('=')?;
    key.trim().chars().all(|it| it.is_ascii_lowercase() || it == '_').then(|| key.trim().to_owned())
}
