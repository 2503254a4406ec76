//! `kwire.toml`.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    ops::Range,
    path::{Path, PathBuf},
};

use kwire_shared::{client::sasl::Secret, text::line_of};
use serde::Deserialize;
use toml::{
    Spanned, Value,
    de::{DeTable, DeValue},
};

use super::{
    Address, BEYOND_CLUSTER_CONFIG, ClusterConfig, ConnectConfigs, FileFormats, Hosting, Mapping, Services, Tls,
    WholeCluster,
    error::ValueError,
    formats::FormatsTable,
    hosting::{self, RolesTable},
    read_store, read_text,
    registry::RegistryTable,
    sasl_table::SaslTable,
    sharing::{GrantTable, MaskTable, Sharing},
    stores::Store,
    tls::TlsOptions,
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
        let (file, _, services) = Self::read_whole(path)?;
        match services.extras.iter().find(|(_, extras)| extras.login.is_some()) {
            Some((name, _)) => Err(format!("{}: clusters.{name}: {BEYOND_CLUSTER_CONFIG}", path.display())),
            None => Ok(file),
        }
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

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, which may be empty: tls = {}")]
struct TlsTable {
    ca_file: Option<Spanned<PathBuf>>,
    ca_password: Option<Spanned<Value>>,
    cert_file: Option<Spanned<PathBuf>>,
    key_file: Option<Spanned<PathBuf>>,
    key_password: Option<Spanned<Value>>,
    check_host_name: Option<bool>,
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
    let clusters = clusters.collect::<Result<Vec<_>, _>>()?;
    let sharing = Sharing::resolve(document.grants, document.masks)?;
    let formats = FileFormats::resolve(document.formats, folder)?;
    let mut services = Services { connect, sharing, formats, ..Services::default() };
    let clusters = clusters.into_iter().map(|cluster| services.take_in(cluster)).collect();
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

    fn resolve(mut self, name: &Spanned<String>, folder: &Path) -> Result<WholeCluster, Mistake> {
        check_name(name)?;
        let personal = self.sasl.as_ref().map(SaslTable::is_personal).transpose()?.unwrap_or(false);
        let WholeCluster { mut config, mut access, mut extras } = match &self.command_config {
            Some(file) => WholeCluster::from_properties(&folder.join(file.get_ref()), personal).map_err(at(file))?,
            None => WholeCluster::default(),
        };
        // A connection string says all that there is to say: Event Hubs has one port, with TLS.
        if let Some(address) = self.sasl.as_ref().map(|sasl| sasl.event_hubs(folder)).transpose()?.flatten() {
            config.bootstrap = vec![address];
            self.tls.get_or_insert_default();
        }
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
            extras.names_unchecked_by = (tls.check_host_name == Some(false)).then(|| "check_host_name = false".into());
            config.tls = Some(tls.resolve(name, folder)?);
        }
        if let Some(sasl) = self.sasl {
            (config.sasl, extras.login) = sasl.resolve(name, folder)?.split();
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
        Ok(WholeCluster { config, access, extras })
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
        let options = TlsOptions { checks_name: self.check_host_name.unwrap_or(true), ..TlsOptions::default() };
        let tls = Tls::with(store(self.ca_file, &self.ca_password)?, own, options);
        tls.map_err(|problem| at(cluster)(format!("in tls, {problem}")))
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
