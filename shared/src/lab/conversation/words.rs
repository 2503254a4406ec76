//! What a frame says, in a few plain words.

use std::collections::BTreeSet;

use super::fields::{Batch, Fields};
use crate::{
    lab::Entry,
    records::Codec,
    schema::{Api, Entity, ErrorCode},
    units::{self, plural, some_of},
    wire::{Encoding, frame},
};

/// Whether it is a heartbeat that changed nothing, or a fetch that brought nothing.
pub fn is_idle(api: &Api, request: &Fields, reply: &Fields) -> bool {
    let is_quiet = match api.name {
        "Heartbeat" | "BrokerHeartbeat" => true,
        "ConsumerGroupHeartbeat" | "ShareGroupHeartbeat" | "StreamsGroupHeartbeat" => {
            let has_news = reply.has("assignment") || reply.has("activeTasks") || request.has("topicPartitions");
            !has_news
                && request.number("memberEpoch") == reply.number("memberEpoch")
                && request.number("memberEpoch") > Some(0)
        }
        "Fetch" | "ShareFetch" => {
            let has_records = reply.items().iter().any(|it| it.encoding == Encoding::Records && it.number > 0);
            !has_records && request.count("acknowledgementBatches") == 0
        }
        _ => false,
    };
    is_quiet && !reply.is_empty() && reply.errors().next().is_none() && reply.number("throttleTimeMs") <= Some(0)
}

pub fn asked(entry: &Entry, request: &Fields) -> String {
    let (bytes, kind) = entry.request();
    let words = question(kind.api, request).unwrap_or_else(|| spelt_out(kind.api, request));
    let is_unanswered = entry.reply().is_none() && frame::expects_reply(&bytes, kind);
    if is_unanswered { format!("{words} (no reply)") } else { words }
}

pub fn answered(api: &Api, request: &Fields, reply: &Fields) -> String {
    let errors = BTreeSet::from_iter(reply.errors().map(|it| it.0));
    let words = match errors.is_empty() {
        true => answer(api, request, reply).unwrap_or_else(|| "OK".into()),
        false => some_of(errors.into_iter().map(|code| refusal(ErrorCode(code)))),
    };
    match reply.number("throttleTimeMs") {
        Some(ms @ 1..) => format!("{words}, and wait {}", units::duration(ms)),
        _ => words,
    }
}

fn refusal(code: ErrorCode) -> String {
    match code {
        ErrorCode::MEMBER_ID_REQUIRED => format!("Join again with this member id ({code})"),
        ErrorCode::REBALANCE_IN_PROGRESS => format!("The group is rebalancing: join again ({code})"),
        ErrorCode::UNKNOWN_MEMBER_ID => format!("You are no longer a member ({code})"),
        ErrorCode::NOT_LEADER_OR_FOLLOWER => format!("I no longer lead that partition ({code})"),
        ErrorCode::FENCED_LEADER_EPOCH => format!("Your leader epoch is out of date ({code})"),
        _ => code.to_string(),
    }
}

fn question(api: &Api, it: &Fields) -> Option<String> {
    let (group, topics) = (it.names(Entity::Group).next().unwrap_or(""), topics(it));
    let (to, from) = topics.as_ref().map(|it| (format!(" to {it}"), format!(" from {it}"))).unwrap_or_default();
    let because = Some(it.text("reason")).filter(|it| !it.is_empty()).map_or(String::new(), |it| format!(": {it}"));
    Some(match api.name {
        "ApiVersions" => "Which versions do you speak?".into(),
        "SaslHandshake" => format!("Sign in by {}", it.text("mechanism")),
        "SaslAuthenticate" => "A step of signing in".into(),
        "Metadata" => match (topics, it.has("topics"), it.count("topics")) {
            (Some(topics), ..) => format!("Who leads {topics}?"),
            (_, true, 0) => "Which brokers are there?".into(),
            (_, true, count) => format!("Who leads {}?", plural(count, "topic")),
            _ => "Who leads each topic?".into(),
        },
        "Produce" => {
            let acks = it.number("acks").map(|acks| if acks < 0 { "all".into() } else { acks.to_string() })?;
            format!("Write {}{to}, acks={acks}", load(&it.batches()))
        }
        "Fetch" => match Vec::from_iter(it.numbers("fetchOffset"))[..] {
            [] => "Anything new?".into(),
            [offset] => format!("Read{from} at offset {offset}"),
            ref offsets => format!("Read {}{from}", plural(offsets.len(), "partition")),
        },
        "ListOffsets" => {
            let place = match it.number("timestamp")? {
                -1 => "the end".into(),
                -2 => "the start".into(),
                ..0 => return None,
                time => format!("the offset at {}", units::instant(time)?),
            };
            format!("Find {place} of {}", topics?)
        }
        "FindCoordinator" => {
            let keys = [it.text("key"), it.text("coordinatorKeys")].concat();
            let others = Some(it.count("coordinatorKeys") - 1).filter(|&it| it > 0);
            format!("Who coordinates {keys}{}?", others.map_or(String::new(), |it| format!(" and {it} more")))
        }
        "JoinGroup" => format!("Join {group}{because}"),
        "SyncGroup" => match it.count("assignments") {
            0 => "What is my share?".into(),
            members => format!("Here are the shares of {}", plural(members, "member")),
        },
        "Heartbeat" => format!("Still in {group}, generation {}", it.number("generationId")?),
        "LeaveGroup" => format!("Leave {group}{because}"),
        "ConsumerGroupHeartbeat" | "ShareGroupHeartbeat" | "StreamsGroupHeartbeat" => match it.number("memberEpoch")? {
            0 => format!("Join {group}"),
            ..0 => format!("Leave {group}"),
            epoch if it.has("topicPartitions") => {
                format!("I hold {}, epoch {epoch}", plural(it.count("partitions"), "partition"))
            }
            epoch => format!("Still in {group}, epoch {epoch}"),
        },
        "OffsetCommit" | "TxnOffsetCommit" => match Vec::from_iter(it.numbers("committedOffset"))[..] {
            [offset] => format!("Commit offset {offset} for {group}"),
            ref offsets => format!("Commit {} for {group}", plural(offsets.len(), "offset")),
        },
        "OffsetFetch" => format!("Where did {} stop?", some_of(it.names(Entity::Group))),
        "InitProducerId" => match it.text("transactionalId") {
            "" => "Give me a producer id".into(),
            id => format!("Give me the producer id of {id}"),
        },
        "EndTxn" => format!("{} the transaction", if it.number("committed")? == 0 { "Abort" } else { "Commit" }),
        "OffsetForLeaderEpoch" => format!("Where did leader epoch {} end?", it.number("leaderEpoch")?),
        "ShareFetch" if it.count("acknowledgementBatches") > 0 => "Acknowledge records, and lend me more".into(),
        "ShareFetch" => "Lend me records".into(),
        "ShareAcknowledge" if it.count("acknowledgementBatches") > 0 => "Acknowledge records".into(),
        _ => return None,
    })
}

