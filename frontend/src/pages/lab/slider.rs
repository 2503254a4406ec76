//! One message, encoded in two versions side by side.

use kwire_shared::{
    lab::compare::{self, Flexibility},
    schema::Api,
    units::plural,
    wire::{Form, Kind},
};
use leptos::prelude::*;

use crate::{
    components::{notice, sentence},
    features::inspector::Inspector,
};

pub fn view(form: Signal<Form>) -> AnyView {
    let api = Memo::new(move |_| Api::by_name(&form.read().api));
    (move || api.get().map(|api| untrack(|| compared(form, api)))).into_any()
}

pub fn range(label: &'static str, api: &'static Api, version: Signal<i16>, set: impl Fn(i16) + 'static) -> AnyView {
    view! {
        <label class="range">
            <input
                type="range"
                aria-label=label
                min=api.versions.min
                max=api.versions.max
                prop:value=move || version.get().to_string()
                on:input=move |event| event_target_value(&event).parse().into_iter().for_each(&set)
            />
            <b>{move || format!("v{}", version.get())}</b>
        </label>
    }
    .into_any()
}

fn compared(form: Signal<Form>, api: &'static Api) -> AnyView {
    let (direction, own) = (form.read().direction, form.read().version);
    let last_classic = api.flexible_from.map(|first| first - 1).filter(|&last| (api.versions.min..own).contains(&last));
    let (left, right) = (RwSignal::new(last_classic.unwrap_or(api.versions.min)), RwSignal::new(own));
    let size = move |version: i16| compare::at_version(&form.read(), api, version).map_or(0, |tree| tree.bytes.len());
    let sizes = Memo::new(move |_| Vec::from_iter(api.versions.iter().map(|version| (version, size(version)))));
    let bar = move |(version, size): (i16, usize)| {
        let largest = sizes.read().iter().map(|it| it.1).max().unwrap_or(1).max(1);
        view! {
            <button
                aria-pressed=move || [left.get(), right.get()].contains(&version).to_string()
                on:click=move |_| right.set(version)
            >
                <span>{size}</span>
                <i
                    class:flexible=api.is_flexible(version)
                    style:height=format!("{}px", 4 + 56 * size as u64 / largest as u64)
                ></i>
                <span>{format!("v{version}")}</span>
            </button>
        }
    };
    let side = move |label, version: RwSignal<i16>| {
        let content = move || match compare::at_version(&form.read(), api, version.get()) {
            Err(error) => notice("bad", sentence(error)),
            Ok(tree) => {
                let kind = Kind { api, version: version.get(), direction };
                let Flexibility { saved, spent } = compare::flexibility(&tree);
                let cost = match kind.is_flexible() {
                    true => format!(
                        "Flexible: compact lengths save {}, and tag buffers spend {}.",
                        plural(saved, "byte"),
                        plural(spent, "byte")
                    ),
                    false => "Classic: lengths take 2 or 4 bytes, and there are no tags.".into(),
                };
                view! {
                    <p>{cost}</p>
                    <Inspector frame=tree.bytes kind />
                }
                .into_any()
            }
        };
        view! { <div>{range(label, api, version.into(), move |it| version.set(it))} {content}</div> }
    };
    let changes = move || {
        let (from, to) = (left.get(), right.get());
        let list = |paths: Vec<String>| if paths.is_empty() { "nothing".to_owned() } else { paths.join(", ") };
        view! {
            <dt>"From v" {from} " to v" {to}</dt>
            <dd>{format!("{:+} bytes", size(to) as i64 - size(from) as i64)}</dd>
            <dt>"Appeared"</dt>
            <dd class="mono">{list(compare::only_in(api, direction, to, from))}</dd>
            <dt>"Went"</dt>
            <dd class="mono">{list(compare::only_in(api, direction, from, to))}</dd>
        }
    };
    view! {
        <section class="slider" aria-label="Versions compared">
            <div class="panel summary">
                <div class="sizes" role="group" aria-label="Bytes in each version">
                    {move || sizes.get().into_iter().map(bar).collect_view()}
                </div>
                <dl>{changes}</dl>
            </div>
            <div class="sides">{side("Left version", left)} {side("Right version", right)}</div>
        </section>
    }
    .into_any()
}
