//! What the pages about Kafka Connect and the flow map share.

use std::collections::BTreeMap;

use futures::future::join_all;
use kwire_shared::{
    admin::connect::{self, State},
    client::{Client, Error},
};

use crate::components::cell::Cell;

pub fn tone(state: State) -> &'static str {
    match state {
        State::Failed => "bad",
        State::Running => "good",
        State::Paused | State::Stopped => "",
        _ => "warn",
    }
}

/// It sorts worst first.
pub fn badge(state: State) -> Cell {
    let (first, rest) = state.name().split_at(1);
    Cell::badge(first.to_uppercase() + rest, tone(state)).order(state as i64)
}

/// For each Connect cluster, whether its workers use this Kafka cluster.
pub async fn sharing(client: &Client) -> BTreeMap<String, Result<bool, Error>> {
    let ask = async |name: String| (name.clone(), connect::shares_cluster(client, &name).await);
    join_all(client.transport().connect_names().into_iter().map(ask)).await.into_iter().collect()
}
