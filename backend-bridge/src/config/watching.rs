//! The parts of `kwire.toml` that are about the store, the watcher and its alerts.

use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use kwire_shared::{client::sasl::Secret, health::Severity, units};
use rustls::pki_types::CertificateDer;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio_postgres::config::{Host, SslMode};
use toml::{Spanned, Value};
use wildmatch::WildMatch;

use super::{
    Tls, check_url,
    file::{Mistake, at, text},
    hosting::store,
};

const MINUTE_MS: i64 = 60_000;
const DAY_MS: i64 = 86_400_000;

#[derive(Debug)]
pub struct Watching {
    pub store: Option<StorePlace>,
    pub interval_ms: i64,
    pub keep_ms: i64,
    pub alerts: Vec<Alert>,
}

#[derive(Clone, Debug)]
pub enum StorePlace {
    Folder(PathBuf),
    /// Its `Debug` hides the password.
    Postgres(Box<tokio_postgres::Config>, Option<Tls>),
}

/// One receiver of alerts, and what it is sent.
#[derive(Debug)]
pub struct Alert {
    /// Made from its URL and format, so that what it was told still holds when the file is put in another order.
    pub id: String,
    pub name: String,
    pub url: Secret,
    pub authorization: Option<Secret>,
    pub authorities: Vec<CertificateDer<'static>>,
    pub format: AlertFormat,
    pub severity: Severity,
    pub after_ms: i64,
    pub clusters: Globs,
    pub rules: Globs,
    pub subjects: Globs,
    pub send: Vec<Matter>,
}

/// What a receiver can be told of.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Matter {
    Findings,
    Proposals,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AlertFormat {
    #[default]
    Json,
    Slack,
    Alertmanager,
}

/// Patterns with `*` and `?`. Where there are none, everything matches.
#[derive(Debug, Default)]
pub struct Globs(pub Vec<WildMatch>);

impl Default for Watching {
    fn default() -> Self {
        Self { store: None, interval_ms: 15_000, keep_ms: 35 * DAY_MS, alerts: Vec::new() }
    }
}

impl AlertFormat {
    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Slack => "slack",
            Self::Alertmanager => "alertmanager",
        }
    }
}

