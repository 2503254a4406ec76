//! `kwire acls`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};
use kwire_shared::{
    admin::acls::{self, Binding, CLUSTER_NAME, CreateAcls, DeleteAcls, Filter, import_bindings},
    report::{Acl, Read},
    schema::{Operation, PatternType, Permission, ResourceType},
};

use super::{
    Finished, Stop,
    change::Changing,
    output::{WARN, cell, out, remark, report, table},
    target::Reading,
    values,
};

#[derive(Subcommand)]
pub enum Acls {
    /// List ACLs. For a resource, these are all that hold for it: by its name, a prefix or the wildcard
    #[command(after_help = "Example:\n  kwire acls list --topic orders --bootstrap localhost:9092")]
    List {
        /// Such as User:alice
        #[arg(long)]
        principal: Option<String>,
        #[command(flatten)]
        resource: Resource,
        #[command(flatten)]
        reading: Reading,
    },
    /// Add ACLs
    #[command(
        after_help = "Example:\n  kwire acls add --principal User:billing --operation Read,Describe --topic payments. --prefixed"
    )]
    Add(Named),
    /// Remove exactly these ACLs
    #[command(after_help = "Example:\n  kwire acls remove --principal User:billing --operation Read --group billing")]
    Remove(Named),
}

#[derive(Args)]
#[group(id = "resource", multiple = false)]
pub struct Resource {
    /// On this topic, or '*' for all
    #[arg(long, value_name = "NAME")]
    topic: Option<String>,
    /// On this group, or '*' for all
    #[arg(long, value_name = "ID")]
    group: Option<String>,
    /// On this transactional id, or '*' for all
    #[arg(long, value_name = "ID")]
    transactional_id: Option<String>,
    /// On the cluster itself
    #[arg(long)]
    on_cluster: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true))]
pub struct Named {
    /// Such as User:alice
    #[arg(long, group = "source", requires_all = ["operation", "resource"])]
    principal: Option<String>,
    /// Such as Read,Describe
    #[arg(long, value_delimiter = ',', value_parser = operation)]
    operation: Vec<Operation>,
    #[command(flatten)]
    resource: Resource,
    /// The name is a prefix
    #[arg(long)]
    prefixed: bool,
    /// Deny, in place of Allow
    #[arg(long)]
    deny: bool,
    /// Only from this IP address
    #[arg(long, default_value = "*")]
    host: String,
    /// Those in a file: the page's CSV or JSON, or what kafka-acls lists
    #[arg(long, short, value_name = "FILE", group = "source")]
    #[arg(conflicts_with_all = ["operation", "resource", "prefixed", "deny", "host"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    changing: Changing,
}

fn operation(name: &str) -> Result<Operation, String> {
    let known = Operation::by_name(&name.trim().replace(['_', '-'], "")).filter(|it| *it != Operation::ANY);
    known.ok_or_else(|| {
        format!("expected {}", Vec::from_iter(Operation::NAMES[1..].iter().map(|(_, name)| *name)).join(", "))
    })
}

impl Resource {
    fn named(&self) -> Option<(ResourceType, String)> {
        let cluster = self.on_cluster.then(|| CLUSTER_NAME.to_owned());
        let kinds = [
            (ResourceType::TOPIC, &self.topic),
            (ResourceType::GROUP, &self.group),
            (ResourceType::TRANSACTIONAL_ID, &self.transactional_id),
            (ResourceType::CLUSTER, &cluster),
        ];
        kinds.into_iter().find_map(|(kind, name)| Some((kind, name.clone()?)))
    }
}

impl Named {
    fn bindings(&self) -> Result<Vec<Binding>, Stop> {
        if let Some(path) = &self.file {
            let imported = import_bindings(&values::text_of(path)?).map_err(Stop::about(&path.to_string_lossy()))?;
            imported.notes.iter().for_each(|note| remark(note));
            return Ok(imported.value);
        }
        let (resource_type, name) =
            self.resource.named().ok_or_else(|| Stop::Usage("name a resource, as with --topic".into()))?;
        let binding = |&operation: &Operation| Binding {
            principal: self.principal.clone().unwrap_or_default(),
            resource_type,
            resource_name: name.clone(),
            pattern_type: if self.prefixed { PatternType::PREFIXED } else { PatternType::LITERAL },
            operation,
            permission: if self.deny { Permission::DENY } else { Permission::ALLOW },
            host: self.host.clone(),
        };
        Ok(self.operation.iter().map(binding).collect())
    }
}

impl Acls {
    pub async fn run(self) -> Finished {
        match self {
            Self::List { principal, resource, reading } => {
                let mut filter = Filter { principal, ..Filter::ALL };
                if let Some((resource_type, name)) = resource.named() {
                    filter =
                        Filter { resource_type, resource_name: Some(name), pattern_type: PatternType::MATCH, ..filter };
                }
                let found = acls::list(&reading.target.open().await?.reader(), &filter).await?;
                report(Read::whole(found.into_iter().map(Acl::from).collect()), reading.json, "acls", print)
            }
            Self::Add(named) if named.file.is_some() => named.changing.run(CreateAcls::new(named.bindings()?)).await,
            Self::Add(named) => named.changing.run(CreateAcls::typed(named.bindings()?)).await,
            Self::Remove(named) => named.changing.run(DeleteAcls::exactly(named.bindings()?)).await,
        }
    }
}

fn print(acls: Vec<Acl>) -> std::io::Result<()> {
    let row = |it: &Acl| {
        let permission = cell(&it.permission).styled_if(it.permission == "Deny", WARN);
        [
            cell(&it.principal),
            permission,
            cell(&it.operation),
            cell(&it.resource),
            cell(&it.name),
            cell(&it.pattern),
            cell(&it.host),
        ]
    };
    table(
        &mut out(),
        ["PRINCIPAL", "PERMISSION", "OPERATION", "RESOURCE", "NAME", "PATTERN", "HOST"],
        acls.iter().map(row),
    )
}
