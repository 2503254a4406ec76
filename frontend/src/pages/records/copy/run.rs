//! What the dialog does: preview, copy, and keep note of how far that has come.

use std::{ops::ControlFlow, sync::Arc};

use kwire_shared::{
    admin::browse::Tally,
    admin::transfer::{Course, Ending, Ends, Pieces, Preview, Source, Transfer},
    client::{Client, Error},
};
use leptos::prelude::*;

use super::{Copying, Subject, form::Questions, stored::Unfinished};
use crate::{
    components::sentence,
    features::record,
    platform::{browser, files::Upload, worker::Worker},
    state::{cluster::Cluster, stored, task::Task, team},
};

#[derive(Clone)]
pub enum Stage {
    Editing,
    /// With the cluster that is written to.
    Preview(Arc<Preview>, Cluster),
    Ended(Arc<Ending>, Cluster),
}

/// How far a preview or a copy is.
#[derive(Clone, Default)]
pub struct Headway {
    pub fraction: Option<f64>,
    pub records: u64,
    pub trouble: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Run {
    pub copying: Copying,
    pub subject: StoredValue<Subject>,
    pub questions: StoredValue<Questions>,
    pub stage: RwSignal<Stage>,
    pub failure: RwSignal<Option<Error>>,
    /// `None` while nothing runs.
    pub headway: RwSignal<Option<Headway>>,
    pub is_applying: RwSignal<bool>,
    pub is_stopping: RwSignal<bool>,
    /// What could not be noted, in the browser or in the history.
    pub unstored: RwSignal<Option<String>>,
    task: Task,
}

impl Run {
    pub fn new(copying: Copying, subject: Subject) -> Self {
        Self {
            copying,
            questions: StoredValue::new(Questions::new(copying, &subject)),
            subject: StoredValue::new(subject),
            stage: RwSignal::new(Stage::Editing),
            failure: RwSignal::default(),
            headway: RwSignal::default(),
            is_applying: RwSignal::default(),
            is_stopping: RwSignal::default(),
            unstored: RwSignal::default(),
            task: Task::new(),
        }
    }

    pub fn preview(self) {
        self.work(async move {
            let (transfer, to, notes) = self.chosen().await?;
            let (worker, file) = (self.worker(&transfer).await?, self.file());
            let ends = self.ends("Preview a copy", to, &worker, file.as_ref());
            note_id(to, &ends.to).await?;
            let watch = |tally: &Tally| {
                self.headway.set(Some(Headway {
                    fraction: Some(tally.fraction()),
                    records: tally.seen,
                    trouble: tally.trouble.clone(),
                }));
            };
            let mut preview = transfer.preview(&ends, watch).await?;
            preview.warnings.extend(notes.iter().map(sentence));
            Ok(Stage::Preview(Arc::new(preview), to))
        });
    }

