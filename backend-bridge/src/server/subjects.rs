//! Grants on a schema registry's subjects.

use axum::http::StatusCode;
use kwire_shared::effect::{
    Access, Demand, Role, Thing,
    registry::{Endpoint, Method},
};
use serde_json::{Value, json};

use crate::{http::Reply, upstream::ServiceLink};

/// A schema that refers to another would bring that into the registry's verdicts.
pub fn demand(endpoint: &Endpoint, body: Option<&Value>) -> Demand {
    let references = body.and_then(|it| it["references"].as_array()).into_iter().flatten();
    let subjects = references.map(|it| it["subject"].as_str().unwrap_or(""));
    endpoint.demand.clone().and(Demand::on(Role::Reader, Thing::Subject, subjects))
}

/// Leaves what is about granted subjects. An error follows the registry's name.
pub async fn cut(link: &ServiceLink, access: &Access, endpoint: &Endpoint, mut reply: Reply) -> Result<Reply, String> {
    let is_own =
        |subject: &Value| subject.as_str().is_some_and(|it| access.role_on(Thing::Subject, it) >= Some(Role::Reader));
    let Some(json) = reply.json.as_mut().filter(|_| access.role < Some(Role::Reader) && reply.status.is_success())
    else {
        return Ok(reply);
    };
    let (path, query) = endpoint.path.split_once('?').unwrap_or((&endpoint.path, ""));
    let is_left = match (&Vec::from_iter(path.split('/'))[..], json) {
        ([list @ ("subjects" | "contexts")], Value::Array(names)) => {
            names.retain(|name| if *list == "contexts" { name == "." } else { is_own(name) });
            true
        }
        (["schemas", "ids", _, "versions"], Value::Array(uses)) => {
            uses.retain(|it| is_own(&it["subject"]));
            !uses.is_empty()
        }
        // Ids count up from 1, so anybody could ask for all. A GUID has to come from a record.
        (["schemas", by, _], Value::Object(schema)) => {
            schema.retain(|key, value| key != "subject" || is_own(value));
            let is_granted = async {
                let uses = link.send(Method::Get, &format!("{path}/versions?{query}"), None).await?.json;
                Ok::<_, String>(uses.iter().filter_map(Value::as_array).flatten().any(|it| is_own(&it["subject"])))
            };
            if *by == "guids" { access.highest_on(Thing::Subject) >= Some(Role::Reader) } else { is_granted.await? }
        }
        (["subjects" | "contexts"] | ["schemas", ..], _) => false,
        _ => true,
    };
    Ok(if is_left { reply } else { Reply { status: StatusCode::NOT_FOUND, json: Some(json!({"error_code": 40403})) } })
}
