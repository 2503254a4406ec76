//! The formats' engine on a thread for each core, as a page has it in workers.

use std::{
    sync::{Arc, Mutex, mpsc},
    thread,
};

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
/// It can wait in the queues of several threads. The first to reach it takes it.
type Order = Arc<Mutex<Option<(Job, Bytes, oneshot::Sender<Worked>)>>>;
/// A path in the registry, and where its answer goes. Only the thread of the client can ask.
type Lookup = (String, oneshot::Sender<Result<String, String>>);

pub struct Engines {
    threads: Vec<mpsc::Sender<Order>>,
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
        Ok(Self { threads })
    }
}

impl Processor for Engines {
    async fn work(&self, job: Job, records: Bytes) -> Result<(Done, Bytes), Error> {
        let order = async |threads: &[mpsc::Sender<Order>]| {
            let (answer, answered) = oneshot::channel();
            let order = Arc::new(Mutex::new(Some((job.clone(), records.clone(), answer))));
            threads.iter().try_for_each(|thread| thread.send(order.clone())).map_err(|_| ended())?;
            // Kept here, it would hide that every thread has ended.
            drop(order);
            answered.await.map_err(|_| ended())?.map_err(Error::Invalid)
        };
        let (done, bytes) = match job {
            Job::Take { .. } => order(&self.threads).await?,
            // All but a chunk sets something that each engine has to know.
            _ => try_join_all(self.threads.chunks(1).map(order)).await?.pop().ok_or_else(ended)?,
        };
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
        for (job, records, answer) in queue.iter().filter_map(|order| order.lock().ok()?.take()) {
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
