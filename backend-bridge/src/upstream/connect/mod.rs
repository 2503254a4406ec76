//! The bridge's way into one Kafka Connect cluster. Workers give secrets out in the clear, and none gets past this.

mod kept;
mod reply;
mod secrets;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use kwire_shared::{
    admin::connect::{CLASS, Config},
    effect::{
        connect::{Endpoint, HIDDEN, Purpose},
        registry::Method,
    },
    text::path_segment,
};
use reqwest::StatusCode;
use serde_json::{Value, json};

pub use self::reply::Failure;
use self::secrets::{Secrets, Types};
use super::service::{Manner, ServiceLink};
use crate::{
    config::ConnectConfigs,
    http::{self, Unreachable},
};

/// A change waits for a rebalance, and a plugin's check for its database. A page waits for 30 s.
const WRITE_PATIENCE: Duration = Duration::from_secs(25);
const MAX_REPLY_BYTES: usize = 64 << 20;
/// How long a plugin's types are remembered, and how long that it could not be asked.
const TYPES_LAST: Duration = Duration::from_secs(600);
const FAILURE_LASTS: Duration = Duration::from_secs(10);

/// A Kafka cluster's Connect clusters, by name.
pub type ConnectLinks = Arc<BTreeMap<String, ConnectLink>>;

/// The settings of the type `PASSWORD`, or `None` if the workers did not say.
type Passwords = Option<Arc<Vec<String>>>;

pub struct ConnectLink {
    /// As a sentence names it.
    who: String,
    link: ServiceLink,
    /// By class, each with the time until which it holds.
    passwords: Mutex<BTreeMap<String, (Instant, Passwords)>>,
    /// By connector. A trace can outlast the config whose secret it quotes.
    secrets: Mutex<BTreeMap<String, Secrets>>,
}

/// A request that has been checked, with its kept secrets put back.
pub struct Prepared {
    method: Method,
    endpoint: Endpoint,
    body: Option<Value>,
    secrets: Secrets,
    /// The body, with its secrets hidden.
    pub shown: Option<Value>,
    pub connector: Option<String>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn bad(why: impl Into<String>) -> Failure {
    Failure::new(StatusCode::BAD_REQUEST, why)
}

impl ConnectLink {
    pub fn all(configs: ConnectConfigs) -> Result<ConnectLinks, Unreachable> {
        let link = |(name, (address, access)): (String, _)| {
            let (who, link) = (format!("the Connect cluster {name}"), ServiceLink::new(address, access)?);
            Ok((name, Self { who, link, passwords: Mutex::default(), secrets: Mutex::default() }))
        };
        configs.into_iter().map(link).collect::<Result<_, _>>().map(Arc::new)
    }

    pub fn is_read_only(&self) -> bool {
        self.link.access.read_only
    }

    /// It changes nothing.
    pub async fn prepare(&self, method: Method, endpoint: Endpoint, body: Option<Value>) -> Result<Prepared, Failure> {
        let (purpose, connector) = (endpoint.purpose, endpoint.connector.clone());
        let mut prepared =
            Prepared { method, endpoint, body: None, secrets: Secrets::default(), shown: None, connector };
        let checked = async {
            // A proxy that decodes a path would take such a name to another connector, or another endpoint.
            if let Some(name) = prepared.connector.as_ref().filter(|name| name.contains(['/', '\\', '%', ';'])) {
                self.stored(name).await?;
            }
            match purpose {
                _ if purpose.sends_config() => self.prepare_config(&mut prepared, body.unwrap_or_default()).await,
                Purpose::AlterOffsets if body.as_ref().is_some_and(|it| it.to_string().contains(HIDDEN)) => {
                    Err(bad(format!("an offset with {HIDDEN} in it can only be reset")))
                }
                Purpose::AlterOffsets => {
                    prepared.secrets = self.secrets_of(prepared.connector.as_deref().unwrap_or("")).await?;
                    (prepared.body, prepared.shown) = (body.clone(), body);
                    prepared.shown.iter_mut().for_each(|it| reply::scrub_all(it, &prepared.secrets));
                    Ok(())
                }
                _ => Ok(()),
            }
        };
        checked.await.map_err(|failure| if purpose.writes() { failure.before_sending() } else { failure })?;
        Ok(prepared)
    }

