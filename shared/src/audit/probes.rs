//! A harmless request for each API, and the quirks of Apache Kafka's answers to them.

use serde_json::{Value, json};

use super::Verdict;
use crate::{
    client::Supported,
    lab::compare,
    schema::{Api, ApiKey},
    wire::{self, Form, Kind, frame, uuid_text},
};

/// A name that nothing in the cluster has.
const NOBODY: &str = "kwire-audit-nobody";

/// What exists in the cluster, for reads to name.
#[derive(Clone, Default)]
pub struct Subjects {
    /// A topic's name and id, and one of its partitions.
    pub partition: Option<(String, [u8; 16], i32)>,
    pub group: Option<String>,
    pub has_offsets_topic: bool,
    pub has_transactions_topic: bool,
}

impl Subjects {
    /// A list of one topic with one partition, under every name that the APIs have for them. Empty if there is no topic.
    pub fn topics(&self, mut more: Value) -> Value {
        let Some((name, id, index)) = &self.partition else { return json!([]) };
        for key in ["partition", "partitionIndex", "index"] {
            more[key] = json!(index);
        }
        json!([{
            "name": name, "topic": name, "topicId": uuid_text(id),
            "partitions": [more], "partitionData": [more], "partitionIndexes": [index],
        }])
    }
}

/// `body` may hold the fields of any version. Above the newest that the schema has, that one's layout is used.
pub fn frame(api: &'static Api, version: i16, correlation_id: i32, body: &Value) -> Result<Vec<u8>, String> {
    let kind = Kind::request(api, version.min(api.versions.max));
    let form = Form::new(kind, correlation_id, compare::fill(api.request, body, kind));
    let mut frame = wire::encode(&form).map_err(|error| error.to_string())?;
    frame::claim_version(&mut frame, version);
    Ok(frame)
}

