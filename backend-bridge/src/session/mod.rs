//! One cluster as a command or an assistant has it: dialled directly, or reached through a bridge.

mod engines;
mod history;

use std::{io::Read, path::PathBuf, sync::Arc, time::Duration};

pub use engines::Engines;
use kwire_shared::{
    admin::{Change, Plan},
    client::{Client, Error},
    effect::Access,
    health::{self, Diagnosis, Series},
    records::work::{Format, Setup},
    report::{self, GroupDetail},
    text::path_segment,
    watch::api::{Greeting, WatchState},
};
use tokio::sync::OnceCell;

use crate::{config::FileFormats, native::Reach, remote::Remote};

pub struct Session {
    pub name: String,
    client: Client,
    is_read_only: bool,
    has_registry: bool,
    way: Way,
    cluster_id: OnceCell<String>,
}

enum Way {
    Direct(Arc<FileFormats>),
    Via { remote: Remote, access: Option<Box<Access>>, is_watched: bool },
}

impl Session {
    pub fn direct(reach: Reach, formats: Arc<FileFormats>) -> Self {
        let (name, is_read_only) = (reach.cluster.config.name.clone(), reach.cluster.config.read_only);
        Self {
            name,
            is_read_only,
            has_registry: reach.registry.is_some(),
            client: reach.client(),
            way: Way::Direct(formats),
            cluster_id: OnceCell::new(),
        }
    }

    /// `greeting` has to list the cluster.
    pub fn via(remote: Remote, greeting: &Greeting) -> Self {
        let name = remote.cluster.clone();
        let info = greeting.welcome.listing.clusters.iter().find(|it| it.name == name);
        let is_watched = greeting.store.as_ref().is_some_and(|store| store.watched.contains(&name));
        Self {
            client: remote.client(greeting.connect.get(&name).cloned().unwrap_or_default()),
            is_read_only: info.is_some_and(|it| it.read_only),
            has_registry: info.is_some_and(|it| it.registry),
            way: Way::Via { remote, access: greeting.access.get(&name).cloned().map(Box::new), is_watched },
            cluster_id: OnceCell::new(),
            name,
        }
    }

    /// A handle for one action. Somebody waits for it, so it gives up on a dead broker sooner than a change would.
    pub fn reader(&self) -> Client {
        self.client.begin("Read").retrying_for(Duration::from_secs(3))
    }

    /// A handle for one change.
    pub fn writer(&self) -> Client {
        self.client.begin("Change")
    }

    /// The bridge, if it has a store for this cluster.
    pub fn team(&self) -> Option<&Remote> {
        if let Way::Via { remote, is_watched: true, .. } = &self.way { Some(remote) } else { None }
    }

    pub async fn cluster_id(&self) -> Result<String, Error> {
        let ask = async || self.reader().metadata(Some(&[])).await.map(|it| it.cluster_id.unwrap_or_default());
        self.cluster_id.get_or_try_init(ask).await.cloned()
    }

    pub fn check_writable(&self) -> Result<(), Error> {
        if self.is_read_only {
            Err(Error::Invalid(format!("the cluster {} is read-only here", self.name)))
        } else {
            Ok(())
        }
    }

    /// What it would take to apply the plan, and this caller lacks.
    pub fn lack(&self, plan: &Plan) -> Option<String> {
        let Way::Via { access: Some(access), .. } = &self.way else { return None };
        access.lacks(plan.demand())
    }

    /// The broker checks a change only for somebody who may make it, and who may is known only from a draft.
    pub async fn preview(&self, change: Change) -> Result<Plan, Error> {
        let is_limited = matches!(&self.way, Way::Via { access: Some(it), .. } if it.role != Some(kwire_shared::effect::Role::Admin));
        if is_limited || self.is_read_only {
            let unchecked = Plan::new(&self.reader().unchecked(), change.clone()).await?;
            if self.is_read_only || self.lack(&unchecked).is_some() {
                return Ok(unchecked);
            }
        }
        Plan::new(&self.reader(), change).await
    }

    /// Through a bridge that keeps watch, it goes on from the watcher's samples, and so need not wait.
    pub async fn health(&self, window: Duration) -> Diagnosis {
        health::observe(&self.client, window, self.watchers_samples().await).await
    }

    pub async fn describe_group(&self, id: &str, window: Duration) -> Result<report::Read<GroupDetail>, Error> {
        report::describe_group(&self.reader(), id, async || self.health(window).await.verdicts.remove(id)).await
    }

    async fn watchers_samples(&self) -> Option<(Series, Duration)> {
        let team = self.team()?;
        let (packed, state) =
            futures::try_join!(team.bytes("window", &[]), team.get::<WatchState>("watch", &[])).ok()?;
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(packed.as_slice()).take(1 << 30).read_to_end(&mut bytes).ok()?;
        let is_ours = state.cluster_id == self.cluster_id().await.ok();
        is_ours.then(|| (Series::unpack(&bytes), Duration::from_millis(state.interval_ms as u64)))
    }

    /// Decoders for a topic. A format that is `chosen` comes before the team's, and that before the config file's.
    pub async fn engines(&self, topic: &str, chosen: &[Format; 2]) -> Result<Engines, Error> {
        let known = match &self.way {
            Way::Direct(formats) => formats.of(&self.name, topic),
            Way::Via { remote, .. } => {
                let topic = path_segment(topic);
                let configured = remote.get(&format!("file-formats/{topic}"), &[]).await?;
                // A store that is down costs only the team's choice.
                let teams = async { self.team()?.get(&format!("formats/{topic}"), &[]).await.ok() };
                Format::in_force(&teams.await.unwrap_or_default(), &configured)
            }
        };
        let [key, value] = Format::in_force(chosen, &known);
        let setup = Setup {
            topic: topic.into(),
            registry_url: self.has_registry.then(String::new),
            key,
            value,
            ..Setup::default()
        };
        Engines::start(setup, self.client.clone()).await
    }
}

/// Where the command line keeps what it has done.
pub fn state_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("kwire"))
}
