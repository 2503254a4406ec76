//! A connector's settings, as people keep them: JSON for Connect's API, or a properties file for a standalone worker.

use std::collections::BTreeMap;

use java_properties::{LineContent, PropertiesIter};
use serde_json::value::RawValue;

use crate::formats::json;

const MAX_BYTES: usize = 1 << 20;

/// The settings, and a note on each part of the text that is not used.
type Read<T> = (T, Vec<String>);

/// No error or note quotes a value, which may be a secret.
#[inline(never)]
pub fn read(text: &str) -> Result<Read<BTreeMap<String, String>>, String> {
    if text.len() > MAX_BYTES {
        return Err("the settings are over 1 MiB".into());
    }
    let text = text.trim_start_matches('\u{feff}');
    let (pairs, notes) =
        if text.trim_start().starts_with(['{', '[']) { json(text)? } else { (properties(text)?, Vec::new()) };
    let mut settings = BTreeMap::new();
    for (key, value) in pairs {
        if key.is_empty() || key.contains(|it: char| !it.is_ascii_graphic() || "\"'{}".contains(it)) {
            return Err(format!("{key:.40?} is no name of a setting. JSON has to begin with {{"));
        }
        if settings.insert(key.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
            return Err(format!("{key} is given twice, with different values"));
        }
    }
    match settings.contains_key("connector.class") {
        true => Ok((settings, notes)),
        false => Err("there is no connector.class in it".into()),
    }
}

fn properties(text: &str) -> Result<Vec<(String, String)>, String> {
    let mut pairs = Vec::new();
    for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        let line =
            line.map_err(|error| format!("line {} has a broken \\u escape", error.line_number().unwrap_or(1)))?;
        // A worker trims each value as it reads it.
        if let LineContent::KVPair(key, value) = line.consume_content() {
            pairs.push((key, value.trim().into()));
        }
    }
    Ok(pairs)
}

/// Takes a config alone, or the whole of what creates a connector or describes one.
fn json(text: &str) -> Result<Read<Vec<(String, String)>>, String> {
    let outer = json::members::<String>(text).map_err(|error| match error.is_data() {
        true => "it has to be one JSON object".into(),
        false => format!("the JSON is broken: {error}"),
    })?;
    let (mut members, mut notes) = (Vec::new(), Vec::new());
    let is_wrapped = outer.iter().any(|(key, value)| key == "config" && value.get().starts_with('{'));
    for (key, value) in outer {
        match key.as_str() {
            "config" if is_wrapped => members.extend(json::members(value.get()).map_err(|_| "config is no object")?),
            _ if key == "name" || !is_wrapped => members.push((key, value)),
            _ => notes.push(format!("{key} is not part of the config, and is not used")),
        }
    }
    let pair = |(key, value): (String, &RawValue)| match value.get().as_bytes() {
        [b'"', ..] => {
            serde_json::from_str(value.get()).map_err(|_| format!("{key} is no text")).map(|text| (key, text))
        }
        [b'{' | b'[' | b'n', ..] => {
            Err(format!("{key} has to be text, a number, true or false. Write a list with commas"))
        }
        _ => Ok((key, value.get().into())),
    };
    Ok((members.into_iter().map(pair).collect::<Result<_, _>>()?, notes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_them_gives_the_same() {
        let flat = r#"{"name": "ü", "connector.class": "Sink", "rows": 9223372036854775807, "on": true}"#;
        let wrapped = r#"{"name": "ü", "config": {"connector.class": "Sink", "rows": "9223372036854775807", "on": "true"}, "tasks": []}"#;
        let properties = "\u{feff}# a sink\r\nname = \\u00fc\r\nconnector.class: Sink \r\nrows=9223372036\\\r\n  854775807\r\non true";
        let expected = read(flat).unwrap().0;
        assert_eq!((expected.len(), &*expected["rows"]), (4, "9223372036854775807"));
        assert_eq!(
            read(wrapped).unwrap(),
            (expected.clone(), vec!["tasks is not part of the config, and is not used".into()])
        );
        assert_eq!(read(properties).unwrap().0, expected);
    }

    #[test]
    fn a_slip_is_named_without_its_value() {
        for (text, cause) in [
            (r#"{"a": "hush", "a": "2"}"#, "a is given twice"),
            (r#"{"topics": ["hush"]}"#, "topics has to be text"),
            (r#"{"a": "hush",}"#, "trailing comma at line 1"),
            (r#""connector.class": "hush""#, "JSON has to begin with {"),
            ("a=hush\\u12", "line 1"),
            ("a=hush", "no connector.class"),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(cause) && !error.contains("hush"), "{error}");
        }
    }
}
