use std::ops::ControlFlow;

use kwire_shared::{
    admin::{
        Batch, Outcome, Plan,
        cluster::{self, SetFeature},
        configs::{self, Edit, SetConfigs},
        history::Entry,
        topics::{CreateTopic, DeleteRecords, DeleteTopic},
    },
    schema::ConfigResource as Kind,
};

use crate::{admin::partitions_of, eventually, is_newest, is_oldest, plans::*, with_client};

fn set(kind: Kind, name: &str, pairs: &[(&str, Option<&str>)]) -> SetConfigs {
    SetConfigs::new(pairs.iter().map(|(key, value)| Edit::new(kind, name, *key, value.map(String::from))))
}

fn overrides(entity: &str) -> Vec<String> {
    let printed = apache("configs", &format!("--describe {entity}"));
    let mut pairs =
        Vec::from_iter(printed.lines().filter_map(|line| Some(line.split_once(" sensitive=")?.0.to_owned())));
    pairs.sort();
    pairs
}

#[test]
fn an_edit_leaves_other_overrides_alone_and_undo_spares_a_later_one() {
    with_client(async |client| {
        let create = CreateTopic::new("edited", Some(1), Some(1))
            .with_configs("segment.ms=9223372036854775807\nsegment.bytes=1 GiB");
        done(&client, create.unwrap()).await;
        let edit = |pairs| set(Kind::TOPIC, "edited", pairs);
        // The same number as the default, which is not the same as no override.
        let (shown, undo) = done(&client, edit(&[("retention.ms", Some("7d")), ("segment.bytes", None)])).await;
        assert_eq!(overrides("--topic edited"), ["retention.ms=604800000", "segment.ms=9223372036854775807"]);
        assert_eq!((shown.steps[0].after.as_str(), shown.warnings.len()), ("604800000 (7 days)", 0));
        assert_eq!(
            shown.requests[0].kind.api.name,
            if is_oldest() { "AlterConfigs" } else { "IncrementalAlterConfigs" }
        );

        let stale = plan(&client, undo.clone().unwrap()).await;
        let (shorter, back) =
            done(&client, edit(&[("retention.ms", Some("1h")), ("compression.type", Some("zstd"))])).await;
        assert!(
            shorter.warnings[0].contains("zstd")
                && shorter.warnings[1].contains("for good")
                && shorter.confirmation.is_some()
        );
        assert!(refusal(&client, undo.clone().unwrap()).await.contains("1 value changed since"));
        assert!(stale.apply(&client).await.iter().all(|it| matches!(it, Outcome::Refused(_))));
        done(&client, back.unwrap()).await;
        done(&client, undo.unwrap()).await;
        assert_eq!(overrides("--topic edited"), ["segment.bytes=1073741824", "segment.ms=9223372036854775807"]);

        assert!(refusal(&client, edit(&[("retention.ms", Some("7 parsecs"))])).await.contains("not a duration"));
        assert!(refusal(&client, edit(&[("no.such", Some("1"))])).await.contains("no.such"));
        let all = configs::detailed(&client, Kind::TOPIC, "edited").await.unwrap();
        let segment = all.iter().find(|it| it.config.name == "segment.bytes").unwrap();
        assert_eq!(
            (segment.synonyms[1].name.as_str(), segment.documentation.is_some()),
            ("log.segment.bytes", !is_oldest())
        );

        done(&client, CreateTopic::new("edited-copy", None, None).like("edited").with_configs("flush.ms=5s").unwrap())
            .await;
        assert_eq!(overrides("--topic edited-copy").len(), 3);
        done(&client, SetConfigs::copy("edited", "edited-copy")).await;
        assert_eq!(overrides("--topic edited-copy"), overrides("--topic edited"));
        if !is_oldest() {
            run_command(
                &plan(&client, edit(&[("cleanup.policy", Some("compact,delete")), ("segment.ms", None)])).await,
            );
            assert_eq!(overrides("--topic edited"), ["cleanup.policy=compact,delete", "segment.bytes=1073741824"]);
        }
    });
}

