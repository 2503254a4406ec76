//! Which records a search matches.

use jaq_core::{
    Compiler, Ctx, Vars,
    data::JustLut,
    load::{Arena, File, Loader},
};
use jaq_json::Val;
use kwire_shared::records::{Decoded, Found, Raw};
use memchr::memmem::Finder;
use serde_json::json;

use crate::error::Error;

pub enum Filter {
    Text(Box<Finder<'static>>),
    Regex(regex::bytes::Regex),
    Key(String),
    /// A name, and maybe the exact value.
    Header(String, Option<String>),
    /// With whether it may look at `.stored`, which takes decoding each record twice.
    Jq(jaq_core::Filter<JustLut<Val>>, bool),
}

impl Filter {
    pub fn new(by: &str, text: &str) -> Result<Self, Error> {
        Ok(match by {
            "Text" => Self::Text(Box::new(Finder::new(text).into_owned())),
            "Regex" => Self::Regex(regex::bytes::Regex::new(text).map_err(Error::search)?),
            "Key" => Self::Key(text.into()),
            "Header" => text
                .split_once('=')
                .map_or(Self::Header(text.into(), None), |(name, value)| Self::Header(name.into(), Some(value.into()))),
            "jq" => Self::Jq(compile(text)?, text.contains("stored")),
            other => return Err(Error::Search(format!("there is no search by {other:?}"))),
        })
    }

    /// Rules a record out without decoding it. `is_plain` says that its key and value are shown as their own bytes.
    pub fn may_match(&self, raw: &Raw, is_plain: bool) -> bool {
        match self {
            Self::Text(_) | Self::Regex(_) => {
                !is_plain || self.is_in(raw, []) || [raw.key, raw.value].into_iter().flatten().any(has_escapes)
            }
            Self::Key(key) => !is_plain || raw.key.is_some_and(|it| it == key.as_bytes() || it.starts_with(b"\"")),
            Self::Header(name, value) => raw.headers.iter().any(|header| {
                header.0 == name.as_bytes() && value.as_ref().is_none_or(|it| header.1 == Some(it.as_bytes()))
            }),
            Self::Jq(..) => true,
        }
    }

    /// Fails where a jq expression does, on a value of another type say.
    pub fn matches(&self, raw: &Raw, found: &Found, stored: impl Fn() -> [String; 2]) -> Result<bool, Error> {
        Ok(match self {
            Self::Text(_) | Self::Regex(_) => {
                let shown = [raw.key.map(|_| &found.key), raw.value.map(|_| &found.value).filter(|_| !found.is_cut())];
                let shown = shown.into_iter().flatten();
                let unescaped = Vec::from_iter(shown.clone().filter_map(|it| unescaped(&it.text)));
                self.is_in(raw, shown.map(|it| &it.text).chain(&unescaped).map(|text| text.as_bytes()))
            }
            // A string is shown in quotes where the key has a schema.
            Self::Key(key) => raw.key.is_some_and(|bytes| {
                let text = &found.key.text;
                bytes == key.as_bytes()
                    || text == key
                    || serde_json::from_str::<String>(text).is_ok_and(|it| it == *key)
            }),
            Self::Header(..) => true,
            Self::Jq(filter, wants_stored) => {
                let input = jaq_json::read::parse_single(document(found, wants_stored.then(stored)).as_bytes())
                    .map_err(Error::search)?;
                for output in filter.id.run((Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([])), input)) {
                    let output =
                        output.map_err(|it| it.get_err().map_or(Error::search("it was halted"), Error::search))?;
                    if !matches!(output, Val::Null | Val::Bool(false)) {
                        return Ok(true);
                    }
                }
                false
            }
        })
    }

    fn is_in<'a>(&self, raw: &Raw<'a>, decoded: impl IntoIterator<Item = &'a [u8]>) -> bool {
        let headers = raw.headers.iter().flat_map(|&(key, value)| [Some(key), value]);
        [raw.key, raw.value].into_iter().chain(headers).flatten().chain(decoded).any(|bytes| match self {
            Self::Text(finder) => finder.find(bytes).is_some(),
            Self::Regex(regex) => regex.is_match(bytes),
            _ => false,
        })
    }
}

fn has_escapes(bytes: &[u8]) -> bool {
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

fn compile(code: &str) -> Result<jaq_core::Filter<JustLut<Val>>, Error> {
    let arena = Arena::default();
    let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
    let modules = loader.load(&arena, File { code, path: () }).map_err(|errors| {
        let place = errors.iter().find_map(|(_, error)| match error {
            jaq_core::load::Error::Lex(errors) => errors.first().map(|(expected, found)| (expected.as_str(), *found)),
            jaq_core::load::Error::Parse(errors) => errors.first().map(|(expected, found)| (expected.as_str(), *found)),
            jaq_core::load::Error::Io(_) => None,
        });
        let (expected, found) = place.unwrap_or(("no import", ""));
        let found = if found.is_empty() { "its end" } else { found };
        Error::Search(format!("the jq expression cannot be read: expected {expected} at {found}"))
    })?;
    let compiler = Compiler::default().with_funs(jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()));
    compiler.compile(modules).map_err(|errors| {
        let names = errors.iter().flat_map(|(_, undefined)| undefined).map(|(name, _)| *name);
        Error::Search(format!("the jq expression uses {}, which is not defined", Vec::from_iter(names).join(", ")))
    })
}

/// What jq is given. JSON is put in as it was written, so that no number passes through a double.
fn document(Found { record, key, value }: &Found, stored: Option<[String; 2]>) -> String {
    let stored = stored.map_or(String::new(), |[key, value]| format!(r#","stored":{{"key":{key},"value":{value}}}"#));
    let part = |decoded: &Decoded| if decoded.is_json { decoded.text.clone() } else { json!(decoded.text).to_string() };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let headers = serde_json::Map::from_iter(
        record.headers.iter().map(|it| (text(&it.key.0), json!(it.value.as_ref().map(|it| text(&it.0))))),
    );
    let (partition, offset, timestamp, headers) =
        (record.partition, record.offset, json!(record.timestamp), json!(headers));
    format!(
        r#"{{"key":{},"value":{},"headers":{headers},"partition":{partition},"offset":{offset},"timestamp":{timestamp}{stored}}}"#,
        part(key),
        part(value)
    )
}
