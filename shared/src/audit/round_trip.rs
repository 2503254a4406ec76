//! Writes in each version, and reads it back in each, on a topic and a group that exist only for this.

use serde_json::json;

use super::{Probe, Report, Verdict, probes::Subjects, run::Prober, verdict};
use crate::{
    admin::{
        Change, Outcome, Plan,
        groups::DeleteGroups,
        lag, offsets,
        topics::{CreateTopic, DeleteTopic},
    },
    client::{Client, Error, Supported, Target},
    records::{Codec, NewRecord, write_batch},
    schema::{Api, ApiKey, ErrorCode, Versions},
    wire::{self, Kind},
};

const VALUE: &[u8] = b"kwire audit round trip";
const COMMITTED: i64 = 1;

pub async fn run(prober: &mut Prober<'_>, broker: &Supported, report: &mut Report) {
    let client = prober.client;
    let name = format!("kwire-audit-{}", client.transport().unix_ms());
    if let Err(error) = change(client, CreateTopic::new(&name, Some(1), Some(1))).await {
        report.notes.push(format!("There were no round trips, since the topic {name} could not be created: {error}"));
        if !error.leaves_doubt() {
            return;
        }
    } else if let Err(error) = trips(prober, broker, &name, &mut report.probes).await {
        report.notes.push(format!("The round trips stopped: {error}"));
    }
    for (what, removal) in
        [("group", Change::from(DeleteGroups::new([&name]))), ("topic", DeleteTopic::new(&name).into())]
    {
        let absent = [Some(ErrorCode::GROUP_ID_NOT_FOUND), Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)];
        if let Some(error) = change(client, removal).await.err().filter(|error| !absent.contains(&error.code())) {
            report.notes.push(format!("The {what} {name} may be left behind: {error}"));
        }
    }
}

async fn change(client: &Client, change: impl Into<Change>) -> Result<(), Error> {
    let client = client.begin("Audit");
    match Plan::new(&client, change).await?.apply(&client).await.pop() {
        Some(Outcome::Refused(error) | Outcome::Unknown(error)) => Err(error),
        _ => Ok(()),
    }
}

async fn trips(prober: &mut Prober<'_>, broker: &Supported, name: &str, probes: &mut Vec<Probe>) -> Result<(), Error> {
    let client = prober.client.begin("Audit");
    let topic = client.topic(name).await?;
    // These retry until the new leader and the coordinator are ready, which a probe would take for a fault.
    offsets::ends(&client, topic.keys()).await.into_values().try_for_each(|end| end.map(drop))?;
    lag::commits(&client, [name.to_owned()]).await;
    let leader = topic.partition(0).and_then(|state| state.leader).map_or(Target::Any, Target::Node);
    let coordinator = client.coordinator(name).map_or(Target::Any, Target::Node);

    let scratch = Subjects { partition: Some((name.into(), topic.id.unwrap_or_default(), 0)), ..Subjects::default() };
    let record =
        NewRecord { value: Some(VALUE.into()), timestamp: Some(client.transport().unix_ms()), ..NewRecord::default() };
    let batch = hex::encode(write_batch(&[record], Codec::None).map_err(|error| Error::Invalid(error.to_string()))?);
    let (to_commit, named) = (scratch.topics(json!({"committedOffset": COMMITTED})), scratch.topics(json!({})));
    // Before these versions, records have another format and offsets live in ZooKeeper.
    let trips = [
        (
            ApiKey::Produce,
            3,
            leader,
            json!({"acks": 1, "timeoutMs": 3000, "topicData": scratch.topics(json!({"records": batch}))}),
        ),
        (ApiKey::Fetch, 4, leader, json!({"topics": scratch.topics(json!({"partitionMaxBytes": 65536}))})),
        (ApiKey::OffsetCommit, 1, coordinator, json!({"groupId": name, "topics": to_commit})),
        (
            ApiKey::OffsetFetch,
            1,
            coordinator,
            json!({"groupId": name, "topics": named, "groups": [{"groupId": name, "topics": named}]}),
        ),
    ];
    for (key, oldest, target, body) in trips {
        let api = Api::of(key);
        for version in broker.range(api.key).within(api.versions).within(Versions::since(oldest)).iter() {
            let mut probe = prober.send(target, Kind::request(api, version), &body, true).await;
            let reply = probe.frames().and_then(|entry| entry.reply()).filter(|_| probe.verdict == Verdict::Conforms);
            if let Some(problem) = reply.and_then(|(reply, kind)| wrong(&reply, kind)) {
                (probe.verdict, probe.detail) = (Verdict::WrongResult, problem);
            }
            probes.push(Probe { round_trip: true, ..probe }.settled());
        }
    }
    Ok(())
}

fn wrong(reply: &[u8], kind: Kind) -> Option<String> {
    if let Some(error) = verdict::errors(reply, kind).first() {
        return Some(format!("The reply says {error}"));
    }
    let mut is_back = kind.api.is(ApiKey::Produce) || kind.api.is(ApiKey::OffsetCommit);
    let _ = wire::visit(reply, kind, |item| {
        is_back |= match item.name() {
            "committedOffset" => item.number == COMMITTED,
            "records" => reply[item.contents()].windows(VALUE.len()).any(|window| window == VALUE),
            _ => false,
        };
    });
    // A broker that compresses all topics gives the record back in another form.
    let is_compressed = || {
        let mut tree = wire::dissect(reply.to_vec().into(), kind);
        crate::lab::nested::open_all(&mut tree);
        tree.ids()
            .filter_map(|id| crate::lab::nested::inflate(&tree, id)?.ok())
            .any(|it| it.bytes.windows(VALUE.len()).any(|it| it == VALUE))
    };
    (!is_back && !is_compressed()).then(|| "What was written is not in the reply".into())
}
