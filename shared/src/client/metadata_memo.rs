//! A cluster's Metadata seldom changes, and is asked for every few seconds. A long reply is decoded only if it is new.

use std::{cell::RefCell, time::Duration};

use bytes::Bytes;
use kafka_protocol::messages::MetadataRequest;

use super::{Error, Metadata, Speaks, message::Message};
use crate::wire::Kind;

/// A shorter reply is decoded in about a millisecond, and must not take the place of a long one.
const LEAST_BYTES: usize = 64 << 10;
/// The size and the correlation id, which is all that two equal replies differ in.
const HEAD_BYTES: usize = 8;

thread_local! {
    static LAST: RefCell<Option<Decoded>> = const { RefCell::new(None) };
}

struct Decoded {
    version: i16,
    body: Bytes,
    /// Its topics are shared with whoever holds it.
    metadata: Metadata,
    throttle: Duration,
}

pub(super) struct Remembering(pub MetadataRequest);

impl Message for Remembering {
    type Reply = Result<Metadata, Error>;

    fn speaks() -> Speaks {
        Speaks::of::<MetadataRequest>()
    }

    fn frame(&self, version: i16, correlation_id: i32) -> Result<Bytes, Error> {
        self.0.frame(version, correlation_id)
    }

    fn reply(frame: Bytes, request: Kind) -> Result<(Self::Reply, Duration), Error> {
        let (version, body) = (request.version, frame.slice(HEAD_BYTES.min(frame.len())..));
        let known = LAST.with_borrow(|last| {
            let last = last.as_ref().filter(|last| last.version == version && is_same(&last.body, &body))?;
            Some((Ok(last.metadata.clone()), last.throttle))
        });
        if let Some(known) = known {
            return Ok(known);
        }
        let (reply, throttle) = MetadataRequest::reply(frame, request)?;
        let read = Metadata::read(reply, version);
        if let Some(metadata) = read.as_ref().ok().filter(|_| body.len() >= LEAST_BYTES).cloned() {
            LAST.set(Some(Decoded { version, body, metadata, throttle }));
        }
        Ok((read, throttle))
    }
}

/// In words, since WebAssembly's own comparison takes a byte at a time.
fn is_same(one: &[u8], other: &[u8]) -> bool {
    let [(words, rest), (other_words, other_rest)] = [one, other].map(<[u8]>::as_chunks::<8>);
    let number = |word: &[u8; 8]| u64::from_ne_bytes(*word);
    one.len() == other.len() && rest == other_rest && words.iter().map(number).eq(other_words.iter().map(number))
}
