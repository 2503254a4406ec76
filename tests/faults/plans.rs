//! Plans on clusters that cannot be had on demand: old releases, huge changes, and nodes that come and go on cue.

use std::{cell::Cell, rc::Rc, time::Duration};

use kwire_shared::{
    admin::{
        Batch, Change, Outcome, Plan,
        cluster::UnregisterBroker,
        configs::{Edit, SetConfigs},
        history::Entry,
        partitions::Elect,
        topics::AddPartitions,
    },
    client::Error,
    schema::ConfigResource,
};
use serde_json::{Value, json};

use crate::script::{Asked, Reply, run};

fn topic_of(partitions: Vec<Value>) -> Reply {
    let topics = json!([{"name": "t", "partitions": partitions}]);
    Reply::Body(json!({"brokers": [{"nodeId": 1}, {"nodeId": 2}], "controllerId": 1, "topics": topics}))
}

#[test]
fn a_preview_adds_no_partitions_on_a_controller_that_ignores_validate_only() {
    // Metadata, AlterReplicaLogDirs, DescribeLogDirs and CreatePartitions, as KRaft 3.1 has them.
    let apis = [(3, 12), (34, 2), (35, 2), (37, 3)].map(|(key, max)| json!({"apiKey": key, "maxVersion": max}));
    run(
        move |asked| if asked.api == "ApiVersions" { Reply::Body(json!({"apiKeys": apis})) } else { Reply::Usual },
        async |client, script| {
            Plan::new(&client, AddPartitions::new("t", 3)).await.unwrap();
            assert!(script.asked("CreatePartitions").is_empty());
        },
    );
}

#[test]
fn a_change_of_over_10_000_partitions_is_split() {
    let displaced = |index| json!({"partitionIndex": index, "leaderId": 2, "replicaNodes": [1, 2], "isrNodes": [1, 2]});
    run(
        move |asked| {
            if asked.api == "Metadata" { topic_of((0..10_001).map(displaced).collect()) } else { Reply::Usual }
        },
        async |client, _| {
            let plan = Plan::new(&client, Elect::preferred(Vec::new())).await.unwrap();
            assert_eq!((plan.steps.len(), plan.requests.len()), (10_001, 3));
        },
    );
}

#[test]
fn a_batch_stops_soon_when_the_cluster_is_gone_and_keeps_its_rest() {
    let is_gone = Cell::new(false);
    let answer = move |asked: &Asked| {
        is_gone.set(is_gone.get() || asked.body["validateOnly"] == false);
        if is_gone.get() { Reply::HangUp } else { Reply::Usual }
    };
    run(answer, async |client, _| {
        let plan =
            Plan::new(&client, Batch::new("Grow", (3..23).map(|total| AddPartitions::new("t", total)))).await.unwrap();
        let outcomes = plan.apply(&client).await;
        assert!(
            matches!(outcomes[..2], [Outcome::Unknown(_), Outcome::Refused(Error::Unreachable { .. })]),
            "{outcomes:?}"
        );
        assert!(client.now() < Duration::from_secs(20));
        assert!(matches!(Entry::new(0, &plan, &outcomes).unfinished, Some(Change::Batch(_))));
    });
}

#[test]
fn a_broker_that_came_back_since_the_preview_is_not_unregistered() {
    let is_back = Rc::new(Cell::new(false));
    let seen = is_back.clone();
    let answer = move |asked: &Asked| match asked.api {
        "DescribeCluster" => Reply::Body(json!({"brokers": [{"brokerId": 3, "isFenced": true}]})),
        "Metadata" if seen.get() => Reply::Body(json!({"brokers": [{"nodeId": 1}, {"nodeId": 3}], "controllerId": 1})),
        _ => Reply::Usual,
    };
    run(answer, async |client, script| {
        let plan = Plan::new(&client, UnregisterBroker::new(3)).await.unwrap();
        is_back.set(true);
        assert!(
            matches!(&plan.apply(&client).await[..], [Outcome::Refused(why)] if why.to_string().contains("is live"))
        );
        assert!(script.asked("UnregisterBroker").is_empty());
    });
}

#[test]
fn turning_tiered_storage_off_has_to_be_confirmed() {
    let answer = |asked: &Asked| match asked.api {
        "DescribeConfigs" => {
            let configs = json!([{"name": "remote.storage.enable", "value": "true", "configSource": 1}]);
            Reply::Body(json!({"results": [{"resourceType": 2, "resourceName": "t", "configs": configs}]}))
        }
        "IncrementalAlterConfigs" => Reply::Body(json!({"responses": [{"resourceType": 2, "resourceName": "t"}]})),
        _ => Reply::Usual,
    };
    run(answer, async |client, _| {
        let edits = [("remote.storage.enable", "false"), ("remote.log.delete.on.disable", "true")];
        let edits = edits.map(|(key, value)| Edit::new(ConfigResource::TOPIC, "t", key, Some(value.into())));
        let plan = Plan::new(&client, SetConfigs::new(edits)).await.unwrap();
        assert!(plan.warnings[0].contains("only in remote storage") && plan.confirmation.as_deref() == Some("t"));
    });
}
