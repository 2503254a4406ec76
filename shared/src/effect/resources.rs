//! What a request names: topics, groups, principals and the like. Never a value or a record.

use std::{collections::BTreeSet, fmt};

use crate::{
    schema::{ConfigResource, Entity, ResourceType},
    wire::{self, Encoding, Item, Kind},
};

/// One more than this many are kept, so that a caller can tell that there were too many.
pub const MAX_RESOURCES: usize = 10_000;

/// One thing that a request names. It prints as `topic:orders`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Resource {
    /// Such as `topic`, `group`, `principal` or `config`. A quota's entity has whatever kind the request gives it.
    pub kind: String,
    /// Its first 300 characters.
    pub name: String,
}

impl Resource {
    /// A topic whose name was found by its id.
    pub fn topic(name: impl Into<String>) -> Self {
        Self { kind: "topic".into(), name: name.into() }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind, self.name)
    }
}

/// All that one request names.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Touched {
    pub resources: BTreeSet<Resource>,
    /// Topics that it gives only by id.
    pub topic_ids: Vec<[u8; 16]>,
    /// Whether it has `validateOnly` set.
    pub is_dry_run: bool,
}

/// Of a broken request, it gives what comes before the fault.
pub fn touched(request: &[u8], kind: Kind) -> Touched {
    let mut reader = Reader {
        request,
        api: kind.api.name,
        touched: Touched::default(),
        resource_type: 0,
        entity_type: String::new(),
    };
    let _ = wire::visit(request, kind, |item| reader.read(item));
    reader.touched
}

struct Reader<'a> {
    request: &'a [u8],
    api: &'static str,
    touched: Touched,
    /// The latest of each, which says what kind of thing the next name is.
    resource_type: i8,
    entity_type: String,
}

impl Reader<'_> {
    fn read(&mut self, item: Item) {
        let is_null_text = item.is_null() && item.encoding == Encoding::String;
        if is_null_text || matches!(item.encoding, Encoding::Array | Encoding::Struct) {
            return;
        }
        match item.name() {
            "validateOnly" => self.touched.is_dry_run = item.number != 0,
            "resourceType" | "resourceTypeFilter" => self.resource_type = item.number as i8,
            "entityType" => self.entity_type = format!("{:.20}", item.text(self.request)),
            "topicId" if self.touched.topic_ids.len() <= MAX_RESOURCES => {
                let id = <[u8; 16]>::try_from(&self.request[item.contents()]).ok();
                self.touched.topic_ids.extend(id.filter(|id| *id != [0; 16]));
            }
            _ => {}
        }
        if let Some(kind) = self.kind_named_by(item).filter(|_| self.touched.resources.len() <= MAX_RESOURCES) {
            self.touched.resources.insert(Resource { kind, name: format!("{:.300}", item.text(self.request)) });
        }
    }

    fn kind_named_by(&self, item: Item) -> Option<String> {
        let is_about_configs = self.api.ends_with("Configs");
        Some(match (item.field().and_then(|field| field.entity), item.name()) {
            (_, "entityType") => "quota".into(),
            (_, "entityName") => self.entity_type.clone(),
            (_, "resourceName") if is_about_configs => ConfigResource(self.resource_type).to_string().to_lowercase(),
            (_, "resourceName" | "resourceNameFilter") => ResourceType(self.resource_type).to_string().to_lowercase(),
            (_, "principal" | "principalFilter" | "principalName" | "ownerPrincipalName") => "principal".into(),
            (_, "feature") => "feature".into(),
            (_, "voterId" | "controllerId") => "node".into(),
            (Some(Entity::Topic), _) => "topic".into(),
            (Some(Entity::Group), _) => "group".into(),
            (Some(Entity::Transaction), _) => "transactionalid".into(),
            (Some(Entity::Broker), _) => "broker".into(),
            (None, "name") if self.api == "AlterUserScramCredentials" => "user".into(),
            (None, "name") if is_about_configs || self.api == "CreateTopics" => "config".into(),
            _ => return None,
        })
    }
}
