//! The live session under `kwire tap`.

use futures::StreamExt;
use gloo_net::websocket::{Message, futures::WebSocket};
use kwire_shared::{
    client::Log,
    lab::{Entry, Session},
};
use leptos::{prelude::*, task::spawn_local};

use crate::{platform::router, state::lab::Lab};

/// Adds what `kwire tap` sees to the lab's session, and keeps as much as a client's log would.
pub fn follow(lab: Lab) {
    lab.session.set(Some(Session::default()));
    spawn_local(async move {
        let mut batches =
            futures::stream::iter(WebSocket::open(&router::bridge_socket("api/tap"))).flatten().ready_chunks(512);
        while let Some(messages) = batches.next().await {
            let lines =
                messages.into_iter().filter_map(|it| if let Ok(Message::Text(line)) = it { Some(line) } else { None });
            lab.session.update(|session| {
                let entries = &mut session.get_or_insert_default().entries;
                entries.extend(lines.filter_map(|line| Entry::from_line(&line).ok()));
                let sizes = entries
                    .iter()
                    .rev()
                    .take(Log::MAX_EXCHANGES)
                    .scan(0, |sum, entry| Some(std::mem::replace(sum, *sum + entry.size())));
                let surplus = entries.len() - sizes.take_while(|&newer| newer < Log::MAX_BYTES).count();
                entries.drain(..surplus);
                *lab.dropped.write() += surplus;
            });
            gloo_timers::future::TimeoutFuture::new(200).await;
        }
        lab.session.update(|session| session.get_or_insert_default().notes.push("the tap has stopped".into()));
    });
}
