//! The plan that changes configs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Config, Describe, Detailed, Edit, Resource,
    alter::alter,
    edit::{self, runs},
    own_source,
    risks::{Risk, Surroundings},
    shown, values,
};
use crate::{
    admin::{
        Change, Needs, Step, command,
        plan::{self, Draft, Operation, invalid},
        topics::can_validate,
    },
    client::{Answers, Client, Error},
    effect::Role,
    schema::{ApiKey, ConfigResource, ErrorCode, Operation as Acl, ResourceType},
    units::plural,
    wire::is_secret_config,
};

/// A title counts the keys where there are more.
const NAMED_KEYS: usize = 3;

/// Sets and removes overrides, and leaves all others as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SetConfigs {
    edits: Vec<Edit>,
    /// A topic whose overrides replace those of another.
    copy: Option<(String, String)>,
    is_sensitive: bool,
}

/// An edit that changes something, as the preview tells it.
struct Weighed {
    edit: Edit,
    before: String,
    after: String,
    risks: Vec<Risk>,
    is_sensitive: bool,
    /// `None` where the broker withholds the old value.
    inverse: Option<Edit>,
}

impl SetConfigs {
    /// What it takes to make this change.
    pub fn needs(kind: ConfigResource) -> Needs {
        let alter = Needs::api(ApiKey::IncrementalAlterConfigs).or_older(ApiKey::AlterConfigs);
        let of_admins = |needs: Needs| needs.with_role(Role::Admin).with_acl(Acl::ALTER_CONFIGS, ResourceType::CLUSTER);
        match kind {
            ConfigResource::TOPIC => alter.with_acl(Acl::ALTER_CONFIGS, ResourceType::TOPIC),
            ConfigResource::GROUP => alter,
            // They came together, and only this API tells that a broker has subscriptions.
            ConfigResource::CLIENT_METRICS => of_admins(Needs::api(ApiKey::ListConfigResources)),
            _ => of_admins(alter),
        }
    }

    /// The edits may be of several resources.
    pub fn new(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { edits: edits.into_iter().collect(), ..Self::default() }
    }

    /// Gives one topic the overrides of another, and no others. Throttles stay, since they name replicas.
    pub fn copy(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { copy: Some((from.into(), to.into())), ..Self::default() }
    }

    async fn read(&self, client: &Client, is_detailed: bool) -> Answers<Resource, Vec<Detailed>> {
        let keys = Vec::from_iter(BTreeSet::from_iter(self.edits.iter().map(|edit| edit.key.as_str())));
        client.run(&Describe { is_detailed, only: Some(&keys) }, self.edits.iter().map(Edit::resource)).await
    }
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

/// `None` if it is like that already.
fn weigh(edit: &Edit, found: Option<&Detailed>, surroundings: &Surroundings) -> Result<Option<Weighed>, Error> {
    let now = found.map(|it| &it.config);
    if edit.is_in(now) {
        return Ok(None);
    }
    // Some brokers withhold a throttle's rate, but it is no secret.
    let is_withheld = now.is_some_and(|it| it.is_sensitive) && !edit.key.ends_with("throttled.rate");
    let is_sensitive = is_withheld || is_secret_config(&edit.key);
    let source = own_source(edit.kind, &edit.name);
    let next = match &edit.value {
        Some(_) => Some(Config { name: edit.key.clone(), value: edit.value.clone(), source, is_sensitive }),
        None => found.and_then(|it| it.synonyms.iter().find(|it| it.source != source)).cloned(),
    };
    let told = |config: &Config| match config {
        _ if config.source == source => shown(config),
        _ if config.name == edit.key => format!("{}, from: {}", shown(config), config.source),
        _ => format!("{} of {}, from: {}", shown(config), config.name, config.source),
    };
    let inverse = match now.filter(|config| edit.is_own(config)) {
        Some(own) => own.value.clone().map(|value| Edit { value: Some(value), ..edit.clone() }),
        None => Some(Edit { value: None, ..edit.clone() }),
    };
    Ok(Some(Weighed {
        edit: edit.clone(),
        before: now.map_or("not set".into(), told),
        after: next.as_ref().map_or("the default".into(), told),
        risks: surroundings.risks(edit, found)?,
        is_sensitive,
        inverse,
    }))
}

impl SetConfigs {
    /// Puts the edits in order, with their values as brokers take them.
    async fn tidy(&mut self, client: &Client) -> Result<(), Error> {
        if let Some((from, to)) = self.copy.take() {
            self.edits = copied(client, &from, &to).await?;
        }
        self.edits.sort();
        let is_repeat = |pair: &&[Edit]| pair[0].resource() == pair[1].resource() && pair[0].key == pair[1].key;
        if let Some(pair) = self.edits.windows(2).find(is_repeat) {
            return invalid(format!("{} is given twice", pair[0].key));
        }
        for edit in &mut self.edits {
            edit.value = edit.value.as_ref().map(|value| values::plain(&edit.key, value)).transpose()?;
            if let (ConfigResource::BROKER_LOGGER, Some(level)) = (edit.kind, &mut edit.value) {
                level.make_ascii_uppercase();
            }
        }
        for kind in BTreeSet::from_iter(self.edits.iter().map(|edit| edit.kind)) {
            super::check_offered(client, kind).await?;
        }
        Ok(())
    }

