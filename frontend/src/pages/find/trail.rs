//! Searches one topic after another for an id, and keeps what it finds in the order of time.

use std::{ops::ControlFlow, sync::Arc};

use kwire_shared::{
    admin::browse::{MAX_KEPT_BYTES, Progress, span},
    client::Error,
    records::{Found, work::Setup},
};
use leptos::prelude::*;

use crate::{
    features::{
        record::{self, Formats},
        search::{Asked, Search},
    },
    state::cluster::Cluster,
};

/// For each topic. More than this is no longer the way of one thing.
pub const MAX_HOPS: usize = 1000;

/// A record that has the id.
#[derive(Clone)]
pub struct Hop {
    pub setup: Arc<Setup>,
    pub found: Arc<Found>,
}

/// The search of one topic.
#[derive(Clone, Default)]
pub struct Leg {
    pub topic: String,
    pub matches: usize,
    pub seen: u64,
    pub fraction: f64,
    pub is_done: bool,
    pub trouble: Option<String>,
    /// Why there may be more than were found.
    pub caveats: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Trail {
    pub hops: RwSignal<Vec<Hop>>,
    pub legs: RwSignal<Vec<Leg>>,
}

impl Trail {
    pub async fn follow(self, cluster: Cluster, topics: &[String], asked: &Asked) {
        self.legs.set(topics.iter().map(|topic| Leg { topic: topic.clone(), ..Leg::default() }).collect());
        for (place, topic) in topics.iter().enumerate() {
            let failure = self.search(cluster, place, topic, asked, MAX_KEPT_BYTES / topics.len()).await.err();
            let leg = &mut self.legs.write()[place];
            leg.caveats.extend(failure.map(|error| format!("it could not be searched: {error}")));
            (leg.is_done, leg.fraction, leg.trouble) = (true, 1.0, None);
        }
    }

    /// `room` is the topic's share of what the page keeps, by weight.
    async fn search(
        self,
        cluster: Cluster,
        place: usize,
        topic: &str,
        asked: &Asked,
        room: usize,
    ) -> Result<(), Error> {
        let (formats, unread) = Formats::read(cluster, topic).await;
        let setup = Arc::new(record::setup(cluster, topic.into(), formats.in_force()));
        let unread = unread.map(|why| format!("the team's formats cannot be read, so they are detected: {why}"));
        let search = Search::open(&cluster.begin("Follow a key"), &setup, asked).await?;
        let (ranges, mut weight) = (search.ranges(), 0);
        let total = span(&ranges).max(1);
        self.legs.write()[place].caveats = unread.iter().chain(&search.view.notes).cloned().collect();
        let report = async |more: Vec<Found>, progress: &Progress| {
            let (leg, mut hops) = (&mut self.legs.write()[place], self.hops.write());
            (leg.seen, leg.fraction) = (progress.seen, 1.0 - progress.remaining as f64 / total as f64);
            leg.trouble = progress.trouble.clone();
            leg.caveats = unread.iter().chain(&progress.notes).cloned().collect();
            let mut flow = ControlFlow::Continue(());
            for found in more {
                if leg.matches == MAX_HOPS || weight > room {
                    leg.caveats.push("it has more matches than are kept here. Narrow the time".into());
                    flow = ControlFlow::Break(());
                    break;
                }
                (leg.matches, weight) = (leg.matches + 1, weight + found.weight());
                hops.push(Hop { setup: setup.clone(), found: Arc::new(found) });
            }
            // Records of one time stay in the order of the topics, and of their offsets.
            hops.sort_by_key(|hop| hop.found.record.timestamp);
            flow
        };
        search.view.sweep(&search.client, &search.workers, ranges, report).await
    }
}
