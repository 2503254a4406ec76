//! What surrounds every page: navigation, the cluster switcher and the theme.

use std::time::Duration;

use kwire_shared::bridge::{ClusterInfo, Clusters, Role, User, Welcome};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    browser,
    cluster::Cluster,
    components::{
        self, drawer::Drawer, palette::Palette, plan::PlanDialog, sign_in::SignIn, trouble::Connection,
        unfinished::Unfinished,
    },
    pages::{self, lab::Lab},
    router, sampler, session,
};

const THEME_KEY: &str = "kwire.theme.v1";

/// What the bridge offers. The static build has neither.
#[derive(Clone, Default)]
pub struct Site {
    pub clusters: Vec<Cluster>,
    pub tap: Option<String>,
    pub user: Option<User>,
}

#[component]
pub fn App() -> impl IntoView {
    router::start();
    apply_theme(browser::stored(THEME_KEY).as_deref());
    let listing = RwSignal::new(None::<Result<Welcome, String>>);
    spawn_local(async move {
        while !matches!(*listing.read_untracked(), Some(Ok(_))) {
            listing.set(Some(browser::fetch_json(&router::bridge("api/clusters")).await));
            gloo_timers::future::sleep(Duration::from_secs(2)).await;
        }
    });
    move || {
        listing.get().map(|listing| match listing {
            Ok(Welcome { listing: Clusters { clusters, tap }, user }) => untrack(|| {
                let role = |name: &str| {
                    user.as_ref().map_or(Role::Admin, |user| user.roles.get(name).copied().unwrap_or(Role::Viewer))
                };
                let person = user.as_ref().map(|user| user.name.clone());
                let cluster = |info: ClusterInfo| Cluster::new(info.clone(), role(&info.name), person.clone());
                let clusters = clusters.into_iter().map(cluster).collect();
                session::reload_for_another_person(person);
                frame(Site { clusters, tap, user })
            }),
            Err(problem) => components::notice("bad", format!("kwire cannot start: {problem}. It keeps trying.")),
        })
    }
}

fn frame(site: Site) -> AnyView {
    provide_context(site.clone());
    provide_context(Lab::new(&site));
    let clusters = StoredValue::new(site.clusters);
    let segments = Memo::new(|_| router::segments());
    let named = Memo::new(move |_| match segments.read().as_slice() {
        [c, name, ..] if c == "c" => clusters.read_value().iter().position(|cluster| cluster.name() == *name),
        _ => None,
    });
    // In the lab, the navigation stays on the cluster last visited.
    let current = Memo::new(move |last: Option<&usize>| named.get().or(last.copied()).unwrap_or(0));
    let cluster = move |index: usize| clusters.read_value().get(index).copied();
    Effect::new(move || {
        let names = segments.get().into_iter().filter(|segment| segment != "c").rev();
        document().set_title(&Vec::from_iter(names.chain(["kwire".into()])).join(" · "));
        window().scroll_to_with_x_and_y(0.0, 0.0);
    });
    let content_area = NodeRef::<leptos::html::Main>::new();
    let content = move || match named.get().and_then(cluster) {
        Some(cluster) => within(cluster, segments),
        None => (move || pages::outside(&segments.get())).into_any(),
    };
    view! {
        <div class="app">
            <button class="skip" on:click=move |_| content_area.get_untracked().into_iter().for_each(|main| drop(main.focus()))>"Skip to the content"</button>
            <nav class="side" aria-label="Main">
                <a class="brand" href=router::href(&[])>
                    <img src=browser::site_file("icon.svg") alt="" />
                    "kwire"
                </a>
                {move || cluster(current.get()).map(|cluster| cluster_links(cluster, clusters))}
                <p class="group">"Protocol"</p>
                {link("Lab", router::href(&["lab"]), vec!["lab".into()])}
                {link("Learn", router::href(&["learn"]), vec!["learn".into()])}
                <button class="quiet theme" on:click=|_| switch_theme()>"◐ Light or dark"</button>
                {site.user.filter(|user| user.can_sign_out).map(|user| session::sign_out_button(user.name))}
            </nav>
            <main tabindex="-1" node_ref=content_area>{content}</main>
        </div>
    }
    .into_any()
}

