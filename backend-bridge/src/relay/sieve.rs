//! Cuts Fetch replies down for a search. Whenever that would cost too much, the reply goes on as the broker sent it.

use std::{
    collections::{BTreeMap, VecDeque},
    num::NonZeroUsize,
    ops::Range,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures::{StreamExt, stream};
use kafka_protocol::{
    messages::{FetchResponse, ResponseHeader},
    protocol::{Decodable, Encodable},
};
use kwire_formats::Mesh;
use kwire_shared::{
    records::{
        search::MAX_CONDITIONS,
        sieve::{self, Dropped, Order, Report, Sieve},
    },
    wire::{self, Kind, frame},
};
use tokio::{
    sync::{OnceCell, Semaphore},
    task::spawn_blocking,
    time::timeout_at,
};

/// An order has some 50 bytes for each partition.
const MAX_ORDER_BYTES: usize = 1 << 20;
/// Of all the conditions and literals.
const MAX_TEXT_BYTES: usize = 32 << 10;
/// Orders whose Fetch has not come yet. A page has one for each search that it runs.
const MAX_WAITING: usize = 8;
/// What is not sieved this long after the reply came is let through.
const ALLOWANCE: Duration = Duration::from_secs(2);
/// About how much of a reply one thread takes at a time. Other searches get their turn in between.
const STRETCH_BYTES: usize = 512 << 10;

static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));
/// One for each thread that may be sieving, for all users together. They are given in the order asked for.
static TURNS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*CORES));

/// The orders of one socket.
#[derive(Default)]
pub struct Orders {
    waiting: VecDeque<(i32, Sifting)>,
    /// A search sends the same sieve again and again, and it is compiled once.
    latest: Option<Arc<Compiled>>,
}

struct Compiled {
    sieve: Sieve,
    mesh: OnceCell<Arc<Mesh>>,
}

/// What is to be done with one reply.
pub struct Sifting {
    compiled: Arc<Compiled>,
    offsets: BTreeMap<i32, Range<i64>>,
}

impl Orders {
    /// Gives whether the text is an order. One that is over the limits is not carried out.
    pub fn take_in(&mut self, text: &str) -> bool {
        if text.len() > MAX_ORDER_BYTES {
            return text.starts_with(r#"{"type":"sieve""#);
        }
        let Ok(Order { correlation_id, sieve, offsets, .. }) = serde_json::from_str(text) else { return false };
        let texts = sieve.conditions.iter().map(|it| &it.text).chain(&sieve.literals);
        if texts.clone().count() > 2 * MAX_CONDITIONS || texts.map(String::len).sum::<usize>() > MAX_TEXT_BYTES {
            return true;
        }
        let known = self.latest.take().filter(|latest| latest.sieve == sieve);
        let compiled = known.unwrap_or_else(|| Arc::new(Compiled { sieve, mesh: OnceCell::new() }));
        self.latest = Some(compiled.clone());
        self.waiting.truncate(MAX_WAITING - 1);
        self.waiting.push_front((correlation_id, Sifting { compiled, offsets }));
        true
    }

    pub fn take_for(&mut self, correlation_id: i32) -> Option<Sifting> {
        let place = self.waiting.iter().position(|(id, _)| *id == correlation_id)?;
        self.waiting.remove(place).map(|(_, sifting)| sifting)
    }
}

impl Sifting {
    /// The reply cut down, and what was taken out of it. `None` if that is nothing.
    pub async fn cut(&self, reply: &Bytes, request: Kind) -> Option<(Bytes, Report)> {
        let (kind, deadline) = (request.answered_by(reply), Instant::now() + ALLOWANCE);
        // `kafka-protocol` reserves whatever count a frame claims, so `wire` goes first.
        wire::check(reply, kind).ok()?;
        let mut rest = reply.slice(4..);
        let header = ResponseHeader::decode(&mut rest, kind.header_version()).ok()?;
        let mut body = FetchResponse::decode(&mut rest, kind.version).ok()?;
        // An order names partitions, and no topic.
        let [topic] = &mut body.responses[..] else { return None };

        let mut stretches = Vec::new();
        for (place, partition) in topic.partitions.iter().enumerate() {
            if let Some((records, wanted)) =
                partition.records.as_ref().zip(self.offsets.get(&partition.partition_index))
            {
                let own = sieve::stretches(records, STRETCH_BYTES).into_iter();
                stretches.extend(own.map(|range| Stretch {
                    place,
                    records: records.slice(range),
                    wanted: wanted.clone(),
                }));
            }
        }
        let mesh = self.mesh(deadline).await?;
        let lots = in_lots(stretches).into_iter().map(|lot| cut_lot(lot, mesh.clone(), deadline));
        let mut left = BTreeMap::<usize, (Vec<u8>, Dropped)>::new();
        for (place, records, dropped) in stream::iter(Vec::from_iter(lots)).buffered(*CORES).concat().await {
            let own = left.entry(place).or_default();
            own.0.extend(records);
            own.1.extend(dropped);
        }

        let mut dropped = BTreeMap::new();
        for (place, (records, own)) in left.into_iter().filter(|(_, (_, own))| *own != Dropped::default()) {
            topic.partitions[place].records = Some(records.into());
            dropped.insert(topic.partitions[place].partition_index, own);
        }
        dropped.first_key_value()?;
        let mut payload = Vec::new();
        header.encode(&mut payload, kind.header_version()).ok()?;
        body.encode(&mut payload, kind.version).ok()?;
        Some((frame::prefixed(&payload).into(), Report::new(header.correlation_id, dropped)))
    }

