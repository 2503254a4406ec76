//! The reasoning of Kafka's authorizer, as far as ACLs show it.

use std::net::IpAddr;

use super::Binding;
use crate::{
    client::Supported,
    schema::{Operation, Permission, ResourceType},
};

/// Whether a principal at a host may do an operation on a resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub principal: String,
    pub host: IpAddr,
    pub operation: Operation,
    pub resource_type: ResourceType,
    pub resource_name: String,
}

/// A super user is allowed whatever this says.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Allowed(Binding),
    Denied(Binding),
    /// The resource has ACLs, and none allows it.
    NotAllowed,
    /// The resource has no ACL at all: it is refused, unless the brokers set `allow.everyone.if.no.acl.found`.
    Unguarded,
}

/// As [`decide_on`], for brokers that take networks as hosts.
pub fn decide<'a>(bindings: impl IntoIterator<Item = &'a Binding>, question: &Question) -> Verdict {
    decide_on(bindings, question, true)
}

/// Whether a broker reads a host such as `10.0.0.0/8` as a network. Before 4.4 it is text that no address equals.
pub fn takes_networks(broker: &Supported) -> bool {
    /// The level of 4.4-IV1.
    const FIRST_WITH_CIDR: i16 = 32;
    broker.finalized.get("metadata.version").is_some_and(|&level| level >= FIRST_WITH_CIDR)
}

/// What Kafka's authorizer would answer. `takes_networks` says whether its hosts can be CIDR blocks.
pub fn decide_on<'a>(
    bindings: impl IntoIterator<Item = &'a Binding>,
    question: &Question,
    takes_networks: bool,
) -> Verdict {
    let Question { principal, host, operation, resource_type, resource_name } = question;
    let covering = Vec::from_iter(bindings.into_iter().filter(|it| it.covers(*resource_type, resource_name)));
    let find = |permission: Permission| {
        covering.iter().find(|it| {
            let is_implied = permission == Permission::ALLOW && implies(it.operation, *operation);
            it.permission == permission
                && (it.principal == *principal || it.principal == "User:*")
                && admits(&it.host, *host, takes_networks)
                && (it.operation == *operation || it.operation == Operation::ALL || is_implied)
        })
    };
    match (find(Permission::DENY), find(Permission::ALLOW)) {
        (Some(&deny), _) => Verdict::Denied(deny.clone()),
        (_, Some(&allow)) => Verdict::Allowed(allow.clone()),
        _ if covering.is_empty() => Verdict::Unguarded,
        _ => Verdict::NotAllowed,
    }
}

fn implies(granted: Operation, asked: Operation) -> bool {
    matches!(
        (granted, asked),
        (Operation::READ | Operation::WRITE | Operation::DELETE | Operation::ALTER, Operation::DESCRIBE)
            | (Operation::ALTER_CONFIGS, Operation::DESCRIBE_CONFIGS)
    )
}

/// Brokers compare text, and Java writes all eight groups of an IPv6 address.
pub(super) fn as_java_writes(host: IpAddr) -> String {
    match host.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => address.segments().map(|group| format!("{group:x}")).join(":"),
    }
}

fn admits(pattern: &str, host: IpAddr, takes_networks: bool) -> bool {
    let network = pattern.parse::<ipnet::IpNet>().ok().filter(|_| takes_networks);
    pattern == "*" || pattern == as_java_writes(host) || network.is_some_and(|network| network.contains(&host))
}
