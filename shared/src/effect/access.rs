//! What one person may do on one cluster: a role on all of it, and grants on parts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Role;
use crate::{pattern::Pattern, records::mask::Mask};

/// How a bridge's refusal begins when a grant is missing. A client takes that as it takes a missing ACL.
pub const UNGRANTED: &str = "no grant of yours covers";

/// A kind of thing that can be granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Thing {
    Topic,
    Group,
    Subject,
    Connector,
}

/// A role on the things whose names fit some patterns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grant {
    /// Its place in the config file, from 1.
    pub number: usize,
    /// How it names this person, as in `group:payments`.
    pub to: String,
    pub role: Role,
    pub patterns: BTreeMap<Thing, Vec<Pattern>>,
}

/// All that one person has on one cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Access {
    /// On the whole cluster.
    pub role: Option<Role>,
    /// How the list of that role names this person.
    pub role_to: Option<String>,
    pub grants: Vec<Grant>,
    /// Those from which this person is not excepted.
    pub masks: Vec<Mask>,
}

/// What it takes to send a request, or to apply a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Demand {
    /// With this role on the whole cluster, nothing else is needed.
    pub role: Role,
    /// Whether roles on the things that it names will do in place of that.
    pub is_grantable: bool,
    pub names: BTreeSet<(Thing, String, Role)>,
}

impl Thing {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Topic, Self::Group, Self::Subject, Self::Connector];

    /// In lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Topic => "topic",
            Self::Group => "group",
            Self::Subject => "subject",
            Self::Connector => "connector",
        }
    }
}

impl Grant {
    /// See the fields.
    pub fn new(number: usize, to: String, role: Role, patterns: BTreeMap<Thing, Vec<Pattern>>) -> Self {
        Self { number, to, role, patterns }
    }

    /// Topics such as `__consumer_offsets` and `_schemas` hold everybody's data, so no wildcard stands for them.
    pub fn covers(&self, thing: Thing, name: &str) -> bool {
        let is_internal = thing == Thing::Topic && name.starts_with('_');
        let fits = |pattern: &Pattern| if is_internal { pattern.spells(name) } else { pattern.matches(name) };
        self.patterns.get(&thing).is_some_and(|patterns| patterns.iter().any(fits))
    }
}

impl Access {
    /// A role on the whole cluster, and nothing else.
    pub fn whole(role: Role) -> Self {
        Self { role: Some(role), ..Self::default() }
    }

    /// Whether some things are hidden.
    pub fn is_scoped(&self) -> bool {
        self.role.is_none()
    }

    /// The highest role on anything.
    pub fn highest(&self) -> Option<Role> {
        self.role_by(|_| true)
    }

    /// The highest role on any thing of a kind.
    pub fn highest_on(&self, thing: Thing) -> Option<Role> {
        self.role_by(|grant| grant.patterns.contains_key(&thing))
    }

    /// `None` where it is hidden.
    pub fn role_on(&self, thing: Thing, name: &str) -> Option<Role> {
        self.role_by(|grant| grant.covers(thing, name))
    }

    /// Whether it is not hidden.
    pub fn sees(&self, thing: Thing, name: &str) -> bool {
        self.role_on(thing, name).is_some()
    }

    /// Whether what is known of a change may be shown.
    pub fn sees_all_of(&self, demand: &Demand) -> bool {
        let is_named = demand.is_grantable && !demand.names.is_empty();
        !self.is_scoped() || (is_named && demand.names.iter().all(|(thing, name, _)| self.sees(*thing, name)))
    }

    fn role_by(&self, applies: impl Fn(&Grant) -> bool) -> Option<Role> {
        self.grants.iter().filter(|grant| applies(grant)).map(|grant| grant.role).max().max(self.role)
    }

    /// What is missing, as in `the role operator on the topic orders`. It repeats no name that is hidden.
    pub fn lacks(&self, demand: &Demand) -> Option<String> {
        let role = format!("the role {}", demand.role.name());
        if self.role >= Some(demand.role) {
            return None;
        } else if self.grants.is_empty() {
            return Some(role);
        } else if !demand.is_grantable {
            return Some(format!("{role} on the whole cluster"));
        }
        match demand.names.iter().find(|(thing, name, needed)| self.role_on(*thing, name) < Some(*needed)) {
            Some((thing, name, needed)) if self.sees(*thing, name) => {
                Some(format!("the role {} on the {} {name:.300}", needed.name(), thing.name()))
            }
            Some((thing, _, needed)) => Some(format!("the role {} on a {} that it names", needed.name(), thing.name())),
            None => (self.highest() < Some(demand.role)).then_some(role),
        }
    }
}

impl Demand {
    /// What no grant can allow.
    pub fn whole(role: Role) -> Self {
        Self { role, is_grantable: false, names: BTreeSet::new() }
    }

    /// A role on some things of one kind, or with none named on anything at all.
    pub fn on<Name: Into<String>>(role: Role, thing: Thing, names: impl IntoIterator<Item = Name>) -> Self {
        Self { role, is_grantable: true, names: names.into_iter().map(|name| (thing, name.into(), role)).collect() }
    }

    /// What it takes to do both.
    pub fn and(mut self, other: Self) -> Self {
        self.names.extend(other.names);
        Self { role: self.role.max(other.role), is_grantable: self.is_grantable && other.is_grantable, ..self }
    }

    /// The names of one kind, each once.
    pub fn named(&self, thing: Thing) -> BTreeSet<&str> {
        self.names.iter().filter(|it| it.0 == thing).map(|it| it.1.as_str()).collect()
    }
}
