//! Building a request from a form.

use bytes::Bytes;
use kwire_shared::{
    lab::compare,
    schema::{APIS, Api},
    wire::{self, Form, Kind, frame},
};
use leptos::prelude::*;

use super::{fields, send, slider};
use crate::{
    components::{notice, select},
    features::inspector::Inspector,
    platform::browser,
    state::lab::Lab,
};

const DRAFT_KEY: &str = "kwire.draft.v1";

pub fn api_select(api: Signal<&'static Api>, pick: impl Fn(String) + 'static) -> AnyView {
    let mut names = Vec::from_iter(APIS.iter().map(|api| api.name.to_owned()));
    names.sort();
    select("API", names, Signal::derive(move || api.get().name.to_owned()), pick)
}

/// The draft that this tab had before it was loaded again.
pub fn kept_draft() -> Option<Form> {
    let form: Form = serde_json::from_str(&browser::in_tab(DRAFT_KEY)?).ok()?;
    Api::by_name(&form.api)?.versions.contains(form.version).then_some(form)
}

/// Only a draft that can be encoded is known to hold no secret.
fn keep(draft: &Form, encoded: &Result<(Bytes, Kind), String>) {
    if let Ok((frame, kind)) = encoded {
        let text = serde_json::to_string(draft).ok().filter(|_| wire::mask(frame, *kind) == frame);
        browser::keep_in_tab(DRAFT_KEY, text.as_deref());
    }
}

pub fn page(lab: Lab) -> AnyView {
    let draft = lab.draft;
    let api = Memo::new(move |_| Api::by_name(&draft.read().api).unwrap_or(&APIS[0]));
    let version = Memo::new(move |_| draft.read().version);
    let (claimed, is_comparing) = (RwSignal::new(String::new()), RwSignal::new(false));
    let sent = Memo::new(move |_| compare::as_sent(&draft.read(), api.get()));
    let unsaid = move || {
        let fields = Some(sent.read().1.join(", ")).filter(|fields| !fields.is_empty())?;
        Some(notice(
            "warn",
            format!(
                "v{} has no {fields}, so what you set there is not sent. It is kept for the versions that have it.",
                version.get()
            ),
        ))
    };
    let encoded = Memo::new(move |_| -> Result<(Bytes, Kind), String> {
        let mut frame = wire::encode(&sent.read().0).map_err(|error| error.to_string())?;
        let version = match claimed.read().trim() {
            "" => version.get(),
            text => text.parse().map_err(|_| "the claimed version is a number from -32768 to 32767")?,
        };
        frame::claim_version(&mut frame, version);
        Ok((frame.into(), Kind::request(api.get(), version)))
    });
    Effect::new(move || keep(&draft.read(), &encoded.read()));
    let pick = move |name: String| {
        Api::by_name(&name).into_iter().for_each(|api| draft.set(super::blank(api, api.versions.max)))
    };
    let slide = move |version| draft.update(|draft| *draft = compare::slide(draft, api.get_untracked(), version));
    view! {
        <div class="panel bar">
            {api_select(api.into(), pick)} {move || slider::range("Version", api.get(), version.into(), slide)}
            <label class="tick">"Claim version" <input class="narrow" placeholder="99" bind:value=claimed /></label>
            <button
                aria-expanded=move || is_comparing.get().to_string()
                on:click=move |_| is_comparing.update(|it| *it = !*it)
            >
                "Compare versions"
            </button>
        </div>
        {move || is_comparing.get().then(|| slider::view(draft.into()))}
        {unsaid}
        <div class="builder">
            <div class="panel fields">{move || fields::view(draft, Kind::request(api.get(), version.get()))}</div>
            <div>
                {move || {
                    encoded
                        .get()
                        .map_or_else(
                            |problem| notice("bad", problem),
                            |(frame, kind)| view! { <Inspector frame kind /> }.into_any(),
                        )
                }} {send::view(encoded)}
            </div>
        </div>
    }
    .into_any()
}
