//! Where two records differ.

use std::collections::BTreeMap;

use super::{
    Data, Decoded, Found, Header,
    fields::{Path, Step, children},
    files::header_text,
};

/// Below this, a difference is shown whole.
const MAX_DEPTH: usize = 64;

/// One field that is not the same in both. `None` is absent from that record.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// Such as `value.lines[0].price`, or `header trace`.
    pub field: String,
    pub sides: [Option<String>; 2],
}

/// Of their keys, values and headers. JSON is compared field by field.
pub fn differences(records: [&Found; 2]) -> Vec<Difference> {
    let mut all = Vec::new();
    in_part("key", records.map(|it| (it.record.key.as_ref(), &it.key)), &mut all);
    in_part("value", records.map(|it| (it.record.value.as_ref(), &it.value)), &mut all);
    let headers = records.map(|it| it.record.headers.iter().map(|it| (&it.key.0[..], it)).collect());
    for (name, sides) in paired(headers) {
        let text = |it: &Header| it.value.as_ref().map_or("null".into(), |value| header_text(&value.0));
        if sides[0] != sides[1] {
            all.push(Difference {
                field: format!("header {}", header_text(name)),
                sides: sides.map(|it| it.map(text)),
            });
        }
    }
    all
}

fn in_part(name: &str, sides: [(Option<&Data>, &Decoded); 2], all: &mut Vec<Difference>) {
    if sides[0].0 == sides[1].0 {
        return;
    }
    let (texts, before) = (sides.map(|(data, decoded)| data.map(|_| decoded.text.as_str())), all.len());
    if sides.iter().all(|(_, decoded)| decoded.is_json) {
        in_json(name, Path::default(), texts, all);
    }
    // The bytes differ even where no field does, as with another order of keys.
    if all.len() == before {
        all.push(Difference { field: name.into(), sides: texts.map(|it| it.map(String::from)) });
    }
}

fn in_json(name: &str, path: Path, sides: [Option<&str>; 2], all: &mut Vec<Difference>) {
    if sides[0] == sides[1] {
        return;
    }
    let [left, right] = sides.map(|json| json.and_then(children).filter(|it| !it.is_empty()));
    let Some(members) = left.zip(right).filter(|_| path.depth() < MAX_DEPTH) else {
        return all.push(Difference { field: format!("{name}{path}"), sides: sides.map(|it| it.map(String::from)) });
    };
    for (step, sides) in paired::<Step, &str>(members.into()) {
        in_json(name, path.and(step), sides, all);
    }
}

/// Pairs the nth of each name on one side with the nth on the other, in the order in which they first come.
fn paired<K: Ord + Clone, V>(sides: [Vec<(K, V)>; 2]) -> Vec<(K, [Option<V>; 2])> {
    let (mut pairs, mut places) = (Vec::<(K, [Option<V>; 2])>::new(), BTreeMap::new());
    for (side, members) in sides.into_iter().enumerate() {
        let mut counts = BTreeMap::<K, usize>::new();
        for (key, value) in members {
            let nth = *counts.entry(key.clone()).and_modify(|count| *count += 1).or_default();
            let place = *places.entry((key.clone(), nth)).or_insert(pairs.len());
            if place == pairs.len() {
                pairs.push((key, [None, None]));
            }
            pairs[place].1[side] = Some(value);
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::{Record, Status};

    fn found(json: &str, traces: &[&str]) -> Found {
        let header = |it: &&str| Header { key: b"trace"[..].into(), value: Some(it.as_bytes().into()) };
        let (value, headers) = (Some(json.as_bytes().into()), traces.iter().map(header).collect());
        let record =
            Record { partition: 0, offset: 0, timestamp: None, key: None, value, headers, status: Status::Data };
        Found {
            record,
            key: Decoded::default(),
            value: Decoded { text: json.into(), is_json: true, ..Decoded::default() },
        }
    }

    fn told(left: &Found, right: &Found) -> Vec<String> {
        let line = |it: Difference| format!("{} {}", it.field, it.sides.map(|it| it.unwrap_or("-".into())).join(" "));
        differences([left, right]).into_iter().map(line).collect()
    }

    #[test]
    fn only_what_differs_is_told() {
        let left = found(r#"{"id":202201180000000014,"same":1,"lines":[1.0]}"#, &["a"]);
        let right = found(r#"{"id":202201180000000015,"same":1,"lines":[1.00,2]}"#, &["a", "b"]);
        let lines = [
            "value.id 202201180000000014 202201180000000015",
            "value.lines[0] 1.0 1.00",
            "value.lines[1] - 2",
            "header trace - b",
        ];
        assert_eq!(told(&left, &right), lines);
        assert!(told(&left, &left).is_empty());
        assert_eq!(told(&found("[1]", &[]), &found("[ 1]", &[])), ["value [1] [ 1]"]);
    }
}
