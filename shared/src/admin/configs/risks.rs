//! What somebody should know before a setting is changed.

use std::collections::BTreeSet;

use super::{Config, Detailed, Edit};
use crate::{
    admin::{partitions, plan::invalid, topics},
    client::{Client, Error, Metadata},
    schema::{ConfigResource, ConfigSource},
    units::{plural, some_of},
};

const MIN_ISR: &str = "min.insync.replicas";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Risk {
    pub warning: String,
    /// Whether the resource's name has to be typed.
    pub is_grave: bool,
}

fn mild(warning: impl Into<String>) -> Risk {
    Risk { warning: warning.into(), is_grave: false }
}

fn grave(warning: impl Into<String>) -> Risk {
    Risk { warning: warning.into(), is_grave: true }
}

/// What is known of the cluster besides the settings that are edited. It is read only for edits that need it.
#[derive(Default)]
pub(super) struct Surroundings {
    /// Every setting of one broker, where that may be read.
    broker: Option<Vec<Config>>,
    metadata: Metadata,
    /// The partitions that have eligible leader replicas (KIP-966), by topic.
    eligible: Option<Result<Vec<crate::client::Partition>, Error>>,
}

impl Surroundings {
    pub async fn read(client: &Client, edits: &[Edit]) -> Result<Self, Error> {
        let mut known = Self::default();
        let needs_broker = |edit: &Edit| {
            (edit.kind == ConfigResource::BROKER && !partitions::RATES.contains(&edit.key.as_str()))
                || (edit.key.starts_with("retention.") && edit.value.is_none())
        };
        let quorums = Vec::from_iter(edits.iter().filter(|edit| edit.key == MIN_ISR));
        let names = BTreeSet::from_iter(quorums.iter().map(|edit| edit.name.as_str().into()));
        let names = Vec::from_iter(names);
        let chosen = quorums.iter().all(|edit| edit.kind == ConfigResource::TOPIC).then_some(&names[..]);
        if !quorums.is_empty() || edits.iter().any(needs_broker) {
            known.metadata = client.metadata(chosen).await?;
        }
        if !quorums.is_empty() {
            known.eligible = Some(partitions::with_eligible_leaders(client, chosen).await);
        }
        if let Some(broker) = known.metadata.brokers.first().filter(|_| edits.iter().any(needs_broker)) {
            known.broker = super::describe(client, ConfigResource::BROKER, &broker.id.to_string()).await.ok();
        }
        Ok(known)
    }

    /// Fails for a key that is one slip away from a real one.
    pub fn risks(&self, edit: &Edit, now: Option<&Detailed>) -> Result<Vec<Risk>, Error> {
        let before = now.and_then(|it| it.config.value.as_deref());
        let inherited = now.and_then(|it| it.synonyms.iter().find(|other| !edit.is_own(other)));
        // A synonym in hours cannot be compared with milliseconds.
        let inherited = inherited.filter(|it| it.name.ends_with(&edit.key)).and_then(|it| it.value.as_deref());
        let after = edit.value.as_deref().or(inherited);
        let gains =
            |word: &str| after.is_some_and(|it| it.contains(word)) && !before.is_some_and(|it| it.contains(word));
        let risk = match edit.key.trim_start_matches("log.") {
            "retention.ms" | "retention.bytes" => self.retention(edit, before, after),
            MIN_ISR => return Ok(self.min_isr(edit, number(before), number(after))),
            "cleanup.policy" if gains("delete") => {
                Some(grave("With this policy, records beyond the retention are deleted for good."))
            }
            "cleanup.policy" if gains("compact") => {
                Some(grave("Compaction deletes all but the last record of each key, and refuses records with no key."))
            }
            "remote.storage.enable"
                if before == Some("true") && !after.is_some_and(|it| super::values::same(it, "true")) =>
            {
                Some(grave(
                    "Turning tiered storage off deletes every record that is only in remote storage, for good. \
                     To keep them, set remote.log.copy.disable=true instead.",
                ))
            }
            "compression.type" if gains("zstd") => {
                Some(mild("Clients older than Kafka 2.1 cannot read zstd, and will be shut out."))
            }
            "unclean.leader.election.enable" if gains("true") => {
                Some(mild("A replica that is behind may then lead, which loses the records that it lacks."))
            }
            _ if edit.kind == ConfigResource::BROKER && edit.value.is_some() => self.unknown_key(&edit.key)?,
            _ => None,
        };
        Ok(Vec::from_iter(risk))
    }

