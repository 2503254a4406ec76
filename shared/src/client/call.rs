//! The two ways to ask a cluster something: a [`Call`], which is a type, and a [`Use`] with closures, for the rest.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    marker::PhantomData,
    time::Duration,
};

use bytes::Bytes;
use kafka_protocol::protocol::{Request, StrBytes};

use super::{
    Client, Error, Route, Speaks,
    message::Message,
    pursue::{Question, Terms, Verdicts},
};
use crate::{
    effect,
    records::sieve::{Order, Report},
    schema::{OPEN, Versions},
    wire::Kind,
};

/// What was learnt of each item that was asked about: one failure never hides the rest.
pub type Answers<K, V> = BTreeMap<K, Result<V, Error>>;

/// A request about any number of items, its route, and how to read its reply.
pub trait Call {
    /// What tells one item from another.
    type Key: Clone + Ord;
    /// What is learnt of one item.
    type Output;
    /// What is sent.
    type Request: Request;

    /// The ACL that a broker checks, to be named when it refuses.
    const NEEDS: &'static str;
    /// The oldest version that can say it.
    const SINCE: i16 = 0;
    /// The newest version that can say it.
    const UNTIL: i16 = OPEN;
    /// A broker answers in order, so a request that it may sit on gets a connection apart from the others.
    const WAITS: bool = false;

    /// Whether its API is one that writes. The client does not go by this: it asks [`effect::writes`] of each frame.
    fn is_change(&self) -> bool {
        effect::is_for_writing(self.speaks().api)
    }

    /// The versions in which this very call can be said.
    fn speaks(&self) -> Speaks {
        Speaks::call::<Self>()
    }

    /// Who has to be asked about this item.
    fn route(&self, key: &Self::Key) -> Route;

    /// How many items one request can hold.
    fn batch_size(&self, _version: i16) -> usize {
        usize::MAX
    }

    /// `keys` are in order, and never empty.
    fn request(&self, keys: &[Self::Key], version: i16, client: &Client) -> Self::Request;

    /// What a bridge's sieve is to do with the reply about these keys.
    fn order(&self, _keys: &[Self::Key], _correlation_id: i32) -> Option<Order> {
        None
    }

    /// Is told what the sieve took out of a reply, just before that is read.
    fn sieved(&self, _report: Report) {}

    /// An `Err` holds for every key. A key that is left out fails with [`Error::Missing`].
    fn read(
        &self,
        keys: &[Self::Key],
        reply: <Self::Request as Request>::Response,
        version: i16,
    ) -> Result<Answers<Self::Key, Self::Output>, Error>;
}

impl Speaks {
    /// The versions in which a call of this type can be said.
    pub fn call<C: Call + ?Sized>() -> Self {
        Self::of::<C::Request>().within(Versions::new(C::SINCE, C::UNTIL))
    }
}

/// Text as `kafka-protocol` holds it, such as a topic's name.
pub fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}

/// Kafka says "unknown" with a negative number.
pub(crate) fn known(number: i64) -> Option<i64> {
    (number >= 0).then_some(number)
}

/// How the console uses the API of the request `M`.
pub(crate) struct Use<M> {
    needs: &'static str,
    versions: Versions,
    most_items: usize,
    request: PhantomData<M>,
}

impl<M: Message> Use<M> {
    /// `needs` is the ACL that a broker checks.
    pub const fn new(needs: &'static str) -> Self {
        Self { needs, versions: Versions::new(0, OPEN), most_items: usize::MAX, request: PhantomData }
    }

    pub const fn versions(self, min: i16, max: i16) -> Self {
        Self { versions: Versions::new(min, max), ..self }
    }

    /// For a change whose items each write up to this many records in the metadata log.
    pub const fn writing(self, records: usize) -> Self {
        Self { most_items: super::METADATA_RECORDS.div_ceil(records), ..self }
    }

    pub fn speaks(&self) -> Speaks {
        M::speaks().within(self.versions)
    }
}

/// What a request may depend on besides its items.
#[derive(Clone, Copy)]
pub(crate) struct Sending {
    pub version: i16,
    pub timeout_ms: i32,
}

impl Client {
    /// Asks about each key where it has to be asked, and tries again where that could help.
    pub async fn run<C: Call>(&self, call: &C, keys: impl IntoIterator<Item = C::Key>) -> Answers<C::Key, C::Output> {
        let parts = Parts::<C::Request, _, _> {
            terms: Terms { speaks: call.speaks(), needs: C::NEEDS, waits: C::WAITS },
            batch_size: &|version| call.batch_size(version),
            route: &|key| call.route(key),
            request: &|keys, version, client| call.request(keys, version, client),
            order: &|keys, correlation_id| call.order(keys, correlation_id),
            sieved: &|report| call.sieved(report),
            read: &|keys, reply, version| call.read(keys, reply, version),
        };
        parts.ask(self, keys.into_iter().collect()).await
    }

