//! How the group is doing, in one sentence with its evidence.

use kwire_shared::health::{Status, Trouble};
use leptos::prelude::*;

use super::subject::Subject;
use crate::{
    components::sentence,
    features::status,
    state::{cluster::Cluster, route::Page},
};

pub fn panel(subject: Subject) -> AnyView {
    let cluster = subject.cluster;
    let troubles =
        Memo::new(move |_| subject.verdict.read().as_ref().map(|verdict| Vec::from_iter(verdict.troubles().cloned())));
    let shown = move || match troubles.get() {
        Some(troubles) => troubles.into_iter().map(|trouble| item(cluster, trouble)).collect_view().into_any(),
        None => view! { <li class="muted">{excuse(cluster)}</li> }.into_any(),
    };
    view! {
        <section class="panel diagnosis" aria-label="Verdict">
            <ul class="found">{shown}</ul>
        </section>
    }
    .into_any()
}

fn excuse(cluster: Cluster) -> &'static str {
    match cluster.watch.get() {
        None => "Checking…",
        Some(_) => "Cannot tell: the group is not in the latest sample of the cluster.",
    }
}

fn item(cluster: Cluster, Trouble { status, verdict, evidence, .. }: Trouble) -> impl IntoView {
    let elsewhere = match status {
        Status::Blocked => Some(("See the transactions", Page::Transactions)),
        Status::Offline => Some(("See the partitions", Page::Partitions)),
        _ => None,
    };
    let link = |(label, page)| {
        view! {
            <a class="button small" href=cluster.href(page)>
                {label}
            </a>
        }
    };
    view! {
        <li>
            {status::badge(status).view()} <div>
                <b>{verdict}</b>
                <p class="muted">{(!evidence.is_empty()).then(|| sentence(evidence))}</p>
            </div> {elsewhere.map(link)}
        </li>
    }
}
