//! A layout as YAML. Every name and config is read as the text that it is written as, so `no` and `2024` stay names.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize, Serializer};
use serde_saphyr::Spanned;

use super::{Layout, TopicLayout};
use crate::{
    admin::{
        acls::{Binding, CLUSTER_NAME},
        configs::values,
        topics::check_name,
        users::{Entity, QUOTA_KEYS},
    },
    schema::{Operation, PatternType, Permission, ResourceType},
    units::printable,
};

const VERSION: u32 = 1;
/// 100,000 topics with five overrides each are about 20 MiB.
const MAX_BYTES: usize = 32 << 20;
const MAX_NODES: usize = 4_000_000;

/// Null removes an override.
type ConfigValue = Spanned<Option<String>>;

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    version: u32,
    #[serde(default)]
    gaps: Vec<String>,
    topics: Option<Vec<Spanned<TopicEntry<ConfigValue>>>>,
    acls: Option<Vec<Spanned<AclEntry>>>,
    quotas: Option<Vec<Spanned<QuotaEntry<f64>>>>,
}

#[derive(Serialize)]
struct Written<'a> {
    version: u32,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    gaps: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    topics: Option<Vec<TopicEntry<Option<Plain>>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    acls: Option<Vec<AclEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quotas: Option<Vec<QuotaEntry<Plain>>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TopicEntry<Value> {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitions: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replication_factor: Option<i16>,
    #[serde(default = "BTreeMap::new", skip_serializing_if = "BTreeMap::is_empty")]
    configs: BTreeMap<String, Value>,
}

/// One ACL for each of its operations.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct AclEntry {
    principal: String,
    resource: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<String>,
    #[serde(serialize_with = "on_one_line")]
    operations: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct QuotaEntry<Limit> {
    /// Such as `user: alice`.
    #[serde(default, rename = "for", skip_serializing_if = "BTreeMap::is_empty")]
    named: BTreeMap<String, String>,
    /// Such as `user`, for all users who have no quota of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty", serialize_with = "on_one_line")]
    for_default: Vec<String>,
    limits: BTreeMap<String, Option<Limit>>,
}

/// Text that is written without quotes where it is a number or a truth.
struct Plain(String);

impl Serialize for Plain {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(text) = self;
        match (text.parse::<i64>(), text.parse::<f64>(), text.parse::<bool>()) {
            (Ok(whole), ..) if whole.to_string() == *text => out.serialize_i64(whole),
            (_, Ok(fraction), _) if text.contains('.') && fraction.to_string() == *text => out.serialize_f64(fraction),
            (.., Ok(truth)) => out.serialize_bool(truth),
            _ => out.serialize_str(text),
        }
    }
}

fn on_one_line<S: Serializer>(items: &[String], out: S) -> Result<S::Ok, S::Error> {
    serde_saphyr::FlowSeq(items).serialize(out)
}

impl Layout {
    /// An error names its line.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a cluster file has at most {} MiB", MAX_BYTES >> 20));
        }
        let document = from_yaml::<Document>(text);
        // The version comes first, since a later format's keys would be unknown ones.
        let version =
            document.as_ref().map(|it| it.version).or_else(|_| from_yaml(text).map(|it: Versioned| it.version));
        if let Some(other) = version.ok().filter(|&version| version != VERSION) {
            return Err(format!("it is of version {other}, and this kwire reads version {VERSION}"));
        }
        let Document { gaps, topics, acls, quotas, .. } = document?;
        Ok(Self {
            topics: topics.map(|all| each_once(all, TopicEntry::read)).transpose()?,
            acls: acls.map(bindings).transpose()?,
            quotas: quotas.map(|all| each_once(all, |entry, line| entry.read().map_err(at(line)))).transpose()?,
            gaps,
        })
    }

    /// The same layout always gives the same text.
    pub fn to_yaml(&self) -> Result<String, String> {
        let written = Written {
            version: VERSION,
            gaps: &self.gaps,
            topics: self.topics.as_ref().map(|all| all.iter().map(|(name, topic)| topic_entry(name, topic)).collect()),
            acls: self.acls.as_ref().map(acl_entries),
            quotas: self
                .quotas
                .as_ref()
                .map(|all| all.iter().map(|(entity, limits)| quota_entry(entity, limits)).collect()),
        };
        let options = serde_saphyr::ser_options! { compact_list_indent: false, prefer_block_scalars: false };
        serde_saphyr::to_string_with_options(&written, options).map_err(|error| error.to_string())
    }
}

