//! Reading is bounded as a whole, finds the newest first, and notices a topic that is made again.

use std::{cell::RefCell, collections::BTreeSet, ops::ControlFlow, time::Duration};

use kwire_shared::{
    admin::{
        Plan,
        browse::{Progress, Start},
        produce::Produce,
        topics::{CreateTopic, DeleteTopic},
    },
    client::Client,
    records::{Codec, Found, Isolation, NewRecord},
};

use crate::{
    eventually, kcat,
    plans::{done, topic},
    records::{InProcess, values, view},
    with_client,
};

/// Record `n` has the value `n`, and the partition and the time that `place` gives.
async fn fill(client: &Client, name: &str, partitions: i32, count: i64, place: impl Fn(i64) -> (i64, i64)) {
    let create = CreateTopic::new(name, Some(partitions), Some(1)).with_configs("retention.ms=-1").unwrap();
    done(client, create).await;
    let record = |n: i64| {
        let (partition, time) = place(n);
        let value = Some(n.to_string().as_bytes().into());
        NewRecord {
            partition: Some(partition as i32),
            timestamp: Some(1_700_000_000_000 + time),
            value,
            ..<_>::default()
        }
    };
    done(client, Produce::new(name, (0..count).map(record).collect(), Codec::None)).await;
}

fn numbers(found: &[Found]) -> Vec<i64> {
    values(found).iter().map(|text| text.parse().unwrap()).collect()
}

#[test]
fn pages_of_many_partitions_are_in_order_and_miss_nothing_whatever_their_times() {
    with_client(async |client| {
        type Time = fn(i64) -> i64;
        let times: [(_, Time); 3] = [("rising", |n| n * n), ("equal", |n| n / 300), ("jumbled", |n| n * 7919 % 1000)];
        for (kind, time) in times {
            let name = format!("wide-{kind}");
            fill(&client, &name, 20, 750, |n| (n * n % 23 % 20, time(n))).await;
            for (start, is_forward) in [(Start::Newest, false), (Start::Oldest, true)] {
                let (mut view, mut all) = (view(&client, &name, start, Isolation::Committed).await, Vec::new());
                while if is_forward { view.has_newer() } else { view.has_older() } {
                    let page = numbers(&view.turn(&client, &InProcess::new(&name, false), is_forward).await.unwrap());
                    assert!(page.len() == 100 || all.len() == 700, "{name}: {}", page.len());
                    all.splice(if is_forward { all.len()..all.len() } else { 0..0 }, page);
                }
                assert_eq!((all.len(), BTreeSet::from_iter(&all).len()), (750, 750), "{name}");
                assert!(kind == "jumbled" || all.is_sorted_by_key(|&n| time(n)), "{name}: {all:?}");
            }
        }
    });
}

#[test]
fn a_search_from_the_newest_reads_no_further_back_than_it_has_to() {
    with_client(async |client| {
        // One partition is far busier than the other, so that offsets say nothing of time.
        fill(&client, "backwards", 2, 100_000, |n| (i64::from(n % 100 == 0), n)).await;
        let (view, mut kept, mut seen) =
            (view(&client, "backwards", Start::Newest, Isolation::Committed).await, Vec::new(), 0);
        let keep = async |found: Vec<Found>, progress: &Progress| {
            seen = progress.seen;
            kept.extend(numbers(&found));
            kept.sort_by_key(|&n| std::cmp::Reverse(n));
            kept.truncate(6000);
            kept.get(5999).map(|n| 1_700_000_000_000 + n)
        };
        view.sweep_back(&client, &InProcess::new("backwards", false), keep).await.unwrap();
        assert!(kept == Vec::from_iter((94_000..100_000).rev()) && seen < 50_000, "{seen}");
    });
}

#[test]
fn a_tail_begins_again_with_a_topic_that_is_made_again() {
    with_client(async |client| {
        topic(&client, "phoenix", "1").await;
        let (view, seen) =
            (view(&client, "phoenix", Start::Newest, Isolation::Committed).await, RefCell::new(Vec::new()));
        let is_paused = std::cell::Cell::new(false);
        let keep = async |found: Vec<Found>, _: &Progress| {
            seen.borrow_mut().extend(found.iter().map(|it| it.value.text.clone()));
            while is_paused.get() {
                client.sleep(Duration::from_millis(50)).await;
            }
            if seen.borrow().last().is_some_and(|last| last == "19") {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let meddle = async {
            done(&client, DeleteTopic::new("phoenix")).await;
            client.sleep(Duration::from_secs(3)).await;
            // So that the new topic is already longer than the old when the tail next looks.
            is_paused.set(true);
            client.sleep(Duration::from_secs(3)).await;
            let create = CreateTopic::new("phoenix", Some(1), Some(1));
            eventually(async || Plan::new(&client, create.clone()).await.is_ok()).await;
            done(&client, create).await;
            kcat(&["-P", "-t", "phoenix"], &String::from_iter((0..20).map(|n| format!("{n}\n"))));
            is_paused.set(false);
        };
        let decoder = InProcess::new("phoenix", false);
        futures::join!(view.sweep(&client, &decoder, [(0, 10..i64::MAX)].into(), keep), meddle).0.unwrap();
        assert_eq!(*seen.borrow(), Vec::from_iter((0..20).map(|n| n.to_string())));
    });
}
