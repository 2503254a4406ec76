//! Calls that are written as JSON and encoded from the schema's tables. They share one copy of the retry code and
//! need no generated types, which keeps the page small. Reads that can be large are typed [`super::Call`]s instead.

use std::{collections::HashMap, time::Duration};

use bytes::Bytes;
use serde_json::{Value, json};

use super::{
    Answers, Client, Error, Partition, Route, Speaks,
    call::{Asking, Terms},
};
use crate::{
    schema::{APIS, Api, OPEN, Versions},
    wire::{self, Form, Kind},
};

/// How the console uses one API.
#[derive(Clone, Copy)]
pub struct Use {
    name: &'static str,
    needs: &'static str,
    versions: Versions,
    is_change: bool,
    by: &'static [(&'static str, &'static str)],
    extras: &'static [&'static str],
    most_items: usize,
}

impl Use {
    /// `needs` is the ACL that a broker checks.
    pub const fn read(name: &'static str, needs: &'static str) -> Self {
        Self {
            name,
            needs,
            versions: Versions::new(0, OPEN),
            is_change: false,
            by: &[],
            extras: &[],
            most_items: usize::MAX,
        }
    }

    pub const fn change(name: &'static str, needs: &'static str) -> Self {
        Self { is_change: true, ..Self::read(name, needs) }
    }

    pub const fn versions(self, min: i16, max: i16) -> Self {
        Self { versions: Versions::new(min, max), ..self }
    }

    /// The lists that lead to an item's answer, each with the field that holds the next part of the item's key.
    /// An empty name is for a list of one.
    pub const fn by(self, by: &'static [(&'static str, &'static str)]) -> Self {
        Self { by, ..self }
    }

    /// Fields that only ask for more detail, and so can be left out of a version that lacks them.
    pub const fn extras(self, extras: &'static [&'static str]) -> Self {
        Self { extras, ..self }
    }

    /// For a change whose items each write up to this many records in the metadata log.
    pub const fn writing(self, records: usize) -> Self {
        Self { most_items: super::METADATA_RECORDS.div_ceil(records), ..self }
    }

    /// For a request with `validateOnly`.
    pub const fn dry(self) -> Self {
        Self { is_change: false, ..self }
    }

    pub fn speaks(&self) -> Speaks {
        let api = Api::by_name(self.name);
        Speaks {
            api: api.unwrap_or(&APIS[0]),
            versions: api.map_or(Versions::NONE, |api| api.versions.within(self.versions)),
        }
    }
}

/// One of the things that a request is about.
pub struct Item {
    pub key: Vec<String>,
    pub route: Route,
    pub value: Value,
}

impl Item {
    pub fn new(key: impl ToString, route: Route, value: Value) -> Self {
        Self { key: vec![key.to_string()], route, value }
    }

    pub fn partition(partition: &Partition, route: Route, value: Value) -> Self {
        Self { key: vec![partition.topic.to_string(), partition.index.to_string()], route, value }
    }
}

pub fn values(items: &[&Item]) -> Value {
    items.iter().map(|item| item.value.clone()).collect()
}

/// Nests partitions, which must be in order, under their topics.
pub fn by_topic(items: &[&Item], name: &str, list: &str) -> Value {
    items.chunk_by(|a, b| a.key[0] == b.key[0]).map(|run| json!({name: run[0].key[0], list: values(run)})).collect()
}

/// A reply's fields. One that its version lacks reads as empty, or as -1.
pub trait Fields {
    fn given(&self, name: &str) -> Option<String>;
    fn int(&self, name: &str) -> i64;
    fn list(&self, name: &str) -> &[Value];

    fn text(&self, name: &str) -> String {
        self.given(name).unwrap_or_default()
    }

    fn id(&self, name: &str) -> i32 {
        self.int(name) as i32
    }

    /// Kafka says "unknown" with a negative number.
    fn known(&self, name: &str) -> Option<i64> {
        Some(self.int(name)).filter(|&number| number >= 0)
    }

    fn ids(&self, name: &str) -> Vec<i32> {
        self.list(name).iter().filter_map(|id| Some(id.as_i64()? as i32)).collect()
    }

    fn check(&self) -> Result<(), Error>;
}

impl Fields for Value {
    fn given(&self, name: &str) -> Option<String> {
        self[name].as_str().map(String::from)
    }

    fn int(&self, name: &str) -> i64 {
        self[name].as_i64().unwrap_or(-1)
    }

