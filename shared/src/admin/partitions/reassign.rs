//! The plans that move replicas between brokers, and that cancel such moves (KIP-455).

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, AlterPartitionReassignmentsResponse,
    alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic},
};
use serde::{Deserialize, Serialize};

use super::{
    Assignment, Moving, listed, metadata_of, moving,
    placement::{Placed, Placer},
    state, states, throttles, without, write_assignment,
};
use crate::{
    admin::{
        Change, Needs, Standing, Step, cluster,
        command::Command,
        configs::SetConfigs,
        log_dirs::{self, Disks},
        plan::{self, Draft, Fact, Operation, invalid, sent},
    },
    client::{Answers, Client, Error, Metadata, Partition, Route, Sending, Use, text},
    schema::{ApiKey, ErrorCode, Operation as Acl, ResourceType},
    units::{duration, plural, size},
};

pub(super) const ALTER: Use<AlterPartitionReassignmentsRequest> = Use::new("Alter on the cluster").writing(1);
const FILE: &str = "reassignment.json";

/// What a reassignment is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    Exactly(Assignment),
    ReplicationFactor(usize),
    /// Leaves this broker with no replicas.
    Drain(i32),
    Balance,
}

/// The change that moves replicas between brokers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reassign {
    goal: Goal,
    topics: Vec<String>,
    bytes_per_second: Option<i64>,
    moves: Assignment,
    throttle: Option<SetConfigs>,
    /// Whether [`Goal::Balance`] is of bytes, and not of the number of replicas.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    weighs_bytes: bool,
}

/// Stops reassignments, which puts their replicas back as they were.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CancelReassignments {
    partitions: Vec<Partition>,
}

impl Reassign {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::AlterPartitionReassignments).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// With no topics, the goal holds for all.
    pub fn new(goal: Goal, topics: Vec<String>, bytes_per_second: Option<i64>) -> Self {
        Self { goal, topics, bytes_per_second, moves: Vec::new(), throttle: None, weighs_bytes: false }
    }

    /// Evens out the bytes that these topics, or all, put on each broker.
    pub fn balancing_bytes(topics: Vec<String>, bytes_per_second: Option<i64>) -> Self {
        Self { weighs_bytes: true, ..Self::new(Goal::Balance, topics, bytes_per_second) }
    }

    fn targets(&self, metadata: &Metadata, disks: &Disks) -> Result<Assignment, Error> {
        if let Some(unknown) = self.topics.iter().find(|name| !metadata.topics.contains_key(name.as_str())) {
            return invalid(format!("there is no topic {unknown}"));
        }
        let chosen = states(metadata)
            .filter(|(key, _)| self.topics.is_empty() || self.topics.iter().any(|name| **name == *key.topic));
        let mut placed = Vec::from_iter(chosen.map(|(key, state)| {
            let bytes = disks.largest(&key).unwrap_or(0);
            (key, Placed { replicas: state.replicas.clone(), isr: state.isr.clone(), bytes })
        }));
        let all = states(metadata).flat_map(|(_, state)| state.replicas.iter().copied());
        let (mut placer, live) = (Placer::new(&metadata.brokers, all), plural(metadata.brokers.len(), "live broker"));
        match self.goal {
            Goal::Exactly(ref assignment) => return checked(assignment, metadata),
            Goal::ReplicationFactor(0) => return invalid("a partition has at least one replica"),
            Goal::ReplicationFactor(factor) => {
                for (_, partition) in &mut placed {
                    placer
                        .resize(partition, factor)
                        .ok_or_else(|| Error::Invalid(format!("{factor} replicas do not fit on {live}")))?;
                }
            }
            Goal::Drain(broker) => {
                if cluster::load(metadata, broker).1 == 0 && metadata.brokers.iter().all(|it| it.id != broker) {
                    let ids = Vec::from_iter(metadata.brokers.iter().map(|it| it.id));
                    return invalid(format!("there is no broker {broker}. The live ones are {}", listed(&ids)));
                }
                for (key, partition) in &mut placed {
                    let stuck = || {
                        Error::Invalid(format!(
                            "{key} is on every other live broker already. Lower its replication factor, or add a broker"
                        ))
                    };
                    placer.drain(partition, broker).ok_or_else(stuck)?;
                }
            }
            Goal::Balance if self.weighs_bytes => {
                if let Some(error) = disks.of_cluster().error {
                    return invalid(format!("the sizes of the replicas could not be read: {error}"));
                }
                placer.balance_bytes(&mut Vec::from_iter(placed.iter_mut().map(|(_, it)| it)));
            }
            Goal::Balance => {
                let held = Vec::from_iter(placed.iter().flat_map(|(_, it)| it.replicas.clone()));
                Placer::new(&metadata.brokers, held.into_iter())
                    .balance(&mut Vec::from_iter(placed.iter_mut().map(|(_, it)| it)));
            }
        }
        Ok(placed.into_iter().map(|(key, placed)| (key, placed.replicas)).collect())
    }

    /// Sizes grow with traffic, and balancing picks by size, so its outcome is compared only through its starting point.
    fn facts(&self, before: &Assignment, metadata: &Metadata) -> Vec<Fact> {
        let live = Vec::from_iter(metadata.brokers.iter().map(|broker| broker.id));
        let mut facts = vec![Fact::new("the list of live brokers", listed(&live))];
        if self.goal == Goal::Balance {
            let is_chosen = |key: &Partition| self.topics.is_empty() || self.topics.iter().any(|it| **it == *key.topic);
            let chosen = states(metadata).filter(|(key, _)| is_chosen(key));
            facts.extend(chosen.map(|(key, state)| Fact::new(key, format!("on {}", listed(&state.replicas)))));
        } else {
            let moves = before.iter().zip(&self.moves);
            facts.extend(
                moves.map(|((key, old), (_, new))| Fact::new(key, format!("{} → {}", listed(old), listed(new)))),
            );
        }
        facts
    }

    async fn glance(&self, client: &Client) -> Result<Vec<(String, Standing)>, Error> {
        let running = moving(client).await?;
        let metadata = metadata_of(client, self.moves.iter().map(|(key, _)| key)).await?;
        let standing = |key: &Partition, ids: &Vec<i32>| match (running.get(key), state(&metadata, key)) {
            (Some(moving), _) if moving.target() == *ids => Standing::UnderWay,
            (None, Some(state)) if state.replicas == *ids => Standing::Ended,
            _ => Standing::Abandoned,
        };
        Ok(self.moves.iter().map(|(key, ids)| (key.to_string(), standing(key, ids))).collect())
    }
}

