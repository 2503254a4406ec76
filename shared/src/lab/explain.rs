//! One item of a tree, in words.

use super::{meaning, names};
use crate::{
    schema::{Api, Field, Initial},
    units::{count, plural},
    wire::{Encoding, Item, Label, NodeId, Prefix, Tree, varint},
};

/// What a field is, and how its bytes spell its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    pub path: String,
    pub type_name: String,
    /// The versions that have it, and how it may be null, tagged or left out.
    pub versions: Option<String>,
    pub meaning: Option<&'static str>,
    /// From the bytes to the value.
    pub working: Vec<String>,
    pub bits: Vec<names::Bits>,
}

/// For one node of a frame of this API.
pub fn explain(tree: &Tree, id: NodeId, api: &Api) -> Explanation {
    let item = tree.item(id);
    let parent = tree.ancestry(id).skip(1).map(|id| tree.item(id)).find(|outer| match (outer.label, item.label) {
        (Label::Field(outer), Label::Element(own, _)) => !std::ptr::eq(outer, own),
        (label, _) => !matches!(label, Label::Tag(_) | Label::Part("tags")) || item.field().is_none(),
    });
    let mut working = working(item, &tree.bytes);
    if let (Some(last), Some(name)) = (working.last_mut(), names::name(tree, id, api)) {
        *last += &format!(" → {name}");
    }
    Explanation {
        path: if id == Tree::ROOT { item.label.to_string() } else { tree.path(id) },
        type_name: type_name(item),
        versions: item.field().map(versions),
        meaning: meaning(api, parent.map_or("", Item::name), item.name()),
        working,
        bits: names::bits(tree, id),
    }
}

/// The value as a row shows it: short, and on one line.
pub fn brief(tree: &Tree, id: NodeId) -> String {
    const SHOWN: usize = 120;
    let (item, contents) = (tree.item(id), tree.contents(id));
    let start = &contents[..contents.len().min(SHOWN)];
    let more = if contents.len() > SHOWN { "…" } else { "" };
    // Cutting it short may split a character.
    let is_utf8 = str::from_utf8(start).map_or_else(|error| !more.is_empty() && error.error_len().is_none(), |_| true);
    let is_text = || is_utf8 && !start.iter().any(u8::is_ascii_control);
    match item.encoding {
        _ if item.is_null() => "null".into(),
        Encoding::String => format!("{:?}{more}", String::from_utf8_lossy(start)),
        Encoding::Bytes if contents.len() > 1 && is_text() => format!("{}{more}", String::from_utf8_lossy(start)),
        Encoding::Bytes if (1..=16).contains(&contents.len()) => format!("0x{}", hex::encode(contents)),
        Encoding::Bytes | Encoding::Records => plural(contents.len(), "byte"),
        Encoding::Array => plural(item.number, "item"),
        Encoding::Tags if item.number == 0 => "none".into(),
        Encoding::Tags => plural(item.number, "tag"),
        _ => tree.text(id),
    }
}

/// `v3+, nullable in v5+, tag 0, -1 by default`
pub fn versions(field: &Field) -> String {
    let mut facts = vec![field.versions.to_string()];
    if !field.nullable.is_empty() {
        facts.push(if field.nullable == field.versions {
            "nullable".into()
        } else {
            format!("nullable in {}", field.nullable)
        });
    }
    facts.extend(field.tag.map(|tag| format!("tag {tag}")));
    if field.default != Initial::Blank {
        facts.push(format!(
            "{} by default",
            crate::wire::default_value(field, field.nullable.min.max(field.versions.min))
        ));
    }
    facts.join(", ")
}

fn type_name(item: &Item) -> String {
    let compact = if item.prefix == Prefix::Compact { "compact " } else { "" };
    match (item.label, item.encoding) {
        (Label::Field(field), _) => format!("{compact}{}", field.type_name()),
        (Label::Element(field, _), _) => format!("{compact}{}", field.type_name().trim_start_matches("[]")),
        (_, encoding) => encoding.described().trim_start_matches("an ").trim_start_matches("a ").into(),
    }
}

fn working(item: &Item, bytes: &[u8]) -> Vec<String> {
    let (prefix, contents) = (&bytes[item.start as usize..item.body as usize], &bytes[item.contents()]);
    let number = item.number;
    let says = match item.encoding {
        _ if item.is_null() => "null".to_owned(),
        Encoding::Array => plural(number, "item"),
        Encoding::Tags => plural(number, "tagged field"),
        Encoding::Size => format!("{} to follow", plural(number, "byte")),
        Encoding::Struct => "present".into(),
        _ => format!("length {}", count(number)),
    };
    let mut lines = match item.prefix {
        Prefix::None => Vec::new(),
        Prefix::Int16 | Prefix::Int32 | Prefix::Presence => vec![format!("{} → {number} → {says}", listed(prefix))],
        Prefix::UnsignedVarint => varint_lines(prefix, "", &format!(" → {says}")),
        Prefix::Compact => {
            varint_lines(prefix, "A compact length is stored plus one, so that 0 can be null.", &format!(" → {says}"))
        }
        Prefix::Varint => varint_lines(prefix, ZIGZAG, &format!(" → {number} → {says}")),
    };
    match item.encoding {
        _ if item.is_null() || contents.is_empty() => {}
        Encoding::Array | Encoding::Struct | Encoding::Tags | Encoding::Bytes | Encoding::Records => {}
        Encoding::UnsignedVarint => lines = varint_lines(contents, "", ""),
        Encoding::Varint => lines = varint_lines(contents, ZIGZAG, &format!(" → {number}")),
        Encoding::String => lines.push(format!(
            "{} → UTF-8 → {:.60?}",
            listed(contents),
            String::from_utf8_lossy(&contents[..contents.len().min(60)])
        )),
        Encoding::Uuid => lines.push(format!("16 bytes → base64 → {}", item.text(bytes))),
        Encoding::Bool | Encoding::Float64 => lines.push(format!("{} → {}", listed(contents), item.text(bytes))),
        _ if number < 0 => {
            let unsigned = contents.iter().fold(0u64, |sum, &byte| sum << 8 | u64::from(byte));
            lines.push(format!("The top bit is set, so it is negative: {unsigned} − 2^{}", 8 * contents.len()));
            lines.push(format!("{} → {number}", listed(contents)));
        }
        _ => lines.push(format!("{} → {number}", listed(contents))),
    }
    lines
}

const ZIGZAG: &str = "Zigzag: an even number is halved, and an odd one n is −(n + 1) / 2.";

fn varint_lines(bytes: &[u8], rule: &str, then: &str) -> Vec<String> {
    let value = varint::read(bytes, 64).map_or(0, |(value, _)| value);
    let terms = (0..).zip(bytes).map(|(index, byte)| match index {
        0 => (byte & 0x7f).to_string(),
        _ => format!("{} × {}", byte & 0x7f, 1u128 << (7 * index)),
    });
    let groups = format!("Seven bits a byte, lowest first: {} = {value}", Vec::from_iter(terms).join(" + "));
    let lines = [(bytes.len() > 1).then_some(groups), (!rule.is_empty()).then(|| rule.to_owned())];
    lines.into_iter().flatten().chain([format!("{} → {value}{then}", listed(bytes))]).collect()
}

fn listed(bytes: &[u8]) -> String {
    let shown = Vec::from_iter(bytes.iter().take(10).map(|byte| format!("{byte:#04x}"))).join(" ");
    if bytes.len() > 10 { shown + " …" } else { shown }
}
