//! The client files that people already have: Java's `client.properties`, and librdkafka's as kcat reads it.

mod registry;

use std::{collections::BTreeMap, path::Path};

use java_properties::{LineContent, PropertiesIter};
use kwire_shared::client::sasl::{Credentials, Mechanism, Secret};
use rustls::version::{TLS12, TLS13};

use super::{Address, ClusterConfig, OAuth, RegistryAccess, Sasl, Tls, jaas, read_bytes, stores::Store};

/// Keys that only librdkafka has. In its files a backslash is only a backslash.
const LIBRDKAFKA: &[&str] = &[
    "metadata.broker.list",
    "sasl.mechanisms",
    "sasl.username",
    "sasl.password",
    "sasl.oauthbearer.method",
    "ssl.ca.",
    "ssl.certificate.",
    "ssl.key.location",
];

/// Settings that tune a client's timing or name a format that we detect. Ignoring them weakens nothing.
const HARMLESS: &[&str] = &[
    "sasl.login.refresh.",
    "sasl.login.retry.",
    "sasl.login.connect.timeout.ms",
    "sasl.login.read.timeout.ms",
    "sasl.kerberos.",
    "sasl.oauthbearer.scope.claim.name",
    "sasl.oauthbearer.sub.claim.name",
    "ssl.keystore.type",
    "ssl.truststore.type",
    "ssl.keystore.password",
    "ssl.truststore.password",
    "ssl.key.password",
    "ssl.client.auth",
];

/// What is wrong with a client file. It is written to follow the file's name, and never quotes a secret.
#[derive(Debug, thiserror::Error)]
pub enum PropertiesError {
    #[error(": {0}")]
    File(String),
    #[error(":{0}: {1}")]
    Line(usize, &'static str),
    #[error(":{line}: {key}: {problem}")]
    Setting { line: usize, key: String, problem: String },
}

/// Refuses a security setting that kwire cannot honour. With `personal`, credentials are left unread.
pub fn read(text: &str, path: &Path, personal: bool) -> Result<(ClusterConfig, RegistryAccess), PropertiesError> {
    let mut settings = Settings::parse(text, path)?;
    // Vendors' files often have a registry that was never filled in, and Kafka's tools work with those.
    let unusable =
        |problem| tracing::warn!("The schema registry of this file is not used: {}{problem}", path.display());
    let found = if personal { None } else { registry::read(&settings).map_err(unusable).unwrap_or_default() };
    let (registry, access) = found.unzip();
    let bootstrap = settings.take(&["bootstrap.servers", "metadata.broker.list"]);
    let bootstrap = bootstrap.map(|it| Address::list(&it.value).map_err(|problem| it.error(problem))).transpose()?;
    let (uses_tls, uses_sasl) = match settings.take(&["security.protocol"]) {
        Some(protocol) => match protocol.value.to_uppercase().as_str() {
            "PLAINTEXT" => (false, false),
            "SSL" => (true, false),
            "SASL_PLAINTEXT" => (false, true),
            "SASL_SSL" => (true, true),
            _ => return Err(protocol.error("expected PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")),
        },
        None => match settings.first_of(&["ssl.", "sasl."]) {
            Some(orphan) => return Err(orphan.error("it has no effect without security.protocol: add that")),
            None => (false, false),
        },
    };
    let tls = uses_tls.then(|| settings.tls()).transpose()?;
    let sasl = match personal {
        true => Some(Sasl::Personal(settings.mechanism()?.map(|(mechanism, _)| mechanism))),
        false => uses_sasl.then(|| settings.sasl()).transpose()?,
    };
    let in_force = [("security.", true), ("ssl.", uses_tls), ("enable.ssl.", uses_tls), ("https.", uses_sasl)];
    let in_force = in_force.into_iter().chain(["sasl.", "enable.sasl."].map(|family| (family, uses_sasl && !personal)));
    settings.entries.retain(|key, it| !it.value.is_empty() && !HARMLESS.iter().any(|start| key.starts_with(start)));
    if let Some(left) = settings.first_of(&Vec::from_iter(in_force.filter(|it| it.1).map(|it| it.0))) {
        return Err(left.error("kwire cannot honour this security setting"));
    }
    let config =
        ClusterConfig { bootstrap: bootstrap.unwrap_or_default(), tls, sasl, registry, ..ClusterConfig::default() };
    Ok((config, access.unwrap_or_default()))
}

struct Settings<'a> {
    entries: BTreeMap<String, Setting>,
    path: &'a Path,
}

