//! Each operation on a real cluster, with its effect confirmed by kcat or Kafka's own tools.

use kwire_shared::{
    admin::{
        Change, Outcome, Plan,
        acls::{self, Binding, CreateAcls, DeleteAcls, Filter},
        cluster::{self, Controller},
        configs,
        groups::{self, DeleteGroups},
        lag, log_dirs, offsets,
        topics::{AddPartitions, CreateTopic, DeleteRecords, DeleteTopic},
    },
    client::Client,
    schema::{ConfigResource, ConfigSource, ErrorCode, Operation, PatternType, Permission, ResourceType},
};
use serde_json::Value;

use crate::{
    eventually, is_oldest, kcat, output,
    plans::{consumer, run_command},
    setting, tool, with_client,
};

pub fn partitions_of(topic: &str) -> Option<Vec<Value>> {
    let listing: Value = serde_json::from_str(&kcat(&["-L", "-J"], "")).unwrap();
    listing["topics"].as_array()?.iter().find(|it| it["topic"] == topic)?["partitions"].as_array().cloned()
}

/// Also holds that the change went out as `api`: flexible wherever the broker can, and classic on 2.1.
async fn apply(client: &Client, api: &str, change: impl Into<Change>) -> Plan {
    let plan = Plan::new(&client.begin("Preview"), change).await.unwrap();
    let client = client.begin("Apply");
    assert_eq!(plan.apply(&client).await, vec![Outcome::Done { read_back: true }; plan.steps.len()], "{}", plan.title);
    let sent = client.action().exchanges().into_iter().find(|it| it.kind.api.name == api).unwrap();
    assert_eq!((sent.kind, sent.kind.is_flexible()), (plan.requests[0].kind, !is_oldest()));
    plan
}

async fn topic_with_records(client: &Client, name: &str, records: usize) {
    apply(client, "CreateTopics", CreateTopic::new(name, Some(2), Some(1))).await;
    kcat(&["-P", "-t", name, "-p", "0"], &"record\n".repeat(records));
}

#[test]
fn the_cluster_has_its_racks_and_its_real_controller() {
    with_client(async |client| {
        let metadata = client.metadata(None).await.unwrap();
        let listing: Value = serde_json::from_str(&kcat(&["-L", "-J"], "")).unwrap();
        assert_eq!(metadata.brokers.len(), listing["brokers"].as_array().unwrap().len());
        assert!(metadata.brokers.iter().all(|it| it.rack == Some(format!("rack-{}", it.id))));
        let controller = cluster::controller(&client, &metadata).await.unwrap();
        if is_oldest() {
            let handshake = &cluster::handshakes(&client, &metadata).await[&1];
            assert_eq!(Vec::from_iter(handshake.as_ref().unwrap().exchanges.iter().map(|it| it.kind.version)), [4, 0]);
            return assert_eq!(controller, Controller::ZooKeeper(listing["controllerid"].as_i64().unwrap() as i32));
        }
        let status = output(&mut tool("MetadataQuorumCommand", &["describe", "--status"]), "");
        let value = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
        assert_eq!(controller, Controller::Quorum(value("LeaderId:").parse().unwrap()));
        assert_eq!(metadata.cluster_id.as_deref(), Some(value("ClusterId:")));
    });
}

