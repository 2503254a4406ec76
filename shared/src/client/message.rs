//! Requests that name their replies, so that a misspelt field does not compile.

use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::protocol::Request;
use serde::{Serialize, de::DeserializeOwned};

use super::{Error, handshake};
use crate::{
    schema::{APIS, Api, Versions},
    wire::{self, Fault, Form, Kind, Problem},
};

/// An API, and the versions of it that we can speak.
#[derive(Clone, Copy, Debug)]
pub struct Speaks {
    pub api: &'static Api,
    pub versions: Versions,
}

impl Speaks {
    /// Every version that `kafka-protocol` has of this request.
    pub fn of<R: Request>() -> Self {
        Self { api: &APIS[R::KEY as usize], versions: Versions::new(R::VERSIONS.min, R::VERSIONS.max) }
    }

    /// Without the versions before this one.
    pub fn since(self, version: i16) -> Self {
        self.within(Versions::since(version))
    }

    /// Without this version and those after it.
    pub(crate) fn before(self, version: i16) -> Self {
        self.within(Versions::new(0, version - 1))
    }

    pub(super) fn within(self, versions: Versions) -> Self {
        Self { versions: self.versions.within(versions), ..self }
    }
}

/// A request, and the type of its reply.
pub(crate) trait Message {
    type Reply;

    fn speaks() -> Speaks;
    fn frame(&self, version: i16, correlation_id: i32) -> Result<Bytes, Error>;
    /// Gives the reply, and how long the broker asks to be left alone (KIP-219).
    fn reply(frame: Bytes, request: Kind) -> Result<(Self::Reply, Duration), Error>;
}

impl<R: Request> Message for R {
    type Reply = R::Response;

    fn speaks() -> Speaks {
        Speaks::of::<R>()
    }

    fn frame(&self, version: i16, correlation_id: i32) -> Result<Bytes, Error> {
        handshake::encode(self, version, correlation_id)
    }

    fn reply(frame: Bytes, request: Kind) -> Result<(R::Response, Duration), Error> {
        handshake::decode::<R>(frame, request)
    }
}

/// A request that is newer than `kafka-protocol`. Its fields and its reply's have the names of Kafka's schema, by
/// which `wire` encodes them. One that the schema lacks is an error.
pub(crate) trait NewerRequest: Serialize {
    type Reply: DeserializeOwned;
    const KEY: usize;
    const VERSIONS: Versions;
}

/// Makes a [`Message`] of a [`NewerRequest`].
pub(crate) struct Newer<R>(pub R);

impl<R: NewerRequest> Message for Newer<R> {
    type Reply = R::Reply;

    fn speaks() -> Speaks {
        Speaks { api: &APIS[R::KEY], versions: R::VERSIONS }
    }

    fn frame(&self, version: i16, correlation_id: i32) -> Result<Bytes, Error> {
        let kind = Kind::request(Self::speaks().api, version);
        let unsayable = |why: String| Error::Invalid(format!("it cannot be said in a {kind}: {why}"));
        let body = serde_json::to_value(&self.0).map_err(|error| unsayable(error.to_string()))?;
        let frame = wire::encode(&Form::new(kind, correlation_id, body));
        frame.map(Bytes::from).map_err(|error| unsayable(error.to_string()))
    }

    fn reply(frame: Bytes, request: Kind) -> Result<(R::Reply, Duration), Error> {
        let body = Form::decode(&frame, request.answered_by(&frame)).map_err(Error::Malformed)?.body;
        let throttle = Duration::from_millis(body["throttleTimeMs"].as_u64().unwrap_or(0));
        let malformed = |error: serde_json::Error| Error::Malformed(Fault::at(0, Problem::Other(error.to_string())));
        Ok((serde_json::from_value(body).map_err(malformed)?, throttle))
    }
}
