//! Somebody changes the cluster between a preview and its Apply, or before its Undo. Elections, moves between log dirs,
//! features and aborts have the same check in their own tests.

use kwire_shared::{
    admin::{
        Batch, Change, Outcome, Plan, Standing,
        acls::{CreateAcls, DeleteAcls, Filter, Preset},
        configs::{Edit, SetConfigs},
        groups::{self, DeleteGroups, DeleteOffsets, RemoveMembers, ResetOffsets, ResetTo},
        history::Entry,
        partitions::{self, CancelReassignments, ClearThrottles, Goal, Reassign},
        produce::Produce,
        topics::{AddPartitions, CreateTopic, DeleteRecords, DeleteTopic},
        users::{self, ChangeToken, CreateToken, DeletePassword, Entity, SetPassword, SetQuotas},
    },
    client::{
        Client, Partition,
        sasl::{Mechanism, Secret},
    },
    records::{Codec, NewRecord},
    schema::ConfigResource,
};

use crate::{admin::partitions_of, eventually, is_newest, is_oldest, kcat, plans::*, signed_in, with_client};

async fn overtaken(client: &Client, ours: impl Into<Change>, theirs: impl Into<Change>) -> String {
    let shown = plan(client, ours).await;
    done(client, theirs).await;
    is_stale(client, &shown).await
}

fn retention(topic: &str, value: &str) -> Edit {
    Edit::new(ConfigResource::TOPIC, topic, "retention.ms", Some(value.into()))
}

async fn make_again(client: &Client, name: &str) {
    done(client, DeleteTopic::new(name)).await;
    eventually(async || Plan::new(client, CreateTopic::new(name, Some(1), Some(1))).await.is_ok()).await;
    topic(client, name, "1").await;
}

#[test]
fn plans_about_topics_notice() {
    with_client(async |client| {
        let create = || CreateTopic::new("raced", Some(1), Some(1));
        assert!(overtaken(&client, create(), create()).await.contains("TOPIC_ALREADY_EXISTS"));
        let grown = overtaken(&client, AddPartitions::new("raced", 4), AddPartitions::new("raced", 2)).await;
        assert_eq!(grown, "raced was “1 partition → 4 partitions”, and is now “2 partitions → 4 partitions”");
        let keyed = NewRecord { key: Some(b"k"[..].into()), ..NewRecord::default() };
        overtaken(&client, Produce::new("raced", vec![keyed], Codec::None), AddPartitions::new("raced", 3)).await;

        done(&client, SetConfigs::new([retention("raced", "30d")])).await;
        let longer = plan(&client, SetConfigs::new([retention("raced", "60d")])).await;
        done(&client, SetConfigs::new([retention("raced", "-1")])).await;
        let told = is_stale(&client, &longer).await;
        assert!(
            told.contains("is now “-1 (unlimited) →") && told.contains("new warning: Retention that is shorter"),
            "{told}"
        );

        kcat(&["-P", "-t", "raced", "-p", "0"], "a\n");
        let trim = || DeleteRecords::new("raced", None, None);
        assert!(overtaken(&client, trim(), trim()).await.contains("no such records"));

        // Records that keep coming are told once, and then the plan can be applied.
        let delete = plan(&client, DeleteTopic::new("raced")).await;
        kcat(&["-P", "-t", "raced", "-p", "0"], "b\n");
        let (again, differences) = delete.look_again(&client).await.unwrap();
        assert_eq!(differences[0].now.as_deref(), Some("up to 1 record"));
        kcat(&["-P", "-t", "raced", "-p", "0"], "c\n");
        assert_eq!(again.look_again(&client).await.unwrap().1, []);
        make_again(&client, "raced").await;
        is_stale(&client, &again).await;
        assert!(partitions_of("raced").is_some());
    });
}