    async fn prepare_config(&self, prepared: &mut Prepared, body: Value) -> Result<(), Failure> {
        let purpose = prepared.endpoint.purpose;
        let given = if purpose == Purpose::Create { &body["config"] } else { &body };
        let sent = reply::config_of(given).ok_or_else(|| bad("a config is a JSON object of texts"))?;
        let name = prepared.connector.clone().or(body["name"].as_str().map(String::from)).or(sent.get("name").cloned());
        let (types, keeps) = (self.types(&sent).await, sent.values().any(|value| value.contains(HIDDEN)));
        let stored =
            match name.as_ref().filter(|_| purpose == Purpose::Configure || (keeps && purpose != Purpose::Create)) {
                Some(name) => match self.stored(name).await {
                    Err(failure) if failure.is_absent && purpose == Purpose::Validate => Config::new(),
                    stored => stored?,
                },
                None => Config::new(),
            };
        let stored_types = self.types(&stored).await;
        let whole = kept::restore(&sent, &types, &stored, &stored_types).map_err(bad)?;
        prepared.secrets = types.secrets(&whole).with(&stored_types.secrets(&stored));
        if let Some(name) = name.as_ref().filter(|_| purpose == Purpose::Configure) {
            self.remember(name, prepared.secrets.clone());
        }
        let wrapped = |config: Config| match (purpose, body.get("initial_state")) {
            (Purpose::Create, Some(state)) => json!({"name": name, "config": config, "initial_state": state}),
            (Purpose::Create, None) => json!({"name": name, "config": config}),
            _ => json!(config),
        };
        (prepared.shown, prepared.body) = (Some(wrapped(types.masked(&whole))), Some(wrapped(whole)));
        prepared.connector = name;
        Ok(())
    }

    /// Gives the worker's JSON, with every secret hidden.
    pub async fn send(&self, prepared: &Prepared) -> Result<Value, Failure> {
        let Prepared { method, endpoint, body, secrets, shown, connector } = prepared;
        let mut json = self.exchange(*method, &endpoint.path, body.as_ref(), secrets).await?;
        let name = connector.as_deref().unwrap_or("");
        match endpoint.purpose {
            Purpose::Browse => {}
            Purpose::List => self.mask_list(&mut json).await?,
            Purpose::ReadInfo | Purpose::Create | Purpose::Configure => drop(self.mask_info(name, &mut json).await?),
            Purpose::ReadStatus => {
                let traces = reply::traces(&mut json);
                if !traces.is_empty() {
                    let secrets = self.secrets_of(name).await?;
                    traces.into_iter().for_each(|trace| reply::scrub_all(trace, &secrets));
                }
            }
            Purpose::ReadOffsets => reply::scrub_all(&mut json, &self.secrets_of(name).await?),
            Purpose::Validate => {
                reply::mask_validation(
                    &mut json,
                    &shown.as_ref().and_then(reply::config_of).unwrap_or_default(),
                    secrets,
                );
            }
            // The reply to a restart has traces, and no other has anything that is needed.
            _ => json = Value::Null,
        }
        Ok(json)
    }

    async fn mask_list(&self, list: &mut Value) -> Result<(), Failure> {
        let all = list.as_object_mut().ok_or_else(|| self.odd("lists no details, so it is older than Connect 3.2"))?;
        for (name, connector) in all.iter_mut() {
            let info = connector.get_mut("info").ok_or_else(|| self.odd("lists a connector without its config"))?;
            let secrets = self.mask_info(name, info).await?;
            let traces = connector.get_mut("status").map(reply::traces).unwrap_or_default();
            traces.into_iter().for_each(|trace| reply::scrub_all(trace, &secrets));
        }
        locked(&self.secrets).retain(|name, _| all.contains_key(name));
        Ok(())
    }

