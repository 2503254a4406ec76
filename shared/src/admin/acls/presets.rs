//! The ACLs that a producer or a consumer needs.

use super::{Binding, Filter, list};
use crate::{
    admin::plan::invalid,
    client::{Client, Error},
    schema::{Operation, PatternType, Permission, ResourceType},
};

/// What a kind of client needs. A name that ends in `*` is a prefix.
#[derive(Clone, Debug, PartialEq)]
pub enum Preset {
    Producer { topic: String },
    Consumer { topic: String, group: String },
    Transactional { topic: String, transactional_id: String },
}

impl Preset {
    /// The ACLs that such a client needs.
    pub fn bindings(&self, principal: &str, host: &str) -> Vec<Binding> {
        use Operation as Op;
        let producing: &[Op] = &[Op::WRITE, Op::DESCRIBE, Op::CREATE];
        let grants: Vec<(ResourceType, &String, &[Op])> = match self {
            Self::Producer { topic } => vec![(ResourceType::TOPIC, topic, producing)],
            Self::Consumer { topic, group } => {
                vec![(ResourceType::TOPIC, topic, &[Op::READ, Op::DESCRIBE]), (ResourceType::GROUP, group, &[Op::READ])]
            }
            Self::Transactional { topic, transactional_id } => vec![
                (ResourceType::TOPIC, topic, producing),
                (ResourceType::TRANSACTIONAL_ID, transactional_id, &[Op::WRITE, Op::DESCRIBE]),
            ],
        };
        let bindings = grants.into_iter().flat_map(|(resource_type, name, operations)| {
            let prefix = name.strip_suffix('*').filter(|prefix| !prefix.is_empty());
            operations.iter().map(move |&operation| Binding {
                principal: principal.into(),
                resource_type,
                resource_name: prefix.unwrap_or(name).into(),
                pattern_type: if prefix.is_some() { PatternType::PREFIXED } else { PatternType::LITERAL },
                operation,
                permission: Permission::ALLOW,
                host: host.into(),
            })
        });
        bindings.collect()
    }
}

/// One principal's bindings, made out to another.
pub(super) async fn copied(client: &Client, from: &str, to: &str) -> Result<Vec<Binding>, Error> {
    let theirs = list(client, &Filter { principal: Some(from.into()), ..Filter::ALL }).await?;
    if theirs.is_empty() {
        return invalid(format!("{from} has no ACLs"));
    }
    Ok(theirs.into_iter().map(|binding| Binding { principal: to.into(), ..binding }).collect())
}
