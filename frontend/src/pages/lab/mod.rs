//! The wire lab. It needs no cluster.

mod build;
mod fields;
mod inspect;
mod reference;
mod send;
mod session;
mod slider;
mod tap;

use kwire_shared::{
    lab::compare,
    schema::{Api, ApiKey},
    wire::{Form, Kind},
};
use leptos::prelude::*;

use crate::{
    components::{Heading, not_found},
    state::{
        lab::Lab,
        route::{LabPage, Route},
    },
};

pub use tap::follow as follow_tap;

fn blank(api: &'static Api, version: i16) -> Form {
    compare::project(&Form::new(Kind::request(api, version), 1, serde_json::Value::Null), api, version)
}

pub fn page(page: LabPage) -> AnyView {
    let lab = expect_context::<Lab>();
    if lab.draft.read().body.is_null() {
        lab.draft.set(build::kept_draft().unwrap_or_else(|| blank(Api::of(ApiKey::Metadata), 12)));
    }
    let content = match &page {
        LabPage::Inspect => inspect::page(lab),
        LabPage::Build => build::page(lab),
        LabPage::Reference => reference::index(),
        LabPage::Api(name) if let Some(api) = Api::by_name(name) => reference::page(lab, api),
        LabPage::Api(_) => return not_found("The lab has no such page."),
    };
    let open = if matches!(page, LabPage::Api(_)) { LabPage::Reference } else { page };
    let tab = |label: &'static str, page: LabPage| {
        let current = (page == open).then_some("page");
        view! {
            <a href=Route::Lab(page).href() aria-current=current>
                {label}
            </a>
        }
    };
    let tabs = [tab("Inspect", LabPage::Inspect), tab("Build", LabPage::Build), tab("Reference", LabPage::Reference)];
    view! {
        <Heading title="Wire lab">
            <nav class="tabs" aria-label="Lab">
                {tabs}
            </nav>
        </Heading>
        {content}
    }
    .into_any()
}
