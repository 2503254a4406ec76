//! The wire lab. It needs no cluster.

mod build;
mod fields;
mod inspect;
mod reference;
mod send;
mod slider;
mod tap;

use bytes::Bytes;
use kwire_shared::{
    lab::{Entry, Session, compare},
    schema::{Api, ApiKey},
    wire::{Form, Kind},
};
use leptos::prelude::*;

pub use reference::flexible_from;

use crate::{components::Heading, router, shell::Site};

/// What is on the bench, which stays there while other pages are visited.
#[derive(Clone, Copy)]
pub struct Lab {
    frame: RwSignal<Option<(Bytes, Kind)>>,
    session: RwSignal<Option<Session>>,
    /// How many entries have left the front of a live session, so that a row's key outlasts its place.
    dropped: RwSignal<usize>,
    /// The row of the session that is open, by its key.
    opened: RwSignal<Option<(String, Entry)>>,
    pasted: RwSignal<String>,
    draft: RwSignal<Form>,
}

impl Lab {
    pub fn new(site: &Site) -> Self {
        let lab = Self {
            frame: RwSignal::default(),
            session: RwSignal::default(),
            dropped: RwSignal::default(),
            opened: RwSignal::default(),
            pasted: RwSignal::default(),
            draft: RwSignal::new(blank(Api::of(ApiKey::Metadata), 12)),
        };
        if site.tap.is_some() {
            tap::follow(lab);
        }
        lab
    }

    pub fn inspect(self, frame: (Bytes, Kind)) {
        self.frame.set(Some(frame));
        router::go(&router::href(&["lab"]));
    }
}

fn blank(api: &'static Api, version: i16) -> Form {
    compare::project(&Form::new(Kind::request(api, version), 1, serde_json::Value::Null), api, version)
}

pub fn page(segments: &[&str]) -> AnyView {
    let lab = expect_context::<Lab>();
    let content = match segments {
        [] => inspect::page(lab),
        ["build"] => build::page(lab),
        ["reference"] => reference::index(),
        ["reference", name] if let Some(api) = Api::by_name(name) => reference::page(lab, api),
        _ => return super::not_found("The lab has no such page."),
    };
    let tab = |label: &'static str, page: Option<&str>| {
        let href = router::href(&Vec::from_iter(["lab"].into_iter().chain(page)));
        view! { <a href=href aria-current=(segments.first().copied() == page).then_some("page")>{label}</a> }
    };
    let tabs = [tab("Inspect", None), tab("Build", Some("build")), tab("Reference", Some("reference"))];
    view! { <Heading title="Wire lab"><nav class="tabs" aria-label="Lab">{tabs}</nav></Heading> {content} }.into_any()
}
