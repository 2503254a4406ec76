//! The plans that change who votes in the KRaft quorum (KIP-853).

use kafka_protocol::messages::{
    AddRaftVoterRequest, DescribeQuorumResponse, RemoveRaftVoterRequest, add_raft_voter_request::Listener,
    describe_quorum_response::ReplicaState,
};
use serde::{Deserialize, Serialize};

use super::quorum::{self, Quorum, Replica};
use crate::{
    admin::{
        Needs, Step,
        command::Command,
        plan::{Draft, Fact, Operation, invalid},
    },
    client::{Client, Error, Route, Sending, Target, Use, text},
    schema::{ApiKey, Operation as Acl, ResourceType},
    units::{plural, some_of},
    wire::uuid_text,
};

pub(super) const ADD: Use<AddRaftVoterRequest> = Use::new("Alter on the cluster");
pub(super) const REMOVE: Use<RemoveRaftVoterRequest> = Use::new("Alter on the cluster");
/// A voter that has not been level with the leader for this long is not counted on for a majority.
const SILENT_MS: i64 = 10_000;

/// The change that makes a voter of a controller that follows the quorum as an observer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AddVoter {
    id: i32,
    host: String,
    port: u16,
    /// These two are found by the preview.
    listener: String,
    directory: [u8; 16],
}

/// The change that takes a controller's vote away.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoveVoter {
    id: i32,
    /// Found by the preview.
    directory: [u8; 16],
}

/// A quorum whose voters can be changed.
struct Dynamic {
    quorum: Quorum,
    reply: DescribeQuorumResponse,
}

impl Dynamic {
    async fn read(client: &Client) -> Result<Self, Error> {
        let reply = quorum::describe(client).await?;
        let broker = client.uncapped().negotiated(Target::Any).await?.supported;
        // The features are as of the connection's handshake, and voters have directories only from level 1.
        let mut voters = reply.topics.iter().flat_map(|it| &it.partitions).flat_map(|it| &it.current_voters);
        let has_directories = voters.any(|voter| !voter.replica_directory_id.is_nil());
        if !has_directories && broker.finalized.get("kraft.version").is_none_or(|&level| level < 1) {
            return invalid(
                "this quorum is static: its voters are those of controller.quorum.voters. Raise the feature \
                 kraft.version to 1 first",
            );
        }
        Ok(Self { quorum: quorum::summary(&reply)?, reply })
    }

    fn voters(&self) -> impl Iterator<Item = &Replica> + Clone {
        self.quorum.replicas.iter().filter(|it| it.is_voter)
    }

    fn is_silent(&self, voter: &Replica) -> bool {
        voter.id != self.quorum.leader && voter.behind_ms.is_none_or(|ms| ms >= SILENT_MS)
    }

    /// After a disk was replaced, one id is listed with two directories. The one that fetched last is alive.
    fn directory(&self, id: i32, is_voter: bool) -> Option<[u8; 16]> {
        let log = self.reply.topics.first()?.partitions.first()?;
        let states: &[ReplicaState] = if is_voter { &log.current_voters } else { &log.observers };
        let own = states.iter().filter(|it| it.replica_id.0 == id).max_by_key(|it| it.last_fetch_timestamp)?;
        Some(own.replica_directory_id.into_bytes())
    }

    /// The name, the host and the port of a voter's first listener.
    fn endpoint(&self, id: i32) -> Option<(String, String, u16)> {
        let listener = self.reply.nodes.iter().find(|node| node.node_id.0 == id)?.listeners.first()?;
        Some((listener.name.to_string(), listener.host.to_string(), listener.port))
    }

    fn facts(&self, id: i32, directory: &[u8; 16]) -> Vec<Fact> {
        let voters = Vec::from_iter(self.voters().map(|it| it.id.to_string())).join(", ");
        vec![Fact::new("the list of voters", voters), Fact::new(format!("the directory of {id}"), uuid_text(directory))]
    }
}

fn tolerance(voters: usize) -> String {
    match voters.saturating_sub(1) / 2 {
        0 => format!("With {}, the quorum stops as soon as one is lost.", plural(voters, "voter")),
        spare => format!("With {voters} voters, the quorum outlives the loss of {spare}."),
    }
}

async fn votes(client: &Client, id: i32) -> Result<bool, Error> {
    Ok(quorum::quorum(client).await?.replicas.iter().any(|it| it.id == id && it.is_voter))
}

