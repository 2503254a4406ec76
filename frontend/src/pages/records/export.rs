//! The export of a whole range or search, which goes to disk as it is read.

use futures::future::{AbortHandle, Either, abortable, select};
use kwire_shared::{
    admin::browse::{Piece, Tally},
    client::Error,
    records::{files, job::Output},
    units::{plural, size, some_of},
};
use leptos::prelude::*;

use super::{Place, wanted::Wanted};
use crate::{
    components::{notice, sentence},
    features::{search::Search, trouble::explained},
    platform::files::Download,
    state::task::Task,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    JsonLines,
    Csv,
}

#[derive(Clone, PartialEq)]
enum Stage {
    Idle,
    Running,
    /// With why. What it has so far can still be saved.
    Cut(String),
    Saved {
        name: String,
        is_cut: bool,
    },
    Failed(Error),
}

/// A file that has been begun.
struct Part {
    file: Download,
    form: Form,
}

#[derive(Clone, Copy)]
pub struct Export {
    place: Place,
    stage: RwSignal<Stage>,
    /// Of the records that are in the file.
    tally: RwSignal<Tally>,
    bytes: RwSignal<u64>,
    notes: RwSignal<Vec<String>>,
    part: StoredValue<Option<Part>, LocalStorage>,
    /// Ends the wait for the next records. A write is never cut off, so the file has whole lines.
    cancel: StoredValue<Option<AbortHandle>>,
    task: Task,
}

impl Export {
    pub fn new(place: Place) -> Self {
        Self {
            place,
            stage: RwSignal::new(Stage::Idle),
            tally: RwSignal::default(),
            bytes: RwSignal::default(),
            notes: RwSignal::default(),
            part: StoredValue::new_local(None),
            cancel: StoredValue::default(),
            task: Task::new(),
        }
    }

    pub fn is_running(self) -> bool {
        *self.stage.read() == Stage::Running
    }

    pub fn start(self, wanted: Wanted, form: Form) {
        self.dismiss();
        self.stage.set(Stage::Running);
        self.task.run(async move {
            let mut part = Part { file: Download::begin().await, form };
            let stage = match self.gather(&wanted, &mut part).await {
                Ok(None) => self.save(part, None).await,
                Ok(Some(why)) => {
                    self.part.set_value(Some(part));
                    Stage::Cut(why)
                }
                Err(error) => Stage::Failed(error),
            };
            self.stage.set(stage);
        });
    }

    /// Gives why the file is not whole, if so. After an error there is nothing to save.
    async fn gather(self, wanted: &Wanted, Part { file, form }: &mut Part) -> Result<Option<String>, Error> {
        let (cancelled, handle) = abortable(std::future::pending::<()>());
        self.cancel.set_value(Some(handle));
        let client = self.place.cluster.begin("Export records");
        let mut search = Search::open(&client, &self.place.setup_for(wanted), &wanted.asked()?).await?;
        if *form == Form::JsonLines && !wanted.is_search() {
            search.workers.keep_only_first();
        }
        self.notes.set(search.view.notes.iter().filter(|it| !search.left_out.contains(it)).cloned().collect());
        if *form == Form::Csv {
            file.write(files::CSV_HEADING.as_bytes()).await?;
        }
        let mut pass = search.pass(search.ranges(), if *form == Form::Csv { Output::Csv } else { Output::JsonLines });
        let mut cancelled = std::pin::pin!(cancelled);
        let mut pieces = Vec::new();
        // The next pieces are made while the last are written.
        let stop = loop {
            let tally = pass.tally().clone();
            let writing = async {
                for piece in std::mem::take::<Vec<Piece>>(&mut pieces) {
                    file.write(&piece.bytes).await?;
                }
                self.tally.set(tally);
                self.bytes.set(file.bytes);
                Ok::<_, Error>(())
            };
            let making = select(&mut cancelled, Box::pin(pass.next(&search.workers)));
            let (written, made) = futures::join!(writing, making);
            written?;
            match made {
                Either::Left(_) => break Some("it was cancelled".to_owned()),
                Either::Right((Err(error), _)) => break Some(error.to_string()),
                Either::Right((Ok(None), _)) => break None,
                Either::Right((Ok(Some(next)), _)) => pieces = next,
            }
        };
        let tally = self.tally.get_untracked();
        self.notes.write().extend(tally.remarks.iter().cloned());
        let reasons = Vec::from_iter(stop.iter().chain(&search.left_out).chain(tally.problems()));
        Ok((!reasons.is_empty()).then(|| some_of(reasons)))
    }

    /// A file that is cut says so in its name and in its last line.
    async fn save(self, Part { mut file, form }: Part, cut: Option<&str>) -> Stage {
        let (ending, last_line): (_, fn(&str) -> String) =
            if form == Form::Csv { ("csv", files::cut_csv_row) } else { ("jsonl", files::cut_json_line) };
        let name = format!("{}{}.{ending}", self.place.topic.read_value(), if cut.is_some() { ".cut" } else { "" });
        let saving = async {
            file.write(cut.map(last_line).unwrap_or_default().as_bytes()).await?;
            file.save(&name).await
        };
        match saving.await {
            Ok(()) => Stage::Saved { name, is_cut: cut.is_some() },
            Err(failure) => Stage::Failed(failure.into()),
        }
    }

    fn save_part(self, why: String) {
        let Some(part) = self.part.write_value().take() else { return };
        self.task.run(async move { self.stage.set(self.save(part, Some(&why)).await) });
    }

    fn dismiss(self) {
        self.part.set_value(None);
        self.stage.set(Stage::Idle);
        self.tally.set(Tally::default());
        self.bytes.set(0);
        self.notes.write().clear();
    }

    pub fn view(self) -> AnyView {
        let so_far =
            move || format!("{}, {}", plural(self.tally.read().matched, "record"), size(self.bytes.get() as i64));
        let cancel = move |_| self.cancel.read_value().iter().for_each(AbortHandle::abort);
        let stage = move || match self.stage.get() {
            Stage::Idle => ().into_any(),
            Stage::Running => view! {
                <p class="notice info actions" role="status">
                    <progress
                        aria-label="Export"
                        value=move || self.tally.with(|it| (it.total > 0).then(|| it.fraction()))
                    ></progress>
                    <span>
                        "Exporting: " {so_far} " so far. Keep this page open. "
                        {move || self.tally.read().trouble.as_ref().map(sentence)}
                    </span>
                    <button class="small" on:click=cancel>
                        "Cancel the export"
                    </button>
                </p>
            }
            .into_any(),
            Stage::Cut(why) => view! {
                <p class="notice warn actions" role="alert">
                    <span>{format!("The export is cut, with {}: {why}.", so_far())}</span>
                    <button class="small" on:click=move |_| self.save_part(why.clone())>
                        "Save this part"
                    </button>
                    <button class="small" on:click=move |_| self.dismiss()>
                        "Discard it"
                    </button>
                </p>
            }
            .into_any(),
            Stage::Saved { name, is_cut: true } => {
                notice("warn", format!("{name} has only a part: {}. Its last line says why.", so_far()))
            }
            Stage::Saved { name, .. } => notice("good", format!("Exported {}, to {name}.", so_far())),
            Stage::Failed(error) => notice("bad", format!("Nothing was exported. {}", explained(&error))),
        };
        let notes = move || {
            self.notes.read().iter().take(5).map(|it| notice("warn", format!("On the export: {it}."))).collect_view()
        };
        (stage, notes).into_any()
    }
}
