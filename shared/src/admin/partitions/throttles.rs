//! A throttle is a rate on each broker, and a list on each topic of the replicas that the rate holds for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{moving, without};
use crate::{
    admin::{
        configs::{self, Edit, SetConfigs},
        plan::{Draft, Operation},
    },
    client::{Client, Error, Partition},
    schema::{ConfigResource, ErrorCode},
};

pub const RATES: [&str; 2] = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];
pub const THROTTLED_REPLICAS: [&str; 2] =
    ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];

/// Lifts replication throttles. It fails with REASSIGNMENT_IN_PROGRESS while anything is still moving.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClearThrottles {
    /// Topics and brokers. `None` is the whole cluster.
    scope: Option<(BTreeSet<String>, BTreeSet<i32>)>,
    removal: SetConfigs,
}

impl ClearThrottles {
    pub fn everywhere() -> Self {
        Self::default()
    }

    pub(super) fn of<'a>(partitions: impl Iterator<Item = &'a Partition>, brokers: impl Iterator<Item = i32>) -> Self {
        Self {
            scope: Some((partitions.map(|key| key.topic.to_string()).collect(), brokers.collect())),
            ..Self::default()
        }
    }
}

/// The throttle for moves from old replicas to new ones, and its removal. Other moves' entries are kept.
pub(super) async fn covering(
    client: &Client,
    moves: Vec<(&Partition, &Vec<i32>, &Vec<i32>)>,
    rate: i64,
) -> Result<(SetConfigs, ClearThrottles), Error> {
    let resource = |key: &Partition| (ConfigResource::TOPIC, key.topic.to_string());
    let mut present =
        configs::of_many(client, moves.iter().map(|it| resource(it.0)).collect(), Some(&THROTTLED_REPLICAS)).await;
    let mut edits = Vec::new();
    for run in moves.chunk_by(|a, b| a.0.topic == b.0.topic) {
        let present = present.remove(&resource(run[0].0)).unwrap_or(Err(Error::Missing))?;
        for (name, is_source) in THROTTLED_REPLICAS.into_iter().zip([true, false]) {
            let kept = present
                .iter()
                .filter(|it| it.name == name)
                .filter_map(|it| it.value.as_ref())
                .flat_map(|it| it.split(','));
            let mut entries = BTreeSet::from_iter(kept.filter(|it| !it.is_empty()).map(String::from));
            for (key, old, new) in run {
                let ids = if is_source { old.to_vec() } else { without(new, old) };
                entries.extend(ids.iter().map(|id| format!("{}:{id}", key.index)));
            }
            if !entries.is_empty() && !entries.contains("*") {
                edits.push(Edit::new(
                    ConfigResource::TOPIC,
                    &run[0].0.topic,
                    name,
                    Some(Vec::from_iter(entries).join(",")),
                ));
            }
        }
    }
    // A broker that is down cannot be asked, and copies nothing.
    let live = client.metadata(Some(&[])).await?.brokers.into_iter().map(|broker| broker.id);
    let brokers =
        Vec::from_iter(live.filter(|id| moves.iter().any(|(_, old, new)| old.contains(id) || new.contains(id))));
    edits.extend(
        brokers
            .iter()
            .flat_map(|id| RATES.map(|name| Edit::new(ConfigResource::BROKER, id, name, Some(rate.to_string())))),
    );
    Ok((SetConfigs::new(edits), ClearThrottles::of(moves.iter().map(|it| it.0), brokers.into_iter())))
}

impl Operation for ClearThrottles {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        match moving(client).await {
            Ok(running) if !running.is_empty() => return Err(Error::kafka(ErrorCode::REASSIGNMENT_IN_PROGRESS)),
            Ok(_) | Err(Error::Unsupported { .. }) => {}
            Err(error) => return Err(error),
        }
        let (metadata, scope) = (client.metadata(None).await?, self.scope.as_ref());
        let topics = metadata.found().filter(|topic| scope.is_none_or(|(topics, _)| topics.contains(&*topic.name)));
        let brokers =
            metadata.brokers.iter().filter(|broker| scope.is_none_or(|(_, brokers)| brokers.contains(&broker.id)));
        let lists = topics
            .flat_map(|topic| THROTTLED_REPLICAS.map(|name| Edit::new(ConfigResource::TOPIC, &topic.name, name, None)));
        let rates =
            brokers.flat_map(|broker| RATES.map(|name| Edit::new(ConfigResource::BROKER, broker.id, name, None)));
        self.removal = SetConfigs::new(lists.chain(rates));
        let draft = self.removal.draft(client).await?;
        let title = if draft.steps.is_empty() { "no throttle is left" } else { "Lift replication throttles" };
        Ok(Draft { title: title.into(), ..draft })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        self.removal.send(client).await
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        self.removal.holds(client).await
    }
}