impl AddVoter {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::AddRaftVoter).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// The host and the port are those of its controller listener. The quorum's leader dials them.
    pub fn new(id: i32, host: impl Into<String>, port: u16) -> Self {
        Self { id, host: host.into(), port, listener: String::new(), directory: [0; 16] }
    }
}

impl Operation for AddVoter {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let (id, now) = (self.id, Dynamic::read(client).await?);
        if now.voters().any(|it| it.id == id) {
            return Ok(Draft::nothing(format!("node {id} is a voter already")));
        }
        let Some(directory) = now.directory(id, false) else {
            return invalid(format!("node {id} does not follow the quorum. Start it as a controller first"));
        };
        let has_address = |voter: &&Replica| {
            now.endpoint(voter.id).is_some_and(|(_, host, port)| (host.as_str(), port) == (&self.host, self.port))
        };
        // The leader only checks that some controller answers there.
        if let Some(other) = now.voters().find(has_address) {
            return invalid(format!("{}:{} is the address of voter {}", self.host, self.port, other.id));
        }
        self.directory = directory;
        self.listener = now.endpoint(now.quorum.leader).ok_or(Error::Missing)?.0;
        let command =
            Command::new("kafka-metadata-quorum").option("command-config", format!("controller-{id}.properties"));
        let after = format!("a voter at {}://{}:{}", self.listener, self.host, self.port);
        Ok(Draft {
            title: format!("Add voter {id}"),
            steps: vec![Step::new(format!("Node {id}"), "an observer", after)],
            warnings: vec![tolerance(now.voters().count() + 1)],
            command: command.word("add-controller").to_string(),
            inverse: Some(RemoveVoter::new(id).into()),
            facts: Some(now.facts(id, &directory)),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let listener =
            Listener::default().with_name(text(&self.listener)).with_host(text(&self.host)).with_port(self.port);
        let request = |sending: Sending| {
            AddRaftVoterRequest::default()
                .with_cluster_id(None)
                .with_timeout_ms(sending.timeout_ms)
                .with_voter_id(self.id)
                .with_voter_directory_id(uuid::Uuid::from_bytes(self.directory))
                .with_listeners(vec![listener.clone()])
        };
        vec![client.one(ADD, Route::Any, request, |it| Error::check(it.error_code, it.error_message.as_deref())).await]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![votes(client, self.id).await?])
    }
}

impl RemoveVoter {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::RemoveRaftVoter).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// By the node's id.
    pub fn new(id: i32) -> Self {
        Self { id, directory: [0; 16] }
    }
}

impl Operation for RemoveVoter {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let (id, now) = (self.id, Dynamic::read(client).await?);
        let Some(directory) = now.directory(id, true) else {
            return Ok(Draft::nothing(format!("node {id} is not a voter")));
        };
        let others = now.voters().filter(|it| it.id != id);
        let silent = Vec::from_iter(others.clone().filter(|it| now.is_silent(it)).map(|it| it.id));
        match others.count() {
            0 => return invalid(format!("node {id} is the only voter")),
            left if 2 * silent.len() >= left => {
                let silent = some_of(silent);
                return invalid(format!(
                    "the voters that are left would have no majority, since {silent} is not keeping up"
                ));
            }
            _ => self.directory = directory,
        }
        let mut warnings = vec![tolerance(now.voters().count() - 1)];
        warnings.extend((id == now.quorum.leader).then(|| "It is the leader, so another is elected.".into()));
        let command = Command::new("kafka-metadata-quorum").word("remove-controller").option("controller-id", id);
        Ok(Draft {
            title: format!("Remove voter {id}"),
            steps: vec![Step::new(format!("Node {id}"), "a voter", "no vote")],
            warnings,
            confirmation: Some(id.to_string()),
            command: command.option("controller-directory-id", uuid_text(&directory)).to_string(),
            inverse: now.endpoint(id).map(|(_, host, port)| AddVoter::new(id, host, port).into()),
            facts: Some(now.facts(id, &directory)),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let request = |_| {
            RemoveRaftVoterRequest::default()
                .with_cluster_id(None)
                .with_voter_id(self.id)
                .with_voter_directory_id(uuid::Uuid::from_bytes(self.directory))
        };
        let sending =
            client.one(REMOVE, Route::Any, request, |it| Error::check(it.error_code, it.error_message.as_deref()));
        vec![sending.await]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![!votes(client, self.id).await?])
    }
}
