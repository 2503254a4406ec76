//! What can be known beforehand is in the preview, and a part is not shown as the whole.

use kwire_shared::{
    admin::{
        acls::{self, CreateAcls, DeleteAcls, Filter, Preset},
        configs::{Edit, SetConfigs},
        groups::{ResetOffsets, ResetTo},
        lag,
        partitions::{Goal, Reassign},
        produce::Produce,
        sight,
        topics::{CreateTopic, DeleteRecords},
        users::{self, SetPassword},
    },
    client::{
        Client, Target,
        sasl::{Mechanism, Secret},
    },
    records::{Codec, NewRecord},
    schema::{ConfigResource, Permission},
};

use crate::{eventually, is_newest, is_oldest, kcat, plans::*, signed_in, with_client};

async fn create(client: &Client, name: &str, configs: &str) -> Vec<String> {
    done(client, CreateTopic::new(name, Some(1), Some(1)).with_configs(configs).unwrap()).await.0.warnings
}

fn set(kind: ConfigResource, name: &str, key: &str, value: Option<&str>) -> SetConfigs {
    SetConfigs::new([Edit::new(kind, name, key, value.map(String::from))])
}

#[test]
fn a_setting_is_weighed_against_the_cluster() {
    with_client(async |client| {
        let warnings = create(&client, "weighed", "retention.ms=1h").await;
        assert_eq!(warnings.iter().any(|it| it.contains("With one replica")), is_newest());
        let own = async |key, value| plan(&client, set(ConfigResource::TOPIC, "weighed", key, value)).await;
        assert_eq!(own("retention.ms", None).await.warnings, [""; 0], "the default of 7 days is longer");
        assert!(own("min.insync.replicas", Some("5")).await.warnings[0].contains("more than the 1 replica"));
        done(&client, set(ConfigResource::TOPIC, "weighed", "retention.ms", Some("30d"))).await;
        assert!(own("retention.ms", None).await.warnings[0].contains("shorter deletes"));
        assert!(
            refusal(&client, set(ConfigResource::TOPIC, "weighed", "retention.ms", Some("1M")))
                .await
                .contains("months")
        );

        let default =
            async |value| plan(&client, set(ConfigResource::BROKER, "", "log.retention.ms", Some(value))).await;
        assert_eq!((default("30d").await.warnings.len(), default("1d").await.warnings.len()), (0, 1));
        let slip = refusal(&client, set(ConfigResource::BROKER, "1", "num.io.thread", Some("16"))).await;
        assert_eq!(slip, "no broker has the setting num.io.thread. The nearest is num.io.threads");
    });
}

#[test]
fn what_kafka_would_refuse_is_not_promised() {
    with_client(async |client| {
        create(&client, "keyed-only", "cleanup.policy=compact").await;
        kcat(&["-P", "-t", "keyed-only", "-K:"], "k:v\n");
        assert!(
            refusal(&client, DeleteRecords::new("keyed-only", None, None)).await.contains("cleanup.policy is compact")
        );
        let keyless = Produce::new("keyed-only", vec![NewRecord::default()], Codec::None);
        assert_eq!(refusal(&client, keyless).await, "record 1 has no key, and the topic is compacted");
        if !is_oldest() {
            assert!(
                refusal(&client, Reassign::new(Goal::Drain(9), Vec::new(), None))
                    .await
                    .starts_with("there is no broker 9")
            );
        }
    });
}

#[test]
fn records_are_fitted_to_their_topic() {
    with_client(async |client| {
        create(&client, "narrow", "max.message.bytes=10000\nretention.ms=1h").await;
        let record = |bytes: usize, timestamp| NewRecord {
            key: Some(b"k"[..].into()),
            value: Some(vec![b'x'; bytes][..].into()),
            timestamp,
            ..NewRecord::default()
        };
        let produce = |records| Produce::new("narrow", records, Codec::None);
        done(&client, produce(vec![record(3000, None); 20])).await;
        assert_eq!(kcat(&["-C", "-t", "narrow", "-e", "-q"], "").lines().count(), 20);
        assert!(refusal(&client, produce(vec![record(10_000, None)])).await.contains("max.message.bytes"));
        let old = plan(&client, produce(vec![record(1, Some(1_767_225_600))])).await;
        assert!(old.warnings[0].contains("1970-01-21") && old.warnings[1].contains("keeps records for 1 hour"));
        if !is_oldest() {
            let launcher = format!(
                "kafka-console-producer.sh() {{ '{}' java 4.4.0 org.apache.kafka.tools.ConsoleProducer \"$@\" 2>&1; }}",
                crate::KAFKA
            );
            assert_eq!(shell(&format!("{launcher}\n{}", old.command)), "", "nothing is deprecated");
        }
    });
}