fn from_yaml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    // Many topics that share one set of configs by an alias are the usual way to write such a file.
    let budget = serde_saphyr::budget! {
        max_events: 2 * MAX_NODES,
        max_nodes: MAX_NODES,
        max_aliases: MAX_NODES,
        max_merge_keys: MAX_NODES,
        enforce_alias_anchor_ratio: false,
    };
    let options = serde_saphyr::options! { budget: budget, with_snippet: false };
    let for_users = |error: serde_saphyr::Error| error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    serde_saphyr::from_str_with_options(text, options).map_err(|error| printable(&for_users(error)))
}

fn at<E: std::fmt::Display>(line: u64) -> impl Fn(E) -> String {
    move |problem| format!("line {line}: {problem}")
}

fn each_once<Entry, Key: Ord + std::fmt::Display, Value>(
    entries: Vec<Spanned<Entry>>,
    read: impl Fn(Entry, u64) -> Result<(Key, Value), String>,
) -> Result<BTreeMap<Key, Value>, String> {
    let mut all = BTreeMap::new();
    for Spanned { value, referenced, .. } in entries {
        let (key, value) = read(value, referenced.line())?;
        if all.contains_key(&key) {
            return Err(at(referenced.line())(format!("{key} is there twice")));
        }
        all.insert(key, value);
    }
    Ok(all)
}

impl TopicEntry<ConfigValue> {
    fn read(self, line: u64) -> Result<(String, TopicLayout), String> {
        let Self { name, partitions, replication_factor, configs } = self;
        check_name(&name).map_err(at(line))?;
        if partitions.is_some_and(|count| count < 1) || replication_factor.is_some_and(|count| count < 1) {
            return Err(at(line)("a topic has at least one partition and one replica"));
        }
        let plain = |(key, written): (String, Spanned<Option<String>>)| {
            let value = written.value.map(|value| values::plain(&key, &value)).transpose();
            Ok((key, value.map_err(at(written.referenced.line()))?))
        };
        let configs = configs.into_iter().map(plain).collect::<Result<_, String>>()?;
        Ok((name, TopicLayout { partitions, replication_factor, configs }))
    }
}

fn topic_entry(name: &str, topic: &TopicLayout) -> TopicEntry<Option<Plain>> {
    let written = |(key, value): (&String, &Option<String>)| {
        (key.clone(), value.as_ref().map(|value| Plain(values::with_unit(key, value))))
    };
    let (partitions, replication_factor) = (topic.partitions, topic.replication_factor);
    TopicEntry {
        name: name.into(),
        partitions,
        replication_factor,
        configs: topic.configs.iter().map(written).collect(),
    }
}

fn bindings(entries: Vec<Spanned<AclEntry>>) -> Result<BTreeSet<Binding>, String> {
    let mut all = BTreeSet::new();
    for entry in entries {
        all.extend(entry.value.read().map_err(at(entry.referenced.line()))?);
    }
    Ok(all)
}

/// The code of one of Kafka's names, which may be written as its tools print it: `DESCRIBE_CONFIGS`.
fn code(key: &str, written: &str, names: &[(i8, &str)]) -> Result<i8, String> {
    let known = || names.iter().filter(|(_, name)| !["Any", "Match"].contains(name));
    let found = known().find(|(_, name)| name.eq_ignore_ascii_case(&written.replace(['_', '-'], "")));
    let all = || Vec::from_iter(known().map(|(_, name)| *name)).join(", ");
    found.map(|(code, _)| *code).ok_or_else(|| format!("{key} is {written:?}, and not one of {}", all()))
}

