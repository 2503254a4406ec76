//! Copies and replays, and imports of large files: what they begin from, and those that have not finished.

mod dialog;
mod form;
mod run;
mod stored;

use std::{collections::BTreeSet, sync::Arc};

use kwire_shared::{admin::produce::Produce, client::Topic};
use leptos::prelude::*;

pub use self::form::Kept;
use self::stored::{Shelf, Unfinished};
use super::{Place, wanted::Wanted};
use crate::{
    components::{file_button, notice},
    state::{cluster::Cluster, site::Site},
};

/// Records by their partitions and offsets.
type Places = BTreeSet<(i32, i64)>;

/// What a dialog is opened on.
#[derive(Clone)]
enum Subject {
    /// `topic` is as it was when the ticked and the shown records were read.
    Records {
        wanted: Box<Wanted>,
        topic: Option<Arc<Topic>>,
        ticked: Places,
        shown: Places,
    },
    File,
    Unfinished(Box<Unfinished>),
}

#[derive(Clone, Copy)]
pub struct Copying {
    place: Place,
    /// The page's own comes first.
    clusters: StoredValue<Vec<Cluster>>,
    open: RwSignal<Option<Subject>>,
    file: StoredValue<Option<web_sys::File>, LocalStorage>,
    shelf: Shelf,
}

impl Copying {
    pub fn new(place: Place) -> Self {
        let mut clusters = expect_context::<Site>().clusters;
        clusters.retain(|it| !it.info.read_value().read_only && it.role >= Produce::needs().role());
        clusters.sort_by_key(|it| it.name() != place.cluster.name());
        let (clusters, file) = (StoredValue::new(clusters), StoredValue::new_local(None));
        Self { place, clusters, open: RwSignal::new(None), file, shelf: Shelf::new(place) }
    }

    /// Whether there is a cluster that this person may write to.
    pub fn is_possible(self) -> bool {
        !self.clusters.read_value().is_empty()
    }

    pub fn of_records(self, wanted: Wanted, topic: Option<Arc<Topic>>, ticked: Places, shown: Places) {
        self.open.set(Some(Subject::Records { wanted: Box::new(wanted), topic, ticked, shown }));
    }

    pub fn of_file(self, file: web_sys::File) {
        self.file.set_value(Some(file));
        self.open.set(Some(Subject::File));
    }

    pub fn view(self) -> AnyView {
        let unfinished = move || match self.shelf.all() {
            _ if self.open.read().is_some() => ().into_any(),
            Ok(all) => all.into_iter().map(|it| self.offer(it)).collect_view().into_any(),
            Err(error) => {
                notice("warn", format!("The unfinished copies that this browser keeps cannot be read: {error}."))
            }
        };
        (unfinished, move || self.open.get().map(|subject| untrack(|| dialog::view(self, subject)))).into_any()
    }

    fn offer(self, copy: Unfinished) -> impl IntoView {
        let (id, title, standing) = (copy.id, copy.transfer.title(), copy.transfer.standing());
        let (needs_file, elsewhere) = (copy.file.is_some(), copy.cluster != self.place.cluster.name());
        let cluster = elsewhere.then(|| format!(" on {}", copy.cluster));
        let go_on = move |file: Option<web_sys::File>| {
            self.file.set_value(file);
            self.open.set(Some(Subject::Unfinished(Box::new(copy.clone()))));
        };
        let button = match needs_file {
            true => file_button("Open the file to go on", move |file| go_on(Some(file))),
            false => view! {
                <button class="small" on:click=move |_| go_on(None)>
                    "Go on"
                </button>
            }
            .into_any(),
        };
        view! {
            <p class="notice warn actions" role="status">
                <span>
                    <b>{title}</b>
                    {cluster}
                    " has not finished. "
                    {standing}
                </span>
                {button}
                <button class="small" on:click=move |_| self.shelf.remove(id)>
                    "Leave it"
                </button>
            </p>
        }
    }
}
