//! The box for one setting of a connector.

use kwire_shared::{effect::connect::HIDDEN, text::path_segment};
use leptos::prelude::*;

use super::draft::Draft;

pub fn view(draft: Draft, key: String) -> AnyView {
    let [id, notes, options] = ["setting", "about", "options"].map(|part| format!("{part}-{}", path_segment(&key)));
    let key = StoredValue::new(key);
    let setting = Memo::new(move |_| draft.setting(&key.read_value()));
    let value = Memo::new(move |_| draft.value(&key.read_value()));
    let is_kept = move || *value.read() == HIDDEN;
    let shown = move || if is_kept() { String::new() } else { value.get() };
    let placeholder = move || if is_kept() { Some("Kept. Type to replace it".into()) } else { setting.get().default };
    let typed = move |event| {
        draft.set(&key.read_value(), &event_target_value(&event));
        draft.check_soon();
    };
    let is_wrong = move || (!setting.read().errors.is_empty()).to_string();
    // A reference to a secret is none.
    let is_secret = move || setting.read().is_secret && !value.read().starts_with("${");
    // A box of one line would drop the line breaks of a query or a certificate.
    let has_lines = Memo::new(move |had: Option<&bool>| had == Some(&true) || value.read().contains('\n'));
    let (own_id, own_notes, own_options) = (id.clone(), notes.clone(), options.clone());
    let control = move || match has_lines.get() {
        true => view! {
            <textarea
                id=own_id.clone()
                class="mono"
                class:secret=is_secret
                rows="3"
                spellcheck="false"
                aria-describedby=own_notes.clone()
                aria-invalid=is_wrong
                prop:value=shown
                on:input=typed
                on:change=move |_| draft.check_now()
            ></textarea>
        }
        .into_any(),
        false => view! {
            <input
                id=own_id.clone()
                class="mono"
                type=move || if is_secret() { "password" } else { "text" }
                autocomplete=move || if is_secret() { "new-password" } else { "off" }
                spellcheck="false"
                list=own_options.clone()
                aria-describedby=own_notes.clone()
                aria-invalid=is_wrong
                placeholder=placeholder
                prop:value=shown
                on:input=typed
                on:change=move |_| draft.check_now()
            />
        }
        .into_any(),
    };
    let suggestions =
        move || setting.get().suggestions.into_iter().map(|it| view! { <option value=it></option> }).collect_view();
    view! {
        <div class="setting">
            <label for=id class="mono" class:needed=move || setting.read().is_required>
                {key.get_value()}
            </label>
            <div class="boxes">
                {control} <datalist id=options>{suggestions}</datalist>
                <button
                    type="button"
                    class="small quiet"
                    hidden=move || !is_kept()
                    aria-label=format!("Remove {}", key.read_value())
                    on:click=move |_| draft.remove(&key.read_value())
                >
                    "Remove"
                </button>
            </div>
            <small id=notes>
                <span class="problem">{move || setting.read().errors.join(" ")}</span>
                <span>{move || setting.get().documentation}</span>
            </small>
        </div>
    }
    .into_any()
}
