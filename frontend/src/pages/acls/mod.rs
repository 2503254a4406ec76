//! The ACLs of a cluster, in several views.

mod check;
mod forms;

use std::collections::{BTreeMap, BTreeSet};

use kwire_shared::{
    admin::acls::{self, Binding, CreateAcls, DeleteAcls, Filter},
    schema::{PatternType, Permission},
    units::some_of,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        sections,
        table::{Column, Row},
    },
    features::{
        acls::{Bindings, acl_obstacle, acl_table},
        buttons::ChangeButton,
        listing::listing,
    },
    platform::router,
    state::{cluster::Cluster, query::Query, route::Page},
};

pub fn page(cluster: Cluster) -> AnyView {
    let bindings = Query::new(cluster, "List ACLs", async |client| acls::list(&client, &Filter::ALL).await);
    let (to_create, to_delete) =
        (acl_obstacle(bindings, CreateAcls::needs()), acl_obstacle(bindings, DeleteAcls::needs()));
    let show = move |tab| match tab {
        "Bindings" => acl_table(bindings),
        "By principal" => grouped(bindings, ["Principal", "Resources"], |it| it.principal.clone(), resource),
        "By resource" => grouped(bindings, ["Resource", "Principals"], resource, |it| it.principal.clone()),
        _ => check::section(bindings),
    };
    view! {
        <Heading title="ACLs">
            <ChangeButton cluster label="Delete by filter" class="danger" obstacle=to_delete form=forms::delete />
            <ChangeButton cluster label="Import ACLs" obstacle=to_create form=forms::import />
            <ChangeButton cluster label="Copy ACLs" obstacle=to_create form=forms::copy />
            <ChangeButton cluster label="Grant a preset" obstacle=to_create form=forms::preset />
            <ChangeButton cluster label="Create ACL" class="primary" obstacle=to_create form=forms::create />
        </Heading>
        {sections(&["Bindings", "By principal", "By resource", "Check access"], show)}
    }
    .into_any()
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
                        router::with_param(bindings.state.cluster.href(Page::Acls), "q", name.trim_end_matches('*')),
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
