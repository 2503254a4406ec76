//! The formats' engine on a thread for each core, as a page has it in workers.

use std::{cell::Cell, sync::mpsc, thread};

use bytes::Bytes;
use futures::{
    StreamExt,
    channel::{mpsc::UnboundedSender, oneshot},
    future::try_join_all,
};
use kwire_formats::Engine;
use kwire_shared::{
    admin::browse::Processor,
    client::{Client, Error, HttpRequest},
    effect::registry::Method,
    records::{
        job::{Done, Job},
        work::{Answer, Setup, Task},
    },
};

/// Beyond this, fetching is what takes the time.
const MAX_THREADS: usize = 4;

type Worked = Result<(Done, Vec<u8>), String>;
type Order = (Job, Bytes, oneshot::Sender<Worked>);
/// A path in the registry, and where its answer goes. Only the thread of the client can ask.
type Lookup = (String, oneshot::Sender<Result<String, String>>);

pub struct Engines {
    threads: Vec<mpsc::Sender<Order>>,
    turn: Cell<usize>,
}

impl Engines {
    pub async fn start(setup: Setup, client: Client) -> Result<Self, Error> {
        let (lookups, asked) = futures::channel::mpsc::unbounded::<Lookup>();
        tokio::task::spawn_local(asked.for_each(move |(path, answer)| {
            let client = client.begin("Read a schema");
            async move { drop(answer.send(schema(&client, &path).await)) }
        }));
        let count = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let threads = try_join_all((0..count).map(|_| start_one(setup.clone(), lookups.clone()))).await?;
        Ok(Self { threads, turn: Cell::new(0) })
    }
}

impl Processor for Engines {
    async fn work(&self, job: Job, records: Bytes) -> Result<(Done, Bytes), Error> {
        // All but a chunk sets something that each engine has to know.
        let threads = match job {
            Job::Take { .. } => {
                let turn = self.turn.replace((self.turn.get() + 1) % self.threads.len());
                &self.threads[turn..=turn]
            }
            _ => &self.threads,
        };
        let order = async |thread: &mpsc::Sender<Order>| {
            let (answer, answered) = oneshot::channel();
            thread.send((job.clone(), records.clone(), answer)).map_err(|_| ended())?;
            answered.await.map_err(|_| ended())?.map_err(Error::Invalid)
        };
        let (done, bytes) = try_join_all(threads.iter().map(order)).await?.pop().ok_or_else(ended)?;
        Ok((done, bytes.into()))
    }
}

async fn start_one(setup: Setup, lookups: UnboundedSender<Lookup>) -> Result<mpsc::Sender<Order>, Error> {
    let ((orders, queue), (ready, is_ready)) = (mpsc::channel::<Order>(), oneshot::channel());
    let get = async move |path: String| {
        let (answer, answered) = oneshot::channel();
        let _ = lookups.unbounded_send((path, answer));
        answered.await.unwrap_or_else(|_| Err("the command is ending".into()))
    };
    let run = async move || {
        let mut engine = Engine::default();
        let _ = ready.send(engine.answer(Task::Configure(Box::new(setup)), &[], &get).await);
        for (job, records, answer) in queue {
            let _ = answer.send(engine.work(job, &records, &get).await);
        }
    };
    let runtime = tokio::runtime::Handle::current();
    // Deeply nested schemas and jq programs take as much as a main thread has.
    let thread = thread::Builder::new().name("formats".into()).stack_size(8 << 20);
    thread.spawn(move || runtime.block_on(run())).map_err(|error| Error::Invalid(error.to_string()))?;
    match is_ready.await.map_err(|_| ended())? {
        Answer::Failed(why) => Err(Error::Invalid(why)),
        _ => Ok(orders),
    }
}

async fn schema(client: &Client, path: &str) -> Result<String, String> {
    let reply =
        client.call(HttpRequest::new(Method::Get, path.trim_start_matches('/'))).await.map_err(|it| it.to_string())?;
    if reply.status == 200 { Ok(reply.body) } else { Err(reply.body.trim().into()) }
}

fn ended() -> Error {
    Error::Invalid("the thread that decodes records has ended".into())
}