    /// The edits that change something and that the brokers would take. A resource that fails is left out whole.
    async fn feasible(&self, client: &Client, left_out: &mut Vec<(String, Error)>) -> Result<Vec<Weighed>, Error> {
        let (found, surroundings) = futures::join!(self.read(client, true), Surroundings::read(client, &self.edits));
        let surroundings = surroundings?;
        let mut weighed = Vec::new();
        for run in runs(&self.edits) {
            let each = run.iter().map(|edit| weigh(edit, edit.find(&found)?, &surroundings));
            match each.collect::<Result<Vec<_>, _>>() {
                Ok(all) => weighed.extend(all.into_iter().flatten()),
                Err(error) => left_out.push((run[0].place(), error)),
            }
        }
        if weighed.is_empty() || !can_validate(client).await? {
            return Ok(weighed);
        }
        let verdicts = alter(client, &Vec::from_iter(weighed.iter().map(|it| it.edit.clone())), true).await?;
        let mut feasible = Vec::new();
        for (it, verdict) in weighed.into_iter().zip(verdicts) {
            match verdict {
                Ok(()) => feasible.push(it),
                Err(error) => left_out.push((it.edit.place(), error)),
            }
        }
        left_out.dedup();
        Ok(feasible)
    }

    /// The title, and what to type to confirm it.
    fn title(&self) -> (String, String) {
        let first = &self.edits[0];
        let resources = runs(&self.edits).count();
        if resources == 1 {
            let keys = Vec::from_iter(self.edits.iter().map(|edit| edit.key.as_str()));
            let what = if keys.len() <= NAMED_KEYS { keys.join(", ") } else { plural(keys.len(), "config") };
            return (format!("Change {what} of {}", first.place()), first.place());
        }
        let is_one_kind = self.edits.iter().all(|edit| edit.kind == first.kind);
        let place =
            plural(resources, &if is_one_kind { first.kind.to_string().to_lowercase() } else { "resource".into() });
        let keys = BTreeSet::from_iter(self.edits.iter().map(|edit| &edit.key)).len();
        let what = if keys == 1 { first.key.clone() } else { plural(keys, "config") };
        (format!("Change {what} of {place}"), place)
    }
}

impl Operation for SetConfigs {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        self.tidy(client).await?;
        let is_spread = runs(&self.edits).count() > 1;
        let mut draft = Draft::nothing("the configs are like that already");
        let weighed = self.feasible(client, &mut draft.left_out).await?;
        self.edits = weighed.iter().map(|it| it.edit.clone()).collect();
        if weighed.is_empty() {
            return match draft.left_out.pop_if(|_| !is_spread) {
                Some((_, error)) => Err(error),
                None => Ok(draft),
            };
        }
        let (title, place) = self.title();
        self.is_sensitive |= weighed.iter().any(|it| it.is_sensitive);
        for Weighed { edit, before, after, risks, .. } in &weighed {
            let subject = if is_spread { format!("{}: {}", edit.place(), edit.key) } else { edit.key.clone() };
            draft.steps.push(Step::new(subject, before, after));
            for risk in risks {
                draft.warn(&risk.warning);
                draft.confirmation = draft.confirmation.or(risk.is_grave.then(|| place.clone()));
            }
        }
        let inverse = weighed.into_iter().map(|it| it.inverse).collect::<Option<Vec<_>>>();
        Ok(Draft {
            title,
            command: command::lines(runs(&self.edits).map(|run| edit::command(run, self.is_sensitive))),
            inverse: inverse.filter(|_| !self.is_sensitive).map(|edits| Self::new(edits).into()),
            ..draft
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        alter(client, &self.edits, false)
            .await
            .unwrap_or_else(|error| vec![Err(error.before_sending()); self.edits.len()])
    }

    fn items(&self) -> Vec<plan::Item> {
        self.edits.iter().map(Edit::item).collect()
    }

    fn only(&self, keep: &dyn Fn(&plan::Item) -> bool) -> Option<Change> {
        let edits = self.edits.iter().filter(|edit| keep(&edit.item())).cloned();
        Some(Self { is_sensitive: self.is_sensitive, ..Self::new(edits) }.into())
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let found = self.read(client, false).await;
        let holds = |edit: &Edit| {
            let now = match edit.find(&found) {
                // One topic that is gone says nothing of the others.
                Err(error) if error.code() == Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION) => return Ok(false),
                found => found?.map(|it| &it.config),
            };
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
