//! All that a flow map is made from. Groups and topics come from the page's own samples.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream};
use kwire_shared::{
    admin::{
        acls::{self, Binding, Filter},
        connect::{Connector, ConnectorId, Kind},
    },
    client::{Client, Error},
    health::{
        Snapshot,
        flow::{Flow, Sources},
    },
    schema::{ErrorCode, ResourceType},
};
use leptos::prelude::*;

use crate::{
    components::notice,
    features::{connectors, trouble::explained},
    state::{cluster::Cluster, query::Query},
};

/// Each source takes a request of its own, so its topics are asked for only this often.
const TOPICS_LAST: Duration = Duration::from_secs(30);
const ASKED_TOGETHER: usize = 6;
/// Rates are measured over one to two of these.
const RATE_MS: i64 = 65_000;

/// When a source's topics were asked for, and the answer.
type Written = BTreeMap<ConnectorId, (Duration, Result<Vec<String>, Error>)>;

#[derive(Clone, Copy)]
pub struct Reading {
    pub cluster: Cluster,
    pub flow: Memo<Option<Flow>>,
    pub bindings: Query<BTreeSet<Binding>>,
    connected: Query<Connected>,
}

/// The connectors whose workers use this cluster.
#[derive(Default)]
struct Connected {
    /// Each with the topics that it has written to.
    all: Vec<(Connector, Vec<String>)>,
    gaps: Vec<String>,
}

impl Reading {
    pub fn start(cluster: Cluster) -> Self {
        let written = RefCell::default();
        let connected =
            Query::new(cluster, "List connectors", async move |client| Ok(Connected::read(&client, &written).await));
        let bindings = Query::new(cluster, "List ACLs", async |client| {
            acls::list(&client, &Filter { resource_type: ResourceType::TOPIC, ..Filter::ALL }).await
        });
        let marks = StoredValue::new(None::<[Arc<Snapshot>; 2]>);
        let flow = Memo::new(move |_| {
            let (watch, connected) = (cluster.watch.get()?, connected.get()?);
            let snapshot = watch.snapshot.as_ref()?;
            let [older, newer] = match marks.get_value() {
                None => [snapshot.clone(), snapshot.clone()],
                Some([_, newer]) if snapshot.unix_ms - newer.unix_ms >= RATE_MS => [newer, snapshot.clone()],
                Some(both) => both,
            };
            marks.set_value(Some([older.clone(), newer]));
            let connectors = Vec::from_iter(connected.all.iter().map(|(connector, topics)| (connector, &topics[..])));
            let mut sources = Sources::new(snapshot, &watch.verdicts);
            (sources.earlier, sources.connectors) = (Some(&*older), &connectors);
            Some(Flow::new(sources))
        });
        Self { cluster, flow, bindings, connected }
    }

    /// What the map cannot show.
    pub fn gaps(self) -> AnyView {
        let all = Memo::new(move |_| {
            let mut gaps = self.connected.get().map(|it| it.gaps.clone()).unwrap_or_default();
            let snapshot = self.cluster.watch.get().and_then(|watch| watch.snapshot.clone());
            let unread = snapshot
                .as_ref()
                .and_then(|it| it.hidden_groups.as_ref().or(it.commits.values().find_map(|it| it.as_ref().err())));
            gaps.extend(unread.map(|error| format!("Groups or topics may be missing. {}", explained(error))));
            gaps.extend(self.bindings.state.error.get().map(|error| match error.code() {
                Some(ErrorCode::SECURITY_DISABLED) => {
                    "Whoever can connect may write: this cluster has no authorizer.".into()
                }
                _ => format!("Those who may write are missing. {}", explained(&error)),
            }));
            gaps
        });
        (move || all.get().into_iter().map(|gap| notice("warn", gap)).collect_view()).into_any()
    }
}

impl Connected {
    async fn read(client: &Client, cache: &RefCell<Written>) -> Self {
        let (connects, sharing) = futures::join!(Connector::list_all(client), connectors::sharing(client));
        let (mut connected, mut all) = (Self::default(), Vec::new());
        for ((name, listed), shares) in connects.into_iter().zip(sharing.into_values()) {
            match listed.and_then(|listed| Ok((listed, shares?))) {
                Ok((listed, true)) => all.extend(listed),
                Ok(_) => connected
                    .gaps
                    .push(format!("The connectors of {name} are left out: its workers use another Kafka cluster.")),
                Err(error) => {
                    connected.gaps.push(format!("The connectors of {name} are missing. {}", explained(&error)))
                }
            }
        }
        let mut written = cache.take();
        written.retain(|_, (at, _)| client.now() < *at + TOPICS_LAST);
        let due = Vec::from_iter(all.iter().filter(|it| it.kind == Kind::Source && !written.contains_key(&it.id)));
        let ask = async |it: &Connector| (it.id.clone(), (client.now(), it.id.active_topics(client).await));
        written.extend(stream::iter(due).map(&ask).buffered(ASKED_TOGETHER).collect::<Vec<_>>().await);
        let failure = written.iter().find_map(|(id, (_, topics))| Some((id, topics.as_ref().err()?)));
        connected.gaps.extend(
            failure.map(|(id, error)| format!("Topics of sources such as {id} may be missing. {}", explained(error))),
        );
        let topics =
            |it: &Connector| written.get(&it.id).and_then(|(_, topics)| topics.clone().ok()).unwrap_or_default();
        connected.all = all.into_iter().map(|it| (topics(&it), it)).map(|(topics, it)| (it, topics)).collect();
        cache.replace(written);
        connected
    }
}
