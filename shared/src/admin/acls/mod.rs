//! ACLs: their bindings, and the filters that list them.

mod access;
mod changes;
mod file;
mod presets;
mod slips;
mod words;

use std::{collections::BTreeSet, fmt};

pub use access::{Question, Verdict, decide, decide_on, takes_networks};
pub use changes::{CreateAcls, DeleteAcls};
pub use file::{import_bindings, read_bindings, write_bindings};
use kafka_protocol::messages::{DescribeAclsRequest, DescribeAclsResponse};
pub use presets::Preset;
use serde::{Deserialize, Serialize};
pub use words::{Ability, EVERYBODY, abilities, writers};

use crate::{
    client::{Answers, Call, Client, Error, Route, text},
    schema::{ErrorCode, Operation, PatternType, Permission, ResourceType},
};

/// The one name that the cluster resource has.
pub const CLUSTER_NAME: &str = "kafka-cluster";

/// One ACL: who may, or may not, do what to which resources.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Binding {
    pub principal: String,
    pub resource_type: ResourceType,
    pub resource_name: String,
    pub pattern_type: PatternType,
    pub operation: Operation,
    pub permission: Permission,
    pub host: String,
}

/// `None` matches everything. `*` and `User:*` are values like any other, and match only themselves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    pub principal: Option<String>,
    pub resource_type: ResourceType,
    pub resource_name: Option<String>,
    pub pattern_type: PatternType,
    pub operation: Operation,
    pub permission: Permission,
    pub host: Option<String>,
}

impl Filter {
    /// Matches every ACL.
    pub const ALL: Self = Self {
        principal: None,
        resource_type: ResourceType::ANY,
        resource_name: None,
        pattern_type: PatternType::ANY,
        operation: Operation::ANY,
        permission: Permission::ANY,
        host: None,
    };
}

impl Binding {
    /// Whether it is about this resource, by its name, a prefix or the wildcard.
    pub fn covers(&self, resource_type: ResourceType, name: &str) -> bool {
        self.resource_type == resource_type
            && match self.pattern_type {
                PatternType::PREFIXED => name.starts_with(&self.resource_name),
                _ => self.resource_name == name || self.resource_name == "*",
            }
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { principal, resource_type, resource_name, pattern_type, operation, permission, host } = self;
        let prefix = if *pattern_type == PatternType::PREFIXED { "prefix " } else { "" };
        let host = if host == "*" { "any host" } else { host };
        write!(f, "{permission} {principal} to {operation} {resource_type} {prefix}{resource_name} from {host}")
    }
}

/// The ACLs that the filter matches.
pub async fn list(client: &Client, filter: &Filter) -> Result<BTreeSet<Binding>, Error> {
    client.run_one(&Describe(filter), ()).await
}

/// As [`list`], where a cluster without an authorizer has none.
pub(crate) async fn in_force(client: &Client, filter: &Filter) -> Result<BTreeSet<Binding>, Error> {
    match list(client, filter).await {
        Err(error) if error.code() == Some(ErrorCode::SECURITY_DISABLED) => Ok(BTreeSet::new()),
        listed => listed,
    }
}

/// The bindings that hold for one resource, by its name, a prefix or the wildcard.
pub async fn covering(client: &Client, resource_type: ResourceType, name: &str) -> Result<BTreeSet<Binding>, Error> {
    list(
        client,
        &Filter { resource_type, resource_name: Some(name.into()), pattern_type: PatternType::MATCH, ..Filter::ALL },
    )
    .await
}

pub(super) struct Describe<'a>(&'a Filter);

impl Call for Describe<'_> {
    type Key = ();
    type Output = BTreeSet<Binding>;
    type Request = DescribeAclsRequest;
    const NEEDS: &'static str = "Describe on the cluster";

    fn route(&self, (): &()) -> Route {
        Route::Any
    }

    fn request(&self, _: &[()], _: i16, _: &Client) -> DescribeAclsRequest {
        DescribeAclsRequest::default()
            .with_resource_type_filter(self.0.resource_type.0)
            .with_resource_name_filter(self.0.resource_name.as_deref().map(text))
            .with_pattern_type_filter(self.0.pattern_type.0)
            .with_principal_filter(self.0.principal.as_deref().map(text))
            .with_host_filter(self.0.host.as_deref().map(text))
            .with_operation(self.0.operation.0)
            .with_permission_type(self.0.permission.0)
    }

    fn read(&self, _: &[()], reply: DescribeAclsResponse, _: i16) -> Result<Answers<(), Self::Output>, Error> {
        Error::check(reply.error_code, reply.error_message.as_deref())?;
        let bindings = reply.resources.iter().flat_map(|resource| {
            resource.acls.iter().map(|acl| Binding {
                principal: acl.principal.to_string(),
                resource_type: ResourceType(resource.resource_type),
                resource_name: resource.resource_name.to_string(),
                pattern_type: PatternType(resource.pattern_type),
                operation: Operation(acl.operation),
                permission: Permission(acl.permission_type),
                host: acl.host.to_string(),
            })
        });
        Ok([((), Ok(bindings.collect()))].into())
    }
}
