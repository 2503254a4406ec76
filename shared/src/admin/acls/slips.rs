//! ACLs that a broker stores gladly, and that do not mean what they seem to.

use super::{Binding, access::as_java_writes};
use crate::{
    admin::topics::check_name,
    schema::{PatternType, ResourceType},
};

/// Why no request can ever match it.
pub(super) fn never_matches(binding: &Binding, takes_networks: bool) -> Option<String> {
    let Binding { principal, resource_name: name, host, .. } = binding;
    let (kind, user) = principal.split_once(':')?;
    let is_topic = binding.resource_type == ResourceType::TOPIC;
    Some(if kind != "User" && kind.trim().eq_ignore_ascii_case("User") {
        format!("principals are compared letter by letter, so {principal:?} is not {:?}", format!("User:{user}"))
    } else if user != user.trim() {
        format!("the space in {principal:?} is part of the name, so it is not \"{kind}:{}\"", user.trim())
    } else if is_topic && has_literal_star(binding) {
        format!("a literal {name:?} matches no topic. For all that begin so, leave out the * and choose Prefixed")
    } else if is_topic && name != "*" && check_name(&format!("{name:.200}x")).is_err() {
        format!("no topic can have {name:?} in its name. An ACL takes one name or one prefix")
    } else if host.contains('/') && !takes_networks {
        format!("these brokers compare the host as text, so {host} matches no client. Networks need Kafka 4.4")
    } else {
        let written = host.parse().map(as_java_writes).ok().filter(|written| written != host)?;
        format!("brokers compare the host as text, and write {host} as {written}")
    })
}

/// A group or a transactional id can have such a name, though it is rarely what was meant.
pub(super) fn is_unlikely(binding: &Binding) -> Option<String> {
    let name = &binding.resource_name;
    (has_literal_star(binding) || name.contains(','))
        .then(|| format!("{name:?} is taken letter by letter: * is no wildcard in it, and a comma makes no list"))
}

fn has_literal_star(binding: &Binding) -> bool {
    binding.pattern_type == PatternType::LITERAL && binding.resource_name != "*" && binding.resource_name.contains('*')
}
