use kwire_shared::{
    admin::acls::{self, Binding, CLUSTER_NAME, CreateAcls, DeleteAcls, Filter},
    schema::{ApiKey, ErrorCode, Operation, PatternType, Permission, ResourceType},
};
use leptos::prelude::*;

use crate::{
    cluster::Cluster,
    components::{
        ChangeButton, Heading,
        cell::Cell,
        form::{Form, Input, Values},
        table::{Column, Row, Table},
        trouble::problem,
    },
    query::Query,
};

pub fn page(cluster: Cluster) -> AnyView {
    let bindings = Query::new(cluster, "List ACLs", async |client| acls::list(&client, &Filter::ALL).await);
    let obstacle = move |api: ApiKey| {
        Memo::new(move |_| match bindings.state.error.get().and_then(|error| error.code()) {
            Some(ErrorCode::SECURITY_DISABLED) => Some("This cluster has no authorizer".into()),
            _ => cluster.obstacle(api, cluster.missing_acl(Operation::ALTER)),
        })
    };
    let (to_create, to_delete) = (obstacle(ApiKey::CreateAcls), obstacle(ApiKey::DeleteAcls));
    let row = move |binding: &Binding| {
        let Binding { principal, resource_type, resource_name, pattern_type, operation, permission, host } = binding;
        Row::new(
            format!("{binding:?}"),
            vec![
                Cell::text(principal).class("strong"),
                Cell::badge(permission, if *permission == Permission::ALLOW { "good" } else { "bad" }),
                Cell::text(operation),
                Cell::text(resource_type),
                Cell::mono(resource_name),
                Cell::text(pattern_type),
                Cell::mono(host),
                if to_delete.read().is_none() {
                    Cell::change("Delete", DeleteAcls::exactly([binding.clone()]))
                } else {
                    Cell::default()
                },
            ],
        )
    };
    let columns = vec![
        Column::wide("Principal"),
        Column::text("Permission", 7),
        Column::text("Operation", 9),
        Column::text("Resource", 9),
        Column::wide("Name"),
        Column::text("Pattern", 6),
        Column::text("Host", 8),
        Column::text("Action", 6),
    ];
    let rows = Signal::derive(move || Some(bindings.get()?.iter().map(row).collect()));
    view! {
        <Heading title="ACLs">
            <ChangeButton cluster label="Delete by filter" class="danger" obstacle=to_delete form=delete />
            <ChangeButton cluster label="Create ACL" class="primary" obstacle=to_create form=create />
        </Heading>
        {problem(bindings.state)}
        <Table noun="ACL" columns rows empty="There are no ACLs." from=vec![bindings.state] />
    }
    .into_any()
}

/// The names from a code on: the lowest codes are only for filters.
fn names(all: &[(i8, &str)], from: i8) -> Vec<String> {
    all.iter().filter(|(code, _)| *code >= from).map(|(_, name)| (*name).to_owned()).collect()
}

/// What both forms ask, as a filter.
fn filter(values: &Values) -> Filter {
    Filter {
        principal: values.given("Principal"),
        resource_type: ResourceType::by_name(&values.text("Resource")).unwrap_or(ResourceType::ANY),
        resource_name: values.given("Name"),
        pattern_type: PatternType::by_name(&values.text("Pattern")).unwrap_or(PatternType::ANY),
        operation: Operation::by_name(&values.text("Operation")).unwrap_or(Operation::ANY),
        permission: Permission::by_name(&values.text("Permission")).unwrap_or(Permission::ANY),
        host: values.given("Host"),
    }
}

fn create() -> Form {
    let inputs = vec![
        Input::line("Principal", "User:", "User:alice, or User:* for everybody."),
        Input::one_of("Permission", names(Permission::NAMES, Permission::DENY.0), Permission::ALLOW, ""),
        Input::some_of("Operations", names(Operation::NAMES, Operation::ALL.0)),
        Input::one_of("Resource", names(ResourceType::NAMES, ResourceType::TOPIC.0), ResourceType::TOPIC, ""),
        Input::line("Name", "", "A name or a prefix, or * for all. The cluster needs none."),
        Input::one_of("Pattern", names(PatternType::NAMES, PatternType::LITERAL.0), PatternType::LITERAL, ""),
        Input::line("Host", "*", "An IP address, or * for any."),
    ];
    Form::new("Create an ACL", inputs, |values| {
        let Filter { resource_type, resource_name, pattern_type, permission, .. } = filter(values);
        let unnamed = if resource_type == ResourceType::CLUSTER { CLUSTER_NAME } else { "" };
        let resource_name = resource_name.unwrap_or_else(|| unnamed.into());
        let binding = |operation| {
            let (principal, host, resource_name) =
                (values.text("Principal"), values.text("Host"), resource_name.clone());
            Binding { principal, resource_type, resource_name, pattern_type, operation, permission, host }
        };
        Ok(CreateAcls::new(values.text("Operations").split(' ').filter_map(Operation::by_name).map(binding)))
    })
}

fn delete() -> Form {
    let any = |label, all, hint| Input::one_of(label, names(all, 0), "Any", hint);
    let inputs = vec![
        Input::line("Principal", "", "Empty matches all. User:* matches only that wildcard."),
        any("Permission", Permission::NAMES, ""),
        any("Operation", Operation::NAMES, ""),
        any("Resource", ResourceType::NAMES, ""),
        Input::line("Name", "", "Empty matches all. * matches only that wildcard."),
        any("Pattern", PatternType::NAMES, "Match also finds the wildcards and prefixes that cover the name."),
        Input::line("Host", "", "Empty matches all."),
    ];
    Form::new("Delete ACLs by filter", inputs, |values| Ok(DeleteAcls::matching(filter(values))))
}
