//! The dialog in which a copy is filled in, previewed and followed.

use std::{collections::HashMap, sync::Arc};

use kwire_shared::{
    admin::transfer::{Destination, Ending, Preview, Source},
    records::files::indented,
    units::{plural, some_of},
};
use leptos::{ev::SubmitEvent, html, prelude::*};

use super::{
    Copying, Subject,
    run::{Run, Stage},
};
use crate::{
    components::{diff::diff, focused, input::input, notice, sentence},
    features::{owners, plan::steps, record::beginning, trouble::explained},
    state::{cluster::Cluster, form::Fields, route::Page},
};

const SHOWN_EDIT_CHARS: usize = 20_000;

pub fn view(copying: Copying, subject: Subject) -> AnyView {
    let (run, element) = (Run::new(copying, subject), NodeRef::<html::Dialog>::new());
    element.on_load(|dialog| drop(dialog.show_modal()));
    if !has_questions(run) {
        run.preview();
    }
    // Escape closes a dialog whatever the page says, and the outcome must still be seen.
    let closed = move |_| match run.is_applying.get_untracked() {
        true => element.get_untracked().into_iter().for_each(|dialog| drop(dialog.show_modal())),
        false => copying.open.set(None),
    };
    let close = move || element.get_untracked().into_iter().for_each(|dialog| dialog.close());
    let body = move || match run.stage.get() {
        Stage::Editing => untrack(|| editing(run, close)),
        Stage::Preview(preview, to) => previewed(run, preview, to, close),
        Stage::Ended(ending, to) => ended(run, &ending, to, close),
    };
    view! {
        <dialog
            node_ref=element
            aria-labelledby="copy-title"
            class:wide=move || !matches!(*run.stage.read(), Stage::Editing)
            on:close=closed
        >
            {body}
        </dialog>
    }
    .into_any()
}

fn has_questions(run: Run) -> bool {
    !matches!(*run.subject.read_value(), Subject::Unfinished(_))
}

fn headway(run: Run, verb: &'static str) -> impl IntoView {
    let words = move || run.headway.read().as_ref().map(|it| format!("{} {verb}", plural(it.records, "record")));
    view! {
        <progress
            aria-label="Progress"
            hidden=move || run.headway.read().is_none()
            value=move || run.headway.read().as_ref()?.fraction
        ></progress>
        <span class="muted">{words}</span>
    }
}

fn troubles(run: Run, opening: &'static str) -> impl IntoView {
    let waiting = Memo::new(move |_| run.headway.read().as_ref()?.trouble.clone());
    view! {
        {move || run.failure.get().map(|error| notice("bad", format!("{opening}{}", explained(&error))))}
        {move || waiting.get().map(|why| notice("warn", sentence(why)))}
        {move || run.unstored.get().map(|text| notice("warn", text))}
    }
}

fn editing(run: Run, close: impl Fn() + 'static) -> AnyView {
    let title = match &*run.subject.read_value() {
        Subject::Records { .. } => "Copy or replay".into(),
        Subject::File => "Import a large file".into(),
        Subject::Unfinished(copy) => copy.transfer.title(),
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        run.preview();
    };
    let fields = if has_questions(run) { run.questions.read_value().all() } else { Vec::new() };
    let is_looking = move || run.headway.read().is_some();
    view! {
        <form on:submit=submit>
            <h2 id="copy-title">{title}</h2>
            <div class="inputs">{fields.iter().map(input).collect_view()}</div>
            {troubles(run, "")}
            <footer>
                {headway(run, "read")} <button type="button" on:click=move |_| close()>
                    "Cancel"
                </button> <button class="primary" disabled=is_looking>
                    {move || if is_looking() { "Looking…" } else { "Preview" }}
                </button>
            </footer>
        </form>
    }
    .into_any()
}

