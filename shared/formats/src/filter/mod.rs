//! Which records a search matches.

pub mod jq;
mod mesh;
mod pattern;

use jaq_json::Val;
use kwire_shared::records::{
    Found, Raw,
    search::{By, Condition, MAX_CONDITIONS},
    sieve::Sieve,
};

pub use self::mesh::Mesh;
use self::{jq::Jq, pattern::Pattern};
use crate::error::Error;

/// The regex crate's own default.
const MAX_REGEX_BYTES: usize = 10 << 20;
/// A longer text is not sent to the bridge with each Fetch.
const MAX_SIEVED_TEXT_BYTES: usize = 2000;

/// With no conditions, it matches all.
#[derive(Default)]
pub struct Filter {
    /// Each with whether it is negated.
    tests: Vec<(Test, bool)>,
    mesh: Mesh,
    sieve: Sieve,
}

enum Test {
    Pattern(Pattern),
    Jq(Jq),
}

impl Filter {
    /// `is_coded` says of the key and of the value whether its format is one that is not text.
    pub fn new(conditions: &[Condition], is_coded: [bool; 2]) -> Result<Self, Error> {
        if conditions.len() > MAX_CONDITIONS {
            return Err(Error::Search(format!("a search can have at most {MAX_CONDITIONS} conditions")));
        }
        let test = |condition: &Condition| match Pattern::new(condition, MAX_REGEX_BYTES)? {
            Some(pattern) => Ok((Test::Pattern(pattern), condition.is_negated)),
            None => Ok((Test::Jq(Jq::new(&condition.text)?), condition.is_negated)),
        };
        let tests = conditions.iter().map(test).collect::<Result<_, Error>>()?;
        let mut sieve = Sieve::default();
        [sieve.key_is_coded, sieve.value_is_coded] = is_coded;
        for condition in conditions.iter().filter(|it| !it.is_negated && it.text.len() <= MAX_SIEVED_TEXT_BYTES) {
            match condition.by {
                By::Jq => sieve.literals.extend(jq::required_literals(&condition.text)),
                _ => sieve.conditions.push(condition.clone()),
            }
        }
        sieve.literals.truncate(MAX_CONDITIONS);
        Ok(Self { tests, mesh: Mesh::new(&sieve), sieve })
    }

    pub fn sieve(&self) -> Option<Sieve> {
        self.mesh.is_of_use().then(|| self.sieve.clone())
    }

    pub fn matches_all(&self) -> bool {
        self.tests.is_empty()
    }

    /// Rules a record out without decoding it, just as a bridge would.
    pub fn may_match(&self, raw: &Raw) -> bool {
        self.mesh.may_match(raw)
    }

    /// Fails where a jq expression does, on a value of another type say.
    pub fn matches(&self, raw: &Raw, found: &Found, stored: impl Fn() -> [String; 2]) -> Result<bool, Error> {
        for (test, is_negated) in &self.tests {
            let holds = match test {
                Test::Pattern(pattern) => has(pattern, raw, found),
                Test::Jq(jq) => {
                    let mut outputs = jq.outputs(jq.input(found, &stored)?);
                    outputs.find(|output| !matches!(output, Ok(Val::Null | Val::Bool(false)))).transpose()?.is_some()
                }
            };
            if holds == *is_negated {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// By the record's bytes, or by its text.
fn has(pattern: &Pattern, raw: &Raw, found: &Found) -> bool {
    let (key, value) = (raw.key.map(|_| &found.key.text), raw.value.map(|_| &found.value.text));
    let mut shown = key.into_iter().chain(value.filter(|_| !found.is_cut()));
    pattern.is_in_bytes(raw)
        || match pattern {
            Pattern::Key(word) => key.is_some_and(|text| word.is_maybe_quoted(text.as_bytes())),
            Pattern::Header(..) => false,
            _ => shown.any(|text| pattern.is_in(text.as_bytes()) || pattern.is_in_unescaped(text)),
        }
}