    /// As [`Self::run`], for one key.
    pub async fn run_one<C: Call>(&self, call: &C, key: C::Key) -> Result<C::Output, Error> {
        self.run(call, [key]).await.pop_first().map_or(Err(Error::Missing), |(_, answer)| answer)
    }

    /// As [`Self::run`]. `request` is given keys in order, and an `Err` of `read` holds for all of them.
    pub(crate) async fn each<M: Message, K: Clone + Ord, T>(
        &self,
        api: Use<M>,
        keys: impl IntoIterator<Item = K>,
        route: impl Fn(&K) -> Route,
        request: impl Fn(&[K], Sending) -> M,
        read: impl Fn(&[K], M::Reply) -> Result<Answers<K, T>, Error>,
    ) -> Answers<K, T> {
        let parts = Parts::<M, K, T> {
            terms: Terms { speaks: api.speaks(), needs: api.needs, waits: false },
            batch_size: &|_| api.most_items,
            route: &route,
            request: &|keys, version, client| request(keys, Sending { version, timeout_ms: client.timeout_ms() }),
            order: &|_, _| None,
            sieved: &drop,
            read: &|keys, reply, _| read(keys, reply),
        };
        parts.ask(self, keys.into_iter().collect()).await
    }

    /// A request that has one answer.
    pub(crate) async fn one<M: Message, T>(
        &self,
        api: Use<M>,
        route: Route,
        request: impl Fn(Sending) -> M,
        read: impl Fn(M::Reply) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let read = |_: &[()], reply| Ok(Answers::from([((), read(reply))]));
        let mut answers = self.each(api, [()], |()| route.clone(), |_, sending| request(sending), read).await;
        answers.remove(&()).unwrap_or(Err(Error::Missing))
    }
}

type Read<'a, M, K, T> = &'a dyn Fn(&[K], <M as Message>::Reply, i16) -> Result<Answers<K, T>, Error>;

/// What differs from one call to the next.
struct Parts<'a, M: Message, K, T> {
    terms: Terms,
    batch_size: &'a dyn Fn(i16) -> usize,
    route: &'a dyn Fn(&K) -> Route,
    request: &'a dyn Fn(&[K], i16, &Client) -> M,
    order: &'a dyn Fn(&[K], i32) -> Option<Order>,
    sieved: &'a dyn Fn(Report),
    read: Read<'a, M, K, T>,
}

impl<M: Message, K: Clone + Ord, T> Parts<'_, M, K, T> {
    async fn ask(self, client: &Client, keys: BTreeSet<K>) -> Answers<K, T> {
        let outputs = RefCell::new(keys.iter().map(|_| None).collect());
        let asking = Asking { parts: self, keys: keys.into_iter().collect(), outputs };
        let verdicts = client.pursue(&asking, asking.keys.len()).await;
        let outputs = verdicts.into_iter().zip(asking.outputs.into_inner());
        let answers = outputs.map(|(verdict, output)| verdict.and(output.ok_or(Error::Missing)));
        asking.keys.into_iter().zip(answers).collect()
    }
}

/// A call under way. It keeps keys and outputs to itself, so that the retry code has no types and exists once.
struct Asking<'a, M: Message, K, T> {
    parts: Parts<'a, M, K, T>,
    keys: Vec<K>,
    outputs: RefCell<Vec<Option<T>>>,
}

impl<M: Message, K: Clone, T> Asking<'_, M, K, T> {
    fn keys_of(&self, items: &[usize]) -> Vec<K> {
        items.iter().map(|&item| self.keys[item].clone()).collect()
    }
}

impl<M: Message, K: Clone + Ord, T> Question for Asking<'_, M, K, T> {
    fn terms(&self) -> Terms {
        self.parts.terms
    }

    fn route(&self, item: usize) -> Route {
        (self.parts.route)(&self.keys[item])
    }

    fn batch_size(&self, version: i16) -> usize {
        (self.parts.batch_size)(version)
    }

    fn frame(&self, items: &[usize], version: i16, correlation_id: i32, client: &Client) -> Result<Bytes, Error> {
        (self.parts.request)(&self.keys_of(items), version, client).frame(version, correlation_id)
    }

    fn order(&self, items: &[usize], correlation_id: i32) -> Option<Order> {
        // Only a request that waits is a Fetch, and the keys of another can be a great many to copy.
        self.parts.terms.waits.then(|| (self.parts.order)(&self.keys_of(items), correlation_id))?
    }

    fn sieved(&self, report: Report) {
        (self.parts.sieved)(report);
    }

    fn read(&self, items: &[usize], reply: Bytes, kind: Kind, throttled: &dyn Fn(Duration)) -> Result<Verdicts, Error> {
        let (reply, throttle) = M::reply(reply, kind)?;
        throttled(throttle);
        let mut answers = (self.parts.read)(&self.keys_of(items), reply, kind.version)?;
        let keep = |&item: &usize| {
            self.outputs.borrow_mut()[item] = Some(answers.remove(&self.keys[item]).ok_or(Error::Missing)??);
            Ok(())
        };
        Ok(items.iter().map(keep).collect())
    }
}
