//! The ACLs of a cluster, in several views.

mod check;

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
        menu, sections,
        table::{Column, Row, Rows},
    },
    features::{
        acls::{Bindings, acl_obstacle, acl_table, forms},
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
        "Bindings" => of_resource(bindings),
        "By principal" => grouped(bindings, ["Principal", "Resources"], |it| it.principal.clone(), resource),
        "By resource" => grouped(bindings, ["Resource", "Principals"], resource, |it| it.principal.clone()),
        _ => check::section(bindings),
    };
    let rare = view! {
        <ChangeButton cluster label="Copy ACLs" obstacle=to_create form=forms::copy />
        <ChangeButton cluster label="Import ACLs" obstacle=to_create form=forms::import />
        <ChangeButton cluster label="Delete by filter" class="danger" obstacle=to_delete form=forms::delete />
    };
    view! {
        <Heading title="ACLs">
            <ChangeButton cluster label="Grant a preset" obstacle=to_create form=|| forms::preset("User:") />
            <ChangeButton
                cluster
                label="Create ACL"
                class="primary"
                obstacle=to_create
                form=|| forms::create("User:")
            />
            {menu("More", "", rare.into_any())}
        </Heading>
        {sections(&["Bindings", "By principal", "By resource", "Check access"], show)}
    }
    .into_any()
}

/// The URL can narrow the table to one resource pattern, which a filter by words cannot tell from others.
fn of_resource(bindings: Bindings) -> AnyView {
    let only = Memo::new(|_| Some(router::param("resource")).filter(|it| !it.is_empty()));
    let narrowed = |only: String| {
        view! {
            <p class="notice info">
                "These are only the ACLs on " <b>{only}</b> ". "
                <button class="small" on:click=|_| router::set_param("resource", "")>
                    "Show all"
                </button>
            </p>
        }
    };
    view! {
        {move || only.get().map(narrowed)}
        {acl_table(bindings, move |it| only.read().as_ref().is_none_or(|only| *only == resource(it)))}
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
    let cluster = bindings.state.cluster;
    let noun = if labels[0] == "Principal" { "principal" } else { "resource" };
    listing(bindings, noun, "There are no ACLs.", columns, move |all| {
        let mut groups = BTreeMap::<String, Vec<Binding>>::new();
        all.iter().for_each(|binding| groups.entry(by(binding)).or_default().push(binding.clone()));
        Rows::of(groups, move |(name, run)| {
            let count = |permission| Cell::count(run.iter().filter(|it| it.permission == permission).count());
            let href = match noun {
                "principal" => cluster.href(Page::Principal(name.clone())),
                _ => router::with_param(cluster.href(Page::Acls), "resource", name),
            };
            let cells = vec![
                Cell::link(name, href),
                Cell::text(some_of(BTreeSet::from_iter(run.iter().map(other)))),
                Cell::text(some_of(BTreeSet::from_iter(run.iter().map(|it| it.operation)))),
                count(Permission::ALLOW),
                count(Permission::DENY),
            ];
            Row::new(name, cells)
        })
    })
}
