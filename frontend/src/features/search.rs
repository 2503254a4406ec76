//! From what is asked of a topic to the ranges, the workers and the sieve that answer it.

use std::{sync::Arc, time::Duration};

use kwire_shared::{
    admin::{
        browse::{self, Pass, Start, View},
        fetch::Ranges,
    },
    client::{Client, Error, Topic},
    records::{
        Data, Isolation,
        job::Output,
        partition_for,
        search::{By, Condition},
        work::{Answer, Setup, Task},
    },
    units,
};

use crate::platform::{
    browser,
    worker::{Worker, WorkerPool},
};

#[derive(Clone)]
pub struct Asked {
    pub conditions: Vec<Condition>,
    /// As in `0,2-4`. Empty is all.
    pub partitions: String,
    pub start: Start,
    pub until: Option<i64>,
    /// A read from the newest always is.
    pub is_newest_first: bool,
    pub isolation: Isolation,
    /// Whether to read only the partition in which murmur2 puts the key of the first condition.
    pub is_direct: bool,
    pub is_sieved: bool,
}

/// A read that is ready to begin.
pub struct Search {
    pub client: Client,
    pub workers: WorkerPool,
    pub topic: Arc<Topic>,
    pub view: View,
    pub is_newest_first: bool,
    /// The partitions that could not be opened, and why. They are among the view's notes too.
    pub left_out: Vec<String>,
}

impl Asked {
    /// All committed records from there on.
    pub fn new(start: Start) -> Self {
        Self {
            conditions: Vec::new(),
            partitions: String::new(),
            start,
            until: None,
            is_newest_first: false,
            isolation: Isolation::Committed,
            is_direct: false,
            is_sieved: true,
        }
    }
}

impl Search {
    pub async fn open(client: &Client, setup: &Setup, asked: &Asked) -> Result<Self, Error> {
        if let (Start::Time(from), Some(until)) = (asked.start, asked.until)
            && until <= from
        {
            return Err(Error::Invalid("the end is not after the start".into()));
        }
        let glance = client.retrying_for(Duration::from_secs(3));
        let look = async |partitions: &[i32]| {
            let view = View::open(&glance, &setup.topic, partitions, asked.start, asked.isolation).await?;
            Ok::<_, Error>((view.held_back(&glance).await, view))
        };
        let direct = asked.conditions.first().filter(|first| asked.is_direct && first.by == By::Key);
        let locate = async {
            let topic = client.topic(&setup.topic).await?;
            let partitions = browse::parse_partitions(&asked.partitions, topic.partitions.len())?;
            // A key's partition is not known until a worker has encoded the key.
            let seen = if direct.is_none() { Some(look(&partitions).await?) } else { None };
            Ok((topic, partitions, seen))
        };
        let (workers, (topic, partitions, mut seen)) =
            futures::try_join!(WorkerPool::start(setup, &asked.conditions), locate)?;
        let mut notes = Vec::new();
        if let Some(key) = direct {
            let own = partition_for(&key_bytes(workers.first(), setup, key).await?.0, topic.partitions.len());
            if !partitions.contains(&own) {
                return Err(Error::Invalid(format!("this key belongs in partition {own}, which is not chosen")));
            }
            notes.push(format!("only partition {own} is read, where murmur2 puts this key"));
            seen = Some(look(&[own]).await?);
        }
        let (held_back, mut view) = seen.ok_or(Error::Missing)?;
        let left_out = view.notes.clone();
        notes.extend(held_back.map(|hidden| format!("{hidden}. Choose read_uncommitted to see them")));
        view.notes.splice(..0, notes);
        if let Some(until) = asked.until {
            view.end_at(&client.within(Client::TIMEOUT), until).await?;
        }
        if asked.is_newest_first && asked.start != Start::Newest {
            view.turn_round();
        }
        let client = client.sieved_by(workers.sieve.clone().filter(|_| asked.is_sieved));
        let is_newest_first = asked.is_newest_first || asked.start == Start::Newest;
        Ok(Self { client, workers, topic, view, is_newest_first, left_out })
    }

    /// All that it covers.
    pub fn ranges(&self) -> Ranges {
        if self.is_newest_first { self.view.behind() } else { self.view.ahead() }
    }

    pub fn pass(&self, ranges: Ranges, output: Output) -> Pass {
        Pass::new(&self.client, &self.view.topic, ranges, self.view.isolation, output)
    }
}

/// A time in a link is UTC unless it says otherwise. `None` for an empty text.
pub fn linked_time(text: &str) -> Result<Option<i64>, Error> {
    let read = |text| browser::time_ago(text).map_or_else(|| units::parse_instant(text), Ok);
    Some(text).filter(|text| !text.trim().is_empty()).map(read).transpose().map_err(Error::Invalid)
}

/// A key as it is written. Under a schema, a string is JSON, and people type it without its quotes.
async fn key_bytes(worker: &Worker, setup: &Setup, key: &Condition) -> Result<Data, Error> {
    if key.is_negated || key.ignores_case {
        return Err(Error::Invalid(
            "only one exact key has a partition of its own, so untick Not and Ignore case".into(),
        ));
    }
    let encode = async |text: String| {
        let subject = format!("{}-key", setup.topic);
        match worker.ask(&Task::Encode { format: setup.key.clone(), text, subject, schema_id: None }, &[]).await? {
            Answer::Encoded(key) => Ok(key),
            _ => Err(Error::Missing),
        }
    };
    match encode(key.text.clone()).await {
        Err(error) => encode(serde_json::json!(key.text).to_string()).await.or(Err(error)),
        key => key,
    }
}