/// The request's body, or why there can be none. A list that is left out is empty.
pub fn body(api: &Api, version: i16, subjects: &Subjects) -> Result<Value, &'static str> {
    let topic = subjects.partition.as_ref().map(|(name, ..)| name);
    let named = |entry: Value| Vec::from_iter(topic.map(|_| entry));
    let group = subjects.group.as_deref().unwrap_or(NOBODY);
    let for_groups = |body: Value| {
        subjects
            .has_offsets_topic
            .then_some(body)
            .ok_or("There is no __consumer_offsets topic, and asking could create it")
    };
    Ok(match api.name {
        "Produce" => json!({"acks": 1, "timeoutMs": 1000}),
        "Fetch" => json!({"maxBytes": 1024, "topics": subjects.topics(json!({"partitionMaxBytes": 1024}))}),
        "ListOffsets" => {
            json!({"replicaId": -1, "timeoutMs": 1000, "topics": subjects.topics(json!({"timestamp": -1}))})
        }
        "OffsetForLeaderEpoch" => json!({"replicaId": -1, "topics": subjects.topics(json!({}))}),
        "DescribeProducers" | "DescribeTopicPartitions" => json!({"topics": subjects.topics(json!({}))}),
        // Before v4, naming a topic could create it if it had just been deleted.
        "Metadata" if version < 4 => json!({"topics": null}),
        "Metadata" => json!({"topics": named(json!({"name": topic})), "allowAutoTopicCreation": false}),
        "DescribeLogDirs" => json!({"topics": named(json!({"topic": topic, "partitions": [0]}))}),
        "DescribeConfigs" => json!({
            "resources": named(json!({"resourceType": 2, "resourceName": topic, "configurationKeys": null})),
            "includeSynonyms": true,
        }),
        "DescribeAcls" => json!({
            "resourceTypeFilter": 1, "resourceNameFilter": null, "patternTypeFilter": if version == 0 { 3 } else { 1 },
            "principalFilter": null, "hostFilter": null, "operation": 1, "permissionType": 1,
        }),
        "DescribeQuorum" => json!({"topics": [{"topicName": "__cluster_metadata", "partitions": [{}]}]}),
        "ApiVersions" => json!({"clientSoftwareName": "kwire", "clientSoftwareVersion": env!("CARGO_PKG_VERSION")}),
        // A broker that refuses this request never answers it if the list is null.
        "DescribeUserScramCredentials" => json!({"users": []}),
        "ListPartitionReassignments"
        | "DescribeClientQuotas"
        | "DescribeCluster"
        | "ListTransactions"
        | "ListConfigResources"
        | "ListGroups"
        | "DescribeDelegationToken" => json!({}),

        // It names a topic that exists, so even a broker that ignores validateOnly has nothing to create.
        "CreateTopics" if version > 0 => json!({
            "topics": named(json!({"name": topic, "numPartitions": 1, "replicationFactor": 1})),
            "validateOnly": true, "timeoutMs": 1000,
        }),
        "CreateTopics"
        | "DeleteTopics"
        | "DeleteRecords"
        | "CreatePartitions"
        | "CreateAcls"
        | "DeleteAcls"
        | "AlterConfigs"
        | "IncrementalAlterConfigs"
        | "AlterReplicaLogDirs"
        | "AlterPartitionReassignments"
        | "AlterClientQuotas"
        | "AlterUserScramCredentials"
        | "UpdateFeatures"
        | "ElectLeaders" => {
            json!({"validateOnly": true, "timeoutMs": 1000, "topicPartitions": []})
        }
        "RenewDelegationToken" | "ExpireDelegationToken" => json!({"hmac": "00"}),

        "FindCoordinator" => for_groups(json!({"key": group, "coordinatorKeys": [group]}))?,
        "DescribeGroups" => for_groups(json!({"groups": [group]}))?,
        "ConsumerGroupDescribe" | "ShareGroupDescribe" | "StreamsGroupDescribe" => {
            for_groups(json!({"groupIds": [group]}))?
        }
        "OffsetFetch" => {
            let topics = subjects.topics(json!({}));
            for_groups(json!({"groupId": group, "topics": topics, "groups": [{"groupId": group, "topics": topics}]}))?
        }
        "DeleteGroups" | "DescribeShareGroupOffsets" => for_groups(json!({}))?,
        // A member that the coordinator has never heard of, in a group that does not exist.
        "OffsetCommit" | "OffsetDelete" | "DeleteShareGroupOffsets" | "Heartbeat" | "SyncGroup" | "LeaveGroup" => {
            for_groups(json!({
                "groupId": NOBODY, "memberId": NOBODY, "members": [{"memberId": NOBODY}], "generationId": 1,
                "generationIdOrMemberEpoch": 1, "protocolType": "consumer", "protocolName": "range",
            }))?
        }
        // No group can have an empty id.
        "JoinGroup" | "ConsumerGroupHeartbeat" | "ShareGroupHeartbeat" | "StreamsGroupHeartbeat" => {
            for_groups(json!({"groupId": "", "memberId": NOBODY, "memberEpoch": 1, "protocolType": "consumer"}))?
        }

        "AddPartitionsToTxn" if version >= 4 => return Err("It is for brokers alone"),
        "AddPartitionsToTxn" | "AddOffsetsToTxn" | "EndTxn" | "TxnOffsetCommit" | "DescribeTransactions" => {
            if !subjects.has_transactions_topic {
                return Err("There is no __transaction_state topic, and asking could create it");
            }
            json!({"transactionalId": NOBODY, "v3AndBelowTransactionalId": NOBODY, "transactionalIds": [NOBODY], "groupId": NOBODY})
        }

        "SaslHandshake" | "SaslAuthenticate" => return Err("It belongs to signing in"),
        _ => return Err("No request of this API is both valid and harmless"),
    })
}

/// Where Apache Kafka itself answers so, on purpose.
pub fn quirk(api: &Api, version: i16, verdict: Verdict, broker: &Supported) -> Option<&'static str> {
    let is_off = |feature: &str| broker.finalized.get(feature).is_none_or(|&level| level < 1);
    let is_kraft = broker.finalized.contains_key("metadata.version");
    let rejects = verdict == Verdict::RejectsAdvertisedVersion;
    Some(match api.name {
        "Produce"
            if version < 3 && verdict == Verdict::ClosesConnection && broker.range(ApiKey::Fetch as i16).min >= 4 =>
        {
            "Kafka 4 advertises Produce from v0 for the sake of librdkafka, and refuses v0–2 (KAFKA-18659)"
        }
        "OffsetCommit" | "OffsetFetch" if version == 0 && is_kraft && rejects => {
            "v0 keeps offsets in ZooKeeper, and KRaft has none"
        }
        "Fetch" if version < 4 && rejects => "The topic's records cannot be converted down to this version's format",
        name if rejects
            && [
                ("ConsumerGroup", "group.version"),
                ("Share", "share.version"),
                ("StreamsGroup", "streams.version"),
            ]
            .iter()
            .any(|(family, feature)| name.contains(family) && is_off(feature)) =>
        {
            "Kafka advertises this API while its feature is off, and refuses it until then"
        }
        _ => return None,
    })
}
