//! The fields of a JSON payload. Values stay the text that they were, so no number is rounded.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

/// One step into an object or an array.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Step {
    Index(usize),
    Key(String),
}

/// Where a field is. It prints as jq writes it: `.lines[0]."unit price"`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Path(Vec<Step>);

impl Path {
    /// One step further in.
    pub fn and(&self, step: Step) -> Self {
        Self([&self.0[..], &[step]].concat())
    }

    /// How many steps it has.
    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// The field's JSON. Of a key that repeats it takes the last, as jq does.
    pub fn find<'a>(&self, json: &'a str) -> Option<&'a str> {
        self.0.iter().try_fold(json, |json, step| Some(children(json)?.into_iter().rfind(|it| it.0 == *step)?.1))
    }

    /// The search for records whose `part`, which is `key` or `value`, has this JSON here.
    pub fn jq_equals(&self, part: &str, json: &str) -> String {
        format!("(.{part}{self})? == {json}")
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_letter = |it: char| it.is_ascii_alphabetic() || it == '_';
        let is_word =
            |key: &str| key.starts_with(is_letter) && key.chars().all(|it| is_letter(it) || it.is_ascii_digit());
        self.0.iter().try_for_each(|step| match step {
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Key(key) if is_word(key) => write!(f, ".{key}"),
            Step::Key(key) => write!(f, ".{}", serde_json::json!(key)),
        })
    }
}

/// The members of an object or an array, in order and with keys that repeat. `None` for any other value.
pub fn children(json: &str) -> Option<Vec<(Step, &str)>> {
    json.trim_start().starts_with(['{', '[']).then_some(())?;
    serde_json::Deserializer::from_str(json).deserialize_any(Members).ok()
}

/// A string without its quotes and escapes, and any other value as it is.
pub fn plain(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_else(|_| json.to_owned())
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(Step, &'de str)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            members.push((Step::Key(key), value.get()));
        }
        Ok(members)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(value) = items.next_element::<&RawValue>()? {
            members.push((Step::Index(members.len()), value.get()));
        }
        Ok(members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_as_it_was_written() {
        let path = Path(vec![Step::Key("lines".into()), Step::Index(1), Step::Key("unit \"price\"".into())]);
        let json = r#" {"lines": [0, {"unit \"price\"": 1.00}]}"#;
        assert_eq!(path.find(json), Some("1.00"));
        assert_eq!(path.jq_equals("value", "1.00"), r#"(.value.lines[1]."unit \"price\"")? == 1.00"#);
        assert_eq!([path.find("7"), path.find("{"), path.find(r#"{"lines": {"1": 0}}"#)], [None; 3]);
    }
}
