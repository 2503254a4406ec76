//! The requests that are passed on to a cluster's schema registry. No path from a browser is passed on as it came.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Extension, Json,
    body::Bytes,
    extract::{Path, State},
    http::{self, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use kwire_shared::{
    bridge::Role,
    client::{ERROR_CODE_HEADER, HttpReply},
    effect::{
        Demand, Thing,
        registry::{Endpoint, Method},
    },
    records::work::Format,
};
use serde_json::{Map, Value, json};

use super::{Refusal, Shared, access::Guest, subjects};
use crate::{
    auth::Caller,
    config::RegistryAccess,
    http::{Reply, Unreachable},
    policy::Denial,
    upstream::{Cluster, ServiceLink, registry_answer},
};

/// Registries take schemas of up to about 1 MiB, which grow when they are quoted.
pub const MAX_BODY_BYTES: usize = 4 << 20;

/// Both are by cluster.
pub fn links(
    clusters: &[Arc<Cluster>],
    mut access: BTreeMap<String, RegistryAccess>,
) -> Result<BTreeMap<String, Arc<ServiceLink>>, Unreachable> {
    let mut links = BTreeMap::new();
    for config in clusters.iter().map(|cluster| &cluster.config) {
        if let Some(registry) = config.registry.clone() {
            links.insert(
                config.name.clone(),
                ServiceLink::new(registry, access.remove(&config.name).unwrap_or_default())?.into(),
            );
        }
    }
    Ok(links)
}

pub async fn file_formats(
    State(bridge): Shared,
    Extension(caller): Extension<Caller>,
    Path((name, topic)): Path<(String, String)>,
) -> Result<Json<[Format; 2]>, Refusal> {
    bridge.enter(&name, &caller)?.allow_on_topic(Role::Reader, &topic)?;
    Ok(Json(bridge.file_formats.of(&name, &topic)))
}

pub async fn pass_on(
    State(bridge): Shared,
    Extension(caller): Extension<Caller>,
    Path((name, _)): Path<(String, String)>,
    method: http::Method,
    uri: Uri,
    body: Bytes,
) -> Result<Response, Refusal> {
    let guest = bridge.enter(&name, &caller)?;
    guest.allow(&Demand::on(Role::Reader, Thing::Subject, None::<&str>))?;
    let Guest { cluster, access, audit } = guest;
    let (method, endpoint) = method_and_path(&method, &uri)
        .and_then(|(method, path)| Some((method, Endpoint::of(method, path)?)))
        .ok_or_else(|| bad("kwire passes no such request on to a schema registry"))?;
    let link = bridge
        .registries
        .get(&name)
        .ok_or((StatusCode::NOT_FOUND, "this cluster has no schema registry\n".to_owned()))?;
    let body = checked_body(&endpoint, method, &body)?;
    let mut entry = json!({"api": endpoint.name, "resources": Vec::from_iter(endpoint.subject.iter().map(|it| format!("subject:{it}")))});
    let denial = match endpoint.writes {
        true if cluster.config.read_only => Some(Denial::Changes(endpoint.name)),
        true if link.access.read_only => Some(Denial::Forbidden("this schema registry is read-only here".into())),
        _ => Denial::of(&access, endpoint.name, &subjects::demand(&endpoint, body.as_ref())),
    };
    if let Some(denial) = denial {
        entry["reason"] = denial.to_string().into();
        let _ = audit.note("refused", entry).await;
        return Err(forbidden(denial));
    }
    entry["change"] = json!({"method": method.name(), "path": endpoint.path, "body": body.as_ref().map(for_audit)});
    let intent = if endpoint.writes { audit.intent_of(move || entry).await.map_err(forbidden)? } else { None };
    let reply = link.send(method, &endpoint.path, body.as_ref()).await;
    if let Some(intent) = intent {
        let (outcome, errors) = outcome(&reply);
        intent.end(outcome, errors).await;
    }
    let reply = reply.map_err(failed)?;
    Ok(answer(method, subjects::cut(link, &access, &endpoint, reply).await.map_err(failed)?))
}

/// The path is what follows the service's name, as it was sent, since a subject or a connector may have a slash in it.
pub fn method_and_path<'a>(method: &http::Method, uri: &'a Uri) -> Option<(Method, &'a str)> {
    let name = if method == http::Method::HEAD { "GET" } else { method.as_str() };
    let method = Method::ALL.into_iter().find(|it| it.name() == name)?;
    Some((method, uri.path_and_query()?.as_str().strip_prefix("/api/clusters/")?.splitn(3, '/').nth(2)?))
}

fn checked_body(endpoint: &Endpoint, method: Method, body: &[u8]) -> Result<Option<Value>, Refusal> {
    if matches!(method, Method::Get | Method::Delete) {
        return Ok(None);
    }
    let members: Map<String, Value> = serde_json::from_slice(body).map_err(|_| bad("expected a JSON object"))?;
    match members.keys().all(|key| endpoint.body_keys.contains(&key.as_str())) {
        true => Ok(Some(members.into())),
        false => Err(bad(&format!("it may have only {}", endpoint.body_keys.join(", ")))),
    }
}

/// The registry keeps the whole of a schema.
fn for_audit(body: &Value) -> Value {
    const MAX_CHARS: usize = 2000;
    let cut = |(key, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        (
            key.clone(),
            if text.chars().count() > MAX_CHARS { format!("{text:.MAX_CHARS$}…").into() } else { value.clone() },
        )
    };
    Value::Object(body.as_object().into_iter().flatten().map(cut).collect())
}

fn outcome(reply: &Result<Reply, String>) -> (&'static str, Vec<String>) {
    match reply {
        Ok(Reply { status, json }) if status.is_success() && (json.is_some() || *status == StatusCode::NO_CONTENT) => {
            ("done", Vec::new())
        }
        Ok(Reply { status, .. }) => {
            (if status.is_client_error() { "failed" } else { "unknown" }, vec![status.to_string()])
        }
        Err(why) => ("unknown", vec![format!("the schema registry {why}")]),
    }
}

fn answer(method: Method, reply: Reply) -> Response {
    let HttpReply { status, code, body, .. } = registry_answer(method, reply);
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    if status.is_success() {
        return ([(http::header::CONTENT_TYPE, "application/json")], body).into_response();
    }
    (code.map(|code| [(ERROR_CODE_HEADER, code.to_string())]), (status, body)).into_response()
}

pub fn bad(why: &str) -> Refusal {
    (StatusCode::BAD_REQUEST, format!("{why}\n"))
}

pub fn forbidden(denial: Denial) -> Refusal {
    (StatusCode::FORBIDDEN, format!("{denial}\n"))
}

fn failed(why: String) -> Refusal {
    (StatusCode::BAD_GATEWAY, format!("the schema registry {why}\n"))
}
