//! Kafka's config providers (KIP-421), which fill in `${env:NAME}`, `${file:PATH:KEY}` and `${dir:PATH:FILE}`.

use std::{collections::BTreeMap, path::PathBuf};

use regex::Regex;

use super::{PropertiesError, Setting, Settings, settings::java_pairs};
use crate::config::{read_bytes, read_text};

/// The families of keys that kwire reads. A placeholder elsewhere is never looked at.
const OURS: &[&str] = &["bootstrap.", "security.", "ssl.", "sasl."];
const REGISTRY: &[&str] = &["schema.registry.", "basic.auth.", "bearer.auth."];

struct Provider {
    class: Setting,
    /// For variables, a pattern of their names. For files, a list of folders.
    allowed: Option<String>,
}

/// As in Kafka, only a provider that `config.providers` lists is used. Any other placeholder is a value as it stands.
pub fn expand(settings: &mut Settings) -> Result<(), PropertiesError> {
    let providers = declared(settings)?;
    let is_in = |families: &[&str], key: &str| families.iter().any(|start| key.starts_with(start));
    for (key, setting) in settings.entries.clone() {
        if !is_in(OURS, &key) && !is_in(REGISTRY, &key) {
            continue;
        }
        match filled(&setting, &providers, settings) {
            Ok(value) => drop(settings.entries.insert(key, Setting { value, ..setting })),
            // The placeholder stays, and the registry is left out with a warning.
            Err(_) if is_in(REGISTRY, &key) => {}
            Err(problem) => return Err(setting.error(problem)),
        }
    }
    Ok(())
}

fn declared(settings: &mut Settings) -> Result<BTreeMap<String, Provider>, PropertiesError> {
    let Some(list) = settings.take(&["config.providers"]) else { return Ok(BTreeMap::new()) };
    let provider = |name: &str| {
        let key = |end: &str| format!("config.providers.{}.{end}", name.to_lowercase());
        let class = settings.take(&[&key("class")]).ok_or_else(|| list.error(format!("it needs {}", key("class"))))?;
        let allowed = settings.text(&[&key("param.allowlist.pattern"), &key("param.allowed.paths")]);
        Ok((name.to_owned(), Provider { class, allowed }))
    };
    list.value.split(',').map(str::trim).map(provider).collect()
}

fn filled(setting: &Setting, providers: &BTreeMap<String, Provider>, settings: &Settings) -> Result<String, String> {
    let mut pieces = setting.value.split("${");
    let mut value = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let placeholder = piece.split_once('}').and_then(|(inside, after)| Some((inside.split_once(':')?, after)));
        match placeholder {
            Some(((name, place), after)) if providers.contains_key(name) => {
                value.extend([providers[name].get(place, settings)?.as_str(), after]);
                continue;
            }
            Some(((name @ ("env" | "file"), _), _)) => {
                tracing::warn!(
                    "{} has ${{{name}:…}}, which stays as it is: config.providers lacks {name}.",
                    setting.key
                );
            }
            _ => {}
        }
        value.extend(["${", piece]);
    }
    Ok(value.trim().into())
}

impl Provider {
    fn get(&self, place: &str, settings: &Settings) -> Result<String, String> {
        let (path, key) = place.rsplit_once(':').unwrap_or(("", place));
        match self.class.class() {
            "EnvVarConfigProvider" => self.variable(key),
            "DirectoryConfigProvider" => {
                read_text(&self.admit(settings.locate(path).join(key))?).map_err(|error| error.to_string())
            }
            "FileConfigProvider" => {
                let bytes = read_bytes(&self.admit(settings.locate(path))?).map_err(|error| error.to_string())?;
                let pairs =
                    java_pairs(&kwire_shared::text::decode(&bytes)).map_err(|error| format!("{path}{error}"))?;
                let found = pairs.into_iter().rfind(|(_, name, _)| name == key);
                found.map(|(.., value)| value).ok_or_else(|| format!("{path} has no key {key}"))
            }
            other => {
                Err(format!("kwire loads no class. It has Kafka's providers of variables and files, but not {other}"))
            }
        }
    }

    fn variable(&self, name: &str) -> Result<String, String> {
        if let Some(pattern) = &self.allowed {
            let whole = Regex::new(&format!("^(?:{pattern})$")).map_err(|_| "allowlist.pattern cannot be read")?;
            if !whole.is_match(name) {
                return Err(format!("the variable {name} is outside the provider's allowlist.pattern"));
            }
        }
        std::env::var(name).map_err(|_| format!("the variable {name} is not set"))
    }

    fn admit(&self, path: PathBuf) -> Result<PathBuf, String> {
        let (Some(folders), Ok(real)) = (&self.allowed, path.canonicalize()) else { return Ok(path) };
        let mut folders = folders.split(',').filter_map(|folder| std::fs::canonicalize(folder.trim()).ok());
        match folders.any(|folder| real.starts_with(folder)) {
            true => Ok(path),
            false => Err(format!("{} is outside the provider's allowed.paths", path.display())),
        }
    }
}
