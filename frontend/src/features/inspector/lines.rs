//! A scrolling box that draws only the lines in view.

use std::ops::Range;

use leptos::{html, prelude::*};

/// As in the style sheet.
const LINE_PX: f64 = 21.0;
/// Enough for the tallest box.
const LINES_DRAWN: usize = 22;
/// Browsers limit an element's height. Past this, a pixel of the scroll bar stands for more than a pixel of lines.
const MAX_PX: f64 = 15_000_000.0;

/// `focus` is the line to keep in view. `draw` may be given a range that is out of date, and must bound it.
pub fn view(
    class: &'static str,
    count: Memo<usize>,
    focus: Memo<Option<usize>>,
    draw: impl Fn(Range<usize>) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    let (scroller, scrolled) = (NodeRef::<html::Div>::new(), RwSignal::new(0.0));
    let full = move || count.get() as f64 * LINE_PX;
    let viewport = move || scroller.get_untracked().map_or(0.0, |it| f64::from(it.client_height()));
    let scale = move || if full() > MAX_PX { (full() - viewport()) / (MAX_PX - viewport()) } else { 1.0 };
    let first = Memo::new(move |_| ((scrolled.get() * scale() / LINE_PX) as usize).min(count.get().saturating_sub(1)));
    Effect::new(move || {
        let Some((scroller, line)) = scroller.get().zip(focus.get()) else { return };
        untrack(|| {
            let (top, wanted) = (f64::from(scroller.scroll_top()) * scale(), line as f64 * LINE_PX);
            let is_near = (top - 2.0 * LINE_PX..top + viewport() + LINE_PX).contains(&wanted);
            let next =
                if is_near { top.min(wanted).max(wanted + LINE_PX - viewport()) } else { wanted - viewport() / 3.0 };
            scroller.set_scroll_top((next / scale()) as i32);
            scrolled.set(scroller.scroll_top().into());
        });
    });
    let offset = move || format!("{}px", first.get() as f64 * LINE_PX - scrolled.get() * (scale() - 1.0));
    view! {
        <div
            class=format!("lines {class}")
            tabindex="0"
            node_ref=scroller
            on:scroll=move |event| scrolled.set(event_target::<web_sys::Element>(&event).scroll_top().max(0).into())
        >
            <div style:height=move || format!("{}px", full().min(MAX_PX))>
                <div style:top=offset>{move || draw(first.get()..first.get() + LINES_DRAWN)}</div>
            </div>
        </div>
    }
    .into_any()
}