impl Globs {
    pub fn admit(&self, text: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|glob| glob.matches(text))
    }

    pub(super) fn read(list: Option<Spanned<Vec<String>>>) -> Result<Self, Mistake> {
        match list {
            Some(list) if list.get_ref().is_empty() => Err(at(&list)("an empty list matches nothing: leave it out")),
            list => Ok(Self(list.iter().flat_map(Spanned::get_ref).map(|glob| WildMatch::new(glob)).collect())),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a url or a dir")]
pub(super) struct StoreTable {
    url: Option<Spanned<Value>>,
    ca_file: Option<Spanned<PathBuf>>,
    dir: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with interval and keep")]
pub(super) struct WatchTable {
    interval: Option<Spanned<String>>,
    keep: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a url, as in [[alerts]]")]
pub(super) struct AlertTable {
    name: Option<String>,
    url: Spanned<Value>,
    authorization: Option<Spanned<Value>>,
    ca_file: Option<Spanned<PathBuf>>,
    #[serde(default)]
    format: AlertFormat,
    severity: Option<Severity>,
    after: Option<Spanned<String>>,
    clusters: Option<Spanned<Vec<String>>>,
    rules: Option<Spanned<Vec<String>>>,
    subjects: Option<Spanned<Vec<String>>>,
    send: Option<Spanned<Vec<Matter>>>,
}

pub(super) fn resolve(
    store: Option<Spanned<StoreTable>>,
    watch: WatchTable,
    alerts: Vec<AlertTable>,
    folder: &Path,
) -> Result<Watching, Mistake> {
    let usual = Watching::default();
    let alerts = alerts.into_iter().enumerate().map(|(place, table)| table.resolve(place + 1, folder));
    Ok(Watching {
        store: store.map(|table| StoreTable::resolve(&table, folder)).transpose()?,
        interval_ms: duration(watch.interval, 1000..=2 * MINUTE_MS)?.unwrap_or(usual.interval_ms),
        keep_ms: duration(watch.keep, 60 * MINUTE_MS..=3650 * DAY_MS)?.unwrap_or(usual.keep_ms),
        alerts: alerts.collect::<Result<_, _>>()?,
    })
}

fn duration(given: Option<Spanned<String>>, allowed: RangeInclusive<i64>) -> Result<Option<i64>, Mistake> {
    let Some(text) = given else { return Ok(None) };
    let ms = units::parse_duration(text.get_ref()).map_err(at(&text))?;
    if ms != 0 && !text.get_ref().trim_end().ends_with(char::is_alphabetic) {
        return Err(at(&text)("give it a unit, as in 30s, 5m or 7d"));
    }
    let [least, most] = [*allowed.start(), *allowed.end()].map(units::duration);
    allowed.contains(&ms).then_some(Some(ms)).ok_or_else(|| at(&text)(format!("it is from {least} to {most}")))
}

impl StoreTable {
    fn resolve(table: &Spanned<Self>, folder: &Path) -> Result<StorePlace, Mistake> {
        let (url, ca_file) = match table.get_ref() {
            Self { url: None, ca_file: None, dir: Some(dir) } => return Ok(StorePlace::Folder(folder.join(dir))),
            Self { url: Some(url), ca_file, dir: None } => (url, ca_file),
            _ => return Err(at(table)("give it either url, for PostgreSQL, or dir, for SQLite")),
        };
        let trusted = ca_file.as_ref().map(|file| store(file, folder, None));
        let mut config = postgres(&text(url, folder)?).map_err(at(url))?;
        let is_local = |host: &Host| match host {
            Host::Tcp(name) => name == "localhost" || name.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback()),
            #[cfg(unix)]
            Host::Unix(_) => true,
        };
        // A server on this machine usually has a certificate that nobody signed.
        if config.get_ssl_mode() == SslMode::Prefer && trusted.is_none() && config.get_hosts().iter().all(is_local) {
            config.ssl_mode(SslMode::Disable);
        }
        let tls = match config.get_ssl_mode() {
            SslMode::Disable => None,
            _ => Some(Tls::new(trusted.transpose()?, None, rustls::DEFAULT_VERSIONS).map_err(at(url))?),
        };
        Ok(StorePlace::Postgres(Box::new(config), tls))
    }
}

/// The error never quotes the URL, which has a password.
fn postgres(url: &str) -> Result<tokio_postgres::Config, String> {
    const EXPECTED: &str = "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE";
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(format!("{EXPECTED}. For SQLite, give dir in its place"));
    }
    // The certificate and its name are verified whenever there is TLS, so these are what "require" does here.
    let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
    let config = url.parse::<tokio_postgres::Config>().map_err(|error| match std::error::Error::source(&error) {
        Some(cause) => format!("{EXPECTED}: {cause}"),
        None => EXPECTED.into(),
    })?;
    if config.get_hosts().is_empty() { Err(format!("{EXPECTED}: it has no host")) } else { Ok(config) }
}

impl AlertTable {
    fn resolve(self, number: usize, folder: &Path) -> Result<Alert, Mistake> {
        let mut url = text(&self.url, folder)?.trim().to_owned();
        check_url(&url).map_err(at(&self.url))?;
        let has_path = url.parse::<hyper::Uri>().is_ok_and(|uri| uri.path() != "/" || uri.query().is_some());
        if self.format == AlertFormat::Alertmanager && !has_path {
            url = format!("{}/api/v2/alerts", url.trim_end_matches('/'));
        }
        let header = |source: &Spanned<Value>| {
            let value = text(source, folder)?;
            hyper::header::HeaderValue::from_str(&value).map_err(|_| at(source)("a header is one line of text"))?;
            Ok(Secret::new(value))
        };
        let read = |file: &Spanned<PathBuf>| store(file, folder, None);
        // A slip here would mean silence, which nobody notices.
        if let Some(list) = &self.rules
            && let Some(glob) = list.get_ref().iter().find(|glob| !names_a_rule(glob))
        {
            let all = Vec::from_iter(kwire_shared::health::rules()).join(", ");
            return Err(at(list)(format!("{glob:?} matches no rule. There are: {all}")));
        }
        let send = match self.send {
            Some(list) if list.get_ref().is_empty() => return Err(at(&list)("it would be sent nothing")),
            Some(list) if self.format == AlertFormat::Alertmanager && list.get_ref().contains(&Matter::Proposals) => {
                return Err(at(&list)("Alertmanager takes only findings"));
            }
            list => list.map_or(vec![Matter::Findings], Spanned::into_inner),
        };
        Ok(Alert {
            send,
            id: hex::encode(&Sha256::digest(format!("{} {url}", self.format.name()))[..8]),
            name: self.name.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("Alert {number}")),
            url: Secret::new(url),
            authorization: self.authorization.as_ref().map(header).transpose()?,
            authorities: self.ca_file.as_ref().map(read).transpose()?.unwrap_or_default().certificates,
            format: self.format,
            severity: self.severity.unwrap_or(Severity::Warning),
            after_ms: duration(self.after, 0..=7 * DAY_MS)?.unwrap_or(MINUTE_MS),
            clusters: Globs::read(self.clusters)?,
            rules: Globs::read(self.rules)?,
            subjects: Globs::read(self.subjects)?,
        })
    }
}

fn names_a_rule(glob: &str) -> bool {
    kwire_shared::health::rules().any(|rule| WildMatch::new(glob).matches(rule))
}