#[test]
fn an_acl_that_can_never_match_is_refused_as_typed_and_confirmed_as_imported() {
    with_client(async |client| {
        let bindings = |principal: &str, topic: &str, host: &str| {
            let mut bindings = Preset::Producer { topic: "t".into() }.bindings(principal, host);
            bindings.iter_mut().for_each(|binding| binding.resource_name = topic.into());
            bindings
        };
        for (principal, topic) in
            [("User:svc", "sec*"), ("User:svc", "orders,payments"), ("user:svc", "t"), ("User: svc", "t")]
        {
            refusal(&client, CreateAcls::typed(bindings(principal, topic, "*"))).await;
            let imported = plan(&client, CreateAcls::new(bindings(principal, topic, "*"))).await;
            assert!(imported.warnings[0].starts_with("This may never match") && imported.confirmation.is_some());
        }
        let loopback = plan(&client, CreateAcls::typed(bindings("User:svc", "t", "::1"))).await;
        assert!(loopback.steps[0].subject.ends_with("from 0:0:0:0:0:0:0:1"));
        assert_eq!(acls::takes_networks(&client.negotiated(Target::Any).await.unwrap().supported), is_newest());
        let network = CreateAcls::typed(bindings("User:svc", "t", "10.0.0.0/8"));
        if is_newest() {
            done(&client, network).await;
            done(&client, DeleteAcls::matching(Filter { principal: Some("User:svc".into()), ..Filter::ALL })).await;
        } else {
            assert!(refusal(&client, network).await.contains("Networks need Kafka 4.4"));
        }
    });
}

#[test]
fn a_lag_that_rights_cut_short_is_a_lower_bound() {
    with_client(async |client| {
        assert_eq!(sight::all_topics(&client).await, Ok(()));
        if is_oldest() {
            return;
        }
        topic(&client, "half-seen", "1").await;
        topic(&client, "half-hidden", "1").await;
        done(&client, ResetOffsets::new("halves", "half-seen half-hidden", ResetTo::Offset(5))).await;
        done(&client, SetPassword::new("peeker", Mechanism::ScramSha256, 4096, Secret::new("secret"))).await;
        let reads =
            |topic: &str| Preset::Consumer { topic: topic.into(), group: "halves".into() }.bindings("User:peeker", "*");
        done(&client, CreateAcls::new(reads("half-seen"))).await;
        let peeker = signed_in("SCRAM-SHA-256", "peeker", "secret");
        let total = async || {
            let peeker = peeker.begin("Lag");
            let total =
                lag::totals(&peeker, &lag::commits(&peeker, ["halves".into()]).await).await.remove("halves").unwrap();
            (total.sum, total.error.map(|error| error.to_string()))
        };
        let cut = (Some(5), Some("TOPIC_AUTHORIZATION_FAILED: needs the ACL Describe on every topic".into()));
        eventually(async || total().await == cut).await;
        assert!(users::credentials(&peeker.begin("List")).await.unwrap_err().is_denied(), "and it does not hang");

        // A wildcard is not enough where a Deny takes a topic out of it.
        apache("acls", "--add --allow-principal User:peeker --operation Describe --cluster --topic '*'");
        let mut denial = reads("half-hidden").remove(1);
        denial.permission = Permission::DENY;
        eventually(async || total().await.0 == Some(10)).await;
        done(&client, CreateAcls::new([denial])).await;
        eventually(async || total().await == cut).await;
    });
}
