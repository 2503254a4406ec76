//! The configs of any one resource.

use kwire_shared::{
    admin::configs::{self, Config, Detailed, Edit, SetConfigs, own_source, parse_lines},
    client::Error,
    schema::{ConfigResource, Rights},
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Rows, Table},
    },
    features::{
        buttons::ChangeButton,
        pickers::{self, Options},
        trouble::problem,
    },
    state::{
        cluster::Cluster,
        field::{Choice, Field, Measure, Suggestion},
        form::{Fields, Form},
        query::Query,
    },
};

/// `rights` are the principal's on a topic. Other kinds go by the cluster's.
pub fn config_table(cluster: Cluster, kind: ConfigResource, name: String, rights: Signal<Option<Rights>>) -> AnyView {
    let (own, name) = (own_source(kind, &name), StoredValue::new(name));
    let configs = Query::new(cluster, "Read configs", async move |client| {
        configs::detailed(&client, kind, &name.try_get_value().unwrap_or_default()).await
    });
    let obstacle = Memo::new(move |_| match configs.state.error.get() {
        Some(error @ Error::Unsupported { .. }) => Some(format!("This {error}")),
        _ => cluster.obstacle_on(SetConfigs::needs(kind), rights.get().unwrap_or_default()),
    });
    let row = move |Detailed { config, is_read_only, .. }: &Detailed| {
        let (key, initial, is_secret, resource) =
            (config.name.clone(), config.value.clone().unwrap_or_default(), config.is_sensitive, name.get_value());
        let remove = Cell::change("Remove", SetConfigs::new([Edit::new(kind, &resource, &key, None)]));
        let edit = Cell::form("Edit", initial.clone(), move || {
            let (key, resource) = (key.clone(), resource.clone());
            let value = match kind {
                _ if is_secret => Field::secret("Value"),
                ConfigResource::BROKER_LOGGER => {
                    Choice::one_of("Level", LEVELS.iter().map(|it| (it, ()))).field.initial(&initial)
                }
                _ => value_field(kind, &key).initial(&initial),
            };
            Form::new(format!("Edit {key}"), value, move |value| {
                Ok(SetConfigs::new([Edit::new(kind, &resource, &key, Some(value.text()))]))
            })
        });
        let source = if config.source == own { Cell::badge(own, "") } else { Cell::text(config.source).class("muted") };
        Row::new(
            &config.name,
            vec![
                Cell::mono(&config.name),
                value(config),
                source,
                if *is_read_only { Cell::text("static").class("muted") } else { edit.unless(obstacle.get()) },
                if config.source == own { remove.unless(obstacle.get()) } else { Cell::default() },
            ],
        )
    };
    let rows = Signal::derive(move || {
        let configs = configs.get()?;
        let (set, inherited): (Vec<_>, Vec<_>) = configs.iter().partition(|it| it.config.source == own);
        Some(Rows::of(set.into_iter().chain(inherited).cloned(), row))
    });
    let picked = RwSignal::new(None::<String>);
    let about =
        Memo::new(move |_| configs.get()?.iter().find(|it| Some(&it.config.name) == picked.read().as_ref()).cloned());
    let columns = vec![
        Column::wide("Name").vital(),
        Column::wide("Value").vital(),
        Column::text("Source", 11),
        Column::aside("Edit", 5).vital(),
        Column::aside("Override", 7),
    ];
    let form = move || {
        Form::new("Edit configs", ConfigEdits::new(kind, Some(name.get_value())), move |form| {
            Ok(SetConfigs::new(form.edits(kind, &name.read_value())?))
        })
    };
    view! {
        {problem(configs.state)}
        {move || about.get().map(documented)}
        <Table
            noun="config"
            prefix=if kind == ConfigResource::BROKER_LOGGER { "logger-" } else { "config-" }
            columns
            rows
            empty="Nothing is set here."
            from=vec![configs.state]
            pick=move |key| picked.set(Some(key))
            picked
        >
            <ChangeButton cluster label="Edit configs" class="small" obstacle form />
        </Table>
    }
    .into_any()
}

