//! What is said first on a connection. The bridge and the client both say it through a [`Line`].

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use kafka_protocol::{
    messages::{ApiVersionsRequest, MetadataRequest, RequestHeader, SaslAuthenticateRequest, SaslHandshakeRequest},
    protocol::{Decodable, Encodable, HeaderVersion, Request},
};

use super::{
    Cause, Error, Metadata, Speaks,
    sasl::{Credentials, Steps},
    text,
};
use crate::{
    schema::{Api, ErrorCode, Versions},
    wire::{self, Fault, Kind, Problem},
};

const NO_SASL: &str = "this listener does not use SASL";

/// A connection used for one request at a time.
pub trait Line {
    fn next_correlation_id(&mut self) -> i32;
    fn exchange(&mut self, request: Bytes, kind: Kind) -> impl Future<Output = Result<Bytes, Error>>;
}

/// What one broker advertises.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Supported {
    pub apis: BTreeMap<i16, Versions>,
    /// The levels that the broker could run, by feature.
    pub features: BTreeMap<String, Versions>,
    /// The levels that the cluster runs.
    pub finalized: BTreeMap<String, i16>,
    pub ceiling: Ceiling,
}

/// The highest version to use of each API, to act as an older client. An API that it leaves out is not used at all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ceiling(pub Option<BTreeMap<i16, i16>>);

impl Ceiling {
    /// The versions of an API that are under the cap.
    pub fn allows(&self, key: i16) -> Versions {
        self.0.as_ref().map_or(Versions::ALL, |highest| Versions::new(0, *highest.get(&key).unwrap_or(&-1)))
    }
}

impl Supported {
    /// The broker's versions of an API, which may be none.
    pub fn range(&self, key: i16) -> Versions {
        self.apis.get(&key).copied().unwrap_or(Versions::NONE)
    }

    /// The highest version that both sides speak.
    pub fn choose(&self, speaks: Speaks) -> Result<i16, Error> {
        let Speaks { api, versions: needed } = speaks;
        let offered = self.range(api.key).within(self.ceiling.allows(api.key));
        offered.within(needed).highest().ok_or(Error::Unsupported { api: api.name, offered, needed })
    }
}

/// Asks in the newest version, and steps down when the broker refuses it (KIP-511).
pub async fn negotiate(line: &mut impl Line, ceiling: Ceiling) -> Result<Supported, Error> {
    let request = ApiVersionsRequest::default()
        .with_client_software_name(text("kwire"))
        .with_client_software_version(text(env!("CARGO_PKG_VERSION")));
    let key = ApiVersionsRequest::KEY;
    let mut version = Speaks::of::<ApiVersionsRequest>().versions.within(ceiling.allows(key)).max.max(0);
    loop {
        let reply = ask(line, &request, version).await?;
        if reply.error_code == ErrorCode::UNSUPPORTED_VERSION.0 && version > 0 {
            // Brokers before 2.4 do not say what they would take.
            let offered = reply.api_keys.iter().find(|api| api.api_key == key).map_or(0, |api| api.max_version);
            version = offered.clamp(0, version - 1);
            continue;
        }
        Error::check_code(reply.error_code)?;
        let (apis, features) = (reply.api_keys.iter(), reply.supported_features.iter());
        return Ok(Supported {
            apis: apis.map(|api| (api.api_key, Versions::new(api.min_version, api.max_version))).collect(),
            features: features.map(|it| (it.name.to_string(), Versions::new(it.min_version, it.max_version))).collect(),
            finalized: reply.finalized_features.iter().map(|it| (it.name.to_string(), it.max_version_level)).collect(),
            ceiling,
        });
    }
}

/// Version 0 is followed by tokens that have no header, which no relay can tell from requests.
pub fn sasl_handshake() -> Speaks {
    Speaks::of::<SaslHandshakeRequest>().since(1)
}

/// Gives the session's lifetime, if the broker limits it (KIP-368).
pub async fn sign_in(line: &mut impl Line, broker: &Supported, who: &Credentials) -> Result<Option<Duration>, Error> {
    sign_in_by(line, broker, Steps::of(who).map_err(denied)?).await
}

