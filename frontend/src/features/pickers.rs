//! Fields that complete from the cluster. Each reads it only while it is on the screen.

use std::collections::BTreeSet;

use kwire_shared::{
    admin::{
        acls::{self, Filter},
        cluster, groups, schemas, users,
    },
    client::{Client, Error},
    records::schema::split_context,
    schema::ResourceType,
    units::plural,
};
use leptos::prelude::*;

use crate::state::{
    cluster::Cluster,
    field::{Choice, Field, Suggestion},
    form::Fields,
    query::Query,
};

pub type Options = Signal<Option<Vec<Suggestion>>>;

/// What may not be listed can still be typed.
pub fn asked(label: &'static str, read: impl AsyncFn(Client) -> Result<Vec<Suggestion>, Error> + 'static) -> Options {
    asked_of(expect_context(), label, read)
}

fn asked_of(
    cluster: Cluster,
    label: &'static str,
    read: impl AsyncFn(Client) -> Result<Vec<Suggestion>, Error> + 'static,
) -> Options {
    let query = Query::new(cluster, label, read);
    Memo::new(move |_| query.get().map(|all| all.to_vec())).into()
}

fn all_topics() -> Options {
    topics_of(expect_context())
}

fn topics_of(cluster: Cluster) -> Options {
    asked_of(cluster, "List topics", async |client| {
        let metadata = client.metadata(None).await?;
        let mut topics = Vec::from_iter(metadata.found());
        topics.sort_by_key(|topic| topic.is_internal);
        Ok(topics.iter().map(|it| Suggestion::new(&it.name, plural(it.partitions.len(), "partition"))).collect())
    })
}

fn all_groups() -> Options {
    asked("List groups", async |client| {
        let groups = groups::list(&client).await?.groups.into_iter();
        Ok(groups.map(|(id, it)| Suggestion::new(id, it.state.unwrap_or_default())).collect())
    })
}

/// Kafka has no list of them. These have an ACL, a password or a quota.
pub fn all_principals() -> Options {
    asked("List principals", async |client| {
        let (bindings, credentials, quotas) =
            futures::join!(acls::list(&client, &Filter::ALL), users::credentials(&client), users::quotas(&client));
        let mut names = BTreeSet::from_iter(bindings.into_iter().flatten().map(|it| it.principal));
        names.extend(credentials.iter().flatten().map(|it| format!("User:{}", it.user)));
        names.extend(quotas.iter().flatten().filter_map(|(it, _)| Some(format!("User:{}", it.user_name()?))));
        Ok(names.into_iter().map(|name| Suggestion::new(name, "")).collect())
    })
}

pub fn topic(label: &'static str) -> Field {
    Field::line(label).suggesting(all_topics).existing("topic")
}

/// It need not be the cluster of the page.
pub fn topic_in(cluster: Cluster, label: &'static str) -> Field {
    Field::line(label).suggesting(move || topics_of(cluster)).existing("topic")
}

pub fn topics(label: &'static str) -> Field {
    Field::names(label).suggesting(all_topics).existing("topic")
}

/// It may be one that does not exist yet.
pub fn group(label: &'static str) -> Field {
    Field::line(label).suggesting(all_groups)
}

pub fn principal(label: &'static str) -> Field {
    let check = |text: &str| {
        if text.contains(':') { Ok(()) } else { Err(format!("a principal has a type, as in User:{text}")) }
    };
    Field::line(label).suggesting(all_principals).checked(check)
}

pub fn principals(label: &'static str) -> Field {
    Field::names(label).suggesting(all_principals)
}

/// A principal without its `User:`.
pub fn user(label: &'static str) -> Field {
    Field::line(label).suggesting(|| {
        let principals = all_principals();
        let user = |it: &Suggestion| Some(Suggestion::new(it.value.strip_prefix("User:").filter(|it| *it != "*")?, ""));
        Signal::derive(move || Some(principals.read().as_ref()?.iter().filter_map(user).collect()))
    })
}

/// It may be one that does not exist yet.
pub fn subject(label: &'static str) -> Field {
    subject_for(label, String::new())
}

/// The subjects that are called after this topic come first.
pub fn subject_for(label: &'static str, topic: String) -> Field {
    let note = move |subject: &str| match split_context(subject).1.rsplit_once('-').filter(|(own, _)| *own == topic) {
        Some((_, "key" | "value")) => "by the topic's name",
        Some(_) => "by the topic's and a record's name",
        None => "",
    };
    Field::line(label).suggesting(move || {
        let note = note.clone();
        asked("List subjects", async move |client| {
            let live = schemas::subjects(&client).await?.into_iter().filter(|it| !it.is_soft_deleted);
            let mut all = Vec::from_iter(live.map(|it| Suggestion::new(&it.name, note(&it.name))));
            all.sort_by_key(|it| it.note.is_empty());
            Ok(all)
        })
    })
}

