//! One module for each route.

mod acls;
mod broker;
mod brokers;
mod cluster;
mod configs;
mod group;
mod groups;
mod history;
mod home;
pub mod lab;
mod learn;
mod overview;
mod partitions;
mod records;
mod topic;
mod topics;
mod transactions;
mod users;
mod versions;

use kwire_shared::bridge::Role;
use leptos::prelude::*;

use crate::{
    cluster::Cluster,
    components::{Heading, notice},
    router,
};

/// The navigation of a cluster.
pub const PAGES: &[(&str, &[&str])] = &[
    ("Overview", &[]),
    ("Brokers", &["brokers"]),
    ("Topics", &["topics"]),
    ("Partitions", &["partitions"]),
    ("Groups", &["groups"]),
    ("Transactions", &["transactions"]),
    ("ACLs", &["acls"]),
    ("Users", &["users"]),
    ("Cluster", &["cluster"]),
    ("Versions", &["versions"]),
    ("History", &["history"]),
];

/// The buttons that are about no one topic or group, each with its page and tab.
pub const ACTIONS: &[(&str, &str, &str)] = &[
    ("Create topic", "topics", ""),
    ("Reassign", "partitions", ""),
    ("Import reassignment", "partitions", ""),
    ("Elect leaders", "partitions", ""),
    ("Lift throttles", "partitions", ""),
    ("Set offsets", "groups", ""),
    ("Create ACL", "acls", ""),
    ("Grant a preset", "acls", ""),
    ("Copy ACLs", "acls", ""),
    ("Import ACLs", "acls", ""),
    ("Delete by filter", "acls", ""),
    ("Set password", "users", ""),
    ("Set quota", "users", "quotas"),
    ("Create token", "users", "tokens"),
    ("Edit configs", "cluster", "default-configs"),
    ("Add subscription", "cluster", "client-metrics"),
];

/// The pages under `/c/{cluster}`.
pub fn inside(cluster: Cluster, segments: &[String]) -> AnyView {
    match Vec::from_iter(segments.iter().map(String::as_str)).as_slice() {
        [] => overview::page(cluster),
        ["brokers"] => brokers::page(cluster),
        ["brokers", id] => {
            id.parse().map_or_else(|_| not_found("A broker's id is a number."), |id| broker::page(cluster, id))
        }
        ["cluster"] => cluster::page(cluster),
        ["history"] => history::page(cluster),
        ["partitions"] => partitions::page(cluster),
        ["transactions"] => transactions::page(cluster),
        ["users"] => users::page(cluster),
        ["topics"] => topics::page(cluster),
        ["topics", name] => topic::page(cluster, name),
        ["topics", _, "records"] if cluster.role < Role::Reader => {
            view! { <Heading title="Records" /> {notice("info", "Records need the role reader.")} }.into_any()
        }
        ["topics", name, "records"] => records::page(cluster, name),
        ["groups"] => groups::page(cluster),
        ["groups", id] => group::page(cluster, router::param("id").strip_prefix('=').unwrap_or(id)),
        ["acls"] => acls::page(cluster),
        ["versions"] => versions::page(cluster),
        _ => not_found("There is no such page."),
    }
}

pub fn outside(segments: &[String]) -> AnyView {
    untrack(|| match Vec::from_iter(segments.iter().map(String::as_str)).as_slice() {
        [] => home::page(),
        ["lab", rest @ ..] => lab::page(rest),
        ["learn"] => learn::contents(),
        ["learn", name] => learn::lesson(name),
        ["c", name, ..] => not_found(&format!("There is no cluster called {name}.")),
        _ => not_found("There is no such page."),
    })
}

fn not_found(text: &str) -> AnyView {
    view! { <Heading title="Not found" /> <p>{text.to_owned()} " " <a href=router::href(&[])>"Go to the start."</a></p> }.into_any()
}
