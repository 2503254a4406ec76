use serde_json::{Value, json};

use super::*;
use crate::{
    effect::{self, Access, Grant, Role, Thing},
    schema::{APIS, Api, Entity, Field, Type},
    wire::{self, Form, Kind},
};

const HIDDEN_ID: [u8; 16] = [7; 16];

fn access(role: Role, pattern: &str) -> Access {
    let patterns = [Thing::Topic, Thing::Group].map(|thing| (thing, vec![pattern.to_owned().into()]));
    Access { grants: vec![Grant::new(1, "*".into(), role, patterns.into())], ..Access::default() }
}

/// A body with one element in every array, in which `target` has a hidden name.
fn filled(fields: &'static [Field], version: i16, target: &Field) -> Value {
    let value = |field: &'static Field| {
        let is_target = std::ptr::eq(field, target);
        let one = match field.ty {
            Type::Struct(_, inner) => filled(inner, version, target),
            Type::String if field.entity == Some(Entity::Transaction) => return None,
            Type::String => json!(if is_target { "secret" } else { "own" }),
            Type::Uuid if is_target => json!(wire::uuid_text(&HIDDEN_ID)),
            _ => return None,
        };
        Some((field.name.to_owned(), if field.is_array { json!([one]) } else { one }))
    };
    Value::Object(fields.iter().filter(|it| it.versions.contains(version)).filter_map(value).collect())
}

/// The fields that name a topic or a group.
fn naming(fields: &'static [Field], version: i16) -> Vec<&'static Field> {
    let own = |field: &'static Field| {
        let names = matches!(field.entity, Some(Entity::Topic | Entity::Group)) || field.name == "topicId";
        naming(field.children(), version).into_iter().chain(names.then_some(field))
    };
    fields.iter().filter(|it| it.versions.contains(version)).flat_map(own).collect()
}

fn lack(access: &Access, api: &str, version: i16, body: Value) -> Option<String> {
    let kind = Kind::request(Api::by_name(api).unwrap(), version);
    let frame = wire::encode(&Form::new(kind, 1, body)).unwrap();
    Request::read(&frame, kind, effect::judge(&frame, kind).1).lack(access, [(HIDDEN_ID, "secret".into())].into())
}

#[test]
fn no_field_of_any_version_lets_a_hidden_name_in_or_out() {
    let (access, names) = (access(Role::Admin, "own*"), [(HIDDEN_ID, "secret".into())].into());
    for api in APIS {
        for version in api.versions.iter() {
            for field in naming(api.request, version) {
                let lack = lack(&access, api.name, version, filled(api.request, version, field));
                assert!(lack.is_some_and(|it| !it.contains("secret")), "{} v{version} {}", api.name, field.name);
            }
            for field in naming(api.response, version).into_iter().filter(|it| has_rule(api) && it.entity.is_some()) {
                let kind = Kind::response(api, version);
                let reply = wire::encode(&Form::new(kind, 1, filled(api.response, version, field))).unwrap();
                let left = cut(&reply, Kind::request(api, version), &access, &names).unwrap().unwrap();
                assert!(wire::check(&left, kind).is_ok(), "{kind} {}", field.name);
                assert!(!String::from_utf8_lossy(&left).contains("secret"), "{kind} {}", field.name);
            }
        }
    }
}

#[test]
fn what_belongs_to_no_topic_or_group_cannot_be_granted() {
    let access = access(Role::Admin, "*");
    for (api, version, body) in [
        ("DescribeConfigs", 4, json!({"resources": [{"resourceType": 4, "resourceName": "1"}, {"resourceType": 2}]})),
        ("FindCoordinator", 4, json!({"keyType": 1, "coordinatorKeys": ["a"]})),
        ("InitProducerId", 4, json!({"transactionalId": "a"})),
        ("DescribeTopicPartitions", 0, json!({"cursor": {"topicName": "a"}})),
        ("DescribeAcls", 3, json!({})),
        ("ListOffsets", 7, json!({"topics": [{"name": "__consumer_offsets"}]})),
    ] {
        assert!(lack(&access, api, version, body).is_some(), "{api}");
    }
    assert_eq!(lack(&access, "InitProducerId", 4, json!({"transactionalId": null})), None);
}

#[test]
fn a_group_may_be_moved_on_a_topic_that_is_only_read() {
    let mut access = access(Role::Reader, "shared");
    access.grants.extend(self::access(Role::Operator, "own").grants);
    let commit = |group: &str| json!({"groupId": group, "topics": [{"name": "shared"}]});
    assert_eq!(lack(&access, "OffsetCommit", 8, commit("own")), None);
    assert_eq!(lack(&access, "OffsetCommit", 8, commit("shared")).unwrap(), "the role operator on the group shared");
}
