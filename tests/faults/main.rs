//! The client under faults that a real broker cannot be made to show on demand.

mod plans;
mod reads;
mod script;

use std::time::Duration;

use kwire_shared::{
    admin::{Outcome, Plan, fetch::Sweep, groups, lag, offsets, produce::Produce, topics::AddPartitions},
    client::{Client, Error, Log, Partition, Target},
    records::{Codec, Isolation, NewRecord},
    schema::ErrorCode,
};
use script::{Asked, Reply, metadata, run};
use serde_json::json;

async fn ends(client: &Client) -> Vec<Result<i64, Error>> {
    offsets::ends(client, [0, 1].map(|index| Partition::new("t", index))).await.into_values().collect()
}

fn is_to_second(asked: &Asked) -> bool {
    asked.api == "ListOffsets" && asked.target == Target::Node(2)
}

#[test]
fn only_the_partition_whose_leader_moved_is_asked_again_and_with_the_new_epoch() {
    let answer = |asked: &Asked| match asked.api {
        "Metadata" if asked.earlier > 0 => metadata(&[(1, 5), (1, 6)]),
        _ if is_to_second(asked) => Reply::Body(script::offsets(asked, ErrorCode::NOT_LEADER_OR_FOLLOWER.0)),
        _ => Reply::Usual,
    };
    run(answer, async |client, script| {
        assert_eq!(ends(&client).await, [Ok(10), Ok(10)]);
        let again = &script.asked("ListOffsets")[2].body["topics"][0]["partitions"];
        assert_eq!(*again, json!([{"partitionIndex": 1, "currentLeaderEpoch": 6, "timestamp": -1}]));
    });
}

#[test]
fn metadata_with_an_older_leader_epoch_is_ignored() {
    let answer = |asked: &Asked| {
        if asked.api == "Metadata" && asked.earlier > 0 { metadata(&[(2, 4), (1, 6)]) } else { Reply::Usual }
    };
    run(answer, async |client, _| {
        client.topic("t").await.unwrap();
        let topic = client.topic("t").await.unwrap();
        assert_eq!(Vec::from_iter(topic.partitions.iter().map(|it| it.leader)), [Some(1), Some(1)]);
    });
}

#[test]
fn a_broker_that_never_answers_costs_its_own_share_and_one_deadline() {
    run(
        |asked| if is_to_second(asked) { Reply::Silence } else { Reply::Usual },
        async |client, _| {
            assert!(matches!(ends(&client).await[..], [Ok(10), Err(Error::Lost(_))]));
            assert!((Duration::from_secs(29)..=Client::TIMEOUT + Duration::from_millis(5)).contains(&client.now()));
        },
    );
}

#[test]
fn a_reply_for_another_request_drops_the_connection_and_the_read_is_repeated() {
    let answer = |asked: &Asked| {
        if asked.api == "Metadata" && asked.earlier == 0 { Reply::Raw("0000 0063 00") } else { Reply::Usual }
    };
    run(answer, async |client, script| {
        assert!(client.topic("t").await.is_ok());
        assert_eq!(script.asked("ApiVersions").len(), 2);
    });
}

#[test]
fn a_false_count_is_an_error_and_not_an_allocation() {
    run(
        |asked| if asked.api == "Metadata" { Reply::Raw("ID 00 00000000 ffffffff07") } else { Reply::Usual },
        async |client, _| {
            assert!(
                matches!(client.topic("t").await, Err(Error::Malformed(fault)) if fault.path == "body.brokers[0].nodeId")
            );
        },
    );
}

#[test]
fn an_item_that_the_reply_leaves_out_is_an_error() {
    run(
        |asked| if is_to_second(asked) { Reply::Body(json!({})) } else { Reply::Usual },
        async |client, _| {
            assert_eq!(ends(&client).await, [Ok(10), Err(Error::Missing)]);
        },
    );
}

#[test]
fn an_unknown_partition_is_final_after_one_refresh() {
    run(
        |_| Reply::Usual,
        async |client, script| {
            let end = offsets::ends(&client, [Partition::new("t", 9)]).await.pop_first().unwrap().1;
            assert_eq!(
                (end.unwrap_err().code(), script.asked("Metadata").len()),
                (Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION), 2)
            );
        },
    );
}

#[test]
fn a_throttled_connection_is_left_alone_for_that_long() {
    run(
        |asked| if asked.api == "Metadata" { Reply::Body(json!({"throttleTimeMs": 4000})) } else { Reply::Usual },
        async |client, script| {
            client.metadata(None).await.unwrap();
            client.metadata(None).await.unwrap();
            assert!(script.asked("Metadata")[1].at >= Duration::from_secs(4));
        },
    );
}

