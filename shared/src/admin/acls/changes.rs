//! The plans that create and delete ACLs.

use std::collections::BTreeSet;

use kafka_protocol::messages::{
    CreateAclsRequest, CreateAclsResponse, DeleteAclsRequest, DeleteAclsResponse, create_acls_request::AclCreation,
    delete_acls_request::DeleteAclsFilter,
};
use serde::{Deserialize, Serialize};

use super::{Binding, CLUSTER_NAME, Filter, access::as_java_writes, list, slips, takes_networks};
use crate::{
    admin::{
        Change, Needs, Step,
        command::{self, Command},
        plan::{Draft, Item, Operation, invalid},
    },
    client::{Answers, Call, Client, Error, METADATA_RECORDS, Route, Target, text},
    schema::{ApiKey, Operation as Acl, PatternType, Permission, ResourceType},
    units::plural,
};

/// The change that creates ACLs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CreateAcls {
    bindings: BTreeSet<Binding>,
    #[serde(default)]
    copy: Option<(String, String)>,
    #[serde(skip)]
    is_typed: bool,
}

/// Deletes the bindings that were previewed, each by an exact filter, so that no other can go with them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeleteAcls {
    filter: Option<Filter>,
    bindings: BTreeSet<Binding>,
}

impl CreateAcls {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::CreateAcls).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// Takes them as they are, as a restore or an import must. One that can never match has to be confirmed.
    pub fn new(bindings: impl IntoIterator<Item = Binding>) -> Self {
        Self { bindings: bindings.into_iter().collect(), copy: None, is_typed: false }
    }

    /// For what somebody has just typed: an address is written as brokers write it, and what can never match is refused.
    pub fn typed(bindings: impl IntoIterator<Item = Binding>) -> Self {
        let tidy = |it: Binding| Binding { host: it.host.parse().map_or(it.host.clone(), as_java_writes), ..it };
        Self { is_typed: true, ..Self::new(bindings.into_iter().map(tidy)) }
    }

    /// Gives one principal all that another has, denials too.
    pub fn copy(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { copy: Some((from.into(), to.into())), ..Self::new([]) }
    }
}

impl DeleteAcls {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::DeleteAcls).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// All that the filter matches at the preview.
    pub fn matching(filter: Filter) -> Self {
        Self { filter: Some(filter), bindings: BTreeSet::new() }
    }

    /// These, and no others.
    pub fn exactly(bindings: impl IntoIterator<Item = Binding>) -> Self {
        Self { filter: None, bindings: bindings.into_iter().collect() }
    }
}

impl Operation for CreateAcls {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        if let Some((from, to)) = self.copy.take() {
            self.bindings.extend(super::presets::copied(client, &from, &to).await?);
        }
        self.bindings.iter().try_for_each(check)?;
        if self.bindings.is_empty() {
            return Err(Error::Invalid("choose at least one operation".into()));
        }
        let existing = list(client, &Filter::ALL).await?;
        let step =
            |binding| Step::new(binding, if existing.contains(binding) { "present" } else { "absent" }, "present");
        let mut draft = Draft::default();
        if self.bindings.iter().any(|binding| binding.permission == Permission::DENY) {
            draft.warn("A deny outranks every allow, for all but super users.");
        }
        let takes_networks = takes_networks(&client.uncapped().negotiated(Target::Any).await?.supported);
        for binding in &self.bindings {
            let slip = match slips::never_matches(binding, takes_networks) {
                Some(slip) if self.is_typed => return invalid(slip),
                slip => slip.or_else(|| slips::is_unlikely(binding)),
            };
            if let Some(slip) = slip {
                draft.warn(format!("This may never match: {slip}."));
                draft.confirmation = Some("as written".into());
            }
        }
        let added: Vec<_> = self.bindings.difference(&existing).cloned().collect();
        Ok(Draft {
            title: format!("Create {}", plural(self.bindings.len(), "ACL")),
            steps: self.bindings.iter().map(step).collect(),
            command: commands(&self.bindings, &["add"]),
            inverse: (!added.is_empty()).then(|| DeleteAcls::exactly(added).into()),
            ..draft
        })
    }

    fn items(&self) -> Vec<Item> {
        self.bindings.iter().map(Item::named).collect()
    }

    fn only(&self, keep: &dyn Fn(&Item) -> bool) -> Option<Change> {
        Some(Self::new(kept(&self.bindings, keep)).into())
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        client.run(self, self.bindings.clone()).await.into_values().collect()
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        presence(client, &self.bindings).await
    }
}

impl Operation for DeleteAcls {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let found = list(client, self.filter.as_ref().unwrap_or(&Filter::ALL)).await?;
        self.bindings = if self.filter.is_some() { found } else { &self.bindings & &found };
        if self.bindings.is_empty() {
            return Ok(Draft::nothing("no ACL matches"));
        }
        let count = plural(self.bindings.len(), "ACL");
        Ok(Draft {
            title: format!("Delete {count}"),
            steps: self.bindings.iter().map(|binding| Step::new(binding, "present", "absent")).collect(),
            warnings: Vec::new(),
            confirmation: (self.bindings.len() > 1).then_some(count),
            command: commands(&self.bindings, &["remove", "force"]),
            inverse: Some(CreateAcls::new(self.bindings.clone()).into()),
            ..Draft::default()
        })
    }

    fn items(&self) -> Vec<Item> {
        self.bindings.iter().map(Item::named).collect()
    }

    fn only(&self, keep: &dyn Fn(&Item) -> bool) -> Option<Change> {
        Some(Self::exactly(kept(&self.bindings, keep)).into())
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        client.run(self, self.bindings.clone()).await.into_values().collect()
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(presence(client, &self.bindings).await?.into_iter().map(|present| !present).collect())
    }
}

