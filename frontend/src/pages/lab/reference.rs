//! Every API, with its versions and fields.

use kwire_shared::{
    lab::{explain, meaning},
    schema::{APIS, Api, Direction, Field, Versions},
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        facts,
        table::{Column, Row, Table},
    },
    features::matrix::flexible_from,
    state::{
        lab::Lab,
        route::{LabPage, Route},
    },
};

pub fn index() -> AnyView {
    let row = |api: &Api| {
        let name = Cell::link(api.name, Route::Lab(LabPage::Api(api.name.into())).href());
        Row::new(api.key, vec![Cell::id(api.key), name, Cell::text(api.current), removed(api), flexible_from(api)])
    };
    let columns = vec![
        Column::text("Key", 5),
        Column::wide("API"),
        Column::text("In Kafka 4.4", 9),
        Column::text("Removed in 4.0", 10),
        Column::text("Flexible from", 9),
    ];
    view! { <Table noun="API" columns rows=Signal::stored(Some(APIS.iter().map(row).collect())) empty="" /> }.into_any()
}

fn removed(api: &Api) -> Cell {
    let removed =
        if api.current.is_empty() { api.versions } else { Versions::new(api.versions.min, api.current.min - 1) };
    if removed.is_empty() { Cell::none() } else { Cell::text(removed) }
}

pub fn page(lab: Lab, api: &'static Api) -> AnyView {
    let build = move |_| {
        lab.draft.set(super::blank(api, api.versions.max));
        Route::Lab(LabPage::Build).go();
    };
    view! {
        <div class="heading">
            <h2>{api.name}</h2>
            <button on:click=build>"Build a request"</button>
        </div>
        {facts(
            vec![
                ("Key", Cell::id(api.key)),
                ("In Kafka 4.4", Cell::text(api.current)),
                ("Removed in 4.0", removed(api)),
                ("First flexible version", flexible_from(api)),
            ],
        )}
        <h2>"Request"</h2>
        {fields(api, Direction::Request)}
        <h2>"Response"</h2>
        {fields(api, Direction::Response)}
        <p class="footnote">"● present, ○ present and nullable, ◆ tagged. The shaded versions are flexible."</p>
    }
    .into_any()
}

fn fields(api: &'static Api, direction: Direction) -> AnyView {
    let mut rows = Vec::new();
    add_rows(api, "body", api.fields(direction), 0, &mut rows);
    let version = |version: i16| {
        view! {
            <th scope="col" class="mark" class:flexible=api.is_flexible(version)>
                {version}
            </th>
        }
    };
    view! {
        <div class="panel reference" tabindex="0">
            <table aria-label=direction.name()>
                <thead>
                    <tr>
                        <th>"Field"</th>
                        <th>"Type"</th>
                        {api.versions.iter().map(version).collect_view()}
                        <th>"Meaning"</th>
                    </tr>
                </thead>
                <tbody>{rows}</tbody>
            </table>
        </div>
    }
    .into_any()
}

fn add_rows(api: &'static Api, parent: &str, fields: &'static [Field], depth: usize, rows: &mut Vec<AnyView>) {
    for field in fields {
        let mark = |version: i16| {
            let mark = match field.tag {
                _ if !field.versions.contains(version) => "",
                Some(_) => "◆",
                None if field.nullable.contains(version) => "○",
                None => "●",
            };
            view! {
                <td class="mark" class:flexible=api.is_flexible(version)>
                    {mark}
                </td>
            }
        };
        let row = view! {
            <tr>
                <th
                    scope="row"
                    class="mono"
                    title=explain::versions(field)
                    style:padding-left=format!("{}px", 12 + 16 * depth)
                >
                    {field.name}
                </th>
                <td class="mono muted">{field.type_name()}</td>
                {api.versions.iter().map(mark).collect_view()}
                <td>{meaning(api, parent, field.name)}</td>
            </tr>
        };
        rows.push(row.into_any());
        add_rows(api, field.name, field.children(), depth + 1, rows);
    }
}
