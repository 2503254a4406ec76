//! Where a connector has got to, and moving that.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Connector, ConnectorId, Control, Kind, State, command, send, shares_cluster};
use crate::{
    admin::{
        Step,
        command::lines,
        offsets,
        plan::{Draft, Fact, Operation, invalid},
    },
    client::{Client, Error, HttpRequest, Partition},
    effect::registry::Method,
    units::some_of,
};

/// A task gets five seconds to shut down, unless the workers say otherwise.
const PATIENCE: Duration = Duration::from_secs(20);
const NONE: &str = "none: it begins as a new connector would";

/// A place in one stream of records. A sink's are Kafka's own, and each source plugin makes up its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Offset {
    pub partition: Value,
    /// Null forgets it.
    pub offset: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    offsets: Vec<Offset>,
}

/// Where a connector is to go on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum OffsetsTo {
    /// All are forgotten.
    Reset,
    /// For a sink: the first records of this time or later.
    Time(i64),
    /// Those of other partitions stay.
    These(Vec<Offset>),
}

/// The change that stops a connector, sets its offsets, and puts it back in the state that it had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetConnectorOffsets {
    id: ConnectorId,
    to: OffsetsTo,
    /// What brings it back. `None` for one that is stopped as it is.
    then: Option<Control>,
}

impl Offset {
    /// Of a sink.
    pub fn kafka_partition(&self) -> Option<Partition> {
        let index = self.partition["kafka_partition"].as_i64()?.try_into().ok()?;
        Some(Partition::new(self.partition["kafka_topic"].as_str()?, index))
    }

    /// Its partition, in words.
    pub fn subject(&self) -> String {
        self.kafka_partition().map_or_else(|| self.partition.to_string(), |it| it.to_string())
    }

    /// Its offset, in words.
    pub fn place(&self) -> String {
        if self.offset.is_null() {
            NONE.into()
        } else {
            self.offset.get("kafka_offset").unwrap_or(&self.offset).to_string()
        }
    }

    /// As the workers give them, for a person to edit.
    pub fn write_all(offsets: &[Self]) -> String {
        let lines = Vec::from_iter(offsets.iter().map(|it| format!("  {}", json!(it))));
        format!("{{\"offsets\": [\n{}\n]}}\n", lines.join(",\n"))
    }

    /// Reads what [`Self::write_all`] gives.
    pub fn read_all(text: &str) -> Result<Vec<Self>, String> {
        let Listed { offsets } = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let mut subjects = Vec::from_iter(offsets.iter().map(Self::subject));
        subjects.sort();
        match subjects.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(format!("{} is given twice", pair[0])),
            None => Ok(offsets),
        }
    }

    /// The same partition, as it stands among `all`.
    fn among(&self, all: &[Self]) -> Self {
        let found = all.iter().find(|it| it.partition == self.partition);
        found.cloned().unwrap_or_else(|| Self { partition: self.partition.clone(), offset: Value::Null })
    }
}

/// In order. A running connector stores them only now and then, so it may be further on.
pub async fn read_offsets(client: &Client, id: &ConnectorId) -> Result<Vec<Offset>, Error> {
    let Listed { mut offsets } = id.get(client, "/offsets").await?;
    offsets.sort_by_cached_key(|it| (it.kafka_partition(), it.subject()));
    Ok(offsets)
}

impl SetConnectorOffsets {
    /// It takes Connect 3.6 or later.
    pub fn new(id: ConnectorId, to: OffsetsTo) -> Self {
        Self { id, to, then: None }
    }

    fn request(&self) -> HttpRequest {
        match &self.to {
            OffsetsTo::These(offsets) => self.id.request(Method::Patch, "/offsets").with(json!({"offsets": offsets})),
            _ => self.id.request(Method::Delete, "/offsets"),
        }
    }

