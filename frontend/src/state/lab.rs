//! What is on the lab's bench, which stays there while other pages are visited.

use bytes::Bytes;
use kwire_shared::{
    lab::{Entry, Session},
    schema::{Api, ApiKey},
    wire::{Form, Kind},
};
use leptos::prelude::*;

use crate::state::route::{LabPage, Route};

#[derive(Clone, Copy)]
pub struct Lab {
    pub frame: RwSignal<Option<(Bytes, Kind)>>,
    pub session: RwSignal<Option<Session>>,
    /// How many entries have left the front of a live session, so that a row's key outlasts its place.
    pub dropped: RwSignal<usize>,
    /// The row of the session that is open, by its key.
    pub opened: RwSignal<Option<(String, Entry)>>,
    /// Which view of the session is shown.
    pub tab: RwSignal<usize>,
    pub pasted: RwSignal<String>,
    /// The builder's request. Its body is null until the builder is first opened.
    pub draft: RwSignal<Form>,
}

impl Lab {
    pub fn new() -> Self {
        let first_request = Kind::request(Api::of(ApiKey::Metadata), 12);
        Self {
            frame: RwSignal::default(),
            session: RwSignal::default(),
            dropped: RwSignal::default(),
            opened: RwSignal::default(),
            tab: RwSignal::default(),
            pasted: RwSignal::default(),
            draft: RwSignal::new(Form::new(first_request, 1, serde_json::Value::Null)),
        }
    }

    /// Opens a frame in the lab.
    pub fn inspect(self, frame: (Bytes, Kind)) {
        self.frame.set(Some(frame));
        Route::Lab(LabPage::Inspect).go();
    }
}
