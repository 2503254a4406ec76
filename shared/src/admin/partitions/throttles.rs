//! A throttle is a rate on each broker, and a list on each topic of the replicas that the rate holds for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Moving, moving, without};
use crate::{
    admin::{
        Change, Needs, cluster,
        configs::{self, Edit, SetConfigs},
        plan::{Draft, Item, Operation, why_nothing},
    },
    client::{Client, Error, Partition},
    effect::{Role, throttle},
    schema::{ConfigResource, ErrorCode},
    units::size,
};

/// The broker configs of a throttle.
pub const RATES: [&str; 2] = throttle::RATES;
/// The topic configs of a throttle.
pub const THROTTLED_REPLICAS: [&str; 2] =
    ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];

/// Lifts replication throttles. It fails with REASSIGNMENT_IN_PROGRESS while anything is still moving.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClearThrottles {
    /// Topics and brokers. `None` is the whole cluster.
    scope: Option<(BTreeSet<String>, BTreeSet<i32>)>,
    removal: SetConfigs,
    /// The overrides that were there before, which are put back where the others are removed.
    #[serde(default)]
    earlier: Vec<Edit>,
}

impl ClearThrottles {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        SetConfigs::needs(ConfigResource::BROKER).with_role(Role::Operator)
    }

    /// On every broker and topic.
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

/// The throttle of one reassignment.
pub(super) struct Throttle {
    /// `None` if it is in place already.
    pub setting: Option<SetConfigs>,
    pub lifting: ClearThrottles,
    pub warnings: Vec<String>,
}

/// What lifts the throttle of these running moves, if they have one.
pub(super) async fn of_moves(
    client: &Client,
    running: &BTreeMap<Partition, Moving>,
) -> Result<Option<ClearThrottles>, Error> {
    let topics = running.keys().map(|key| (ConfigResource::TOPIC, key.topic.to_string()));
    let lists = configs::of_many(client, topics.collect(), Some(&THROTTLED_REPLICAS)).await;
    let is_throttled = lists.values().flatten().flatten().any(|it| it.value.as_ref().is_some_and(|it| !it.is_empty()));
    Ok(is_throttled.then(|| ClearThrottles::of(running.keys(), running.values().flat_map(|it| it.replicas.clone()))))
}

/// The throttle for moves from old replicas to new ones. Other moves' entries are kept.
pub(super) async fn covering(
    client: &Client,
    moves: Vec<(&Partition, &Vec<i32>, &Vec<i32>)>,
    rate: i64,
) -> Result<Throttle, Error> {
    let resource = |key: &Partition| (ConfigResource::TOPIC, key.topic.to_string());
    let mut present =
        configs::of_many(client, moves.iter().map(|it| resource(it.0)).collect(), Some(&THROTTLED_REPLICAS)).await;
    let (mut edits, mut earlier, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    for run in moves.chunk_by(|a, b| a.0.topic == b.0.topic) {
        let present = present.remove(&resource(run[0].0)).unwrap_or(Err(Error::Missing))?;
        earlier.extend(overrides(ConfigResource::TOPIC, &run[0].0.topic, &present));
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
    let resources = brokers.iter().map(|id| (ConfigResource::BROKER, id.to_string()));
    for ((kind, id), present) in configs::of_many(client, resources.collect(), Some(&RATES)).await {
        let rates = overrides(kind, &id, &present?);
        let Some(old) = rates.first() else { continue };
        warnings.push(match old.value.as_ref().and_then(|rate| rate.parse().ok()) {
            Some(rate) => {
                format!("Broker {id} has a throttle of {}/s. It is replaced, and put back afterwards.", size(rate))
            }
            None => {
                format!("Broker {id} has a throttle whose rate it withholds. It is replaced, and cannot be put back.")
            }
        });
        earlier.extend(rates);
    }
    let mut setting = SetConfigs::new(edits);
    let draft = setting.draft(client).await?;
    if !draft.left_out.is_empty() {
        return Err(why_nothing(draft));
    }
    let lifting = ClearThrottles { earlier, ..ClearThrottles::of(moves.iter().map(|it| it.0), brokers.into_iter()) };
    Ok(Throttle { setting: (!draft.steps.is_empty()).then_some(setting), lifting, warnings })
}

fn overrides(kind: ConfigResource, name: &str, present: &[configs::Config]) -> Vec<Edit> {
    let own = present.iter().filter(|it| it.source == configs::own_source(kind, name));
    own.map(|it| Edit::new(kind, name, &it.name, it.value.clone())).collect()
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
        let earlier = BTreeMap::from_iter(self.earlier.iter().map(|it| ((it.kind, &it.name, &it.key), &it.value)));
        let restored = lists.chain(rates).map(|edit| {
            let value = earlier.get(&(edit.kind, &edit.name, &edit.key)).and_then(|&value| value.clone());
            Edit { value, ..edit }
        });
        self.removal = SetConfigs::new(restored);
        let mut draft = self.removal.draft(client).await?;

        let mut down = cluster::absent_brokers(&metadata);
        down.extend(cluster::fenced(client).await.into_iter().flatten().map(|broker| broker.id));
        down.retain(|id| scope.is_none_or(|(_, brokers)| brokers.contains(id)));
        let unchecked = Error::Invalid("it is down, so a throttle on it can be neither seen nor lifted".into());
        draft.left_out.extend(down.iter().map(|id| (format!("broker {id}"), unchecked.clone())));
        let title = if draft.steps.is_empty() { "no throttle is left" } else { "Lift replication throttles" };
        Ok(Draft { title: title.into(), ..draft })
    }

    fn items(&self) -> Vec<Item> {
        self.removal.items()
    }

    fn only(&self, keep: &dyn Fn(&Item) -> bool) -> Option<Change> {
        self.removal.only(keep)
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        self.removal.send(client).await
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        self.removal.holds(client).await
    }
}