/// The versions of the subject that is typed, newest first.
pub fn version_of(label: &'static str, subject: Signal<String>) -> Field {
    Field::whole_number(label, 1..=i32::MAX.into()).suggesting(move || {
        let read = async move |client: Client| {
            let subject = subject.try_get_untracked().unwrap_or_default();
            Ok((schemas::versions(&client, subject.trim()).await?, subject))
        };
        let query = Query::new(expect_context::<Cluster>(), "List versions", read);
        Signal::derive(move || {
            let found = query.get().filter(|it| it.1 == *subject.read())?;
            Some(found.0.iter().rev().filter(|it| !it.is_soft_deleted).map(|it| Suggestion::new(it.name, "")).collect())
        })
    })
}

/// Those that are down and still hold replicas are among them.
pub fn broker(label: &'static str) -> Field {
    let read = async |client: Client| {
        let metadata = client.metadata(None).await?;
        let held = |id: i32| plural(cluster::load(&metadata, id).1, "replica");
        let live =
            metadata.brokers.iter().map(|it| Suggestion::new(it.id, format!("{}, {}", it.address(), held(it.id))));
        let down =
            cluster::absent_brokers(&metadata).into_iter().map(|id| Suggestion::new(id, format!("down, {}", held(id))));
        Ok(live.chain(down).collect())
    };
    Field::whole_number(label, 0..=i32::MAX.into()).suggesting(move || asked("List brokers", read)).existing("broker")
}

/// The indexes of the topic that `topic` gives.
pub fn partitions_of(field: Field, topic: impl Fn() -> String + Clone + Send + Sync + 'static) -> Field {
    field.suggesting(move || {
        let metadata =
            Query::new(expect_context::<Cluster>(), "List topics", async |client| client.metadata(None).await);
        let topic = topic.clone();
        Signal::derive(move || {
            let topic = metadata.get()?.topics.get(topic().as_str())?.clone().ok()?;
            Some(topic.partitions.iter().map(|it| Suggestion::new(it.index, "")).collect())
        })
    })
}

/// As [`partitions_of`], for a topic that is known, which saves listing all.
pub fn partitions_in(field: Field, topic: String) -> Field {
    field.suggesting(move || {
        let topic = topic.clone();
        asked("Describe the topic", async move |client| {
            Ok(client.topic(&topic).await?.partitions.iter().map(|it| Suggestion::new(it.index, "")).collect())
        })
    })
}

/// The name of a resource of the type that is chosen. An ACL may come before what it is about.
pub fn resource(label: &'static str, kind: impl Fn() -> ResourceType + Clone + Send + Sync + 'static) -> Field {
    Field::line(label).suggesting(move || {
        let (topics, groups, kind) = (all_topics(), all_groups(), kind.clone());
        Signal::derive(move || match kind() {
            ResourceType::TOPIC => topics.get(),
            ResourceType::GROUP => groups.get(),
            _ => None,
        })
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Span {
    One,
    Prefix,
    All,
}

/// One topic, those with a prefix, or all.
#[derive(Clone)]
pub struct TopicPattern {
    span: Choice<Span>,
    name: Field,
    prefix: Field,
}

impl TopicPattern {
    pub fn new(is_shown: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let spans = [("One topic", Span::One), ("All that begin alike", Span::Prefix), ("All topics", Span::All)];
        let span = Choice::one_of("Which topics", spans).when(is_shown);
        let name = Field::line("Topic").suggesting(all_topics).when(span.is(|it| it == Span::One));
        let prefix = Field::line("Prefix").hint("It also holds for topics that are made later.");
        Self { name, prefix: prefix.when(span.is(|it| it == Span::Prefix)), span }
    }

    /// As a preset takes it.
    pub fn pattern(&self) -> Result<String, Error> {
        Ok(match self.span.chosen() {
            Span::One => self.name.needed()?,
            Span::Prefix => self.prefix.needed::<String>()? + "*",
            Span::All => "*".into(),
        })
    }
}

impl Fields for TopicPattern {
    fn all(&self) -> Vec<Field> {
        vec![self.span.field.clone(), self.name.clone(), self.prefix.clone()]
    }
}
