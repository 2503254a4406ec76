use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Config, Describe, Detailed, Resource, own_source, values};
use crate::{
    admin::{
        Step,
        command::{self, Command},
        plan::{Draft, Operation, invalid},
        topics::can_validate,
    },
    client::{
        Answers, Client, Error, Target,
        dynamic::{self, Item, Use},
    },
    schema::ConfigResource,
    units::plural,
    wire::is_secret_config,
};

const NEEDS: &str = "AlterConfigs on the topic or group, or else on the cluster";
pub(super) const INCREMENTAL: Use = Use::change("IncrementalAlterConfigs", NEEDS).by(&[("responses", "resourceName")]);
/// Resets every override that it leaves out.
pub(super) const WHOLE: Use = Use::change("AlterConfigs", NEEDS).by(&[("responses", "resourceName")]);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Edit {
    pub kind: ConfigResource,
    pub name: String,
    pub key: String,
    /// `None` removes the override.
    pub value: Option<String>,
}

/// Sets and removes overrides, and leaves all others as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SetConfigs {
    edits: Vec<Edit>,
    /// A topic whose overrides replace those of another.
    copy: Option<(String, String)>,
    is_sensitive: bool,
}

impl Edit {
    pub fn new(kind: ConfigResource, name: impl ToString, key: impl Into<String>, value: Option<String>) -> Self {
        Self { kind, name: name.to_string(), key: key.into(), value }
    }

    fn resource(&self) -> Resource {
        (self.kind, self.name.clone())
    }

    fn place(&self) -> String {
        match (self.kind, &self.name) {
            (ConfigResource::BROKER, id) if id.is_empty() => "the cluster's defaults".into(),
            (ConfigResource::BROKER, id) => format!("broker {id}"),
            (ConfigResource::BROKER_LOGGER, id) => format!("the loggers of broker {id}"),
            (_, name) => name.clone(),
        }
    }

    fn find<'a>(&self, found: &'a Answers<Resource, Vec<Detailed>>) -> Result<Option<&'a Detailed>, Error> {
        let all = found.get(&self.resource()).ok_or(Error::Missing)?.as_ref().map_err(Error::clone)?;
        Ok(all.iter().find(|it| it.config.name == self.key))
    }

    fn is_own(&self, config: &Config) -> bool {
        config.source == own_source(self.kind, &self.name)
    }

    /// A default that happens to be equal is not an override.
    fn is_in(&self, config: Option<&Config>) -> bool {
        match (&self.value, config.filter(|config| self.is_own(config))) {
            (Some(wanted), Some(own)) => own.value.as_ref().is_some_and(|value| values::same(value, wanted)),
            (wanted, own) => wanted.is_none() && own.is_none(),
        }
    }
}

impl SetConfigs {
    pub fn new(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { edits: edits.into_iter().collect(), ..Self::default() }
    }

    /// Gives one topic the overrides of another, and no others. Throttles stay, since they name replicas.
    pub fn copy(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { copy: Some((from.into(), to.into())), ..Self::default() }
    }

    fn runs(&self) -> impl Iterator<Item = &[Edit]> {
        self.edits.chunk_by(|a, b| (a.kind, &a.name) == (b.kind, &b.name))
    }

    async fn read(&self, client: &Client, is_detailed: bool) -> Answers<Resource, Vec<Detailed>> {
        let keys = Vec::from_iter(BTreeSet::from_iter(self.edits.iter().map(|edit| edit.key.as_str())));
        client.run(&Describe { is_detailed, only: Some(&keys) }, self.edits.iter().map(Edit::resource)).await
    }

    /// One answer for each edit.
    async fn alter(&self, client: &Client, validate_only: bool) -> Result<Vec<Result<(), Error>>, Error> {
        let is_incremental = client.negotiated(Target::Any).await?.supported.choose(INCREMENTAL.speaks()).is_ok();
        let api = if is_incremental { INCREMENTAL } else { WHOLE };
        let mut answers = Vec::new();
        // A request for each kind, since replies are matched by name.
        for runs in Vec::from_iter(self.runs()).chunk_by(|a, b| a[0].kind == b[0].kind) {
            let mut items = Vec::new();
            for run in runs {
                let step = |it: &Edit| json!({"name": it.key, "configOperation": i8::from(it.value.is_none()), "value": it.value});
                let configs = if is_incremental { run.iter().map(step).collect() } else { merged(client, run).await? };
                let Edit { kind, name, .. } = &run[0];
                let value = json!({"resourceType": kind.0, "resourceName": name, "configs": configs});
                items.push(Item::new(name, super::route(&run[0].resource()), value));
            }
            let body = |items: &[&Item]| json!({"resources": dynamic::values(items), "validateOnly": validate_only});
            let replies = client.each(if validate_only { api.dry() } else { api }, items, &body).await;
            answers.extend(runs.iter().zip(replies).flat_map(|(run, reply)| vec![reply.map(drop); run.len()]));
        }
        Ok(answers)
    }
}