    async fn mesh(&self, deadline: Instant) -> Option<&Arc<Mesh>> {
        let compiled = self.compiled.clone();
        let compile = || async move { in_turn(deadline, move || Arc::new(Mesh::new(&compiled.sieve))).await.ok_or(()) };
        self.compiled.mesh.get_or_try_init(compile).await.ok()
    }
}

/// Whole batches of the partition at `place` in a reply.
#[derive(Clone)]
struct Stretch {
    place: usize,
    records: Bytes,
    wanted: Range<i64>,
}

/// Puts short ones together, since a tail has hundreds of them and each turn costs a switch of threads.
fn in_lots(stretches: Vec<Stretch>) -> Vec<Vec<Stretch>> {
    let (mut lots, mut bytes) = (Vec::<Vec<Stretch>>::new(), 0);
    for stretch in stretches {
        let length = stretch.records.len();
        match lots.last_mut() {
            Some(lot) if bytes < STRETCH_BYTES => lot.push(stretch),
            _ => {
                lots.push(vec![stretch]);
                bytes = 0;
            }
        }
        bytes += length;
    }
    lots
}

async fn cut_lot(lot: Vec<Stretch>, mesh: Arc<Mesh>, deadline: Instant) -> Vec<(usize, Vec<u8>, Dropped)> {
    let own = lot.clone();
    let work = move || {
        let mesh = Mesh::clone(&mesh);
        let cut = |it: Stretch| {
            let (left, dropped) =
                sieve::cut(&it.records, &it.wanted, |raw| mesh.may_match(raw), || Instant::now() > deadline);
            (it.place, left, dropped)
        };
        own.into_iter().map(cut).collect()
    };
    let uncut = || lot.iter().map(|it| (it.place, it.records.to_vec(), Dropped::default())).collect();
    in_turn(deadline, work).await.unwrap_or_else(uncut)
}

/// Does the work off the threads that carry frames. `None` if it is not done in time, and then it still keeps its turn.
async fn in_turn<T: Send + 'static>(deadline: Instant, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let working = async {
        let turn = TURNS.acquire().await.ok()?;
        spawn_blocking(move || (work(), turn).0).await.ok()
    };
    // Work that sees the deadline itself hands over what it has, which is worth a moment.
    timeout_at((deadline + ALLOWANCE / 10).into(), working).await.ok()?
}
