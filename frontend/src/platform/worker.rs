//! The page's end of the worker that decodes records.

use bytes::Bytes;
use futures::{StreamExt, channel::mpsc, lock::Mutex};
use js_sys::{Array, ArrayBuffer, Uint8Array};
use kwire_shared::{
    admin::browse::Decoder,
    client::Error,
    records::{
        Chunk, Scanned,
        schema::{Question, Reply},
        work::{Answer, Setup, Task},
    },
};
use serde::{Serialize, de::DeserializeOwned};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{Event, MessageEvent, WorkerOptions, WorkerType};

use crate::platform::browser;

/// Dropping it stops it at once, even in the middle of a jq expression that never ends.
pub struct Worker {
    worker: web_sys::Worker,
    /// Each is its JSON and the buffer that the task came in. `None` says that the worker has failed.
    answers: Mutex<mpsc::UnboundedReceiver<Option<Array>>>,
    /// Goes to and fro, since a new buffer costs a page fault for every 4 KiB.
    buffer: std::cell::Cell<Option<ArrayBuffer>>,
    _listener: Closure<dyn Fn(Event)>,
}

impl Worker {
    pub async fn start(setup: Setup) -> Result<Self, Error> {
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
        let worker = Self { worker, answers: Mutex::new(answers), buffer: None.into(), _listener: listener };
        // Until it has said that it is ready, a message to it would be lost.
        worker.answers.lock().await.next().await.flatten().ok_or_else(failed)?;
        worker.ask(&Task::Configure(Box::new(setup)), &[]).await.map(|_| worker)
    }

    pub async fn ask(&self, task: &Task, records: &[u8]) -> Result<Answer, Error> {
        match self.exchange(task, records).await? {
            Answer::Failed(why) => Err(Error::Invalid(why)),
            answer => Ok(answer),
        }
    }

    pub async fn question(&self, question: &Question) -> Result<Reply, Error> {
        self.exchange::<Result<Reply, String>>(question, &[]).await?.map_err(Error::Invalid)
    }

    async fn exchange<T: DeserializeOwned>(&self, task: &impl Serialize, records: &[u8]) -> Result<T, Error> {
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
        answer.get(0).as_string().and_then(|json| serde_json::from_str(&json).ok()).ok_or_else(failed)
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

/// Workers that take chunks in turn.
pub struct WorkerPool {
    workers: Vec<Worker>,
    turn: std::cell::Cell<usize>,
}

impl WorkerPool {
    /// A search gets a worker for each core, up to four, and anything else gets one.
    pub async fn start(setup: Setup) -> Result<Self, Error> {
        let cores = leptos::prelude::window().navigator().hardware_concurrency() as usize;
        let count = if setup.search.is_some() { cores.clamp(1, 4) } else { 1 };
        let workers = futures::future::try_join_all((0..count).map(|_| Worker::start(setup.clone()))).await?;
        Ok(Self { workers, turn: 0.into() })
    }

    pub fn first(&self) -> &Worker {
        &self.workers[0]
    }
}

impl Decoder for WorkerPool {
    async fn scan(&self, chunk: Chunk, records: Bytes, limit: usize) -> Result<Scanned, Error> {
        self.workers[self.turn.replace((self.turn.get() + 1) % self.workers.len())].scan(chunk, records, limit).await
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
