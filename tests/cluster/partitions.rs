use kwire_shared::{
    admin::{
        Outcome, Plan, fetch, log_dirs,
        partitions::{self, CancelReassignments, Elect, Goal, MoveReplicas, Reassign, read_assignment},
    },
    client::{Client, Partition, Target},
    schema::ApiKey,
};

use crate::{admin::partitions_of, eventually, is_newest, is_oldest, kcat, plans::*, signed_in, with_client};

fn replicas(topic: &str) -> Vec<Vec<i64>> {
    let ids = |it: &serde_json::Value| {
        it["replicas"].as_array().unwrap().iter().map(|it| it["id"].as_i64().unwrap()).collect()
    };
    partitions_of(topic).unwrap().iter().map(ids).collect()
}

async fn settled(client: &Client) {
    eventually(async || partitions::moving(client).await.unwrap().is_empty()).await;
}

#[test]
fn replicas_are_moved_throttled_and_led() {
    with_client(async |client| {
        let _turn = only_mover().await;
        topic(&client, "moved", "1,1,1").await;
        let towards = |goal, rate| Reassign::new(goal, vec!["moved".into()], rate);
        if is_oldest() {
            assert!(refusal(&client, Elect::preferred(vec!["moved".into()])).await.contains("no partition needs"));
            return lacks(&client, towards(Goal::Balance, None), "ListPartitionReassignments").await;
        }
        assert!(refusal(&client, towards(Goal::ReplicationFactor(4), None)).await.contains("do not fit"));
        if !is_newest() {
            return assert!(refusal(&client, towards(Goal::Drain(1), None)).await.contains("add a broker"));
        }

        let (_, undo) = done(&client, towards(Goal::Balance, None)).await;
        eventually(async || replicas("moved")[0] == [1] && replicas("moved").concat().iter().sum::<i64>() == 6).await;
        settled(&client).await;
        run_command(&plan(&client, undo.unwrap()).await);
        eventually(async || replicas("moved") == [[1]; 3]).await;
        settled(&client).await;
        // New replicas go to the emptiest broker, which other tests change. Apply then rightly asks for a new preview.
        eventually(async || {
            let shown = plan(&client, towards(Goal::ReplicationFactor(2), None)).await;
            let outcomes = shown.apply(&client.begin("Apply")).await;
            let is_stale =
                matches!(&outcomes[0], Outcome::Refused(why) if why.to_string().contains("since the preview"));
            assert!(is_stale || outcomes == vec![Outcome::Done { read_back: true }; 3], "{outcomes:?}");
            !is_stale
        })
        .await;
        settled(&client).await;
        done(&client, towards(Goal::Drain(1), None)).await;
        eventually(async || replicas("moved").iter().all(|ids| ids.len() == 2 && !ids.contains(&1))).await;
        settled(&client).await;

        let exactly = |ids: &str| {
            Goal::Exactly(
                read_assignment(&format!(
                    "\u{feff}{{\"partitions\":[{{\"topic\":\"moved\",\"partition\":0,\r\n\"replicas\":{ids}}}]}}"
                ))
                .unwrap(),
            )
        };
        let leader = || partitions_of("moved").unwrap()[0]["leader"].as_i64().unwrap();
        for by_command in [false, true] {
            let (old, new) = (leader(), 5 - leader());
            done(&client, towards(exactly(&format!("[{new},{old}]")), None)).await;
            eventually(async || Plan::new(&client, Elect::preferred(vec!["moved".into()])).await.is_ok()).await;
            let elect = Elect::preferred(vec!["moved".into()]);
            if by_command {
                let shown = plan(&client, elect).await;
                run_command(&shown);
                is_stale(&client, &shown).await;
            } else {
                drop(done(&client, elect).await)
            }
            eventually(async || leader() == new).await;
        }

        let before = replicas("moved");
        kcat(&["-P", "-t", "moved", "-p", "0"], &format!("{}\n", "x".repeat(100_000)).repeat(100));
        assert!(refusal(&client, towards(exactly("[9]"), None)).await.contains("not live"));
        let (slow, _) = done(&client, towards(exactly("[1,2,3]"), Some(1024))).await;
        assert!(slow.title.ends_with("copying 9.5 MiB"), "{}", slow.title);
        assert!(apache("reassign-partitions", "--list").contains("moved-0: replicas: 1,"));
        assert!(apache("configs", "--describe --broker 1").contains("follower.replication.throttled.rate=1024"));
        assert!(refusal(&client, slow.afterwards.clone().unwrap()).await.contains("REASSIGNMENT_IN_PROGRESS"));
        done(&client, CancelReassignments::new(Vec::new())).await;
        done(&client, slow.afterwards.unwrap()).await;
        assert!(
            !(apache("configs", "--describe --broker 1") + &apache("configs", "--describe --topic moved"))
                .contains("throttled")
        );
        eventually(async || {
            let mut ids = replicas("moved").remove(0);
            ids.sort();
            ids == [2, 3]
        })
        .await;
        assert_eq!(replicas("moved")[1..], before[1..]);

        done(&client, towards(exactly("[1,2,3]"), Some(1024))).await;
        run_command(&plan(&client, CancelReassignments::new(Vec::new())).await);
        settled(&client).await;

        // Kafka's tool refuses to move between dirs while any reassignment runs, so this is part of the same test.
        moves_between_dirs(&client).await;
    });
}

