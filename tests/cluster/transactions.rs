use kwire_shared::{
    admin::{
        configs::{Edit, SetConfigs},
        transactions::{self, AbortTransaction},
        users::SetPassword,
    },
    client::{
        Client, Partition, Target,
        sasl::{Mechanism, Secret},
    },
    records::{Codec, NewRecord, write_batch},
    schema::{Api, ApiKey, ConfigResource},
    wire::{self, Form, Kind},
};
use serde_json::json;

use crate::{KAFKA, bootstrap, eventually, is_oldest, kcat, output, plans::*, signed_in, with_client};

/// Writes, an hour ago, a transactional batch that no coordinator has heard of.
async fn hang(client: &Client, producer: i64) -> bool {
    let record = NewRecord { timestamp: Some(client.transport().unix_ms() - 3_600_000), ..NewRecord::default() };
    let mut batch = write_batch(&[record], Codec::None).unwrap();
    batch[22] |= 0x10;
    batch[43..57].copy_from_slice(&[&producer.to_be_bytes()[..], &[0; 6]].concat());
    let crc = crc32c::crc32c(&batch[21..]);
    batch[17..21].copy_from_slice(&crc.to_be_bytes());
    let (kind, data) = (Kind::request(Api::of(ApiKey::Produce), 7), json!([{"records": hex::encode(batch)}]));
    let body = json!({"transactionalId": "ghost", "acks": -1, "timeoutMs": 5000, "topicData": [{"name": "hung", "partitionData": data}]});
    let frame = wire::encode(&Form::new(kind, 1, body)).unwrap();
    let reply = client.exchange(&client.dial(Target::Node(1)).await.unwrap(), frame.into(), kind).await.unwrap();
    Form::decode(&reply, kind.answered_by(&reply)).unwrap().body["responses"][0]["partitionResponses"][0]["errorCode"]
        == 0
}

#[test]
fn a_hanging_transaction_is_found_and_aborted_and_a_live_one_is_not() {
    with_client(async |client| {
        topic(&client, "hung", "1").await;
        let key = Partition::new("hung", 0);
        if is_oldest() {
            return lacks(&client, AbortTransaction::new(key, 0), "DescribeProducers").await;
        }
        let unguard =
            Edit::new(ConfigResource::BROKER, "", "transaction.partition.verification.enable", Some("false".into()));
        let (_, guard) = done(&client, SetConfigs::new([unguard])).await;
        for producer in [900_001, 900_002] {
            eventually(async || hang(&client, producer).await).await;
        }
        done(&client, guard.unwrap()).await;
        let hanging = async || {
            Vec::from_iter(
                transactions::hanging(&client, vec![key.clone()])
                    .await
                    .unwrap()
                    .iter()
                    .filter_map(|it| it.1.open_since),
            )
        };
        assert_eq!(hanging().await.iter().sum::<i64>(), 10 + 11);
        assert!(apache("transactions", "find-hanging --topic hung --partition 0").contains("hung 0 900001"));
        // Somebody who may alter the cluster, and may not describe transactional ids.
        done(&client, SetPassword::new("aborter", Mechanism::ScramSha256, 4096, Secret::new("secret"))).await;
        apache("acls", "--add --allow-principal User:aborter --operation All --cluster --topic hung");
        let blind = signed_in("SCRAM-SHA-256", "aborter", "secret");
        eventually(async || {
            refusal(&blind, AbortTransaction::new(key.clone(), 10)).await.contains("Describe on every transactional id")
        })
        .await;
        done(&client, AbortTransaction::new(key.clone(), 10)).await;
        let shown = plan(&client, AbortTransaction::new(key.clone(), 11)).await;
        run_command(&shown);
        assert!(is_stale(&client, &shown).await.contains("no open transaction"));
        assert_eq!(hanging().await, [0; 0]);
        kcat(&["-P", "-t", "hung"], "after\n");
        assert!(
            kcat(&["-C", "-t", "hung", "-e", "-q", "-X", "isolation.level=read_committed"], "")
                .ends_with("record\nafter\n")
        );

        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/support/Records.java");
        output(std::process::Command::new(KAFKA).args(["java", "4.4.0", source, &bootstrap(), "transact", "hung"]), "");
        let open = transactions::list(&client).await.unwrap().into_iter().find(|it| it.id == "hung-1").unwrap();
        assert_eq!((open.state.as_str(), &open.partitions[..]), ("Ongoing", &[key.clone()][..]));
        assert!(
            apache("transactions", "list")
                .contains(&format!("hung-1 {} {} Ongoing", open.coordinator, open.producer_id))
        );
        let producers = transactions::producers(&client, vec![key.clone()]).await.remove(&key).unwrap().unwrap();
        let start = producers.iter().find_map(|it| it.open_since).unwrap();
        assert!(refusal(&blind, AbortTransaction::new(key.clone(), start)).await.contains("it may be live"));
        assert!(refusal(&client, AbortTransaction::new(key, start)).await.contains("not hanging"));
    });
}
