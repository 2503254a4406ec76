//! Whose each topic is.

use std::collections::BTreeMap;

use axum::{Json, extract::Path, http::StatusCode};
use kwire_shared::{
    effect::{Role, Thing},
    watch::api::Owner,
};
use serde_json::json;

use super::{Refusal, Visit, bad, check_length};
use crate::store::team;

pub async fn list(visit: Visit) -> Result<Json<BTreeMap<String, Owner>>, Refusal> {
    let mut all = visit.read(|db, cluster, _| team::owners(db, cluster)).await?;
    all.retain(|topic, _| visit.guest.access.sees(Thing::Topic, topic));
    Ok(Json(all))
}

pub async fn put(
    visit: Visit,
    Path((_, topic)): Path<(String, String)>,
    Json(owner): Json<Owner>,
) -> Result<StatusCode, Refusal> {
    visit.guest.allow_on_topic(Role::Operator, &topic)?;
    check_length("topic's name", &topic, 1..=249)?;
    check_length("team", &owner.team, 0..=100)?;
    check_length("description", &owner.description, 0..=1000)?;
    check_length("link", &owner.link, 0..=1000)?;
    if !owner.link.is_empty() && !["https://", "http://"].iter().any(|scheme| owner.link.starts_with(scheme)) {
        return Err(bad("the link has to begin with https:// or http://"));
    }
    let details = json!({"resources": [format!("topic:{topic}")], "owner": owner});
    visit.write(move |db, cluster, _| team::set_owner(db, cluster, &topic, &owner)).await?;
    visit.note("ownerSet", details);
    Ok(StatusCode::NO_CONTENT)
}