#[test]
fn a_topic_is_created_grown_trimmed_and_deleted() {
    with_client(async |client| {
        let create = CreateTopic::new("life.cycle", Some(2), Some(1))
            .with_configs("retention.ms = 9223372036854775807")
            .unwrap();
        Plan::new(&client, create.clone()).await.unwrap();
        assert_eq!(partitions_of("life.cycle"), None, "a preview changes nothing");
        apply(&client, "CreateTopics", create.clone()).await;
        assert_eq!(Plan::new(&client, create).await.unwrap_err().code(), Some(ErrorCode::TOPIC_ALREADY_EXISTS));
        let settings = configs::describe(&client, ConfigResource::TOPIC, "life.cycle").await.unwrap();
        let own = settings.iter().find(|it| it.name == "retention.ms").unwrap();
        assert_eq!((own.value.as_deref(), own.source), (Some("9223372036854775807"), ConfigSource::TOPIC));

        apply(&client, "CreatePartitions", AddPartitions::new("life.cycle", 5)).await;
        eventually(async || partitions_of("life.cycle").is_some_and(|it| it.len() == 5)).await;
        let topic = client.topic("life.cycle").await.unwrap();
        for theirs in partitions_of("life.cycle").unwrap() {
            assert_eq!(
                theirs["leader"],
                topic.partition(theirs["partition"].as_i64().unwrap() as i32).unwrap().leader.unwrap()
            );
        }

        kcat(&["-P", "-t", "life.cycle", "-p", "4"], &"record\n".repeat(10));
        assert_eq!(offsets::records_in(&topic, &offsets::extents(&client, topic.keys()).await).sum, Some(10));
        let disks = log_dirs::disks(&client, &client.metadata(None).await.unwrap(), Some(&topic)).await;
        assert!(disks.of_topic(&topic).sum > Some(60));
        let offsets_left = || kcat(&["-C", "-t", "life.cycle", "-e", "-q", "-f", "%o "], "");
        let plan = apply(&client, "DeleteRecords", DeleteRecords::new("life.cycle", Some(4), Some(7))).await;
        assert_eq!((offsets_left().as_str(), plan.confirmation.as_deref()), ("7 8 9 ", Some("life.cycle")));
        let everything = Plan::new(&client, DeleteRecords::new("life.cycle", None, None)).await.unwrap();
        kcat(&["-P", "-t", "life.cycle", "-p", "4"], "written after the preview\n");
        everything.apply(&client.begin("Apply")).await;
        assert_eq!(offsets_left(), "10 ");

        apply(&client, "DeleteTopics", DeleteTopic::new("life.cycle")).await;
        eventually(async || partitions_of("life.cycle").is_none()).await;
    });
}

#[test]
fn looking_at_a_topic_does_not_create_it() {
    with_client(async |client| {
        assert_eq!(client.topic("mistyped").await.unwrap_err().code(), Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION));
        assert_eq!(partitions_of("mistyped"), None);
    });
}

#[test]
fn the_printed_commands_do_the_same_and_no_more() {
    with_client(async |client| {
        run_command(&Plan::new(&client, CreateTopic::new("cli.a", Some(1), Some(1))).await.unwrap());
        topic_with_records(&client, "cli-a", 3).await;
        run_command(&Plan::new(&client, DeleteRecords::new("cli-a", Some(0), Some(2))).await.unwrap());
        assert_eq!(kcat(&["-C", "-t", "cli-a", "-e", "-q", "-f", "%o "], ""), "2 ");
        run_command(&Plan::new(&client, DeleteTopic::new("cli.a")).await.unwrap());
        eventually(async || partitions_of("cli.a").is_none()).await;
        assert!(partitions_of("cli-a").is_some(), "the dot was not taken for any character");

        let odd = binding("User:o'brien $(x)", "-odd name", PatternType::PREFIXED);
        run_command(&Plan::new(&client, CreateAcls::new([odd.clone()])).await.unwrap());
        eventually(async || acls::list(&client, &Filter::ALL).await.unwrap().contains(&odd)).await;
    });
}

fn binding(principal: &str, name: &str, pattern_type: PatternType) -> Binding {
    let (principal, resource_name, host) = (principal.into(), name.into(), "*".into());
    let (resource_type, operation, permission) = (ResourceType::GROUP, Operation::READ, Permission::ALLOW);
    Binding { principal, resource_type, resource_name, pattern_type, operation, permission, host }
}