    fn list(&self, name: &str) -> &[Value] {
        self[name].as_array().map_or(&[], Vec::as_slice)
    }

    fn check(&self) -> Result<(), Error> {
        Error::check(self["errorCode"].as_i64().unwrap_or(0) as i16, self["errorMessage"].as_str())
    }
}

impl Client {
    /// Asks about each item where it has to be asked, and gives the answers in the items' order.
    pub(crate) async fn each(
        &self,
        api: Use,
        items: Vec<Item>,
        body: &dyn Fn(&[&Item]) -> Value,
    ) -> Vec<Result<Value, Error>> {
        let call = Dynamic { api, items: &items, body };
        Box::pin(self.pursue(&call, (0..items.len()).collect())).await.into_values().collect()
    }

    pub(crate) async fn one(&self, api: Use, route: Route, body: Value) -> Result<Value, Error> {
        let item = Item { key: Vec::new(), route, value: body };
        self.each(api, vec![item], &|items| items[0].value.clone()).await.pop().unwrap_or(Err(Error::Missing))
    }

    /// Sends the same request to each of these brokers.
    pub(crate) async fn all(&self, api: Use, brokers: &[i32], body: Value) -> Answers<i32, Value> {
        let items = brokers.iter().map(|&id| Item { key: Vec::new(), route: Route::Node(id), value: Value::Null });
        brokers.iter().copied().zip(self.each(api, items.collect(), &|_| body.clone()).await).collect()
    }
}

struct Dynamic<'a> {
    api: Use,
    items: &'a [Item],
    body: &'a dyn Fn(&[&Item]) -> Value,
}

impl Asking for Dynamic<'_> {
    type Key = usize;
    type Output = Value;

    fn terms(&self) -> Terms {
        Terms { speaks: self.api.speaks(), needs: self.api.needs, waits: false, is_change: self.api.is_change }
    }

    fn route_of(&self, &index: &usize) -> Route {
        self.items[index].route.clone()
    }

    fn keys_per_request(&self, _: i16) -> usize {
        self.api.most_items
    }

    fn frame(&self, keys: &[usize], version: i16, correlation_id: i32, client: &Client) -> Result<Bytes, Error> {
        let api = self.api.speaks().api;
        let mut body = (self.body)(&Vec::from_iter(keys.iter().map(|&index| &self.items[index])));
        let has = |name: &str| api.request.iter().any(|field| field.name == name && field.versions.contains(version));
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|name, _| has(name) || !self.api.extras.contains(&name.as_str()));
            fields.extend(has("timeoutMs").then(|| ("timeoutMs".into(), client.timeout_ms().into())));
        }
        let frame = wire::encode(&Form::new(Kind::request(api, version), correlation_id, body));
        frame
            .map(Bytes::from)
            .map_err(|error| Error::Invalid(format!("it cannot be said in {} v{version}: {error}", api.name)))
    }

    fn answers(
        &self,
        keys: &[usize],
        reply: Bytes,
        kind: Kind,
        throttled: impl FnOnce(Duration),
    ) -> Result<Answers<usize, Value>, Error> {
        let body = Form::decode(&reply, kind.answered_by(&reply)).map_err(Error::Malformed)?.body;
        throttled(Duration::from_millis(body.int("throttleTimeMs").max(0) as u64));
        let mut found = HashMap::new();
        index(&body, self.api.by, Vec::new(), &mut found);
        let answer = |key: &[String]| {
            // An error higher up holds for all that would have been under it.
            let nearest = (0..=key.len()).rev().find_map(|depth| found.get(&key[..depth]));
            nearest.cloned().unwrap_or(Err(Error::Missing)).cloned()
        };
        Ok(keys.iter().map(|&index| (index, answer(&self.items[index].key))).collect())
    }
}

fn index<'a>(
    value: &'a Value,
    by: &[(&str, &str)],
    key: Vec<String>,
    found: &mut HashMap<Vec<String>, Result<&'a Value, Error>>,
) {
    let (Ok(()), [(list, field), deeper @ ..]) = (value.check(), by) else {
        found.insert(key, value.check().map(|()| value));
        return;
    };
    for entry in value.list(list) {
        let part = entry.get(field).map(|part| part.as_str().map_or_else(|| part.to_string(), String::from));
        index(entry, deeper, key.iter().cloned().chain(part).collect(), found);
    }
}
