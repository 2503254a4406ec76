//! SCRAM passwords, quotas and delegation tokens.

use std::collections::BTreeMap;

use kwire_shared::{
    admin::{
        Batch, Change,
        users::{
            self, ChangeToken, CreateToken, Credential, DeletePassword, Entity, QUOTA_KEYS, SetPassword, SetQuotas,
            Token,
        },
    },
    bridge::Role,
    client::{
        Error,
        sasl::{Mechanism, Secret},
    },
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
    features::{buttons::change_button, listing::listing, trouble::problem},
    state::{
        cluster::Cluster,
        field::{Choice, Field},
        form::{Form, fields},
        query::Query,
    },
};

const DEFAULT: &str = "<default>";
/// The kinds of entity, each with its label.
const KINDS: [(&str, &str); 3] = [("user", "User"), ("client-id", "Client id"), ("ip", "IP address")];
const LIMITS: [&str; 5] = [
    "Produce per second",
    "Fetch per second",
    "Request time, %",
    "Partition changes per second",
    "Connections per second",
];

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
    let row = move |it: &Credential| {
        let (own, obstacle) = (it.clone(), cluster.obstacle(SetPassword::needs()));
        Row::new(
            format!("{} {}", it.mechanism.name(), it.user),
            vec![
                Cell::text(&it.user).class("strong"),
                Cell::text(it.mechanism.name()),
                Cell::count(it.iterations),
                Cell::form("Rotate", it.iterations.to_string(), move || {
                    password_form(&own.user, own.mechanism, own.iterations)
                })
                .unless(obstacle.clone()),
                Cell::change("Delete", DeletePassword::new(&it.user, it.mechanism)).unless(obstacle),
            ],
        )
    };
    let columns = vec![
        Column::wide("User"),
        Column::text("Mechanism", 11),
        Column::number("Iterations", 7),
        Column::aside("Password", 7),
        Column::aside("Action", 6),
    ];
    let set = || password_form("", Mechanism::ScramSha512, 8192);
    view! {
        {toolbar(vec![change_button(cluster, "Set password", "primary", SetPassword::needs(), set)])}
        {listing(
            all,
            "credential",
            "No user has a SCRAM credential.",
            columns,
            move |all| all.iter().map(row).collect(),
        )}
        {footnote("Kafka lists only SCRAM users. Those of PLAIN, OAuth and client certificates are kept elsewhere.")}
    }
    .into_any()
}

fn password_form(user: &str, mechanism: Mechanism, iterations: i32) -> Form {
    let mechanisms = [Mechanism::ScramSha512, Mechanism::ScramSha256].map(|it| (it.name(), it));
    let fields = fields! {
        user: Field::line("User").initial(user),
        password: Field::secret("Password").hint("It is salted and hashed in this page, and never leaves it."),
        mechanism: Choice::one_of("Mechanism", mechanisms).initial(mechanism),
        iterations: Field::line("Iterations").initial(iterations).hint("From 4096 to 16384."),
    };
    Form::new("Set a password", fields, |form| {
        let password = Secret::new(form.password.verbatim());
        Ok(SetPassword::new(form.user.text(), form.mechanism.chosen(), form.iterations.needed()?, password))
    })
}