fn previewed(run: Run, preview: Arc<Preview>, to: Cluster, close: impl Fn() + 'static) -> AnyView {
    let Preview { transfer, warnings, notes, edits, .. } = (*preview).clone();
    let edit = |both: &[String; 2]| {
        let [before, after] = both.each_ref().map(|json| indented(&beginning(json, SHOWN_EDIT_CHARS)));
        diff(&before, &after)
    };
    let has_edit = matches!(&transfer.source, Source::Topic(it) if it.edit.is_some());
    let edits = has_edit.then(|| match edits.is_empty() {
        true => notice("warn", "The edit changes none of the records."),
        false => view! {
            <h3>"What the edit does to the first records that it changes"</h3>
            {edits.iter().map(edit).collect_view()}
        }
        .into_any(),
    });
    let earlier = (transfer.copied > 0)
        .then(|| notice("info", format!("It goes on after {}.", plural(transfer.copied, "record"))));
    let (table, is_applying) = (steps(&preview.steps, &[], &HashMap::new()), run.is_applying);
    let back = move |_| {
        run.failure.set(None);
        run.stage.set(Stage::Editing);
    };
    view! {
        <h2 id="copy-title" tabindex="-1" node_ref=focused()>
            {transfer.title()}
        </h2>
        <p class="muted">
            "On " <b>{to.name()}</b>
            ". Nothing is written until you apply it, and it cannot be undone. It runs while this page is open."
        </p>
        {owners::notices(to, transfer.target_topics())}
        {table}
        {earlier}
        {notes.iter().map(|note| notice("info", sentence(note))).collect_view()}
        {warnings.iter().map(|warning| notice("warn", warning)).collect_view()}
        {edits}
        {troubles(run, "Nothing was sent. ")}
        <footer>
            {headway(run, "copied")}
            <button
                hidden=move || !is_applying.get()
                disabled=run.is_stopping
                on:click=move |_| run.is_stopping.set(true)
            >
                "Stop"
            </button> <button disabled=is_applying on:click=move |_| close()>
                "Cancel"
            </button> <button hidden=!has_questions(run) disabled=is_applying on:click=back>
                "Back"
            </button> <button class="primary" disabled=is_applying on:click=move |_| run.apply(preview.clone(), to)>
                {move || if is_applying.get() { "Applying…" } else { "Apply" }}
            </button>
        </footer>
    }
    .into_any()
}

fn ended(run: Run, ending: &Ending, to: Cluster, close: impl Fn() + 'static) -> AnyView {
    let (transfer, copied) = (&ending.transfer, plural(ending.transfer.copied, "record"));
    let later = "This topic's records page offers to go on from there.";
    let verdict = match &ending.failure {
        Some(error) => {
            notice("bad", format!("It did not finish. {} {} {later}", explained(error), transfer.standing()))
        }
        None if !ending.is_finished() => notice("warn", format!("Stopped. {} {later}", transfer.standing())),
        None if !transfer.gaps.is_empty() => {
            notice("warn", format!("{copied} copied, which is not all: {}.", some_of(&transfer.gaps)))
        }
        None if ending.is_read_back => notice("good", format!("Done: {copied} copied. Read back from the cluster.")),
        None => notice("warn", format!("Accepted: {copied} copied. A read has not shown them yet.")),
    };
    let repeats = (!transfer.repeats.is_empty())
        .then(|| notice("warn", format!("Records from {} may be there twice.", transfer.repeats.join(", and from "))));
    let link = match &transfer.destination {
        Destination::Topic(topic) => Some(view! {
            <a class="button" href=to.href(Page::Records(topic.clone()))>
                "See the records"
            </a>
        }),
        _ => None,
    };
    let is_here = matches!(&transfer.destination, Destination::Topic(it) if *it == *run.copying.place.topic.read_value())
        && to.name() == run.copying.place.cluster.name();
    view! {
        <h2 id="copy-title" tabindex="-1" node_ref=focused()>
            {transfer.title()}
        </h2>
        {verdict}
        {repeats}
        {troubles(run, "")}
        <footer>
            {link.filter(|_| !is_here)} <button class="primary" on:click=move |_| close()>
                "Close"
            </button>
        </footer>
    }
    .into_any()
}
