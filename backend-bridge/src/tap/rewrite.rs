//! The only changes that tap makes to what passes through it.

use std::io;

use bytes::Bytes;
use kwire_shared::{
    schema::{Api, ApiKey},
    wire::{self, Form, Kind, frame},
};
use serde_json::Value;

/// The APIs whose replies tell a client where to connect.
const WITH_ADDRESSES: [&str; 7] =
    ["Metadata", "FindCoordinator", "DescribeCluster", "Produce", "Fetch", "ShareFetch", "ShareAcknowledge"];

/// Why a reply cannot be passed on.
#[derive(Debug, thiserror::Error)]
pub enum RewriteError {
    #[error("the {0} cannot be read {1}")]
    Unreadable(Kind, Box<wire::Fault>),
    #[error("cannot open a port for a broker: {0}")]
    Port(#[from] io::Error),
    #[error(transparent)]
    Unwritable(#[from] wire::EncodeError),
}

/// A broker might answer an ApiVersions version that we cannot read. One that no broker has makes the client step down.
pub fn request(request: Bytes, kind: Kind) -> Bytes {
    if !kind.api.is(ApiKey::ApiVersions) || kind.api.versions.contains(kind.version) {
        return request;
    }
    let mut request = request.to_vec();
    frame::claim_version(&mut request, i16::MAX);
    request.into()
}

/// Gives every broker a port of the tap's, and advertises no version that kwire cannot read.
pub fn reply(reply: Bytes, request: Kind, port_of: impl Fn(i32) -> io::Result<u16>) -> Result<Bytes, RewriteError> {
    let kind = request.answered_by(&reply);
    let is_versions = kind.api.is(ApiKey::ApiVersions);
    let unreadable = |fault| RewriteError::Unreadable(kind, fault);
    let mut has_address = false;
    if WITH_ADDRESSES.contains(&kind.api.name) {
        wire::visit(&reply, kind, |item| has_address |= item.name() == "host").map_err(unreadable)?;
    }
    if !is_versions && !has_address {
        return Ok(reply);
    }
    let mut form = Form::decode(&reply, kind).map_err(unreadable)?;
    match form.body.get_mut("apiKeys").and_then(Value::as_array_mut) {
        Some(apis) => apis.retain_mut(clamp),
        None => redirect(&mut form.body, &port_of)?,
    }
    Ok(wire::encode(&form)?.into())
}

/// Whether anything is left of the range.
fn clamp(range: &mut Value) -> bool {
    let number = |name: &str| range[name].as_i64().unwrap_or(-1) as i16;
    let Some(api) = Api::by_key(number("apiKey")) else { return false };
    let (min, max) = (number("minVersion"), number("maxVersion").min(api.versions.max));
    range["maxVersion"] = max.into();
    min <= max
}

fn redirect(value: &mut Value, port_of: &impl Fn(i32) -> io::Result<u16>) -> io::Result<()> {
    let node = value.get("nodeId").or(value.get("brokerId")).and_then(Value::as_i64);
    if let Some(node @ 0..) = node.filter(|_| value.get("host").is_some()) {
        value["host"] = "127.0.0.1".into();
        value["port"] = port_of(node as i32)?.into();
    }
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| redirect(item, port_of)),
        Value::Object(object) => object.values_mut().try_for_each(|member| redirect(member, port_of)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use kwire_shared::schema::{APIS, Field};
    use serde_json::json;

    use super::*;

    fn rewritten(name: &str, body: Value) -> Value {
        let api = Api::by_name(name).unwrap();
        let kind = Kind::response(api, api.versions.max);
        let frame = wire::encode(&Form::new(kind, 1, body)).unwrap();
        let frame = reply(frame.into(), Kind::request(api, kind.version), |node| Ok(7000 + node as u16)).unwrap();
        Form::decode(&frame, kind).unwrap().body
    }

    #[test]
    fn new_leaders_in_produce_fetch_and_share_replies_stay_on_the_tap() {
        for name in ["Produce", "Fetch", "ShareFetch", "ShareAcknowledge"] {
            let body = rewritten(name, json!({"nodeEndpoints": [{"nodeId": 2, "host": "kafka-2", "port": 9092}]}));
            assert_eq!(
                body["nodeEndpoints"],
                json!([{"nodeId": 2, "host": "127.0.0.1", "port": 7002, "rack": null}]),
                "{name}"
            );
        }
    }

    #[test]
    fn every_reply_that_gives_a_brokers_address_to_a_client_is_rewritten() {
        fn has_port(fields: &[Field]) -> bool {
            fields.iter().any(|field| field.name == "port" || has_port(field.children()))
        }
        let others = APIS.iter().filter(|api| has_port(api.response) && !WITH_ADDRESSES.contains(&api.name));
        // These name controllers, or the endpoints of a Streams application.
        let known =
            ["Vote", "BeginQuorumEpoch", "EndQuorumEpoch", "DescribeQuorum", "FetchSnapshot", "UpdateRaftVoter"];
        let left = others.map(|api| api.name).filter(|name| !known.contains(name) && !name.starts_with("Streams"));
        assert_eq!(Vec::from_iter(left), [""; 0]);
    }

    #[test]
    fn versions_and_apis_that_we_cannot_read_are_not_advertised() {
        let range = |key: i16, min: i16, max: i16| json!({"apiKey": key, "minVersion": min, "maxVersion": max});
        let body = rewritten("ApiVersions", json!({"apiKeys": [range(3, 0, 99), range(1, 90, 99), range(999, 0, 1)]}));
        assert_eq!(body["apiKeys"], json!([range(3, 0, 13)]));
    }
}
