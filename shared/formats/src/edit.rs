//! Changing a record by a jq expression. What the expression leaves alone keeps its bytes.

use jaq_json::Val;
use kwire_shared::records::{
    Data, Decoded, Found, Header, Record,
    framing::Side,
    mask::is_marked,
    work::{Format, REGISTRY},
};

use crate::{Engine, error::Error, reader::Reader, registry::Get};

const SHAPE: &str = "it has to give the whole record, with its key, value and headers, as `.value.retries = 0` does";

pub struct Edited {
    pub record: Record,
    /// The parts that differ, as JSON before and after.
    pub change: Option<[String; 2]>,
}

impl Engine {
    /// `None` where the expression gives nothing.
    pub(crate) async fn edit_one(&mut self, found: &Found, get: &impl Get) -> Result<Option<Edited>, Error> {
        let Some((before, after)) = self.run_edit(found)? else { return Ok(None) };
        let mut record = found.record.clone();
        let (mut old_parts, mut new_parts) = (Vec::new(), Vec::new());
        for name in ["key", "value", "headers"] {
            let (old, new) = field(&before, name).zip(field(&after, name)).ok_or(Error::search(SHAPE))?;
            if old == new {
                continue;
            }
            match name {
                "key" => record.key = self.encoded(Side::Key, found, new, get).await?,
                "value" => record.value = self.encoded(Side::Value, found, new, get).await?,
                _ => record.headers = headers(&found.record.headers, old, new)?,
            }
            old_parts.push(format!(r#""{name}":{old}"#));
            new_parts.push(format!(r#""{name}":{new}"#));
        }
        if let Some(name) = other_change(&before, &after) {
            return Err(Error::Search(format!(
                "it sets {name}, and only the key, the value and the headers can be changed"
            )));
        }
        let change =
            (!old_parts.is_empty()).then(|| [old_parts, new_parts].map(|parts| format!("{{{}}}", parts.join(","))));
        Ok(Some(Edited { record, change }))
    }

    fn run_edit(&self, found: &Found) -> Result<Option<(Val, Val)>, Error> {
        let Some(jq) = &self.edit else { return Ok(None) };
        if found.is_cut() {
            return Err(Error::search("it is too large to decode"));
        } else if is_marked(&found.record.headers) {
            return Err(Error::search("it is masked"));
        }
        let input = jq.input(found, || self.stored(&found.record))?;
        let mut outputs: Vec<Val> = jq.outputs(input.clone()).take(2).collect::<Result<_, _>>()?;
        if outputs.len() > 1 {
            return Err(Error::search("it gives more than one record"));
        }
        Ok(outputs.pop().map(|output| (input, output)))
    }

    /// In the format that the part was read in.
    async fn encoded(&mut self, side: Side, found: &Found, new: &Val, get: &impl Get) -> Result<Option<Data>, Error> {
        let (decoded, reader, subject): (&Decoded, _, _) = match side {
            Side::Key => (&found.key, &self.key, self.subjects[0].clone()),
            Side::Value => (&found.value, &self.value, self.subjects[1].clone()),
        };
        let original = side.of(&found.record).map(|it| &it.0[..]);
        let text = match new {
            Val::Null => return Ok(None),
            // What is null has no format to go by, and is then taken for text unless the topic has one.
            Val::TStr(text) if !decoded.is_json || (original.is_none() && !reader.is_coded()) => {
                String::from_utf8_lossy(text).into_owned()
            }
            json => json.to_string(),
        };
        if let Some(problem) = &decoded.problem {
            return Err(Error::Unreadable(format!("its {} cannot be read: {problem}", side.name())));
        }
        if decoded.format == REGISTRY {
            let framed = side.framed(&found.record).unwrap_or_default();
            let in_header = side.framing_header(&found.record).unwrap_or_default();
            let bytes = self.encode_again(&subject, &text, "", &framed, get).await?;
            let payload = bytes.0.strip_prefix(in_header).ok_or(Error::unwritable("it would need another header"))?;
            return Ok(Some(payload.into()));
        }
        let bytes = match reader.detects() {
            true => Reader::new(&Format { name: decoded.format.clone(), ..Format::default() })?.encode(&text, original),
            false => reader.encode(&text, original),
        };
        Ok(Some(Data(bytes?.into())))
    }
}

fn field<'a>(object: &'a Val, name: &str) -> Option<&'a Val> {
    if let Val::Obj(fields) = object { fields.get(&Val::utf8_str(name.to_owned())) } else { None }
}

/// `.status = "new"` is a slip for `.value.status = "new"`, and must not pass for an edit that changes nothing.
fn other_change<'a>(before: &Val, after: &'a Val) -> Option<&'a Val> {
    let (Val::Obj(before), Val::Obj(after)) = (before, after) else { return None };
    let is_part = |name: &Val| ["key", "value", "headers"].iter().any(|part| *name == Val::utf8_str(*part));
    after.iter().find(|&(name, value)| !is_part(name) && before.get(name) != Some(value)).map(|(name, _)| name)
}

/// Those that were left alone keep their places, their repeats and their bytes. The others come last.
fn headers(original: &[Header], before: &Val, after: &Val) -> Result<Vec<Header>, Error> {
    let Val::Obj(wanted) = after else { return Err(Error::search("the headers have to be an object")) };
    let is_kept = |header: &&Header| {
        let name = String::from_utf8_lossy(&header.key.0);
        field(before, &name) == field(after, &name)
    };
    let bytes = |value: &Val| match value {
        Val::TStr(text) | Val::BStr(text) => Data::from(&text[..]),
        other => other.to_string().as_bytes().into(),
    };
    let is_new = |(name, value): &(&Val, &Val)| !matches!(before, Val::Obj(old) if old.get(*name) == Some(*value));
    let new = wanted
        .iter()
        .filter(is_new)
        .map(|(name, value)| Header { key: bytes(name), value: (*value != Val::Null).then(|| bytes(value)) });
    Ok(original.iter().filter(is_kept).cloned().chain(new).collect())
}
