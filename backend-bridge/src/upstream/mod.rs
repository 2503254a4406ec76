//! Connections to the brokers of a configured cluster. Only its own addresses, and those that it advertises, are dialled.

mod connect;
mod dial;
mod failure;
mod login;
mod service;
mod socket;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

pub(crate) use connect::{ConnectLink, ConnectLinks, Failure as ConnectFailure};
pub use dial::{Greeted, Passed, Route};
pub use failure::{Failure, Step};
use futures::{StreamExt, stream::FuturesUnordered};
use kafka_protocol::messages::{MetadataRequest, metadata_request::MetadataRequestTopic};
use kwire_shared::{
    bridge::{Auth, ClusterInfo},
    client::{Cause, Metadata, Target, handshake},
    effect::scope::TopicNames,
};
pub(crate) use service::{ServiceLink, registry_answer};
pub use socket::{Conversation, Socket, hang_up, read_frame, write_frame};
use tokio::time::{Instant, timeout};

use self::login::Signer;
use crate::config::{Address, ClusterConfig, Extras};

/// How long one address has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(500);

const MAX_TOPIC_NAMES: usize = 200_000;

/// The bridge's way into one cluster.
pub struct Cluster {
    pub config: ClusterConfig,
    directory: Mutex<Directory>,
    /// Shared with each [`Self::twin`], so that a ticket or a token is fetched once.
    signer: Option<Arc<Signer>>,
    warning: Option<String>,
}

/// All that the bridge remembers of a cluster.
#[derive(Default)]
struct Directory {
    cluster_id: Option<String>,
    brokers: BTreeMap<i32, Address>,
    /// For grants, masks and the audit log, since newer requests name a topic only by its id.
    topics: BTreeMap<[u8; 16], Arc<str>>,
}

/// A connection that is ready for requests, but for personal sign-in.
pub struct Upstream {
    pub socket: Socket,
    pub node: Option<i32>,
    pub expires: Option<Instant>,
    /// A bootstrap address is the user's word on which cluster is meant.
    pub is_bootstrap: bool,
}

impl Cluster {
    /// It dials nothing until it is asked.
    pub fn new(config: ClusterConfig) -> Self {
        Self::with(config, Extras::default())
    }

    pub(crate) fn with(config: ClusterConfig, extras: Extras) -> Self {
        let (warning, signer) = (extras.warning(), Signer::new(&config, extras.login).map(Arc::new));
        Self { config, directory: Mutex::default(), signer, warning }
    }

    /// The same way in, with nothing remembered of the cluster.
    pub(crate) fn twin(&self) -> Self {
        let (signer, warning) = (self.signer.clone(), self.warning.clone());
        Self { config: self.config.clone(), directory: Mutex::default(), signer, warning }
    }

    /// Who signs in to the brokers. Unlike its config, it knows of Kerberos and the clouds.
    pub(crate) fn auth(&self) -> Auth {
        if self.signer.is_some() { Auth::Held } else { self.config.auth() }
    }

    /// All that a browser is told.
    pub(crate) fn info(&self) -> ClusterInfo {
        ClusterInfo { auth: self.auth(), ..self.config.info() }
    }

    /// Set if the brokers' host names are not checked.
    pub(crate) fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    /// Dials a broker, by its id or by any bootstrap address.
    pub async fn connect(&self, target: Target) -> Result<Upstream, Failure> {
        let Target::Node(id) = target else { return self.any().await };
        let known = || {
            let directory = self.directory();
            (directory.brokers.get(&id).cloned(), directory.cluster_id.clone())
        };
        let before = known();
        let first = self.node(id).await;
        if first.as_ref().is_err_and(|failure| failure.cause != Cause::Authentication) && self.auth() != Auth::Personal
        {
            // The broker may be new, or have moved.
            match self.any().await {
                Ok(_) if known() != before => return self.node(id).await,
                Err(failure) if before.0.is_none() => return Err(failure),
                _ => {}
            }
        }
        first
    }

    /// Takes in a Metadata reply, unless it comes from another cluster.
    pub fn learn(&self, metadata: &Metadata, is_bootstrap: bool) -> Result<(), Failure> {
        let mut directory = self.directory();
        if let (false, Some(ours), Some(found)) = (is_bootstrap, &directory.cluster_id, &metadata.cluster_id)
            && ours != found
        {
            return Err(Failure::wrong_cluster(ours, found));
        }
        if directory.topics.len() > MAX_TOPIC_NAMES {
            directory.topics.clear();
        }
        directory.topics.extend(metadata.found().filter_map(|topic| Some((topic.id?, topic.name.clone()))));
        // A broker that is still starting knows nothing yet.
        if !metadata.brokers.is_empty() {
            directory.brokers = metadata.brokers.iter().map(|broker| (broker.id, Address::of(broker))).collect();
            directory.cluster_id = metadata.cluster_id.clone().or(directory.cluster_id.take());
        }
        Ok(())
    }