    /// Gives the secrets that the connector has, or has been seen to have.
    async fn mask_info(&self, name: &str, info: &mut Value) -> Result<Secrets, Failure> {
        let config = reply::config_of(&info["config"]).ok_or_else(|| self.odd("gave a connector with no config"))?;
        let types = self.types(&config).await;
        info["config"] = json!(types.masked(&config));
        let secrets = types.secrets(&config);
        // Without types nearly all values count as secrets, which must not blot out traces once the types are known.
        Ok(if types.are_known {
            self.remember(name, secrets)
        } else {
            secrets.with(&self.remember(name, Secrets::default()))
        })
    }

    fn remember(&self, name: &str, secrets: Secrets) -> Secrets {
        let mut all = locked(&self.secrets);
        let known = all.entry(name.into()).or_default();
        *known = secrets.with(known);
        known.clone()
    }

    async fn secrets_of(&self, name: &str) -> Result<Secrets, Failure> {
        self.mask_info(name, &mut json!({"config": self.stored(name).await?})).await
    }

    /// A connector's config, in the clear.
    async fn stored(&self, name: &str) -> Result<Config, Failure> {
        let path = format!("connectors/{}", path_segment(name));
        let endpoint = Endpoint::of(Method::Get, &path).ok_or_else(|| bad("no URL can name this connector"))?;
        let info = self.exchange(Method::Get, &endpoint.path, None, &Secrets::default()).await?;
        let config = reply::config_of(&info["config"]).filter(|_| info["name"] == name);
        config.ok_or_else(|| self.odd("answered about another connector. A proxy before it may be decoding paths"))
    }

    async fn types(&self, config: &Config) -> Types {
        let mut types = Types { passwords: BTreeSet::new(), are_known: false };
        for (key, class) in config {
            let is_chained = key.starts_with("transforms.") || key.starts_with("predicates.");
            let prefix = match key.strip_suffix(".type").filter(|_| is_chained) {
                _ if key == CLASS => String::new(),
                Some(alias) if alias.matches('.').count() == 1 => format!("{alias}."),
                None if ["key.converter", "value.converter", "header.converter"].contains(&&**key) => format!("{key}."),
                _ => continue,
            };
            let passwords = self.passwords_of(class).await;
            types.are_known |= key == CLASS && passwords.is_some();
            types.passwords.extend(passwords.iter().flat_map(|it| it.iter()).map(|name| format!("{prefix}{name}")));
        }
        types
    }

    async fn passwords_of(&self, class: &str) -> Passwords {
        let endpoint = Endpoint::of(Method::Get, &format!("connector-plugins/{}/config", path_segment(class.trim())))?;
        let known = locked(&self.passwords).get(class).cloned();
        if let Some((_, passwords)) = known.clone().filter(|(until, _)| Instant::now() < *until) {
            return passwords;
        }
        let reply = self.exchange(Method::Get, &endpoint.path, None, &Secrets::default()).await.unwrap_or_default();
        let name = |it: &Value| it["name"].as_str().filter(|_| it["type"] == "PASSWORD").map(String::from);
        let fresh = reply.as_array().map(|all| Arc::new(all.iter().filter_map(name).collect()));
        let until = Instant::now() + if fresh.is_some() { TYPES_LAST } else { FAILURE_LASTS };
        let (passwords, mut all) = (fresh.or(known.and_then(|(_, it)| it)), locked(&self.passwords));
        // Each name that was typed on the way to a class would otherwise stay for ever.
        all.retain(|_, (until, passwords)| passwords.is_some() || Instant::now() < *until);
        all.insert(class.into(), (until, passwords.clone()));
        passwords
    }

    async fn exchange(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        secrets: &Secrets,
    ) -> Result<Value, Failure> {
        let patience = if method == Method::Get { http::PATIENCE } else { WRITE_PATIENCE };
        // Connect 4 drops the connection over such a name and does not say so, which would cost the next request.
        let hangs_up = reply::has_odd_name(path);
        let manner = Manner { content_type: "application/json", patience, max_bytes: MAX_REPLY_BYTES, hangs_up };
        let reply = self.link.send_as(&manner, method, path, body).await.map_err(|why| self.odd(&why))?;
        reply::json_of(reply, &self.who, path, secrets)
    }

    fn odd(&self, why: &str) -> Failure {
        Failure::new(StatusCode::BAD_GATEWAY, format!("{} {why}", self.who))
    }
}