#[derive(Clone)]
struct Setting {
    key: String,
    value: String,
    line: usize,
}

impl Setting {
    fn error(&self, problem: impl std::fmt::Display) -> PropertiesError {
        PropertiesError::Setting { line: self.line, key: self.key.clone(), problem: problem.to_string() }
    }
}

impl<'a> Settings<'a> {
    fn parse(text: &str, path: &'a Path) -> Result<Self, PropertiesError> {
        let lines =
            || (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let has = |starts: &[&str]| lines().any(|(_, line)| starts.iter().any(|start| line.starts_with(start)));
        let mut pairs = Vec::new();
        if has(LIBRDKAFKA) && !has(&["sasl.jaas.config", "ssl.truststore."]) {
            for (number, line) in lines() {
                let (key, value) = line.split_once('=').ok_or(PropertiesError::Line(number, "expected key=value"))?;
                pairs.push((number, key.to_owned(), value.to_owned()));
            }
        } else {
            // Space after a line's last backslash cannot be seen, and would cut the value short.
            let tidy: String = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
            for line in PropertiesIter::new_with_encoding(tidy.as_bytes(), encoding_rs::UTF_8) {
                let line = line.map_err(|error| {
                    PropertiesError::Line(error.line_number().unwrap_or(1), "a \\u escape is damaged")
                })?;
                if let (number, LineContent::KVPair(key, value)) = (line.line_number(), line.consume_content()) {
                    pairs.push((number, key, value));
                }
            }
        }
        let mut entries = BTreeMap::new();
        for (line, key, value) in pairs {
            // Kafka trims values too. The last of a repeated key counts, in both clients.
            let setting = Setting { key: key.trim().to_lowercase(), value: value.trim().to_owned(), line };
            entries.insert(setting.key.clone(), setting);
        }
        let settings = Self { entries, path };
        let is_ours =
            |it: &&Setting| ["ssl.", "sasl.", "security.", "bootstrap."].iter().any(|start| it.key.starts_with(start));
        let unexpanded = settings.entries.values().filter(is_ours).find(|it| it.value.contains("${"));
        if let Some(setting) = unexpanded.filter(|_| settings.entries.contains_key("config.providers")) {
            return Err(setting.error("config providers are not run: use kwire.toml, which reads files and variables"));
        }
        if !settings.entries.is_empty() && !settings.entries.keys().any(|key| key.contains('.') && !key.contains('"')) {
            let problem = "it has no Kafka client setting. Expected lines such as security.protocol=SSL";
            return Err(PropertiesError::File(problem.into()));
        }
        Ok(settings)
    }

    /// Removes a setting under all its names, so that what is left at the end is what was not honoured.
    fn take(&mut self, names: &[&str]) -> Option<Setting> {
        let found = names.iter().filter_map(|name| self.entries.remove(*name));
        found.max_by_key(|setting| setting.line).filter(|setting| !setting.value.is_empty())
    }

    fn secret(&mut self, names: &[&str]) -> Option<Secret> {
        self.take(names).map(|setting| Secret::new(setting.value))
    }

    fn first_of(&self, families: &[&str]) -> Option<&Setting> {
        self.entries
            .values()
            .filter(|it| families.iter().any(|start| it.key.starts_with(start)))
            .min_by_key(|it| it.line)
    }

    /// Accepts a setting only with a value that says what we do anyway.
    fn only(&mut self, key: &str, agrees: impl Fn(&str) -> bool, otherwise: &str) -> Result<(), PropertiesError> {
        match self.entries.remove(key) {
            Some(setting) if !agrees(&setting.value.to_lowercase()) => Err(setting.error(otherwise)),
            _ => Ok(()),
        }
    }

    fn store(
        &mut self,
        files: &[&str],
        inline: &[&str],
        passwords: [Option<&Secret>; 2],
    ) -> Result<Option<Store>, PropertiesError> {
        let (setting, bytes) = match (self.take(files), self.take(inline)) {
            (Some(_), Some(inline)) => return Err(inline.error(format!("give this or {}, and not both", files[0]))),
            (None, Some(inline)) => (inline.clone(), Ok(inline.value.replace("\\n", "\n").into_bytes())),
            (Some(file), None) if file.value != "probe" => {
                // Kafka's tools look from the working directory. Beside the file is what people often mean.
                let beside = self.path.with_file_name("").join(&file.value);
                let written = Path::new(&file.value);
                (file.clone(), read_bytes(if !written.exists() && beside.exists() { &beside } else { written }))
            }
            _ => return Ok(None),
        };
        let bytes = bytes.map_err(|error| setting.error(error))?;
        Store::read(&bytes, passwords[0], passwords[1]).map(Some).map_err(|error| setting.error(error))
    }

    fn tls(&mut self) -> Result<Tls, PropertiesError> {
        let verified =
            "kwire always verifies the broker. Remove this, and use --map if the address is not the certificate's";
        self.only("ssl.endpoint.identification.algorithm", |value| value == "https", verified)?;
        self.only("enable.ssl.certificate.verification", |value| value == "true", verified)?;
        self.only(
            "ssl.protocol",
            |value| ["tls", "tlsv1.2", "tlsv1.3"].contains(&value),
            "kwire speaks TLS 1.2 and 1.3",
        )?;
        self.only("ssl.keymanager.algorithm", |value| ["sunx509", "pkix"].contains(&value), "kwire cannot honour it")?;
        self.only(
            "ssl.trustmanager.algorithm",
            |value| ["sunx509", "pkix"].contains(&value),
            "kwire cannot honour it",
        )?;
        let mut versions = vec![&TLS13, &TLS12];
        if let Some(enabled) = self.take(&["ssl.enabled.protocols"]) {
            versions.retain(|&version| enabled.value.contains(if *version == TLS13 { "TLSv1.3" } else { "TLSv1.2" }));
            if versions.is_empty() {
                return Err(enabled.error("kwire speaks TLSv1.2 and TLSv1.3"));
            }
        }
        let [trust, store, key] =
            ["truststore", "keystore", "key"].map(|it| self.secret(&[&format!("ssl.{it}.password")]));
        let (trust, own) = ([trust.as_ref(), None], [store.as_ref(), key.as_ref()]);
        let trusted = self.store(
            &["ssl.truststore.location", "ssl.ca.location"],
            &["ssl.truststore.certificates", "ssl.ca.pem"],
            trust,
        )?;
        let parts = [
            self.store(&["ssl.keystore.location"], &[], own)?,
            self.store(&["ssl.certificate.location"], &["ssl.keystore.certificate.chain", "ssl.certificate.pem"], own)?,
            self.store(&["ssl.key.location"], &["ssl.keystore.key", "ssl.key.pem"], own)?,
        ];
        Tls::new(trusted, parts.into_iter().flatten().reduce(Store::with), &versions).map_err(PropertiesError::File)
    }

    fn mechanism(&mut self) -> Result<Option<(Mechanism, Setting)>, PropertiesError> {
        let setting = self.take(&["sasl.mechanism", "sasl.mechanisms"]);
        setting.map(|it| Ok((it.value.parse().map_err(|problem| it.error(problem))?, it))).transpose()
    }

    fn sasl(&mut self) -> Result<Sasl, PropertiesError> {
        let kerberos = "sasl.mechanism is not set, so it is GSSAPI (Kerberos), which is not supported";
        let (mechanism, named) = self.mechanism()?.ok_or_else(|| PropertiesError::File(kerberos.into()))?;
        let line = self.take(&["sasl.jaas.config"]);
        let mut options = BTreeMap::new();
        if let Some(line) = &line {
            let jaas = jaas::parse(&line.value).map_err(|problem| line.error(problem))?;
            if !["PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule"].contains(&jaas.module.as_str()) {
                return Err(line.error("only Kafka's own Plain, Scram and OAuthBearer login modules are supported"));
            }
            options = jaas.options;
        }
        let blamed = line.as_ref().unwrap_or(&named);
        let mut needed = |option: &str, keys: &[&str]| {
            let (own, in_jaas) = (self.take(keys).map(|setting| setting.value), options.remove(option));
            own.or(in_jaas).ok_or_else(|| {
                blamed.error(format!("{} needs {option} in the JAAS line, or {}", mechanism.name(), keys[0]))
            })
        };
        let sasl = if mechanism == Mechanism::OAuthBearer {
            let client = |part: &str| {
                [
                    format!("sasl.oauthbearer.client.{part}"),
                    format!("sasl.oauthbearer.client.credentials.client.{part}"),
                ]
            };
            let client_id = needed("clientId", &client("id").each_ref().map(String::as_str))?;
            let client_secret = Secret::new(needed("clientSecret", &client("secret").each_ref().map(String::as_str))?);
            let scope = needed("scope", &["sasl.oauthbearer.scope"]).ok();
            self.oauth(blamed, client_id, client_secret, scope, &mut options)?
        } else {
            let (user, password) = (needed("username", &["sasl.username"])?, needed("password", &["sasl.password"])?);
            let token = options.remove_entry("tokenauth").into_iter().collect();
            Sasl::Password(Credentials::new(mechanism, user, Secret::new(password)).with_extensions(token))
        };
        // A JAAS line that is shared with a broker lists its users too.
        match options.keys().find(|option| !option.starts_with("user_") && *option != "serviceName") {
            Some(option) => Err(blamed.error(format!("kwire cannot honour its option {option}"))),
            None => Ok(sasl),
        }
    }

    fn oauth(
        &mut self,
        blamed: &Setting,
        client_id: String,
        client_secret: Secret,
        scope: Option<String>,
        options: &mut BTreeMap<String, String>,
    ) -> Result<Sasl, PropertiesError> {
        let no_class = "kwire loads no class, and only does what Kafka's own client credentials grant does";
        let is_kafkas = |class: &str, name: &str| class.starts_with("org.apache.kafka.") && class.ends_with(name);
        self.only(
            "sasl.login.callback.handler.class",
            |it| is_kafkas(it, ".oauthbearerlogincallbackhandler"),
            no_class,
        )?;
        let is_retriever =
            |it: &str| is_kafkas(it, ".clientcredentialsjwtretriever") || is_kafkas(it, ".defaultjwtretriever");
        self.only("sasl.oauthbearer.jwt.retriever.class", is_retriever, no_class)?;
        self.only("sasl.oauthbearer.method", |value| value == "oidc", "only oidc is supported")?;
        self.only("sasl.oauthbearer.header.urlencode", |value| value == "false", "credentials are sent as they are")?;
        let in_jaas = options.extract_if(.., |option, _| option.starts_with("extension_"));
        let mut extensions: BTreeMap<_, _> =
            in_jaas.map(|(option, value)| (option["extension_".len()..].into(), value)).collect();
        if let Some(list) = self.take(&["sasl.oauthbearer.extensions"]) {
            for pair in list.value.split(',') {
                let (key, value) = pair.split_once('=').ok_or_else(|| list.error("expected key=value,key=value"))?;
                extensions.insert(key.trim().into(), value.trim().into());
            }
        }
        let url = self.take(&["sasl.oauthbearer.token.endpoint.url"]);
        let url = url.ok_or_else(|| blamed.error("OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url"))?;
        let oauth = OAuth { token_url: url.value.clone(), client_id, client_secret, scope, extensions };
        oauth.checked().map(Sasl::OAuth).map_err(|problem| url.error(problem))
    }
}
