//! The form that creates or edits a connector. It is built from the plugin's own definition of its settings.

mod draft;
mod setting;

use std::collections::BTreeSet;

use kwire_shared::{
    admin::{
        browse::Processor,
        connect::{self, CLASS, Config, ConfigureConnector, Connector, ConnectorId},
    },
    client::Error,
    records::job::{Done, Job},
    text::has_word,
};
use leptos::{ev::SubmitEvent, prelude::*};

use self::draft::Draft;
use crate::{
    components::{Heading, input::input, notice, select, tick},
    features::trouble::{explained, problem},
    platform::{router, worker::Worker},
    state::{cluster::Cluster, field::Field, form::Form, query::Query, route::Page, task::Task},
};

const NO_PLUGIN: &str = "Choose one";

pub fn create(cluster: Cluster) -> AnyView {
    let names = cluster.connect_names();
    let draft = Draft::new(cluster, names[0].clone(), None);
    let plugins = Query::new(cluster, "List plugins", async move |client| {
        connect::plugins(&client, &draft.connect.get_untracked()).await
    });
    let class = Signal::derive(move || draft.value(CLASS));
    // A pasted config can name its plugin by an alias.
    let options = Memo::new(move |_| {
        let listed = plugins.get().unwrap_or_default();
        let own = Some(class.get()).filter(|it| !it.is_empty());
        let classes = BTreeSet::from_iter(listed.iter().map(|it| it.class.clone()).chain(own));
        Vec::from_iter([NO_PLUGIN.into()].into_iter().chain(classes))
    });
    let choose_plugin = move |class: String| {
        draft.set(CLASS, if class == NO_PLUGIN { "" } else { &class });
        draft.check_now();
    };
    let choose_connect = move |name: String| {
        draft.connect.set(name);
        cluster.refresh.notify();
        draft.check_now();
    };
    let choices = view! {
        {problem(plugins.state)}
        <div class="setting" hidden=names.len() == 1>
            <b aria-hidden="true">"Connect cluster"</b>
            {select("Connect cluster", names.clone(), draft.connect.into(), choose_connect)}
        </div>
        <div class="setting">
            <b aria-hidden="true">"Plugin"</b>
            {move || select("Plugin", options.get(), class, choose_plugin)}
        </div>
    };
    let under = ("Connect".into(), cluster.href(Page::Connect));
    view! {
        <Heading title="Create connector" under />
        {form(draft, choices.into_any())}
    }
    .into_any()
}

pub fn edit(cluster: Cluster, Connector { id, config, .. }: &Connector) -> AnyView {
    let draft = Draft::new(cluster, id.connect.clone(), Some(config.clone()));
    draft.check_now();
    let under = (id.name.clone(), cluster.href(Page::Connector(id.clone())));
    view! {
        <Heading title=format!("Edit {id}") under />
        {form(draft, ().into_any())}
    }
    .into_any()
}

fn form(draft: Draft, choices: AnyView) -> AnyView {
    let (shows_all, filter) = (RwSignal::new(false), RwSignal::new(String::new()));
    let keys = Memo::new(move |_| {
        let word = filter.read().trim().to_lowercase();
        let mut keys = draft.keys(shows_all.get() || !word.is_empty());
        keys.retain(|key| has_word(key, &word));
        keys
    });
    // What is looked for and not found may be a setting that no plugin declares.
    let new_key = Memo::new(move |_| {
        let key = filter.read().trim().to_owned();
        (!key.is_empty() && !key.contains([' ', '=']) && !keys.read().contains(&key)).then_some(key)
    });
    let add = move |key: String| {
        let label = format!("Add {key}");
        let add = move |_| {
            draft.touched.write().insert(key.clone());
        };
        view! {
            <button type="button" class="small" on:click=add>
                {label}
            </button>
        }
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let (config, cluster) = (draft.config.get_untracked(), draft.cluster);
        let id = ConnectorId::new(draft.connect.get_untracked(), config.get("name").cloned().unwrap_or_default());
        let change = match &*draft.before.read_value() {
            Some(before) => ConfigureConnector::edit(id.clone(), before, &config),
            None => ConfigureConnector::create(id.clone(), &config),
        };
        cluster.dialog.set(Some(Form::of(change).then(cluster.href(Page::Connector(id)))));
    };
    view! {
        {pasting(draft)}
        <form class="panel editor" on:submit=submit>
            {choices}
            <div class="bar" hidden=move || draft.value(CLASS).is_empty()>
                <input
                    type="search"
                    aria-label="Find or add a setting"
                    placeholder="Find or add a setting"
                    bind:value=filter
                    on:keydown=|event| {
                        if event.key() == "Enter" {
                            event.prevent_default()
                        }
                    }
                />
                {move || new_key.get().map(add)}
                {tick("All settings", shows_all, || true)}
            </div>
            <For each=move || keys.get() key=String::clone children=move |key| setting::view(draft, key) />
            <footer class="bar">
                <span class="grow" role="status">
                    {move || draft.standing()}
                </span>
                <button type="button" on:click=|_| router::go_with(&[("do", "")])>
                    "Cancel"
                </button>
                <button class="primary" disabled=move || draft.value(CLASS).is_empty()>
                    "Preview"
                </button>
            </footer>
        </form>
    }
    .into_any()
}

fn pasting(draft: Draft) -> AnyView {
    let field = Field::file("JSON or properties").hint("It takes the place of all that the form has.");
    let (own, task, outcome) = (field.clone(), Task::new(), RwSignal::new(None));
    let take = move |_| {
        let field = own.clone();
        task.run(async move {
            let read = read(untrack(|| field.verbatim())).await;
            let taken = read.and_then(|(config, notes)| draft.replace(config).map(|()| notes));
            if taken.is_ok() {
                // It may have secrets in it, which the form does not show.
                field.value.set(String::new());
            }
            outcome.set(Some(taken));
        });
    };
    let told = move || match outcome.get()? {
        Ok(notes) => Some(notice(
            "good",
            String::from_iter(
                ["The form has it now.".into()].into_iter().chain(notes.iter().map(|it| format!(" {it}."))),
            ),
        )),
        Err(error) => Some(notice("bad", explained(&error))),
    };
    view! {
        <details class="panel pasting">
            <summary>"Paste a config"</summary>
            <div class="inputs">
                {input(&field)} <div>
                    <button on:click=take>"Fill in the form"</button>
                </div> {told}
            </div>
        </details>
    }
    .into_any()
}

async fn read(text: String) -> Result<(Config, Vec<String>), Error> {
    match Worker::start(Default::default()).await?.work(Job::ReadSettings(text), Default::default()).await?.0 {
        Done::Settings(config, notes) => Ok((config, notes)),
        _ => Err(Error::Missing),
    }
}
