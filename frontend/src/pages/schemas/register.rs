//! The form that registers a schema. Its preview has the difference, and a trial on real records.

use std::{collections::BTreeMap, sync::Arc};

use kwire_shared::{
    admin::schemas::{self, RegisterSchema},
    client::{Client, Error},
    records::{
        Record,
        schema::{Question, Reference, Reply, Schema, SchemaType},
        work::Setup,
    },
    units::plural,
};
use leptos::prelude::*;

use super::laid_out;
use crate::{
    components::{diff::diff, notice, sentence},
    features::{pickers, record, trouble::explained},
    platform::worker::Worker,
    state::{
        cluster::Cluster,
        field::{Choice, Field},
        form::{Fields, Form},
        route::Page,
        task::Task,
    },
};

const SHOWN_REASONS: usize = 10;
const SHOWN_RECORDS: usize = 5;
/// Between a reference's subject and its number.
const VERSION: &str = ", version ";

struct Inputs {
    subject: Field,
    kind: Choice<SchemaType>,
    text: Field,
    references: Field,
    topic: Field,
}

impl Fields for Inputs {
    fn all(&self) -> Vec<Field> {
        [&self.subject, &self.kind.field, &self.text, &self.references, &self.topic].map(Field::clone).into()
    }
}

impl Inputs {
    fn schema(&self) -> Result<Schema, Error> {
        let lines = self.references.text();
        let references = lines.lines().filter(|line| !line.trim().is_empty()).map(reference).collect::<Result<_, _>>();
        Ok(Schema::new(self.kind.chosen(), self.text.needed()?, references.map_err(Error::Invalid)?))
    }
}

/// `NAME=SUBJECT`, which may end in a version.
fn reference(line: &str) -> Result<Reference, String> {
    let (name, rest) = line.split_once('=').ok_or_else(|| format!("the reference {} needs a subject", line.trim()))?;
    let (subject, version) =
        rest.rsplit_once(VERSION).map_or((rest, None), |(subject, version)| (subject, Some(version.trim())));
    let number = |text: &str| text.parse().ok().filter(|&it| it > 0).ok_or_else(|| format!("{text:?} is no version"));
    Ok(Reference::new(name.trim(), subject.trim(), version.map(number).transpose()?))
}

/// It begins with what is given.
pub fn form(cluster: Cluster, subject: &str, given: Option<Schema>) -> Form {
    let given = given.unwrap_or_default();
    let line = |it: &Reference| {
        format!(
            "{}={}{}\n",
            it.name,
            it.subject,
            if it.version > 0 { format!("{VERSION}{}", it.version) } else { String::new() }
        )
    };
    let referred =
        |_: &str| pickers::subject("Value").hint("A subject. For other than its latest, add \", version 2\".");
    let inputs = Arc::new(Inputs {
        subject: pickers::subject("Subject").initial(subject).hint("For a topic's values, it is usually TOPIC-value."),
        kind: Choice::one_of("Type", SchemaType::ALL.map(|it| (it.name(), it))).initial(given.schema_type),
        text: Field::file("Schema").initial(laid_out(&given)),
        references: Field::pairs("References", referred)
            .hint("Money=money-value")
            .initial(String::from_iter(given.references.iter().map(line))),
        topic: pickers::topic("Try it on").hint("Empty is the topic that the subject is called after."),
    });
    let title = if subject.is_empty() { "Register a schema" } else { "New version" };
    let mut form = Form::new(title, inputs.clone(), |inputs| {
        // The study reads it.
        inputs.topic.text();
        Ok(RegisterSchema::new(inputs.subject.needed::<String>()?, inputs.schema()?))
    });
    form.study = Some(Arc::new(move || match inputs.schema() {
        Ok(schema) => study(cluster, inputs.subject.text(), schema, inputs.topic.given()),
        Err(error) => notice("bad", explained(&error)),
    }));
    form
}

/// What became of trying a schema on a topic.
#[derive(Clone)]
struct Trial {
    topic: String,
    records: usize,
    /// For each reason, the partitions and offsets that cannot be read.
    failures: BTreeMap<String, Vec<(i32, i64)>>,
}

