//! A sieve, compiled. It rules records out by their bytes, in the bridge and before a worker decodes them.

use kwire_shared::records::{Raw, framing::Side, sieve::Sieve};

use super::pattern::{Pattern, has_escapes};
use crate::formats::text::is_control;

/// The time that a regex can take grows with its size times that of the text, so a bridge bounds both.
const MAX_REGEX_BYTES: usize = 512 << 10;
const MAX_REGEX_TEXT_BYTES: usize = 64 << 10;

/// It never rules out a record that the search would match. A clone has a regex's scratch space to itself.
#[derive(Clone, Default)]
pub struct Mesh {
    patterns: Vec<Pattern>,
    literals: Vec<Pattern>,
    key_is_coded: bool,
    value_is_coded: bool,
}

/// How a key or a value is shown.
#[derive(Clone, Copy)]
enum Look<'a> {
    AsItIs,
    /// It is text, and may be JSON with escapes.
    Escaped(&'a str),
    /// Only decoding it would tell.
    Coded,
}

impl Mesh {
    /// A condition that is too large, or that cannot be compiled, rules nothing out.
    pub fn new(sieve: &Sieve) -> Self {
        let conditions = sieve.conditions.iter().filter(|condition| !condition.is_negated);
        Self {
            patterns: conditions.filter_map(|condition| Pattern::new(condition, MAX_REGEX_BYTES).ok()?).collect(),
            literals: sieve.literals.iter().map(|text| Pattern::text(text)).collect(),
            key_is_coded: sieve.key_is_coded,
            value_is_coded: sieve.value_is_coded,
        }
    }

    /// Whether there can be a record that it rules out.
    pub fn is_of_use(&self) -> bool {
        let is_all_text = !self.key_is_coded && !self.value_is_coded;
        let is_of_use = |pattern: &Pattern| match pattern {
            Pattern::Text(_) | Pattern::Regex(_) => is_all_text,
            Pattern::Key(_) => !self.key_is_coded,
            Pattern::Header(..) => true,
        };
        self.patterns.iter().chain(&self.literals).any(is_of_use)
    }

    /// `false` only if the record cannot match.
    pub fn may_match(&self, raw: &Raw) -> bool {
        self.patterns.iter().all(|pattern| self.may_have(raw, pattern, false))
            && self.literals.iter().all(|literal| self.may_have(raw, literal, true))
    }

    fn may_have(&self, raw: &Raw, pattern: &Pattern, is_for_jq: bool) -> bool {
        let is_hidden_in = |side| match self.look(raw, side) {
            Look::AsItIs => false,
            // jq reads half a surrogate pair, at which undoing the escapes stops.
            Look::Escaped(text) if is_for_jq && (text.contains("\\ud") || text.contains("\\uD")) => true,
            Look::Escaped(text) => pattern.is_in_unescaped(text),
            Look::Coded => true,
        };
        match pattern {
            Pattern::Regex(_) if raw.parts().map(<[u8]>::len).sum::<usize>() > MAX_REGEX_TEXT_BYTES => true,
            Pattern::Text(_) | Pattern::Regex(_) => {
                pattern.is_in_bytes(raw) || Side::BOTH.into_iter().any(is_hidden_in)
            }
            Pattern::Key(_) => pattern.is_in_bytes(raw) || matches!(self.look(raw, Side::Key), Look::Coded),
            Pattern::Header(..) => pattern.is_in_bytes(raw),
        }
    }

    fn look<'a>(&self, raw: &Raw<'a>, side: Side) -> Look<'a> {
        let (bytes, is_coded) =
            if side == Side::Key { (raw.key, self.key_is_coded) } else { (raw.value, self.value_is_coded) };
        let Some(bytes) = bytes else { return Look::AsItIs };
        if is_coded || side.in_headers(raw.headers.iter().copied()).is_some() {
            return Look::Coded;
        }
        // With no early exit, the compiler looks at 16 bytes at a time.
        let highest = bytes.iter().fold(0, |highest, byte| byte.wrapping_sub(b' ').max(highest));
        if highest <= b'~' - b' ' && !has_escapes(bytes) {
            return Look::AsItIs;
        }
        match str::from_utf8(bytes) {
            // A Protobuf message can be all text, but for the line feed that it begins with.
            Ok(text) if !text.starts_with('\n') && !text.contains(is_control) => Look::Escaped(text),
            _ => Look::Coded,
        }
    }
}
