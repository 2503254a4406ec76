//! What numbers stand for: error codes, enums, bit fields and times.

use super::nested;
use crate::{
    records::Codec,
    schema::{Api, ConfigResource, ConfigSource, ErrorCode, Operation, PatternType, Permission, ResourceType, Rights},
    units,
    wire::{Encoding, Label, NodeId, Tree},
};

/// A bit, or a few, of a batch's attributes.
#[derive(Clone, Debug, PartialEq)]
pub struct Bits {
    pub place: &'static str,
    pub digits: String,
    pub meaning: String,
    /// Set, although no Kafka gives it a meaning.
    pub is_suspect: bool,
}

/// The name for a number. `api` tells apart fields that are spelt alike.
pub fn name(tree: &Tree, id: NodeId, api: &Api) -> Option<String> {
    let item = tree.item(id);
    if !matches!(item.encoding, Encoding::Int8 | Encoding::Int16 | Encoding::Int32 | Encoding::Uint32 | Encoding::Int64)
    {
        return None;
    }
    let (field, number) = (item.name(), item.number);
    let of = |names: &[(i8, &str)]| names.iter().find(|it| i64::from(it.0) == number).map(|it| it.1.to_owned());
    let ends = |end: &str| field.len() >= end.len() && field[field.len() - end.len()..].eq_ignore_ascii_case(end);
    match field {
        "crc" => nested::due_crc(tree, id).map(|due| match i64::from(due) == number {
            true => "matches".into(),
            false => format!("does not match: the bytes give {due}"),
        }),
        "attributes" => {
            Some(Codec::of(number).map_or_else(|error| error, |codec| format!("compression: {}", codec.name())))
        }
        "requestApiKey" | "apiKey" => Some(Api::by_key(number as i16).map_or("unknown API", |api| api.name).into()),
        _ if let codes @ [_, ..] = codes(api, field) => of(codes),
        "timestamp"
            if number < 0 && api.name == "ListOffsets" && tree.child(tree.parent(id)?, "errorCode").is_none() =>
        {
            of(&[
                (-1, "latest"),
                (-2, "earliest"),
                (-3, "highest timestamp"),
                (-4, "earliest local"),
                (-5, "latest tiered"),
            ])
        }
        _ if ends("errorCode") => Some(ErrorCode(number as i16).to_string()),
        _ if ends("authorizedOperations") => Some(operations(Rights::from_bits(number as i32))),
        _ if ends("timestamp") || ends("timestampMs") || ends("appendTimeMs") || ends("startTimeMs") => {
            if number < 0 {
                of(&[(-1, "none")])
            } else {
                units::instant(number)
            }
        }
        _ if field.ends_with("Ms") && number >= 1000 => Some(units::duration(number)),
        _ if (field.ends_with("Bytes") || field == "partitionSize") && number >= 1024 => Some(units::size(number)),
        _ => None,
    }
}

/// The values of a field that have names. Empty for most fields.
pub fn codes(api: &Api, field: &str) -> &'static [(i8, &'static str)] {
    match field {
        "resourceType" | "resourceTypeFilter" if api.name.ends_with("Acls") => ResourceType::NAMES,
        "resourceType" | "resourceTypes" => ConfigResource::NAMES,
        "patternType" | "patternTypeFilter" | "resourcePatternType" => PatternType::NAMES,
        "operation" => Operation::NAMES,
        "permissionType" => Permission::NAMES,
        "configSource" | "source" => ConfigSource::NAMES,
        "configOperation" => &[(0, "set"), (1, "delete"), (2, "append"), (3, "subtract")],
        "configType" => &[
            (0, "unknown"),
            (1, "boolean"),
            (2, "string"),
            (3, "int"),
            (4, "short"),
            (5, "long"),
            (6, "double"),
            (7, "list"),
            (8, "class"),
            (9, "password"),
        ],
        "acks" => &[(-1, "all in-sync replicas"), (0, "no reply"), (1, "the leader alone")],
        "isolationLevel" => &[(0, "read_uncommitted"), (1, "read_committed")],
        "keyType" => &[(0, "group"), (1, "transaction"), (2, "share")],
        "electionType" => &[(0, "preferred"), (1, "unclean")],
        "endpointType" => &[(1, "brokers"), (2, "controllers")],
        "mechanism" => &[(1, "SCRAM-SHA-256"), (2, "SCRAM-SHA-512")],
        "matchType" => &[(0, "exact name"), (1, "the default"), (2, "any name")],
        "memberType" => &[(-1, "unknown"), (0, "classic"), (1, "consumer")],
        "upgradeType" => &[(1, "upgrade"), (2, "safe downgrade"), (3, "unsafe downgrade")],
        "acknowledgeTypes" => &[(0, "gap"), (1, "accept"), (2, "release"), (3, "reject"), (4, "renew")],
        "replicaId" => &[(-1, "a client")],
        "committedOffset" => &[(-1, "no commit")],
        _ => &[],
    }
}

fn operations(rights: Rights) -> String {
    let allowed = Operation::NAMES.iter().filter(|it| rights.allow(Operation(it.0)) == Some(true)).map(|it| it.1);
    match (rights == Rights::default(), Vec::from_iter(allowed)) {
        (true, _) => "not asked for".into(),
        (_, none) if none.is_empty() => "nothing".into(),
        (_, allowed) => allowed.join(", "),
    }
}

/// Empty for anything but the attributes of a batch or a message.
pub fn bits(tree: &Tree, id: NodeId) -> Vec<Bits> {
    let item = tree.item(id);
    if !matches!(item.label, Label::Part("attributes")) {
        return Vec::new();
    }
    let value = |low: u32, width: usize| (item.number >> low) & ((1 << width) - 1);
    let part = |place, low, width: usize, meaning: String| Bits {
        place,
        digits: format!("{:0width$b}", value(low, width)),
        meaning,
        is_suspect: false,
    };
    let flag =
        |place, low, clear: &str, set: &str| part(place, low, 1, if value(low, 1) == 0 { clear } else { set }.into());
    let reserved = |place, low, width| {
        let is_suspect = value(low, width) != 0;
        Bits { is_suspect, ..part(place, low, width, if is_suspect { "reserved, yet set" } else { "reserved" }.into()) }
    };
    let codec = Codec::of(item.number).map(|codec| format!("compression: {}", codec.name()));
    let mut bits = vec![
        Bits { is_suspect: codec.is_err(), ..part("0–2", 0, 3, codec.unwrap_or_else(|error| error)) },
        flag("3", 3, "timestamps are the producer's (CreateTime)", "timestamps are the broker's (LogAppendTime)"),
    ];
    match item.encoding {
        Encoding::Int8 => bits.push(reserved("4–7", 4, 4)),
        _ => bits.extend([
            flag("4", 4, "not in a transaction", "in a transaction"),
            flag("5", 5, "data, not control records", "control records, such as a transaction's marker"),
            flag("6", 6, "no delete horizon", "baseTimestamp is when compaction may drop tombstones"),
            reserved("7–15", 7, 9),
        ]),
    }
    bits
}
