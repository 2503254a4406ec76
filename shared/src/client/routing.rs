//! Which broker answers for a partition, a group or the cluster.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use futures::{FutureExt, future::LocalBoxFuture};
use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};

use super::{Answers, Call, Client, Error, Metadata, Partition, PartitionState, Target, Topic, text};
use crate::schema::ErrorCode;

#[derive(Default)]
pub(super) struct Routes {
    controller: Option<i32>,
    topics: HashMap<Arc<str>, Arc<Topic>>,
    /// Topics to ask about again. What is held of them stays, for its epochs.
    doubted: BTreeSet<Arc<str>>,
    /// Partitions whose old leader has just named the new one, so that its refusal calls for no Metadata.
    hinted: BTreeSet<Partition>,
    coordinators: HashMap<String, i32>,
}

impl Routes {
    /// Takes in a reply, and corrects it where it comes from a broker that is behind us (KIP-320).
    pub(super) fn learn(&mut self, metadata: &mut Metadata, is_complete: bool) {
        self.controller = metadata.controller;
        for (name, found) in &mut metadata.topics {
            self.doubted.remove(name);
            let Ok(topic) = found else {
                self.topics.remove(name);
                continue;
            };
            let held = self.topics.get(name);
            if held.is_some_and(|held| Arc::ptr_eq(held, topic)) {
                continue;
            }
            // Epochs start again when a topic is made again, which only its id can tell.
            if let Some(held) = held.filter(|held| held.id.is_some() && held.id == topic.id) {
                for place in 0..topic.partitions.len() {
                    let PartitionState { index, leader_epoch, .. } = topic.partitions[place];
                    if let Some(newer) =
                        held.partition(index).filter(|it| leader_epoch.is_some() && it.leader_epoch > leader_epoch)
                    {
                        Arc::make_mut(topic).partitions[place].clone_from(newer);
                    }
                }
            }
            self.topics.insert(name.clone(), topic.clone());
        }
        if is_complete && self.topics.len() > metadata.found().count() {
            self.topics.retain(|name, _| metadata.topics.contains_key(name));
        }
    }

    fn target(&self, route: &Route) -> Result<Target, Error> {
        let node = match route {
            Route::Any => return Ok(Target::Any),
            Route::Node(id) => Ok(*id),
            Route::Controller => self.controller.ok_or(ErrorCode::NOT_CONTROLLER),
            Route::Coordinator(group) => self.coordinators.get(group).copied().ok_or(ErrorCode::NOT_COORDINATOR),
            Route::Leader(Partition { topic, index }) => (self.topics.get(topic))
                .and_then(|topic| topic.partition(*index))
                .ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)
                .and_then(|state| state.leader.ok_or(ErrorCode::LEADER_NOT_AVAILABLE)),
        };
        node.map(Target::Node).map_err(Error::kafka)
    }
}

impl Client {
    /// The epoch to send with a request, so that a deposed leader refuses it. -1 where it is not known.
    pub fn leader_epoch(&self, partition: &Partition) -> i32 {
        let routes = self.shared.routes.borrow();
        routes.topics.get(&partition.topic).and_then(|it| it.partition(partition.index)?.leader_epoch).unwrap_or(-1)
    }

    /// A topic's id, as of the last Metadata that named it.
    pub(crate) fn known_topic_id(&self, topic: &str) -> Option<[u8; 16]> {
        self.shared.routes.borrow().topics.get(topic)?.id
    }

    /// How many partitions a topic has, as of the last Metadata that named it.
    pub(crate) fn known_partition_count(&self, topic: &str) -> Option<usize> {
        Some(self.shared.routes.borrow().topics.get(topic)?.partitions.len())
    }

    /// Takes the word of a broker that has refused a request on who leads now (KIP-951), if that is news.
    pub(crate) fn follow_hint(&self, partition: &Partition, leader: i32, epoch: i32) {
        let routes = &mut *self.shared.routes.borrow_mut();
        let Some(topic) = routes.topics.get_mut(&partition.topic).filter(|_| leader >= 0) else { return };
        let Ok(place) = topic.partitions.binary_search_by_key(&partition.index, |state| state.index) else { return };
        if topic.partitions[place].leader_epoch.is_some_and(|held| held < epoch) {
            let state = &mut Arc::make_mut(topic).partitions[place];
            (state.leader, state.leader_epoch) = (Some(leader), Some(epoch));
            routes.hinted.insert(partition.clone());
        }
    }

    /// A broker lists only the groups that it coordinates, which saves asking.
    pub fn learn_coordinators(&self, coordinators: impl IntoIterator<Item = (String, i32)>) {
        self.shared.routes.borrow_mut().coordinators = coordinators.into_iter().collect();
    }

