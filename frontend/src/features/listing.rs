//! The table of one query.

use leptos::prelude::*;

use crate::{
    components::table::{Column, Rows, Table},
    features::trouble::problem,
    platform::router,
    state::query::Query,
};

/// The table of one query, under the reason if that failed.
pub fn listing<T: Send + Sync + 'static>(
    query: Query<T>,
    noun: &'static str,
    empty: &'static str,
    columns: Vec<Column>,
    rows: impl Fn(&T) -> Rows + Send + Sync + 'static,
) -> AnyView {
    let rows = Signal::derive(move || Some(rows(&*query.get()?)));
    view! {
        {problem(query.state)}
        <Table noun prefix=format!("{}-", router::slug(noun)) columns rows empty from=vec![query.state] />
    }
    .into_any()
}
