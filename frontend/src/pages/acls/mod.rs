mod check;
mod forms;

use std::collections::{BTreeMap, BTreeSet};

use kwire_shared::{
    admin::acls::{self, Binding, DeleteAcls, Filter},
    schema::{ApiKey, ErrorCode, Operation, PatternType, Permission},
    units::some_of,
};
use leptos::prelude::*;

use crate::{
    cluster::Cluster,
    components::{
        ChangeButton, Heading,
        cell::Cell,
        sections,
        table::{Column, Row, Table, listing},
        trouble::problem,
    },
    query::Query,
    router,
};

type Bindings = Query<BTreeSet<Binding>>;

pub fn page(cluster: Cluster) -> AnyView {
    let bindings = Query::new(cluster, "List ACLs", async |client| acls::list(&client, &Filter::ALL).await);
    let (to_create, to_delete) = (obstacle(bindings, ApiKey::CreateAcls), obstacle(bindings, ApiKey::DeleteAcls));
    let show = move |tab| match tab {
        "Bindings" => table(bindings),
        "By principal" => grouped(bindings, ["Principal", "Resources"], |it| it.principal.clone(), resource),
        "By resource" => grouped(bindings, ["Resource", "Principals"], resource, |it| it.principal.clone()),
        _ => check::section(bindings),
    };
    view! {
        <Heading title="ACLs">
            <ChangeButton cluster label="Delete by filter" class="danger" obstacle=to_delete form=forms::delete />
            <ChangeButton cluster label="Import ACLs" obstacle=to_create form=forms::import />
            <ChangeButton cluster label="Copy ACLs" obstacle=to_create form=|| forms::copy("User:") />
            <ChangeButton cluster label="Grant a preset" obstacle=to_create form=forms::preset />
            <ChangeButton cluster label="Create ACL" class="primary" obstacle=to_create form=forms::create />
        </Heading>
        {sections(&["Bindings", "By principal", "By resource", "Check access"], show)}
    }
    .into_any()
}

fn obstacle(bindings: Bindings, api: ApiKey) -> Memo<Option<String>> {
    let cluster = bindings.state.cluster;
    Memo::new(move |_| match bindings.state.error.get().and_then(|error| error.code()) {
        Some(ErrorCode::SECURITY_DISABLED) => Some("This cluster has no authorizer".into()),
        _ => cluster.obstacle(api, cluster.missing_acl(Operation::ALTER)),
    })
}

pub fn table(bindings: Bindings) -> AnyView {
    let to_delete = obstacle(bindings, ApiKey::DeleteAcls);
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
                Cell::change("Delete", DeleteAcls::exactly([binding.clone()])).unless(to_delete.get()),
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
        Column::aside("Action", 6),
    ];
    let rows = Signal::derive(move || Some(bindings.get()?.iter().map(row).collect()));
    view! { {problem(bindings.state)} <Table noun="ACL" columns rows empty="There are no ACLs." from=vec![bindings.state] /> }.into_any()
}

fn resource(Binding { resource_type, resource_name: name, pattern_type, .. }: &Binding) -> String {
    match *pattern_type {
        PatternType::PREFIXED => format!("{resource_type} {name}*"),
        _ if name != "*" && name.ends_with('*') => format!("{resource_type} {name} literal"),
        _ => format!("{resource_type} {name}"),
    }
}

fn grouped(
    bindings: Bindings,
    labels: [&'static str; 2],
    by: fn(&Binding) -> String,
    other: fn(&Binding) -> String,
) -> AnyView {
    let columns = vec![
        Column::wide(labels[0]),
        Column::wide(labels[1]),
        Column::wide("Operations"),
        Column::number("Allows", 6),
        Column::number("Denies", 6),
    ];
    let noun = if labels[0] == "Principal" { "principal" } else { "resource" };
    listing(bindings, noun, "There are no ACLs.", columns, move |all| {
        let mut groups = BTreeMap::<String, Vec<&Binding>>::new();
        all.iter().for_each(|binding| groups.entry(by(binding)).or_default().push(binding));
        let row = |(name, run): (String, Vec<&Binding>)| {
            let count = |permission| Cell::count(run.iter().filter(|it| it.permission == permission).count());
            Row::new(
                &name,
                vec![
                    Cell::link(
                        &name,
                        router::with_param(bindings.state.cluster.href(&["acls"]), "q", name.trim_end_matches('*')),
                    ),
                    Cell::text(some_of(BTreeSet::from_iter(run.iter().map(|it| other(it))))),
                    Cell::text(some_of(BTreeSet::from_iter(run.iter().map(|it| it.operation)))),
                    count(Permission::ALLOW),
                    count(Permission::DENY),
                ],
            )
        };
        groups.into_iter().map(row).collect()
    })
}
