//! What is passed on of a worker's reply.

use kwire_shared::{admin::connect::Config, effect::connect::HIDDEN};
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::secrets::Secrets;
use crate::http::Reply;

/// Why a request came to nothing, as its sender is told.
#[derive(Debug)]
pub struct Failure {
    /// From 500 on, a change may have been made all the same.
    pub status: StatusCode,
    /// Whether the workers say that the thing does not exist.
    pub is_absent: bool,
    pub why: String,
}

impl Failure {
    pub fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self { status, is_absent: false, why: why.into() }
    }

    /// The failure of a read that comes before a change, which leaves no doubt about the change.
    pub(super) fn before_sending(self) -> Self {
        match self.status.is_server_error() {
            true => Self::new(StatusCode::FAILED_DEPENDENCY, format!("it was not sent, since {}", self.why)),
            false => self,
        }
    }
}

pub fn has_odd_name(path: &str) -> bool {
    ["%2F", "%25", "%5C"].iter().any(|it| path.contains(it))
}

/// Its JSON, or else a sentence. `who` names the Connect cluster. No page of a worker's own is ever passed on.
pub fn json_of(Reply { status, json }: Reply, who: &str, path: &str, secrets: &Secrets) -> Result<Value, Failure> {
    let said = json.as_ref().and_then(|it| it["message"].as_str()).map(|it| format!("{:.2000}", secrets.scrub(it)));
    let (status, why) = match (status.as_u16(), said) {
        (202 | 204, _) => return Ok(Value::Null),
        (200 | 201, _) if let Some(json) = json => return Ok(json),
        (200 | 201, _) => (StatusCode::BAD_GATEWAY, "did not answer with JSON of at most 64 MiB. Check its URL".into()),
        (400, None) if has_odd_name(path) => {
            (status, "takes no name with /, % or \\ in a URL, as no worker of Connect 4 does".into())
        }
        (401 | 403, _) => (StatusCode::FORBIDDEN, format!("answered {status}. Check the bridge's credentials for it")),
        (404 | 405, Some(said)) if said.starts_with("HTTP 40") => {
            (status, "does not offer this. Plugins' settings need Connect 3.2, and stopping and offsets 3.6".into())
        }
        (404, Some(said)) => return Err(Failure { status, is_absent: true, why: format!("{who} says: {said}") }),
        (409, Some(said)) if said.starts_with("Cannot complete request") => {
            (status, format!("is rebalancing, and did nothing. Try again in a moment. It says: {said}"))
        }
        (400..500, Some(said)) => (status, format!("says: {said}")),
        (_, Some(said)) => (StatusCode::BAD_GATEWAY, format!("answered {status}: {said}")),
        (_, None) => (StatusCode::BAD_GATEWAY, format!("answered {status}, and not in JSON. Check its URL")),
    };
    Err(Failure::new(status, format!("{who} {why}")))
}

/// Workers take numbers and truth values for text, and a null for no setting. `None` for any other shape.
pub fn config_of(json: &Value) -> Option<Config> {
    let setting = |(key, value): (&String, &Value)| match value {
        Value::String(text) => Some((key.clone(), text.clone())),
        Value::Number(_) | Value::Bool(_) => Some((key.clone(), value.to_string())),
        _ => None,
    };
    json.as_object()?.iter().filter(|(_, value)| !value.is_null()).map(setting).collect()
}

/// Every text in it.
pub fn scrub_all(json: &mut Value, secrets: &Secrets) {
    match json {
        Value::String(text) => *text = secrets.scrub(text),
        Value::Array(items) => items.iter_mut().for_each(|it| scrub_all(it, secrets)),
        Value::Object(members) => members.values_mut().for_each(|it| scrub_all(it, secrets)),
        _ => {}
    }
}

/// The traces of a connector's status.
pub fn traces(status: &mut Value) -> Vec<&mut Value> {
    let units = status.as_object_mut().into_iter().flatten().flat_map(|(_, value)| match value {
        Value::Array(tasks) => Vec::from_iter(tasks),
        own => vec![own],
    });
    units.filter_map(|unit| unit.get_mut("trace")).collect()
}

/// A worker gives each value back as it read it, with references resolved, and quotes it where it is wrong.
pub fn mask_validation(reply: &mut Value, shown: &Config, secrets: &Secrets) {
    let entries = reply.get_mut("configs").and_then(Value::as_array_mut).into_iter().flatten();
    for judged in entries.filter_map(|entry| entry.get_mut("value")?.as_object_mut()) {
        let given = judged.get("name").and_then(|name| shown.get(name.as_str()?));
        judged.insert("value".into(), json!(given));
        let Some(errors) = judged.get_mut("errors") else { continue };
        scrub_all(errors, secrets);
        if given.is_some_and(|it| it.contains("${")) {
            for error in errors.as_array_mut().into_iter().flatten() {
                *error = error.as_str().map(without_quoted_value).into();
            }
        }
    }
    if let Some(members) = reply.as_object_mut() {
        members.insert("config".into(), json!(shown));
    }
}

fn without_quoted_value(error: &str) -> String {
    let rest = error.strip_prefix("Invalid value ").and_then(|it| it.rsplit_once(" for configuration "));
    rest.map_or(error.into(), |(_, rest)| format!("Invalid value {HIDDEN} for configuration {rest}"))
}
