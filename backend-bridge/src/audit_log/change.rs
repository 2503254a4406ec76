//! What a request asks for, as the audit log has it: its body, with codes by name and without records or secrets.

use bytes::Bytes;
use kwire_shared::{
    lab::names,
    schema::ConfigResource,
    wire::{self, Encoding, Kind, NodeId, Tree, is_secret_config},
};
use serde_json::Value;

/// Beside its records, a larger request is not spelt out. Its resources are still listed.
const MAX_ITEMS: usize = 100_000;
const MAX_TEXT_CHARS: usize = 2000;
const HIDDEN: &str = "[hidden]";

pub fn describe(request: Bytes, kind: Kind) -> Value {
    let mut items = 0;
    if wire::visit(&request, kind, |_| items += 1).is_err() || items > MAX_ITEMS {
        return format!("too large to spell out: {items} values").into();
    }
    let tree = wire::dissect(request, kind);
    tree.find("body").map_or(Value::Null, |body| value(&tree, body, kind))
}

fn value(tree: &Tree, id: NodeId, kind: Kind) -> Value {
    let item = tree.item(id);
    match item.encoding {
        _ if item.is_null() => Value::Null,
        Encoding::Struct => {
            let fields = tree.children(id).filter(|&child| tree.item(child).field().is_some());
            fields.map(|child| (tree.item(child).name(), value(tree, child, kind))).collect()
        }
        Encoding::Array => tree.children(id).map(|child| value(tree, child, kind)).collect(),
        Encoding::Bytes | Encoding::Records => HIDDEN.into(),
        Encoding::String if may_be_secret(tree, id) => HIDDEN.into(),
        Encoding::String | Encoding::Uuid => {
            let text = tree.text(id);
            let is_cut = text.chars().count() > MAX_TEXT_CHARS;
            format!("{text:.MAX_TEXT_CHARS$}{}", if is_cut { "…" } else { "" }).into()
        }
        Encoding::Bool => (item.number != 0).into(),
        Encoding::Float64 => f64::from_bits(item.number as u64).into(),
        Encoding::Int8 => names::name(tree, id, kind.api).map_or(item.number.into(), Value::from),
        _ => item.number.into(),
    }
}

fn may_be_secret(tree: &Tree, id: NodeId) -> bool {
    let of_ancestor = |name: &str| tree.ancestry(id).find_map(|outer| tree.child(outer, name));
    match tree.item(id).name() {
        "committedMetadata" => !tree.contents(id).is_empty(),
        "value" => {
            // A broker takes any key for its plugins, so there only a number or a truth is known to be harmless.
            let kind = of_ancestor("resourceType").map(|kind| ConfigResource(tree.item(kind).number as i8));
            let text = tree.text(id);
            let is_plain = text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok();
            of_ancestor("name").is_some_and(|key| is_secret_config(&tree.text(key)))
                || (kind == Some(ConfigResource::BROKER) && !is_plain)
        }
        _ => false,
    }
}
