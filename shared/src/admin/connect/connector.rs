//! A connector and its tasks, as the workers report them.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use serde::Deserialize;

use super::{CLASS, Config, ConnectorId, get};
use crate::{
    client::{Answers, Client, Error},
    effect::connect::EXPANDED,
};

/// The connectors of each Connect cluster, by its name.
pub type Connects = Answers<String, Vec<Connector>>;

/// The worst sorts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum State {
    Failed,
    /// No worker has it, as during a rebalance.
    #[default]
    Unassigned,
    Restarting,
    Paused,
    Stopped,
    Running,
    #[serde(other)]
    Unknown,
}

/// Which way a connector's records go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    Source,
    Sink,
    /// Its plugin is not installed.
    #[default]
    #[serde(other)]
    Unknown,
}

/// A task, or the part of a connector that hands out the tasks.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Unit {
    /// Of a task.
    pub id: Option<i32>,
    pub state: State,
    pub worker_id: Option<String>,
    pub trace: Option<String>,
}

/// A connector, with its settings and its state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Connector {
    pub id: ConnectorId,
    pub kind: Kind,
    pub config: Config,
    pub own: Unit,
    pub tasks: Vec<Unit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Info {
    config: BTreeMap<String, Option<String>>,
    #[serde(rename = "type")]
    kind: Kind,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    connector: Unit,
    tasks: Vec<Unit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expanded {
    info: Info,
    status: Status,
}

impl Info {
    /// A null is as good as no setting.
    pub(super) fn settings(self) -> Config {
        self.config.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

impl State {
    /// In lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Unassigned => "unassigned",
            Self::Restarting => "restarting",
            Self::Paused => "paused",
            Self::Stopped => "stopped",
            Self::Running => "running",
            Self::Unknown => "unknown",
        }
    }
}

impl Kind {
    /// In lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Sink => "sink",
            Self::Unknown => "unknown",
        }
    }
}

impl Unit {
    /// `task 2`, or `the connector`.
    pub fn name(&self) -> String {
        self.id.map_or("the connector".into(), |id| format!("task {id}"))
    }
}

impl Connector {
    fn new(id: ConnectorId, Expanded { info, mut status }: Expanded) -> Self {
        status.tasks.sort_by_key(|task| task.id);
        Self { id, kind: info.kind, config: info.settings(), own: status.connector, tasks: status.tasks }
    }

    /// Failed ones first. It takes one request, however many there are.
    pub async fn list(client: &Client, connect: &str) -> Result<Vec<Self>, Error> {
        let all: BTreeMap<String, Expanded> = get(client, connect, EXPANDED).await?;
        let mut all = Vec::from_iter(all.into_iter().map(|(name, it)| Self::new(ConnectorId::new(connect, name), it)));
        all.sort_by_key(Self::state);
        Ok(all)
    }

    /// Of every Connect cluster that the host has.
    pub async fn list_all(client: &Client) -> Connects {
        let list = async |connect: String| (connect.clone(), Self::list(client, &connect).await);
        join_all(client.transport().connect_names().into_iter().map(list)).await.into_iter().collect()
    }

    /// One that has no status yet is unassigned.
    pub async fn read(client: &Client, id: &ConnectorId) -> Result<Self, Error> {
        let (info, status) = futures::try_join!(id.get(client, ""), id.find(client, "/status"))?;
        Ok(Self::new(id.clone(), Expanded { info, status: status.unwrap_or_default() }))
    }

    /// As [`Self::read`], also for a name that the workers take in no URL.
    pub async fn look_up(client: &Client, id: &ConnectorId) -> Result<Self, Error> {
        if !id.name.contains(['/', '%', '\\']) && !id.name.starts_with('.') {
            return Self::read(client, id).await;
        }
        Self::list(client, &id.connect).await?.into_iter().find(|it| it.id == *id).ok_or_else(|| id.absent())
    }

    /// Its own part, and then its tasks.
    pub fn units(&self) -> impl Iterator<Item = &Unit> {
        [&self.own].into_iter().chain(&self.tasks)
    }

    /// Those of its units that have failed.
    pub fn failures(&self) -> impl Iterator<Item = &Unit> {
        self.units().filter(|unit| unit.state == State::Failed)
    }

    /// The workers call a connector running even if all its tasks have failed. This is the worst of them.
    pub fn state(&self) -> State {
        self.units().map(|unit| unit.state).min().unwrap_or_default()
    }

    /// The root cause of its first failure.
    pub fn cause(&self) -> Option<&str> {
        self.failures().find_map(|unit| unit.trace.as_deref()).map(root_cause)
    }

    /// The workers that it runs on.
    pub fn workers(&self) -> BTreeSet<&str> {
        self.units().filter_map(|unit| unit.worker_id.as_deref()).collect()
    }

    /// Its class, without the package.
    pub fn plugin(&self) -> &str {
        self.config.get(CLASS).and_then(|class| class.rsplit('.').next()).unwrap_or("")
    }

    /// The consumer group of a sink.
    pub fn group(&self) -> Option<String> {
        let own = self.config.get("consumer.override.group.id").cloned();
        (self.kind == Kind::Sink).then(|| own.unwrap_or_else(|| format!("connect-{}", self.id.name)))
    }

    /// The topics that its config names one by one. Many sources make up their own names.
    pub fn named_topics(&self) -> Vec<&str> {
        let keys: &[&str] = if self.kind == Kind::Sink { &["topics"] } else { &["topic", "kafka.topic"] };
        let lists = keys.iter().filter_map(|&key| self.config.get(key));
        lists.flat_map(|list| list.split(',')).map(str::trim).filter(|name| !name.is_empty()).collect()
    }
}

/// The innermost exception of a Java stack trace, with its message and without its package.
pub fn root_cause(trace: &str) -> &str {
    // Only at the start of a line, since a suppressed exception's causes are indented.
    let innermost = trace.rsplit("\nCaused by: ").next().unwrap_or(trace);
    let said = ["\n\tat ", "\n\t... ", "\n\tSuppressed: "]
        .iter()
        .fold(innermost, |text, end| text.split_once(end).map_or(text, |(said, _)| said));
    let class = said.split([':', ' ', '\n']).next().unwrap_or("");
    said[class.rfind('.').filter(|&dot| dot + 1 < class.len()).map_or(0, |dot| dot + 1)..].trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_cause_is_the_innermost_exception() {
        let trace = "a.b.Outer: wraps\n\tat a.B.c(B.java:1)\nCaused by: java.sql.SQLException: no table a.b\n  Hint: make it\n\
            \tat x.Y.z(Y.java:2)\n\tSuppressed: a.Other\n\tCaused by: a.Aside\n\t... 10 more\n";
        assert_eq!(root_cause(trace), "SQLException: no table a.b\n  Hint: make it");
        assert_eq!(root_cause("java.lang.NullPointerException\n\tat a.B.c(B.java:1)"), "NullPointerException");
        assert_eq!([root_cause(""), root_cause("Stopped. See the log")], ["", "Stopped. See the log"]);
    }
}
