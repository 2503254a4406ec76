//! What a request would do to a cluster. Previews, retries and the bridge's policy all rest on this one table. A
//! request that it does not know counts as a write, and the bridge refuses it.

mod access;
pub mod connect;
pub mod registry;
mod resources;
mod role;
pub mod scope;
pub(crate) mod throttle;

pub use self::{
    access::{Access, Demand, Grant, Thing, UNGRANTED},
    resources::{MAX_RESOURCES, Resource, Touched, touched},
    role::Role,
};
use crate::{
    schema::{Api, ApiKey, ConfigResource},
    wire::{self, Item, Kind},
};

/// What a request would do.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Read,
    /// Reads what lets its holder act as somebody else.
    ReadSecret,
    SignIn,
    Change,
    /// Never for a console to send.
    Forbidden(String),
}

/// Judges a whole frame, without allocating for its contents.
pub fn of(request: &[u8]) -> Effect {
    match Kind::of_request(request) {
        Ok(kind) => judge(request, kind).0,
        Err(fault) => Effect::Forbidden(format!("the request cannot be read {fault}")),
    }
}

/// Whether sending this frame could change the cluster. A preview holds it back, and it is not sent twice.
pub fn writes(request: &[u8], kind: Kind) -> bool {
    let any = |name: &str, holds: fn(Item) -> bool| has_item(request, kind, name, holds);
    match rule(kind, &any) {
        Some((Effect::Read | Effect::ReadSecret | Effect::SignIn, _)) => false,
        Some((Effect::Change, _)) => !any("validateOnly", |it| it.number != 0),
        Some((Effect::Forbidden(_), _)) | None => true,
    }
}

/// Whether even the mildest request of an API is a change, unless it only validates.
pub fn is_for_writing(api: &'static Api) -> bool {
    let mildest = rule(Kind::request(api, api.versions.max), &|_, _| false);
    !matches!(mildest, Some((Effect::Read | Effect::ReadSecret | Effect::SignIn, _)))
}

/// The least role for the mildest request of an API, for a page to go by.
pub fn least_role(api: &'static Api) -> Role {
    let rules = [api.versions.min, api.versions.max].map(|version| rule(Kind::request(api, version), &|_, _| false));
    rules.into_iter().flatten().map(|(_, role)| role).min().unwrap_or(Role::Admin)
}

/// As [`of`], with the least role that may send it.
pub fn judge(request: &[u8], kind: Kind) -> (Effect, Role) {
    // A client may try any version of this, and the broker's answer to one that it lacks is the point.
    if kind.api.is(ApiKey::ApiVersions) {
        return (Effect::Read, Role::Viewer);
    }
    if let Err(fault) = wire::check(request, kind) {
        return (Effect::Forbidden(format!("the {kind} cannot be read {fault}")), Role::Admin);
    }
    if kind.api.is(ApiKey::Produce) && client_id(request) == Some(b"__admin_client") {
        return (
            Effect::Forbidden("the client id __admin_client lets Produce write to Kafka's own topics".into()),
            Role::Admin,
        );
    }
    if throttle::is_all_it_changes(request, kind) {
        return (Effect::Change, Role::Operator);
    }
    rule(kind, &|name, holds| has_item(request, kind, name, holds))
        .unwrap_or_else(|| (Effect::Forbidden(format!("there is no rule for {}", kind.api.name)), Role::Admin))
}

fn has_item(request: &[u8], kind: Kind, name: &str, holds: fn(Item) -> bool) -> bool {
    let mut found = false;
    let _ = wire::visit(request, kind, |item| found |= item.name() == name && holds(item));
    found
}

/// It follows the size, the API key, the version and the correlation id, and is never compact.
fn client_id(request: &[u8]) -> Option<&[u8]> {
    request.get(14..)?.get(..usize::try_from(wire::frame::int16(request, 12)?).ok()?)
}

type Any<'a> = &'a dyn Fn(&str, fn(Item) -> bool) -> bool;