    /// With personal sign-in the bridge cannot ask, and knows only the names that it has overheard.
    pub async fn topic_names(&self, ids: Vec<[u8; 16]>) -> Vec<([u8; 16], Option<Arc<str>>)> {
        let name = |id: &[u8; 16]| self.directory().topics.get(id).cloned();
        let unknown = ids.iter().filter(|id| name(id).is_none());
        let asked = Vec::from_iter(
            unknown
                .map(|&id| MetadataRequestTopic::default().with_name(None).with_topic_id(uuid::Uuid::from_bytes(id))),
        );
        if !asked.is_empty() && self.auth() != Auth::Personal {
            let request = MetadataRequest::default().with_topics(Some(asked)).with_allow_auto_topic_creation(false);
            let asking = async {
                handshake::ask(&mut Conversation::new(self.any().await.ok()?.socket), &request, 12).await.ok()
            };
            let found =
                timeout(Duration::from_secs(5), asking).await.ok().flatten().into_iter().flat_map(|reply| reply.topics);
            self.directory()
                .topics
                .extend(found.filter_map(|topic| Some((topic.topic_id.into_bytes(), topic.name?.as_str().into()))));
        }
        ids.iter().map(|id| (*id, name(id))).collect()
    }

    /// As [`Self::topic_names`], without the ids that have none.
    pub(crate) async fn known_names(&self, ids: Vec<[u8; 16]>) -> TopicNames {
        self.topic_names(ids).await.into_iter().filter_map(|(id, name)| Some((id, name?))).collect()
    }

    /// The addresses last advertised, by broker id.
    pub fn brokers(&self) -> BTreeMap<i32, Address> {
        self.directory().brokers.clone()
    }

    async fn node(&self, id: i32) -> Result<Upstream, Failure> {
        let address = self.directory().brokers.get(&id).cloned().ok_or_else(|| Failure::unknown_node(id))?;
        let route = Route::advertised(&address, &self.config.map);
        let open = async {
            let Greeted { socket, metadata, expires, .. } = self.greet(&route, &mut Vec::new()).await?;
            metadata.iter().try_for_each(|metadata| self.learn(metadata, false))?;
            if self.directory().brokers.get(&id).is_some_and(|now| *now != address) {
                return Err(Failure::new(Step::Metadata, Cause::Network, "it has moved to another address"));
            }
            Ok(Upstream { socket, node: Some(id), expires, is_bootstrap: false })
        };
        open.await.map_err(|failure| failure.at(format!("broker {id} at {route}")))
    }

    async fn bootstrap(&self, address: &Address) -> Result<Upstream, Failure> {
        let route = Route::bootstrap(address, &self.config.map);
        let greeted = self.greet(&route, &mut Vec::new()).await.map_err(|failure| failure.at(&route))?;
        let Greeted { socket, metadata, expires, .. } = greeted;
        metadata.iter().try_for_each(|metadata| self.learn(metadata, true))?;
        let mut brokers = metadata.iter().flat_map(|metadata| &metadata.brokers);
        let node = brokers.find(|broker| Address::of(broker).is(&route.name)).map(|broker| broker.id);
        Ok(Upstream { socket, node, expires, is_bootstrap: true })
    }

    /// The bootstrap addresses first, then the brokers last heard of. A failure is told of the first address.
    async fn any(&self) -> Result<Upstream, Failure> {
        let bootstrap = &self.config.bootstrap;
        let nodes = Vec::from_iter(self.brokers().into_keys());
        let mut untried = 0..bootstrap.len() + nodes.len();
        let attempt = async |index: usize| match bootstrap.get(index) {
            Some(address) => (index, self.bootstrap(address).await),
            None => (index, self.node(nodes[index - bootstrap.len()]).await),
        };
        let (mut racing, mut failures) = (FuturesUnordered::new(), BTreeMap::new());
        loop {
            racing.extend(untried.next().map(&attempt));
            match timeout(HEAD_START, racing.next()).await {
                Ok(Some((_, Ok(upstream)))) => return Ok(upstream),
                // The same credentials would fail everywhere, and each try may count towards a lock-out.
                Ok(Some((0, Err(failure)))) if failure.cause == Cause::Authentication => return Err(failure),
                Ok(Some((index, Err(failure)))) => drop(failures.insert(index, failure)),
                Ok(None) => break,
                Err(_) => {}
            }
        }
        let nowhere = || Failure::new(Step::Dns, Cause::Network, "there is no bootstrap address");
        Err(failures.into_values().next().unwrap_or_else(nowhere))
    }

    fn directory(&self) -> MutexGuard<'_, Directory> {
        self.directory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
