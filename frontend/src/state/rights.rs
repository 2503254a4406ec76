//! Why a change cannot be made, where that is known beforehand. The bridge and the broker have the last word.

use kwire_shared::{
    admin::Needs,
    effect::{Role, Thing},
    schema::Rights,
};
use leptos::prelude::*;

use crate::state::{
    cluster::Cluster,
    route::{Page, Route},
};

impl Cluster {
    /// Whether grants are all that this person has.
    pub fn is_scoped(self) -> bool {
        self.access.read_value().is_scoped()
    }

    pub fn has_whole(self, needed: Role) -> bool {
        self.access.read_value().role >= Some(needed)
    }

    /// Whether somebody who lacks a role can still preview a change, and leave it for another.
    pub fn takes_proposals(self) -> bool {
        self.is_watched() && !self.info.read_value().read_only
    }

    /// On what the open page is about. In a list, it is the highest on any of its things.
    fn role_here(self) -> Option<Role> {
        let access = self.access.read_value();
        let Route::Cluster(_, page) = untrack(Route::current) else { return access.highest() };
        match page {
            Page::Topic(name) | Page::Records(name) | Page::Record(name, ..) => access.role_on(Thing::Topic, &name),
            Page::Group(id) => access.role_on(Thing::Group, &id),
            Page::Subject(name) => access.role_on(Thing::Subject, &name),
            Page::Connector(id) => access.role_on(Thing::Connector, &id.name),
            Page::Topics | Page::Find => access.highest_on(Thing::Topic),
            Page::Groups => access.highest_on(Thing::Group),
            Page::Schemas => access.highest_on(Thing::Subject),
            Page::Connect => access.highest_on(Thing::Connector),
            Page::History => access.highest(),
            _ => access.role,
        }
    }

    /// On what the open page is about.
    pub fn missing_role(self, needed: Role) -> Option<String> {
        (self.role_here() < Some(needed)).then(|| format!("Needs the role {}", needed.name()))
    }

    fn read_only_obstacle(self) -> Option<String> {
        self.info.read_value().read_only.then(|| "This cluster is read-only here".into())
    }

    /// For a change of which the brokers know nothing, and that cannot be previewed without its role.
    pub fn firm_obstacle(self, needed: Role) -> Option<String> {
        self.read_only_obstacle().or_else(|| self.missing_role(needed))
    }

    /// As [`Self::firm_obstacle`], for one that can be proposed.
    pub fn role_obstacle(self, needed: Role) -> Option<String> {
        self.firm_obstacle(needed).filter(|_| !self.takes_proposals())
    }

    /// For a change that is about no one topic or group.
    pub fn obstacle(self, needs: Needs) -> Option<String> {
        self.obstacle_on(needs, Rights::default())
    }

    /// For a topic or a group on which the principal has these rights.
    pub fn obstacle_on(self, needs: Needs, rights: Rights) -> Option<String> {
        let vitals = self.vitals.get();
        let broker = vitals.as_ref().and_then(|vitals| vitals.handshakes.values().flatten().next());
        let missing_api = || needs.missing_api(&broker?.supported);
        let is_beyond_grants = !needs.is_grantable() && !self.has_whole(needs.role());
        let missing_role = self.missing_role(needs.role()).or_else(|| {
            is_beyond_grants.then(|| format!("Needs the role {} on the whole cluster", needs.role().name()))
        });
        // What is beyond grants cannot be read by them either, and so not be previewed.
        let can_propose =
            self.takes_proposals() && needs.can_be_proposed() && (needs.is_grantable() || !self.is_scoped());
        match missing_role {
            Some(_) if can_propose => missing_api(),
            missing_role => self
                .read_only_obstacle()
                .or(missing_role)
                .or_else(missing_api)
                .or_else(|| needs.missing_acl(self.rights(), rights)),
        }
    }
}