    /// A group's coordinator, if that is known already.
    pub fn coordinator(&self, group: &str) -> Option<i32> {
        self.shared.routes.borrow().coordinators.get(group).copied()
    }

    pub(super) fn forget(&self, route: &Route, error: &Error) {
        if error.code() == Some(ErrorCode::REBOOTSTRAP_REQUIRED) {
            return self.disconnect();
        }
        if error.cause() == Some(super::Cause::UnknownNode) {
            // Behind a load balancer, a bridge that holds no credentials learns ids only from a Metadata that it relays.
            self.hang_up(Target::Any);
            self.shared.transport.spawn(Box::pin({
                let client = self.clone();
                async move { drop(client.negotiated(Target::Any).await) }
            }));
        }
        let mut routes = self.shared.routes.borrow_mut();
        match route {
            Route::Any | Route::Node(_) => {}
            Route::Controller => routes.controller = None,
            Route::Leader(partition) => {
                if !routes.hinted.remove(partition) {
                    routes.doubted.insert(partition.topic.clone());
                }
            }
            Route::Coordinator(group) => drop(routes.coordinators.remove(group)),
        }
    }

    /// Looks up all that is not known in at most one Metadata call and one FindCoordinator call.
    pub(super) fn resolve<'a>(&'a self, wanted: &'a [Route]) -> LocalBoxFuture<'a, Vec<Result<Target, Error>>> {
        let (mut topics, mut groups, mut controller) = (BTreeSet::new(), Vec::new(), false);
        let routes = self.shared.routes.borrow();
        for route in wanted {
            let is_known = routes.target(route).is_ok();
            match route {
                Route::Leader(Partition { topic, .. }) if !is_known || routes.doubted.contains(topic) => {
                    topics.insert(topic.clone());
                }
                Route::Coordinator(group) if !is_known => groups.push(group.clone()),
                Route::Controller if !is_known => controller = true,
                _ => {}
            }
        }
        async move {
            let names = Vec::from_iter(topics.iter().cloned());
            let metadata = if controller || !names.is_empty() { Some(self.metadata(Some(&names)).await) } else { None };
            let coordinators =
                if groups.is_empty() { Answers::new() } else { self.run(&FindCoordinator, groups).await };
            let mut routes = self.shared.routes.borrow_mut();
            routes
                .coordinators
                .extend(coordinators.iter().filter_map(|(id, it)| Some((id.clone(), *it.as_ref().ok()?))));
            let failure = |route: &Route| match (route, metadata.as_ref().map(Result::as_ref)) {
                (Route::Coordinator(group), _) => coordinators.get(group)?.clone().err(),
                (Route::Leader(partition), Some(Ok(metadata))) => metadata.topics.get(&partition.topic)?.clone().err(),
                (Route::Leader(partition), Some(Err(error))) => {
                    topics.contains(&partition.topic).then(|| error.clone())
                }
                (Route::Controller, Some(Err(error))) => Some(error.clone()),
                _ => None,
            };
            // A look-up whose reply was lost says nothing about the request that it was for: that was never sent.
            let unsent = |error: Error| match error.leaves_doubt() {
                true => Error::unreachable(super::Cause::Network, format!("while looking for the broker, {error}")),
                false => error,
            };
            wanted
                .iter()
                .map(|route| failure(route).map_or_else(|| routes.target(route), |it| Err(unsent(it))))
                .collect()
        }
        .boxed_local()
    }
}

struct FindCoordinator;

impl Call for FindCoordinator {
    type Key = String;
    type Output = i32;
    type Request = FindCoordinatorRequest;
    const NEEDS: &'static str = "Describe on the group";

    fn route(&self, _: &String) -> Route {
        Route::Any
    }

    fn batch_size(&self, version: i16) -> usize {
        if version >= 4 { usize::MAX } else { 1 }
    }

    fn request(&self, groups: &[String], version: i16, _: &Client) -> FindCoordinatorRequest {
        match version {
            ..4 => FindCoordinatorRequest::default().with_key(text(&groups[0])),
            _ => FindCoordinatorRequest::default().with_coordinator_keys(groups.iter().map(|id| text(id)).collect()),
        }
    }

    fn read(
        &self,
        groups: &[String],
        reply: FindCoordinatorResponse,
        version: i16,
    ) -> Result<Answers<String, i32>, Error> {
        if version < 4 {
            Error::check(reply.error_code, reply.error_message.as_deref())?;
            return Ok([(groups[0].clone(), Ok(reply.node_id.0))].into());
        }
        let found = reply.coordinators.iter().map(|it| {
            (it.key.to_string(), Error::check(it.error_code, it.error_message.as_deref()).map(|()| it.node_id.0))
        });
        Ok(found.collect())
    }
}

/// Who has to be asked.
#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    Any,
    Node(i32),
    Controller,
    Leader(Partition),
    Coordinator(String),
}