    /// One for each of its steps about offsets.
    fn are_set(&self, now: &[Offset]) -> Vec<bool> {
        match &self.to {
            OffsetsTo::These(wanted) => wanted.iter().map(|it| it.among(now) == *it).collect(),
            _ => vec![now.is_empty()],
        }
    }

    /// `stop` and `back` are for its first step and its last, if it has those.
    fn around<T>(&self, stop: T, middle: Vec<T>, back: T) -> Vec<T> {
        if self.then.is_none() { middle } else { [stop].into_iter().chain(middle).chain([back]).collect() }
    }

    /// Gives an error if the workers took it, and it was not seen to happen.
    async fn tell(&self, client: &Client, control: Control) -> Result<(), Error> {
        send(&client.renewed(), control.request(&self.id)).await?;
        let is_met = async |client: &Client| Ok(control.is_met_by(&Connector::read(client, &self.id).await?));
        until(client, is_met).await
    }

    /// They are read back before it goes on, since then they move.
    async fn set(&self, client: &Client) -> Result<(), Error> {
        send(&client.renewed(), self.request()).await?;
        until(client, async |client| Ok(!self.are_set(&read_offsets(client, &self.id).await?).contains(&false))).await
    }

    async fn at_time(&self, client: &Client, now: &[Offset], unix_ms: i64) -> Result<Vec<Offset>, Error> {
        if !shares_cluster(client, &self.id.connect).await? {
            return invalid("its workers use another Kafka cluster, in which times cannot be looked up from here");
        }
        let keys = Vec::from_iter(now.iter().filter_map(Offset::kafka_partition));
        let ends = offsets::ends(client, keys.clone()).await;
        let offset = |(key, first): (Partition, Result<Option<i64>, Error>)| {
            let at = first?.map_or_else(|| ends.get(&key).cloned().unwrap_or(Err(Error::Missing)), Ok)?;
            let partition = json!({"kafka_partition": key.index, "kafka_topic": &*key.topic});
            Ok(Offset { partition, offset: json!({"kafka_offset": at}) })
        };
        offsets::at_time(client, keys, unix_ms).await.into_iter().map(offset).collect()
    }

    /// A worker takes any number for a sink, whose consumer would then jump to wherever `auto.offset.reset` says.
    async fn check_bounds(&self, client: &Client, wanted: &[Offset]) -> Result<(), Error> {
        let place = |it: &Offset| it.kafka_partition().zip(it.offset["kafka_offset"].as_i64());
        if let Some(odd) =
            wanted.iter().find(|it| it.kafka_partition().is_none() || (!it.offset.is_null() && place(it).is_none()))
        {
            return invalid(format!(
                "{} needs kafka_topic, and kafka_partition and kafka_offset as numbers",
                odd.subject()
            ));
        }
        if !shares_cluster(client, &self.id.connect).await? {
            return Ok(());
        }
        let places = Vec::from_iter(wanted.iter().filter_map(place));
        let extents = offsets::extents(client, places.iter().map(|(key, _)| key.clone())).await;
        for (key, at) in places {
            match extents.get(&key) {
                Some(Ok(it)) if !(it.start..=it.end).contains(&at) => {
                    return invalid(format!(
                        "the offsets of {key} go from {} to {}, and {at} is not among them",
                        it.start, it.end
                    ));
                }
                // The workers may see what this client may not.
                Some(Err(error)) if !error.is_denied() => return invalid(format!("{key}: {error}")),
                _ => {}
            }
        }
        Ok(())
    }
}

async fn until(client: &Client, is_so: impl AsyncFn(&Client) -> Result<bool, Error>) -> Result<(), Error> {
    let client = client.within(PATIENCE);
    while !is_so(&client).await.unwrap_or(false) {
        if client.time_left().is_zero() {
            return Err(Error::Lost(format!(
                "the workers took it, and had not done it after {} s",
                PATIENCE.as_secs()
            )));
        }
        client.sleep(Duration::from_millis(250)).await;
    }
    Ok(())
}

