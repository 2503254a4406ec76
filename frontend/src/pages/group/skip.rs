//! "Skip it": where to keep a copy, who has to stop first, and then the plan.

use std::sync::Arc;

use kwire_shared::{
    admin::{
        browse::Neighbourhood,
        groups::{Member, SkipRecords},
    },
    client::Partition,
    units::{count, plural},
};
use leptos::prelude::*;

use super::{pick, subject::Subject};
use crate::{
    components::{notice, select},
    features::buttons::ChangeButton,
    platform::router,
    state::{cluster::Cluster, field::Field, form::Form, query::Query},
};

/// No topic's name has a space.
const NO_COPY: &str = "Keep no copy";
const COPY_TO: &str = "copy-to";
const SHOWN_MEMBERS: usize = 20;

/// What is to be skipped, from `commit` up to and including `last`.
#[derive(Clone)]
pub struct Target {
    pub partition: Partition,
    pub commit: i64,
    pub last: i64,
}

pub fn view(subject: Subject, target: Target, around: Arc<Neighbourhood>) -> AnyView {
    let Subject { cluster, group, .. } = subject;
    let obstacle = Memo::new(move |_| cluster.obstacle_on(SkipRecords::needs(), group.get()?.rights));
    let is_open = Memo::new(move |_| pick::is_skipping() && obstacle.read().is_none());
    let (target, around) = (StoredValue::new(target), StoredValue::new(around));
    let open = move |_| {
        let Target { partition, last, .. } = target.get_value();
        pick::choose(&partition, last);
        pick::set_skipping(true);
    };
    let shown = move || match is_open.get() {
        true => untrack(|| steps(subject, target.get_value(), around.get_value())),
        false => view! {
            <div class="actions">
                <button class="primary" disabled=move || obstacle.read().is_some() on:click=open>
                    "Skip it"
                </button>
                <small>{obstacle}</small>
            </div>
        }
        .into_any(),
    };
    shown.into_any()
}

fn steps(subject: Subject, target: Target, around: Arc<Neighbourhood>) -> AnyView {
    let Subject { cluster, group, id, .. } = subject;
    let topics = other_topics(cluster, target.partition.topic.clone());
    let own = target.partition.topic.clone();
    let likely = move || topics.read().iter().flatten().find(|name| is_dead_letters_of(name, &own)).cloned();
    let copy_to = Memo::new(move |_| {
        Some(router::param(COPY_TO)).filter(|name| !name.is_empty()).or_else(&likely).unwrap_or(NO_COPY.into())
    });
    let options = Memo::new(move |_| {
        let mut options = vec![NO_COPY.to_owned()];
        options.extend(topics.get().unwrap_or_default());
        // A link may name a topic that is gone. The preview says so, and until then the choice shows as it is.
        if !options.contains(&copy_to.read()) {
            options.push(copy_to.get());
        }
        options
    });
    let members = Memo::new(move |_| group.get().map(|group| group.members.clone()).unwrap_or_default());
    let obstacle = Signal::derive(move || match members.read().len() {
        0 => topics.read().is_none().then(|| "Waiting for the list of topics".to_owned()),
        running => Some(format!("Waiting for {} to stop", plural(running, "member"))),
    });
    let extent = match target.last > target.commit {
        true => format!("Offsets {} to {} are skipped.", count(target.commit), count(target.last)),
        false => format!("Only offset {} is skipped.", count(target.last)),
    };
    let form = move || {
        let skip = SkipRecords::new(id.get_value(), target.partition.clone(), target.commit, target.last);
        let (topic, read) = (copy_to.get(), around.clone());
        let mut form = Form::new("Skip it", None::<Field>, move |_| match topic.as_str() {
            NO_COPY => Ok(skip.clone().into()),
            topic => skip.clone().after_copying(&read.records, topic),
        });
        form.notes = around.notes.iter().map(|note| format!("Not everything could be read: {note}.")).collect();
        form
    };
    view! {
        <section class="skipping" aria-label="Skip it">
            <h3>"Skip it"</h3>
            <p>{extent} " No other partition moves, and it can be undone."</p>
            <label>
                "Dead-letter topic"
                {move || select(
                    "Dead-letter topic",
                    options.get(),
                    copy_to.into(),
                    |name| router::set_param(COPY_TO, &name),
                )}
            </label>
            {move || must_stop(&members.read())}
            <div class="actions">
                <ChangeButton cluster label="Preview the skip" class="primary" obstacle form />
                <button on:click=|_| pick::set_skipping(false)>"Not now"</button>
            </div>
        </section>
    }
    .into_any()
}

fn must_stop(members: &[Member]) -> AnyView {
    if members.is_empty() {
        return notice("good", "The group is empty, so its offset can be moved. Start its consumers afterwards.");
    }
    let item = |member: &Member| view! { <li>{format!("{} on {}", member.client_id, member.host.trim_start_matches('/'))}</li> };
    let more = members.len().checked_sub(SHOWN_MEMBERS + 1).map(|more| format!("And {} more.", more + 1));
    view! {
        <div class="notice info" role="status">
            "Kafka moves the offsets only of a group that has no members. Stop these, and this page goes on by itself."
            <ul>{members.iter().take(SHOWN_MEMBERS).map(item).collect_view()}</ul>
            {more}
        </div>
    }
    .into_any()
}

/// It follows the cluster, since a dead-letter topic is often made only now.
fn other_topics(cluster: Cluster, own: Arc<str>) -> Memo<Option<Vec<String>>> {
    let metadata = Query::new(cluster, "List topics", async |client| client.metadata(None).await);
    Memo::new(move |_| {
        let metadata = metadata.get()?;
        let others = metadata.found().filter(|topic| !topic.is_internal && topic.name != own);
        Some(others.map(|topic| topic.name.to_string()).collect())
    })
}

/// By the names that Spring, Connect and people give them.
fn is_dead_letters_of(name: &str, topic: &str) -> bool {
    let ending = name.strip_prefix(topic).unwrap_or("").to_lowercase().replace(['.', '-', '_'], "");
    ["dlt", "dlq", "deadletter", "deadletters"].contains(&ending.as_str())
}