fn kept(bindings: &BTreeSet<Binding>, keep: &dyn Fn(&Item) -> bool) -> Vec<Binding> {
    bindings.iter().filter(|binding| keep(&Item::named(binding))).cloned().collect()
}

async fn presence(client: &Client, bindings: &BTreeSet<Binding>) -> Result<Vec<bool>, Error> {
    let existing = list(client, &Filter::ALL).await?;
    Ok(bindings.iter().map(|binding| existing.contains(binding)).collect())
}

pub(super) fn check(binding: &Binding) -> Result<(), Error> {
    let Binding { principal, resource_name, host, .. } = binding;
    let problem = if principal.split_once(':').is_none_or(|(kind, name)| kind.is_empty() || name.is_empty()) {
        format!("a principal has a type and a name, as in User:alice, and {principal:?} does not")
    } else if resource_name.is_empty() {
        "the resource needs a name, or * for all".into()
    } else if binding.resource_type == ResourceType::CLUSTER && resource_name != CLUSTER_NAME {
        format!("the cluster resource is always called {CLUSTER_NAME}")
    } else if binding.pattern_type == PatternType::PREFIXED && resource_name.ends_with('*') {
        "a prefix takes no *: it would match only names that have one there".into()
    } else if host != "*" && host.split('/').next().is_none_or(|ip| ip.parse::<std::net::IpAddr>().is_err()) {
        format!("brokers compare the host with the client's IP address, so {host:?} would never match")
    } else {
        return Ok(());
    };
    Err(Error::Invalid(problem))
}

fn commands(bindings: &BTreeSet<Binding>, flags: &[&str]) -> String {
    let command = |binding: &Binding| {
        let verb = binding.permission.to_string().to_lowercase();
        let command = (flags.iter().fold(Command::new("kafka-acls"), |command, flag| command.flag(flag)))
            .option(&format!("{verb}-principal"), &binding.principal)
            .option(&format!("{verb}-host"), &binding.host)
            .option("operation", binding.operation)
            .option("resource-pattern-type", binding.pattern_type.to_string().to_lowercase());
        let name = &binding.resource_name;
        match binding.resource_type {
            ResourceType::CLUSTER => command.flag("cluster"),
            ResourceType::TRANSACTIONAL_ID => command.option("transactional-id", name),
            ResourceType::DELEGATION_TOKEN => command.option("delegation-token", name),
            ResourceType::USER => command.option("user-principal", name),
            ResourceType::GROUP => command.option("group", name),
            _ => command.option("topic", name),
        }
    };
    command::lines(bindings.iter().map(command))
}

impl Call for CreateAcls {
    type Key = Binding;
    type Output = ();
    type Request = CreateAclsRequest;
    const NEEDS: &'static str = "Alter on the cluster";

    fn batch_size(&self, _: i16) -> usize {
        METADATA_RECORDS
    }

    fn route(&self, _: &Binding) -> Route {
        Route::Any
    }

    fn request(&self, bindings: &[Binding], _: i16, _: &Client) -> CreateAclsRequest {
        let creations = bindings.iter().map(|binding| {
            AclCreation::default()
                .with_resource_type(binding.resource_type.0)
                .with_resource_name(text(&binding.resource_name))
                .with_resource_pattern_type(binding.pattern_type.0)
                .with_principal(text(&binding.principal))
                .with_host(text(&binding.host))
                .with_operation(binding.operation.0)
                .with_permission_type(binding.permission.0)
        });
        CreateAclsRequest::default().with_creations(creations.collect())
    }

    fn read(&self, bindings: &[Binding], reply: CreateAclsResponse, _: i16) -> Result<Answers<Binding, ()>, Error> {
        let results = reply.results.iter().map(|it| Error::check(it.error_code, it.error_message.as_deref()));
        Ok(bindings.iter().cloned().zip(results).collect())
    }
}

impl Call for DeleteAcls {
    type Key = Binding;
    type Output = ();
    type Request = DeleteAclsRequest;
    const NEEDS: &'static str = "Alter on the cluster";

    fn batch_size(&self, _: i16) -> usize {
        METADATA_RECORDS
    }

    fn route(&self, _: &Binding) -> Route {
        Route::Any
    }

    fn request(&self, bindings: &[Binding], _: i16, _: &Client) -> DeleteAclsRequest {
        let filters = bindings.iter().map(|binding| {
            DeleteAclsFilter::default()
                .with_resource_type_filter(binding.resource_type.0)
                .with_resource_name_filter(Some(text(&binding.resource_name)))
                .with_pattern_type_filter(binding.pattern_type.0)
                .with_principal_filter(Some(text(&binding.principal)))
                .with_host_filter(Some(text(&binding.host)))
                .with_operation(binding.operation.0)
                .with_permission_type(binding.permission.0)
        });
        DeleteAclsRequest::default().with_filters(filters.collect())
    }

    fn read(&self, bindings: &[Binding], reply: DeleteAclsResponse, _: i16) -> Result<Answers<Binding, ()>, Error> {
        let results = reply.filter_results.iter().map(|result| {
            Error::check(result.error_code, result.error_message.as_deref())?;
            result.matching_acls.iter().try_for_each(|it| Error::check(it.error_code, it.error_message.as_deref()))
        });
        Ok(bindings.iter().cloned().zip(results).collect())
    }
}