fn answer(api: &Api, request: &Fields, it: &Fields) -> Option<String> {
    let one = |name| Some(Vec::from_iter(it.numbers(name))).filter(|all| all.len() == 1).map(|all| all[0]);
    Some(match api.name {
        "ApiVersions" => format!("The versions of {}", plural(it.count("apiKeys"), "API")),
        "Metadata" => format!("{}, {}", plural(it.count("brokers"), "broker"), plural(it.count("topics"), "topic")),
        "Produce" => one("baseOffset").map_or("Written".into(), |offset| format!("Written at offset {offset}")),
        "Fetch" | "ShareFetch" => load(&it.batches()),
        "ListOffsets" => format!("At offset {}", one("offset")?),
        "FindCoordinator" => format!("Broker {}", one("nodeId")?),
        "JoinGroup" => {
            let role = if it.text("leader") == it.text("memberId") { "its leader" } else { "a member" };
            format!("Generation {}, and you are {role}", it.number("generationId")?)
        }
        "SyncGroup" => "Your share".into(),
        "ConsumerGroupHeartbeat" | "ShareGroupHeartbeat" if request.number("memberEpoch")? >= 0 => {
            let share = it
                .has("assignment")
                .then(|| format!(", and your share is {}", plural(it.count("partitions"), "partition")));
            format!("Epoch {}{}", it.number("memberEpoch")?, share.unwrap_or_default())
        }
        "OffsetFetch" => match one("committedOffset")? {
            ..0 => "It has never committed".into(),
            offset => format!("At offset {offset}"),
        },
        "InitProducerId" => format!("Producer {}, epoch {}", it.number("producerId")?, it.number("producerEpoch")?),
        "OffsetForLeaderEpoch" => format!("At offset {}", one("endOffset")?),
        _ => return None,
    })
}

/// `Create topics: orders`, for an API that has no words of its own.
fn spelt_out(api: &Api, request: &Fields) -> String {
    let mut words = String::new();
    for (place, letter) in api.name.chars().enumerate() {
        match letter.is_uppercase() && place > 0 {
            true => words.extend([' ', letter.to_ascii_lowercase()]),
            false => words.push(letter),
        }
    }
    let words = words.replace("acls", "ACLs").replace("txn", "transaction");
    let names = [Entity::Topic, Entity::Group, Entity::Transaction].into_iter().flat_map(|it| request.names(it));
    match some_of(names.chain([request.text("resourceName")]).filter(|it| !it.is_empty())) {
        names if names.is_empty() => words,
        names => format!("{words}: {names}"),
    }
}

fn topics(fields: &Fields) -> Option<String> {
    Some(some_of(fields.names(Entity::Topic))).filter(|names| !names.is_empty())
}

/// `3 records (1.2 KiB, lz4)`
fn load(batches: &[Batch]) -> String {
    let (markers, data): (Vec<Batch>, Vec<Batch>) = batches.iter().partition(|batch| batch.is_control());
    let what = match data.iter().map(|batch| batch.records).sum::<Option<i64>>() {
        _ if batches.is_empty() => return "No records".into(),
        Some(records) => plural(records, "record"),
        None => plural(data.len(), "message"),
    };
    let markers = if markers.is_empty() { String::new() } else { format!(" and {}", plural(markers.len(), "marker")) };
    let codec = data.iter().filter_map(|batch| batch.codec()).find(|&codec| codec != Codec::None);
    let bytes = units::size(batches.iter().map(|batch| batch.bytes as i64).sum());
    format!("{what}{markers} ({bytes}{})", codec.map_or(String::new(), |codec| format!(", {}", codec.name())))
}
