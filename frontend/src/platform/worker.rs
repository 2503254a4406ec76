//! The page's end of the worker that decodes records.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use bytes::Bytes;
use futures::{
    FutureExt, StreamExt,
    channel::mpsc,
    future::{LocalBoxFuture, Shared},
    lock::Mutex,
};
use js_sys::{Array, ArrayBuffer, Uint8Array};
use kwire_shared::{
    admin::browse::{Decoder, Processor, sieve_of},
    client::Error,
    records::{
        Chunk, Scanned,
        job::{Done, Job},
        schema::{Question, Reply},
        search::Condition,
        sieve::Sieve,
        work::{Answer, Setup, Task},
    },
};
use serde::{Serialize, de::DeserializeOwned};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{Event, MessageEvent, WorkerOptions, WorkerType};

use crate::platform::browser;

thread_local! {
    /// A worker that has been loaded ahead, and has no setup yet.
    static SPARE: RefCell<Option<Worker>> = const { RefCell::new(None) };
}

/// Dropping it stops it at once, even in the middle of a jq expression that never ends.
pub struct Worker {
    worker: web_sys::Worker,
    /// Each is its JSON and the buffer that the task came in. `None` says that the worker has failed.
    answers: Mutex<mpsc::UnboundedReceiver<Option<Array>>>,
    /// Goes to and fro, since a new buffer costs a page fault for every 4 KiB.
    buffer: Cell<Option<ArrayBuffer>>,
    _listener: Closure<dyn Fn(Event)>,
}

impl Worker {
    pub async fn start(setup: Setup) -> Result<Self, Error> {
        let worker = SPARE.take().map_or_else(Self::load, Ok)?;
        // Until it has said that it is ready, a message to it would be lost.
        worker.answers.lock().await.next().await.flatten().ok_or_else(failed)?;
        worker.ask(&Task::Configure(Box::new(setup)), &[]).await.map(|_| worker)
    }

    /// Loads the one that the next [`Self::start`] takes, which is a good part of a short search.
    pub fn prepare() {
        SPARE.set(SPARE.take().or_else(|| Self::load().ok()));
    }

    fn load() -> Result<Self, Error> {
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        let worker =
            web_sys::Worker::new_with_options(&browser::site_file("worker.js"), &options).map_err(|_| failed())?;
        let (sender, answers) = mpsc::unbounded();
        let listener = Closure::<dyn Fn(_)>::new(move |event: Event| {
            drop(
                sender
                    .unbounded_send(event.dyn_ref::<MessageEvent>().and_then(|message| message.data().dyn_into().ok())),
            );
        });
        worker.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        worker.set_onerror(Some(listener.as_ref().unchecked_ref()));
        Ok(Self { worker, answers: Mutex::new(answers), buffer: None.into(), _listener: listener })
    }

    pub async fn ask(&self, task: &Task, records: &[u8]) -> Result<Answer, Error> {
        match self.exchange(task, records).await?.0 {
            Answer::Failed(why) => Err(Error::Invalid(why)),
            answer => Ok(answer),
        }
    }

    pub async fn question(&self, question: &Question) -> Result<Reply, Error> {
        self.exchange::<Result<Reply, String>>(question, &[]).await?.0.map_err(Error::Invalid)
    }

    /// Gives the answer, and a job's output, which lasts until the next exchange.
    async fn exchange<T: DeserializeOwned>(
        &self,
        task: &impl Serialize,
        records: &[u8],
    ) -> Result<(T, Uint8Array), Error> {
        let mut answers = self.answers.lock().await;
        let length = records.len() as u32;
        let buffer =
            self.buffer.take().filter(|it| it.byte_length() >= length).unwrap_or_else(|| ArrayBuffer::new(length));
        let bytes = Uint8Array::new_with_byte_offset_and_length(&buffer, 0, length);
        bytes.copy_from(records);
        let message = Array::of2(&serde_json::to_string(task).map_err(|_| failed())?.into(), &bytes);
        self.worker.post_message_with_transfer(&message, &Array::of1(&buffer)).map_err(|_| failed())?;
        let answer = answers.next().await.flatten().ok_or_else(failed)?;
        self.buffer.set(answer.get(1).dyn_into().ok());
        let said = answer.get(0).as_string().and_then(|json| serde_json::from_str(&json).ok());
        said.zip(answer.get(2).dyn_into().ok()).ok_or_else(failed)
    }
}

