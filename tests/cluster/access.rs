use kwire_shared::{
    admin::{
        Batch, Plan,
        acls::{
            self, Binding, CreateAcls, DeleteAcls, Filter, Preset, Question, Verdict, decide, read_bindings,
            write_bindings,
        },
        configs,
        topics::{CreateTopic, DeleteTopic},
    },
    schema::{ConfigResource, Operation as Op, PatternType, Permission, ResourceType},
};

use crate::{eventually, is_oldest, plans::*, signed_in, with_client};

#[test]
fn the_access_answer_is_the_brokers_own_on_seeded_random_cases() {
    const TOPICS: [&str; 4] = ["acl-a", "acl-ab", "acl-abc", "acl-b"];
    const OPERATIONS: [Op; 9] = [
        Op::DESCRIBE,
        Op::DESCRIBE_CONFIGS,
        Op::READ,
        Op::WRITE,
        Op::CREATE,
        Op::DELETE,
        Op::ALTER,
        Op::ALTER_CONFIGS,
        Op::ALL,
    ];
    let mut seed = 2026u64;
    let mut pick = |of: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % of
    };
    with_client(async |client| {
        done(&client, Batch::new("Create", TOPICS.map(|name| CreateTopic::new(name, Some(1), Some(1))))).await;
        let (alice, mut tally) = (signed_in("PLAIN", "alice", "alice-secret"), [0; 3]);
        for _ in 0..30 {
            let bindings = [(); 7].map(|()| {
                let (name, pattern_type) = match pick(5) {
                    0 => ("*", PatternType::LITERAL),
                    1 | 2 => (["acl-", "acl-a", "acl-ab"][pick(3)], PatternType::PREFIXED),
                    _ => (TOPICS[pick(4)], PatternType::LITERAL),
                };
                Binding {
                    principal: ["User:alice", "User:alice", "User:*", "User:alicia"][pick(4)].into(),
                    resource_type: ResourceType::TOPIC,
                    resource_name: name.into(),
                    pattern_type,
                    operation: OPERATIONS[pick(9)],
                    permission: if pick(3) == 0 { Permission::DENY } else { Permission::ALLOW },
                    host: ["*", "127.0.0.1", "10.0.0.1"][pick(3)].into(),
                }
            });
            done(&client, CreateAcls::new(bindings.clone())).await;
            for name in TOPICS {
                let verdict = |operation| {
                    decide(
                        &bindings,
                        &Question {
                            principal: "User:alice".into(),
                            host: [127, 0, 0, 1].into(),
                            operation,
                            resource_type: ResourceType::TOPIC,
                            resource_name: name.into(),
                        },
                    )
                };
                let allows = |operation| matches!(verdict(operation), Verdict::Allowed(_));
                // Each broker learns of ACLs in its own time.
                eventually(async || {
                    let rights = alice.topic(name).await.map(|topic| topic.rights);
                    let agrees = |&operation: &Op| {
                        rights.as_ref().ok().and_then(|it| it.allow(operation)).is_none_or(|it| it == allows(operation))
                    };
                    rights.is_ok() == allows(Op::DESCRIBE)
                        && OPERATIONS[..8].iter().all(agrees)
                        && configs::describe(&alice, ConfigResource::TOPIC, name).await.is_ok()
                            == allows(Op::DESCRIBE_CONFIGS)
                })
                .await;
                // A broker tells of the other operations only from 2.3, and only to those who may describe.
                for &operation in &OPERATIONS[..if allows(Op::DESCRIBE) && !is_oldest() { 8 } else { 2 }] {
                    tally[match verdict(operation) {
                        Verdict::Allowed(_) => 0,
                        Verdict::Denied(_) => 1,
                        _ => 2,
                    }] += 1;
                }
            }
            done(&client, DeleteAcls::exactly(bindings)).await;
        }
        assert!(tally.iter().sum::<i32>() >= 240 && tally.iter().all(|&cases| cases >= 10), "{tally:?}");
    });
}

#[test]
fn presets_match_apaches_and_bindings_are_copied_exported_and_imported() {
    with_client(async |client| {
        let of = async |principal: &str| {
            acls::list(&client, &Filter { principal: Some(principal.into()), ..Filter::ALL }).await.unwrap()
        };
        apache(
            "acls",
            "--add --allow-principal User:theirs --producer --topic =sum --transactional-id tx --consumer --group readers",
        );
        let presets = [
            Preset::Transactional { topic: "=sum".into(), transactional_id: "tx".into() },
            Preset::Consumer { topic: "=sum".into(), group: "readers".into() },
        ];
        done(&client, CreateAcls::new(presets.iter().flat_map(|it| it.bindings("User:ours", "*")))).await;
        let (_, undo) = done(&client, CreateAcls::copy("User:ours", "User:copy")).await;
        let bare = async |principal| {
            Vec::from_iter(of(principal).await.into_iter().map(|it| Binding { principal: String::new(), ..it }))
        };
        eventually(async || {
            bare("User:ours").await == bare("User:theirs").await && bare("User:copy").await == bare("User:theirs").await
        })
        .await;

        let copy = of("User:copy").await;
        let file = write_bindings(&copy);
        done(&client, undo.unwrap()).await;
        let resaved = format!("\u{feff}{}\r\n", file.replace(',', ";").replace('"', ""));
        done(&client, CreateAcls::new(read_bindings(&resaved).unwrap())).await;
        eventually(async || of("User:copy").await == copy).await;
        assert!(
            read_bindings(&file.replacen("Write", "Wrote", 1))
                .unwrap_err()
                .to_string()
                .starts_with("line 3: \"Wrote\"")
        );

        topic(&client, "guarded", "1").await;
        done(&client, CreateAcls::new(Preset::Producer { topic: "guard*".into() }.bindings("User:ours", "*"))).await;
        eventually(async || {
            Plan::new(&client, DeleteTopic::new("guarded")).await.unwrap().warnings.concat().contains("These ACLs stay")
        })
        .await;
    });
}
