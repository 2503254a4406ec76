//! Finding the record that does not decode as its neighbours do.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::records::{Data, Decoded, Found};

/// Something is usual if at least three records, and this share of all, have it.
const USUAL_PERCENT: usize = 75;

/// A record that stands out.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Oddity {
    pub offset: i64,
    /// As in "its value is Text, and that of its neighbours is JSON".
    pub why: String,
}

/// What each part of a record is: its key, its value, and each field of a value that is an object.
type Traits = BTreeMap<String, String>;

const MISSING: &str = "missing";

/// A wrong format is looked for first, since a field that is merely rare is the weaker sign.
pub(super) fn first(records: &[Found], from: i64) -> Option<Oddity> {
    [formats, fields].into_iter().find_map(|traits_of| {
        let traits = Vec::from_iter(records.iter().map(traits_of));
        let usual = usual(&traits);
        let mut later = records.iter().zip(&traits).filter(|(found, _)| found.record.offset >= from);
        later.find_map(|(found, own)| Some(Oddity { offset: found.record.offset, why: difference(own, &usual)? }))
    })
}

fn difference(own: &Traits, usual: &Traits) -> Option<String> {
    usual.iter().find_map(|(part, usual)| {
        let own = own.get(part).map_or(MISSING, String::as_str);
        (own != usual).then(|| format!("its {part} is {own}, and that of its neighbours is {usual}"))
    })
}

fn usual(all: &[Traits]) -> Traits {
    let mut counts = BTreeMap::<(&String, &String), usize>::new();
    all.iter().flatten().for_each(|pair| *counts.entry(pair).or_default() += 1);
    let common = counts.into_iter().filter(|&(_, count)| count >= 3 && count * 100 >= all.len() * USUAL_PERCENT);
    common.map(|((part, what), _)| (part.clone(), what.clone())).collect()
}

fn formats(Found { record, key, value }: &Found) -> Traits {
    let format = |data: &Option<Data>, decoded: &Decoded| match (data, &decoded.problem) {
        (None, _) => "null".to_owned(),
        (_, Some(_)) => "not decodable".into(),
        (Some(data), _) if data.0.is_empty() => "empty".into(),
        _ => decoded.format.clone(),
    };
    [("key".into(), format(&record.key, key)), ("value".into(), format(&record.value, value))].into()
}

fn fields(found: &Found) -> Traits {
    let Ok(Value::Object(fields)) = serde_json::from_str(&found.value.text) else { return Traits::new() };
    let kind = |value: &Value| match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    };
    fields.iter().map(|(name, value)| (format!("field {name:?}"), kind(value).into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::{Record, Status};

    fn odd_among(values: &[&str], from: i64) -> Option<(i64, String)> {
        let found = |(offset, text): (i64, &&str)| {
            let value = Some(text.as_bytes().into());
            let record = Record {
                partition: 0,
                offset,
                timestamp: None,
                key: None,
                value,
                headers: Vec::new(),
                status: Status::Data,
            };
            let format = if text.ends_with('}') { "JSON" } else { "Text" }.into();
            Found { record, key: Decoded::default(), value: Decoded { format, text: (*text).into(), ..<_>::default() } }
        };
        first(&Vec::from_iter((0..).zip(values).map(found)), from).map(|odd| (odd.offset, odd.why))
    }

    #[test]
    fn only_a_record_that_breaks_a_clear_pattern_is_odd() {
        let good = r#"{"cents":1}"#;
        let with = |odd| odd_among(&[good, good, good, odd, good], 1).map(|(offset, why)| format!("{offset} {why}"));
        assert_eq!(with("{\"cents\":").unwrap(), "3 its value is Text, and that of its neighbours is JSON");
        assert_eq!(with("").unwrap(), "3 its value is empty, and that of its neighbours is JSON");
        assert!(with(r#"{"cents":"1"}"#).unwrap().starts_with("3 its field \"cents\" is a string, and"));
        assert!(with("{}").unwrap().starts_with("3 its field \"cents\" is missing, and"));
        assert_eq!(with(r#"{"cents":2,"note":"more"}"#), None);
        assert_eq!(odd_among(&["read long ago", good, good, good], 1), None);
        assert_eq!(odd_among(&[good, "a", good, "b", good, "c"], 0), None);
    }
}
