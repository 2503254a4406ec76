//! Reads that come back in part: from tiered storage, or with one of a snapshot's requests failing.

use kwire_shared::{
    admin::{fetch::Sweep, log_dirs::Tiered, offsets::Total},
    health::{Series, Snapshot, assess},
    records::{Codec, Isolation, NewRecord, write_batch},
};
use serde_json::json;

use crate::script::{Asked, Reply, run};

#[test]
fn a_read_waits_for_tiered_storage_and_says_so_if_nothing_comes() {
    let batch = hex::encode(write_batch(&vec![NewRecord::default(); 10], Codec::None).unwrap());
    // The usual ListOffsets puts the first local offset at 10.
    for (empty_replies, chunks_due, notes) in [(40, 1, 0), (usize::MAX, 0, 1)] {
        let batch = batch.clone();
        let answer = move |asked: &Asked| {
            let records = if asked.earlier < empty_replies { "" } else { &batch };
            let reply = json!({"responses": [{"partitions": [{"highWatermark": 10, "records": records}]}]});
            if asked.api == "Fetch" { Reply::Body(reply) } else { Reply::Usual }
        };
        run(answer, async |client, _| {
            let (mut sweep, mut chunks) =
                (Sweep::new(&client, "t", [(0, 0..10)].into(), Isolation::Uncommitted, 1024), 0);
            while let Some(round) = sweep.next().await {
                chunks += round.len();
            }
            assert_eq!((chunks, sweep.notes.len()), (chunks_due, notes));
            assert!(sweep.notes.iter().all(|note| note.ends_with("from offset 0: tiered storage gave no records")));
        });
    }
}

#[test]
fn the_size_of_a_tiered_topic_is_a_lower_bound() {
    let answer = |asked: &Asked| {
        let mut result = asked.body["resources"][0].clone();
        result["configs"] = json!([{"name": result["configurationKeys"][0], "value": "true"}]);
        if asked.api == "DescribeConfigs" { Reply::Body(json!({"results": [result]})) } else { Reply::Usual }
    };
    run(answer, async |client, _| {
        let tiered = Tiered::read(&client, &client.metadata(None).await.unwrap()).await;
        let size = Total { sum: Some(5), error: None };
        assert!(tiered.bound("t", size.clone()).error.is_some() && tiered.bound("other", size).error.is_none());
    });
}

#[test]
fn brokers_that_could_not_be_listed_are_no_complete_check() {
    let answer = |asked: &Asked| match asked.api {
        "ApiVersions" | "Metadata" | "ListOffsets" => Reply::Usual,
        "DescribeCluster" => Reply::Body(json!({"errorCode": -1})),
        _ => Reply::Body(json!({})),
    };
    run(answer, async |client, _| {
        let report = assess(Snapshot::read(&client).await.as_ref(), &Series::default());
        let check = report.checks.iter().find(|check| check.rule == "broker-down").unwrap();
        assert_eq!(check.gap.as_deref(), Some("UNKNOWN_SERVER_ERROR"));
    });
}