fn checked(assignment: &Assignment, metadata: &Metadata) -> Result<Assignment, Error> {
    for (key, ids) in assignment {
        let Some(now) = state(metadata, key) else { return invalid(format!("there is no partition {key}")) };
        if ids.is_empty() || BTreeSet::from_iter(ids).len() < ids.len() {
            return invalid(format!("{key} needs at least one broker, and each only once"));
        }
        if let Some(id) =
            without(ids, &now.replicas).into_iter().find(|&id| metadata.brokers.iter().all(|it| it.id != id))
        {
            return invalid(format!("{key} would go to broker {id}, which is not live"));
        }
    }
    Ok(BTreeMap::from_iter(assignment.clone()).into_iter().collect())
}

/// The broker that has the most bytes to send, or to receive. The throttle holds for each direction on its own.
fn busiest(moves: &Assignment, metadata: &Metadata, disks: &Disks) -> Option<(i32, i64)> {
    let (mut sent, mut received) = (BTreeMap::<i32, i64>::new(), BTreeMap::<i32, i64>::new());
    for (key, target) in moves {
        let (now, bytes) = (state(metadata, key)?, disks.largest(key).unwrap_or(0));
        for id in without(target, &now.replicas) {
            let totals = [Some(received.entry(id).or_default()), now.leader.map(|id| sent.entry(id).or_default())];
            totals.into_iter().flatten().for_each(|total| *total = total.saturating_add(bytes));
        }
    }
    sent.into_iter().chain(received).filter(|(_, bytes)| *bytes > 0).max_by_key(|(_, bytes)| *bytes)
}

fn command(verb: &str, file: &str) -> Command {
    Command::new("kafka-reassign-partitions").flag(verb).option("reassignment-json-file", FILE).reading(FILE, file)
}