impl Decoder for Worker {
    async fn scan(&self, chunk: Chunk, records: Bytes, limit: usize) -> Result<Scanned, Error> {
        if let Answer::Scanned(scanned) = self.ask(&Task::Scan { chunk, limit }, &records).await? {
            Ok(scanned)
        } else {
            Err(failed())
        }
    }
}

impl Processor for Worker {
    async fn work(&self, job: Job, records: Bytes) -> Result<(Done, Bytes), Error> {
        let (done, output) = self.exchange::<Result<Done, String>>(&job, &records).await?;
        Ok((done.map_err(Error::Invalid)?, output.to_vec().into()))
    }
}

/// A worker that starts when it is first waited for.
type Lazy = Shared<LocalBoxFuture<'static, Result<Rc<Worker>, Error>>>;

/// Workers with one search, up to four, which take chunks in turn.
pub struct WorkerPool {
    first: Rc<Worker>,
    others: Vec<Lazy>,
    turn: Cell<usize>,
    pub sieve: Option<Sieve>,
}

impl WorkerPool {
    /// What a sieve leaves is mostly less than this, and not worth starting another worker for.
    const LIGHT_BYTES: usize = 32 << 10;

    pub async fn start(setup: &Setup, conditions: &[Condition]) -> Result<Self, Error> {
        let one = || {
            let (setup, conditions) = (setup.clone(), conditions.to_vec());
            async move {
                let worker = Worker::start(setup).await?;
                Ok((sieve_of(&worker, &conditions).await?, Rc::new(worker)))
            }
        };
        let cores = leptos::prelude::window().navigator().hardware_concurrency() as usize;
        let lazy = |_| one().map(|started: Result<_, Error>| Ok(started?.1)).boxed_local().shared();
        let (sieve, first) = one().await?;
        Ok(Self { first, others: (1..cores.min(4)).map(lazy).collect(), turn: 0.into(), sieve })
    }

    pub fn first(&self) -> &Worker {
        &self.first
    }

    /// For work that waits for something else, where more workers would only take memory.
    pub fn keep_only_first(&mut self) {
        self.others.clear();
    }

    async fn next(&self, records: &[u8]) -> Result<Rc<Worker>, Error> {
        let turn = self.turn.replace((self.turn.get() + 1) % (self.others.len() + 1));
        match self.others.get(turn).filter(|_| records.len() > Self::LIGHT_BYTES) {
            Some(other) => other.clone().await,
            None => Ok(self.first.clone()),
        }
    }
}

impl Decoder for WorkerPool {
    async fn scan(&self, chunk: Chunk, records: Bytes, limit: usize) -> Result<Scanned, Error> {
        self.next(&records).await?.scan(chunk, records, limit).await
    }

    async fn scan_several(&self, chunks: Vec<(Chunk, Bytes)>, limit: usize) -> Result<Vec<Scanned>, Error> {
        let records = match &chunks[..] {
            [(_, only)] => only.clone(),
            several => Vec::from_iter(several.iter().map(|(_, records)| &records[..])).concat().into(),
        };
        let chunks = chunks.into_iter().map(|(chunk, records)| (chunk, records.len())).collect();
        match self.work(Job::Scan { chunks, limit }, records).await?.0 {
            Done::Scanned(scanned) if !scanned.is_empty() => Ok(scanned),
            _ => Err(failed()),
        }
    }
}

/// Only for jobs that leave nothing behind in a worker, such as counts and exports.
impl Processor for WorkerPool {
    async fn work(&self, job: Job, records: Bytes) -> Result<(Done, Bytes), Error> {
        self.next(&records).await?.work(job, records).await
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.worker.set_onmessage(None);
        self.worker.set_onerror(None);
        self.worker.terminate();
    }
}

fn failed() -> Error {
    Error::Invalid(
        "the worker that decodes records ran out of memory, or could not be loaded. After an upgrade of kwire, reload"
            .into(),
    )
}
