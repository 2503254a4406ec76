//! Why a request failed, and what to do about it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    effect::UNGRANTED,
    schema::{ErrorCode, Versions},
    wire::Fault,
};

/// Why a request has no answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The broker answered with an error. `needs` names the ACL, when the error is a refusal of rights.
    Kafka {
        code: ErrorCode,
        message: Option<String>,
        needs: Option<&'static str>,
    },
    /// The request was not sent.
    Unreachable {
        cause: Cause,
        message: String,
    },
    /// The request may have been sent, and no usable reply came.
    Lost(String),
    Malformed(Box<Fault>),
    /// The reply leaves out an item that was asked about.
    Missing,
    Unsupported {
        api: &'static str,
        offered: Versions,
        needed: Versions,
    },
    /// The bridge's policy kept the request from the broker.
    Refused(String),
    /// The request makes no sense, and was not sent.
    Invalid(String),
}

/// Why a connection could not be opened, or was ended by the bridge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Bridge,
    Network,
    Tls,
    /// The peer does not speak Kafka's protocol.
    Protocol,
    SignInNeeded,
    Authentication,
    WrongCluster,
    UnknownNode,
    /// The session is ending. Every request that has no reply yet was not forwarded.
    Expiring,
    /// A WebSocket message was not exactly one frame.
    BadMessage,
}

impl Error {
    /// Turns a reply's error code and message into a result.
    pub fn check(code: i16, message: Option<impl AsRef<[u8]>>) -> Result<(), Self> {
        let message = message.map(|text| String::from_utf8_lossy(text.as_ref()).into_owned());
        match ErrorCode(code) {
            ErrorCode::NONE => Ok(()),
            code => Err(Self::Kafka { code, message: message.filter(|text| !text.is_empty()), needs: None }),
        }
    }

    /// As [`Self::check`], for replies that have no message.
    pub fn check_code(code: i16) -> Result<(), Self> {
        Self::check(code, None::<&str>)
    }

    /// A broker's error that came with no message.
    pub fn kafka(code: ErrorCode) -> Self {
        Self::Kafka { code, message: None, needs: None }
    }

    /// A failure before anything was sent.
    pub fn unreachable(cause: Cause, message: impl Into<String>) -> Self {
        Self::Unreachable { cause, message: message.into() }
    }

    /// Kafka's code, if the error is a broker's.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Kafka { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// Why there was no connection, if that is the error.
    pub fn cause(&self) -> Option<Cause> {
        match self {
            Self::Unreachable { cause, .. } => Some(*cause),
            _ => None,
        }
    }

    /// Whether a change that ended so may have been applied all the same.
    pub fn leaves_doubt(&self) -> bool {
        matches!(self, Self::Lost(_) | Self::Malformed(_) | Self::Missing)
            || matches!(self.code(), Some(ErrorCode::REQUEST_TIMED_OUT | ErrorCode::NETWORK_EXCEPTION))
    }

    /// The failure of a read that comes before a change. It leaves no doubt about the change, which was not sent.
    pub(crate) fn before_sending(self) -> Self {
        match self.leaves_doubt() {
            true => Self::unreachable(Cause::Network, format!("it was not sent, since a check failed: {self}")),
            false => self,
        }
    }

    /// Why a commit that lies beyond its log has no lag.
    pub(crate) fn past_end() -> Self {
        Self::Invalid(PAST_END.into())
    }

    /// Whether an ACL is missing, or a grant of the bridge.
    pub fn is_denied(&self) -> bool {
        matches!(self, Self::Refused(reason) if reason.starts_with(UNGRANTED))
            || self.code().and_then(ErrorCode::name).is_some_and(|name| name.ends_with("_AUTHORIZATION_FAILED"))
    }

