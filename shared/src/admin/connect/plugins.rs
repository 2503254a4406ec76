//! The plugins that the workers have, and what a plugin says of a config.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{CLASS, Config, Kind, get};
use crate::{
    client::{Client, Error, HttpRequest},
    effect::{connect::is_secret_name, registry::Method},
    text::{path_segment, without_tags},
};

/// A kind of connector that is installed.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Plugin {
    pub class: String,
    #[serde(rename = "type", default)]
    pub kind: Kind,
}

/// One setting that a plugin has, and what is wrong with the value that it was given.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Setting {
    pub name: String,
    pub documentation: String,
    pub default: Option<String>,
    pub is_secret: bool,
    /// It has no default, and has to be given.
    pub is_required: bool,
    pub is_important: bool,
    /// False where other settings make it meaningless.
    pub is_visible: bool,
    pub suggestions: Vec<String>,
    pub errors: Vec<String>,
}

/// What a worker made of a config.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Validation {
    /// In the worker's order. A transform or a converter that the config names adds its own.
    pub settings: Vec<Setting>,
    /// The config with its secrets hidden.
    pub shown: Config,
}

#[derive(Deserialize)]
struct Reply {
    configs: Vec<Entry>,
    /// The bridge adds this.
    config: Config,
}

#[derive(Deserialize)]
struct Entry {
    definition: Option<Definition>,
    value: Option<Judged>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Definition {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    required: bool,
    default_value: Option<String>,
    importance: Option<String>,
    documentation: Option<String>,
}

#[derive(Deserialize)]
struct Judged {
    name: String,
    #[serde(default)]
    recommended_values: Vec<Option<String>>,
    #[serde(default)]
    errors: Vec<Option<String>>,
    visible: bool,
}

impl Setting {
    /// One that its plugin does not declare, such as an override for a client.
    pub fn undeclared(name: &str) -> Self {
        Self { name: name.into(), is_secret: is_secret_name(name), is_visible: true, ..Self::default() }
    }

    fn define(&mut self, definition: Definition) {
        self.documentation = without_tags(&definition.documentation.unwrap_or_default());
        self.default = definition.default_value.filter(|value| !value.is_empty());
        self.is_secret |= definition.kind == "PASSWORD";
        self.is_required = definition.required;
        self.is_important = definition.importance.as_deref() == Some("HIGH");
        if definition.kind == "BOOLEAN" {
            self.suggestions = vec!["true".into(), "false".into()];
        }
    }

    fn judge(&mut self, judged: Judged) {
        self.is_visible = judged.visible;
        for error in judged.errors.into_iter().flatten() {
            // A value that cannot be parsed is then checked as a null, which nobody has typed.
            if self.errors.is_empty() || !error.starts_with("Invalid value null ") {
                self.errors.push(error);
            }
        }
        if !judged.recommended_values.is_empty() {
            self.suggestions = judged.recommended_values.into_iter().flatten().collect();
        }
    }
}

impl Validation {
    /// Each with the name of its setting.
    pub fn errors(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.iter().flat_map(|it| it.errors.iter().map(|error| (&*it.name, &**error)))
    }
}

/// Each once, though several versions of it may be installed.
pub async fn plugins(client: &Client, connect: &str) -> Result<Vec<Plugin>, Error> {
    let mut all: Vec<Plugin> = get(client, connect, "connector-plugins").await?;
    all.sort_by(|one, other| one.class.cmp(&other.class));
    all.dedup();
    Ok(all)
}

/// Has a worker check a config. The plugin may dial what the config names.
pub async fn validate(client: &Client, connect: &str, config: &Config) -> Result<Validation, Error> {
    let class = config.get(CLASS).ok_or_else(|| Error::Invalid(format!("the config has no {CLASS}")))?;
    let request = HttpRequest::new(Method::Put, format!("connector-plugins/{}/config/validate", path_segment(class)));
    let reply: Reply = client.call(request.to_connect(connect).with(json!(config))).await?.json()?;
    // A worker can list a setting twice, once without its definition.
    let (mut settings, mut places) = (Vec::<Setting>::new(), BTreeMap::new());
    for Entry { definition, value } in reply.configs {
        let Some(name) = definition.as_ref().map(|it| &it.name).or(value.as_ref().map(|it| &it.name)) else { continue };
        let place = *places.entry(name.clone()).or_insert_with(|| {
            settings.push(Setting::undeclared(name));
            settings.len() - 1
        });
        definition.into_iter().for_each(|it| settings[place].define(it));
        value.into_iter().for_each(|it| settings[place].judge(it));
    }
    Ok(Validation { settings, shown: reply.config })
}
