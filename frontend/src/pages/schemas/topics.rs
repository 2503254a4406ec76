//! The topics that use a subject.

use futures::{StreamExt, stream};
use kwire_shared::{
    admin::schemas,
    client::{Client, Error},
    records::work::{Format, Setup},
    units::{plural, some_of},
};
use leptos::prelude::*;

use crate::{
    components::notice,
    features::trouble::explained,
    platform::worker::Worker,
    state::{cluster::Cluster, query::Query, route::Page, task::Task},
};

const RECORDS_OF_EACH: usize = 100;
const TOPICS_AT_ONCE: usize = 4;

/// How far a look through all topics has got.
#[derive(Clone, Default)]
struct Search {
    topics: usize,
    done: usize,
    /// Each with the versions that were seen in it.
    using: Vec<(String, Vec<i32>)>,
    unread: Vec<String>,
    failure: Option<Error>,
}

pub fn view(cluster: Cluster, subject: StoredValue<String>) -> AnyView {
    let metadata = Query::new(cluster, "List topics", async |client| client.metadata(None).await);
    let named = Memo::new(move |_| metadata.get().map(|it| schemas::topic_named_by(&subject.read_value(), &it)));
    let item = move |topic: &str, how: String| {
        view! {
            <li>
                <a href=cluster.href(Page::topic(topic))>{topic.to_owned()}</a>
                <span class="muted">{how}</span>
            </li>
        }
    };
    let search = RwSignal::new(None::<Search>);
    let is_started = Memo::new(move |_| search.read().is_some());
    Effect::new(move || {
        if is_started.get() {
            let (client, subject) = (cluster.begin("Look for a subject's records"), subject.get_value());
            Task::new().run(async move {
                let failure = look(&client, &subject, search).await.err();
                search.update(|it| it.get_or_insert_default().failure = failure);
            });
        }
    });
    let found = move |Search { topics, done, using, unread, failure }| {
        let seen =
            |(topic, versions): &(String, Vec<i32>)| item(topic, format!(", records of version {}", some_of(versions)));
        let progress =
            format!("Looked at about the latest {RECORDS_OF_EACH} records of {done} of {}.", plural(topics, "topic"));
        view! {
            <ul>{using.iter().map(seen).collect_view()}</ul>
            <p class="muted" role="status">
                {progress}
            </p>
            {(!unread.is_empty()).then(|| notice("warn", format!("These could not be read: {}.", some_of(&unread))))}
            {failure.map(|error| notice("bad", explained(&error)))}
        }
    };
    view! {
        <section class="panel padded usage" aria-label="Topics">
            <h2>"Topics that use it"</h2>
            <ul>{move || named.get().flatten().map(|topic| item(&topic, ", by its name".into()))}</ul>
            <p class="muted">{move || (named.get() == Some(None)).then_some("It is called after no topic.")}</p>
            {move || search.get().map(found)}
            <button class="small" on:click=move |_| search.update(|it| *it = it.is_none().then(Search::default))>
                {move || if is_started.get() { "Stop and clear" } else { "Look at the records of every topic" }}
            </button>
        </section>
    }
    .into_any()
}

async fn look(client: &Client, subject: &str, search: RwSignal<Option<Search>>) -> Result<(), Error> {
    let (ids, metadata) = futures::try_join!(schemas::ids(client, subject), client.metadata(None))?;
    let topics = Vec::from_iter(metadata.found().filter(|it| !it.is_internal).map(|it| it.name.to_string()));
    let mut so_far = Search { topics: topics.len(), ..Search::default() };
    // Any topic may have batches that take seconds to inflate, which must not hold the page up.
    let hex = Format { name: "Hex".into(), ..Format::default() };
    let worker = Worker::start(Setup { key: hex.clone(), value: hex, ..Setup::default() }).await?;
    let sample = async |topic: String| (schemas::schemas_in(client, &worker, &topic, RECORDS_OF_EACH).await, topic);
    let mut samples = stream::iter(topics).map(sample).buffer_unordered(TOPICS_AT_ONCE);
    while let Some((sampled, topic)) = samples.next().await {
        match sampled.map(|records| records.concat()) {
            Ok(seen) => {
                let mut versions =
                    Vec::from_iter(ids.iter().filter(|(_, id)| seen.contains(id)).map(|(version, _)| *version));
                versions.dedup();
                so_far.using.extend((!versions.is_empty()).then_some((topic, versions)));
            }
            Err(_) => so_far.unread.push(topic),
        }
        so_far.done += 1;
        search.set(Some(so_far.clone()));
    }
    Ok(())
}
