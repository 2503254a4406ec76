//! Masks one topic's records. Avro and Protobuf become JSON, in which a number can be masked as plainly as a text.

mod json;

use std::borrow::Cow;

use kwire_shared::records::{
    Decoded, MAX_RECORD_BYTES, Raw,
    framing::{SchemaId, Side},
    mask::{self, MARK, MASKED, Marked, Mask, REASON, Rewriter, WITHHELD},
    work::Format,
};

use self::json::Path;
use crate::{
    error::Error,
    formats::{Shown, check_json, text},
    reader::{Context, Reader},
    registry::{Get, Registry},
};

// No reason may quote the record, as a decoder's own errors do.
const NO_SCHEMA: &str = "its schema cannot be had from the registry";
const NO_FIT: &str = "it does not fit its schema";
const NO_FORMAT: &str = "it is neither JSON nor of a known schema";
const TOO_LARGE: &str = "it is too large to decode";

/// Applies all the masks of one topic.
pub struct Masker {
    /// The key, and the value.
    parts: [Part; 2],
    masks_key: bool,
    headers: Vec<Path>,
    registry: Registry,
}

struct Part {
    side: Side,
    paths: Vec<Path>,
    subject: String,
    /// With the schema that the config file gives the topic.
    reader: Option<Reader>,
}

impl Masker {
    /// `formats` are the config file's for the key and the value. Those that people choose in the page must play no part.
    pub fn new(topic: &str, masks: &[&Mask], formats: &[Format; 2], registry_url: Option<String>) -> Self {
        let path = |text: &String| Path { text: text.clone(), is_found: false };
        let part = |side: Side, format: &Format| Part {
            side,
            paths: masks.iter().flat_map(|mask| mask.fields_of(side)).map(path).collect(),
            subject: side.subject(topic),
            reader: Some(format).filter(|it| !it.schema.is_empty()).and_then(|it| Reader::new(it).ok()),
        };
        Self {
            parts: [part(Side::Key, &formats[0]), part(Side::Value, &formats[1])],
            masks_key: masks.iter().any(|mask| mask.key),
            headers: masks.iter().flat_map(|mask| &mask.headers).map(path).collect(),
            registry: Registry::new(registry_url),
        }
    }

    /// Rewrites whole batches until the result has `room` bytes. `get` fetches a URL's text.
    pub async fn mask(
        &mut self,
        records: &[u8],
        room: usize,
        get: &impl AsyncFn(String) -> Result<String, String>,
    ) -> Vec<u8> {
        let mut out = Vec::new();
        for batch in mask::batches(records) {
            if out.len() >= room {
                break;
            }
            out.extend(self.rewrite(batch, get).await);
        }
        out
    }

    /// What has been found so far, each as `key`, `value` or `header` with its path.
    pub fn found(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let lists = self.parts.iter().map(|it| (it.side.name(), &it.paths)).chain([("header", &self.headers)]);
        lists.flat_map(|(part, paths)| paths.iter().filter(|it| it.is_found).map(move |it| (part, it.text.as_str())))
    }

    async fn rewrite(&mut self, batch: &[u8], get: &impl Get) -> Vec<u8> {
        let rewritten = mask::rewrite(batch, |raw, out| self.push(raw, out));
        if !self.registry.lacks_any() {
            return rewritten;
        }
        self.registry.fetch_missing(get).await;
        mask::rewrite(batch, |raw, out| self.push(raw, out))
    }

    fn push(&mut self, raw: &Raw, out: &mut Rewriter) {
        let (mut changed, mut reason) = (Vec::new(), None);
        let mut part = |part: &mut Part, bytes: Option<&[u8]>| -> Option<Vec<u8>> {
            let masked = match bytes? {
                _ if self.masks_key && part.side == Side::Key => MASKED.into(),
                _ if part.paths.is_empty() => return None,
                bytes => part.masked(bytes, raw, &self.registry).transpose()?.unwrap_or_else(|why| {
                    reason = Some(why);
                    WITHHELD.into()
                }),
            };
            changed.push(part.side.name());
            Some(masked.into_bytes())
        };
        let [key_part, value_part] = &mut self.parts;
        let (key, value) = (part(key_part, raw.key), part(value_part, raw.value));
        let mut headers = raw.headers.clone();
        for (name, value) in &mut headers {
            for path in self.headers.iter_mut().filter(|it| name.eq_ignore_ascii_case(it.text.as_bytes())) {
                (path.is_found, *value) = (true, Some(MASKED.as_bytes()));
                changed.push("headers");
            }
        }
        changed.dedup();
        let mark = changed.join(" ");
        headers.extend((!changed.is_empty()).then_some((MARK.as_bytes(), Some(mark.as_bytes()))));
        headers.extend(reason.map(|why| (REASON.as_bytes(), Some(why.as_bytes()))));
        out.push(&Raw { key: key.as_deref().or(raw.key), value: value.as_deref().or(raw.value), headers, ..*raw });
    }
}

impl Part {
    /// `None` for JSON that has none of the fields, and so stays as it is.
    fn masked(&mut self, bytes: &[u8], raw: &Raw, registry: &Registry) -> Result<Option<String>, &'static str> {
        if bytes.len() > MAX_RECORD_BYTES {
            return Err(TOO_LARGE);
        }
        let Some(decoded) = self.decoded(bytes, self.side.in_headers(raw.headers.iter().copied()), registry)? else {
            return match str::from_utf8(bytes).ok().and_then(|text| json::masked(text, &mut self.paths)) {
                Some(Cow::Owned(masked)) => Ok(Some(masked)),
                Some(Cow::Borrowed(_)) => Ok(None),
                None => Err(NO_FORMAT),
            };
        };
        // Even with nothing masked its own bytes stay behind, since they can hold more than the schema shows.
        json::masked(&decoded, &mut self.paths).map(|it| Some(it.into())).ok_or(NO_FIT)
    }

    /// `None` where it has no schema.
    fn decoded(
        &self,
        bytes: &[u8],
        header: Option<&[u8]>,
        registry: &Registry,
    ) -> Result<Option<String>, &'static str> {
        if registry.is_configured() && (header.is_some() || SchemaId::in_front(bytes).is_some()) {
            match registry.decode(&self.subject, &[header.unwrap_or_default(), bytes].concat(), Shown::ByPath) {
                Ok((json, _)) => return Ok(Some(json)),
                Err(Error::Registry(_)) if self.reader.is_some() => {}
                Err(Error::Registry(_)) => return Err(NO_SCHEMA),
                Err(_) => return Err(NO_FIT),
            }
        }
        let Some(reader) = &self.reader else { return Ok(None) };
        let decoded =
            reader.decode(Some(bytes), Context { registry, subject: &self.subject, header, shown: Shown::ByPath });
        if decoded.problem.is_none() { Ok(Some(decoded.text)) } else { Err(NO_FIT) }
    }
}

/// A key or a value that a bridge has rewritten, as people read it.
pub fn decode(bytes: &[u8], marked: Marked) -> Decoded {
    let is_json = check_json(bytes).is_ok();
    let reason = marked.reason().filter(|_| bytes == WITHHELD.as_bytes());
    Decoded {
        format: if is_json { "JSON" } else { "Text" }.into(),
        evidence: "The bridge has masked it".into(),
        text: text::marked(bytes).into(),
        is_json,
        problem: reason.map(|why| format!("it cannot be masked, so it is withheld: {why}")),
        ..Decoded::default()
    }
}