#[test]
fn a_change_whose_reply_is_lost_is_sent_once_and_settled_by_reading() {
    for (is_applied, times_out) in [(true, false), (false, false), (false, true)] {
        let was_sent = std::cell::Cell::new(false);
        let answer = move |asked: &Asked| match asked.api {
            "CreatePartitions" if asked.body["validateOnly"] == false => {
                was_sent.set(true);
                if times_out { Reply::Body(json!({"results": [{"errorCode": 7}]})) } else { Reply::HangUp }
            }
            "Metadata" if is_applied && was_sent.get() => metadata(&[(1, 5); 3]),
            _ => Reply::Usual,
        };
        run(answer, async |client, script| {
            let outcome = Plan::new(&client, AddPartitions::new("t", 3)).await.unwrap().apply(&client).await.remove(0);
            assert!(if is_applied {
                outcome == Outcome::Done { read_back: true }
            } else {
                matches!(outcome, Outcome::Unknown(_))
            });
            assert_eq!(
                script.asked("CreatePartitions").iter().filter(|it| it.body["validateOnly"] == false).count(),
                1
            );
        });
    }
}

#[test]
fn a_change_that_reached_the_wrong_controller_is_sent_again() {
    let wrong = json!({"results": [{"errorCode": ErrorCode::NOT_CONTROLLER}]});
    let answer = move |asked: &Asked| {
        if asked.api == "CreatePartitions" && asked.earlier == 2 { Reply::Body(wrong.clone()) } else { Reply::Usual }
    };
    run(answer, async |client, script| {
        let outcomes = Plan::new(&client, AddPartitions::new("t", 3)).await.unwrap().apply(&client).await;
        let sent = script.asked("CreatePartitions").iter().filter(|it| it.body["validateOnly"] == false).count();
        assert_eq!((outcomes, sent), (vec![Outcome::Done { read_back: false }], 2));
    });
}

#[test]
fn the_lag_of_many_groups_takes_one_request_a_broker_and_is_unknown_without_a_commit() {
    let answer = |asked: &Asked| match asked.api {
        "ListGroups" => Reply::Body(
            json!({"groups": Vec::from_iter((0..50).map(|n| json!({"groupId": format!("{}-{n}", asked.target)})))}),
        ),
        "OffsetFetch" => {
            let groups = asked.body["groups"].as_array().unwrap().iter().map(|group| {
                let partition = json!({"committedOffset": if group["groupId"] == "1-0" { -1 } else { 4 }});
                json!({"groupId": group["groupId"], "topics": [{"name": "t", "partitions": [partition]}]})
            });
            Reply::Body(json!({"groups": Vec::from_iter(groups)}))
        }
        _ => Reply::Usual,
    };
    run(answer, async |client, script| {
        let commits = lag::commits(&client, groups::list(&client).await.unwrap().groups.into_keys()).await;
        let totals = lag::totals(&client, &commits).await;
        assert_eq!((totals.len(), totals["1-0"].sum, totals["2-49"].sum), (100, None, Some(6)));
        assert_eq!(["FindCoordinator", "OffsetFetch", "ListOffsets"].map(|api| script.asked(api).len()), [0, 2, 1]);
    });
}

#[test]
fn the_log_is_bounded_and_an_action_keeps_its_own_exchanges() {
    run(
        |_| Reply::Usual,
        async |client, _| {
            let first = client.begin("First");
            first.topic("t").await.unwrap();
            for _ in 0..Log::MAX_EXCHANGES {
                client.begin("Later").metadata(Some(&[])).await.unwrap();
            }
            assert!(client.log().len() == Log::MAX_EXCHANGES && client.log().iter().all(|it| &*it.action == "Later"));
            assert_eq!(&*first.action().exchanges()[0].action, "First");
        },
    );
}

#[test]
fn a_look_alike_is_not_trusted_to_only_validate() {
    let apis = json!({"apiKeys": [{"apiKey": 3, "maxVersion": 7}, {"apiKey": 37, "maxVersion": 1}]});
    run(
        move |asked| if asked.api == "ApiVersions" { Reply::Body(apis.clone()) } else { Reply::Usual },
        async |client, script| {
            assert_eq!(Plan::new(&client, AddPartitions::new("t", 3)).await.unwrap().requests.len(), 1);
            assert!(script.asked("CreatePartitions").is_empty());
        },
    );
}

#[test]
fn a_produce_that_may_have_been_written_is_never_sent_again() {
    let moved = json!({"responses": [{"partitionResponses": [{"errorCode": ErrorCode::NOT_LEADER_OR_FOLLOWER}]}]});
    run(
        move |asked| if asked.api == "Produce" { Reply::Body(moved.clone()) } else { Reply::Usual },
        async |client, script| {
            let produce =
                Produce::new("t", vec![NewRecord { partition: Some(0), ..NewRecord::default() }], Codec::None);
            let outcomes = Plan::new(&client, produce).await.unwrap().apply(&client).await;
            assert!(matches!(outcomes[..], [Outcome::Unknown(_)]) && script.asked("Produce").len() == 1);
        },
    );
}

#[test]
fn a_leader_whose_watermark_is_behind_does_not_pass_for_the_end() {
    let behind = json!({"responses": [{"partitions": [{"highWatermark": 4, "records": ""}]}]});
    run(
        move |asked| if asked.api == "Fetch" { Reply::Body(behind.clone()) } else { Reply::Usual },
        async |client, _| {
            let mut sweep = Sweep::new(&client, "t", [(0, 4..10)].into(), Isolation::Uncommitted, 1024);
            while sweep.next().await.is_some() {}
            assert_eq!(sweep.notes, ["partition 0 was not read from offset 4: OFFSET_NOT_AVAILABLE"]);
        },
    );
}
