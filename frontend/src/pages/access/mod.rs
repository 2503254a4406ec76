//! What this person may do on a cluster, and which line of the config file says so.

mod tokens;

use kwire_shared::{
    effect::{Access, Grant, Role, Thing},
    pattern::Pattern,
    records::mask::Mask,
    units::plural,
    watch::api::MaskCheck,
};
use leptos::prelude::*;

use crate::{
    components::{Heading, notice},
    features::{keeping, masks},
    state::{cluster::Cluster, site::Site},
};

pub fn page(cluster: Cluster) -> AnyView {
    let (site, Access { role, role_to, grants, masks, .. }) = (expect_context::<Site>(), cluster.access.get_value());
    let who = match &site.user {
        Some(user) => format!("You are signed in as {}.", user.name),
        None => "This bridge has no sign-in, so whoever reaches it is an admin.".into(),
    };
    let why = role_to.map_or("There is no sign-in.".into(), |to| format!("The roles give it to {to}."));
    let whole = role.map(|role| item(role.name(), "The whole cluster".into(), format!("{} {why}", allows(role, None))));
    let read_only = cluster
        .info
        .read_value()
        .read_only
        .then(|| notice("warn", "The cluster is read-only here, whatever your role."));
    let mask = |it: &Mask| item("masked", listed(&it.topics), format!("{}. Mask {} says so.", masked(it), it.number));
    let masks = (!masks.is_empty()).then(|| list("Kept from you", masks.iter().map(mask).collect()));
    view! {
        <Heading title="My access" />
        <p>{who}</p>
        {site.doubt_about_groups().map(|text| notice("warn", text))}
        {read_only}
        {list("What you may do", whole.into_iter().chain(grants.iter().flat_map(grant)).collect())}
        {masks}
        {checks(cluster)}
        {site.user.is_some().then(|| tokens::view(cluster))}
    }
    .into_any()
}

fn list(title: &'static str, items: Vec<AnyView>) -> AnyView {
    view! {
        <h2>{title}</h2>
        <section class="panel forecasts" aria-label=title>
            <ul class="found">{items}</ul>
        </section>
    }
    .into_any()
}

fn item(badge: &'static str, title: String, detail: String) -> AnyView {
    view! {
        <li>
            <span class="badge" class:warn=badge == "doubtful">
                {badge}
            </span>
            <div>
                <b>{title}</b>
                <p class="muted">{detail}</p>
            </div>
        </li>
    }
    .into_any()
}

fn listed(patterns: &[Pattern]) -> String {
    Vec::from_iter(patterns.iter().map(Pattern::to_string)).join(", ")
}

fn grant(Grant { number, to, role, patterns, .. }: &Grant) -> Vec<AnyView> {
    let line = |(&thing, patterns): (&Thing, &Vec<Pattern>)| {
        let title = format!("The {}s {}", thing.name(), listed(patterns));
        item(role.name(), title, format!("{} Grant {number} gives it to {to}.", allows(*role, Some(thing))))
    };
    patterns.iter().map(line).collect()
}

/// `None` stands for the whole cluster.
fn allows(role: Role, thing: Option<Thing>) -> &'static str {
    match (thing, role) {
        (None, Role::Viewer) => "See everything but records and schemas.",
        (None, Role::Reader) => "See everything, and read records.",
        (None, Role::Operator) => "Read and write records, and change topics, groups and subjects.",
        (None, Role::Admin) => "Everything, with ACLs, users and the brokers' settings.",
        (Some(Thing::Topic), Role::Viewer) => "See their offsets and configs.",
        (Some(Thing::Topic), Role::Reader) => "See them, and read their records.",
        (Some(Thing::Topic), _) => "Read, write, create, change and delete them.",
        (Some(Thing::Subject), Role::Viewer) => "Nothing, since schemas need the role reader.",
        (Some(_), Role::Viewer | Role::Reader) => "See them.",
        (Some(Thing::Group), _) => "Delete them, and move their offsets in topics that you may read.",
        (Some(Thing::Subject), _) => "Register and delete their schemas.",
        (Some(_), Role::Operator) => "Pause, stop and restart them, and set their offsets.",
        (Some(_), Role::Admin) => "Create, edit, run and delete them.",
    }
}

fn masked(mask: &Mask) -> String {
    let lists = [("Fields", &mask.fields), ("Fields of the key", &mask.key_fields), ("Headers", &mask.headers)];
    let parts = lists
        .iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("{what}: {}", names.join(", ")));
    Vec::from_iter(parts.chain(mask.key.then(|| "All of the key".into()))).join(". ")
}

fn checks(cluster: Cluster) -> AnyView {
    let checks = masks::checks(cluster);
    let line = |it: &MaskCheck| {
        let (records, topics) = (plural(it.records, "record"), plural(it.topics, "topic"));
        let sample = format!(
            "Tried on {records} from {} of {topics}, of which {} had to be withheld.",
            it.sampled_topics, it.withheld
        );
        let (badge, warning) = match it.warning() {
            Some(warning) => ("doubtful", warning + "."),
            None => (if it.records == 0 { "untried" } else { "in use" }, String::new()),
        };
        item(
            badge,
            format!("Mask {}: {}", it.mask.number, listed(&it.mask.topics)),
            format!("{}. {sample} {warning}", masked(&it.mask)),
        )
    };
    let shown =
        move || checks.get().filter(|all| !all.is_empty()).map(|all| list("All masks", all.iter().map(line).collect()));
    (shown, keeping::failure("The masks cannot be checked.", checks.failure)).into_any()
}
