//! When topics were last written, as a query and as a cell.

use kwire_shared::{
    admin::{
        offsets::Extent,
        topics::{LastWrite, Writes},
    },
    client::{Answers, Partition},
};
use leptos::prelude::*;

use crate::{components::cell::Cell, state::query::Query};

/// Each read goes on from the one before.
pub fn follow(extents: Query<Answers<Partition, Extent>>) -> Query<Writes> {
    let own = StoredValue::new(None::<Query<Writes>>);
    let writes = extents.then("Find the last writes", async move |client, extents| {
        let earlier = own.try_get_value().flatten().and_then(|writes| writes.data.try_get_untracked()?);
        Ok(Writes::read(&client, &extents, &earlier.unwrap_or_default()).await)
    });
    own.set_value(Some(writes));
    writes
}

pub fn last_write(last: Option<LastWrite>) -> Cell {
    match last {
        None => Cell::loading(),
        Some(LastWrite::At(unix_ms)) => Cell::ago(unix_ms),
        Some(LastWrite::Never) => Cell::text("never").class("muted"),
        Some(LastWrite::Unknown(error)) => Cell::failed(&error),
        Some(_) => Cell::none().title("It holds no record that has a time"),
    }
}