#[rustfmt::skip]
fn rule(kind: Kind, any: Any) -> Option<(Effect, Role)> {
    let forbidden = |why: &str| (Effect::Forbidden(format!("{} {why}", kind.api.name)), Role::Admin);
    let is_wider = |it: Item| ![ConfigResource::TOPIC, ConfigResource::GROUP].contains(&ConfigResource(it.number as i8));
    Some(match kind.api.name {
        "Metadata" if any("name", |_| true) && !any("allowAutoTopicCreation", |it| it.number == 0) => (Effect::Change, Role::Operator),
        "Fetch" if any("replicaId", |it| it.number != -1) => forbidden("as a replica moves the high watermark"),
        "WriteTxnMarkers" if any("transactionResult", |it| it.number != 0) => forbidden("may only abort"),
        "AddPartitionsToTxn" if kind.version >= 4 => forbidden("from v4 is for brokers alone"),
        "SaslHandshake" if kind.version == 0 => forbidden("v0 is followed by tokens that cannot be told from requests"),

        "SaslHandshake" | "SaslAuthenticate" => (Effect::SignIn, Role::Viewer),
        "DescribeDelegationToken" => (Effect::ReadSecret, Role::Admin),
        "AlterConfigs" | "IncrementalAlterConfigs" if any("resourceType", is_wider) => (Effect::Change, Role::Admin),
        "Fetch" => (Effect::Read, Role::Reader),

        "ListOffsets" | "Metadata" | "OffsetFetch" | "FindCoordinator" | "DescribeGroups" | "ListGroups"
        | "ApiVersions" | "OffsetForLeaderEpoch" | "DescribeAcls" | "DescribeConfigs" | "DescribeLogDirs"
        | "ListPartitionReassignments" | "DescribeClientQuotas" | "DescribeUserScramCredentials" | "DescribeQuorum"
        | "DescribeCluster" | "DescribeProducers" | "DescribeTransactions" | "ListTransactions"
        | "ConsumerGroupDescribe" | "ListConfigResources" | "DescribeTopicPartitions" | "ShareGroupDescribe"
        | "StreamsGroupDescribe" | "DescribeShareGroupOffsets" => (Effect::Read, Role::Viewer),

        "Produce" | "OffsetCommit" | "JoinGroup" | "Heartbeat" | "LeaveGroup" | "SyncGroup" | "CreateTopics"
        | "DeleteTopics" | "DeleteRecords" | "InitProducerId" | "AddPartitionsToTxn" | "AddOffsetsToTxn" | "EndTxn"
        | "TxnOffsetCommit" | "AlterConfigs" | "AlterReplicaLogDirs" | "CreatePartitions" | "DeleteGroups"
        | "ElectLeaders" | "IncrementalAlterConfigs" | "AlterPartitionReassignments" | "OffsetDelete"
        | "ConsumerGroupHeartbeat" | "GetTelemetrySubscriptions" | "PushTelemetry" | "ShareGroupHeartbeat"
        | "ShareFetch" | "ShareAcknowledge" | "StreamsGroupHeartbeat" | "AlterShareGroupOffsets"
        | "DeleteShareGroupOffsets" | "StreamsGroupTopologyDescriptionUpdate" => (Effect::Change, Role::Operator),

        "WriteTxnMarkers" | "CreateAcls" | "DeleteAcls" | "CreateDelegationToken" | "RenewDelegationToken"
        | "ExpireDelegationToken" | "AlterClientQuotas" | "AlterUserScramCredentials" | "UpdateFeatures"
        | "UnregisterBroker" | "AddRaftVoter" | "RemoveRaftVoter" | "UnregisterController"
        => (Effect::Change, Role::Admin),

        "LeaderAndIsr" | "StopReplica" | "UpdateMetadata" | "ControlledShutdown" | "Vote" | "BeginQuorumEpoch"
        | "EndQuorumEpoch" | "AlterPartition" | "Envelope" | "FetchSnapshot" | "BrokerRegistration" | "BrokerHeartbeat"
        | "AllocateProducerIds" | "ControllerRegistration" | "AssignReplicasToDirs" | "UpdateRaftVoter"
        | "InitializeShareGroupState" | "ReadShareGroupState" | "WriteShareGroupState" | "DeleteShareGroupState"
        | "ReadShareGroupStateSummary" => forbidden("is for brokers and controllers alone"),

        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        schema::{APIS, Api},
        wire::Form,
    };

    fn effect(key: ApiKey, version: i16, body: Value) -> Effect {
        of(&wire::encode(&Form::new(Kind::request(Api::of(key), version), 1, body)).unwrap())
    }

    #[test]
    fn every_api_has_a_rule() {
        for api in APIS {
            assert!(rule(Kind::request(api, api.versions.max), &|_, _| false).is_some(), "{}", api.name);
        }
    }

    #[test]
    fn the_least_role_is_that_of_the_versions_that_may_be_sent() {
        assert_eq!(least_role(Api::of(ApiKey::AddPartitionsToTxn)), Role::Operator);
        assert_eq!(least_role(Api::of(ApiKey::SaslHandshake)), Role::Viewer);
    }

    #[test]
    fn metadata_that_could_create_a_topic_is_a_change() {
        let named = json!([{"name": "t"}]);
        assert_eq!(effect(ApiKey::Metadata, 3, json!({"topics": named})), Effect::Change);
        assert_eq!(effect(ApiKey::Metadata, 12, json!({"topics": named})), Effect::Change);
        assert_eq!(
            effect(ApiKey::Metadata, 12, json!({"topics": named, "allowAutoTopicCreation": false})),
            Effect::Read
        );
        assert_eq!(effect(ApiKey::Metadata, 3, json!({"topics": null})), Effect::Read);
    }

    #[test]
    fn a_change_writes_unless_it_only_validates() {
        let writes = |key, version, body| {
            let kind = Kind::request(Api::of(key), version);
            writes(&wire::encode(&Form::new(kind, 1, body)).unwrap(), kind)
        };
        assert!(writes(ApiKey::CreateTopics, 7, json!({})));
        assert!(!writes(ApiKey::CreateTopics, 7, json!({"validateOnly": true})));
        assert!(writes(ApiKey::Envelope, 0, json!({})));
        assert!(!writes(ApiKey::Fetch, 12, json!({})));
    }

    #[test]
    fn posing_as_a_broker_is_forbidden() {
        let posers = [
            effect(ApiKey::Fetch, 11, json!({"replicaId": 2})),
            effect(ApiKey::Fetch, 15, json!({"replicaState": {"replicaId": 2}})),
            effect(ApiKey::WriteTxnMarkers, 1, json!({"markers": [{}, {"transactionResult": true}]})),
            effect(ApiKey::Envelope, 0, json!({})),
            effect(ApiKey::SaslHandshake, 0, json!({})),
            of(&hex::decode("0000000b0003000100000001ffff00").unwrap()),
        ];
        assert!(posers.iter().all(|effect| matches!(effect, Effect::Forbidden(_))), "{posers:?}");
        assert_eq!(effect(ApiKey::Fetch, 15, json!({})), Effect::Read);
        assert_eq!(effect(ApiKey::WriteTxnMarkers, 1, json!({"markers": [{}]})), Effect::Change);
    }
}