impl AclEntry {
    fn read(self) -> Result<Vec<Binding>, String> {
        let resource_type = ResourceType(code("resource", &self.resource, ResourceType::NAMES)?);
        let only_name = (resource_type == ResourceType::CLUSTER).then(|| CLUSTER_NAME.to_owned());
        let common = Binding {
            principal: self.principal,
            resource_type,
            resource_name: self.name.or(only_name).ok_or("it needs the resource's name, or \"*\" for all")?,
            pattern_type: PatternType(code(
                "pattern",
                self.pattern.as_deref().unwrap_or("Literal"),
                PatternType::NAMES,
            )?),
            operation: Operation::ALL,
            permission: Permission(code(
                "permission",
                self.permission.as_deref().unwrap_or("Allow"),
                Permission::NAMES,
            )?),
            host: self.host.unwrap_or("*".into()),
        };
        if self.operations.is_empty() {
            return Err("it needs at least one operation".into());
        }
        let one = |name: &String| {
            Ok(Binding { operation: Operation(code("an operation", name, Operation::NAMES)?), ..common.clone() })
        };
        self.operations.iter().map(one).collect()
    }
}

fn acl_entries(bindings: &BTreeSet<Binding>) -> Vec<AclEntry> {
    let mut grouped = BTreeMap::<Binding, Vec<String>>::new();
    for binding in bindings {
        let rest = Binding { operation: Operation::ANY, ..binding.clone() };
        grouped.entry(rest).or_default().push(binding.operation.to_string());
    }
    let entry = |(it, operations): (Binding, Vec<String>)| AclEntry {
        principal: it.principal,
        resource: it.resource_type.to_string(),
        name: (it.resource_type != ResourceType::CLUSTER || it.resource_name != CLUSTER_NAME)
            .then_some(it.resource_name),
        pattern: (it.pattern_type != PatternType::LITERAL).then(|| it.pattern_type.to_string()),
        permission: (it.permission != Permission::ALLOW).then(|| it.permission.to_string()),
        host: (it.host != "*").then_some(it.host),
        operations,
    };
    grouped.into_iter().map(entry).collect()
}

impl QuotaEntry<f64> {
    fn read(self) -> Result<(Entity, BTreeMap<String, Option<f64>>), String> {
        const KINDS: [&str; 3] = ["user", "client-id", "ip"];
        let parts = self.named.len() + self.for_default.len();
        let named = self.named.into_iter().map(|(kind, name)| (kind, Some(name)));
        let entity = Entity(named.chain(self.for_default.into_iter().map(|kind| (kind, None))).collect());
        if parts == 0 || parts != entity.0.len() || entity.0.keys().any(|kind| !KINDS.contains(&kind.as_str())) {
            return Err(format!("for and for_default have one or two of {}, each once", KINDS.join(", ")));
        }
        match self.limits.keys().find(|key| !QUOTA_KEYS.contains(&key.as_str())) {
            Some(key) => Err(format!("the limit {key:?} is not one of {}", QUOTA_KEYS.join(", "))),
            None => Ok((entity, self.limits)),
        }
    }
}

fn quota_entry(entity: &Entity, limits: &BTreeMap<String, Option<f64>>) -> QuotaEntry<Plain> {
    QuotaEntry {
        named: entity.0.iter().filter_map(|(kind, name)| Some((kind.clone(), name.clone()?))).collect(),
        for_default: entity.0.iter().filter(|(_, name)| name.is_none()).map(|(kind, _)| kind.clone()).collect(),
        limits: limits.iter().map(|(key, limit)| (key.clone(), limit.map(|it| Plain(it.to_string())))).collect(),
    }
}
