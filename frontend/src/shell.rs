//! What surrounds every page: navigation, the cluster switcher and the theme.

use std::time::Duration;

use kwire_shared::{
    bridge::{ClusterInfo, Clusters, Role, Welcome},
    effect::Access,
    units::plural,
    watch::api::Greeting,
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    components::{self, lazy::lazy},
    features::{
        drawer::Drawer, findings, palette::Palette, plan::PlanDialog, session, sign_in::SignIn, trouble::Connection,
        unfinished::Unfinished,
    },
    pages,
    platform::{browser, router},
    state::{
        cluster::{Cluster, Keeping},
        lab::Lab,
        route::{LabPage, NAVIGATION, Page, Route},
        sampler,
        site::Site,
    },
};

const THEME_KEY: &str = "kwire.theme.v1";
const FOLDED_KEY: &str = "kwire.navigation.v1";

/// How long a page's own reads have the network and the processor to themselves.
const HEAD_START: Duration = Duration::from_millis(1500);

#[component]
pub fn App() -> impl IntoView {
    router::start();
    apply_theme(browser::stored(THEME_KEY).as_deref());
    let listing = RwSignal::new(None::<Result<Greeting, browser::Failure>>);
    spawn_local(async move {
        while !matches!(*listing.read_untracked(), Some(Ok(_))) {
            listing.set(Some(browser::fetch_json(&router::bridge("api/clusters")).await));
            gloo_timers::future::sleep(Duration::from_secs(2)).await;
        }
    });
    move || {
        listing.get().map(|listing| match listing {
            Ok(greeting) => untrack(|| frame(site(greeting))),
            Err(problem) => components::notice("bad", format!("kwire cannot start: {problem}. It keeps trying.")),
        })
    }
}

fn site(Greeting { welcome, store, connect, access, groups_unknown, warnings, .. }: Greeting) -> Site {
    let Welcome { listing: Clusters { clusters, tap }, user } = welcome;
    let person = user.as_ref().map(|user| user.name.clone());
    let cluster = |it: ClusterInfo| {
        let keeping = match &store {
            None => Keeping::Nothing,
            Some(offer) if offer.watched.contains(&it.name) => Keeping::Everything,
            Some(_) => Keeping::AuditLog,
        };
        let access = access.get(&it.name).cloned().unwrap_or(Access::whole(Role::Admin));
        let connect = connect.get(&it.name).cloned().unwrap_or_default();
        Cluster::new(it, access, person.clone(), keeping, connect)
    };
    let clusters = clusters.into_iter().map(cluster).collect();
    session::reload_for_another_person(person);
    Site { clusters, tap, user, groups_unknown, warnings }
}

fn frame(site: Site) -> AnyView {
    provide_context(site.clone());
    let lab = Lab::new();
    provide_context(lab);
    let clusters = StoredValue::new(site.clusters);
    let (segments, route) = (Memo::new(|_| router::segments()), Memo::new(|_| Route::current()));
    let named = Memo::new(move |_| match &*route.read() {
        Route::Cluster(name, _) => clusters.read_value().iter().position(|cluster| cluster.name() == *name),
        _ => None,
    });
    // In the lab, the navigation stays on the cluster last visited.
    let current = Memo::new(move |last: Option<&usize>| named.get().or(last.copied()).unwrap_or(0));
    let cluster = move |index: usize| clusters.read_value().get(index).copied();
    // On a phone, the links would fill the first screen.
    let is_menu_open = RwSignal::new(false);
    Effect::new(move || {
        is_menu_open.set(false);
        let names = segments.get().into_iter().filter(|segment| segment != "c").rev();
        document().set_title(&Vec::from_iter(names.chain(["kwire".into()])).join(" · "));
        window().scroll_to_with_x_and_y(0.0, 0.0);
    });
    let content_area = NodeRef::<leptos::html::Main>::new();
    let content = move || match named.get().and_then(cluster) {
        Some(cluster) => untrack(|| within(cluster, route)),
        None => (move || route.with(|route| untrack(|| pages::outside(route.clone())))).into_any(),
    };
    view! {
        <div class="app">
            <button
                class="skip"
                on:click=move |_| content_area.get_untracked().into_iter().for_each(|main| drop(main.focus()))
            >
                "Skip to the content"
            </button>
            <nav class="side" class:unfolded=is_menu_open aria-label="Main">
                <a class="brand" href=Route::Home.href()>
                    <img src=browser::site_file("icon.svg") alt="" />
                    "kwire"
                </a>
                <button
                    class="unfold"
                    aria-expanded=move || is_menu_open.get().to_string()
                    on:click=move |_| is_menu_open.update(|it| *it = !*it)
                >
                    "Menu"
                </button>
                {move || cluster(current.get()).map(|cluster| cluster_links(cluster, clusters))}
                {group("Protocol", vec![link("Lab", Route::Lab(LabPage::Inspect)), link("Learn", Route::Lessons)])}
                <button class="quiet theme" on:click=|_| switch_theme()>
                    "◐ Light or dark"
                </button>
                {site.user.filter(|user| user.can_sign_out).map(|user| session::sign_out_button(user.name))}
            </nav>
            <main tabindex="-1" node_ref=content_area>
                {content}
            </main>
            {site.tap.map(|_| pages::follow_tap(lab))}
        </div>
    }
    .into_any()
}