fn quotas(cluster: Cluster) -> AnyView {
    let all = Query::new(cluster, "List quotas", async |client| users::quotas(&client).await);
    let row = move |(entity, limits): (&Entity, &BTreeMap<String, f64>)| {
        let shown = QUOTA_KEYS.map(|key| {
            limits.get(key).map_or_else(Cell::none, |&it| {
                if key.ends_with("byte_rate") { Cell::size(it as i64) } else { Cell::text(it).order(it as i64) }
            })
        });
        let (own, obstacle) = ((entity.clone(), limits.clone()), cluster.obstacle(SetQuotas::needs()));
        let edit =
            Cell::form("Edit", format!("{limits:?}"), move || quota_form(&own.0, &own.1)).unless(obstacle.clone());
        let remove =
            Cell::change("Remove", SetQuotas::new(entity.clone(), limits.keys().map(|key| (key.clone(), None))))
                .unless(obstacle);
        Row::new(format!("{entity:?}"), [&[Cell::text(entity).class("strong")], &shown[..], &[edit, remove]].concat())
    };
    let limits =
        ["Produce /s", "Fetch /s", "Request %", "Changes /s", "Connects /s"].map(|label| Column::number(label, 7));
    let columns =
        [&[Column::wide("For")], &limits[..], &[Column::aside("Edit", 5), Column::aside("Action", 7)]].concat();
    let set = || quota_form(&Entity::default(), &BTreeMap::new());
    view! {
        {toolbar(vec![change_button(cluster, "Set quota", "primary", SetQuotas::needs(), set)])}
        {listing(all, "quota", "There are no quotas.", columns, move |all| all.iter().map(row).collect())}
        {footnote("A quota holds on each broker, and not for the cluster as a whole.")}
    }
    .into_any()
}

fn quota_form(entity: &Entity, limits: &BTreeMap<String, f64>) -> Form {
    let name = |(kind, label)| {
        let name = entity.0.get(kind).map_or("", |name| name.as_deref().unwrap_or(DEFAULT));
        Field::line(label).initial(name).hint("A name, <default>, or empty.")
    };
    let limit = |place: usize| {
        let key = QUOTA_KEYS[place];
        let hint = if key.ends_with("byte_rate") { "Such as 10 MiB." } else { "" };
        Field::line(LIMITS[place]).initial(limits.get(key).map(f64::to_string).unwrap_or_default()).hint(hint)
    };
    let fields = fields! { names: KINDS.map(name), limits: std::array::from_fn::<_, { LIMITS.len() }, _>(limit) };
    let (was_for, had) = (entity.clone(), limits.clone());
    Form::new("Set a quota", fields, move |form| {
        let names = KINDS
            .into_iter()
            .zip(&form.names)
            .filter_map(|((kind, _), field)| Some((kind.into(), Some(field.given()?).filter(|name| name != DEFAULT))));
        let mut limits = Vec::new();
        for (key, field) in QUOTA_KEYS.into_iter().zip(&form.limits) {
            let limit = field.parsed(|text| parse_limit(key, text))?;
            // Only a field that was emptied removes its quota.
            limits.extend((limit.is_some() || had.contains_key(key)).then(|| (key.into(), limit)));
        }
        let entity = Entity(names.collect());
        if had.is_empty() || entity == was_for {
            return Ok(Change::from(SetQuotas::new(entity, limits)));
        }
        let title = format!("Move the quotas of {was_for} to {entity}");
        let removal = SetQuotas::new(was_for.clone(), had.keys().map(|key| (key.clone(), None)));
        limits.retain(|(_, limit): &(String, Option<f64>)| limit.is_some());
        Ok(Batch::all_or_nothing(title, [SetQuotas::new(entity, limits), removal]).into())
    })
}

fn parse_limit(key: &str, text: &str) -> Result<f64, Error> {
    if key.ends_with("byte_rate") {
        return text.parse().or_else(|_| units::parse_size(text).map(|bytes| bytes as f64)).map_err(Error::Invalid);
    }
    let number = if key == "request_percentage" { text.trim_end_matches(['%', ' ']) } else { text };
    number.parse().map_err(|_| Error::Invalid(format!("{text:?} is not a number")))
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
        owner: Field::line("Owner").hint("Such as User:alice. Empty is whoever this console signs in as."),
        renewers: Field::line("Renewers").hint("Principals, with spaces between."),
        lifetime: Field::line("Lifetime").hint("Such as 7d. Empty is the longest that the brokers allow."),
    };
    Form::new("Create a token", fields, |form| {
        Ok(CreateToken::new(form.owner.given(), form.renewers.words(), form.lifetime.parsed(units::parse_duration)?))
    })
}
