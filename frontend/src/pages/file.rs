//! The cluster as a file: export it, or see what a file would change.

use kwire_shared::{
    admin::{
        Change,
        layout::{Layout, Scope, Wish},
    },
    client::{Client, Error},
    plans::SavedPlan,
};
use leptos::{ev::SubmitEvent, prelude::*};

use crate::{
    components::{Heading, file_button, file_drop, footnote, notice, sentence},
    features::trouble::explained,
    platform::browser,
    state::{cluster::Cluster, form::Form, task::Task},
};

const EXAMPLE: &str = "Drop a cluster file or a saved plan here, or write one:

version: 1
topics:
  - name: orders
    partitions: 6
    configs:
      retention.ms: 7d";
const ABOUT: &str = "Only what the file names is changed, and nothing is changed until you apply the plan. In a \
    terminal, kwire export, plan and apply do the same.";

#[derive(Clone, Copy)]
struct Desk {
    cluster: Cluster,
    text: RwSignal<String>,
    prune: RwSignal<String>,
    /// Each with its tone.
    said: RwSignal<Vec<(&'static str, String)>>,
    is_busy: RwSignal<bool>,
    task: Task,
}

impl Desk {
    fn work(self, work: impl Future<Output = Result<(), Error>> + 'static) {
        self.said.set(Vec::new());
        self.is_busy.set(true);
        self.task.run(async move {
            if let Err(error) = work.await {
                self.say("bad", explained(&error));
            }
            self.is_busy.set(false);
        });
    }

    fn say(self, tone: &'static str, text: impl ToString) {
        self.said.write().push((tone, sentence(text)));
    }

    async fn export(self) -> Result<(), Error> {
        let layout = Layout::read(&self.cluster.begin("Export the cluster"), &Scope::ALL).await?;
        let name = format!("{}.yaml", self.cluster.name());
        browser::download(&name, &layout.to_yaml().map_err(Error::Invalid)?);
        match layout.gaps.is_empty() {
            true => self.say("good", format!("Exported to {name}")),
            false => self.say("warn", format!("Exported to {name}, which is not whole: {}", layout.gaps.join("; "))),
        }
        Ok(())
    }

    async fn open(self, file: web_sys::File) -> Result<(), Error> {
        self.text.set(browser::read_text(file).await?);
        self.plan().await
    }

    async fn plan(self) -> Result<(), Error> {
        match self.change(&self.cluster.begin("Plan a file")).await? {
            Some(change) => self.cluster.dialog.set(Some(Form::of(change))),
            None => self.say("good", "The cluster is as the file says"),
        }
        Ok(())
    }

    async fn change(self, client: &Client) -> Result<Option<Change>, Error> {
        let prune = Vec::from_iter(
            self.prune.get_untracked().split([' ', ',']).filter(|it| !it.is_empty()).map(|it| it.to_owned().into()),
        );
        let text = self.text.get_untracked();
        match SavedPlan::read(&text) {
            Some(_) if !prune.is_empty() => {
                Err(Error::Invalid("this is a saved plan, to which no deleting can be added".into()))
            }
            Some(saved) => saved.map_err(Error::Invalid)?.change(client).await.map(Some),
            None => Wish::new(text, prune).change(client).await,
        }
    }
}

pub fn page(cluster: Cluster) -> AnyView {
    let (text, prune, said, is_busy) = Default::default();
    let desk = Desk { cluster, text, prune, said, is_busy, task: Task::new() };
    let dropped = file_drop(move |file| desk.work(desk.open(file)));
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        desk.work(desk.plan());
    };
    view! {
        <Heading title="Cluster file">
            <button disabled=is_busy on:click=move |_| desk.work(desk.export())>
                "Export this cluster"
            </button>
        </Heading>
        {move || said.get().into_iter().map(|(tone, text)| notice(tone, text)).collect_view()}
        <form class="panel desk" on:submit=submit on:dragover=|event| event.prevent_default() on:drop=dropped>
            <textarea
                aria-label="Cluster file"
                class="mono"
                rows="16"
                spellcheck="false"
                placeholder=EXAMPLE
                bind:value=text
            ></textarea>
            <label>
                <span>"Also delete what the file lacks, if its name matches"</span>
                <input
                    aria-label="Delete"
                    class="mono"
                    placeholder="Nothing. For example: payments.*"
                    spellcheck="false"
                    bind:value=prune
                />
            </label>
            <div class="actions">
                {file_button("Open a file", move |file| desk.work(desk.open(file)))}
                <button class="primary" disabled=move || is_busy.get() || text.read().trim().is_empty()>
                    {move || if is_busy.get() { "Looking…" } else { "Show the plan" }}
                </button>
            </div>
        </form>
        {footnote(ABOUT)}
    }
    .into_any()
}
