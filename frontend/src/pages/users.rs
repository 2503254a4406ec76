//! SCRAM passwords, quotas and delegation tokens.

use kwire_shared::{
    admin::users::{self, ChangeToken, CreateToken, Entity, SetPassword, SetQuotas, Token},
    bridge::Role,
    units,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        copy_button, footnote, notice, sections,
        table::{Column, Row, Table},
        toolbar,
    },
    features::{
        buttons::change_button,
        passwords::{new_password, password_table},
        pickers,
        quotas::{self, Limits, quota_table},
        trouble::problem,
    },
    state::{
        cluster::Cluster,
        field::{Field, Measure},
        form::{Form, fields},
        query::Query,
    },
};

pub fn page(cluster: Cluster) -> AnyView {
    let show = move |tab| match tab {
        "Passwords" => passwords(cluster),
        "Quotas" => quotas(cluster),
        _ => tokens(cluster),
    };
    view! {
        <Heading title="Users" />
        {sections(&["Passwords", "Quotas", "Tokens"], show)}
    }
    .into_any()
}

fn passwords(cluster: Cluster) -> AnyView {
    let all = Query::new(cluster, "List credentials", async |client| users::credentials(&client).await);
    view! {
        {toolbar(vec![change_button(cluster, "Set password", "primary", SetPassword::needs(), || new_password(""))])}
        {password_table(all, None)}
        {footnote("Kafka lists only SCRAM users. Those of PLAIN, OAuth and client certificates are kept elsewhere.")}
    }
    .into_any()
}

fn quotas(cluster: Cluster) -> AnyView {
    let all = Query::new(cluster, "List quotas", async |client| users::quotas(&client).await);
    let set = || quotas::form(&Entity::default(), &Limits::new());
    view! {
        {toolbar(vec![change_button(cluster, "Set quota", "primary", SetQuotas::needs(), set)])}
        {quota_table(all, |_| true)}
        {footnote("A quota holds on each broker, and not for the cluster as a whole.")}
    }
    .into_any()
}

fn tokens(cluster: Cluster) -> AnyView {
    if let Some(missing) = cluster.missing_role(Role::Admin) {
        return notice("info", format!("{missing}, since a listing of tokens holds their secrets."));
    }
    let all = Query::new(cluster, "List tokens", async |client| users::tokens(&client).await);
    let row = move |it: &Token| {
        Row::new(
            &it.id,
            vec![
                Cell::mono(&it.id),
                Cell::text(&it.owner),
                Cell::text(it.renewers.join(", ")),
                Cell::time(it.expires_ms),
                Cell::time(it.latest_ms),
                Cell::change("Renew", ChangeToken::renew(&it.id)).unless(cluster.obstacle(ChangeToken::needs())),
                Cell::change("Expire", ChangeToken::expire(&it.id)).unless(cluster.obstacle(ChangeToken::needs())),
            ],
        )
    };
    let columns = vec![
        Column::wide("Id"),
        Column::text("Owner", 9),
        Column::text("Renewers", 9),
        Column::text("Expires", 11),
        Column::text("At the latest", 11),
        Column::aside("Renew", 6),
        Column::aside("Action", 6),
    ];
    let (rows, picked) =
        (Signal::derive(move || Some(all.get()?.iter().map(row).collect())), RwSignal::new(None::<String>));
    let secret = move || {
        let tokens = all.data.get_untracked().unwrap_or_default();
        let token = tokens.iter().find(|it| Some(&it.id) == picked.get_untracked().as_ref());
        token.map(|it| it.hmac.reveal().to_owned()).ok_or_else(|| "pick a token first".to_owned())
    };
    view! {
        {toolbar(vec![change_button(cluster, "Create token", "primary", CreateToken::needs(), token_form)])}
        {problem(all.state)}
        <Table
            noun="token"
            columns
            rows
            empty="There is no token that you may see."
            from=vec![all.state]
            pick=move |key| picked.set(Some(key))
            picked
        >
            {copy_button("Copy its secret", secret)}
        </Table>
        {footnote("Kafka lists the tokens that you own or may renew. Any other needs the ACL Describe on that token.")}
    }
    .into_any()
}

fn token_form() -> Form {
    let fields = fields! {
        owner: pickers::principal("Owner").hint("Empty is whoever this console signs in as."),
        renewers: pickers::principals("Renewers"),
        lifetime: Field::amount("Lifetime", Measure::Duration).hint("Empty is the longest that the brokers allow."),
    };
    Form::new("Create a token", fields, |form| {
        Ok(CreateToken::new(form.owner.given(), form.renewers.words(), form.lifetime.parsed(units::parse_duration)?))
    })
}