async fn alter(
    client: &Client,
    moves: impl Iterator<Item = (&Partition, Option<&Vec<i32>>)>,
) -> Vec<Result<(), Error>> {
    let moves = Vec::from_iter(moves);
    let targets = std::collections::BTreeMap::from_iter(moves.iter().copied());
    let partition = |key: &Partition| {
        let replicas = targets[key].map(|ids| ids.iter().map(|&id| id.into()).collect());
        ReassignablePartition::default().with_partition_index(key.index).with_replicas(replicas)
    };
    let request = |keys: &[Partition], sending: Sending| {
        let topics = Partition::by_topic(keys).map(|(name, run)| {
            ReassignableTopic::default().with_name(text(name)).with_partitions(run.iter().map(partition).collect())
        });
        AlterPartitionReassignmentsRequest::default().with_topics(topics.collect()).with_timeout_ms(sending.timeout_ms)
    };
    let read = |_: &[Partition], reply: AlterPartitionReassignmentsResponse| {
        Error::check(reply.error_code, reply.error_message.as_deref())?;
        let mut answers = Answers::new();
        for topic in reply.responses {
            for it in topic.partitions {
                let key = Partition::new(topic.name.as_str(), it.partition_index);
                answers.insert(key, Error::check(it.error_code, it.error_message.as_deref()));
            }
        }
        Ok(answers)
    };
    let keys = moves.iter().map(|&(key, _)| key);
    sent(&client.each(ALTER, keys.clone().cloned(), |_| Route::Controller, request, read).await, keys)
}

impl Operation for Reassign {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let (running, metadata) = (moving(client).await?, client.metadata(None).await?);
        let disks = log_dirs::disks(client, &metadata, None).await;
        let (mut draft, mut before, mut copied, mut is_measured) = (Draft::default(), Assignment::new(), 0i64, true);
        self.moves.clear();
        for (key, target) in self.targets(&metadata, &disks)? {
            let Some(now) = state(&metadata, &key).filter(|now| now.replicas != target) else { continue };
            if running.contains_key(&key) {
                return invalid(format!("{key} is being reassigned. Wait for that, or cancel it"));
            }
            let (copies, bytes) = (without(&target, &now.replicas).len() as i64, disks.largest(&key));
            is_measured &= copies == 0 || bytes.is_some();
            let bytes = bytes.unwrap_or(0).saturating_mul(copies);
            copied = copied.saturating_add(bytes);
            let cost = if copies == 0 { "nothing to copy".into() } else { format!("copies {}", size(bytes)) };
            draft.steps.push(Step::new(&key, listed(&now.replicas), format!("{} ({cost})", listed(&target))));
            before.push((key.clone(), now.replicas.clone()));
            self.moves.push((key, target));
        }
        if self.moves.is_empty() {
            return Ok(Draft::nothing("the replicas are like that already"));
        }
        let pairs = || before.iter().zip(&self.moves).map(|((key, old), (_, new))| (key, old, new));
        if pairs().any(|(_, old, new)| new.len() < old.len()) {
            draft.warnings.push(
                "With fewer replicas than min.insync.replicas, a partition can refuse producers with acks=all.".into(),
            );
        }
        if pairs().any(|(_, old, new)| old[0] != new[0] && new.contains(&old[0])) {
            draft.warnings.push("A new preferred leader takes over at the next preferred election.".into());
        }
        let file = write_assignment(&self.moves);
        let mut command = command("execute", &file);
        if !running.is_empty() {
            command = command.flag("additional");
        }
        let mut facts = self.facts(&before, &metadata);
        self.throttle = None;
        match self.bytes_per_second {
            Some(..1024) => return invalid("a throttle is at least 1 KiB each second"),
            Some(rate) => {
                let throttle = throttles::covering(client, Vec::from_iter(pairs()), rate).await?;
                facts.extend(throttle.warnings.iter().map(Fact::warning));
                draft.warnings.extend(throttle.warnings);
                draft.afterwards = Some(throttle.lifting.into());
                self.throttle = throttle.setting;
                draft.warnings.push(format!(
                    "Each broker copies at most {}/s. A partition that is written faster than that never catches up.",
                    size(rate)
                ));
                draft.warnings.extend(busiest(&self.moves, &metadata, &disks).map(|(broker, bytes)| {
                    let time = duration((bytes.saturating_mul(1000) / rate).max(1000));
                    format!("At that rate it takes about {time}, since broker {broker} has {} to copy.", size(bytes))
                }));
                command = command.option("throttle", rate);
            }
            None if copied > 1 << 30 => {
                draft.warnings.push("With no throttle, the copying competes with clients.".into())
            }
            None => {}
        }
        let least = if is_measured { "" } else { "at least " };
        Ok(Draft {
            title: format!("Reassign {}, copying {least}{}", plural(self.moves.len(), "partition"), size(copied)),
            command: command.to_string(),
            inverse: Some(Self::new(Goal::Exactly(before), Vec::new(), self.bytes_per_second).into()),
            file: Some((FILE.into(), file)),
            facts: Some(facts),
            ..draft
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        if let Some(throttle) = &self.throttle
            && let Some(error) =
                throttle.send(client).await.into_iter().filter_map(Result::err).find(|it| *it != Client::not_sent())
        {
            // Not `Invalid`, which would say that no throttle needs lifting: some brokers may have taken it.
            let code = error.code().filter(|_| !error.leaves_doubt()).unwrap_or(ErrorCode::INVALID_CONFIG);
            let message = Some(format!("the throttle could not be set, so nothing was moved: {error}"));
            return vec![Err(Error::Kafka { code, message, needs: None }); self.moves.len()];
        }
        alter(client, self.moves.iter().map(|(key, ids)| (key, Some(ids)))).await
    }

    /// True once the controller has taken it on. The copying may go on for long after.
    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(self.glance(client).await?.iter().map(|(_, standing)| *standing != Standing::Abandoned).collect())
    }