#[test]
fn plans_about_groups_notice() {
    with_client(async |client| {
        topic(&client, "outrun", "1").await;
        let to = |offset| ResetOffsets::new("outrunner", "outrun", ResetTo::Offset(offset));
        done(&client, to(3)).await;
        assert!(overtaken(&client, to(1), to(9)).await.contains("was “3 → 1”, and is now “9 → 1”"));
        if !is_oldest() {
            overtaken(&client, DeleteOffsets::new("outrunner", ""), to(8)).await;
        }
        let delete = plan(&client, DeleteGroups::new(["outrunner"])).await;
        let first = consumer("outrun", "outrunner", "classic");
        assert!(is_stale(&client, &delete).await.contains("1 member"));
        if !is_oldest() {
            let remove = plan(&client, RemoveMembers::new("outrunner", Vec::new())).await;
            drop(first);
            let members =
                async || groups::describe(&client, ["outrunner".into()]).await.pop_first().unwrap().1.unwrap().members;
            eventually(async || members().await.is_empty()).await;
            is_stale(&client, &remove).await;
        }
    });
}

#[test]
fn plans_about_access_notice() {
    with_client(async |client| {
        let grant = |topic: &str| CreateAcls::new(Preset::Producer { topic: topic.into() }.bindings("User:racer", "*"));
        overtaken(&client, grant("first"), grant("first")).await;
        let theirs = || DeleteAcls::matching(Filter { principal: Some("User:racer".into()), ..Filter::ALL });
        assert!(
            overtaken(&client, theirs(), grant("second"))
                .await
                .contains("Topic second from any host is new in the plan")
        );
        done(&client, theirs()).await;
        if is_oldest() {
            return;
        }
        let entity = Entity([("user".into(), Some("racer".into()))].into());
        let quota = |rate| SetQuotas::new(entity.clone(), [("producer_byte_rate".into(), rate)]);
        overtaken(&client, quota(Some(1e6)), quota(Some(2e6))).await;
        done(&client, quota(None)).await;
        let password = || SetPassword::new("racer", Mechanism::ScramSha256, 4096, Secret::new("secret"));
        assert!(overtaken(&client, password(), password()).await.contains("the old password"));
        let forget = || DeletePassword::new("racer", Mechanism::ScramSha256);
        overtaken(&client, forget(), forget()).await;

        // A new token rests on nothing but the right to make one.
        done(&client, password()).await;
        let owner = signed_in("SCRAM-SHA-256", "racer", "secret");
        eventually(async || users::tokens(&owner).await.is_ok()).await;
        let create = plan(&owner, CreateToken::new(None, Vec::new(), None)).await;
        done(&owner, CreateToken::new(None, Vec::new(), None)).await;
        assert_eq!(create.look_again(&owner).await.unwrap().1, []);
        let id = users::tokens(&owner).await.unwrap().remove(0).id;
        overtaken(&owner, ChangeToken::expire(&id), ChangeToken::expire(&id)).await;
    });
}

