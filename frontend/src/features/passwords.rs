//! The table of SCRAM credentials, and the form that sets one.

use kwire_shared::{
    admin::users::{Credential, DeletePassword, SetPassword},
    client::sasl::{Mechanism, Secret},
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Rows},
    },
    features::{listing::listing, pickers},
    state::{
        field::{Choice, Field},
        form::{Form, fields},
        query::Query,
        route::Page,
    },
};

/// Of one user, or of all.
pub fn password_table(all: Query<Vec<Credential>>, user: Option<String>) -> AnyView {
    let cluster = all.state.cluster;
    let row = move |it: &Credential| {
        let (own, obstacle) = (it.clone(), cluster.obstacle(SetPassword::needs()));
        let rotate =
            Cell::form("Rotate", it.iterations.to_string(), move || form(&own.user, own.mechanism, own.iterations));
        let cells = vec![
            Cell::link(&it.user, cluster.href(Page::user(&it.user))),
            Cell::text(it.mechanism.name()),
            Cell::count(it.iterations),
            rotate.unless(obstacle.clone()),
            Cell::change("Delete", DeletePassword::new(&it.user, it.mechanism)).unless(obstacle),
        ];
        Row::new(format!("{} {}", it.mechanism.name(), it.user), cells)
    };
    let columns = vec![
        Column::wide("User"),
        Column::text("Mechanism", 11),
        Column::number("Iterations", 7),
        Column::aside("Password", 7),
        Column::aside("Action", 6),
    ];
    let empty = if user.is_some() { "It has no SCRAM password." } else { "No user has a SCRAM credential." };
    listing(all, "credential", empty, columns, move |all| {
        Rows::of(all.iter().filter(|it| user.as_ref().is_none_or(|user| it.user == *user)).cloned(), row)
    })
}

pub fn new_password(user: &str) -> Form {
    form(user, Mechanism::ScramSha512, 8192)
}

fn form(user: &str, mechanism: Mechanism, iterations: i32) -> Form {
    let mechanisms = [Mechanism::ScramSha512, Mechanism::ScramSha256].map(|it| (it.name(), it));
    let fields = fields! {
        user: pickers::user("User").initial(user),
        password: Field::secret("Password").hint("It is salted and hashed in this page, and never leaves it."),
        mechanism: Choice::one_of("Mechanism", mechanisms).initial(mechanism),
        iterations: Field::whole_number("Iterations", 4096..=16384).initial(iterations),
    };
    Form::new("Set a password", fields, |form| {
        let password = Secret::new(form.password.verbatim());
        Ok(SetPassword::new(form.user.text(), form.mechanism.chosen(), form.iterations.needed()?, password))
    })
}
