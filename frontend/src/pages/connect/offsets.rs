//! A connector's offsets, and the form that sets them.

use kwire_shared::{
    admin::connect::{self, Connector, Kind, Offset, OffsetsTo, SetConnectorOffsets},
    effect::connect::Purpose,
};
use leptos::prelude::*;

use super::obstacle;
use crate::{
    components::{
        cell::Cell,
        footnote,
        table::{Column, Row, Rows},
        toolbar,
    },
    features::{buttons::ChangeButton, listing::listing},
    platform::browser,
    state::{
        field::{Choice, Field},
        form::{Form, fields},
        query::Query,
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Beginning,
    Time,
    Typed,
}

pub fn view(connector: Query<Connector>) -> AnyView {
    let cluster = connector.state.cluster;
    let offsets = connector
        .then("Read its offsets", async |client, it| Ok((it.clone(), connect::read_offsets(&client, &it.id).await?)));
    let by_role = obstacle(cluster, Purpose::AlterOffsets);
    let obstacle = Signal::derive(move || by_role.get().or_else(|| offsets.get().is_none().then(String::new)));
    let open = move || offsets.get().map(|it| form(&it.0, &it.1)).expect("the button waits for the offsets");
    let row = |it: &Offset| Row::new(it.subject(), vec![Cell::long(it.subject()), Cell::long(it.place())]);
    let columns = vec![Column::wide("Partition"), Column::wide("Offset")];
    view! {
        {toolbar(vec![view! { <ChangeButton cluster label="Set offsets" obstacle form=open /> }.into_any()])}
        {listing(offsets, "offset", "It has stored none yet.", columns, move |it| Rows::of(it.1.clone(), row))}
        {footnote(
            "A worker stores offsets once a minute unless it is set otherwise, so a connector may be further on.",
        )}
    }
    .into_any()
}

fn form(connector: &Connector, now: &[Offset]) -> Form {
    let ways =
        [("The beginning: forget them all", Way::Beginning), ("A time", Way::Time), ("These offsets", Way::Typed)];
    let way =
        Choice::one_of("Go on from", ways.into_iter().filter(|it| it.1 != Way::Time || connector.kind == Kind::Sink));
    let fields = fields! {
        way: way.clone(),
        time: Field::time("Time").when(way.is(|it| it == Way::Time)),
        typed: Field::file("Offsets")
            .initial(Offset::write_all(now))
            .hint("An offset of null is forgotten. A partition that is left out stays as it is.")
            .when(way.is(|it| it == Way::Typed)),
    };
    let id = connector.id.clone();
    Form::new("Set offsets", fields, move |form| {
        let to = match form.way.chosen() {
            Way::Beginning => OffsetsTo::Reset,
            Way::Time => OffsetsTo::Time(form.time.required(browser::parse_time)?),
            Way::Typed => OffsetsTo::These(form.typed.required(Offset::read_all)?),
        };
        Ok(SetConnectorOffsets::new(id.clone(), to))
    })
}