const LEVELS: &[&str] = &["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];

/// By what a key's name says of its value.
fn value_field(kind: ConfigResource, key: &str) -> Field {
    let line = Field::line("Value");
    match key.rsplit('.').next() {
        _ if kind == ConfigResource::BROKER_LOGGER => line.suggesting_these(LEVELS),
        Some("ms") => Field::amount("Value", Measure::Duration),
        Some("bytes") => Field::amount("Value", Measure::Size),
        Some("enable" | "disable" | "preallocate") => line.suggesting_these(&["true", "false"]),
        _ if key.ends_with("throttled.rate") => Field::amount("Value", Measure::Size).unit("a second"),
        _ if key.ends_with("cleanup.policy") => line.suggesting_these(&["delete", "compact", "compact,delete"]),
        _ if key.ends_with("timestamp.type") => line.suggesting_these(&["CreateTime", "LogAppendTime"]),
        _ if key == "compression.type" => {
            line.suggesting_these(&["producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"])
        }
        _ => line,
    }
}

/// The keys of a resource that `keep` takes, each with its value. Without a name, they are those of any topic.
fn keys(kind: ConfigResource, name: Option<String>, keep: impl Fn(&Detailed) -> bool + 'static) -> Options {
    pickers::asked("Read configs", async move |client| {
        let resource = match &name {
            Some(name) => name.clone(),
            None => client.metadata(None).await?.found().next().ok_or(Error::Missing)?.name.to_string(),
        };
        let now =
            |config: &Config| config.readable().or(config.value.clone()).filter(|_| name.is_some()).unwrap_or_default();
        let all = configs::detailed(&client, kind, &resource).await?.into_iter().filter(|it| keep(it));
        Ok(all.map(|it| Suggestion::new(&it.config.name, format!("{:.30}", now(&it.config)))).collect())
    })
}

/// Rows of keys and values. Without a name, it is for topics that are new or several.
pub fn settings(label: &'static str, kind: ConfigResource, name: Option<String>) -> Field {
    let field = Field::pairs(label, move |key| value_field(kind, key)).checked(parse_lines);
    field.suggesting(move || keys(kind, name.clone(), |it| !it.is_read_only))
}

/// The form that sets some overrides and removes others.
pub struct ConfigEdits {
    set: Field,
    remove: Field,
}

impl ConfigEdits {
    /// Without a name, it is for several topics.
    pub fn new(kind: ConfigResource, name: Option<String>) -> Self {
        let set = settings("Set", kind, name.clone());
        let overrides = move || {
            let own = name.as_ref().map(|name| own_source(kind, name));
            keys(kind, name.clone(), move |it| own.is_none_or(|own| it.config.source == own))
        };
        Self { set, remove: Field::names("Remove").suggesting(overrides).hint("The keys whose overrides go.") }
    }

    pub fn edits(&self, kind: ConfigResource, name: &str) -> Result<Vec<Edit>, Error> {
        let set = parse_lines(&self.set.verbatim())?.into_iter().map(|(key, value)| (key, Some(value)));
        let removed = self.remove.words().into_iter().map(|key| (key, None));
        Ok(set.chain(removed).map(|(key, value)| Edit::new(kind, name, key, value)).collect())
    }
}

impl Fields for ConfigEdits {
    fn all(&self) -> Vec<Field> {
        vec![self.set.clone(), self.remove.clone()]
    }
}

fn value(config: &Config) -> Cell {
    match (&config.value, config.readable()) {
        (Some(exact), Some(readable)) => Cell::mono(format!("{exact} ({readable})")),
        (Some(value), None) => Cell::mono(value),
        (None, _) if config.is_sensitive => Cell::text("hidden by the broker").class("muted"),
        (None, _) => Cell::none(),
    }
}

fn documented(Detailed { config, synonyms, documentation, .. }: Detailed) -> AnyView {
    let synonym = |it: &Config| {
        view! {
            <li>
                <code>{it.name.clone()}</code>
                " = "
                {value(it).view()}
                " "
                <span class="badge">{it.source.to_string()}</span>
            </li>
        }
    };
    view! {
        <section class="panel padded about" aria-label="About the config">
            <b class="mono">{config.name}</b>
            <p>
                {documentation
                    .unwrap_or_else(|| "The broker has no documentation for it. That needs DescribeConfigs v3.".into())}
            </p>
            <ol aria-label="Values, the one in force first">{synonyms.iter().map(synonym).collect_view()}</ol>
        </section>
    }
    .into_any()
}
