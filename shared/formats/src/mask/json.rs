//! Masking fields of JSON. All else keeps its bytes.

use std::{borrow::Cow, ops::Range};

use kwire_shared::records::mask::MASKED;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{error::MAX_DEPTH, formats::json::members};

/// A path, and whether anything has been found at it.
pub struct Path {
    pub text: String,
    pub is_found: bool,
}

/// The place of a path among all, and what is left of it.
type Rest<'a> = (usize, &'a str);

/// `None` if it is not JSON.
pub fn masked<'a>(json: &'a str, paths: &mut [Path]) -> Option<Cow<'a, str>> {
    let mut finder = Finder { json, spans: Vec::new(), found: Vec::new() };
    finder.search(json.trim_ascii(), &Vec::from_iter(paths.iter().map(|it| it.text.as_str()).enumerate()), 0)?;
    finder.found.into_iter().for_each(|place| paths[place].is_found = true);
    if finder.spans.is_empty() {
        return Some(json.into());
    }
    let (mut out, mut end) = (String::with_capacity(json.len()), 0);
    for span in finder.spans {
        out.extend([&json[end..span.start], "\"", MASKED, "\""]);
        end = span.end;
    }
    Some((out + &json[end..]).into())
}

struct Finder<'a> {
    json: &'a str,
    /// What is to be masked, in order.
    spans: Vec<Range<usize>>,
    found: Vec<usize>,
}

impl Finder<'_> {
    fn search(&mut self, value: &str, paths: &[Rest], depth: usize) -> Option<()> {
        match value.as_bytes().first()? {
            _ if depth > MAX_DEPTH => return None,
            b'[' => {
                for item in serde_json::from_str::<Vec<&RawValue>>(value).ok()? {
                    self.search(item.get(), paths, depth + 1)?;
                }
            }
            b'{' => {
                for (Name(name), member) in members(value).ok()? {
                    self.search_member(&name, member.get(), paths, depth)?;
                }
            }
            _ if value == "null" => {}
            // Where a path expects an object, a text may hold that object in some other form.
            _ => self.hide(serde_json::from_str::<&RawValue>(value).ok()?.get()),
        }
        Some(())
    }

    /// A name can have dots of its own, as where objects were flattened.
    fn search_member(&mut self, name: &str, value: &str, paths: &[Rest], depth: usize) -> Option<()> {
        let before = self.found.len();
        self.found.extend(paths.iter().filter(|(_, rest)| name == *rest || below(name, rest).is_some()).map(|it| it.0));
        if self.found.len() > before {
            self.hide(value);
            return Some(());
        }
        let deeper = Vec::from_iter(paths.iter().filter_map(|&(place, rest)| Some((place, below(rest, name)?))));
        if deeper.is_empty() { Some(()) } else { self.search(value, &deeper, depth + 1) }
    }

    fn hide(&mut self, value: &str) {
        let start = value.as_ptr().addr() - self.json.as_ptr().addr();
        self.spans.push(start..start + value.len());
    }
}

/// What follows `outer` and a dot.
fn below<'a>(path: &'a str, outer: &str) -> Option<&'a str> {
    path.strip_prefix(outer)?.strip_prefix('.')
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(json: &str) -> Option<String> {
        let mut paths = ["email", "card.number"].map(|text| Path { text: text.into(), is_found: false });
        masked(json, &mut paths).map(String::from)
    }

    #[test]
    fn a_field_is_masked_however_it_is_written() {
        for json in [
            r#" {"email": X, "id": 9223372036854775807123} "#,
            r#"{"em\u0061il":X,"email":X}"#,
            r#"[{"card": [[{"number": X, "kind": "visa"}], null]}]"#,
            r#"{"card.number": X, "email.home": X}"#,
            r#"{"other": {"email": "shown"}, "emails": "shown", "card": {"number": X}}"#,
        ] {
            for value in [r#""a@b""#, "4111", r#"{"a": [1]}"#] {
                assert_eq!(mask(&json.replace('X', value)).unwrap(), json.replace('X', r#""[masked]""#));
            }
        }
        assert_eq!(mask(r#"{"card": "{\"number\": 4111}"}"#).unwrap(), r#"{"card": "[masked]"}"#);
    }

    #[test]
    fn what_is_not_json_has_no_fields() {
        for text in ["", "a@b", r#"{"email": "a@b""#, r#"{} {"email": "a@b"}"#, &("[".repeat(99) + &"]".repeat(99))] {
            assert_eq!(mask(text), None, "{text}");
        }
    }
}