impl Operation for SetConnectorOffsets {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let (connector, now) = futures::try_join!(Connector::read(client, &self.id), read_offsets(client, &self.id))?;
        let state = connector.own.state;
        self.then = match state {
            State::Stopped => None,
            State::Running | State::Failed => Some(Control::Resume),
            State::Paused => Some(Control::Pause),
            _ => {
                return invalid(format!(
                    "the connector is {}, so it is not known what to put it back to",
                    state.name()
                ));
            }
        };
        match (&self.to, connector.kind) {
            (&OffsetsTo::Time(unix_ms), Kind::Sink) => {
                self.to = OffsetsTo::These(self.at_time(client, &now, unix_ms).await?)
            }
            (OffsetsTo::Time(_), _) => return invalid("only a sink's offsets have times"),
            (OffsetsTo::These(wanted), Kind::Sink) => self.check_bounds(client, wanted).await?,
            _ => {}
        }
        let (steps, before) = match &self.to {
            OffsetsTo::These(wanted) if wanted.is_empty() => return Ok(Draft::nothing("there is no offset to set")),
            OffsetsTo::These(wanted) => {
                let before = Vec::from_iter(wanted.iter().map(|it| it.among(&now)));
                let step =
                    |(before, after): (&Offset, &Offset)| Step::new(after.subject(), before.place(), after.place());
                (before.iter().zip(wanted).map(step).collect(), before)
            }
            _ if now.is_empty() => return Ok(Draft::nothing("it has no offsets")),
            _ => {
                let all = some_of(now.iter().map(|it| format!("{} at {}", it.subject(), it.place())));
                (vec![Step::new("All its offsets", all, NONE)], now)
            }
        };
        // The offsets of one that runs move all the time, so Apply goes by where they are to be.
        let fact = |it: &Step| {
            Fact::new(
                &it.subject,
                if self.then.is_none() { format!("{} → {}", it.before, it.after) } else { it.after.clone() },
            )
        };
        let facts = steps.iter().map(fact).chain([Fact::new("the connector's state", state.name())]).collect();
        let back = self.then.unwrap_or(Control::Stop);
        let goal = if back == Control::Pause { State::Paused } else { State::Running };
        let mut draft = Draft {
            title: format!("Set the offsets of the connector {}", self.id),
            steps: self.around(
                Step::new("First", state.name(), "stopped"),
                steps,
                Step::new("Then", "stopped", goal.name()),
            ),
            confirmation: self.then.map(|_| self.id.name.clone()),
            command: lines(
                self.around(Control::Stop.request(&self.id), vec![self.request()], back.request(&self.id))
                    .iter()
                    .map(command),
            ),
            inverse: self.then.is_none().then(|| Self::new(self.id.clone(), OffsetsTo::These(before)).into()),
            facts: Some(facts),
            ..Draft::default()
        };
        draft.warn("Records before the present offsets are delivered again, and those that are jumped over never are.");
        if self.then.is_some() {
            draft.warn("It goes on at once, so there is no undo. If this page is closed half-way, it stays stopped.");
        }
        Ok(draft)
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let count = self.are_set(&[]).len();
        let Some(back) = self.then else { return vec![self.set(client).await; count] };
        let stopped = self.tell(client, Control::Stop).await;
        let set = match &stopped {
            Ok(()) => self.set(client).await,
            Err(error) if error.leaves_doubt() => invalid("it was not sent, since the connector was not seen to stop"),
            Err(error) => return vec![Err(error.clone()); count + 2],
        };
        // Whatever became of the offsets, it must not be left stopped.
        self.around(stopped, vec![set; count], self.tell(client, back).await)
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        match self.then {
            None => Ok(self.are_set(&read_offsets(client, &self.id).await?)),
            // Each was read back as it was sent, and has been left behind since.
            Some(_) => Ok(vec![true; self.are_set(&[]).len() + 2]),
        }
    }

    fn is_provable(&self) -> bool {
        self.then.is_none()
    }
}
