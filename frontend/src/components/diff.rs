//! A text, with what differs from an earlier one marked line by line.

use leptos::prelude::*;
use similar::{ChangeTag, TextDiff};

/// Comparing takes up to the product of the two lengths, and the page waits for it.
const MAX_LINES: usize = 5000;
/// Around a change, this many lines that are the same are shown.
const CONTEXT_LINES: usize = 6;

pub fn diff(before: &str, after: &str) -> AnyView {
    let [before, after] = [before, after].map(|text| Vec::from_iter(text.lines()));
    if before == after {
        return view! { <p class="muted">"The two texts are the same."</p> }.into_any();
    }
    if before.len().max(after.len()) > MAX_LINES {
        return view! { <p class="muted">{format!("Texts of over {MAX_LINES} lines are not compared.")}</p> }
            .into_any();
    }
    let compared = TextDiff::from_slices(&before, &after);
    let line = |change: similar::Change<&str>| match change.tag() {
        ChangeTag::Equal => view! { <span>{change.value().to_owned()}</span> }.into_any(),
        ChangeTag::Delete => view! { <del class="bad">{change.value().to_owned()}</del> }.into_any(),
        ChangeTag::Insert => view! { <ins class="good">{change.value().to_owned()}</ins> }.into_any(),
    };
    let hunk = |steps: Vec<similar::DiffOp>| {
        let place = steps.first().map(|step| format!("From line {}", step.new_range().start + 1));
        view! {
            <small>{place}</small>
            {steps.iter().flat_map(|step| compared.iter_changes(step)).map(line).collect_view()}
        }
    };
    view! {
        <pre class="diff" tabindex="0">
            {compared.grouped_ops(CONTEXT_LINES).into_iter().map(hunk).collect_view()}
        </pre>
    }
    .into_any()
}