/// As [`sign_in`], by any mechanism.
pub async fn sign_in_by(line: &mut impl Line, broker: &Supported, steps: Steps) -> Result<Option<Duration>, Error> {
    let Steps { mechanism, first: mut token, mut answer } = steps;
    let request = SaslHandshakeRequest::default().with_mechanism(text(mechanism));
    let reply = ask(line, &request, broker.choose(sasl_handshake())?).await?;
    match ErrorCode(reply.error_code) {
        ErrorCode::UNSUPPORTED_SASL_MECHANISM => {
            let enabled = reply.mechanisms.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ");
            return Err(denied(format!(
                "the mechanism {mechanism} is not enabled on this listener, which has {enabled}"
            )));
        }
        ErrorCode::ILLEGAL_SASL_STATE => return Err(denied(NO_SASL.into())),
        code => Error::check_code(code.0)?,
    }
    let version = broker.choose(Speaks::of::<SaslAuthenticateRequest>())?;
    loop {
        let reply = ask(line, &SaslAuthenticateRequest::default().with_auth_bytes(token.into()), version).await?;
        Error::check(reply.error_code, reply.error_message.as_deref())
            .map_err(|error| denied(format!("the broker rejected the {mechanism} credentials ({error})")))?;
        match answer(&reply.auth_bytes).map_err(denied)? {
            Some(next) => token = next,
            None => {
                return Ok(reply.session_lifetime_ms.try_into().ok().filter(|&ms| ms > 0).map(Duration::from_millis));
            }
        }
    }
}

fn denied(message: String) -> Error {
    Error::unreachable(Cause::Authentication, message)
}

/// The cluster's id and brokers, with no topics.
pub async fn identify(line: &mut impl Line, broker: &Supported) -> Result<Metadata, Error> {
    let version = broker.choose(Speaks::of::<MetadataRequest>())?;
    let request = MetadataRequest::default().with_topics(Some(Vec::new())).with_allow_auto_topic_creation(version < 4);
    Metadata::read(ask(line, &request, version).await?, version)
}

/// One request and its reply, on a connection that is still being set up.
pub async fn ask<R: Request>(line: &mut impl Line, request: &R, version: i16) -> Result<R::Response, Error> {
    let kind = Kind::request(Speaks::of::<R>().api, version);
    let frame = encode(request, version, line.next_correlation_id())?;
    Ok(decode::<R>(line.exchange(frame, kind).await?, kind)?.0)
}

pub(super) fn encode<R: Request>(request: &R, version: i16, correlation_id: i32) -> Result<Bytes, Error> {
    let header = RequestHeader::default()
        .with_request_api_key(R::KEY)
        .with_request_api_version(version)
        .with_correlation_id(correlation_id)
        .with_client_id(Some(text("kwire")));
    let mut frame = vec![0; 4];
    let written =
        header.encode(&mut frame, R::header_version(version)).and_then(|()| request.encode(&mut frame, version));
    let name = Api::by_key(R::KEY).map_or("", |api| api.name);
    written.map_err(|error| Error::Invalid(format!("it cannot be said in {name} v{version}: {error:#}")))?;
    let size = (frame.len() as u32 - 4).to_be_bytes();
    frame[..4].copy_from_slice(&size);
    Ok(frame.into())
}

/// Gives the reply, and how long the broker asks to be left alone (KIP-219).
pub(super) fn decode<R: Request>(frame: Bytes, request: Kind) -> Result<(R::Response, Duration), Error> {
    let kind = request.answered_by(&frame);
    let mut throttle_ms = 0;
    // `kafka-protocol` reserves whatever count a frame claims, so `wire` goes first.
    let walked = wire::visit(&frame, kind, |item| {
        if item.name() == "throttleTimeMs" {
            throttle_ms = item.number.max(0) as u64;
        }
    });
    walked.map_err(Error::Malformed)?;
    let mut rest = frame.slice(4..);
    let header = kafka_protocol::messages::ResponseHeader::decode(&mut rest, R::Response::header_version(kind.version));
    let reply = header.and_then(|_| R::Response::decode(&mut rest, kind.version));
    let malformed = |error| Error::Malformed(Fault::at(frame.len() - rest.len(), Problem::Other(format!("{error:#}"))));
    Ok((reply.map_err(malformed)?, Duration::from_millis(throttle_ms)))
}

/// Reads a Metadata reply that somebody else asked for.
pub fn overheard_metadata(reply: Bytes, request: Kind) -> Result<Metadata, Error> {
    Metadata::read(decode::<MetadataRequest>(reply, request)?.0, request.version)
}

/// The mechanisms that a listener has. It closes the connection after telling.
pub async fn mechanisms(line: &mut impl Line, broker: &Supported) -> Result<Vec<String>, Error> {
    let reply = ask(line, &SaslHandshakeRequest::default(), broker.choose(sasl_handshake())?).await?;
    match ErrorCode(reply.error_code) {
        ErrorCode::ILLEGAL_SASL_STATE => Err(Error::unreachable(Cause::Authentication, NO_SASL)),
        _ => Ok(reply.mechanisms.iter().map(ToString::to_string).collect()),
    }
}
