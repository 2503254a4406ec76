//! Opening bytes, a capture or a session.

use bytes::Bytes;
use kwire_shared::{
    lab::{self, Opened, framing, share},
    schema::{APIS, Api, Direction},
    units::plural,
    wire::{self, Form, Kind},
};
use leptos::{prelude::*, task::spawn_local};

use super::{session, slider};
use crate::{
    components::{file_button, file_drop, notice, select, sentence},
    features::inspector::Inspector,
    platform::{browser, router},
    state::{
        lab::Lab,
        route::{LabPage, Route},
        site::Site,
    },
};

/// Metadata v12 for the topic "orders".
const EXAMPLE: &str = "00 00 00 2c 00 03 00 0c 00 00 00 07 00 05 6b 77 69 72 65 00 02 00 00 00 00 00 00 00 00 00 00 00 \
    00 00 00 00 00 07 6f 72 64 65 72 73 00 00 00 00";

pub fn page(lab: Lab) -> AnyView {
    let problem = RwSignal::new(None::<String>);
    // Bytes that could be read in several ways, with the responses that fit them.
    let loose = RwSignal::new(None::<(Bytes, Vec<Kind>)>);
    let read_as = move |bytes: &[u8], response: Option<Kind>| match framing::frame(bytes, response) {
        Ok(frame) => lab.frame.set(Some(frame)),
        Err(fault) => problem.set(Some(format!("this is not a request: {fault}"))),
    };
    let remark = RwSignal::new(None::<&'static str>);
    let open_bytes = move |bytes: &[u8]| {
        let carried = framing::within_packet(bytes);
        remark.set(carried.map(|_| "These bytes are a whole packet. This is what its TCP segment carries."));
        let bytes = carried.unwrap_or(bytes);
        let is_sound = framing::frame(bytes, None).is_ok_and(|(frame, kind)| wire::check(&frame, kind).is_ok());
        if is_sound {
            return read_as(bytes, None);
        }
        if let Some(session) = framing::conversation(bytes) {
            return lab.session.set(Some(session));
        }
        let fitting = framing::responses_that_fit(bytes);
        match fitting[..] {
            [only] => read_as(bytes, Some(only)),
            _ if framing::is_request(bytes) => read_as(bytes, None),
            _ => {}
        }
        loose.set(Some((Bytes::copy_from_slice(bytes), fitting)));
    };
    let is_tap = expect_context::<Site>().tap.is_some();
    let clear = move || {
        problem.set(None);
        remark.set(None);
        loose.set(None);
        lab.frame.set(None);
        lab.opened.set(None);
        // A tap's session is live, and would go on all the same.
        if !is_tap {
            lab.session.set(None);
        }
    };
    let open = move |contents: Result<Vec<u8>, browser::Failure>| {
        clear();
        match contents.map_err(|failure| failure.to_string()).and_then(|contents| lab::open(&contents)) {
            Err(reason) => problem.set(Some(reason)),
            Ok(Opened::Session(session)) => lab.session.set(Some(session)),
            Ok(Opened::Bytes(bytes)) => open_bytes(&bytes),
        }
    };
    let paste = move |text: String| {
        lab.pasted.set(text.clone());
        if text.trim().is_empty() { problem.set(None) } else { open(Ok(text.into_bytes())) }
    };
    let open_file = move |file| spawn_local(async move { open(browser::read_file(file).await) });
    let fragment = Memo::new(|_| router::fragment());
    Effect::new(move || {
        let Some(linked) = share::from_fragment(&fragment.get()) else { return };
        clear();
        lab.pasted.set(String::new());
        linked.map_or_else(|reason| problem.set(Some(reason)), |frame| lab.frame.set(Some(frame)));
    });
    let has_session = Memo::new(move |_| lab.session.read().is_some());
    let tap = expect_context::<Site>()
        .tap
        .map(|address| notice("info", format!("Live. Point a client at {address}, in plaintext.")));
    view! {
        {tap}
        <section class="panel paste" on:dragover=|event| event.prevent_default() on:drop=file_drop(open_file)>
            <textarea
                aria-label="Bytes to inspect"
                class="mono"
                rows="2"
                spellcheck="false"
                placeholder="Paste hex, a dump, a byte array or base64. Or drop a file: raw bytes, pcap, pcapng or a saved session."
                prop:value=lab.pasted
                on:input=move |event| paste(event_target_value(&event))
            ></textarea>
            <div class="actions">
                {file_button("Open a file", open_file)}
                <button on:click=move |_| paste(EXAMPLE.into())>"Try an example"</button>
            </div>
        </section>
        {move || problem.get().map(|problem| notice("bad", sentence(problem)))}
        {move || remark.get().map(|remark| notice("info", remark))}
        {move || {
            loose
                .get()
                .map(|(bytes, fitting)| choices(
                    &bytes.clone(),
                    fitting,
                    Callback::new(move |kind| {
                        problem.set(None);
                        read_as(&bytes, kind)
                    }),
                ))
        }}
        {move || lab.frame.get().map(|(frame, kind)| untrack(|| bench(lab, frame, kind)))}
        {move || has_session.get().then(|| untrack(|| session::view(lab)))}
    }
    .into_any()
}

fn choices(bytes: &[u8], fitting: Vec<Kind>, read_as: Callback<Option<Kind>>) -> AnyView {
    let beginning = if fitting.is_empty() { framing::responses_that_begin(bytes) } else { Vec::new() };
    let text = match (fitting.len(), framing::missing(bytes), framing::several(bytes)) {
        (1.., ..) => "A response does not say what it is. These read it with no byte missing or left over:".into(),
        (_, Some(missing), _) if !beginning.is_empty() => {
            format!(
                "The frame is cut short: {} missing. These responses read all that is there:",
                plural(missing, "byte")
            )
        }
        (.., Some(frames)) => {
            format!("These are {} frames, and some answer no request among them. Paste one at a time.", frames.len())
        }
        _ => "This is no sound request, and no response fits it exactly. Say what it should be, to see where it fails."
            .into(),
    };
    let fitting = [fitting, beginning].concat();
    let chip = |kind: Kind| {
        view! {
            <button class="chip" on:click=move |_| read_as.run(Some(kind))>
                {format!("{} v{}", kind.api.name, kind.version)}
            </button>
        }
    };
    let (api, version) = (RwSignal::new(&APIS[0]), RwSignal::new(0));
    let pick = move |name: String| {
        api.set(Api::by_name(&name).unwrap_or(&APIS[0]));
        version.set(api.get_untracked().versions.max);
    };
    let versions = move || {
        let all = api.get().versions.iter().map(|version| version.to_string()).collect();
        select("Version", all, Signal::derive(move || version.get().to_string()), move |it| {
            version.set(it.parse().unwrap_or(0))
        })
    };
    view! {
        <section class="panel choices" aria-label="Readings">
            <p>{text}</p>
            <div class="chips">{fitting.into_iter().map(chip).collect_view()}</div>
            <div class="actions">
                {super::build::api_select(api.into(), pick)} {versions}
                <button on:click=move |_| {
                    read_as.run(Some(Kind::response(api.get_untracked(), version.get_untracked())))
                }>"Read as this response"</button>
                <button on:click=move |_| read_as.run(None)>"Read as a request"</button>
            </div>
        </section>
    }
    .into_any()
}

fn bench(lab: Lab, frame: Bytes, kind: Kind) -> AnyView {
    let (current, is_comparing) = (RwSignal::new((frame.clone(), kind)), RwSignal::new(false));
    let edited = move |frame: (Bytes, Kind)| {
        // The inspector already shows the edit, and drawing it anew would lose its place.
        lab.frame.update_untracked(|kept| *kept = Some(frame.clone()));
        current.set(frame);
    };
    let form = move || {
        current.with(|(frame, kind)| Form::decode(frame, *kind).map_err(|fault| format!("the frame is broken {fault}")))
    };
    let problem = RwSignal::new(None);
    let build = move |_| match untrack(form) {
        Ok(form) => {
            lab.draft.set(form);
            Route::Lab(LabPage::Build).go();
        }
        Err(reason) => problem.set(Some(reason)),
    };
    view! {
        <Inspector frame kind edited=edited />
        <p class="actions">
            <button
                aria-expanded=move || is_comparing.get().to_string()
                on:click=move |_| is_comparing.update(|it| *it = !*it)
            >
                "Compare versions"
            </button>
            {(kind.direction == Direction::Request)
                .then(|| view! { <button on:click=build>"Open in the builder"</button> })}
            <a href=move || Route::Lab(LabPage::Api(current.read().1.api.name.into())).href()>"Reference"</a>
        </p>
        {move || problem.get().map(|problem| notice("bad", sentence(problem)))}
        {move || {
            is_comparing
                .get()
                .then(|| {
                    form()
                        .map_or_else(
                            |problem| notice("bad", sentence(problem)),
                            |form| slider::view(Signal::stored(form)),
                        )
                })
        }}
    }
    .into_any()
}
