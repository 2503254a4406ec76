//! jq expressions over a record, and what can be told from one without running it.

use jaq_core::{
    Compiler, Ctx, Vars,
    data::JustLut,
    load::{
        self, Arena, File, Loader,
        lex::StrPart,
        parse::{BinaryOp, Term},
    },
    ops::Cmp,
    path::Part,
};
use jaq_json::Val;
use kwire_shared::records::{Decoded, Found};
use serde_json::json;

use crate::error::Error;

pub struct Jq {
    filter: jaq_core::Filter<JustLut<Val>>,
    /// Whether it may look at `.stored`, which takes decoding each record twice.
    wants_stored: bool,
}

impl Jq {
    pub fn new(code: &str) -> Result<Self, Error> {
        Ok(Self { filter: compile(code)?, wants_stored: code.contains("stored") })
    }

    pub fn input(&self, found: &Found, stored: impl Fn() -> [String; 2]) -> Result<Val, Error> {
        jaq_json::read::parse_single(document(found, self.wants_stored.then(stored)).as_bytes()).map_err(Error::search)
    }

    pub fn outputs(&self, input: Val) -> impl Iterator<Item = Result<Val, Error>> {
        let outputs = self.filter.id.run((Ctx::<JustLut<Val>>::new(&self.filter.lut, Vars::new([])), input));
        outputs.map(|output| output.map_err(|it| it.get_err().map_or(Error::search("it was halted"), Error::search)))
    }
}

/// Texts that some string of a record has to hold for the expression to be true of it. It may give too few.
pub fn required_literals(code: &str) -> Vec<String> {
    load::parse(code, |parser| parser.term()).map_or(Vec::new(), |term| required(&term, Place::Record))
}

/// What `.` is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Record,
    /// All of its key, its value or its headers.
    Whole,
    /// Something inside those.
    Inside,
}

/// A term with a definition in it is not looked into, so each name here is jq's own.
fn required(term: &Term<&str>, place: Place) -> Vec<String> {
    let compared = |path: &Term<&str>, other: &Term<&str>| held(reached(path, place)?, other);
    match term {
        Term::BinOp(left, BinaryOp::And, right) => [required(left, place), required(right, place)].concat(),
        Term::BinOp(left, BinaryOp::Cmp(Cmp::Eq), right) => {
            Vec::from_iter(compared(left, right).or_else(|| compared(right, left)))
        }
        Term::BinOp(path, BinaryOp::Pipe(None), rest) => {
            reached(path, place).map_or(Vec::new(), |place| required(rest, place))
        }
        Term::Call(name, arguments) => match (*name, &arguments[..]) {
            ("select", [test]) => required(test, place),
            ("contains" | "startswith" | "endswith", [text]) => Vec::from_iter(held(place, text)),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Where a path of plain names, numbers and `[]` leads.
fn reached(term: &Term<&str>, from: Place) -> Option<Place> {
    let (start, parts) = match term {
        Term::Id => return Some(from),
        Term::Path(start, path) => (reached(start, from)?, &path.0),
        _ => return None,
    };
    parts.iter().try_fold(start, |place, (part, _)| match (place, part) {
        (Place::Record, Part::Index(name)) => {
            ["key", "value", "headers"].contains(&literal(name)?.as_str()).then_some(Place::Whole)
        }
        (Place::Record, _) => None,
        (_, Part::Index(Term::Num(_)) | Part::Range(None, None)) => Some(Place::Inside),
        (_, Part::Index(name)) => literal(name).map(|_| Place::Inside),
        (_, Part::Range(..)) => None,
    })
}

/// The literal, if a string at this place can have it only from the record's own bytes.
fn held(place: Place, term: &Term<&str>) -> Option<String> {
    let text = literal(term).filter(|text| !text.is_empty() && place != Place::Record)?;
    // What cannot be decoded is given to jq as hex, and a byte of a header that is not UTF-8 as U+FFFD.
    let may_be_hex = place == Place::Whole && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    (!may_be_hex && !text.contains(char::REPLACEMENT_CHARACTER)).then_some(text)
}

fn literal(term: &Term<&str>) -> Option<String> {
    let Term::Str(None, parts) = term else { return None };
    let text = |part: &StrPart<&str, Term<&str>>| match part {
        StrPart::Str(text) => Some(text.to_string()),
        StrPart::Char(char) => Some(char.to_string()),
        StrPart::Term(_) => None,
    };
    parts.iter().map(text).collect()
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
