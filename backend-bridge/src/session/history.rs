//! The plans that were applied from this machine, and their place in the team's history where there is one.

use std::{
    fs,
    io::{self, Write},
    ops::ControlFlow,
    path::PathBuf,
};

use kwire_shared::{
    admin::{Outcome, Plan, history::Entry},
    client::Error,
    plans::{Applied, Runner, Storage, StorageError},
    text::path_segment,
    watch::api::{Paged, SharedPlan},
};
use reqwest::Method;

use super::{Session, state_folder};

/// `None` for a user who has no home.
struct HistoryFile(Option<PathBuf>);

impl Storage for HistoryFile {
    fn read(&self) -> Option<String> {
        match fs::read_to_string(self.0.as_ref()?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            // No history parses as this, so a file that cannot be read is reported and never replaced.
            read => Some(read.unwrap_or_default()),
        }
    }

    fn write(&self, text: &str) -> Result<(), StorageError> {
        let path = self
            .0
            .as_ref()
            .ok_or_else(|| StorageError::Refused("there is no home folder: set XDG_STATE_HOME".into()))?;
        let replace = || {
            let folder = path.with_file_name("");
            fs::create_dir_all(&folder)?;
            let mut next = tempfile::NamedTempFile::new_in(folder)?;
            next.write_all(text.as_bytes())?;
            next.persist(path).map(drop).map_err(io::Error::from)
        };
        replace().map_err(|error| StorageError::Refused(format!("{}: {error}", path.display())))
    }
}

impl Session {
    /// By the cluster's id, so that every way to one cluster has one history.
    pub async fn runner(&self) -> Result<Runner, Error> {
        let name = format!("cluster-{}.json", path_segment(&self.cluster_id().await?));
        Ok(Runner::new(HistoryFile(state_folder().map(|folder| folder.join("history").join(name)))))
    }

    /// Newest first: this machine's, and the team's latest. Each of those has the name of its person.
    pub async fn history(&self) -> Result<Vec<(Entry, Option<String>)>, Error> {
        let runner = self.runner().await?;
        runner.unreadable().map_err(|error| Error::Invalid(error.to_string()))?;
        let shared = match self.team() {
            Some(team) => team.get::<Paged<SharedPlan>>("plans", &[("id", self.cluster_id().await?)]).await?.items,
            None => Vec::new(),
        };
        let own = runner.entries().into_iter().filter(|own| shared.iter().all(|it| it.entry.unix_ms != own.unix_ms));
        let mut all = Vec::from_iter(own.map(|entry| (entry, None)));
        all.extend(shared.into_iter().map(|plan| (plan.entry, plan.person)));
        all.sort_by_key(|(entry, _)| std::cmp::Reverse(entry.unix_ms));
        Ok(all)
    }

    /// `undoes` is the entry that the plan takes back.
    pub async fn apply(
        &self,
        runner: &Runner,
        plan: &Plan,
        undoes: Option<i64>,
        watch: &mut dyn FnMut(&[Outcome]) -> ControlFlow<()>,
    ) -> Applied {
        let applied = runner.apply(&self.writer(), plan, undoes, watch).await;
        if let Some(entry) = runner.entries().iter().find(|entry| entry.unix_ms == applied.id) {
            self.share(entry).await;
            self.tell_team(Method::PUT, format!("plans/{}/audience", applied.id), &plan.audience()).await;
        }
        if let Some(undone) = undoes.filter(|_| applied.outcomes.iter().all(Outcome::is_done)) {
            self.tell_team(Method::POST, format!("plans/{undone}/undone"), &()).await;
        }
        applied
    }

    /// Puts an entry in the team's history, if there is one.
    pub async fn share(&self, entry: &Entry) {
        self.tell_team(Method::PUT, "plans".into(), entry).await;
    }

    /// A store that is down never holds up a change.
    async fn tell_team(&self, method: Method, route: String, body: &impl serde::Serialize) {
        let Some(team) = self.team() else { return };
        if let Err(error) = async { team.store(method, &route, &self.cluster_id().await?, body).await }.await {
            tracing::warn!("The team's history was not brought up to date: {error}");
        }
    }
}
