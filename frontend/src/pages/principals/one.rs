//! One principal: what it can do, and its ACLs, passwords and quotas.

use kwire_shared::admin::{
    acls::{self, Ability, CreateAcls, DeleteAcls, EVERYBODY},
    users::{self, Entity, SetPassword, SetQuotas},
};
use leptos::prelude::*;

use super::Lists;
use crate::{
    components::{Heading, footnote, menu, notice},
    features::{
        acls::{acl_obstacle, acl_table, forms},
        buttons::{ChangeButton, change_button},
        passwords::{new_password, password_table},
        quotas::{self, quota_table},
    },
    state::{cluster::Cluster, form::Form, route::Page},
};

const SHOWN: usize = 50;

pub fn page(cluster: Cluster, name: &str) -> AnyView {
    let (lists, principal) = (Lists::read(cluster), StoredValue::new(name.to_owned()));
    let user = name.strip_prefix("User:").filter(|_| name != EVERYBODY).map(String::from);
    let to_grant = acl_obstacle(lists.bindings, CreateAcls::needs());
    let to_offboard =
        Signal::derive(move || cluster.obstacle(DeleteAcls::needs()).or((!lists.are_in()).then(String::new)));
    let rare = view! {
        <ChangeButton
            cluster
            label="Create ACL"
            obstacle=to_grant
            form=move || forms::create(&principal.read_value())
        />
        {user.clone().map(|user| user_buttons(lists, user))}
        <ChangeButton
            cluster
            label="Offboard"
            class="danger"
            obstacle=to_offboard
            form=move || offboard(lists, &principal.read_value())
        />
    };
    let grant = move || forms::preset(&principal.read_value());
    view! {
        <Heading title=name under=("Principals".into(), cluster.href(Page::Principals))>
            <ChangeButton cluster label="Grant a preset" class="primary" obstacle=to_grant form=grant />
            {menu("More", "", rare.into_any())}
        </Heading>
        {abilities(lists, principal)}
        <h2>"ACLs"</h2>
        {acl_table(lists.bindings, move |it| it.principal == *principal.read_value())}
        {user.map(|user| user_tables(lists, user))}
    }
    .into_any()
}

fn user_buttons(lists: Lists, user: String) -> [AnyView; 2] {
    let (cluster, entity) = (lists.quotas.state.cluster, Entity::user(&user));
    let quota = move || {
        quotas::form(&entity, &lists.quotas.get().and_then(|all| all.get(&entity).cloned()).unwrap_or_default())
    };
    [
        change_button(cluster, "Set password", "", SetPassword::needs(), move || new_password(&user)),
        change_button(cluster, "Set quota", "", SetQuotas::needs(), quota),
    ]
}

fn user_tables(lists: Lists, user: String) -> impl IntoView {
    let passwords = password_table(lists.credentials, Some(user.clone()));
    let may_hold = move |it: &Entity| it.user_name() == Some(&user) || it.0.get("user") == Some(&None);
    view! {
        <h2>"Passwords"</h2>
        {passwords}
        <h2>"Quotas"</h2>
        {quota_table(lists.quotas, may_hold)}
        {footnote("A default holds where it has no quota of its own. Those of client ids alone are under Users.")}
    }
}

fn abilities(lists: Lists, principal: StoredValue<String>) -> AnyView {
    let all = Memo::new(move |_| Some(acls::abilities(&*lists.bindings.get()?, &principal.read_value())));
    let item = |it: &Ability| view! { <li class:danger=it.is_denial>{it.sentence.clone()}</li> };
    let content = move || match all.get() {
        None if !lists.has_authorizer() => {
            notice("warn", "Anything, once it is connected: this cluster has no authorizer.")
        }
        None if lists.bindings.state.error.read().is_some() => notice("warn", "That is not known without its ACLs."),
        None => view! { <p class="muted">"Reading…"</p> }.into_any(),
        Some(all) if all.is_empty() => view! { <p>"No ACL allows it anything."</p> }.into_any(),
        Some(all) => view! {
            <ul>{all.iter().take(SHOWN).map(item).collect_view()}</ul>
            {all.len().checked_sub(SHOWN + 1).map(|more| format!("And {} more.", more + 1))}
        }
        .into_any(),
    };
    view! {
        <section class="panel padded usage" aria-label="What it can do">
            <h2>"What it can do"</h2>
            {content}
            <small>"A denial outranks the rest. ACLs do not show super users, who may do everything."</small>
        </section>
    }
    .into_any()
}

fn offboard(lists: Lists, principal: &str) -> Form {
    let holders = lists.quotas.get().unwrap_or_default();
    let mut form = Form::of(users::offboarding(principal, holders.keys().cloned(), lists.has_authorizer()));
    form.notes = vec![
        "Its topics and groups stay. So do its denials, since it could do more without them.".into(),
        "A certificate, a token or a PLAIN password is kept outside of these lists, and has to be withdrawn there."
            .into(),
    ];
    form
}
