//! A login module's options, from `sasl.jaas.config` or a JAAS file. Each is taken out as it is honoured.

use std::{collections::BTreeMap, fmt::Display, path::PathBuf};

use super::{PropertiesError, Setting, Settings};
use crate::config::{jaas, read_bytes};

/// Options that change nothing about who signs in, or how. A line that is shared with a broker lists its users too.
const HARMLESS: &[&str] = &[
    "serviceName",
    "debug",
    "storeKey",
    "doNotPrompt",
    "client",
    "isInitiator",
    "refreshKrb5Config",
    "renewTGT",
    "renewTicket",
    "awsDebugCreds",
    "awsMaxRetries",
    "awsMaxBackOffTimeMs",
    "awsAddDefaultProviders",
    "oauth.access.token.is.jwt",
    "oauth.config.id",
    "oauth.connect.timeout.seconds",
    "oauth.read.timeout.seconds",
    "oauth.enable.metrics",
    "oauth.fallback.username.claim",
    "oauth.fallback.username.prefix",
    "oauth.http.retries",
    "oauth.http.retry.pause.millis",
    "oauth.include.accept.header",
    "oauth.max.token.expiry.seconds",
    "oauth.username.claim",
    "oauth.username.prefix",
];

pub struct JaasOptions {
    /// Without its package. `None` where there is no JAAS, as in librdkafka's files.
    pub module: Option<String>,
    options: BTreeMap<String, String>,
    origin: Origin,
}

/// What an error is blamed on.
enum Origin {
    Setting(Setting),
    File(PathBuf),
    Nothing,
}

impl JaasOptions {
    /// `mechanism` takes the blame where there is no JAAS.
    pub fn take_from(settings: &mut Settings, mechanism: Option<Setting>) -> Result<Self, PropertiesError> {
        // librdkafka reads no JAAS file, so one in KAFKA_OPTS is not meant for its credentials.
        let librdkafkas =
            ["sasl.username", "sasl.kerberos.keytab", "sasl.oauthbearer.method", "sasl.oauthbearer.config"];
        let file = settings.system_file("java.security.auth.login.config");
        let (parsed, origin) = if let Some(line) = settings.take(&["sasl.jaas.config"]) {
            (jaas::parse(&line.value).map_err(str::to_owned), Origin::Setting(line))
        } else if let Some(path) = file.filter(|_| settings.first_of(&librdkafkas).is_none()) {
            let text = read_bytes(&path).map(|it| kwire_shared::text::decode(&it)).map_err(|error| error.to_string());
            (text.and_then(|text| Ok(jaas::parse_file(&text)?)), Origin::File(path))
        } else {
            let origin = mechanism.map_or(Origin::Nothing, Origin::Setting);
            return Ok(Self { module: None, options: BTreeMap::new(), origin });
        };
        let jaas = parsed.map_err(|problem| origin.error(problem))?;
        Ok(Self { module: Some(jaas.module), options: jaas.options, origin })
    }

    pub fn error(&self, problem: impl Display) -> PropertiesError {
        self.origin.error(problem)
    }

    pub fn take(&mut self, option: &str) -> Option<String> {
        self.options.remove(option)
    }

    pub fn is_on(&mut self, option: &str) -> bool {
        self.take(option).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The options that start so, without that start.
    pub fn take_all(&mut self, start: &str) -> BTreeMap<String, String> {
        let found = self.options.extract_if(.., |option, _| option.starts_with(start));
        found.map(|(option, value)| (option[start.len()..].into(), value)).collect()
    }

    /// A value that may be a setting of its own too, which then counts.
    pub fn either(&mut self, option: &str, settings: &mut Settings, keys: &[&str]) -> Option<String> {
        let in_jaas = self.take(option);
        settings.text(keys).or(in_jaas)
    }

    /// Refuses what has not been taken.
    pub fn finish(self) -> Result<(), PropertiesError> {
        let is_harmless = |option: &str| HARMLESS.contains(&option) || option.starts_with("user_");
        match self.options.keys().find(|option| !is_harmless(option)) {
            Some(option) => Err(self.error(format!("kwire cannot honour its option {option}"))),
            None => Ok(()),
        }
    }
}

impl Origin {
    fn error(&self, problem: impl Display) -> PropertiesError {
        match self {
            Self::Setting(setting) => setting.error(problem),
            Self::File(path) => PropertiesError::File(format!("the JAAS file {}: {problem}", path.display())),
            Self::Nothing => PropertiesError::File(problem.to_string()),
        }
    }
}