    fn retention(&self, edit: &Edit, before: Option<&str>, after: Option<&str>) -> Option<Risk> {
        let limit = |value: Option<&str>| {
            let limit = number(value).or_else(|| self.default_retention(edit))?;
            Some(if limit < 0 { i64::MAX } else { limit })
        };
        match (limit(before), limit(after)) {
            (Some(before), Some(after)) if after >= before => None,
            (_, Some(i64::MAX)) => None,
            (Some(_), Some(_)) => Some(grave(
                "Retention that is shorter deletes the records beyond it for good. Undo does not bring them back.",
            )),
            _ => Some(grave(
                "The brokers' default could not be read. If the retention gets shorter, the records beyond it are \
                 deleted for good.",
            )),
        }
    }

    /// What holds where the edited key is not set: brokers have the same setting in three units.
    fn default_retention(&self, edit: &Edit) -> Option<i64> {
        let names: &[(&str, i64)] = match edit.key.ends_with("bytes") {
            true => &[("log.retention.bytes", 1)],
            false => &[("log.retention.ms", 1), ("log.retention.minutes", 60_000), ("log.retention.hours", 3_600_000)],
        };
        let settings = self.broker.as_ref()?;
        names.iter().filter(|(name, _)| *name != edit.key).find_map(|(name, scale)| {
            let setting = settings.iter().find(|it| it.name == *name)?;
            Some(number(setting.value.as_deref())?.saturating_mul(*scale))
        })
    }

    fn min_isr(&self, edit: &Edit, before: Option<i64>, after: Option<i64>) -> Vec<Risk> {
        let is_touched = |topic: &str| edit.kind != ConfigResource::TOPIC || topic == edit.name;
        let mut risks = Vec::new();
        let touched = self.metadata.found().filter(|topic| is_touched(&topic.name));
        let fewest = touched.map(|topic| *topics::replication_factor(topic).start() as i64).min();
        if let Some(warning) = after.zip(fewest).and_then(|(least, replicas)| min_isr_warning(least, replicas)) {
            risks.push(mild(warning));
        } else if after > before {
            risks.push(mild("Producers with acks=all are refused whenever fewer replicas than this are in sync."));
        }
        let loss = "This change makes Kafka forget them, and a partition whose last leader does not come back then \
            stays offline for good. Wait until the replicas are back in sync.";
        match &self.eligible {
            Some(Ok(partitions)) => {
                let exposed = Vec::from_iter(partitions.iter().filter(|key| is_touched(&key.topic)));
                if !exposed.is_empty() {
                    risks.push(grave(format!("There are eligible leader replicas for {}. {loss}", some_of(exposed))));
                }
            }
            Some(Err(error)) => {
                risks.push(grave(format!("Eligible leader replicas could not be checked ({error}). {loss}")));
            }
            None => {}
        }
        risks
    }

    /// Brokers store any key at all, since a plugin might read it.
    fn unknown_key(&self, key: &str) -> Result<Option<Risk>, Error> {
        const UNLISTED: &str = "replica.alter.log.dirs.io.max.bytes.per.second";
        let Some(settings) = &self.broker else { return Ok(None) };
        // A key that somebody stored by mistake comes back as an override whose value is withheld.
        let is_stray =
            |it: &Config| it.is_sensitive && [ConfigSource::BROKER, ConfigSource::CLUSTER].contains(&it.source);
        let is_secret = |it: &Config| crate::wire::is_secret_config(&it.name);
        let real = settings.iter().filter(|it| !is_stray(it) || is_secret(it)).map(|it| it.name.as_str());
        let real = Vec::from_iter(real.chain(partitions::RATES).chain([UNLISTED]));
        let is_for_listener = |name: &str| key.starts_with("listener.name.") && key.ends_with(&format!(".{name}"));
        if real.iter().any(|name| *name == key || is_for_listener(name)) {
            return Ok(None);
        }
        match real.iter().map(|name| (strsim::osa_distance(name, key), name)).min() {
            Some((..=2, name)) => invalid(format!("no broker has the setting {key}. The nearest is {name}")),
            _ => Ok(Some(grave(format!(
                "No broker has the setting {key}. It is stored, and does nothing unless a plugin reads it."
            )))),
        }
    }
}

fn number(value: Option<&str>) -> Option<i64> {
    value?.trim().parse().ok()
}

pub(in crate::admin) fn min_isr_warning(least: i64, replicas: i64) -> Option<String> {
    (least > replicas).then(|| {
        format!(
            "A min.insync.replicas of {least} is more than the {} that a partition has. Up to Kafka 3.6, every write \
             with acks=all is then refused. Later releases refuse them as soon as one replica is behind.",
            plural(replicas, "replica")
        )
    })
}
