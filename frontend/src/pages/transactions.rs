//! Transactions, and those that hang.

use kwire_shared::{
    admin::{
        offsets, partitions, sight,
        transactions::{self, Transaction},
    },
    units::some_of,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        footnote, sections,
        table::{Column, Row},
    },
    features::{listing::listing, producers::producer_table, trouble::gap},
    state::{cluster::Cluster, query::Query},
};

pub fn page(cluster: Cluster) -> AnyView {
    let show = move |tab| if tab == "All" { all(cluster) } else { hanging(cluster) };
    view! {
        <Heading title="Transactions" />
        {sections(&["All", "Hanging"], show)}
    }
    .into_any()
}

fn all(cluster: Cluster) -> AnyView {
    let all = Query::new(cluster, "List transactions", async |client| transactions::list(&client).await);
    let row = |it: &Transaction| {
        Row::new(
            &it.id,
            vec![
                Cell::text(&it.id).class("strong"),
                Cell::badge(&it.state, if it.state == "Ongoing" { "warn" } else { "" }),
                Cell::text(some_of(&it.partitions)),
                it.started_ms.map_or_else(Cell::none, Cell::time),
                Cell::duration(it.timeout_ms),
                Cell::id(it.producer_id),
                Cell::id(it.producer_epoch),
                Cell::id(it.coordinator),
            ],
        )
    };
    let columns = vec![
        Column::wide("Transactional id"),
        Column::text("State", 10),
        Column::wide("Partitions"),
        Column::text("Began", 11),
        Column::number("Timeout", 7),
        Column::number("Producer", 7),
        Column::number("Epoch", 5),
        Column::number("Coordinator", 7),
    ];
    let sight = Query::new(cluster, "Check for hidden ids", async |client| sight::all_transactions(&client).await);
    let hidden = move || sight.state.error.get().filter(|error| error.is_denied());
    let empty = "There is no transactional id that you may see.";
    view! {
        {gap("Some transactional ids may be hidden from you.", hidden)}
        {listing(all, "transaction", empty, columns, move |all| all.iter().map(row).collect())}
    }
    .into_any()
}

fn hanging(cluster: Cluster) -> AnyView {
    let found = Query::new(cluster, "Find hanging transactions", async |client| {
        let metadata = client.metadata(None).await?;
        let ends = offsets::ends(&client, partitions::states(&metadata).map(|(key, _)| key)).await;
        transactions::hanging(&client, offsets::held_back(&client, &ends).await?).await
    });
    let sight = Query::new(cluster, "Check for hidden topics", async |client| sight::all_topics(&client).await);
    view! {
        {gap("Some topics may be hidden from you, and were not checked.", move || sight.state.error.get())}
        {producer_table(found, "No transaction is hanging in the topics that you may see.")}
        {footnote(
            "A transaction hangs when a partition has had it open for over 15 minutes, and no coordinator knows of it. It stops consumers with read_committed, and compaction.",
        )}
    }.into_any()
}