/// All the overrides that a resource should have afterwards, for a broker that can only replace them whole.
async fn merged(client: &Client, run: &[Edit]) -> Result<Value, Error> {
    let mut configs = Vec::new();
    for config in super::describe(client, run[0].kind, &run[0].name).await? {
        if !run[0].is_own(&config) || run.iter().any(|edit| edit.key == config.name) {
            continue;
        }
        if config.value.is_none() {
            return invalid(format!(
                "this would erase {}, which cannot be read back. Keeping it needs IncrementalAlterConfigs v0+, which is not on offer",
                config.name
            ));
        }
        configs.push(json!({"name": config.name, "value": config.value}));
    }
    configs.extend(
        run.iter().filter(|edit| edit.value.is_some()).map(|edit| json!({"name": edit.key, "value": edit.value})),
    );
    Ok(configs.into())
}

async fn copied(client: &Client, from: &str, to: &str) -> Result<Vec<Edit>, Error> {
    let mut edits = Vec::<Edit>::new();
    for (topic, keeps) in [(from, true), (to, false)] {
        for config in super::describe(client, ConfigResource::TOPIC, topic).await? {
            let edit = Edit::new(ConfigResource::TOPIC, to, &config.name, config.value.clone().filter(|_| keeps));
            if edit.is_own(&config)
                && !edit.key.ends_with("throttled.replicas")
                && edits.iter().all(|it| it.key != edit.key)
            {
                edits.push(edit);
            }
        }
    }
    Ok(edits)
}

fn shown(config: &Config) -> String {
    match (&config.value, config.readable()) {
        _ if config.is_sensitive => "hidden".into(),
        (Some(exact), Some(readable)) => format!("{exact} ({readable})"),
        (value, _) => value.clone().unwrap_or_else(|| "none".into()),
    }
}

fn command(run: &[Edit], is_sensitive: bool) -> Command {
    let kind = match run[0].kind {
        ConfigResource::BROKER => "brokers",
        ConfigResource::BROKER_LOGGER => "broker-loggers",
        ConfigResource::CLIENT_METRICS => "client-metrics",
        ConfigResource::GROUP => "groups",
        _ => "topics",
    };
    let mut command = Command::new("kafka-configs").flag("alter").option("entity-type", kind);
    command = if run[0].name.is_empty() {
        command.flag("entity-default")
    } else {
        command.option("entity-name", &run[0].name)
    };
    let removed = Vec::from_iter(run.iter().filter(|edit| edit.value.is_none()).map(|edit| edit.key.as_str()));
    if !removed.is_empty() {
        command = command.option("delete-config", removed.join(","));
    }
    let set = Vec::from_iter(run.iter().filter_map(|edit| Some((&edit.key, edit.value.as_ref()?))));
    if set.is_empty() {
        command
    } else if is_sensitive {
        command.option("add-config-file", "file-with-the-secret.properties")
    } else if set.iter().any(|(_, value)| value.contains(['[', ']'])) {
        // On the command line, the tool drops every bracket.
        let file: String = set
            .iter()
            .map(|(key, value)| format!("{key}={}\n", value.replace('\\', "\\\\").replace('\n', "\\n")))
            .collect();
        command.option("add-config-file", "configs.properties").reading("configs.properties", &file)
    } else {
        let pair = |(key, value): &(&String, &String)| {
            if value.contains([',', '=']) { format!("{key}=[{value}]") } else { format!("{key}={value}") }
        };
        command.option("add-config", Vec::from_iter(set.iter().map(pair)).join(","))
    }
}

