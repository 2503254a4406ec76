//! One module for each route. The topic list comes with the first load, and the others when they are first opened.

mod access;
mod acls;
mod alerts;
mod audit_log;
mod broker;
mod brokers;
mod cluster;
mod compare;
mod connect;
mod file;
mod find;
mod flow;
mod group;
mod groups;
mod history;
mod home;
mod lab;
mod learn;
mod overview;
mod partitions;
mod principals;
mod proposals;
mod records;
mod schemas;
mod timeline;
mod topic;
mod topics;
mod transactions;
mod users;
mod versions;

use kwire_shared::{admin::connect::ConnectorId, bridge::Role};
use leptos::prelude::*;

use crate::{
    components::{Heading, lazy::lazy, not_found, notice},
    state::{
        cluster::Cluster,
        lab::Lab,
        route::{LabPage, Page, Route},
    },
};

/// A page of a cluster.
pub fn inside(cluster: Cluster, page: Page) -> AnyView {
    match page {
        _ if cluster.is_scoped() && !page.can_be_granted() => view! {
            <Heading title="Not granted" />
            {notice("info", "This page needs a role on the whole cluster. My access shows what you have.")}
        }
        .into_any(),
        Page::Access => lazy!(admin, (cluster: Cluster) => access::page(cluster)),
        Page::Proposals => lazy!(admin, (cluster: Cluster) => proposals::page(cluster)),
        Page::Topics => topics::page(cluster),
        Page::Overview => lazy!(everyday, (cluster: Cluster) => overview::page(cluster)),
        Page::Topic(name) => lazy!(everyday, (cluster: Cluster, name: String) => topic::page(cluster, &name)),
        Page::Timeline => lazy!(everyday, (cluster: Cluster) => timeline::page(cluster)),
        Page::Groups => lazy!(everyday, (cluster: Cluster) => groups::page(cluster)),
        Page::Group(id) => lazy!(everyday, (cluster: Cluster, id: String) => group::page(cluster, &id)),
        Page::Records(_) | Page::Record(..) | Page::Find if cluster.missing_role(Role::Reader).is_some() => view! {
            <Heading title="Records" />
            {notice("info", "Records need the role reader.")}
        }
        .into_any(),
        Page::Records(topic) => lazy!(records, (cluster: Cluster, topic: String) => records::page(cluster, &topic)),
        Page::Record(topic, partition, offset) => {
            lazy!(records, (cluster: Cluster, topic: String, partition: i32, offset: i64) => {
                records::one(cluster, &topic, partition, offset)
            })
        }
        Page::Find => lazy!(records, (cluster: Cluster) => find::page(cluster)),
        Page::Schemas | Page::Subject(_) => {
            let subject = if let Page::Subject(name) = page { Some(name) } else { None };
            lazy!(records, (cluster: Cluster, subject: Option<String>) => schemas::page(cluster, subject))
        }
        Page::Connect => lazy!(connect, (cluster: Cluster) => connect::list(cluster)),
        Page::Connector(id) => lazy!(connect, (cluster: Cluster, id: ConnectorId) => connect::one(cluster, id)),
        Page::File => lazy!(files, (cluster: Cluster) => file::page(cluster)),
        Page::Compare => lazy!(files, (cluster: Cluster) => compare::page(cluster)),
        Page::Flow => lazy!(connect, (cluster: Cluster) => flow::page(cluster)),
        Page::Principals => lazy!(admin, (cluster: Cluster) => principals::list(cluster)),
        Page::Principal(name) => lazy!(admin, (cluster: Cluster, name: String) => principals::page(cluster, &name)),
        Page::Brokers => lazy!(admin, (cluster: Cluster) => brokers::page(cluster)),
        Page::Broker(id) => lazy!(admin, (cluster: Cluster, id: i32) => broker::page(cluster, id)),
        Page::Partitions => lazy!(admin, (cluster: Cluster) => partitions::page(cluster)),
        Page::Transactions => lazy!(admin, (cluster: Cluster) => transactions::page(cluster)),
        Page::Acls => lazy!(admin, (cluster: Cluster) => acls::page(cluster)),
        Page::Users => lazy!(admin, (cluster: Cluster) => users::page(cluster)),
        Page::Cluster => lazy!(admin, (cluster: Cluster) => cluster::page(cluster)),
        Page::History => lazy!(admin, (cluster: Cluster) => history::page(cluster)),
        Page::Alerts => lazy!(admin, (cluster: Cluster) => alerts::page(cluster)),
        Page::AuditLog => lazy!(admin, (cluster: Cluster) => audit_log::page(cluster)),
        Page::Versions => lazy!(lab, (cluster: Cluster) => versions::page(cluster)),
        Page::NotFound(why) => not_found(why),
    }
}

/// A page that is under no cluster that this person has.
pub fn outside(route: Route) -> AnyView {
    match route {
        Route::Home => home::page(),
        Route::Lab(page) => lazy!(lab, (page: LabPage) => lab::page(page)),
        Route::Lessons => lazy!(lab, () => learn::contents()),
        Route::Lesson(name) => lazy!(lab, (name: String) => learn::lesson(&name)),
        Route::Cluster(name, _) => not_found(&format!("There is no cluster called {name}.")),
        Route::NotFound(why) => not_found(why),
    }
}

/// Shows nothing, and fills the lab with what `kwire tap` sees, whichever page is open.
pub fn follow_tap(lab: Lab) -> AnyView {
    lazy!(lab, (lab: Lab) => lab::follow_tap(lab))
}
