//! The table of ACL bindings.

pub mod forms;

use std::collections::BTreeSet;

use kwire_shared::{
    admin::{
        Needs,
        acls::{Binding, DeleteAcls},
    },
    schema::{ErrorCode, Permission},
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Rows, Table},
    },
    features::trouble::problem,
    state::{query::Query, route::Page},
};

pub type Bindings = Query<BTreeSet<Binding>>;

pub fn acl_obstacle(bindings: Bindings, needs: Needs) -> Memo<Option<String>> {
    let cluster = bindings.state.cluster;
    Memo::new(move |_| match bindings.state.error.get().and_then(|error| error.code()) {
        Some(ErrorCode::SECURITY_DISABLED) => Some("This cluster has no authorizer".into()),
        _ => cluster.obstacle(needs),
    })
}

/// Of the bindings that `keep` takes.
pub fn acl_table(bindings: Bindings, keep: impl Fn(&Binding) -> bool + Send + Sync + 'static) -> AnyView {
    let cluster = bindings.state.cluster;
    let to_delete = acl_obstacle(bindings, DeleteAcls::needs());
    let row = move |binding: &Binding| {
        let Binding { principal, resource_type, resource_name, pattern_type, operation, permission, host } = binding;
        Row::new(
            format!("{binding:?}"),
            vec![
                Cell::link(principal, cluster.href(Page::Principal(principal.clone()))),
                Cell::badge(permission, if *permission == Permission::ALLOW { "good" } else { "bad" }),
                Cell::text(operation),
                Cell::text(resource_type),
                Cell::text(resource_name).class("strong"),
                Cell::text(pattern_type),
                Cell::mono(host),
                Cell::change("Delete", DeleteAcls::exactly([binding.clone()])).unless(to_delete.get()),
            ],
        )
    };
    let columns = vec![
        Column::wide("Principal"),
        Column::text("Permission", 6),
        Column::text("Operation", 9),
        Column::text("Resource", 7),
        Column::wide("Name"),
        Column::text("Pattern", 6),
        Column::text("Host", 5),
        Column::aside("Action", 6),
    ];
    let rows = Signal::derive(move || Some(Rows::of(bindings.get()?.iter().filter(|it| keep(it)).cloned(), row)));
    view! {
        {problem(bindings.state)}
        <Table noun="ACL" columns rows empty="There are no ACLs." from=vec![bindings.state] />
    }
    .into_any()
}
