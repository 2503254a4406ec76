//! A connector's config as it is being typed, and what a worker says of it.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use kwire_shared::{
    admin::connect::{self, CLASS, Config, Setting, Validation},
    client::Error,
    effect::connect::HIDDEN,
    units::plural,
};
use leptos::prelude::*;

use crate::{
    features::trouble::explained,
    state::{cluster::Cluster, task::Task},
};

const PAUSE: Duration = Duration::from_millis(400);

#[derive(Clone, PartialEq)]
enum Check {
    /// Until the box is left.
    Waiting,
    Running,
    Done,
    Failed(Error),
}

#[derive(Clone, Copy)]
pub struct Draft {
    pub cluster: Cluster,
    pub connect: RwSignal<String>,
    /// `None` for a new connector.
    pub before: StoredValue<Option<Config>>,
    pub config: RwSignal<Config>,
    /// These stay in view, also once they are emptied or mended.
    pub touched: RwSignal<BTreeSet<String>>,
    /// The last that came.
    validation: RwSignal<Option<Arc<Validation>>>,
    check: RwSignal<Check>,
    checking: Task,
}

impl Draft {
    pub fn new(cluster: Cluster, connect: String, before: Option<Config>) -> Self {
        Self {
            cluster,
            connect: RwSignal::new(connect),
            config: RwSignal::new(before.clone().unwrap_or_default()),
            before: StoredValue::new(before),
            touched: RwSignal::default(),
            validation: RwSignal::default(),
            check: RwSignal::new(Check::Done),
            checking: Task::new(),
        }
    }

    pub fn value(self, key: &str) -> String {
        self.config.read().get(key).cloned().unwrap_or_default()
    }

    fn earlier(self, key: &str) -> Option<String> {
        self.before.read_value().as_ref()?.get(key).cloned()
    }

    pub fn setting(self, key: &str) -> Setting {
        let declared = self.validation.get().and_then(|it| it.settings.iter().find(|it| it.name == key).cloned());
        let mut setting = declared.unwrap_or_else(|| Setting::undeclared(key));
        setting.is_secret |= self.earlier(key).is_some_and(|it| it == HIDDEN);
        setting
    }

    /// An empty text removes the setting, or keeps the secret that it had.
    pub fn set(self, key: &str, text: &str) {
        self.touched.write().insert(key.into());
        match Some(text.to_owned()).filter(|it| !it.is_empty()).or(self.earlier(key).filter(|it| it == HIDDEN)) {
            Some(value) => self.config.write().insert(key.into(), value),
            None => self.config.write().remove(key),
        };
    }

    pub fn remove(self, key: &str) {
        self.touched.write().insert(key.into());
        self.config.write().remove(key);
        self.check_now();
    }

    pub fn replace(self, mut config: Config) -> Result<(), Error> {
        match (self.earlier("name"), config.get("name")) {
            (Some(own), Some(other)) if own != *other => {
                return Err(Error::Invalid(format!("it is the config of {other}, and a connector cannot be renamed")));
            }
            (_, None) => config.extend(self.config.read_untracked().get("name").map(|it| ("name".into(), it.clone()))),
            _ => {}
        }
        self.config.set(config);
        self.check_now();
        Ok(())
    }

    /// The settings to show: the plugin's in its own order, and then the rest.
    pub fn keys(self, shows_all: bool) -> Vec<String> {
        let (config, touched, validation) = (self.config.read(), self.touched.read(), self.validation.get());
        let settings = validation.iter().flat_map(|it| &it.settings);
        let is_shown = |it: &&Setting| {
            let is_own = config.contains_key(&it.name) || touched.contains(&it.name) || !it.errors.is_empty();
            is_own || (it.is_visible && (shows_all || it.is_important))
        };
        // A new connector's plugin has a list of its own, and the name of one that exists cannot change.
        let mut known = BTreeSet::from([if self.before.read_value().is_some() { "name" } else { CLASS }]);
        let keys = settings.filter(is_shown).map(|it| &it.name).chain(config.keys()).chain(touched.iter());
        keys.filter(|key| known.insert(key.as_str())).cloned().collect()
    }

    /// A plugin's check may sign in to its database. Half a password would lock the account, and half a host's name
    /// would get the password, so a config with a secret that was typed here is checked only when a box is left.
    pub fn check_soon(self) {
        let is_masked = |key: &str| {
            self.validation.get().and_then(|it| it.shown.get(key).cloned()).is_some_and(|it| it.contains(HIDDEN))
        };
        let is_typed_secret = |(key, value): (&String, &String)| {
            !value.contains(HIDDEN) && (self.setting(key).is_secret || is_masked(key))
        };
        if untrack(|| self.config.read().iter().any(is_typed_secret)) {
            self.checking.stop();
            return self.check.set(Check::Waiting);
        }
        self.check_after(PAUSE);
    }

    pub fn check_now(self) {
        self.check_after(Duration::ZERO);
    }

    fn check_after(self, pause: Duration) {
        let (connect, config) = (self.connect.get_untracked(), self.config.get_untracked());
        self.check.set(Check::Running);
        self.checking.run(async move {
            gloo_timers::future::sleep(pause).await;
            match connect::validate(&self.cluster.begin("Check the config"), &connect, &config).await {
                Ok(validation) => {
                    self.validation.set(Some(Arc::new(validation)));
                    self.check.set(Check::Done);
                }
                Err(error) => self.check.set(Check::Failed(error)),
            }
        });
    }

    pub fn standing(self) -> impl IntoView {
        let wrong = self.validation.get().map(|it| it.settings.iter().filter(|it| !it.errors.is_empty()).count());
        let (class, text) = match (self.check.get(), wrong) {
            _ if self.value(CLASS).is_empty() => ("muted", "Choose a plugin, or paste a config.".into()),
            (Check::Failed(error), _) => ("problem", format!("It could not be checked. {}", explained(&error))),
            (Check::Waiting, _) => ("muted", "It has a secret, so it is checked when you leave the box.".into()),
            (Check::Running, _) | (_, None) => ("muted", "Checking…".into()),
            (_, Some(0)) => ("muted", "The worker finds nothing wrong.".into()),
            (_, Some(count)) => ("problem", format!("The worker does not take {}.", plural(count, "setting"))),
        };
        view! { <span class=class>{text}</span> }
    }
}