#[test]
fn one_topic_that_changed_blocks_neither_the_others_nor_their_undo() {
    with_client(async |client| {
        let names = ["bulk-a", "bulk-b", "bulk-c", "bulk-d"];
        done(&client, Batch::new("Create", names.map(|name| CreateTopic::new(name, Some(1), Some(1))))).await;
        let configure = plan(&client, SetConfigs::new(names.map(|name| retention(name, "30d")))).await;
        assert_eq!((configure.title.as_str(), configure.warnings.len()), ("Change retention.ms of 4 topics", 0));
        done(&client, DeleteTopic::new("bulk-a")).await;
        let outcomes = configure.apply(&client.begin("Apply")).await;
        assert!(
            matches!(outcomes[0], Outcome::Refused(_)) && outcomes[1..] == vec![Outcome::Done { read_back: true }; 3]
        );

        done(&client, SetConfigs::new([retention("bulk-b", "31d")])).await;
        make_again(&client, "bulk-c").await;
        // With the very value that the change left, so that only the id can tell.
        done(&client, SetConfigs::new([retention("bulk-c", "30d")])).await;
        let (undo, _) = done(&client, configure.undo(&outcomes).unwrap()).await;
        let left_out = Vec::from_iter(undo.left_out.iter().map(|(name, why)| format!("{name}: {why}")));
        assert!(left_out[0].starts_with("bulk-b: 1 value changed since"), "{left_out:?}");
        assert!(is_oldest() || left_out[1] == "bulk-c: the topic was deleted since, and this is another of its name");
        assert!(!apache("configs", "--describe --topic bulk-d").contains("retention.ms=2592000000"));

        let delete = plan(&client, Batch::new("Delete", names.map(DeleteTopic::new))).await;
        assert_eq!((delete.steps.len(), delete.left_out[0].0.as_str()), (3, "bulk-a"));
        done(&client, DeleteTopic::new("bulk-b")).await;
        let outcomes = delete.apply(&client.begin("Apply")).await;
        assert_eq!(Vec::from_iter(outcomes.iter().map(Outcome::is_done)), [false, true, true]);
        assert!(Entry::new(0, &delete, &outcomes).problem.unwrap().starts_with("refused: bulk-b: "));
    });
}

#[test]
fn a_move_is_under_way_until_it_ends_and_the_throttle_that_was_there_is_put_back() {
    with_client(async |client| {
        let _turn = only_mover().await;
        topic(&client, "crawler", "1").await;
        let to = |ids: &[i32], rate| {
            Reassign::new(Goal::Exactly(vec![(Partition::new("crawler", 0), ids.into())]), vec![], rate)
        };
        if !is_newest() {
            return assert!(Plan::new(&client, to(&[2], None)).await.is_err());
        }
        let stale = plan(&client, to(&[3], None)).await;
        done(&client, to(&[2], None)).await;
        // The controller knows of the end first. Until the broker hears of it, that one lists old and new replicas.
        eventually(async || client.topic("crawler").await.unwrap().partition(0).unwrap().replicas == [2]).await;
        assert_eq!(is_stale(&client, &stale).await, "crawler-0 was “1 → 3”, and is now “2 → 3”");

        let rate = |value: Option<&str>| {
            SetConfigs::new([Edit::new(ConfigResource::BROKER, 2, partitions::RATES[0], value.map(String::from))])
        };
        done(&client, rate(Some("10 MiB"))).await;
        let lift = plan(&client, ClearThrottles::everywhere()).await;
        done(&client, rate(Some("11 MiB"))).await;
        is_stale(&client, &lift).await;
        kcat(&["-P", "-t", "crawler"], &format!("{}\n", "x".repeat(100_000)).repeat(100));
        let (slow, _) = done(&client, Batch::new("Move", [to(&[3], Some(1024))])).await;
        assert!(slow.warnings[0].starts_with("Broker 2 has a throttle of 11 MiB/s"), "{:?}", slow.warnings);
        assert_eq!(slow.standing(&client).await.unwrap(), [("crawler-0".into(), Standing::UnderWay)]);
        let mut entry = Entry::new(0, &slow, &[Outcome::Done { read_back: true }]);
        entry.watch(&client).await.unwrap();
        assert!(entry.is_under_way() && entry.follow_up(&client).await == (vec![], None));

        overtaken(&client, CancelReassignments::new(Vec::new()), CancelReassignments::new(Vec::new())).await;
        entry.watch(&client).await.unwrap();
        assert_eq!(
            (entry.done, entry.problem.as_deref()),
            (0, Some("cancelled or replaced before the copying ended: crawler-0"))
        );
        let (lifted, trouble) = entry.follow_up(&client).await;
        assert_eq!((lifted.len(), trouble, entry.unfinished), (1, None, None));
        let configs = apache("configs", "--describe --broker 2");
        assert!(
            configs.contains("leader.replication.throttled.rate=11534336") && !configs.contains("follower"),
            "{configs}"
        );
        done(&client, rate(None)).await;
    });
}
