//! The requests that are passed on to a cluster's Kafka Connect. No path from a browser is passed on as it came.

use axum::{
    Extension, Json,
    body::Bytes,
    extract::{Path, State},
    http::{self, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use kwire_shared::{
    bridge::Role,
    client::ERROR_CODE_HEADER,
    effect::{
        Access, Thing,
        connect::{Endpoint, Purpose},
    },
};
use serde_json::{Value, json};

use super::{
    Refusal, Shared,
    access::Guest,
    registry::{bad, forbidden, method_and_path},
};
use crate::{auth::Caller, policy::Denial, upstream::ConnectFailure};

pub async fn pass_on(
    State(bridge): Shared,
    Extension(caller): Extension<Caller>,
    Path((name, _)): Path<(String, String)>,
    method: http::Method,
    uri: Uri,
    body: Bytes,
) -> Result<Response, Refusal> {
    let Guest { cluster, access, audit } = bridge.enter(&name, &caller)?;
    let (method, connect, endpoint) = method_and_path(&method, &uri)
        .and_then(|(method, path)| {
            let (connect, path) = path.split_once('/').unwrap_or((path, ""));
            Some((method, connect, Endpoint::of(method, path)?))
        })
        .ok_or_else(|| bad("kwire passes no such request on to Kafka Connect"))?;
    let link = bridge.connects.get(&name).and_then(|links| links.get(connect));
    let link = link.ok_or((StatusCode::NOT_FOUND, "this cluster has no Connect cluster of that name\n".to_owned()))?;
    let purpose = endpoint.purpose;
    let has_body = purpose.sends_config() || purpose == Purpose::AlterOffsets;
    let body =
        has_body.then(|| serde_json::from_slice::<Value>(&body)).transpose().map_err(|_| bad("expected JSON"))?;
    let (api, needed) = (purpose.name(), purpose.role());
    let entry = |connector: &Option<String>| {
        let named = connector.iter().map(|it| format!("connector:{it}"));
        json!({"api": api, "resources": Vec::from_iter([format!("connect:{connect}")].into_iter().chain(named))})
    };
    let denial = match needed > Role::Viewer {
        true if cluster.config.read_only => Some(Denial::Changes(api)),
        true if link.is_read_only() => Some(Denial::Forbidden("this Connect cluster is read-only here".into())),
        _ => Denial::of(&access, api, &endpoint.demand(body.as_ref())),
    };
    let refuse = async |connector: &Option<String>, reason: String| {
        let mut entry = entry(connector);
        entry["reason"] = reason.into();
        let _ = audit.note("refused", entry).await;
    };
    if let Some(denial) = denial {
        refuse(&endpoint.connector, denial.to_string()).await;
        return Err(forbidden(denial));
    }
    let prepared = match link.prepare(method, endpoint.clone(), body).await {
        Ok(prepared) => prepared,
        Err(failure) => {
            if purpose.writes() {
                refuse(&endpoint.connector, failure.why.clone()).await;
            }
            return Ok(told(failure));
        }
    };
    let mut entry = entry(&prepared.connector);
    entry["change"] = json!({"method": method.name(), "path": endpoint.path, "body": prepared.shown});
    let intent = if purpose.writes() { audit.intent_of(move || entry).await.map_err(forbidden)? } else { None };
    let reply = link.send(&prepared).await;
    if let Some(intent) = intent {
        match &reply {
            Ok(_) => intent.end("done", Vec::new()).await,
            Err(it) => {
                intent.end(if it.status.is_client_error() { "failed" } else { "unknown" }, vec![it.why.clone()]).await
            }
        }
    }
    Ok(reply.map_or_else(told, |json| Json(cut(&access, &endpoint, json)).into_response()))
}

/// Leaves the connectors and the topics that are granted.
fn cut(access: &Access, endpoint: &Endpoint, mut json: Value) -> Value {
    let keep =
        |names: &mut Vec<Value>, thing| names.retain(|it| it.as_str().is_some_and(|name| access.sees(thing, name)));
    match (endpoint.purpose, &mut json) {
        (Purpose::List, Value::Object(all)) => all.retain(|name, _| access.sees(Thing::Connector, name)),
        (Purpose::Browse, Value::Array(names)) if endpoint.path == "connectors" => keep(names, Thing::Connector),
        (Purpose::Browse, Value::Object(own)) if endpoint.connector.is_some() => {
            let lists = own.values_mut().filter_map(|it| it.get_mut("topics")?.as_array_mut());
            lists.for_each(|names| keep(names, Thing::Topic));
        }
        _ => {}
    }
    json
}

fn told(ConnectFailure { status, is_absent, why }: ConnectFailure) -> Response {
    (is_absent.then_some([(ERROR_CODE_HEADER, "404")]), (status, why + "\n")).into_response()
}
