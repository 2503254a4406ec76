//! A cluster of two brokers in memory, on tokio's paused clock, that answers as a test tells it to.

use std::{cell::RefCell, rc::Rc, time::Duration};

use bytes::Bytes;
use futures::{FutureExt, SinkExt, StreamExt, channel::mpsc, future::LocalBoxFuture};
use kwire_shared::{
    admin,
    client::{Client, Error, Event, Link, Target, Transport},
    lab::compare,
    schema::{ApiKey, Direction},
    wire::{self, Form, Kind, frame},
};
use serde_json::{Value, json};
use tokio::time::Instant;

pub enum Reply {
    Body(Value),
    Raw(&'static str),
    HangUp,
    Silence,
    /// What a healthy cluster would say.
    Usual,
}

#[derive(Clone)]
pub struct Asked {
    pub target: Target,
    pub api: &'static str,
    pub body: Value,
    /// How many requests of this API came before it.
    pub earlier: usize,
    pub at: Duration,
}

#[derive(Clone)]
pub struct Script {
    answer: Rc<dyn Fn(&Asked) -> Reply>,
    asked: Rc<RefCell<Vec<Asked>>>,
    started: Instant,
}

pub fn run(answer: impl Fn(&Asked) -> Reply + 'static, test: impl AsyncFnOnce(Client, Script)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let script = Script { answer: Rc::new(answer), asked: Rc::default(), started: Instant::now() };
        test(Client::new(Rc::new(script.clone())), script).await;
    });
}

/// The topic `t`, with a partition for each leader and epoch.
pub fn metadata(leaders: &[(i32, i32)]) -> Reply {
    let partitions = (0..)
        .zip(leaders)
        .map(|(index, (id, epoch))| json!({"partitionIndex": index, "leaderId": id, "leaderEpoch": epoch}));
    let topic = json!({"name": "t", "topicId": "AAAAAAAAAAAAAAAAAAAAAQ", "partitions": Vec::from_iter(partitions)});
    Reply::Body(json!({"brokers": [{"nodeId": 1}, {"nodeId": 2}], "controllerId": 1, "topics": [topic]}))
}

/// An end offset of 10, or this error, for each partition that was asked about.
pub fn offsets(asked: &Asked, error: i16) -> Value {
    let partitions = asked.body["topics"][0]["partitions"].as_array().unwrap().iter();
    let partitions =
        partitions.map(|it| json!({"partitionIndex": it["partitionIndex"], "errorCode": error, "offset": 10}));
    json!({"topics": [{"name": "t", "partitions": Vec::from_iter(partitions)}]})
}

impl Script {
    pub fn asked(&self, api: &str) -> Vec<Asked> {
        self.asked.borrow().iter().filter(|asked| asked.api == api).cloned().collect()
    }

    fn event(&self, target: Target, request: &[u8]) -> Option<Event> {
        let kind = Kind::of_request(request).unwrap();
        let (api, body) = (kind.api.name, Form::decode(request, kind).unwrap().body);
        let asked = Asked { target, api, body, earlier: self.asked(api).len(), at: self.now() };
        self.asked.borrow_mut().push(asked.clone());
        let reply = match ((self.answer)(&asked), api) {
            (Reply::Usual, "ApiVersions") => {
                let apis =
                    admin::spoken().into_iter().map(|it| json!({"apiKey": it.api.key, "maxVersion": it.versions.max}));
                Reply::Body(
                    json!({"apiKeys": Vec::from_iter(apis.chain([json!({"apiKey": ApiKey::AlterReplicaLogDirs as i16})]))}),
                )
            }
            (Reply::Usual, "Metadata") => metadata(&[(1, 5), (2, 5)]),
            (Reply::Usual, "ListOffsets") => Reply::Body(offsets(&asked, 0)),
            (Reply::Usual, "CreatePartitions") => Reply::Body(json!({"results": [{"name": "t"}]})),
            (Reply::Usual, "DescribeConfigs" | "DescribeAcls") => Reply::Body(json!({"errorCode": 54, "results": []})),
            (reply, _) => reply,
        };
        let (kind, id) = (Kind::response(kind.api, kind.version), frame::correlation_id(request, Direction::Request)?);
        Some(match reply {
            Reply::Body(body) => Event::Frame(
                wire::encode(&Form::new(kind, id, compare::fill(kind.api.response, &body, kind))).unwrap().into(),
            ),
            Reply::Raw(hex) => Event::Frame(
                frame::prefixed(&wire::parse_hex(&hex.replace("ID", &format!("{id:08x}"))).unwrap()).into(),
            ),
            Reply::HangUp => Event::Closed(Error::Lost("hung up".into())),
            Reply::Silence | Reply::Usual => return None,
        })
    }
}

impl Transport for Script {
    fn connect(&self, target: Target) -> LocalBoxFuture<'static, Result<Link, Error>> {
        let (script, (frames, requests)) = (self.clone(), mpsc::unbounded::<Bytes>());
        let events =
            requests.filter_map(move |request| std::future::ready(script.event(target, &request))).boxed_local();
        let frames = Box::pin(frames.sink_map_err(drop));
        std::future::ready(Ok(Link { node: None, needs_sign_in: false, lifetime: None, frames, events })).boxed_local()
    }

    fn now(&self) -> Duration {
        self.started.elapsed()
    }

    fn unix_ms(&self) -> i64 {
        0
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        tokio::time::sleep(duration).boxed_local()
    }

    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        tokio::task::spawn_local(task);
    }
}