    fn items(&self) -> Vec<plan::Item> {
        let moves = match &self.goal {
            Goal::Exactly(given) if self.moves.is_empty() => given,
            _ => &self.moves,
        };
        moves.iter().map(|(key, _)| plan::Item::partition(key)).collect()
    }

    fn only(&self, keep: &dyn Fn(&plan::Item) -> bool) -> Option<Change> {
        let mut kept = self.clone();
        let is_kept = |(key, _): &(Partition, Vec<i32>)| keep(&plan::Item::partition(key));
        kept.moves.retain(is_kept);
        if let Goal::Exactly(given) = &mut kept.goal {
            given.retain(is_kept);
        }
        Some(kept.into())
    }

    fn goes_on(&self) -> bool {
        true
    }

    async fn standing(&self, client: &Client) -> Result<Vec<(String, Standing)>, Error> {
        let first = self.glance(client).await?;
        if first.iter().all(|(_, standing)| *standing != Standing::Abandoned) {
            return Ok(first);
        }
        // A broker hears of the end a moment after the controller, and until then it looks the same as a cancel.
        client.sleep(Duration::from_secs(2)).await;
        self.glance(client).await
    }
}

impl CancelReassignments {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::AlterPartitionReassignments).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// With no partitions, it takes all that are moving.
    pub fn new(partitions: Vec<Partition>) -> Self {
        Self { partitions }
    }
}

impl Operation for CancelReassignments {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let mut running = moving(client).await?;
        running.retain(|key, _| self.partitions.is_empty() || self.partitions.contains(key));
        if running.is_empty() {
            return Ok(Draft::nothing("no such reassignment is running"));
        }
        self.partitions = running.keys().cloned().collect();
        let step = |(key, it): (&Partition, &Moving)| {
            Step::new(key, format!("moving to {}", listed(&it.target())), listed(&it.origin()))
        };
        let file = write_assignment(&running.iter().map(|(key, it)| (key.clone(), it.target())).collect());
        let lifting = throttles::of_moves(client, &running).await?;
        let warning = "Once nothing is being reassigned, the throttles of these topics and their brokers are lifted. \
            Where this browser set them, what was there before is put back.";
        Ok(Draft {
            title: format!("Cancel {}", plural(running.len(), "reassignment")),
            steps: running.iter().map(step).collect(),
            command: command("cancel", &file).to_string(),
            warnings: Vec::from_iter(lifting.is_some().then(|| warning.into())),
            afterwards: lifting.map(Change::from),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        alter(client, self.partitions.iter().map(|key| (key, None))).await
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let running = moving(client).await?;
        Ok(self.partitions.iter().map(|key| !running.contains_key(key)).collect())
    }

    fn items(&self) -> Vec<plan::Item> {
        self.partitions.iter().map(plan::Item::partition).collect()
    }

    fn only(&self, keep: &dyn Fn(&plan::Item) -> bool) -> Option<Change> {
        Some(
            Self::new(self.partitions.iter().filter(|key| keep(&plan::Item::partition(key))).cloned().collect()).into(),
        )
    }

    /// A reassignment that has ended looks the same.
    fn is_provable(&self) -> bool {
        false
    }
}