#[test]
fn deleting_one_acl_deletes_that_one_alone() {
    with_client(async |client| {
        let [wildcard, literal, prefixed] =
            [("*", PatternType::LITERAL), ("pay", PatternType::LITERAL), ("pay", PatternType::PREFIXED)]
                .map(|(name, pattern)| binding("User:zoë", name, pattern));
        let listed =
            || output(&mut tool("AclCommand", &["--list"]), "").lines().filter(|line| line.contains("User:zo")).count();
        apply(&client, "CreateAcls", CreateAcls::new([wildcard.clone(), literal, prefixed])).await;
        assert_eq!(listed(), 3);
        let theirs = Filter { principal: Some("User:zoë".into()), ..Filter::ALL };
        let covering =
            Filter { resource_name: Some("payments".into()), pattern_type: PatternType::MATCH, ..theirs.clone() };
        assert_eq!(Plan::new(&client, DeleteAcls::matching(covering)).await.unwrap().steps.len(), 2);
        apply(&client, "DeleteAcls", DeleteAcls::exactly([wildcard])).await;
        assert_eq!(listed(), 2);
        assert_eq!(apply(&client, "DeleteAcls", DeleteAcls::matching(theirs)).await.steps.len(), 2);
        assert_eq!(listed(), 0);
        assert!(
            client.log().iter().any(|it| it.kind.api.name == "DescribeAcls" && it.kind.is_flexible() != is_oldest())
        );
    });
}

#[test]
fn groups_show_their_members_and_lag_and_can_be_deleted() {
    let protocols: &[&str] =
        if setting("KAFKA_VERSION").starts_with('4') { &["classic", "consumer"] } else { &["classic"] };
    with_client(async |client| {
        for &protocol in protocols {
            let (topic, id) = (format!("read-by-{protocol}"), format!("{protocol}/#%? id"));
            topic_with_records(&client, &topic, 5).await;
            let running = consumer(&topic, &id, protocol);
            let described = async || groups::describe(&client, [id.clone()]).await.remove(&id).unwrap();
            eventually(async || {
                lag::commits(&client, [id.clone()]).await[&id].as_ref().is_ok_and(|it| it.values().any(|&at| at == 5))
            })
            .await;
            let group = described().await.unwrap();
            assert_eq!((group.kind, group.state.as_str(), group.members[0].assignment.len()), (protocol, "Stable", 2));
            let listing = groups::list(&client).await.unwrap();
            assert_eq!(groups::describe_listed(&client, &listing).await[&id].as_ref().unwrap().members, group.members);
            assert!(Plan::new(&client, DeleteTopic::new(&topic)).await.unwrap().warnings[2].contains(&id));
            let refused =
                Plan::new(&client, DeleteGroups::new([&id])).await.unwrap().apply(&client.begin("Apply")).await;
            assert!(
                matches!(&refused[..], [Outcome::Refused(it)] if it.code() == Some(ErrorCode::NON_EMPTY_GROUP)),
                "{refused:?}"
            );

            drop(running);
            eventually(async || described().await.unwrap().members.is_empty()).await;
            kcat(&["-P", "-t", &topic, "-p", "0"], &"late\n".repeat(7));
            let table = output(&mut tool("consumer.group.ConsumerGroupCommand", &["--describe", "--group", &id]), "");
            let rows = table
                .lines()
                .filter_map(|line| line.split_once(&topic))
                .map(|(_, rest)| Vec::from_iter(rest.split_whitespace()));
            let theirs: i64 = rows.filter_map(|cells| cells[3].parse::<i64>().ok()).sum();
            let totals = lag::totals(&client, &lag::commits(&client, [id.clone()]).await).await;
            assert_eq!((totals[&id].sum, theirs), (Some(7), 7));
            apply(&client, "DeleteRecords", DeleteRecords::new(&topic, Some(0), Some(8))).await;
            assert_eq!(lag::positions(&client, &described().await.unwrap()).await.unwrap()[0].lost(), Some(3));

            apply(&client, "DeleteGroups", DeleteGroups::new([&id])).await;
            assert!(!output(&mut tool("consumer.group.ConsumerGroupCommand", &["--list"]), "").contains(&id));
        }
        assert!(
            client.log().iter().any(|it| it.kind.api.name == "DescribeGroups" && it.kind.is_flexible() != is_oldest())
        );
    });
}
