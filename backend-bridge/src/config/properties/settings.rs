//! A client file's keys and values. Each is taken out as it is honoured, so that what is left at the end was not.

use std::{
    collections::BTreeMap,
    fmt::Display,
    path::{Path, PathBuf},
    str::FromStr,
};

use java_properties::{LineContent, PropertiesIter};
use kwire_shared::client::sasl::Secret;

use super::PropertiesError;

/// Keys that only librdkafka has. In its files a backslash is only a backslash.
const LIBRDKAFKA: &[&str] = &[
    "metadata.broker.list",
    "sasl.mechanisms",
    "sasl.username",
    "sasl.password",
    "sasl.oauthbearer.method",
    "sasl.oauthbearer.config",
    "sasl.kerberos.keytab",
    "sasl.kerberos.principal",
    "ssl.ca.",
    "ssl.certificate.",
    "ssl.key.location",
];

pub struct Settings<'a> {
    pub entries: BTreeMap<String, Setting>,
    pub path: &'a Path,
}

#[derive(Clone)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub line: usize,
}

impl Setting {
    pub fn error(&self, problem: impl Display) -> PropertiesError {
        PropertiesError::Setting { line: self.line, key: self.key.clone(), problem: problem.to_string() }
    }

    /// The value as the name of a Java class, without its package.
    pub fn class(&self) -> &str {
        self.value.rsplit('.').next().unwrap_or_default()
    }
}

impl<'a> Settings<'a> {
    pub fn parse(text: &str, path: &'a Path) -> Result<Self, PropertiesError> {
        let lines =
            || (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let has = |starts: &[&str]| lines().any(|(_, line)| starts.iter().any(|start| line.starts_with(start)));
        let pairs = if has(LIBRDKAFKA) && !has(&["sasl.jaas.config", "ssl.truststore."]) {
            let pair = |(number, line): (usize, &str)| {
                let (key, value) = line.split_once('=').ok_or(PropertiesError::Line(number, "expected key=value"))?;
                Ok((number, key.to_owned(), value.to_owned()))
            };
            lines().map(pair).collect::<Result<_, _>>()?
        } else {
            java_pairs(text)?
        };
        let mut entries = BTreeMap::new();
        for (line, key, value) in pairs {
            // Kafka trims values too. The last of a repeated key counts, in both clients.
            let setting = Setting { key: key.trim().to_lowercase(), value: value.trim().to_owned(), line };
            entries.insert(setting.key.clone(), setting);
        }
        if !entries.is_empty() && !entries.keys().any(|key| key.contains('.') && !key.contains('"')) {
            let problem = "it has no Kafka client setting. Expected lines such as security.protocol=SSL";
            return Err(PropertiesError::File(problem.into()));
        }
        Ok(Self { entries, path })
    }

    /// Removes a setting under all its names.
    pub fn take(&mut self, names: &[&str]) -> Option<Setting> {
        let found = names.iter().filter_map(|name| self.entries.remove(*name));
        found.max_by_key(|setting| setting.line).filter(|setting| !setting.value.is_empty())
    }

    pub fn text(&mut self, names: &[&str]) -> Option<String> {
        self.take(names).map(|setting| setting.value)
    }

    pub fn secret(&mut self, names: &[&str]) -> Option<Secret> {
        self.text(names).map(Secret::new)
    }

    /// A number or a truth.
    pub fn parsed<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>, PropertiesError> {
        self.take(&[name]).map(|it| it.value.to_lowercase().parse().map_err(|error| it.error(error))).transpose()
    }

    /// It goes by the key that a setting is kept under. A registry's is written with a prefix before that.
    pub fn first_of(&self, families: &[&str]) -> Option<&Setting> {
        let among = self.entries.iter().filter(|(key, _)| families.iter().any(|start| key.starts_with(start)));
        among.map(|(_, setting)| setting).min_by_key(|it| it.line)
    }

    /// Accepts a setting only with a value that says what we do anyway.
    pub fn only(&mut self, key: &str, agrees: impl Fn(&str) -> bool, otherwise: &str) -> Result<(), PropertiesError> {
        match self.entries.remove(key) {
            Some(setting) if !agrees(&setting.value.to_lowercase()) => Err(setting.error(otherwise)),
            _ => Ok(()),
        }
    }

    /// Kafka's tools look from the working directory. Beside the file is what people often mean.
    pub fn locate(&self, written: &str) -> PathBuf {
        let (beside, written) = (self.path.with_file_name("").join(written), PathBuf::from(written));
        if !written.exists() && beside.exists() { beside } else { written }
    }

    /// A file that Java is told of by a system property. Kafka's scripts pass those in `KAFKA_OPTS`.
    pub fn system_file(&mut self, property: &str) -> Option<PathBuf> {
        let from_options = || {
            let (options, flag) = (std::env::var("KAFKA_OPTS").ok()?, format!("-D{property}="));
            options.split_whitespace().rev().find_map(|option| option.strip_prefix(&flag)).map(str::to_owned)
        };
        let written = self.text(&[property]).or_else(from_options)?;
        Some(self.locate(without_scheme(written.trim_start_matches('='))))
    }
}

/// Java takes a `file:` URL in many places where it takes a path.
pub fn without_scheme(path: &str) -> &str {
    ["file://", "file:", "FILE:"].iter().find_map(|scheme| path.strip_prefix(scheme)).unwrap_or(path)
}

/// Each key and value of a Java properties file, with its line.
pub fn java_pairs(text: &str) -> Result<Vec<(usize, String, String)>, PropertiesError> {
    // Space after a line's last backslash cannot be seen, and would cut the value short.
    let tidy: String = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    let mut pairs = Vec::new();
    for line in PropertiesIter::new_with_encoding(tidy.as_bytes(), encoding_rs::UTF_8) {
        let line =
            line.map_err(|error| PropertiesError::Line(error.line_number().unwrap_or(1), "a \\u escape is damaged"))?;
        if let (number, LineContent::KVPair(key, value)) = (line.line_number(), line.consume_content()) {
            pairs.push((number, key, value));
        }
    }
    Ok(pairs)
}