    pub fn apply(self, preview: Arc<Preview>, to: Cluster) {
        self.is_applying.set(true);
        self.is_stopping.set(false);
        self.work(async move {
            let (worker, file) = (self.worker(&preview.transfer).await?, self.file());
            let ends = self.ends(&preview.transfer.title(), to, &worker, file.as_ref());
            let mut note = self.claim(&preview.transfer, to)?;
            self.record(to, &preview, note.turn, None).await;
            let watch = |course: &Course| {
                let Course { transfer, fraction, trouble, .. } = course.clone();
                self.headway.set(Some(Headway { fraction: Some(fraction), records: transfer.copied, trouble }));
                let goes_on = self.keep(&mut note, transfer) && !self.is_stopping.get_untracked();
                if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            let mut ending = preview.apply(&ends, watch).await;
            if !self.keep(&mut note, &ending.transfer) {
                ending.failure = Some(Error::Invalid("it was taken over in another tab".into()));
            } else if ending.is_finished() {
                self.copying.shelf.remove(note.id);
            }
            self.record(to, &preview, note.turn, Some(&ending)).await;
            to.note_change(ends.to.action());
            Ok(Stage::Ended(Arc::new(ending), to))
        });
    }

    fn work(self, work: impl Future<Output = Result<Stage, Error>> + 'static) {
        self.failure.set(None);
        self.headway.set(Some(Headway::default()));
        self.task.run(async move {
            match work.await {
                Ok(stage) => self.stage.set(stage),
                Err(error) => self.failure.set(Some(error)),
            }
            self.headway.set(None);
            self.is_applying.set(false);
        });
    }

    /// The transfer, the cluster that it writes to, and notes on its ranges.
    async fn chosen(self) -> Result<(Transfer, Cluster, Vec<String>), Error> {
        let (subject, questions) = (self.subject.get_value(), self.questions.get_value());
        let Subject::Unfinished(copy) = subject else {
            let client = self.copying.place.cluster.begin("Preview a copy");
            let (transfer, notes) = questions.transfer(self.copying, &subject, &client).await?;
            return Ok((transfer, questions.cluster(self.copying), notes));
        };
        if copy.file != self.file_sign() {
            return Err(Error::Invalid("this is not the file that it began with, or it has been changed since".into()));
        }
        let to = self.copying.clusters.read_value().iter().copied().find(|it| it.name() == copy.cluster);
        let to = to.ok_or_else(|| Error::Invalid(format!("you cannot write to a cluster called {}", copy.cluster)))?;
        Ok((copy.transfer, to, Vec::new()))
    }

    async fn worker(self, transfer: &Transfer) -> Result<Worker, Error> {
        let formats = if let Source::Topic(it) = &transfer.source { it.formats.clone() } else { <_>::default() };
        let place = self.copying.place;
        Worker::start(record::setup(place.cluster, place.topic.get_value(), formats)).await
    }

    fn file(self) -> Option<Upload> {
        let has_file = !matches!(*self.subject.read_value(), Subject::Records { .. });
        self.copying.file.get_value().filter(|_| has_file).map(Upload)
    }

    fn file_sign(self) -> Option<(u64, i64)> {
        self.file().map(|file| (file.size(), file.0.last_modified() as i64))
    }

    fn ends<'a>(self, label: &str, to: Cluster, worker: &'a Worker, file: Option<&'a Upload>) -> Ends<'a, Worker> {
        Ends::new(self.copying.place.cluster.begin(label), to.begin(label), worker, file.map(|it| it as &dyn Pieces))
    }

    /// Makes the copy this tab's own.
    fn claim(self, transfer: &Transfer, to: Cluster) -> Result<Unfinished, Error> {
        let turn = browser::unix_ms();
        let id = match &*self.subject.read_value() {
            Subject::Unfinished(copy) if self.copying.shelf.find(copy.id).as_ref() == Some(copy) => copy.id,
            Subject::Unfinished(_) => {
                return Err(Error::Invalid("it has gone on or ended in another tab since".into()));
            }
            _ => turn,
        };
        let note = Unfinished { id, turn, cluster: to.name(), file: self.file_sign(), transfer: transfer.clone() };
        self.store(&note);
        Ok(note)
    }

    /// Gives whether the copy is still this tab's own.
    fn keep(self, note: &mut Unfinished, transfer: &Transfer) -> bool {
        let is_taken_over = self.copying.shelf.find(note.id).is_some_and(|stored| stored.turn > note.turn);
        if !is_taken_over && note.transfer != *transfer {
            note.transfer = transfer.clone();
            self.store(note);
        }
        !is_taken_over
    }

    fn store(self, note: &Unfinished) {
        if let Err(why) = self.copying.shelf.put(note.clone()) {
            self.unstored.set(Some(format!(
                "How far it is cannot be noted: {why}. If it is interrupted, more may repeat than is said."
            )));
        }
    }

    async fn record(self, to: Cluster, preview: &Preview, unix_ms: i64, ending: Option<&Ending>) {
        let entry = preview.entry(unix_ms, ending);
        let mut failure = to.plans().record(entry.clone()).err().map(|why| why.to_string());
        // Only the page's own cluster hands its entries to the team by itself.
        if let Some(url) =
            team::plans_url(to, "plans", String::new()).filter(|_| to.name() != self.copying.place.cluster.name())
        {
            failure = failure.or(stored::put(url, &entry).await.err().map(|why| why.to_string()));
        }
        if let Some(why) = failure {
            self.unstored.set(Some(format!("This could not be kept in History: {why}.")));
        }
    }
}

/// A cluster's history is kept under its id, which is not known yet if none of its pages has been open.
async fn note_id(cluster: Cluster, client: &Client) -> Result<(), Error> {
    if cluster.needs_sign_in() {
        return Err(Error::Invalid(format!("sign in to {} first, and come back here", cluster.name())));
    }
    let id = client.metadata(Some(&[])).await?.cluster_id;
    cluster.id.maybe_update(|known| known.is_none() && std::mem::replace(known, id) != *known);
    Ok(())
}