#[test]
fn every_kind_of_resource_is_configured_or_says_what_it_needs() {
    with_client(async |client| {
        let cases = [
            (Kind::BROKER, "1", "--broker 1", "log.roll.jitter.ms", "1", None),
            (Kind::BROKER, "", "--broker-defaults", "max.connections.per.ip", "9000", None),
            (
                Kind::CLIENT_METRICS,
                "fleet",
                "--client-metrics fleet",
                "interval.ms",
                "60000",
                is_oldest().then_some("ListConfigResources"),
            ),
            (
                Kind::GROUP,
                "tuned",
                "--group tuned",
                "consumer.session.timeout.ms",
                "50000",
                (!is_newest()).then_some("ConsumerGroupDescribe"),
            ),
        ];
        for (kind, name, entity, key, value, lacking) in cases {
            let change = set(kind, name, &[(key, Some(value))]);
            if let Some(api) = lacking {
                lacks(&client, change, api).await;
                continue;
            }
            let (shown, undo) = done(&client, change).await;
            assert!(overrides(entity).contains(&format!("{key}={value}")), "{entity}");
            done(&client, undo.unwrap()).await;
            if is_newest() {
                run_command(&shown);
                eventually(async || {
                    configs::describe(&client, kind, name)
                        .await
                        .unwrap()
                        .iter()
                        .any(|it| it.name == key && it.value.as_deref() == Some(value))
                })
                .await;
            }
        }
        let logger = set(Kind::BROKER_LOGGER, "1", &[("root", Some("INFO"))]);
        if is_oldest() {
            // This broker withholds the value of any key that it does not know.
            done(&client, set(Kind::BROKER, "1", &[("plugin.token", Some("x"))])).await;
            assert!(
                refusal(&client, set(Kind::BROKER, "1", &[("log.roll.jitter.ms", Some("2"))]))
                    .await
                    .contains("would erase plugin.token")
            );
            done(&client, set(Kind::BROKER, "1", &[("plugin.token", None)])).await;
            return lacks(&client, logger, "IncrementalAlterConfigs").await;
        }
        let (_, undo) = done(&client, logger).await;
        assert!(overrides("--broker-logger 1").contains(&"root=INFO".to_owned()));
        done(&client, undo.unwrap()).await;
    });
}

#[test]
fn a_secret_is_not_shown_or_stored() {
    with_client(async |client| {
        // On the oldest cluster, another test has a secret on this broker for a moment.
        let secret = [("listener.name.sasl_ssl.ssl.truststore.password", Some("changeit"))];
        let mut shown = None;
        eventually(async || {
            shown = Plan::new(&client.begin("Preview"), set(Kind::BROKER, "1", &secret)).await.ok();
            shown.is_some()
        })
        .await;
        let shown = shown.unwrap();
        let stored = format!(
            "{:?} {:?} {}",
            Entry::new(0, &shown, &[Outcome::Done { read_back: true }]),
            shown.requests,
            shown.command
        );
        assert!(!stored.contains("changeit"), "{stored}");
    });
}

#[test]
fn a_batch_skips_what_needs_nothing_and_stops_when_told() {
    with_client(async |client| {
        let names = ["many-a", "many-b", "many-c"];
        done(&client, Batch::new("Create", names.map(|name| CreateTopic::new(name, Some(1), Some(1))))).await;
        crate::kcat(&["-P", "-t", "many-b"], "record\n");
        assert_eq!(
            done(&client, Batch::new("Empty", names.map(|name| DeleteRecords::new(name, None, None))))
                .await
                .0
                .steps
                .len(),
            1
        );
        let delete = plan(&client, Batch::new("Delete", names.map(DeleteTopic::new))).await;
        let mut stored = None;
        let outcomes = delete
            .apply_watched(&client, &mut |so_far| {
                stored = Some(Entry::new(0, &delete, so_far));
                if so_far.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })
            .await;
        assert_eq!(Vec::from_iter(outcomes.iter().map(Outcome::is_done)), [true, false, false]);
        assert!(partitions_of("many-b").is_some());
        assert_eq!(done(&client, stored.unwrap().unfinished.unwrap()).await.0.steps.len(), 2);
        eventually(async || partitions_of("many-c").is_none()).await;
    });
}

#[test]
fn a_feature_level_is_lowered_and_raised() {
    with_client(async |client| {
        const NAME: &str = "eligible.leader.replicas.version";
        if is_oldest() {
            return lacks(&client, SetFeature::new(NAME, 1), "ApiVersions").await;
        }
        let theirs = |name: &str, level: &str| {
            apache("features", "describe")
                .lines()
                .any(|it| it.contains(name) && it.contains(&format!("FinalizedVersionLevel: {level}")))
        };
        let quorum = cluster::quorum(&client).await.unwrap();
        assert_eq!(
            quorum.replicas.iter().filter(|it| it.is_voter && it.lag.is_some()).count(),
            if is_newest() { 3 } else { 1 }
        );
        assert!(
            refusal(&client, SetFeature::new("metadata.version", 999))
                .await
                .contains("can run metadata.version at levels")
        );
        if !is_newest() {
            return assert!(refusal(&client, SetFeature::new(NAME, 1)).await.contains("no feature"));
        }
        done(&client, SetFeature::new(NAME, 0)).await;
        assert!(theirs(NAME, "0"));
        let up = plan(&client, SetFeature::new(NAME, 1)).await;
        assert!(up.warnings[0].contains("No node can return") && up.warnings[1].contains("min.insync.replicas"));
        run_command(&up);
        assert!(is_stale(&client, &up).await.contains("at level 1 already"));
        assert!(theirs(NAME, "1"));
    });
}
