//! What happened, on the cluster or to the subject in the URL. An alert links here.

use kwire_shared::watch::Subject;
use leptos::prelude::*;

use crate::{
    components::{Heading, not_found},
    features::timeline::{place, timeline},
    platform::router,
    state::{cluster::Cluster, route::Page},
};

pub fn page(cluster: Cluster) -> AnyView {
    let subject = Memo::new(|_| Subject::try_from(router::param("subject")));
    let content = move |subject: Subject| {
        let heading = match place(cluster, &subject) {
            None => view! { <Heading title="Timeline" /> }.into_any(),
            Some((title, href)) => view! {
                <Heading title under=("Timeline".into(), cluster.href(Page::Timeline))>
                    <a class="button" href=href>
                        "Open its page"
                    </a>
                </Heading>
            }
            .into_any(),
        };
        (heading, timeline(cluster, subject)).into_any()
    };
    let shown = move || {
        subject.get().map_or_else(|why| not_found(&format!("In this link, {why}.")), |it| untrack(|| content(it)))
    };
    shown.into_any()
}
