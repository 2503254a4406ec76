//! What a request would do to a schema registry. The bridge passes on nothing that is not in this table.

use percent_encoding::percent_decode_str;

use super::{Demand, Role, Thing};
use crate::text::path_segment;

const QUERY_KEYS: [&str; 5] = ["deleted", "permanent", "subject", "subjectPrefix", "verbose"];
const SCHEMA_KEYS: &[&str] = &["schema", "schemaType", "references"];

/// The methods of HTTP that the services beside Kafka use.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    /// Every one.
    pub const ALL: [Self; 5] = [Self::Get, Self::Post, Self::Put, Self::Patch, Self::Delete];

    /// As HTTP writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }
}

/// A request that may be passed on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Endpoint {
    /// As the audit log has it.
    pub name: &'static str,
    pub role: Role,
    pub writes: bool,
    pub subject: Option<String>,
    /// All that its body may have. Others would set aliases, ids or rules that run in clients.
    pub body_keys: &'static [&'static str],
    /// The path and the query, written anew from their parts.
    pub path: String,
    /// What its path asks of the sender. A schema that is read by its id has subjects too, which only the registry knows.
    pub demand: Demand,
}

impl Endpoint {
    /// `path` is as in a URL, with its query and no slash in front.
    pub fn of(method: Method, path: &str) -> Option<Self> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8().ok().map(String::from);
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let parts = path.split('/').map(decoded).collect::<Option<Vec<_>>>()?;
        if !parts.iter().all(|part| is_safe(part)) {
            return None;
        }
        let parameter = |pair: &str| {
            let (key, value) = pair.split_once('=').filter(|(key, _)| QUERY_KEYS.contains(key))?;
            Some(format!("{key}={}", path_segment(&decoded(value)?)))
        };
        let query = query.split('&').filter(|pair| !pair.is_empty()).map(parameter).collect::<Option<Vec<_>>>()?;
        let (name, role, subject, body_keys) = rule(method, &Vec::from_iter(parts.iter().map(String::as_str)))?;
        let path = Vec::from_iter(parts.iter().map(|part| path_segment(part))).join("/");
        let path = if query.is_empty() { path } else { format!("{path}?{}", query.join("&")) };
        let demand = match (&subject, &parts[..]) {
            (Some(_), _) if role == Role::Admin => Demand::whole(role),
            (_, [first, _, ..]) if first == "schemas" => Demand::on(role, Thing::Subject, None::<&str>),
            (_, [first, _, named, ..]) if first == "compatibility" => Demand::on(role, Thing::Subject, [named]),
            (_, [_, named, ..]) => Demand::on(role, Thing::Subject, [named]),
            _ if role > Role::Reader => Demand::whole(role),
            _ => Demand::on(role, Thing::Subject, None::<&str>),
        };
        Some(Self { name, role, writes: role > Role::Reader, subject, body_keys, path, demand })
    }
}

/// Whether a subject can be named in a path. Some servers decode a path before they resolve its dots.
pub fn is_safe(subject: &str) -> bool {
    !subject.is_empty() && !subject.split(['/', '\\', ';']).any(|part| part == "." || part == "..")
}

#[rustfmt::skip]
fn rule(method: Method, parts: &[&str]) -> Option<(&'static str, Role, Option<String>, &'static [&'static str])> {
    use Method::{Delete, Get, Post, Put};
    let is_id = |text: &str| text.parse::<u32>().is_ok();
    let is_version = |text: &str| text == "latest" || text.parse::<i32>().is_ok();
    let read = |body_keys| ("ReadSchemas", Role::Reader, None, body_keys);
    let of = |subject: &[&str]| subject.first().map(|&it| it.to_owned());
    Some(match (method, parts) {
        (Get, ["subjects" | "contexts" | "config" | "mode"] | ["config" | "mode", _] | ["subjects", _, "versions"]) => read(&[][..]),
        (Get, ["schemas", "ids", id] | ["schemas", "ids", id, "versions"]) if is_id(id) => read(&[]),
        (Get, ["schemas", "guids", guid]) if uuid::Uuid::parse_str(guid).is_ok() => read(&[]),
        (Get, ["subjects", _, "versions", version] | ["subjects", _, "versions", version, "referencedby"]) if is_version(version) => read(&[]),
        (Post, ["subjects", _] | ["compatibility", "subjects", _, "versions"] | ["compatibility", "subjects", _, "versions", "latest"]) => read(SCHEMA_KEYS),

        (Post, ["subjects", subject, "versions"]) => ("RegisterSchema", Role::Operator, of(&[subject]), SCHEMA_KEYS),
        (Delete, ["subjects", subject]) => ("DeleteSubject", Role::Operator, of(&[subject]), &[]),
        (Delete, ["subjects", subject, "versions", version]) if is_id(version) => ("DeleteSchemaVersion", Role::Operator, of(&[subject]), &[]),
        // A name that ends in a colon stands for a whole context.
        (Put | Delete, ["config", subject]) if !subject.ends_with(':') => ("SetCompatibility", Role::Operator, of(&[subject]), &["compatibility"]),
        (Put | Delete, ["config", subject @ ..]) if subject.len() <= 1 => ("SetCompatibility", Role::Admin, of(subject), &["compatibility"]),
        (Put | Delete, ["mode", subject @ ..]) if subject.len() <= 1 => ("SetRegistryMode", Role::Admin, of(subject), &["mode"]),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_in_the_table_passes() {
        let role = |method, path| Endpoint::of(method, path).map(|it| it.role);
        assert_eq!(role(Method::Post, "subjects/a%2Fb"), Some(Role::Reader));
        assert_eq!(role(Method::Post, "subjects/a/versions"), Some(Role::Operator));
        assert_eq!([role(Method::Put, "config"), role(Method::Put, "config/%3A.eu%3A")], [Some(Role::Admin); 2]);
        for path in ["exporters", "config/", "subjects/..%2Fconfig/versions", "subjects?force=true", "schemas/ids/x"] {
            assert_eq!(role(Method::Get, path), None, "{path}");
        }
        assert_eq!(
            Endpoint::of(Method::Get, "schemas/ids/1?subject=a%26b#c").unwrap().path,
            "schemas/ids/1?subject=a%26b%23c"
        );
    }
}
