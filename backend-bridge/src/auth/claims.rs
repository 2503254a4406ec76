//! Who somebody is, by what a provider says of them. Providers say it in different places.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::Value;

use super::Person;
use crate::config::Oidc;

const OVERAGE: &str = "you are in too many groups for the provider to list them. In Entra, have the application send \
    only the groups that are assigned to it, or use its app roles with groups_claim = \"roles\"";

/// Those of the ID token, and then those of other sources about the same person.
pub struct Claims<'a> {
    config: &'a Oidc,
    sources: Vec<Value>,
}

/// Why the claims name nobody.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Nameless {
    #[error(
        "the provider has not verified this email address, or does not say so. If it never does, set user_claim to a \
         claim that people cannot choose, such as sub or oid"
    )]
    Unverified,
    #[error("the provider gave no claim {0}: check scope and user_claim")]
    NoClaim(String),
}

/// A JWT's claims, unchecked. Null for any other text.
pub fn payload(token: &str) -> Value {
    let bytes = token.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part).ok());
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

impl<'a> Claims<'a> {
    /// Keycloak has its realm roles only in the access token. That came from the provider along with the ID token, so it
    /// needs no check of its own.
    pub fn new(config: &'a Oidc, id_token: Value, access_token: Value) -> Self {
        let is_same = ["iss", "sub"].iter().all(|name| access_token[name] == id_token[name]);
        Self { config, sources: [id_token].into_iter().chain(is_same.then_some(access_token)).collect() }
    }

    pub fn are_whole(&self) -> bool {
        self.user().is_ok() && self.groups().is_some()
    }

    /// Gives whether it is about the same person.
    pub fn add(&mut self, user_info: Value) -> bool {
        let is_same = user_info["sub"] == self.sources[0]["sub"];
        self.sources.extend(is_same.then_some(user_info));
        is_same
    }

    pub fn person(&self) -> Result<Person, Nameless> {
        let (name, groups) = (&self.config.groups_claim, self.groups());
        let is_overage =
            |it: &Value| !it["_claim_names"][name].is_null() || (name == "groups" && it["hasgroups"] == true);
        let groups_unknown = (groups.is_none() && self.sources.iter().any(is_overage)).then(|| OVERAGE.into());
        Ok(Person { user: self.user()?, groups: groups.unwrap_or_default(), groups_unknown })
    }

    /// An email counts only where the source that gives it also vouches for it.
    fn user(&self) -> Result<String, Nameless> {
        let name = &self.config.user_claim;
        let is_true = |value: &Value| value == true || value == "true" || value == "1";
        // Entra has `xms_edov` in the place of the standard claim.
        let vouches =
            |source: &Value| name != "email" || is_true(&source["email_verified"]) || is_true(&source["xms_edov"]);
        let named = self.sources.iter().filter_map(|source| Some((claim(source, name).as_str()?, source)));
        let mut named = named.filter(|(user, _)| !user.is_empty()).peekable();
        named.peek().ok_or_else(|| Nameless::NoClaim(name.clone()))?;
        named.find(|(_, source)| vouches(source)).map(|(user, _)| user.into()).ok_or(Nameless::Unverified)
    }

    fn groups(&self) -> Option<Vec<String>> {
        let given =
            self.sources.iter().map(|source| claim(source, &self.config.groups_claim)).find(|it| !it.is_null())?;
        let all = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        Some(all.iter().filter_map(Value::as_str).map(String::from).collect())
    }
}

/// By its whole name, or else by a path with dots, as in `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, part| &value[part]))
}
