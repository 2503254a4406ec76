//! What the bridge and the page say to each other besides frames.

use std::{cell::RefCell, collections::BTreeMap};

use serde::{Deserialize, Serialize};

pub use crate::effect::Role;
use crate::{
    client::{Cause, Error, Event, SieveLine},
    records::sieve::{Order, Report},
};

/// A text message on a broker socket.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Control {
    /// Comes first, once the broker is dialled. `node` is unknown when a bootstrap address matches no broker's.
    Hello { node: Option<i32>, read_only: bool, auth: Auth, expires_in_ms: Option<u64> },
    /// Takes the place of a reply. The request was not forwarded.
    Refused { correlation_id: i32, reason: String },
    /// Comes last.
    Error { cause: Cause, message: String },
}

impl Control {
    /// What it means to a connection that has had its `Hello`.
    fn into_event(self) -> Option<Event> {
        Some(match self {
            Self::Refused { correlation_id, reason } => Event::Refused { correlation_id, reason },
            Self::Error { cause: cause @ Cause::Expiring, message } => {
                Event::Closed(Error::unreachable(cause, message))
            }
            Self::Error { message, .. } => Event::Closed(Error::Lost(message)),
            Self::Hello { .. } => return None,
        })
    }
}

/// The sieve's side of one socket to a bridge.
pub struct Sieving {
    send: Box<dyn Fn(String)>,
    /// Each comes just before its reply.
    reports: RefCell<BTreeMap<i32, Report>>,
}

impl Sieving {
    /// The reports of searches that were cancelled are never taken.
    const MAX_REPORTS: usize = 16;

    /// `send` puts a text message on the socket, in order with its frames.
    pub fn new(send: impl Fn(String) + 'static) -> Self {
        Self { send: Box::new(send), reports: RefCell::default() }
    }

    /// Whether the bridge that said this first has a sieve.
    pub fn is_offered(hello: &str) -> bool {
        serde_json::from_str::<serde_json::Value>(hello).is_ok_and(|hello| hello["sieve"] == true)
    }

    /// Takes in a text message. A report is kept for its reply, and all else is the connection's business.
    pub fn hear(&self, text: &str) -> Option<Event> {
        let Ok(report) = serde_json::from_str::<Report>(text) else {
            return serde_json::from_str::<Control>(text).ok()?.into_event();
        };
        let mut reports = self.reports.borrow_mut();
        if reports.len() == Self::MAX_REPORTS {
            reports.pop_first();
        }
        reports.insert(report.correlation_id, report);
        None
    }
}

impl SieveLine for Sieving {
    fn order(&self, order: &Order) {
        (self.send)(serde_json::to_string(order).unwrap_or_default());
    }

    fn take_report(&self, correlation_id: i32) -> Option<Report> {
        self.reports.borrow_mut().remove(&correlation_id)
    }
}

/// Who signs in to a cluster's brokers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Auth {
    None,
    /// The bridge signs in, and the browser never sees the secret.
    Held,
    /// Each person signs in to Kafka from the page.
    Personal,
}

/// The reply to `GET /api/clusters`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clusters {
    pub clusters: Vec<ClusterInfo>,
    /// Under `kwire tap`, the address to give to the client that is watched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tap: Option<String>,
}

/// What a page is told of a cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterInfo {
    pub name: String,
    pub read_only: bool,
    pub colour: Option<String>,
    pub auth: Auth,
    /// The SASL mechanism that the sign-in form offers first.
    pub mechanism: Option<String>,
    pub tls: bool,
    /// Whether `/api/clusters/{cluster}/registry/` leads to a schema registry.
    pub registry: bool,
}

/// The reply to `GET /api/clusters` in full: [`Clusters`], and who is asking where the bridge has a sign-in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Welcome {
    #[serde(flatten)]
    pub listing: Clusters,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<User>,
}

/// Who is signed in to the bridge, and their role on each cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct User {
    pub name: String,
    /// By cluster.
    pub roles: BTreeMap<String, Role>,
    /// False behind a proxy that signs people in itself.
    pub can_sign_out: bool,
}

/// The report of `kwire doctor`, and the reply to `GET /api/clusters/{cluster}/diagnosis`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub ok: bool,
    pub checks: Vec<Check>,
}

/// One step of a diagnosis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// `DNS`, `TCP`, `TLS`, `ApiVersions`, `SASL`, `Metadata`, `Listener`, `Proxy` or `Host name`.
    pub step: String,
    pub target: String,
    pub status: Status,
    pub detail: String,
    pub fix: Option<String>,
}

/// How a step of a diagnosis ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Ok,
    Failed,
    Skipped,
}
