//! The copies from one topic that have not finished, as the browser keeps them.

use kwire_shared::{admin::transfer::Transfer, client::Error};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::super::Place;
use crate::state::storage::Slot;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unfinished {
    /// When it was first applied.
    pub id: i64,
    /// When it was last applied. A run that finds another time here has been taken over by another tab.
    pub turn: i64,
    /// The one that is written to.
    pub cluster: String,
    /// The size of the file and when it was changed, by which it is known again.
    pub file: Option<(u64, i64)>,
    pub transfer: Transfer,
}

#[derive(Clone, Copy)]
pub struct Shelf {
    place: Place,
    changed: Trigger,
}

impl Shelf {
    pub fn new(place: Place) -> Self {
        let changed = Trigger::new();
        let other_tabs = window_event_listener(leptos::ev::storage, move |_| changed.notify());
        on_cleanup(move || other_tabs.remove());
        Self { place, changed }
    }

    fn slot(self) -> Slot {
        let Place { cluster, topic, .. } = self.place;
        cluster.viewer.slot("kwire.copies.v1", &format!("{}/{}", cluster.name(), topic.read_value()))
    }

    pub fn all(self) -> Result<Vec<Unfinished>, Error> {
        self.changed.track();
        let read = |json: String| serde_json::from_str(&json).map_err(|error| Error::Invalid(error.to_string()));
        self.slot().read().map_or(Ok(Vec::new()), read)
    }

    pub fn find(self, id: i64) -> Option<Unfinished> {
        untrack(|| self.all()).ok()?.into_iter().find(|it| it.id == id)
    }

    pub fn put(self, copy: Unfinished) -> Result<(), Error> {
        self.replace(copy.id, Some(copy))
    }

    pub fn remove(self, id: i64) {
        // What fails to be removed is offered again, and so is seen.
        let _ = self.replace(id, None);
    }

    fn replace(self, id: i64, copy: Option<Unfinished>) -> Result<(), Error> {
        let all = Vec::from_iter(untrack(|| self.all())?.into_iter().filter(|it| it.id != id).chain(copy));
        self.changed.notify();
        if all.is_empty() {
            self.slot().forget();
            return Ok(());
        }
        Ok(self.slot().write(&serde_json::to_string(&all).unwrap_or_default())?)
    }
}
