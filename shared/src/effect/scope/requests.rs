//! Which things a request names, and whether grants on those can allow it.

use std::collections::BTreeSet;

use super::{TopicNames, topic_id};
use crate::{
    effect::{Access, Demand, Role, Thing},
    schema::{Api, ConfigResource, Entity},
    wire::{self, Item, Kind},
};

/// A request that names more needs its role on the whole cluster.
const MAX_NAMES: usize = 100_000;

/// What one request asks of its sender.
pub struct Request {
    demand: Demand,
    /// The role that it takes on each topic.
    topic_role: Role,
    ids: BTreeSet<[u8; 16]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// The request's own role, on all that it names.
    Plain,
    /// It takes Read on its topics in Kafka, whatever it takes on its group.
    ReadsTopics,
}

/// Whether grants can allow any request of this API.
pub fn has_rule(api: &Api) -> bool {
    rule(api).is_some()
}

/// Left out are the APIs that Kafka allows by ACLs on the cluster or on transactional ids, and those by which a
/// consumer joins a group, where it could subscribe by a regex or in bytes that only its assignor reads.
#[rustfmt::skip]
fn rule(api: &Api) -> Option<Rule> {
    match api.name {
        "ApiVersions" | "SaslHandshake" | "SaslAuthenticate" | "DescribeCluster" | "Metadata" | "DescribeTopicPartitions"
        | "ListOffsets" | "OffsetForLeaderEpoch" | "Fetch" | "FindCoordinator" | "ListGroups" | "DescribeGroups"
        | "ConsumerGroupDescribe" | "ShareGroupDescribe" | "StreamsGroupDescribe" | "OffsetFetch"
        | "DescribeShareGroupOffsets" | "DescribeConfigs" | "AlterConfigs" | "IncrementalAlterConfigs" | "Produce"
        | "InitProducerId" | "CreateTopics" | "DeleteTopics" | "CreatePartitions" | "DeleteRecords" | "DeleteGroups"
        | "LeaveGroup" => Some(Rule::Plain),

        "DescribeProducers" | "OffsetCommit" | "OffsetDelete" | "AlterShareGroupOffsets" | "DeleteShareGroupOffsets"
        => Some(Rule::ReadsTopics),

        _ => None,
    }
}

impl Request {
    /// `role` is what [`judge`](crate::effect::judge) gives.
    pub fn read(frame: &[u8], kind: Kind, role: Role) -> Self {
        let rule = rule(kind.api);
        let topic_role = if rule == Some(Rule::ReadsTopics) { Role::Reader } else { role };
        let demand = Demand { is_grantable: rule.is_some(), ..Demand::whole(role) };
        let mut reader = Reader {
            frame,
            request: Self { demand, topic_role, ids: BTreeSet::new() },
            resource: None,
            follows_id: false,
        };
        let is_readable = wire::visit(frame, kind, |item| reader.read(item)).is_ok();
        let mut request = reader.request;
        // Its reply points to the next topic of the cluster, whoever's that is.
        let pages_through_all = kind.api.name == "DescribeTopicPartitions" && !names_a_topic(frame, kind);
        request.demand.is_grantable &= is_readable && !pages_through_all;
        request
    }

    /// The topics that it gives by id.
    pub fn topic_ids(&self) -> Vec<[u8; 16]> {
        self.ids.iter().copied().collect()
    }

    /// An id that is not among the names leaves only the role on the whole cluster.
    pub fn demand(mut self, names: &TopicNames) -> Demand {
        for id in &self.ids {
            match names.get(id) {
                Some(name) => drop(self.demand.names.insert((Thing::Topic, name.to_string(), self.topic_role))),
                None => self.demand.is_grantable = false,
            }
        }
        self.demand
    }

    /// As [`Access::lacks`]. The id of a hidden topic gets the same answer as one that no topic has.
    pub fn lack(self, access: &Access, mut names: TopicNames) -> Option<String> {
        names.retain(|_, name| access.sees(Thing::Topic, name));
        access.lacks(&self.demand(&names))
    }
}

fn names_a_topic(frame: &[u8], kind: Kind) -> bool {
    let mut found = false;
    let _ = wire::visit(frame, kind, |item| found |= item.name() == "name");
    found
}

struct Reader<'a> {
    frame: &'a [u8],
    request: Request,
    /// The kind of thing that the next `resourceName` is.
    resource: Option<Thing>,
    follows_id: bool,
}

impl Reader<'_> {
    fn read(&mut self, item: Item) {
        let Request { demand, topic_role, ids } = &mut self.request;
        if item.is_null() || demand.names.len() + ids.len() > MAX_NAMES {
            demand.is_grantable &= item.is_null();
            return;
        }
        let id = topic_id(self.frame, &item);
        let follows_id = std::mem::replace(&mut self.follows_id, id.is_some());
        ids.extend(id);
        let thing = match (item.field().and_then(|field| field.entity), item.name()) {
            (Some(Entity::Topic), _) => Thing::Topic,
            (Some(Entity::Group), _) | (_, "key" | "coordinatorKeys") => Thing::Group,
            (_, "resourceName") if let Some(thing) = self.resource => thing,
            (_, "resourceType") if demand.is_grantable => {
                self.resource = match ConfigResource(item.number as i8) {
                    ConfigResource::TOPIC => Some(Thing::Topic),
                    ConfigResource::GROUP => Some(Thing::Group),
                    _ => None,
                };
                return demand.is_grantable = self.resource.is_some();
            }
            (Some(Entity::Transaction), _) => return demand.is_grantable = false,
            (_, "keyType") => return demand.is_grantable &= item.number == 0,
            _ => return,
        };
        // Clients send an empty name after a topic's id.
        if thing != Thing::Topic || item.number > 0 || !follows_id {
            let role = if thing == Thing::Topic { *topic_role } else { demand.role };
            demand.names.insert((thing, item.text(self.frame), role));
        }
    }
}