fn study(cluster: Cluster, subject: String, schema: Schema, topic: Option<String>) -> AnyView {
    let (latest, trial, text) = (RwSignal::new(None), RwSignal::new(None), laid_out(&schema));
    let (client, setup) = (cluster.begin("Try a schema"), record::setup(cluster, String::new(), Default::default()));
    Task::new().run(async move {
        // A new subject has none, and the plan has said so.
        latest.set(schemas::version(&client, &subject, None).await.ok());
        trial.set(Some(try_out(&client, setup, subject, schema, topic).await));
    });
    let tried = move || match trial.get() {
        None => notice("info", "Trying it on the latest records…"),
        Some(Err(error)) => notice("warn", format!("It could not be tried on records. {}", explained(&error))),
        Some(Ok(None)) => notice("info", "It was not tried on records, since the subject is called after no topic."),
        Some(Ok(Some(trial))) => verdict(cluster, trial),
    };
    view! {
        {tried}
        {move || {
            latest
                .get()
                .map(|it| {
                    view! {
                        <h3>"What changes"</h3>
                        {diff(&laid_out(&it.schema), &text)}
                    }
                })
        }}
    }
    .into_any()
}

async fn try_out(
    client: &Client,
    setup: Setup,
    subject: String,
    schema: Schema,
    topic: Option<String>,
) -> Result<Option<Trial>, Error> {
    let metadata = client.metadata(None).await?;
    let Some(topic) = topic.or_else(|| schemas::topic_named_by(&subject, &metadata).map(|it| it.to_string())) else {
        return Ok(None);
    };
    let (side, records) = schemas::records_under(client, &subject, &topic).await?;
    let places = Vec::from_iter(records.iter().map(|Record { partition, offset, .. }| (*partition, *offset)));
    let worker = Worker::start(Setup { topic: topic.clone(), ..setup }).await?;
    let Reply::Tried(reasons) = worker.question(&Question::Try { subject, schema, side, records }).await? else {
        return Err(Error::Missing);
    };
    let mut trial = Trial { topic, records: places.len(), failures: BTreeMap::new() };
    for (place, reason) in places.into_iter().zip(reasons).filter_map(|(place, reason)| Some((place, reason?))) {
        trial.failures.entry(reason).or_default().push(place);
    }
    Ok(Some(trial))
}

fn verdict(cluster: Cluster, Trial { topic, records, failures }: Trial) -> AnyView {
    let sampled = format!("the latest {} of {topic}", plural(records, "record"));
    match (records, failures.is_empty()) {
        (0, _) => return notice("info", format!("No records were found in {topic} to try it on.")),
        (_, true) => {
            return notice("good", format!("A consumer with it can read {sampled}. Older ones were not tried."));
        }
        _ => {}
    }
    let link = |&(partition, offset): &(i32, i64)| {
        let href = cluster.href(Page::Record(topic.clone(), partition, offset));
        view! {
            " "
            <a href=href target="_blank">
                {format!("partition {partition}, offset {offset}")}
            </a>
            "."
        }
    };
    let reason = |(why, places): (&String, &Vec<(i32, i64)>)| {
        let more = places.len().checked_sub(SHOWN_RECORDS + 1).map(|more| format!(" And {} more.", more + 1));
        view! {
            <li>
                {sentence(record::beginning(why, 500))} " See"
                {places.iter().take(SHOWN_RECORDS).map(link).collect_view()} {more}
            </li>
        }
    };
    let count: usize = failures.values().map(Vec::len).sum();
    view! {
        <section class="notice bad" role="alert">
            <strong>{format!("A consumer with it cannot read {count} of {sampled}.")}</strong>
            <ul>{failures.iter().take(SHOWN_REASONS).map(reason).collect_view()}</ul>
            {failures.len().checked_sub(SHOWN_REASONS + 1).map(|more| format!("There are {} more reasons.", more + 1))}
        </section>
    }
    .into_any()
}
