//! `[[grants]]` and `[[masks]]` in `kwire.toml`.

use std::collections::BTreeMap;

use kwire_shared::{
    effect::{Role, Thing},
    pattern::Pattern,
    records::mask::Mask,
};
use serde::Deserialize;
use toml::Spanned;

use super::{
    Globs,
    file::{Mistake, at},
    hosting::holder,
};

type List = Option<Spanned<Vec<String>>>;

/// Who has which part of a cluster, and what is kept from whom. Both are in the order of the file.
#[derive(Debug, Default)]
pub struct Sharing {
    pub grants: Vec<GrantRule>,
    pub masks: Vec<MaskRule>,
}

#[derive(Debug)]
pub struct GrantRule {
    pub to: Vec<String>,
    pub role: Role,
    pub clusters: Globs,
    pub patterns: BTreeMap<Thing, Vec<Pattern>>,
}

#[derive(Debug)]
pub struct MaskRule {
    pub mask: Mask,
    pub clusters: Globs,
    pub except: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with to, role and topics, as in [[grants]]")]
pub(super) struct GrantTable {
    to: Spanned<Vec<Spanned<String>>>,
    role: Role,
    clusters: List,
    topics: List,
    groups: List,
    subjects: List,
    connectors: List,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with topics and fields, as in [[masks]]")]
pub(super) struct MaskTable {
    topics: Spanned<Vec<String>>,
    clusters: List,
    fields: List,
    key_fields: List,
    headers: List,
    #[serde(default)]
    key: bool,
    #[serde(default)]
    except: Vec<Spanned<String>>,
}

impl Sharing {
    pub(super) fn resolve(grants: Vec<GrantTable>, masks: Vec<MaskTable>) -> Result<Self, Mistake> {
        Ok(Self {
            grants: grants.into_iter().map(GrantTable::resolve).collect::<Result<_, _>>()?,
            masks: (1..).zip(masks).map(|(number, table)| table.resolve(number)).collect::<Result<_, _>>()?,
        })
    }

    /// All who are named, as in `group:payments`.
    pub fn holders(&self) -> impl Iterator<Item = &String> {
        self.grants.iter().flat_map(|it| &it.to).chain(self.masks.iter().flat_map(|it| &it.except))
    }

    /// The grants and masks that are for none of these clusters, as in `Mask 2`.
    pub fn idle(&self, clusters: &[&str]) -> Vec<String> {
        let grants = (1..).zip(&self.grants).map(|(number, it)| (format!("Grant {number}"), &it.clusters));
        let masks = self.masks.iter().map(|it| (format!("Mask {}", it.mask.number), &it.clusters));
        grants.chain(masks).filter(|(_, own)| !clusters.iter().any(|name| own.admit(name))).map(|it| it.0).collect()
    }
}

fn patterns(list: &Spanned<Vec<String>>) -> Result<Vec<Pattern>, Mistake> {
    let is_regex = |text: &&String| text.starts_with('^') || text.ends_with('$') || text.contains("\\.");
    match list.get_ref().iter().find(is_regex) {
        Some(text) => Err(at(list)(format!("{text:?} looks like a regex. Here * is any text, and ? one character"))),
        None if list.get_ref().is_empty() => Err(at(list)("an empty list matches nothing")),
        None => Ok(list.get_ref().iter().cloned().map(Pattern::from).collect()),
    }
}

/// One that no topic can match is a slip, and in a mask it would leave records in the clear.
fn topic_patterns(list: &Spanned<Vec<String>>) -> Result<Vec<Pattern>, Mistake> {
    let patterns = patterns(list)?;
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "._-*?".contains(it);
    match list.get_ref().iter().find(|text| text.is_empty() || !text.chars().all(is_allowed)) {
        Some(text) => {
            Err(at(list)(format!("{text:?} matches no topic, whose name has only letters, digits and . _ -")))
        }
        None => Ok(patterns),
    }
}

impl GrantTable {
    fn resolve(self) -> Result<GrantRule, Mistake> {
        self.topics.as_ref().map(topic_patterns).transpose()?;
        let lists = Thing::ALL.into_iter().zip([self.topics, self.groups, self.subjects, self.connectors]);
        let given = lists.filter_map(|(thing, list)| Some(patterns(&list?).map(|patterns| (thing, patterns))));
        let patterns = given.collect::<Result<BTreeMap<_, _>, _>>()?;
        if patterns.is_empty() || self.to.get_ref().is_empty() {
            return Err(at(&self.to)("a grant needs somebody to have it, and topics, groups, subjects or connectors"));
        }
        let to = self.to.into_inner().into_iter().map(holder).collect::<Result<_, _>>()?;
        Ok(GrantRule { to, role: self.role, clusters: Globs::read(self.clusters)?, patterns })
    }
}

impl MaskTable {
    fn resolve(self, number: usize) -> Result<MaskRule, Mistake> {
        let mut mask = Mask::default();
        (mask.number, mask.topics, mask.key) = (number, topic_patterns(&self.topics)?, self.key);
        (mask.fields, mask.key_fields, mask.headers) =
            (paths(self.fields)?, paths(self.key_fields)?, paths(self.headers)?);
        if !mask.key && [&mask.fields, &mask.key_fields, &mask.headers].iter().all(|list| list.is_empty()) {
            return Err(at(&self.topics)("a mask needs fields, key_fields, headers or key = true"));
        }
        let except = self.except.into_iter().map(holder).collect::<Result<_, _>>()?;
        Ok(MaskRule { mask, clusters: Globs::read(self.clusters)?, except })
    }
}

/// A path in another notation would match nothing, and leave the field in the clear.
fn paths(list: List) -> Result<Vec<String>, Mistake> {
    let Some(list) = list else { return Ok(Vec::new()) };
    let is_odd = |path: &&String| {
        path.contains(['*', '[', ',']) || path.split('.').any(|name| ["", "$"].contains(&name) || name.trim() != name)
    };
    match list.get_ref().iter().find(is_odd) {
        Some(path) => Err(at(&list)(format!("{path:?} is not names with dots between, as in items.card.number"))),
        None => Ok(list.into_inner()),
    }
}