fn within(cluster: Cluster, segments: Memo<Vec<String>>) -> AnyView {
    provide_context(cluster);
    let needs_sign_in = Memo::new(move |_| cluster.needs_sign_in());
    let page = move || {
        let segments = segments.get();
        untrack(|| pages::inside(cluster, segments.get(2..).unwrap_or_default()))
    };
    let content = move || match needs_sign_in.get() {
        true => view! { <SignIn cluster /> }.into_any(),
        false => {
            sampler::start(cluster, Duration::from_millis(if segments.read_untracked().len() > 2 { 1500 } else { 0 }));
            view! { <Connection cluster /> <Unfinished cluster /> {page} <PlanDialog cluster /> <Palette cluster /> }
                .into_any()
        }
    };
    view! {
        <div class="stripe" style:background=cluster.info.get_value().colour></div>
        {content}
        <Drawer cluster />
    }
    .into_any()
}

fn cluster_links(cluster: Cluster, all: StoredValue<Vec<Cluster>>) -> AnyView {
    let info = cluster.info.get_value();
    let names = Vec::from_iter(all.read_value().iter().map(|other| other.name()));
    let switch = move |name: String| {
        // The same list in the other cluster, but not the same topic or group.
        let here = untrack(router::segments);
        let page = here.get(2).filter(|_| here[0] == "c").map(String::as_str);
        router::go(&router::href(&Vec::from_iter(["c", &name].into_iter().chain(page))));
    };
    let page = |label: &'static str, page: &[&str]| {
        let path = ["c", &info.name].into_iter().chain(page.iter().copied()).map(String::from).collect();
        link(label, cluster.href(page), path)
    };
    let sign_out = move |_| {
        cluster.begin("Sign out").set_credentials(None);
        // A reload leaves nothing of what this person saw.
        let _ = window().location().reload();
    };
    view! {
        <div class="switcher">
            <span class="dot" style:background=info.colour.clone()></span>
            {components::select("Cluster", names, Signal::stored(info.name.clone()), switch)}
        </div>
        {move || components::findings::verdict(cluster).or(Some(("", "Not checked yet".into()))).map(|(tone, text)| view! { <a class=format!("badge {tone}") href=cluster.href(&[])>{text}</a> })}
        {(cluster.role < Role::Admin).then(|| view! { <span class="badge">"Role: " {cluster.role.name()}</span> })}
        {info.read_only.then(|| view! { <span class="badge warn">"Read-only"</span> })}
        {move || Some(cluster.cap.get()).filter(|cap| !cap.is_empty()).map(|cap| view! { <span class="badge warn">{cap}</span> })}
        <button class="jump" on:click=move |_| cluster.is_searching.set(true)>"Jump to" <kbd>"Ctrl K"</kbd></button>
        {pages::PAGES.iter().map(|(label, path)| page(label, path)).collect_view()}
        {move || cluster.user.get().map(|user| view! { <button class="quiet" on:click=sign_out>"Sign out " {user}</button> })}
    }
    .into_any()
}

fn link(label: &'static str, href: String, path: Vec<String>) -> AnyView {
    let is_current = move || {
        let here = router::segments();
        if path.len() == 2 { here == path } else { here.starts_with(&path) }
    };
    view! { <a href=href aria-current=move || is_current().then_some("page")>{label}</a> }.into_any()
}

fn switch_theme() {
    let prefers_dark =
        window().match_media("(prefers-color-scheme: dark)").ok().flatten().is_some_and(|it| it.matches());
    let is_dark = browser::attribute("html", "data-theme").map_or(prefers_dark, |theme| theme == "dark");
    let theme = if is_dark { "light" } else { "dark" };
    let _ = browser::store(THEME_KEY, theme);
    apply_theme(Some(theme));
}

fn apply_theme(theme: Option<&str>) {
    if let Some((root, theme)) = document().document_element().zip(theme) {
        let _ = root.set_attribute("data-theme", theme);
    }
}