#[test]
fn a_replica_moves_between_log_dirs_on_older_brokers_too() {
    with_client(async |client| {
        let _turn = only_mover().await;
        if !is_newest() {
            moves_between_dirs(&client).await
        } else {
            assert!(refusal(&client, MoveReplicas::new(1, "/nowhere", Vec::new())).await.contains("data-1"));
        }
    });
}

async fn moves_between_dirs(client: &Client) {
    topic(client, "shelved", "1").await;
    let key = Partition::new("shelved", 0);
    let dir = async |has: bool| {
        let dirs = log_dirs::dirs(client, [1]).await.remove(&1).unwrap().unwrap();
        dirs.into_iter().find(|dir| dir.replicas.contains_key(&key) == has).map(|dir| dir.path).unwrap_or_default()
    };
    let (from, to) = (dir(true).await, dir(false).await);
    let (_, undo) = done(client, MoveReplicas::new(1, &to, vec![key.clone()])).await;
    eventually(async || dir(true).await == to).await;
    let printed = apache("log-dirs", "--describe --broker-list 1 --topic-list shelved");
    let theirs: serde_json::Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    let holder =
        theirs["brokers"][0]["logDirs"].as_array().unwrap().iter().find(|it| it["partitions"][0].is_object()).unwrap();
    assert_eq!(holder["logDir"], to);
    if is_newest() {
        let back = plan(client, undo.unwrap()).await;
        run_command(&back);
        eventually(async || dir(true).await == from).await;
        is_stale(client, &back).await;
    }
}

#[test]
fn a_read_follows_a_leader_hint_without_asking_for_metadata() {
    with_client(async |client| {
        let _turn = only_mover().await;
        topic(&client, "hinted", if is_newest() { "1:2" } else { "1" }).await;
        let (reader, partition) = (signed_in("PLAIN", "admin", "admin-secret"), Partition::new("hinted", 0));
        reader.topic("hinted").await.unwrap();
        let first = fetch::exchange_with(&reader, partition.clone(), 0).await.unwrap();
        assert_eq!(first.kind.version >= 13, !is_oldest(), "a topic is given by its id");
        if !is_newest() {
            return;
        }
        let turned = read_assignment(r#"{"partitions":[{"topic":"hinted","partition":0,"replicas":[2,1]}]}"#).unwrap();
        done(&client, Reassign::new(Goal::Exactly(turned), vec!["hinted".into()], None)).await;
        eventually(async || Plan::new(&client, Elect::preferred(vec!["hinted".into()])).await.is_ok()).await;
        done(&client, Elect::preferred(vec!["hinted".into()])).await;
        eventually(async || partitions_of("hinted").unwrap()[0]["leader"] == 2).await;

        let again = reader.begin("Again");
        fetch::exchange_with(&again, partition, 0).await.unwrap();
        let exchanges = again.action().exchanges();
        let asked =
            exchanges.iter().filter(|it| !it.kind.api.is(ApiKey::ApiVersions)).map(|it| (it.kind.api.name, it.broker));
        assert_eq!(Vec::from_iter(asked), [("Fetch", Target::Node(1)), ("Fetch", Target::Node(2))]);
    });
}
