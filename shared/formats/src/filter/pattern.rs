//! What is looked for in bytes, with no need to decode them.

use kwire_shared::records::{
    Raw,
    search::{By, Condition},
};
use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};

use crate::error::Error;

#[derive(Clone)]
pub enum Pattern {
    Text(Box<Finder<'static>>),
    Regex(Regex),
    Key(Word),
    /// A name, and maybe the exact value.
    Header(Word, Option<Word>),
}

/// A text that something has to be, as a whole.
#[derive(Clone)]
pub struct Word {
    text: String,
    ignores_case: bool,
}

impl Word {
    fn new(text: &str, ignores_case: bool) -> Self {
        Self { text: if ignores_case { text.to_lowercase() } else { text.into() }, ignores_case }
    }

    pub fn is(&self, bytes: &[u8]) -> bool {
        match self.ignores_case {
            false => bytes == self.text.as_bytes(),
            true if bytes.is_ascii() => bytes.eq_ignore_ascii_case(self.text.as_bytes()),
            true => str::from_utf8(bytes).is_ok_and(|text| text.to_lowercase() == self.text),
        }
    }

    /// A string is shown in quotes where the key has a schema, and some producers write it so.
    pub fn is_maybe_quoted(&self, bytes: &[u8]) -> bool {
        let is_quoted = bytes.trim_ascii_start().starts_with(b"\"");
        self.is(bytes) || (is_quoted && serde_json::from_slice::<String>(bytes).is_ok_and(|it| self.is(it.as_bytes())))
    }
}

impl Pattern {
    /// `None` for jq. A regex may compile to `regex_bytes`.
    pub fn new(condition: &Condition, regex_bytes: usize) -> Result<Option<Self>, Error> {
        let (text, ignores_case) = (condition.text.as_str(), condition.ignores_case);
        let word = |text| Word::new(text, ignores_case);
        let regex = |source: &str| {
            let built = RegexBuilder::new(source).case_insensitive(ignores_case).size_limit(regex_bytes).build();
            built.map(Self::Regex).map_err(Error::search)
        };
        Ok(Some(match condition.by {
            By::Text if ignores_case => regex(&regex::escape(text))?,
            By::Text => Self::text(text),
            By::Regex => regex(text)?,
            By::Key => Self::Key(word(text)),
            By::Header => match text.split_once('=') {
                Some((name, value)) => Self::Header(word(name), Some(word(value))),
                None => Self::Header(word(text), None),
            },
            _ => return Ok(None),
        }))
    }

    pub fn text(text: &str) -> Self {
        Self::Text(Box::new(Finder::new(text).into_owned()))
    }

    /// Whether the record matches by its own bytes.
    pub fn is_in_bytes(&self, raw: &Raw) -> bool {
        match self {
            Self::Text(_) | Self::Regex(_) => raw.parts().any(|bytes| self.is_in(bytes)),
            Self::Key(word) => raw.key.is_some_and(|key| word.is_maybe_quoted(key)),
            Self::Header(name, value) => raw.headers.iter().any(|header| {
                name.is(header.0) && value.as_ref().is_none_or(|value| header.1.is_some_and(|it| value.is(it)))
            }),
        }
    }

    /// Whether it is in the text, once JSON's escapes are undone.
    pub fn is_in_unescaped(&self, text: &str) -> bool {
        unescaped(text).is_some_and(|text| self.is_in(text.as_bytes()))
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        match self {
            Self::Text(finder) => finder.find(bytes).is_some(),
            Self::Regex(regex) => regex.is_match(bytes),
            Self::Key(_) | Self::Header(..) => false,
        }
    }
}

pub fn has_escapes(bytes: &[u8]) -> bool {
    memchr::memchr(b'\\', bytes).is_some()
}

/// JSON with its strings as people read them, if that is another text: Python writes `Müller` as `M\u00fcller`.
fn unescaped(json: &str) -> Option<String> {
    let (mut plain, mut rest) = (String::new(), Some(json).filter(|json| has_escapes(json.as_bytes()))?);
    while let Some(quote) = rest.find('"') {
        let mut strings = serde_json::Deserializer::from_str(&rest[quote..]).into_iter::<String>();
        let Some(Ok(text)) = strings.next() else { break };
        plain.extend([&rest[..=quote], &text, "\""]);
        rest = &rest[quote + strings.byte_offset()..];
    }
    Some(plain + rest)
}