impl Operation for SetConfigs {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        if let Some((from, to)) = self.copy.take() {
            self.edits = copied(client, &from, &to).await?;
        }
        self.edits.sort();
        if let Some(pair) =
            self.edits.windows(2).find(|pair| pair[0].resource() == pair[1].resource() && pair[0].key == pair[1].key)
        {
            return invalid(format!("{} is given twice", pair[0].key));
        }
        for kind in BTreeSet::from_iter(self.edits.iter().map(|edit| edit.kind)) {
            super::check_offered(client, kind).await?;
        }
        let (found, is_spread) = (self.read(client, true).await, self.runs().count() > 1);
        let (mut draft, mut inverse, mut doomed) = (Draft::default(), Vec::new(), false);
        for mut edit in std::mem::take(&mut self.edits) {
            edit.value = edit.value.map(|value| values::plain(&edit.key, &value)).transpose()?;
            let detailed = edit.find(&found)?;
            let now = detailed.map(|it| &it.config);
            if edit.is_in(now) {
                continue;
            }
            // Some brokers withhold a throttle's rate, but it is no secret.
            let is_sensitive = is_secret_config(&edit.key)
                || (now.is_some_and(|it| it.is_sensitive) && !edit.key.ends_with("throttled.rate"));
            self.is_sensitive |= is_sensitive;
            let source = own_source(edit.kind, &edit.name);
            let next = match &edit.value {
                Some(_) => Some(Config { name: edit.key.clone(), value: edit.value.clone(), source, is_sensitive }),
                None => detailed.and_then(|it| it.synonyms.iter().find(|it| it.source != source)).cloned(),
            };
            let told = |config: Option<&Config>, otherwise: &str| match config {
                Some(config) if config.source == source => shown(config),
                Some(config) if config.name == edit.key => format!("{}, from: {}", shown(config), config.source),
                Some(config) => format!("{} of {}, from: {}", shown(config), config.name, config.source),
                None => otherwise.into(),
            };
            let subject = if is_spread { format!("{}: {}", edit.place(), edit.key) } else { edit.key.clone() };
            draft.steps.push(Step::new(subject, told(now, "not set"), told(next.as_ref(), "the default")));
            // A synonym in hours cannot be compared with milliseconds.
            let comparable = next.as_ref().filter(|it| it.name.ends_with(&edit.key)).and_then(|it| it.value.as_deref());
            if let Some((warning, loses_data)) =
                values::risk(&edit.key, now.and_then(|it| it.value.as_deref()), comparable)
            {
                doomed |= loses_data;
                if !draft.warnings.iter().any(|it| it == warning) {
                    draft.warnings.push(warning.into());
                }
            }
            let own = now.filter(|config| edit.is_own(config));
            inverse.push(
                own.map_or(Some(None), |own| own.value.clone().map(Some)).map(|value| Edit { value, ..edit.clone() }),
            );
            self.edits.push(edit);
        }
        let Some(first) = self.edits.first() else { return Ok(Draft::nothing("the configs are like that already")) };
        if can_validate(client).await? {
            self.alter(client, true).await?.into_iter().collect::<Result<(), _>>()?;
        }
        let place = match self.runs().count() {
            1 => first.place(),
            many => plural(many, "resource"),
        };
        let inverse = inverse.into_iter().collect::<Option<Vec<_>>>().filter(|_| !self.is_sensitive);
        Ok(Draft {
            title: format!("Change {} of {place}", plural(self.edits.len(), "config")),
            confirmation: doomed.then_some(place),
            command: command::lines(self.runs().map(|run| command(run, self.is_sensitive))),
            inverse: inverse.map(|edits| Self::new(edits).into()),
            ..draft
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let unsent = |error: Error| {
            if error.leaves_doubt() { Error::Invalid(format!("it was not sent: {error}")) } else { error }
        };
        self.alter(client, false).await.unwrap_or_else(|error| vec![Err(unsent(error)); self.edits.len()])
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let found = self.read(client, false).await;
        let holds = |edit: &Edit| {
            let now = edit.find(&found)?.map(|it| &it.config);
            let is_hidden = now.is_some_and(|it| it.is_sensitive && edit.is_own(it));
            // A logger that was reset looks like one that was set.
            let is_reset = edit.kind == ConfigResource::BROKER_LOGGER && edit.value.is_none();
            Ok(edit.is_in(now) || is_reset || (is_hidden && edit.value.is_some()))
        };
        self.edits.iter().map(holds).collect()
    }

    fn is_provable(&self) -> bool {
        !self.is_sensitive
    }

    fn is_private(&self) -> bool {
        self.is_sensitive || self.edits.iter().any(|edit| is_secret_config(&edit.key))
    }
}
