//! JSON in colour, with objects and arrays that fold.

use std::{ops::Range, sync::Arc};

use kwire_shared::records::fields::{Path, Step, children, plain};
use leptos::prelude::*;

/// More of one object's or array's members are drawn when asked for.
const MEMBERS_AT_ONCE: usize = 200;
/// Below the top, what is longer than this begins folded, as does all within something that is ten times as long.
const OPEN_BYTES: usize = 2000;
const MAX_STRING_CHARS: usize = 20_000;
/// What is deeper is shown as it is written.
const MAX_DEPTH: usize = 32;

/// What stands after a value that is no object or array. It is given the place and the JSON.
pub type Tools = Option<Callback<(Path, String), AnyView>>;

/// One value, as a part of the whole text.
#[derive(Clone)]
struct Node {
    whole: Arc<str>,
    span: Range<usize>,
    path: Path,
    tools: Tools,
    /// The whole text as it is stored, where that differs.
    stored: Option<Arc<str>>,
}

/// A value that `stored` has in another form tells that to a pointer.
pub fn tree(json: &str, stored: Option<Arc<str>>, tools: Tools) -> AnyView {
    let whole = Arc::<str>::from(json.trim());
    let root = Node { span: 0..whole.len(), whole, path: Path::default(), tools, stored };
    view! {
        <div class="json" tabindex="0">
            {root.view(None, "", true)}
        </div>
    }
    .into_any()
}

impl Node {
    fn text(&self) -> &str {
        &self.whole[self.span.clone()]
    }

    fn members(&self) -> Vec<(Step, Self)> {
        let member = |(step, json): (Step, &str)| {
            let start = json.as_ptr() as usize - self.whole.as_ptr() as usize;
            (step.clone(), Self { span: start..start + json.len(), path: self.path.and(step), ..self.clone() })
        };
        children(self.text()).filter(|_| self.path.depth() < MAX_DEPTH).into_iter().flatten().map(member).collect()
    }

    fn view(self, name: Option<String>, comma: &'static str, is_open: bool) -> AnyView {
        let name = name.map(|name| {
            view! {
                <span class="name">{serde_json::json!(name).to_string()}</span>
                ": "
            }
        });
        let members = self.members();
        if members.is_empty() {
            let tools = self.tools.map(|tools| tools.run((self.path.clone(), self.text().to_owned())));
            let stored = self.stored.as_ref().and_then(|whole| self.path.find(whole)).filter(|it| *it != self.text());
            return view! { <div class="leaf">{name}{scalar(self.text(), stored)}{comma}{tools}</div> }.into_any();
        }
        let (opening, closing) = if self.text().starts_with('{') { ("{", "}") } else { ("[", "]") };
        let (count, is_open, is_small) = (members.len(), RwSignal::new(is_open), self.span.len() <= 10 * OPEN_BYTES);
        let members = StoredValue::new(members);
        let toggle = move |event| is_open.set(event_target::<web_sys::Element>(&event).has_attribute("open"));
        let is_drawn = Memo::new(move |was: Option<&bool>| was == Some(&true) || is_open.get());
        view! {
            <details open=is_open.get_untracked() on:toggle=toggle>
                <summary data-folded=format!(" {count} {closing}{comma}")>{name}{opening}</summary>
                {move || is_drawn.get().then(|| untrack(|| inside(members, is_small)))}
                <div>{closing}{comma}</div>
            </details>
        }
        .into_any()
    }
}

fn inside(members: StoredValue<Vec<(Step, Node)>>, is_small: bool) -> impl IntoView {
    let (count, wanted) = (members.read_value().len(), RwSignal::new(MEMBERS_AT_ONCE));
    let member = move |place: usize| {
        let (step, node) = members.read_value()[place].clone();
        let name = if let Step::Key(name) = step { Some(name) } else { None };
        let is_open = is_small && node.span.len() <= OPEN_BYTES;
        node.view(name, if place + 1 < count { "," } else { "" }, is_open)
    };
    view! {
        <div class="members">
            <For each=move || 0..count.min(wanted.get()) key=|place| *place children=member />
            <button
                class="small"
                hidden=move || { wanted.get() >= count }
                on:click=move |_| *wanted.write() += MEMBERS_AT_ONCE
            >
                {move || format!("Show more of the {} others", count.saturating_sub(wanted.get()))}
            </button>
        </div>
    }
}

/// A string is shown as it reads, with its line breaks.
fn scalar(json: &str, stored: Option<&str>) -> impl IntoView + use<> {
    let (class, text) = match json.as_bytes().first() {
        Some(b'"') => ("string", format!("\"{}\"", plain(json))),
        Some(b'-' | b'0'..=b'9') => ("figure", json.to_owned()),
        _ => ("word", json.to_owned()),
    };
    let cut =
        text.char_indices().nth(MAX_STRING_CHARS).map(|(end, _)| format!("{}… (cut: Copy takes all)", &text[..end]));
    view! {
        <span class=class title=stored.map(|json| format!("Stored as {json:.500}"))>
            {cut.unwrap_or(text)}
        </span>
    }
}
