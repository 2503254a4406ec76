//! The table of client quotas, and the form that sets them.

use std::{collections::BTreeMap, net::IpAddr};

use kwire_shared::{
    admin::{
        Batch, Change,
        users::{Entity, QUOTA_KEYS, SetQuotas},
    },
    client::Error,
    units,
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Rows},
    },
    features::{listing::listing, pickers},
    state::{
        field::{Choice, Field, Measure},
        form::{Form, fields},
        query::Query,
        route::Page,
    },
};

pub type Limits = BTreeMap<String, f64>;
pub type Quotas = Query<BTreeMap<Entity, Limits>>;

const KINDS: [&str; 3] = ["user", "client-id", "ip"];

/// How a quota's entity has one of the kinds.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Absent,
    Named,
    Default,
}

/// Every entity that Kafka allows, by [`KINDS`].
const HOLDERS: [(&str, [Part; 3]); 10] = {
    use Part::{Absent, Default, Named};
    [
        ("A user", [Named, Absent, Absent]),
        ("A client id", [Absent, Named, Absent]),
        ("One client id of a user", [Named, Named, Absent]),
        ("An IP address", [Absent, Absent, Named]),
        ("Each user, by default", [Default, Absent, Absent]),
        ("Each client id, by default", [Absent, Default, Absent]),
        ("Each IP address, by default", [Absent, Absent, Default]),
        ("Each client id of a user, by default", [Named, Default, Absent]),
        ("One client id of each user, by default", [Default, Named, Absent]),
        ("Each client id of each user, by default", [Default, Default, Absent]),
    ]
};

pub fn quota_table(all: Quotas, keep: impl Fn(&Entity) -> bool + Send + Sync + 'static) -> AnyView {
    let cluster = all.state.cluster;
    let row = move |(entity, limits): &(Entity, Limits)| {
        let shown = QUOTA_KEYS.map(|key| match limits.get(key) {
            Some(&bytes) if key.ends_with("byte_rate") => Cell::size(bytes as i64),
            Some(&number) => Cell::text(number).order(number as i64),
            None => Cell::none(),
        });
        let holder = match entity.user_name() {
            Some(user) => Cell::link(entity, cluster.href(Page::user(user))),
            None => Cell::text(entity).class("strong"),
        };
        let (own, obstacle) = ((entity.clone(), limits.clone()), cluster.obstacle(SetQuotas::needs()));
        let edit = Cell::form("Edit", format!("{limits:?}"), move || form(&own.0, &own.1)).unless(obstacle.clone());
        let remove = Cell::change("Remove", removal(entity, limits)).unless(obstacle);
        Row::new(format!("{entity:?}"), [&[holder], &shown[..], &[edit, remove]].concat())
    };
    let limits =
        ["Produce /s", "Fetch /s", "Request %", "Changes /s", "Connects /s"].map(|label| Column::number(label, 7));
    let columns =
        [&[Column::wide("For")], &limits[..], &[Column::aside("Edit", 5), Column::aside("Action", 7)]].concat();
    listing(all, "quota", "There are no quotas.", columns, move |all| {
        Rows::of(all.clone().into_iter().filter(|(entity, _)| keep(entity)), row)
    })
}

fn removal(entity: &Entity, limits: &Limits) -> SetQuotas {
    SetQuotas::new(entity.clone(), limits.keys().map(|key| (key.clone(), None)))
}

/// The field of one of [`QUOTA_KEYS`].
pub fn limit_field(key: &'static str) -> Field {
    let (field, unit) = match key {
        "producer_byte_rate" => (Field::amount("Produce", Measure::Size), "a second"),
        "consumer_byte_rate" => (Field::amount("Fetch", Measure::Size), "a second"),
        "request_percentage" => (Field::line("Request time"), "% of one thread"),
        "controller_mutation_rate" => (Field::line("Partitions made or deleted"), "a second"),
        _ => (Field::line("New connections"), "a second"),
    };
    field.unit(unit).checked(move |text| parse_limit(key, text))
}

pub fn parse_limit(key: &str, text: &str) -> Result<f64, String> {
    let number = if key == "request_percentage" { text.trim_end_matches(['%', ' ']) } else { text };
    let limit = match number.parse::<f64>() {
        Ok(limit) => limit,
        Err(_) if key.ends_with("byte_rate") => units::parse_size(text)? as f64,
        Err(_) => return Err(format!("{text:?} is not a number")),
    };
    if limit > 0.0 { Ok(limit) } else { Err("it has to be above 0. Empty is no limit".into()) }
}

pub fn form(entity: &Entity, limits: &Limits) -> Form {
    let part = |kind: &str| {
        entity.0.get(kind).map_or(Part::Absent, |name| if name.is_some() { Part::Named } else { Part::Default })
    };
    let holder = Choice::one_of("For", HOLDERS).initial(KINDS.map(part)).hint("An empty limit is no limit.");
    let name = |field: Field, kind: &str| field.initial(entity.0.get(kind).cloned().flatten().unwrap_or_default());
    let address = |text: &str| text.parse::<IpAddr>().map_err(|_| format!("{text:?} is not an IP address"));
    let limit = |key: &'static str| {
        let field = limit_field(key).initial(limits.get(key).map(f64::to_string).unwrap_or_default());
        match key {
            "connection_creation_rate" => field.when(holder.is(|[.., ip]| ip != Part::Absent)),
            _ => field.when(holder.is(|[.., ip]| ip == Part::Absent)),
        }
    };
    let fields = fields! {
        holder: holder.clone(),
        names: [
            name(pickers::user("User"), KINDS[0]).when(holder.is(|[user, ..]| user == Part::Named)),
            name(Field::line("Client id"), KINDS[1]).when(holder.is(|[_, client, _]| client == Part::Named)),
            name(Field::line("IP address"), KINDS[2]).checked(address).when(holder.is(|[.., ip]| ip == Part::Named)),
        ],
        limits: QUOTA_KEYS.map(limit),
    };
    let (was_for, had) = (entity.clone(), limits.clone());
    Form::new("Set a quota", fields, move |form| {
        let mut limits = Vec::new();
        for (key, field) in QUOTA_KEYS.into_iter().zip(&form.limits) {
            let limit = field.parsed(|text| parse_limit(key, text))?;
            // Only a field that was emptied removes its quota.
            limits.extend((limit.is_some() || had.contains_key(key)).then(|| (key.into(), limit)));
        }
        let entity = entity_of(form.holder.chosen(), &form.names)?;
        if had.is_empty() || entity == was_for {
            return Ok(Change::from(SetQuotas::new(entity, limits)));
        }
        let title = format!("Move the quotas of {was_for} to {entity}");
        limits.retain(|(_, limit): &(String, Option<f64>)| limit.is_some());
        Ok(Batch::all_or_nothing(title, [SetQuotas::new(entity, limits), removal(&was_for, &had)]).into())
    })
}

fn entity_of(parts: [Part; 3], names: &[Field; 3]) -> Result<Entity, Error> {
    let mut entity = Entity::default();
    for ((kind, part), name) in KINDS.into_iter().zip(parts).zip(names).filter(|((_, part), _)| *part != Part::Absent) {
        entity.0.insert(kind.into(), (part == Part::Named).then(|| name.needed()).transpose()?);
    }
    Ok(entity)
}
