//! What ACLs come to, in plain words.

use std::collections::{BTreeMap, BTreeSet};

use super::Binding;
use crate::schema::{Operation, PatternType, Permission, ResourceType};

/// The principal that stands for all.
pub const EVERYBODY: &str = "User:*";

/// All that is allowed, or denied, to one principal on one pattern from one host.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ability {
    pub is_denial: bool,
    pub sentence: String,
}

/// What `principal` may do by its own ACLs and by everybody's. Denials come first, since they outrank the rest.
pub fn abilities<'a>(bindings: impl IntoIterator<Item = &'a Binding>, principal: &str) -> Vec<Ability> {
    let mut patterns = BTreeMap::<_, (&Binding, BTreeSet<Operation>)>::new();
    for it in bindings.into_iter().filter(|it| it.principal == principal || it.principal == EVERYBODY) {
        let is_allowed = it.permission == Permission::ALLOW;
        let key =
            (is_allowed, it.principal != principal, it.resource_type, &it.resource_name, it.pattern_type, &it.host);
        patterns.entry(key).or_insert((it, BTreeSet::new())).1.insert(it.operation);
    }
    let ability = |(binding, operations): (&Binding, BTreeSet<Operation>)| {
        let is_denial = binding.permission != Permission::ALLOW;
        let verbs = Vec::from_iter(operations.iter().map(|&it| verb(it, binding.resource_type)));
        let (may, joint) = if is_denial { ("May not", " or ") } else { ("May", " and ") };
        let verbs = match verbs.split_last() {
            Some((last, others)) if !others.is_empty() => [others.join(", ").as_str(), last].join(joint),
            _ => verbs.concat(),
        };
        let host = if binding.host == "*" { String::new() } else { format!(" from {}", binding.host) };
        let whose = if binding.principal == principal { "" } else { ", like everybody" };
        Ability { is_denial, sentence: format!("{may} {verbs} {}{host}{whose}.", object(binding)) }
    };
    patterns.into_values().map(ability).collect()
}

fn verb(operation: Operation, on: ResourceType) -> String {
    let words = match (operation, on) {
        (Operation::ALL, _) => "do anything with",
        (Operation::READ, ResourceType::GROUP) => "consume as",
        (Operation::WRITE, ResourceType::TRANSACTIONAL_ID) => "run transactions as",
        (Operation::CREATE, ResourceType::CLUSTER) => "create any topic in",
        (Operation::ALTER, ResourceType::CLUSTER) => "change the ACLs, users and replicas of",
        (Operation::ALTER, ResourceType::TOPIC) => "add partitions to",
        (Operation::READ, _) => "read",
        (Operation::WRITE, _) => "write to",
        (Operation::CREATE, _) => "create",
        (Operation::DELETE, _) => "delete",
        (Operation::DESCRIBE, _) => "see",
        (Operation::DESCRIBE_CONFIGS, _) => "see the configs of",
        (Operation::ALTER_CONFIGS, _) => "change the configs of",
        (Operation::CLUSTER_ACTION, _) => "act as a broker in",
        (Operation::IDEMPOTENT_WRITE, _) => "produce idempotently in",
        (other, _) => return format!("use {other} on"),
    };
    words.into()
}

fn object(Binding { resource_type, resource_name: name, pattern_type, .. }: &Binding) -> String {
    let noun = match *resource_type {
        ResourceType::CLUSTER => return "the cluster".into(),
        ResourceType::TRANSACTIONAL_ID => "transactional id".into(),
        ResourceType::DELEGATION_TOKEN => "delegation token".into(),
        other => other.to_string().to_lowercase(),
    };
    match *pattern_type {
        PatternType::PREFIXED => format!("any {noun} that begins with “{name}”"),
        _ if name == "*" => format!("any {noun}"),
        _ => format!("the {noun} “{name}”"),
    }
}

/// Of the bindings that cover one topic: who may write to it, and whether that depends on where they connect from.
pub fn writers(covering: &BTreeSet<Binding>) -> BTreeMap<&str, bool> {
    let on_writing = covering.iter().filter(|it| [Operation::WRITE, Operation::ALL].contains(&it.operation));
    let (allows, denies): (Vec<_>, Vec<_>) = on_writing.partition(|it| it.permission == Permission::ALLOW);
    let denied = BTreeSet::from_iter(denies.iter().map(|it| (it.principal.as_str(), it.host.as_str())));
    let restricted = BTreeSet::from_iter(denies.iter().map(|it| it.principal.as_str()));
    let mut writers = BTreeMap::new();
    for Binding { principal, host, .. } in allows {
        let names = [principal.as_str(), EVERYBODY];
        if !names.iter().any(|&name| denied.contains(&(name, "*")) || denied.contains(&(name, host))) {
            *writers.entry(principal.as_str()).or_insert(true) &=
                host != "*" || names.iter().any(|it| restricted.contains(it));
        }
    }
    writers
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::admin::acls::Preset;

    fn producer(principal: &str, host: &str) -> Vec<Binding> {
        Preset::Producer { topic: "pay*".into() }.bindings(principal, host)
    }

    fn denied(principal: &str, host: &str) -> Vec<Binding> {
        vec![Binding { permission: Permission::DENY, ..producer(principal, host).remove(0) }]
    }

    #[test]
    fn denials_come_first_and_everybodys_rights_count() {
        let everybody = Preset::Consumer { topic: "news".into(), group: "*".into() }.bindings(EVERYBODY, "*");
        let all = [producer("User:a", "*"), producer("User:b", "*"), denied("User:a", "10.0.0.1"), everybody].concat();
        assert_eq!(
            Vec::from_iter(abilities(&all, "User:a").into_iter().map(|it| it.sentence)),
            [
                "May not write to any topic that begins with “pay” from 10.0.0.1.",
                "May write to, create and see any topic that begins with “pay”.",
                "May read and see the topic “news”, like everybody.",
                "May consume as any group, like everybody.",
            ]
        );
    }

    #[test]
    fn a_denied_principal_is_no_writer() {
        let allowed = ["User:a", "User:b", "User:c"].map(|name| producer(name, "*")).concat();
        let all = [allowed, producer("User:d", "10.0.0.1"), denied("User:b", "*"), denied("User:c", "10.0.0.2")];
        let all = BTreeSet::from_iter(all.concat());
        assert_eq!(writers(&all), [("User:a", false), ("User:c", true), ("User:d", true)].into());
    }
}
