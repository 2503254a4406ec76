//! The two look-ups that are passed on to a cluster's schema registry. No path from a browser is passed on as it came.

use axum::{
    Extension, Json,
    extract::{Path, State},
    http::StatusCode,
};
use kwire_shared::bridge::Role;
use serde_json::Value;

use super::{Refusal, Shared};
use crate::{auth::Caller, http, upstream::Cluster};

pub async fn schema(
    State(bridge): Shared,
    Extension(caller): Extension<Caller>,
    Path((name, id)): Path<(String, u32)>,
) -> Result<Json<Value>, Refusal> {
    look_up(&bridge.find(&name, &caller, Role::Reader)?.0, format!("schemas/ids/{id}")).await
}

pub async fn version(
    State(bridge): Shared,
    Extension(caller): Extension<Caller>,
    Path((name, subject, version)): Path<(String, String, String)>,
) -> Result<Json<Value>, Refusal> {
    // Some servers decode a path before they resolve its dots.
    if subject.split(['/', '\\']).any(|part| part == "." || part == "..")
        || (version != "latest" && version.parse::<i32>().is_err())
    {
        return Err((StatusCode::BAD_REQUEST, "expected a subject, and a version or \"latest\"\n".into()));
    }
    look_up(
        &bridge.find(&name, &caller, Role::Reader)?.0,
        format!("subjects/{}/versions/{version}", kwire_shared::text::path_segment(&subject)),
    )
    .await
}

async fn look_up(cluster: &Cluster, path: String) -> Result<Json<Value>, Refusal> {
    let registry = cluster.config.registry.as_ref();
    let registry = registry.ok_or((StatusCode::NOT_FOUND, "this cluster has no schema registry\n".to_owned()))?;
    let failed = |why: String| (StatusCode::BAD_GATEWAY, format!("the schema registry {why}\n"));
    let unreachable = |error| failed(format!("cannot be reached: {error}"));
    let mut request = http::client(&registry.authorities).map_err(unreachable)?.get(format!("{}/{path}", registry.url));
    if let Some(authorization) = &registry.authorization {
        request = request.header("authorization", authorization.reveal());
    }
    let reply = http::send(request).await.map_err(unreachable)?;
    match reply.status {
        StatusCode::OK => reply.json.map(Json).ok_or_else(|| failed("did not answer with JSON".into())),
        StatusCode::NOT_FOUND => Err((StatusCode::NOT_FOUND, "the schema registry does not have it\n".into())),
        other => Err(failed(format!("answered {other}"))),
    }
}