    /// A few words, for a table cell.
    pub fn brief(&self) -> &'static str {
        match self {
            _ if self.is_denied() => "not allowed",
            Self::Kafka { code: ErrorCode::LEADER_NOT_AVAILABLE, .. } => "no leader",
            Self::Invalid(reason) if reason == PAST_END => "past the end",
            Self::Kafka { .. } | Self::Invalid(_) => "failed",
            Self::Unreachable { .. } => "unreachable",
            Self::Lost(_) | Self::Missing => "no answer",
            Self::Malformed(_) => "bad reply",
            Self::Unsupported { .. } => "not offered",
            Self::Refused(_) => "refused",
        }
    }

    /// What to do about it.
    pub fn advice(&self) -> Option<&'static str> {
        Some(match self.code()? {
            ErrorCode::UNKNOWN_TOPIC_OR_PARTITION => "Check the name: it may have been deleted.",
            ErrorCode::UNKNOWN_TOPIC_ID => "The topic was deleted after the preview. Preview again.",
            ErrorCode::TOPIC_ALREADY_EXISTS => "Choose another name, or wait if that topic is being deleted.",
            ErrorCode::INVALID_REPLICATION_FACTOR => "Use no more replicas than there are live brokers.",
            ErrorCode::INVALID_PARTITIONS => "A topic has at least one partition, and their number can only grow.",
            ErrorCode::INVALID_CONFIG => "Correct the setting that the broker names.",
            ErrorCode::NON_EMPTY_GROUP => "Stop the group's consumers, and wait for them to leave.",
            ErrorCode::GROUP_ID_NOT_FOUND => "Check the id: an empty group goes away when its offsets expire.",
            ErrorCode::OFFSET_OUT_OF_RANGE => "Choose an offset between the partition's start and end.",
            ErrorCode::POLICY_VIOLATION if self.to_string().contains("xcessively large") => {
                "The controller takes at most 10,000 partitions or other changes at once. Do it in smaller steps."
            }
            ErrorCode::POLICY_VIOLATION => "A rule of the cluster forbids it.",
            ErrorCode::TOPIC_DELETION_DISABLED => "The brokers need delete.topic.enable=true.",
            ErrorCode::REASSIGNMENT_IN_PROGRESS => "Wait for the reassignment to end.",
            ErrorCode::THROTTLING_QUOTA_EXCEEDED => "A quota on changes is used up. Try again shortly.",
            ErrorCode::LEADER_NOT_AVAILABLE => "Bring back a broker that holds a replica.",
            ErrorCode::UNKNOWN_MEMBER_ID => "The group's members have changed since the preview. Preview again.",
            ErrorCode::GROUP_SUBSCRIBED_TO_TOPIC => "Stop the group's consumers of that topic first.",
            ErrorCode::PREFERRED_LEADER_NOT_AVAILABLE => "Wait until the first replica is back in sync.",
            ErrorCode::DELEGATION_TOKEN_OWNER_MISMATCH => {
                "Only a token's owner and its renewers may renew or expire it."
            }
            ErrorCode::DELEGATION_TOKEN_AUTH_DISABLED => "The brokers need delegation.token.secret.key.",
            ErrorCode::DELEGATION_TOKEN_REQUEST_NOT_ALLOWED => {
                "Tokens need a sign-in by SASL or by client certificate, and not by another token."
            }
            ErrorCode::SECURITY_DISABLED => {
                "This cluster has no authorizer, so it has no ACLs and allows everything. Set authorizer.class.name on \
                 its nodes to use them."
            }
            _ => return None,
        })
    }
}

const PAST_END: &str = "a commit is past the end of its log";

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kafka { code, needs: Some(acl), .. } => write!(f, "{code}: needs the ACL {acl}"),
            Self::Kafka { code, message: Some(message), .. } => write!(f, "{code}: {message}"),
            Self::Kafka { code, .. } => write!(f, "{code}"),
            Self::Unreachable { message, .. } | Self::Lost(message) | Self::Invalid(message) => f.write_str(message),
            Self::Malformed(fault) => write!(f, "the reply is malformed {fault}"),
            Self::Missing => f.write_str("the reply leaves it out"),
            Self::Unsupported { api, offered, needed } if offered.is_empty() => {
                write!(f, "needs {api} {needed}, which is not on offer")
            }
            Self::Unsupported { api, offered, needed } => write!(f, "needs {api} {needed}, and {offered} is on offer"),
            Self::Refused(reason) if self.is_denied() => f.write_str(reason),
            Self::Refused(reason) => write!(f, "the bridge refused it: {reason}"),
        }
    }
}

impl std::error::Error for Error {}
