//! Keeps a reply small enough for an assistant to read, and says what that cost.

use serde_json::Value;

pub const MAX_BYTES: usize = 48 << 10;
/// Of one text in a reply that is too long.
const MAX_TEXT_CHARS: usize = 2000;

/// Long texts are shortened first, and then the heaviest list is halved until the reply fits.
pub fn within_limit(mut reply: Value) -> Value {
    if weight(&reply) <= MAX_BYTES {
        return reply;
    }
    shorten_texts(&mut reply);
    let mut left_out = 0;
    while weight(&reply) > MAX_BYTES {
        match halve(&mut reply) {
            0 => return serde_json::json!({ "cut": "The reply is too large. Ask for less." }),
            count => left_out += count,
        }
    }
    reply["cut"] = format!(
        "The reply was over {} KiB. Texts that end in … are shortened, and {left_out} items are left out from the ends of lists. Ask for less.",
        MAX_BYTES >> 10
    )
    .into();
    reply
}

fn weight(value: &Value) -> usize {
    value.to_string().len()
}

fn shorten_texts(value: &mut Value) {
    match value {
        Value::String(text) if text.chars().nth(MAX_TEXT_CHARS).is_some() => {
            *text = format!("{text:.MAX_TEXT_CHARS$}…")
        }
        Value::Array(items) => items.iter_mut().for_each(shorten_texts),
        Value::Object(members) => members.values_mut().for_each(shorten_texts),
        _ => {}
    }
}

/// Gives how many items it took out.
fn halve(value: &mut Value) -> usize {
    match value {
        Value::Array(items) => items.drain(items.len() / 2..).count(),
        Value::Object(members) => members.values_mut().max_by_key(|it| weight(it)).map_or(0, halve),
        _ => 0,
    }
}