fn within(cluster: Cluster, route: Memo<Route>) -> AnyView {
    provide_context(cluster);
    let needs_sign_in = Memo::new(move |_| cluster.needs_sign_in());
    let content = move || match needs_sign_in.get() {
        true => view! { <SignIn cluster /> }.into_any(),
        false => untrack(|| signed_in(cluster, route)),
    };
    let warnings = expect_context::<Site>().warnings.remove(&cluster.name()).unwrap_or_default();
    view! {
        <div class="stripe" style:background=cluster.info.get_value().colour></div>
        {warnings.into_iter().map(|warning| components::notice("warn", warning)).collect_view()}
        {content}
        <Drawer cluster />
    }
    .into_any()
}

fn signed_in(cluster: Cluster, route: Memo<Route>) -> AnyView {
    let page = move || match route.get() {
        Route::Cluster(_, page) => Some(untrack(|| pages::inside(cluster, page))),
        _ => None,
    };
    // The overview and the flow map show nothing but what the sampler finds. With the watcher's samples, a group's verdict need not wait.
    let is_late = RwSignal::new(match route.get() {
        Route::Cluster(_, Page::Overview | Page::Flow) => true,
        Route::Cluster(_, Page::Group(_)) => cluster.is_watched(),
        _ => false,
    });
    set_timeout(move || _ = is_late.try_set(true), HEAD_START);
    let are_tools_due =
        Memo::new(move |was: Option<&bool>| was == Some(&true) || is_late.get() || cluster.dialog.read().is_some());
    let tools = move || {
        are_tools_due.get().then(|| {
            lazy!(tools, (cluster: Cluster) => {
                sampler::start(cluster);
                // Fetched ahead, so that the first click on a topic or a group does not wait for it.
                drop(lazy!(everyday, () => ()));
                view! { <Unfinished cluster /> <PlanDialog cluster /> }
            })
        })
    };
    view! {
        <Connection cluster />
        {tools}
        {page}
        <Palette cluster />
    }
    .into_any()
}

fn cluster_links(cluster: Cluster, all: StoredValue<Vec<Cluster>>) -> AnyView {
    let info = cluster.info.get_value();
    let names = Vec::from_iter(all.read_value().iter().map(|other| other.name()));
    let switch = move |name: String| {
        // The same list in the other cluster, but not the same topic or group.
        let page = match untrack(Route::current) {
            Route::Cluster(_, page) => page.section(),
            _ => Page::Overview,
        };
        Route::Cluster(name, page).go();
    };
    let sign_out = move |_| {
        cluster.begin("Sign out").set_credentials(None);
        // A reload leaves nothing of what this person saw.
        let _ = window().location().reload();
    };
    let own_link = |(label, page): &(&'static str, Page)| {
        let is_open = !cluster.is_scoped() || page.can_be_granted();
        is_open.then(|| link(label, Route::Cluster(cluster.name(), page.clone())))
    };
    view! {
        <div class="switcher">
            <span class="dot" style:background=info.colour.clone()></span>
            {components::select("Cluster", names, Signal::stored(info.name.clone()), switch)}
        </div>
        {move || {
            findings::verdict(cluster)
                .or(Some(("", "Not checked yet".into())))
                .map(|(tone, text)| {
                    view! {
                        <a class=format!("badge {tone}") href=cluster.href(Page::Overview)>
                            {text}
                        </a>
                    }
                })
        }}
        {standing(cluster)}
        {info.read_only.then(|| view! { <span class="badge warn">"Read-only"</span> })}
        {move || {
            Some(cluster.cap.get())
                .filter(|cap| !cap.is_empty())
                .map(|cap| view! { <span class="badge warn">{cap}</span> })
        }}
        <button class="jump" on:click=move |_| cluster.is_searching.set(true)>
            "Jump to"
            <kbd>"Ctrl K"</kbd>
        </button>
        {NAVIGATION.map(|(heading, pages)| group(heading, pages.iter().filter_map(own_link).collect()))}
        {move || {
            cluster
                .user
                .get()
                .map(|user| {
                    view! {
                        <button class="quiet" on:click=sign_out>
                            "Sign out "
                            {user}
                        </button>
                    }
                })
        }}
    }
    .into_any()
}

/// What this person has, and what waits for them.
fn standing(cluster: Cluster) -> AnyView {
    let role = match cluster.access.read_value().role {
        _ if expect_context::<Site>().groups_unknown.is_some() => Some("Groups not known".into()),
        None => Some("Only what is granted".into()),
        Some(role) => (role < Role::Admin).then(|| format!("Role: {}", role.name())),
    };
    let badge = move |class: &'static str, page: Page, text: String| {
        view! {
            <a class=class href=cluster.href(page)>
                {text}
            </a>
        }
    };
    let waiting = Memo::new(move |_| cluster.watcher.get()?.ok().map(|it| it.proposals).filter(|&count| count > 0));
    let proposals =
        move || waiting.get().map(|count| badge("badge warn", Page::Proposals, plural(count, "open proposal")));
    (role.map(|text| badge("badge", Page::Access, text)), proposals).into_any()
}

/// One that is folded stays so in this browser.
fn group(heading: &'static str, links: Vec<AnyView>) -> AnyView {
    if heading.is_empty() {
        return view! { <div class="group">{links}</div> }.into_any();
    }
    let key = format!("{FOLDED_KEY}/{heading}");
    let is_open = browser::stored(&key).is_none();
    let remember = move |event| match event_target::<web_sys::Element>(&event).has_attribute("open") {
        true => browser::forget(&key),
        false => drop(browser::store(&key, "folded")),
    };
    view! {
        <details class="group" open=is_open on:toggle=remember>
            <summary>{heading}</summary>
            {links}
        </details>
    }
    .into_any()
}

fn link(label: &'static str, route: Route) -> AnyView {
    let href = route.href();
    let is_current = move || Route::current().section() == route;
    view! {
        <a href=href aria-current=move || is_current().then_some("page")>
            {label}
        </a>
    }
    .into_any()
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
