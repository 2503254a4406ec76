//! One module for each route.

mod acls;
mod brokers;
mod group;
mod groups;
mod home;
pub mod lab;
mod learn;
mod overview;
mod records;
mod topic;
mod topics;
mod versions;

use leptos::prelude::*;

use crate::{cluster::Cluster, components::Heading, router};

/// The pages under `/c/{cluster}`.
pub fn inside(cluster: Cluster, segments: &[String]) -> AnyView {
    match Vec::from_iter(segments.iter().map(String::as_str)).as_slice() {
        [] => overview::page(cluster),
        ["brokers"] => brokers::page(cluster),
        ["topics"] => topics::page(cluster),
        ["topics", name] => topic::page(cluster, name),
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
