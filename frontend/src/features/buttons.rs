//! The buttons that open a change's dialog.

use kwire_shared::{admin::Needs, schema::Rights};
use leptos::prelude::*;

use crate::{
    platform::router,
    state::{cluster::Cluster, form::Form},
};

/// Opens a change's dialog, or says why it cannot.
#[component]
pub fn ChangeButton(
    cluster: Cluster,
    label: &'static str,
    #[prop(default = "")] class: &'static str,
    #[prop(into)] obstacle: Signal<Option<String>>,
    #[prop(into)] form: Callback<(), Form>,
) -> impl IntoView {
    let open = move || cluster.dialog.set(Some(untrack(|| form.run(()))));
    // A link can open the dialog, and never applies anything.
    Effect::new(move || {
        if router::param("do") == router::slug(label) && obstacle.read().is_none() {
            router::set_param("do", "");
            open();
        }
    });
    view! {
        <span class="change">
            <button class=class disabled=move || obstacle.read().is_some() on:click=move |_| open()>
                {label}
            </button>
            <small>{obstacle}</small>
        </span>
    }
}

/// A [`ChangeButton`] for a change that is about no one topic or group.
pub fn change_button(
    cluster: Cluster,
    label: &'static str,
    class: &'static str,
    needs: Needs,
    form: impl Fn() -> Form + Send + Sync + 'static,
) -> AnyView {
    let obstacle = Signal::derive(move || cluster.obstacle(needs));
    view! { <ChangeButton cluster label class obstacle form /> }.into_any()
}

/// A [`ChangeButton`] for one topic or group. It is disabled until the principal's `rights` on that are known.
pub fn subject_button(
    cluster: Cluster,
    label: &'static str,
    class: &'static str,
    needs: Needs,
    rights: Signal<Option<Rights>>,
    form: Callback<(), Form>,
) -> AnyView {
    let obstacle =
        Signal::derive(move || rights.get().map_or(Some(String::new()), |it| cluster.obstacle_on(needs, it)));
    view! { <ChangeButton cluster label class obstacle form /> }.into_any()
}
